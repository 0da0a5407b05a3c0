// Where the operators that read or write elements at indices go in their data.

#ifndef LNR_OPS_INDEXING_H
#define LNR_OPS_INDEXING_H

#include "ops/op.h"

// Each of them visits runs of the data, in the order of its result or its updates. Where a run
// starts depends partly on its own position, and partly on a tuple of indices.
typedef struct lnr_indexing {
    lnr_view bases, tuples; // Without data. For each run, offsets in the data and in the indices.
    int first_axis, depth;  // The axes of the data that a tuple indexes.
    int64_t run_length;
} lnr_indexing;

// For a gather or a scatter, on dense inputs whose shapes its rule has accepted.
lnr_indexing lnr_indexing_of(const lnr_node *node, const lnr_view *const *inputs);

// Refuses an index that is out of range. One that passes may still count from the end.
LNR_MUST_USE lnr_status *lnr_indexing_check(const lnr_indexing *indexing, const lnr_view *data,
                                            const lnr_view *indices);

#endif
