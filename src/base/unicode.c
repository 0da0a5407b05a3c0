// Maps characters through the C library's tables in a locale object of our own.

#include "base/unicode.h"

#include "base/utf8.h"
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
    char *to = lnr_arena_allocate(arena, text.size + 1, 2);
    if (!to) {
        return lnr_out_of_memory();
    }
    size_t size = 0;
    for (size_t i = 0; i < text.size;) {
        uint32_t code;
        size_t length = lnr_utf8_decode(text.data + i, text.size - i, &code);
        if (length == 0) {
            to[size++] = text.data[i++];
            continue;
        }
        LNR_TRY(map(&code, casing));
        size += lnr_utf8_encode(code, to + size);
        i += length;
    }
    *changed = (lnr_string){to, size};
    return NULL;
}
