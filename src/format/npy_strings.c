// Converts strings between UTF-8 and the fixed widths of `.npy` files.

#include "format/npy_strings.h"

#include <inttypes.h>

#include "base/utf8.h"

// No character is longer in UTF-8 than in UTF-32, so each string is converted where it lies.
lnr_status *lnr_npy_decode_strings(uint32_t *codes, int64_t width, lnr_tensor *tensor) {
    lnr_string *strings = tensor->view.data;
    for (int64_t i = 0; i < lnr_view_count(&tensor->view); i++, codes += width) {
        int64_t length = width;
        while (length && codes[length - 1] == 0) {
            length--;
        }
        strings[i] = (lnr_string){(char *)codes};
        for (int64_t j = 0; j < length; j++) {
            uint32_t code = codes[j];
            size_t size = lnr_utf8_encode(code, (char *)codes + strings[i].size);
            if (!size) {
                return lnr_fail(
                    LNR_INVALID_FILE,
                    "string %" PRId64 " holds U+%04" PRIX32 ", which is not a character", i, code);
            }
            strings[i].size += size;
        }
    }
    return lnr_tensor_own_pointees(tensor);
}

// Counts the characters, and appends them unless `codes` is NULL. Gives -1 for what is not UTF-8.
static int64_t spell(lnr_string string, lnr_writer *codes) {
    int64_t length = 0;
    for (size_t done = 0; done < string.size; length++) {
        uint32_t code;
        size_t size = lnr_utf8_decode(string.data + done, string.size - done, &code);
        if (!size) {
            return -1;
        }
        if (codes) {
            lnr_write_raw(codes, &code, sizeof code);
        }
        done += size;
    }
    return length;
}

lnr_status *lnr_npy_encode_strings(const lnr_view *view, int64_t *width, lnr_writer *codes) {
    const lnr_string *strings = view->data;
    int64_t count = lnr_view_count(view);
    *width = 1;
    for (int64_t i = 0; i < count; i++) {
        int64_t length = spell(strings[i], NULL);
        if (length < 0) {
            return lnr_fail(LNR_UNSUPPORTED,
                            "string %" PRId64 " is not UTF-8, so only a \".pb\" file can hold it",
                            i);
        }
        *width = lnr_max(*width, length);
    }
    for (int64_t i = 0; i < count && !codes->exhausted; i++) {
        for (int64_t length = spell(strings[i], codes); length < *width; length++) {
            lnr_write_raw(codes, &(uint32_t){0}, sizeof(uint32_t));
        }
    }
    return codes->exhausted ? lnr_out_of_memory() : NULL;
}
