// Keeps the codes of a product's weights, and does not make floats of them.
//
//     y = lanner.MatMul(a, DequantizeLinear(w, s, z))
//         =>   y = lanner.BlockMatMul(a, w', , , s', z')
//
// The codes have 4 or 8 bits. Their scales are for the whole matrix, for its columns, or for blocks
// of a column whose size is a power of two from 16.

#include "ops/blocks.h"
#include "passes/codes.h"
#include "passes/match.h"
#include "passes/rewrites.h"

// What one scale for a whole column is repeated for.
enum { PLAIN_BLOCK = 128 };

// The operands of the DequantizeLinear, each as [columns, depth or blocks].
typedef struct weights {
    lnr_view codes, scales, zeros;
    lnr_blocking blocking;
} weights;

static lnr_view by_columns(const lnr_node *source, int index, int depth_axis) {
    const lnr_value *operand = lnr_node_input(source, index);
    if (!operand) {
        return (lnr_view){0};
    }
    lnr_view view = operand->constant->view;
    if (view.rank == 2 && lnr_view_count(&view) > 1) {
        return lnr_view_move_axis(&view, depth_axis, 1);
    }
    return (lnr_view){view.data, view.dtype, 2, .strides = {lnr_view_count(&view) > 1}};
}

static bool match_weights(const lnr_node *node, weights *found) {
    const lnr_value *b = lnr_node_input(node, 1);
    const lnr_node *cast = lnr_match_producer(b, "Cast");
    const lnr_node *source = lnr_match_constant_codes(cast ? lnr_node_input(cast, 0) : b);
    if (!source || b->type.rank != 2 || lnr_type_count(&b->type) <= 1) {
        return false;
    }
    const int depth_axis = lnr_node_int(node, "transB") != 0;
    const bool is_one = lnr_type_count(&lnr_node_input(source, 1)->type) == 1;
    const int64_t given = is_one ? 0 : lnr_node_int(source, "block_size"),
                  size = given ? given : PLAIN_BLOCK;
    if (size < 16 || size > INT32_MAX || size & (size - 1) ||
        (!is_one && (lnr_axis(lnr_node_int(source, "axis"), 2) == depth_axis) != (given != 0))) {
        return false;
    }
    *found = (weights){by_columns(source, 0, depth_axis), by_columns(source, 1, depth_axis),
                       by_columns(source, 2, depth_axis)};
    const int64_t *shape = found->codes.shape;
    const int bits = lnr_dtype_bits(found->codes.dtype);
    found->blocking = (lnr_blocking){shape[1], shape[0], bits, size, lnr_ceil_div(shape[1], size)};
    return size <= 2 * lnr_max(shape[1], PLAIN_BLOCK) && lnr_max(shape[0], shape[1]) <= INT32_MAX;
}

static lnr_value *spread_scales(lnr_editor *editor, const weights *w) {
    const lnr_blocking *b = &w->blocking;
    float *to;
    lnr_value *scales = lnr_edit_floats(editor, 2, (int64_t[]){b->columns, b->blocks}, &to);
    const size_t size = lnr_dtype_size(w->scales.dtype);
    for (int64_t i = 0; scales && i < b->columns * b->blocks; i++) {
        int64_t at = i / b->blocks * w->scales.strides[0] + i % b->blocks * w->scales.strides[1];
        lnr_element aligned;
        memcpy(&aligned, (const char *)w->scales.data + (size_t)at * size, size);
        to[i] = (float)lnr_load_float(w->scales.dtype, &aligned, 0);
    }
    return scales;
}

void lnr_lower_block_product(lnr_editor *editor, lnr_node *node) {
    weights w;
    lnr_node *fused = lnr_node_is(node, "lanner.MatMul") && match_weights(node, &w)
                          ? lnr_edit_start_copy(editor, node, "lanner.BlockMatMul", node, 1)
                          : NULL;
    if (!fused) {
        return;
    }
    const lnr_blocking *b = &w.blocking;
    lnr_node_remove_attribute(fused, "transB");
    lnr_node_set_int(fused, "K", b->depth);
    lnr_node_set_int(fused, "N", b->columns);
    lnr_node_set_int(fused, "bits", b->bits);
    lnr_node_set_int(fused, "block_size", b->block_size);
    lnr_node_set_input(
        fused, 1, lnr_edit_pack_codes(editor, &w.codes, b->bits, lnr_blocking_column_bytes(b)));
    lnr_node_set_input(fused, LNR_BLOCK_SCALES_INPUT, spread_scales(editor, &w));
    if (w.zeros.data || !lnr_dtype_in(w.codes.dtype, LNR_ANY_SIGNED)) {
        w.zeros.dtype = w.codes.dtype;
        w.zeros.shape[0] = b->columns;
        w.zeros.shape[1] = b->blocks;
        int64_t bytes = lnr_ceil_div(b->blocks * b->bits, 8);
        lnr_node_set_input(fused, LNR_BLOCK_ZEROS_INPUT,
                           lnr_edit_pack_codes(editor, &w.zeros, b->bits, bytes));
    }
    lnr_edit_replace(editor, node->outputs[0], lnr_edit_finish(editor, fused));
}
