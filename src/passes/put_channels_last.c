// Gives convolutions and pools the layout that the tuned kernels work in.
//
//     y = Conv(x, w)   =>   y = Transpose<0,3,1,2>(lanner.Conv(Transpose<0,2,3,1>(x), w))
//
// That is safe for any node with up to three spatial axes, except a MaxPool whose indices are used.
// sink_transposes.c then moves the Transposes toward each other until they cancel.

#include "ops/fused.h"
#include "passes/match.h"
#include "passes/permutation.h"
#include "passes/rewrites.h"

static const char *channels_last_name(const lnr_node *node) {
    static const char *const names[] = {"lanner.Conv", "lanner.ConvTranspose", "lanner.MaxPool",
                                        "lanner.AveragePool"};
    for (size_t i = 0; i < LNR_COUNT(names); i++) {
        if (lnr_node_is(node, names[i] + strlen("lanner."))) {
            return names[i];
        }
    }
    return NULL;
}

void lnr_put_channels_last(lnr_editor *editor, lnr_node *node) {
    const char *op_name = channels_last_name(node);
    bool pools_codes =
        lnr_node_is(node, "MaxPool") && lnr_dtype_size(node->outputs[0]->type.dtype) == 1;
    if (!op_name || !(lnr_is_float32_node(node) || pools_codes) || lnr_uses_outputs_from(node, 1)) {
        return;
    }
    int rank = node->outputs[0]->type.rank;
    if (rank < 3 || rank > LNR_MAX_IMAGE_RANK) {
        return;
    }
    lnr_permutation to_last = lnr_permutation_moving(rank, 1, rank - 1);
    lnr_permutation to_first = lnr_permutation_inverse(&to_last);

    lnr_value *input = lnr_edit_transpose(editor, node, lnr_node_input(node, 0), &to_last);
    lnr_node *twin = lnr_edit_start_copy(editor, node, op_name, node, 1);
    lnr_node_set_input(twin, 0, input);
    lnr_value *output = lnr_edit_transpose(editor, node, lnr_edit_finish(editor, twin), &to_first);
    lnr_edit_replace(editor, node->outputs[0], output);
}
