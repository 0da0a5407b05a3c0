// The geometry of convolution and pooling on images that have their channels last. Each is taken to
// have three spatial axes: a picture is one plane, and a signal is one row.

#ifndef LNR_BACKENDS_CPU_IMAGE_H
#define LNR_BACKENDS_CPU_IMAGE_H

#include "backends/cpu/pack.h"
#include "ops/window.h"

typedef struct lnr_image_window {
    lnr_window_axis deep, down, across;
    int64_t batch, channels, output_channels;
} lnr_image_window;

// Whether input 0 is known to be a signal, a picture or a volume.
bool lnr_node_takes_images(const lnr_node *node);

// The weights of a convolution of images, if they are known to have a shape that is not empty.
bool lnr_conv_weights_shape(const lnr_node *node, lnr_view *weights);
bool lnr_conv_has_known_weights(const lnr_node *node);

// Those weights as one matrix for each group.
lnr_matrices lnr_conv_matrices(const lnr_view *weights, int64_t groups);

lnr_image_window lnr_image_window_of(const lnr_call *call);

// Of the output, through the whole batch.
static inline int64_t lnr_image_pixels(const lnr_image_window *window) {
    return window->batch * window->deep.output * window->down.output * window->across.output;
}

static inline int64_t lnr_image_taps(const lnr_image_window *window) {
    return window->deep.kernel * window->down.kernel * window->across.kernel;
}

// Neighbouring pixels in one row of the output.
typedef struct lnr_stretch {
    int64_t image, plane, row, column, length;
    int64_t offset; // Of its first float.
} lnr_stretch;

// The first stretch of the pixels from `begin` up to `end`. It is short enough to stay in the
// cache.
lnr_stretch lnr_image_stretch(const lnr_image_window *window, int64_t begin, int64_t end);

// The taps of a window that fall in a range.
typedef struct lnr_tap_range {
    int64_t first, count;
    int64_t position; // Of the first, in the input. Both are 0 if there is none.
} lnr_tap_range;

// Those of output position `at` inside the input, or else inside the input and its padding.
lnr_tap_range lnr_taps_inside(const lnr_window_axis *axis, int64_t at, bool with_padding);

// What a stretch reads of dense tensors: a sweep over each of several planes, and at least one.
typedef struct lnr_image_sweeps {
    lnr_sweep first;
    int64_t planes, plane_stride;
    int64_t first_tap; // Of the first row of the window that is inside the image.
    int64_t input_row; // That it lies on, counted through the whole batch.
} lnr_image_sweeps;

// Leaves the first sweep's `x` and `y` to the caller.
lnr_image_sweeps lnr_image_sweeps_for(const lnr_image_window *window, const lnr_stretch *stretch);

// From `x` to `y`, which are whole tensors.
lnr_image_sweeps lnr_image_sweeps_between(const float *x, float *y, const lnr_image_window *window,
                                          const lnr_stretch *stretch);

#endif
