// ConstantOfShape and Range, on kernels/generate.cl.

#include "backends/gpu/kernels/generate.h"

#include "backends/gpu/units.h"

typedef struct fill_plan {
    fill_sizes sizes;
    lnr_gpu_launch launch;
} fill_plan;

static lnr_status *resize_fill(lnr_task *task) {
    fill_plan *plan = task->plan;
    const lnr_operand *y = task->outputs[0];
    const lnr_attribute *value = lnr_node_attribute(task->node, "value");
    int64_t bytes = lnr_operand_count(y) * lnr_gpu_element_size(y);
    plan->sizes.width = lnr_gpu_unit_width(bytes);
    plan->sizes.count = (int)(bytes / plan->sizes.width);
    if (value) {
        lnr_gpu_fill_unit(plan->sizes.words, value->tensor->view.data, lnr_gpu_element_size(y));
    }
    return lnr_gpu_plan_units(task, &plan->launch, "generate", "fill", plan->sizes.count);
}

static lnr_status *run_fill(const lnr_task *task) {
    const fill_plan *plan = task->plan;
    return LNR_GPU_LAUNCH(task, &plan->launch, &plan->sizes, task->outputs[0]->memory);
}

typedef struct range_plan {
    range_sizes sizes;
    lnr_gpu_launch launch;
} range_plan;

static const char *refuse_range(const lnr_task *task) {
    return lnr_dtype_in(task->inputs[0]->dtype, LNR_INTEGERS) ? NULL : lnr_gpu_refuse_unreal(task);
}

static void read_number(const lnr_operand *scalar, unsigned words[2]) {
    if (lnr_dtype_in(scalar->dtype, LNR_FLOATS)) {
        float value = (float)lnr_load_float(scalar->dtype, scalar->host, 0);
        memcpy(words, &value, sizeof value);
    } else {
        uint64_t value = (uint64_t)lnr_load_int(scalar->dtype, scalar->host, 0);
        words[0] = (unsigned)value;
        words[1] = (unsigned)(value >> 32);
    }
}

static lnr_status *resize_range(lnr_task *task) {
    range_plan *plan = task->plan;
    const lnr_operand *y = task->outputs[0];
    plan->sizes = (range_sizes){(int)y->shape[0], lnr_gpu_element_size(y),
                                lnr_dtype_in(y->dtype, LNR_FLOATS)};
    read_number(task->inputs[0], plan->sizes.start);
    read_number(task->inputs[2], plan->sizes.delta);
    return lnr_gpu_plan_units(task, &plan->launch, "generate", "range", y->shape[0]);
}

static lnr_status *run_range(const lnr_task *task) {
    const range_plan *plan = task->plan;
    return LNR_GPU_LAUNCH(task, &plan->launch, &plan->sizes, task->outputs[0]->memory);
}

const lnr_device_kernel lnr_gpu_generate_kernels[] = {
    {"ConstantOfShape", .resize = resize_fill, .run = run_fill, .plan_size = sizeof(fill_plan)},
    {"Range", refuse_range, .resize = resize_range, .run = run_range,
     .plan_size = sizeof(range_plan)},
    {0},
};
