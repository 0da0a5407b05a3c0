// The arguments of the kernels in reduce.cl and cumulate.cl.

#ifndef LNR_BACKENDS_GPU_KERNELS_REDUCE_H
#define LNR_BACKENDS_GPU_KERNELS_REDUCE_H

#include "teams.h"

// What is done to each element, how the outcomes are combined, and what is done to their total.
enum { TAKE_VALUE, TAKE_MAGNITUDE, TAKE_SQUARE, TAKE_POWER };
enum {
    COMBINE_SUM,
    COMBINE_PRODUCT,
    COMBINE_EXPONENTIALS, // To the logarithm of their sum.
    COMBINE_LARGEST,
    COMBINE_SMALLEST,
};
enum {
    GIVE_TOTAL,
    GIVE_MEAN,
    GIVE_SQUARE_ROOT,
    GIVE_ROOT,
    GIVE_LOGARITHM,
    GIVE_FIRST_POSITION,
    GIVE_LAST_POSITION,
};

// The elements, in the variant `integer`.
enum { INTEGER_BOOL, INTEGER_INT8, INTEGER_UINT8, INTEGER_INT32, INTEGER_UINT32, INTEGER_INT64 };

// The most bytes in a total.
#define TOTAL_BYTES 16

typedef struct reduce_recipe {
    int take, combine, give;
    float power;
    int integer;
} reduce_recipe;

// The input is [outer, length, inner], and the output [outer, parts, inner].
typedef struct reduce_sizes {
    team_sizes teams;
    reduce_recipe recipe;
    int inner;
    int count;                       // Of the elements in a result, over all passes.
    int reads_totals, writes_totals; // In place of elements: between passes.
} reduce_sizes;

typedef struct cumulate_sizes {
    team_sizes teams;
    reduce_recipe recipe;
    int inner;
    int is_exclusive, is_reversed;
} cumulate_sizes;

#endif
