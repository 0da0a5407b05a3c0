// Loads and saves single tensors, as `.npy` files or as TensorProtos.

#include <strings.h>

#include "format/npy.h"
#include "format/onnx_fields.h"
#include "format/recognize.h"
#include "format/tensor_proto.h"

static lnr_status *publish(const lnr_view *view, lnr_tensor **tensor) {
    if (!lnr_dtype_size(view->dtype)) {
        return lnr_fail(LNR_UNSUPPORTED, "Lanner has no tensors of type %s (ONNX's number %d)",
                        lnr_dtype_name(view->dtype), (int)view->dtype);
    }
    LNR_TRY(lnr_tensor_create_like(view, tensor));
    if (lnr_view_count(view)) {
        memcpy((*tensor)->view.data, view->data, (size_t)lnr_view_bytes(view));
    }
    lnr_status *status = lnr_tensor_own_pointees(*tensor);
    if (status) {
        lnr_tensor_free(*tensor);
        *tensor = NULL;
    }
    return status;
}

static lnr_status *read_proto(lnr_message message, lnr_tensor **tensor) {
    lnr_tensor stored = {0};
    lnr_status *status = lnr_tensor_proto_read(message, (lnr_tensor_source){LNR_MAPPED}, &stored);
    if (message.fault->field) {
        lnr_status_free(status);
        status = lnr_status_within(lnr_wire_status(message.fault, message.bytes),
                                   "the file is truncated or damaged");
    } else if (!status) {
        status = publish(&stored.view, tensor);
    }
    lnr_tensor_drop(&stored);
    return lnr_status_recode(status, LNR_INVALID_GRAPH, LNR_INVALID_FILE);
}

static lnr_status *read_file(const char *path, lnr_bytes file, lnr_tensor **tensor) {
    if (lnr_is_npy(file)) {
        return lnr_status_within(lnr_npy_read(file, tensor), "%s", path);
    }
    lnr_wire_fault fault = {0};
    lnr_message message = {file, &fault};
    bool is_tensor = lnr_is_tensor_proto(message);
    if (!is_tensor || fault.field) {
        LNR_TRY(lnr_refuse_foreign(path, file, "a tensor"));
    }
    if (is_tensor) {
        return lnr_status_within(read_proto(message, tensor), "%s", path);
    }
    bool is_model = lnr_message_field(message, ONNX_MODEL_GRAPH).tag && !fault.field;
    return lnr_fail(LNR_INVALID_FILE, "%s is %s a tensor: expected a .npy file or a TensorProto",
                    path, is_model ? "a model, not" : "not");
}

lnr_status *lnr_tensor_load(const char *path, lnr_tensor **tensor) {
    if (!path || !tensor) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "lnr_tensor_load was given NULL");
    }
    lnr_bytes file;
    LNR_TRY(lnr_file_map(path, &file));
    lnr_status *status = read_file(path, file, tensor);
    lnr_file_unmap(file);
    return status;
}

lnr_status *lnr_tensor_save(const lnr_tensor *tensor, const char *path) {
    if (!tensor || !path) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "lnr_tensor_save was given NULL");
    }
    if (lnr_dtype_in(tensor->view.dtype, LNR_CONTAINERS)) {
        return lnr_fail(LNR_UNSUPPORTED,
                        "%s: a file holds one tensor, but this is a %s: save each of its items",
                        path, lnr_dtype_name(tensor->view.dtype));
    }
    LNR_TRY(lnr_tensor_check_on_host(tensor));
    const char *suffix = strrchr(path, '.');
    return suffix && strcasecmp(suffix, ".pb") == 0 ? lnr_tensor_proto_save(&tensor->view, path)
                                                    : lnr_npy_save(&tensor->view, path);
}
