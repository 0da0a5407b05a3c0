// Conversions between float32 and narrower types, and how the micro-kernels name those.

#ifndef LNR_BACKENDS_CPU_QUANTIZE_H
#define LNR_BACKENDS_CPU_QUANTIZE_H

#include "backends/cpu/work.h"
#include "ops/quantize.h"

static inline lnr_coding lnr_coding_of(lnr_dtype codes, lnr_quantization how) {
    uint8_t flip = codes == LNR_INT8 ? 128 : 0;
    return (lnr_coding){how.scale, (int32_t)how.zero_point + flip, flip};
}

// Gives LNR_SINGLES for any type but the 16-bit floats.
static inline lnr_weight_kind lnr_weight_kind_of(lnr_dtype dtype) {
    return dtype == LNR_FLOAT16 ? LNR_HALVES : dtype == LNR_BFLOAT16 ? LNR_BRAINS : LNR_SINGLES;
}

// One side is float32. The other is a 16-bit float, or codes of 8 bits.
typedef struct lnr_conversion {
    lnr_dtype from, to;
    lnr_quantization quantization;
} lnr_conversion;

void lnr_convert(const lnr_narrow_ukernels *narrow, const lnr_conversion *how, const void *x,
                 void *y, int64_t count);

#endif
