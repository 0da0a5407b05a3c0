// The arguments of gather.cl.

#ifndef LNR_BACKENDS_GPU_KERNELS_GATHER_H
#define LNR_BACKENDS_GPU_KERNELS_GATHER_H

#include "units.h"

// Where two updates have one target, the later wins, as on the CPU. So a scatter has three rounds:
// it clears its targets' claims, lets each update make its claim, and writes those that won.
enum { SCATTER_CLEAR, SCATTER_CLAIM, SCATTER_WRITE };

// An axis of the data that an index selects from.
typedef struct indexed_axis {
    int size, stride;
} indexed_axis;

// A run is the elements that one tuple of indices selects. The data's strides are in runs.
typedef struct gather_sizes {
    int count, width; // Of the units in the result or the updates.
    divisor run;      // The units in one.
    int rank;
    walk_axis runs[MOVE_AXES]; // Through the data and the indices.
    int depth, has_long_indices;
    indexed_axis indexed[MOVE_AXES];
    int round;
} gather_sizes;

#endif
