// The norms and Softmax's kin. Each cuts its input into lanes, transforms every lane in double, and
// may then scale and shift the result.

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "base/memory.h"
#include "ops/infer.h"

struct lane {
    const lnr_call *call;
    int64_t index, length;
    double *values; // Transformed in place.
    double *spare;  // As many again.
};

// The operands in one shape. The scale and the bias have no data if they are absent.
typedef struct operands {
    lnr_view x, y, scale, bias;
    unsigned lane_axes; // A bit for each axis that a lane runs along.
} operands;

struct normalizer {
    operands (*arrange)(const lnr_call *call);
    void (*transform)(const struct lane *lane);
};

// Arrangements ------------------------------------------------------------------------------------

static operands in_own_shape(const lnr_call *call, unsigned lane_axes) {
    operands all = {.x = *call->inputs[0], .y = *call->outputs[0], .lane_axes = lane_axes};
    if (lnr_node_input(call->node, 1)) {
        all.scale = lnr_view_broadcast(call->inputs[1], &all.x);
    }
    if (lnr_node_input(call->node, 2)) {
        all.bias = lnr_view_broadcast(call->inputs[2], &all.x);
    }
    return all;
}

static int axis_of(const lnr_call *call) {
    return lnr_axis(lnr_node_int(call->node, "axis"), call->inputs[0]->rank);
}

static operands along_axis(const lnr_call *call) {
    return in_own_shape(call, 1u << axis_of(call));
}

static operands from_axis(const lnr_call *call) {
    return in_own_shape(call, ~0u << axis_of(call));
}

static operands along_channels(const lnr_call *call) {
    return in_own_shape(call, 1u << 1);
}

static operands along_listed_axes(const lnr_call *call) {
    lnr_ints axes = lnr_node_ints(call->node, "axes");
    unsigned lane_axes = axes.count ? 0 : ~0u;
    for (int64_t i = 0; i < axes.count; i++) {
        lane_axes |= 1u << lnr_axis(axes.items[i], call->inputs[0]->rank);
    }
    return in_own_shape(call, lane_axes);
}

enum { BATCH = 1 << 0, MEMBERS = 1 << 2, POSITIONS = 1 << 3 };

// As [batch, groups, members, positions].
static lnr_view grouped_view(const lnr_view *view, const int64_t *shape, bool channels_last) {
    if (!channels_last) {
        return lnr_lane_reshape(view, 4, shape);
    }
    lnr_view own = lnr_lane_reshape(view, 4, (int64_t[]){shape[0], shape[3], shape[1], shape[2]});
    return lnr_view_move_axis(&own, 1, 3);
}

// Without `num_groups`, each channel is a group.
static operands in_groups(const lnr_call *call, unsigned lane_axes) {
    bool last = lnr_node_is(call->node, "lanner.GroupNormalization");
    const lnr_view *x = call->inputs[0];
    int64_t channels = x->rank > 1 ? x->shape[last ? x->rank - 1 : 1] : 1;
    int64_t groups = lnr_node_int(call->node, "num_groups");
    groups = groups ? groups : channels;
    int64_t shape[] = {x->shape[0], groups, channels / groups,
                       lnr_view_span(x, 1, x->rank) / channels};
    int64_t parameter_shape[] = {groups, channels / groups, 1};
    lnr_view scale = lnr_lane_reshape(call->inputs[1], 3, parameter_shape);
    lnr_view bias = lnr_lane_reshape(call->inputs[2], 3, parameter_shape);
    lnr_view grouped = grouped_view(x, shape, last);
    return (operands){grouped, grouped_view(call->outputs[0], shape, last),
                      lnr_view_broadcast(&scale, &grouped), lnr_view_broadcast(&bias, &grouped),
                      lane_axes};
}

static operands within_each_group(const lnr_call *call) {
    return in_groups(call, MEMBERS | POSITIONS);
}

static operands across_the_batch(const lnr_call *call) {
    return in_groups(call, BATCH | MEMBERS | POSITIONS);
}

// Transforms --------------------------------------------------------------------------------------

static double mean_of(const struct lane *lane) {
    double sum = 0;
    for (int64_t i = 0; i < lane->length; i++) {
        sum += lane->values[i];
    }
    return sum / (double)lane->length;
}

// A second pass: E[x²] − E[x]² loses every digit when the mean dwarfs the spread.
static double variance_about(const struct lane *lane, double mean) {
    double sum = 0;
    for (int64_t i = 0; i < lane->length; i++) {
        sum += (lane->values[i] - mean) * (lane->values[i] - mean);
    }
    return sum / (double)lane->length;
}

static void subtract_and_divide(const struct lane *lane, double subtrahend, double divisor) {
    for (int64_t i = 0; i < lane->length; i++) {
        lane->values[i] = (lane->values[i] - subtrahend) / divisor;
    }
}

static double epsilon_of(const struct lane *lane) {
    return lnr_node_float(lane->call->node, "epsilon");
}

static double load_statistic(const struct lane *lane, int input) {
    const lnr_view *view = lane->call->inputs[input];
    return lnr_load_float(view->dtype, view->data, lane->index);
}

static void store_statistic(const struct lane *lane, int output, double value) {
    if (lnr_node_output(lane->call->node, output)) {
        const lnr_view *view = lane->call->outputs[output];
        lnr_store_float(view->dtype, view->data, lane->index, value);
    }
}

static void standardize(const struct lane *lane) {
    double mean = mean_of(lane);
    double deviation = sqrt(variance_about(lane, mean) + epsilon_of(lane));
    subtract_and_divide(lane, mean, deviation);
    store_statistic(lane, 1, mean);
    store_statistic(lane, 2, 1 / deviation);
}

static void batch_norm(const struct lane *lane) {
    double mean = load_statistic(lane, 3), variance = load_statistic(lane, 4);
    if (lnr_node_int(lane->call->node, "training_mode")) {
        double momentum = lnr_node_float(lane->call->node, "momentum");
        double old_mean = mean, old_variance = variance;
        mean = mean_of(lane);
        variance = variance_about(lane, mean);
        store_statistic(lane, 1, momentum * old_mean + (1 - momentum) * mean);
        store_statistic(lane, 2, momentum * old_variance + (1 - momentum) * variance);
    }
    subtract_and_divide(lane, mean, sqrt(variance + epsilon_of(lane)));
}

static void rms_norm(const struct lane *lane) {
    subtract_and_divide(lane, 0, sqrt(variance_about(lane, 0) + epsilon_of(lane)));
}

static void mean_variance_norm(const struct lane *lane) {
    double mean = mean_of(lane);
    subtract_and_divide(lane, mean, sqrt(variance_about(lane, mean)) + epsilon_of(lane));
}

static void lp_norm(const struct lane *lane) {
    bool euclidean = lnr_node_int(lane->call->node, "p") == 2;
    // In units of the largest magnitude, no sum overflows or vanishes.
    double unit = 0, sum = 0;
    for (int64_t i = 0; i < lane->length; i++) {
        unit = fmax(unit, fabs(lane->values[i]));
    }
    subtract_and_divide(lane, 0, unit > 0 && isfinite(unit) ? unit : 1);
    for (int64_t i = 0; i < lane->length; i++) {
        sum += euclidean ? lane->values[i] * lane->values[i] : fabs(lane->values[i]);
    }
    if (sum != 0) {
        subtract_and_divide(lane, 0, euclidean ? sqrt(sum) : sum);
    }
}

static void local_response_norm(const struct lane *lane) {
    const lnr_node *node = lane->call->node;
    int64_t size = lnr_node_int(node, "size");
    double alpha = lnr_node_float(node, "alpha") / (double)size;
    double beta = lnr_node_float(node, "beta"), bias = lnr_node_float(node, "bias");
    for (int64_t i = 0; i < lane->length; i++) {
        lane->spare[i] = lane->values[i] * lane->values[i];
    }
    for (int64_t i = 0; i < lane->length; i++) {
        int64_t last = lnr_min(lane->length - 1, i + size / 2);
        double sum = 0;
        for (int64_t j = lnr_max(0, i - (size - 1) / 2); j <= last; j++) {
            sum += lane->spare[j];
        }
        lane->values[i] /= pow(bias + alpha * sum, beta);
    }
}

// The first NaN, or else the first of the largest.
static int64_t position_of_maximum(const struct lane *lane) {
    int64_t best = 0;
    for (int64_t i = 1; i < lane->length && !isnan(lane->values[best]); i++) {
        best = lane->values[i] <= lane->values[best] ? best : i;
    }
    return best;
}

// Shifts the largest value to 0, so that no exponential overflows. Leaves the exponentials in
// `spare`, and gives their sum less 1: beside that 1, tiny ones would be lost.
static double exponentiate(const struct lane *lane) {
    int64_t best = position_of_maximum(lane);
    double largest = lane->values[best], excess = 0;
    for (int64_t i = 0; i < lane->length; i++) {
        lane->values[i] -= largest;
        lane->spare[i] = exp(lane->values[i]);
        excess += lane->spare[i] - (i == best);
    }
    return excess;
}

static void softmax(const struct lane *lane) {
    double sum = 1 + exponentiate(lane);
    for (int64_t i = 0; i < lane->length; i++) {
        lane->values[i] = lane->spare[i] / sum;
    }
}

static void log_softmax(const struct lane *lane) {
    subtract_and_divide(lane, log1p(exponentiate(lane)), 1);
}

static void hardmax(const struct lane *lane) {
    int64_t best = position_of_maximum(lane);
    for (int64_t i = 0; i < lane->length; i++) {
        lane->values[i] = i == best;
    }
}

// The loop ----------------------------------------------------------------------------------------

// Moves the axes of a lane behind the others, and gives the number of those.
static int put_lanes_last(operands *all) {
    lnr_view *views[] = {&all->x, &all->y, &all->scale, &all->bias};
    int outer_axes = all->x.rank;
    for (int axis = all->x.rank - 1; axis >= 0; axis--) {
        if (!(all->lane_axes >> axis & 1)) {
            continue;
        }
        outer_axes--;
        for (size_t i = 0; i < LNR_COUNT(views); i++) {
            if (views[i]->rank > 0) {
                *views[i] = lnr_view_move_axis(views[i], axis, outer_axes);
            }
        }
    }
    return outer_axes;
}

static void scale_and_shift(const struct lane *lane, const operands *all, int outer_axes) {
    if (all->scale.data) {
        lnr_lane_load(&all->scale, outer_axes, lane->index, lane->spare);
        for (int64_t i = 0; i < lane->length; i++) {
            lane->values[i] *= lane->spare[i];
        }
    }
    if (all->bias.data) {
        lnr_lane_load(&all->bias, outer_axes, lane->index, lane->spare);
        for (int64_t i = 0; i < lane->length; i++) {
            lane->values[i] += lane->spare[i];
        }
    }
}

static lnr_status *run_normalizer(const lnr_call *call) {
    const struct normalizer *normalizer = call->kernel->detail;
    operands all = normalizer->arrange(call);
    int outer_axes = put_lanes_last(&all);
    int64_t length = lnr_view_span(&all.x, outer_axes, all.x.rank);
    double *values = lnr_lane_allocate(2 * length);
    if (!values) {
        return lnr_out_of_memory();
    }
    for (int64_t index = 0; index < lnr_view_span(&all.x, 0, outer_axes); index++) {
        struct lane lane = {call, index, length, values, values + length};
        lnr_lane_load(&all.x, outer_axes, index, values);
        normalizer->transform(&lane);
        scale_and_shift(&lane, &all, outer_axes);
        lnr_lane_store(&all.y, outer_axes, index, values);
    }
    lnr_free(values);
    return NULL;
}

static lnr_status *run_fused_group_norm(const lnr_call *call) {
    LNR_TRY(run_normalizer(call));
    const lnr_view *y = call->outputs[0];
    lnr_activation activation = lnr_fused_activation(call->node);
    for (int64_t i = 0, count = lnr_view_count(y); i < count; i++) {
        double value = lnr_load_float(y->dtype, y->data, i);
        lnr_store_float(y->dtype, y->data, i, lnr_reference_activate(activation, value));
    }
    return NULL;
}

#define NORMALIZER(op, arrange, transform)                                                         \
    {                                                                                              \
        op, LNR_FLOATS, run_normalizer, &(const struct normalizer) {                               \
            arrange, transform                                                                     \
        }                                                                                          \
    }

const lnr_kernel lnr_reference_normalize_kernels[] = {
    NORMALIZER("BatchNormalization", across_the_batch, batch_norm),
    NORMALIZER("InstanceNormalization", within_each_group, standardize),
    NORMALIZER("GroupNormalization", within_each_group, standardize),
    {"lanner.GroupNormalization", LNR_FLOATS, run_fused_group_norm,
     &(const struct normalizer){within_each_group, standardize}},
    NORMALIZER("LayerNormalization", from_axis, standardize),
    NORMALIZER("RMSNormalization", from_axis, rms_norm),
    NORMALIZER("MeanVarianceNormalization", along_listed_axes, mean_variance_norm),
    NORMALIZER("LpNormalization", along_axis, lp_norm),
    NORMALIZER("LRN", along_channels, local_response_norm),
    NORMALIZER("Softmax", along_axis, softmax),
    NORMALIZER("LogSoftmax", along_axis, log_softmax),
    NORMALIZER("Hardmax", along_axis, hardmax),
    {0},
};
