// Turns the standard products of integers into the engine's own, which can take in what follows.
//
//     y = MatMulInteger(a, b, p, q)   =>   y = lanner.IntegerMatMul(a, b, , , p, q)
//     y = ConvInteger(x, w, p, q)     =>   the same, between the Transposes of put_channels_last.c
//
// The first factor must have one zero point, and the second one, or one for each channel.

#include "ops/operand.h"
#include "passes/codes.h"
#include "passes/match.h"
#include "passes/permutation.h"
#include "passes/rewrites.h"

static bool has_zero_points_for(const lnr_value *zeros, lnr_dim channels) {
    int64_t count = zeros ? lnr_type_count(&zeros->type) : 1;
    return !zeros ||
           (zeros->type.rank <= 1 && (count == 1 || (count > 1 && lnr_dim_is(channels, count))));
}

static bool can_lower(const lnr_node *node, bool is_conv) {
    const lnr_type *x = &lnr_node_input(node, 0)->type, *w = &lnr_node_input(node, 1)->type;
    return x->rank >= 2 && w->rank >= 2 && (!is_conv || x->rank <= LNR_MAX_IMAGE_RANK) &&
           has_zero_points_for(lnr_node_input(node, LNR_FIRST_ZERO_POINT), lnr_dim_of(1)) &&
           has_zero_points_for(lnr_node_input(node, LNR_SECOND_ZERO_POINT),
                               w->shape[is_conv ? 0 : w->rank - 1]);
}

void lnr_lower_integer_product(lnr_editor *editor, lnr_node *node) {
    bool is_conv = lnr_node_is(node, "ConvInteger");
    if (!(is_conv || lnr_node_is(node, "MatMulInteger")) || !can_lower(node, is_conv)) {
        return;
    }
    lnr_value *x = lnr_node_input(node, 0), *zero = lnr_node_input(node, LNR_FIRST_ZERO_POINT);
    double zero_point = 0;
    if (lnr_match_unsigned(x) && (!zero || lnr_match_scalar(zero, &zero_point))) {
        x = lnr_match_unsigned(x);
        zero = lnr_edit_code(editor, LNR_UINT8, zero_point + 128);
    }
    const int rank = x->type.rank;
    lnr_permutation to_last = lnr_permutation_moving(rank, is_conv ? 1 : rank - 1, rank - 1);
    lnr_permutation to_first = lnr_permutation_inverse(&to_last);
    x = is_conv ? lnr_edit_transpose(editor, node, x, &to_last) : x;

    lnr_node *layer =
        lnr_edit_start(editor, node, is_conv ? "lanner.IntegerConv" : "lanner.IntegerMatMul", x,
                       lnr_node_input(node, 1));
    for (int i = 0; i < node->attribute_count; i++) {
        lnr_node_set_attribute(layer, node->attributes[i]);
    }
    lnr_node_set_input(layer, LNR_X_ZERO_INPUT, zero);
    lnr_node_set_input(layer, LNR_W_ZERO_INPUT, lnr_node_input(node, LNR_SECOND_ZERO_POINT));
    lnr_value *sums = lnr_edit_finish(editor, layer);
    lnr_edit_replace(editor, node->outputs[0],
                     is_conv ? lnr_edit_transpose(editor, node, sums, &to_first) : sums);
}
