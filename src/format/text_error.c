// Words a mistake in a text: the file, the line and the column, then the line itself with a caret.

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "base/utf8.h"
#include "format/text_lexer.h"

// In characters: how much of a long line is shown on each side of the caret, and of a long token.
enum { WINDOW = 72, LONGEST_QUOTE = 40 };

static bool ends_line(uint8_t byte) {
    return byte == '\n' || byte == '\r';
}

// The bytes in the character at `next`, or 0 if it is a control character or is not UTF-8.
static int printable_size(const uint8_t *next, const uint8_t *end) {
    if (*next < 0x80) {
        return *next >= ' ' && *next != 0x7f;
    }
    uint32_t code;
    return (int)lnr_utf8_decode((const char *)next, (size_t)(end - next), &code);
}

static const uint8_t *skip_character(const uint8_t *next, const uint8_t *end) {
    return next + lnr_max(printable_size(next, end), 1);
}

// Appends up to `most` characters of a line, each one column wide, and "..." if it has more.
static void show(lnr_text *text, const uint8_t *next, const uint8_t *end, size_t most) {
    for (; next < end && !ends_line(*next); next = skip_character(next, end)) {
        if (most-- == 0) {
            lnr_text_append(text, "...");
            return;
        }
        int size = printable_size(next, end);
        const char *stand_in = *next == '\t' ? " " : "?";
        lnr_text_append(text, "%.*s", size ? size : 1, size ? (const char *)next : stand_in);
    }
}

typedef struct position {
    size_t line, column;
    const uint8_t *line_start;
} position;

static position locate(lnr_bytes source, const uint8_t *place) {
    position found = {1, 1, source.data};
    for (const uint8_t *next = source.data; next < place; next++) {
        if (*next == '\n' || (*next == '\r' && (next + 1 == place || next[1] != '\n'))) {
            found = (position){found.line + 1, 1, next + 1};
        }
    }
    for (const uint8_t *next = found.line_start; next < place; next = skip_character(next, place)) {
        found.column++;
    }
    return found;
}

static void append_excerpt(lnr_text *text, position at, const uint8_t *end) {
    size_t before = at.column - 1;
    const uint8_t *first = at.line_start;
    for (; before > WINDOW; before--) {
        first = skip_character(first, end);
    }
    const char *cut = first == at.line_start ? "" : "...";
    lnr_text_append(text, "\n    %s", cut);
    show(text, first, end, before + WINDOW);
    lnr_text_append(text, "\n    %*s^", (int)(before + strlen(cut)), "");
}

void lnr_lexer_stop(lnr_lexer *lexer, lnr_status *status) {
    if (lexer->status) {
        lnr_status_free(status);
        return;
    }
    lexer->status = status;
    lexer->token = (lnr_token){LNR_TOKEN_END, {lexer->source.data + lexer->source.size, 0}};
}

void lnr_lexer_fail(lnr_lexer *lexer, lnr_token place, const char *format, ...) {
    if (lexer->status) {
        return;
    }
    char complaint[600];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);

    // The end of the text is shown where its last line ends.
    const uint8_t *start = place.text.data, *end = lexer->source.data + lexer->source.size;
    while (place.kind == LNR_TOKEN_END && start > lexer->source.data && start[-1] <= ' ') {
        start--;
    }
    position at = locate(lexer->source, start);
    lnr_text excerpt = {0};
    append_excerpt(&excerpt, at, end);
    lnr_lexer_stop(lexer, lnr_fail(LNR_INVALID_FILE, "%s: line %zu, column %zu: %s%s", lexer->name,
                                   at.line, at.column, complaint,
                                   excerpt.exhausted ? "" : excerpt.characters));
    lnr_text_release(&excerpt);
}

static void append_token(lnr_text *text, lnr_token token, const uint8_t *end) {
    const uint8_t *start = token.text.data;
    if (token.kind == LNR_TOKEN_END) {
        lnr_text_append(text, "the end of the text");
    } else if (token.kind == LNR_TOKEN_UNCLOSED) {
        lnr_text_append(text, "a string without its closing quote");
    } else if (!printable_size(start, end)) {
        lnr_text_append(text, "the byte 0x%02x", *start);
    } else {
        bool is_character = token.kind < LNR_TOKEN_END;
        lnr_text_append(text, "`");
        show(text, start, is_character ? skip_character(start, end) : start + token.text.size,
             LONGEST_QUOTE);
        lnr_text_append(text, "`%s", *start >= 0x80 ? ", which only a quoted name can have" : "");
    }
}

void lnr_lexer_fail_expecting(lnr_lexer *lexer, const char *wanted) {
    if (lnr_lexer_at(lexer, LNR_TOKEN_ELLIPSIS)) {
        lnr_lexer_fail(lexer, lexer->token,
                       "`...` stands for values that were left out when this text was printed: "
                       "print the model with its weights, or load its binary file");
    } else if (!lexer->status) {
        lnr_text found = {0};
        append_token(&found, lexer->token, lexer->source.data + lexer->source.size);
        lnr_lexer_fail(lexer, lexer->token, "expected %s, but found %s", wanted,
                       found.exhausted ? "something else" : found.characters);
        lnr_text_release(&found);
    }
}
