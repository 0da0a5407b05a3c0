// Copies between views on a GPU, in the widest units and the fewest launches that they allow.

#ifndef LNR_BACKENDS_GPU_COPY_H
#define LNR_BACKENDS_GPU_COPY_H

#include "backends/gpu/kernels/copy.h"
#include "backends/gpu/units.h"

// What a plan keeps. The rest is worked out in `run`, since it depends on where the operands lie.
typedef struct lnr_gpu_copier {
    lnr_gpu_launch pieces, transposed;
} lnr_gpu_copier;

LNR_MUST_USE lnr_status *lnr_gpu_plan_copier(const lnr_task *task, lnr_gpu_copier *copier);

// Copies that are waiting to share a launch.
typedef struct lnr_gpu_copies {
    const lnr_task *task;
    const lnr_gpu_copier *copier;
    lnr_memory buffers[1 + COPY_PIECES]; // The target, and the sources.
    copy_sizes sizes;
    int axis_count;
    int64_t groups;
} lnr_gpu_copies;

// `target` is at a multiple of 16 bytes.
static inline lnr_gpu_copies lnr_gpu_copies_to(const lnr_task *task, const lnr_gpu_copier *copier,
                                               lnr_memory target) {
    return (lnr_gpu_copies){task, copier, {target}};
}

// Adds a copy between two views of one shape and type. `to` starts `offset` elements into the
// target.
LNR_MUST_USE lnr_status *lnr_gpu_copies_add(lnr_gpu_copies *copies, const lnr_view *to,
                                            int64_t offset, const lnr_view *from,
                                            lnr_memory source);

LNR_MUST_USE lnr_status *lnr_gpu_copies_flush(lnr_gpu_copies *copies);

// Copies the task's input 0 to its output 0, as these views see them.
LNR_MUST_USE lnr_status *lnr_gpu_copy(const lnr_task *task, const lnr_gpu_copier *copier,
                                      const lnr_view *to, const lnr_view *from);

#endif
