// Arithmetic on shapes and strides.

#include "ir/view.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"

bool lnr_view_fits(const lnr_view *view) {
    int64_t bytes = lnr_max((int64_t)lnr_dtype_size(view->dtype), 1);
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->shape[axis] < 0) {
            return false;
        }
        bytes = lnr_saturating_mul(bytes, lnr_max(view->shape[axis], 1));
    }
    return bytes <= LNR_MAX_TENSOR_BYTES;
}

int64_t lnr_view_bytes(const lnr_view *view) {
    return lnr_view_count(view) * (int64_t)lnr_dtype_size(view->dtype);
}

void lnr_view_make_dense(lnr_view *view) {
    int64_t stride = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->strides[axis] = stride;
        stride = lnr_saturating_mul(stride, view->shape[axis]);
    }
}

bool lnr_view_is_dense(const lnr_view *view) {
    int64_t stride = 1;
    bool dense = true;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        dense &= view->shape[axis] == 1 || view->strides[axis] == stride;
        stride *= view->shape[axis];
    }
    return dense || stride == 0;
}

bool lnr_view_has_dense_rows(const lnr_view *view) {
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        if (view->shape[axis] != 1) {
            return view->strides[axis] == 1;
        }
    }
    return true;
}

bool lnr_view_same_shape(const lnr_view *a, const lnr_view *b) {
    return a->rank == b->rank && memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t)) == 0;
}

lnr_view lnr_view_broadcast(const lnr_view *view, const lnr_view *target) {
    lnr_view result = {view->data, view->dtype, target->rank};
    for (int axis = 0; axis < target->rank; axis++) {
        int own = axis - (target->rank - view->rank);
        result.shape[axis] = target->shape[axis];
        result.strides[axis] = own >= 0 && view->shape[own] != 1 ? view->strides[own] : 0;
    }
    return result;
}

lnr_view lnr_view_move_axis(const lnr_view *view, int from, int to) {
    lnr_view result = *view;
    for (int axis = 0, next = 0; axis < view->rank; axis++) {
        next += axis != to && next == from;
        int source = axis == to ? from : next++;
        result.shape[axis] = view->shape[source];
        result.strides[axis] = view->strides[source];
    }
    return result;
}

lnr_view lnr_view_slice(const lnr_view *view, int axis, int64_t begin, int64_t size) {
    lnr_view part = *view;
    part.shape[axis] = size;
    if (lnr_view_count(&part) > 0) {
        part.data =
            (char *)part.data + begin * part.strides[axis] * (int64_t)lnr_dtype_size(part.dtype);
    }
    return part;
}

lnr_view lnr_view_index(const lnr_view *view, int axis, int64_t position) {
    lnr_view slice = lnr_view_slice(view, axis, position, 1);
    lnr_view part = lnr_view_move_axis(&slice, axis, view->rank - 1);
    part.rank--;
    return part;
}

static bool can_merge(const lnr_view *views, int count, int outer, int inner) {
    for (int i = 0; i < count; i++) {
        if (views[i].strides[outer] != views[i].strides[inner] * views[i].shape[inner]) {
            return false;
        }
    }
    return true;
}

void lnr_views_coalesce(lnr_view *views, int count) {
    int rank = 0;
    for (int axis = 0; axis < views[0].rank; axis++) {
        int64_t size = views[0].shape[axis];
        if (size == 1) {
            continue;
        }
        if (rank > 0 && can_merge(views, count, rank - 1, axis)) {
            size *= views[0].shape[--rank];
        }
        for (int i = 0; i < count; i++) {
            views[i].shape[rank] = size;
            views[i].strides[rank] = views[i].strides[axis];
        }
        rank++;
    }
    for (int i = 0; i < count; i++) {
        views[i].rank = rank ? rank : 1;
        if (!rank) {
            views[i].shape[0] = views[i].strides[0] = 1;
        }
    }
}

int64_t lnr_view_offset(const lnr_view *view, int axes, int64_t index) {
    int64_t offset = 0;
    for (int axis = axes - 1; axis > 0 && index; axis--) {
        offset += index % view->shape[axis] * view->strides[axis];
        index /= view->shape[axis];
    }
    return axes > 0 ? offset + index * view->strides[0] : 0;
}

// Where this is inlined with a constant `size`, each memcpy is one move.
LNR_INLINE void copy_elements(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                              int64_t count, int64_t size) {
    for (int64_t i = 0; i < count; i++) {
        memcpy(to + i * to_stride * size, from + i * from_stride * size, (size_t)size);
    }
}

void lnr_copy_row(void *to, int64_t to_stride, const void *from, int64_t from_stride, int64_t count,
                  int64_t size) {
    if (to_stride == 1 && from_stride == 1) {
        memcpy(to, from, (size_t)(count * size));
    } else if (size == 4) {
        copy_elements(to, to_stride, from, from_stride, count, 4);
    } else if (size == 8) {
        copy_elements(to, to_stride, from, from_stride, count, 8);
    } else if (size == 2) {
        copy_elements(to, to_stride, from, from_stride, count, 2);
    } else if (size == 1) {
        copy_elements(to, to_stride, from, from_stride, count, 1);
    } else {
        copy_elements(to, to_stride, from, from_stride, count, size);
    }
}

void lnr_view_copy(const lnr_view *to, const lnr_view *from) {
    if (lnr_view_count(to) == 0) {
        return;
    }
    lnr_view views[] = {*to, *from};
    lnr_views_coalesce(views, 2);
    int last = views[0].rank - 1;
    int64_t size = (int64_t)lnr_dtype_size(to->dtype);
    for (int64_t row = 0, rows = lnr_view_span(views, 0, last); row < rows; row++) {
        char *target = (char *)to->data + lnr_view_offset(&views[0], last, row) * size;
        const char *source = (char *)from->data + lnr_view_offset(&views[1], last, row) * size;
        lnr_copy_row(target, views[0].strides[last], source, views[1].strides[last],
                     views[0].shape[last], size);
    }
}

lnr_phrase lnr_view_phrase(const lnr_view *view) {
    lnr_phrase phrase = {"["};
    for (int axis = 0; axis < view->rank; axis++) {
        lnr_phrase_append(&phrase, "%s%" PRId64, axis ? ", " : "", view->shape[axis]);
    }
    lnr_phrase_append(&phrase, "]");
    return phrase;
}
