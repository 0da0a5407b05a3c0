// Packs and unpacks streams of bits.

#include "ir/packing.h"

int64_t lnr_view_stored_bytes(const lnr_view *view) {
    int64_t count = lnr_view_count(view), characters = 0;
    if (view->dtype != LNR_STRING) {
        return lnr_packed_bytes(count, lnr_dtype_bits(view->dtype));
    }
    for (int64_t i = 0; view->data && i < count; i++) {
        characters += (int64_t)((const lnr_string *)view->data)[i].size;
    }
    return characters;
}

void lnr_pack_bits(uint8_t *packed, const uint8_t *codes, int64_t count, int bits) {
    unsigned mask = (1U << bits) - 1, waiting = 0;
    int held = 0;
    for (int64_t i = 0; i < count; i++) {
        waiting |= (codes[i] & mask) << held;
        held += bits;
        if (held >= 8) {
            *packed++ = (uint8_t)waiting;
            waiting >>= 8;
            held -= 8;
        }
    }
    if (held) {
        *packed = (uint8_t)waiting;
    }
}

void lnr_unpack_bits(uint8_t *codes, const uint8_t *packed, int64_t count, int bits) {
    unsigned mask = (1U << bits) - 1, waiting = 0;
    int held = 0;
    for (int64_t i = 0; i < count; i++) {
        if (held < bits) {
            waiting |= (unsigned)*packed++ << held;
            held += 8;
        }
        codes[i] = (uint8_t)(waiting & mask);
        waiting >>= bits;
        held -= bits;
    }
}
