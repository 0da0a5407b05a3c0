// Keeps the names, strings and tensors of a graph while it is read.

#include "format/onnx_scope.h"

#include <inttypes.h>

#include "ir/packing.h"

enum { MAX_REPEATS = 1 << 24 };

const char *lnr_onnx_keep(lnr_onnx_scope *scope, lnr_bytes string) {
    const char *copy =
        lnr_arena_string(&scope->graph->arena, (const char *)string.data, string.size);
    return copy ? copy : "";
}

lnr_status *lnr_onnx_count(lnr_message message, uint32_t tag, int *count) {
    int64_t found = lnr_message_count(message, tag);
    if (found > MAX_REPEATS) {
        return lnr_fail(LNR_UNSUPPORTED, "a list has %" PRId64 " items, and the most is %d", found,
                        MAX_REPEATS);
    }
    *count = (int)found;
    return NULL;
}

// What the name of an absent input leads to.
static const lnr_value absent;

static lnr_status *bind_name(lnr_onnx_scope *scope, lnr_bytes name, const lnr_value *value) {
    if (name.size == 0) {
        return lnr_fail(LNR_INVALID_GRAPH, "an input or an initializer has no name");
    }
    if (lnr_map_get(&scope->values, name.data, name.size)) {
        return lnr_fail(LNR_INVALID_GRAPH, "\"%.*s\" is defined twice", LNR_BYTES_TEXT(name));
    }
    bool added = value && lnr_map_put(&scope->values, name.data, name.size, (void *)value);
    return added ? NULL : lnr_out_of_memory();
}

lnr_status *lnr_onnx_define(lnr_onnx_scope *scope, lnr_bytes name, lnr_value **value) {
    *value = lnr_graph_add_value(scope->graph, lnr_onnx_keep(scope, name));
    return bind_name(scope, name, *value);
}

lnr_status *lnr_onnx_define_absent(lnr_onnx_scope *scope, lnr_bytes name) {
    return bind_name(scope, name, &absent);
}

static lnr_status *capture(lnr_onnx_scope *scope, lnr_bytes name, lnr_value *outer,
                           lnr_value **inner) {
    LNR_TRY(lnr_onnx_define(scope, name, inner));
    lnr_onnx_capture *added = LNR_ARENA_NEW(&scope->graph->arena, lnr_onnx_capture, 1);
    if (!added) {
        return lnr_out_of_memory();
    }
    *added = (lnr_onnx_capture){outer, *inner};
    *(scope->last_capture ? &scope->last_capture->next : &scope->first_capture) = added;
    scope->last_capture = added;
    scope->capture_count++;
    return NULL;
}

lnr_status *lnr_onnx_resolve(lnr_onnx_scope *scope, lnr_bytes name, lnr_value **value) {
    *value = name.size ? lnr_map_get(&scope->values, name.data, name.size) : NULL;
    if (*value) {
        *value = *value == &absent ? NULL : *value;
        return NULL;
    }
    if (!scope->outer) {
        return lnr_fail(LNR_INVALID_GRAPH,
                        "\"%.*s\" is not an input, an initializer or the output of a node",
                        LNR_BYTES_TEXT(name));
    }
    lnr_value *outer;
    LNR_TRY(lnr_onnx_resolve(scope->outer, name, &outer));
    return outer ? capture(scope, name, outer, value) : NULL;
}

lnr_status *lnr_onnx_resolve_present(lnr_onnx_scope *scope, lnr_bytes name, lnr_value **value) {
    LNR_TRY(lnr_onnx_resolve(scope, name, value));
    return *value ? NULL
                  : lnr_fail(LNR_INVALID_GRAPH, "\"%.*s\" is an input that the call leaves out",
                             LNR_BYTES_TEXT(name));
}

lnr_status *lnr_onnx_read_tensor(lnr_onnx_scope *scope, lnr_message message, bool sparse,
                                 lnr_tensor **tensor) {
    *tensor = lnr_graph_add_tensor(scope->graph);
    if (!*tensor) {
        return lnr_out_of_memory();
    }
    lnr_tensor_source source = scope->model->source;
    LNR_TRY(sparse ? lnr_sparse_proto_read(message, source, *tensor)
                   : lnr_tensor_proto_read(message, source, *tensor));
    LNR_TRY(lnr_onnx_keep_tensor_extras(scope, message, sparse, *tensor));
    const lnr_view *view = &(*tensor)->view;
    uint64_t count = (uint64_t)lnr_view_count(view);
    uint64_t bytes = view->data ? (uint64_t)lnr_view_stored_bytes(view)
                                : lnr_onnx_string(message, ONNX_TENSOR_RAW_DATA).size;
    for (lnr_onnx_scope *owner = scope; owner; owner = owner->outer) {
        owner->graph->weight_count += count;
        owner->graph->weight_bytes += bytes;
    }
    return NULL;
}
