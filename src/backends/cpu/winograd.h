// How a convolution of stride 1 is cut up for Winograd's method, and its weights in that form.
//
// One or two axes are transformed. Along each, the filter is cut into pieces of a few taps and the
// output into tiles. The pieces, and the taps of the other axes, lie side by side in the depth of
// the matrix products, so their sums are transformed back only once. A dilated filter is a plain
// one on interleaved parts of the image, so its tiles interleave too.

#ifndef LNR_BACKENDS_CPU_WINOGRAD_H
#define LNR_BACKENDS_CPU_WINOGRAD_H

#include "backends/cpu/image.h"

enum {
    LNR_WINOGRAD_AXES = 3,
    LNR_WINOGRAD_MOST_TAPS = 128, // Of a whole filter.
};

// F(size, taps) along one axis. All three are 1 where the axis is not transformed.
typedef struct lnr_winograd_cut {
    int points, size, taps;
} lnr_winograd_cut;

typedef struct lnr_winograd_scheme {
    lnr_winograd_cut cuts[LNR_WINOGRAD_AXES];
    int down, across, other; // Which axes are the sides of the micro-kernels' tile, and which not.
    int points;              // Of a tile. It is 1 if the layer is best taken directly.
    int64_t pieces;          // Of the whole filter.
} lnr_winograd_scheme;

static inline const lnr_window_axis *lnr_winograd_axis(const lnr_image_window *window, int axis) {
    return axis == 0 ? &window->deep : axis == 1 ? &window->down : &window->across;
}

// The cheapest scheme for weights that are transformed `each_run`, or else once. The estimate
// leaves the machine and the threads out, so that a model gives nearly the same results on all.
lnr_winograd_scheme lnr_winograd_choose(const lnr_image_window *window, bool each_run);

// The tiles along an axis. Each has at least one output.
int64_t lnr_winograd_tiles(const lnr_window_axis *axis, lnr_winograd_cut cut);

// The layout of the transformed weights: a matrix for each point.
lnr_panels lnr_winograd_panels(const lnr_ukernels *ukernels, const lnr_image_window *window,
                               const lnr_winograd_scheme *scheme);

typedef struct lnr_winograd_weights {
    const lnr_ukernels *ukernels;
    const lnr_image_window *window;
    const lnr_winograd_scheme *scheme;
    const lnr_loose_float *source;
    bool packed; // The source is in panels, as for a direct convolution, and not as in the file.
    float *points;
} lnr_winograd_weights;

void lnr_winograd_transform_weights(const lnr_winograd_weights *weights, int threads);

#endif
