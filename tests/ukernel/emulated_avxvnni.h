// AVX-VNNI's dot product on any CPU with AVX2. The compiler is told to include this ahead of
// each micro-kernel.

#ifndef LNR_TESTS_UKERNEL_EMULATED_AVXVNNI_H
#define LNR_TESTS_UKERNEL_EMULATED_AVXVNNI_H

#include <immintrin.h>
#include <stdint.h>

static __attribute__((noinline, unused)) __m256i emulated_dot(__m256i sums, __m256i u, __m256i s) {
    __v8su lanes = (__v8su)sums;
    for (int i = 0; i < 32; i++) {
        lanes[i / 4] += (uint32_t)(((__v32qu)u)[i] * ((__v32qs)s)[i]);
    }
    return (__m256i)lanes;
}

#undef _mm256_dpbusd_avx_epi32
#define _mm256_dpbusd_avx_epi32 emulated_dot

#endif
