// Folds a constant factor or term for each channel into the layer before it.
//
//     y = Layer(x, w, b) * c   =>   y = Layer(x, w * c, b * c)
//     y = Layer(x, w, b) + c   =>   y = Layer(x, w, b + c)
//
// Div and Sub count too. A layer is a convolution, a matrix product or a norm. The constant must
// vary along the channels alone, and leave the shape as it is; what it changes must be constant.
// Weights are never changed in place, because another node may share them.

#include <math.h>

#include "ops/infer.h"
#include "ops/integer.h"
#include "ops/window.h"
#include "passes/match.h"
#include "passes/rewrites.h"

enum { WEIGHTS_INPUT = 1 };

// Limits on the memory that folding may add: a bias made from a scalar, and weights kept twice.
#define MAX_CHANNELS (1 << 20)
#define MAX_SHARED_WEIGHTS (1 << 18)

typedef struct layer {
    lnr_node *node;
    int first_axis, end_axis; // The channel axes of the output.
    int64_t channels;

    // The weights are [groups][rows][channels / groups][the rest]. No rows: they cannot be scaled.
    int64_t groups, rows;
} layer;

// A number for each channel.
typedef struct channel_numbers {
    const lnr_loose_float *items;
    int64_t step; // 0 if one serves all.
    bool inverted, negated;
} channel_numbers;

static double number_at(const channel_numbers *numbers, int64_t channel) {
    double item = numbers->items[channel * numbers->step];
    return numbers->inverted ? 1 / item : numbers->negated ? -item : item;
}

static bool match_channel_numbers(const lnr_value *value, const layer *found,
                                  channel_numbers *numbers) {
    const lnr_type *output = &found->node->outputs[0]->type;
    if (!value->constant || value->type.dtype != LNR_FLOAT32 || value->type.rank > output->rank) {
        return false;
    }
    *numbers = (channel_numbers){lnr_floats_of(value), lnr_type_count(&value->type) != 1};
    for (int axis = 0; numbers->step && axis < output->rank; axis++) {
        int own_axis = axis - (output->rank - value->type.rank);
        bool is_channel = axis >= found->first_axis && axis < found->end_axis;
        if (!lnr_dim_equal(own_axis < 0 ? lnr_dim_of(1) : value->type.shape[own_axis],
                           is_channel ? output->shape[axis] : lnr_dim_of(1))) {
            return false;
        }
    }
    return true;
}

static bool is_norm(const lnr_node *node) {
    return lnr_node_is(node, "LayerNormalization") || lnr_node_is(node, "RMSNormalization");
}

// Says where the channels lie in the output and in the weights. Returns false for other operators.
static bool locate_channels(layer *found, int rank) {
    const lnr_node *node = found->node;
    const lnr_type *weights = &lnr_node_input(node, WEIGHTS_INPUT)->type;
    if (is_norm(node)) {
        found->first_axis = lnr_axis(lnr_node_int(node, "axis"), rank);
    } else if (lnr_node_is(node, "Conv") || lnr_node_is(node, "ConvTranspose") ||
               lnr_is_fused_conv(node)) {
        found->first_axis = lnr_window_channel_axis(node, rank);
        found->end_axis = found->first_axis + 1;
        if (lnr_window_is_transposed(node)) {
            found->groups = lnr_node_int(node, "group");
            found->rows = weights->shape[0].value / found->groups;
        }
    } else if (lnr_node_is(node, "lanner.MatMul")) {
        int64_t rows = lnr_node_int(node, "transB") ? 1 : weights->shape[0].value;
        found->rows = weights->rank == 2 ? rows : 0;
    } else if (lnr_is_integer_layer(node) || lnr_node_is(node, "lanner.BlockMatMul")) {
        found->rows = 0;
    } else {
        return lnr_node_is(node, "lanner.GroupNormalization") &&
               lnr_dim_is_int(node->outputs[0]->type.shape[rank - 1]);
    }
    return true;
}

// Whether an input that a norm may broadcast is a constant with an element for every channel.
static bool has_all_channels(const layer *found, int index) {
    channel_numbers numbers;
    const lnr_value *input = lnr_node_input(found->node, index);
    return lnr_type_count(&input->type) == found->channels &&
           (is_norm(found->node) ? match_channel_numbers(input, found, &numbers)
                                 : input->constant != NULL);
}

static bool match_layer(const lnr_value *value, layer *found) {
    lnr_node *node = value->use_count == 1 ? value->producer : NULL;
    int rank = value->type.rank;
    bool gives_floats = lnr_is_float32_node(node) ||
                        (lnr_is_integer_layer(node) && value->type.dtype == LNR_FLOAT32);
    if (!gives_floats || node->outputs[0] != value || rank < 1 ||
        !lnr_node_input(node, WEIGHTS_INPUT)) {
        return false;
    }
    *found = (layer){node, rank - 1, rank, .groups = 1, .rows = 1};
    if (!locate_channels(found, rank) || !lnr_has_no_epilogue(node)) {
        return false;
    }
    found->channels = lnr_type_span(&value->type, found->first_axis, found->end_axis).value;
    if (is_norm(node) && !has_all_channels(found, WEIGHTS_INPUT)) {
        found->rows = 0;
    }
    return found->channels <= MAX_CHANNELS &&
           (!lnr_node_input(node, LNR_BIAS_INPUT) || has_all_channels(found, LNR_BIAS_INPUT));
}

// Changing the layer ------------------------------------------------------------------------------

static void combine_bias(lnr_editor *editor, const layer *found, const channel_numbers *numbers,
                         bool multiply) {
    const lnr_value *old = lnr_node_input(found->node, LNR_BIAS_INPUT);
    if (multiply && !old) {
        return;
    }
    int64_t shape[LNR_MAX_RANK];
    for (int axis = found->first_axis; axis < found->end_axis; axis++) {
        shape[axis - found->first_axis] = found->node->outputs[0]->type.shape[axis].value;
    }
    float *items;
    lnr_value *bias = lnr_edit_floats(editor, found->end_axis - found->first_axis, shape, &items);
    for (int64_t channel = 0; bias && channel < found->channels; channel++) {
        double item = old ? lnr_floats_of(old)[channel] : 0, number = number_at(numbers, channel);
        items[channel] = (float)(multiply ? item * number : item + number);
    }
    lnr_edit_set_input(editor, found->node, LNR_BIAS_INPUT, bias);
}

static bool can_scale_weights(const layer *found, const channel_numbers *factors) {
    const lnr_value *weights = lnr_node_input(found->node, WEIGHTS_INPUT);
    bool can = weights->constant && found->rows > 0 && found->channels > 0 &&
               (weights->use_count == 1 || lnr_type_count(&weights->type) <= MAX_SHARED_WEIGHTS);
    // An infinite factor would make NaN of a zero weight.
    for (int64_t channel = 0; can && channel < found->channels; channel++) {
        can = isfinite((float)number_at(factors, channel));
    }
    return can;
}

static void scale_weights(lnr_editor *editor, const layer *found, const channel_numbers *factors) {
    const lnr_value *old = lnr_node_input(found->node, WEIGHTS_INPUT);
    const lnr_view *view = &old->constant->view;
    const lnr_loose_float *from = lnr_floats_of(old);
    int64_t width = found->channels / found->groups;
    int64_t run = lnr_view_count(view) / found->rows / found->channels;

    float *to;
    lnr_value *weights = lnr_edit_floats(editor, view->rank, view->shape, &to);
    for (int64_t row = 0; weights && row < found->groups * found->rows; row++) {
        int64_t first_channel = row / found->rows * width;
        for (int64_t channel = first_channel; channel < first_channel + width; channel++) {
            double factor = number_at(factors, channel);
            for (int64_t i = 0; i < run; i++) {
                *to++ = (float)(*from++ * factor);
            }
        }
    }
    lnr_edit_set_input(editor, found->node, WEIGHTS_INPUT, weights);
}

// Each of these returns whether it changed the layer.

static bool multiply_layer(lnr_editor *editor, const layer *found, const channel_numbers *factors) {
    bool into_alpha = lnr_node_attribute(found->node, "alpha") && factors->step == 0;
    double alpha = into_alpha ? lnr_node_float(found->node, "alpha") * number_at(factors, 0) : 0;
    if (lnr_is_normal_float(alpha)) {
        lnr_node_set_float(found->node, "alpha", (float)alpha);
    } else if (can_scale_weights(found, factors)) {
        scale_weights(editor, found, factors);
    } else {
        return false;
    }
    combine_bias(editor, found, factors, true);
    return true;
}

static bool add_to_layer(lnr_editor *editor, const layer *found, const channel_numbers *terms) {
    bool takes_bias = found->channels > 0 && !lnr_node_is(found->node, "RMSNormalization");
    if (takes_bias) {
        combine_bias(editor, found, terms, false);
    }
    return takes_bias;
}

void lnr_fuse_affine(lnr_editor *editor, lnr_node *node) {
    bool divides = lnr_node_is(node, "Div"), subtracts = lnr_node_is(node, "Sub");
    bool scales = divides || lnr_node_is(node, "Mul");
    if (!scales && !subtracts && !lnr_node_is(node, "Add")) {
        return;
    }
    int side = !divides && !subtracts && lnr_node_input(node, 0)->constant;
    layer found;
    channel_numbers numbers;
    if (!match_layer(lnr_node_input(node, side), &found) ||
        !match_channel_numbers(lnr_node_input(node, 1 - side), &found, &numbers)) {
        return;
    }
    numbers.inverted = divides;
    numbers.negated = subtracts;
    if (scales ? multiply_layer(editor, &found, &numbers)
               : add_to_layer(editor, &found, &numbers)) {
        lnr_edit_absorb(editor, found.node, node);
    }
}
