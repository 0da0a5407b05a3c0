// Replaces each call of a model's own functions by the nodes of that function.
//
// A function is read anew for every call, as a subgraph whose attribute references are filled in,
// and its nodes then move into the caller's graph.

#include "base/memory.h"
#include "format/onnx.h"
#include "format/onnx_scope.h"
#include "ir/copy.h"
#include "ops/op.h"

// A few functions that each call the next twice would stand for more nodes than memory holds.
// Each call also reads its function's constants anew, so their bytes count as nodes too.
enum { MOST_NODES = 1 << 20, NODES_PER_CALL = 8, BYTES_PER_NODE = 4096 };

// The list of functions ---------------------------------------------------------------------------

// Appends "domain.name", and on a second line the overload.
static void append_key(lnr_text *key, lnr_bytes domain, lnr_bytes name, lnr_bytes overload) {
    if (!lnr_onnx_is_standard(domain)) {
        lnr_text_append(key, "%.*s.", LNR_BYTES_TEXT(domain));
    }
    lnr_text_append(key, "%.*s\n%.*s", LNR_BYTES_TEXT(name), LNR_BYTES_TEXT(overload));
}

static lnr_status *list_function(lnr_onnx_functions *functions, lnr_message *function) {
    lnr_text key = {0};
    append_key(&key, lnr_onnx_string(*function, ONNX_FUNCTION_DOMAIN),
               lnr_onnx_string(*function, ONNX_FUNCTION_NAME),
               lnr_onnx_string(*function, ONNX_FUNCTION_OVERLOAD));
    const char *kept =
        key.exhausted ? NULL : lnr_arena_string(&functions->arena, key.characters, key.length);
    bool added = kept && lnr_map_put(&functions->by_key, kept, key.length, function);
    lnr_text_release(&key);
    return added ? NULL : lnr_out_of_memory();
}

lnr_status *lnr_onnx_list_functions(lnr_message model, lnr_onnx_functions *functions) {
    LNR_TRY(lnr_onnx_count(model, ONNX_MODEL_FUNCTION, &functions->count));
    int count = functions->count;
    if (count &&
        !(functions->each = LNR_ARENA_NEW(&functions->arena, lnr_message, (size_t)count))) {
        return lnr_out_of_memory();
    }
    lnr_field field;
    for (int i = 0; i < count && lnr_message_seek(&model, ONNX_MODEL_FUNCTION, &field); i++) {
        functions->each[i] = field.content;
        LNR_TRY(list_function(functions, &functions->each[i]));
    }
    return NULL;
}

void lnr_onnx_functions_release(lnr_onnx_functions *functions) {
    lnr_map_release(&functions->by_key);
    lnr_arena_release(&functions->arena);
}

// Gives the number, from 1, of the function that a NodeProto names, 0 for none, or -1 when memory
// has run out.
static int number_of(const lnr_onnx_functions *functions, lnr_message node) {
    lnr_text key = {0};
    append_key(&key, lnr_onnx_string(node, ONNX_NODE_DOMAIN),
               lnr_onnx_string(node, ONNX_NODE_OP_TYPE), lnr_onnx_string(node, ONNX_NODE_OVERLOAD));
    int number = -1;
    if (!key.exhausted) {
        const lnr_message *found = lnr_map_get(&functions->by_key, key.characters, key.length);
        key.characters[strcspn(key.characters, "\n")] = '\0';
        number = found && !lnr_op_find(key.characters) ? 1 + (int)(found - functions->each) : 0;
    }
    lnr_text_release(&key);
    return number;
}

lnr_status *lnr_onnx_find_function(const lnr_onnx_functions *functions, lnr_message message,
                                   lnr_node *node) {
    int number = functions->each ? number_of(functions, message) : 0;
    node->function = (int)lnr_max(number, 0);
    return number < 0 ? lnr_out_of_memory() : NULL;
}

// One call ----------------------------------------------------------------------------------------

// What the caller's subgraphs capture reaches them through inputs with these names, which end in a
// byte that UTF-8 never has.
static lnr_bytes capture_name(lnr_onnx_scope *scope, int index) {
    lnr_phrase name = {0};
    lnr_phrase_append(&name, "%d\xff", index);
    size_t length = strlen(name.text);
    const char *kept = lnr_onnx_keep(scope, (lnr_bytes){(const uint8_t *)name.text, length});
    return (lnr_bytes){(const uint8_t *)kept, strlen(kept)};
}

static lnr_status *add_input(lnr_onnx_scope *scope, lnr_bytes name, lnr_value *actual,
                             lnr_value **actuals) {
    lnr_graph *body = scope->graph;
    if (!actual) {
        return lnr_onnx_define_absent(scope, name);
    }
    actuals[body->input_count] = actual;
    return lnr_onnx_define(scope, name, &body->inputs[body->input_count++].input);
}

static lnr_status *read_inputs(lnr_onnx_scope *scope, lnr_value **actuals) {
    const lnr_node *caller = scope->call->caller;
    lnr_message function = scope->call->function;
    int given = caller->input_count - caller->capture_count, count = 0;
    for (lnr_field name; lnr_message_seek(&function, ONNX_FUNCTION_INPUT, &name); count++) {
        LNR_TRY(add_input(scope, name.content.bytes,
                          count < given ? lnr_node_input(caller, count) : NULL, actuals));
    }
    if (given > count) {
        return lnr_fail(LNR_INVALID_GRAPH, "it has %d inputs, but the function has %d", given,
                        count);
    }
    for (int i = given; i < caller->input_count; i++) {
        LNR_TRY(add_input(scope, capture_name(scope, i), lnr_node_input(caller, i), actuals));
    }
    return NULL;
}

static lnr_status *read_outputs(lnr_onnx_scope *scope) {
    const lnr_node *caller = scope->call->caller;
    lnr_message function = scope->call->function;
    lnr_graph *body = scope->graph;
    for (lnr_field name; body->output_count < caller->output_count; body->output_count++) {
        if (!lnr_message_seek(&function, ONNX_FUNCTION_OUTPUT, &name)) {
            return lnr_fail(LNR_INVALID_GRAPH, "it has %d outputs, but the function has %d",
                            caller->output_count, body->output_count);
        }
        lnr_value *value;
        LNR_TRY(lnr_onnx_resolve_present(scope, name.content.bytes, &value));
        lnr_use_set(&body->outputs[body->output_count].output, value);
    }
    return NULL;
}

static lnr_status *read_body(lnr_onnx_scope *scope, lnr_value **actuals) {
    const lnr_node *caller = scope->call->caller;
    lnr_graph *body = scope->graph;
    int64_t opset = lnr_onnx_opset_in(scope->call->function, ONNX_FUNCTION_OPSET_IMPORT);
    body->opset = opset ? opset : body->opset;
    body->inputs = LNR_ARENA_NEW(&body->arena, lnr_port, (size_t)caller->input_count);
    body->outputs = LNR_ARENA_NEW(&body->arena, lnr_port, (size_t)caller->output_count);
    LNR_TRY(lnr_graph_status(body));
    LNR_TRY(read_inputs(scope, actuals));
    LNR_TRY(lnr_onnx_read_nodes(scope, scope->call->function, ONNX_FUNCTION_NODE));
    LNR_TRY(read_outputs(scope));
    LNR_TRY(lnr_graph_status(body));
    return lnr_graph_sort(body);
}

lnr_field lnr_onnx_find_default(const lnr_onnx_call *call, const char *name) {
    lnr_field field;
    for (lnr_message rest = call->function;
         lnr_message_seek(&rest, ONNX_FUNCTION_DEFAULT, &field);) {
        lnr_bytes own = lnr_onnx_string(field.content, ONNX_ATTRIBUTE_NAME);
        if (own.size > 0 && own.size == strlen(name) && memcmp(own.data, name, own.size) == 0) {
            return field;
        }
    }
    return (lnr_field){0};
}

lnr_status *lnr_onnx_pass_attribute(lnr_onnx_scope *scope, const lnr_attribute *given,
                                    lnr_attribute *attribute, lnr_onnx_capture ***captures) {
    const char *name = attribute->name;
    *attribute = *given;
    attribute->name = name;
    LNR_TRY(lnr_attribute_copy(scope->graph, attribute));
    if (given->kind != LNR_ATTRIBUTE_GRAPH) {
        return NULL;
    }
    int first = lnr_node_first_capture(scope->call->caller, given->graph);
    for (int i = 0; i < given->graph->capture_count; i++) {
        lnr_onnx_capture *added = LNR_ARENA_NEW(&scope->graph->arena, lnr_onnx_capture, 1);
        LNR_TRY(added
                    ? lnr_onnx_resolve_present(scope, capture_name(scope, first + i), &added->outer)
                    : lnr_out_of_memory());
        **captures = added;
        *captures = &added->next;
    }
    return NULL;
}

// All calls ---------------------------------------------------------------------------------------

typedef struct inliner {
    const lnr_onnx_model *model;
    int64_t budget;
    int64_t *costs; // Of a call of each function, or 0 until that is known.
} inliner;

// For messages, a node is named after the call that it comes from.
static void qualify_names(lnr_graph *body, const lnr_node *caller) {
    LNR_EACH_NODE (node, body) {
        lnr_phrase name = {0};
        lnr_phrase_append(&name, "%s/%s", lnr_node_name(caller), lnr_node_name(node));
        const char *kept = lnr_arena_string(&body->arena, name.text, strlen(name.text));
        node->name = kept ? kept : node->name;
    }
}

// NOLINTBEGIN(misc-no-recursion): the depth is bounded.

static int64_t own_cost(lnr_message function) {
    return NODES_PER_CALL + (int64_t)function.bytes.size / BYTES_PER_NODE;
}

// The least that a call will take from the budget, so that one which cannot fit is refused before
// any of it is made. The calls in subgraphs are left to be counted as they come.
static int64_t least_cost(inliner *state, int number, int depth) {
    int64_t *known = &state->costs[number - 1];
    if (*known || depth >= LNR_ONNX_MAX_NESTING) {
        return *known;
    }
    lnr_message function = state->model->functions.each[number - 1];
    int64_t cost = *known = own_cost(function);
    for (lnr_field node; lnr_message_seek(&function, ONNX_FUNCTION_NODE, &node);) {
        int callee = number_of(&state->model->functions, node.content);
        cost += 1 + (callee > 0 ? least_cost(state, callee, depth + 1) : 0);
    }
    return *known = lnr_min(cost, MOST_NODES + 1);
}

static lnr_status *check_budget(int64_t left) {
    return left < 0
               ? lnr_fail(LNR_UNSUPPORTED, "the functions stand for more than %d nodes", MOST_NODES)
               : NULL;
}

static lnr_status *inline_calls(inliner *state, lnr_graph *graph, int depth);

static lnr_status *inline_call(inliner *state, lnr_node *caller, lnr_value **actuals, int depth) {
    if (depth >= LNR_ONNX_MAX_NESTING) {
        return lnr_fail(LNR_INVALID_GRAPH,
                        "functions call themselves, or are nested more than %d deep",
                        LNR_ONNX_MAX_NESTING);
    }
    LNR_TRY(check_budget(state->budget - least_cost(state, caller->function, depth)));
    lnr_onnx_call call = {caller, state->model->functions.each[caller->function - 1]};
    lnr_onnx_scope scope = {state->model, lnr_graph_add_subgraph(caller->graph), .depth = depth + 1,
                            .call = &call};
    lnr_status *status = scope.graph ? read_body(&scope, actuals) : lnr_out_of_memory();
    lnr_map_release(&scope.values);
    LNR_TRY(status);
    state->budget -= own_cost(call.function);
    LNR_TRY(inline_calls(state, scope.graph, depth + 1));
    qualify_names(scope.graph, caller);
    lnr_graph_inline(scope.graph, caller, actuals);
    lnr_node_give_way(caller, scope.graph);
    lnr_node_remove(caller);
    return NULL;
}

static lnr_status *inline_within(inliner *state, lnr_node *node, int depth) {
    if (node->function) {
        lnr_value **actuals = lnr_allocate_zeroed((size_t)node->input_count, sizeof(lnr_value *));
        lnr_status *status =
            actuals ? inline_call(state, node, actuals, depth) : lnr_out_of_memory();
        lnr_free((void *)actuals);
        return status;
    }
    LNR_EACH_SUBGRAPH (each, node) {
        LNR_TRY(inline_calls(state, each->graph, depth + 1));
    }
    return NULL;
}

static lnr_status *inline_calls(inliner *state, lnr_graph *graph, int depth) {
    state->budget -= depth ? graph->node_count : 0;
    LNR_TRY(check_budget(state->budget));
    LNR_EACH_NODE (node, graph) {
        lnr_status *status = inline_within(state, node, depth);
        LNR_TRY(depth ? status : lnr_node_blame(node, status));
    }
    return lnr_graph_status(graph);
}

// NOLINTEND(misc-no-recursion)

lnr_status *lnr_onnx_inline_calls(const lnr_onnx_model *model, lnr_graph *graph) {
    if (!model->functions.each) {
        return NULL;
    }
    inliner state = {model, MOST_NODES,
                     lnr_allocate_zeroed((size_t)model->functions.count, sizeof(int64_t))};
    lnr_status *status = state.costs ? inline_calls(&state, graph, 0) : lnr_out_of_memory();
    lnr_free(state.costs);
    return status;
}

// Held graphs -------------------------------------------------------------------------------------

// Appends the imports of a model or a function whose domains are not yet in `imported`.
static void add_imports(lnr_writer *model, lnr_map *imported, lnr_message owner, uint32_t tag) {
    for (lnr_field field; lnr_message_seek(&owner, tag, &field);) {
        lnr_bytes domain = lnr_onnx_string(field.content, ONNX_OPSET_DOMAIN);
        domain = lnr_onnx_is_standard(domain) ? (lnr_bytes){(const uint8_t *)"", 0} : domain;
        if (!lnr_map_get(imported, domain.data, domain.size)) {
            model->exhausted |= !lnr_map_put(imported, domain.data, domain.size, model);
            lnr_write_bytes(model, ONNX_MODEL_OPSET_IMPORT, field.content.bytes);
        }
    }
}

static lnr_status *forget_functions(lnr_graph *graph, lnr_message model) {
    lnr_writer rest = {0};
    lnr_map imported = {0};
    lnr_write_fields(&rest, model,
                     LNR_FIELD(ONNX_MODEL_FUNCTION) | LNR_FIELD(ONNX_MODEL_OPSET_IMPORT));
    add_imports(&rest, &imported, model, ONNX_MODEL_OPSET_IMPORT);
    for (lnr_field function; lnr_message_seek(&model, ONNX_MODEL_FUNCTION, &function);) {
        add_imports(&rest, &imported, function.content, ONNX_FUNCTION_OPSET_IMPORT);
    }
    lnr_map_release(&imported);
    graph->model_extras = lnr_onnx_keep_copy(&(lnr_onnx_scope){.graph = graph}, &rest);
    return lnr_graph_status(graph);
}

lnr_status *lnr_onnx_inline_functions(lnr_graph *graph) {
    lnr_wire_fault fault = {0};
    lnr_message extras = {graph->model_extras, &fault};
    lnr_onnx_model model = {graph->ir_version, {LNR_BORROWED, .densified = &(int64_t){0}}};
    lnr_status *status = lnr_onnx_list_functions(extras, &model.functions);
    status = status ? status : lnr_onnx_inline_calls(&model, graph);
    status = status || !model.functions.each ? status : forget_functions(graph, extras);
    lnr_onnx_functions_release(&model.functions);
    return status || !fault.field ? status : lnr_wire_status(&fault, extras.bytes);
}

bool lnr_onnx_outgrew_functions(const lnr_graph *graph) {
    lnr_message model = {graph->model_extras, &(lnr_wire_fault){0}};
    return lnr_message_count(model, ONNX_MODEL_FUNCTION) > 0 &&
           lnr_onnx_opset(model) != graph->opset;
}
