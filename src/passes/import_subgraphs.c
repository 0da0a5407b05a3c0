// Takes the subgraphs of a control-flow node through the passes, knowing what the node gives them.
//
// An If whose condition is known becomes the nodes of that branch. Otherwise each constant that a
// subgraph captures moves into it, where it can be folded and packed, and its other inputs take the
// types of what they are given. Two things could make those too narrow, and trials on a copy find
// both: a state whose shape changes from one iteration to the next, and a branch that is wrong for
// shapes or constants with which it is never taken.

#include "base/memory.h"
#include "ir/copy.h"
#include "ops/control.h"
#include "passes/rewrites.h"

// Each level multiplies the work of trials, so deeper subgraphs are told their element types alone.
enum { DEEPEST_TRIAL = 4, MOST_TRIALS = 3 };

// A known branch ----------------------------------------------------------------------------------

static void inline_branch(lnr_editor *editor, lnr_node *node, lnr_graph *branch) {
    lnr_value **captures = lnr_allocate_zeroed((size_t)branch->capture_count, sizeof(lnr_value *));
    if (!lnr_edit_check(editor, captures ? NULL : lnr_out_of_memory())) {
        lnr_free(captures);
        return;
    }
    for (int i = 0, first = lnr_node_first_capture(node, branch); i < branch->capture_count; i++) {
        captures[i] = lnr_node_input(node, first + i);
    }
    lnr_graph_drop_unused_initializers(branch);
    lnr_graph_inline(branch, node, captures);
    lnr_free(captures);
    lnr_node_give_way(node, branch);
}

static bool take_known_branch(lnr_editor *editor, lnr_node *node) {
    const lnr_type *condition = &lnr_node_input(node, 0)->type;
    if (lnr_type_count(condition) != 1 || !lnr_type_has_elements(condition) ||
        !lnr_dim_is_int(lnr_type_element(condition, 0))) {
        return false;
    }
    bool holds = lnr_type_element(condition, 0).value;
    inline_branch(editor, node, lnr_node_subgraph(node, holds ? "then_branch" : "else_branch"));
    lnr_graph_drop_tensors(lnr_node_subgraph(node, holds ? "else_branch" : "then_branch"));
    lnr_edit_remove_if_unused(editor, node);
    return true;
}

// Constants ---------------------------------------------------------------------------------------

// A file should hold large weights once, however many subgraphs read them.
static bool sinks(const lnr_editor *editor, const lnr_value *outer) {
    return outer->constant && (!editor->for_saving || outer->type.data ||
                               (editor->sinks_weights && outer->type.rank >= 2));
}

// The outer graph may let go of elements that it owns, so those are moved, or else copied. A trial
// is over before then, and only borrows them.
static lnr_status *hand_down(lnr_value *outer, lnr_value *inner, bool for_trial) {
    lnr_tensor *source = outer->constant, *tensor = lnr_graph_add_tensor(inner->graph);
    if (!tensor) {
        return lnr_out_of_memory();
    }
    *tensor = (lnr_tensor){source->view, for_trial ? LNR_BORROWED : source->storage};
    if (tensor->storage == LNR_OWNED && outer->use_count == 1) {
        tensor->pointees = source->pointees;
        *source = (lnr_tensor){0};
    } else if (tensor->storage == LNR_OWNED) {
        tensor->storage = LNR_BORROWED;
        LNR_TRY(lnr_tensor_own(tensor));
    }
    lnr_value_set_constant(inner, tensor);
    inner->graph->weight_bytes += (uint64_t)lnr_view_bytes(&tensor->view);
    if (inner->use_count == 0) {
        lnr_tensor_drop(tensor);
    }
    return NULL;
}

// Turns each input of `inner` that captures a constant into one. `inner` is the node's `subgraph`,
// or a copy of it for a trial.
static void fill_captures(lnr_editor *editor, const lnr_node *node, const lnr_graph *subgraph,
                          lnr_graph *inner) {
    int first = lnr_node_first_capture(node, subgraph), count = inner->capture_count, kept = 0;
    lnr_port *ports = inner->inputs + inner->input_count - count;
    for (int i = 0; i < count; i++) {
        lnr_value *outer = lnr_node_input(node, first + i);
        if (sinks(editor, outer)) {
            lnr_edit_check(editor, hand_down(outer, ports[i].input, inner != subgraph));
        } else {
            ports[kept++] = ports[i];
        }
    }
    inner->input_count -= count - kept;
    inner->capture_count = kept;
}

static void sink_constants(lnr_editor *editor, lnr_node *node, lnr_graph *subgraph) {
    int kept = lnr_node_first_capture(node, subgraph), end = kept + subgraph->capture_count;
    fill_captures(editor, node, subgraph, subgraph);
    for (int i = kept; i < node->input_count; i++) {
        lnr_value *outer = lnr_node_input(node, i);
        if (i < end && sinks(editor, outer)) {
            lnr_edit_clear_input(editor, node, i);
        } else {
            lnr_node_set_input(node, i, NULL);
            lnr_node_set_input(node, kept++, outer);
        }
    }
    node->capture_count -= node->input_count - kept;
    node->input_count = kept;
}

// Types -------------------------------------------------------------------------------------------

static void assume(lnr_port *port, const lnr_type *type) {
    port->dtype = type->dtype;
    port->contents = type->contents;
    port->rank = type->rank;
    for (int axis = 0; axis < type->rank; axis++) {
        port->sizes[axis] = lnr_dim_is_int(type->shape[axis]) ? type->shape[axis].value : -1;
        port->size_names[axis] = NULL;
    }
}

static lnr_status *assume_first_iteration(const lnr_node *node, const lnr_control *control,
                                          lnr_graph *subgraph) {
    for (int i = 0; i < subgraph->input_count; i++) {
        lnr_type type;
        LNR_TRY(lnr_control_input_type(node, control, subgraph, i, &type));
        assume(&subgraph->inputs[i], &type);
    }
    return NULL;
}

static void forget_shapes(lnr_port *ports, int count) {
    for (int i = 0; i < count; i++) {
        if (lnr_dtype_in(ports[i].dtype, LNR_CONTAINERS)) {
            ports[i].sizes[0] = -1;
        } else {
            ports[i].rank = LNR_UNKNOWN_RANK;
        }
    }
}

// Makes a state's port allow what an iteration gives it. Returns whether it had to change.
static bool widen(lnr_port *port, const lnr_type *next) {
    lnr_port before = *port;
    if (port->rank != next->rank || port->dtype == LNR_OPTIONAL) {
        forget_shapes(port, 1);
    }
    for (int axis = 0; port->rank == next->rank && axis < port->rank; axis++) {
        port->sizes[axis] =
            lnr_dim_is(next->shape[axis], port->sizes[axis]) ? port->sizes[axis] : -1;
    }
    return port->rank != before.rank || memcmp(port->sizes, before.sizes, sizeof port->sizes) != 0;
}

// NOLINTBEGIN(misc-no-recursion): the reader bounds the nesting.

typedef enum verdict { HELD, WIDENED, REFUSED } verdict;

// Imports a copy, and widens the states' ports by what that shows.
static verdict try_types(lnr_editor *editor, const lnr_node *node, const lnr_control *control,
                         lnr_graph *subgraph) {
    lnr_graph *copy = NULL;
    if (!lnr_edit_check(editor, lnr_graph_copy(subgraph, &copy))) {
        lnr_graph_free(copy); // The failure may be an earlier one.
        return HELD;
    }
    fill_captures(editor, node, subgraph, copy);
    lnr_status *status = lnr_passes_run_within(editor, copy, true);
    verdict result = status ? REFUSED : HELD;
    for (int i = 0; !status && i < control->states; i++) {
        const lnr_value *next = copy->outputs[control->conditions + i].output.value;
        result = widen(&subgraph->inputs[control->counters + i], &next->type) ? WIDENED : result;
    }
    lnr_graph_free(copy);
    if (lnr_status_code(status) == LNR_OUT_OF_MEMORY) {
        lnr_edit_check(editor, status);
    } else {
        lnr_status_free(status);
    }
    return result;
}

// Leaves the ports with what holds whenever the subgraph runs. Returns whether it can also be told
// the constants that it captures.
static bool settle_types(lnr_editor *editor, const lnr_node *node, const lnr_control *control,
                         lnr_graph *subgraph) {
    lnr_port *operands = subgraph->inputs + control->counters;
    int operand_count = subgraph->input_count - control->counters;
    if (editor->depth >= DEEPEST_TRIAL) {
        forget_shapes(operands, operand_count);
        return true;
    }
    verdict result = WIDENED;
    for (int i = 0; result == WIDENED && i < MOST_TRIALS; i++) {
        result = try_types(editor, node, control, subgraph);
    }
    if (result != HELD) {
        forget_shapes(operands, result == REFUSED ? operand_count : control->states);
    }
    return result != REFUSED || try_types(editor, node, control, subgraph) != REFUSED;
}

static void import_subgraph(lnr_editor *editor, lnr_node *node, const lnr_control *control,
                            const lnr_attribute *attribute) {
    lnr_graph *subgraph = attribute->graph;
    lnr_graph_drop_unused_initializers(subgraph);
    if (!lnr_edit_check(editor,
                        lnr_node_blame(node, assume_first_iteration(node, control, subgraph)))) {
        return;
    }
    if (settle_types(editor, node, control, subgraph)) {
        sink_constants(editor, node, subgraph);
    }
    if (!editor->status) {
        lnr_status *status = lnr_passes_run_within(editor, subgraph, editor->on_trial);
        lnr_edit_check(editor,
                       lnr_node_blame(node, lnr_status_within(status, "%s", attribute->name)));
    }
}

void lnr_import_subgraphs(lnr_editor *editor, lnr_node *node) {
    lnr_control control = {0};
    if (!lnr_edit_check(editor, lnr_node_blame(node, lnr_node_check(node))) ||
        !lnr_edit_check(editor, lnr_node_blame(node, lnr_control_of(node, &control))) ||
        (lnr_node_is(node, "If") && take_known_branch(editor, node))) {
        return;
    }
    LNR_EACH_SUBGRAPH (each, node) {
        if (!editor->status) {
            import_subgraph(editor, node, &control, each);
        }
    }
}

// NOLINTEND(misc-no-recursion)
