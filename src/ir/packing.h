// Elements of fewer than 8 bits as files hold them: one after another, from the lowest bit up.

#ifndef LNR_IR_PACKING_H
#define LNR_IR_PACKING_H

#include "ir/view.h"

// Whether a file holds the type's elements in fewer bytes than memory does.
static inline bool lnr_dtype_is_packed(lnr_dtype dtype) {
    return lnr_dtype_bits(dtype) % 8 != 0;
}

// The bytes that `count` elements of `bits` bits fill.
static inline int64_t lnr_packed_bytes(int64_t count, int bits) {
    return (count * bits + 7) / 8;
}

// The bytes in a file for the elements of a view that fits. For strings, those of their characters.
int64_t lnr_view_stored_bytes(const lnr_view *view);

// Each converts between `count` bytes, whose low `bits` bits count, and `lnr_packed_bytes` packed
// ones. `bits` is from 1 to 8. Spare bits are written as zeros.
void lnr_pack_bits(uint8_t *packed, const uint8_t *codes, int64_t count, int bits);
void lnr_unpack_bits(uint8_t *codes, const uint8_t *packed, int64_t count, int bits);

#endif
