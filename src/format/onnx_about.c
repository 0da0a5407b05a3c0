// Reads what a model says about itself.

#include <inttypes.h>
#include <stdio.h>

#include "format/onnx.h"
#include "format/onnx_fields.h"

static const char *keep(lnr_graph *graph, lnr_message message, uint32_t tag) {
    const lnr_bytes bytes = lnr_onnx_string(message, tag);
    return lnr_arena_string(&graph->arena, (const char *)bytes.data, bytes.size);
}

lnr_status *lnr_onnx_read_about(lnr_graph *graph, lnr_bytes model_bytes, lnr_bytes graph_bytes) {
    lnr_wire_fault fault = {0}; // The reader of the model reports any.
    lnr_message model = {model_bytes, &fault};
    lnr_about *about = &graph->about;
    about->producer = keep(graph, model, ONNX_MODEL_PRODUCER_NAME);
    about->domain = keep(graph, model, ONNX_MODEL_DOMAIN);
    about->description = keep(graph, model, ONNX_MODEL_DOC_STRING);
    about->graph_description =
        keep(graph, (lnr_message){graph_bytes, &fault}, ONNX_GRAPH_DOC_STRING);
    const lnr_field version = lnr_message_field(model, ONNX_MODEL_VERSION);
    if (version.tag) {
        snprintf(about->version, sizeof about->version, "%" PRId64, (int64_t)version.bits);
    }
    const size_t count = (size_t)lnr_message_count(model, ONNX_MODEL_METADATA);
    about->entries = LNR_ARENA_NEW(&graph->arena, const char *, 2 * count);
    for (lnr_field entry;
         about->entries && lnr_message_seek(&model, ONNX_MODEL_METADATA, &entry);) {
        about->entries[2 * about->entry_count] = keep(graph, entry.content, ONNX_ENTRY_KEY);
        about->entries[2 * about->entry_count++ + 1] = keep(graph, entry.content, ONNX_ENTRY_VALUE);
    }
    return lnr_graph_status(graph);
}
