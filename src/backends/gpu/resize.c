// Resize. Which pixel a coordinate picks turns on its last bit in float64, so the host works out
// the taps of each axis as the CPU's kernels do, and the plan keeps them on the device.

#include "ops/resize.h"

#include "backends/gpu/api.h"
#include "backends/gpu/kernels/resize.h"
#include "backends/gpu/units.h"
#include "base/memory.h"

enum { X, ROI, SCALES, SIZES, INPUT_COUNT };

typedef struct resize_plan {
    lnr_gpu_stream *stream;
    void *table;      // A buffer of the taps of all axes,
    resize_tap *taps; // and what it is uploaded from.
    bool has_run;     // A run ends with a wait, so that upload is over before the plan is.
    lnr_gpu_launch launches[LNR_MAX_RANK / 2];
    nearest_sizes nearest;
    filter_sizes passes[LNR_MAX_RANK / 2];
    int pass_count;     // 0 if it only copies.
    int64_t spare_size; // Of each of the two arrays in the scratch memory, which passes alternate.
} resize_plan;

// What a plan is made from.
typedef struct geometry {
    lnr_resize resize;
    int changed[LNR_MAX_RANK], changed_count;
    int64_t first_taps[LNR_MAX_RANK], taps[LNR_MAX_RANK]; // For each axis, as in `resize_axis`.
    int64_t tap_count;
} geometry;

static const char *refuse(const lnr_task *task) {
    const lnr_operand *roi = task->inputs[ROI];
    bool crops =
        lnr_node_choice(task->node, "coordinate_transformation_mode") == LNR_TF_CROP_AND_RESIZE;
    if (crops && roi && !roi->is_constant) {
        return "its region of interest is not a constant";
    }
    bool only_copies = !crops && lnr_node_choice(task->node, "mode") == LNR_RESIZE_NEAREST;
    return only_copies ? NULL : lnr_gpu_refuse_unreal(task);
}

static geometry geometry_of(const lnr_task *task) {
    lnr_view views[INPUT_COUNT], y = lnr_operand_view(task->outputs[0]);
    const lnr_view *inputs[INPUT_COUNT] = {0};
    for (int i = 0; i < INPUT_COUNT; i++) {
        if (task->inputs[i]) {
            views[i] = lnr_operand_view(task->inputs[i]);
            inputs[i] = &views[i];
        }
    }
    geometry all = {lnr_resize_of(task->node, inputs, &y)};
    all.changed_count = lnr_resize_order(&all.resize, y.rank, all.changed);
    for (int i = 0; i < all.changed_count; i++) {
        int axis = all.changed[i];
        all.first_taps[axis] = all.tap_count;
        all.taps[axis] = all.resize.mode == LNR_RESIZE_NEAREST
                             ? 1
                             : lnr_resize_filter_of(task->node, &all.resize, axis).width;
        all.tap_count += all.taps[axis] * y.shape[axis];
    }
    return all;
}

static resize_axis axis_of(const geometry *all, int axis, int64_t stride) {
    return (resize_axis){lnr_gpu_divisor(all->resize.axes[axis].output), (int)stride,
                         (int)all->first_taps[axis], (int)all->taps[axis]};
}

// The table ---------------------------------------------------------------------------------------

static void place_taps(const lnr_node *node, const geometry *all, int axis, lnr_resize_tap *taps) {
    if (all->resize.mode != LNR_RESIZE_NEAREST) {
        lnr_resize_filter filter = lnr_resize_filter_of(node, &all->resize, axis);
        lnr_resize_place_taps(&filter, taps);
        return;
    }
    for (int64_t i = 0; i < all->resize.axes[axis].output; i++) {
        taps[i] = (lnr_resize_tap){lnr_resize_nearest(&all->resize, axis, i), 1};
    }
}

static lnr_status *upload_table(const lnr_task *task, int64_t count) {
    resize_plan *plan = task->plan;
    const lnr_plugin *plugin = lnr_gpu_of(task)->api->plugin;
    int64_t size = count * (int64_t)sizeof *plan->taps;
    void *buffer;
    LNR_TRY(plugin->allocate(task->device, size, &buffer));
    plan->stream = task->stream;
    plan->table = buffer;
    return plugin->upload(task->stream, (lnr_memory){buffer}, plan->taps, size);
}

static lnr_status *make_table(const lnr_task *task, const geometry *all) {
    if (all->tap_count > INT32_MAX) {
        return lnr_fail(LNR_UNSUPPORTED,
                        "its filters have 2^31 taps or more, but a GPU's have fewer");
    }
    resize_plan *plan = task->plan;
    lnr_resize_tap *taps = lnr_allocate_zeroed((size_t)all->tap_count, sizeof *taps);
    plan->taps = lnr_allocate_zeroed((size_t)all->tap_count, sizeof *plan->taps);
    if (!taps || !plan->taps) {
        lnr_free(taps);
        return lnr_out_of_memory();
    }
    for (int i = 0; i < all->changed_count; i++) {
        place_taps(task->node, all, all->changed[i], taps + all->first_taps[all->changed[i]]);
    }
    for (int64_t i = 0; i < all->tap_count; i++) {
        plan->taps[i] = (resize_tap){(int)taps[i].position, (float)taps[i].weight};
    }
    lnr_free(taps);
    return upload_table(task, all->tap_count);
}

static void forget(void *opaque) {
    resize_plan *plan = opaque;
    if (plan->table) {
        lnr_gpu *gpu = plan->stream->gpu;
        lnr_status_free(plan->has_run ? NULL : gpu->api->finish(plan->stream));
        gpu->api->plugin->free(gpu, plan->table);
    }
    lnr_free(plan->taps);
}

// Nearest -----------------------------------------------------------------------------------------

static lnr_status *plan_nearest(const lnr_task *task, const geometry *all) {
    resize_plan *plan = task->plan;
    nearest_sizes *sizes = &plan->nearest;
    const lnr_operand *x = task->inputs[X], *y = task->outputs[0];
    int size = lnr_gpu_element_size(x), axis = x->rank - 1;
    int64_t run_bytes = size;
    for (; axis >= 0 && !all->taps[axis]; axis--) {
        run_bytes *= x->shape[axis];
    }
    sizes->width = lnr_gpu_unit_width(run_bytes);
    sizes->count = (int)(lnr_operand_count(y) * size / sizes->width);
    sizes->axes[sizes->rank++] = (resize_axis){lnr_gpu_divisor(run_bytes / sizes->width), 1};
    for (; axis >= 0; axis--) {
        sizes->axes[sizes->rank++] = axis_of(all, axis, x->strides[axis] * size / sizes->width);
    }
    if (all->resize.transformation == LNR_TF_CROP_AND_RESIZE) {
        lnr_element outside;
        lnr_store_float(y->dtype, &outside, 0, lnr_node_float(task->node, "extrapolation_value"));
        lnr_gpu_fill_unit(sizes->outside, &outside, size);
    }
    return lnr_gpu_plan_units(task, plan->launches, "resize_nearest", "resize_nearest",
                              sizes->count);
}

// Linear and cubic --------------------------------------------------------------------------------

// Filters two axes of `image`, or one if they are the same, and gives it the shape of the result.
static filter_sizes plan_pass(const geometry *all, int outer, int inner, lnr_view *image) {
    int64_t run = image->strides[inner], lanes = run % 4 == 0 ? 4 : 1;
    filter_sizes sizes = {
        .is_wide = lanes == 4,
        .outer_stride = (int)lnr_view_span(image, outer, image->rank),
        .rows = outer < inner ? axis_of(all, outer, image->strides[outer])
                              : (resize_axis){lnr_gpu_divisor(1)},
        .middle = {lnr_gpu_divisor(lnr_view_span(image, outer + 1, inner)),
                   (int)(image->shape[inner] * run)},
        .columns = axis_of(all, inner, run),
        .inner = lnr_gpu_divisor(run / lanes),
    };
    image->shape[outer] = all->resize.axes[outer].output;
    image->shape[inner] = all->resize.axes[inner].output;
    lnr_view_make_dense(image);
    sizes.count = (int)(lnr_view_count(image) / lanes);
    return sizes;
}

static lnr_status *plan_passes(lnr_task *task, const geometry *all) {
    resize_plan *plan = task->plan;
    lnr_view image = lnr_operand_view(task->inputs[X]);
    for (int i = 0; i < all->changed_count; i += 2) {
        if (i > 0) {
            plan->spare_size = lnr_max(plan->spare_size, lnr_round_up(lnr_view_bytes(&image), 256));
        }
        int a = all->changed[i], b = all->changed[i + 1 < all->changed_count ? i + 1 : i];
        filter_sizes *sizes = &plan->passes[plan->pass_count];
        *sizes = plan_pass(all, (int)lnr_min(a, b), (int)lnr_max(a, b), &image);
        sizes->outside = (float)lnr_node_float(task->node, "extrapolation_value");
        LNR_TRY(lnr_gpu_plan(task, &plan->launches[plan->pass_count++], "resize_filter",
                             lnr_gpu_real(image.dtype), "resize_filter",
                             lnr_ceil_div(sizes->count, MOVE_GROUP), MOVE_GROUP));
    }
    task->scratch_size = plan->spare_size * lnr_min(plan->pass_count - 1, 2);
    return NULL;
}

// The kernel --------------------------------------------------------------------------------------

static lnr_status *resize(lnr_task *task) {
    geometry all = geometry_of(task);
    bool only_copies = all.resize.mode == LNR_RESIZE_NEAREST || all.changed_count == 0;
    task->algorithm = only_copies ? "nearest" : "filter";
    LNR_TRY(only_copies ? plan_nearest(task, &all) : plan_passes(task, &all));
    return all.tap_count ? make_table(task, &all) : NULL;
}

static lnr_status *run(const lnr_task *task) {
    resize_plan *plan = task->plan;
    plan->has_run = true;
    lnr_memory from = task->inputs[X]->memory, table = {plan->table}, y = task->outputs[0]->memory;
    if (plan->pass_count == 0) {
        return LNR_GPU_LAUNCH(task, plan->launches, &plan->nearest, from, table, y);
    }
    for (int i = 0; i < plan->pass_count; i++) {
        lnr_memory spare = {task->scratch.buffer, task->scratch.offset + i % 2 * plan->spare_size};
        lnr_memory to = i == plan->pass_count - 1 ? y : spare;
        LNR_TRY(LNR_GPU_LAUNCH(task, &plan->launches[i], &plan->passes[i], from, table, to));
        from = to;
    }
    return NULL;
}

const lnr_device_kernel lnr_gpu_resize_kernels[] = {
    {"Resize", refuse, .resize = resize, .run = run, .forget = forget,
     .plan_size = sizeof(resize_plan)},
    {0},
};
