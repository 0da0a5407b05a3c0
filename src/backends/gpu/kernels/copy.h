// The arguments of copy.cl. Offsets and strides are in units, and the target's come first.

#ifndef LNR_BACKENDS_GPU_KERNELS_COPY_H
#define LNR_BACKENDS_GPU_KERNELS_COPY_H

#include "units.h"

// As many as keep all the arguments within the 1024 bytes that OpenCL promises.
#define COPY_PIECES 8
#define COPY_AXES 24

#define COPY_TILE 32

// One source, and where it goes.
typedef struct copy_piece {
    int first_group;
    int count, width; // Of the units.
    int offset;       // In the target.
    int first_axis, rank;
} copy_piece;

typedef struct copy_sizes {
    int piece_count;
    copy_piece pieces[COPY_PIECES];
    walk_axis axes[COPY_AXES];
} copy_sizes;

// A stack of matrices whose rows run along the target's memory, and columns along the source's.
typedef struct transpose_sizes {
    int width, offset;
    walk_axis down, across;
    divisor tiles_down, tiles_across;
    int rank;
    walk_axis stack[MOVE_AXES - 2];
} transpose_sizes;

#endif
