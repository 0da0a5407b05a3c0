// Reductions of input 0 over any set of axes, for the operators that come to that.

#ifndef LNR_BACKENDS_GPU_REDUCE_H
#define LNR_BACKENDS_GPU_REDUCE_H

#include "backends/gpu/kernels/reduce.h"
#include "backends/gpu/teams.h"

// A pass for each run of neighbouring axes, and another wherever one leaves several parts.
typedef struct lnr_gpu_reduction {
    int pass_count;
    struct lnr_gpu_pass {
        lnr_gpu_launch launch;
        reduce_sizes sizes;
        int64_t totals; // Where in the scratch memory it writes.
    } passes[LNR_MAX_RANK];
} lnr_gpu_reduction;

// `axes` has a bit for each axis.
LNR_MUST_USE lnr_status *lnr_gpu_reduction_plan(lnr_task *task, lnr_gpu_reduction *reduction,
                                                reduce_recipe recipe, unsigned axes);
LNR_MUST_USE lnr_status *lnr_gpu_reduction_run(const lnr_task *task,
                                               const lnr_gpu_reduction *reduction);

#endif
