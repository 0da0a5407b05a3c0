// Shows the first elements of a tensor, whatever their type. 64-bit integers are read as they are,
// because a double would round them.

#include "elements.h"

#include <inttypes.h>
#include <stdlib.h>

#include "describe.h"
#include "text.h"

enum { ELEMENTS_IN_TABLE = 4, CHARACTERS_IN_TABLE = 24 };

// Part 0 is the real one.
static double complex_part(const lnr_tensor *tensor, size_t index, size_t part) {
    const void *data = lnr_tensor_data(tensor);
    return lnr_tensor_dtype(tensor) == LNR_COMPLEX64 ? ((const float *)data)[2 * index + part]
                                                     : ((const double *)data)[2 * index + part];
}

static void append_string(char **text, lnr_string string) {
    size_t shown = string.size < CHARACTERS_IN_TABLE ? string.size : CHARACTERS_IN_TABLE;
    while (shown > 0 && shown < string.size && (string.data[shown] & 0xc0) == 0x80) {
        shown--; // Do not cut a character in two.
    }
    append(text, "\"%.*s%s\"", (int)shown, shown ? string.data : "",
           shown < string.size ? "..." : "");
}

static void append_item_of(char **text, const lnr_tensor *item) {
    lnr_dtype dtype = lnr_tensor_dtype(item);
    char *inner = is_container(dtype) ? elements_list(item) : describe_shape(item);
    const char *shown = inner ? inner : "";
    if (is_container(dtype)) {
        append(text, dtype == LNR_MAP ? "{%s}" : "[%s]", shown);
    } else {
        append(text, "%s%s", lnr_dtype_name(dtype), shown);
    }
    free(inner);
}

static void append_element(char **text, const lnr_tensor *tensor, size_t index) {
    lnr_dtype dtype = lnr_tensor_dtype(tensor);
    const void *data = lnr_tensor_data(tensor);
    if (dtype == LNR_MAP) {
        append_element(text, item_at(tensor, 0), index);
        append(text, ": ");
        append_element(text, item_at(tensor, 1), index);
    } else if (is_container(dtype)) {
        append_item_of(text, item_at(tensor, index));
    } else if (dtype == LNR_STRING) {
        append_string(text, ((const lnr_string *)data)[index]);
    } else if (is_complex(dtype)) {
        append(text, "%.4g%+.4gi", complex_part(tensor, index, 0), complex_part(tensor, index, 1));
    } else if (dtype == LNR_INT64) {
        append(text, "%" PRId64, ((const int64_t *)data)[index]);
    } else if (dtype == LNR_UINT64) {
        append(text, "%" PRIu64, ((const uint64_t *)data)[index]);
    } else {
        append(text, "%.*g", is_floating(dtype) ? 4 : 10, lnr_tensor_get(tensor, index));
    }
}

char *elements_list(const lnr_tensor *tensor) {
    lnr_dtype dtype = lnr_tensor_dtype(tensor);
    size_t count = lnr_tensor_count(dtype == LNR_MAP ? item_at(tensor, 0) : tensor);
    // Maps are long, so a list of them shows only the first.
    bool holds_maps =
        dtype == LNR_SEQUENCE && count && lnr_tensor_dtype(item_at(tensor, 0)) == LNR_MAP;
    size_t limit = holds_maps ? 1 : ELEMENTS_IN_TABLE;
    char *list = NULL;
    for (size_t i = 0; i < count && i < limit; i++) {
        append(&list, "%s", i ? ", " : "");
        append_element(&list, tensor, i);
    }
    if (count > limit) {
        append_item(&list, "...");
    }
    return list;
}

static void write_element(const lnr_tensor *tensor, size_t index, json *out) {
    lnr_dtype dtype = lnr_tensor_dtype(tensor);
    const void *data = lnr_tensor_data(tensor);
    if (dtype == LNR_STRING) {
        json_characters(out, NULL, ((const lnr_string *)data)[index]);
    } else if (is_complex(dtype)) {
        json_open_array(out, NULL);
        json_number(out, NULL, complex_part(tensor, index, 0));
        json_number(out, NULL, complex_part(tensor, index, 1));
        json_close_array(out);
    } else if (dtype == LNR_INT64) {
        json_integer(out, NULL, ((const int64_t *)data)[index]);
    } else if (dtype == LNR_UINT64) {
        json_unsigned(out, NULL, ((const uint64_t *)data)[index]);
    } else {
        json_number(out, NULL, lnr_tensor_get(tensor, index));
    }
}

void elements_to_json(const lnr_tensor *tensor, json *out) {
    size_t count = is_container(lnr_tensor_dtype(tensor)) ? 0 : lnr_tensor_count(tensor);
    json_open_array(out, "values");
    for (size_t i = 0; i < count && i < ELEMENTS_IN_JSON; i++) {
        write_element(tensor, i, out);
    }
    json_close_array(out);
}
