// narrow/vector.h for AVX2, with or without VNNI.

#ifndef LNR_UKERNEL_NARROW_VECTOR_AVX2_H
#define LNR_UKERNEL_NARROW_VECTOR_AVX2_H

typedef __m256i x86_vector;
#define X86(name) _mm256_##name
#define DOT_PRODUCT _mm256_dpbusd_avx_epi32

#include "ukernel/narrow/vector/x86.h"

LNR_INLINE vi vi_load_bytes(const uint8_t *from) {
    return (vi)_mm256_cvtepu8_epi32(_mm_loadu_si64(from));
}

LNR_INLINE void vi_store_bytes(uint8_t *to, vi value) {
    value &= 0xff;
    __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)value),
                                     _mm256_extracti128_si256((__m256i)value, 1));
    _mm_storeu_si64(to, _mm_packus_epi16(halves, halves));
}

#define HAS_PANEL_STORE

// Stores the low bytes of a panel's lanes, which fit 16 bits, after adding `shift` to each.
LNR_INLINE void vi_store_panel(uint8_t *to, const vi values[TILE_VECTORS], uint8_t shift) {
    const __m256i words = _mm256_packs_epi32((__m256i)values[0], (__m256i)values[1]);
    const __m256i bytes = _mm256_shuffle_epi8(words, _mm256_set1_epi64x(0x0e0c0a0806040200));
    const __m256i ordered =
        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 0, 0, 0, 0));
    _mm_storeu_si128((void *)to,
                     _mm_add_epi8(_mm256_castsi256_si128(ordered), _mm_set1_epi8((char)shift)));
}

LNR_INLINE vi vi_load_words(const void *from) {
    return (vi)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
}

LNR_INLINE vf vf_load_halves(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

LNR_INLINE void vf_store_halves(void *to, vf value) {
    _mm_storeu_si128(to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

#endif
