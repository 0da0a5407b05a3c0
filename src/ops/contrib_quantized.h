// What QAttention shares with ONNX Runtime's other quantised layers.

#ifndef LNR_OPS_CONTRIB_QUANTIZED_H
#define LNR_OPS_CONTRIB_QUANTIZED_H

#include "ops/expand.h"

typedef struct lnr_coded {
    lnr_value *codes, *scale, *zero_point; // The last may be NULL.
} lnr_coded;

// The matrix product of the reals that the two stand for.
lnr_value *lnr_expand_scaled_product(lnr_expansion *expansion, lnr_coded a, lnr_coded b,
                                     lnr_dtype dtype);

#endif
