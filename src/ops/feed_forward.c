// The parts of a transformer's feed-forward layer: gated activations, and a product with experts.

#include "ops/families.h"
#include "ops/heads.h"

static lnr_status *infer_gated(lnr_infer *infer) {
    LNR_TRY(lnr_infer_matches(infer, 1, infer->inputs[0]));
    return lnr_infer_same_shape(infer);
}

// The node's attributes are those of its activation. Narrow types are rounded only at the end.
static void expand_gated(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_dtype dtype = node->outputs[0]->type.dtype;
    lnr_dtype wide = dtype == LNR_FLOAT64 ? LNR_FLOAT64 : LNR_FLOAT32;
    lnr_value *gate = lnr_expand_cast(expansion, lnr_node_input(node, 0), wide);
    gate = lnr_expand(expansion, lnr_node_is(node, "SwiGLU") ? "Swish" : "Gelu", LNR_INPUTS(gate),
                      (const lnr_attribute[]){node->attributes[0], {0}});
    lnr_value *value = lnr_expand_cast(expansion, lnr_node_input(node, 1), wide);
    lnr_value *product = LNR_EXPAND(expansion, "Mul", gate, value);
    lnr_expand_give(expansion, 0, lnr_expand_cast(expansion, product, dtype));
}

enum { INPUT, WEIGHTS, INDICES, BIAS };

LNR_DEFINE_RANKS(imply_grouped_rank, 2, 3, 2, 2)

static lnr_status *infer_grouped_matmul(lnr_infer *infer) {
    LNR_TRY(lnr_infer_implied_ranks(infer));
    const lnr_type *input = infer->inputs[INPUT], *weights = infer->inputs[WEIGHTS];
    bool transposed = lnr_node_int(infer->node, "transB");
    lnr_dim rows = input->shape[0], depth = input->shape[1], groups = weights->shape[0];
    lnr_dim columns = weights->shape[transposed ? 1 : 2], picks = infer->inputs[INDICES]->shape[1];
    LNR_TRY(lnr_infer_matches(infer, WEIGHTS,
                              transposed ? LNR_SHAPED(groups, columns, depth)
                                         : LNR_SHAPED(groups, depth, columns)));
    LNR_TRY(lnr_infer_matches(infer, INDICES, LNR_SHAPED(rows, picks)));
    lnr_infer_copy_shape(&infer->outputs[0], LNR_SHAPED(rows, picks, columns));
    return lnr_infer_matches(infer, BIAS, LNR_SHAPED(groups, columns));
}

#define GATED(op_name, first_opset)                                                                \
    .name = (op_name), .since = (first_opset), .inputs = LNR_FORMALS({"A"}, {"B"}),                \
    .outputs = LNR_FORMALS({"Y"}), .types = {LNR_FLOATS}, .imply_rank = lnr_imply_same_rank,       \
    .infer = infer_gated, .expand = expand_gated

const lnr_op lnr_feed_forward_ops[] = {
    {GATED("SwiGLU", 28), .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 1))},
    {GATED("GeGLU", 29), .parameters = LNR_PARAMETERS(LNR_CHOICE("approximate", "none", "tanh"))},
    {
        .name = "GroupedMatMul",
        .since = 29,
        .inputs = LNR_FORMALS({"input"}, {"weights"}, {"group_indices", LNR_U},
                              {"bias", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"output"}),
        .types = {LNR_FLOATS, LNR_INDICES},
        .parameters = LNR_PARAMETERS(LNR_INT("transB", 0)),
        .imply_rank = imply_grouped_rank,
        .infer = infer_grouped_matmul,
    },
    {0},
};
