// Lets a convolution, a matrix product or a group norm apply the activation that follows it.
//
//     y = Relu(lanner.Conv(x, w, b, r))   =>   y = lanner.Conv<activation = "Clip">(x, w, b, r)
//
// Nothing else may read the value before the activation, whose bounds must be constant.

#include "ops/fused.h"
#include "passes/match.h"
#include "passes/rewrites.h"

void lnr_fuse_activation(lnr_editor *editor, lnr_node *node) {
    const lnr_value *input = lnr_node_input(node, 0);
    lnr_node *norm = lnr_match_inner(input, "lanner.GroupNormalization");
    lnr_node *layer = norm && lnr_has_no_epilogue(norm) ? norm : lnr_match_open_layer(input);
    if (!layer || input->type.dtype != LNR_FLOAT32) {
        return;
    }
    lnr_activation activation = lnr_activation_of(node);
    if (activation.kind != LNR_NO_ACTIVATION) {
        lnr_fused_set_activation(layer, activation);
        lnr_edit_absorb(editor, layer, node);
    }
}
