// nn.batch_norm on any axis, and nn.layer_norm over any set of axes.

#include <inttypes.h>

#include "builder/nn.h"

enum { X, GAMMA, BETA, MEAN, VARIANCE };

// Refuses a parameter that provably does not have the sizes of x on the axes that it spans.
static lnr_status *check_parameter(const lnr_nn_call *call, int index, const char *axes_name,
                                   const lnr_nn_axes *axes) {
    const char *name = lnr_nn_input_name(call, index);
    const lnr_type *x = &lnr_nn_input(call, X)->type, *type = &lnr_nn_input(call, index)->type;
    if (type->rank != axes->count) {
        return lnr_refuse("%s has the shape %s, of rank %d, but %s asks for rank %d", name,
                          lnr_type_phrase(type).text, type->rank, axes_name, axes->count);
    }
    for (int i = 0; x->rank != LNR_UNKNOWN_RANK && i < axes->count; i++) {
        if (lnr_dim_provably_differs(type->shape[i], x->shape[axes->items[i]])) {
            return lnr_refuse("%s has the size %s on axis %d, but x has %s on axis %" PRId64, name,
                              lnr_dim_phrase(type->shape[i]).text, i,
                              lnr_dim_phrase(x->shape[axes->items[i]]).text, axes->items[i]);
        }
    }
    // Where the sizes of x are open, the parameters can still contradict each other.
    for (int earlier = GAMMA; earlier < index; earlier++) {
        const lnr_value *other = lnr_nn_input(call, earlier);
        for (int i = 0; other && i < other->type.rank; i++) {
            if (lnr_dim_provably_differs(type->shape[i], other->type.shape[i])) {
                return lnr_refuse("%s has the shape %s, but %s has %s", name,
                                  lnr_type_phrase(type).text, lnr_nn_input_name(call, earlier),
                                  lnr_type_phrase(&other->type).text);
            }
        }
    }
    return NULL;
}

// Reads the axes that the parameters span, and holds each parameter to them.
static lnr_status *read_parameter_axes(const lnr_nn_call *call, const char *name,
                                       lnr_nn_axes *axes) {
    LNR_TRY(lnr_nn_read_axes(call, name, lnr_nn_input(call, X)->type.rank, axes));
    for (int i = GAMMA; i < call->node->input_count; i++) {
        const lnr_value *parameter = lnr_nn_input(call, i);
        if (parameter && parameter->type.rank != LNR_UNKNOWN_RANK) {
            LNR_TRY(check_parameter(call, i, name, axes));
        }
    }
    return NULL;
}

// Gives gamma or beta, or NULL if it is absent or switched off.
static lnr_value *applied_parameter(const lnr_nn_call *call, int index) {
    bool applies = lnr_node_int(call->node, index == GAMMA ? "scale" : "center");
    return applies ? lnr_nn_input(call, index) : NULL;
}

static lnr_value *transpose_back(lnr_builder *builder, lnr_value *value, const int64_t *order,
                                 int rank) {
    int64_t inverse[LNR_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        inverse[order[axis]] = axis;
    }
    return lnr_nn_transpose(builder, value, inverse, rank);
}

// batch_norm --------------------------------------------------------------------------------------

static lnr_value *normalize_axis_1(const lnr_nn_call *call, lnr_value *x) {
    lnr_builder *builder = call->builder;
    lnr_value *mean = lnr_nn_input(call, MEAN), *variance = lnr_nn_input(call, VARIANCE);
    lnr_value *gamma = applied_parameter(call, GAMMA), *beta = applied_parameter(call, BETA);
    lnr_value *ones = gamma && beta ? NULL : lnr_nn_ones_like(builder, mean, 0);
    gamma = gamma ? gamma : ones;
    beta = beta ? beta : lnr_nn_apply(builder, "Sub", ones, ones);
    return lnr_emit(builder, "BatchNormalization", LNR_INPUTS(x, gamma, beta, mean, variance),
                    LNR_WITH(LNR_SET_FLOAT("epsilon", lnr_node_float(call->node, "epsilon"))));
}

// Without a rank there is no order for a Transpose, so x is seen as [before, channels, after].
static lnr_value *normalize_any_rank(const lnr_nn_call *call, lnr_value *x, int64_t axis) {
    lnr_builder *builder = call->builder;
    lnr_value *before = lnr_nn_span(builder, x, 0, axis);
    lnr_value *channels = lnr_nn_size(builder, x, axis);
    lnr_value *after =
        axis == -1 ? lnr_nn_int(builder, 1) : lnr_nn_span(builder, x, axis + 1, LNR_MAX_RANK);
    lnr_value *sizes = lnr_nn_join(builder, LNR_INPUTS(before, channels, after));
    lnr_value *y = normalize_axis_1(call, lnr_nn_reshape(builder, x, sizes));
    return lnr_nn_reshape(builder, y, lnr_emit(builder, "Shape", LNR_INPUTS(x), NULL));
}

static lnr_value *normalize_channels(const lnr_nn_call *call, lnr_value *x, int64_t axis) {
    lnr_builder *builder = call->builder;
    int rank = x->type.rank;
    if (rank == LNR_UNKNOWN_RANK) {
        return normalize_any_rank(call, x, axis);
    }
    if (rank == 1) {
        lnr_value *batch = lnr_nn_int(builder, 0);
        lnr_value *y = normalize_axis_1(call, lnr_nn_apply(builder, "Unsqueeze", x, batch));
        return lnr_nn_apply(builder, "Squeeze", y, batch);
    }
    // Next to a convolution in the same layout, these Transposes cancel with its own.
    int64_t order[LNR_MAX_RANK] = {axis == 0, axis};
    for (int i = 2; i < rank; i++) {
        order[i] = i - (i <= axis);
    }
    lnr_value *y = normalize_axis_1(call, lnr_nn_transpose(builder, x, order, rank));
    return transpose_back(builder, y, order, rank);
}

static lnr_status *expand_batch_norm(lnr_nn_call *call) {
    lnr_nn_axes axis;
    LNR_TRY(read_parameter_axes(call, "axis", &axis));
    call->outputs[0] = normalize_channels(call, lnr_nn_input(call, X), axis.items[0]);
    for (int i = 1; i < call->node->output_count; i++) {
        call->outputs[i] = lnr_nn_with_rank(call->builder, lnr_nn_input(call, MEAN + i - 1), 1);
    }
    return NULL;
}

// layer_norm's parameters -------------------------------------------------------------------------

static bool all_from_end(const lnr_nn_axes *axes) {
    bool all = true;
    for (int i = 0; i < axes->count; i++) {
        all &= axes->items[i] < 0;
    }
    return all;
}

static int position_of(const lnr_nn_axes *axes, int64_t axis) {
    for (int i = 0; i < axes->count; i++) {
        if (axes->items[i] == axis) {
            return i;
        }
    }
    return -1;
}

// Puts the parameter's axes at `places`, which count from the end, with sizes of 1 between them.
static lnr_value *place_from_end(lnr_builder *builder, lnr_value *parameter,
                                 const lnr_nn_axes *places) {
    lnr_nn_axes order = {0}, gaps = {0};
    for (int place = -LNR_MAX_RANK; place < 0; place++) {
        int own_axis = position_of(places, place);
        if (own_axis >= 0) {
            order.items[order.count++] = own_axis;
        } else if (order.count > 0) {
            gaps.items[gaps.count++] = place;
        }
    }
    parameter = lnr_nn_transpose(builder, parameter, order.items, order.count);
    return gaps.count == 0 ? parameter
                           : lnr_nn_apply(builder, "Unsqueeze", parameter,
                                          lnr_emit_ints(builder, gaps.items, gaps.count));
}

// The same where only a run knows the rank of x, and so the order of the places: each element is
// fetched by an index that already has the wanted shape.
static lnr_value *place_by_index(lnr_builder *builder, lnr_value *parameter,
                                 const lnr_nn_axes *places, lnr_value *x) {
    lnr_value *ones = lnr_nn_ones_like(builder, lnr_emit(builder, "Shape", LNR_INPUTS(x), NULL), 0);
    lnr_value *index = lnr_emit_scalar(builder, LNR_INT64, 0);
    for (int i = 0; i < places->count; i++) {
        lnr_value *size = lnr_nn_size(builder, parameter, i);
        lnr_value *place = lnr_nn_int(builder, places->items[i]);
        lnr_value *shape =
            lnr_emit(builder, "ScatterElements", LNR_INPUTS(ones, place, size), NULL);
        lnr_value *steps = lnr_nn_reshape(builder, lnr_nn_range(builder, size), shape);
        index = lnr_nn_apply(builder, "Add", lnr_nn_apply(builder, "Mul", index, size), steps);
    }
    lnr_value *flat = lnr_nn_apply(builder, "Reshape", parameter, lnr_nn_int(builder, -1));
    return lnr_nn_apply(builder, "Gather", flat, index);
}

// Gives gamma or beta, if it applies, in a shape that broadcasts with x along `places`. A run must
// not let a size of 1 pass for any other, in the parameter or, if `x_broadcasts` too, in x.
static lnr_value *place_parameter(const lnr_nn_call *call, int index, const lnr_nn_axes *places,
                                  lnr_value *x, bool x_broadcasts) {
    lnr_builder *builder = call->builder;
    lnr_value *parameter = lnr_nn_with_rank(builder, applied_parameter(call, index), places->count);
    for (int i = 0; parameter && i < places->count; i++) {
        if (x_broadcasts || !lnr_dim_provably_differs(parameter->type.shape[i], lnr_dim_of(1))) {
            parameter = lnr_nn_with_size_of(builder, parameter, i, x, places->items[i]);
        }
    }
    if (!parameter) {
        return NULL;
    }
    return all_from_end(places) ? place_from_end(builder, parameter, places)
                                : place_by_index(builder, parameter, places, x);
}

// layer_norm --------------------------------------------------------------------------------------

typedef struct statistics {
    lnr_value *mean, *deviations, *variance;
} statistics;

static lnr_value *emit_mean(lnr_builder *builder, lnr_value *value, const lnr_nn_axes *axes) {
    return axes->count == 0 ? value
                            : lnr_nn_apply(builder, "ReduceMean", value,
                                           lnr_emit_ints(builder, axes->items, axes->count));
}

// Two passes: E[x²] − E[x]² loses every digit when the mean dwarfs the spread.
static statistics measure(lnr_builder *builder, lnr_value *x, const lnr_nn_axes *axes) {
    x = lnr_nn_cast(builder, x, lnr_nn_sum_dtype(x->type.dtype));
    lnr_value *mean = emit_mean(builder, x, axes);
    lnr_value *deviations = lnr_nn_apply(builder, "Sub", x, mean);
    lnr_value *squares = lnr_nn_apply(builder, "Mul", deviations, deviations);
    return (statistics){mean, deviations, emit_mean(builder, squares, axes)};
}

static lnr_value *normalize_last_axes(const lnr_nn_call *call, lnr_value *x, int count,
                                      const lnr_nn_axes *places) {
    lnr_value *gamma = place_parameter(call, GAMMA, places, x, false);
    lnr_value *beta = place_parameter(call, BETA, places, x, false);
    gamma = gamma ? gamma : lnr_nn_ones_like(call->builder, x, -count);
    return lnr_emit(call->builder, "LayerNormalization", (lnr_value *[]){x, gamma, beta},
                    beta ? BETA + 1 : BETA,
                    LNR_WITH(LNR_SET_INT("axis", -count),
                             LNR_SET_FLOAT("epsilon", lnr_node_float(call->node, "epsilon"))));
}

static lnr_value *normalize_ranked(const lnr_nn_call *call, lnr_value *x, const lnr_nn_axes *axes,
                                   lnr_nn_axes places) {
    int rank = x->type.rank, kept = 0, moved = rank - axes->count;
    lnr_nn_axes order = {rank};
    for (int axis = 0; axis < rank; axis++) {
        order.items[position_of(axes, axis) < 0 ? kept++ : moved++] = axis;
    }
    for (int i = 0; i < places.count; i++) {
        places.items[i] = position_of(&order, places.items[i]) - rank;
    }
    x = lnr_nn_transpose(call->builder, x, order.items, rank);
    lnr_value *y = normalize_last_axes(call, x, axes->count, &places);
    return transpose_back(call->builder, y, order.items, rank);
}

// For what the operator cannot express: no axes at all, or inner ones of an unknown rank.
static lnr_value *normalize_by_arithmetic(const lnr_nn_call *call, lnr_value *x,
                                          const lnr_nn_axes *axes, const lnr_nn_axes *places) {
    lnr_builder *builder = call->builder;
    statistics found = measure(builder, x, axes);
    lnr_value *epsilon =
        lnr_nn_scalar_like(builder, lnr_node_float(call->node, "epsilon"), found.variance);
    lnr_value *spread = lnr_nn_apply(builder, "Add", found.variance, epsilon);
    spread = lnr_emit(builder, "Sqrt", LNR_INPUTS(spread), NULL);
    lnr_value *y = lnr_nn_apply(builder, "Div", found.deviations, spread);
    for (int i = GAMMA; i <= BETA; i++) {
        lnr_value *parameter = place_parameter(call, i, places, x, true);
        if (parameter) {
            parameter = lnr_nn_cast(builder, parameter, lnr_nn_sum_dtype(x->type.dtype));
            y = lnr_nn_apply(builder, i == GAMMA ? "Mul" : "Add", y, parameter);
        }
    }
    return lnr_nn_cast(builder, y, x->type.dtype);
}

static bool are_last_axes(const lnr_nn_axes *axes) {
    bool are = true;
    for (int back = 1; back <= axes->count; back++) {
        are &= position_of(axes, -back) >= 0;
    }
    return are;
}

static lnr_status *expand_layer_norm(lnr_nn_call *call) {
    lnr_value *x = lnr_nn_input(call, X);
    lnr_nn_axes axes, places;
    LNR_TRY(lnr_nn_read_axes(call, "axes", x->type.rank, &axes));
    bool has_own_axes = lnr_node_attribute(call->node, "params_axes");
    LNR_TRY(read_parameter_axes(call, has_own_axes ? "params_axes" : "axes", &places));

    if (axes.count > 0 && x->type.rank != LNR_UNKNOWN_RANK) {
        call->outputs[0] = normalize_ranked(call, x, &axes, places);
    } else if (axes.count > 0 && are_last_axes(&axes)) {
        call->outputs[0] = normalize_last_axes(call, x, axes.count, &places);
    } else {
        for (int i = 0; x->type.rank != LNR_UNKNOWN_RANK && i < places.count; i++) {
            places.items[i] -= x->type.rank;
        }
        call->outputs[0] = normalize_by_arithmetic(call, x, &axes, &places);
    }
    // The operator's own statistics are float32, and have a reciprocal where the variance is
    // wanted.
    if (call->node->output_count > 1) {
        statistics found = measure(call->builder, x, &axes);
        call->outputs[1] = lnr_nn_cast(call->builder, found.mean, x->type.dtype);
        call->outputs[2] = lnr_nn_cast(call->builder, found.variance, x->type.dtype);
    }
    return NULL;
}

// Rows --------------------------------------------------------------------------------------------

// clang-format off
#define NORM_INPUTS {"x"}, {"gamma", LNR_T, LNR_OMISSIBLE}, {"beta", LNR_T, LNR_OMISSIBLE}
// clang-format on
#define NORM_PARAMETERS LNR_FLOAT("epsilon", 1e-5F), LNR_INT("center", 1), LNR_INT("scale", 1)

static const lnr_formal norm_outputs[] = {
    {"y"}, {"mean", LNR_T, LNR_OMISSIBLE}, {"var", LNR_T, LNR_OMISSIBLE}, {0}};

const lnr_function lnr_nn_norms[] = {
    {
        {
            .name = "batch_norm",
            .inputs = LNR_FORMALS(NORM_INPUTS, {"mean"}, {"var"}),
            .outputs = norm_outputs,
            .types = {LNR_FLOATS},
            .parameters = LNR_PARAMETERS(LNR_NEEDS("axis", INT), NORM_PARAMETERS),
        },
        expand_batch_norm,
    },
    {
        {
            .name = "layer_norm",
            .inputs = LNR_FORMALS(NORM_INPUTS),
            .outputs = norm_outputs,
            .types = {LNR_FLOATS},
            .parameters = LNR_PARAMETERS(LNR_NEEDS("axes", INTS), LNR_MAYBE("params_axes", INTS),
                                         NORM_PARAMETERS),
        },
        expand_layer_norm,
    },
    {{0}},
};
