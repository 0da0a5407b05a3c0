// Plain loops for the element-wise operators that are not float32 arithmetic: comparisons, logic,
// integers, casts, Where, and the functions that only the C library has.

#ifndef LNR_BACKENDS_CPU_LOOPS_H
#define LNR_BACKENDS_CPU_LOOPS_H

#include "ops/op.h"

#define LNR_LOOP_OPERANDS 3

// All operands are dense, and none overlaps the result. Those that it does not take are ignored.
typedef void lnr_loop(void *restrict results, const void *restrict first,
                      const void *restrict second, const void *restrict third, int64_t count);

typedef struct lnr_loop_row {
    const char *op;
    int operands;
    lnr_dtypes last_input, output;
    lnr_loop *loop;
    bool swapped; // The loop takes the two inputs in the other order.
    bool divides;
} lnr_loop_row;

// Gives NULL if no loop computes the node.
const lnr_loop_row *lnr_loop_find(const lnr_node *node);

#endif
