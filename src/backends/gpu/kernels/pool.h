// The arguments of the kernel in pool.cl.

#ifndef LNR_BACKENDS_GPU_KERNELS_POOL_H
#define LNR_BACKENDS_GPU_KERNELS_POOL_H

#include "divisor.h"

#define POOL_GROUP 128

enum { POOL_LARGEST, POOL_MEAN, POOL_NORM };

typedef struct pool_axis {
    divisor output;
    int input, taps, stride, dilation, pad_begin, pad_end;
} pool_axis;

// The input is [images, depth, height, width, channels]. Where a tensor has its channels first,
// each of them is an image with one channel.
typedef struct pool_sizes {
    int count; // Of the output's elements.
    divisor channels;
    pool_axis depth, height, width;
    int kind;
    int counts_padding;
    int is_column_major; // Of the indices.
    float power;
} pool_sizes;

#endif
