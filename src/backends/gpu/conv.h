// The portable kernels of convolutions, for a vendor's library to fall back on as in product.h.

#ifndef LNR_BACKENDS_GPU_CONV_H
#define LNR_BACKENDS_GPU_CONV_H

#include "backends/gpu/product.h"

// A task's `prepared`, which is NULL unless W is constant. W is then absorbed.
typedef struct lnr_gpu_conv_weights {
    // W with its second axis moved to the end: [O, spatial..., I / groups] for a convolution, and
    // [I, spatial..., O / groups] for a transposed one.
    lnr_memory channels_last;

    // For a convolution with small groups, also W with its first axis moved to the end.
    lnr_memory outputs_last;
} lnr_gpu_conv_weights;

// Transposes each of a batch of matrices, from an operand to the scratch or back.
typedef struct lnr_gpu_arrangement {
    arrange_sizes sizes;
    lnr_gpu_launch launch; // It has no groups if nothing would move.
    int64_t at;
} lnr_gpu_arrangement;

typedef struct lnr_gpu_conv_plan {
    lnr_gpu_arrangement x, w, y;
    lnr_gpu_product_plan product;
    direct_sizes sizes;
    lnr_gpu_launch direct;
} lnr_gpu_conv_plan;

// For Conv, ConvTranspose, lanner.Conv and lanner.ConvTranspose. No input is strided.
const char *lnr_gpu_conv_refuse(const lnr_task *task);
lnr_status *lnr_gpu_conv_prepare(lnr_task *task);
lnr_status *lnr_gpu_conv_resize(lnr_task *task);
lnr_status *lnr_gpu_conv_run(const lnr_task *task);
void lnr_gpu_conv_release(void *prepared);

// From `resize` on: the epilogue of a lanner.Conv or lanner.ConvTranspose, for
// `lnr_gpu_plan_epilogue`.
lnr_gpu_product lnr_gpu_conv_layer(const lnr_task *task);

#endif
