// integer/vector.h for AVX-512, with or without VNNI.

#ifndef LNR_UKERNEL_INTEGER_VECTOR_AVX512_H
#define LNR_UKERNEL_INTEGER_VECTOR_AVX512_H

typedef __m512i x86_vector;
#define X86(name) _mm512_##name
#define VNNI(name) _mm512_##name##_epi32

#include "ukernel/integer/vector/x86.h"

LNR_INLINE vi vi_load_bytes(const uint8_t *from) {
    return (vi)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

LNR_INLINE void vi_store_bytes(uint8_t *to, vi value) {
    _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)value));
}

#endif
