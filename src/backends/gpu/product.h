// Matrix products on a GPU. Convolutions (conv.h) are built on them, and a vendor's library can
// stand in for them: its kernel starts its plan with the portable one, and calls the portable
// functions for whatever the library will not take.

#ifndef LNR_BACKENDS_GPU_PRODUCT_H
#define LNR_BACKENDS_GPU_PRODUCT_H

#include "backends/gpu/gpu.h"
#include "backends/gpu/kernels/product.h"
#include "ops/fused.h"

// Describing a product ----------------------------------------------------------------------------

// In elements. Any may be zero or negative, and that of an axis of size 1 means nothing.
typedef struct lnr_gpu_matrices {
    int64_t row_stride, column_stride;
    int64_t batch_strides[PRODUCT_BATCH_AXES];
} lnr_gpu_matrices;

// y = activation(alpha * a @ b + beta * bias + residual), for each position in a batch. Y has a
// column stride of 1 and no gaps, and the residual is laid out as it is.
typedef struct lnr_gpu_product {
    int batch_axes;
    int64_t batch_shape[PRODUCT_BATCH_AXES];
    int64_t batches, rows, depth, columns; // Only the depth may be 0.
    lnr_gpu_matrices a, b, bias, y;
    bool has_bias, has_residual; // They are the task's LNR_BIAS_INPUT and LNR_RESIDUAL_INPUT.
    float alpha, beta;
    lnr_activation activation;
} lnr_gpu_product;

// From `resize` on: the product of a MatMul, Gemm or lanner.MatMul. Its batch has as few axes as
// the strides allow, and those over which B does not change have become rows where they can.
lnr_gpu_product lnr_gpu_product_of(const lnr_task *task);

// A result that is one dense matrix, with the task's bias for its columns, and the task's residual
// and activation. It has no A or B.
lnr_gpu_product lnr_gpu_layer_of(const lnr_task *task, int64_t rows, int64_t columns);

epilogue_settings lnr_gpu_epilogue_of(const lnr_gpu_product *product);

// Running one -------------------------------------------------------------------------------------

typedef struct lnr_gpu_product_plan {
    product_sizes sizes;
    lnr_gpu_launch multiply, finish;
    bool has_bias, has_residual, has_sums;
    int64_t sums_at; // In the scratch.
} lnr_gpu_product_plan;

// These offer and choose the algorithm, and add to the task's scratch. With a window, A is the
// image of a convolution, and of its strides only those of the batch count.
LNR_MUST_USE lnr_status *lnr_gpu_plan_product(lnr_task *task, lnr_gpu_product_plan *plan,
                                              const lnr_gpu_product *product,
                                              const conv_window *window);

// Plans only a @ b, which is left in float32 at `sums_at`.
LNR_MUST_USE lnr_status *lnr_gpu_plan_sums(lnr_task *task, lnr_gpu_product_plan *plan,
                                           const lnr_gpu_product *product);

// Plans only the epilogue, in place: what y holds stands for a @ b. A caller that has applied the
// alpha or the bias already takes them out of `product`.
LNR_MUST_USE lnr_status *lnr_gpu_plan_epilogue(const lnr_task *task, lnr_gpu_product_plan *plan,
                                               const lnr_gpu_product *product);

// Runs any of the three. An epilogue reads neither `a` nor `b`.
LNR_MUST_USE lnr_status *lnr_gpu_run_product(const lnr_task *task, const lnr_gpu_product_plan *plan,
                                             lnr_memory a, lnr_memory b, lnr_memory y);

// Adds to the task's scratch, and gives the place for `lnr_gpu_scratch_at`.
static inline int64_t lnr_gpu_reserve(lnr_task *task, int64_t bytes) {
    int64_t at = lnr_round_up(task->scratch_size, 256);
    task->scratch_size = at + lnr_max(bytes, 1);
    return at;
}

static inline lnr_memory lnr_gpu_scratch_at(const lnr_task *task, int64_t at) {
    return (lnr_memory){task->scratch.buffer, task->scratch.offset + at};
}

// The kernels of MatMul, Gemm and lanner.MatMul ---------------------------------------------------

// They refuse with `lnr_gpu_refuse_unreal`, prepare nothing, and plan an `lnr_gpu_product_plan`.
#define LNR_GPU_PRODUCT_STRIDED 3u // A and B.
lnr_status *lnr_gpu_product_resize(lnr_task *task);
lnr_status *lnr_gpu_product_run(const lnr_task *task);

#endif
