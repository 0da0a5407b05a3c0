// Divides an int that is not negative.

#ifndef LNR_BACKENDS_GPU_KERNELS_DIVISOR_CL
#define LNR_BACKENDS_GPU_KERNELS_DIVISOR_CL

#include "divisor.h"

FUNCTION int quotient(int n, divisor by) {
    return (int)((mul_hi((uint)n, by.multiplier) + (uint)n) >> by.shift);
}

// Leaves the quotient in `n`.
FUNCTION int take_remainder(int *n, divisor by) {
    int whole = quotient(*n, by), remainder = *n - whole * by.value;
    *n = whole;
    return remainder;
}

#endif
