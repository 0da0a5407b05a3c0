// How a node is spelled in a file: what can be left out, and which opset has the rest.

#ifndef LNR_OPS_SPELLING_H
#define LNR_OPS_SPELLING_H

#include "ops/op.h"

// Whether two numbers, strings, lists of those, or types have the same bits. False for other kinds.
bool lnr_attribute_same_plain_value(const lnr_attribute *a, const lnr_attribute *b);

// Whether an attribute says only what its absence would, in the node's opset.
bool lnr_attribute_is_default(const lnr_node *node, const lnr_attribute *attribute);

// The oldest opset, from LNR_BUILDER_OPSET on, that has an operator in its newest form with the
// node's attributes and inferred types.
int lnr_node_least_opset(const lnr_node *node);

// The same for the element type of a value, which may be NULL. It is 0 for the older types.
int lnr_value_least_opset(const lnr_value *value);

#endif
