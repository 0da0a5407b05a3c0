// Reads a NodeProto and its attributes.

#include "format/onnx_scope.h"

// The engine's own operators trust their attributes, so no file may name one.
static const char reserved_prefix[] = "lanner.";

static const lnr_field_set interpreted_fields =
    LNR_FIELD(ONNX_NODE_INPUT) | LNR_FIELD(ONNX_NODE_OUTPUT) | LNR_FIELD(ONNX_NODE_NAME) |
    LNR_FIELD(ONNX_NODE_OP_TYPE) | LNR_FIELD(ONNX_NODE_ATTRIBUTE) | LNR_FIELD(ONNX_NODE_DOMAIN);

// ONNX's number for each kind of attribute that Lanner reads, and the field that holds its value.
static const struct attribute_type {
    uint64_t number;
    uint32_t tag;
    lnr_attribute_kind kind;
} attribute_types[] = {
    {1, ONNX_ATTRIBUTE_FLOAT, LNR_ATTRIBUTE_FLOAT},
    {2, ONNX_ATTRIBUTE_INT, LNR_ATTRIBUTE_INT},
    {3, ONNX_ATTRIBUTE_STRING, LNR_ATTRIBUTE_STRING},
    {4, ONNX_ATTRIBUTE_TENSOR, LNR_ATTRIBUTE_TENSOR},
    {5, ONNX_ATTRIBUTE_GRAPH, LNR_ATTRIBUTE_GRAPH},
    {6, ONNX_ATTRIBUTE_FLOATS, LNR_ATTRIBUTE_FLOATS},
    {7, ONNX_ATTRIBUTE_INTS, LNR_ATTRIBUTE_INTS},
    {8, ONNX_ATTRIBUTE_STRINGS, LNR_ATTRIBUTE_STRINGS},
    {13, ONNX_ATTRIBUTE_TYPE_PROTO, LNR_ATTRIBUTE_TYPE},
    {ONNX_KIND_SPARSE_TENSOR, ONNX_ATTRIBUTE_SPARSE_TENSOR, LNR_ATTRIBUTE_TENSOR},
};

static const char *read_op_name(lnr_onnx_scope *scope, lnr_message message) {
    lnr_bytes domain = lnr_onnx_string(message, ONNX_NODE_DOMAIN);
    lnr_bytes type = lnr_onnx_string(message, ONNX_NODE_OP_TYPE);
    if (lnr_onnx_is_standard(domain) || type.size == 0) {
        return lnr_onnx_keep(scope, type);
    }
    char *name = LNR_ARENA_NEW(&scope->graph->arena, char, domain.size + type.size + 2);
    if (!name) {
        return "";
    }
    memcpy(name, domain.data, domain.size);
    name[domain.size] = '.';
    memcpy(name + domain.size + 1, type.data, type.size);
    return name;
}

static lnr_status *define_outputs(lnr_onnx_scope *scope, lnr_message message, lnr_node *node) {
    lnr_field name;
    for (int i = 0; i < node->output_count && lnr_message_seek(&message, ONNX_NODE_OUTPUT, &name);
         i++) {
        if (name.content.bytes.size) {
            lnr_value *value;
            LNR_TRY(lnr_onnx_define(scope, name.content.bytes, &value));
            lnr_node_set_output(node, i, value);
        }
    }
    return NULL;
}

static lnr_status *check_op_name(const char *name) {
    if (name[0] == '\0') {
        return lnr_fail(LNR_INVALID_GRAPH, "it names no operator");
    }
    if (strncmp(name, reserved_prefix, strlen(reserved_prefix)) == 0) {
        return lnr_fail(LNR_INVALID_GRAPH, "the domain \"lanner\" is reserved for the engine");
    }
    return NULL;
}

static lnr_status *add_node(lnr_onnx_scope *scope, lnr_message message) {
    int input_count = 0, output_count = 0;
    LNR_TRY(lnr_onnx_count(message, ONNX_NODE_INPUT, &input_count));
    LNR_TRY(lnr_onnx_count(message, ONNX_NODE_OUTPUT, &output_count));
    lnr_node *node = lnr_graph_add_node(scope->graph, NULL, read_op_name(scope, message),
                                        input_count, output_count);
    if (!node || scope->graph->arena.exhausted) {
        return lnr_out_of_memory();
    }
    node->name = lnr_onnx_keep(scope, lnr_onnx_string(message, ONNX_NODE_NAME));
    lnr_field domain = lnr_message_field(message, ONNX_NODE_DOMAIN);
    node->domain = domain.tag ? lnr_onnx_keep(scope, domain.content.bytes) : NULL;
    lnr_status *status = define_outputs(scope, message, node);
    status = status ? status : check_op_name(node->op_name);
    status = status ? status : lnr_onnx_find_function(&scope->model->functions, message, node);
    return status ? lnr_node_blame(node, status) : NULL;
}

// The oldest files leave the type out, and then the field that is present tells it.
static struct attribute_type find_type(lnr_message message) {
    uint64_t number = lnr_message_field(message, ONNX_ATTRIBUTE_TYPE).bits;
    for (size_t i = 0; i < LNR_COUNT(attribute_types); i++) {
        struct attribute_type type = attribute_types[i];
        if (number ? number == type.number
                   : lnr_message_field(message, type.tag).tag ||
                         lnr_message_field(message, LNR_PACKED(type.tag)).tag) {
            return type;
        }
    }
    return (struct attribute_type){.kind = LNR_ATTRIBUTE_OTHER};
}

static const void *read_list(lnr_onnx_scope *scope, lnr_numbers numbers, size_t size,
                             int64_t *count) {
    *count = lnr_numbers_count(numbers);
    void *items = lnr_arena_allocate(&scope->graph->arena, (size_t)*count, size);
    lnr_numbers_read(numbers, items, items ? *count : 0, size);
    return items;
}

static const lnr_string *read_strings(lnr_onnx_scope *scope, lnr_message message, int64_t *count) {
    *count = lnr_message_count(message, ONNX_ATTRIBUTE_STRINGS);
    lnr_string *items = LNR_ARENA_NEW(&scope->graph->arena, lnr_string, (size_t)*count);
    lnr_field field;
    for (int64_t i = 0;
         items && i < *count && lnr_message_seek(&message, ONNX_ATTRIBUTE_STRINGS, &field); i++) {
        items[i] =
            (lnr_string){lnr_onnx_keep(scope, field.content.bytes), field.content.bytes.size};
    }
    return items;
}

static const lnr_dtype *read_type(lnr_onnx_scope *scope, lnr_message type, int64_t *count) {
    lnr_contents contents;
    lnr_dtype dtypes[1 + LNR_COUNT(contents.dtypes)] = {lnr_onnx_read_type(type, &contents)};
    memcpy(&dtypes[1], contents.dtypes, sizeof contents.dtypes);
    for (*count = 0; *count < (int64_t)LNR_COUNT(dtypes) && dtypes[*count];) {
        ++*count;
    }
    return lnr_arena_copy(&scope->graph->arena, dtypes, (size_t)*count, sizeof *dtypes);
}

// Appends what the subgraph captures to `captures`.
static lnr_status *read_subgraph(lnr_onnx_scope *scope, lnr_message message, lnr_graph **graph,
                                 lnr_onnx_capture ***captures) {
    if (scope->depth >= LNR_ONNX_MAX_NESTING) {
        return lnr_fail(LNR_UNSUPPORTED, "graphs are nested more than %d deep",
                        LNR_ONNX_MAX_NESTING);
    }
    *graph = lnr_graph_add_subgraph(scope->graph);
    if (!*graph) {
        return lnr_out_of_memory();
    }
    lnr_onnx_scope inner = {scope->model, *graph, scope, scope->depth + 1, scope->call};
    LNR_TRY(lnr_onnx_read_graph(&inner, message));
    if (inner.first_capture) {
        **captures = inner.first_capture;
        *captures = &inner.last_capture->next;
    }
    return NULL;
}

static lnr_status *read_value(lnr_onnx_scope *scope, lnr_message message, lnr_attribute *attribute,
                              lnr_onnx_capture ***captures) {
    struct attribute_type type = find_type(message);
    lnr_field field = lnr_message_field(message, type.tag);
    lnr_numbers numbers = {message, type.tag};
    attribute->kind = type.kind;
    switch (type.kind) {
    case LNR_ATTRIBUTE_FLOAT:
        memcpy(&attribute->real, &field.bits, sizeof attribute->real);
        return NULL;
    case LNR_ATTRIBUTE_INT:
        attribute->integer = (int64_t)field.bits;
        return NULL;
    case LNR_ATTRIBUTE_STRING:
        attribute->string = lnr_onnx_keep(scope, field.content.bytes);
        return NULL;
    case LNR_ATTRIBUTE_FLOATS:
        attribute->reals = read_list(scope, numbers, sizeof(float), &attribute->count);
        return NULL;
    case LNR_ATTRIBUTE_INTS:
        attribute->integers = read_list(scope, numbers, sizeof(int64_t), &attribute->count);
        return NULL;
    case LNR_ATTRIBUTE_STRINGS:
        attribute->strings = read_strings(scope, message, &attribute->count);
        return NULL;
    case LNR_ATTRIBUTE_TYPE:
        attribute->type = read_type(scope, field.content, &attribute->count);
        return NULL;
    case LNR_ATTRIBUTE_TENSOR:
        return lnr_onnx_read_tensor(scope, field.content, type.tag == ONNX_ATTRIBUTE_SPARSE_TENSOR,
                                    &attribute->tensor);
    case LNR_ATTRIBUTE_GRAPH:
        return read_subgraph(scope, field.content, &attribute->graph, captures);
    default:
        return NULL;
    }
}

// Within a function, an attribute may stand for one of the call's. If neither the caller nor the
// function gives that one, the attribute is left without a name.
static lnr_status *read_or_follow(lnr_onnx_scope *scope, lnr_message message,
                                  lnr_attribute *attribute, lnr_onnx_capture ***captures) {
    lnr_bytes reference = lnr_onnx_string(message, ONNX_ATTRIBUTE_REFERENCE);
    if (!scope->call || reference.size == 0) {
        return read_value(scope, message, attribute, captures);
    }
    const char *name = lnr_onnx_keep(scope, reference);
    const lnr_attribute *given = lnr_node_attribute(scope->call->caller, name);
    if (given) {
        return lnr_onnx_pass_attribute(scope, given, attribute, captures);
    }
    lnr_field fallback = lnr_onnx_find_default(scope->call, name);
    attribute->name = fallback.tag ? attribute->name : NULL;
    return fallback.tag ? read_value(scope, fallback.content, attribute, captures) : NULL;
}

static lnr_status *read_attributes(lnr_onnx_scope *scope, lnr_message message, lnr_node *node,
                                   lnr_map *seen, lnr_onnx_capture **captures) {
    int count = 0;
    LNR_TRY(lnr_onnx_count(message, ONNX_NODE_ATTRIBUTE, &count));
    if (count) {
        node->attributes = LNR_ARENA_NEW(&scope->graph->arena, lnr_attribute, (size_t)count);
    }
    for (lnr_field field; count-- && lnr_message_seek(&message, ONNX_NODE_ATTRIBUTE, &field);) {
        const char *name =
            lnr_onnx_keep(scope, lnr_onnx_string(field.content, ONNX_ATTRIBUTE_NAME));
        if (lnr_map_get(seen, name, strlen(name))) {
            return lnr_fail(LNR_INVALID_GRAPH, "attribute \"%s\" is given twice", name);
        }
        if (scope->graph->arena.exhausted || !lnr_map_put(seen, name, strlen(name), node)) {
            return lnr_out_of_memory();
        }
        lnr_attribute attribute = {.name = name};
        LNR_TRY(lnr_status_within(read_or_follow(scope, field.content, &attribute, &captures),
                                  "attribute \"%s\"", name));
        node->attributes[node->attribute_count] = attribute;
        node->attribute_count += attribute.name != NULL;
    }
    return NULL;
}

static lnr_field_set interpreted_fields_of(lnr_message attribute) {
    struct attribute_type type = find_type(attribute);
    lnr_bytes string = lnr_onnx_string(attribute, ONNX_ATTRIBUTE_STRING);
    // A string is read only up to a zero, and a type without its shape.
    bool cut_short =
        type.kind == LNR_ATTRIBUTE_TYPE || (string.size && memchr(string.data, '\0', string.size));
    return LNR_FIELD(ONNX_ATTRIBUTE_NAME) |
           (type.tag && !cut_short ? LNR_FIELD(ONNX_ATTRIBUTE_TYPE) | LNR_FIELD(type.tag) : 0);
}

static lnr_status *keep_extras(lnr_onnx_scope *scope, lnr_message message, lnr_node *node) {
    LNR_TRY(lnr_onnx_keep_extras(scope, LNR_ONNX_NODE, message, interpreted_fields, &node->extras));
    lnr_writer copy = {0};
    lnr_status *status = NULL;
    for (lnr_field field; !status && lnr_message_seek(&message, ONNX_NODE_ATTRIBUTE, &field);) {
        size_t start = copy.size;
        status = lnr_onnx_copy_extras(scope, &copy, LNR_ONNX_ATTRIBUTE, field.content,
                                      interpreted_fields_of(field.content));
        if (copy.size > start) {
            lnr_write_bytes(&copy, ONNX_ATTRIBUTE_NAME,
                            lnr_onnx_string(field.content, ONNX_ATTRIBUTE_NAME));
            lnr_write_enclose(&copy, ONNX_NODE_ATTRIBUTE, start);
        }
    }
    node->attribute_extras = lnr_onnx_keep_copy(scope, &copy);
    return status;
}

static void append_captured_inputs(lnr_node *node, const lnr_onnx_capture *captures) {
    int first = node->input_count, end = first;
    for (const lnr_onnx_capture *capture = captures; capture; capture = capture->next) {
        end++;
    }
    node->capture_count = end - first;
    if (captures) {
        lnr_node_set_input(node, end - 1, captures->outer); // Grows the list once for all.
    }
    for (int i = first; captures; captures = captures->next, i++) {
        lnr_node_set_input(node, i, captures->outer);
    }
}

static lnr_status *connect_node(lnr_onnx_scope *scope, lnr_message message, lnr_node *node) {
    lnr_message rest = message;
    lnr_field name;
    for (int i = 0; i < node->input_count && lnr_message_seek(&rest, ONNX_NODE_INPUT, &name); i++) {
        if (name.content.bytes.size) {
            lnr_value *value;
            LNR_TRY(lnr_onnx_resolve(scope, name.content.bytes, &value));
            lnr_node_set_input(node, i, value);
        }
    }
    lnr_map seen = {0};
    lnr_onnx_capture *captures = NULL;
    lnr_status *status = read_attributes(scope, message, node, &seen, &captures);
    lnr_map_release(&seen);
    append_captured_inputs(node, captures);
    return status || !scope->model->keeps_extras ? status : keep_extras(scope, message, node);
}

// All nodes are added, with their outputs, before any is connected to its inputs.
lnr_status *lnr_onnx_read_nodes(lnr_onnx_scope *scope, lnr_message message, uint32_t tag) {
    lnr_field field;
    for (lnr_message rest = message; lnr_message_seek(&rest, tag, &field);) {
        LNR_TRY(add_node(scope, field.content));
    }
    for (lnr_node *node = scope->graph->first; node && lnr_message_seek(&message, tag, &field);
         node = node->next) {
        LNR_TRY(lnr_node_blame(node, connect_node(scope, field.content, node)));
    }
    return NULL;
}
