// Operators that leave the elements as they are, and change at most the shape.

#include <inttypes.h>

#include "ops/carry.h"
#include "ops/families.h"

// Reshape -----------------------------------------------------------------------------------------

// Whether `size` is the product of some neighbouring sizes of the input, and so is not negative.
static bool is_span_of(lnr_dim size, const lnr_type *input) {
    for (int begin = 0; begin < input->rank; begin++) {
        for (int end = begin + 1; end <= input->rank; end++) {
            if (lnr_dim_equal(size, lnr_type_span(input, begin, end))) {
                return true;
            }
        }
    }
    return false;
}

static bool zero_empties(lnr_dim size, const lnr_type *input) {
    for (int axis = 0; axis < input->rank; axis++) {
        if (lnr_dim_zero_implies_zero(size, input->shape[axis])) {
            return true;
        }
    }
    return lnr_dim_zero_implies_zero(size, lnr_type_span(input, 0, input->rank));
}

// What a requested size comes to. An expression may turn out to be -1, or a 0 that asks for a copy.
// The copy is ignored where the input is then empty, so that the usual sizes stay simple.
static lnr_dim resolve_size(const lnr_infer *infer, int axis, lnr_dim size, bool allows_zero) {
    const lnr_type *input = infer->inputs[0];
    if (lnr_dim_provably_positive(size) || is_span_of(size, input)) {
        return size;
    }
    if (!lnr_dim_provably_not_negative(size) || (!allows_zero && input->rank == LNR_UNKNOWN_RANK)) {
        return lnr_dim_unknown(infer->dims);
    }
    if (allows_zero || axis >= input->rank || zero_empties(size, input)) {
        return size;
    }
    lnr_dim is_zero = lnr_dim_sub(lnr_dim_of(1), lnr_dim_min(size, lnr_dim_of(1)));
    return lnr_dim_max(size, lnr_dim_mul(is_zero, input->shape[axis]));
}

static lnr_status *refuse_count(const lnr_type *input, const lnr_dim_list *sizes) {
    lnr_type wanted = {.rank = sizes->count};
    memcpy(wanted.shape, sizes->items, (size_t)sizes->count * sizeof(lnr_dim));
    return lnr_refuse("the input has the shape %s, whose %s elements cannot take the shape %s",
                      lnr_type_phrase(input).text,
                      lnr_dim_phrase(lnr_type_span(input, 0, input->rank)).text,
                      lnr_type_phrase(&wanted).text);
}

static lnr_dim product_without(const lnr_type *type, unsigned skipped) {
    lnr_dim product = lnr_dim_of(1);
    for (int axis = 0; axis < type->rank; axis++) {
        if (!lnr_axes_have(skipped, axis)) {
            product = lnr_dim_mul(product, type->shape[axis]);
        }
    }
    return product;
}

// Works out the size that was given as -1, and returns whether there may be one. Copied axes are
// left out on both sides, so that an empty batch still has an answer.
static bool fill_open_axis(const lnr_type *input, lnr_type *output, int open, unsigned copied) {
    lnr_dim available = product_without(input, copied);
    lnr_dim taken = product_without(output, copied | 1U << open);
    output->shape[open] = lnr_dim_floor_div(available, taken);
    return !lnr_dim_is_int(taken) ||
           (taken.value > 0 && !lnr_dim_provably_indivisible(available, taken.value));
}

// Whether the sizes provably multiply to the input's count, so that none can turn out to be -1.
static bool account_for_all(const lnr_dim_list *sizes, const lnr_type *input) {
    lnr_dim product = lnr_dim_of(1);
    for (int axis = 0; axis < sizes->count; axis++) {
        product = lnr_dim_mul(product, sizes->items[axis]);
    }
    return input->rank != LNR_UNKNOWN_RANK &&
           lnr_dim_equal(product, lnr_type_span(input, 0, input->rank));
}

// Sets every size but the open one, and notes the axes that keep the input's size.
static lnr_status *resolve_sizes(const lnr_infer *infer, const lnr_dim_list *sizes, int *open,
                                 unsigned *copied) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    bool allows_zero = lnr_node_int(infer->node, "allowzero");
    bool literal = allows_zero && account_for_all(sizes, input);
    for (int axis = 0; axis < sizes->count; axis++) {
        lnr_dim size = sizes->items[axis];
        bool copies = !allows_zero && lnr_dim_is(size, 0);
        if (lnr_dim_is(size, -1) && *open < 0) {
            *open = axis;
        } else if (lnr_dim_is_int(size) && size.value < 0) {
            return lnr_refuse("shape holds %" PRId64 " for axis %d, but its only negative size may "
                              "be a single -1",
                              size.value, axis);
        } else if (axis < input->rank && (copies || lnr_dim_equal(size, input->shape[axis]))) {
            output->shape[axis] = input->shape[axis];
            *copied |= 1U << axis;
        } else if (copies && input->rank != LNR_UNKNOWN_RANK) {
            return lnr_refuse("shape holds 0 for axis %d, but the input, of shape %s, has no such "
                              "axis to copy",
                              axis, lnr_type_phrase(input).text);
        } else {
            output->shape[axis] = literal ? size : resolve_size(infer, axis, size, allows_zero);
        }
    }
    return NULL;
}

static lnr_status *infer_reshape(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    lnr_dim_list sizes;
    LNR_TRY(lnr_infer_list(infer, 1, &sizes));
    if (!sizes.known) {
        return sizes.count < 0 ? NULL : lnr_infer_unknown_sizes(infer, output, sizes.count);
    }
    int open = -1;
    unsigned copied = 0;
    LNR_TRY(lnr_infer_rank(output, sizes.count));
    LNR_TRY(resolve_sizes(infer, &sizes, &open, &copied));
    if (input->rank == LNR_UNKNOWN_RANK) {
        if (open >= 0) {
            output->shape[open] = lnr_dim_unknown(infer->dims);
        }
        return NULL;
    }
    bool possible = open >= 0 ? fill_open_axis(input, output, open, copied)
                              : !lnr_dim_provably_differs(product_without(input, 0),
                                                          product_without(output, 0));
    return possible ? NULL : refuse_count(input, &sizes);
}

// Flatten, Squeeze and Unsqueeze ------------------------------------------------------------------

static lnr_status *infer_flatten(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    int64_t cut = lnr_node_int(infer->node, "axis");
    if (input->rank == LNR_UNKNOWN_RANK) {
        output->rank = 2;
        output->shape[0] = cut == 0 ? lnr_dim_of(1) : lnr_dim_unknown(infer->dims);
        output->shape[1] = lnr_dim_unknown(infer->dims);
        return NULL;
    }
    if (cut < -input->rank || cut > input->rank) {
        return lnr_refuse("axis is %" PRId64 ", but must lie between %d and %d", cut, -input->rank,
                          input->rank);
    }
    output->rank = 2;
    output->shape[0] = lnr_type_span(input, 0, lnr_axis(cut, input->rank));
    output->shape[1] = lnr_type_span(input, lnr_axis(cut, input->rank), input->rank);
    return NULL;
}

static lnr_status *upgrade_axes(lnr_node *node, int64_t opset) {
    return opset < 13 ? lnr_node_attribute_to_input(node, "axes", 1, LNR_INT64) : NULL;
}

// The axes of size 1. They are unknown if some size may or may not be 1.
static lnr_axes unit_axes(const lnr_type *input) {
    lnr_axes axes = {.known = true};
    for (int axis = 0; axis < input->rank; axis++) {
        if (lnr_dim_is(input->shape[axis], 1)) {
            axes.mask |= 1U << axis;
        } else if (!lnr_dim_provably_differs(input->shape[axis], lnr_dim_of(1))) {
            axes.known = false;
        }
    }
    return axes;
}

static lnr_status *infer_squeeze(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    lnr_dim_list list;
    lnr_axes axes;
    LNR_TRY(lnr_infer_list(infer, 1, &list));
    LNR_TRY(lnr_infer_axes(&list, input->rank, &axes));
    if (list.count == 0) {
        axes = unit_axes(input);
    }
    if (!axes.known) { // A longer list might repeat an axis.
        bool drops_one = list.count == 1 && input->rank > 0;
        return drops_one ? lnr_infer_unknown_sizes(infer, output, input->rank - 1) : NULL;
    }
    output->rank = 0;
    for (int axis = 0; axis < input->rank; axis++) {
        if (!lnr_axes_have(axes.mask, axis)) {
            output->shape[output->rank++] = input->shape[axis];
        } else if (lnr_dim_provably_differs(input->shape[axis], lnr_dim_of(1))) {
            return lnr_refuse("axis %d has size %s, but only an axis of size 1 can be squeezed",
                              axis, lnr_dim_phrase(input->shape[axis]).text);
        }
    }
    return NULL;
}

static lnr_status *infer_unsqueeze(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    lnr_dim_list list;
    lnr_axes axes;
    LNR_TRY(lnr_infer_list(infer, 1, &list));
    if (list.count < 0) {
        return NULL;
    }
    LNR_TRY(lnr_infer_rank(output, input->rank + list.count));
    LNR_TRY(lnr_infer_distinct_axes(&list, output->rank, &axes));
    if (!axes.known) {
        return lnr_infer_unknown_sizes(infer, output, output->rank);
    }
    for (int axis = 0, from = 0; axis < output->rank; axis++) {
        output->shape[axis] = lnr_axes_have(axes.mask, axis) ? lnr_dim_of(1) : input->shape[from++];
    }
    return NULL;
}

static lnr_status *infer_identity(lnr_infer *infer) {
    infer->outputs[0].contents = infer->inputs[0]->contents;
    return lnr_infer_same_shape(infer);
}

// The start of a row. Its second type is that of a list of sizes or axes.
#define RESHAPE(op_name)                                                                           \
    .name = (op_name), .since = 1, .outputs = LNR_FORMALS({"output", LNR_T}),                      \
    .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_INT64)}, .carry = lnr_carry_reshape

const lnr_op lnr_reshape_ops[] = {
    {
        "Identity",
        .since = 1,
        .flags = LNR_RESHAPES,
        .inputs = LNR_FORMALS({"input", LNR_T}),
        .outputs = LNR_FORMALS({"output", LNR_T}),
        .types = {LNR_ANY_VALUE},
        .infer = infer_identity,
        .carry = lnr_carry_reshape,
    },
    {
        RESHAPE("Reshape"),
        .flags = LNR_RESHAPES | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"data", LNR_T}, {"shape", LNR_U, LNR_DECIDES_SHAPE}),
        .parameters = LNR_PARAMETERS(LNR_INT("allowzero", 0)),
        .infer = infer_reshape,
    },
    {
        RESHAPE("Flatten"),
        .flags = LNR_RESHAPES | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"input", LNR_T}),
        .parameters = LNR_PARAMETERS(LNR_INT("axis", 1)),
        .infer = infer_flatten,
    },
    {
        RESHAPE("Squeeze"),
        .flags = LNR_RESHAPES,
        .inputs = LNR_FORMALS({"data", LNR_T}, {"axes", LNR_U, LNR_OMISSIBLE | LNR_DECIDES_SHAPE}),
        .upgrade = upgrade_axes,
        .infer = infer_squeeze,
    },
    {
        RESHAPE("Unsqueeze"),
        .flags = LNR_RESHAPES,
        .inputs = LNR_FORMALS({"data", LNR_T}, {"axes", LNR_U, LNR_DECIDES_SHAPE}),
        .upgrade = upgrade_axes,
        .infer = infer_unsqueeze,
    },
    {0},
};
