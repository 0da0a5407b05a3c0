// Reads the small inputs that steer an operator: lists of axes, and single numbers.

#include "ops/steering.h"

#include <inttypes.h>

lnr_status *lnr_infer_axes(const lnr_dim_list *list, int rank, lnr_axes *axes) {
    axes->known = list->known;
    axes->mask = 0;
    for (int i = 0; axes->known && i < list->count; i++) {
        axes->known = lnr_dim_is_int(list->items[i]);
        if (axes->known) {
            LNR_TRY(lnr_infer_axis(list->items[i].value, rank, &axes->items[i]));
            axes->mask |= 1U << axes->items[i];
        }
    }
    return NULL;
}

lnr_status *lnr_infer_distinct_axes(const lnr_dim_list *list, int rank, lnr_axes *axes) {
    LNR_TRY(lnr_infer_axes(list, rank, axes));
    unsigned seen = 0;
    for (int i = 0; axes->known && i < list->count; i++) {
        if (lnr_axes_have(seen, axes->items[i])) {
            return lnr_refuse("axis %d is listed twice", axes->items[i]);
        }
        seen |= 1U << axes->items[i];
    }
    return NULL;
}

lnr_dim_list lnr_leading_axes(int count) {
    lnr_dim_list list = {.count = count, .known = count >= 0};
    for (int i = 0; i < count; i++) {
        list.items[i] = lnr_dim_of(i);
    }
    return list;
}

lnr_status *lnr_infer_scalar(const lnr_infer *infer, int index) {
    const lnr_type *input = infer->inputs[index];
    for (int axis = 0; input && axis < input->rank; axis++) {
        if (lnr_dim_provably_differs(input->shape[axis], lnr_dim_of(1))) {
            return lnr_refuse("%s has the shape %s, but must be a scalar",
                              lnr_node_formal(infer->node, index)->name,
                              lnr_type_phrase(input).text);
        }
    }
    return NULL;
}

lnr_status *lnr_infer_size(const lnr_infer *infer, int index, lnr_dim *size) {
    const lnr_type *input = infer->inputs[index];
    LNR_TRY(lnr_infer_scalar(infer, index));
    *size =
        lnr_type_has_elements(input) ? lnr_type_element(input, 0) : lnr_dim_unknown(infer->dims);
    if (lnr_dim_provably_negative(*size)) {
        return lnr_refuse("%s is %s, but must not be negative",
                          lnr_node_formal(infer->node, index)->name, lnr_dim_phrase(*size).text);
    }
    return NULL;
}

lnr_status *lnr_infer_sizes(const lnr_infer *infer, int index, lnr_type *shape) {
    lnr_dim_list sizes;
    LNR_TRY(lnr_infer_list(infer, index, &sizes));
    if (sizes.count < 0) {
        shape->rank = LNR_UNKNOWN_RANK;
        return NULL;
    }
    if (!sizes.known) {
        return lnr_infer_unknown_sizes(infer, shape, sizes.count);
    }
    LNR_TRY(lnr_infer_rank(shape, sizes.count));
    for (int axis = 0; axis < sizes.count; axis++) {
        if (lnr_dim_provably_negative(sizes.items[axis])) {
            return lnr_refuse("%s holds %s for axis %d, but must not be negative",
                              lnr_node_formal(infer->node, index)->name,
                              lnr_dim_phrase(sizes.items[axis]).text, axis);
        }
        shape->shape[axis] = sizes.items[axis];
    }
    return NULL;
}

lnr_status *lnr_infer_dtype(int64_t number, lnr_dtype *dtype) {
    if (number <= LNR_UNKNOWN_DTYPE || number >= LNR_DTYPE_LIMIT) {
        return lnr_refuse("%" PRId64 " is not an element type", number);
    }
    *dtype = lnr_dtype_of_number(number);
    if (!lnr_dtype_in(*dtype, LNR_ANY_DTYPE)) {
        return lnr_fail(LNR_UNSUPPORTED, "element type %" PRId64 " (%s) is not supported", number,
                        lnr_dtype_name(*dtype));
    }
    return NULL;
}

lnr_status *lnr_infer_computes(const lnr_infer *infer, const char *attribute) {
    lnr_dtype dtype = infer->inputs[0]->dtype;
    if (lnr_dtype_in(dtype, LNR_ANY_DTYPE & ~LNR_REALS) &&
        lnr_node_choice(infer->node, attribute) > 0) {
        return lnr_fail(LNR_UNSUPPORTED, "the %s \"%s\" needs real numbers, but the input is %s",
                        attribute, lnr_node_string(infer->node, attribute), lnr_dtype_name(dtype));
    }
    return NULL;
}
