// Tensors: dense views that know who owns their elements.

#ifndef LNR_IR_TENSOR_H
#define LNR_IR_TENSOR_H

#include "base/arena.h"
#include "base/file.h"
#include "ir/view.h"

typedef enum lnr_storage {
    LNR_BORROWED, // Someone else's memory.
    LNR_MAPPED,   // Part of a mapped file, whose pages can be given back once they have been read.
    LNR_OWNED,
    LNR_RECYCLED, // Owned too: a result, whose memory the next run is likely to want.
} lnr_storage;

// A constant that is read in place from a model may lie at any address. Those of up to
// LNR_SMALL_TENSOR_BYTES never do; for a larger one, call `lnr_tensor_align` or read it bytewise.
struct lnr_tensor {
    lnr_view view;
    lnr_storage storage;
    lnr_arena *pointees; // If not NULL, it owns the characters or items that the elements lead to.
    // What only a tensor on a device has. Its view has no data.
    lnr_device *device;
    void *buffer;
    void (*release_buffer)(const lnr_tensor *tensor);
    // What only a loaded graph's tensors have, for when it is saved.
    bool is_sparse;      // Then the extras are the whole SparseTensorProto.
    lnr_bytes extras;    // Of its TensorProto.
    lnr_tensor *encoded; // For a type of a later ONNX, its raw data as a uint8 vector.
};

#define LNR_SMALL_TENSOR_BYTES 4096

// Checks the type and shape, and makes a tensor that has no elements yet.
LNR_MUST_USE lnr_status *lnr_tensor_describe(lnr_tensor *tensor, lnr_dtype dtype, int rank,
                                             const int64_t *shape);

// Gives a described tensor elements of its own, with unspecified values.
LNR_MUST_USE lnr_status *lnr_tensor_allocate(lnr_tensor *tensor);

// Moves a tensor to the heap, or drops it if that fails.
LNR_MUST_USE lnr_status *lnr_tensor_publish(lnr_tensor *local, lnr_tensor **tensor);

// Fails, saying what must be done, if the tensor is on a device.
LNR_MUST_USE lnr_status *lnr_tensor_check_on_host(const lnr_tensor *tensor);

// Makes a tensor for a caller, with the view's type and shape and unspecified values.
LNR_MUST_USE lnr_status *lnr_tensor_create_like(const lnr_view *view, lnr_tensor **tensor);

// The same with a copy of the view's elements. What they point at is not copied.
LNR_MUST_USE lnr_status *lnr_tensor_create_copy(const lnr_view *view, lnr_tensor **tensor);

// Copies the elements and all that they point at, unless the tensor owns them already.
LNR_MUST_USE lnr_status *lnr_tensor_own(lnr_tensor *tensor);

// Gives a tensor whose elements may be written its own copies of all that they point at.
LNR_MUST_USE lnr_status *lnr_tensor_own_pointees(lnr_tensor *tensor);

// Copies strings, and ends each with a zero. Gives NULL when memory has run out.
lnr_string *lnr_strings_copy(lnr_arena *arena, const lnr_string *strings, int64_t count);

// Copies the elements if they are not aligned for their type.
LNR_MUST_USE lnr_status *lnr_tensor_align(lnr_tensor *tensor);

// Lets go of the elements, and keeps the type and shape.
void lnr_tensor_drop(lnr_tensor *tensor);

#endif
