// What the tests of the micro-kernels on integers share.

#ifndef LNR_TESTS_UKERNEL_INTEGER_CODES_H
#define LNR_TESTS_UKERNEL_INTEGER_CODES_H

#include "../operands.h"
#include "ukernel/integer.h"

// The micro-kernels of each program, whose `main` hands its list the macro TEST_INTEGERS.
#define CONVERT_KERNELS(X) X(quantize) X(dequantize)

#define TEST_INTEGERS(name) run_on_each_set("test_" #name, test_##name, true);

// A micro-kernel that is in none of those lists stops the build here.
// clang-format off
enum {
    CONVERT_KERNELS(LISTED)
};
// clang-format on
LNR_INTEGER_UKERNELS(REQUIRE_TEST)

static inline uint8_t *random_bytes(int count) {
    uint8_t *bytes = guarded((size_t)count);
    for (int i = 0; i < count; i++) {
        bytes[i] = (uint8_t)draw(0, UINT8_MAX);
    }
    return bytes;
}

static inline lnr_coding draw_coding(void) {
    float scale = (float)draw(1, 64) / 256;
    int zero_point = draw(0, UINT8_MAX);
    return (lnr_coding){scale, zero_point, draw(0, 1) ? 128 : 0};
}

#endif
