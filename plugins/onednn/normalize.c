// The norms and softmax. oneDNN has a primitive for some, and the others are a few steps each.

#include <math.h>

#include "onednn.h"

enum { X, SCALE, BIAS, MEAN, VARIANCE };

// The input as [what comes before an axis, the axis, what comes after].
static layout around(const lnr_task *task, int axis) {
    return dense_of(cut(shape_of(task->inputs[X]), axis, axis + 1));
}

// Norms of rows -----------------------------------------------------------------------------------

// Gives each of `rows` equal parts a mean of 0 and a variance of 1. The primitive alone loses
// digits where the mean dwarfs the spread, so most of the mean is taken off first.
static lnr_status *add_standardize(lnr_task *task, int64_t rows, place to, place from) {
    const lnr_operand *x = task->inputs[X];
    layout matrix = DENSE(rows, span(x, 0, x->rank) / rows), column = DENSE(rows, 1);
    place means = reserve_scratch(task, &column);
    TRY(add_mean(task, means, &column, from, &matrix));
    TRY(add_binary(task, dnnl_binary_sub, to, from, matrix, means, column));
    dnnl_layer_normalization_desc_t operation;
    TRY(CALL(dnnl_layer_normalization_forward_desc_init, &operation, dnnl_forward_inference,
             &matrix, NULL, attribute(task, "epsilon")->real, dnnl_normalization_flags_none));
    return ADD_STEP(task, &operation, NULL, {DNNL_ARG_SRC, to}, {DNNL_ARG_DST, to});
}

// Scales and shifts the output where it lies, by inputs that have an element for each channel.
static lnr_status *add_affine(lnr_task *task, layout y, layout channels) {
    TRY(add_binary(task, dnnl_binary_mul, OUTPUT, OUTPUT, y, INPUT(SCALE), channels));
    return add_binary(task, dnnl_binary_add, OUTPUT, OUTPUT, y, INPUT(BIAS), channels);
}

// The same for one input of any shape that broadcasts, if the node has it.
static lnr_status *add_input(lnr_task *task, dnnl_alg_kind_t algorithm, int index) {
    const lnr_operand *x = task->inputs[X], *other = task->inputs[index];
    return other ? add_binary(task, algorithm, OUTPUT, OUTPUT, broadcast(x, x->rank), INPUT(index),
                              broadcast(other, x->rank))
                 : NULL;
}

static lnr_status *resize_layer_norm(lnr_task *task) {
    TRY(add_standardize(task, span(task->inputs[X], 0, axis_of(task)), OUTPUT, INPUT(X)));
    TRY(add_input(task, dnnl_binary_mul, SCALE));
    return add_input(task, dnnl_binary_add, BIAS);
}

// An InstanceNormalization has a group for each channel.
static int64_t count_groups(const lnr_task *task, int64_t channels) {
    const lnr_attribute *groups = attribute(task, "num_groups");
    return task->inputs[X]->shape[0] * (groups && groups->integer ? groups->integer : channels);
}

static lnr_status *resize_group_norm(lnr_task *task) {
    int64_t channels = task->inputs[X]->shape[1];
    TRY(add_standardize(task, count_groups(task, channels), OUTPUT, INPUT(X)));
    return add_affine(task, around(task, 1), DENSE(1, channels, 1));
}

// A group is a row only while the channels come first.
static lnr_status *resize_fused_group_norm(lnr_task *task) {
    const lnr_operand *x = task->inputs[X];
    int64_t batch = x->shape[0], pixels = span(x, 1, x->rank - 1), channels = x->shape[x->rank - 1];
    layout first = DENSE(batch, channels, pixels);
    layout last = channels_last(3, (int64_t[]){batch, pixels, channels});
    place turned = reserve_scratch(task, &first);
    TRY(add_reorder(task, turned, &first, INPUT(X), &last));
    TRY(add_standardize(task, count_groups(task, channels), turned, turned));
    TRY(add_reorder(task, OUTPUT, &last, turned, &first));
    layout y = DENSE(batch * pixels, channels);
    TRY(add_affine(task, y, DENSE(1, channels)));
    map activation = plan_activation(task);
    return activation.algorithm ? add_map(task, &y, OUTPUT, OUTPUT, activation) : NULL;
}

static lnr_status *resize_rms_norm(lnr_task *task) {
    const lnr_operand *x = task->inputs[X];
    int axis = axis_of(task);
    layout matrix = DENSE(span(x, 0, axis), span(x, axis, x->rank));
    layout column = DENSE(span(x, 0, axis), 1);
    place means = reserve_scratch(task, &column);
    TRY(add_map(task, &matrix, OUTPUT, INPUT(X), (map){dnnl_eltwise_square}));
    TRY(add_mean(task, means, &column, OUTPUT, &matrix));
    TRY(add_map(task, &column, means, means,
                (map){dnnl_eltwise_linear, 1, attribute(task, "epsilon")->real}));
    TRY(add_map(task, &column, means, means, (map){dnnl_eltwise_sqrt}));
    TRY(add_binary(task, dnnl_binary_div, OUTPUT, INPUT(X), matrix, means, column));
    return add_input(task, dnnl_binary_mul, SCALE);
}

// Norms along the channels ------------------------------------------------------------------------

static const char *refuse_batch_norm(const lnr_task *task) {
    return attribute(task, "training_mode")->integer ? "it is training" : refuse_types(task);
}

static lnr_status *resize_batch_norm(lnr_task *task) {
    layout x = around(task, 1);
    dnnl_batch_normalization_desc_t operation;
    TRY(CALL(dnnl_batch_normalization_forward_desc_init, &operation, dnnl_forward_inference, &x,
             attribute(task, "epsilon")->real,
             dnnl_use_global_stats | dnnl_use_scale | dnnl_use_shift));
    return ADD_STEP(task, &operation, NULL, {DNNL_ARG_SRC, INPUT(X)},
                    {DNNL_ARG_SCALE, INPUT(SCALE)}, {DNNL_ARG_SHIFT, INPUT(BIAS)},
                    {DNNL_ARG_MEAN, INPUT(MEAN)}, {DNNL_ARG_VARIANCE, INPUT(VARIANCE)},
                    {DNNL_ARG_DST, OUTPUT});
}

static const char *refuse_lrn(const lnr_task *task) {
    return attribute(task, "size")->integer % 2 == 0 ? "its size is even" : refuse_types(task);
}

static lnr_status *resize_lrn(lnr_task *task) {
    layout x = around(task, 1);
    dnnl_lrn_desc_t operation;
    TRY(CALL(dnnl_lrn_forward_desc_init, &operation, dnnl_forward_inference,
             dnnl_lrn_across_channels, &x, attribute(task, "size")->integer,
             attribute(task, "alpha")->real, attribute(task, "beta")->real,
             attribute(task, "bias")->real));
    return ADD_STEP(task, &operation, NULL, {DNNL_ARG_SRC, INPUT(X)}, {DNNL_ARG_DST, OUTPUT});
}

// Softmax -----------------------------------------------------------------------------------------

static lnr_status *resize_softmax(lnr_task *task) {
    const dnnl_alg_kind_t *algorithm = task->kernel->detail;
    layout x = around(task, axis_of(task));
    if (*algorithm == dnnl_softmax_log) {
        clip_at_the_end(task, -INFINITY, 0); // oneDNN's logarithm of 1 is a little over 0.
    }
    dnnl_softmax_v2_desc_t operation;
    TRY(CALL(dnnl_softmax_v2_forward_desc_init, &operation, dnnl_forward_inference, *algorithm, &x,
             &x, 1));
    return ADD_STEP(task, &operation, NULL, {DNNL_ARG_SRC, INPUT(X)}, {DNNL_ARG_DST, OUTPUT});
}

// oneDNN leaves a NaN where it was, but it should spoil the sum, and so all that is divided by it.
static lnr_status *run_softmax(const lnr_task *task) {
    TRY(run_plan(task));
    const lnr_operand *output = task->outputs[0];
    int axis = axis_of(task);
    int64_t size = output->shape[axis], stride = span(output, axis + 1, output->rank);
    float *y = address_of(output->memory);
    for (int64_t lane = 0, lanes = span(output, 0, axis) * stride; lane < lanes; lane++) {
        float *first = y + lane / stride * size * stride + lane % stride;
        bool has_nan = false;
        for (int64_t i = 0; i < size; i++) {
            has_nan |= isnan(first[i * stride]);
        }
        for (int64_t i = 0; has_nan && i < size; i++) {
            first[i * stride] = NAN;
        }
    }
    return NULL;
}

#define NORM(name, refuser, resizer) {name, refuser, .resize = resizer, .run = run_plan, PLANNED}
#define SOFTMAX(name, algorithm)                                                                   \
    {                                                                                              \
        name, refuse_types, .resize = resize_softmax, .run = run_softmax, PLANNED,                 \
            .detail = &(const dnnl_alg_kind_t) {                                                   \
            algorithm                                                                              \
        }                                                                                          \
    }

const lnr_device_kernel normalize_kernels[] = {
    NORM("LayerNormalization", refuse_types, resize_layer_norm),
    NORM("InstanceNormalization", refuse_types, resize_group_norm),
    NORM("GroupNormalization", refuse_types, resize_group_norm),
    NORM("lanner.GroupNormalization", refuse_fused, resize_fused_group_norm),
    NORM("RMSNormalization", refuse_types, resize_rms_norm),
    NORM("BatchNormalization", refuse_batch_norm, resize_batch_norm),
    NORM("LRN", refuse_lrn, resize_lrn),
    SOFTMAX("Softmax", dnnl_softmax_accurate),
    SOFTMAX("LogSoftmax", dnnl_softmax_log),
    {0},
};
