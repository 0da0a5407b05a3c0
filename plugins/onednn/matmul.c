// Matrix products: the standard operator, and Lanner's, which has an epilogue.

#include "onednn.h"

enum { A, B, BIAS, RESIDUAL };

static lnr_status *add_product(lnr_task *task, bool transposes_b, const lnr_operand *bias_operand,
                               const epilogue *after) {
    const lnr_operand *output = task->outputs[0];
    int rank = output->rank;
    layout a = broadcast(task->inputs[A], rank), b = broadcast(task->inputs[B], rank);
    layout y = broadcast(output, rank);
    if (task->inputs[B]->rank == 2) { // Then A's batch is only more rows.
        int64_t rows = span(output, 0, rank - 1);
        a = DENSE(rows, a.dims[rank - 1]);
        b = broadcast(task->inputs[B], 2);
        y = DENSE(rows, y.dims[rank - 1]);
    }
    if (transposes_b) {
        b = move_last_axis(b, b.ndims - 2);
    }
    layout bias = bias_operand ? broadcast(bias_operand, y.ndims) : (layout){0};
    dnnl_matmul_desc_t operation;
    TRY(CALL(dnnl_matmul_desc_init, &operation, &a, &b, &bias, &y));
    return ADD_STEP(task, &operation, after, {DNNL_ARG_SRC, INPUT(A)}, {DNNL_ARG_WEIGHTS, INPUT(B)},
                    {DNNL_ARG_BIAS, INPUT(BIAS)}, {DNNL_ARG_DST, OUTPUT});
}

static const char *refuse_standard(const lnr_task *task) {
    return task->inputs[A]->rank < 2 || task->inputs[B]->rank < 2
               ? "an operand is, or may be, a vector"
               : refuse_types(task);
}

static lnr_status *resize_standard(lnr_task *task) {
    return add_product(task, false, NULL, NULL);
}

static const char *refuse(const lnr_task *task) {
    return task->inputs[BIAS] && attribute(task, "alpha")->real != 1
               ? "oneDNN would scale the bias by alpha too"
               : refuse_fused(task);
}

static lnr_status *resize(lnr_task *task) {
    epilogue after = {&attribute(task, "alpha")->real, task->inputs[RESIDUAL] != NULL,
                      plan_activation(task)};
    TRY(add_residual(task, RESIDUAL));
    return add_product(task, attribute(task, "transB")->integer, task->inputs[BIAS], &after);
}

const lnr_device_kernel matmul_kernels[] = {
    {"MatMul", refuse_standard, .resize = resize_standard, .run = run_plan, PLANNED},
    {"lanner.MatMul", refuse, .resize = resize, .run = run_plan, PLANNED},
    {0},
};
