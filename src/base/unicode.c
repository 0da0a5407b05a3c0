// Decodes UTF-8, and maps it through the C library's tables in a locale object of our own.

#include "base/unicode.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

static locale_t tables;

static void open_tables(void) {
    static const char *const names[] = {"C.UTF-8", "en_US.UTF-8"};
    for (size_t i = 0; i < LNR_COUNT(names) && !tables; i++) {
        tables = newlocale(LC_CTYPE_MASK, names[i], (locale_t)0);
    }
}

// The least code that takes each number of bytes, and one past the greatest of all.
static const uint32_t least_codes[] = {[2] = 0x80, 0x800, 0x10000, 0x110000};

// Gives the number of bytes in the first character, or 0 if they are not one.
static int decode(const uint8_t *bytes, size_t size, uint32_t *code) {
    *code = bytes[0];
    if (*code < 0x80) {
        return 1;
    }
    int length = *code >= 0xf0 ? 4 : *code >= 0xe0 ? 3 : 2;
    if (*code < 0xc0 || *code >= 0xf8 || size < (size_t)length) {
        return 0;
    }
    *code &= 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if (bytes[i] >> 6 != 2) {
            return 0;
        }
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    return *code >= least_codes[length] && *code < least_codes[length + 1] ? length : 0;
}

static int encode(uint32_t code, uint8_t *bytes) {
    int length = 1;
    while (length < 4 && code >= least_codes[length + 1]) {
        length++;
    }
    for (int i = length - 1; i > 0; i--, code >>= 6) {
        bytes[i] = 0x80 | (code & 0x3f);
    }
    bytes[0] = (uint8_t)(length == 1 ? code : 0xff00U >> length | code);
    return length;
}

static lnr_status *map(uint32_t *code, lnr_casing casing) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (casing.is_turkic && *code == (casing.is_upper ? 'i' : 'I')) {
        *code = casing.is_upper ? 0x130 : 0x131;
    } else if (*code < 0x80) {
        *code ^= *code - (casing.is_upper ? 'a' : 'A') < 26 ? 'a' ^ 'A' : 0;
    } else {
        pthread_once(&once, open_tables);
        if (!tables) {
            return lnr_fail(LNR_UNSUPPORTED, "changing the case of text beyond ASCII needs the "
                                             "locale C.UTF-8 to be installed");
        }
        *code = (uint32_t)(casing.is_upper ? towupper_l(*code, tables) : towlower_l(*code, tables));
    }
    return NULL;
}

lnr_status *lnr_change_case(lnr_string text, lnr_casing casing, lnr_arena *arena,
                            lnr_string *changed) {
    // No character's other case takes more than twice its bytes.
    uint8_t *to = lnr_arena_allocate(arena, text.size + 1, 2);
    const uint8_t *from = (const uint8_t *)text.data;
    if (!to) {
        return lnr_out_of_memory();
    }
    size_t size = 0;
    for (size_t i = 0; i < text.size;) {
        uint32_t code;
        int length = decode(from + i, text.size - i, &code);
        if (length == 0) {
            to[size++] = from[i++];
            continue;
        }
        LNR_TRY(map(&code, casing));
        size += (size_t)encode(code, to + size);
        i += (size_t)length;
    }
    *changed = (lnr_string){(const char *)to, size};
    return NULL;
}
