// What shape rules are written with.
//
// A rule serves symbols and integers alike. It refuses what is provably wrong and accepts what is
// still open, so on integers it checks everything: a kernel may trust every shape and attribute.
// It allocates nothing and changes no node, because many threads run it at once.
//
// Any input may have an unknown element type, and any but the first an unknown rank. So an output
// may have a rank where an input has none.

#ifndef LNR_OPS_INFER_H
#define LNR_OPS_INFER_H

#include "ops/op.h"

struct lnr_infer {
    const lnr_node *node;

    // One for each formal or actual input, whichever are more; NULL where absent. On integers, the
    // elements are known for exactly those that decide shapes. A rule reads no others.
    const lnr_type *const *inputs;

    // One for each formal or actual output, whichever are more, present or not. Each starts with an
    // unknown rank, and with its element type if its variable is bound or allows only one.
    lnr_type *outputs;

    // For `lnr_dim_unknown`. NULL on integers.
    lnr_dim_pool *dims;
};

// A list of sizes or axes, such as the elements of an input.
typedef struct lnr_dim_list {
    int count;  // -1 if not even that is known.
    bool known; // Whether the items are.
    lnr_dim items[2 * LNR_MAX_RANK];
} lnr_dim_list;

// For callers of rules: puts the outputs in their starting state.
void lnr_infer_start(const lnr_infer *infer);

// A rule's refusal. The caller names the node.
#define lnr_refuse(...) lnr_fail(LNR_INVALID_GRAPH, __VA_ARGS__)

// Counts a negative axis from the end, and refuses one out of range.
LNR_MUST_USE lnr_status *lnr_infer_axis(int64_t axis, int rank, int *normalized);

// Sets a rank, and refuses one above LNR_MAX_RANK.
LNR_MUST_USE lnr_status *lnr_infer_rank(lnr_type *output, int64_t rank);

// Gives `output` the rank and sizes of `input`.
void lnr_infer_copy_shape(lnr_type *output, const lnr_type *input);

// Gives `output` a rank, with sizes about which nothing is known.
LNR_MUST_USE lnr_status *lnr_infer_unknown_sizes(const lnr_infer *infer, lnr_type *output,
                                                 int64_t rank);

// Broadcasts the shape of `result` with that of `other`, in place.
LNR_MUST_USE lnr_status *lnr_infer_broadcast(lnr_type *result, const lnr_type *other);

// Refuses an input that provably cannot be stretched to `target` without changing it.
LNR_MUST_USE lnr_status *lnr_infer_stretches_to(const lnr_infer *infer, int index,
                                                const lnr_type *target);

// Reads an integer input of rank 0 or 1. An absent one is known and empty.
LNR_MUST_USE lnr_status *lnr_infer_list(const lnr_infer *infer, int index, lnr_dim_list *list);

// Of two sizes that must be equal, the one that says more.
lnr_dim lnr_infer_better_known(lnr_dim earlier, lnr_dim later);

// The `imply_rank` of every operator whose inputs all have one rank.
int64_t lnr_imply_same_rank(const lnr_infer *infer, int index);

// The rule of every operator whose output 0 has the shape of input 0.
lnr_status *lnr_infer_same_shape(lnr_infer *infer);

// The rule of every operator whose output 0 has the shape that all its inputs broadcast to.
lnr_status *lnr_infer_broadcast_all(lnr_infer *infer);

#endif
