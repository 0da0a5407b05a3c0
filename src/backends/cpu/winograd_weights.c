// Transforms a convolution's weights to a packed matrix for each of Winograd's points.

#include "backends/cpu/winograd.h"

enum { WIDEST_PANEL = 64, STAGED_FLOATS = LNR_WINOGRAD_MOST_TAPS * WIDEST_PANEL };

lnr_panels lnr_winograd_panels(const lnr_ukernels *ukernels, const lnr_image_window *window,
                               const lnr_winograd_scheme *scheme) {
    lnr_matrices points = {.starts = {.rank = 1, .shape = {scheme->points}},
                           .depth = window->channels,
                           .columns = window->output_channels,
                           .taps = scheme->pieces};
    return lnr_panels_of(ukernels, &points);
}

// The weights of some input channels, for the columns of one panel.
typedef struct channels {
    const float *weights;
    int64_t count, stride, tap_stride;
    float *points; // Their place in the first piece of the first point's matrix.
} channels;

static void transform_channels(const lnr_winograd_weights *all, const lnr_panels *panels,
                               channels some) {
    const lnr_winograd_scheme *scheme = all->scheme;
    for (int64_t piece = 0; piece < scheme->pieces; piece++) {
        lnr_winograd_side sides[LNR_WINOGRAD_AXES];
        int64_t rest = piece, offset = 0, stride = some.tap_stride;
        for (int axis = LNR_WINOGRAD_AXES - 1; axis >= 0; axis--) {
            lnr_winograd_cut cut = scheme->cuts[axis];
            int64_t kernel = lnr_winograd_axis(all->window, axis)->kernel;
            int64_t pieces = lnr_ceil_div(kernel, cut.taps), first = rest % pieces * cut.taps;
            sides[axis] = (lnr_winograd_side){cut.points, cut.size, 0,
                                              (int)lnr_min(cut.taps, kernel - first), stride};
            offset += first * stride;
            stride *= kernel;
            rest /= pieces;
        }
        lnr_winograd_tile tile = {sides[scheme->down], sides[scheme->across], panels->width,
                                  panels->matrix_size};
        all->ukernels->winograd_weights(&tile, some.weights + offset, some.count, some.stride,
                                        some.points +
                                            piece * all->window->channels * panels->width);
    }
}

// In the file, each filter is one run of channels and taps. A few channels at a time are
// transposed, so that the filters lie side by side.
static void transform_from_file(const lnr_winograd_weights *all, const lnr_panels *panels,
                                int64_t panel) {
    float staged[STAGED_FLOATS];
    const int64_t taps = lnr_image_taps(all->window), depth = all->window->channels;
    const int64_t most = STAGED_FLOATS / (taps * panels->width);
    for (int64_t first = 0; first < depth; first += most) {
        int64_t count = lnr_min(most, depth - first);
        lnr_matrices runs = {.depth = count * taps,
                             .columns = all->window->output_channels,
                             .taps = 1,
                             .depth_stride = 1,
                             .column_stride = depth * taps};
        lnr_pack_panel(all->ukernels, &runs, all->source + first * taps, panel, staged);
        float *points = all->points + panel * panels->panel_size + first * panels->width;
        transform_channels(all, panels,
                           (channels){staged, count, taps * panels->width, panels->width, points});
    }
}

static void transform_panels(const void *job, int64_t begin, int64_t end) {
    const lnr_winograd_weights *all = job;
    const lnr_panels panels = lnr_winograd_panels(all->ukernels, all->window, all->scheme);
    const int64_t depth = all->window->channels, tap_size = depth * panels.width;
    for (int64_t panel = begin; panel < end; panel++) {
        if (!all->packed) {
            transform_from_file(all, &panels, panel);
            continue;
        }
        const float *taps =
            (const float *)all->source + panel * lnr_image_taps(all->window) * tap_size;
        float *points = all->points + panel * panels.panel_size;
        transform_channels(all, &panels, (channels){taps, depth, panels.width, tap_size, points});
    }
}

void lnr_winograd_transform_weights(const lnr_winograd_weights *weights, int threads) {
    lnr_panels panels = lnr_winograd_panels(weights->ukernels, weights->window, weights->scheme);
    lnr_parallel_ranges(threads, panels.count, transform_panels, weights);
}
