// The geometry of Resize: where in the input each position of the output comes from.

#ifndef LNR_OPS_RESIZE_H
#define LNR_OPS_RESIZE_H

#include "ops/op.h"

// Each of these is in the order of its attribute's choices.
typedef enum lnr_resize_mode {
    LNR_RESIZE_NEAREST,
    LNR_RESIZE_LINEAR,
    LNR_RESIZE_CUBIC,
} lnr_resize_mode;

typedef enum lnr_resize_transformation {
    LNR_HALF_PIXEL,
    LNR_HALF_PIXEL_SYMMETRIC,
    LNR_PYTORCH_HALF_PIXEL,
    LNR_ALIGN_CORNERS,
    LNR_ASYMMETRIC,
    LNR_TF_CROP_AND_RESIZE,
    LNR_TF_HALF_PIXEL_FOR_NN, // Of opset 11.
} lnr_resize_transformation;

typedef enum lnr_resize_rounding {
    LNR_ROUND_PREFER_FLOOR,
    LNR_ROUND_PREFER_CEIL,
    LNR_ROUND_FLOOR,
    LNR_ROUND_CEIL,
    LNR_ROUND_CEIL_IF_SHRINKING, // What opset 10 does, and has no name for.
} lnr_resize_rounding;

// A scale. Kept as a fraction, a ratio of sizes such as 3/10 is exact, and so are its ties.
typedef struct lnr_resize_scale {
    double numerator, denominator;
} lnr_resize_scale;

typedef struct lnr_resize_axis {
    int64_t input, output; // The sizes.
    lnr_resize_scale scale;
    double start, end; // The region of interest, as fractions of the input.
    bool unchanged;    // The output is a copy of the input along this axis.
} lnr_resize_axis;

typedef struct lnr_resize {
    lnr_resize_mode mode;
    lnr_resize_transformation transformation;
    lnr_resize_rounding rounding;
    bool by_scales; // Rather than by sizes.
    lnr_resize_axis axes[LNR_MAX_RANK];
} lnr_resize;

// The geometry of a node, on inputs that its rule has accepted. All but the first must have data.
lnr_resize lnr_resize_of(const lnr_node *node, const lnr_view *const *inputs,
                         const lnr_view *output);

// Sets the input coordinate of an output position, which may lie a little outside the input.
// Returns false instead if the position is to get the extrapolation value.
bool lnr_resize_source(const lnr_resize *resize, int axis, int64_t position, double *source);

// The input position that the nearest mode copies, or -1 for the extrapolation value.
int64_t lnr_resize_nearest(const lnr_resize *resize, int axis, int64_t position);

// Keys' cubic at a distance `x` of at least 0, factored so that it is exactly 0 at other samples.
static inline double lnr_cubic_weight(double x, double a) {
    return x <= 1  ? (x - 1) * (((a + 2) * x - 1) * x - 1)
           : x < 2 ? a * (x - 1) * (x - 2) * (x - 2)
                   : 0;
}

// Linear and cubic --------------------------------------------------------------------------------

typedef struct lnr_resize_tap {
    int64_t position; // -1 stands for the extrapolation value.
    double weight;
} lnr_resize_tap;

typedef struct lnr_resize_filter {
    const lnr_resize *resize;
    int axis;
    double stretch; // Below 1, it widens the filter against aliasing.
    int64_t width;  // The taps for each output position.
    double cubic_a, outside;
    bool exclude_outside;
} lnr_resize_filter;

lnr_resize_filter lnr_resize_filter_of(const lnr_node *node, const lnr_resize *resize, int axis);

// Fills in the taps of all output positions.
void lnr_resize_place_taps(const lnr_resize_filter *filter, lnr_resize_tap *taps);

// Lists the axes that change, and gives their count. Those that shrink come first, so that no step
// is larger than both the input and the output.
int lnr_resize_order(const lnr_resize *resize, int rank, int *axes);

#endif
