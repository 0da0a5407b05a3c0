// Keeps the fields of a model that Lanner does not interpret, so that saving loses none.

#include "format/onnx_scope.h"

// Protobuf's own libraries stop here too.
enum { MAX_DEPTH = 100 };

// Every path on which a message can hold a tensor.
static const struct nesting {
    lnr_onnx_kind outer;
    uint32_t tag;
    lnr_onnx_kind inner;
} nestings[] = {
    {LNR_ONNX_MODEL, ONNX_MODEL_FUNCTION, LNR_ONNX_FUNCTION},
    {LNR_ONNX_MODEL, ONNX_MODEL_TRAINING, LNR_ONNX_TRAINING},
    {LNR_ONNX_FUNCTION, ONNX_FUNCTION_NODE, LNR_ONNX_NODE},
    {LNR_ONNX_FUNCTION, ONNX_FUNCTION_DEFAULT, LNR_ONNX_ATTRIBUTE},
    {LNR_ONNX_TRAINING, ONNX_TRAINING_INITIALIZATION, LNR_ONNX_GRAPH},
    {LNR_ONNX_TRAINING, ONNX_TRAINING_ALGORITHM, LNR_ONNX_GRAPH},
    {LNR_ONNX_GRAPH, ONNX_GRAPH_NODE, LNR_ONNX_NODE},
    {LNR_ONNX_GRAPH, ONNX_GRAPH_INITIALIZER, LNR_ONNX_TENSOR},
    {LNR_ONNX_GRAPH, ONNX_GRAPH_SPARSE_INITIALIZER, LNR_ONNX_SPARSE},
    {LNR_ONNX_NODE, ONNX_NODE_ATTRIBUTE, LNR_ONNX_ATTRIBUTE},
    {LNR_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_TENSOR, LNR_ONNX_TENSOR},
    {LNR_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_TENSORS, LNR_ONNX_TENSOR},
    {LNR_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_GRAPH, LNR_ONNX_GRAPH},
    {LNR_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_GRAPHS, LNR_ONNX_GRAPH},
    {LNR_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_SPARSE_TENSOR, LNR_ONNX_SPARSE},
    {LNR_ONNX_ATTRIBUTE, ONNX_ATTRIBUTE_SPARSE_TENSORS, LNR_ONNX_SPARSE},
    {LNR_ONNX_SPARSE, ONNX_SPARSE_VALUES, LNR_ONNX_TENSOR},
    {LNR_ONNX_SPARSE, ONNX_SPARSE_INDICES, LNR_ONNX_TENSOR},
};

static const lnr_field_set external_fields =
    LNR_FIELD(ONNX_TENSOR_IS_EXTERNAL) | LNR_FIELD(ONNX_TENSOR_EXTERNAL_DATA);

static const struct nesting *find_nesting(lnr_onnx_kind outer, uint32_t tag) {
    for (size_t i = 0; i < LNR_COUNT(nestings); i++) {
        if (nestings[i].outer == outer && nestings[i].tag == tag) {
            return &nestings[i];
        }
    }
    return NULL;
}

// A reference to another file would lead nowhere once the model is saved somewhere else.
static lnr_status *copy_tensor(const lnr_onnx_model *model, lnr_writer *copy, lnr_message tensor) {
    if (!lnr_message_field(tensor, ONNX_TENSOR_IS_EXTERNAL).bits) {
        lnr_write_fields(copy, tensor, 0);
        return NULL;
    }
    lnr_tensor encoded = {0};
    lnr_status *status = lnr_tensor_proto_read_encoded(tensor, model->source, &encoded);
    if (!status) {
        lnr_write_fields(copy, tensor, external_fields);
        lnr_write_bytes(copy, ONNX_TENSOR_RAW_DATA,
                        (lnr_bytes){encoded.view.data, (size_t)lnr_view_bytes(&encoded.view)});
    }
    lnr_tensor_drop(&encoded);
    return status;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH.
static lnr_status *copy_fields(const lnr_onnx_model *model, lnr_writer *copy, lnr_onnx_kind kind,
                               lnr_message message, lnr_field_set except, int depth) {
    if (depth == MAX_DEPTH) {
        return lnr_fail(LNR_UNSUPPORTED, "messages are nested more than %d deep", MAX_DEPTH);
    }
    for (lnr_field field; lnr_message_next(&message, &field);) {
        if (lnr_field_in(field.tag, except)) {
            continue;
        }
        const struct nesting *nesting = find_nesting(kind, field.tag);
        if (!nesting) {
            lnr_write_field(copy, &field);
            continue;
        }
        size_t start = copy->size;
        LNR_TRY(nesting->inner == LNR_ONNX_TENSOR
                    ? copy_tensor(model, copy, field.content)
                    : copy_fields(model, copy, nesting->inner, field.content, 0, depth + 1));
        lnr_write_enclose(copy, field.tag, start);
    }
    return NULL;
}

lnr_status *lnr_onnx_copy_extras(lnr_onnx_scope *scope, lnr_writer *copy, lnr_onnx_kind kind,
                                 lnr_message message, lnr_field_set interpreted) {
    return scope->model->keeps_extras
               ? copy_fields(scope->model, copy, kind, message, interpreted, 0)
               : NULL;
}

lnr_bytes lnr_onnx_keep_copy(lnr_onnx_scope *scope, lnr_writer *copy) {
    lnr_arena *arena = &scope->graph->arena;
    const uint8_t *data = copy->size ? lnr_arena_copy(arena, copy->data, copy->size, 1) : NULL;
    lnr_bytes kept = {data, data ? copy->size : 0};
    arena->exhausted |= copy->exhausted;
    lnr_writer_release(copy);
    return kept;
}

lnr_status *lnr_onnx_keep_extras(lnr_onnx_scope *scope, lnr_onnx_kind kind, lnr_message message,
                                 lnr_field_set interpreted, lnr_bytes *extras) {
    lnr_writer copy = {0};
    lnr_status *status = lnr_onnx_copy_extras(scope, &copy, kind, message, interpreted);
    *extras = lnr_onnx_keep_copy(scope, &copy);
    return status;
}

// Raw data can be large, so it stays in the file as weights do.
static lnr_status *keep_encoded(lnr_onnx_scope *scope, lnr_message message, lnr_tensor *tensor) {
    if (!lnr_message_field(message, ONNX_TENSOR_IS_EXTERNAL).bits &&
        !lnr_message_field(message, ONNX_TENSOR_RAW_DATA).tag) {
        return NULL;
    }
    tensor->encoded = lnr_graph_add_tensor(scope->graph);
    return tensor->encoded
               ? lnr_tensor_proto_read_encoded(message, scope->model->source, tensor->encoded)
               : lnr_out_of_memory();
}

lnr_status *lnr_onnx_keep_tensor_extras(lnr_onnx_scope *scope, lnr_message message, bool sparse,
                                        lnr_tensor *tensor) {
    if (!scope->model->keeps_extras) {
        return NULL;
    }
    if (sparse) {
        tensor->is_sparse = true;
        return lnr_onnx_keep_extras(scope, LNR_ONNX_SPARSE, message, 0, &tensor->extras);
    }
    lnr_field_set interpreted = LNR_FIELD(ONNX_TENSOR_DIMS) | LNR_FIELD(ONNX_TENSOR_DATA_TYPE) |
                                LNR_FIELD(ONNX_TENSOR_RAW_DATA) | external_fields;
    if (lnr_dtype_size(tensor->view.dtype)) {
        interpreted |= LNR_FIELD(ONNX_TENSOR_FLOAT_DATA) | LNR_FIELD(ONNX_TENSOR_DOUBLE_DATA) |
                       LNR_FIELD(ONNX_TENSOR_INT32_DATA) | LNR_FIELD(ONNX_TENSOR_INT64_DATA) |
                       LNR_FIELD(ONNX_TENSOR_UINT64_DATA) | LNR_FIELD(ONNX_TENSOR_STRING_DATA);
    } else {
        LNR_TRY(keep_encoded(scope, message, tensor));
    }
    return lnr_onnx_keep_extras(scope, LNR_ONNX_TENSOR, message, interpreted, &tensor->extras);
}
