// MatMul, Gemm and lanner.MatMul: what product each of them is. product_plan.c does the rest.

#include "backends/gpu/product.h"

_Static_assert(PRODUCT_BATCH_AXES == LNR_MAX_RANK - 2, "a product's batch can have more axes");

enum { A, B, BIAS, Y, OPERANDS };

static float factor(const lnr_node *node, const char *name) {
    return lnr_node_attribute(node, name) ? lnr_node_float(node, name) : 1;
}

lnr_gpu_product lnr_gpu_layer_of(const lnr_task *task, int64_t rows, int64_t columns) {
    const lnr_node *node = task->node;
    float beta = factor(node, "beta");
    return (lnr_gpu_product){
        .batches = 1,
        .rows = rows,
        .columns = columns,
        .bias = {0, 1},
        .y = {columns, 1},
        .has_bias = lnr_node_input(node, LNR_BIAS_INPUT) && beta != 0,
        .has_residual = lnr_node_input(node, LNR_RESIDUAL_INPUT) != NULL,
        .alpha = factor(node, "alpha"),
        .beta = beta,
        .activation = lnr_fused_activation(node),
    };
}

// The view with a new axis of size 1.
static lnr_view with_axis(lnr_view view, int axis) {
    view.shape[view.rank] = 1;
    view.strides[view.rank++] = 0;
    return lnr_view_move_axis(&view, view.rank - 1, axis);
}

// A vector becomes a row, before it is transposed.
static lnr_view matrices_of(const lnr_operand *operand, bool transpose) {
    lnr_view view = lnr_operand_view(operand);
    view = view.rank == 1 ? with_axis(view, 0) : view;
    return transpose ? lnr_view_move_axis(&view, view.rank - 2, view.rank - 1) : view;
}

// Gives all the operands one rank, and the same batch in front of their matrices.
static void view_operands(const lnr_task *task, bool has_bias, lnr_view *views) {
    const lnr_operand *a = task->inputs[0], *b = task->inputs[1];
    views[Y] = lnr_operand_view(task->outputs[0]);
    lnr_view bias = has_bias ? lnr_operand_view(task->inputs[LNR_BIAS_INPUT]) : (lnr_view){0};
    views[BIAS] = lnr_view_broadcast(&bias, &views[Y]);
    for (int i = BIAS; i <= Y; i++) {
        views[i] = b->rank == 1 ? with_axis(views[i], views[i].rank) : views[i];
        views[i] = a->rank == 1 ? with_axis(views[i], views[i].rank - 1) : views[i];
    }
    views[A] = matrices_of(a, a->rank > 1 && lnr_node_int(task->node, "transA"));
    views[B] = matrices_of(b, b->rank == 1 || lnr_node_int(task->node, "transB"));
    for (int i = A; i <= B; i++) {
        lnr_view target = views[Y];
        target.shape[target.rank - 2] = views[i].shape[views[i].rank - 2];
        target.shape[target.rank - 1] = views[i].shape[views[i].rank - 1];
        views[i] = lnr_view_broadcast(&views[i], &target);
    }
}

lnr_gpu_product lnr_gpu_product_of(const lnr_task *task) {
    lnr_gpu_product p = lnr_gpu_layer_of(task, 0, 0);
    lnr_view views[OPERANDS];
    view_operands(task, p.has_bias, views);
    int last = views[Y].rank - 1;
    p.depth = views[A].shape[last];
    p.columns = views[Y].shape[last];
    p.b.row_stride = views[B].strides[last - 1];

    // The rows are one more axis of the batch, over which B stays the same.
    lnr_gpu_matrices *matrices[] = {[A] = &p.a, [B] = &p.b, [BIAS] = &p.bias, [Y] = &p.y};
    views[B].shape[last - 1] = views[Y].shape[last - 1];
    views[B].strides[last - 1] = 0;
    for (int i = 0; i < OPERANDS; i++) {
        matrices[i]->column_stride = views[i].strides[last];
        views[i].rank--;
    }
    p.y.column_stride = 1;
    lnr_views_coalesce(views, OPERANDS);

    bool has_rows = views[B].strides[views[B].rank - 1] == 0;
    p.batch_axes = views[Y].rank - has_rows;
    p.batches = lnr_view_span(&views[Y], 0, p.batch_axes);
    p.rows = lnr_view_span(&views[Y], p.batch_axes, views[Y].rank);
    for (int i = 0; i < OPERANDS; i++) {
        for (int axis = 0; axis < p.batch_axes; axis++) {
            p.batch_shape[axis] = views[Y].shape[axis];
            matrices[i]->batch_strides[axis] = views[i].strides[axis];
        }
        if (i != B) {
            matrices[i]->row_stride = p.rows > 1 ? views[i].strides[p.batch_axes] : 0;
        }
    }
    return p;
}

lnr_status *lnr_gpu_product_resize(lnr_task *task) {
    lnr_gpu_product product = lnr_gpu_product_of(task);
    return lnr_gpu_plan_product(task, task->plan, &product, NULL);
}

lnr_status *lnr_gpu_product_run(const lnr_task *task) {
    return lnr_gpu_run_product(task, task->plan, task->inputs[0]->memory, task->inputs[1]->memory,
                               task->outputs[0]->memory);
}

#define PRODUCT(name)                                                                              \
    name, lnr_gpu_refuse_unreal, .resize = lnr_gpu_product_resize, .run = lnr_gpu_product_run,     \
        .plan_size = sizeof(lnr_gpu_product_plan), .strided = LNR_GPU_PRODUCT_STRIDED

const lnr_device_kernel lnr_gpu_product_kernels[] = {
    {PRODUCT("lanner.MatMul")},
    {PRODUCT("MatMul")},
    {PRODUCT("Gemm")},
    {0},
};
