// The vector of floats that micro-kernels are written over. The build names one instruction set in
// LNR_ISA and its header in LNR_VECTOR_HEADER. That header defines:
//
//   vf, vm                          a vector of LANES floats, and a mask of as many lanes
//   TILE_VECTORS                    the vectors across gemm's tile: as many as the registers allow
//   vf_set, vf_load, vf_store       at any address
//   vf_load_few, vf_store_few       of fewer than LANES floats; the other lanes load as zero
//   vf_add, sub, mul, div, sqrt
//   vf_fma(a, b, c)                 a * b + c, rounded once where the CPU can
//   vf_min(a, b), vf_max(a, b)      NaN if b is; unspecified if a is
//   vf_and, vf_or, vf_xor           on the bits
//   vf_to_exponent                  shifts the bits left by 23, and vf_from_exponent right
//   vf_less, vf_equal, vf_select    vf_select(mask, a, b) is a where the mask is set
//   vf_sum                          of the lanes
//   vf_transpose                    of LANES vectors, in place

#ifndef LNR_UKERNEL_VECTOR_H
#define LNR_UKERNEL_VECTOR_H

#include <math.h>
#include <string.h>

#include "ukernel/ukernel.h"

// For loops whose count is a constant once inlined, so that their arrays become registers.
#ifdef __clang__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

#include LNR_VECTOR_HEADER

enum { TILE_ROWS = 6, PANEL_WIDTH = TILE_VECTORS * LANES };

// UKERNEL(gemm) is lnr_gemm_avx2 in the build for AVX2.
#define UKERNEL(name) UKERNEL_OF(name, LNR_ISA)
#define UKERNEL_OF(name, isa) UKERNEL_PASTED(name, isa)
#define UKERNEL_PASTED(name, isa) lnr_##name##_##isa

#define DECLARE(name, ...) void UKERNEL(name)(__VA_ARGS__);
LNR_UKERNELS(DECLARE)
#undef DECLARE

LNR_INLINE vf vf_zero(void) {
    return vf_set(0);
}

LNR_INLINE vf vf_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return vf_set(value);
}

// Loads `count` floats, or a whole vector if that is fewer.
LNR_INLINE vf vf_load_part(const lnr_loose_float *from, int64_t count) {
    return count >= LANES ? vf_load(from) : vf_load_few(from, (int)count);
}

LNR_INLINE void vf_store_part(float *to, vf value, int64_t count) {
    if (count >= LANES) {
        vf_store(to, value);
    } else {
        vf_store_few(to, value, (int)count);
    }
}

// Keeps the first `count` lanes, and fills the rest.
LNR_INLINE vf vf_keep(vf value, int64_t count, float filler) {
    static const float positions[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vf_select(vf_less(vf_load(positions), vf_set((float)count)), value, vf_set(filler));
}

LNR_INLINE vf vf_abs(vf x) {
    return vf_and(x, vf_bits(0x7fffffff));
}

// A magnitude with the sign of `x`.
LNR_INLINE vf vf_with_sign(vf magnitude, vf x) {
    return vf_or(magnitude, vf_and(x, vf_set(-0.0F)));
}

// NaN stays NaN. If the bounds cross, the result is `high`, as in ONNX.
LNR_INLINE vf vf_clamp(vf x, vf low, vf high) {
    return vf_min(high, vf_max(low, x));
}

LNR_INLINE vf vf_combine(lnr_binary_kind kind, vf a, vf b) {
    switch (kind) {
    case LNR_BINARY_MAX:
        return vf_select(vf_equal(a, a), vf_max(a, b), a);
    case LNR_BINARY_MIN:
        return vf_select(vf_equal(a, a), vf_min(a, b), a);
    case LNR_BINARY_SUB:
        return vf_sub(a, b);
    case LNR_BINARY_MUL:
        return vf_mul(a, b);
    case LNR_BINARY_DIV:
        return vf_div(a, b);
    case LNR_BINARY_PRELU:
        return vf_select(vf_less(a, vf_zero()), vf_mul(a, b), a);
    default:
        return vf_add(a, b);
    }
}

// What a sum, a maximum or a minimum starts from.
LNR_INLINE float identity_of(lnr_binary_kind kind) {
    return kind == LNR_BINARY_MAX ? -INFINITY : kind == LNR_BINARY_MIN ? INFINITY : 0;
}

// The sum, the maximum or the minimum of the lanes.
LNR_INLINE float vf_fold(lnr_binary_kind kind, vf value) {
    if (kind == LNR_BINARY_ADD) {
        return vf_sum(value);
    }
    float lanes[LANES];
    vf_store(lanes, value);
    UNROLLED
    for (int i = LANES - 1; i > 0; i--) { // As a tree, so that few steps wait for one another.
        float *best = &lanes[(i - 1) / 2];
        bool better = kind == LNR_BINARY_MAX ? lanes[i] > *best : lanes[i] < *best;
        *best = better ? lanes[i] : *best;
    }
    return vf_sum(vf_select(vf_equal(value, value), vf_zero(), value)) == 0 ? lanes[0] : NAN;
}

// The end of a sum of products, for `count` floats at `column` and at `offset` in the residual.
LNR_INLINE vf vf_finish(const lnr_finish *finish, vf sum, int64_t column, int64_t offset,
                        int64_t count) {
    vf bias = finish->bias ? vf_load_part(finish->bias + column, count) : vf_zero();
    vf result = vf_fma(sum, vf_set(finish->alpha), bias);
    if (finish->residual) {
        result = vf_add(result, vf_load_part(finish->residual + offset, count));
    }
    return vf_clamp(result, vf_set(finish->low), vf_set(finish->high));
}

// Runs the statements for each vector of a range, with `at` where it starts and `part` the floats
// in it. They are compiled twice, so that whole vectors pay nothing for the tail.
#define EACH_VECTOR(at, part, count, ...)                                                          \
    do {                                                                                           \
        const int64_t count_ = (count);                                                            \
        int64_t at = 0;                                                                            \
        for (const int64_t part = LANES; at + LANES <= count_; at += LANES) {                      \
            __VA_ARGS__                                                                            \
        }                                                                                          \
        if (at < count_) {                                                                         \
            const int64_t part = count_ % LANES;                                                   \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    } while (0)

#endif
