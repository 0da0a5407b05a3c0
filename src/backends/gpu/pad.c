// Pad, Tile and Trilu, on kernels/pad.cl.

#include "backends/gpu/kernels/pad.h"

#include "backends/gpu/units.h"
#include "ops/arrangement.h"

// Pad and Tile ------------------------------------------------------------------------------------

typedef struct pad_plan {
    pad_sizes sizes;
    lnr_gpu_launch launch;
} pad_plan;

// One axis, or several that have been merged.
typedef struct frame {
    int64_t input, output;
    lnr_pad_extent extent;
} frame;

static bool is_unchanged(frame along) {
    return along.input == along.output && along.extent.kept == along.output;
}

static frame scale(frame along, int64_t times, int64_t over) {
    lnr_pad_extent part = along.extent;
    return (frame){
        along.input * times / over,
        along.output * times / over,
        {part.first * times / over, part.kept * times / over, part.margin * times / over}};
}

// Lists the axes from the innermost, which counts bytes, and gives their number. An axis swallows
// an unchanged one inside it, unless it mirrors or repeats its edge, which would then cut that one
// up.
static int merge_axes(const lnr_task *task, int mode, const lnr_pad_extent *extents,
                      frame *frames) {
    const lnr_operand *x = task->inputs[0], *y = task->outputs[0];
    int64_t size = lnr_gpu_element_size(y);
    frames[0] = (frame){size, size, {.kept = size}};
    int count = 1;
    for (int axis = y->rank - 1; axis >= 0; axis--) {
        if (extents[axis].kept <= 0) {
            frames[0] = (frame){.output = lnr_operand_count(y) * size};
            return 1;
        }
        frame along = {x->shape[axis], y->shape[axis], extents[axis]}, *inner = &frames[count - 1];
        if (is_unchanged(*inner) &&
            (mode == PAD_CONSTANT || mode == PAD_WRAP || is_unchanged(along))) {
            *inner = scale(along, inner->output, 1);
        } else {
            frames[count++] = along;
        }
    }
    return count;
}

static lnr_status *plan_pad(lnr_task *task, int mode, const lnr_pad_extent *extents) {
    pad_plan *plan = task->plan;
    pad_sizes *sizes = &plan->sizes;
    frame frames[MOVE_AXES + 1];
    sizes->mode = mode;
    sizes->rank = merge_axes(task, mode, extents, frames);
    lnr_pad_extent inner = frames[0].extent;
    sizes->width = lnr_gpu_unit_width(frames[0].input | frames[0].output | inner.first |
                                      inner.kept | inner.margin);
    frames[0] = scale(frames[0], 1, sizes->width);
    int64_t count = 1, stride = 1;
    for (int i = 0; i < sizes->rank; i++) {
        lnr_pad_extent part = frames[i].extent;
        sizes->axes[i] = (pad_axis){lnr_gpu_divisor(frames[i].output), (int)part.first,
                                    (int)part.kept, (int)part.margin, (int)stride};
        count *= frames[i].output;
        stride *= frames[i].input;
    }
    sizes->count = (int)count;
    return lnr_gpu_plan_units(task, &plan->launch, "pad", "pad", count);
}

static lnr_status *resize_pad(lnr_task *task) {
    pad_plan *plan = task->plan;
    const lnr_operand *constant = task->inputs[2], *given_axes = task->inputs[3];
    lnr_view x = lnr_operand_view(task->inputs[0]), pads = lnr_operand_view(task->inputs[1]);
    lnr_view axes = given_axes ? lnr_operand_view(given_axes) : (lnr_view){0};
    lnr_pad_extent extents[LNR_MAX_RANK];
    lnr_pad_extents(&x, &pads, given_axes ? &axes : NULL, extents);
    plan->sizes.constant_size = constant ? lnr_gpu_element_size(constant) : 0;
    return plan_pad(task, lnr_node_choice(task->node, "mode"), extents);
}

// Tiling is padding at the far ends by wrapping around.
static lnr_status *resize_tile(lnr_task *task) {
    lnr_view x = lnr_operand_view(task->inputs[0]);
    lnr_pad_extent extents[LNR_MAX_RANK];
    lnr_pad_extents(&x, NULL, NULL, extents);
    return plan_pad(task, PAD_WRAP, extents);
}

static lnr_status *run_pad(const lnr_task *task) {
    const pad_plan *plan = task->plan;
    const lnr_operand *constant = plan->sizes.constant_size ? task->inputs[2] : NULL;
    return LNR_GPU_LAUNCH(task, &plan->launch, &plan->sizes, task->inputs[0]->memory,
                          lnr_operand_memory(constant), task->outputs[0]->memory);
}

// Trilu -------------------------------------------------------------------------------------------

typedef struct triangle_plan {
    triangle_sizes sizes;
    lnr_gpu_launch launch;
} triangle_plan;

static lnr_status *resize_triangle(lnr_task *task) {
    triangle_plan *plan = task->plan;
    const lnr_operand *y = task->outputs[0];
    plan->sizes = (triangle_sizes){
        .count = (int)lnr_operand_count(y),
        .width = lnr_gpu_element_size(y),
        .rows = lnr_gpu_divisor(y->shape[y->rank - 2]),
        .columns = lnr_gpu_divisor(y->shape[y->rank - 1]),
        .upper = lnr_node_int(task->node, "upper") != 0,
        .has_diagonal = task->inputs[1] != NULL,
    };
    return lnr_gpu_plan_units(task, &plan->launch, "pad", "triangle", plan->sizes.count);
}

static lnr_status *run_triangle(const lnr_task *task) {
    const triangle_plan *plan = task->plan;
    return LNR_GPU_LAUNCH(task, &plan->launch, &plan->sizes, task->inputs[0]->memory,
                          lnr_operand_memory(task->inputs[1]), task->outputs[0]->memory);
}

const lnr_device_kernel lnr_gpu_pad_kernels[] = {
    {"Pad", .resize = resize_pad, .run = run_pad, .plan_size = sizeof(pad_plan)},
    {"Tile", .resize = resize_tile, .run = run_pad, .plan_size = sizeof(pad_plan)},
    {"Trilu", .resize = resize_triangle, .run = run_triangle, .plan_size = sizeof(triangle_plan)},
    {0},
};
