// Resize, one axis at a time, in the forms that a library's calls are known to share with ONNX.

#include <math.h>
#include <string.h>

#include "steps.h"

enum { X, ROI, SCALES, SIZES };

static bool is(const lnr_task *task, const char *name, const char *value) {
    return strcmp(attribute(task, name)->string, value) == 0;
}

static bool maps_by(const lnr_task *task, const char *transformation) {
    return is(task, "coordinate_transformation_mode", transformation);
}

static bool has_scales(const lnr_task *task) {
    return task->inputs[SCALES] && !task->inputs[SIZES];
}

// Whether each axis is sure to grow by a whole factor.
static bool has_whole_factors(const lnr_task *task) {
    const lnr_operand *scales = task->inputs[SCALES], *x = task->inputs[X], *y = task->outputs[0];
    bool are_whole = !has_scales(task) || scales->host;
    for (int64_t i = 0; are_whole && has_scales(task) && i < scales->shape[0]; i++) {
        float scale = ((const float *)scales->host)[i];
        are_whole = scale >= 1 && scale == floorf(scale);
    }
    for (int axis = 0; are_whole && !has_scales(task) && axis < x->rank; axis++) {
        are_whole =
            x->shape[axis] > 0 && y->shape[axis] > 0 && y->shape[axis] % x->shape[axis] == 0;
    }
    return are_whole;
}

static bool maps_centres(const lnr_task *task) {
    return maps_by(task, "half_pixel") || maps_by(task, "half_pixel_symmetric") ||
           (maps_by(task, "pytorch_half_pixel") && has_whole_factors(task));
}

// Whether the nearest element is the one that repeating them all gives.
static bool repeats(const lnr_task *task) {
    bool rounds = is(task, "nearest_mode", "round_prefer_floor") ||
                  is(task, "nearest_mode", "round_prefer_ceil");
    bool floors =
        is(task, "nearest_mode", "floor") || is(task, "nearest_mode", "ceil_if_shrinking");
    return has_whole_factors(task) &&
           ((rounds && maps_centres(task)) || (floors && maps_by(task, "asymmetric")));
}

// A library takes the scale to be the ratio of the sizes, which a fraction in `scales` need not be.
static bool is_plainly_linear(const lnr_task *task) {
    return (maps_centres(task) || maps_by(task, "align_corners")) &&
           (has_whole_factors(task) ||
            (!has_scales(task) && !attribute(task, "antialias")->integer));
}

static const char *refuse(const lnr_task *task) {
    const char *refusal = refuse_first(task);
    if (refusal || !is(task, "keep_aspect_ratio_policy", "stretch")) {
        return refusal ? refusal : "it keeps the aspect ratio";
    }
    if (is(task, "mode", "linear") && is_plainly_linear(task)) {
        return refuse_lacks(task, task->inputs[X]->dtype, NEEDS(LINEAR));
    }
    return is(task, "mode", "nearest") && repeats(task) ? NULL
                                                        : "the library does not document this form";
}

static lnr_status *resize(lnr_task *task) {
    tensor y = input(task, X);
    for (int axis = 0; axis < y.dims.rank; axis++) {
        shape whole = y.dims, from = cut(whole, axis, axis + 1), to = from;
        whole.sizes[axis] = to.sizes[1] = task->outputs[0]->shape[axis];
        if (is(task, "mode", "nearest")) {
            int64_t rows = from.sizes[0] * from.sizes[1], factor = to.sizes[1] / from.sizes[1];
            y = add_expand(task, reshape(y, SHAPE(rows, 1, to.sizes[2])),
                           SHAPE(rows, factor, to.sizes[2]));
        } else if (to.sizes[1] != from.sizes[1]) {
            y = add_step(task, (step){LINEAR,
                                      dense(y.dtype, to),
                                      {reshape(y, from)},
                                      .aligns_corners = maps_by(task, "align_corners")});
        }
        y = reshape(y, whole);
    }
    return finish(task, y);
}

const lnr_device_kernel resize_kernels[] = {
    {KERNEL("Resize", refuse, resize, EXPAND, NEEDS(COPY))},
    {0},
};
