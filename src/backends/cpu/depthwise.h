// Convolution in which each channel has one constant filter of its own.

#ifndef LNR_BACKENDS_CPU_DEPTHWISE_H
#define LNR_BACKENDS_CPU_DEPTHWISE_H

#include "backends/cpu/epilogue.h"
#include "backends/cpu/image.h"

typedef struct lnr_depthwise {
    const lnr_ukernels *ukernels;
    const lnr_image_window *window;
    const lnr_epilogue *epilogue;
    const float *weights;         // As prepared.
    const float *bias, *residual; // Either may be NULL.
    const float *x;
    float *y;
} lnr_depthwise;

// Packs input 1 for the life of the model.
LNR_MUST_USE lnr_status *lnr_depthwise_prepare(lnr_preparation *preparation);

// Computes one stretch, from and to where `sweeps` says. `offset` is its place in the residual.
void lnr_depthwise_sweep(const lnr_depthwise *layer, const lnr_image_sweeps *sweeps,
                         int64_t offset);

void lnr_depthwise_run(const lnr_depthwise *layer, int threads);

#endif
