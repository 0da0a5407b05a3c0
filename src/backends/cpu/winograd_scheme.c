// Chooses how to cut up a convolution for Winograd's method, by estimating the time of each way.

#include <math.h>

#include "backends/cpu/winograd.h"

// Tiles of six would save only a ninth of the products of tiles of four. Their rounding, magnified
// by the layers that follow, can put a model outside the tolerance of its peers.
enum { FEWEST_TAPS = 3, LARGEST_TILE = 5 };

// In cycles.
#define PER_PRODUCT 0.05
#define PER_STREAMED_WEIGHT 0.67
#define PER_TRANSFORMED_WEIGHT 0.7
#define PER_TRANSFORMED_POINT 0.33 // For each axis.

int64_t lnr_winograd_tiles(const lnr_window_axis *axis, lnr_winograd_cut cut) {
    int64_t period = cut.size * axis->dilation;
    return axis->output / period * axis->dilation + lnr_min(axis->output % period, axis->dilation);
}

// Transforms the axis `across` by `cut`, and if `square` the one before it too.
static lnr_winograd_scheme scheme_of(const lnr_image_window *window, int across, bool square,
                                     lnr_winograd_cut cut) {
    lnr_winograd_scheme scheme = {.down = (across + 2) % LNR_WINOGRAD_AXES,
                                  .across = across,
                                  .other = (across + 1) % LNR_WINOGRAD_AXES,
                                  .points = 1,
                                  .pieces = 1};
    for (int axis = 0; axis < LNR_WINOGRAD_AXES; axis++) {
        bool transformed = axis == across || (square && axis == scheme.down);
        scheme.cuts[axis] = transformed ? cut : (lnr_winograd_cut){1, 1, 1};
        scheme.points *= scheme.cuts[axis].points;
        scheme.pieces *=
            lnr_ceil_div(lnr_winograd_axis(window, axis)->kernel, scheme.cuts[axis].taps);
    }
    return scheme;
}

static double estimate(const lnr_image_window *window, const lnr_winograd_scheme *scheme,
                       bool each_run) {
    double tiles = (double)window->batch, transformed_axes = 0;
    for (int axis = 0; axis < LNR_WINOGRAD_AXES; axis++) {
        tiles *= (double)lnr_winograd_tiles(lnr_winograd_axis(window, axis), scheme->cuts[axis]);
        transformed_axes += scheme->cuts[axis].points > 1;
    }
    double depth = (double)scheme->pieces * (double)window->channels;
    double outputs = (double)window->output_channels, weights = scheme->points * depth * outputs;

    double multiplying = tiles * weights * PER_PRODUCT, streaming = weights * PER_STREAMED_WEIGHT;
    double cycles = fmax(multiplying, streaming) + fmin(multiplying, streaming) / 4;
    cycles += tiles * scheme->points * (depth + outputs) * transformed_axes * PER_TRANSFORMED_POINT;
    return cycles + (each_run && scheme->points > 1 ? weights * PER_TRANSFORMED_WEIGHT : 0);
}

typedef struct search {
    const lnr_image_window *window;
    bool each_run;
    lnr_winograd_scheme best;
    double cycles;
} search;

static void try_cuts(search *s, int across, bool square) {
    int most_points = square ? LNR_WINOGRAD_MOST_SQUARE : LNR_WINOGRAD_MOST_POINTS;
    int64_t kernel = lnr_winograd_axis(s->window, across)->kernel;
    for (int points = 4; points <= most_points; points += 2) {
        int fewest = (int)lnr_max(FEWEST_TAPS, points + 1 - LARGEST_TILE);
        for (int taps = fewest; taps < points && taps <= kernel; taps++) {
            lnr_winograd_cut cut = {points, points - taps + 1, taps};
            lnr_winograd_scheme scheme = scheme_of(s->window, across, square, cut);
            double cycles = estimate(s->window, &scheme, s->each_run);
            if (cycles < s->cycles) {
                s->best = scheme;
                s->cycles = cycles;
            }
        }
    }
}

lnr_winograd_scheme lnr_winograd_choose(const lnr_image_window *window, bool each_run) {
    search s = {window, each_run, scheme_of(window, 0, false, (lnr_winograd_cut){1, 1, 1})};
    s.cycles = estimate(window, &s.best, each_run);
    for (int across = LNR_WINOGRAD_AXES - 1; across >= 0; across--) {
        try_cuts(&s, across, false);
        if (across > 0) {
            try_cuts(&s, across, true);
        }
    }
    return s.best;
}
