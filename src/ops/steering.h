// Reads the small inputs that steer an operator: lists of axes, and single numbers.

#ifndef LNR_OPS_STEERING_H
#define LNR_OPS_STEERING_H

#include "ops/infer.h"

typedef struct lnr_axes {
    bool known;    // Nothing else is set without this.
    unsigned mask; // A bit for each axis.
    int items[2 * LNR_MAX_RANK];
} lnr_axes;

static inline bool lnr_axes_have(unsigned mask, int axis) {
    return mask >> axis & 1;
}

// Takes a list as axes of a tensor of the given rank, and refuses any that is out of range.
LNR_MUST_USE lnr_status *lnr_infer_axes(const lnr_dim_list *list, int rank, lnr_axes *axes);

// The same, and refuses an axis that is listed twice.
LNR_MUST_USE lnr_status *lnr_infer_distinct_axes(const lnr_dim_list *list, int rank,
                                                 lnr_axes *axes);

// The list 0, 1, ..., `count` - 1, which is what absent axes often stand for.
lnr_dim_list lnr_leading_axes(int count);

// Refuses an input that is present and provably does not hold exactly one element.
LNR_MUST_USE lnr_status *lnr_infer_scalar(const lnr_infer *infer, int index);

// Reads an input that holds one size, which may stay unknown.
LNR_MUST_USE lnr_status *lnr_infer_size(const lnr_infer *infer, int index, lnr_dim *size);

// Reads an input that lists the sizes of a shape into `shape`, whose rank may stay unknown.
LNR_MUST_USE lnr_status *lnr_infer_sizes(const lnr_infer *infer, int index, lnr_type *shape);

// Takes an attribute's number as an element type that tensors can hold.
LNR_MUST_USE lnr_status *lnr_infer_dtype(int64_t number, lnr_dtype *dtype);

// For an operator that only moves elements unless an attribute has another choice than its first:
// then refuses an input 0 that is not of real numbers.
LNR_MUST_USE lnr_status *lnr_infer_computes(const lnr_infer *infer, const char *attribute);

// For kernels and views: an element of an integer input.
static inline int64_t lnr_view_int(const lnr_view *view, int64_t index) {
    return lnr_load_int(view->dtype, view->data, index);
}

static inline bool lnr_dim_provably_negative(lnr_dim dim) {
    return lnr_dim_provably_less(dim, lnr_dim_of(0));
}

static inline bool lnr_dim_provably_positive(lnr_dim dim) {
    return lnr_dim_provably_less(lnr_dim_of(0), dim);
}

static inline bool lnr_dim_provably_not_negative(lnr_dim dim) {
    return lnr_dim_provably_at_most(lnr_dim_of(0), dim);
}

#endif
