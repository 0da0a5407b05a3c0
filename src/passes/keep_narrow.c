// Lets operators read narrow weights, and a cache of 16-bit floats, as they are.
//
//     y = lanner.MatMul(a, Cast<float>(w))                  =>   y = lanner.MatMul(a, w)
//     y = lanner.Attention(q, Cast<float>(k), Cast<...>(v)) =>   y = lanner.Attention(q, k, v)
//     y = Gather(Widen(table), i)                           =>   y = Widen(Gather(table, i))
//
// lanner.Conv goes like the first. In the last, Widen is a Cast or a DequantizeLinear. Until then,
// the widening of such weights is held back from being folded.

#include "ops/attention.h"
#include "ops/operand.h"
#include "passes/match.h"
#include "passes/rewrites.h"

// Fewer weights than this stay in the cache, and are of more use to other rewrites as floats.
enum { FEWEST_WEIGHTS = 1 << 15 };

// Holding back ------------------------------------------------------------------------------------

// Winograd's weights and depthwise filters are float32, and only those can take in a factor.
static bool convolves_directly(const lnr_node *conv, const lnr_type *weights) {
    const lnr_node *next = lnr_value_only_user(lnr_node_output(conv, 0));
    lnr_ints strides = lnr_node_ints(conv, "strides");
    bool is_pointwise = lnr_dim_is(lnr_type_span(weights, 2, weights->rank), 1);
    return (is_pointwise || (strides.count > 0 && strides.items[0] > 1)) &&
           lnr_node_int(conv, "group") <= 1 && !lnr_node_is(next, "BatchNormalization");
}

// The node may be yet to be checked.
static bool may_read_narrow(const lnr_use *use, const lnr_type *weights) {
    const lnr_node *user = use->node;
    const bool is_conv = lnr_node_is(user, "Conv"),
               is_large = lnr_type_count(weights) >= FEWEST_WEIGHTS;
    if (!is_conv && !lnr_node_is(user, "MatMul") && !lnr_node_is(user, "Gemm")) {
        return is_large && weights->rank == 2 &&
               (lnr_node_is(user, "Transpose") || lnr_node_is(user, "Gather")) &&
               use == user->inputs;
    }
    if (use - user->inputs != 1) {
        return false;
    }
    if (lnr_dtype_in(weights->dtype, LNR_HALF_FLOATS)) {
        return is_large && (!is_conv || convolves_directly(user, weights));
    }
    const lnr_value *x = lnr_node_input(user, 0);
    for (int step = 0;
         step < 2 && x && x->producer && !lnr_node_is(x->producer, "DequantizeLinear"); step++) {
        x = lnr_node_input(x->producer, 0); // It may have been padded or flattened.
    }
    return lnr_match_producer(x, "DequantizeLinear") || (is_large && !is_conv);
}

bool lnr_widens_narrow_weights(const lnr_node *node) {
    const lnr_value *weights = lnr_node_input(node, 0), *wide = node->outputs[0];
    bool widens = lnr_node_is(node, "Cast") ? lnr_dtype_in(weights->type.dtype, LNR_HALF_FLOATS) &&
                                                  wide->type.dtype == LNR_FLOAT32
                                            : lnr_match_constant_codes(wide) != NULL;
    if (!widens || weights->type.rank < 2) {
        return false;
    }
    LNR_EACH_USE (use, wide) {
        if (!may_read_narrow(use, &weights->type)) {
            return false;
        }
    }
    return wide->use_count > 0;
}

void lnr_fold_weights(lnr_editor *editor) {
    editor->keeps_narrow = false;
    LNR_EACH_NODE (node, editor->graph) {
        const lnr_value *first = lnr_node_input(node, 0);
        if (first && first->constant && lnr_edit_check(editor, NULL)) {
            lnr_fold_node(editor, node);
        }
    }
}

// Reading -----------------------------------------------------------------------------------------

static lnr_value *match_halves(const lnr_value *value) {
    const lnr_node *cast = lnr_match_producer(value, "Cast");
    lnr_value *halves = cast ? lnr_node_input(cast, 0) : NULL;
    return halves && lnr_dtype_in(halves->type.dtype, LNR_HALF_FLOATS) &&
                   value->type.dtype == LNR_FLOAT32
               ? halves
               : NULL;
}

static lnr_value *gather_like(lnr_editor *editor, lnr_node *before, const lnr_node *gather,
                              lnr_value *table) {
    lnr_node *twin = lnr_edit_start_copy(editor, before, "Gather", gather, 1);
    lnr_node_set_input(twin, 0, table);
    return lnr_edit_finish(editor, twin);
}

// Scales for blocks along a row are looked up with it.
static void gather_first(lnr_editor *editor, lnr_node *gather) {
    const lnr_value *table = lnr_node_input(gather, 0), *halves = match_halves(table);
    const lnr_node *widen =
        halves && halves->constant ? table->producer : lnr_match_constant_codes(table);
    if (!widen || table->type.rank != 2) {
        return;
    }
    bool by_blocks = !halves && lnr_type_count(&lnr_node_input(widen, 1)->type) != 1;
    if (by_blocks &&
        (lnr_node_int(widen, "block_size") == 0 || lnr_axis(lnr_node_int(widen, "axis"), 2) != 1 ||
         lnr_axis(lnr_node_int(gather, "axis"), 2) != 0)) {
        return;
    }
    lnr_node *twin = lnr_edit_start_copy(editor, gather, widen->op_name, widen, 1);
    for (int i = 0; twin && i < (by_blocks ? widen->input_count : 1); i++) {
        lnr_value *operand = lnr_node_input(widen, i);
        lnr_node_set_input(twin, i, operand ? gather_like(editor, twin, gather, operand) : NULL);
    }
    if (by_blocks) {
        lnr_node_set_int(twin, "axis", -1);
    }
    lnr_edit_replace(editor, gather->outputs[0], lnr_edit_finish(editor, twin));
}

void lnr_keep_narrow(lnr_editor *editor, lnr_node *node) {
    lnr_value *second = editor->keeps_narrow ? match_halves(lnr_node_input(node, 1)) : NULL;
    if (lnr_node_is(node, "Gather")) {
        gather_first(editor, node);
    } else if (second && lnr_node_is(node, "lanner.Attention")) {
        lnr_edit_set_input(editor, node, LNR_ATTENTION_K, second);
        lnr_edit_set_input(editor, node, LNR_ATTENTION_V,
                           match_halves(lnr_node_input(node, LNR_ATTENTION_V)));
    } else if (second && second->constant &&
               (lnr_node_is(node, "lanner.MatMul") || lnr_node_is(node, "lanner.Conv"))) {
        lnr_edit_set_input(editor, node, 1, second);
    }
}
