// What a row's `expand` spells its node out with.
//
//     lnr_value *gate = LNR_EXPAND(expansion, "Sigmoid", x);
//     lnr_expand_give(expansion, 0, LNR_EXPAND(expansion, "Mul", x, gate));
//
// Nodes are written in their newest forms and inferred at once, so each value has its type. They
// may have an `expand` of their own. A step that fails gives NULL, and so does every later one: an
// expansion reads straight through. One that gives no output leaves its node as it is.
//
// Sizes may be symbols, and ranks unknown. Constants are folded only afterwards.

#ifndef LNR_OPS_EXPAND_H
#define LNR_OPS_EXPAND_H

#include "ops/op.h"

struct lnr_expansion {
    lnr_node *node;
    lnr_status *status; // The first failure.
};

// Adds a node and gives its only output. `inputs` and `attributes` are as for `lnr_build`, but are
// of exactly the kinds that the row asks for. Lists are copied.
lnr_value *lnr_expand(lnr_expansion *expansion, const char *op_name, lnr_value *const *inputs,
                      size_t input_count, const lnr_attribute *attributes);

#define LNR_EXPAND(expansion, op_name, ...)                                                        \
    lnr_expand(expansion, op_name, LNR_INPUTS(__VA_ARGS__), NULL)

// The same for a node with several outputs.
void lnr_expand_several(lnr_expansion *expansion, const char *op_name, lnr_value *const *inputs,
                        size_t input_count, const lnr_attribute *attributes, lnr_value **outputs,
                        int output_count);

// Fills `attributes` with those of the node that another operator has too, ends them, and gives
// them.
#define LNR_MOST_SHARED 16
const lnr_attribute *lnr_shared_attributes(const lnr_node *node, const char *op_name,
                                           lnr_attribute attributes[LNR_MOST_SHARED + 1]);

// Adds a node with those attributes of the one that is being expanded.
lnr_value *lnr_expand_like(lnr_expansion *expansion, const char *op_name, lnr_value *const *inputs,
                           size_t input_count);

// Gives `value` itself if it has the type already.
lnr_value *lnr_expand_cast(lnr_expansion *expansion, lnr_value *value, lnr_dtype dtype);

// A Reshape in which a size of 0 means 0, and one to rank 0 of a value that has one element.
lnr_value *lnr_expand_reshape(lnr_expansion *expansion, lnr_value *value, lnr_value *shape);
lnr_value *lnr_expand_as_scalar(lnr_expansion *expansion, lnr_value *value);

// Constants: a scalar, and an int64 vector.
lnr_value *lnr_expand_scalar(lnr_expansion *expansion, lnr_dtype dtype, double number);
lnr_value *lnr_expand_ints(lnr_expansion *expansion, const int64_t *items, size_t count);

#define LNR_EXPAND_INTS(expansion, ...)                                                            \
    lnr_expand_ints(expansion, LNR_ARRAY_(int64_t, __VA_ARGS__), LNR_LENGTH_(int64_t, __VA_ARGS__))

// Makes `value` the node's output `index`, if it has that one. Once one is given, all must be.
void lnr_expand_give(lnr_expansion *expansion, int index, lnr_value *value);

// Applies the `expand` of an inferred node. If that gives outputs, the node is left without any.
LNR_MUST_USE lnr_status *lnr_node_expand(lnr_node *node);

#endif
