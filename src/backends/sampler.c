// Turns the coordinates of a point into its stencil, one axis after another.

#include "backends/sampler.h"

#include <math.h>

#include "ops/patches.h"
#include "ops/resize.h"

// The pixels that each mode reads along one axis.
static const int widths[] = {
    [LNR_SAMPLE_LINEAR] = 2, [LNR_SAMPLE_NEAREST] = 1, [LNR_SAMPLE_CUBIC] = 4};

// From this far outside an image, no mode reaches it.
#define REACH 4.0

#define CUBIC_COEFFICIENT (-0.75)

lnr_sampler lnr_sampler_of(const lnr_call *call) {
    const lnr_node *node = call->node;
    const lnr_view *x = call->inputs[0];
    lnr_sampler sampler = {call, x->shape[0], x->shape[1], lnr_view_span(x, 2, x->rank)};
    sampler.points = lnr_view_count(call->outputs[0]) / lnr_view_span(x, 0, 2);
    sampler.deformed = !lnr_node_is(node, "GridSample");
    if (sampler.deformed) {
        sampler.sets *= lnr_node_int(node, "offset_group");
        sampler.channels /= lnr_node_int(node, "offset_group");
        sampler.window = lnr_window_of(node, x, call->inputs[1], call->inputs[LNR_DEFORM_OFFSETS]);
    } else {
        sampler.mode = (lnr_sample_mode)lnr_node_choice(node, "mode");
        sampler.padding = (lnr_sample_padding)lnr_node_choice(node, "padding_mode");
        sampler.align_corners = lnr_node_int(node, "align_corners") != 0;
    }
    sampler.most_corners = 1;
    for (int axis = 2; axis < x->rank; axis++) {
        sampler.most_corners *= widths[sampler.mode];
    }
    return sampler;
}

// Coordinates, in pixels --------------------------------------------------------------------------

LNR_INLINE double number_in(const lnr_view *view, int64_t index) {
    return view->dtype == LNR_FLOAT32 ? ((const float *)view->data)[index]
                                      : lnr_load_float(view->dtype, view->data, index);
}

// A grid lists the last axis first. As in ONNX Runtime, a number that is not finite stands for -1.
static void locate_on_grid(const lnr_sampler *sampler, int64_t index, double *coordinates) {
    const lnr_view *x = sampler->call->inputs[0], *grid = sampler->call->inputs[1];
    int rank = x->rank - 2;
    for (int axis = 0; axis < rank; axis++) {
        double given = number_in(grid, (index + 1) * rank - 1 - axis);
        double span = (double)(x->shape[2 + axis] - sampler->align_corners);
        double half_widths = lnr_round_coordinate(grid->dtype, isfinite(given) ? given + 1 : 0);
        double pixels = lnr_round_coordinate(grid->dtype, half_widths / 2 * span);
        coordinates[axis] = sampler->align_corners ? pixels : pixels - 0.5;
    }
}

// The points of a set are [taps, positions], and its offsets [taps, axes, positions].
static void locate_tap(const lnr_sampler *sampler, int64_t index, double *coordinates) {
    const lnr_view *offsets = sampler->call->inputs[LNR_DEFORM_OFFSETS];
    int rank = sampler->window.rank;
    int64_t positions = sampler->call->outputs[0]->shape[2];
    int64_t tap = index / positions, position = index % positions;
    int64_t first = tap * rank * positions + position;
    for (int i = rank - 1; i >= 0; i--) {
        const lnr_window_axis *axis = &sampler->window.axes[i];
        int64_t undeformed = position % axis->output * axis->stride +
                             tap % axis->kernel * axis->dilation - axis->pad_begin;
        coordinates[i] = (double)undeformed + number_in(offsets, first + i * positions);
        position /= axis->output;
        tap /= axis->kernel;
    }
}

// One axis ----------------------------------------------------------------------------------------

// The mirrors are at the centres of the outer pixels if corners are aligned, else at their edges.
static int64_t period_of(const lnr_sampler *sampler, int64_t size) {
    return lnr_max(2 * (size - sampler->align_corners), 1);
}

// A coordinate that reads the same pixels as one far outside, and that an integer can hold.
static double bring_near(const lnr_sampler *sampler, int64_t size, double coordinate) {
    if (sampler->padding == LNR_SAMPLE_REFLECTION && isfinite(coordinate)) {
        return fmod(coordinate, (double)period_of(sampler, size));
    }
    return coordinate > 0 ? (double)size + REACH : -REACH;
}

// The pixel that stands in for one outside the image, or -1 for a zero.
static int64_t padding_pixel(const lnr_sampler *sampler, int64_t size, int64_t pixel) {
    if (sampler->padding == LNR_SAMPLE_ZEROS || size == 0) {
        return -1;
    }
    if (sampler->padding == LNR_SAMPLE_BORDER) {
        return lnr_clamp(pixel, 0, size - 1);
    }
    int64_t period = period_of(sampler, size), phase = (pixel % period + period) % period;
    return phase < size ? phase : period - phase - !sampler->align_corners;
}

static int corners_along(const lnr_sampler *sampler, int64_t size, double coordinate,
                         lnr_corner *corners) {
    lnr_sample_mode mode = sampler->mode;
    if (!(coordinate >= -REACH && coordinate <= (double)size + REACH)) {
        coordinate = bring_near(sampler, size, coordinate);
    }
    coordinate = mode == LNR_SAMPLE_NEAREST ? rint(coordinate) : coordinate;
    int64_t truncated = (int64_t)coordinate, below = truncated - ((double)truncated > coordinate);
    int count = 0;
    for (int i = 0; i < widths[mode]; i++) {
        int64_t pixel = below + i - (mode == LNR_SAMPLE_CUBIC);
        double distance = fabs((double)pixel - coordinate);
        double weight =
            mode == LNR_SAMPLE_CUBIC ? lnr_cubic_weight(distance, CUBIC_COEFFICIENT) : 1 - distance;
        pixel = pixel >= 0 && pixel < size ? pixel : padding_pixel(sampler, size, pixel);
        corners[count] = (lnr_corner){pixel, weight};
        count += pixel >= 0;
    }
    return count;
}

// All axes ----------------------------------------------------------------------------------------

// Each corner so far splits in place, from the last, into one for each corner along the next axis.
static int64_t split_corners(const lnr_sampler *sampler, const double *coordinates,
                             lnr_corner *corners) {
    const lnr_view *x = sampler->call->inputs[0];
    int64_t count = 1;
    for (int axis = 2; axis < x->rank; axis++) {
        lnr_corner along[4];
        int64_t size = x->shape[axis];
        int width = corners_along(sampler, size, coordinates[axis - 2], along);
        for (int64_t i = count - 1; i >= 0; i--) {
            lnr_corner whole = corners[i];
            for (int j = 0; j < width; j++) {
                corners[i * width + j] = (lnr_corner){whole.pixel * size + along[j].pixel,
                                                      whole.weight * along[j].weight};
            }
        }
        count *= width;
    }
    return count;
}

// The same for the usual point, which is bilinear and needs no padding. Returns false for others.
static bool split_inner_square(const lnr_sampler *sampler, const double *coordinates,
                               lnr_corner *corners) {
    const lnr_view *x = sampler->call->inputs[0];
    double row = coordinates[0], column = coordinates[1], weight = corners[0].weight;
    if (!(sampler->mode == LNR_SAMPLE_LINEAR && x->rank == 4 && row >= 0 && column >= 0 &&
          row < (double)(x->shape[2] - 1) && column < (double)(x->shape[3] - 1))) {
        return false;
    }
    int64_t top = (int64_t)row, left = (int64_t)column, pixel = top * x->shape[3] + left;
    double down = row - (double)top, across = column - (double)left;
    corners[0] = (lnr_corner){pixel, weight * (1 - down) * (1 - across)};
    corners[1] = (lnr_corner){pixel + 1, weight * (1 - down) * across};
    corners[2] = (lnr_corner){pixel + x->shape[3], weight * down * (1 - across)};
    corners[3] = (lnr_corner){pixel + x->shape[3] + 1, weight * down * across};
    return true;
}

int64_t lnr_sampler_stencil(const lnr_sampler *sampler, int64_t set, int64_t point,
                            lnr_corner *corners) {
    int64_t index = set * sampler->points + point;
    double coordinates[LNR_MAX_RANK - 2] = {0};
    (sampler->deformed ? locate_tap : locate_on_grid)(sampler, index, coordinates);
    const lnr_view *mask = sampler->deformed ? sampler->call->inputs[LNR_DEFORM_MASK] : NULL;
    corners[0] = (lnr_corner){0, mask ? number_in(mask, index) : 1};
    return split_inner_square(sampler, coordinates, corners)
               ? 4
               : split_corners(sampler, coordinates, corners);
}
