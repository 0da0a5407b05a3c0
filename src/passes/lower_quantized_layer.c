// Gives a layer whose operands both come from 8-bit codes to the integer kernels.
//
//     y = lanner.Conv(lanner.Dequantize<s, p>(x), DequantizeLinear(w, t, q), b, r)
//         =>   y = lanner.IntegerConv<to = float>(x, w, b, r, p, q, , s * t)
//
// lanner.MatMul goes the same way. The weights must be constant, with one scale or one for each
// channel of the result.

#include "ops/operand.h"
#include "passes/codes.h"
#include "passes/match.h"
#include "passes/rewrites.h"

// Beyond this depth a sum of products of codes could wrap, which that of the reals does not.
#define MOST_DEPTH (INT32_MAX / (UINT8_MAX * UINT8_MAX))

static const lnr_node *match_weights(const lnr_node *layer, bool is_conv) {
    const lnr_node *weights = lnr_match_constant_codes(lnr_node_input(layer, 1));
    if (!weights) {
        return NULL;
    }
    const lnr_type *codes = &lnr_node_input(weights, 0)->type,
                   *scales = &lnr_node_input(weights, 1)->type;
    const int channel_axis = is_conv || lnr_node_int(layer, "transB") ? 0 : 1;
    bool by_channels = lnr_node_int(weights, "block_size") == 0 &&
                       lnr_axis(lnr_node_int(weights, "axis"), codes->rank) == channel_axis;
    return lnr_dtype_in(codes->dtype, LNR_QUANTIZED) && scales->dtype == LNR_FLOAT32 &&
                   (is_conv || codes->rank == 2) &&
                   ((lnr_type_count(scales) == 1 && scales->rank <= 1) || by_channels) &&
                   lnr_type_count(codes) > 0 &&
                   lnr_type_count(codes) / codes->shape[channel_axis].value <= MOST_DEPTH
               ? weights
               : NULL;
}

static lnr_value *scale_by(lnr_editor *editor, lnr_node *before, lnr_value *scales, float factor) {
    return lnr_edit_apply(editor, before, "Mul", scales,
                          lnr_graph_add_constant(editor->graph, LNR_FLOAT32, 0, NULL, &factor));
}

void lnr_lower_quantized_layer(lnr_editor *editor, lnr_node *node) {
    bool is_conv = lnr_node_is(node, "lanner.Conv");
    const lnr_node *input = is_conv || lnr_node_is(node, "lanner.MatMul")
                                ? lnr_match_producer(lnr_node_input(node, 0), "lanner.Dequantize")
                                : NULL;
    const lnr_node *weights = input ? match_weights(node, is_conv) : NULL;
    if (!weights) {
        return;
    }
    lnr_value *x = lnr_node_input(input, 0);
    lnr_quantization how = lnr_quantization_of(input);
    lnr_value *scales = scale_by(editor, node, lnr_node_input(weights, 1), how.scale);
    scales = is_conv ? scales : scale_by(editor, node, scales, lnr_node_float(node, "alpha"));

    lnr_node *layer = lnr_edit_start_copy(
        editor, node, is_conv ? "lanner.IntegerConv" : "lanner.IntegerMatMul", node, 1);
    if (!layer) {
        return;
    }
    lnr_node_remove_attribute(layer, is_conv ? "exact" : "alpha");
    lnr_node_set_int(layer, "to", LNR_FLOAT32);
    lnr_node_set_input(layer, 0, x);
    lnr_node_set_input(layer, 1, lnr_node_input(weights, 0));
    lnr_node_set_input(layer, LNR_X_ZERO_INPUT,
                       lnr_edit_code(editor, x->type.dtype, how.zero_point));
    lnr_node_set_input(layer, LNR_W_ZERO_INPUT, lnr_node_input(weights, 2));
    lnr_node_set_input(layer, LNR_SCALES_INPUT, scales);
    lnr_edit_replace(editor, node->outputs[0], lnr_edit_finish(editor, layer));
}
