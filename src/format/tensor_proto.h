// ONNX's TensorProto and SparseTensorProto.

#ifndef LNR_FORMAT_TENSOR_PROTO_H
#define LNR_FORMAT_TENSOR_PROTO_H

#include "format/external_data.h"
#include "format/protobuf_write.h"

// Where a message's large tensors can be left.
typedef struct lnr_tensor_source {
    lnr_storage storage;         // Of the message's own bytes.
    lnr_external_data *external; // NULL if the message is not from a model's file.
    int64_t *densified;          // The bytes that the model's sparse tensors have taken so far.
} lnr_tensor_source;

// Each fills an empty tensor, which needs `lnr_tensor_drop` even after a failure. A tensor of a
// type that Lanner lacks gets its type and shape, and no elements.
LNR_MUST_USE lnr_status *lnr_tensor_proto_read(lnr_message message, lnr_tensor_source source,
                                               lnr_tensor *tensor);
LNR_MUST_USE lnr_status *lnr_sparse_proto_read(lnr_message message, lnr_tensor_source source,
                                               lnr_tensor *tensor);

// The same for just the raw or external data of a tensor of any type, as a uint8 vector.
LNR_MUST_USE lnr_status *
lnr_tensor_proto_read_encoded(lnr_message message, lnr_tensor_source source, lnr_tensor *encoded);

// Whether a message is a TensorProto rather than a model.
bool lnr_is_tensor_proto(lnr_message message);

// Appends a TensorProto's type and shape, and then its strings or its raw data.
void lnr_tensor_proto_write_head(lnr_writer *writer, const lnr_view *view);
void lnr_tensor_proto_write_data(lnr_writer *writer, const lnr_view *view, bool may_borrow);

// Appends just the bytes of the raw data, which strings lack.
void lnr_tensor_proto_write_raw(lnr_writer *writer, const lnr_view *view, bool may_borrow);

LNR_MUST_USE lnr_status *lnr_tensor_proto_save(const lnr_view *view, const char *path);

// Makes every true element of a bool tensor 1, which kernels rely on. It must own its elements.
void lnr_normalize_bools(lnr_tensor *tensor);

#endif
