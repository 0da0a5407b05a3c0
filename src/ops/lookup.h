// Finds strings or numbers among constant keys, through a hash table that is built at load.
//
// The table is an int64 constant whose length is a power of two. Each slot is 0, or one more than
// the position of a key. Of equal keys the last counts, and NaN equals NaN.

#ifndef LNR_OPS_LOOKUP_H
#define LNR_OPS_LOOKUP_H

#include "ops/expand.h"

// Builds the table for a constant vector of keys.
lnr_value *lnr_expand_table(lnr_expansion *expansion, const lnr_value *keys);

// The position among the keys of element `index` of `x`, which has their type. For an element that
// is not there, it is the number of keys.
int64_t lnr_lookup(const lnr_view *keys, const lnr_view *table, const lnr_view *x, int64_t index);

// The status for an element that had to be there, and is not.
LNR_MUST_USE lnr_status *lnr_lookup_refuse(const lnr_view *x, int64_t index);

// Adds the node that gives that position for every element of `x`.
lnr_value *lnr_expand_find(lnr_expansion *expansion, lnr_value *x, lnr_value *keys);

// For an expansion that numbers keys as it meets them. Gives an empty table for `count` of them.
lnr_value *lnr_expand_empty_table(lnr_expansion *expansion, int64_t count);

// The slot that leads to element `index` of `x`, or else the empty one that would.
int64_t *lnr_lookup_slot(const lnr_view *keys, const lnr_view *table, const lnr_view *x,
                         int64_t index);

#endif
