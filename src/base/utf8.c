// Converts between code points and their bytes in UTF-8.

#include "base/utf8.h"

static size_t length_of(uint32_t code) {
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) {
        return 0;
    }
    return code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
}

size_t lnr_utf8_decode(const char *text, size_t size, uint32_t *code) {
    const uint8_t *bytes = (const uint8_t *)text;
    uint32_t first = size ? bytes[0] : 0;
    size_t length = first < 0x80 ? 1 : first < 0xc0 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    *code = length == 1 ? first : first & 0xffU >> length;
    for (size_t i = 1; i < length; i++) {
        if (i == size || (bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    return size && length_of(*code) == length ? length : 0;
}

size_t lnr_utf8_encode(uint32_t code, char text[LNR_UTF8_MOST_BYTES]) {
    static const uint8_t marks[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = length_of(code);
    for (size_t i = length; i > 1; i--, code >>= 6) {
        text[i - 1] = (char)(0x80 | (code & 0x3f));
    }
    text[0] = (char)(marks[length] | code);
    return length;
}
