// Micro-kernels on integer codes. Each is written once, in integer/, and compiled for every
// instruction set, on the terms of ukernel.h. Sums of products of codes are exact on all of them.

#ifndef LNR_UKERNEL_INTEGER_H
#define LNR_UKERNEL_INTEGER_H

#include "ukernel/ukernel.h"

// How a byte stands for a real number: ((byte ^ flip) - zero_point) * scale. So a signed code is an
// unsigned one, of a zero point 128 higher, with its top bit flipped.
typedef struct lnr_coding {
    float scale;
    int32_t zero_point;
    uint8_t flip;
} lnr_coding;

// The one list of them, as X(name, parameters).
// clang-format off
#define LNR_INTEGER_UKERNELS(X)                                                                    \
    /* To the nearest code, and to an even step from half way. NaN becomes the lowest. */          \
    X(quantize, lnr_coding coding, const float *x, uint8_t *y, int64_t count)                      \
    X(dequantize, lnr_coding coding, const uint8_t *x, float *y, int64_t count)
// clang-format on

typedef struct lnr_integer_ukernels {
    int lanes;      // The 32-bit sums in a vector.
    int dot_offset; // What the products of bytes take from each unsigned one first: 0 or 128.
#define LNR_MEMBER(name, ...) void (*name)(__VA_ARGS__);
    LNR_INTEGER_UKERNELS(LNR_MEMBER)
#undef LNR_MEMBER
} lnr_integer_ukernels;

#endif
