// The questions that rewrites ask of a graph. Each takes a NULL node or value as "no match", so
// that they can be chained.

#ifndef LNR_PASSES_MATCH_H
#define LNR_PASSES_MATCH_H

#include "ops/op.h"

// The value's producer, if that is the given operator.
lnr_node *lnr_match_producer(const lnr_value *value, const char *op_name);

// The same for a value with one use, whose producer can be fused into its user. An output of the
// graph counts as a use.
lnr_node *lnr_match_inner(const lnr_value *value, const char *op_name);

// Whether any output, from the one at `first` on, has a use.
bool lnr_uses_outputs_from(const lnr_node *node, int first);

// Whether the node's first input and first output are float32, which is what the fusions are for.
bool lnr_is_float32_node(const lnr_node *node);

// Whether it is a lanner.Conv or a lanner.ConvTranspose.
bool lnr_is_fused_conv(const lnr_node *node);

// Matches a value with one use that comes from one of those, or another of the engine's layers that
// gives floats, with no activation.
lnr_node *lnr_match_open_layer(const lnr_value *value);

// Whether the node has neither a residual nor an activation, as is true of every standard layer.
bool lnr_has_no_epilogue(const lnr_node *node);

// Matches a DequantizeLinear whose inputs are all constant, with codes of 4 or 8 bits.
lnr_node *lnr_match_constant_codes(const lnr_value *value);

// The elements of a float32 constant.
static inline const lnr_loose_float *lnr_floats_of(const lnr_value *value) {
    return value->constant->view.data;
}

// Whether the rank is known and every size can be worked out from the sizes of the graph's inputs.
bool lnr_has_evaluable_shape(const lnr_type *type);

// Reads a constant with one element.
bool lnr_match_scalar(const lnr_value *value, double *scalar);

// Reads a constant list of integers. An absent input does not match.
typedef struct lnr_int_list {
    int count;
    int64_t items[2 * LNR_MAX_RANK];
} lnr_int_list;

bool lnr_match_ints(const lnr_value *value, lnr_int_list *list);

// The same for axes of a tensor of the given rank, with negative ones counted from the end.
bool lnr_match_axes(const lnr_value *value, int rank, lnr_int_list *axes);

// Whether the node's `axis` is the last of its first input, whose rank may be unknown.
bool lnr_match_last_axis(const lnr_node *node);

// The list 0, 1, ..., count - 1, which is what an absent list of axes usually means.
lnr_int_list lnr_first_axes(int count);

// Matches `x op scalar`, and for Add and Mul also `scalar op x`, where the scalar is a constant
// that leaves the shape of x as it is. Gives x.
lnr_value *lnr_match_with_scalar(const lnr_node *node, const char *op_name, double *scalar);

// Matches x * factor, written as a Mul or a Div. Gives x.
lnr_value *lnr_match_scaling(const lnr_node *node, double *factor);

// Whether a number is a float32 that is neither zero, denormal, infinite nor NaN.
bool lnr_is_normal_float(double number);

#endif
