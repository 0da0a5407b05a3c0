// The arguments of pad.cl.

#ifndef LNR_BACKENDS_GPU_KERNELS_PAD_H
#define LNR_BACKENDS_GPU_KERNELS_PAD_H

#include "units.h"

// In the order of the attribute's choices.
enum { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP };

// `kept` positions of the input, from `first` on, appear in the output from `margin` on.
typedef struct pad_axis {
    divisor output;
    int first, kept, margin;
    int stride; // In the input.
} pad_axis;

typedef struct pad_sizes {
    int count, width; // Of the output's units.
    int mode;
    int constant_size; // In bytes, or 0 to pad with zeros.
    int rank;
    pad_axis axes[MOVE_AXES + 1]; // From the innermost, which may be the units of an element.
} pad_sizes;

typedef struct triangle_sizes {
    int count, width; // A unit is an element.
    divisor rows, columns;
    int upper, has_diagonal;
} triangle_sizes;

#endif
