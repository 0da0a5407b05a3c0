// The normalisations over the last axes, and softmax. Rows of 16-bit floats are widened a few at a
// time, in the cache.

#include "backends/cpu/lines.h"
#include "backends/cpu/quantize.h"

#define TYPES (LNR_FLOAT32_ONLY | LNR_HALF_FLOATS)

typedef struct plan {
    lnr_lines lines;
    lnr_norm norm;
} plan;

// Rows of any of those types ----------------------------------------------------------------------

typedef struct job {
    const lnr_call *call;
    void (*on_floats)(const struct job *j, const float *x, float *y, int64_t rows);
    lnr_norm norm;
} job;

// The scratch has a row for each of the input's, and then for the scale and the bias.
static void reserve_rows(lnr_call *call, const lnr_lines *lines) {
    if (call->outputs[0]->dtype != LNR_FLOAT32) {
        lnr_call_reserve(call, (lines->outer + 2) * lines->length);
    }
}

static void take_rows(const void *context, int64_t begin, int64_t end) {
    enum { FLOATS_AT_ONCE = 4096 };
    const job *j = context;
    const lnr_view *x = j->call->inputs[0], *y = j->call->outputs[0];
    const lnr_weight_kind kind = lnr_weight_kind_of(x->dtype);
    const int64_t length = ((const plan *)j->call->plan)->lines.length;
    if (!kind) {
        j->on_floats(j, (const float *)x->data + begin * length, (float *)y->data + begin * length,
                     end - begin);
        return;
    }
    float *wide = lnr_call_scratch(j->call, begin * length);
    for (int64_t rows; begin < end; begin += rows) {
        rows = lnr_clamp(FLOATS_AT_ONCE / length, 1, end - begin);
        lnr_narrow_of(j->call)->widen(kind, (const uint16_t *)x->data + begin * length, wide,
                                      rows * length);
        j->on_floats(j, wide, wide, rows);
        lnr_narrow_of(j->call)->shorten(kind, wide, (uint16_t *)y->data + begin * length,
                                        rows * length);
    }
}

// Norms -------------------------------------------------------------------------------------------

// The statistics as outputs are for training, and left to the reference.
static bool gives_only_result(const lnr_node *node) {
    return lnr_node_input(node, 0)->type.dtype == node->outputs[0]->type.dtype &&
           !lnr_node_output(node, 1) && !lnr_node_output(node, 2);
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
    plan *p = call->plan;
    p->norm = *(const lnr_norm *)call->kernel->detail;
    p->norm.epsilon = lnr_node_float(call->node, "epsilon");
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), x->rank);
    p->lines = lnr_lines_of(x, axis, x->rank);
    call->declined = !spans_one_line(call->inputs[1], x, axis) || !spans_one_line(bias, x, axis);
    reserve_rows(call, &p->lines);
    lnr_call_spread_over(call, lnr_view_count(x), 6);
    return NULL;
}

static void normalize_rows(const job *j, const float *x, float *y, int64_t rows) {
    const plan *p = j->call->plan;
    lnr_ukernels_of(j->call)->normalize(&j->norm, x, y, rows, p->lines.length);
}

// The scale or the bias.
static const float *floats_of(const lnr_call *call, int index) {
    const lnr_lines *lines = &((const plan *)call->plan)->lines;
    const float *given = lnr_call_floats(call, index);
    if (!given || call->inputs[index]->dtype == LNR_FLOAT32) {
        return given;
    }
    float *wide = lnr_call_scratch(call, (lines->outer + index - 1) * lines->length);
    lnr_narrow_of(call)->widen(lnr_weight_kind_of(call->inputs[index]->dtype), given, wide,
                               lines->length);
    return wide;
}

static lnr_status *run_norm(const lnr_call *call) {
    const plan *p = call->plan;
    job j = {call, normalize_rows, p->norm};
    j.norm.scale = floats_of(call, 1);
    j.norm.bias = floats_of(call, 2);
    lnr_parallel_ranges(call->threads, p->lines.outer, take_rows, &j);
    return NULL;
}

// Softmax -----------------------------------------------------------------------------------------

static bool is_logarithm(const lnr_call *call) {
    return *(const bool *)call->kernel->detail;
}

static lnr_status *resize_softmax(lnr_call *call) {
    const lnr_view *x = call->inputs[0];
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), x->rank);
    lnr_lines *lines = &((plan *)call->plan)->lines;
    *lines = lnr_lines_of(x, axis, axis + 1);
    call->declined = lines->inner > 1 && (is_logarithm(call) || x->dtype != LNR_FLOAT32);
    reserve_rows(call, lines);
    lnr_call_spread_over(call, lnr_view_count(x), 12);
    return NULL;
}

static void softmax_rows(const job *j, const float *x, float *y, int64_t rows) {
    const plan *p = j->call->plan;
    lnr_ukernels_of(j->call)->softmax_rows(is_logarithm(j->call), x, y, rows, p->lines.length);
}

static void softmax_columns(const void *context, int64_t begin, int64_t end) {
    const lnr_call *call = context;
    const lnr_lines *lines = &((const plan *)call->plan)->lines;
    for (int64_t count, offset; begin < end; begin += count) {
        count = lnr_lines_abreast(lines, begin, end, &offset);
        lnr_ukernels_of(call)->softmax_columns(lnr_call_floats(call, 0) + offset,
                                               (float *)call->outputs[0]->data + offset,
                                               lines->length, count, lines->inner);
    }
}

static lnr_status *run_softmax(const lnr_call *call) {
    const lnr_lines *lines = &((const plan *)call->plan)->lines;
    if (lines->inner == 1) {
        lnr_parallel_ranges(call->threads, lines->outer, take_rows, &(job){call, softmax_rows});
    } else {
        lnr_parallel_ranges(call->threads, lines->outer * lines->inner, softmax_columns, call);
    }
    return NULL;
}

#define NORM(op_name, ...)                                                                         \
    {op_name,                                                                                      \
     TYPES,                                                                                        \
     run_norm,                                                                                     \
     &(const lnr_norm){__VA_ARGS__},                                                               \
     "normalize",                                                                                  \
     gives_only_result,                                                                            \
     .resize = resize_norm,                                                                        \
     .flushes = true,                                                                              \
     .plan_size = sizeof(plan),                                                                    \
     .in_place = true}
#define SOFTMAX(op_name, logarithm)                                                                \
    {op_name,         TYPES,                                                                       \
     run_softmax,     &(const bool){logarithm},                                                    \
     "softmax",       .resize = resize_softmax,                                                    \
     .flushes = true, .plan_size = sizeof(plan),                                                   \
     .in_place = true}

const lnr_kernel lnr_cpu_normalize_kernels[] = {
    NORM("LayerNormalization", .centered = true),
    NORM("RMSNormalization", .centered = false),
    SOFTMAX("Softmax", false),
    SOFTMAX("LogSoftmax", true),
    {0},
};
