// A number that a kernel divides by without a division, which on a GPU is some twenty instructions.
// backends/gpu/divisor.h makes one, and divisor.cl uses it.

#ifndef LNR_BACKENDS_GPU_KERNELS_DIVISOR_H
#define LNR_BACKENDS_GPU_KERNELS_DIVISOR_H

typedef struct divisor {
    int value, shift;
    unsigned multiplier;
} divisor;

#endif
