// Operators that rescale elements by statistics of their neighbours: the norms, and Softmax's kin.

#include <inttypes.h>

#include "ops/expand.h"
#include "ops/families.h"
#include "ops/fused.h"
#include "ops/operand.h"
#include "ops/upgrade.h"

// Upgrades ----------------------------------------------------------------------------------------

static void reshape_to_vector(lnr_node *node, int index, int64_t length) {
    lnr_value *shape = lnr_graph_add_constant(node->graph, LNR_INT64, 1, &(int64_t){1}, &length);
    lnr_node_set_input(lnr_node_intercept(node, index, "Reshape"), 1, shape);
}

// Makes a checked node work on its input flattened to a matrix at `axis`. A copy of the node does
// that, and the node itself becomes the Reshape that restores the shape.
static lnr_status *work_on_matrix(lnr_node *node, int64_t axis) {
    lnr_node *shape = lnr_node_add_step(node, "Shape", lnr_node_input(node, 0));
    lnr_node_set_int(lnr_node_intercept(node, 0, "Flatten"), "axis", axis);
    lnr_node *copy = lnr_node_intercept(node, 0, node->op_name);
    for (int i = 1; i < node->input_count; i++) {
        lnr_node_set_input(copy, i, lnr_node_input(node, i));
        lnr_node_set_input(node, i, NULL);
    }
    while (node->attribute_count > 0) {
        lnr_node_set_attribute(copy, node->attributes[0]);
        lnr_node_remove_attribute(node, node->attributes[0].name);
    }
    node->op_name = "Reshape";
    node->input_count = node->output_count = 1;
    lnr_node_set_input(node, 1, lnr_step_result(shape));
    lnr_node_set_int(node, "allowzero", 1);
    return lnr_graph_status(node->graph);
}

static bool only_ones_follow(const lnr_type *type, int64_t axis) {
    if (axis < -type->rank || axis >= type->rank) {
        return axis == -1;
    }
    return lnr_dim_is(lnr_type_span(type, lnr_axis(axis, type->rank) + 1, type->rank), 1);
}

// Before opset 13, these operators took all axes from `axis` onwards as one.
static lnr_status *upgrade_softmax(lnr_node *node, int64_t opset) {
    if (opset >= 13) {
        return NULL;
    }
    if (!lnr_node_attribute(node, "axis")) {
        lnr_node_set_int(node, "axis", 1);
    }
    LNR_TRY(lnr_node_check(node));
    const lnr_type *input = &lnr_node_input(node, 0)->type;
    int64_t axis = lnr_node_int(node, "axis");
    int normalized;
    LNR_TRY(input->rank == LNR_UNKNOWN_RANK ? NULL
                                            : lnr_infer_axis(axis, input->rank, &normalized));
    if (only_ones_follow(input, axis)) {
        return NULL;
    }
    lnr_node_set_int(node, "axis", -1);
    return work_on_matrix(node, axis);
}

// Before opset 14, asking for statistics meant training, and there were two more of them.
static lnr_status *upgrade_batch_norm(lnr_node *node, int64_t opset) {
    if (opset >= 14) {
        return NULL;
    }
    bool training = false;
    for (int i = 1; i < node->output_count; i++) {
        training |= node->outputs[i] != NULL;
        if (i > 2 && node->outputs[i] && node->outputs[i]->use_count > 0) {
            return lnr_fail(LNR_UNSUPPORTED, "saved_mean and saved_var are not supported");
        }
    }
    node->output_count = (int)lnr_min(node->output_count, 3);
    lnr_node_set_int(node, "training_mode", training);

    // With spatial = 0, each element of an image has parameters of its own.
    bool per_element = lnr_node_attribute(node, "spatial") && !lnr_node_int(node, "spatial");
    lnr_node_remove_attribute(node, "spatial");
    LNR_TRY(lnr_node_check(node));
    if (!per_element || lnr_node_input(node, 1)->type.rank == 1) {
        return NULL;
    }
    if (training) {
        return lnr_fail(LNR_UNSUPPORTED, "training with spatial = 0 is not supported");
    }
    for (int i = 1; i < node->input_count; i++) {
        reshape_to_vector(node, i, -1);
    }
    return work_on_matrix(node, 1);
}

// Before opset 21, the scale and the bias had an element for each group, not for each channel.
static lnr_status *upgrade_group_norm(lnr_node *node, int64_t opset) {
    if (opset >= 21) {
        return NULL;
    }
    LNR_TRY(lnr_node_check(node));
    lnr_node *channels = lnr_node_add_step(node, "Shape", lnr_node_input(node, 0));
    lnr_node_set_int(channels, "start", 1);
    lnr_node_set_int(channels, "end", 2);
    for (int i = 1; i <= 2; i++) {
        reshape_to_vector(node, i, lnr_node_int(node, "num_groups"));
        // A nearest Resize to a multiple of the length repeats each element.
        lnr_node_set_input(lnr_node_intercept(node, i, "Resize"), 3, lnr_step_result(channels));
    }
    return lnr_graph_status(node->graph);
}

// Rules -------------------------------------------------------------------------------------------

// For an operator on [batch, channels, ...] whose other inputs have an element for each channel.
// Those must agree with each other too, which matters where the input leaves the channels open.
static lnr_status *infer_per_channel(lnr_infer *infer, lnr_dim channels) {
    for (int i = 1; i < infer->node->input_count; i++) {
        LNR_TRY(lnr_infer_vector(infer, i, channels, "channel"));
        if (infer->inputs[i]->rank == 1) {
            channels = lnr_infer_better_known(infer->inputs[i]->shape[0], channels);
        }
    }
    return lnr_infer_same_shape(infer);
}

static lnr_status *infer_with_channels(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    if (input->rank == LNR_UNKNOWN_RANK) {
        return infer_per_channel(infer, lnr_dim_unknown(infer->dims));
    }
    if (input->rank < 2) {
        return lnr_refuse("the input has the shape %s, but needs a batch and channels",
                          lnr_type_phrase(input).text);
    }
    return infer_per_channel(infer, input->shape[1]);
}

static int64_t imply_vectors(const lnr_infer *infer, int index) {
    (void)infer;
    return index > 0 ? 1 : LNR_UNKNOWN_RANK;
}

static lnr_status *infer_batch_norm(lnr_infer *infer) {
    const lnr_node *node = infer->node;
    if (!lnr_node_int(node, "training_mode") &&
        (lnr_node_output(node, 1) || lnr_node_output(node, 2))) {
        return lnr_refuse("running_mean and running_var are outputs only with training_mode = 1");
    }
    lnr_infer_copy_shape(&infer->outputs[1], infer->inputs[3]);
    lnr_infer_copy_shape(&infer->outputs[2], infer->inputs[4]);
    // A vector is a batch with one channel.
    return infer->inputs[0]->rank == 1 ? infer_per_channel(infer, lnr_dim_of(1))
                                       : infer_with_channels(infer);
}

static lnr_status *check_groups(lnr_dim channels, int64_t groups) {
    if (lnr_dim_provably_indivisible(channels, groups)) {
        return lnr_refuse("the input has %s channels, which %" PRId64 " groups do not divide",
                          lnr_dim_phrase(channels).text, groups);
    }
    return NULL;
}

static lnr_status *infer_group_norm(lnr_infer *infer) {
    int64_t groups = lnr_node_int(infer->node, "num_groups");
    if (groups < 1) {
        return lnr_refuse("num_groups is %" PRId64 ", but must be at least 1", groups);
    }
    LNR_TRY(infer_with_channels(infer));
    return check_groups(infer->inputs[0]->shape[1], groups);
}

static lnr_status *infer_fused_group_norm(lnr_infer *infer) {
    lnr_dim channels = infer->inputs[0]->shape[infer->inputs[0]->rank - 1];
    LNR_TRY(infer_per_channel(infer, channels));
    return check_groups(channels, lnr_max(lnr_node_int(infer->node, "num_groups"), 1));
}

static lnr_status *infer_lrn(lnr_infer *infer) {
    int64_t size = lnr_node_int(infer->node, "size");
    if (size < 1) {
        return lnr_refuse("size is %" PRId64 ", but must be at least 1", size);
    }
    return infer_with_channels(infer);
}

// For an operator with an `axis`, whose other inputs broadcast to the first.
static lnr_status *infer_along_axis(lnr_infer *infer) {
    int axis;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), infer->inputs[0]->rank, &axis));
    for (int i = 1; i < infer->node->input_count; i++) {
        LNR_TRY(lnr_infer_stretches_to(infer, i, infer->inputs[0]));
    }
    return lnr_infer_same_shape(infer);
}

static lnr_status *infer_layer_norm(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    int64_t stash_type = lnr_node_int(infer->node, "stash_type");
    if (input->rank != LNR_UNKNOWN_RANK) {
        LNR_TRY(infer_along_axis(infer));
    }
    for (int i = 1; i <= 2; i++) {
        if (!lnr_node_output(infer->node, i)) {
            continue;
        }
        if (stash_type != LNR_FLOAT32 && stash_type != LNR_BFLOAT16) {
            return lnr_refuse("stash_type is %" PRId64
                              ", but the statistics must be float32 (1) or bfloat16 (16)",
                              stash_type);
        }
        lnr_type *statistic = &infer->outputs[i];
        statistic->dtype = (lnr_dtype)stash_type;
        lnr_infer_copy_shape(statistic, input);
        int first = input->rank > 0 ? lnr_axis(lnr_node_int(infer->node, "axis"), input->rank) : 0;
        for (int axis = first; axis < input->rank; axis++) {
            statistic->shape[axis] = lnr_dim_of(1);
        }
    }
    return NULL;
}

static lnr_status *infer_lp_norm(lnr_infer *infer) {
    int64_t power = lnr_node_int(infer->node, "p");
    if (power != 1 && power != 2) {
        return lnr_refuse("p is %" PRId64 ", but must be 1 or 2", power);
    }
    return infer_along_axis(infer);
}

static const int64_t all_but_channels[] = {0, 2, 3};

// Before opset 9 it was an experiment, with two switches in place of axes.
static lnr_status *upgrade_mean_variance_norm(lnr_node *node, int64_t opset) {
    if (opset >= 9) {
        return NULL;
    }
    lnr_expansion steps = {node};
    bool across = lnr_node_int(node, "across_channels");
    bool only_centers =
        lnr_node_attribute(node, "normalize_variance") && !lnr_node_int(node, "normalize_variance");
    const int64_t *axes = across ? (const int64_t[]){0, 1, 2, 3} : all_but_channels;
    int count = across ? 4 : 3;
    node->attribute_count = 0;
    if (only_centers) {
        lnr_value *list = lnr_expand_ints(&steps, axes, (size_t)count);
        node->op_name = "Sub";
        lnr_node_set_input(node, 1,
                           LNR_EXPAND(&steps, "ReduceMean", lnr_node_input(node, 0), list));
    } else {
        lnr_node_set_ints(node, "axes", axes, count);
    }
    return steps.status;
}

static lnr_status *infer_mean_variance_norm(lnr_infer *infer) {
    lnr_ints axes = lnr_node_ints(infer->node, "axes");
    for (int64_t i = 0; i < axes.count; i++) {
        int axis;
        LNR_TRY(lnr_infer_axis(axes.items[i], infer->inputs[0]->rank, &axis));
    }
    return lnr_infer_same_shape(infer);
}

// Rows --------------------------------------------------------------------------------------------

#define EPSILON LNR_FLOAT("epsilon", 1e-5f)
#define STASH_TYPE LNR_INT("stash_type", LNR_FLOAT32)

#define SOFTMAX_ROW(op_name)                                                                       \
    {                                                                                              \
        .name = (op_name),                                                                         \
        .since = 1,                                                                                \
        .inputs = LNR_FORMALS({"input"}),                                                          \
        .outputs = LNR_FORMALS({"output"}),                                                        \
        .types = {LNR_FLOATS},                                                                     \
        .parameters = LNR_PARAMETERS(LNR_INT("axis", -1)),                                         \
        .upgrade = upgrade_softmax,                                                                \
        .infer = infer_along_axis,                                                                 \
    }

const lnr_op lnr_normalize_ops[] = {
    {
        .name = "BatchNormalization",
        .since = 1,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X"}, {"scale", LNR_U}, {"B", LNR_U}, {"input_mean", LNR_V},
                              {"input_var", LNR_V}),
        .outputs = LNR_FORMALS({"Y"}, {"running_mean", LNR_V, LNR_OMISSIBLE},
                               {"running_var", LNR_V, LNR_OMISSIBLE}),
        .types = {LNR_FLOATS, LNR_FLOATS, LNR_FLOATS},
        .parameters =
            LNR_PARAMETERS(EPSILON, LNR_FLOAT("momentum", 0.9f), LNR_INT("training_mode", 0)),
        .upgrade = upgrade_batch_norm,
        .imply_rank = imply_vectors,
        .infer = infer_batch_norm,
    },
    {
        .name = "InstanceNormalization",
        .since = 1,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"input"}, {"scale"}, {"B"}),
        .outputs = LNR_FORMALS({"output"}),
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(EPSILON),
        .infer = infer_with_channels,
    },
    {
        .name = "GroupNormalization",
        .since = 18,
        .inputs = LNR_FORMALS({"X"}, {"scale"}, {"bias"}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(EPSILON, LNR_NEEDS("num_groups", INT), STASH_TYPE),
        .upgrade = upgrade_group_norm,
        .infer = infer_group_norm,
    },
    {
        .name = "lanner.GroupNormalization",
        .since = 1,
        .inputs = LNR_FORMALS({"X"}, {"scale"}, {"bias"}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(EPSILON, LNR_INT("num_groups", 0), STASH_TYPE,
                                     LNR_ACTIVATION_PARAMETERS),
        .infer = infer_fused_group_norm,
    },
    {
        // Standard from opset 17, but ONNX Runtime's optimiser writes it into older models too.
        .name = "LayerNormalization",
        .since = 1,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X"}, {"Scale"}, {"B", LNR_T, LNR_OMISSIBLE}),
        .outputs =
            LNR_FORMALS({"Y"}, {"Mean", LNR_U, LNR_OMISSIBLE}, {"InvStdDev", LNR_U, LNR_OMISSIBLE}),
        .types = {LNR_FLOATS, LNR_ONLY(LNR_FLOAT32) | LNR_ONLY(LNR_BFLOAT16)},
        .parameters = LNR_PARAMETERS(LNR_INT("axis", -1), EPSILON, STASH_TYPE),
        .infer = infer_layer_norm,
    },
    {
        .name = "RMSNormalization",
        .since = 23,
        .inputs = LNR_FORMALS({"X"}, {"scale", LNR_U}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .types = {LNR_FLOATS, LNR_FLOATS},
        .parameters = LNR_PARAMETERS(LNR_INT("axis", -1), EPSILON, STASH_TYPE),
        .infer = infer_along_axis,
    },
    {
        .name = "LpNormalization",
        .since = 1,
        .inputs = LNR_FORMALS({"input"}),
        .outputs = LNR_FORMALS({"output"}),
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(LNR_INT("axis", -1), LNR_INT("p", 2)),
        .infer = infer_lp_norm,
    },
    {
        .name = "MeanVarianceNormalization",
        .since = 1,
        .inputs = LNR_FORMALS({"X"}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS({{"axes", LNR_ATTRIBUTE_INTS, LNR_COUNT(all_but_channels),
                                       .integers = all_but_channels}},
                                     LNR_FLOAT("epsilon", 1e-9f)),
        .upgrade = upgrade_mean_variance_norm,
        .infer = infer_mean_variance_norm,
    },
    {
        .name = "LRN",
        .since = 1,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X"}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 1e-4f), LNR_FLOAT("beta", 0.75f),
                                     LNR_FLOAT("bias", 1), LNR_NEEDS("size", INT)),
        .infer = infer_lrn,
    },
    SOFTMAX_ROW("Softmax"),
    SOFTMAX_ROW("LogSoftmax"),
    SOFTMAX_ROW("Hardmax"),
    {0},
};
