// The transforms of Winograd's convolutions, on one tile with its channels last. Each is a
// one-dimensional transform along the rows, and in a square tile down the columns before that.
//
// A line of n points holds a polynomial's values at 0, at n / 2 - 1 pairs of opposite nodes, and at
// infinity. It gives m outputs of a filter of r taps wherever m + r - 1 = n.

#include "ukernel/vector.h"

enum { MOST = LNR_WINOGRAD_MOST_POINTS, MOST_PAIRS = MOST / 2 - 1 };

// Calls the function with the tile, the arguments, and its rows and columns of points as constants.
#define WITH_SHAPE(function, tile, ...)                                                            \
    ((tile)->down.points == 4     ? function(*(tile), __VA_ARGS__, 4, 4)                           \
     : (tile)->down.points == 6   ? function(*(tile), __VA_ARGS__, 6, 6)                           \
     : (tile)->across.points == 4 ? function(*(tile), __VA_ARGS__, 1, 4)                           \
     : (tile)->across.points == 6 ? function(*(tile), __VA_ARGS__, 1, 6)                           \
                                  : function(*(tile), __VA_ARGS__, 1, 8))

// Of the short binary fractions, these amplify rounding least: for 4, 6 and 8 points, about 1.3,
// 2.2 and 4.4 times along each axis. The textbook's 1 and 2 for 6 points lose several times more.
LNR_INLINE float node_of(int points, int pair) {
    static const float nodes[][MOST_PAIRS] = {{1}, {0.625F, 1.5F}, {1, 0.5F, 2}};
    return nodes[points / 2 - 2][pair];
}

LNR_INLINE float square_of(int points, int pair) {
    return node_of(points, pair) * node_of(points, pair);
}

// The factor is a constant once inlined.
LNR_INLINE vf scaled_sum(float factor, vf x, vf addend) {
    return factor == 1    ? vf_add(addend, x)
           : factor == -1 ? vf_sub(addend, x)
                          : vf_fma(vf_set(factor), x, addend);
}

// Weights -----------------------------------------------------------------------------------------

// The product of the differences between `square` and those of all the pairs but one.
LNR_INLINE float distance(int points, float square, int skipped) {
    float product = 1;
    UNROLLED
    for (int pair = 0; pair < points / 2 - 1; pair++) {
        product *= pair == skipped ? 1 : square - square_of(points, pair);
    }
    return product;
}

// The polynomial of every other tap from `first`, at a node's square.
LNR_INLINE vf evaluate(int points, const vf g[MOST], int first, float square) {
    vf sum = g[points - 2 - first];
    UNROLLED
    for (int tap = points - 4 - first; tap >= 0; tap -= 2) {
        sum = scaled_sum(square, sum, g[tap]);
    }
    return sum;
}

// From `taps` weights to the points, each over its denominator in the interpolation.
LNR_INLINE void weights_to_points(int points, const float *from, int64_t taps, int64_t tap_stride,
                                  float *to, int64_t point_stride) {
    vf g[MOST];
    UNROLLED
    for (int tap = 0; tap < points - 1; tap++) {
        g[tap] = tap < taps ? vf_load(from + tap * tap_stride) : vf_zero();
    }
    vf_store(to, vf_mul(g[0], vf_set(1 / distance(points, 0, -1))));
    UNROLLED
    for (int pair = 0; pair < points / 2 - 1; pair++) {
        const float node = node_of(points, pair), square = square_of(points, pair);
        const vf factor = vf_set(1 / (2 * square * distance(points, square, pair)));
        vf even = evaluate(points, g, 0, square), odd = evaluate(points, g, 1, square);
        vf_store(to + (2 * pair + 1) * point_stride, vf_mul(scaled_sum(node, odd, even), factor));
        vf_store(to + (2 * pair + 2) * point_stride, vf_mul(scaled_sum(-node, odd, even), factor));
    }
}

// The same with the point at infinity, which is the last tap of a whole piece.
LNR_INLINE void transform_taps(int points, lnr_winograd_side side, const float *from, float *to,
                               int64_t point_stride) {
    weights_to_points(points, from, side.end, side.stride, to, point_stride);
    vf_store(to + (points - 1) * point_stride, side.end == points - side.size + 1
                                                   ? vf_load(from + (side.end - 1) * side.stride)
                                                   : vf_zero());
}

LNR_INLINE void transform_weights(const lnr_winograd_tile tile, const float *taps, float *points,
                                  int rows, int columns) {
    float half[MOST][MOST][LANES];
    lnr_winograd_side across = tile.across;
    if (rows > 1) {
        for (int j = 0; j < across.end; j++) {
            transform_taps(rows, tile.down, taps + j * across.stride, half[0][j], MOST * LANES);
        }
        across.stride = LANES;
    }
    for (int i = 0; i < rows; i++) {
        transform_taps(columns, across, rows > 1 ? half[i][0] : taps,
                       points + i * columns * tile.point_stride, tile.point_stride);
    }
}

LNR_INLINE void weights_of_shape(const lnr_winograd_tile tile, const float *taps, int64_t depth,
                                 int64_t depth_stride, float *points, int rows, int columns) {
    for (int64_t k = 0; k < depth; k++) {
        for (int64_t at = 0; at < tile.channels; at += LANES) {
            transform_weights(tile, taps + k * depth_stride + at, points + k * tile.channels + at,
                              rows, columns);
        }
    }
}

void UKERNEL(winograd_weights)(const lnr_winograd_tile *tile, const float *taps, int64_t depth,
                               int64_t depth_stride, float *points) {
    WITH_SHAPE(weights_of_shape, tile, taps, depth, depth_stride, points);
}

// Inputs ------------------------------------------------------------------------------------------

// Filters every other input with the polynomial whose roots are all the pairs of nodes but one.
// Its calls have many terms in common, which the compiler computes once.
LNR_INLINE vf cancel_others(int points, const vf *d, int skipped) {
    vf terms[MOST_PAIRS];
    int count = points / 2 - 1;
    UNROLLED
    for (int i = 0; i < points / 2 - 1; i++) {
        terms[i] = d[2 * i];
    }
    UNROLLED
    for (int pair = points / 2 - 2; pair >= 0; pair--) {
        count -= pair != skipped;
        UNROLLED
        for (int i = 0; i < MOST_PAIRS - 1; i++) {
            if (pair != skipped && i < count) {
                terms[i] = scaled_sum(-square_of(points, pair), terms[i], terms[i + 1]);
            }
        }
    }
    return terms[0];
}

// From a line of inputs to as many points.
LNR_INLINE void to_points(int points, const vf d[MOST], vf values[MOST]) {
    UNROLLED
    for (int end = 0; end < 2; end++) {
        values[end * (points - 1)] =
            scaled_sum(-square_of(points, 0), cancel_others(points, d + end, 0),
                       cancel_others(points, d + end + 2, 0));
    }
    UNROLLED
    for (int pair = 0; pair < points / 2 - 1; pair++) {
        vf odd = cancel_others(points, d + 1, pair), even = cancel_others(points, d + 2, pair);
        values[2 * pair + 1] = scaled_sum(node_of(points, pair), odd, even);
        values[2 * pair + 2] = scaled_sum(-node_of(points, pair), odd, even);
    }
}

LNR_INLINE vf load_pixel(const lnr_winograd_tile tile, const float *x, int i, int j, bool whole,
                         int64_t part) {
    const lnr_winograd_side down = tile.down, across = tile.across;
    if (whole) {
        return vf_load_part(x + i * down.stride + j * across.stride, part);
    }
    if (i < down.begin || i >= down.end || j < across.begin || j >= across.end) {
        return vf_zero();
    }
    return vf_load_part(x + (i - down.begin) * down.stride + (j - across.begin) * across.stride,
                        part);
}

LNR_INLINE void transform_input(const lnr_winograd_tile tile, const float *x, float *points,
                                int rows, int columns, bool whole, int64_t part) {
    vf half[MOST][MOST], line[MOST], values[MOST];
    for (int j = 0; rows > 1 && j < columns; j++) {
        UNROLLED
        for (int i = 0; i < rows; i++) {
            line[i] = load_pixel(tile, x, i, j, whole, part);
        }
        to_points(columns, line, values);
        UNROLLED
        for (int i = 0; i < rows; i++) {
            half[i][j] = values[i];
        }
    }
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int j = 0; j < columns; j++) {
            line[j] = rows > 1 ? half[i][j] : load_pixel(tile, x, 0, j, whole, part);
        }
        to_points(columns, line, values);
        UNROLLED
        for (int j = 0; j < columns; j++) {
            vf_store_part(points + (i * columns + j) * tile.point_stride, values[j], part);
        }
    }
}

LNR_INLINE void input_of_shape(const lnr_winograd_tile tile, const float *x, float *points,
                               int rows, int columns) {
    int64_t done = 0;
    if (tile.down.end - tile.down.begin == rows && tile.across.end - tile.across.begin == columns) {
        for (; done + LANES <= tile.channels; done += LANES) {
            transform_input(tile, x + done, points + done, rows, columns, true, LANES);
        }
    }
    EACH_VECTOR(at, part, tile.channels - done, {
        transform_input(tile, x + done + at, points + done + at, rows, columns, false, part);
    });
}

void UKERNEL(winograd_input)(const lnr_winograd_tile *tile, const float *x, float *points) {
    WITH_SHAPE(input_of_shape, tile, x, points);
}

// Outputs -----------------------------------------------------------------------------------------

// Output `index` of a line of `size`, from its points.
LNR_INLINE vf from_points(int points, int size, const vf m[MOST], int index) {
    vf sum = m[0];
    UNROLLED
    for (int pair = 0; pair < points / 2 - 1; pair++) {
        float power = 1;
        UNROLLED
        for (int i = 0; i < index; i++) {
            power *= node_of(points, pair);
        }
        vf both = scaled_sum(index % 2 ? -1 : 1, m[2 * pair + 2], m[2 * pair + 1]);
        sum = index > 0 && pair == 0 ? vf_mul(vf_set(power), both) : scaled_sum(power, both, sum);
    }
    return index > 0 && index == size - 1 ? vf_add(sum, m[points - 1]) : sum;
}

LNR_INLINE void transform_output(const lnr_winograd_tile tile, const float *points, float *y,
                                 const lnr_finish *finish, int rows, int columns, int64_t channel,
                                 int64_t part) {
    vf half[MOST][MOST], line[MOST];
    points += channel;
    for (int j = 0; rows > 1 && j < columns; j++) {
        UNROLLED
        for (int i = 0; i < rows; i++) {
            line[i] = vf_load_part(points + (i * columns + j) * tile.point_stride, part);
        }
        UNROLLED
        for (int i = 0; i < rows - 2; i++) {
            half[i][j] = from_points(columns, tile.down.size, line, i);
        }
    }
    for (int i = 0; i < (rows > 1 ? tile.down.end : 1); i++) {
        UNROLLED
        for (int j = 0; j < columns; j++) {
            line[j] = rows > 1 ? half[i][j] : vf_load_part(points + j * tile.point_stride, part);
        }
        UNROLLED
        for (int j = 0; j < columns - 2; j++) {
            if (j < tile.across.end) {
                int64_t offset = i * tile.down.stride + j * tile.across.stride + channel;
                vf sum = from_points(columns, tile.across.size, line, j);
                vf_store_part(y + offset, vf_finish(finish, sum, channel, offset, part), part);
            }
        }
    }
}

LNR_INLINE void output_of_shape(const lnr_winograd_tile tile, const float *points, float *y,
                                const lnr_finish finish, int rows, int columns) {
    EACH_VECTOR(channel, part, tile.channels,
                { transform_output(tile, points, y, &finish, rows, columns, channel, part); });
}

void UKERNEL(winograd_output)(const lnr_winograd_tile *tile, const float *points, float *y,
                              const lnr_finish *finish) {
    WITH_SHAPE(output_of_shape, tile, points, y, *finish);
}
