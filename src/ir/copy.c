// Copies graphs. Running out of memory marks the target, as any edit does.

#include "ir/copy.h"

#include "base/memory.h"
#include "ir/packing.h"

static const char *copy_string(lnr_graph *graph, const char *text) {
    const char *copy = text ? lnr_arena_string(&graph->arena, text, strlen(text)) : NULL;
    return text && !copy ? "" : copy;
}

static lnr_bytes copy_bytes(lnr_graph *graph, lnr_bytes bytes) {
    const uint8_t *copy =
        bytes.size ? lnr_arena_copy(&graph->arena, bytes.data, bytes.size, 1) : NULL;
    return (lnr_bytes){copy, copy ? bytes.size : 0};
}

// A small tensor is copied at once, because types point at its elements.
// NOLINTNEXTLINE(misc-no-recursion): an encoding has none of its own.
static lnr_tensor *copy_tensor(lnr_graph *graph, const lnr_tensor *tensor) {
    lnr_tensor *copy = tensor ? lnr_graph_add_tensor(graph) : NULL;
    if (!copy) {
        return NULL;
    }
    *copy = *tensor;
    copy->storage = LNR_BORROWED;
    copy->pointees = NULL;
    copy->extras = copy_bytes(graph, tensor->extras);
    copy->encoded = copy_tensor(graph, tensor->encoded);
    int64_t bytes = lnr_view_bytes(&copy->view);
    lnr_status *status = bytes <= LNR_SMALL_TENSOR_BYTES ? lnr_tensor_own(copy) : NULL;
    graph->arena.exhausted |= status != NULL;
    lnr_status_free(status);
    graph->weight_count += (uint64_t)lnr_view_count(&copy->view);
    graph->weight_bytes += (uint64_t)lnr_view_stored_bytes(&tensor->view);
    return copy;
}

static lnr_value *new_value_like(lnr_graph *graph, const lnr_value *value) {
    lnr_value *copy = lnr_graph_add_value(graph, copy_string(graph, value->name));
    if (copy) {
        copy->name_is_made_up = value->name_is_made_up;
        copy->extras = copy_bytes(graph, value->extras);
    }
    return copy;
}

// Only a constant can be met here for the first time.
static lnr_value *copy_of(lnr_copier *copier, const lnr_value *value) {
    if (value && !copier->values[value->id]) {
        copier->values[value->id] = new_value_like(copier->target, value);
        lnr_value_set_constant(copier->values[value->id],
                               copy_tensor(copier->target, value->constant));
    }
    return value ? copier->values[value->id] : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): an item has none of its own.
static void copy_port(lnr_graph *graph, const lnr_port *port, lnr_port *copy) {
    *copy = (lnr_port){copy_string(graph, port->name), port->dtype, port->rank};
    for (int axis = 0; axis < port->rank; axis++) {
        copy->sizes[axis] = port->sizes[axis];
        copy->size_names[axis] = copy_string(graph, port->size_names[axis]);
        copy->denotations[axis] = copy_string(graph, port->denotations[axis]);
    }
    copy->contents = port->contents;
    lnr_port *item = port->item ? LNR_ARENA_NEW(&graph->arena, lnr_port, 1) : NULL;
    if (item) {
        copy_port(graph, port->item, item);
        copy->item = item;
    }
    copy->fallback = copy_tensor(graph, port->fallback);
    copy->extras = copy_bytes(graph, port->extras);
}

void lnr_copy_input(lnr_copier *copier, const lnr_port *port) {
    lnr_graph *graph = copier->target;
    lnr_port *copy = &graph->inputs[graph->input_count++];
    copy_port(graph, port, copy);
    copy->input = copier->values[port->input->id] = lnr_graph_add_value(graph, copy->name);
    if (copy->input) {
        copy->input->type = (lnr_type){port->dtype, port->rank, .contents = port->contents};
        copy->input->extras = copy_bytes(graph, port->input->extras);
    }
}

void lnr_copy_output(lnr_copier *copier, const lnr_port *port) {
    lnr_port *copy = &copier->target->outputs[copier->target->output_count++];
    copy_port(copier->target, port, copy);
    lnr_use_set(&copy->output, copy_of(copier, port->output.value));
}

lnr_status *lnr_copier_start(lnr_copier *copier, int input_count, int output_count) {
    const lnr_graph *source = copier->source;
    lnr_graph *target = copier->target;
    target->opset = source->opset;
    target->ir_version = source->ir_version;
    target->name = copy_string(target, source->name);
    target->name_count = source->name_count;
    target->capture_count = source->capture_count;
    target->extras = copy_bytes(target, source->extras);
    target->model_extras = copy_bytes(target, source->model_extras);
    target->inputs = LNR_ARENA_NEW(&target->arena, lnr_port, (size_t)input_count);
    target->outputs = LNR_ARENA_NEW(&target->arena, lnr_port, (size_t)output_count);
    copier->values = lnr_allocate_zeroed((size_t)source->value_count, sizeof(lnr_value *));
    return copier->values ? lnr_graph_status(target) : lnr_out_of_memory();
}

// One that has found a use since it was loaded is a constant like any other.
static void copy_unused_initializers(lnr_copier *copier) {
    lnr_values unused = copier->source->unused_initializers;
    lnr_values *copies = &copier->target->unused_initializers;
    copies->items = LNR_ARENA_NEW(&copier->target->arena, lnr_value *, (size_t)unused.count);
    for (int i = 0; copies->items && i < unused.count; i++) {
        if (unused.items[i]->use_count == 0) {
            copies->items[copies->count++] = copy_of(copier, unused.items[i]);
        }
    }
}

// NOLINTBEGIN(misc-no-recursion): the reader bounds the nesting.

static lnr_status *copy_contents(lnr_copier *copier) {
    const lnr_graph *source = copier->source;
    LNR_TRY(lnr_copier_start(copier, source->input_count, source->output_count));
    for (int i = 0; i < source->input_count; i++) {
        lnr_copy_input(copier, &source->inputs[i]);
    }
    LNR_EACH_NODE (node, source) {
        LNR_TRY(lnr_copy_node(copier, node));
    }
    for (int i = 0; i < source->output_count; i++) {
        lnr_copy_output(copier, &source->outputs[i]);
    }
    copy_unused_initializers(copier);
    return lnr_graph_status(copier->target);
}

static lnr_status *copy_into(const lnr_graph *source, lnr_graph *target) {
    lnr_copier copier = {source, target};
    lnr_status *status = target ? copy_contents(&copier) : lnr_out_of_memory();
    lnr_free(copier.values);
    return status;
}

lnr_status *lnr_attribute_copy(lnr_graph *graph, lnr_attribute *attribute) {
    size_t count = (size_t)attribute->count;
    const lnr_graph *subgraph = attribute->graph;
    attribute->name = copy_string(graph, attribute->name);
    switch (attribute->kind) {
    case LNR_ATTRIBUTE_STRING:
        attribute->string = copy_string(graph, attribute->string);
        break;
    case LNR_ATTRIBUTE_TENSOR:
        attribute->tensor = copy_tensor(graph, attribute->tensor);
        break;
    case LNR_ATTRIBUTE_GRAPH:
        attribute->graph = lnr_graph_add_subgraph(graph);
        return copy_into(subgraph, attribute->graph);
    case LNR_ATTRIBUTE_FLOATS:
        attribute->reals = lnr_arena_copy(&graph->arena, attribute->reals, count, sizeof(float));
        break;
    case LNR_ATTRIBUTE_INTS:
        attribute->integers =
            lnr_arena_copy(&graph->arena, attribute->integers, count, sizeof(int64_t));
        break;
    case LNR_ATTRIBUTE_STRINGS:
        attribute->strings = lnr_strings_copy(&graph->arena, attribute->strings, attribute->count);
        break;
    case LNR_ATTRIBUTE_TYPE:
        attribute->type = lnr_arena_copy(&graph->arena, attribute->type, count, sizeof(lnr_dtype));
        break;
    case LNR_ATTRIBUTE_DIMS:
        attribute->dims = lnr_arena_copy(&graph->arena, attribute->dims, count, sizeof(lnr_dim));
        break;
    default:
        break;
    }
    return lnr_graph_status(graph);
}

lnr_status *lnr_copy_node(lnr_copier *copier, const lnr_node *node) {
    lnr_graph *graph = copier->target;
    lnr_node *copy = lnr_graph_add_node(graph, NULL, copy_string(graph, node->op_name),
                                        node->input_count, node->output_count);
    lnr_attribute *attributes = lnr_arena_copy(&graph->arena, node->attributes,
                                               (size_t)node->attribute_count, sizeof *attributes);
    if (!copy || !attributes) {
        return lnr_out_of_memory();
    }
    copy->name = copy_string(graph, node->name);
    copy->opset = node->opset;
    copy->function = node->function;
    copy->op = node->has_user_op ? node->op : NULL;
    copy->has_user_op = node->has_user_op;
    copy->domain = copy_string(graph, node->domain);
    copy->capture_count = node->capture_count;
    copy->extras = copy_bytes(graph, node->extras);
    copy->attribute_extras = copy_bytes(graph, node->attribute_extras);
    copy->attributes = attributes;
    for (; copy->attribute_count < node->attribute_count; copy->attribute_count++) {
        LNR_TRY(lnr_attribute_copy(graph, &attributes[copy->attribute_count]));
    }
    for (int i = 0; i < node->input_count; i++) {
        lnr_node_set_input(copy, i, copy_of(copier, lnr_node_input(node, i)));
    }
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i]) {
            lnr_node_set_output(copy, i, new_value_like(graph, node->outputs[i]));
            lnr_value **known = &copier->values[node->outputs[i]->id];
            *known = *known ? *known : copy->outputs[i];
        }
    }
    return lnr_graph_status(graph);
}

// NOLINTEND(misc-no-recursion)

lnr_status *lnr_graph_copy(const lnr_graph *graph, lnr_graph **copy) {
    lnr_graph *made;
    LNR_TRY(lnr_graph_create(&made));
    return lnr_graph_hand_over(copy_into(graph, made), made, copy);
}
