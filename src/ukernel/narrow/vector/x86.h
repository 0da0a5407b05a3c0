// The part of narrow/vector.h that AVX2 and AVX-512 share. X86(name) is the intrinsic of the set's
// width on its type `x86_vector`, and DOT_PRODUCT that of VNNI.

#ifndef LNR_UKERNEL_NARROW_VECTOR_X86_H
#define LNR_UKERNEL_NARROW_VECTOR_X86_H

enum { DOT_OFFSET = 0 };

#ifdef LNR_HAS_DOT

LNR_INLINE vi vi_dot(vi sums, vi u, vi s) {
    return (vi)DOT_PRODUCT((x86_vector)sums, (x86_vector)u, (x86_vector)s);
}

LNR_INLINE vi vi_dot_mild(vi sums, vi u, vi s) {
    return vi_dot(sums, u, s);
}

#else

LNR_INLINE vi vi_dot_pairs(vi sums, vi a, vi b) {
    return (vi)X86(add_epi32)((x86_vector)sums, X86(madd_epi16)((x86_vector)a, (x86_vector)b));
}

LNR_INLINE vi vi_dot_mild(vi sums, vi u, vi s) {
    vi pairs = (vi)X86(maddubs_epi16)((x86_vector)u, (x86_vector)s);
    return vi_dot_pairs(sums, pairs, (vi)X86(set1_epi16)(1));
}

#define HAS_MILD_PAIRS

LNR_INLINE vi vi_dot_mild_pair(vi sums, const vi u[2], const vi s[2]) {
    x86_vector first = X86(maddubs_epi16)((x86_vector)u[0], (x86_vector)s[0]);
    x86_vector second = X86(maddubs_epi16)((x86_vector)u[1], (x86_vector)s[1]);
    return vi_dot_pairs(sums, (vi)X86(add_epi16)(first, second), (vi)X86(set1_epi16)(1));
}

#include "ukernel/narrow/vector/widened.h"

#endif

LNR_INLINE vi vi_round(vf value) {
    return (vi)X86(cvtps_epi32)(value);
}

#endif
