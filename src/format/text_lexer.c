// Scans tokens, and gives the strings and numbers that they stand for.

#include "format/text_lexer.h"

#include "base/ascii.h"
#include "base/text.h"
#include "format/text_number.h"

static const uint8_t *source_end(const lnr_lexer *lexer) {
    return lexer->source.data + lexer->source.size;
}

static bool starts_with(const uint8_t *next, const uint8_t *end, const char *prefix) {
    return (size_t)(end - next) >= strlen(prefix) && memcmp(next, prefix, strlen(prefix)) == 0;
}

static const uint8_t *skip_blanks(const uint8_t *next, const uint8_t *end) {
    for (bool in_comment = false; next < end; next++) {
        in_comment = *next == '#' || (in_comment && *next != '\n' && *next != '\r');
        if (!in_comment && *next != ' ' && (*next < '\t' || *next > '\r')) {
            break;
        }
    }
    return next;
}

// Gives NULL if there is no closing quote.
static const uint8_t *skip_string(const uint8_t *next, const uint8_t *end) {
    for (next++; next < end; next++) {
        if (*next == '"') {
            return next + 1;
        }
        next += *next == '\\' && next + 1 < end;
    }
    return NULL;
}

static const uint8_t *skip_word(const uint8_t *next, const uint8_t *end) {
    while (next < end && lnr_is_word_character(*next)) {
        next++;
    }
    return next;
}

static const uint8_t *skip_number(const uint8_t *next, const uint8_t *end) {
    for (next++; next < end; next++) {
        bool signs_exponent = (*next == '-' || *next == '+') && (next[-1] | ' ') == 'e';
        if (!lnr_is_word_character(*next) && *next != '.' && !signs_exponent) {
            break;
        }
    }
    return next;
}

// A NaN's payload is part of its token.
static const uint8_t *skip_payload(const uint8_t *start, const uint8_t *next, const uint8_t *end) {
    if (!starts_with(start + (*start == '-'), end, "nan(0x")) {
        return next;
    }
    next = skip_word(next + 1, end);
    return next + starts_with(next, end, ")");
}

static lnr_token scan(const uint8_t *start, const uint8_t *end) {
    start = skip_blanks(start, end);
    if (start == end) {
        return (lnr_token){LNR_TOKEN_END, {end, 0}};
    }
    int kind = *start;
    const uint8_t *next = start + 1;
    if (lnr_is_digit(kind) || kind == '-') {
        kind = LNR_TOKEN_NUMBER;
        next = skip_payload(start, skip_number(start, end), end);
    } else if (lnr_is_word_character(kind)) {
        kind = LNR_TOKEN_WORD;
        next = skip_payload(start, skip_word(start, end), end);
    } else if (kind == '"') {
        next = skip_string(start, end);
        kind = next ? LNR_TOKEN_STRING : LNR_TOKEN_UNCLOSED;
        next = next ? next : end;
    } else if (starts_with(start, end, "=>")) {
        kind = LNR_TOKEN_ARROW;
        next = start + 2;
    } else if (starts_with(start, end, "...")) {
        kind = LNR_TOKEN_ELLIPSIS;
        next = start + 3;
    }
    return (lnr_token){kind, {start, (size_t)(next - start)}};
}

lnr_lexer lnr_lexer_begin(const char *name, lnr_bytes source) {
    const uint8_t *end = source.data + source.size;
    if (starts_with(source.data, end, "\xef\xbb\xbf")) {
        source = (lnr_bytes){source.data + 3, source.size - 3};
    }
    const uint8_t *newline = memchr(source.data, '\n', source.size);
    bool crlf = newline && newline > source.data && newline[-1] == '\r';
    return (lnr_lexer){name, source, crlf, scan(source.data, end)};
}

lnr_token lnr_lexer_after(const lnr_lexer *lexer, lnr_token token) {
    return scan(token.text.data + token.text.size, source_end(lexer));
}

lnr_token lnr_lexer_take(lnr_lexer *lexer) {
    lnr_token taken = lexer->token;
    lexer->token = lnr_lexer_after(lexer, taken);
    return taken;
}

bool lnr_lexer_accept(lnr_lexer *lexer, int kind) {
    bool found = lnr_lexer_at(lexer, kind);
    if (found) {
        lnr_lexer_take(lexer);
    }
    return found;
}

void lnr_lexer_expect(lnr_lexer *lexer, int kind, const char *wanted) {
    if (!lnr_lexer_accept(lexer, kind)) {
        lnr_lexer_fail_expecting(lexer, wanted);
    }
}

bool lnr_lexer_more(lnr_lexer *lexer, char close, bool first) {
    bool separated = first || lnr_lexer_accept(lexer, ',');
    if (lnr_lexer_accept(lexer, close)) {
        return false;
    }
    if (!separated) {
        lnr_phrase wanted = {0};
        lnr_phrase_append(&wanted, "`,` or `%c`", close);
        lnr_lexer_fail_expecting(lexer, wanted.text);
    }
    return !lexer->status;
}

// A backslash stands for the character after it, whichever that is.
static lnr_bytes unescape(lnr_lexer *lexer, lnr_bytes escaped) {
    if (!memchr(escaped.data, '\\', escaped.size) && !memchr(escaped.data, '\r', escaped.size)) {
        return escaped;
    }
    uint8_t *plain = LNR_ARENA_NEW(&lexer->arena, uint8_t, escaped.size);
    if (!plain) {
        lnr_lexer_stop(lexer, lnr_out_of_memory());
        return escaped;
    }
    size_t size = 0;
    const uint8_t *end = escaped.data + escaped.size;
    for (const uint8_t *next = escaped.data; next < end; next++) {
        next += *next == '\\';
        next += lexer->crlf && starts_with(next, end, "\r\n");
        plain[size++] = *next;
    }
    return (lnr_bytes){plain, size};
}

lnr_bytes lnr_lexer_string(lnr_lexer *lexer, const char *wanted) {
    lnr_bytes quoted = lexer->token.text;
    lnr_lexer_expect(lexer, LNR_TOKEN_STRING, wanted);
    return lexer->status ? (lnr_bytes){quoted.data, 0}
                         : unescape(lexer, (lnr_bytes){quoted.data + 1, quoted.size - 2});
}

lnr_bytes lnr_lexer_name(lnr_lexer *lexer, const char *wanted) {
    return lnr_lexer_at(lexer, LNR_TOKEN_WORD) ? lnr_lexer_take(lexer).text
                                               : lnr_lexer_string(lexer, wanted);
}

uint64_t lnr_lexer_integer(lnr_lexer *lexer, int64_t lowest, uint64_t highest, const char *wanted) {
    lnr_bytes text = lexer->token.text;
    bool valid = lnr_lexer_at(lexer, LNR_TOKEN_NUMBER);
    bool negative = valid && text.data[0] == '-';
    uint64_t magnitude = 0;
    for (size_t i = negative; valid && i < text.size; i++) {
        valid = lnr_is_digit(text.data[i]) && !__builtin_mul_overflow(magnitude, 10, &magnitude) &&
                !__builtin_add_overflow(magnitude, text.data[i] - '0', &magnitude);
    }
    if (!valid || text.size == negative || magnitude > (negative ? -(uint64_t)lowest : highest)) {
        lnr_lexer_fail_expecting(lexer, wanted);
        return 0;
    }
    lnr_lexer_take(lexer);
    return negative ? -magnitude : magnitude;
}

uint64_t lnr_lexer_real(lnr_lexer *lexer, lnr_dtype dtype) {
    uint64_t bits = 0;
    if (!lnr_real_parse(dtype, lexer->token.text, &bits)) {
        lnr_lexer_fail_expecting(lexer, dtype == LNR_FLOAT32 ? "a number that a float can hold"
                                                             : "a number that a double can hold");
    }
    lnr_lexer_take(lexer);
    return bits;
}
