// Sums, means, maxima, minima and Euclidean norms over axes that lie next to each other.

#include "backends/cpu/lines.h"

#include <math.h>

typedef struct reduction {
    lnr_binary_kind kind;
    bool averages, squares, takes_root;
} reduction;

static lnr_status *resize(lnr_call *call) {
    const lnr_view *x = call->inputs[0];
    unsigned mask = lnr_call_reduced_axes(call);
    int begin = x->rank, end = x->rank;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        if (mask >> axis & 1 && x->shape[axis] != 1) {
            end = begin == x->rank ? axis + 1 : end;
            begin = axis;
        }
    }
    lnr_lines *lines = call->plan;
    *lines = lnr_lines_of(x, begin, end);
    // An axis that is kept between two that are not shows as too few results.
    call->declined =
        lines->length == 0 || lines->outer * lines->inner != lnr_view_count(call->outputs[0]);
    lnr_call_spread_over(call, lnr_view_count(x), 2);
    return NULL;
}

// Squares are summed as doubles, since they overflow and vanish long before their root does.
enum { WAYS = 16 };

// Adds the squares in each of `count` columns, which is at most WAYS, to that column's total.
static void add_squares(const float *x, int64_t rows, int64_t stride, int64_t count,
                        double totals[WAYS]) {
    for (int64_t row = 0; row < rows; row++) {
        const float *from = x + row * stride;
        if (count == WAYS) { // A constant length lets the compiler use vectors.
            for (int i = 0; i < WAYS; i++) {
                totals[i] += (double)from[i] * from[i];
            }
        } else {
            for (int i = 0; i < count; i++) {
                totals[i] += (double)from[i] * from[i];
            }
        }
    }
}

static void sum_squares(const lnr_lines *lines, bool takes_root, const float *x, float *y,
                        int64_t count) {
    double totals[WAYS] = {0};
    if (lines->inner == 1) {
        int64_t rest = lines->length % WAYS;
        add_squares(x, lines->length / WAYS, WAYS, WAYS, totals);
        add_squares(x + lines->length - rest, 1, 0, rest, totals);
        for (int i = 1; i < WAYS; i++) {
            totals[0] += totals[i];
        }
    } else {
        add_squares(x, lines->length, lines->inner, count, totals);
    }
    for (int i = 0; i < count; i++) {
        y[i] = (float)(takes_root ? sqrt(totals[i]) : totals[i]);
    }
}

static void reduce_lines(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const lnr_lines *lines = call->plan;
    const reduction *how = call->kernel->detail;
    const lnr_ukernels *ukernels = lnr_ukernels_of(call);
    float *y = call->outputs[0]->data;
    for (int64_t line = begin, count, offset; line < end; line += count) {
        count = lnr_lines_abreast(lines, line, end, &offset);
        const float *x = lnr_call_floats(call, 0) + offset;
        if (how->squares) {
            count = lnr_min(count, WAYS);
            sum_squares(lines, how->takes_root, x, y + line, count);
        } else {
            lnr_lines_reduce(ukernels, lines, how->kind, x, y + line, count);
        }
    }
    if (how->averages) {
        float length = (float)lines->length;
        ukernels->binary(LNR_BINARY_DIV, (lnr_rows){y + begin}, (lnr_rows){&length, 0, true},
                         y + begin, 1, end - begin);
    }
}

static lnr_status *run(const lnr_call *call) {
    lnr_parallel_ranges(call->threads, lnr_view_count(call->outputs[0]), reduce_lines, call);
    return NULL;
}

#define REDUCTION(op_name, ...)                                                                    \
    {op_name,                                                                                      \
     LNR_FLOAT32_ONLY,                                                                             \
     run,                                                                                          \
     &(const reduction){__VA_ARGS__},                                                              \
     "reduce",                                                                                     \
     .resize = resize,                                                                             \
     .plan_size = sizeof(lnr_lines)}

const lnr_kernel lnr_cpu_reduce_kernels[] = {
    REDUCTION("ReduceSum", LNR_BINARY_ADD),
    REDUCTION("ReduceMean", LNR_BINARY_ADD, .averages = true),
    REDUCTION("ReduceMax", LNR_BINARY_MAX),
    REDUCTION("ReduceMin", LNR_BINARY_MIN),
    REDUCTION("ReduceSumSquare", .squares = true),
    REDUCTION("ReduceL2", .squares = true, .takes_root = true),
    {0},
};
