// The filters of Resize's linear and cubic modes, which work along one axis at a time.

#include <math.h>

#include "ops/resize.h"

lnr_resize_filter lnr_resize_filter_of(const lnr_node *node, const lnr_resize *resize, int axis) {
    lnr_resize_scale scale = resize->axes[axis].scale;
    double stretch =
        lnr_node_int(node, "antialias") ? fmin(1, scale.numerator / scale.denominator) : 1;
    double radius = resize->mode == LNR_RESIZE_CUBIC ? 2 : 1;
    return (lnr_resize_filter){
        .resize = resize,
        .axis = axis,
        .stretch = stretch,
        .width = 2 * (int64_t)ceil(radius / stretch),
        .cubic_a = lnr_node_float(node, "cubic_coeff_a"),
        .outside = lnr_node_float(node, "extrapolation_value"),
        .exclude_outside = lnr_node_int(node, "exclude_outside") != 0,
    };
}

static double weight_at(const lnr_resize_filter *filter, double distance) {
    double x = fabs(distance) * filter->stretch;
    return filter->resize->mode == LNR_RESIZE_LINEAR ? fmax(0, 1 - x)
                                                     : lnr_cubic_weight(x, filter->cubic_a);
}

// Fills in the taps of one output position, which start as zeros.
static void place_taps(const lnr_resize_filter *filter, int64_t output, lnr_resize_tap *taps) {
    double source, total = 0;
    if (!lnr_resize_source(filter->resize, filter->axis, output, &source)) {
        taps[0] = (lnr_resize_tap){-1, 1};
        return;
    }
    int64_t last = filter->resize->axes[filter->axis].input - 1;
    int64_t position = (int64_t)floor(source) - filter->width / 2 + 1;
    for (int64_t i = 0; i < filter->width; i++, position++) {
        taps[i].position = lnr_clamp(position, 0, last);
        if (taps[i].position == position || !filter->exclude_outside) {
            taps[i].weight = weight_at(filter, (double)position - source);
            total += taps[i].weight;
        }
    }
    for (int64_t i = 0; i < filter->width && total != 0; i++) {
        taps[i].weight /= total;
    }
}

void lnr_resize_place_taps(const lnr_resize_filter *filter, lnr_resize_tap *taps) {
    int64_t outputs = filter->resize->axes[filter->axis].output;
    memset(taps, 0, (size_t)(outputs * filter->width) * sizeof *taps);
    for (int64_t output = 0; output < outputs; output++) {
        place_taps(filter, output, taps + output * filter->width);
    }
}

int lnr_resize_order(const lnr_resize *resize, int rank, int *axes) {
    int count = 0;
    for (int growing = 0; growing <= 1; growing++) {
        // The inner axes, which are the slowest to filter, come when the image is smallest.
        for (int turn = 0; turn < rank; turn++) {
            int i = growing ? rank - 1 - turn : turn;
            const lnr_resize_axis *axis = &resize->axes[i];
            if (!axis->unchanged && (axis->output > axis->input) == growing) {
                axes[count++] = i;
            }
        }
    }
    return count;
}
