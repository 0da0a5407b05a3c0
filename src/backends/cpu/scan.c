// Operators that go along a line in order: CumSum, ArgMax, ArgMin and Range.

#include <math.h>

#include "backends/cpu/lines.h"
#include "ops/steering.h"

static lnr_status *resize_lines(lnr_call *call) {
    const lnr_view *x = call->inputs[0];
    int64_t named = call->node->input_count > 1 ? lnr_view_int(call->inputs[1], 0)
                                                : lnr_node_int(call->node, "axis");
    int axis = lnr_axis(named, x->rank);
    *(lnr_lines *)call->plan = lnr_lines_of(x, axis, axis + 1);
    lnr_call_spread(call, 2 * (double)lnr_view_count(x));
    return NULL;
}

static lnr_status *run_lines(const lnr_call *call) {
    const lnr_lines *lines = call->plan;
    lnr_range_task *const *task = call->kernel->detail;
    lnr_parallel_ranges(call->threads, lines->outer * lines->inner, *task, call);
    return NULL;
}

// CumSum ------------------------------------------------------------------------------------------

// Integers wrap. Floats are summed in order in float32, as ONNX Runtime does: models that integrate
// a phase make any other rounding audible.
static void sum_line(lnr_dtype dtype, const void *x, void *y, int64_t length, int64_t step) {
    float real = 0;
    uint64_t bits = 0;
    for (int64_t i = 0, at = 0; i < length; i++, at += step) {
        if (dtype == LNR_FLOAT32) {
            ((float *)y)[at] = real += ((const float *)x)[at];
        } else if (dtype == LNR_INT32) {
            ((uint32_t *)y)[at] = (uint32_t)(bits += ((const uint32_t *)x)[at]);
        } else {
            ((uint64_t *)y)[at] = bits += ((const uint64_t *)x)[at];
        }
    }
}

static void sum_columns(const lnr_ukernels *ukernels, const float *x, float *y, int64_t length,
                        int64_t step, int64_t count) {
    static const float zero = 0;
    lnr_rows before = {&zero, 0, true};
    for (int64_t i = 0; i < length; i++) {
        ukernels->binary(LNR_BINARY_ADD, before, (lnr_rows){x + i * step}, y + i * step, 1, count);
        before = (lnr_rows){y + i * step};
    }
}

static void accumulate(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const lnr_lines *lines = call->plan;
    const lnr_dtype dtype = call->outputs[0]->dtype;
    const int64_t size = (int64_t)lnr_dtype_size(dtype);
    const int64_t step = lnr_node_int(call->node, "reverse") ? -lines->inner : lines->inner;
    const int64_t length = lines->length - (lnr_node_int(call->node, "exclusive") != 0);
    for (int64_t count, at; begin < end; begin += count) {
        count = lnr_lines_abreast(lines, begin, dtype == LNR_FLOAT32 ? end : begin + 1, &at);
        at -= step < 0 ? (lines->length - 1) * step : 0;
        const void *x = (char *)call->inputs[0]->data + at * size;
        void *y = (char *)call->outputs[0]->data + at * size;
        // An exclusive sum is a zero, and then the sum of a line that is one shorter.
        if (length < lines->length) {
            memset(y, 0, (size_t)(count * size));
            y = (char *)y + (length ? step * size : 0);
        }
        if (count > 1) {
            sum_columns(lnr_ukernels_of(call), x, y, length, step, count);
        } else {
            sum_line(dtype, x, y, length, step);
        }
    }
}

// ArgMax and ArgMin -------------------------------------------------------------------------------

// The extremes are found in vectors, and then looked for. As in NumPy, NaN is both extremes.
static void locate(const void *job, int64_t begin, int64_t end) {
    enum { ABREAST = 256 };
    const lnr_call *call = job;
    const lnr_lines lines = *(const lnr_lines *)call->plan;
    const lnr_binary_kind kind =
        lnr_node_is(call->node, "ArgMax") ? LNR_BINARY_MAX : LNR_BINARY_MIN;
    const int64_t step = lnr_node_int(call->node, "select_last_index") ? -1 : 1;
    int64_t *positions = call->outputs[0]->data;
    for (int64_t count, offset; begin < end; begin += count) {
        float extremes[ABREAST];
        count = lnr_lines_abreast(&lines, begin, lnr_min(end, begin + ABREAST), &offset);
        const float *x = lnr_call_floats(call, 0) + offset;
        lnr_lines_reduce(lnr_ukernels_of(call), &lines, kind, x, extremes, count);
        for (int64_t line = 0; line < count; line++, x++) {
            int64_t at = step < 0 ? lines.length - 1 : 0;
            while (x[at * lines.inner] != extremes[line] && !isnan(x[at * lines.inner])) {
                at += step;
            }
            positions[begin + line] = at;
        }
    }
}

static bool reads_float32(const lnr_node *node) {
    return lnr_node_input(node, 0)->type.dtype == LNR_FLOAT32;
}

// Range -------------------------------------------------------------------------------------------

static lnr_status *run_range(const lnr_call *call) {
    const lnr_view *y = call->outputs[0];
    const void *start = call->inputs[0]->data, *delta = call->inputs[2]->data;
    for (int64_t i = 0, count = y->shape[0]; i < count; i++) {
        if (y->dtype == LNR_FLOAT32) {
            ((float *)y->data)[i] =
                (float)(*(const float *)start + (double)i * *(const float *)delta);
        } else {
            ((uint64_t *)y->data)[i] =
                *(const uint64_t *)start + (uint64_t)i * *(const uint64_t *)delta;
        }
    }
    return NULL;
}

#define SCAN(op_name, dtypes, task)                                                                \
    op_name, dtypes, run_lines, &(lnr_range_task *const){task}, "scan", .resize = resize_lines,    \
        .plan_size = sizeof(lnr_lines)

const lnr_kernel lnr_cpu_scan_kernels[] = {
    {SCAN("CumSum", LNR_FLOAT32_ONLY | LNR_INDICES, accumulate)},
    {SCAN("ArgMax", LNR_ONLY(LNR_INT64), locate), .accepts = reads_float32},
    {SCAN("ArgMin", LNR_ONLY(LNR_INT64), locate), .accepts = reads_float32},
    {"Range", LNR_FLOAT32_ONLY | LNR_ONLY(LNR_INT64), run_range, .name = "scan"},
    {0},
};
