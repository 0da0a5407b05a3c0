// What follows a sum of products in a fused node: the part that micro-kernels do in registers, and
// any other activation, which is applied to each block of results while it is still in the cache.

#ifndef LNR_BACKENDS_CPU_EPILOGUE_H
#define LNR_BACKENDS_CPU_EPILOGUE_H

#include <math.h>

#include "backends/cpu/work.h"
#include "ops/fused.h"

typedef struct lnr_epilogue {
    lnr_finish finish; // Without its pointers, which change from block to block.
    bool has_activation;
    lnr_unary activation;
} lnr_epilogue;

// Leaves the sums as they are.
#define LNR_NO_EPILOGUE ((lnr_epilogue){{1, -INFINITY, INFINITY}})

// The micro-kernel's function for an activation that is not LNR_NO_ACTIVATION.
lnr_unary lnr_unary_of(lnr_activation activation);

lnr_epilogue lnr_epilogue_with(lnr_activation activation);

// For a node that is not fused, it leaves the sums as they are.
lnr_epilogue lnr_epilogue_of(const lnr_node *node);

static inline lnr_finish lnr_epilogue_finish(const lnr_epilogue *epilogue, const float *bias,
                                             const float *residual) {
    lnr_finish finish = epilogue->finish;
    finish.bias = bias;
    finish.residual = residual;
    return finish;
}

void lnr_epilogue_activate(const lnr_ukernels *ukernels, const lnr_epilogue *epilogue, float *block,
                           int64_t rows, int64_t columns, int64_t stride);

// All of the epilogue, for dense sums that have their bias already. `residual` may be NULL.
void lnr_epilogue_apply(const lnr_ukernels *ukernels, const lnr_epilogue *epilogue,
                        const float *residual, float *sums, int64_t count);

#endif
