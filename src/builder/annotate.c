// Infers types for a graph that must stay as it was written.
//
// Shape rules know only upgraded, checked nodes. So each node gets a twin, which goes through what
// importing does to any node, hands its types over, and is removed again.

#include "base/memory.h"
#include "builder/builder.h"
#include "ops/control.h"
#include "passes/passes.h"
#include "runtime/program.h"

// Folding -----------------------------------------------------------------------------------------

// The most operands of a node that is worth folding for the sake of a shape.
enum { MOST_FOLDED = 16, MOST_EFFORT = 1 << 16 };

static bool small_view_of(lnr_graph *graph, const lnr_type *type, lnr_view *view) {
    if (!lnr_dtype_size(type->dtype) || !lnr_type_to_view(type, view) || !lnr_view_fits(view) ||
        lnr_view_bytes(view) > LNR_SMALL_TENSOR_BYTES) {
        return false;
    }
    view->data = type->data ? (void *)type->data
                            : lnr_arena_allocate(&graph->arena, (size_t)lnr_view_bytes(view), 1);
    return view->data != NULL;
}

static bool has_numbers(const lnr_type *type) {
    bool known = lnr_type_has_elements(type);
    for (int64_t i = 0; known && !type->data && i < lnr_type_count(type); i++) {
        known = lnr_dim_is_int(type->carried[i]);
    }
    return known;
}

// Rules carry only integers, but a shape can also come from floats, as Resize's does from its
// scales.
static void fold(lnr_node *node) {
    lnr_view views[MOST_FOLDED + 1];
    const lnr_view *inputs[MOST_FOLDED] = {0}, *outputs[MOST_FOLDED] = {&views[MOST_FOLDED]};
    bool foldable = node->input_count > 0 && node->input_count <= MOST_FOLDED &&
                    node->output_count == 1 && !node->outputs[0]->type.carried &&
                    lnr_node_is_foldable(node);
    for (int i = 0; foldable && i < node->input_count; i++) {
        foldable = !node->inputs[i].value || has_numbers(&node->inputs[i].value->type);
    }
    for (int i = 0; foldable && i < node->input_count; i++) {
        const lnr_type *type = node->inputs[i].value ? &node->inputs[i].value->type : NULL;
        foldable = !type || small_view_of(node->graph, type, &views[i]);
        inputs[i] = type ? &views[i] : NULL;
        for (int64_t j = 0; foldable && type && !type->data && j < lnr_type_count(type); j++) {
            lnr_store_int(type->dtype, views[i].data, j, type->carried[j].value);
        }
    }
    if (foldable && small_view_of(node->graph, &node->outputs[0]->type, &views[MOST_FOLDED]) &&
        lnr_node_effort(node, inputs, outputs) <= MOST_EFFORT) {
        // A fault in the values, such as a division by zero, is for a run to report.
        lnr_status *status = lnr_evaluate(node, inputs, outputs);
        node->outputs[0]->type.data = status ? NULL : outputs[0]->data;
        lnr_status_free(status);
    }
}

// Nodes -------------------------------------------------------------------------------------------

// `results` gets the twin's outputs, which an upgrade may hand to other nodes.
static lnr_node *add_twin(lnr_node *node, lnr_value **results) {
    lnr_graph *graph = node->graph;
    lnr_node *twin =
        lnr_graph_add_node(graph, node, node->op_name, node->input_count, node->output_count);
    lnr_attribute *attributes = lnr_arena_copy(&graph->arena, node->attributes,
                                               (size_t)node->attribute_count, sizeof *attributes);
    if (!twin || !attributes) {
        return NULL;
    }
    twin->name = lnr_node_name(node);
    twin->opset = node->opset;
    twin->capture_count = node->capture_count;
    twin->attributes = attributes;
    twin->attribute_count = node->attribute_count;
    for (int i = 0; i < node->input_count; i++) {
        lnr_node_set_input(twin, i, lnr_node_input(node, i));
    }
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i]) {
            results[i] = lnr_graph_add_value(graph, node->outputs[i]->name);
            lnr_node_set_output(twin, i, results[i]);
        }
    }
    return twin;
}

static lnr_status *infer_twin(lnr_node *node, bool all_used, lnr_value **results) {
    lnr_node *previous = node->previous;
    lnr_node *twin = add_twin(node, results);
    LNR_TRY(lnr_graph_status(node->graph));
    for (int i = 0; i < node->output_count; i++) {
        if (results[i]) {
            // An upgrade may ask whether an output is needed.
            results[i]->use_count = all_used || node->outputs[i]->use_count > 0;
        }
    }
    LNR_TRY(lnr_node_upgrade(twin));
    for (twin = previous ? previous->next : node->graph->first; twin != node; twin = twin->next) {
        LNR_TRY(lnr_node_infer(twin));
        fold(twin);
    }
    for (int i = 0; i < node->output_count; i++) {
        if (results[i]) {
            node->outputs[i]->type = results[i]->type;
        }
    }
    return NULL;
}

lnr_status *lnr_annotate_node(lnr_node *node, bool all_used) {
    LNR_TRY(lnr_node_check_version(node));
    lnr_value **results = lnr_allocate_zeroed((size_t)node->output_count, sizeof(lnr_value *));
    if (!results) {
        return lnr_out_of_memory();
    }
    const lnr_node *previous = node->previous;
    lnr_status *status = infer_twin(node, all_used, results);
    while (node->previous != previous) {
        lnr_node_remove(node->previous);
    }
    lnr_free(results);
    return status;
}

// Graphs ------------------------------------------------------------------------------------------

// What a node tells a subgraph of an input that the file leaves without a type. A state may change
// its shape from one iteration to the next.
static lnr_type given_type(const lnr_node *node, const lnr_graph *subgraph, int index) {
    const lnr_op *op = lnr_node_find_op(node);
    lnr_type type, unknown = {.rank = LNR_UNKNOWN_RANK};
    if (!op || !(op->flags & LNR_CONTROL)) {
        return unknown;
    }
    lnr_control control;
    lnr_status *status = lnr_control_of(node, &control);
    status = status ? status : lnr_control_input_type(node, &control, subgraph, index, &type);
    if (status) {
        lnr_status_free(status); // The node's own rule reports it.
        return unknown;
    }
    if (index >= control.counters && index < control.counters + control.states) {
        type.rank = LNR_UNKNOWN_RANK;
    }
    return type;
}

// A subgraph has sizes of its own, so types reach it by the names of theirs.
static void annotate_subgraph_inputs(const lnr_node *node, lnr_graph *subgraph) {
    int declared = subgraph->input_count - subgraph->capture_count;
    int first_capture = lnr_node_first_capture(node, subgraph);
    for (int i = 0; i < subgraph->input_count; i++) {
        lnr_port port = subgraph->inputs[i];
        lnr_type given = {0};
        if (i >= declared || port.dtype == LNR_UNKNOWN_DTYPE) {
            given = i >= declared ? lnr_node_input(node, first_capture + i - declared)->type
                                  : given_type(node, subgraph, i);
            lnr_port_describe(subgraph, &port, &given);
        }
        port.input->type = lnr_port_type(subgraph, &port);
        port.input->type.data = i >= declared ? given.data : NULL;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static lnr_status *annotate_nodes(lnr_graph *graph, lnr_strictness strictness) {
    LNR_EACH_NODE (node, graph) {
        LNR_EACH_SUBGRAPH (each, node) {
            annotate_subgraph_inputs(node, each->graph);
            lnr_graph_name_values(each->graph);
            // A subgraph may be wrong for shapes that it is never run with.
            LNR_TRY(annotate_nodes(each->graph, LNR_LENIENT));
        }
        lnr_status *status = lnr_annotate_node(node, false);
        lnr_code code = lnr_status_code(status);
        if (code == LNR_OUT_OF_MEMORY ||
            (status && code != LNR_UNSUPPORTED && strictness == LNR_STRICT)) {
            return status;
        }
        lnr_status_free(status);
    }
    lnr_graph_believe_declarations(graph);
    return lnr_graph_status(graph);
}

lnr_status *lnr_annotate_graph(lnr_graph *graph, lnr_strictness strictness) {
    for (int i = 0; i < graph->input_count; i++) {
        graph->inputs[i].input->type = lnr_port_type(graph, &graph->inputs[i]);
    }
    lnr_graph_name_values(graph);
    LNR_TRY(lnr_annotate_calls(graph));
    LNR_TRY(annotate_nodes(graph, strictness));
    lnr_graph_reserve_inner_names(graph);
    return lnr_graph_status(graph);
}
