// narrow/vector.h for any CPU.

#ifndef LNR_UKERNEL_NARROW_VECTOR_PORTABLE_H
#define LNR_UKERNEL_NARROW_VECTOR_PORTABLE_H

enum { DOT_OFFSET = 0 };

// Unsigned, so that a sum wraps as it does on the other sets.
LNR_INLINE vi vi_dot_pairs(vi sums, vi a, vi b) {
    vi low = ((vi)((vm)a << 16) >> 16) * ((vi)((vm)b << 16) >> 16);
    return (vi)((vm)sums + (vm)low + (vm)((a >> 16) * (b >> 16)));
}

#include "ukernel/narrow/vector/widened.h"

LNR_INLINE vi vi_dot_mild(vi sums, vi u, vi s) {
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

LNR_INLINE vi vi_load_words(const void *from) {
    vwords words;
    memcpy(&words, from, sizeof words);
    return __builtin_convertvector(words, vi);
}

// The exponents of the two types differ by 112. A subnormal is a count of 2^-24.
LNR_INLINE vf vf_load_halves(const void *from) {
    vi bits = vi_load_words(from), size = bits & 0x7fff;
    vi normal = (size << 13) + (112 << 23) + ((size >= 0x7c00) & (112 << 23));
    vf subnormal = __builtin_convertvector(size, vf) * 0x1p-24F;
    return vf_or(vf_select((vm)(size < 0x400), subnormal, (vf)normal),
                 (vf)((vu)(bits ^ size) << 16));
}

// Adding 1/2, whose last place is 2^-24, rounds a subnormal.
LNR_INLINE void vf_store_halves(void *to, vf value) {
    vu size = (vu)value & 0x7fffffff;
    vu normal = (size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    vu subnormal = (vu)((vf)size + 0.5F) - 0x3f000000;
    vu beyond = 0x7c00 | ((vu)(size > 0x7f800000) & 0x200);
    vf bits = vf_select((vm)(size < 113 << 23), (vf)subnormal, (vf)normal);
    bits = vf_select((vm)(size >= 143 << 23), (vf)beyond, bits);
    vwords words = __builtin_convertvector((vu)bits | ((vu)value ^ size) >> 16, vwords);
    memcpy(to, &words, sizeof words);
}

#endif
