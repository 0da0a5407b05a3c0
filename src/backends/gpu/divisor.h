// Prepares a divisor for the kernels that include kernels/divisor.cl.

#ifndef LNR_BACKENDS_GPU_DIVISOR_H
#define LNR_BACKENDS_GPU_DIVISOR_H

#include <stdint.h>

#include "backends/gpu/kernels/divisor.h"

// For a value below 2^31. With the 33-bit multiplier ceil(2^(32 + shift) / value), whose top bit is
// left out here, the error is too small to change any quotient. Dividing by 0 changes nothing.
static inline divisor lnr_gpu_divisor(int64_t value) {
    divisor made = {(int)value};
    while ((int64_t)1 << made.shift < value && made.shift < 31) {
        made.shift++;
    }
    if (value > 0) {
        uint64_t excess = (uint64_t)(((int64_t)1 << made.shift) - value);
        made.multiplier = (unsigned)(((excess << 32) + (uint64_t)value - 1) / (uint64_t)value);
    }
    return made;
}

#endif
