// Recognises a normalisation that is spelled out.
//
//     y = c / Sqrt(ReduceMean(c * c) + epsilon)   =>   y = RMSNormalization(c, ones)
//     the same, with c = x - ReduceMean(x)        =>   y = LayerNormalization(x, ones)
//     that, over any number of positions      =>   y = InstanceNormalization(x, ones, zeros)
//
// The means must keep their axes, which must be the last ones, and nothing else may read a value in
// between. A scale and a bias that follow are left for fuse_affine.c.

#include <float.h>

#include "passes/match.h"
#include "passes/rewrites.h"

// The most elements in a scale that is made up.
#define MAX_SCALE_COUNT (1 << 20)

static lnr_value *match_argument(const lnr_value *value, const char *op_name) {
    const lnr_node *node = lnr_match_inner(value, op_name);
    return node ? lnr_node_input(node, 0) : NULL;
}

static lnr_value *match_power(const lnr_value *value, double exponent) {
    double found;
    lnr_value *base = lnr_match_with_scalar(lnr_match_inner(value, "Pow"), "Pow", &found);
    return base && found == exponent ? base : NULL;
}

static lnr_value *match_root(const lnr_value *value) {
    lnr_value *radicand = match_argument(value, "Sqrt");
    return radicand ? radicand : match_power(value, 0.5);
}

static lnr_value *match_inverse_root(const lnr_value *value) {
    double one;
    const lnr_node *quotient = lnr_match_inner(value, "Div");
    if (quotient && lnr_match_scalar(lnr_node_input(quotient, 0), &one) && one == 1) {
        return match_root(lnr_node_input(quotient, 1));
    }
    const lnr_value *root = match_argument(value, "Reciprocal");
    return root ? match_root(root) : match_power(value, -0.5);
}

static bool is_square_of(const lnr_value *value, const lnr_value *base) {
    const lnr_node *product = lnr_match_inner(value, "Mul");
    return product ? lnr_node_input(product, 0) == base && lnr_node_input(product, 1) == base
                   : match_power(value, 2) == base;
}

// Matches a mean over all axes from `first_axis` on, and gives what it is the mean of.
static lnr_value *match_trailing_mean(const lnr_value *value, int *first_axis) {
    const lnr_node *mean = lnr_match_inner(value, "ReduceMean");
    lnr_int_list axes;
    if (!mean || !lnr_node_int(mean, "keepdims") ||
        !lnr_match_axes(lnr_node_input(mean, 1), value->type.rank, &axes) || axes.count == 0) {
        return NULL;
    }
    unsigned reduced = 0;
    for (int i = 0; i < axes.count; i++) {
        reduced |= 1U << axes.items[i];
    }
    *first_axis = __builtin_ctz(reduced);
    bool trailing = reduced == (1U << value->type.rank) - (1U << *first_axis);
    return trailing ? lnr_node_input(mean, 0) : NULL;
}

typedef struct norm {
    lnr_value *input;
    int first_axis;
    double epsilon;
    int input_uses; // By the pattern.
} norm;

// Matches ReduceMean(input * input) + epsilon.
static bool match_mean_square(const lnr_value *value, lnr_value *input, norm *found) {
    *found = (norm){input};
    const lnr_value *mean =
        lnr_match_with_scalar(lnr_match_inner(value, "Add"), "Add", &found->epsilon);
    const lnr_value *square = match_trailing_mean(mean ? mean : value, &found->first_axis);
    found->input_uses = lnr_match_producer(square, "Mul") ? 3 : 2;
    return square && is_square_of(square, input) && found->epsilon >= 0 &&
           found->epsilon <= FLT_MAX;
}

static bool match_rms_norm(const lnr_node *node, norm *found) {
    lnr_value *a = lnr_node_input(node, 0), *b = lnr_node_input(node, 1);
    if (lnr_node_is(node, "Div")) {
        return match_mean_square(match_root(b), a, found);
    }
    return lnr_node_is(node, "Mul") && (match_mean_square(match_inverse_root(b), a, found) ||
                                        match_mean_square(match_inverse_root(a), b, found));
}

// Gives x, if the input of the norm is x less its mean over the same axes.
static lnr_value *match_centring(const norm *found) {
    const lnr_node *difference = lnr_match_producer(found->input, "Sub");
    if (!difference || found->input->use_count != found->input_uses) {
        return NULL;
    }
    int first_axis;
    lnr_value *x = match_trailing_mean(lnr_node_input(difference, 1), &first_axis);
    return x == lnr_node_input(difference, 0) && first_axis == found->first_axis ? x : NULL;
}

// A constant over the axes from `begin` up to `end`. Gives NULL unless they have known sizes.
static lnr_value *make_filled(lnr_editor *editor, const lnr_type *type, int begin, int end,
                              float value) {
    lnr_dim count = lnr_type_span(type, begin, end);
    if (!lnr_dim_is_int(count) || count.value < 1 || count.value > MAX_SCALE_COUNT) {
        return NULL;
    }
    int64_t shape[LNR_MAX_RANK];
    for (int axis = begin; axis < end; axis++) {
        shape[axis - begin] = type->shape[axis].value;
    }
    float *items;
    lnr_value *filled = lnr_edit_floats(editor, end - begin, shape, &items);
    for (int64_t i = 0; filled && i < count.value; i++) {
        items[i] = value;
    }
    return filled;
}

static lnr_node *start_norm(lnr_editor *editor, lnr_node *before, const norm *found) {
    const lnr_type *type = &found->input->type;
    lnr_value *uncentred = match_centring(found);
    lnr_value *scale = make_filled(editor, type, found->first_axis, type->rank, 1);
    if (scale) {
        lnr_node *node =
            uncentred ? lnr_edit_start(editor, before, "LayerNormalization", uncentred, scale)
                      : lnr_edit_start(editor, before, "RMSNormalization", found->input, scale);
        lnr_node_set_int(node, "axis", found->first_axis - type->rank);
        return node;
    }
    scale = uncentred && found->first_axis == 2 ? make_filled(editor, type, 1, 2, 1) : NULL;
    if (!scale) {
        return NULL;
    }
    lnr_node *node = lnr_edit_start(editor, before, "InstanceNormalization", uncentred, scale);
    lnr_node_set_input(node, 2, make_filled(editor, type, 1, 2, 0));
    return node;
}

void lnr_recognize_norm(lnr_editor *editor, lnr_node *node) {
    norm found;
    if (!match_rms_norm(node, &found) || !lnr_is_float32_node(node)) {
        return;
    }
    lnr_value *output = node->outputs[0];
    lnr_node *fused =
        output->type.rank == found.input->type.rank ? start_norm(editor, node, &found) : NULL;
    lnr_node_set_float(fused, "epsilon", (float)found.epsilon);
    lnr_edit_replace(editor, output, lnr_edit_finish(editor, fused));
}
