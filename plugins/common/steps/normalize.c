// The norms, Softmax, and the reductions that the global pools become.

#include <math.h>

#include "steps.h"

enum { X, SCALE, BIAS };

static tensor add_float_vector(lnr_task *task, int index) {
    tensor given = input(task, index);
    return add_cast(task, reshape(given, SHAPE(count_of(given.dims))), LNR_FLOAT32);
}

static const char *refuse_batch_norm(const lnr_task *task) {
    return attribute(task, "training_mode")->integer ? "it is training" : refuse_all(task);
}

static lnr_status *resize_batch_norm(lnr_task *task) {
    static const int swap[] = {0, 2, 1};
    tensor x = input(task, X);
    x = reshape(x, cut(x.dims, 1, 2));
    int64_t channels = x.dims.sizes[1], pixels = x.dims.sizes[2];
    x = pixels > 1 ? add_transpose(task, x, swap) : x;
    shape matrix = SHAPE(count_of(x.dims) / channels, channels);
    step call = {
        BATCH_NORM, dense(x.dtype, matrix), {reshape(x, matrix)}, attribute(task, "epsilon")->real};
    for (int i = 1; i < MOST_OPERANDS; i++) {
        call.x[i] = add_float_vector(task, i);
    }
    tensor y = reshape(add_step(task, call), x.dims);
    return finish(task, pixels > 1 ? add_transpose(task, y, swap) : y);
}

// Whether the node has the input, with just one element for each position that is normalised.
static bool fits_columns(const lnr_task *task, int index) {
    const lnr_operand *x = task->inputs[X], *given = task->inputs[index];
    shape parts = given ? cut(align(shape_of(given), x->rank), 0, axis_of(task)) : (shape){0};
    return parts.sizes[1] == 1 && parts.sizes[2] == span(x, axis_of(task), x->rank);
}

static const char *refuse_layer_norm(const lnr_task *task) {
    const char *refusal = refuse_all(task);
    return refusal ? refusal : library_refuse(task, FILL, LNR_FLOAT32);
}

// A scale or a bias of another shape is applied afterwards.
static lnr_status *resize_layer_norm(lnr_task *task) {
    tensor x = input(task, X);
    shape parts = cut(x.dims, 0, axis_of(task)), matrix = SHAPE(parts.sizes[1], parts.sizes[2]);
    bool scales = fits_columns(task, SCALE), shifts = scales && fits_columns(task, BIAS);
    tensor rows = dense(LNR_FLOAT32, SHAPE(matrix.sizes[0]));
    tensor columns = dense(LNR_FLOAT32, SHAPE(matrix.sizes[1]));
    step call = {
        LAYER_NORM, dense(x.dtype, matrix), {reshape(x, matrix)}, attribute(task, "epsilon")->real};
    call.x[SCALE] = scales ? add_float_vector(task, SCALE) : add_fill(task, columns, 1);
    call.x[BIAS] = shifts ? add_float_vector(task, BIAS) : add_fill(task, columns, 0);
    call.x[3] = in_scratch(task, rows);
    call.x[4] = in_scratch(task, rows);
    tensor y = reshape(add_step(task, call), x.dims);
    y = scales ? y : add_binary(task, MUL, y, input(task, SCALE));
    return finish(task,
                  shifts || !task->inputs[BIAS] ? y : add_binary(task, ADD, y, input(task, BIAS)));
}

static lnr_status *resize_softmax(lnr_task *task) {
    tensor x = input(task, X);
    x = reshape(x, cut(x.dims, axis_of(task), axis_of(task) + 1));
    return finish(task, add_step(task, (step){SOFTMAX, dense(x.dtype, x.dims), {x}}));
}

// The axes decide the output's shape, so they are on the host.
static bool reduces(const lnr_task *task, int axis) {
    const lnr_operand *axes = task->inputs[1];
    int64_t count = axes ? span(axes, 0, axes->rank) : 0, rank = task->inputs[X]->rank;
    bool is_named = count == 0 && !attribute(task, "noop_with_empty_axes")->integer;
    for (int64_t i = 0; i < count; i++) {
        is_named |= (((const int64_t *)axes->host)[i] + rank) % rank == axis;
    }
    return is_named;
}

// A step for each run of neighbouring axes.
static lnr_status *resize_reduction(lnr_task *task) {
    tensor y = input(task, X);
    if (count_of(y.dims) == 0) {
        float nothing = main_primitive(task) == REDUCE_MAX ? -INFINITY : NAN;
        return finish(task, add_fill(task, output(task), nothing));
    }
    for (int first = 0, end = 0; first < y.dims.rank; first = ++end) {
        shape kept = y.dims;
        while (end < kept.rank && reduces(task, end)) {
            kept.sizes[end++] = 1;
        }
        step call = {main_primitive(task),
                     dense(y.dtype, cut(kept, first, end)),
                     {reshape(y, cut(y.dims, first, end))}};
        y = reshape(count_of(kept) < count_of(y.dims) ? add_step(task, call) : y, kept);
    }
    return finish(task, y);
}

const lnr_device_kernel normalize_kernels[] = {
    {KERNEL("BatchNormalization", refuse_batch_norm, resize_batch_norm, BATCH_NORM,
            NEEDS(TRANSPOSE) | NEEDS(CAST))},
    {KERNEL("LayerNormalization", refuse_layer_norm, resize_layer_norm, LAYER_NORM,
            NEEDS(CAST) | NEEDS(MUL) | NEEDS(ADD))},
    {KERNEL("Softmax", refuse_all, resize_softmax, SOFTMAX)},
    {KERNEL("ReduceMean", refuse_first, resize_reduction, REDUCE_MEAN, NEEDS(FILL) | NEEDS(COPY))},
    {KERNEL("ReduceMax", refuse_first, resize_reduction, REDUCE_MAX, NEEDS(FILL) | NEEDS(COPY))},
    {0},
};
