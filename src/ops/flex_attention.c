// FlexAttention. Its two subgraphs see all of the scores at once, so with either of them it is
// spelled out in matrix products, with their nodes in between.

#include <inttypes.h>

#include "ops/attention.h"
#include "ops/control.h"
#include "ops/families.h"
#include "ops/heads.h"

enum { Q, K, V, CAPTURED };

static lnr_status *check_modifiers(const lnr_node *node) {
    for (int i = 0; i < node->attribute_count; i++) {
        const lnr_attribute *attribute = &node->attributes[i];
        if (attribute->kind != LNR_ATTRIBUTE_GRAPH) {
            continue;
        }
        const lnr_graph *graph = lnr_node_subgraph(node, attribute->name);
        int inputs = graph->input_count - graph->capture_count;
        if (inputs != 1 || graph->output_count != 1) {
            return lnr_refuse("%s has %d inputs and %d outputs, but must have one of each",
                              attribute->name, inputs, graph->output_count);
        }
    }
    int own = node->input_count - node->capture_count;
    return own == CAPTURED ? NULL : lnr_refuse("it has %d inputs, but the operator has 3", own);
}

static lnr_dtype precision_of(const lnr_node *node) {
    if (lnr_node_attribute(node, "softmax_precision")) {
        return lnr_dtype_of_number(lnr_node_int(node, "softmax_precision"));
    }
    return node->outputs[0]->type.dtype == LNR_FLOAT64 ? LNR_FLOAT64 : LNR_FLOAT32;
}

LNR_DEFINE_RANKS(imply_rank, 4, 4, 4)

static lnr_status *infer_flex_attention(lnr_infer *infer) {
    LNR_TRY(check_modifiers(infer->node));
    if (!lnr_dtype_in(precision_of(infer->node), LNR_FLOATS)) {
        return lnr_refuse("softmax_precision is %" PRId64 ", but must be the number of %s",
                          lnr_node_int(infer->node, "softmax_precision"),
                          lnr_dtypes_phrase(LNR_FLOATS).text);
    }
    LNR_TRY(lnr_infer_implied_ranks(infer));
    LNR_TRY(lnr_infer_attends(infer->inputs[Q], infer->inputs[K], infer->inputs[V]));
    lnr_infer_copy_shape(&infer->outputs[0], infer->inputs[Q]);
    infer->outputs[0].shape[LNR_DEPTH_AXIS] = infer->inputs[V]->shape[LNR_DEPTH_AXIS];
    return NULL;
}

// The subgraph's nodes get their types only after the expansion, and so does what follows them.
static lnr_value *modify(lnr_expansion *expansion, const char *name, lnr_value *value) {
    lnr_node *node = expansion->node;
    lnr_graph *graph = lnr_node_subgraph(node, name);
    if (!graph || !value) {
        return value;
    }
    lnr_value **inputs =
        LNR_ARENA_NEW(&node->graph->arena, lnr_value *, (size_t)graph->input_count);
    if (!inputs) {
        expansion->status = lnr_out_of_memory();
        return NULL;
    }
    inputs[0] = value;
    for (int i = 0, first = lnr_node_first_capture(node, graph); i < graph->capture_count; i++) {
        inputs[1 + i] = lnr_node_input(node, first + i);
    }
    lnr_graph_drop_unused_initializers(graph);
    lnr_graph_inline(graph, node, inputs);
    lnr_value *result = graph->outputs[0].output.value;
    lnr_use_set(&graph->outputs[0].output, NULL);
    return lnr_expand_cast(expansion, result, precision_of(node));
}

static lnr_value *first_sizes(lnr_expansion *expansion, lnr_value *value, int count) {
    return lnr_expand(expansion, "Shape", LNR_INPUTS(value), LNR_WITH(LNR_SET_INT("end", count)));
}

// a @ b, where neighbouring heads of `a` share one of `b`: they become further rows of one matrix.
// `a` has the batch, the heads and the rows of Q.
static lnr_value *multiply_groups(lnr_expansion *expansion, lnr_value *a, lnr_value *b) {
    lnr_value *q = lnr_node_input(expansion->node, Q);
    lnr_value *heads = lnr_expand_size_of(expansion, q, LNR_HEAD_AXIS);
    lnr_value *group =
        LNR_EXPAND(expansion, "Div", heads, lnr_expand_size_of(expansion, b, LNR_HEAD_AXIS));
    lnr_value *rows =
        LNR_EXPAND(expansion, "Mul", group, lnr_expand_size_of(expansion, q, LNR_POSITION_AXIS));
    lnr_value *outer = lnr_expand_join(expansion, first_sizes(expansion, b, 2), rows, 0);
    lnr_value *grouped = lnr_expand_join(expansion, outer, lnr_expand_size_of(expansion, b, 2), 0);
    lnr_value *product =
        LNR_EXPAND(expansion, "MatMul", lnr_expand_reshape(expansion, a, grouped), b);
    lnr_value *columns = lnr_expand_size_of(expansion, b, 3);
    return lnr_expand_reshape(expansion, product,
                              lnr_expand_join(expansion, first_sizes(expansion, q, 3), columns, 0));
}

static lnr_value *scale_of(lnr_expansion *expansion, const lnr_attention_parts *parts,
                           lnr_dtype dtype) {
    if (parts->has_scale) {
        return lnr_expand_scalar(expansion, dtype, parts->scale);
    }
    lnr_value *depth = lnr_expand_size_of(expansion, parts->q, LNR_DEPTH_AXIS);
    lnr_value *root = LNR_EXPAND(expansion, "Sqrt", lnr_expand_cast(expansion, depth, dtype));
    return LNR_EXPAND(expansion, "Reciprocal", root);
}

static lnr_value *spell_out(lnr_expansion *expansion, const lnr_attention_parts *parts) {
    lnr_dtype dtype = expansion->node->outputs[0]->type.dtype;
    lnr_dtype precision = precision_of(expansion->node);
    lnr_value *q = LNR_EXPAND(expansion, "Mul", parts->q, scale_of(expansion, parts, dtype));
    lnr_value *k = lnr_expand(expansion, "Transpose", LNR_INPUTS(parts->k),
                              LNR_WITH(LNR_SET_INTS("perm", 0, 1, 3, 2)));
    lnr_value *scores = lnr_expand_cast(expansion, multiply_groups(expansion, q, k), precision);
    lnr_value *weights = LNR_EXPAND(expansion, "Softmax", modify(expansion, "score_mod", scores));
    weights = modify(expansion, "prob_mod", weights);
    lnr_value *v = lnr_expand_cast(expansion, parts->v, precision);
    return lnr_expand_cast(expansion, multiply_groups(expansion, weights, v), dtype);
}

static void expand_flex_attention(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_attention_parts parts = lnr_attention_parts_of(node);
    parts.q = lnr_node_input(node, Q);
    parts.k = lnr_node_input(node, K);
    parts.v = lnr_node_input(node, V);
    if (lnr_node_subgraph(node, "score_mod") || lnr_node_subgraph(node, "prob_mod")) {
        lnr_expand_give(expansion, 0, spell_out(expansion, &parts));
    } else {
        lnr_value *y = lnr_expand_attention(expansion, &parts, NULL);
        lnr_expand_give(expansion, 0, lnr_expand_swap_heads(expansion, y));
    }
}

const lnr_op lnr_flex_attention_ops[] = {
    {
        .name = "ai.onnx.preview.FlexAttention",
        .inputs = LNR_FORMALS({"Q"}, {"K"}, {"V"},
                              {"captured", LNR_U, LNR_OMISSIBLE | LNR_VARIADIC | LNR_UNTIED}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS, LNR_ANY_VALUE},
        .parameters = LNR_PARAMETERS(LNR_MAYBE("scale", FLOAT), LNR_MAYBE("softmax_precision", INT),
                                     LNR_MAYBE("score_mod", GRAPH), LNR_MAYBE("prob_mod", GRAPH)),
        .imply_rank = imply_rank,
        .infer = infer_flex_attention,
        .expand = expand_flex_attention,
    },
    {0},
};
