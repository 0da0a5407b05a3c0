// Keeps the names of a graph's values unique.
//
// The graph's index also holds the names in its subgraphs, so that none is made up a second time.

#include <stdio.h>

#include "builder/builder.h"

static lnr_value *holder_of(const lnr_graph *graph, const char *name) {
    return lnr_map_get(&graph->names, name, strlen(name));
}

lnr_value *lnr_graph_value(const lnr_graph *graph, const char *name) {
    lnr_value *holder = name ? holder_of(graph, name) : NULL;
    return holder && holder->graph == graph ? holder : NULL;
}

static void set_holder(lnr_graph *graph, const char *name, lnr_value *value) {
    graph->arena.exhausted |= !lnr_map_put(&graph->names, name, strlen(name), value);
}

static void move_name(lnr_value *value, const char *name) {
    if (holder_of(value->graph, value->name) == value) {
        set_holder(value->graph, value->name, NULL);
    }
    value->name = name;
    set_holder(value->graph, name, value);
}

const char *lnr_graph_make_up_name(lnr_graph *graph, const char *stem) {
    size_t capacity = strlen(stem) + sizeof "_2147483647";
    char *name = LNR_ARENA_NEW(&graph->arena, char, capacity);
    if (!name) {
        return "";
    }
    do {
        snprintf(name, capacity, "%s_%d", stem, ++graph->name_count);
    } while (holder_of(graph, name));
    return name;
}

void lnr_value_name_freely(lnr_graph *graph, lnr_value *value, const char *stem) {
    const lnr_value *holder = holder_of(graph, stem);
    bool is_free = stem[0] && (!holder || holder == value);
    move_name(value, is_free ? stem : lnr_graph_make_up_name(graph, stem[0] ? stem : "value"));
}

void lnr_value_rename(lnr_value *value, const char *name) {
    const char *copy = value ? lnr_arena_string(&value->graph->arena, name, strlen(name)) : NULL;
    if (copy) {
        move_name(value, copy);
        value->name_is_made_up = false;
    }
}

lnr_status *lnr_graph_free_name(lnr_graph *graph, const char *name) {
    lnr_value *holder = lnr_graph_value(graph, name);
    if (!name[0]) {
        return lnr_refuse("a name cannot be empty");
    }
    if (holder && !holder->name_is_made_up) {
        return lnr_refuse("the graph has a value named \"%s\" already", name);
    }
    if (holder) {
        move_name(holder, lnr_graph_make_up_name(graph, name));
    }
    return lnr_graph_status(graph);
}

void lnr_constant_adopt(lnr_value *constant, const char *name) {
    lnr_graph *graph = constant->graph;
    if (holder_of(graph, constant->name) == constant) {
        return;
    }
    if (name) {
        lnr_value_rename(constant, name);
    } else {
        move_name(constant, lnr_graph_make_up_name(graph, "constant"));
    }
    graph->weight_count += (uint64_t)lnr_view_count(&constant->constant->view);
    graph->weight_bytes += (uint64_t)lnr_view_bytes(&constant->constant->view);
}

static void pass_through_identity(lnr_graph *graph, lnr_port *port) {
    lnr_node *identity = lnr_graph_add_node(graph, NULL, "Identity", 1, 1);
    lnr_value *result = lnr_graph_add_value(graph, port->name);
    if (result) {
        result->type = port->output.value->type;
        lnr_node_set_input(identity, 0, port->output.value);
        lnr_node_set_output(identity, 0, result);
        lnr_use_set(&port->output, result);
    }
}

// A value that has one port's name already is passed on to another port through an Identity.
static void name_output(lnr_graph *graph, lnr_port *port) {
    lnr_value *value = port->output.value, *holder = holder_of(graph, port->name);
    if (!holder && holder_of(graph, value->name) == value) {
        pass_through_identity(graph, port);
    }
    holder = holder ? holder : port->output.value;
    move_name(holder, port->name);
    holder->name_is_made_up = false;
    lnr_use_set(&port->output, holder);
}

typedef void value_visitor(lnr_graph *owner, lnr_value *value);

// Visits the inputs and outputs of the nodes, some of them more than once.
static void visit_operands(lnr_graph *owner, const lnr_graph *graph, value_visitor *visit) {
    LNR_EACH_NODE (node, graph) {
        for (int i = 0; i < node->input_count + node->output_count; i++) {
            lnr_value *value = i < node->input_count ? lnr_node_input(node, i)
                                                     : node->outputs[i - node->input_count];
            if (value) {
                visit(owner, value);
            }
        }
    }
}

static void keep_name_if_free(lnr_graph *graph, lnr_value *value) {
    lnr_value_name_freely(graph, value, value->name);
}

void lnr_graph_name_values(lnr_graph *graph) {
    lnr_map_release(&graph->names);
    for (int i = 0; i < graph->input_count; i++) {
        move_name(graph->inputs[i].input, graph->inputs[i].name);
    }
    for (int i = 0; i < graph->output_count; i++) {
        name_output(graph, &graph->outputs[i]);
    }
    visit_operands(graph, graph, keep_name_if_free);
    for (int i = 0; i < graph->unused_initializers.count; i++) {
        keep_name_if_free(graph, graph->unused_initializers.items[i]);
    }
}

// Subgraphs ---------------------------------------------------------------------------------------

static void reserve_name(lnr_graph *owner, lnr_value *inner) {
    if (!holder_of(owner, inner->name)) {
        set_holder(owner, inner->name, inner);
    }
}

static void make_name_unique(lnr_graph *owner, lnr_value *inner) {
    const lnr_value *holder = holder_of(owner, inner->name);
    if (!inner->name[0] || (holder && holder != inner)) {
        inner->name = lnr_graph_make_up_name(owner, inner->name[0] ? inner->name : "value");
    }
    set_holder(owner, inner->name, inner);
    inner->extras =
        (lnr_bytes){0}; // A subgraph's are saved as they are, with the old name in them.
}

// What captures an outer value has the name of that one.
static void make_own_name_unique(lnr_graph *owner, lnr_value *inner) {
    if (inner->producer || inner->constant) {
        make_name_unique(owner, inner);
    }
}

// ONNX Runtime wants each output of a subgraph to come from a node of it, and to have its own name.
static void produce_output(lnr_graph *subgraph, lnr_port *port) {
    int port_count = 0;
    LNR_EACH_USE (use, port->output.value) {
        port_count += !use->node;
    }
    if (!port->output.value->producer || port_count > 1) {
        pass_through_identity(subgraph, port);
    }
    port->output.value->name = port->name;
}

// Nodes may go without a name, but other engines refuse two with the same.
static void drop_repeated_node_names(lnr_graph *graph) {
    lnr_map taken = {0};
    LNR_EACH_NODE (node, graph) {
        size_t length = strlen(node->name);
        if (lnr_map_get(&taken, node->name, length)) {
            node->name = "";
        } else {
            graph->arena.exhausted |= !lnr_map_put(&taken, node->name, length, node);
        }
    }
    lnr_map_release(&taken);
}

// No name may hide one of an enclosing graph, so each is made unique in the whole of `owner`.
static void rename_subgraph(lnr_graph *owner, const lnr_node *node, lnr_graph *subgraph) {
    int declared = subgraph->input_count - subgraph->capture_count;
    int first_capture = lnr_node_first_capture(node, subgraph);
    for (int i = 0; i < subgraph->input_count; i++) {
        lnr_value *input = subgraph->inputs[i].input;
        if (i < declared) {
            make_name_unique(owner, input);
        } else {
            input->name = lnr_node_input(node, first_capture + i - declared)->name;
        }
        subgraph->inputs[i].name = input->name;
    }
    for (int i = 0; i < subgraph->output_count; i++) {
        produce_output(subgraph, &subgraph->outputs[i]);
    }
    visit_operands(owner, subgraph, make_own_name_unique);
    for (int i = 0; i < subgraph->output_count; i++) {
        subgraph->outputs[i].name = subgraph->outputs[i].output.value->name;
    }
    drop_repeated_node_names(subgraph);
    owner->arena.exhausted |= subgraph->arena.exhausted;
}

static void reserve_subgraph(lnr_graph *owner, const lnr_node *node, lnr_graph *subgraph) {
    (void)node;
    visit_operands(owner, subgraph, reserve_name);
}

typedef void subgraph_visitor(lnr_graph *owner, const lnr_node *node, lnr_graph *subgraph);

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static void visit_subgraphs(lnr_graph *owner, const lnr_graph *graph, subgraph_visitor *visit) {
    LNR_EACH_NODE (node, graph) {
        LNR_EACH_SUBGRAPH (each, node) {
            visit(owner, node, each->graph);
            visit_subgraphs(owner, each->graph, visit);
        }
    }
}

void lnr_graph_reserve_inner_names(lnr_graph *graph) {
    visit_subgraphs(graph, graph, reserve_subgraph);
}

lnr_status *lnr_graph_rename(lnr_graph *graph) {
    lnr_graph_name_values(graph);
    drop_repeated_node_names(graph);
    visit_subgraphs(graph, graph, rename_subgraph);
    return lnr_graph_status(graph);
}
