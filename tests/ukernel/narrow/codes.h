// What the tests of the micro-kernels on narrow types share.

#ifndef LNR_TESTS_UKERNEL_NARROW_CODES_H
#define LNR_TESTS_UKERNEL_NARROW_CODES_H

#include "../operands.h"
#include "ukernel/narrow.h"

// The micro-kernels of each program, whose `main` hands its list the macro TEST_NARROW.
#define CONVERT_KERNELS(X) X(quantize) X(dequantize) X(extend_range) X(widen) X(shorten)
#define BYTE_KERNELS(X)                                                                            \
    X(byte_gemm) X(byte_depthwise) X(interleave) X(sums_to_floats) X(sums_to_codes)
#define WEIGHT_KERNELS(X) X(widen_panel) X(narrow_gemv) X(quantize_blocks) X(block_gemm)

#define TEST_NARROW(name) run_on_each_set("test_" #name, test_##name, true);

// A micro-kernel that is in none of those lists stops the build here.
// clang-format off
enum {
    CONVERT_KERNELS(LISTED) BYTE_KERNELS(LISTED) WEIGHT_KERNELS(LISTED)
};
// clang-format on
LNR_NARROW_UKERNELS(REQUIRE_TEST)

static inline uint8_t *random_bytes(int count) {
    uint8_t *bytes = guarded((size_t)count);
    for (int i = 0; i < count; i++) {
        bytes[i] = (uint8_t)draw(0, UINT8_MAX);
    }
    return bytes;
}

static inline lnr_dtype dtype_of(lnr_weight_kind kind) {
    return kind == LNR_HALVES ? LNR_FLOAT16 : LNR_BFLOAT16;
}

static inline lnr_coding draw_coding(void) {
    float scale = (float)draw(1, 64) / 256;
    int zero_point = draw(0, UINT8_MAX);
    return (lnr_coding){scale, zero_point, draw(0, 1) ? 128 : 0};
}

#endif
