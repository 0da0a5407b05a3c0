// The pattern helpers that rewrites share.

#include "passes/match.h"

#include <float.h>
#include <math.h>

#include "ops/integer.h"
#include "ops/operand.h"

lnr_node *lnr_match_producer(const lnr_value *value, const char *op_name) {
    return value && lnr_node_is(value->producer, op_name) ? value->producer : NULL;
}

lnr_node *lnr_match_inner(const lnr_value *value, const char *op_name) {
    return value && value->use_count == 1 ? lnr_match_producer(value, op_name) : NULL;
}

bool lnr_uses_outputs_from(const lnr_node *node, int first) {
    // From the back: outputs tend to lose their uses in order, so this ends at once.
    for (int i = node->output_count - 1; i >= first; i--) {
        if (node->outputs[i] && node->outputs[i]->use_count > 0) {
            return true;
        }
    }
    return false;
}

bool lnr_is_float32_node(const lnr_node *node) {
    const lnr_value *input = node ? lnr_node_input(node, 0) : NULL;
    const lnr_value *output = node ? lnr_node_output(node, 0) : NULL;
    return input && input->type.dtype == LNR_FLOAT32 && output && output->type.dtype == LNR_FLOAT32;
}

static bool has_activation(const lnr_node *node) {
    return lnr_node_attribute(node, "activation") &&
           lnr_fused_activation(node).kind != LNR_NO_ACTIVATION;
}

bool lnr_is_fused_conv(const lnr_node *node) {
    return lnr_node_is(node, "lanner.Conv") || lnr_node_is(node, "lanner.ConvTranspose");
}

lnr_node *lnr_match_open_layer(const lnr_value *value) {
    lnr_node *node = value && value->use_count == 1 ? value->producer : NULL;
    bool is_layer = lnr_is_fused_conv(node) || lnr_node_is(node, "lanner.MatMul") ||
                    lnr_node_is(node, "lanner.BlockMatMul") || lnr_is_integer_layer(node);
    return is_layer && value->type.dtype == LNR_FLOAT32 && !has_activation(node) ? node : NULL;
}

lnr_node *lnr_match_constant_codes(const lnr_value *value) {
    lnr_node *node = lnr_match_producer(value, "DequantizeLinear");
    for (int i = 0; node && i < node->input_count; i++) {
        if (lnr_node_input(node, i) && !lnr_node_input(node, i)->constant) {
            return NULL;
        }
    }
    const lnr_dtypes codes = LNR_QUANTIZED | LNR_ONLY(LNR_INT4) | LNR_ONLY(LNR_UINT4);
    return node && lnr_dtype_in(lnr_node_input(node, 0)->type.dtype, codes) ? node : NULL;
}

bool lnr_has_no_epilogue(const lnr_node *node) {
    return !lnr_node_input(node, LNR_RESIDUAL_INPUT) && !has_activation(node);
}

bool lnr_has_evaluable_shape(const lnr_type *type) {
    for (int axis = 0; axis < type->rank; axis++) {
        if (!lnr_dim_is_evaluable(type->shape[axis])) {
            return false;
        }
    }
    return type->rank != LNR_UNKNOWN_RANK;
}

bool lnr_match_scalar(const lnr_value *value, double *scalar) {
    if (!value || !value->constant || lnr_type_count(&value->type) != 1 ||
        !lnr_dtype_in(value->type.dtype, LNR_REALS)) {
        return false;
    }
    *scalar = lnr_load_float(value->type.dtype, value->constant->view.data, 0);
    return true;
}

bool lnr_match_ints(const lnr_value *value, lnr_int_list *list) {
    if (!value || !value->constant || !lnr_dtype_in(value->type.dtype, LNR_INDICES) ||
        lnr_type_count(&value->type) > (int64_t)LNR_COUNT(list->items)) {
        return false;
    }
    list->count = (int)lnr_type_count(&value->type);
    for (int i = 0; i < list->count; i++) {
        list->items[i] = lnr_load_int(value->type.dtype, value->constant->view.data, i);
    }
    return true;
}

bool lnr_match_axes(const lnr_value *value, int rank, lnr_int_list *axes) {
    if (!lnr_match_ints(value, axes)) {
        return false;
    }
    for (int i = 0; i < axes->count; i++) {
        if (axes->items[i] < -rank || axes->items[i] >= rank) {
            return false;
        }
        axes->items[i] = lnr_axis(axes->items[i], rank);
    }
    return true;
}

bool lnr_match_last_axis(const lnr_node *node) {
    int64_t axis = lnr_node_int(node, "axis");
    return axis == -1 || (axis >= 0 && axis == lnr_node_input(node, 0)->type.rank - 1);
}

lnr_int_list lnr_first_axes(int count) {
    lnr_int_list axes = {count};
    for (int i = 0; i < count; i++) {
        axes.items[i] = i;
    }
    return axes;
}

lnr_value *lnr_match_with_scalar(const lnr_node *node, const char *op_name, double *scalar) {
    if (!lnr_node_is(node, op_name)) {
        return NULL;
    }
    int orders = lnr_node_is(node, "Add") || lnr_node_is(node, "Mul") ? 2 : 1;
    for (int side = 0; side < orders; side++) {
        lnr_value *x = lnr_node_input(node, side);
        const lnr_value *other = lnr_node_input(node, 1 - side);
        if (other->type.rank <= lnr_max(x->type.rank, 0) && lnr_match_scalar(other, scalar)) {
            return x;
        }
    }
    return NULL;
}

lnr_value *lnr_match_scaling(const lnr_node *node, double *factor) {
    double divisor;
    lnr_value *dividend = lnr_match_with_scalar(node, "Div", &divisor);
    if (dividend && divisor != 0) {
        *factor = 1 / divisor;
        return dividend;
    }
    return lnr_match_with_scalar(node, "Mul", factor);
}

bool lnr_is_normal_float(double number) {
    return fabs(number) >= FLT_MIN && fabs(number) <= FLT_MAX;
}
