// integer/vector.h for any CPU.

#ifndef LNR_UKERNEL_INTEGER_VECTOR_PORTABLE_H
#define LNR_UKERNEL_INTEGER_VECTOR_PORTABLE_H

enum { DOT_OFFSET = 0 };

// Unsigned, so that a sum wraps as it does on the other sets.
LNR_INLINE vi vi_dot_pairs(vi sums, vi a, vi b) {
    vi low = ((vi)((vm)a << 16) >> 16) * ((vi)((vm)b << 16) >> 16);
    return (vi)((vm)sums + (vm)low + (vm)((a >> 16) * (b >> 16)));
}

#include "ukernel/integer/vector/widened.h"

LNR_INLINE vi vi_dot_quick(vi sums, vi u, vi s) {
    return vi_dot(sums, u, s);
}

LNR_INLINE vi vi_round(vf value) {
    return __builtin_convertvector(
        (vf){rintf(value[0]), rintf(value[1]), rintf(value[2]), rintf(value[3])}, vi);
}

LNR_INLINE vi vi_load_bytes(const uint8_t *from) {
    return (vi){from[0], from[1], from[2], from[3]};
}

LNR_INLINE void vi_store_bytes(uint8_t *to, vi value) {
    UNROLLED
    for (int i = 0; i < LANES; i++) {
        to[i] = (uint8_t)value[i];
    }
}

#endif
