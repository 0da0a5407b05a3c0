// AVX-512's intrinsics on any CPU: SIMDe's, and those that Debian's SIMDe lacks or rounds
// differently. The compiler is told to include this ahead of each micro-kernel.

#ifndef LNR_TESTS_UKERNEL_EMULATED_H
#define LNR_TESTS_UKERNEL_EMULATED_H

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE // The kernels unroll so far that inlining takes minutes.
#include <simde/x86/avx512.h>

#include <math.h>
#include <string.h>

#include "ir/dtype.h"

#define EMULATION static __attribute__((noinline, unused))

typedef simde__mmask16 __mmask16;

// Like the instructions, these two touch no memory outside the mask.
EMULATION __m512 emulated_masked_load(__mmask16 mask, const void *from) {
    float lanes[16] = {0};
    for (int i = 0; i < 16; i++) {
        if (mask >> i & 1) {
            memcpy(&lanes[i], (const char *)from + i * sizeof(float), sizeof(float));
        }
    }
    return _mm512_loadu_ps(lanes);
}

EMULATION void emulated_masked_store(void *to, __mmask16 mask, __m512 value) {
    float lanes[16];
    _mm512_storeu_ps(lanes, value);
    for (int i = 0; i < 16; i++) {
        if (mask >> i & 1) {
            memcpy((char *)to + i * sizeof(float), &lanes[i], sizeof(float));
        }
    }
}

// By halves, as compilers do it.
EMULATION float emulated_sum(__m512 value) {
    float lanes[16];
    _mm512_storeu_ps(lanes, value);
    for (int half = 8; half > 0; half /= 2) {
        for (int i = 0; i < half; i++) {
            lanes[i] += lanes[i + half];
        }
    }
    return lanes[0];
}

// SIMDe's own rounds twice.
EMULATION __m512 emulated_fma(__m512 a, __m512 b, __m512 c) {
    for (int i = 0; i < 16; i++) {
        c[i] = fmaf(a[i], b[i], c[i]);
    }
    return c;
}

EMULATION __m512i emulated_round(__m512 value) {
    int32_t lanes[16];
    for (int i = 0; i < 16; i++) {
        lanes[i] = fabsf(value[i]) < 0x1p31F ? (int32_t)rintf(value[i]) : INT32_MIN;
    }
    return _mm512_loadu_si512(lanes);
}

EMULATION __m512i emulated_widen_bytes(__m128i value) {
    uint8_t bytes[16];
    int32_t lanes[16];
    memcpy(bytes, &value, sizeof bytes);
    for (int i = 0; i < 16; i++) {
        lanes[i] = bytes[i];
    }
    return _mm512_loadu_si512(lanes);
}

EMULATION __m128i emulated_narrow_to_bytes(__m512i value) {
    uint8_t bytes[16];
    int32_t lanes[16];
    memcpy(lanes, &value, sizeof lanes);
    for (int i = 0; i < 16; i++) {
        bytes[i] = (uint8_t)lanes[i];
    }
    return _mm_loadu_si128((const void *)bytes);
}

EMULATION __m128i emulated_masked_load_bytes(__mmask16 mask, const void *from) {
    uint8_t bytes[16] = {0};
    memcpy(bytes, from, (size_t)__builtin_popcount(mask)); // The kernels' masks start at lane 0.
    return _mm_loadu_si128((const void *)bytes);
}

EMULATION void emulated_masked_store_bytes(void *to, __mmask16 mask, __m128i value) {
    memcpy(to, &value, (size_t)__builtin_popcount(mask));
}

EMULATION __m512i emulated_widen_words(__m256i value) {
    uint16_t words[16];
    int32_t lanes[16];
    memcpy(words, &value, sizeof words);
    for (int i = 0; i < 16; i++) {
        lanes[i] = words[i];
    }
    return _mm512_loadu_si512(lanes);
}

EMULATION __m512 emulated_widen_halves(__m256i value) {
    uint16_t halves[16];
    memcpy(halves, &value, sizeof halves);
    __m512 floats;
    for (int i = 0; i < 16; i++) {
        floats[i] = (float)lnr_load_float(LNR_FLOAT16, halves, i);
    }
    return floats;
}

EMULATION __m256i emulated_narrow_to_halves(__m512 value) {
    uint16_t halves[16];
    for (int i = 0; i < 16; i++) {
        lnr_store_float(LNR_FLOAT16, halves, i, value[i]);
    }
    return _mm256_loadu_si256((const void *)halves);
}

#undef _mm_maskz_loadu_epi8
#undef _mm_mask_storeu_epi8
#undef _mm512_cvtepu16_epi32
#undef _mm512_cvtph_ps
#undef _mm512_cvtps_ph
#define _mm_maskz_loadu_epi8 emulated_masked_load_bytes
#define _mm_mask_storeu_epi8 emulated_masked_store_bytes
#define _mm512_cvtepu16_epi32 emulated_widen_words
#define _mm512_cvtph_ps emulated_widen_halves
#define _mm512_cvtps_ph(value, rounding) emulated_narrow_to_halves(value)
#undef _mm512_madd_epi16
#undef _mm512_cvtps_epi32
#undef _mm512_cvtepu8_epi32
#undef _mm512_cvtepi32_epi8
#undef _mm512_maskz_loadu_ps
#undef _mm512_mask_storeu_ps
#undef _mm512_reduce_add_ps
#undef _mm512_fmadd_ps
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm512_cvtps_epi32 emulated_round
#define _mm512_cvtepu8_epi32 emulated_widen_bytes
#define _mm512_cvtepi32_epi8 emulated_narrow_to_bytes
#define _mm512_maskz_loadu_ps emulated_masked_load
#define _mm512_mask_storeu_ps emulated_masked_store
#define _mm512_reduce_add_ps emulated_sum
#define _mm512_fmadd_ps emulated_fma

#endif
