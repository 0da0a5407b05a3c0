// Resize. The nearest mode copies elements; the others filter one axis after another, in double.

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "base/memory.h"
#include "ops/resize.h"

// An integer result is rounded, and held to its type's range: a cubic filter overshoots.
static double saturate(lnr_dtype dtype, double value) {
    if (lnr_dtype_in(dtype, LNR_ANY_FLOAT | ~LNR_REALS)) {
        return value;
    }
    bool is_signed = lnr_dtype_in(dtype, LNR_ANY_SIGNED);
    int bits = dtype == LNR_BOOL ? 1 : lnr_dtype_bits(dtype) - is_signed;
    double limit = ldexp(1, bits), low = is_signed ? -limit : 0;
    return value < low ? low : value > limit - 1 ? limit - 1 : nearbyint(value);
}

// Nearest -----------------------------------------------------------------------------------------

// The offset in `x` of the row that an output row reads, or -1 if it is extrapolated.
static int64_t nearest_row(const lnr_resize *resize, const lnr_view *x, int64_t row) {
    int64_t offset = 0;
    for (int axis = x->rank - 2; axis >= 0; axis--) {
        int64_t position = lnr_resize_nearest(resize, axis, row % resize->axes[axis].output);
        if (position < 0) {
            return -1;
        }
        offset += position * x->strides[axis];
        row /= resize->axes[axis].output;
    }
    return offset;
}

static lnr_status *copy_nearest(const lnr_call *call, const lnr_resize *resize) {
    const lnr_view *x = call->inputs[0], *y = call->outputs[0];
    int last = y->rank - 1;
    int64_t length = y->shape[last], size = (int64_t)lnr_dtype_size(y->dtype);
    int64_t *columns = lnr_allocate_zeroed((size_t)length, sizeof *columns);
    if (!columns) {
        return lnr_out_of_memory();
    }
    for (int64_t i = 0; i < length; i++) {
        columns[i] = lnr_resize_nearest(resize, last, i);
    }
    // An extrapolated string is empty, and a complex number has no imaginary part.
    lnr_element outside = {0};
    lnr_dtype real = y->dtype == LNR_COMPLEX64    ? LNR_FLOAT32
                     : y->dtype == LNR_COMPLEX128 ? LNR_FLOAT64
                                                  : y->dtype;
    lnr_store_float(real, &outside, 0,
                    saturate(real, lnr_node_float(call->node, "extrapolation_value")));
    for (int64_t row = 0; row < lnr_view_span(y, 0, last); row++) {
        int64_t source = nearest_row(resize, x, row);
        char *to = (char *)y->data + row * length * size;
        for (int64_t i = 0; i < length; i++) {
            if (source < 0 || columns[i] < 0) {
                memcpy(to + i * size, &outside, (size_t)size);
            } else {
                memcpy(to + i * size, (char *)x->data + (source + columns[i]) * size, (size_t)size);
            }
        }
    }
    lnr_free(columns);
    return NULL;
}

// Linear and cubic --------------------------------------------------------------------------------

// Adds the weighted rows of `from`, each of `length` elements, to `to`.
static void blend_rows(const lnr_resize_filter *filter, const lnr_resize_tap *taps,
                       const double *restrict from, double *restrict to, int64_t length) {
    for (const lnr_resize_tap *each = taps; each < taps + filter->width; each++) {
        // A weight of zero must not turn an infinite neighbour into NaN.
        for (int64_t i = 0; i < length && each->weight != 0; i++) {
            to[i] += each->position < 0 ? filter->outside
                                        : each->weight * from[each->position * length + i];
        }
    }
}

// Gives a dense view of doubles new elements, which are its old ones resized along one axis.
static lnr_status *filter_axis(const lnr_resize_filter *filter, lnr_view *image) {
    const lnr_resize_axis *axis = &filter->resize->axes[filter->axis];
    int64_t planes = lnr_view_span(image, 0, filter->axis);
    int64_t length = lnr_view_span(image, filter->axis + 1, image->rank);
    lnr_resize_tap *taps =
        lnr_allocate_zeroed((size_t)axis->output, (size_t)filter->width * sizeof *taps);
    double *from = image->data, *to = lnr_lane_allocate(planes * axis->output * length);
    if (!taps || !to) {
        lnr_free(taps);
        lnr_free(to);
        return lnr_out_of_memory();
    }
    lnr_resize_place_taps(filter, taps);
    for (int64_t plane = 0; plane < planes; plane++) {
        for (int64_t output = 0; output < axis->output; output++) {
            blend_rows(filter, taps + output * filter->width, from + plane * axis->input * length,
                       to + (plane * axis->output + output) * length, length);
        }
    }
    lnr_free(taps);
    lnr_free(from);
    image->data = to;
    image->shape[filter->axis] = axis->output;
    lnr_view_make_dense(image);
    return NULL;
}

static lnr_status *filter_axes(const lnr_node *node, const lnr_resize *resize, lnr_view *image) {
    int axes[LNR_MAX_RANK], count = lnr_resize_order(resize, image->rank, axes);
    for (int i = 0; i < count; i++) {
        lnr_resize_filter filter = lnr_resize_filter_of(node, resize, axes[i]);
        LNR_TRY(filter_axis(&filter, image));
    }
    return NULL;
}

static lnr_status *interpolate(const lnr_call *call, const lnr_resize *resize) {
    const lnr_view *x = call->inputs[0], *y = call->outputs[0];
    lnr_view image = *x;
    image.dtype = LNR_FLOAT64;
    image.data = lnr_lane_allocate(lnr_view_count(x));
    if (!image.data) {
        return lnr_out_of_memory();
    }
    lnr_lane_load(x, 0, 0, image.data);
    lnr_status *status = filter_axes(call->node, resize, &image);
    const double *values = image.data;
    for (int64_t i = 0, count = lnr_view_count(y); i < count && !status; i++) {
        lnr_store_float(y->dtype, y->data, i, saturate(y->dtype, values[i]));
    }
    lnr_free(image.data);
    return status;
}

static lnr_status *run_resize(const lnr_call *call) {
    lnr_resize resize = lnr_resize_of(call->node, call->inputs, call->outputs[0]);
    return resize.mode == LNR_RESIZE_NEAREST ? copy_nearest(call, &resize)
                                             : interpolate(call, &resize);
}

const lnr_kernel lnr_reference_resize_kernels[] = {
    {"Resize", LNR_ANY_DTYPE, run_resize},
    {0},
};
