// Pools, and ReduceMean, which is what a GlobalAveragePool becomes.

#include <math.h>

#include "onednn.h"

// Windows -----------------------------------------------------------------------------------------

static const char *refuse_pool(const lnr_task *task) {
    return refuse_odd_pool(task) ? refuse_odd_pool(task) : refuse_types(task);
}

static lnr_status *add_pool(lnr_task *task, dnnl_alg_kind_t algorithm, layout x, layout y,
                            const window *taps) {
    dnnl_pooling_desc_t operation;
    TRY(CALL(dnnl_pooling_forward_desc_init, &operation, dnnl_forward_inference, algorithm, &x, &y,
             taps->strides, taps->kernel, taps->pads_begin, taps->pads_end));
    return ADD_STEP(task, &operation, NULL, {DNNL_ARG_SRC, INPUT(0)}, {DNNL_ARG_DST, OUTPUT});
}

static lnr_status *resize_pool(lnr_task *task, dnnl_alg_kind_t algorithm) {
    const lnr_operand *x = task->inputs[0], *y = task->outputs[0];
    window taps = window_of(task);
    return add_pool(task, algorithm, channels_last(x->rank, x->shape),
                    channels_last(y->rank, y->shape), &taps);
}

static lnr_status *resize_average(lnr_task *task) {
    bool counts_pads = attribute(task, "count_include_pad")->integer;
    ((plan *)task->plan)->filler = counts_pads ? 0 : NAN;
    return resize_pool(task, counts_pads ? dnnl_pooling_avg_include_padding
                                         : dnnl_pooling_avg_exclude_padding);
}

// The largest -------------------------------------------------------------------------------------

typedef struct max_plan {
    plan common;
    window taps;
} max_plan;

static lnr_status *resize_max(lnr_task *task) {
    ((max_plan *)task->plan)->taps = window_of(task);
    return resize_pool(task, dnnl_pooling_max);
}

static bool has_nan_or_minus_infinity(const float *x, int64_t count) {
    int found = 0;
#pragma omp simd reduction(| : found)
    for (int64_t i = 0; i < count; i++) {
        found |= !(x[i] > -INFINITY);
    }
    return found;
}

// Of the window at output position `at`, from spatial axis `axis` on.
static float largest(const lnr_operand *input, const window *taps, const int64_t *at, int axis,
                     const float *x) {
    if (axis == input->rank - 2) {
        return *x;
    }
    float best = -INFINITY;
    int64_t first = at[axis] * taps->strides[axis] - taps->pads_begin[axis];
    for (int64_t i = first; i < first + taps->kernel[axis] && !isnan(best); i++) {
        if (i >= 0 && i < input->shape[1 + axis]) {
            float value = largest(input, taps, at, axis + 1, x + i * input->strides[1 + axis]);
            best = value <= best ? best : value;
        }
    }
    return best;
}

// oneDNN passes over NaN and never gives minus infinity, so such an input takes a plain loop.
static lnr_status *run_max(const lnr_task *task) {
    const lnr_operand *input = task->inputs[0], *output = task->outputs[0];
    const float *x = address_of(input->memory);
    int rank = input->rank;
    int64_t inputs = span(input, 0, rank);
    if (inputs > 0 && !has_nan_or_minus_infinity(x, inputs)) {
        return run_plan(task);
    }
    float *y = address_of(output->memory);
    for (int64_t i = 0, count = span(output, 0, rank); i < count; i++) {
        dnnl_dims_t at = {0};
        for (int axis = 0; axis < rank; axis++) {
            at[axis] = i / output->strides[axis] % output->shape[axis];
        }
        y[i] = largest(input, &((const max_plan *)task->plan)->taps, at + 1, 0,
                       x + at[0] * input->strides[0] + at[rank - 1]);
    }
    return NULL;
}

// Means over whole axes ---------------------------------------------------------------------------

lnr_status *add_mean(lnr_task *task, place to, const layout *to_layout, place from,
                     const layout *from_layout) {
    if (dnnl_memory_desc_equal(to_layout, from_layout)) { // oneDNN will not reduce over nothing.
        return add_reorder(task, to, to_layout, from, from_layout);
    }
    dnnl_reduction_desc_t operation;
    TRY(CALL(dnnl_reduction_desc_init, &operation, dnnl_reduction_mean, from_layout, to_layout, 0,
             0));
    return ADD_STEP(task, &operation, NULL, {DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to});
}

static const char *refuse_mean(const lnr_task *task) {
    return task->inputs[0]->dtype != LNR_FLOAT32 ? "it computes only on float32" : NULL;
}

// The axes decide the output's shape, so they are on the host.
static lnr_status *resize_mean(lnr_task *task) {
    const lnr_operand *input = task->inputs[0], *axes = task->inputs[1];
    int rank = input->rank ? input->rank : 1;
    int64_t count = axes ? span(axes, 0, axes->rank) : 0;
    bool takes_all = count == 0 && !attribute(task, "noop_with_empty_axes")->integer;
    layout x = broadcast(input, rank);
    dnnl_dims_t kept;
    for (int axis = 0; axis < rank; axis++) {
        kept[axis] = takes_all ? 1 : x.dims[axis];
    }
    for (int64_t i = 0; i < count; i++) {
        kept[(((const int64_t *)axes->host)[i] + rank) % rank] = 1;
    }
    ((plan *)task->plan)->filler = NAN;

    // oneDNN's reduction is slow on an image whose channels are last, but its pool is not.
    if (rank == 4 && kept[0] == x.dims[0] && kept[1] * kept[2] == 1 && kept[3] == x.dims[3]) {
        int64_t pixels = x.dims[1] * x.dims[2]; // As a column, since oneDNN unrolls a row.
        window whole = {.kernel = {pixels, 1}, .strides = {1, 1}};
        return add_pool(task, dnnl_pooling_avg_include_padding,
                        channels_last(rank, (int64_t[]){kept[0], pixels, 1, kept[3]}),
                        channels_last(rank, kept), &whole);
    }
    layout y = dense(rank, kept);
    return add_mean(task, OUTPUT, &y, INPUT(0), &x);
}

const lnr_device_kernel pool_kernels[] = {
    {"lanner.MaxPool", refuse_pool, .resize = resize_max, .run = run_max, .forget = forget_plan,
     .plan_size = sizeof(max_plan)},
    {"lanner.AveragePool", refuse_pool, .resize = resize_average, .run = run_plan, PLANNED},
    {"ReduceMean", refuse_mean, .resize = resize_mean, .run = run_plan, PLANNED},
    {0},
};
