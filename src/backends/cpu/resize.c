// Resize, in any layout, from a table for each axis. The nearest mode copies runs of any type in
// one pass; the others filter float32 along one axis after another.

#include "ops/resize.h"

#include "backends/cpu/lines.h"
#include "backends/cpu/move.h"
#include "base/checked.h"

typedef struct plan {
    lnr_resize resize;
    int count, axes[LNR_MAX_RANK];   // That change, in the order in which they are filtered.
    int64_t tables_at[LNR_MAX_RANK]; // In the scratch, by axis.
    int64_t images_at[2];            // That passes write in turn.
} plan;

static void *scratch_at(const lnr_call *call, int64_t offset) {
    return (float *)call->scratch + offset;
}

// Nearest -----------------------------------------------------------------------------------------

// The output is rows along the last axis that changes, and all that follows is one run.
typedef struct copying {
    const lnr_call *call;
    int last;
    int64_t run_size;
    const int64_t *offsets[LNR_MAX_RANK]; // In the input, in bytes, of each position on each axis.
} copying;

LNR_INLINE void copy_runs(char *to, const char *from, const int64_t *offsets, int64_t count,
                          int64_t size) {
    for (int64_t i = 0; i < count; i++) {
        memcpy(to + i * size, from + offsets[i], (size_t)size);
    }
}

static void copy_range(const void *job, int64_t begin, int64_t end) {
    const copying *all = job;
    const lnr_view *y = all->call->outputs[0];
    for (int64_t count, width = y->shape[all->last]; begin < end; begin += count) {
        const char *from = all->call->inputs[0]->data;
        for (int64_t axis = all->last - 1, row = begin / width; axis >= 0; axis--) {
            from += all->offsets[axis][row % y->shape[axis]];
            row /= y->shape[axis];
        }
        const int64_t *offsets = all->offsets[all->last] + begin % width;
        char *to = (char *)y->data + begin * all->run_size;
        count = lnr_min(end - begin, width - begin % width);
        if (all->run_size == sizeof(float)) {
            copy_runs(to, from, offsets, count, sizeof(float));
        } else {
            copy_runs(to, from, offsets, count, all->run_size);
        }
    }
}

static int last_changed(const lnr_resize *resize, int rank) {
    int axis = rank - 1;
    while (axis >= 0 && resize->axes[axis].unchanged) {
        axis--;
    }
    return axis;
}

static void copy_nearest(const lnr_call *call, const plan *p) {
    const lnr_view *x = call->inputs[0], *y = call->outputs[0];
    int64_t size = (int64_t)lnr_dtype_size(y->dtype);
    copying job = {call, last_changed(&p->resize, y->rank)};
    job.run_size = lnr_view_span(y, job.last + 1, y->rank) * size;
    for (int axis = 0; axis <= job.last; axis++) {
        int64_t *offsets = scratch_at(call, p->tables_at[axis]);
        for (int64_t i = 0; i < y->shape[axis]; i++) {
            offsets[i] = lnr_resize_nearest(&p->resize, axis, i) * x->strides[axis] * size;
        }
        job.offsets[axis] = offsets;
    }
    lnr_parallel_ranges(call->threads, lnr_view_span(y, 0, job.last + 1), copy_range, &job);
}

// Linear and cubic --------------------------------------------------------------------------------

typedef struct pass {
    const lnr_ukernels *ukernels;
    lnr_lines lines;       // Of its input.
    int64_t length, width; // Of an output line, and the taps for each position on it.
    const lnr_resize_tap *taps;
    const float *x;
    float *y;
} pass;

// A weight of zero must not turn an infinite neighbour into NaN.
LNR_INLINE void blend_elements(const lnr_resize_tap *taps, int64_t width, const float *x, float *y,
                               int64_t count) {
    for (int64_t i = 0; i < count; i++, taps += width) {
        double sum = 0;
        for (int64_t k = 0; k < width; k++) {
            sum += taps[k].weight != 0 ? taps[k].weight * x[taps[k].position] : 0;
        }
        y[i] = (float)sum;
    }
}

static void blend_runs(const pass *p, const lnr_resize_tap *taps, const float *x, float *y) {
    lnr_blend blend = {.count = p->lines.inner, .y = y};
    for (int64_t i = 0; i < p->width; i++) {
        if (taps[i].weight == 0) {
            continue;
        }
        if (blend.terms == LNR_MAX_BLENDED) {
            p->ukernels->blend(&blend);
            blend = (lnr_blend){1, {y}, {1}, p->lines.inner, y};
        }
        blend.x[blend.terms] = x + taps[i].position * p->lines.inner;
        blend.weights[blend.terms++] = (float)taps[i].weight;
    }
    p->ukernels->blend(&blend);
}

static void filter_range(const void *job, int64_t begin, int64_t end) {
    const pass *p = job;
    for (int64_t count; begin < end; begin += count) {
        int64_t position = begin % p->length, inner = p->lines.inner;
        const lnr_resize_tap *taps = p->taps + position * p->width;
        const float *x = p->x + begin / p->length * p->lines.length * inner;
        float *y = p->y + begin * inner;
        count = lnr_min(end - begin, p->length - position);
        if (inner == 1 && p->width == 2) {
            blend_elements(taps, 2, x, y, count);
        } else if (inner == 1) {
            blend_elements(taps, p->width, x, y, count);
        }
        for (int64_t i = 0; inner > 1 && i < count; i++) {
            blend_runs(p, taps + i * p->width, x, y + i * inner);
        }
    }
}

static void interpolate(const lnr_call *call, const plan *p) {
    lnr_view image = *call->inputs[0];
    for (int i = 0; i < p->count; i++) {
        int axis = p->axes[i];
        lnr_resize_filter filter = lnr_resize_filter_of(call->node, &p->resize, axis);
        lnr_resize_tap *taps = scratch_at(call, p->tables_at[axis]);
        pass job = {lnr_ukernels_of(call),
                    lnr_lines_of(&image, axis, axis + 1),
                    p->resize.axes[axis].output,
                    filter.width,
                    taps,
                    image.data,
                    i + 1 < p->count ? scratch_at(call, p->images_at[i % 2])
                                     : call->outputs[0]->data};
        lnr_resize_place_taps(&filter, taps);
        lnr_parallel_ranges(call->threads, job.lines.outer * job.length, filter_range, &job);
        image.data = job.y;
        image.shape[axis] = job.length;
    }
}

// The kernel --------------------------------------------------------------------------------------

static void plan_passes(lnr_call *call, plan *p) {
    lnr_view image = *call->inputs[0];
    int64_t largest[2] = {0};
    p->count = lnr_resize_order(&p->resize, image.rank, p->axes);
    for (int i = 0; i < p->count; i++) {
        int axis = p->axes[i];
        image.shape[axis] = p->resize.axes[axis].output;
        int64_t width = lnr_resize_filter_of(call->node, &p->resize, axis).width;
        int64_t floats = image.shape[axis] * (int64_t)(sizeof(lnr_resize_tap) / sizeof(float));
        p->tables_at[axis] = lnr_call_reserve(call, lnr_saturating_mul(floats, width));
        largest[i % 2] = lnr_max(largest[i % 2], i + 1 < p->count ? lnr_view_count(&image) : 0);
    }
    for (int i = 0; i < 2; i++) {
        p->images_at[i] = lnr_call_reserve(call, largest[i]);
    }
}

static lnr_status *resize(lnr_call *call) {
    const lnr_view *y = call->outputs[0];
    plan *p = call->plan;
    p->resize = lnr_resize_of(call->node, call->inputs, y);
    int last = last_changed(&p->resize, y->rank);
    if (last < 0) {
        call->declined = true;
    } else if (p->resize.mode != LNR_RESIZE_NEAREST) {
        plan_passes(call, p);
    } else {
        for (int axis = 0; axis <= last; axis++) {
            p->tables_at[axis] = lnr_call_reserve(call, 2 * y->shape[axis]);
        }
    }
    lnr_call_spread_over(call, lnr_view_count(y), 4);
    return NULL;
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    (p->resize.mode == LNR_RESIZE_NEAREST ? copy_nearest : interpolate)(call, p);
    return NULL;
}

// A crop depends on data that a plan cannot see, and is rare.
static bool accepts(const lnr_node *node) {
    return lnr_node_choice(node, "coordinate_transformation_mode") != LNR_TF_CROP_AND_RESIZE &&
           (lnr_node_choice(node, "mode") == LNR_RESIZE_NEAREST ||
            node->outputs[0]->type.dtype == LNR_FLOAT32);
}

const lnr_kernel lnr_cpu_resize_kernels[] = {
    {"Resize", LNR_ANY_DTYPE, run, .name = "resize", .accepts = accepts, .resize = resize,
     .plan_size = sizeof(plan)},
    {0},
};
