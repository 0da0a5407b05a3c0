// Writes a model's tensors, into the model itself or into its external data.

#include "format/onnx_output.h"
#include "format/tensor_proto.h"
#include "ir/packing.h"

// Each tensor starts on a page, so that it can be mapped alone.
enum { DATA_ALIGNMENT = 4096 };

static void put_entry(lnr_writer *writer, const char *key, const char *value) {
    size_t start = writer->size;
    lnr_write_string(writer, ONNX_ENTRY_KEY, key);
    lnr_write_string(writer, ONNX_ENTRY_VALUE, value);
    lnr_write_enclose(writer, ONNX_TENSOR_EXTERNAL_DATA, start);
}

static void put_byte_count(lnr_writer *writer, const char *key, size_t count) {
    lnr_phrase digits = {0};
    lnr_phrase_append(&digits, "%zu", count);
    put_entry(writer, key, digits.text);
}

void lnr_onnx_put_location(lnr_writer *writer, const char *location) {
    put_entry(writer, "location", location);
}

static void put_external(lnr_onnx_output *output, const lnr_view *view) {
    static const uint8_t zeros[DATA_ALIGNMENT];
    size_t padding = -lnr_writer_length(&output->data) % DATA_ALIGNMENT;
    lnr_write_borrowed(&output->data, (lnr_bytes){zeros, padding});
    lnr_onnx_put_location(&output->model, output->location);
    put_byte_count(&output->model, "offset", lnr_writer_length(&output->data));
    put_byte_count(&output->model, "length", (size_t)lnr_view_stored_bytes(view));
    lnr_write_number(&output->model, ONNX_TENSOR_IS_EXTERNAL, true);
    lnr_tensor_proto_write_raw(&output->data, view, true);
}

// Small tensors stay in the model, where shape inference expects them, and strings have to.
static void put_elements(lnr_onnx_output *output, const lnr_view *view) {
    bool large = lnr_view_stored_bytes(view) > LNR_SMALL_TENSOR_BYTES;
    if (large && output->location && view->dtype != LNR_STRING) {
        put_external(output, view);
    } else if (!large || !output->omits_weights) {
        lnr_tensor_proto_write_data(&output->model, view, !output->for_text);
    }
}

void lnr_onnx_put_tensor(lnr_onnx_output *output, uint32_t tag, const lnr_tensor *tensor,
                         const char *name) {
    lnr_writer *model = &output->model;
    size_t start = model->size;
    lnr_tensor_proto_write_head(model, &tensor->view);
    if (name) {
        lnr_write_string(model, ONNX_TENSOR_NAME, name);
    }
    if (lnr_dtype_size(tensor->view.dtype)) {
        put_elements(output, &tensor->view);
    } else if (tensor->encoded) {
        put_elements(output, &tensor->encoded->view);
    }
    if (!tensor->is_sparse) {
        lnr_write_fields(model, lnr_onnx_extras(output, tensor->extras),
                         name ? LNR_FIELD(ONNX_TENSOR_NAME) : 0);
    }
    lnr_write_enclose(model, tag, start);
}

void lnr_onnx_put_initializer(lnr_onnx_output *output, const lnr_tensor *tensor, const char *name) {
    if (!tensor->is_sparse || output->for_text) {
        lnr_onnx_put_tensor(output, ONNX_GRAPH_INITIALIZER, tensor, name);
        return;
    }
    lnr_writer *model = &output->model;
    lnr_message sparse = lnr_onnx_extras(output, tensor->extras);
    size_t start = model->size;
    lnr_write_string(model, ONNX_TENSOR_NAME, name);
    lnr_write_fields(model, lnr_message_field(sparse, ONNX_SPARSE_VALUES).content,
                     LNR_FIELD(ONNX_TENSOR_NAME));
    lnr_write_enclose(model, ONNX_SPARSE_VALUES, start);
    lnr_write_fields(model, sparse, LNR_FIELD(ONNX_SPARSE_VALUES));
    lnr_write_enclose(model, ONNX_GRAPH_SPARSE_INITIALIZER, start);
}
