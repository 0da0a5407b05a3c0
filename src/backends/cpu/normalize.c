// The normalisations over the last axes, and softmax.

#include "backends/cpu/lines.h"

typedef struct norm_plan {
    lnr_lines lines;
    lnr_norm norm;
} norm_plan;

// The statistics as outputs are for training, and left to the reference.
static bool gives_only_result(const lnr_node *node) {
    return lnr_node_input(node, 0)->type.dtype == LNR_FLOAT32 && !lnr_node_output(node, 1) &&
           !lnr_node_output(node, 2);
}

// Whether a scale or a bias has an element for each of a line's, and is the same for all lines.
static bool spans_one_line(const lnr_view *operand, const lnr_view *x, int axis) {
    if (!operand) {
        return true;
    }
    int64_t length = lnr_view_span(x, axis, x->rank);
    int first = (int)lnr_max(operand->rank - (x->rank - axis), 0);
    return lnr_view_count(operand) == length && lnr_view_span(operand, 0, first) == 1;
}

static lnr_status *resize_norm(lnr_call *call) {
    const lnr_view *x = call->inputs[0];
    const lnr_view *bias = call->node->input_count > 2 ? call->inputs[2] : NULL;
    norm_plan *p = call->plan;
    p->norm = *(const lnr_norm *)call->kernel->detail;
    p->norm.epsilon = lnr_node_float(call->node, "epsilon");
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), x->rank);
    p->lines = lnr_lines_of(x, axis, x->rank);
    call->declined = !spans_one_line(call->inputs[1], x, axis) || !spans_one_line(bias, x, axis);
    lnr_call_spread_over(call, lnr_view_count(x), 6);
    return NULL;
}

static void normalize_lines(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const norm_plan *p = call->plan;
    lnr_norm norm = p->norm;
    norm.scale = lnr_call_floats(call, 1);
    norm.bias = lnr_call_floats(call, 2);
    int64_t offset = begin * p->lines.length;
    lnr_ukernels_of(call)->normalize(&norm, lnr_call_floats(call, 0) + offset,
                                     (float *)call->outputs[0]->data + offset, end - begin,
                                     p->lines.length);
}

static lnr_status *run_norm(const lnr_call *call) {
    const norm_plan *p = call->plan;
    lnr_parallel_ranges(call->threads, p->lines.outer, normalize_lines, call);
    return NULL;
}

static bool is_logarithm(const lnr_call *call) {
    return *(const bool *)call->kernel->detail;
}

static lnr_status *resize_softmax(lnr_call *call) {
    const lnr_view *x = call->inputs[0];
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), x->rank);
    lnr_lines *lines = call->plan;
    *lines = lnr_lines_of(x, axis, axis + 1);
    call->declined = is_logarithm(call) && lines->inner > 1;
    lnr_call_spread_over(call, lnr_view_count(x), 12);
    return NULL;
}

static void softmax_lines(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const lnr_lines *lines = call->plan;
    const lnr_ukernels *ukernels = lnr_ukernels_of(call);
    for (int64_t count, offset; begin < end; begin += count) {
        count = lnr_lines_abreast(lines, begin, end, &offset);
        const float *x = lnr_call_floats(call, 0) + offset;
        float *y = (float *)call->outputs[0]->data + offset;
        if (lines->inner == 1) {
            count = end - begin;
            ukernels->softmax_rows(is_logarithm(call), x, y, count, lines->length);
        } else {
            ukernels->softmax_columns(x, y, lines->length, count, lines->inner);
        }
    }
}

static lnr_status *run_softmax(const lnr_call *call) {
    const lnr_lines *lines = call->plan;
    lnr_parallel_ranges(call->threads, lines->outer * lines->inner, softmax_lines, call);
    return NULL;
}

#define NORM(op_name, ...)                                                                         \
    {op_name,                                                                                      \
     LNR_FLOAT32_ONLY,                                                                             \
     run_norm,                                                                                     \
     &(const lnr_norm){__VA_ARGS__},                                                               \
     "normalize",                                                                                  \
     gives_only_result,                                                                            \
     .resize = resize_norm,                                                                        \
     .plan_size = sizeof(norm_plan),                                                               \
     .in_place = true}
#define SOFTMAX(op_name, logarithm)                                                                \
    {op_name,                                                                                      \
     LNR_FLOAT32_ONLY,                                                                             \
     run_softmax,                                                                                  \
     &(const bool){logarithm},                                                                     \
     "softmax",                                                                                    \
     .resize = resize_softmax,                                                                     \
     .plan_size = sizeof(lnr_lines),                                                               \
     .in_place = true}

const lnr_kernel lnr_cpu_normalize_kernels[] = {
    NORM("LayerNormalization", .centered = true),
    NORM("RMSNormalization", .centered = false),
    SOFTMAX("Softmax", false),
    SOFTMAX("LogSoftmax", true),
    {0},
};
