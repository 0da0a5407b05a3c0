// The part of integer/vector.h that AVX2 and AVX-512 share. X86(name) is the intrinsic of the set's
// width on its type `x86_vector`, and VNNI(name) one of its dot products.

#ifndef LNR_UKERNEL_INTEGER_VECTOR_X86_H
#define LNR_UKERNEL_INTEGER_VECTOR_X86_H

enum { DOT_OFFSET = 0 };

#ifdef LNR_HAS_DOT

LNR_INLINE vi vi_dot(vi sums, vi u, vi s) {
    return (vi)VNNI(dpbusd)((x86_vector)sums, (x86_vector)u, (x86_vector)s);
}

LNR_INLINE vi vi_dot_quick(vi sums, vi u, vi s) {
    return vi_dot(sums, u, s);
}

LNR_INLINE vi vi_dot_pairs(vi sums, vi a, vi b) {
    return (vi)VNNI(dpwssd)((x86_vector)sums, (x86_vector)a, (x86_vector)b);
}

#else

LNR_INLINE vi vi_dot_pairs(vi sums, vi a, vi b) {
    return (vi)X86(add_epi32)((x86_vector)sums, X86(madd_epi16)((x86_vector)a, (x86_vector)b));
}

LNR_INLINE vi vi_dot_quick(vi sums, vi u, vi s) {
    vi pairs = (vi)X86(maddubs_epi16)((x86_vector)u, (x86_vector)s);
    return vi_dot_pairs(sums, pairs, (vi)X86(set1_epi16)(1));
}

#include "ukernel/integer/vector/widened.h"

#endif

LNR_INLINE vi vi_round(vf value) {
    return (vi)X86(cvtps_epi32)(value);
}

#endif
