// The experimental operators that the standard withdrew at opset 10, and that old converters from
// Core ML, Keras and PyTorch wrote. Each is upgraded to standard operators.

#include <inttypes.h>

#include "ops/expand.h"
#include "ops/families.h"

static lnr_value *data_of(const lnr_expansion *steps) {
    return lnr_node_input(steps->node, 0);
}

// Starts to replace a node. Checking it first gives its attributes their kinds and defaults.
static lnr_expansion start(lnr_node *node) {
    return (lnr_expansion){node, lnr_node_check(node)};
}

static lnr_status *finish(const lnr_expansion *steps, lnr_value *result) {
    LNR_TRY(steps->status);
    steps->node->op_name = "Identity";
    steps->node->attribute_count = 0;
    lnr_node_set_input(steps->node, 0, result);
    return NULL;
}

// Arithmetic --------------------------------------------------------------------------------------

// Applies a binary operator to `x` and float32 numbers.
static lnr_value *combine(lnr_expansion *steps, const char *op_name, lnr_value *x, int rank,
                          const int64_t *shape, const float *numbers) {
    lnr_value *other =
        lnr_graph_add_constant(steps->node->graph, LNR_FLOAT32, rank, shape, numbers);
    if (x && x->type.dtype != LNR_UNKNOWN_DTYPE) {
        other = lnr_expand_cast(steps, other, x->type.dtype);
    }
    return LNR_EXPAND(steps, op_name, x, other);
}

static lnr_value *times(lnr_expansion *steps, lnr_value *x, const char *attribute) {
    return combine(steps, "Mul", x, 0, NULL, &(float){lnr_node_float(steps->node, attribute)});
}

static lnr_status *upgrade_scale(lnr_node *node, int64_t opset) {
    (void)opset;
    lnr_expansion steps = start(node);
    return finish(&steps, times(&steps, data_of(&steps), "scale"));
}

static lnr_status *upgrade_affine(lnr_node *node, int64_t opset) {
    (void)opset;
    lnr_expansion steps = start(node);
    lnr_value *scaled = times(&steps, data_of(&steps), "alpha");
    float beta = lnr_node_float(node, "beta");
    return finish(&steps, combine(&steps, "Add", scaled, 0, NULL, &beta));
}

// There is a bias for each channel.
static lnr_status *upgrade_image_scaler(lnr_node *node, int64_t opset) {
    (void)opset;
    lnr_expansion steps = start(node);
    lnr_value *y = times(&steps, data_of(&steps), "scale");
    const lnr_attribute *bias = lnr_node_attribute(node, "bias");
    if (y && bias) {
        y = combine(&steps, "Add", y, 3, (int64_t[]){bias->count, 1, 1}, bias->reals);
    }
    return finish(&steps, y);
}

// alpha * f(beta * x)
static lnr_status *upgrade_scaled_activation(lnr_node *node, int64_t opset) {
    (void)opset;
    lnr_expansion steps = start(node);
    const char *function = lnr_node_is(node, "ScaledTanh") ? "Tanh" : "Softplus";
    lnr_value *y = LNR_EXPAND(&steps, function, times(&steps, data_of(&steps), "beta"));
    return finish(&steps, times(&steps, y, "alpha"));
}

// Slices ------------------------------------------------------------------------------------------

static lnr_status *upgrade_dynamic_slice(lnr_node *node, int64_t opset) {
    (void)opset;
    node->op_name = "Slice";
    return NULL;
}

static lnr_status *check_lengths(const lnr_node *node, const char *name, int count) {
    lnr_ints lengths = lnr_node_ints(node, name);
    if (lengths.count != count) {
        return lnr_fail(LNR_INVALID_GRAPH, "%s has %" PRId64 " numbers, but needs %d", name,
                        lengths.count, count);
    }
    for (int i = 0; i < count; i++) {
        if (lengths.items[i] < 0 || lengths.items[i] > INT32_MAX) {
            return lnr_fail(LNR_INVALID_GRAPH, "%s has %" PRId64 ", which is not from 0 to %d",
                            name, lengths.items[i], INT32_MAX);
        }
    }
    return NULL;
}

// `scale` is the height and width to keep, and overrides the far borders.
static lnr_status *upgrade_crop(lnr_node *node, int64_t opset) {
    enum { LEFT, TOP, RIGHT, BOTTOM };
    (void)opset;
    lnr_expansion steps = start(node);
    LNR_TRY(steps.status);
    lnr_ints size = lnr_node_ints(node, "scale");
    LNR_TRY(check_lengths(node, "border", 4));
    LNR_TRY(size.count ? check_lengths(node, "scale", 2) : NULL);
    const int64_t *border = lnr_node_ints(node, "border").items;
    int64_t starts[] = {border[TOP], border[LEFT]}, ends[] = {-border[BOTTOM], -border[RIGHT]};
    for (int i = 0; i < 2; i++) {
        if (size.count) {
            ends[i] = starts[i] + size.items[i];
        } else if (ends[i] == 0) {
            ends[i] = INT64_MAX;
        }
    }
    lnr_value *from = lnr_expand_ints(&steps, starts, 2), *to = lnr_expand_ints(&steps, ends, 2);
    lnr_value *axes = LNR_EXPAND_INTS(&steps, 2, 3);
    return finish(&steps, LNR_EXPAND(&steps, "Slice", data_of(&steps), from, to, axes));
}

// Rows --------------------------------------------------------------------------------------------

// They have no last opset, because converters went on writing them.
#define EXPERIMENT(op_name, upgrader, ...)                                                         \
    .name = (op_name), .since = 1, .inputs = LNR_FORMALS({"X"}), .outputs = LNR_FORMALS({"Y"}),    \
    .types = {LNR_FLOATS}, .parameters = LNR_PARAMETERS(__VA_ARGS__), .upgrade = (upgrader)

#define FACTORS LNR_FLOAT("alpha", 1), LNR_FLOAT("beta", 1)

const lnr_op lnr_withdrawn_ops[] = {
    {EXPERIMENT("Scale", upgrade_scale, LNR_FLOAT("scale", 1))},
    {EXPERIMENT("Affine", upgrade_affine, LNR_FLOAT("alpha", 1), LNR_FLOAT("beta", 0))},
    {EXPERIMENT("ImageScaler", upgrade_image_scaler, LNR_FLOAT("scale", 1),
                LNR_MAYBE("bias", FLOATS))},
    {EXPERIMENT("ScaledTanh", upgrade_scaled_activation, FACTORS)},
    {EXPERIMENT("ParametricSoftplus", upgrade_scaled_activation, FACTORS)},
    {EXPERIMENT("Crop", upgrade_crop, LNR_NEEDS("border", INTS), LNR_MAYBE("scale", INTS))},
    {.name = "DynamicSlice", .since = 1, .upgrade = upgrade_dynamic_slice},
    {0},
};
