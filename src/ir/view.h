// Views: tensors as kernels see them, with known sizes and any strides.

#ifndef LNR_IR_VIEW_H
#define LNR_IR_VIEW_H

#include "ir/dtype.h"

#define LNR_MAX_RANK 10

// The most bytes in one tensor. Sums and small multiples of sizes below it cannot overflow.
#define LNR_MAX_TENSOR_BYTES ((int64_t)1 << 46)

typedef struct lnr_view {
    void *data;
    lnr_dtype dtype;
    int rank;
    int64_t shape[LNR_MAX_RANK];
    int64_t strides[LNR_MAX_RANK]; // In elements. They may be zero or negative.
} lnr_view;

// The product of the sizes from axis `begin` up to, but not including, `end`.
static inline int64_t lnr_view_span(const lnr_view *view, int begin, int end) {
    int64_t count = 1;
    for (int axis = begin; axis < end; axis++) {
        count *= view->shape[axis];
    }
    return count;
}

static inline int64_t lnr_view_count(const lnr_view *view) {
    return lnr_view_span(view, 0, view->rank);
}

// Whether the shape has no negative size, and stays within LNR_MAX_TENSOR_BYTES even if its zeros
// were ones. Every view that reaches a kernel does.
bool lnr_view_fits(const lnr_view *view);

// The bytes in the elements of a view that fits.
int64_t lnr_view_bytes(const lnr_view *view);

// Gives the view row-major strides.
void lnr_view_make_dense(lnr_view *view);
bool lnr_view_is_dense(const lnr_view *view);

// Whether neighbours along the last axis that has any are neighbours in memory.
bool lnr_view_has_dense_rows(const lnr_view *view);

bool lnr_view_same_shape(const lnr_view *a, const lnr_view *b);

// The view stretched to the shape of `target` by NumPy's rules, which must allow that.
lnr_view lnr_view_broadcast(const lnr_view *view, const lnr_view *target);

// The view with axis `from` moved to position `to`.
lnr_view lnr_view_move_axis(const lnr_view *view, int from, int to);

// The part of a view that has `size` positions from `begin` on one axis.
lnr_view lnr_view_slice(const lnr_view *view, int axis, int64_t begin, int64_t size);

// The part at one position on an axis, without that axis.
lnr_view lnr_view_index(const lnr_view *view, int axis, int64_t position);

// Merges neighbouring axes wherever all of the views, which have one shape, allow it, and drops
// axes of size 1. At least one axis is left.
void lnr_views_coalesce(lnr_view *views, int count);

// The offset, in elements, of the `index`th position in row-major order over the first `axes` axes.
int64_t lnr_view_offset(const lnr_view *view, int axes, int64_t index);

// Copies `count` elements of `size` bytes. The strides are in elements.
void lnr_copy_row(void *to, int64_t to_stride, const void *from, int64_t from_stride, int64_t count,
                  int64_t size);

// Copies between two views of one shape and type.
void lnr_view_copy(const lnr_view *to, const lnr_view *from);

// "[1, 3, 224, 224]".
lnr_phrase lnr_view_phrase(const lnr_view *view);

#endif
