// Operators that go along a line in order: CumSum, ArgMax, ArgMin and Range.

#include <math.h>

#include "backends/cpu/lines.h"
#include "ops/steering.h"

// Lines that are taken side by side, so that memory is read in order.
enum { ABREAST = 256 };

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

// Floats are summed in double, and integers wrap.
typedef union total {
    double real;
    uint64_t bits;
} total;

LNR_INLINE void advance(lnr_dtype dtype, bool exclusive, total *sum, const void *x, void *y,
                        int64_t at) {
    total before = *sum;
    if (dtype == LNR_FLOAT32) {
        sum->real += ((const float *)x)[at];
        ((float *)y)[at] = (float)(exclusive ? before.real : sum->real);
    } else if (dtype == LNR_INT32) {
        sum->bits += ((const uint32_t *)x)[at];
        ((uint32_t *)y)[at] = (uint32_t)(exclusive ? before.bits : sum->bits);
    } else {
        sum->bits += ((const uint64_t *)x)[at];
        ((uint64_t *)y)[at] = exclusive ? before.bits : sum->bits;
    }
}

static void accumulate(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const lnr_lines lines = *(const lnr_lines *)call->plan;
    const bool exclusive = lnr_node_int(call->node, "exclusive");
    const int64_t step = lnr_node_int(call->node, "reverse") ? -lines.inner : lines.inner;
    const lnr_dtype dtype = call->outputs[0]->dtype;
    const void *x = call->inputs[0]->data;
    void *y = call->outputs[0]->data;
    for (int64_t count, at; begin < end; begin += count) {
        count = lnr_lines_abreast(&lines, begin, lnr_min(end, begin + ABREAST), &at);
        at -= step < 0 ? (lines.length - 1) * step : 0;
        if (count == 1) {
            total sum = {0};
            for (int64_t i = 0; i < lines.length; i++, at += step) {
                advance(dtype, exclusive, &sum, x, y, at);
            }
            continue;
        }
        total sums[ABREAST];
        memset(sums, 0, (size_t)count * sizeof *sums);
        for (int64_t i = 0; i < lines.length; i++, at += step) {
            for (int64_t line = 0; line < count; line++) {
                advance(dtype, exclusive, &sums[line], x, y, at + line);
            }
        }
    }
}

// ArgMax and ArgMin -------------------------------------------------------------------------------

// The extremes are found in vectors, and then looked for. As in NumPy, NaN is both extremes.
static void locate(const void *job, int64_t begin, int64_t end) {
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
