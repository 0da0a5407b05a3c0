// A lanner.Conv through cuDNN. Every function needs the device's context to be current.

#ifndef LNR_BACKENDS_GPU_CUDA_CUDNN_CONV_H
#define LNR_BACKENDS_GPU_CUDA_CUDNN_CONV_H

#include "backends/gpu/cuda/cudnn_graph.h"
#include "backends/gpu/product.h"

typedef struct lnr_cudnn_plan {
    lnr_cudnn_set set;
    void *configuration, *execution;
    int64_t workspace_size;
    bool is_fused, adds_residual;
} lnr_cudnn_plan;

// Whether the library has a form for this epilogue. It may still lack an engine for it.
bool lnr_cudnn_can_fuse(const lnr_gpu_product *epilogue);

// Plans with the library's suggestion number `choice`, from 0, or failing that with another.
// With `may_fuse`, it takes out of `epilogue` the parts that the plan does. If the library will not
// take the convolution, it gives false and leaves nothing to free. The plan starts as zeros.
bool lnr_cudnn_plan_conv(const lnr_task *task, lnr_cudnn_plan *plan, lnr_gpu_product *epilogue,
                         int choice, bool may_fuse);

// The weights are [outputs, taps..., inputs of a group]. The workspace is the start of the task's
// scratch.
LNR_MUST_USE lnr_status *lnr_cudnn_run(const lnr_task *task, const lnr_cudnn_plan *plan,
                                       lnr_memory weights);

void lnr_cudnn_forget(lnr_cudnn_plan *plan);

#endif
