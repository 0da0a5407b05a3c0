// Counts a node's arithmetic: two operations for each product in a sum of products, and otherwise
// one for each element. Profiles show that, and folding rests on it.

#include <math.h>

#include "ops/separable.h"
#include "ops/window.h"

// Of a convolution with its channels last, which gives each pixel of `image` all of `weights`.
static double layer_flops(const lnr_view *image, const lnr_view *weights) {
    return weights ? 2 * (double)lnr_view_span(image, 0, 3) * (double)lnr_view_count(weights) : 0;
}

double lnr_node_flops(const lnr_node *node, const lnr_view *const *inputs,
                      const lnr_view *const *outputs) {
    double results = (double)lnr_view_count(outputs[0]);
    if (node->input_count == 0 || node->op->view || node->op->flags & LNR_RESHAPES) {
        return 0;
    }
    const lnr_view *first = inputs[0];
    if (lnr_node_is(node, "MatMul") || lnr_node_is(node, "lanner.MatMul") ||
        lnr_node_is(node, "Gemm") || lnr_node_is(node, "MatMulInteger") ||
        lnr_node_is(node, "lanner.IntegerMatMul") || lnr_node_is(node, "lanner.BlockMatMul")) {
        int depth_axis = lnr_node_int(node, "transA") ? 0 : first->rank - 1;
        return 2 * results * (double)first->shape[depth_axis];
    }
    if (lnr_node_is(node, "lanner.Attention")) {
        return 2 * ((double)lnr_view_count(first) + results) * (double)inputs[1]->shape[2];
    }
    if (lnr_node_is(node, "lanner.SeparableConv")) {
        return layer_flops(first, inputs[LNR_EXPANSION]) + layer_flops(outputs[0], inputs[1]) +
               layer_flops(outputs[0], inputs[LNR_PROJECTION]);
    }
    bool transposed = lnr_window_is_transposed(node);
    if (transposed || lnr_node_is(node, "Conv") || lnr_node_is(node, "lanner.Conv") ||
        lnr_node_is(node, "ConvInteger") || lnr_node_is(node, "lanner.IntegerConv")) {
        double taps = (double)lnr_view_span(inputs[1], 1, inputs[1]->rank);
        return 2 * taps * (transposed ? (double)lnr_view_count(first) : results);
    }
    return strncmp(node->op_name, "Reduce", strlen("Reduce")) == 0 ? (double)lnr_view_count(first)
                                                                   : results;
}

// Operators that go through far more than their operands, of which none is worth folding.
static bool is_unbounded(const lnr_node *node) {
    static const char *const names[] = {
        "Det",
        "GridSample",
        "GRU",
        "LRN",
        "LSTM",
        "MaxRoiPool",
        "RNN",
        "RoiAlign",
        "STFT",
        "TfIdfVectorizer",
        "lanner.DeformedPatches",
        "lanner.Forest",
    };
    for (size_t i = 0; i < LNR_COUNT(names); i++) {
        if (lnr_node_is(node, names[i])) {
            return true;
        }
    }
    return strncmp(node->op_name, "ai.onnx.ml.", strlen("ai.onnx.ml.")) == 0;
}

// Kernels may walk the other axes of an empty operand.
static double count_with_zeros_as_ones(const lnr_view *view) {
    double count = 1;
    for (int axis = 0; axis < view->rank; axis++) {
        count *= (double)lnr_max(view->shape[axis], 1);
    }
    return count;
}

double lnr_node_effort(const lnr_node *node, const lnr_view *const *inputs,
                       const lnr_view *const *outputs) {
    double results = (double)lnr_view_count(outputs[0]), taps = results, combinations = 1;
    double effort = lnr_node_flops(node, inputs, outputs);
    lnr_ints window = lnr_node_ints(node, "kernel_shape");
    for (int64_t axis = 0; axis < window.count; axis++) {
        taps *= (double)window.items[axis];
    }
    // What only picks elements need not read the rest.
    bool picks = node->op->view || lnr_node_is(node, "Gather");
    for (int i = 0; i < node->input_count && !picks; i++) {
        double count = inputs[i] ? count_with_zeros_as_ones(inputs[i]) : 1;
        bool is_hollow = inputs[i] && count > 1 && lnr_view_count(inputs[i]) == 0;
        effort += is_hollow ? count * results : node->op->flags & LNR_ELEMENTWISE ? results : count;
        combinations *= count;
    }
    for (int i = 0; i < node->output_count; i++) {
        effort += outputs[i] ? (double)lnr_view_bytes(outputs[i]) : 0;
    }
    return is_unbounded(node) ? INFINITY
                              : effort + (lnr_node_is(node, "Einsum") ? combinations : taps);
}
