// Questions about types, and conversions between types and views.

#include "ir/type.h"

void lnr_type_of_view(lnr_type *type, const lnr_view *view) {
    type->dtype = view->dtype;
    type->rank = view->rank;
    type->data = NULL;
    type->carried = NULL;
    type->contents = (lnr_contents){0};
    for (int axis = 0; axis < view->rank; axis++) {
        type->shape[axis] = lnr_dim_of(view->shape[axis]);
    }
}

bool lnr_type_to_view(const lnr_type *type, lnr_view *view) {
    if (type->rank == LNR_UNKNOWN_RANK) {
        return false;
    }
    view->data = NULL;
    view->dtype = type->dtype;
    view->rank = type->rank;
    for (int axis = 0; axis < type->rank; axis++) {
        if (!lnr_dim_is_int(type->shape[axis])) {
            return false;
        }
        view->shape[axis] = type->shape[axis].value;
    }
    lnr_view_make_dense(view);
    return true;
}

lnr_dim lnr_type_span(const lnr_type *type, int begin, int end) {
    lnr_dim count = lnr_dim_of(1);
    for (int axis = begin; axis < end; axis++) {
        count = lnr_dim_mul(count, type->shape[axis]);
    }
    return count;
}

int64_t lnr_type_count(const lnr_type *type) {
    bool known = type->rank != LNR_UNKNOWN_RANK;
    int64_t count = 1;
    for (int axis = 0; axis < type->rank; axis++) {
        if (lnr_dim_is_int(type->shape[axis])) {
            count = lnr_saturating_mul(count, type->shape[axis].value);
        } else {
            known = false;
        }
    }
    return known || count == 0 ? count : -1;
}

bool lnr_type_same_shape(const lnr_type *a, const lnr_type *b) {
    bool same = a->rank == b->rank && a->rank != LNR_UNKNOWN_RANK;
    for (int axis = 0; same && axis < a->rank; axis++) {
        same = lnr_dim_equal(a->shape[axis], b->shape[axis]);
    }
    return same;
}

bool lnr_type_kinds_differ(const lnr_type *a, const lnr_type *b) {
    const lnr_dtype *left = a->contents.dtypes, *right = b->contents.dtypes;
    bool differ = a->dtype && b->dtype && a->dtype != b->dtype;
    for (size_t i = 0; i < LNR_COUNT(a->contents.dtypes); i++) {
        differ |= left[i] && right[i] && left[i] != right[i];
    }
    return differ;
}

lnr_type lnr_type_of_item(const lnr_type *container, lnr_dim_pool *dims) {
    const lnr_dtype *held = container->contents.dtypes;
    lnr_type item = {held[0], LNR_UNKNOWN_RANK, .contents = {{held[1], held[2]}}};
    if (lnr_dtype_in(item.dtype, LNR_CONTAINERS)) {
        item.rank = 1;
        item.shape[0] = lnr_dim_unknown(dims);
    }
    return item;
}

lnr_phrase lnr_type_phrase(const lnr_type *type) {
    if (type->rank == LNR_UNKNOWN_RANK) {
        return (lnr_phrase){"[...]"};
    }
    lnr_phrase phrase = {"["};
    for (int axis = 0; axis < type->rank; axis++) {
        lnr_phrase_append(&phrase, "%s%s", axis ? ", " : "",
                          lnr_dim_phrase(type->shape[axis]).text);
    }
    lnr_phrase_append(&phrase, "]");
    return phrase;
}
