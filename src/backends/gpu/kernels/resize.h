// The arguments of resize_nearest.cl and resize_filter.cl. The host has worked out, in tables,
// which positions of the input each position of the output reads.

#ifndef LNR_BACKENDS_GPU_KERNELS_RESIZE_H
#define LNR_BACKENDS_GPU_KERNELS_RESIZE_H

#include "units.h"

typedef struct resize_tap {
    int position; // -1 stands for the extrapolation value.
    float weight;
} resize_tap;

typedef struct resize_axis {
    divisor output;
    int stride;    // In the input.
    int first_tap; // In the table.
    int taps;      // For each position of the output, or 0 if the axis does not change.
} resize_axis;

typedef struct nearest_sizes {
    int count, width;    // Of the output's units.
    unsigned outside[4]; // A unit of the extrapolation value.
    int rank;
    resize_axis axes[MOVE_AXES + 1]; // From the innermost, which does not change.
} nearest_sizes;

// The arrays are [outer, rows, middle, columns, inner].
typedef struct filter_sizes {
    int count;
    int is_wide; // `count` and `inner` are in fours, and a work-item makes four elements.
    float outside;
    int outer_stride;
    resize_axis rows, middle, columns;
    divisor inner;
} filter_sizes;

#endif
