// narrow/vector.h for AVX-512, with or without VNNI.

#ifndef LNR_UKERNEL_NARROW_VECTOR_AVX512_H
#define LNR_UKERNEL_NARROW_VECTOR_AVX512_H

typedef __m512i x86_vector;
#define X86(name) _mm512_##name
#define DOT_PRODUCT _mm512_dpbusd_epi32
#define HAS_MASKS

#include "ukernel/narrow/vector/x86.h"

LNR_INLINE vi vi_load_bytes(const uint8_t *from) {
    return (vi)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

LNR_INLINE void vi_store_bytes(uint8_t *to, vi value) {
    _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)value));
}

LNR_INLINE vi vi_load_few_bytes(const uint8_t *from, int count) {
    return (vi)_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8((vm)((1U << count) - 1), from));
}

LNR_INLINE void vi_store_few_bytes(uint8_t *to, vi value, int count) {
    _mm_mask_storeu_epi8(to, (vm)((1U << count) - 1), _mm512_cvtepi32_epi8((__m512i)value));
}

LNR_INLINE vi vi_load_words(const void *from) {
    return (vi)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
}

LNR_INLINE vf vf_load_halves(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

LNR_INLINE void vf_store_halves(void *to, vf value) {
    _mm256_storeu_si256(to, _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

LNR_INLINE vf vf_of_nibbles(vi value) {
    const vf numbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return _mm512_permutexvar_ps((__m512i)value, numbers);
}

#endif
