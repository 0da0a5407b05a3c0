// The operators that read or write elements at indices, on kernels/gather.cl.

#include "backends/gpu/kernels/gather.h"

#include "backends/gpu/copy.h"
#include "ops/indexing.h"

enum { DATA, INDICES, UPDATES };

// `moved` is the result or the updates, and is not empty.
static gather_sizes sizes_of(const lnr_task *task, const lnr_operand *moved) {
    lnr_view data = lnr_operand_view(task->inputs[DATA]);
    lnr_view indices = lnr_operand_view(task->inputs[INDICES]);
    lnr_indexing indexing = lnr_indexing_of(task->node, (const lnr_view *[]){&data, &indices});
    int64_t size = lnr_gpu_element_size(moved);
    int width = lnr_gpu_unit_width(indexing.run_length * size);
    gather_sizes sizes = {
        .count = (int)(lnr_operand_count(moved) * size / width),
        .width = width,
        .run = lnr_gpu_divisor(indexing.run_length * size / width),
        .depth = indexing.depth,
        .has_long_indices = indices.dtype == LNR_INT64,
    };
    lnr_view views[] = {indexing.bases, indexing.tuples};
    for (int axis = 0; axis < views[0].rank; axis++) {
        views[0].strides[axis] /= indexing.run_length;
    }
    lnr_views_coalesce(views, 2);
    sizes.rank = views[0].rank;
    lnr_gpu_walk(views, sizes.runs);
    for (int i = 0; i < indexing.depth; i++) {
        int axis = indexing.first_axis + i;
        sizes.indexed[i] =
            (indexed_axis){(int)data.shape[axis], (int)(data.strides[axis] / indexing.run_length)};
    }
    return sizes;
}

// Gathering ---------------------------------------------------------------------------------------

typedef struct gather_plan {
    gather_sizes sizes;
    lnr_gpu_launch launch;
} gather_plan;

static lnr_status *resize_gather(lnr_task *task) {
    gather_plan *plan = task->plan;
    plan->sizes = sizes_of(task, task->outputs[0]);
    return lnr_gpu_plan_units(task, &plan->launch, "gather", "gather", plan->sizes.count);
}

static lnr_status *run_gather(const lnr_task *task) {
    const gather_plan *plan = task->plan;
    return LNR_GPU_LAUNCH(task, &plan->launch, &plan->sizes, task->inputs[DATA]->memory,
                          task->inputs[INDICES]->memory, task->outputs[0]->memory,
                          lnr_gpu_faults(task));
}

// Scattering --------------------------------------------------------------------------------------

typedef struct scatter_plan {
    lnr_gpu_copier copier;
    gather_sizes sizes;
    lnr_gpu_launch by_runs, by_units;
} scatter_plan;

static const char *refuse_scatter(const lnr_task *task) {
    return lnr_node_choice(task->node, "reduction") ? "it scatters only without a reduction" : NULL;
}

static lnr_status *resize_scatter(lnr_task *task) {
    scatter_plan *plan = task->plan;
    const lnr_operand *y = task->outputs[0];
    LNR_TRY(lnr_gpu_plan_copier(task, &plan->copier));
    if (lnr_operand_count(task->inputs[UPDATES]) == 0) {
        return NULL;
    }
    gather_sizes sizes = plan->sizes = sizes_of(task, task->inputs[UPDATES]);
    int64_t runs = lnr_operand_count(y) * lnr_gpu_element_size(y) / sizes.width / sizes.run.value;
    task->scratch_size = runs * (int64_t)sizeof(int32_t);
    LNR_TRY(lnr_gpu_plan_units(task, &plan->by_runs, "gather", "scatter",
                               sizes.count / sizes.run.value));
    return lnr_gpu_plan_units(task, &plan->by_units, "gather", "scatter", sizes.count);
}

static lnr_status *run_scatter(const lnr_task *task) {
    const scatter_plan *plan = task->plan;
    lnr_view from = lnr_operand_view(task->inputs[DATA]), to = lnr_operand_view(task->outputs[0]);
    LNR_TRY(lnr_gpu_copy(task, &plan->copier, &to, &from));
    for (int round = SCATTER_CLEAR; round <= SCATTER_WRITE && plan->sizes.count > 0; round++) {
        gather_sizes sizes = plan->sizes;
        sizes.round = round;
        sizes.count /= round == SCATTER_WRITE ? 1 : sizes.run.value;
        LNR_TRY(LNR_GPU_LAUNCH(task, round == SCATTER_WRITE ? &plan->by_units : &plan->by_runs,
                               &sizes, task->inputs[UPDATES]->memory, task->inputs[INDICES]->memory,
                               task->outputs[0]->memory, lnr_gpu_faults(task), task->scratch));
    }
    return NULL;
}

#define GATHERS .resize = resize_gather, .run = run_gather, .plan_size = sizeof(gather_plan)
#define SCATTERS                                                                                   \
    .refuse = refuse_scatter, .resize = resize_scatter, .run = run_scatter,                        \
    .plan_size = sizeof(scatter_plan)

const lnr_device_kernel lnr_gpu_gather_kernels[] = {
    {"Gather", GATHERS},           {"GatherElements", GATHERS}, {"GatherND", GATHERS},
    {"ScatterElements", SCATTERS}, {"ScatterND", SCATTERS},     {0},
};
