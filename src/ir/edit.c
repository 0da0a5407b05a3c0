// Edits to a graph's nodes and values. Each keeps the lists of uses right, in constant time.

#include "ir/graph.h"

lnr_value *lnr_graph_add_value(lnr_graph *graph, const char *name) {
    lnr_value *value = LNR_ARENA_NEW(&graph->arena, lnr_value, 1);
    if (value) {
        value->graph = graph;
        value->name = name;
        value->type.rank = LNR_UNKNOWN_RANK;
        value->id = graph->value_count++;
    }
    return value;
}

lnr_value *lnr_graph_add_constant(lnr_graph *graph, lnr_dtype dtype, int rank, const int64_t *shape,
                                  const void *data) {
    lnr_tensor *tensor = lnr_graph_add_tensor(graph);
    if (!tensor) {
        return NULL;
    }
    lnr_status *status = lnr_tensor_describe(tensor, dtype, rank, shape);
    if (status || (status = lnr_tensor_allocate(tensor))) {
        lnr_status_free(status);
        graph->arena.exhausted = true;
        return NULL;
    }
    size_t bytes = (size_t)lnr_view_bytes(&tensor->view);
    if (data) {
        memcpy(tensor->view.data, data, bytes);
    } else {
        memset(tensor->view.data, 0, bytes);
    }
    lnr_value *value = lnr_graph_add_value(graph, "constant");
    lnr_value_set_constant(value, tensor);
    return value;
}

static void leave_producer(lnr_value *value) {
    for (int i = 0; value->producer; i++) {
        if (value->producer->outputs[i] == value) {
            value->producer->outputs[i] = NULL;
            value->producer = NULL;
        }
    }
}

void lnr_value_set_constant(lnr_value *value, lnr_tensor *tensor) {
    if (!value || !tensor) {
        return;
    }
    leave_producer(value);
    value->constant = tensor;
    lnr_type_of_view(&value->type, &tensor->view);
    if (lnr_view_bytes(&tensor->view) <= LNR_SMALL_TENSOR_BYTES) {
        value->type.data = tensor->view.data;
    }
}

void lnr_use_set(lnr_use *use, lnr_value *value) {
    if (use->value) {
        *(use->previous ? &use->previous->next : &use->value->uses) = use->next;
        if (use->next) {
            use->next->previous = use->previous;
        }
        use->value->use_count--;
    }
    *use = (lnr_use){value, use->node, NULL, value ? value->uses : NULL};
    if (value) {
        if (value->uses) {
            value->uses->previous = use;
        }
        value->uses = use;
        value->use_count++;
    }
}

void lnr_value_replace(lnr_value *old, lnr_value *replacement) {
    while (old && replacement && old != replacement && old->uses) {
        lnr_use_set(old->uses, replacement);
    }
}

static lnr_use *make_inputs(lnr_node *node, int count) {
    lnr_use *inputs = LNR_ARENA_NEW(&node->graph->arena, lnr_use, (size_t)count);
    for (int i = 0; inputs && i < count; i++) {
        inputs[i].node = node;
    }
    return inputs;
}

static void link_node(lnr_node *node, lnr_node *before) {
    lnr_graph *graph = node->graph;
    node->next = before;
    node->previous = before ? before->previous : graph->last;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(before ? &before->previous : &graph->last) = node;
}

// The node keeps its own links, so that a walk that stands on it can go on.
static void unlink_node(const lnr_node *node) {
    *(node->previous ? &node->previous->next : &node->graph->first) = node->next;
    *(node->next ? &node->next->previous : &node->graph->last) = node->previous;
}

void lnr_node_move(lnr_node *node, lnr_node *before) {
    unlink_node(node);
    link_node(node, before);
}

lnr_node *lnr_graph_add_node(lnr_graph *graph, lnr_node *before, const char *op_name,
                             int input_count, int output_count) {
    lnr_node *node = LNR_ARENA_NEW(&graph->arena, lnr_node, 1);
    if (!node) {
        return NULL;
    }
    node->graph = graph;
    node->inputs = make_inputs(node, input_count);
    node->outputs = LNR_ARENA_NEW(&graph->arena, lnr_value *, (size_t)output_count);
    if (!node->inputs || !node->outputs) {
        return NULL;
    }
    node->name = before ? before->name : "";
    node->op_name = op_name;
    node->origin = before ? before->origin : op_name;
    node->was_float16 = before && before->was_float16;
    node->input_count = input_count;
    node->output_count = output_count;
    node->id = graph->node_count++;
    lnr_trail_add(&graph->newest, node);
    link_node(node, before);
    return node;
}

void lnr_node_set_input(lnr_node *node, int index, lnr_value *value) {
    if (!node || (index >= node->input_count && !value)) {
        return;
    }
    if (index >= node->input_count) {
        lnr_use *longer = make_inputs(node, index + 1);
        if (!longer) {
            return;
        }
        for (int i = 0; i < node->input_count; i++) {
            lnr_use_set(&longer[i], node->inputs[i].value);
            lnr_use_set(&node->inputs[i], NULL);
        }
        node->inputs = longer;
        node->input_count = index + 1;
    }
    lnr_use_set(&node->inputs[index], value);
}

void lnr_node_set_output(lnr_node *node, int index, lnr_value *value) {
    if (!node) {
        return;
    }
    if (node->outputs[index]) {
        node->outputs[index]->producer = NULL;
    }
    if (value) {
        leave_producer(value);
        value->producer = node;
    }
    node->outputs[index] = value;
}

void lnr_node_remove(lnr_node *node) {
    if (!node || node->removed) {
        return;
    }
    for (int i = 0; i < node->input_count; i++) {
        lnr_use_set(&node->inputs[i], NULL);
    }
    for (int i = 0; i < node->output_count; i++) {
        lnr_node_set_output(node, i, NULL);
    }
    unlink_node(node);
    node->removed = true;
}

static void rehome(lnr_graph *graph, lnr_value *value) {
    if (value && value->graph != graph) {
        value->graph = graph;
        value->id = graph->value_count++;
    }
}

void lnr_graph_inline(lnr_graph *subgraph, lnr_node *before, lnr_value *const *inputs) {
    lnr_graph *graph = before->graph;
    for (int i = 0; i < subgraph->input_count; i++) {
        lnr_value_replace(subgraph->inputs[i].input, inputs[i]);
    }
    for (int i = 0; i < subgraph->output_count; i++) {
        rehome(graph, subgraph->outputs[i].output.value);
    }
    for (lnr_node *node = subgraph->first; node; node = node->next) {
        node->opset = (int)lnr_node_opset(node);
        node->graph = graph;
        node->id = graph->node_count++;
        for (int i = 0; i < node->input_count; i++) {
            rehome(graph, node->inputs[i].value);
        }
        for (int i = 0; i < node->output_count; i++) {
            rehome(graph, node->outputs[i]);
        }
    }
    if (subgraph->first) {
        subgraph->first->previous = before->previous;
        *(before->previous ? &before->previous->next : &graph->first) = subgraph->first;
        subgraph->last->next = before;
        before->previous = subgraph->last;
    }
    subgraph->first = subgraph->last = NULL;
}

void lnr_node_give_way(lnr_node *node, lnr_graph *subgraph) {
    for (int i = 0; i < subgraph->output_count; i++) {
        lnr_value_replace(node->outputs[i], subgraph->outputs[i].output.value);
        lnr_use_set(&subgraph->outputs[i].output, NULL);
    }
}

int lnr_node_first_capture(const lnr_node *node, const lnr_graph *subgraph) {
    int first = node->input_count - node->capture_count;
    for (const lnr_attribute *each = node->attributes;
         each->kind != LNR_ATTRIBUTE_GRAPH || each->graph != subgraph; each++) {
        first += each->kind == LNR_ATTRIBUTE_GRAPH ? each->graph->capture_count : 0;
    }
    return first;
}

const lnr_attribute *lnr_node_next_subgraph(const lnr_node *node, const lnr_attribute *previous) {
    for (int i = previous ? (int)(previous - node->attributes) + 1 : 0; i < node->attribute_count;
         i++) {
        if (node->attributes[i].kind == LNR_ATTRIBUTE_GRAPH) {
            return &node->attributes[i];
        }
    }
    return NULL;
}

void lnr_trail_add(lnr_trail *trail, lnr_node *node) {
    lnr_node **oldest = &trail->nodes[trail->count++ % LNR_TRAIL_LENGTH];
    if (*oldest && (*oldest)->ahead != node) {
        (*oldest)->ahead = node;
    }
    *oldest = node;
}

lnr_node *lnr_node_following(const lnr_node *node) {
    if (node->ahead) { // What every pass reads may straddle two lines.
        __builtin_prefetch(node->ahead);
        __builtin_prefetch(&node->ahead->removed);
    }
    lnr_node *next = node->next;
    while (next && next->removed) {
        next = next->next;
    }
    return next;
}

const char *lnr_node_name(const lnr_node *node) {
    const lnr_value *output = lnr_node_output(node, 0);
    return (node->name && node->name[0]) || !output ? node->name : output->name;
}

lnr_status *lnr_node_blame(const lnr_node *node, lnr_status *status) {
    if (!status) {
        return NULL;
    }
    return lnr_status_within(status, "node \"%s\" (%s%s)", lnr_node_name(node), node->origin,
                             node->channels_last ? ", run with axis 1 moved last" : "");
}
