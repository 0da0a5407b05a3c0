// The arguments of cache.cl.

#ifndef LNR_BACKENDS_GPU_KERNELS_CACHE_H
#define LNR_BACKENDS_GPU_KERNELS_CACHE_H

#include "units.h"

// The arrays are lanes of positions, each of which is a run of units.
typedef struct cache_sizes {
    int count, width; // Of the output's units.
    divisor run, length, lanes_per_item;
    int past_length, update_length;
    int has_places, is_circular;
    int ends_at_update; // What follows the update is zeros, and not the rest of the past.
} cache_sizes;

#endif
