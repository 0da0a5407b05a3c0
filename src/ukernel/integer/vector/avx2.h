// integer/vector.h for AVX2, with or without VNNI.

#ifndef LNR_UKERNEL_INTEGER_VECTOR_AVX2_H
#define LNR_UKERNEL_INTEGER_VECTOR_AVX2_H

typedef __m256i x86_vector;
#define X86(name) _mm256_##name
#define VNNI(name) _mm256_##name##_avx_epi32

#include "ukernel/integer/vector/x86.h"

LNR_INLINE vi vi_load_bytes(const uint8_t *from) {
    return (vi)_mm256_cvtepu8_epi32(_mm_loadu_si64(from));
}

LNR_INLINE void vi_store_bytes(uint8_t *to, vi value) {
    __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)value),
                                     _mm256_extracti128_si256((__m256i)value, 1));
    _mm_storeu_si64(to, _mm_packus_epi16(halves, halves));
}

#endif
