// Writes a GraphProto: its nodes and their attributes, its initializers, its ports and its types.

#include "base/memory.h"
#include "format/onnx_output.h"
#include "ops/spelling.h"

// What a value is to its graph.
typedef struct role {
    const lnr_value *value;   // NULL for one that is not written.
    const char *name;         // For a captured value, that of the outer one.
    const lnr_tensor *tensor; // Its initializer.
    const lnr_port *input;
    bool is_listed; // Among the inputs that have been written.
    bool is_output;
} role;

typedef struct scope {
    lnr_onnx_output *output;
    const lnr_graph *graph;
    role *roles; // By the values' numbers, which for a loaded graph follow the order of its file.
} scope;

static const char *name_of(const scope *within, const lnr_value *value) {
    return value ? within->roles[value->id].name : "";
}

// Roles -------------------------------------------------------------------------------------------

static void enlist(role *roles, const lnr_value *value) {
    if (value && !roles[value->id].value) {
        roles[value->id] = (role){value, value->name, value->constant};
    }
}

static int declared_input_count(const lnr_graph *graph) {
    return graph->input_count - graph->capture_count;
}

static void find_roles(role *roles, const lnr_graph *graph) {
    for (int i = 0; i < graph->input_count; i++) {
        const lnr_port *port = &graph->inputs[i];
        roles[port->input->id] = (role){port->input, port->name, port->fallback, port};
    }
    for (int i = 0; i < graph->unused_initializers.count; i++) {
        enlist(roles, graph->unused_initializers.items[i]);
    }
    LNR_EACH_NODE (node, graph) {
        for (int i = 0; i < node->input_count; i++) {
            enlist(roles, lnr_node_input(node, i));
        }
        for (int i = 0; i < node->output_count; i++) {
            enlist(roles, node->outputs[i]);
        }
    }
    for (int i = 0; i < graph->output_count; i++) {
        const lnr_value *value = graph->outputs[i].output.value;
        enlist(roles, value);
        roles[value->id].is_output = true;
    }
}

// Nodes -------------------------------------------------------------------------------------------

static void put_graph(lnr_onnx_output *output, uint32_t tag, const lnr_graph *graph,
                      const scope *outer, const lnr_use *captured);

static lnr_message find_extras(lnr_onnx_output *output, const lnr_node *node, const char *name) {
    lnr_message all = lnr_onnx_extras(output, node->attribute_extras);
    for (lnr_field field; lnr_message_next(&all, &field);) {
        if (lnr_bytes_are(lnr_onnx_string(field.content, ONNX_ATTRIBUTE_NAME), name)) {
            return field.content;
        }
    }
    return lnr_onnx_extras(output, (lnr_bytes){0});
}

static bool is_sparse(const scope *within, const lnr_attribute *attribute) {
    return attribute->kind == LNR_ATTRIBUTE_TENSOR && attribute->tensor->is_sparse &&
           !within->output->for_text;
}

static void put_dims_as_strings(lnr_writer *model, const lnr_attribute *attribute) {
    for (int64_t i = 0; i < attribute->count; i++) {
        lnr_text text = {0};
        lnr_dim_append(&text, attribute->dims[i]);
        lnr_write_string(model, ONNX_ATTRIBUTE_STRINGS, text.exhausted ? "" : text.characters);
        model->exhausted |= text.exhausted;
        lnr_text_release(&text);
    }
    lnr_write_number(model, ONNX_ATTRIBUTE_TYPE, ONNX_KIND_STRINGS);
}

static void put_list(lnr_writer *model, const lnr_attribute *list) {
    for (int64_t i = 0; i < list->count; i++) {
        if (list->kind == LNR_ATTRIBUTE_FLOATS) {
            lnr_write_float(model, ONNX_ATTRIBUTE_FLOATS, list->reals[i]);
        } else if (list->kind == LNR_ATTRIBUTE_INTS) {
            lnr_write_number(model, ONNX_ATTRIBUTE_INTS, (uint64_t)list->integers[i]);
        } else {
            lnr_string item = list->strings[i];
            lnr_write_bytes(model, ONNX_ATTRIBUTE_STRINGS,
                            (lnr_bytes){(const uint8_t *)item.data, item.size});
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static void put_value(const scope *within, const lnr_attribute *attribute,
                      const lnr_use *captured) {
    lnr_onnx_output *output = within->output;
    lnr_writer *model = &output->model;
    switch (attribute->kind) {
    case LNR_ATTRIBUTE_FLOAT:
        lnr_write_float(model, ONNX_ATTRIBUTE_FLOAT, attribute->real);
        break;
    case LNR_ATTRIBUTE_INT:
        lnr_write_number(model, ONNX_ATTRIBUTE_INT, (uint64_t)attribute->integer);
        break;
    case LNR_ATTRIBUTE_STRING:
        lnr_write_string(model, ONNX_ATTRIBUTE_STRING, attribute->string);
        break;
    case LNR_ATTRIBUTE_FLOATS:
    case LNR_ATTRIBUTE_INTS:
    case LNR_ATTRIBUTE_STRINGS:
        put_list(model, attribute);
        break;
    case LNR_ATTRIBUTE_TYPE: {
        lnr_contents contents;
        lnr_dtype dtype = lnr_attribute_type(attribute, &contents);
        lnr_onnx_put_type(model, ONNX_ATTRIBUTE_TYPE_PROTO, dtype, contents);
        break;
    }
    case LNR_ATTRIBUTE_TENSOR:
        if (is_sparse(within, attribute)) {
            lnr_write_bytes(model, ONNX_ATTRIBUTE_SPARSE_TENSOR, attribute->tensor->extras);
        } else {
            lnr_onnx_put_tensor(output, ONNX_ATTRIBUTE_TENSOR, attribute->tensor, NULL);
        }
        break;
    case LNR_ATTRIBUTE_GRAPH:
        put_graph(output, ONNX_ATTRIBUTE_GRAPH, attribute->graph, within, captured);
        break;
    case LNR_ATTRIBUTE_DIMS:
        put_dims_as_strings(model, attribute);
        return;
    default:
        return;
    }
    lnr_write_number(model, ONNX_ATTRIBUTE_TYPE,
                     is_sparse(within, attribute) ? (uint64_t)ONNX_KIND_SPARSE_TENSOR
                                                  : attribute->kind);
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static void put_attribute(const scope *within, const lnr_node *node, const lnr_attribute *attribute,
                          const lnr_use *captured) {
    lnr_writer *model = &within->output->model;
    lnr_message extras = find_extras(within->output, node, attribute->name);
    // A Constant that was given a dense tensor for its sparse one is a plain Constant.
    bool densified = attribute->kind == LNR_ATTRIBUTE_TENSOR && !is_sparse(within, attribute) &&
                     lnr_node_is(node, "Constant");
    size_t start = model->size;
    lnr_write_string(model, ONNX_ATTRIBUTE_NAME, densified ? "value" : attribute->name);
    // A string with a zero in it, and a type, are whole only among the extras.
    if (!lnr_message_field(extras, ONNX_ATTRIBUTE_TYPE).tag &&
        !lnr_message_field(extras, ONNX_ATTRIBUTE_TYPE_PROTO).tag) {
        put_value(within, attribute, captured);
    }
    lnr_write_fields(model, extras, LNR_FIELD(ONNX_ATTRIBUTE_NAME));
    lnr_write_enclose(model, ONNX_NODE_ATTRIBUTE, start);
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static void put_node(const scope *within, const lnr_node *node) {
    lnr_writer *model = &within->output->model;
    size_t start = model->size;
    int input_count = node->input_count - node->capture_count;
    for (int i = 0; i < input_count; i++) {
        lnr_write_string(model, ONNX_NODE_INPUT, name_of(within, lnr_node_input(node, i)));
    }
    for (int i = 0; i < node->output_count; i++) {
        lnr_write_string(model, ONNX_NODE_OUTPUT, name_of(within, node->outputs[i]));
    }
    if (node->name && node->name[0]) {
        lnr_write_string(model, ONNX_NODE_NAME, node->name);
    }
    lnr_write_string(model, ONNX_NODE_OP_TYPE, lnr_node_op_type(node));
    const lnr_use *captured = node->inputs + input_count;
    for (int i = 0; i < node->attribute_count; i++) {
        const lnr_attribute *attribute = &node->attributes[i];
        // Checking a node gave it every default.
        if (!node->op || !within->output->for_text || !lnr_attribute_is_default(node, attribute)) {
            put_attribute(within, node, attribute, captured);
        }
        captured += attribute->kind == LNR_ATTRIBUTE_GRAPH ? attribute->graph->capture_count : 0;
    }
    if (node->domain) {
        lnr_write_string(model, ONNX_NODE_DOMAIN, node->domain);
    }
    lnr_write_raw(model, node->extras.data, node->extras.size);
    lnr_write_enclose(model, ONNX_GRAPH_NODE, start);
}

// Graphs ------------------------------------------------------------------------------------------

static void put_input(const scope *within, role *input) {
    if (!input->is_listed && input->input) {
        lnr_onnx_put_port(within->output, ONNX_GRAPH_INPUT, input->input, input->name, NULL);
    } else if (!input->is_listed && input->tensor) {
        lnr_onnx_put_value_info(within->output, ONNX_GRAPH_INPUT, input->value, input->name);
    }
    input->is_listed = true;
}

static void put_inputs(const scope *within) {
    const lnr_graph *graph = within->graph;
    bool with_constants = within->output->ir_version < ONNX_FIRST_IR_WITH_DEFAULTS;
    for (int i = 0; with_constants && i < graph->listed_inputs.count; i++) {
        put_input(within, &within->roles[graph->listed_inputs.items[i]->id]);
    }
    for (int i = 0; i < declared_input_count(graph); i++) {
        put_input(within, &within->roles[graph->inputs[i].input->id]);
    }
    for (int id = 0; with_constants && id < graph->value_count; id++) {
        if (within->roles[id].tensor) {
            put_input(within, &within->roles[id]);
        }
    }
}

// A subgraph's inferred types rest on declarations that nothing checks, and that the turns of a
// loop often belie, so there a file repeats only what was declared.
static void put_value_info(const scope *within, const role *known, bool is_main) {
    lnr_onnx_output *output = within->output;
    const lnr_value *value = known->value;
    if (!value || (known->is_listed && !known->input)) {
        return;
    }
    bool is_declared = value->extras.size > 0;
    bool is_inferred =
        value->producer && !known->is_output && value->type.dtype != LNR_UNKNOWN_DTYPE;
    if (output->for_text ? value->producer != NULL : is_main && (is_declared || is_inferred)) {
        lnr_onnx_put_value_info(output, ONNX_GRAPH_VALUE_INFO, value, known->name);
    } else if (is_declared && !output->for_text) {
        lnr_write_bytes(&output->model, ONNX_GRAPH_VALUE_INFO, value->extras);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static void put_parts(const scope *within, bool is_main) {
    lnr_onnx_output *output = within->output;
    const lnr_graph *graph = within->graph;
    const role *roles = within->roles, *end = roles + graph->value_count;
    LNR_EACH_NODE (node, graph) {
        put_node(within, node);
    }
    lnr_write_string(&output->model, ONNX_GRAPH_NAME,
                     graph->name && graph->name[0] ? graph->name : "main");
    for (const role *known = roles; known < end; known++) {
        if (known->tensor) {
            lnr_onnx_put_initializer(output, known->tensor, known->name);
        }
    }
    put_inputs(within);
    for (int i = 0; i < graph->output_count; i++) {
        const lnr_value *value = graph->outputs[i].output.value;
        lnr_onnx_put_port(output, ONNX_GRAPH_OUTPUT, &graph->outputs[i], name_of(within, value),
                          is_main ? &value->type : NULL);
    }
    for (const role *known = roles; known < end; known++) {
        put_value_info(within, known, is_main);
    }
    lnr_write_raw(&output->model, graph->extras.data, graph->extras.size);
}

// `captured` are the uses, by the node that owns the graph, of the outer values that it reads.
// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static void put_graph(lnr_onnx_output *output, uint32_t tag, const lnr_graph *graph,
                      const scope *outer, const lnr_use *captured) {
    role *roles = lnr_allocate_zeroed((size_t)graph->value_count, sizeof *roles);
    if (!roles) {
        output->model.exhausted = true;
        return;
    }
    find_roles(roles, graph);
    for (int i = 0; outer && i < graph->capture_count; i++) {
        const lnr_value *inner = graph->inputs[declared_input_count(graph) + i].input;
        roles[inner->id].name = name_of(outer, captured[i].value);
    }
    size_t start = output->model.size;
    put_parts(&(scope){output, graph, roles}, !outer);
    lnr_write_enclose(&output->model, tag, start);
    lnr_free(roles);
}

void lnr_onnx_put_graph(lnr_onnx_output *output, const lnr_graph *graph) {
    put_graph(output, ONNX_MODEL_GRAPH, graph, NULL, NULL);
}
