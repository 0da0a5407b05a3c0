// The operators that are copies between views: lanner.Copy, Concat, DepthToSpace and SpaceToDepth.

#include "backends/gpu/copy.h"
#include "ops/arrangement.h"

static lnr_status *resize_copies(lnr_task *task) {
    return lnr_gpu_plan_copier(task, task->plan);
}

static lnr_status *run_copy(const lnr_task *task) {
    lnr_view from = lnr_operand_view(task->inputs[0]), to = lnr_operand_view(task->outputs[0]);
    return lnr_gpu_copy(task, task->plan, &to, &from);
}

static lnr_status *run_concat(const lnr_task *task) {
    lnr_view place = lnr_operand_view(task->outputs[0]);
    int axis = lnr_axis(lnr_node_int(task->node, "axis"), place.rank);
    lnr_gpu_copies copies = lnr_gpu_copies_to(task, task->plan, task->outputs[0]->memory);
    int64_t offset = 0;
    for (int i = 0; i < task->input_count; i++) {
        lnr_view from = lnr_operand_view(task->inputs[i]);
        place.shape[axis] = from.shape[axis];
        LNR_TRY(lnr_gpu_copies_add(&copies, &place, offset, &from, task->inputs[i]->memory));
        offset += place.shape[axis] * place.strides[axis];
    }
    return lnr_gpu_copies_flush(&copies);
}

static lnr_status *run_blocks(const lnr_task *task) {
    lnr_view from = lnr_operand_view(task->inputs[0]), to = lnr_operand_view(task->outputs[0]);
    lnr_blocks_align(task->node, &to, &from);
    return lnr_gpu_copy(task, task->plan, &to, &from);
}

#define COPIES(name) .op = (name), .resize = resize_copies, .plan_size = sizeof(lnr_gpu_copier)

const lnr_device_kernel lnr_gpu_move_kernels[] = {
    {COPIES("lanner.Copy"), .run = run_copy, .strided = 1},
    {COPIES("Concat"), .run = run_concat, .strided = 0xf},
    {COPIES("DepthToSpace"), .run = run_blocks},
    {COPIES("SpaceToDepth"), .run = run_blocks},
    {0},
};
