// Reads a ModelProto, or says what the bytes are instead.

#include "format/onnx.h"

#include "format/onnx_scope.h"
#include "format/recognize.h"
#include "format/text_syntax.h"

static lnr_status *refuse_non_model(const char *name, lnr_message file) {
    LNR_TRY(lnr_refuse_foreign(name, file.bytes, "a model"));
    LNR_TRY(lnr_text_refuse(name, file.bytes));
    if (!file.fault->field) {
        return lnr_fail(LNR_INVALID_FILE, "%s is %s", name,
                        lnr_is_tensor_proto(file)
                            ? "a single tensor (a TensorProto), not a model"
                            : "not an ONNX model, or is truncated: it has no graph");
    }
    // Every writer starts a model with its IR version.
    bool truncated = file.fault->overruns && file.bytes.data[0] == ONNX_MODEL_IR_VERSION;
    return lnr_status_within(lnr_wire_status(file.fault, file.bytes), "%s is %s", name,
                             truncated ? "truncated" : "not an ONNX model");
}

static lnr_status *read_contents(lnr_onnx_scope *scope, lnr_message file, lnr_message body) {
    LNR_TRY(lnr_onnx_keep_extras(scope, LNR_ONNX_MODEL, file,
                                 LNR_FIELD(ONNX_MODEL_IR_VERSION) | LNR_FIELD(ONNX_MODEL_GRAPH),
                                 &scope->graph->model_extras));
    LNR_TRY(lnr_onnx_read_graph(scope, body));
    if (scope->model->keeps_extras) {
        return NULL;
    }
    LNR_TRY(lnr_onnx_read_about(scope->graph, file.bytes, body.bytes));
    return lnr_onnx_inline_calls(scope->model, scope->graph);
}

static lnr_status *read_binary(const char *name, lnr_bytes bytes, lnr_onnx_model model,
                               lnr_graph *graph) {
    lnr_wire_fault fault = {0};
    lnr_message file = {bytes, &fault};
    lnr_field body = lnr_message_field(file, ONNX_MODEL_GRAPH);
    if (!body.tag || fault.field || lnr_is_tensor_proto(file)) {
        return refuse_non_model(name, file);
    }
    graph->opset = lnr_onnx_opset(file);
    model.source.densified = &(int64_t){0};
    model.ir_version = (int64_t)lnr_message_field(file, ONNX_MODEL_IR_VERSION).bits;
    lnr_status *status = lnr_onnx_list_functions(file, &model.functions);
    status = status ? status : read_contents(&(lnr_onnx_scope){&model, graph}, file, body.content);
    lnr_onnx_functions_release(&model.functions);
    if (fault.field) {
        lnr_status_free(status); // Whatever else seemed wrong may follow from the damage.
        return lnr_status_within(lnr_wire_status(&fault, bytes), "%s is damaged", name);
    }
    return lnr_status_within(status, "%s", name);
}

// Text is translated and then read as any model is. Its tensors are copied out of the translation.
static lnr_status *read_model(const char *name, lnr_bytes bytes, lnr_onnx_model model,
                              lnr_graph *graph) {
    if (!lnr_text_is_model(bytes)) {
        return read_binary(name, bytes, model, graph);
    }
    lnr_writer translation = {0};
    model.source.storage = LNR_BORROWED;
    lnr_status *status = lnr_text_parse(name, bytes, &translation);
    status = status ? status : read_binary(name, lnr_writer_bytes(&translation), model, graph);
    status = status ? status : lnr_graph_detach(graph);
    lnr_writer_release(&translation);
    return status;
}

lnr_status *lnr_onnx_read_file(const char *path, lnr_onnx_purpose purpose, lnr_graph **graph) {
    lnr_graph *read;
    lnr_bytes bytes;
    LNR_TRY(lnr_graph_create(&read));
    lnr_status *status = lnr_graph_map_file(read, path, &bytes);
    if (!status) {
        lnr_external_data external = {.model_path = path, .owner = read};
        lnr_onnx_model model = {.source = {LNR_MAPPED, &external}, purpose == LNR_TO_HOLD};
        status = read_model(path, bytes, model, read);
        lnr_external_data_release(&external);
    }
    return lnr_graph_hand_over(status, read, graph);
}

lnr_status *lnr_onnx_read_memory(lnr_bytes bytes, lnr_onnx_purpose purpose, lnr_graph **graph) {
    lnr_graph *read;
    LNR_TRY(lnr_graph_create(&read));
    lnr_onnx_model model = {.source = {LNR_BORROWED}, purpose == LNR_TO_HOLD};
    return lnr_graph_hand_over(read_model("the model's buffer", bytes, model, read), read, graph);
}
