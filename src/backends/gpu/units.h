// The host's side of kernels/units.h, for the kernels that only move elements.

#ifndef LNR_BACKENDS_GPU_UNITS_H
#define LNR_BACKENDS_GPU_UNITS_H

#include "backends/gpu/divisor.h"
#include "backends/gpu/gpu.h"
#include "backends/gpu/kernels/units.h"

_Static_assert(MOVE_AXES == LNR_MAX_RANK, "a walk has an axis for each of a tensor's");

static inline int lnr_gpu_element_size(const lnr_operand *operand) {
    return (int)lnr_dtype_size(operand->dtype);
}

// The widest unit that divides a number of bytes, or each of several that have been or-ed together.
static inline int lnr_gpu_unit_width(int64_t bytes) {
    return 1 << __builtin_ctzll((uint64_t)bytes | 16);
}

static inline void lnr_gpu_fill_unit(unsigned words[4], const void *element, int element_size) {
    for (int at = 0; at < 16; at += element_size) {
        memcpy((char *)words + at, element, (size_t)element_size);
    }
}

// An axis of two views of one shape.
static inline walk_axis lnr_gpu_walk_axis(const lnr_view views[2], int axis) {
    return (walk_axis){lnr_gpu_divisor(views[0].shape[axis]),
                       {(int)views[0].strides[axis], (int)views[1].strides[axis]}};
}

static inline void lnr_gpu_walk(const lnr_view views[2], walk_axis *axes) {
    for (int i = 0; i < views[0].rank; i++) {
        axes[i] = lnr_gpu_walk_axis(views, views[0].rank - 1 - i);
    }
}

// Plans a launch of a file without variants, with a work-item for each of `count` units.
LNR_MUST_USE static inline lnr_status *lnr_gpu_plan_units(const lnr_task *task,
                                                          lnr_gpu_launch *launch, const char *file,
                                                          const char *function, int64_t count) {
    return lnr_gpu_plan(task, launch, file, "", function, lnr_ceil_div(count, MOVE_GROUP),
                        MOVE_GROUP);
}

#endif
