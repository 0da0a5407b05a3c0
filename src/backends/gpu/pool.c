// Pools, with their channels first or last. One whose window is the whole image is a reduction.

#include "backends/gpu/kernels/pool.h"

#include "backends/gpu/divisor.h"
#include "backends/gpu/pack.h"
#include "backends/gpu/reduce.h"
#include "ops/window.h"

#define MOST_AXES 3

typedef struct pooling {
    lnr_gpu_launch launch;
    pool_sizes sizes;
    lnr_gpu_reduction reduction; // In place of those, if it has passes.
} pooling;

static const char *refuse(const lnr_task *task) {
    return lnr_node_ints(task->node, "kernel_shape").count > MOST_AXES
               ? "it pools over at most three axes"
               : lnr_gpu_refuse_unreal(task);
}

static int kind_of(const lnr_task *task) {
    return *(const int *)task->kernel->detail;
}

static const lnr_operand *indices_of(const lnr_task *task) {
    return lnr_gpu_output(task, 1);
}

static bool covers_image(const lnr_window *window) {
    for (int i = 0; i < window->rank; i++) {
        const lnr_window_axis *axis = &window->axes[i];
        if (axis->kernel != axis->input || axis->output != 1 || axis->dilation != 1 ||
            axis->pad_begin != 0) {
            return false;
        }
    }
    return true;
}

static lnr_status *plan_reduction(lnr_task *task, int channel_axis) {
    int64_t power = lnr_node_int(task->node, "p");
    const reduce_recipe recipes[] = {
        [POOL_LARGEST] = {TAKE_VALUE, COMBINE_LARGEST},
        [POOL_MEAN] = {TAKE_VALUE, COMBINE_SUM, GIVE_MEAN},
        [POOL_NORM] = {power == 2 ? TAKE_SQUARE : TAKE_POWER, COMBINE_SUM, GIVE_ROOT, (float)power},
    };
    pooling *plan = task->plan;
    return lnr_gpu_reduction_plan(task, &plan->reduction, recipes[kind_of(task)],
                                  ~(1U | 1U << channel_axis));
}

// Counts from the last axis. Before the first come axes of size 1.
static pool_axis axis_from_end(const lnr_window *window, int distance) {
    if (distance >= window->rank) {
        return (pool_axis){lnr_gpu_divisor(1), .input = 1, .taps = 1, .stride = 1, .dilation = 1};
    }
    const lnr_window_axis *axis = &window->axes[window->rank - 1 - distance];
    return (pool_axis){
        lnr_gpu_divisor(axis->output), (int)axis->input,     (int)axis->kernel, (int)axis->stride,
        (int)axis->dilation,           (int)axis->pad_begin, (int)axis->pad_end};
}

static lnr_status *resize(lnr_task *task) {
    lnr_view x = lnr_operand_view(task->inputs[0]), y = lnr_operand_view(task->outputs[0]);
    lnr_window window = lnr_window_of(task->node, &x, NULL, &y);
    int channel_axis = lnr_window_channel_axis(task->node, x.rank);
    if (covers_image(&window) && !indices_of(task)) {
        return plan_reduction(task, channel_axis);
    }
    pooling *plan = task->plan;
    plan->sizes = (pool_sizes){
        .count = (int)lnr_view_count(&y),
        .channels = lnr_gpu_divisor(channel_axis == 1 ? 1 : x.shape[channel_axis]),
        .depth = axis_from_end(&window, 2),
        .height = axis_from_end(&window, 1),
        .width = axis_from_end(&window, 0),
        .kind = kind_of(task),
        .counts_padding = lnr_node_int(task->node, "count_include_pad") != 0,
        .is_column_major = lnr_node_int(task->node, "storage_order") != 0,
        .power = (float)lnr_node_int(task->node, "p"),
    };
    int pack = lnr_gpu_pack(plan->sizes.channels.value);
    task->algorithm = "window";
    return lnr_gpu_plan(task, &plan->launch, "pool", lnr_gpu_pack_variants(x.dtype, pack), "pool",
                        lnr_ceil_div(lnr_view_count(&y) / pack, POOL_GROUP), POOL_GROUP);
}

static lnr_status *run(const lnr_task *task) {
    const pooling *plan = task->plan;
    if (plan->reduction.pass_count > 0) {
        return lnr_gpu_reduction_run(task, &plan->reduction);
    }
    return LNR_GPU_LAUNCH(task, &plan->launch, &plan->sizes, task->inputs[0]->memory,
                          task->outputs[0]->memory, lnr_operand_memory(indices_of(task)));
}

// clang-format off
#define POOL(op, kind)                                                                             \
    {op, refuse, .resize = resize, .run = run, .plan_size = sizeof(pooling),                       \
     .detail = &(const int){kind}}
// clang-format on

const lnr_device_kernel lnr_gpu_pool_kernels[] = {
    POOL("MaxPool", POOL_LARGEST),
    POOL("GlobalMaxPool", POOL_LARGEST),
    POOL("lanner.MaxPool", POOL_LARGEST),
    POOL("AveragePool", POOL_MEAN),
    POOL("GlobalAveragePool", POOL_MEAN),
    POOL("lanner.AveragePool", POOL_MEAN),
    POOL("LpPool", POOL_NORM),
    POOL("GlobalLpPool", POOL_NORM),
    {0},
};
