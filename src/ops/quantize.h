// How DynamicQuantizeLinear chooses its codes.

#ifndef LNR_OPS_QUANTIZE_H
#define LNR_OPS_QUANTIZE_H

#include <math.h>
#include <stdint.h>

typedef struct lnr_quantization {
    float scale, zero_point;
} lnr_quantization;

// Spreads the uint8 codes over a range that includes 0.
static inline lnr_quantization lnr_quantization_of_range(float lowest, float highest) {
    float scale = highest == lowest ? 1 : (highest - lowest) / UINT8_MAX;
    return (lnr_quantization){scale, rintf(fminf(fmaxf(-lowest / scale, 0), UINT8_MAX))};
}

#endif
