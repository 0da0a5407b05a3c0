// Dropout. Outside training mode it is an Identity, and in it a product with a random mask.

#include "ops/expand.h"
#include "ops/families.h"
#include "ops/steering.h"
#include "ops/upgrade.h"

// Of an unknown type, all that can be said is that it is a scalar.
static lnr_value *add_one(lnr_graph *graph, lnr_dtype dtype) {
    if (dtype == LNR_UNKNOWN_DTYPE) {
        lnr_value *value = lnr_graph_add_value(graph, "one");
        if (value) {
            value->type.rank = 0;
        }
        return value;
    }
    int64_t one;
    lnr_store_int(dtype, &one, 0, 1);
    return lnr_graph_add_constant(graph, dtype, 0, NULL, &one);
}

// Nothing is ever dropped, so the mask is Expand(1, Shape(data)).
static void spell_out_mask(lnr_node *node, lnr_dtype dtype) {
    lnr_graph *graph = node->graph;
    lnr_value *mask = node->outputs[1];
    lnr_node *shape = lnr_node_add_step(node, "Shape", lnr_node_input(node, 0));
    lnr_node *expand = lnr_graph_add_node(graph, node, "Expand", 2, 1);
    lnr_node_set_input(expand, 0, add_one(graph, dtype));
    lnr_node_set_input(expand, 1, lnr_step_result(shape));
    lnr_node_set_output(expand, 0, mask);
}

static bool is_known_zero(const lnr_value *value) {
    return value && lnr_type_count(&value->type) == 1 && value->type.data &&
           lnr_load_float(value->type.dtype, value->type.data, 0) == 0;
}

// Only a node that a run could put in training mode stays.
static lnr_status *upgrade_dropout(lnr_node *node, int64_t opset) {
    const lnr_value *data = lnr_node_input(node, 0), *training = lnr_node_input(node, 2);
    bool may_drop = training && !is_known_zero(training) && !is_known_zero(lnr_node_input(node, 1));
    if (may_drop || !data || node->input_count > 3 || node->output_count > 2) {
        return NULL; // The check says what is wrong, if anything.
    }
    if (lnr_node_output(node, 1)) {
        spell_out_mask(node, opset < 10 ? data->type.dtype : LNR_BOOL);
        LNR_TRY(lnr_graph_status(node->graph));
    }
    node->output_count = (int)lnr_min(node->output_count, 1);
    for (; node->input_count > 1; node->input_count--) {
        lnr_node_set_input(node, node->input_count - 1, NULL);
    }
    lnr_node_remove_attribute(node, "ratio");
    lnr_node_remove_attribute(node, "seed");
    node->op_name = "Identity";
    return NULL;
}

static lnr_status *infer_dropout(lnr_infer *infer) {
    LNR_TRY(lnr_infer_scalar(infer, 1));
    LNR_TRY(lnr_infer_scalar(infer, 2));
    lnr_infer_copy_shape(&infer->outputs[1], infer->inputs[0]);
    return lnr_infer_same_shape(infer);
}

static lnr_value *as_scalar(lnr_expansion *expansion, lnr_value *value, lnr_dtype dtype) {
    return lnr_expand_cast(expansion, lnr_expand_as_scalar(expansion, value), dtype);
}

static void expand_dropout(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *data = lnr_node_input(node, 0), *given = lnr_node_input(node, 1);
    lnr_dtype wide = data->type.dtype == LNR_FLOAT64 ? LNR_FLOAT64 : LNR_FLOAT32;
    lnr_value *x = lnr_expand_cast(expansion, data, wide);
    lnr_value *ratio = LNR_EXPAND(
        expansion, "Where", as_scalar(expansion, lnr_node_input(node, 2), LNR_BOOL),
        given ? as_scalar(expansion, given, wide) : lnr_expand_scalar(expansion, wide, 0.5),
        lnr_expand_scalar(expansion, wide, 0));
    const lnr_attribute *seed = lnr_node_attribute(node, "seed");
    lnr_value *draws =
        lnr_expand(expansion, "RandomUniformLike", LNR_INPUTS(x),
                   seed ? LNR_WITH(LNR_SET_FLOAT("seed", (float)seed->integer)) : NULL);
    lnr_value *mask = LNR_EXPAND(expansion, "GreaterOrEqual", draws, ratio);
    lnr_value *kept = LNR_EXPAND(expansion, "Mul", x, lnr_expand_cast(expansion, mask, wide));
    lnr_value *share = LNR_EXPAND(expansion, "Sub", lnr_expand_scalar(expansion, wide, 1), ratio);
    lnr_value *y = LNR_EXPAND(expansion, "Div", kept, share);
    lnr_expand_give(expansion, 0, lnr_expand_cast(expansion, y, data->type.dtype));
    lnr_expand_give(expansion, 1, mask);
}

const lnr_op lnr_dropout_ops[] = {
    {
        .name = "Dropout",
        .since = 1,
        .flags = LNR_IMPURE,
        .inputs = LNR_FORMALS({"data", LNR_T}, {"ratio", LNR_U, LNR_OMISSIBLE},
                              {"training_mode", LNR_V, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"output", LNR_T}, {"mask", LNR_V, LNR_OMISSIBLE}),
        .types = {LNR_ANY_FLOAT, LNR_ANY_FLOAT, LNR_ONLY(LNR_BOOL)},
        .parameters = LNR_PARAMETERS(LNR_MAYBE("seed", INT)),
        .upgrade = upgrade_dropout,
        .infer = infer_dropout,
        .expand = expand_dropout,
    },
    {0},
};
