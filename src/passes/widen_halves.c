// Computes in float32 what a model has in float16 or bfloat16, so that the fusions apply.
//
//     y = Relu(MatMul(x, w))   =>   y = Cast<half>(Relu(MatMul(Cast<float>(x), Cast<float>(w))))
//
// As in ONNX Runtime, a value that passes between two such nodes is not rounded. A Cast that the
// model itself has still rounds. An operator that only moves elements is widened only if it is
// given a value that is wide already, so that a table of embeddings stays small.
//
// On the host, weights stay narrow (see keep_narrow.c), and so does a decoder's cache. A norm or a
// softmax that has no wide neighbour is left to its kernel, which takes narrow rows.

#include "passes/match.h"
#include "passes/rewrites.h"

static bool is_half(const lnr_value *value) {
    return value && lnr_dtype_in(value->type.dtype, LNR_HALF_FLOATS);
}

// The unrounded form of a value that this pass has narrowed, or NULL. Its nodes are numbered from
// `first_new`.
static lnr_value *unrounded(const lnr_value *value, int first_new) {
    const lnr_node *cast = is_half(value) ? lnr_match_producer(value, "Cast") : NULL;
    return cast && cast->id >= first_new ? lnr_node_input(cast, 0) : NULL;
}

// Whether every input may be float32, and every output will then follow.
static bool can_widen(const lnr_node *node) {
    if (!is_half(lnr_node_output(node, 0)) || node->has_user_op || node->op->flags & LNR_CONTROL ||
        !lnr_node_is_foldable(node)) {
        return false;
    }
    unsigned variables = 0;
    for (int i = 0; i < node->input_count; i++) {
        if (is_half(lnr_node_input(node, i))) {
            const lnr_formal *formal = lnr_node_formal(node, i);
            if (!lnr_dtype_in(LNR_FLOAT32, node->op->types[formal->type])) {
                return false;
            }
            variables |= 1U << formal->type;
        }
    }
    for (int i = 0; i < node->output_count; i++) {
        lnr_type_variable variable = lnr_formal_at(node->op->outputs, i)->type;
        if (!node->outputs[i] || (is_half(node->outputs[i]) && !(variables & 1U << variable))) {
            return false;
        }
    }
    return true;
}

// Whether the node makes an input of the graph longer, for an output of the graph.
static bool extends_cache(const lnr_editor *editor, const lnr_node *node) {
    const lnr_value *past = lnr_node_is(node, "Concat")               ? lnr_node_input(node, 0)
                            : lnr_node_is(node, "lanner.ExtendCache") ? lnr_node_input(node, 3)
                                                                      : NULL;
    if (!editor->keeps_narrow || !past || past->producer || past->constant) {
        return false;
    }
    LNR_EACH_USE (use, node->outputs[0]) {
        if (!use->node) {
            return true;
        }
    }
    return false;
}

static bool takes_narrow_rows(const lnr_editor *editor, const lnr_node *node) {
    bool takes =
        lnr_node_is(node, "Softmax") || lnr_node_is(node, "LogSoftmax")
            ? lnr_match_last_axis(node)
            : (lnr_node_is(node, "LayerNormalization") || lnr_node_is(node, "RMSNormalization")) &&
                  node->output_count == 1;
    for (int i = 0; takes && i < node->input_count; i++) {
        takes = !lnr_node_input(node, i) ||
                lnr_node_input(node, i)->type.dtype == node->outputs[0]->type.dtype;
    }
    return takes && editor->keeps_narrow;
}

static bool is_read_wide(const lnr_value *value) {
    LNR_EACH_USE (use, value) {
        if (use->node && can_widen(use->node)) {
            return true;
        }
    }
    return false;
}

static bool gains(const lnr_editor *editor, const lnr_node *node, int first_new) {
    if (extends_cache(editor, node)) {
        return false;
    }
    for (int i = 0; i < node->input_count; i++) {
        if (unrounded(lnr_node_input(node, i), first_new)) {
            return true;
        }
    }
    if (!lnr_dtype_in(LNR_STRING, node->op->types[node->op->outputs[0].type])) {
        return !takes_narrow_rows(editor, node) || is_read_wide(node->outputs[0]);
    }
    // It only moves elements. They are widened first if a rewrite is to find a Transpose, or a
    // cache, beside the node that reads it.
    const lnr_value *source = lnr_node_input(node, 0);
    if (lnr_node_is(node, "Transpose") &&
        (source->constant || (editor->keeps_narrow && is_read_wide(node->outputs[0])))) {
        return true;
    }
    return source && extends_cache(editor, source->producer);
}

// The Cast has its reader before it is finished, since that decides whether it is folded.
static void cast_input(lnr_editor *editor, lnr_node *node, int index) {
    lnr_node *cast = lnr_edit_start(editor, node, "Cast", lnr_node_input(node, index), NULL);
    lnr_node_set_int(cast, "to", LNR_FLOAT32);
    lnr_node_set_input(node, index, cast ? cast->outputs[0] : NULL);
    lnr_edit_finish(editor, cast);
}

static void widen(lnr_editor *editor, lnr_node *node, int first_new) {
    node->was_float16 = node->outputs[0]->type.dtype == LNR_FLOAT16; // New nodes inherit it.
    lnr_node *twin = lnr_edit_start_copy(editor, node, node->op_name, node, node->output_count);
    for (int i = 0; twin && i < node->input_count; i++) {
        lnr_value *input = lnr_node_input(node, i), *wide = unrounded(input, first_new);
        if (wide) {
            lnr_node_set_input(twin, i, wide);
        } else if (is_half(input)) {
            cast_input(editor, twin, i);
        }
    }
    if (!twin || !lnr_edit_check(editor, NULL) || !lnr_edit_check(editor, lnr_node_infer(twin))) {
        return;
    }
    for (int i = 0; i < twin->output_count && !node->removed; i++) {
        lnr_value *old = node->outputs[i], *result = twin->outputs[i];
        if (old->use_count > 0) {
            memcpy(result->type.shape, old->type.shape, sizeof old->type.shape);
            lnr_edit_replace(editor, old, lnr_edit_cast(editor, node, result, old->type.dtype));
        }
    }
}

void lnr_widen_halves(lnr_editor *editor) {
    int first_new = editor->graph->node_count;
    LNR_EACH_NODE (node, editor->graph) {
        // Rounding neither makes a NaN nor hides one.
        if (lnr_node_is(node, "IsNaN") && unrounded(lnr_node_input(node, 0), first_new)) {
            lnr_edit_set_input(editor, node, 0, unrounded(lnr_node_input(node, 0), first_new));
        }
        if (lnr_edit_check(editor, NULL) && can_widen(node) && gains(editor, node, first_new)) {
            widen(editor, node, first_new);
        }
    }
}
