// Reads and writes `.npy` files: a magic string, a Python dictionary as text, and the elements.

#include "format/npy.h"

#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"
#include "format/npy_strings.h"
#include "format/tensor_proto.h"

static const char magic[] = "\x93NUMPY";

enum { MAGIC_SIZE = sizeof magic - 1, LENGTH_OFFSET = MAGIC_SIZE + 2, DATA_ALIGNMENT = 64 };

static const char *const type_codes[] = {
    [LNR_FLOAT16] = "f2", [LNR_FLOAT32] = "f4",   [LNR_FLOAT64] = "f8",     [LNR_BFLOAT16] = "V2",
    [LNR_INT8] = "i1",    [LNR_INT16] = "i2",     [LNR_INT32] = "i4",       [LNR_INT64] = "i8",
    [LNR_UINT8] = "u1",   [LNR_UINT16] = "u2",    [LNR_UINT32] = "u4",      [LNR_UINT64] = "u8",
    [LNR_BOOL] = "b1",    [LNR_COMPLEX64] = "c8", [LNR_COMPLEX128] = "c16",
};

typedef struct npy_header {
    lnr_view view;            // Its strides are unset.
    int64_t parts, part_size; // An element is one number, a complex pair, or a string's characters.
    bool big_endian, fortran_order;
} npy_header;

bool lnr_is_npy(lnr_bytes file) {
    return file.size >= MAGIC_SIZE && memcmp(file.data, magic, MAGIC_SIZE) == 0;
}

static void skip(lnr_bytes *text, size_t count) {
    text->data += count;
    text->size -= count;
}

// Skips spaces, and then `token` if it comes next.
static bool accept(lnr_bytes *text, const char *token) {
    while (text->size && (*text->data == ' ' || *text->data == '\n')) {
        skip(text, 1);
    }
    size_t length = strlen(token);
    bool found = text->size >= length && memcmp(text->data, token, length) == 0;
    skip(text, found ? length : 0);
    return found;
}

static bool accept_string(lnr_bytes *text, lnr_bytes *string) {
    if (!accept(text, "'") && !accept(text, "\"")) {
        return false;
    }
    const uint8_t *end = memchr(text->data, text->data[-1], text->size);
    if (end) {
        *string = (lnr_bytes){text->data, (size_t)(end - text->data)};
        skip(text, string->size + 1);
    }
    return end != NULL;
}

static bool accept_number(lnr_bytes *text, int64_t *number) {
    const uint8_t *start = text->data;
    for (*number = 0; text->size && *text->data >= '0' && *text->data <= '9'; skip(text, 1)) {
        *number = lnr_saturating_add(lnr_saturating_mul(*number, 10), *text->data - '0');
    }
    return text->data != start;
}

static lnr_status *malformed(void) {
    return lnr_fail(LNR_INVALID_FILE, "the .npy header is malformed");
}

static lnr_status *read_dtype(lnr_bytes *text, npy_header *header) {
    lnr_bytes name;
    if (!accept_string(text, &name)) {
        return accept(text, "[") ? lnr_fail(LNR_UNSUPPORTED, "an array of records is not a tensor")
                                 : malformed();
    }
    lnr_bytes code = name;
    header->big_endian = accept(&code, ">");
    skip(&code, code.size && strchr("<|=", *code.data) ? 1 : 0);
    for (size_t dtype = 0; dtype < LNR_COUNT(type_codes); dtype++) {
        if (type_codes[dtype] && lnr_bytes_are(code, type_codes[dtype])) {
            header->view.dtype = (lnr_dtype)dtype;
            header->parts = lnr_dtype_in(header->view.dtype, LNR_COMPLEX) ? 2 : 1;
            header->part_size = (int64_t)lnr_dtype_size(header->view.dtype) / header->parts;
            return NULL;
        }
    }
    if (accept(&code, "U") && accept_number(&code, &header->parts) && !code.size && header->parts) {
        header->view.dtype = LNR_STRING;
        header->part_size = sizeof(uint32_t);
        return NULL;
    }
    return lnr_fail(LNR_UNSUPPORTED,
                    "the elements are of type \"%.*s\", not numbers, bools or Unicode strings",
                    LNR_BYTES_TEXT(name));
}

static lnr_status *read_shape(lnr_bytes *text, lnr_view *view) {
    if (!accept(text, "(")) {
        return malformed();
    }
    for (view->rank = 0; !accept(text, ")"); accept(text, ",")) {
        int64_t size;
        if (!accept_number(text, &size)) {
            return malformed();
        }
        if (view->rank == LNR_MAX_RANK) {
            return lnr_fail(LNR_UNSUPPORTED, "the array has more than %d axes", LNR_MAX_RANK);
        }
        view->shape[view->rank++] = size;
        accept(text, "L"); // Python 2's long integers.
    }
    return NULL;
}

static lnr_status *read_dictionary(lnr_bytes text, npy_header *header) {
    if (!accept(&text, "{")) {
        return malformed();
    }
    for (lnr_bytes key; !accept(&text, "}"); accept(&text, ",")) {
        if (!accept_string(&text, &key) || !accept(&text, ":")) {
            return malformed();
        }
        if (lnr_bytes_are(key, "descr")) {
            LNR_TRY(read_dtype(&text, header));
        } else if (lnr_bytes_are(key, "shape")) {
            LNR_TRY(read_shape(&text, &header->view));
        } else if (lnr_bytes_are(key, "fortran_order")) {
            header->fortran_order = accept(&text, "True");
            if (!header->fortran_order && !accept(&text, "False")) {
                return malformed();
            }
        } else {
            return malformed();
        }
    }
    return header->view.dtype && header->view.rank >= 0 ? NULL : malformed();
}

// Leaves the elements in `file`.
static lnr_status *read_header(lnr_bytes *file, npy_header *header) {
    int version = file->size > MAGIC_SIZE ? file->data[MAGIC_SIZE] : 1;
    if (version < 1 || version > 3) {
        return lnr_fail(LNR_UNSUPPORTED, "the .npy version is %d, not 1, 2 or 3", version);
    }
    size_t start = LENGTH_OFFSET + (version == 1 ? 2 : 4), length = 0;
    if (file->size >= start) {
        memcpy(&length, file->data + LENGTH_OFFSET, start - LENGTH_OFFSET);
    }
    if (file->size < start || file->size - start < length) {
        return lnr_fail(LNR_INVALID_FILE, "the file is truncated inside its .npy header");
    }
    lnr_bytes text = {file->data + start, length};
    skip(file, start + length);
    return read_dictionary(text, header);
}

static void copy_elements(const npy_header *header, const uint8_t *stored, uint8_t *elements) {
    const lnr_view *view = &header->view;
    size_t size = (size_t)header->parts * (size_t)header->part_size;
    int64_t count = lnr_view_count(view);
    if (header->fortran_order) {
        lnr_view columns = *view;
        for (int axis = 0; axis < view->rank; axis++) {
            columns.strides[axis] = lnr_view_span(view, 0, axis);
        }
        for (int64_t i = 0; i < count; i++) {
            size_t offset = (size_t)lnr_view_offset(&columns, view->rank, i);
            memcpy(elements + (size_t)i * size, stored + offset * size, size);
        }
    } else if (count) {
        memcpy(elements, stored, (size_t)count * size);
    }
    size = (size_t)header->part_size;
    for (int64_t i = 0; header->big_endian && i < count * header->parts; i++, elements += size) {
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            uint8_t byte = elements[low];
            elements[low] = elements[high];
            elements[high] = byte;
        }
    }
}

static lnr_status *read_strings(const npy_header *header, const uint8_t *stored, int64_t bytes,
                                lnr_tensor **tensor) {
    uint32_t *codes = lnr_allocate((size_t)bytes + 1);
    lnr_status *status = codes ? NULL : lnr_out_of_memory();
    if (codes) {
        copy_elements(header, stored, (uint8_t *)codes);
        status = lnr_npy_decode_strings(codes, header->parts, *tensor);
    }
    if (status) {
        lnr_tensor_free(*tensor);
        *tensor = NULL;
    }
    lnr_free(codes);
    return status;
}

lnr_status *lnr_npy_read(lnr_bytes file, lnr_tensor **tensor) {
    npy_header header = {.view.rank = -1};
    const lnr_view *view = &header.view;
    LNR_TRY(read_header(&file, &header));
    if (!lnr_view_fits(view)) {
        return lnr_fail(LNR_INVALID_FILE, "the shape %s is too large", lnr_view_phrase(view).text);
    }
    int64_t bytes = lnr_saturating_mul(lnr_view_count(view) * header.part_size, header.parts);
    if ((int64_t)file.size < bytes) {
        return lnr_fail(LNR_INVALID_FILE,
                        "the file is truncated: it has %zu bytes of data, but %s %s needs %" PRId64,
                        file.size, lnr_dtype_name(view->dtype), lnr_view_phrase(view).text, bytes);
    }
    LNR_TRY(lnr_tensor_create_like(view, tensor));
    if (view->dtype == LNR_STRING) {
        return read_strings(&header, file.data, bytes, tensor);
    }
    copy_elements(&header, file.data, (*tensor)->view.data);
    lnr_normalize_bools(*tensor);
    return NULL;
}

static lnr_status *write_file(const lnr_view *view, const char *type_code, lnr_bytes elements,
                              const char *path) {
    // The product of the sizes is bounded, so they have few digits between them.
    lnr_phrase text = {""};
    lnr_phrase_append(&text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                      lnr_dtype_size(view->dtype) == 1 ? '|' : '<', type_code);
    for (int axis = 0; axis < view->rank; axis++) {
        lnr_phrase_append(&text, "%s%" PRId64, axis ? ", " : "", view->shape[axis]);
    }
    lnr_phrase_append(&text, "%s), }", view->rank == 1 ? "," : "");

    uint8_t prefix[LENGTH_OFFSET + 2] = {[MAGIC_SIZE] = 1};
    size_t used = sizeof prefix + strlen(text.text) + 1;
    lnr_phrase_append(&text, "%*s\n", (int)(-used % DATA_ALIGNMENT), "");
    memcpy(prefix, magic, MAGIC_SIZE);
    prefix[LENGTH_OFFSET] = (uint8_t)strlen(text.text);

    lnr_bytes parts[] = {
        {prefix, sizeof prefix}, {(const uint8_t *)text.text, strlen(text.text)}, elements};
    return lnr_file_write(path, parts, LNR_COUNT(parts));
}

static lnr_status *save_strings(const lnr_view *view, const char *path) {
    lnr_writer codes = {0};
    int64_t width = 0;
    lnr_status *status =
        lnr_status_within(lnr_npy_encode_strings(view, &width, &codes), "%s", path);
    if (!status) {
        lnr_phrase type_code = {0};
        lnr_phrase_append(&type_code, "U%" PRId64, width);
        status = write_file(view, type_code.text, lnr_writer_bytes(&codes), path);
    }
    lnr_writer_release(&codes);
    return status;
}

lnr_status *lnr_npy_save(const lnr_view *view, const char *path) {
    if (view->dtype == LNR_STRING) {
        return save_strings(view, path);
    }
    if ((size_t)view->dtype >= LNR_COUNT(type_codes) || !type_codes[view->dtype]) {
        return lnr_fail(LNR_UNSUPPORTED, "%s: a .npy file cannot hold %s, but a \".pb\" file can",
                        path, lnr_dtype_name(view->dtype));
    }
    lnr_bytes elements = {view->data, (size_t)lnr_view_bytes(view)};
    return write_file(view, type_codes[view->dtype], elements, path);
}
