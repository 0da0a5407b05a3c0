// Makes element-wise operators of the conversions that have one constant scale.
//
//     y = QuantizeLinear(x, s, z)     =>   y = lanner.Quantize<s, z>(x)
//     y = DequantizeLinear(x, s, z)   =>   y = lanner.Dequantize<s, z>(x)
//
// Layouts then pass through them, layers take them in, and the rest join chains. No device is shown
// the results, so a session that has one keeps the standard forms.

#include "ops/operand.h"
#include "passes/codes.h"
#include "passes/match.h"
#include "passes/rewrites.h"

static bool match_quantization(const lnr_node *node, lnr_quantization *how) {
    const lnr_value *scale = lnr_node_input(node, 1), *zero = lnr_node_input(node, 2);
    double step = 0, zero_point = 0;
    bool matches = scale->type.dtype == LNR_FLOAT32 && lnr_match_scalar(scale, &step) && step > 0 &&
                   lnr_is_normal_float(step) && lnr_is_normal_float(step * UINT8_MAX) &&
                   (!zero || lnr_match_scalar(zero, &zero_point));
    *how = (lnr_quantization){(float)step, (float)zero_point};
    return matches;
}

static bool is_read_as_numbers(const lnr_value *codes) {
    LNR_EACH_USE (use, codes) {
        const lnr_node *user = use->node;
        if (!(lnr_node_is(user, "DequantizeLinear") || lnr_node_is(user, "ConvInteger") ||
              lnr_node_is(user, "MatMulInteger")) ||
            use != user->inputs) {
            return false;
        }
    }
    return true;
}

static lnr_value *quantize(lnr_editor *editor, lnr_node *node, lnr_quantization how) {
    lnr_value *x = lnr_node_input(node, 0), *y = node->outputs[0];
    if (y->type.dtype == LNR_UINT8 || !is_read_as_numbers(y)) {
        return lnr_edit_convert(editor, node, x, y->type.dtype, how);
    }
    how.zero_point += 128;
    lnr_value *codes = lnr_edit_convert(editor, node, x, LNR_UINT8, how);
    codes =
        lnr_edit_apply(editor, node, "BitwiseXor", codes, lnr_edit_code(editor, LNR_UINT8, 128));
    return lnr_edit_cast(editor, node, codes, LNR_INT8);
}

static lnr_value *dequantize(lnr_editor *editor, lnr_node *node, lnr_quantization how) {
    lnr_value *x = lnr_node_input(node, 0), *codes = lnr_match_unsigned(x);
    how.zero_point += codes ? 128 : 0;
    return lnr_edit_convert(editor, node, codes ? codes : x, LNR_FLOAT32, how);
}

void lnr_lower_conversion(lnr_editor *editor, lnr_node *node) {
    bool quantizes = lnr_node_is(node, "QuantizeLinear");
    if (editor->taker || !(quantizes || lnr_node_is(node, "DequantizeLinear"))) {
        return;
    }
    lnr_value *x = lnr_node_input(node, 0), *y = node->outputs[0];
    int64_t precision = lnr_node_int(node, "precision");
    lnr_quantization how;
    if (!x->constant && (quantizes ? x : y)->type.dtype == LNR_FLOAT32 &&
        lnr_dtype_in((quantizes ? y : x)->type.dtype, LNR_QUANTIZED) &&
        (precision == 0 || precision == LNR_FLOAT32) && match_quantization(node, &how)) {
        lnr_edit_replace(editor, y, (quantizes ? quantize : dequantize)(editor, node, how));
    }
}
