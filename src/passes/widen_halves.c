// Computes in float32 what a model has in float16 or bfloat16, because the tuned kernels are for
// float32.
//
//     y = Relu(MatMul(x, w))   =>   y = Cast<half>(Relu(MatMul(Cast<float>(x), Cast<float>(w))))
//
// As in ONNX Runtime, a value that passes between two such nodes is not rounded. A Cast that the
// model itself has still rounds. An operator that only moves elements is widened only if it is
// given a value that is wide already, so that a table of embeddings stays small.

#include "passes/match.h"
#include "passes/rewrites.h"

static bool is_half(const lnr_value *value) {
    return value && (value->type.dtype == LNR_FLOAT16 || value->type.dtype == LNR_BFLOAT16);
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

static bool gains(const lnr_node *node, int first_new) {
    for (int i = 0; i < node->input_count; i++) {
        if (unrounded(lnr_node_input(node, i), first_new)) {
            return true;
        }
    }
    bool only_moves = lnr_dtype_in(LNR_STRING, node->op->types[node->op->outputs[0].type]);
    return !only_moves;
}

static void widen(lnr_editor *editor, lnr_node *node, int first_new) {
    node->was_float16 = node->outputs[0]->type.dtype == LNR_FLOAT16; // New nodes inherit it.
    lnr_node *twin = lnr_edit_start_copy(editor, node, node->op_name, node, node->output_count);
    for (int i = 0; twin && i < node->input_count; i++) {
        lnr_value *input = lnr_node_input(node, i), *wide = unrounded(input, first_new);
        if (is_half(input)) {
            lnr_node_set_input(twin, i,
                               wide ? wide : lnr_edit_cast(editor, twin, input, LNR_FLOAT32));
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
        if (lnr_edit_check(editor, NULL) && can_widen(node) && gains(node, first_new)) {
            widen(editor, node, first_new);
        }
    }
}
