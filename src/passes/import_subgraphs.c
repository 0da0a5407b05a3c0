// Takes the subgraphs of a control-flow node through the passes, knowing what the node gives them.
//
// An If whose condition is known becomes the nodes of that branch. Otherwise each constant that a
// subgraph captures moves into it, where it can be folded and packed, and its other inputs take the
// types of what they are given. Two things could make those too narrow, and trials on a copy find
// both: a state whose shape changes from one iteration to the next, and a branch that is wrong for
// shapes with which it is never taken.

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

// The outer graph may let go of elements that it owns, so those are moved, or else copied.
static lnr_status *hand_down(lnr_value *outer, lnr_value *inner) {
    lnr_tensor *source = outer->constant, *tensor = lnr_graph_add_tensor(inner->graph);
    if (!tensor) {
        return lnr_out_of_memory();
    }
    *tensor = (lnr_tensor){source->view, source->storage};
    if (source->storage == LNR_OWNED && outer->use_count == 1) {
        tensor->pointees = source->pointees;
        *source = (lnr_tensor){0};
    } else if (source->storage == LNR_OWNED) {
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

static void sink_constants(lnr_editor *editor, lnr_node *node, lnr_graph *subgraph) {
    int first = lnr_node_first_capture(node, subgraph), count = subgraph->capture_count, kept = 0;
    lnr_port *ports = subgraph->inputs + subgraph->input_count - count;
    for (int i = 0; first + i < node->input_count; i++) {
        lnr_value *outer = lnr_node_input(node, first + i);
        // A file should hold large weights once, however many subgraphs read them.
        if (i < count && outer->constant && (!editor->for_saving || outer->type.data)) {
            lnr_edit_check(editor, hand_down(outer, ports[i].input));
            lnr_edit_clear_input(editor, node, first + i);
            continue;
        }
        if (i < count) {
            ports[kept] = ports[i];
        }
        lnr_node_set_input(node, first + i, NULL);
        lnr_node_set_input(node, first + kept++, outer);
    }
    int sunk = node->input_count - first - kept;
    node->input_count -= sunk;
    node->capture_count -= sunk;
    subgraph->input_count -= sunk;
    subgraph->capture_count -= sunk;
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

// Imports a copy, and widens the states' ports by what that shows. Returns whether they all held.
static bool try_types(lnr_editor *editor, const lnr_control *control, lnr_graph *subgraph) {
    lnr_graph *copy;
    if (!lnr_edit_check(editor, lnr_graph_copy(subgraph, &copy))) {
        return true;
    }
    lnr_status *status = lnr_passes_run_within(editor, copy, true);
    bool held = true;
    for (int i = 0; !status && i < control->states; i++) {
        const lnr_value *next = copy->outputs[control->conditions + i].output.value;
        held &= !widen(&subgraph->inputs[control->counters + i], &next->type);
    }
    lnr_graph_free(copy);
    if (lnr_status_code(status) == LNR_OUT_OF_MEMORY) {
        lnr_edit_check(editor, status);
    } else if (status) {
        lnr_status_free(status);
        forget_shapes(subgraph->inputs + control->counters,
                      subgraph->input_count - control->counters);
    }
    return held;
}

static void import_subgraph(lnr_editor *editor, lnr_node *node, const lnr_control *control,
                            const lnr_attribute *attribute) {
    lnr_graph *subgraph = attribute->graph;
    lnr_graph_drop_unused_initializers(subgraph);
    sink_constants(editor, node, subgraph);
    if (!lnr_edit_check(editor,
                        lnr_node_blame(node, assume_first_iteration(node, control, subgraph)))) {
        return;
    }
    bool settled = false;
    for (int i = 0; !settled && i < MOST_TRIALS && editor->depth < DEEPEST_TRIAL; i++) {
        settled = try_types(editor, control, subgraph);
    }
    if (!settled) {
        int count = editor->depth < DEEPEST_TRIAL ? control->states
                                                  : subgraph->input_count - control->counters;
        forget_shapes(subgraph->inputs + control->counters, count);
    }
    if (!editor->status) {
        lnr_status *status = lnr_passes_run_within(editor, subgraph, editor->on_trial);
        lnr_edit_check(editor,
                       lnr_node_blame(node, lnr_status_within(status, "%s", attribute->name)));
    }
}

void lnr_import_subgraphs(lnr_editor *editor, lnr_node *node) {
    lnr_control control = {0};
    if (!lnr_edit_check(editor, lnr_node_blame(node, lnr_control_of(node, &control))) ||
        (lnr_node_is(node, "If") && take_known_branch(editor, node))) {
        return;
    }
    for (int i = 0; i < node->attribute_count && !editor->status; i++) {
        if (node->attributes[i].kind == LNR_ATTRIBUTE_GRAPH) {
            import_subgraph(editor, node, &control, &node->attributes[i]);
        }
    }
}

// NOLINTEND(misc-no-recursion)
