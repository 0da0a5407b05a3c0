// Reads a GraphProto: its initializers, its ports, and the order of its nodes.

#include "format/onnx.h"
#include "format/onnx_scope.h"

static const lnr_field_set interpreted_fields =
    LNR_FIELD(ONNX_GRAPH_NODE) | LNR_FIELD(ONNX_GRAPH_NAME) | LNR_FIELD(ONNX_GRAPH_INITIALIZER) |
    LNR_FIELD(ONNX_GRAPH_SPARSE_INITIALIZER) | LNR_FIELD(ONNX_GRAPH_INPUT) |
    LNR_FIELD(ONNX_GRAPH_OUTPUT) | LNR_FIELD(ONNX_GRAPH_VALUE_INFO);

static lnr_status *keep_info(lnr_onnx_scope *scope, lnr_message info, lnr_bytes *extras) {
    return lnr_onnx_keep_extras(scope, LNR_ONNX_VALUE_INFO, info, 0, extras);
}

static lnr_value *find_value(const lnr_onnx_scope *scope, lnr_bytes name) {
    return name.size ? lnr_map_get(&scope->values, name.data, name.size) : NULL;
}

static lnr_status *start_list(lnr_graph *graph, lnr_values *list, int64_t room) {
    list->items = LNR_ARENA_NEW(&graph->arena, lnr_value *, (size_t)room);
    return list->items ? NULL : lnr_out_of_memory();
}

static lnr_status *read_shape(lnr_onnx_scope *scope, lnr_message shape, lnr_port *port) {
    port->rank = 0;
    for (lnr_field dim; lnr_message_seek(&shape, ONNX_SHAPE_DIM, &dim); port->rank++) {
        if (port->rank == LNR_MAX_RANK) {
            return lnr_fail(LNR_UNSUPPORTED, "\"%s\" has more than %d axes", port->name,
                            LNR_MAX_RANK);
        }
        lnr_field size = lnr_message_field(dim.content, ONNX_DIM_VALUE);
        lnr_bytes name = lnr_onnx_string(dim.content, ONNX_DIM_PARAM);
        bool fixed = size.tag && (int64_t)size.bits >= 0;
        port->sizes[port->rank] = fixed ? (int64_t)size.bits : -1;
        port->size_names[port->rank] = !fixed && name.size ? lnr_onnx_keep(scope, name) : NULL;
        lnr_bytes meaning = lnr_onnx_string(dim.content, ONNX_DIM_DENOTATION);
        port->denotations[port->rank] =
            !fixed && meaning.size ? lnr_onnx_keep(scope, meaning) : NULL;
    }
    return NULL;
}

static lnr_message tensor_type_of(lnr_message info) {
    lnr_message type = lnr_message_field(info, ONNX_VALUE_INFO_TYPE).content;
    return lnr_message_field(type, ONNX_TYPE_TENSOR).content;
}

lnr_dtype lnr_onnx_declared_type(lnr_bytes extras, int *rank) {
    lnr_wire_fault fault = {0};
    lnr_message tensor = tensor_type_of((lnr_message){extras, &fault});
    lnr_field shape = lnr_message_field(tensor, ONNX_TENSOR_TYPE_SHAPE);
    int64_t axes = lnr_message_count(shape.content, ONNX_SHAPE_DIM);
    *rank = shape.tag && axes <= LNR_MAX_RANK ? (int)axes : LNR_UNKNOWN_RANK;
    return lnr_onnx_dtype(tensor, ONNX_TENSOR_TYPE_ELEMENT);
}

// Gives the outermost part of a type, and moves on to what that holds, if anything.
static lnr_dtype peel(lnr_message *type, lnr_dtype *key) {
    lnr_field sequence = lnr_message_field(*type, ONNX_TYPE_SEQUENCE);
    lnr_field optional = lnr_message_field(*type, ONNX_TYPE_OPTIONAL);
    lnr_field map = lnr_message_field(*type, ONNX_TYPE_MAP);
    if (sequence.tag || optional.tag) {
        *type = lnr_message_field(sequence.tag ? sequence.content : optional.content,
                                  ONNX_CONTAINER_ELEMENT)
                    .content;
        return sequence.tag ? LNR_SEQUENCE : LNR_OPTIONAL;
    }
    if (map.tag) {
        *key = lnr_onnx_dtype(map.content, ONNX_MAP_KEY);
        *type = lnr_message_field(map.content, ONNX_MAP_VALUE).content;
        return LNR_MAP;
    }
    return lnr_onnx_dtype(lnr_message_field(*type, ONNX_TYPE_TENSOR).content,
                          ONNX_TENSOR_TYPE_ELEMENT);
}

lnr_dtype lnr_onnx_read_type(lnr_message type, lnr_contents *contents) {
    enum { MOST = 1 + LNR_COUNT(contents->dtypes) };
    lnr_dtype parts[MOST + 1] = {0};
    *contents = (lnr_contents){0};
    for (int count = 0; count < MOST;) {
        lnr_dtype part = parts[count] = peel(&type, &parts[count + 1]);
        if (!lnr_dtype_in(part, LNR_CONTAINERS)) {
            memcpy(contents->dtypes, &parts[1], sizeof contents->dtypes);
            return parts[0];
        }
        count += 1 + (part == LNR_MAP);
    }
    return LNR_UNKNOWN_DTYPE;
}

static lnr_status *read_item(lnr_onnx_scope *scope, lnr_message type, lnr_port *port) {
    lnr_dtype dtype, key;
    do {
        dtype = peel(&type, &key);
    } while (dtype == LNR_SEQUENCE || dtype == LNR_OPTIONAL);
    lnr_message tensor = lnr_message_field(type, ONNX_TYPE_TENSOR).content;
    lnr_field shape = lnr_message_field(tensor, ONNX_TENSOR_TYPE_SHAPE);
    if (dtype == LNR_MAP || !shape.tag) {
        return NULL;
    }
    lnr_port *item =
        lnr_arena_copy(&scope->graph->arena, &(lnr_port){port->name, dtype}, 1, sizeof *item);
    port->item = item;
    return item ? read_shape(scope, shape.content, item) : lnr_out_of_memory();
}

static lnr_status *read_port(lnr_onnx_scope *scope, lnr_message info, lnr_port *port) {
    lnr_message tensor = tensor_type_of(info);
    lnr_field shape = lnr_message_field(tensor, ONNX_TENSOR_TYPE_SHAPE);
    *port = (lnr_port){.name = lnr_onnx_keep(scope, lnr_onnx_string(info, ONNX_VALUE_INFO_NAME)),
                       .rank = LNR_UNKNOWN_RANK};
    lnr_message type = lnr_message_field(info, ONNX_VALUE_INFO_TYPE).content;
    port->dtype = lnr_onnx_read_type(type, &port->contents);
    if (lnr_dtype_in(port->dtype, LNR_CONTAINERS)) {
        port->rank = 1;
        port->sizes[0] = port->dtype == LNR_MAP ? 2 : -1;
        LNR_TRY(read_item(scope, type, port));
    }
    LNR_TRY(keep_info(scope, info, &port->extras));
    return shape.tag ? read_shape(scope, shape.content, port) : NULL;
}

static bool is_initializer(const lnr_field *field) {
    return field->tag == ONNX_GRAPH_INITIALIZER || field->tag == ONNX_GRAPH_SPARSE_INITIALIZER;
}

static lnr_bytes initializer_name(const lnr_field *field) {
    lnr_message named = field->tag == ONNX_GRAPH_INITIALIZER
                            ? field->content
                            : lnr_message_field(field->content, ONNX_SPARSE_VALUES).content;
    return lnr_onnx_string(named, ONNX_TENSOR_NAME);
}

static lnr_status *read_initializers(lnr_onnx_scope *scope, lnr_message graph) {
    for (lnr_field field; lnr_message_next(&graph, &field);) {
        if (!is_initializer(&field)) {
            continue;
        }
        lnr_value *value;
        lnr_tensor *tensor;
        LNR_TRY(lnr_onnx_define(scope, initializer_name(&field), &value));
        bool sparse = field.tag == ONNX_GRAPH_SPARSE_INITIALIZER;
        LNR_TRY(lnr_status_within(lnr_onnx_read_tensor(scope, field.content, sparse, &tensor),
                                  "initializer \"%s\"", value->name));
        lnr_value_set_constant(value, tensor);
    }
    return NULL;
}

// A run checks a feed against its port, and has to be able to trust the default as much.
static lnr_status *set_fallback(lnr_port *port, lnr_tensor *tensor) {
    const lnr_view *view = &tensor->view;
    if (port->dtype != LNR_UNKNOWN_DTYPE && port->dtype != view->dtype) {
        return lnr_fail(LNR_INVALID_GRAPH, "input \"%s\" is %s, but its initializer is %s",
                        port->name, lnr_dtype_name(port->dtype), lnr_dtype_name(view->dtype));
    }
    bool fits = port->rank == LNR_UNKNOWN_RANK || port->rank == view->rank;
    for (int axis = 0; fits && axis < port->rank; axis++) {
        fits = port->sizes[axis] < 0 || port->sizes[axis] == view->shape[axis];
    }
    if (!fits) {
        return lnr_fail(LNR_INVALID_GRAPH,
                        "input \"%s\" is declared with another shape than its initializer's %s",
                        port->name, lnr_view_phrase(view).text);
    }
    port->dtype = view->dtype;
    port->fallback = tensor;
    return NULL;
}

static lnr_status *read_input(lnr_onnx_scope *scope, lnr_message info) {
    lnr_bytes name = lnr_onnx_string(info, ONNX_VALUE_INFO_NAME);
    lnr_value *value = find_value(scope, name);
    bool initialized = value && value->constant;
    if (initialized && scope->model->ir_version < ONNX_FIRST_IR_WITH_DEFAULTS) {
        return keep_info(scope, info, &value->extras);
    }
    lnr_port *port = &scope->graph->inputs[scope->graph->input_count++];
    LNR_TRY(read_port(scope, info, port));
    if (initialized) {
        LNR_TRY(set_fallback(port, value->constant));
        value->constant = NULL;
    } else {
        LNR_TRY(lnr_onnx_define(scope, name, &value));
    }
    value->type = (lnr_type){port->dtype, port->rank, .contents = port->contents};
    port->input = value;
    return NULL;
}

static lnr_status *read_output(lnr_onnx_scope *scope, lnr_message info) {
    lnr_port *port = &scope->graph->outputs[scope->graph->output_count++];
    lnr_value *value;
    LNR_TRY(read_port(scope, info, port));
    LNR_TRY(lnr_status_within(
        lnr_onnx_resolve_present(scope, lnr_onnx_string(info, ONNX_VALUE_INFO_NAME), &value),
        "the graph's outputs"));
    lnr_use_set(&port->output, value);
    return NULL;
}

static lnr_status *read_ports(lnr_onnx_scope *scope, lnr_message graph, uint32_t tag) {
    int count = 0;
    LNR_TRY(lnr_onnx_count(graph, tag, &count));
    lnr_port *ports = LNR_ARENA_NEW(&scope->graph->arena, lnr_port, (size_t)count);
    if (!ports) {
        return lnr_out_of_memory();
    }
    bool inputs = tag == ONNX_GRAPH_INPUT;
    *(inputs ? &scope->graph->inputs : &scope->graph->outputs) = ports;
    for (lnr_field info; count-- && lnr_message_seek(&graph, tag, &info);) {
        LNR_TRY(inputs ? read_input(scope, info.content) : read_output(scope, info.content));
    }
    return NULL;
}

static lnr_status *add_captured_inputs(lnr_onnx_scope *scope) {
    lnr_graph *graph = scope->graph;
    if (scope->capture_count == 0) {
        return NULL;
    }
    size_t declared = (size_t)graph->input_count;
    lnr_port *ports =
        LNR_ARENA_NEW(&graph->arena, lnr_port, declared + (size_t)scope->capture_count);
    if (!ports) {
        return lnr_out_of_memory();
    }
    graph->capture_count = scope->capture_count;
    graph->inputs = memcpy(ports, graph->inputs, declared * sizeof *ports);
    for (const lnr_onnx_capture *capture = scope->first_capture; capture; capture = capture->next) {
        ports[graph->input_count++] = (lnr_port){
            .name = capture->inner->name, .rank = LNR_UNKNOWN_RANK, .input = capture->inner};
    }
    return NULL;
}

static lnr_status *list_unused_initializers(lnr_onnx_scope *scope, lnr_message graph) {
    lnr_values *unused = &scope->graph->unused_initializers;
    LNR_TRY(start_list(scope->graph, unused, scope->graph->value_count));
    for (lnr_field field; lnr_message_next(&graph, &field);) {
        lnr_value *value =
            is_initializer(&field) ? find_value(scope, initializer_name(&field)) : NULL;
        if (value && value->constant && value->use_count == 0) {
            unused->items[unused->count++] = value;
        }
    }
    return NULL;
}

static lnr_status *list_inputs(lnr_onnx_scope *scope, lnr_message graph) {
    lnr_values *listed = &scope->graph->listed_inputs;
    LNR_TRY(start_list(scope->graph, listed, lnr_message_count(graph, ONNX_GRAPH_INPUT)));
    for (lnr_field info; lnr_message_seek(&graph, ONNX_GRAPH_INPUT, &info);) {
        listed->items[listed->count++] =
            find_value(scope, lnr_onnx_string(info.content, ONNX_VALUE_INFO_NAME));
    }
    return NULL;
}

static lnr_status *keep_extras(lnr_onnx_scope *scope, lnr_message graph) {
    if (scope->model->ir_version < ONNX_FIRST_IR_WITH_DEFAULTS) {
        LNR_TRY(list_inputs(scope, graph));
    }
    lnr_message rest = graph;
    for (lnr_field info; lnr_message_seek(&rest, ONNX_GRAPH_VALUE_INFO, &info);) {
        lnr_value *value = find_value(scope, lnr_onnx_string(info.content, ONNX_VALUE_INFO_NAME));
        if (value && value->extras.size == 0) {
            LNR_TRY(keep_info(scope, info.content, &value->extras));
        }
    }
    return lnr_onnx_keep_extras(scope, LNR_ONNX_GRAPH, graph, interpreted_fields,
                                &scope->graph->extras);
}

static lnr_status *read_parts(lnr_onnx_scope *scope, lnr_message message) {
    scope->graph->name = lnr_onnx_keep(scope, lnr_onnx_string(message, ONNX_GRAPH_NAME));
    scope->graph->ir_version = scope->model->ir_version;
    LNR_TRY(read_initializers(scope, message));
    LNR_TRY(read_ports(scope, message, ONNX_GRAPH_INPUT));
    LNR_TRY(lnr_onnx_read_nodes(scope, message, ONNX_GRAPH_NODE));
    LNR_TRY(read_ports(scope, message, ONNX_GRAPH_OUTPUT));
    LNR_TRY(add_captured_inputs(scope));
    LNR_TRY(list_unused_initializers(scope, message));
    LNR_TRY(scope->model->keeps_extras ? keep_extras(scope, message) : NULL);
    LNR_TRY(lnr_graph_status(scope->graph));
    return lnr_graph_sort(scope->graph);
}

lnr_status *lnr_onnx_read_graph(lnr_onnx_scope *scope, lnr_message message) {
    lnr_status *status = read_parts(scope, message);
    lnr_map_release(&scope->values);
    return status;
}
