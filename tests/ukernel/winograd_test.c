// Winograd's three transforms, which together must be a convolution of each channel. The points
// mean nothing alone, so each transform's test is that whole, varied where it matters to it.

#include "operands.h"

typedef struct shape {
    int rows, columns; // Of points.
    int size;
} shape;

static const shape shapes[] = {{4, 4, 2}, {6, 6, 2}, {6, 6, 3}, {6, 6, 4}, {1, 4, 2},
                               {1, 6, 2}, {1, 6, 3}, {1, 6, 4}, {1, 8, 2}, {1, 8, 3},
                               {1, 8, 4}, {1, 8, 5}, {1, 8, 6}};

#define EACH_SHAPE(s) for (const shape *s = shapes; s < shapes + sizeof shapes / sizeof *s; s++)

// On integers up to 8, whose sums reach several hundred. Four points only add and halve.
static bound bound_of(shape s) {
    return s.columns == 4 ? EXACT : (bound){.absolute = 5e-4};
}

typedef struct part {
    int top, bottom, left, right;
} part;

static part whole(shape s, int side) {
    return (part){0, s.rows > 1 ? side : 1, 0, side};
}

static int taps_of(shape s) {
    return s.columns - s.size + 1;
}

static lnr_winograd_tile tile_of(shape s, part inside, matrix image, matrix points) {
    return (lnr_winograd_tile){
        {s.rows, s.rows > 1 ? s.size : 1, inside.top, inside.bottom, image.stride},
        {s.columns, s.size, inside.left, inside.right, points.columns},
        points.columns,
        points.stride};
}

// Some pixels of a tile, or some taps of a filter.
typedef struct patch {
    part inside;
    int channels;
    matrix values;
} patch;

static patch patch_of(part inside, int channels, matrix (*fill)(int, int, int)) {
    int columns = (inside.right - inside.left) * channels;
    return (patch){inside, channels,
                   fill(inside.bottom - inside.top, columns, draw_stride(columns))};
}

static double value_at(patch p, int i, int j, int channel) {
    if (i < p.inside.top || i >= p.inside.bottom || j < p.inside.left || j >= p.inside.right) {
        return 0;
    }
    return AT(p.values, i - p.inside.top, (j - p.inside.left) * p.channels + channel);
}

static double convolved(patch x, patch taps, int row, int column, int channel) {
    double sum = 0;
    for (int i = 0; i < taps.inside.bottom; i++) {
        for (int j = 0; j < taps.inside.right; j++) {
            sum += value_at(x, row + i, column + j, channel) * value_at(taps, i, j, channel);
        }
    }
    return sum;
}

// The products of the transformed input and the transformed weights.
static matrix multiply(shape s, patch x, patch taps) {
    const int count = s.rows * s.columns;
    matrix weights = blank(count, taps.channels, draw_stride(taps.channels));
    lnr_winograd_tile tile = tile_of(s, taps.inside, taps.values, weights);
    tile.channels = set->lanes;
    set->winograd_weights(&tile, taps.values.data, taps.channels / set->lanes, set->lanes,
                          weights.data);
    check_gaps(weights);
    matrix points = blank(count, x.channels, draw_stride(x.channels));
    tile = tile_of(s, x.inside, x.values, points);
    set->winograd_input(&tile, x.values.data, points.data);
    check_gaps(points);
    for (int point = 0; point < count; point++) {
        for (int channel = 0; channel < x.channels; channel++) {
            AT(points, point, channel) *= AT(weights, point, channel);
        }
    }
    return points;
}

static void check_tile(shape s, int channels, part filter, part input, part output) {
    begin_case("%d x %d points of %d channels, from %d x %d taps and rows %d-%d and columns %d-%d "
               "to %d x %d of %d",
               s.rows, s.columns, channels, filter.bottom, filter.right, input.top, input.bottom,
               input.left, input.right, output.bottom, output.right, s.size);
    patch x = patch_of(input, channels, integers);
    patch taps = patch_of(filter, (int)lnr_round_up(channels, set->lanes), integers);
    matrix points = multiply(s, x, taps), y = patch_of(output, channels, blank).values;
    lnr_finish finish = draw_finish(y, channels);
    finish.alpha = 1;
    const lnr_winograd_tile tile = tile_of(s, output, y, points);
    set->winograd_output(&tile, points.data, y.data, &finish);
    for (int i = 0; i < y.rows; i++) {
        for (int j = 0; j < y.columns; j++) {
            double sum = convolved(x, taps, i, j / channels, j % channels);
            check_element(y, i, j, finished(&finish, sum, j % channels, i * y.stride + j),
                          bound_of(s));
        }
    }
    check_gaps(y);
}

static int draw_channels(void) {
    return draw(1, 2 * set->lanes + 1);
}

// Every number of channels on whole tiles, and every last piece of a filter.
static void test_winograd_weights(void) {
    EACH_SHAPE(s) {
        const part all = whole(*s, taps_of(*s)), input = whole(*s, s->columns);
        for (int channels = 1; channels <= longest(); channels++) {
            check_tile(*s, channels, all, input, whole(*s, s->size));
        }
        for (int i = 0; i < all.bottom * all.right; i++) {
            check_tile(*s, draw_channels(), (part){0, 1 + i / all.right, 0, 1 + i % all.right},
                       input, whole(*s, s->size));
        }
    }
}

static void check_overhangs_at_the_sides(shape s, int top, int bottom) {
    for (int left = 0; left < s.columns; left++) {
        for (int right = left + 1; right <= s.columns; right++) {
            check_tile(s, draw_channels(), whole(s, taps_of(s)), (part){top, bottom, left, right},
                       whole(s, s.size));
        }
    }
}

// Every part of the input tile that can lie inside the image.
static void test_winograd_input(void) {
    EACH_SHAPE(s) {
        for (int top = 0; top < s->rows; top++) {
            for (int bottom = top + 1; bottom <= s->rows; bottom++) {
                check_overhangs_at_the_sides(*s, top, bottom);
            }
        }
    }
}

// Every such part of the output tile.
static void test_winograd_output(void) {
    EACH_SHAPE(s) {
        const part all = whole(*s, s->size);
        for (int i = 0; i < all.bottom * all.right; i++) {
            for (int channels = 1; channels <= 2 * set->lanes + 1; channels++) {
                check_tile(*s, channels, whole(*s, taps_of(*s)), whole(*s, s->columns),
                           (part){0, 1 + i / all.right, 0, 1 + i % all.right});
            }
        }
    }
}

int main(void) {
    begin_tests();
    WINOGRAD_KERNELS(TEST)
    return check_finish();
}
