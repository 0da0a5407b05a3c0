// Operators whose outputs only address the elements of their input with other strides.

#include <inttypes.h>

#include "ops/families.h"
#include "ops/steering.h"

// Transpose ---------------------------------------------------------------------------------------

// Without `perm`, the axes are reversed.
static int source_axis(lnr_ints perm, int rank, int axis) {
    return perm.count ? (int)perm.items[axis] : rank - 1 - axis;
}

static int64_t imply_transpose_rank(const lnr_infer *infer, int index) {
    (void)index;
    int64_t count = lnr_node_ints(infer->node, "perm").count;
    return count ? count : LNR_UNKNOWN_RANK;
}

static lnr_status *infer_transpose(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    lnr_ints perm = lnr_node_ints(infer->node, "perm");
    if (perm.count && perm.count != input->rank) {
        return lnr_refuse("perm lists %" PRId64 " axes, but the input has the shape %s", perm.count,
                          lnr_type_phrase(input).text);
    }
    unsigned seen = 0;
    for (int i = 0; i < perm.count; i++) {
        int64_t axis = perm.items[i];
        if (axis < 0 || axis >= input->rank || lnr_axes_have(seen, (int)axis)) {
            return lnr_refuse("perm holds %" PRId64
                              " at position %d, but must list each of 0 to %d "
                              "once",
                              axis, i, input->rank - 1);
        }
        seen |= 1U << axis;
    }
    output->rank = input->rank;
    for (int axis = 0; axis < input->rank; axis++) {
        output->shape[axis] = input->shape[source_axis(perm, input->rank, axis)];
    }
    return NULL;
}

static int64_t view_transpose(const lnr_node *node, const lnr_view *const *inputs, int index,
                              lnr_view *output) {
    (void)index;
    lnr_ints perm = lnr_node_ints(node, "perm");
    for (int axis = 0; axis < output->rank; axis++) {
        output->strides[axis] = inputs[0]->strides[source_axis(perm, output->rank, axis)];
    }
    return 0;
}

// Slice -------------------------------------------------------------------------------------------

enum { STARTS = 1, ENDS, AXES, STEPS };

static lnr_status *upgrade_slice(lnr_node *node, int64_t opset) {
    if (opset >= 10) {
        return NULL;
    }
    LNR_TRY(lnr_node_attribute_to_input(node, "starts", STARTS, LNR_INT64));
    LNR_TRY(lnr_node_attribute_to_input(node, "ends", ENDS, LNR_INT64));
    return lnr_node_attribute_to_input(node, "axes", AXES, LNR_INT64);
}

static bool has_known_sign(lnr_dim bound) {
    return lnr_dim_provably_not_negative(bound) || lnr_dim_provably_negative(bound);
}

// Counts a negative bound from the end of the axis, and holds it between `low` and `high`. No axis
// reaches LNR_MAX_TENSOR_BYTES, so the huge numbers that stand for "all" leave no trace.
static lnr_dim place_bound(lnr_dim bound, lnr_dim size, int64_t low, lnr_dim high) {
    if (bound.value >= LNR_MAX_TENSOR_BYTES) {
        return high;
    }
    if (bound.value <= -LNR_MAX_TENSOR_BYTES) {
        bound = lnr_dim_of(low);
    } else if (lnr_dim_provably_negative(bound)) {
        bound = lnr_dim_max(lnr_dim_add(bound, size), lnr_dim_of(low));
    }
    // Saying so spares a proof that the size is not negative.
    return lnr_dim_is(bound, 0) && lnr_dim_equal(high, size) ? bound : lnr_dim_min(bound, high);
}

static lnr_dim slice_first(lnr_dim size, lnr_dim start, int64_t step) {
    return place_bound(start, size, 0, step > 0 ? size : lnr_dim_sub(size, lnr_dim_of(1)));
}

static lnr_dim slice_length(lnr_dim size, lnr_dim start, lnr_dim end, int64_t step) {
    lnr_dim first = slice_first(size, start, step);
    lnr_dim distance;
    if (step > 0) {
        distance = lnr_dim_sub(place_bound(end, size, 0, size), first);
    } else if (lnr_dim_is(end, INT64_MAX) || lnr_dim_is(end, INT32_MAX)) {
        // Exporters write this for "to the end" in either direction, and ONNX Runtime obliges.
        distance = lnr_dim_add(first, lnr_dim_of(1));
    } else {
        distance = lnr_dim_sub(first, place_bound(end, size, -1, lnr_dim_sub(size, lnr_dim_of(1))));
    }
    if (!lnr_dim_equal(distance, size)) {
        distance = lnr_dim_max(distance, lnr_dim_of(0));
    }
    step = lnr_clamp(step, -LNR_MAX_TENSOR_BYTES, LNR_MAX_TENSOR_BYTES);
    return lnr_dim_ceil_div(distance, lnr_dim_of(step > 0 ? step : -step));
}

// Reads the four lists, which must be of one length, and fills in those that are absent.
static lnr_status *read_slice_lists(const lnr_infer *infer, lnr_dim_list *lists) {
    for (int i = STARTS; i <= STEPS; i++) {
        LNR_TRY(lnr_infer_list(infer, i, &lists[i]));
        int count = lists[STARTS].count;
        if (infer->inputs[i] && count >= 0 && lists[i].count >= 0 && lists[i].count != count) {
            return lnr_refuse("%s has %d elements, but starts has %d",
                              lnr_node_formal(infer->node, i)->name, lists[i].count, count);
        }
    }
    if (!infer->inputs[AXES]) {
        lists[AXES] = lnr_leading_axes(lists[STARTS].count);
    }
    for (int i = 0; !infer->inputs[STEPS] && i < lists[AXES].count; i++) {
        lists[STEPS].items[i] = lnr_dim_of(1);
    }
    return NULL;
}

static lnr_status *infer_slice(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    lnr_dim_list lists[STEPS + 1];
    lnr_axes axes;
    LNR_TRY(read_slice_lists(infer, lists));
    LNR_TRY(lnr_infer_distinct_axes(&lists[AXES], input->rank, &axes));
    if (!axes.known) {
        return lnr_infer_unknown_sizes(infer, output, input->rank);
    }
    lnr_infer_copy_shape(output, input);
    bool known = lists[STARTS].known && lists[ENDS].known && lists[STEPS].known;
    for (int i = 0; i < lists[AXES].count; i++) {
        lnr_dim *size = &output->shape[axes.items[i]];
        const lnr_dim *start = &lists[STARTS].items[i];
        const lnr_dim *end = &lists[ENDS].items[i];
        const lnr_dim *step = &lists[STEPS].items[i];
        if (lists[STEPS].known && lnr_dim_is(*step, 0)) {
            return lnr_refuse("the step on axis %d is 0, but must be positive or negative",
                              axes.items[i]);
        }
        if (known && lnr_dim_is_int(*step) && has_known_sign(*start) && has_known_sign(*end)) {
            *size = slice_length(*size, *start, *end, step->value);
        } else {
            *size = lnr_dim_unknown(infer->dims);
        }
    }
    return NULL;
}

static int64_t view_slice(const lnr_node *node, const lnr_view *const *inputs, int index,
                          lnr_view *output) {
    (void)node;
    (void)index;
    const lnr_view *input = inputs[0];
    memcpy(output->strides, input->strides, sizeof output->strides);
    if (lnr_view_count(output) == 0) {
        return 0;
    }
    int64_t offset = 0;
    for (int i = 0; i < lnr_view_count(inputs[STARTS]); i++) {
        int axis = inputs[AXES] ? lnr_axis(lnr_view_int(inputs[AXES], i), input->rank) : i;
        int64_t step = inputs[STEPS] ? lnr_view_int(inputs[STEPS], i) : 1;
        lnr_dim start = lnr_dim_of(lnr_view_int(inputs[STARTS], i));
        lnr_dim first = slice_first(lnr_dim_of(input->shape[axis]), start, step);
        offset += first.value * input->strides[axis];
        if (output->shape[axis] > 1) { // Otherwise the step may be large enough to overflow.
            output->strides[axis] *= step;
        }
    }
    return offset;
}

// Expand ------------------------------------------------------------------------------------------

static lnr_status *infer_expand(lnr_infer *infer) {
    lnr_type target = {0};
    LNR_TRY(lnr_infer_sizes(infer, 1, &target));
    if (target.rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    lnr_infer_copy_shape(&infer->outputs[0], infer->inputs[0]);
    return lnr_infer_broadcast(&infer->outputs[0], &target);
}

static int64_t view_expand(const lnr_node *node, const lnr_view *const *inputs, int index,
                           lnr_view *output) {
    (void)node;
    (void)index;
    lnr_view stretched = lnr_view_broadcast(inputs[0], output);
    memcpy(output->strides, stretched.strides, sizeof output->strides);
    return 0;
}

// Split -------------------------------------------------------------------------------------------

static lnr_status *upgrade_split(lnr_node *node, int64_t opset) {
    return opset < 13 ? lnr_node_attribute_to_input(node, "split", 1, LNR_INT64) : NULL;
}

static int64_t imply_split_rank(const lnr_infer *infer, int index) {
    (void)infer;
    return index == 1 ? 1 : LNR_UNKNOWN_RANK;
}

static lnr_status *split_as_listed(lnr_infer *infer, int axis) {
    const lnr_type *sizes = infer->inputs[1];
    int parts = infer->node->output_count;
    if (sizes->rank != 1 || lnr_dim_provably_differs(sizes->shape[0], lnr_dim_of(parts))) {
        return lnr_refuse("split has the shape %s, but must list a size for each of %d outputs",
                          lnr_type_phrase(sizes).text, parts);
    }
    lnr_dim total = lnr_dim_of(0);
    for (int i = 0; i < parts; i++) {
        lnr_dim size = lnr_type_has_elements(sizes) ? lnr_type_element(sizes, i)
                                                    : lnr_dim_unknown(infer->dims);
        if (lnr_dim_provably_negative(size)) {
            return lnr_refuse("split holds %s for output %d, but must not be negative",
                              lnr_dim_phrase(size).text, i);
        }
        infer->outputs[i].shape[axis] = size;
        total = lnr_dim_add(total, size);
    }
    lnr_dim whole = infer->inputs[0]->shape[axis];
    if (lnr_dim_provably_differs(total, whole)) {
        return lnr_refuse("split adds up to %s, but axis %d has size %s",
                          lnr_dim_phrase(total).text, axis, lnr_dim_phrase(whole).text);
    }
    return NULL;
}

// Only with `num_outputs` may the last part be smaller than the others.
static lnr_status *split_evenly(lnr_infer *infer, int axis) {
    const lnr_attribute *wanted = lnr_node_attribute(infer->node, "num_outputs");
    int parts = infer->node->output_count;
    if (wanted && wanted->integer != parts) {
        return lnr_refuse("num_outputs is %" PRId64 ", but there are %d outputs", wanted->integer,
                          parts);
    }
    lnr_dim whole = infer->inputs[0]->shape[axis];
    lnr_dim size = lnr_dim_ceil_div(whole, lnr_dim_of(parts));
    lnr_dim last = wanted ? lnr_dim_sub(whole, lnr_dim_mul(size, lnr_dim_of(parts - 1))) : size;
    if (wanted ? lnr_dim_provably_negative(last) : lnr_dim_provably_indivisible(whole, parts)) {
        return lnr_refuse("axis %d has size %s, which cannot be split into %d equal parts", axis,
                          lnr_dim_phrase(whole).text, parts);
    }
    for (int i = 0; i < parts; i++) {
        infer->outputs[i].shape[axis] = i + 1 < parts ? size : last;
    }
    return NULL;
}

static lnr_status *infer_split(lnr_infer *infer) {
    int axis;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), infer->inputs[0]->rank, &axis));
    for (int i = 0; i < infer->node->output_count; i++) {
        lnr_infer_copy_shape(&infer->outputs[i], infer->inputs[0]);
    }
    return infer->inputs[1] ? split_as_listed(infer, axis) : split_evenly(infer, axis);
}

static int64_t view_split(const lnr_node *node, const lnr_view *const *inputs, int index,
                          lnr_view *output) {
    const lnr_view *input = inputs[0];
    int axis = lnr_axis(lnr_node_int(node, "axis"), input->rank);
    int64_t even_size = lnr_ceil_div(input->shape[axis], node->output_count);
    int64_t first = 0;
    for (int i = 0; i < index; i++) {
        first += inputs[1] ? lnr_view_int(inputs[1], i) : even_size;
    }
    memcpy(output->strides, input->strides, sizeof output->strides);
    return lnr_view_count(output) ? first * input->strides[axis] : 0;
}

const lnr_op lnr_strided_ops[] = {
    {
        .name = "Transpose",
        .since = 1,
        .inputs = LNR_FORMALS({"data", LNR_T}),
        .outputs = LNR_FORMALS({"transposed", LNR_T}),
        .types = {LNR_ANY_DTYPE},
        .parameters = LNR_PARAMETERS(LNR_MAYBE("perm", INTS)),
        .imply_rank = imply_transpose_rank,
        .infer = infer_transpose,
        .view = view_transpose,
    },
    {
        .name = "Slice",
        .since = 1,
        .inputs = LNR_FORMALS({"data", LNR_T}, {"starts", LNR_U, LNR_DECIDES_SHAPE},
                              {"ends", LNR_U, LNR_DECIDES_SHAPE},
                              {"axes", LNR_U, LNR_OMISSIBLE | LNR_DECIDES_SHAPE},
                              {"steps", LNR_U, LNR_OMISSIBLE | LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"output", LNR_T}),
        .types = {LNR_ANY_DTYPE, LNR_INDICES},
        .upgrade = upgrade_slice,
        .infer = infer_slice,
        .view = view_slice,
    },
    {
        .name = "Expand",
        .since = 8,
        .inputs = LNR_FORMALS({"input", LNR_T}, {"shape", LNR_U, LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"output", LNR_T}),
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_INT64)},
        .infer = infer_expand,
        .view = view_expand,
    },
    {
        .name = "Split",
        .since = 1,
        .inputs =
            LNR_FORMALS({"input", LNR_T}, {"split", LNR_U, LNR_OMISSIBLE | LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"outputs", LNR_T, LNR_VARIADIC}),
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(LNR_INT("axis", 0), LNR_MAYBE("num_outputs", INT)),
        .upgrade = upgrade_split,
        .imply_rank = imply_split_rank,
        .infer = infer_split,
        .view = view_split,
    },
    {0},
};
