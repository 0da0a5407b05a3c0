// What an integer layer makes of each of its sums, as ops/integer.h defines it.

#ifndef LNR_BACKENDS_REFERENCE_RESCALE_H
#define LNR_BACKENDS_REFERENCE_RESCALE_H

#include "backends/kernel.h"
#include "ops/integer.h"

typedef struct lnr_rescaler {
    const lnr_call *call;
    lnr_recoding recoding;
    lnr_activation activation;
} lnr_rescaler;

static inline lnr_rescaler lnr_rescaler_of(const lnr_call *call) {
    return (lnr_rescaler){call, lnr_recoding_of(call->node), lnr_fused_activation(call->node)};
}

// Writes element `index` of the result, from the sum of its products.
void lnr_rescale(const lnr_rescaler *rescaler, int64_t index, uint64_t sum);

#endif
