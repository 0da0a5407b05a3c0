// Joins a depthwise convolution to the pointwise ones before and after it, so that the CPU can keep
// the wide tensors between them in its cache.
//
//     y = lanner.Conv(lanner.Conv(lanner.Conv(x, e), w), p, , r)
//         =>   y = lanner.SeparableConv(x, w, , r, e, , p)
//
// Nothing else may read those tensors, and only the last layer may have a residual. No device is
// shown the result, so a session that has one keeps the layers apart.

#include "ops/separable.h"
#include "passes/match.h"
#include "passes/rewrites.h"

// The weights of a plain convolution of float32 pictures, if they are constant and not empty.
static const lnr_view *weights_of(const lnr_node *node) {
    if (!lnr_node_is(node, "lanner.Conv") || !lnr_is_float32_node(node) ||
        lnr_node_int(node, "exact") || lnr_node_input(node, 1)->type.dtype != LNR_FLOAT32 ||
        lnr_node_input(node, 0)->type.rank != 4) {
        return NULL;
    }
    const lnr_tensor *weights = lnr_node_input(node, 1)->constant;
    return weights && lnr_view_count(&weights->view) > 0 ? &weights->view : NULL;
}

static bool holds_only(const lnr_node *node, const char *name, int64_t value) {
    lnr_ints list = lnr_node_ints(node, name);
    for (int64_t i = 0; i < list.count; i++) {
        if (list.items[i] != value) {
            return false;
        }
    }
    return true;
}

static bool is_pointwise(const lnr_node *node) {
    const lnr_view *weights = weights_of(node);
    return weights && lnr_view_span(weights, 2, 4) == 1 && lnr_node_int(node, "group") == 1 &&
           holds_only(node, "strides", 1) && holds_only(node, "pads", 0);
}

static bool is_depthwise(const lnr_node *node) {
    const lnr_view *weights = weights_of(node);
    return weights && weights->shape[1] == 1 && weights->shape[0] == lnr_node_int(node, "group") &&
           !lnr_node_input(node, LNR_RESIDUAL_INPUT);
}

// Replaces `last` by a copy of `core` that has `pointwise` as one of its layers.
static void join(lnr_editor *editor, lnr_node *last, const lnr_node *core,
                 const lnr_node *pointwise, lnr_pointwise layer) {
    lnr_node *fused = lnr_edit_start_copy(editor, last, "lanner.SeparableConv", core, 1);
    if (!fused) {
        return;
    }
    int outer = layer == LNR_EXPANSION ? 0 : LNR_RESIDUAL_INPUT;
    lnr_node_set_input(fused, outer, lnr_node_input(pointwise, outer));
    lnr_node_set_input(fused, (int)layer, lnr_node_input(pointwise, 1));
    lnr_node_set_input(fused, (int)layer + 1, lnr_node_input(pointwise, LNR_BIAS_INPUT));
    lnr_node_remove_attribute(fused, "exact");
    lnr_pointwise_set_activation(fused, layer, lnr_fused_activation(pointwise));
    lnr_edit_replace(editor, last->outputs[0], lnr_edit_finish(editor, fused));
}

void lnr_fuse_separable(lnr_editor *editor, lnr_node *node) {
    if (editor->taker || !weights_of(node)) {
        return;
    }
    const lnr_node *before = lnr_match_inner(lnr_node_input(node, 0), "lanner.Conv");
    const lnr_node *joined = lnr_match_inner(lnr_node_input(node, 0), "lanner.SeparableConv");
    if (is_depthwise(node) && is_pointwise(before) && !lnr_node_input(before, LNR_RESIDUAL_INPUT)) {
        join(editor, node, node, before, LNR_EXPANSION);
    } else if (is_pointwise(node) && is_depthwise(before)) {
        join(editor, node, before, node, LNR_PROJECTION);
    } else if (is_pointwise(node) && joined && !lnr_node_input(joined, LNR_PROJECTION)) {
        join(editor, node, joined, node, LNR_PROJECTION);
    }
}
