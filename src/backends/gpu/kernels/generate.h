// The arguments of generate.cl.

#ifndef LNR_BACKENDS_GPU_KERNELS_GENERATE_H
#define LNR_BACKENDS_GPU_KERNELS_GENERATE_H

#include "units.h"

typedef struct fill_sizes {
    int count, width;
    unsigned words[4]; // The unit.
} fill_sizes;

typedef struct range_sizes {
    int count, width; // A unit is an element.
    int is_float;
    unsigned start[2], delta[2]; // The bits of a float, or the halves of a long, the low one first.
} range_sizes;

#endif
