// Computes at load what need not wait for a run.
//
//     y = Op(constant, ...)              =>   y = constant
//     y = Concat(Gather(Shape(x)), ...)  =>   y = constant, or lanner.Dims<batch, 2*length>()
//
// The second frees x from its Shape nodes, which would otherwise keep it from being fused away.
// A node whose evaluation fails is left as it is, so that the fault is reported by a run, as it is
// without this pass. So is one that would take too long, since a run can be cancelled.

#include <math.h>

#include "base/memory.h"
#include "passes/match.h"
#include "passes/permutation.h"
#include "passes/rewrites.h"

// The most bytes that may be made from fewer elements. Beyond it, a file's size would no longer
// bound the memory that loading it takes.
#define MAX_GROWN_BYTES (1 << 20)

// A fold that takes no more than a node does to load is made even if the allowance is spent.
#define FREE_EFFORT 1024

static bool has_constant_inputs(const lnr_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        if (input && !input->constant) {
            return false;
        }
    }
    return node->input_count > 0;
}

static bool is_affordable(const lnr_node *node, const lnr_view *output) {
    int64_t largest = 0, total = 0;
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        int64_t count = input ? lnr_type_count(&input->type) : 0;
        largest = lnr_max(largest, count);
        total = lnr_saturating_add(total, count);
    }
    int64_t count = lnr_view_count(output), bytes = lnr_view_bytes(output);
    // Weights may be joined, but a chain of Concats must not double them again and again.
    return bytes <= MAX_GROWN_BYTES || count <= largest ||
           (count <= total && (uint64_t)bytes <= node->graph->weight_bytes);
}

// Whether matrix products will read the weights as they lie, which spares a transposed copy.
static bool becomes_trans_b(const lnr_editor *editor, const lnr_value *value) {
    const lnr_dtypes types = LNR_ONLY(LNR_FLOAT32) | (editor->keeps_narrow ? LNR_HALF_FLOATS : 0);
    const lnr_value *weights = lnr_match_transposed_matrices(value);
    if (!weights || lnr_view_bytes(&weights->constant->view) <= LNR_SMALL_TENSOR_BYTES ||
        !lnr_dtype_in(weights->type.dtype, types)) {
        return false;
    }
    LNR_EACH_USE (use, value) {
        const lnr_node *user = use->node;
        if (!(lnr_node_is(user, "MatMul") || lnr_node_is(user, "Gemm")) ||
            use - user->inputs != 1) {
            return false;
        }
    }
    return value->use_count > 0;
}

// Whether a file would hold large weights twice, as for a decoder whose embeddings are also,
// transposed, its last layer.
static bool repeats_weights(const lnr_node *node) {
    const lnr_value *weights = lnr_node_input(node, 0);
    return lnr_node_is(node, "Transpose") && weights->use_count > 1 &&
           lnr_view_bytes(&weights->constant->view) > MAX_GROWN_BYTES;
}

static bool is_worth_evaluating(const lnr_editor *editor, const lnr_node *node) {
    for (int i = 0; i < node->output_count; i++) {
        lnr_view view;
        if (node->outputs[i] && !(lnr_type_to_view(&node->outputs[i]->type, &view) &&
                                  lnr_view_fits(&view) && is_affordable(node, &view))) {
            return false;
        }
    }
    if (editor->for_saving) {
        return !repeats_weights(node);
    }
    return !becomes_trans_b(editor, node->outputs[0]) &&
           !(editor->keeps_narrow && lnr_widens_narrow_weights(node));
}

// Evaluation --------------------------------------------------------------------------------------

static bool pay_for(const lnr_editor *editor, const lnr_node *node, lnr_tensor *results,
                    const lnr_view **inputs, const lnr_view **outputs) {
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = lnr_node_input(node, i) ? &lnr_node_input(node, i)->constant->view : NULL;
    }
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i]) {
            lnr_type_to_view(&node->outputs[i]->type, &results[i].view);
            outputs[i] = &results[i].view;
        }
    }
    double effort = lnr_node_effort(node, inputs, outputs);
    if (effort > fmax(*editor->allowance, FREE_EFFORT)) {
        return false;
    }
    *editor->allowance -= effort;
    return true;
}

static lnr_status *compute(const lnr_editor *editor, const lnr_node *node, lnr_tensor *results,
                           const lnr_view **inputs, const lnr_view **outputs) {
    if (!pay_for(editor, node, results, inputs, outputs)) {
        return lnr_fail(LNR_UNSUPPORTED, "it would take too long");
    }
    for (int i = 0; i < node->input_count; i++) {
        LNR_TRY(inputs[i] ? lnr_tensor_align(lnr_node_input(node, i)->constant) : NULL);
    }
    bool empty = true;
    for (int i = 0; i < node->output_count; i++) {
        if (outputs[i]) {
            LNR_TRY(lnr_tensor_allocate(&results[i]));
            empty = empty && lnr_view_count(outputs[i]) == 0;
        }
    }
    return empty ? NULL : editor->evaluate(node, inputs, outputs);
}

// Moves the elements of `result` into the graph, as those of `value`.
static void adopt(lnr_editor *editor, lnr_value *value, lnr_tensor *result) {
    lnr_tensor *tensor = lnr_graph_add_tensor(editor->graph);
    if (tensor) {
        *tensor = *result;
        result->view.data = NULL;
        result->storage = LNR_BORROWED;
        lnr_value_set_constant(value, tensor);
    }
}

static void evaluate(lnr_editor *editor, lnr_node *node) {
    int input_slots = lnr_node_input_width(node);
    int output_slots = lnr_node_output_width(node);
    const lnr_view **views =
        lnr_allocate_zeroed((size_t)input_slots + output_slots, sizeof(lnr_view *));
    lnr_tensor *results = lnr_allocate_zeroed(node->output_count, sizeof *results);
    lnr_status *status = views && results
                             ? compute(editor, node, results, views, views + input_slots)
                             : lnr_out_of_memory();

    for (int i = 0; results && i < node->output_count; i++) {
        if (!status && node->outputs[i] && (i == 0 || node->outputs[i]->use_count > 0)) {
            adopt(editor, node->outputs[i], &results[i]);
        }
        lnr_tensor_drop(&results[i]);
    }
    if (!status) {
        lnr_edit_remove_if_unused(editor, node);
    } else if (lnr_status_code(status) == LNR_OUT_OF_MEMORY) {
        lnr_edit_check(editor, status);
    } else {
        lnr_status_free(status);
    }
    lnr_free(results);
    lnr_free(views);
}

// A reshape of a constant that nothing else reads takes its elements over, without touching them.
static bool reshape_in_place(lnr_editor *editor, lnr_node *node) {
    lnr_value *input = lnr_node_input(node, 0), *output = node->outputs[0];
    if (!(node->op->flags & LNR_RESHAPES) || node->output_count > 1 || input->use_count > 1) {
        return false;
    }
    lnr_view *view = &input->constant->view;
    void *data = view->data;
    lnr_type_to_view(&output->type, view);
    view->data = data;
    adopt(editor, output, input->constant);
    lnr_edit_remove_if_unused(editor, node);
    return true;
}

// Shape arithmetic --------------------------------------------------------------------------------

static void fold_carried(lnr_editor *editor, lnr_node *node) {
    lnr_value *output = lnr_node_output(node, 0);
    if (!output || !output->type.carried || node->output_count > 1 ||
        lnr_node_is(node, "lanner.Dims")) {
        return;
    }
    const lnr_dim *elements = output->type.carried;
    for (int64_t i = lnr_type_count(&output->type); i-- > 0;) {
        if (!lnr_edit_can_define(editor, elements[i])) {
            return;
        }
    }
    lnr_edit_define(editor, node, output, elements);
    lnr_edit_remove_if_unused(editor, node);
}

void lnr_fold_node(lnr_editor *editor, lnr_node *node) {
    if (!has_constant_inputs(node)) {
        fold_carried(editor, node);
    } else if (lnr_node_is_foldable(node) && is_worth_evaluating(editor, node) &&
               !reshape_in_place(editor, node)) {
        evaluate(editor, node);
    }
}
