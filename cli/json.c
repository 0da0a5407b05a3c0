// Writes one JSON document to standard output, on one line.

#include "json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

// A zero follows the `size` bytes.
static void write_quoted(const char *text, size_t size) {
    putchar('"');
    for (const char *end = text + size; text < end;) {
        size_t length = utf8_length(text);
        if (length == 0) {
            fputs("\\ufffd", stdout);
        } else if (*text == '"' || *text == '\\') {
            printf("\\%c", *text);
        } else if ((unsigned char)*text < 0x20) {
            printf("\\u%04x", (unsigned)*text);
        } else {
            fwrite(text, 1, length, stdout);
        }
        text += length ? length : 1;
    }
    putchar('"');
}

static void start_value(json *out, const char *key) {
    if (out->follows_value) {
        fputs(", ", stdout);
    }
    if (key) {
        write_quoted(key, strlen(key));
        fputs(": ", stdout);
    }
    out->follows_value = true;
}

static void open_bracket(json *out, const char *key, char bracket) {
    start_value(out, key);
    putchar(bracket);
    out->depth++;
    out->follows_value = false;
}

static void close_bracket(json *out, char bracket) {
    putchar(bracket);
    out->follows_value = true;
    if (--out->depth == 0) {
        putchar('\n');
    }
}

void json_open_object(json *out, const char *key) {
    open_bracket(out, key, '{');
}

void json_close_object(json *out) {
    close_bracket(out, '}');
}

void json_open_array(json *out, const char *key) {
    open_bracket(out, key, '[');
}

void json_close_array(json *out) {
    close_bracket(out, ']');
}

void json_string(json *out, const char *key, const char *value) {
    if (!value) {
        json_null(out, key);
        return;
    }
    start_value(out, key);
    write_quoted(value, strlen(value));
}

void json_characters(json *out, const char *key, lnr_string value) {
    char *ended = allocate(value.size + 1, 1);
    if (value.size) {
        memcpy(ended, value.data, value.size);
    }
    start_value(out, key);
    write_quoted(ended, value.size);
    free(ended);
}

void json_number(json *out, const char *key, double value) {
    if (!isfinite(value)) {
        json_null(out, key);
        return;
    }
    // Fifteen digits keep round numbers round, and seventeen always read back the same.
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", value);
    start_value(out, key);
    printf("%.*g", strtod(digits, NULL) == value ? 15 : 17, value);
}

void json_integer(json *out, const char *key, int64_t value) {
    start_value(out, key);
    printf("%" PRId64, value);
}

void json_unsigned(json *out, const char *key, uint64_t value) {
    start_value(out, key);
    printf("%" PRIu64, value);
}

void json_bool(json *out, const char *key, bool value) {
    start_value(out, key);
    fputs(value ? "true" : "false", stdout);
}

void json_null(json *out, const char *key) {
    start_value(out, key);
    fputs("null", stdout);
}
