// Resize, and its forerunner Upsample.

#include "ops/resize.h"

#include <math.h>

#include "ops/families.h"
#include "ops/operand.h"
#include "ops/steering.h"

enum { ROI = 1, SCALES = 2, SIZES = 3 };

// In the order of the choices of `keep_aspect_ratio_policy`.
typedef enum aspect_policy { STRETCH, NOT_LARGER, NOT_SMALLER } aspect_policy;

// The axes that the roi, the scales and the sizes speak of.
typedef struct axis_list {
    int count;
    int items[LNR_MAX_RANK];
} axis_list;

static axis_list axes_of(const lnr_node *node, int rank) {
    lnr_ints listed = lnr_node_ints(node, "axes");
    axis_list axes = {listed.count ? (int)listed.count : rank};
    for (int i = 0; i < axes.count; i++) {
        axes.items[i] = listed.count ? lnr_axis(listed.items[i], rank) : i;
    }
    return axes;
}

static aspect_policy policy_of(const lnr_node *node) {
    return (aspect_policy)lnr_node_choice(node, "keep_aspect_ratio_policy");
}

// A float32 scale such as 0.7 is a hair off the number that was meant. Rounding a product or a
// quotient to float32 takes the hair off again, and is what the engines that models are checked on
// do: 10 × 0.7 is 7, not 6.9999999. Past 2²² it would take off more than that.
static double round_as_float32(double value) {
    return fabs(value) < 0x1p22 ? (float)value : value;
}

// Narrows the choice of the one scale that keeps the aspect ratio. It starts as 0/0.
static lnr_resize_scale tighten(lnr_resize_scale best, aspect_policy policy, int64_t size,
                                int64_t input) {
    double excess = (double)size * best.denominator - best.numerator * (double)input;
    bool better = best.denominator == 0 || (policy == NOT_LARGER ? excess < 0 : excess > 0);
    return input > 0 && better ? (lnr_resize_scale){(double)size, (double)input} : best;
}

// Upgrades ----------------------------------------------------------------------------------------

static bool may_shrink(const lnr_value *scales) {
    if (!scales || !scales->type.data) {
        return true;
    }
    bool shrinks = false;
    for (int64_t i = 0; i < lnr_type_count(&scales->type); i++) {
        shrinks |= lnr_load_float(scales->type.dtype, scales->type.data, i) < 1;
    }
    return shrinks;
}

// Upsample, and Resize in opset 10, take (X, scales) and have one way of finding a source.
static lnr_status *upgrade_first_form(lnr_node *node) {
    if (node->input_count > 2) {
        return lnr_refuse("it has %d inputs, but the operator has at most 2", node->input_count);
    }
    LNR_TRY(lnr_node_attribute_to_input(node, "scales", 1, LNR_FLOAT32));
    lnr_value *scales = lnr_node_input(node, 1);
    lnr_node_set_input(node, SCALES, scales);
    lnr_node_set_input(node, ROI, NULL);
    lnr_node_set_string(node, "coordinate_transformation_mode", "asymmetric");
    bool shrinks = lnr_node_is(node, "Resize") && may_shrink(scales);
    lnr_node_set_string(node, "nearest_mode", shrinks ? "ceil_if_shrinking" : "floor");
    node->op_name = "Resize";
    return NULL;
}

static lnr_status *upgrade_resize(lnr_node *node, int64_t opset) {
    if (opset < 11 || lnr_node_is(node, "Upsample")) {
        return upgrade_first_form(node);
    }
    // Opset 11 has no other way to leave an input out, and exporters have kept the habit.
    for (int i = ROI; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        if (input && lnr_type_count(&input->type) == 0) {
            lnr_node_set_input(node, i, NULL);
        }
    }
    return NULL;
}

// The rule ----------------------------------------------------------------------------------------

// The elements in an input: 0 if it is absent, and -1 if that is still open.
static int64_t count_of(const lnr_infer *infer, int index) {
    return infer->inputs[index] ? lnr_type_count(infer->inputs[index]) : 0;
}

static int64_t imply_resize_rank(const lnr_infer *infer, int index) {
    int64_t count = lnr_max(count_of(infer, SCALES), count_of(infer, SIZES));
    bool spans_all = index == 0 && lnr_node_ints(infer->node, "axes").count == 0;
    return spans_all && count > 0 ? count : LNR_UNKNOWN_RANK;
}

static lnr_status *check_axes(const lnr_node *node, int rank) {
    lnr_ints listed = lnr_node_ints(node, "axes");
    unsigned seen = 0;
    for (int64_t i = 0; i < listed.count; i++) {
        int axis;
        LNR_TRY(lnr_infer_axis(listed.items[i], rank, &axis));
        if (seen >> axis & 1) {
            return lnr_refuse("axis %d is given twice", axis);
        }
        seen |= 1u << axis;
    }
    return NULL;
}

static lnr_status *check_operands(const lnr_infer *infer, int axis_count) {
    int64_t scales = count_of(infer, SCALES), sizes = count_of(infer, SIZES);
    if ((scales == 0 && sizes == 0) || (scales > 0 && sizes > 0)) {
        return lnr_refuse("exactly one of scales and sizes must be given, but %s",
                          scales ? "both are" : "neither is");
    }
    if (scales > 0 || sizes > 0) {
        LNR_TRY(
            lnr_infer_vector(infer, scales > 0 ? SCALES : SIZES, lnr_dim_of(axis_count), "axis"));
    }
    if (lnr_node_choice(infer->node, "coordinate_transformation_mode") == LNR_TF_CROP_AND_RESIZE &&
        count_of(infer, ROI) > 0) {
        return lnr_infer_vector(infer, ROI, lnr_dim_of(2 * (int64_t)axis_count), "end of an axis");
    }
    return NULL;
}

// A size too large to be one saturates, and is refused with the shape.
static lnr_dim whole_part(double size) {
    return lnr_dim_of(size < 0x1p62 ? (int64_t)size : INT64_MAX);
}

static lnr_dim scaled_size(const lnr_infer *infer, lnr_dim input, double scale) {
    // A short binary fraction, such as 2 or 0.75, is exact, and so it can stay an expression.
    for (int64_t divisor = 1; divisor <= 256 && scale <= 0x1p16; divisor *= 2) {
        double multiplier = scale * (double)divisor;
        if (multiplier == floor(multiplier)) {
            return lnr_dim_floor_div(lnr_dim_mul(input, whole_part(multiplier)),
                                     lnr_dim_of(divisor));
        }
    }
    return lnr_dim_is_int(input) ? whole_part(round_as_float32((double)input.value * scale))
                                 : lnr_dim_unknown(infer->dims);
}

static lnr_status *infer_from_scales(lnr_infer *infer, const axis_list *axes) {
    const lnr_type *scales = infer->inputs[SCALES];
    for (int i = 0; i < axes->count; i++) {
        double scale = lnr_load_float(scales->dtype, scales->data, i);
        if (!(scale > 0 && isfinite(scale))) {
            return lnr_refuse("scales holds %g, but must be positive and finite", scale);
        }
        lnr_dim *size = &infer->outputs[0].shape[axes->items[i]];
        *size = scaled_size(infer, *size, scale);
    }
    return NULL;
}

static lnr_status *infer_from_sizes(lnr_infer *infer, const axis_list *axes) {
    const lnr_dim *input = infer->inputs[0]->shape;
    lnr_dim *output = infer->outputs[0].shape;
    aspect_policy policy = policy_of(infer->node);
    lnr_resize_scale scale = {0};
    bool on_integers = true;
    for (int i = 0; i < axes->count; i++) {
        int axis = axes->items[i];
        output[axis] = lnr_type_element(infer->inputs[SIZES], i);
        if (lnr_dim_provably_less(output[axis], lnr_dim_of(0))) {
            return lnr_refuse("sizes holds %s, but must not be negative",
                              lnr_dim_phrase(output[axis]).text);
        }
        on_integers &= lnr_dim_is_int(output[axis]) && lnr_dim_is_int(input[axis]);
        scale = tighten(scale, policy, output[axis].value, input[axis].value);
    }
    for (int i = 0; i < axes->count && policy != STRETCH; i++) {
        int axis = axes->items[i];
        double size = (double)input[axis].value * scale.numerator / fmax(1, scale.denominator);
        output[axis] = on_integers ? whole_part(size + 0.5) : lnr_dim_unknown(infer->dims);
    }
    return NULL;
}

static lnr_status *infer_resize(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    LNR_TRY(lnr_infer_computes(infer, "mode"));
    LNR_TRY(check_axes(infer->node, input->rank));
    axis_list axes = axes_of(infer->node, input->rank);
    LNR_TRY(check_operands(infer, axes.count));

    lnr_infer_copy_shape(output, input);
    if (count_of(infer, SCALES) > 0 && infer->inputs[SCALES]->data) {
        LNR_TRY(infer_from_scales(infer, &axes));
    } else if (count_of(infer, SIZES) > 0 && lnr_type_has_elements(infer->inputs[SIZES])) {
        LNR_TRY(infer_from_sizes(infer, &axes));
    } else {
        for (int i = 0; i < axes.count; i++) {
            output->shape[axes.items[i]] = lnr_dim_unknown(infer->dims);
        }
    }
    for (int axis = 0; axis < input->rank; axis++) {
        if (lnr_dim_is(input->shape[axis], 0) &&
            lnr_dim_provably_less(lnr_dim_of(0), output->shape[axis])) {
            return lnr_refuse("axis %d is empty, so it cannot be resized to %s", axis,
                              lnr_dim_phrase(output->shape[axis]).text);
        }
    }
    return NULL;
}

// The geometry ------------------------------------------------------------------------------------

static bool is_given(const lnr_view *view) {
    return view && lnr_view_count(view) > 0;
}

static double element(const lnr_view *view, int index) {
    return lnr_load_float(view->dtype, view->data, index);
}

static lnr_resize_scale scale_from_sizes(const lnr_node *node, const lnr_view *const *inputs,
                                         const axis_list *axes, int index) {
    aspect_policy policy = policy_of(node);
    lnr_resize_scale scale = {0};
    for (int i = 0; i < axes->count; i++) {
        if (i == index || policy != STRETCH) {
            int64_t size = lnr_load_int(LNR_INT64, inputs[SIZES]->data, i);
            scale = tighten(scale, policy, size, inputs[0]->shape[axes->items[i]]);
        }
    }
    return scale;
}

lnr_resize lnr_resize_of(const lnr_node *node, const lnr_view *const *inputs,
                         const lnr_view *output) {
    lnr_resize resize = {
        .mode = lnr_node_choice(node, "mode"),
        .transformation = lnr_node_choice(node, "coordinate_transformation_mode"),
        .rounding = lnr_node_choice(node, "nearest_mode"),
        .by_scales = is_given(inputs[SCALES]),
    };
    for (int i = 0; i < output->rank; i++) {
        resize.axes[i] =
            (lnr_resize_axis){inputs[0]->shape[i], output->shape[i], {1, 1}, 0, 1, true};
    }
    axis_list axes = axes_of(node, output->rank);
    for (int i = 0; i < axes.count; i++) {
        lnr_resize_axis *axis = &resize.axes[axes.items[i]];
        axis->scale = resize.by_scales ? (lnr_resize_scale){element(inputs[SCALES], i), 1}
                                       : scale_from_sizes(node, inputs, &axes, i);
        if (resize.transformation == LNR_TF_CROP_AND_RESIZE && is_given(inputs[ROI])) {
            axis->start = element(inputs[ROI], i);
            axis->end = element(inputs[ROI], axes.count + i);
        }
        axis->unchanged =
            axis->scale.numerator == axis->scale.denominator && axis->start == 0 && axis->end == 1;
    }
    return resize;
}

// One division, so that a result that is whole or a half comes out as exactly that.
static double unscale(const lnr_resize *resize, const lnr_resize_axis *axis, double position) {
    double source = position * axis->scale.denominator / axis->scale.numerator;
    return resize->by_scales && resize->mode == LNR_RESIZE_NEAREST ? round_as_float32(source)
                                                                   : source;
}

static double transform(const lnr_resize *resize, const lnr_resize_axis *axis, double position) {
    double last_input = (double)(axis->input - 1), last_output = (double)(axis->output - 1);
    switch (resize->transformation) {
    case LNR_HALF_PIXEL:
        return unscale(resize, axis, position + 0.5) - 0.5;
    case LNR_HALF_PIXEL_SYMMETRIC:
        return last_input / 2 + unscale(resize, axis, position - last_output / 2);
    case LNR_PYTORCH_HALF_PIXEL:
        return axis->output > 1 ? unscale(resize, axis, position + 0.5) - 0.5 : 0;
    case LNR_ALIGN_CORNERS:
        return axis->output > 1 ? position * last_input / last_output : 0;
    case LNR_ASYMMETRIC:
        return unscale(resize, axis, position);
    case LNR_TF_HALF_PIXEL_FOR_NN:
        return unscale(resize, axis, position + 0.5);
    default:
        return axis->output > 1 ? axis->start * last_input + position * (axis->end - axis->start) *
                                                                 last_input / last_output
                                : (axis->start + axis->end) * last_input / 2;
    }
}

bool lnr_resize_source(const lnr_resize *resize, int axis, int64_t position, double *source) {
    const lnr_resize_axis *along = &resize->axes[axis];
    *source = along->unchanged ? (double)position : transform(resize, along, (double)position);
    return resize->transformation != LNR_TF_CROP_AND_RESIZE ||
           (*source >= 0 && *source <= (double)(along->input - 1));
}

int64_t lnr_resize_nearest(const lnr_resize *resize, int axis, int64_t position) {
    const lnr_resize_axis *along = &resize->axes[axis];
    double source;
    if (!lnr_resize_source(resize, axis, position, &source)) {
        return -1;
    }
    double below = floor(source), fraction = source - below;
    bool up[] = {
        [LNR_ROUND_PREFER_FLOOR] = fraction > 0.5,
        [LNR_ROUND_PREFER_CEIL] = fraction >= 0.5,
        [LNR_ROUND_FLOOR] = false,
        [LNR_ROUND_CEIL] = fraction > 0,
        [LNR_ROUND_CEIL_IF_SHRINKING] =
            fraction > 0 && along->scale.numerator < along->scale.denominator,
    };
    return lnr_clamp((int64_t)below + up[resize->rounding], 0, along->input - 1);
}

const lnr_op lnr_resize_ops[] = {
    {
        .name = "Resize",
        .since = 10,
        .inputs = LNR_FORMALS({"X"}, {"roi", LNR_U, LNR_OMISSIBLE},
                              {"scales", LNR_V, LNR_OMISSIBLE | LNR_DECIDES_SHAPE},
                              {"sizes", LNR_W, LNR_OMISSIBLE | LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_ANY_DTYPE, LNR_FLOATS, LNR_ONLY(LNR_FLOAT32), LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(
            LNR_CHOICE("mode", "nearest", "linear", "cubic"),
            LNR_CHOICE("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric",
                       "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize",
                       "tf_half_pixel_for_nn"),
            LNR_CHOICE("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil",
                       "ceil_if_shrinking"),
            LNR_CHOICE("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"),
            LNR_INT("antialias", 0), LNR_MAYBE("axes", INTS), LNR_FLOAT("cubic_coeff_a", -0.75f),
            LNR_INT("exclude_outside", 0), LNR_FLOAT("extrapolation_value", 0)),
        .upgrade = upgrade_resize,
        .imply_rank = imply_resize_rank,
        .infer = infer_resize,
    },
    // Its upgrade always makes it a Resize.
    {.name = "Upsample", .since = 1, .until = 9, .upgrade = upgrade_resize},
    {0},
};
