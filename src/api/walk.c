// The public view of graphs: their ports, nodes and values.

#include "api/session.h"
#include "passes/passes.h"

size_t lnr_graph_input_count(const lnr_graph *graph) {
    return (size_t)(graph->input_count - graph->capture_count);
}

const lnr_port *lnr_graph_input(const lnr_graph *graph, size_t index) {
    return index < lnr_graph_input_count(graph) ? &graph->inputs[index] : NULL;
}

size_t lnr_graph_output_count(const lnr_graph *graph) {
    return (size_t)graph->output_count;
}

const lnr_port *lnr_graph_output(const lnr_graph *graph, size_t index) {
    return index < (size_t)graph->output_count ? &graph->outputs[index] : NULL;
}

int64_t lnr_graph_opset(const lnr_graph *graph) {
    return graph->opset;
}

uint64_t lnr_graph_weight_count(const lnr_graph *graph) {
    return graph->weight_count;
}

uint64_t lnr_graph_weight_bytes(const lnr_graph *graph) {
    return graph->weight_bytes;
}

const lnr_node *lnr_graph_first_node(const lnr_graph *graph) {
    return graph->first;
}

const lnr_node *lnr_node_next(const lnr_node *node) {
    return node->next;
}

const char *lnr_node_operator(const lnr_node *node) {
    return node->op_name;
}

bool lnr_node_is_supported(const lnr_node *node) {
    lnr_status *status = node->function ? NULL : lnr_node_check_version(node);
    bool is_supported = !status;
    lnr_status_free(status);
    return is_supported;
}

size_t lnr_node_input_count(const lnr_node *node) {
    return (size_t)(node->input_count - node->capture_count);
}

lnr_value *lnr_node_input_at(const lnr_node *node, size_t index) {
    return index < lnr_node_input_count(node) ? node->inputs[index].value : NULL;
}

size_t lnr_node_output_count(const lnr_node *node) {
    return (size_t)node->output_count;
}

lnr_value *lnr_node_output_at(const lnr_node *node, size_t index) {
    return index < (size_t)node->output_count ? node->outputs[index] : NULL;
}

const lnr_attribute *lnr_node_attribute_at(const lnr_node *node, size_t index) {
    return index < (size_t)node->attribute_count ? &node->attributes[index] : NULL;
}

const lnr_attribute *lnr_node_find_attribute(const lnr_node *node, const char *name) {
    return lnr_node_attribute(node, name);
}

const char *lnr_value_name(const lnr_value *value) {
    return value->name;
}

lnr_dtype lnr_value_dtype(const lnr_value *value) {
    return value->type.dtype;
}

int lnr_value_rank(const lnr_value *value) {
    return value->type.rank;
}

lnr_dim lnr_value_size(const lnr_value *value, int axis) {
    return axis >= 0 && axis < value->type.rank ? value->type.shape[axis] : lnr_dim_of(-1);
}

const lnr_node *lnr_value_producer(const lnr_value *value) {
    return value->producer;
}

// A node that reads a value twice is listed for the first of those inputs.
static bool is_first_use(const lnr_use *use) {
    const lnr_use *first = use->node->inputs;
    while (first->value != use->value) {
        first++;
    }
    return first == use;
}

size_t lnr_value_users(const lnr_value *value, const lnr_node **users, size_t capacity) {
    size_t count = 0;
    LNR_EACH_USE (use, value) {
        if (use->node && is_first_use(use) && count++ < capacity) {
            users[count - 1] = use->node;
        }
    }
    return count;
}

static const lnr_tensor *tensor_of(const lnr_value *value) {
    const lnr_graph *graph = value->graph;
    for (int i = 0; !value->constant && !value->producer && i < graph->input_count; i++) {
        if (graph->inputs[i].input == value) {
            return graph->inputs[i].fallback;
        }
    }
    return value->constant;
}

lnr_status *lnr_value_copy_tensor(const lnr_value *value, lnr_tensor **tensor) {
    LNR_REQUIRE(value);
    LNR_REQUIRE(tensor);
    const lnr_tensor *source = tensor_of(value);
    if (!source) {
        *tensor = NULL;
        return NULL;
    }
    LNR_TRY(lnr_tensor_create_like(&source->view, tensor));
    lnr_view_copy(&(*tensor)->view, &source->view);
    return NULL;
}

const char *lnr_port_name(const lnr_port *port) {
    return port->name;
}

lnr_dtype lnr_port_dtype(const lnr_port *port) {
    return port->dtype;
}

lnr_dtype lnr_port_item_dtype(const lnr_port *port, int depth) {
    const lnr_contents *contents = &port->contents;
    return (size_t)depth < LNR_COUNT(contents->dtypes) ? contents->dtypes[depth]
                                                       : LNR_UNKNOWN_DTYPE;
}

const lnr_port *lnr_port_item(const lnr_port *port) {
    return port->item;
}

int lnr_port_rank(const lnr_port *port) {
    return port->rank;
}

int64_t lnr_port_size(const lnr_port *port, int axis) {
    return axis >= 0 && axis < port->rank ? port->sizes[axis] : -1;
}

const char *lnr_port_size_name(const lnr_port *port, int axis) {
    return axis >= 0 && axis < port->rank ? port->size_names[axis] : NULL;
}

bool lnr_port_has_default(const lnr_port *port) {
    return port->fallback != NULL;
}
