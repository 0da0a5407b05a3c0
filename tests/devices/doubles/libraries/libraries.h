// What the doubles of cuBLASLt and cuDNN share. Each is plain loops that honour the descriptors,
// over the driver's double. They hold Lanner to NVIDIA's documentation, and say nothing of how the
// real libraries behave. Beyond the variables of double.h they read:
//
//     DOUBLE_NO_FUSION   if it is 1, they have nothing for a layer that has an epilogue

#ifndef TESTS_DEVICES_DOUBLES_LIBRARIES_H
#define TESTS_DEVICES_DOUBLES_LIBRARIES_H

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "double.h"
#include "ir/minifloat.h"

// The first statement of each function that has a status.
#define BEGIN(note)                                                                                \
    int injected = double_call(__func__, note);                                                    \
    if (injected) {                                                                                \
        return injected;                                                                           \
    }

static inline void *make_zeroed(size_t size) {
    void *memory = calloc(1, size);
    DOUBLE_REQUIRE(memory, "out of memory");
    return memory;
}

static inline unsigned to_half(double value) {
    return lnr_minifloat_encode(LNR_FLOAT16, value, (lnr_rounding){0});
}

static inline double round_to_half(double value) {
    return lnr_minifloat_decode(LNR_FLOAT16, to_half(value));
}

// Keeps the ten bits that a tensor core reads.
static inline double round_to_tf32(double value) {
    int exponent;
    double fraction = frexp(value, &exponent);
    return ldexp(rint(ldexp(fraction, 11)), exponent - 11);
}

// Elements of float32 or float16.
typedef struct array {
    void *elements;
    bool is_half;
} array;

static inline size_t array_bytes(bool is_half, int64_t count) {
    return (size_t)count * (is_half ? 2 : 4);
}

// For a function on a stream.
static inline array array_at(const void *address, bool is_half, int64_t count) {
    return (array){double_memory(address, array_bytes(is_half, count)), is_half};
}

static inline double array_get(array from, int64_t index) {
    return from.is_half ? lnr_minifloat_decode(LNR_FLOAT16, ((uint16_t *)from.elements)[index])
                        : ((float *)from.elements)[index];
}

static inline void array_set(array to, int64_t index, double value) {
    if (to.is_half) {
        ((uint16_t *)to.elements)[index] = (uint16_t)to_half(value);
    } else {
        ((float *)to.elements)[index] = (float)value;
    }
}

static inline void require_aligned(const void *address, size_t alignment, const char *what) {
    DOUBLE_REQUIRE(address && (uintptr_t)address % alignment == 0,
                   "%s is at %p, which is not aligned to %zu bytes", what, address, alignment);
}

// Fills a workspace with NaNs, which spoils any operand that shares memory with it.
static inline void use_workspace(void *workspace, size_t size) {
    if (size) {
        memset(double_memory(workspace, size), 0xff, size);
    }
}

#endif
