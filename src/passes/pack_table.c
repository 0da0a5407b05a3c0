// Halves the memory of a table of 4-bit codes, each of which otherwise takes a byte.
//
//     y = GatherBlockQuantized(int4 codes, i, s, z)   =>   y = GatherBlockQuantized(uint8, i, s,
//     z')
//
// The table is a constant matrix with rows of even length, which are looked up and are in blocks.

#include "ops/operand.h"
#include "passes/codes.h"
#include "passes/rewrites.h"

enum { DATA, PICKS, SCALES, ZERO_POINTS };

void lnr_pack_table(lnr_editor *editor, lnr_node *node) {
    if (!lnr_node_is(node, "com.microsoft.GatherBlockQuantized")) {
        return;
    }
    const lnr_value *data = lnr_node_input(node, DATA), *zeros = lnr_node_input(node, ZERO_POINTS);
    if (!data->constant || data->use_count > 1 || data->type.rank != 2 ||
        !lnr_dtype_in(data->type.dtype, LNR_NARROW_INTEGERS) || (zeros && !zeros->constant) ||
        data->constant->view.shape[1] % 2 || lnr_axis(lnr_node_int(node, "gather_axis"), 2) != 0 ||
        lnr_axis(lnr_node_int(node, "quantize_axis"), 2) != 1) {
        return;
    }
    const lnr_view *codes = &data->constant->view;
    const int64_t blocks = lnr_ceil_div(codes->shape[1], lnr_node_int(node, "block_size"));
    lnr_node *twin = lnr_edit_start_copy(editor, node, node->op_name, node, 1);
    lnr_node_set_int(twin, "bits", 4);
    lnr_node_set_input(twin, DATA, lnr_edit_pack_codes(editor, codes, 4, codes->shape[1] / 2));
    // Packed codes have the middle one as their zero point, which is what a signed 0 becomes.
    if (zeros || codes->dtype == LNR_UINT4) {
        const lnr_view none = {NULL, codes->dtype, 2, {codes->shape[0], blocks}};
        lnr_node_set_input(twin, ZERO_POINTS,
                           lnr_edit_pack_codes(editor, zeros ? &zeros->constant->view : &none, 4,
                                               lnr_ceil_div(blocks, 2)));
    }
    lnr_edit_replace(editor, node->outputs[0], lnr_edit_finish(editor, twin));
}
