// Brings nodes of opsets 1 to 6 up to opset 7. What is malformed is left for the check to refuse.
//
// Shapes are worked out by nodes, so that ranks may be unknown. Where they are known, those fold.

#include "ops/legacy.h"

#include <math.h>

#include "ops/expand.h"

static lnr_value *rank_of(lnr_expansion *steps, lnr_value *value) {
    return LNR_EXPAND(steps, "Shape", LNR_EXPAND(steps, "Shape", value));
}

// A vector with a 1 for each axis of `value` from `first` on.
static lnr_value *ones_for_axes(lnr_expansion *steps, lnr_value *value, lnr_value *first) {
    int64_t items[LNR_MAX_RANK];
    for (int i = 0; i < LNR_MAX_RANK; i++) {
        items[i] = 1;
    }
    lnr_value *ones = lnr_expand_ints(steps, items, LNR_MAX_RANK);
    return LNR_EXPAND(steps, "Slice", ones, first, rank_of(steps, value));
}

// Broadcasting ------------------------------------------------------------------------------------

// Lines input 1 up with input 0 from `axis` on, by giving it sizes of 1 for the axes that follow.
static lnr_status *align_at(lnr_node *node, int64_t axis) {
    lnr_value *a = lnr_node_input(node, 0), *b = lnr_node_input(node, 1);
    if (!a || !b || (b->type.rank != LNR_UNKNOWN_RANK && axis == a->type.rank - b->type.rank)) {
        return NULL;
    }
    lnr_expansion steps = {node};
    lnr_value *end = LNR_EXPAND(&steps, "Add", rank_of(&steps, b), LNR_EXPAND_INTS(&steps, axis));
    lnr_value *sizes = LNR_EXPAND(&steps, "Shape", b), *ones = ones_for_axes(&steps, a, end);
    lnr_value *shape =
        lnr_expand(&steps, "Concat", LNR_INPUTS(sizes, ones), LNR_WITH(LNR_SET_INT("axis", 0)));
    lnr_node_set_input(node, 1, LNR_EXPAND(&steps, "Reshape", b, shape));
    return steps.status;
}

// Without an axis the last axes line up, as they do now. Caffe2 wrote that as an axis of -1.
static lnr_status *convert_binary(lnr_node *node) {
    int64_t axis = lnr_node_int(node, "axis");
    bool has_axis =
        lnr_node_int(node, "broadcast") && lnr_node_attribute(node, "axis") && axis >= 0;
    lnr_node_remove_attribute(node, "broadcast");
    lnr_node_remove_attribute(node, "axis");
    return has_axis ? align_at(node, axis) : NULL;
}

// A vector has a slope for each channel.
static lnr_status *convert_prelu(lnr_node *node) {
    const lnr_value *slope = lnr_node_input(node, 1);
    return slope && slope->type.rank == 1 ? align_at(node, 1) : NULL;
}

// Attributes --------------------------------------------------------------------------------------

static lnr_status *convert_cast(lnr_node *node) {
    // In the order of their numbers, from 1.
    static const char *const names[] = {"FLOAT",  "UINT8",  "INT8",   "UINT16", "INT16",
                                        "INT32",  "INT64",  "STRING", "BOOL",   "FLOAT16",
                                        "DOUBLE", "UINT32", "UINT64"};
    for (size_t i = 0; i < LNR_COUNT(names); i++) {
        if (strcmp(lnr_node_string(node, "to"), names[i]) == 0) {
            lnr_node_set_int(node, "to", (int64_t)i + 1);
        }
    }
    return NULL;
}

static lnr_status *convert_concat(lnr_node *node) {
    if (!lnr_node_attribute(node, "axis")) {
        lnr_node_set_int(node, "axis", 1);
    }
    return NULL;
}

static lnr_status *convert_lp_pool(lnr_node *node) {
    const lnr_attribute *power = lnr_node_attribute(node, "p");
    if (!power || power->kind != LNR_ATTRIBUTE_FLOAT) {
        return NULL;
    }
    if (power->real != truncf(power->real) || fabsf(power->real) > 0x1p24F) {
        return lnr_fail(LNR_UNSUPPORTED, "p is %g, but only whole powers are supported",
                        (double)power->real);
    }
    lnr_node_set_int(node, "p", (int64_t)power->real);
    return NULL;
}

static lnr_status *convert_pad(lnr_node *node) {
    if (lnr_node_attribute(node, "paddings")) {
        lnr_ints pads = lnr_node_ints(node, "paddings");
        lnr_node_set_ints(node, "pads", pads.items, pads.count);
        lnr_node_remove_attribute(node, "paddings");
    }
    return NULL;
}

// The defaults had fewer digits.
static lnr_status *convert_selu(lnr_node *node) {
    if (!lnr_node_attribute(node, "alpha")) {
        lnr_node_set_float(node, "alpha", 1.6732F);
    }
    if (!lnr_node_attribute(node, "gamma")) {
        lnr_node_set_float(node, "gamma", 1.0507F);
    }
    return NULL;
}

// Inputs ------------------------------------------------------------------------------------------

static lnr_status *convert_reshape(lnr_node *node) {
    return lnr_node_attribute_to_input(node, "shape", 1, LNR_INT64);
}

// Sizes and axes had the type of the data.
static lnr_value *input_as_list(lnr_expansion *steps, int index) {
    lnr_value *integers = lnr_expand_cast(steps, lnr_node_input(steps->node, index), LNR_INT64);
    return LNR_EXPAND(steps, "Reshape", integers, LNR_EXPAND_INTS(steps, -1));
}

static lnr_status *convert_split(lnr_node *node) {
    lnr_expansion steps = {node};
    if (lnr_node_input(node, 1)) {
        lnr_node_set_input(node, 1, input_as_list(&steps, 1));
    }
    return steps.status;
}

// It took a number of tiles and one axis. Exporters wrote the later form ahead of its opset.
static lnr_status *convert_tile(lnr_node *node) {
    lnr_value *input = lnr_node_input(node, 0);
    if (node->input_count != 3 || !input || !lnr_node_input(node, 1) || !lnr_node_input(node, 2)) {
        return NULL;
    }
    lnr_expansion steps = {node};
    lnr_value *ones = ones_for_axes(&steps, input, LNR_EXPAND_INTS(&steps, 0));
    lnr_value *tiles = input_as_list(&steps, 1), *axis = input_as_list(&steps, 2);
    lnr_node_set_input(node, 1, LNR_EXPAND(&steps, "ScatterElements", ones, axis, tiles));
    lnr_node_set_input(node, 2, NULL);
    node->input_count = 2;
    return steps.status;
}

static lnr_status *convert_upsample(lnr_node *node) {
    if (strcmp(lnr_node_string(node, "mode"), "bilinear") == 0) {
        lnr_node_set_string(node, "mode", "linear");
    }
    if (lnr_node_attribute(node, "height_scale") && lnr_node_attribute(node, "width_scale")) {
        float scales[] = {1, 1, lnr_node_float(node, "height_scale"),
                          lnr_node_float(node, "width_scale")};
        lnr_node_set_input(
            node, 1, lnr_graph_add_constant(node->graph, LNR_FLOAT32, 1, &(int64_t){4}, scales));
        lnr_node_remove_attribute(node, "height_scale");
        lnr_node_remove_attribute(node, "width_scale");
    }
    return NULL;
}

// The table ---------------------------------------------------------------------------------------

typedef struct old_form {
    const char *op_name;
    int until; // The last opset that has it.
    lnr_status *(*convert)(lnr_node *node);
    const char *ignored; // An attribute that says nothing that the rest of the node does not.
} old_form;

// clang-format off
static const old_form old_forms[] = {
    {"Add", 6, convert_binary},
    {"Sub", 6, convert_binary},
    {"Mul", 6, convert_binary},
    {"Div", 6, convert_binary},
    {"Pow", 6, convert_binary},
    {"And", 6, convert_binary},
    {"Or", 6, convert_binary},
    {"Xor", 6, convert_binary},
    {"Equal", 6, convert_binary},
    {"Less", 6, convert_binary},
    {"Greater", 6, convert_binary},
    {"PRelu", 6, convert_prelu},
    {"Cast", 5, convert_cast},
    {"Concat", 3, convert_concat},
    {"LpPool", 1, convert_lp_pool},
    {"GlobalLpPool", 1, convert_lp_pool},
    {"Pad", 1, convert_pad},
    {"Selu", 5, convert_selu},
    {"Reshape", 4, convert_reshape},
    {"Split", 1, convert_split},
    {"Tile", 5, convert_tile},
    {"Upsample", 6, convert_upsample},
    {"Gemm", 6, .ignored = "broadcast"},
    {"BatchNormalization", 6, .ignored = "is_test"},
    {"Dropout", 6, .ignored = "is_test"},
};
// clang-format on

lnr_status *lnr_node_leave_legacy(lnr_node *node, int64_t opset) {
    if (opset < 6) {
        lnr_node_remove_attribute(node, "consumed_inputs"); // A hint for working in place.
    }
    for (const old_form *form = old_forms; form < old_forms + LNR_COUNT(old_forms); form++) {
        if (opset > form->until || !lnr_node_is(node, form->op_name)) {
            continue;
        }
        if (form->convert) {
            LNR_TRY(form->convert(node));
        } else {
            lnr_node_remove_attribute(node, form->ignored);
        }
    }
    return lnr_graph_status(node->graph);
}
