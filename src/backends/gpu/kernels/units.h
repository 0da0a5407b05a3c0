// What the kernels that only move elements share. They care for no type, and move units of 1, 2, 4,
// 8 or 16 bytes: the widest runs of elements that stay together and aligned on both sides.

#ifndef LNR_BACKENDS_GPU_KERNELS_UNITS_H
#define LNR_BACKENDS_GPU_KERNELS_UNITS_H

#include "divisor.h"

#define MOVE_GROUP 256
#define MOVE_AXES 10 // LNR_MAX_RANK.

// One axis of a walk through two arrays at once. A list of them starts with the innermost.
typedef struct walk_axis {
    divisor size;
    int strides[2];
} walk_axis;

#endif
