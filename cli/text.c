// Builds strings, and prints those that come from files without trusting them.

#include "text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static void append_list(char **text, const char *format, va_list arguments) {
    char *tail = NULL;
    char *whole = NULL;
    if (vasprintf(&tail, format, arguments) < 0 ||
        asprintf(&whole, "%s%s", *text ? *text : "", tail) < 0) {
        fail("out of memory");
    }
    free(tail);
    free(*text);
    *text = whole;
}

void append(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_list(text, format, arguments);
    va_end(arguments);
}

char *duplicate(const char *text) {
    char *copy = NULL;
    if (text) {
        append(&copy, "%s", text);
    }
    return copy;
}

void append_item(char **list, const char *format, ...) {
    if (*list) {
        append(list, ", ");
    }
    va_list arguments;
    va_start(arguments, format);
    append_list(list, format, arguments);
    va_end(arguments);
}

void append_bytes(char **text, uint64_t bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 1000; unit++) {
        amount /= 1000;
    }
    append(text, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
}

size_t utf8_length(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) {
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] > 0xf7) {
        return 0;
    }
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least_of_length[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

static bool is_control(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

void print_safely(FILE *stream, const char *text) {
    while (*text) {
        size_t length = utf8_length(text);
        if (length && !is_control(text)) {
            fwrite(text, 1, length, stream);
        } else {
            fputc('?', stream);
        }
        text += length ? length : 1;
    }
}
