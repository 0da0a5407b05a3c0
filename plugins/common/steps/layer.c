// Matrix products, convolutions and pools.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "steps.h"

enum { X, W, BIAS, RESIDUAL };

// All that one of Lanner's fused operators does after its product.
static lnr_status *finish_layer(lnr_task *task, tensor y) {
    y = reshape(y, shape_of(task->outputs[0]));
    for (int i = BIAS; i <= RESIDUAL; i++) {
        y = task->inputs[i] ? add_binary(task, ADD, y, input(task, i)) : y;
    }
    return finish(task, add_activation(task, y, attribute(task, "activation")->string,
                                       attribute(task, "activation_alpha")->real,
                                       attribute(task, "activation_beta")->real));
}

// Products ----------------------------------------------------------------------------------------

// Stretches a stack of matrices to the batch's shape, as one axis.
static tensor add_stack(lnr_task *task, tensor x, shape batch) {
    int64_t count = count_of(batch);
    const int64_t *matrix = x.dims.sizes + x.dims.rank - 2;
    batch.sizes[batch.rank++] = matrix[0];
    batch.sizes[batch.rank++] = matrix[1];
    return reshape(add_expand(task, x, batch), SHAPE(count, matrix[0], matrix[1]));
}

// Both operands have at least two axes. The result has the output's shape.
static tensor add_product(lnr_task *task, tensor a, tensor b, step call) {
    shape whole = shape_of(task->outputs[0]);
    if (count_of(a.dims) == 0) {
        return add_fill(task, dense(a.dtype, whole), 0);
    }
    shape batch = {(a.dims.rank > b.dims.rank ? a.dims.rank : b.dims.rank) - 2};
    memcpy(batch.sizes, whole.sizes, (size_t)batch.rank * sizeof *batch.sizes);
    if (cut(b.dims, 0, b.dims.rank - 2).sizes[1] == 1 && !call.transposes[0]) {
        shape parts = cut(a.dims, 0, a.dims.rank - 1); // Then A's batch is only more rows.
        a = reshape(a, SHAPE(parts.sizes[1], parts.sizes[2]));
        batch.rank = 0;
    }
    call.what = PRODUCT;
    call.x[0] = add_stack(task, a, batch);
    call.x[1] = add_stack(task, b, batch);
    call.y = dense(a.dtype, SHAPE(count_of(batch), call.x[0].dims.sizes[1 + call.transposes[0]],
                                  call.x[1].dims.sizes[2 - call.transposes[1]]));
    return reshape(add_step(task, call), whole);
}

static tensor add_scaled_product(lnr_task *task) {
    const lnr_attribute *transposes_a = attribute(task, "transA");
    step call = {
        .alpha = attribute(task, "alpha")->real,
        .transposes = {transposes_a && transposes_a->integer, attribute(task, "transB")->integer}};
    return add_product(task, input(task, X), input(task, W), call);
}

static lnr_status *resize_fused_product(lnr_task *task) {
    return finish_layer(task, add_scaled_product(task));
}

static lnr_status *resize_gemm(lnr_task *task) {
    tensor y = add_scaled_product(task);
    float beta = attribute(task, "beta")->real;
    if (task->inputs[BIAS] && beta != 0) {
        tensor c = input(task, BIAS);
        y = add_binary(task, ADD, y, beta == 1 ? c : add_map(task, AFFINE, c, beta, 0));
    }
    return finish(task, y);
}

static lnr_status *resize_matmul(lnr_task *task) {
    tensor a = input(task, X), b = input(task, W);
    a = a.dims.rank == 1 ? reshape(a, SHAPE(1, a.dims.sizes[0])) : a;
    b = b.dims.rank == 1 ? reshape(b, SHAPE(b.dims.sizes[0], 1)) : b;
    return finish(task, add_product(task, a, b, (step){.alpha = 1}));
}

// Windows -----------------------------------------------------------------------------------------

// A single spatial axis gets another of size 1 in front.
static tensor as_image(tensor x) {
    const int64_t *sizes = x.dims.sizes;
    return x.dims.rank == 3 ? reshape(x, SHAPE(sizes[0], 1, sizes[1], sizes[2])) : x;
}

static step window_step(const lnr_task *task) {
    tensor x = as_image(input(task, X)), y = as_image(output(task));
    step call = {main_primitive(task),
                 dense(y.dtype, y.dims),
                 {x},
                 .axis_count = x.dims.rank - 2,
                 .windows = {{1, 1, 1, 1, 1}}};
    for (int count = task->inputs[X]->rank - 2, axis = 0; axis < count; axis++) {
        lnr_window_axis *window = &call.windows[call.axis_count - count + axis];
        task->engine->window(task, axis, window);
        *window = trim_padding(*window);
    }
    return call;
}

static const char *refuse_pool(const lnr_task *task) {
    return refuse_odd_pool(task) ? refuse_odd_pool(task) : refuse_all(task);
}

static lnr_status *resize_pool(lnr_task *task) {
    step call = window_step(task);
    call.counts_padding =
        call.what == AVERAGE_POOL && attribute(task, "count_include_pad")->integer;
    float nothing = call.what == MAX_POOL ? -INFINITY : call.counts_padding ? 0 : NAN;
    return finish(task, count_of(call.x[X].dims) ? add_step(task, call)
                                                 : add_fill(task, call.y, nothing));
}

// The weights as filters, channels and taps.
static shape parts_of_weights(const lnr_task *task) {
    return cut(shape_of(task->inputs[W]), 1, 2);
}

// Constant weights get their channels last once, on the host.
static lnr_status *prepare_conv(lnr_task *task) {
    const lnr_operand *w = task->inputs[W];
    if (!w->is_constant || count_of(parts_of_weights(task)) == 0) {
        return NULL;
    }
    shape parts = parts_of_weights(task);
    int64_t channels = parts.sizes[1], taps = parts.sizes[2], size = element_size(w->dtype);
    task->absorbed = 1 << W;
    task->prepared = malloc(sizeof(lnr_memory));
    char *turned = task->prepared ? malloc((size_t)(count_of(parts) * size)) : NULL;
    if (!turned) {
        return task->engine->fail(LNR_OUT_OF_MEMORY, "out of memory");
    }
    for (int64_t i = 0, count = count_of(parts); i < count; i++) {
        int64_t filter = i / taps / channels,
                to = (filter * taps + i % taps) * channels + i / taps % channels;
        memcpy(turned + to * size, (const char *)w->host + i * size, (size_t)size);
    }
    lnr_status *status = task->engine->store(task, turned, count_of(parts) * size, task->prepared);
    free(turned);
    return status;
}

static lnr_status *resize_conv(lnr_task *task) {
    step call = window_step(task);
    if (count_of(call.x[X].dims) == 0) {
        return finish_layer(task, add_fill(task, call.y, 0));
    }
    tensor w = reshape(input(task, W), parts_of_weights(task));
    shape turned = {call.axis_count + 2, {w.dims.sizes[0]}};
    for (int axis = 0; axis < call.axis_count; axis++) {
        turned.sizes[1 + axis] = call.windows[axis].kernel;
    }
    turned.sizes[turned.rank - 1] = w.dims.sizes[1];
    if (task->prepared) {
        w.where = (place){IN_STORE, .memory = *(const lnr_memory *)task->prepared};
    } else {
        w = add_transpose(task, w, (const int[]){0, 2, 1});
    }
    call.x[W] = reshape(w, turned);
    call.groups = attribute(task, "group")->integer;
    return finish_layer(task, add_step(task, call));
}

#define PRODUCT_NEEDS (NEEDS(FILL) | NEEDS(EXPAND) | NEEDS(ADD))

const lnr_device_kernel layer_kernels[] = {
    {KERNEL("lanner.MatMul", refuse_all, resize_fused_product, PRODUCT, PRODUCT_NEEDS)},
    {KERNEL("MatMul", refuse_all, resize_matmul, PRODUCT, PRODUCT_NEEDS)},
    {KERNEL("Gemm", refuse_all, resize_gemm, PRODUCT, PRODUCT_NEEDS | NEEDS(AFFINE))},
    {KERNEL("lanner.Conv", refuse_all, resize_conv, CONV,
            NEEDS(FILL) | NEEDS(ADD) | NEEDS(TRANSPOSE)),
     .prepare = prepare_conv, .release = free},
    {KERNEL("lanner.MaxPool", refuse_pool, resize_pool, MAX_POOL, NEEDS(FILL))},
    {KERNEL("lanner.AveragePool", refuse_pool, resize_pool, AVERAGE_POOL, NEEDS(FILL))},
    {0},
};
