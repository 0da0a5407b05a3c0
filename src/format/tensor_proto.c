// Reads a TensorProto wherever it keeps its elements, and writes one.

#include "format/tensor_proto.h"

#include <inttypes.h>

#include "base/memory.h"
#include "format/onnx_fields.h"
#include "ir/packing.h"

// A few bytes can describe sparse tensors of any size, and they have to be made dense.
static const int64_t largest_sparse_bytes = (int64_t)1 << 31;

static lnr_status *describe(lnr_tensor *tensor, lnr_dtype dtype, lnr_numbers dims) {
    int64_t rank = lnr_numbers_count(dims), shape[LNR_MAX_RANK] = {0};
    if (dtype == LNR_UNKNOWN_DTYPE) {
        return lnr_fail(LNR_INVALID_GRAPH, "the tensor has no element type");
    }
    if (rank > LNR_MAX_RANK) {
        return lnr_fail(LNR_UNSUPPORTED, "the tensor has %" PRId64 " axes, and the most is %d",
                        rank, LNR_MAX_RANK);
    }
    lnr_numbers_read(dims, shape, rank, sizeof *shape);
    lnr_dtype checked_as = lnr_dtype_size(dtype) ? dtype : LNR_UINT8;
    lnr_status *status = lnr_tensor_describe(tensor, checked_as, (int)rank, shape);
    tensor->view.dtype = dtype;
    return lnr_status_recode(status, LNR_INVALID_ARGUMENT, LNR_INVALID_GRAPH);
}

void lnr_normalize_bools(lnr_tensor *tensor) {
    uint8_t *elements = tensor->view.data;
    for (int64_t i = lnr_view_count(&tensor->view); tensor->view.dtype == LNR_BOOL && i--;) {
        elements[i] = elements[i] != 0;
    }
}

static lnr_status *unpack(lnr_tensor *tensor, const uint8_t *packed) {
    const lnr_view *view = &tensor->view;
    LNR_TRY(lnr_tensor_allocate(tensor));
    lnr_unpack_bits(view->data, packed, lnr_view_count(view), lnr_dtype_bits(view->dtype));
    return NULL;
}

static lnr_status *take_bytes(lnr_tensor *tensor, lnr_bytes bytes, lnr_storage storage) {
    int64_t needed = lnr_view_stored_bytes(&tensor->view);
    if ((int64_t)bytes.size != needed) {
        return lnr_fail(LNR_INVALID_GRAPH, "the tensor has %zu bytes, but %s %s needs %" PRId64,
                        bytes.size, lnr_dtype_name(tensor->view.dtype),
                        lnr_view_phrase(&tensor->view).text, needed);
    }
    if (bytes.size == 0) {
        return lnr_tensor_allocate(tensor);
    }
    if (lnr_dtype_is_packed(tensor->view.dtype)) {
        LNR_TRY(unpack(tensor, bytes.data));
        if (storage == LNR_MAPPED && bytes.size > LNR_SMALL_TENSOR_BYTES) {
            lnr_file_evict(bytes);
        }
        return NULL;
    }
    tensor->view.data = (void *)bytes.data;
    // A small tensor shares its page with what is read next, so that page must not be given back.
    bool small = bytes.size <= LNR_SMALL_TENSOR_BYTES;
    tensor->storage = small ? LNR_BORROWED : storage;
    if (small || tensor->view.dtype == LNR_BOOL) {
        LNR_TRY(lnr_tensor_own(tensor));
        lnr_normalize_bools(tensor);
    }
    return NULL;
}

static lnr_status *find_external(lnr_message message, lnr_external_data *files, uint64_t size,
                                 lnr_bytes *bytes) {
    if (!files) {
        return lnr_fail(LNR_UNSUPPORTED,
                        "external data can only be found for a model that is loaded by its path");
    }
    return lnr_status_within(lnr_external_data_find(files, message, size, bytes), "external data");
}

// Narrow floats travel as their bits, so in every field an element is the low bytes of a number.
static uint32_t typed_field(lnr_dtype dtype) {
    switch (dtype) {
    case LNR_FLOAT32:
    case LNR_COMPLEX64:
        return ONNX_TENSOR_FLOAT_DATA;
    case LNR_FLOAT64:
    case LNR_COMPLEX128:
        return ONNX_TENSOR_DOUBLE_DATA;
    case LNR_INT64:
        return ONNX_TENSOR_INT64_DATA;
    case LNR_UINT32:
    case LNR_UINT64:
        return ONNX_TENSOR_UINT64_DATA;
    default:
        return ONNX_TENSOR_INT32_DATA;
    }
}

// Floats that are all packed into one field lie just as raw data would. Gives no bytes otherwise.
static lnr_bytes find_packed_floats(lnr_numbers numbers, const lnr_view *view) {
    uint32_t packed_tag = LNR_PACKED(numbers.tag);
    lnr_bytes packed = lnr_onnx_string(numbers.message, packed_tag);
    bool usable = (view->dtype == LNR_FLOAT32 || view->dtype == LNR_FLOAT64) &&
                  (int64_t)packed.size == lnr_view_bytes(view) &&
                  lnr_message_count(numbers.message, packed_tag) == 1 &&
                  lnr_message_count(numbers.message, numbers.tag) == 0;
    return usable ? packed : (lnr_bytes){0};
}

static lnr_status *check_count(const lnr_view *view, const char *what, int64_t found,
                               int64_t needed) {
    if (found != needed) {
        return lnr_fail(LNR_INVALID_GRAPH,
                        "the tensor has %" PRId64 " %s, but its shape %s needs %" PRId64, found,
                        what, lnr_view_phrase(view).text, needed);
    }
    return NULL;
}

static lnr_status *take_strings(lnr_tensor *tensor, lnr_message message) {
    const lnr_view *view = &tensor->view;
    if (lnr_message_field(message, ONNX_TENSOR_IS_EXTERNAL).bits ||
        lnr_onnx_string(message, ONNX_TENSOR_RAW_DATA).size) {
        return lnr_fail(LNR_INVALID_GRAPH,
                        "the tensor has raw or external data, but strings must be in string_data");
    }
    LNR_TRY(check_count(view, "elements", lnr_message_count(message, ONNX_TENSOR_STRING_DATA),
                        lnr_view_count(view)));
    LNR_TRY(lnr_tensor_allocate(tensor));
    lnr_string *next = view->data;
    for (lnr_field field; lnr_message_seek(&message, ONNX_TENSOR_STRING_DATA, &field);) {
        *next++ = (lnr_string){(const char *)field.content.bytes.data, field.content.bytes.size};
    }
    return lnr_tensor_own_pointees(tensor);
}

// Each number is a byte of what the raw data would be.
static lnr_status *take_packed_numbers(lnr_tensor *tensor, lnr_numbers numbers) {
    int64_t count = lnr_view_stored_bytes(&tensor->view);
    LNR_TRY(check_count(&tensor->view, "packed bytes", lnr_numbers_count(numbers), count));
    uint8_t *packed = lnr_allocate((size_t)count + 1);
    if (!packed) {
        return lnr_out_of_memory();
    }
    lnr_numbers_read(numbers, packed, count, 1);
    lnr_status *status = unpack(tensor, packed);
    lnr_free(packed);
    return status;
}

static lnr_status *take_numbers(lnr_tensor *tensor, lnr_numbers numbers) {
    const lnr_view *view = &tensor->view;
    if (lnr_dtype_bits(view->dtype) <= 4) {
        return take_packed_numbers(tensor, numbers);
    }
    int parts = lnr_dtype_in(view->dtype, LNR_COMPLEX) ? 2 : 1;
    int64_t count = lnr_view_count(view) * parts;
    LNR_TRY(check_count(view, parts == 1 ? "elements" : "real and imaginary parts",
                        lnr_numbers_count(numbers), count));
    LNR_TRY(lnr_tensor_allocate(tensor));
    if (view->dtype != LNR_BOOL) {
        lnr_numbers_read(numbers, view->data, count, lnr_dtype_size(view->dtype) / (size_t)parts);
        return NULL;
    }
    uint64_t bits;
    for (int64_t i = 0; i < count && lnr_numbers_next(&numbers, &bits); i++) {
        ((uint8_t *)view->data)[i] = bits != 0;
    }
    return NULL;
}

lnr_status *lnr_tensor_proto_read(lnr_message message, lnr_tensor_source source,
                                  lnr_tensor *tensor) {
    lnr_dtype dtype = lnr_onnx_dtype(message, ONNX_TENSOR_DATA_TYPE);
    LNR_TRY(describe(tensor, dtype, (lnr_numbers){message, ONNX_TENSOR_DIMS}));
    if (!lnr_dtype_size(dtype)) {
        return NULL;
    }
    if (dtype == LNR_STRING) {
        return take_strings(tensor, message);
    }
    lnr_bytes raw = lnr_onnx_string(message, ONNX_TENSOR_RAW_DATA);
    if (lnr_message_field(message, ONNX_TENSOR_IS_EXTERNAL).bits) {
        uint64_t size = (uint64_t)lnr_view_stored_bytes(&tensor->view);
        LNR_TRY(find_external(message, source.external, size, &raw));
        return take_bytes(tensor, raw, LNR_MAPPED);
    }
    lnr_numbers numbers = {message, typed_field(dtype)};
    raw = raw.size ? raw : find_packed_floats(numbers, &tensor->view);
    return raw.size ? take_bytes(tensor, raw, source.storage) : take_numbers(tensor, numbers);
}

lnr_status *lnr_tensor_proto_read_encoded(lnr_message message, lnr_tensor_source source,
                                          lnr_tensor *encoded) {
    lnr_bytes raw = lnr_onnx_string(message, ONNX_TENSOR_RAW_DATA);
    if (lnr_message_field(message, ONNX_TENSOR_IS_EXTERNAL).bits) {
        LNR_TRY(find_external(message, source.external, LNR_SIZE_AS_STATED, &raw));
        source.storage = LNR_MAPPED;
    }
    LNR_TRY(lnr_tensor_describe(encoded, LNR_UINT8, 1, (int64_t[]){(int64_t)raw.size}));
    return take_bytes(encoded, raw, source.storage);
}

// The row-major position of a sparse tensor's `index`th value, or -1 if it is out of range. Indices
// are either such positions or rows of coordinates.
static int64_t sparse_position(const lnr_view *dense, const lnr_view *indices, int64_t index) {
    int axes = indices->rank == 1 ? 1 : dense->rank;
    int64_t position = 0;
    for (int axis = 0; axis < axes; axis++) {
        int64_t size = indices->rank == 1 ? lnr_view_count(dense) : dense->shape[axis];
        int64_t coordinate = lnr_load_int(indices->dtype, indices->data, index * axes + axis);
        if (coordinate < 0 || coordinate >= size) {
            return -1;
        }
        position = position * size + coordinate;
    }
    return position;
}

static lnr_status *scatter(const lnr_view *values, const lnr_view *indices, int64_t *densified,
                           lnr_tensor *tensor) {
    const lnr_view *dense = &tensor->view;
    bool rows = indices->rank == 2 && indices->shape[1] == dense->rank;
    if (values->rank != 1 || (indices->rank != 1 && !rows) ||
        indices->shape[0] != values->shape[0] || !lnr_dtype_in(indices->dtype, LNR_SIGNED)) {
        return lnr_fail(LNR_INVALID_GRAPH, "the sparse values %s do not fit their indices, %s %s",
                        lnr_view_phrase(values).text, lnr_dtype_name(indices->dtype),
                        lnr_view_phrase(indices).text);
    }
    *densified += lnr_view_bytes(dense);
    if (*densified > largest_sparse_bytes) {
        return lnr_fail(
            LNR_UNSUPPORTED,
            "with the one of shape %s, the sparse tensors would take over 2 GB when dense",
            lnr_view_phrase(dense).text);
    }
    LNR_TRY(lnr_tensor_allocate(tensor));
    memset(dense->data, 0, (size_t)lnr_view_bytes(dense));
    size_t size = lnr_dtype_size(dense->dtype);
    for (int64_t i = 0; i < values->shape[0]; i++) {
        int64_t position = sparse_position(dense, indices, i);
        if (position < 0) {
            return lnr_fail(LNR_INVALID_GRAPH, "sparse index %" PRId64 " lies outside the shape %s",
                            i, lnr_view_phrase(dense).text);
        }
        memcpy((char *)dense->data + (size_t)position * size,
               (const char *)values->data + (size_t)i * size, size);
    }
    return lnr_tensor_own_pointees(tensor);
}

static lnr_status *read_sparse(lnr_message message, lnr_tensor_source source, lnr_tensor *values,
                               lnr_tensor *indices, lnr_tensor *tensor) {
    LNR_TRY(lnr_tensor_proto_read(lnr_message_field(message, ONNX_SPARSE_VALUES).content, source,
                                  values));
    LNR_TRY(describe(tensor, values->view.dtype, (lnr_numbers){message, ONNX_SPARSE_DIMS}));
    if (!lnr_dtype_size(values->view.dtype)) {
        return NULL;
    }
    LNR_TRY(lnr_tensor_proto_read(lnr_message_field(message, ONNX_SPARSE_INDICES).content, source,
                                  indices));
    LNR_TRY(lnr_tensor_align(indices));
    return scatter(&values->view, &indices->view, source.densified, tensor);
}

lnr_status *lnr_sparse_proto_read(lnr_message message, lnr_tensor_source source,
                                  lnr_tensor *tensor) {
    lnr_tensor values = {0}, indices = {0};
    lnr_status *status = read_sparse(message, source, &values, &indices, tensor);
    lnr_tensor_drop(&values);
    lnr_tensor_drop(&indices);
    return status;
}

bool lnr_is_tensor_proto(lnr_message message) {
    // In a model, the field with this number is a string.
    return lnr_message_field(message, ONNX_TENSOR_DATA_TYPE).tag != 0;
}

void lnr_tensor_proto_write_head(lnr_writer *writer, const lnr_view *view) {
    for (int axis = 0; axis < view->rank; axis++) {
        lnr_write_number(writer, ONNX_TENSOR_DIMS, (uint64_t)view->shape[axis]);
    }
    lnr_write_number(writer, ONNX_TENSOR_DATA_TYPE, view->dtype);
}

void lnr_tensor_proto_write_raw(lnr_writer *writer, const lnr_view *view, bool may_borrow) {
    int64_t count = lnr_view_count(view);
    if (!lnr_dtype_is_packed(view->dtype)) {
        lnr_bytes raw = {view->data, (size_t)lnr_view_bytes(view)};
        if (may_borrow && raw.size > LNR_SMALL_TENSOR_BYTES) {
            lnr_write_borrowed(writer, raw);
        } else {
            lnr_write_raw(writer, raw.data, raw.size);
        }
        return;
    }
    uint8_t piece[1024]; // So many elements fill whole bytes, whatever their width.
    int bits = lnr_dtype_bits(view->dtype);
    for (int64_t done = 0; done < count; done += sizeof piece) {
        int64_t taken = lnr_min(sizeof piece, count - done);
        lnr_pack_bits(piece, (const uint8_t *)view->data + done, taken, bits);
        lnr_write_raw(writer, piece, (size_t)lnr_packed_bytes(taken, bits));
    }
}

void lnr_tensor_proto_write_data(lnr_writer *writer, const lnr_view *view, bool may_borrow) {
    if (view->dtype != LNR_STRING) {
        lnr_write_number(writer, ONNX_TENSOR_RAW_DATA, (uint64_t)lnr_view_stored_bytes(view));
        lnr_tensor_proto_write_raw(writer, view, may_borrow);
        return;
    }
    const lnr_string *strings = view->data;
    for (int64_t i = 0; i < lnr_view_count(view); i++) {
        lnr_write_bytes(writer, ONNX_TENSOR_STRING_DATA,
                        (lnr_bytes){(const uint8_t *)strings[i].data, strings[i].size});
    }
}

lnr_status *lnr_tensor_proto_save(const lnr_view *view, const char *path) {
    lnr_writer writer = {0};
    lnr_tensor_proto_write_head(&writer, view);
    lnr_tensor_proto_write_data(&writer, view, true);
    size_t count;
    lnr_bytes *parts = lnr_writer_parts(&writer, &count);
    lnr_status *status = parts ? lnr_file_write(path, parts, count) : lnr_out_of_memory();
    lnr_free(parts);
    lnr_writer_release(&writer);
    return status;
}
