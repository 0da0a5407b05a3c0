// Describes a value's type and shape.

#include "describe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

bool is_floating(lnr_dtype dtype) {
    return strstr(lnr_dtype_name(dtype), "float") != NULL;
}

bool is_complex(lnr_dtype dtype) {
    return dtype == LNR_COMPLEX64 || dtype == LNR_COMPLEX128;
}

bool is_container(lnr_dtype dtype) {
    return dtype == LNR_SEQUENCE || dtype == LNR_MAP || dtype == LNR_OPTIONAL;
}

bool is_real(lnr_dtype dtype) {
    return dtype != LNR_STRING && !is_complex(dtype) && !is_container(dtype);
}

size_t last_size(const lnr_tensor *tensor) {
    int rank = lnr_tensor_rank(tensor);
    return rank ? (size_t)lnr_tensor_shape(tensor)[rank - 1] : 1;
}

lnr_tensor *item_at(const lnr_tensor *container, size_t index) {
    return ((lnr_tensor **)lnr_tensor_data(container))[index];
}

const lnr_port *tensors_of(const lnr_port *port) {
    return is_container(lnr_port_dtype(port)) ? lnr_port_item(port) : port;
}

char *describe_shape(const lnr_tensor *tensor) {
    char *shape = NULL;
    append(&shape, "[");
    for (int axis = 0; axis < lnr_tensor_rank(tensor); axis++) {
        append(&shape, "%s%" PRId64, axis ? ", " : "", lnr_tensor_shape(tensor)[axis]);
    }
    append(&shape, "]");
    return shape;
}

char *describe_port_type(const lnr_port *port) {
    char *type = NULL;
    lnr_dtype outer = lnr_port_dtype(port);
    append(&type, "%s", lnr_dtype_name(outer));
    for (int depth = 0; lnr_port_item_dtype(port, depth); depth++) {
        const char *joint = outer == LNR_MAP ? "from" : is_container(outer) ? "of" : "to";
        outer = lnr_port_item_dtype(port, depth);
        append(&type, " %s %s", joint, lnr_dtype_name(outer));
    }
    return type;
}

void describe_in_table(const lnr_binding *binding, table *rows) {
    table_cell(rows, "%s", binding->name);
    table_cell(rows, "%s", lnr_dtype_name(lnr_tensor_dtype(binding->tensor)));
    table_take(rows, describe_shape(binding->tensor));
}

void describe_in_json(const lnr_binding *binding, json *out) {
    json_string(out, "name", binding->name);
    json_string(out, "dtype", lnr_dtype_name(lnr_tensor_dtype(binding->tensor)));
    json_open_array(out, "shape");
    for (int axis = 0; axis < lnr_tensor_rank(binding->tensor); axis++) {
        json_integer(out, NULL, lnr_tensor_shape(binding->tensor)[axis]);
    }
    json_close_array(out);
}
