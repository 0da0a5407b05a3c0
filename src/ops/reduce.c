// Operators that combine the elements along axes.

#include "ops/carry.h"
#include "ops/families.h"

// The axes were an attribute until opset 13 for ReduceSum, and until opset 18 for the others.
static lnr_status *upgrade_reduce(lnr_node *node, int64_t opset) {
    int64_t moved_in = lnr_node_is(node, "ReduceSum") ? 13 : 18;
    return opset < moved_in ? lnr_node_attribute_to_input(node, "axes", 1, LNR_INT64) : NULL;
}

static void reduce_shape(const lnr_infer *infer, unsigned mask) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    bool keeps = lnr_node_int(infer->node, "keepdims");
    output->rank = 0;
    for (int axis = 0; axis < input->rank; axis++) {
        if (!lnr_axes_have(mask, axis)) {
            output->shape[output->rank++] = input->shape[axis];
        } else if (keeps) {
            output->shape[output->rank++] = lnr_dim_of(1);
        }
    }
}

// Whichever axes are reduced, a size of 1 stays 1.
static void keep_unit_sizes(const lnr_infer *infer) {
    lnr_type *output = &infer->outputs[0];
    lnr_infer_copy_shape(output, infer->inputs[0]);
    for (int axis = 0; axis < output->rank; axis++) {
        if (!lnr_dim_is(output->shape[axis], 1)) {
            output->shape[axis] = lnr_dim_unknown(infer->dims);
        }
    }
}

static lnr_status *infer_reduce(lnr_infer *infer) {
    int rank = infer->inputs[0]->rank;
    bool keeps = lnr_node_int(infer->node, "keepdims");
    lnr_dim_list list;
    lnr_axes axes;
    LNR_TRY(lnr_infer_list(infer, 1, &list));
    bool takes_all = list.count == 0 && !lnr_node_int(infer->node, "noop_with_empty_axes");
    if (rank == LNR_UNKNOWN_RANK) {
        return takes_all && !keeps ? lnr_infer_rank(&infer->outputs[0], 0) : NULL;
    }
    if (takes_all) {
        list = lnr_leading_axes(rank);
    }
    LNR_TRY(lnr_infer_axes(&list, rank, &axes));
    if (axes.known) {
        reduce_shape(infer, axes.mask);
    } else if (keeps) {
        keep_unit_sizes(infer);
    } else if (list.count == 1 && rank > 0) { // A longer list might repeat an axis.
        return lnr_infer_unknown_sizes(infer, &infer->outputs[0], rank - 1);
    }
    return NULL;
}

// Exporters multiply all of a shape, or of a slice of it, to count elements.
static bool carry_product(const lnr_infer *infer, lnr_dim *elements) {
    const lnr_type *input = infer->inputs[0];
    if (!lnr_carry_knows(input) || lnr_type_count(&infer->outputs[0]) != 1) {
        return false;
    }
    elements[0] = lnr_dim_of(1);
    for (int64_t i = 0; i < lnr_type_count(input); i++) {
        lnr_dim factor = lnr_type_element(input, i);
        bool modest = lnr_carry_may_multiply(elements[0], factor);
        elements[0] = lnr_dim_mul(elements[0], factor);
        if (!modest || !lnr_carry_fits(elements[0], input->dtype)) {
            return false;
        }
    }
    return true;
}

static lnr_status *infer_position(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    int axis;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), input->rank, &axis));
    reduce_shape(infer, 1U << axis);
    if (lnr_dim_is(input->shape[axis], 0) && lnr_type_count(&infer->outputs[0]) > 0) {
        return lnr_refuse("data has the shape %s, but axis %d must not be empty",
                          lnr_type_phrase(input).text, axis);
    }
    return NULL;
}

static lnr_status *infer_cumulative(lnr_infer *infer) {
    lnr_dim_list list;
    lnr_axes axes;
    LNR_TRY(lnr_infer_scalar(infer, 1));
    LNR_TRY(lnr_infer_list(infer, 1, &list));
    LNR_TRY(lnr_infer_axes(&list, infer->inputs[0]->rank, &axes));
    return lnr_infer_same_shape(infer);
}

static lnr_status *infer_log_cumulative(lnr_infer *infer) {
    int axis;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), infer->inputs[0]->rank, &axis));
    return lnr_infer_same_shape(infer);
}

#define WIDE_NUMBERS (LNR_FLOATS | LNR_INDICES | LNR_ONLY(LNR_UINT32) | LNR_ONLY(LNR_UINT64))
#define ORDERED (WIDE_NUMBERS | LNR_ONLY(LNR_INT8) | LNR_ONLY(LNR_UINT8) | LNR_ONLY(LNR_BOOL))

#define REDUCTION(op_name, dtypes)                                                                 \
    .name = (op_name), .since = 1, .flags = LNR_ANY_RANK,                                          \
    .inputs = LNR_FORMALS({"data", LNR_T}, {"axes", LNR_U, LNR_OMISSIBLE | LNR_DECIDES_SHAPE}),    \
    .outputs = LNR_FORMALS({"reduced", LNR_T}), .types = {dtypes, LNR_ONLY(LNR_INT64)},            \
    .parameters = LNR_PARAMETERS(LNR_INT("keepdims", 1), LNR_INT("noop_with_empty_axes", 0)),      \
    .upgrade = upgrade_reduce, .infer = infer_reduce

#define POSITION(op_name)                                                                          \
    .name = (op_name), .since = 1, .inputs = LNR_FORMALS({"data", LNR_T}),                         \
    .outputs = LNR_FORMALS({"reduced", LNR_U}), .types = {LNR_NUMBERS, LNR_ONLY(LNR_INT64)},       \
    .parameters = LNR_PARAMETERS(LNR_INT("axis", 0), LNR_INT("keepdims", 1),                       \
                                 LNR_INT("select_last_index", 0)),                                 \
    .infer = infer_position

#define CUMULATIVE(op_name, opset)                                                                 \
    .name = (op_name), .since = (opset),                                                           \
    .inputs = LNR_FORMALS({"x", LNR_T}, {"axis", LNR_U, LNR_DECIDES_SHAPE}),                       \
    .outputs = LNR_FORMALS({"y", LNR_T}), .types = {WIDE_NUMBERS, LNR_INDICES},                    \
    .parameters = LNR_PARAMETERS(LNR_INT("exclusive", 0), LNR_INT("reverse", 0)),                  \
    .infer = infer_cumulative

const lnr_op lnr_reduce_ops[] = {
    {REDUCTION("ReduceSum", WIDE_NUMBERS)},
    {REDUCTION("ReduceMean", WIDE_NUMBERS)},
    {REDUCTION("ReduceProd", WIDE_NUMBERS), .carry = carry_product},
    {REDUCTION("ReduceMax", ORDERED)},
    {REDUCTION("ReduceMin", ORDERED)},
    {REDUCTION("ReduceL1", WIDE_NUMBERS)},
    {REDUCTION("ReduceL2", WIDE_NUMBERS)},
    {REDUCTION("ReduceSumSquare", WIDE_NUMBERS)},
    {REDUCTION("ReduceLogSum", WIDE_NUMBERS)},
    {REDUCTION("ReduceLogSumExp", WIDE_NUMBERS)},
    {POSITION("ArgMax")},
    {POSITION("ArgMin")},
    {CUMULATIVE("CumSum", 11)},
    {CUMULATIVE("CumProd", 26)},
    {
        .name = "LogCumSumExp",
        .since = 29,
        .inputs = LNR_FORMALS({"X"}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(LNR_INT("axis", 0)),
        .infer = infer_log_cumulative,
    },
    {0},
};
