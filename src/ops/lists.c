// Reads lists of any kind from attributes, and copies them into constants.

#include "ops/lists.h"

#include <inttypes.h>

#include "ops/infer.h"

static lnr_view vector_of(const void *data, lnr_dtype dtype, int64_t count) {
    return (lnr_view){(void *)data, dtype, 1, {count}, {1}};
}

static lnr_view list_of(const lnr_attribute *attribute) {
    switch (attribute ? attribute->kind : LNR_ATTRIBUTE_OTHER) {
    case LNR_ATTRIBUTE_INTS:
        return vector_of(attribute->integers, LNR_INT64, attribute->count);
    case LNR_ATTRIBUTE_FLOATS:
        return vector_of(attribute->reals, LNR_FLOAT32, attribute->count);
    case LNR_ATTRIBUTE_STRINGS:
        return vector_of(attribute->strings, LNR_STRING, attribute->count);
    case LNR_ATTRIBUTE_TENSOR: {
        const lnr_view *view = &attribute->tensor->view;
        return vector_of(view->data, view->dtype, lnr_view_count(view));
    }
    default:
        return vector_of(NULL, LNR_UNKNOWN_DTYPE, 0);
    }
}

lnr_view lnr_node_list(const lnr_node *node, const char *const *names) {
    for (; *names; names++) {
        lnr_view list = list_of(lnr_node_attribute(node, *names));
        if (list.shape[0] > 0) {
            return list;
        }
    }
    return list_of(NULL);
}

lnr_status *lnr_check_length(const char *name, lnr_view list, int64_t count, bool may_be_absent) {
    if (list.shape[0] == count || (may_be_absent && list.shape[0] == 0)) {
        return NULL;
    }
    return lnr_refuse("%s has %" PRId64 " items, but must have %" PRId64, name, list.shape[0],
                      count);
}

bool lnr_expand_align(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    for (int i = 0; i < node->attribute_count && !expansion->status; i++) {
        if (node->attributes[i].kind == LNR_ATTRIBUTE_TENSOR) {
            expansion->status = lnr_tensor_align(node->attributes[i].tensor);
        }
    }
    return !expansion->status;
}

lnr_value *lnr_expand_zeros(lnr_expansion *expansion, lnr_dtype dtype, int64_t count, void **data) {
    lnr_value *value = lnr_graph_add_constant(expansion->node->graph, dtype, 1, &count, NULL);
    *data = value ? value->constant->view.data : NULL;
    return value;
}

lnr_value *lnr_expand_list(lnr_expansion *expansion, lnr_view list, lnr_dtype dtype,
                           int64_t count) {
    void *data;
    lnr_value *value = lnr_expand_zeros(expansion, dtype, count, &data);
    count = lnr_min(count, list.shape[0]);
    if (list.dtype == LNR_STRING) {
        // A tensor's characters may lie in the file.
        list.data = lnr_strings_copy(&expansion->node->graph->arena, list.data, count);
    }
    if (!data || !list.data) {
        return value;
    }
    if (list.dtype == dtype) {
        memcpy(data, list.data, (size_t)count * lnr_dtype_size(dtype));
        return value;
    }
    for (int64_t i = 0; i < count; i++) {
        if (lnr_dtype_in(list.dtype, LNR_INTEGERS)) {
            lnr_store_int(dtype, data, i, lnr_load_int(list.dtype, list.data, i));
        } else {
            lnr_store_float(dtype, data, i, lnr_load_float(list.dtype, list.data, i));
        }
    }
    return value;
}
