// Respells an RE2 pattern where PCRE2 would read it differently, and matches it within bounds.

#include "format/regex.h"

#include "base/library.h"

#ifdef LNR_LIBRARY_FILE

#define PCRE2_CODE_UNIT_WIDTH 8

#include <inttypes.h>
#include <pcre2.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

// clang-format off
#define FUNCTIONS(F)                                                                               \
    F(pcre2_compile) F(pcre2_code_free) F(pcre2_get_error_message) F(pcre2_match)                  \
    F(pcre2_dfa_match) F(pcre2_match_data_create) F(pcre2_match_data_free)                         \
    F(pcre2_match_context_create) F(pcre2_match_context_free) F(pcre2_set_match_limit)             \
    F(pcre2_set_heap_limit)
// clang-format on

LNR_LIBRARY("PCRE2", FUNCTIONS);

enum { MOST_STEPS = 100000, MOST_HEAP_KIB = 16 << 10, WORKSPACE_INTS = 6000 };

static lnr_phrase describe(int error) {
    lnr_phrase phrase = {0};
    api.pcre2_get_error_message(error, (PCRE2_UCHAR *)phrase.text, sizeof phrase.text);
    return phrase;
}

// Respelling --------------------------------------------------------------------------------------

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// The length of `text` up to the end of the first `closer` after its opening two characters.
static size_t length_through(const char *text, const char *closer) {
    const char *end = strstr(text + 2, closer);
    return end ? (size_t)(end - text) + strlen(closer) : 0;
}

// The length of the next item: a character, an escape, a quotation or a named class.
static size_t item_length(const char *at, bool in_class) {
    size_t length = 0;
    if (starts_with(at, "\\Q")) {
        length = length_through(at, "\\E");
        return length ? length : strlen(at);
    }
    if (in_class && starts_with(at, "[:")) {
        length = length_through(at, ":]");
    } else if (at[0] == '\\' && at[1]) {
        length = at[2] == '{' && strchr("pPx", at[1]) ? length_through(at, "}") : 2;
    } else if (!in_class && at[0] == '[') {
        length = 1 + (at[1] == '^');
        length += at[length] == ']'; // In the first place, it stands for itself.
    }
    return length ? length : 1;
}

// Back references, looking around, recursion, verbs and possessive repeats: RE2 has none of them.
static bool is_beyond_re2(const char *at) {
    static const char *const openers[] = {"(?=", "(?!", "(?<=", "(?<!", "(?>", "(?(",
                                          "(?R", "(?&", "(?P=", "(?P>", "(*",  "\\g",
                                          "\\k", "\\K", "*+",   "++",   "?+"};
    for (size_t i = 0; i < LNR_COUNT(openers); i++) {
        if (starts_with(at, openers[i])) {
            return true;
        }
    }
    bool is_numbered = at[0] == '\\' && at[1] >= '1' && at[1] <= '9';
    return is_numbered && !(at[1] < '8' && at[2] >= '0' && at[2] < '8');
}

// To RE2, \v is one character, and is not among the spaces.
static const char *respelling(const char *at, bool in_class) {
    switch (at[0] == '\\' ? at[1] : 0) {
    case 'v':
        return "\\x0b";
    case 's':
        return in_class ? "\\t\\n\\f\\r " : "[\\t\\n\\f\\r ]";
    case 'S':
        return in_class ? "\\x0b\\S" : "[^\\t\\n\\f\\r ]";
    default:
        return NULL;
    }
}

static lnr_status *respell(const char *pattern, lnr_text *text) {
    lnr_text_append(text, "(*LF)");
    bool in_class = false;
    for (const char *at = pattern; *at;) {
        if (!in_class && is_beyond_re2(at)) {
            return lnr_fail(LNR_INVALID_GRAPH,
                            "the pattern \"%s\" is not in RE2's syntax, from \"%s\" on", pattern,
                            at);
        }
        size_t length = item_length(at, in_class);
        const char *other = respelling(at, in_class);
        lnr_text_append_raw(text, other ? other : at, other ? strlen(other) : length);
        in_class = *at == '[' || (in_class && *at != ']');
        at += length;
    }
    return text->exhausted ? lnr_out_of_memory() : NULL;
}

// Matching ----------------------------------------------------------------------------------------

static lnr_status *compile(const char *pattern, const lnr_text *text, lnr_regex **regex) {
    uint32_t options = PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOLLAR_ENDONLY |
                       PCRE2_ALT_CIRCUMFLEX | PCRE2_NEVER_BACKSLASH_C | PCRE2_NO_AUTO_POSSESS;
    int error;
    PCRE2_SIZE offset;
    *regex = (lnr_regex *)api.pcre2_compile((PCRE2_SPTR)text->characters, text->length, options,
                                            &error, &offset, NULL);
    return *regex ? NULL
                  : lnr_fail(LNR_INVALID_GRAPH, "the pattern \"%s\" is wrong: %s", pattern,
                             describe(error).text);
}

lnr_status *lnr_regex_compile(const char *pattern, lnr_regex **regex) {
    LNR_TRY(lnr_library_open(&library));
    lnr_text text = {0};
    lnr_status *status = respell(pattern, &text);
    status = status ? status : compile(pattern, &text, regex);
    lnr_text_release(&text);
    return status;
}

void lnr_regex_free(lnr_regex *regex) {
    api.pcre2_code_free((pcre2_code *)regex);
}

typedef struct matcher {
    const pcre2_code *code;
    pcre2_match_data *data;
    pcre2_match_context *limits;
    int *workspace;
} matcher;

// Backtracking is quickest, but can take exponential time where RE2 would not. When it gives up,
// all paths are followed at once instead, and the workspace bounds how many there may be.
static int match_one(const matcher *with, lnr_string text) {
    PCRE2_SPTR subject = (PCRE2_SPTR)(text.size ? text.data : "");
    int result = api.pcre2_match(with->code, subject, text.size, 0, 0, with->data, with->limits);
    if (result == PCRE2_ERROR_MATCHLIMIT || result == PCRE2_ERROR_HEAPLIMIT ||
        result == PCRE2_ERROR_DEPTHLIMIT) {
        result = api.pcre2_dfa_match(with->code, subject, text.size, 0, 0, with->data, with->limits,
                                     with->workspace, WORKSPACE_INTS);
    }
    bool is_not_utf8 = result <= PCRE2_ERROR_UTF8_ERR1 && result >= PCRE2_ERROR_UTF8_ERR21;
    return is_not_utf8 ? PCRE2_ERROR_NOMATCH : result;
}

static lnr_status *match_all(const matcher *with, const lnr_string *texts, int64_t count,
                             bool *matches) {
    api.pcre2_set_match_limit(with->limits, MOST_STEPS);
    api.pcre2_set_heap_limit(with->limits, MOST_HEAP_KIB);
    for (int64_t i = 0; i < count; i++) {
        int result = match_one(with, texts[i]);
        if (result < PCRE2_ERROR_NOMATCH) {
            return lnr_fail(LNR_UNSUPPORTED,
                            "string %" PRId64 " takes too much work to match with this pattern: %s",
                            i, describe(result).text);
        }
        matches[i] = result != PCRE2_ERROR_NOMATCH;
    }
    return NULL;
}

lnr_status *lnr_regex_match(const lnr_regex *regex, const lnr_string *texts, int64_t count,
                            bool *matches) {
    matcher with = {(const pcre2_code *)regex, api.pcre2_match_data_create(1, NULL),
                    api.pcre2_match_context_create(NULL),
                    lnr_allocate(WORKSPACE_INTS * sizeof(int))};
    lnr_status *status = with.data && with.limits && with.workspace
                             ? match_all(&with, texts, count, matches)
                             : lnr_out_of_memory();
    api.pcre2_match_data_free(with.data);
    api.pcre2_match_context_free(with.limits);
    lnr_free(with.workspace);
    return status;
}

#else

lnr_status *lnr_regex_compile(const char *pattern, lnr_regex **regex) {
    (void)pattern, (void)regex;
    return lnr_library_left_out("PCRE2");
}

void lnr_regex_free(lnr_regex *regex) {
    (void)regex;
}

lnr_status *lnr_regex_match(const lnr_regex *regex, const lnr_string *texts, int64_t count,
                            bool *matches) {
    (void)regex, (void)texts, (void)count, (void)matches;
    return lnr_library_left_out("PCRE2");
}

#endif
