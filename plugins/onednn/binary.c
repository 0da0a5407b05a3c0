// Arithmetic on two operands that broadcast.

#include "onednn.h"

static lnr_status *add_operation(lnr_task *task, dnnl_alg_kind_t algorithm, const layout *all,
                                 place to, place a, place b) {
    dnnl_binary_desc_t operation;
    TRY(CALL(dnnl_binary_desc_init, &operation, algorithm, &all[1], &all[2], &all[0]));
    return ADD_STEP(task, &operation, NULL, {DNNL_ARG_SRC_0, a}, {DNNL_ARG_SRC_1, b},
                    {DNNL_ARG_DST, to});
}

lnr_status *add_binary(lnr_task *task, dnnl_alg_kind_t algorithm, place to, place a,
                       layout a_layout, place b, layout b_layout) {
    return add_operation(task, algorithm, (layout[]){a_layout, a_layout, b_layout}, to, a, b);
}

static const char *refuse(const lnr_task *task) {
    return refuse_types(task) ? refuse_types(task) : refuse_rank(task, DNNL_MAX_NDIMS);
}

static lnr_status *resize(lnr_task *task) {
    shape all[] = {shape_of(task->outputs[0]), shape_of(task->inputs[0]),
                   shape_of(task->inputs[1])};
    collapse(all, 3);
    layout layouts[] = {dense_of(all[0]), dense_of(all[1]), dense_of(all[2])};
    return add_operation(task, *(const dnnl_alg_kind_t *)task->kernel->detail, layouts, OUTPUT,
                         INPUT(0), INPUT(1));
}

#define BINARY(name, algorithm)                                                                    \
    {                                                                                              \
        name, refuse, .resize = resize, .run = run_plan, PLANNED, .detail = (dnnl_alg_kind_t[]) {  \
            algorithm                                                                              \
        }                                                                                          \
    }

const lnr_device_kernel binary_kernels[] = {
    BINARY("Add", dnnl_binary_add),
    BINARY("Sub", dnnl_binary_sub),
    BINARY("Mul", dnnl_binary_mul),
    BINARY("Div", dnnl_binary_div),
    {0},
};
