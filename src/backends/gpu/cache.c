// The operators that write new positions into a decoder's cache, on kernels/cache.cl.

#include "backends/gpu/kernels/cache.h"

#include "backends/gpu/units.h"

// Which of an operator's inputs is which.
typedef struct roles {
    int past, update, places;
} roles;

static const roles of_tensor_scatter = {.past = 0, .update = 1, .places = 2};
static const roles of_extend_cache = {.past = 3, .update = 0, .places = 1};

typedef struct cache_plan {
    cache_sizes sizes;
    lnr_gpu_launch launch;
} cache_plan;

static lnr_status *resize_cache(lnr_task *task) {
    cache_plan *plan = task->plan;
    const roles *role = task->kernel->detail;
    const lnr_operand *past = task->inputs[role->past];
    lnr_view y = lnr_operand_view(task->outputs[0]);
    bool extends = role == &of_extend_cache;
    int axis = extends ? 2 : lnr_axis(lnr_node_int(task->node, "axis"), y.rank);
    int64_t run_bytes = lnr_view_span(&y, axis + 1, y.rank) * (int64_t)lnr_dtype_size(y.dtype);
    int width = lnr_gpu_unit_width(run_bytes);
    plan->sizes = (cache_sizes){
        .count = (int)(lnr_view_bytes(&y) / width),
        .width = width,
        .run = lnr_gpu_divisor(run_bytes / width),
        .length = lnr_gpu_divisor(y.shape[axis]),
        .lanes_per_item = lnr_gpu_divisor(lnr_view_span(&y, 1, axis)),
        .past_length = past ? (int)past->shape[axis] : 0,
        .update_length = (int)task->inputs[role->update]->shape[axis],
        .has_places = task->inputs[role->places] != NULL,
        .is_circular = !extends && lnr_node_choice(task->node, "mode") != 0,
        .ends_at_update = extends,
    };
    return lnr_gpu_plan_units(task, &plan->launch, "cache", "update_cache", plan->sizes.count);
}

static lnr_status *run_cache(const lnr_task *task) {
    const cache_plan *plan = task->plan;
    const roles *role = task->kernel->detail;
    return LNR_GPU_LAUNCH(
        task, &plan->launch, &plan->sizes, lnr_operand_memory(task->inputs[role->past]),
        task->inputs[role->update]->memory, lnr_operand_memory(task->inputs[role->places]),
        task->outputs[0]->memory, lnr_gpu_faults(task));
}

#define WRITES .resize = resize_cache, .run = run_cache, .plan_size = sizeof(cache_plan)

const lnr_device_kernel lnr_gpu_cache_kernels[] = {
    {"TensorScatter", WRITES, .detail = &of_tensor_scatter},
    {"lanner.ExtendCache", WRITES, .detail = &of_extend_cache},
    {0},
};
