// Lists that a node holds as attributes, such as labels and weights, and their way into constants.

#ifndef LNR_OPS_LISTS_H
#define LNR_OPS_LISTS_H

#include "ops/expand.h"

// The first of the named attributes that has items, be it a list or a tensor, as a vector. If none
// has, the vector is empty and of unknown type. A tensor's elements may be read only once
// `lnr_expand_align` has been called.
lnr_view lnr_node_list(const lnr_node *node, const char *const *names);

#define LNR_NODE_LIST(node, ...) lnr_node_list(node, (const char *const[]){__VA_ARGS__, NULL})

// Refuses a list that has neither `count` items nor, if it `may_be_absent`, none.
LNR_MUST_USE lnr_status *lnr_check_length(const char *name, lnr_view list, int64_t count,
                                          bool may_be_absent);

// Aligns the tensors among the node's attributes. Returns whether the expansion can go on.
bool lnr_expand_align(lnr_expansion *expansion);

// Makes a constant vector of `count` items: those of the list, converted, and then zeros.
lnr_value *lnr_expand_list(lnr_expansion *expansion, lnr_view list, lnr_dtype dtype, int64_t count);

// Makes a constant vector of zeros. Gives its elements in `data`, or NULL if it fails.
lnr_value *lnr_expand_zeros(lnr_expansion *expansion, lnr_dtype dtype, int64_t count, void **data);

#endif
