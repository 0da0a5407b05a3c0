// Convolution, which shows how a kernel packs its weights once for the whole session.

#include <stdlib.h>
#include <string.h>

#include "onednn.h"

enum { X, W, BIAS, RESIDUAL };

typedef struct packed_weights {
    layout layout;
    lnr_memory memory;
} packed_weights;

typedef struct convolution {
    dnnl_convolution_desc_t operation;
    epilogue after;
    layout given, wanted; // Of the weights.
} convolution;

// oneDNN gives the groups an axis of their own.
static layout given_weights(const lnr_task *task) {
    const lnr_operand *w = task->inputs[W];
    int64_t groups = attribute(task, "group")->integer;
    dnnl_dims_t sizes = {groups, w->shape[0] / groups};
    memcpy(sizes + 2, w->shape + 1, (w->rank - 1) * sizeof *sizes);
    return groups > 1 ? dense(w->rank + 1, sizes) : dense(w->rank, w->shape);
}

static lnr_status *describe(const lnr_task *task, const int64_t *x_shape, const int64_t *y_shape,
                            const window *taps, convolution *self) {
    int rank = task->inputs[W]->rank;
    layout x = channels_last(rank, x_shape), y = channels_last(rank, y_shape);
    layout bias = DENSE(y_shape[rank - 1]), any;
    self->given = given_weights(task);
    TRY(CALL(dnnl_memory_desc_init_by_tag, &any, self->given.ndims, self->given.dims, dnnl_f32,
             dnnl_format_tag_any));
    TRY(CALL(dnnl_dilated_convolution_forward_desc_init, &self->operation, dnnl_forward_inference,
             dnnl_convolution_direct, &x, &any, task->inputs[BIAS] ? &bias : NULL, &y,
             taps->strides, taps->dilations, taps->pads_begin, taps->pads_end));
    self->after = (epilogue){NULL, task->inputs[RESIDUAL] != NULL, plan_activation(task)};
    return ask_for_weights(task, &self->operation, &self->after, &self->wanted);
}

static const char *refuse(const lnr_task *task) {
    const lnr_operand *w = task->inputs[W];
    return w->rank < 0 || w->shape[1] <= 0 ? "its weights' channels are unknown, or none"
                                           : refuse_fused(task);
}

static int64_t item_or_1(const lnr_attribute *list, int index) {
    return list && index < list->count ? list->integers[index] : 1;
}

// The best layout can depend on the image's size, so this takes a likely one where it is not known.
static lnr_status *describe_likely(const lnr_task *task, convolution *self) {
    const lnr_operand *w = task->inputs[W], *y = task->outputs[0];
    dnnl_dims_t x_shape = {1}, y_shape = {1};
    window taps = {0};
    for (int i = 0; i < w->rank - 2; i++) {
        lnr_window_axis axis = {
            .output = y->rank > 0 && y->shape[1 + i] > 0 ? y->shape[1 + i] : 28,
            .kernel = w->shape[2 + i],
            .stride = item_or_1(attribute(task, "strides"), i),
            .dilation = item_or_1(attribute(task, "dilations"), i),
        };
        axis.input = (axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
        x_shape[1 + i] = axis.input;
        y_shape[1 + i] = axis.output;
        set_window_axis(&taps, i, axis);
    }
    x_shape[w->rank - 1] = w->shape[1] * attribute(task, "group")->integer;
    y_shape[w->rank - 1] = w->shape[0];
    return describe(task, x_shape, y_shape, &taps, self);
}

static lnr_status *prepare(lnr_task *task) {
    const lnr_operand *w = task->inputs[W];
    if (!w->is_constant || w->shape[0] == 0) {
        return NULL;
    }
    convolution likely;
    TRY(describe_likely(task, &likely));
    size_t size = dnnl_memory_desc_get_size(&likely.wanted);
    packed_weights *packed = task->prepared = malloc(sizeof *packed);
    void *reordered = packed ? malloc(size) : NULL;
    if (!reordered) {
        return check(dnnl_out_of_memory, "malloc");
    }
    packed->layout = likely.wanted;
    task->absorbed = 1 << W;
    lnr_status *status = reorder_now(task, reordered, &likely.wanted, w->host, &likely.given);
    status = status ? status : task->engine->store(task, reordered, (int64_t)size, &packed->memory);
    free(reordered);
    return status;
}

static lnr_status *resize(lnr_task *task) {
    convolution self;
    window taps = window_of(task);
    TRY(describe(task, task->inputs[X]->shape, task->outputs[0]->shape, &taps, &self));

    // Weights that are not constant, or that this shape wants otherwise, are reordered in each run.
    const packed_weights *packed = task->prepared;
    place weights = packed ? (place){IN_STORE, .memory = packed->memory} : INPUT(W);
    const layout *held = packed ? &packed->layout : &self.given;
    task->algorithm = "direct";
    if (!dnnl_memory_desc_equal(held, &self.wanted)) {
        place reordered = reserve_scratch(task, &self.wanted);
        TRY(add_reorder(task, reordered, &self.wanted, weights, held));
        weights = reordered;
        task->algorithm = "reorder-first";
    }
    TRY(add_residual(task, RESIDUAL));
    return ADD_STEP(task, &self.operation, &self.after, {DNNL_ARG_SRC, INPUT(X)},
                    {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_BIAS, INPUT(BIAS)},
                    {DNNL_ARG_DST, OUTPUT});
}

const lnr_device_kernel conv_kernels[] = {
    {"lanner.Conv", refuse, prepare, resize, run_plan, .release = free, PLANNED},
    {0},
};
