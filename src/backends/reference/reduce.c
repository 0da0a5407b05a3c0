// Reference kernels that combine the elements along axes.

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/number.h"
#include "backends/reference/walk.h"
#include "ops/steering.h"

// The Reduce operators ----------------------------------------------------------------------------

static lnr_number zero(lnr_dtype dtype) {
    return lnr_number_of(lnr_number_kind_of(dtype), 0);
}

static lnr_number one(lnr_dtype dtype) {
    return lnr_number_of(lnr_number_kind_of(dtype), 1);
}

static lnr_number add_magnitude(lnr_number total, lnr_number x) {
    return lnr_number_add(total, lnr_number_abs(x));
}

static lnr_number add_square(lnr_number total, lnr_number x) {
    return lnr_number_add(total, lnr_number_multiply(x, x));
}

// log(exp(a) + exp(b)), without overflow. Equal infinities have no difference to take.
static lnr_number add_exponentials(lnr_number a, lnr_number b) {
    double gap = a.real == b.real ? 0 : fabs(a.real - b.real);
    return lnr_real(lnr_number_max(a, b).real + log1p(exp(-gap)));
}

static lnr_number mean(lnr_number total, int64_t count) {
    bool divides = count > 0 || total.kind == LNR_REAL;
    return divides ? lnr_number_divide(total, lnr_number_of(total.kind, count)) : total;
}

static lnr_number root(lnr_number total, int64_t count) {
    (void)count;
    return lnr_real(sqrt(total.real));
}

static lnr_number logarithm(lnr_number total, int64_t count) {
    (void)count;
    return lnr_real(log(total.real));
}

typedef struct reduction {
    lnr_number (*identity)(lnr_dtype dtype);
    lnr_operation *combine;
    lnr_number (*finish)(lnr_number total, int64_t count); // Optional.
    bool real;                                             // Integers too are taken as floats.
} reduction;

// Visits the elements with the axes in `mask` innermost.
static lnr_walk walk_along(const lnr_view *view, unsigned mask) {
    lnr_view moved = *view;
    for (int axis = view->rank - 1, last = axis; axis >= 0; axis--) {
        if (lnr_axes_have(mask, axis)) {
            moved = lnr_view_move_axis(&moved, axis, last--);
        }
    }
    return lnr_walk_from(moved, 0);
}

static lnr_status *run_reduce(const lnr_call *call) {
    const reduction *how = call->kernel->detail;
    const lnr_view *input = call->inputs[0];
    int64_t results = lnr_view_count(call->outputs[0]);
    int64_t count = lnr_view_count(input) / results;
    lnr_walk walk = walk_along(input, lnr_call_reduced_axes(call));
    for (int64_t result = 0; result < results; result++) {
        lnr_number total = how->identity(how->real ? LNR_FLOAT64 : input->dtype);
        for (int64_t i = 0; i < count; i++) {
            lnr_number x = lnr_number_load(input, lnr_walk_next(&walk));
            total = how->combine(total, how->real ? lnr_real(lnr_number_to_double(x)) : x);
        }
        lnr_number_store(call->outputs[0], result, how->finish ? how->finish(total, count) : total);
    }
    return NULL;
}

// ArgMax, ArgMin and running totals ---------------------------------------------------------------

// As in NumPy, NaN is both the largest and the smallest.
static bool beats(lnr_number a, lnr_number b, bool largest) {
    if (lnr_number_is_nan(a)) {
        return !lnr_number_is_nan(b);
    }
    return largest ? lnr_number_less(b, a) : lnr_number_less(a, b);
}

static lnr_status *run_position(const lnr_call *call) {
    const lnr_view *input = call->inputs[0];
    bool largest = lnr_node_is(call->node, "ArgMax");
    bool last = lnr_node_int(call->node, "select_last_index");
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), input->rank);
    lnr_walk walk = walk_along(input, 1U << axis);
    int64_t results = lnr_view_count(call->outputs[0]);
    for (int64_t result = 0; result < results; result++) {
        lnr_number best = lnr_number_load(input, lnr_walk_next(&walk));
        int64_t position = 0;
        for (int64_t i = 1; i < input->shape[axis]; i++) {
            lnr_number x = lnr_number_load(input, lnr_walk_next(&walk));
            if (last ? !beats(best, x, largest) : beats(x, best, largest)) {
                best = x;
                position = i;
            }
        }
        lnr_number_store(call->outputs[0], result, lnr_integer(position));
    }
    return NULL;
}

static lnr_status *run_cumulative(const lnr_call *call) {
    const reduction *how = call->kernel->detail;
    const lnr_view *input = call->inputs[0];
    bool exclusive = lnr_node_int(call->node, "exclusive");
    bool reverse = lnr_node_int(call->node, "reverse");
    bool has_axis_input = call->node->input_count > 1;
    int axis = lnr_axis(has_axis_input ? lnr_view_int(call->inputs[1], 0)
                                       : lnr_node_int(call->node, "axis"),
                        input->rank);
    int64_t length = input->shape[axis];
    int64_t stride = lnr_view_span(input, axis + 1, input->rank);
    int64_t lines = lnr_view_count(input) / length;
    for (int64_t line = 0; line < lines; line++) {
        int64_t first = line / stride * stride * length + line % stride;
        lnr_number total = how->identity(input->dtype);
        for (int64_t i = 0; i < length; i++) {
            int64_t offset = first + (reverse ? length - 1 - i : i) * stride;
            lnr_number next = how->combine(total, lnr_number_load(input, offset));
            lnr_number_store(call->outputs[0], offset, exclusive ? total : next);
            total = next;
        }
    }
    return NULL;
}

// clang-format off
#define REDUCE(op, ...) {op, LNR_ANY_DTYPE, run_reduce, &(const reduction){__VA_ARGS__}}
#define ACCUMULATE(op, ...) {op, LNR_ANY_DTYPE, run_cumulative, &(const reduction){__VA_ARGS__}}
// clang-format on

const lnr_kernel lnr_reference_reduce_kernels[] = {
    REDUCE("ReduceSum", zero, lnr_number_add),
    REDUCE("ReduceMean", zero, lnr_number_add, mean),
    REDUCE("ReduceProd", one, lnr_number_multiply),
    REDUCE("ReduceMax", lnr_number_lowest, lnr_number_max),
    REDUCE("ReduceMin", lnr_number_highest, lnr_number_min),
    REDUCE("ReduceL1", zero, add_magnitude),
    REDUCE("ReduceSumSquare", zero, add_square),
    REDUCE("ReduceL2", zero, add_square, root, .real = true),
    REDUCE("ReduceLogSum", zero, lnr_number_add, logarithm, .real = true),
    REDUCE("ReduceLogSumExp", lnr_number_lowest, add_exponentials, .real = true),
    {"ArgMax", LNR_ANY_DTYPE, run_position},
    {"ArgMin", LNR_ANY_DTYPE, run_position},
    ACCUMULATE("CumSum", zero, lnr_number_add),
    ACCUMULATE("CumProd", one, lnr_number_multiply),
    ACCUMULATE("LogCumSumExp", lnr_number_lowest, add_exponentials),
    {0},
};
