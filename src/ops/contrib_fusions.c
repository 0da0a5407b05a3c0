// The activations and products that ONNX Runtime's optimisers fuse. Each is taken apart into
// standard operators, which the rewrites then fuse in the engine's own way.

#include "ops/families.h"
#include "ops/fused.h"
#include "ops/heads.h"
#include "ops/window.h"

// Gelu's kin --------------------------------------------------------------------------------------

static lnr_status *infer_biased(lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0];
    lnr_dim columns = x->rank > 0 ? x->shape[x->rank - 1] : lnr_dim_of(1);
    LNR_TRY(lnr_infer_vector(infer, 1, columns, "column"));
    return lnr_infer_same_shape(infer);
}

static void expand_gelu(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    const char *approximate = lnr_node_is(node, "com.microsoft.FastGelu") ? "tanh" : "none";
    lnr_value *x = lnr_expand_sum(expansion, lnr_node_input(node, 0), lnr_node_input(node, 1));
    lnr_expand_give(expansion, 0,
                    lnr_expand(expansion, "Gelu", LNR_INPUTS(x),
                               LNR_WITH(LNR_SET_STRING("approximate", approximate))));
}

static void expand_quick_gelu(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_expand_give(expansion, 0,
                    lnr_expand(expansion, "Swish", LNR_INPUTS(lnr_node_input(node, 0)),
                               LNR_WITH(LNR_SET_FLOAT("alpha", lnr_node_float(node, "alpha")))));
}

// FusedMatMul -------------------------------------------------------------------------------------

static bool rotates(const lnr_node *node, int index) {
    return lnr_node_int(node, index ? "transBatchB" : "transBatchA");
}

static bool swaps(const lnr_node *node, int index) {
    return lnr_node_int(node, index ? "transB" : "transA");
}

// Gives the order in which operand 0 or 1 has its axes taken, and returns whether that is a change.
static bool order_axes(const lnr_node *node, int index, int rank, int64_t *order) {
    bool rotated = rotates(node, index) && rank > 2, swapped = swaps(node, index) && rank > 1;
    for (int axis = 0; axis < rank; axis++) {
        order[axis] = rotated && axis < rank - 1 ? (axis + 1) % (rank - 1) : axis;
    }
    if (swapped) {
        order[rank - 1] = order[rank - 2];
        order[rank - 2] = rank - 1;
    }
    return rotated || swapped;
}

static lnr_status *infer_fused_matmul(lnr_infer *infer) {
    lnr_type operands[2] = {*infer->inputs[0], *infer->inputs[1]};
    for (int i = 0; i < 2; i++) {
        int64_t order[LNR_MAX_RANK];
        order_axes(infer->node, i, operands[i].rank, order);
        for (int axis = 0; axis < operands[i].rank; axis++) {
            operands[i].shape[axis] = infer->inputs[i]->shape[order[axis]];
        }
    }
    lnr_infer plain = *infer;
    plain.inputs = (const lnr_type *[]){&operands[0], &operands[1]};
    return lnr_op_find("MatMul")->infer(&plain);
}

static lnr_value *reorder(lnr_expansion *expansion, int index) {
    const lnr_node *node = expansion->node;
    lnr_value *operand = lnr_node_input(node, index);
    int rank = operand->type.rank;
    int64_t order[LNR_MAX_RANK];
    if (!order_axes(node, index, rank == LNR_UNKNOWN_RANK ? LNR_MAX_RANK : rank, order)) {
        return operand;
    }
    if (rank == LNR_UNKNOWN_RANK) { // An equation, unlike a list of axes, serves any rank.
        const char *equation = !rotates(node, index) ? "...ij->...ji"
                               : swaps(node, index)  ? "i...j->...ji"
                                                     : "i...j->...ij";
        return lnr_expand(expansion, "Einsum", LNR_INPUTS(operand),
                          LNR_WITH(LNR_SET_STRING("equation", equation)));
    }
    return lnr_expand(expansion, "Transpose", LNR_INPUTS(operand),
                      LNR_WITH({"perm", LNR_ATTRIBUTE_INTS, rank, .integers = order}));
}

static void expand_fused_matmul(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *a = reorder(expansion, 0), *b = reorder(expansion, 1);
    float alpha = lnr_node_float(node, "alpha");
    lnr_dtype dtype = node->outputs[0]->type.dtype;
    lnr_value *factor = alpha == 1 ? NULL : lnr_expand_scalar(expansion, dtype, alpha);
    // The unscaled product could overflow float16.
    if (factor && dtype == LNR_FLOAT16) {
        a = LNR_EXPAND(expansion, "Mul", a, factor);
        factor = NULL;
    }
    lnr_value *y = LNR_EXPAND(expansion, "MatMul", a, b);
    lnr_expand_give(expansion, 0, factor ? LNR_EXPAND(expansion, "Mul", y, factor) : y);
}

// FusedConv and FusedGemm -------------------------------------------------------------------------

static const lnr_op *layer_of(const lnr_node *node) {
    return lnr_op_find(lnr_node_is(node, "com.microsoft.FusedConv") ? "Conv" : "Gemm");
}

static int64_t imply_layer_rank(const lnr_infer *infer, int index) {
    return layer_of(infer->node)->imply_rank(infer, index);
}

static lnr_status *infer_layer(lnr_infer *infer) {
    LNR_TRY(layer_of(infer->node)->infer(infer));
    return lnr_node_input(infer->node, LNR_RESIDUAL_INPUT)
               ? lnr_infer_matches(infer, LNR_RESIDUAL_INPUT, &infer->outputs[0])
               : NULL;
}

// FusedConv lists its activation's parameters, and FusedGemm names them. Gives NULL if absent.
static const float *parameter_of(const lnr_node *node, int index) {
    static const char *const names[] = {"activation_alpha", "activation_beta", "activation_gamma"};
    lnr_floats list = lnr_node_floats(node, "activation_params");
    const lnr_attribute *named = lnr_node_attribute(node, names[index]);
    return index < list.count ? &list.items[index] : named ? &named->real : NULL;
}

static lnr_value *bound_of(lnr_expansion *expansion, int index) {
    const float *bound = parameter_of(expansion->node, index);
    lnr_dtype dtype = expansion->node->outputs[0]->type.dtype;
    return bound ? lnr_expand_scalar(expansion, dtype, *bound) : NULL;
}

static lnr_value *activate(lnr_expansion *expansion, lnr_value *x) {
    static const char *const names[] = {"alpha", "beta", "gamma"};
    const char *activation = lnr_node_string(expansion->node, "activation");
    if (strcmp(activation, "Clip") == 0) {
        return LNR_EXPAND(expansion, "Clip", x, bound_of(expansion, 0), bound_of(expansion, 1));
    }
    const lnr_op *op = lnr_op_find(activation[0] ? activation : "Identity");
    lnr_attribute attributes[LNR_COUNT(names) + 1] = {0};
    for (int i = 0, count = 0; i < (int)LNR_COUNT(names); i++) {
        const float *value = parameter_of(expansion->node, i);
        if (value && lnr_op_parameter(op, names[i])) {
            attributes[count++] = (lnr_attribute)LNR_SET_FLOAT(names[i], *value);
        }
    }
    return lnr_expand(expansion, op->name, LNR_INPUTS(x), attributes);
}

static void expand_layer(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *y = lnr_expand_like(
        expansion, layer_of(node)->name,
        LNR_INPUTS(lnr_node_input(node, 0), lnr_node_input(node, 1), lnr_node_input(node, 2)));
    y = lnr_expand_sum(expansion, y, lnr_node_input(node, LNR_RESIDUAL_INPUT));
    lnr_expand_give(expansion, 0, activate(expansion, y));
}

// Rows --------------------------------------------------------------------------------------------

#define FUSION(op_name, ...)                                                                       \
    .name = "com.microsoft." op_name, .inputs = LNR_FORMALS(__VA_ARGS__),                          \
    .outputs = LNR_FORMALS({"Y"}), .types = {LNR_FLOATS}

#define ACTIVATION                                                                                 \
    LNR_CHOICE("activation", "", "Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid",            \
               "HardSwish", "Tanh", "Elu", "Selu", "Softplus", "Softsign", "ThresholdedRelu")

const lnr_op lnr_contrib_fusion_ops[] = {
    {FUSION("Gelu", {"X"}), .infer = lnr_infer_same_shape, .expand = expand_gelu},
    {FUSION("BiasGelu", {"A"}, {"B"}), .infer = infer_biased, .expand = expand_gelu},
    {
        FUSION("FastGelu", {"X"}, {"bias", LNR_T, LNR_OMISSIBLE}),
        .infer = infer_biased,
        .expand = expand_gelu,
    },
    {
        FUSION("QuickGelu", {"X"}),
        .parameters = LNR_PARAMETERS(LNR_FLOAT("alpha", 1.702f)),
        .infer = lnr_infer_same_shape,
        .expand = expand_quick_gelu,
    },
    {
        FUSION("FusedMatMul", {"A"}, {"B"}),
        .parameters =
            LNR_PARAMETERS(LNR_FLOAT("alpha", 1), LNR_INT("transA", 0), LNR_INT("transB", 0),
                           LNR_INT("transBatchA", 0), LNR_INT("transBatchB", 0)),
        .infer = infer_fused_matmul,
        .expand = expand_fused_matmul,
    },
    {
        FUSION("FusedConv", {"X"}, {"W"}, {"B", LNR_T, LNR_OMISSIBLE}, {"Z", LNR_T, LNR_OMISSIBLE}),
        .parameters =
            LNR_PARAMETERS(LNR_WINDOW_PARAMETERS, LNR_MAYBE("kernel_shape", INTS),
                           LNR_INT("group", 1), ACTIVATION, LNR_MAYBE("activation_params", FLOATS)),
        .imply_rank = imply_layer_rank,
        .infer = infer_layer,
        .expand = expand_layer,
    },
    {
        FUSION("FusedGemm", {"A"}, {"B"}, {"C", LNR_T, LNR_OMISSIBLE}),
        .parameters = LNR_PARAMETERS(
            LNR_FLOAT("alpha", 1), LNR_FLOAT("beta", 1), LNR_INT("transA", 0), LNR_INT("transB", 0),
            ACTIVATION, LNR_MAYBE("activation_alpha", FLOAT), LNR_MAYBE("activation_beta", FLOAT),
            LNR_MAYBE("activation_gamma", FLOAT)),
        .imply_rank = imply_layer_rank,
        .infer = infer_layer,
        .expand = expand_layer,
    },
    {0},
};
