// Lets an integer layer turn its sums into reals, one step at a time and in this order.
//
//     y = Layer(x, w) + offsets   =>   y = Layer(x, w, ..., offsets)
//     y = Cast<float>(Layer(...)) =>   y = Layer<to = float>(...)
//     y = Layer(...) * scales     =>   y = Layer(..., scales)
//
// The other operand may be computed by the run, but must vary along the channels alone.

#include "passes/codes.h"
#include "passes/match.h"
#include "passes/rewrites.h"

// Whether the layer has done none of the steps from the one with this input on.
static bool has_room_for(const lnr_node *layer, int input) {
    return !lnr_node_input(layer, input) && !lnr_node_input(layer, LNR_BIAS_INPUT) &&
           lnr_has_no_epilogue(layer) &&
           layer->outputs[0]->type.dtype == (input == LNR_OFFSETS_INPUT ? LNR_INT32 : LNR_FLOAT32);
}

static void fuse_operand(lnr_editor *editor, lnr_node *node, int input) {
    for (int side = 0; side < 2; side++) {
        const lnr_node *layer = lnr_match_integer_layer(lnr_node_input(node, side));
        lnr_value *operand = lnr_node_input(node, 1 - side);
        if (layer && has_room_for(layer, input) && lnr_is_for_channels(operand, layer)) {
            lnr_node *fused = lnr_edit_start_copy(editor, node, layer->op_name, layer, 1);
            lnr_node_set_input(fused, input, operand);
            lnr_edit_replace(editor, node->outputs[0], lnr_edit_finish(editor, fused));
            return;
        }
    }
}

void lnr_fuse_rescaling(lnr_editor *editor, lnr_node *node) {
    if (lnr_node_is(node, "Add") || lnr_node_is(node, "Mul")) {
        fuse_operand(editor, node, lnr_node_is(node, "Add") ? LNR_OFFSETS_INPUT : LNR_SCALES_INPUT);
        return;
    }
    lnr_node *layer =
        lnr_node_is(node, "Cast") ? lnr_match_integer_layer(lnr_node_input(node, 0)) : NULL;
    if (layer && node->outputs[0]->type.dtype == LNR_FLOAT32) {
        lnr_node_set_int(layer, "to", LNR_FLOAT32);
        lnr_edit_absorb(editor, layer, node);
    }
}
