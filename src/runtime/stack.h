// A stack: tensors of one shape, gathered one at a time when their number is not known in advance.

#ifndef LNR_RUNTIME_STACK_H
#define LNR_RUNTIME_STACK_H

#include "ir/graph.h"

typedef struct lnr_stack {
    lnr_view layer; // The type and shape of each, with the elements of them all.
    int64_t count, capacity;
} lnr_stack;

// Makes an empty stack for an output of a body. Until it gets a layer, their shape is what has been
// inferred, or failing that what is declared, with 0 for a free size.
lnr_stack lnr_stack_of(const lnr_port *output);

// Adds a copy of a dense view.
LNR_MUST_USE lnr_status *lnr_stack_push(lnr_stack *stack, const lnr_view *layer);

// Makes a tensor with the layers along a new axis, and zeros after them up to `length`.
LNR_MUST_USE lnr_status *lnr_stack_join(const lnr_stack *stack, int64_t axis, bool reversed,
                                        int64_t length, lnr_tensor **joined);

void lnr_stack_release(lnr_stack *stack);

#endif
