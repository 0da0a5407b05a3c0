// Depthwise convolution and pooling on small integers, over windows of every kind.

#include "operands.h"

typedef struct sweep_case {
    lnr_sweep sweep;
    matrix x, y; // A row of `y` is a pixel.
} sweep_case;

// The padding may be so wide that a window misses the image.
static sweep_case draw_case(const char *name, int channels) {
    const int rows = draw(0, 7) ? draw(1, 3) : 0, width = draw(1, 24);
    const int kernel = draw(0, 2) ? 2 * draw(1, 3) + 1 : draw(1, 8);
    const int stride = draw(0, 3) ? draw(1, 2) : 3;
    const int dilation = draw(0, 2) ? 1 : draw(2, 3), reach = (kernel - 1) * dilation + 1;
    const int most = draw(0, 2) ? reach / 2 : reach;
    const int pad = draw(0, most), padded = pad + width + draw(0, most);
    const int output_width = (int)lnr_max(padded - reach, 0) / stride + 1;
    begin_case("%s of %d x %d x %d to %d, kernel %d, stride %d, dilation %d, pad %d", name, rows,
               width, channels, output_width, kernel, stride, dilation, pad);
    matrix x = integers(rows, width * channels, draw_stride(width * channels));
    matrix y = blank(output_width, channels, channels);
    return (sweep_case){{x.data, rows, x.stride, channels, width, output_width, kernel, stride,
                         dilation, pad, y.data},
                        x,
                        y};
}

// Folds the taps inside the image, each times its weight if there are any.
static double fold_window(const lnr_sweep *sweep, lnr_binary_kind kind, const float *weights,
                          int at, int channel) {
    double result = kind == LNR_BINARY_MAX ? -INFINITY : 0;
    for (int row = 0; row < sweep->rows; row++) {
        for (int tap = 0; tap < sweep->kernel; tap++) {
            int64_t column = at * sweep->stride + tap * sweep->dilation - sweep->pad;
            if (column >= 0 && column < sweep->width) {
                double x = sweep->x[row * sweep->row_stride + column * sweep->channels + channel];
                int64_t index = (row * sweep->kernel + tap) * sweep->channels + channel;
                result = combined(kind, result, weights ? x * weights[index] : x);
            }
        }
    }
    return result;
}

static void check_depthwise(int channels) {
    const sweep_case drawn = draw_case("depthwise", channels);
    const float *weights =
        integers(drawn.x.rows * (int)drawn.sweep.kernel, channels, channels).data;
    const lnr_finish finish = draw_finish(drawn.y, channels);
    set->depthwise(&drawn.sweep, weights, &finish);
    for (int at = 0; at < drawn.y.rows; at++) {
        for (int channel = 0; channel < channels; channel++) {
            double sum = fold_window(&drawn.sweep, LNR_BINARY_ADD, weights, at, channel);
            double expected = finished(&finish, sum, channel, at * channels + channel);
            check_element(drawn.y, at, channel, expected, EXACT);
        }
    }
}

static void check_pool(lnr_binary_kind kind, int channels) {
    sweep_case drawn = draw_case(kind == LNR_BINARY_MAX ? "maximum" : "sum", channels);
    if (drawn.x.rows) {
        plant(drawn.x, NAN);
        plant(drawn.x, -INFINITY);
    }
    const matrix before = integers(drawn.y.rows, channels, channels);
    drawn.sweep.accumulate = draw(0, 1);
    if (drawn.sweep.accumulate) {
        memcpy(drawn.y.data, before.data, (size_t)span_of(before) * sizeof(float));
    }
    set->pool(&drawn.sweep, kind);
    for (int at = 0; at < drawn.y.rows; at++) {
        for (int channel = 0; channel < channels; channel++) {
            double expected = fold_window(&drawn.sweep, kind, NULL, at, channel);
            if (drawn.sweep.accumulate) {
                expected = combined(kind, expected, before.data[at * channels + channel]);
            }
            check_element(drawn.y, at, channel, expected, EXACT);
        }
    }
}

static void test_depthwise(void) {
    for (int trial = 0; trial < 3000; trial++) {
        check_depthwise(1 + trial % longest());
    }
}

static void test_pool(void) {
    for (int trial = 0; trial < 300; trial++) {
        check_pool(LNR_BINARY_MAX, 1 + trial % longest());
        check_pool(LNR_BINARY_ADD, 1 + trial % longest());
    }
}

static void test_add_rows(void) {
    for (int trial = 0; trial < 300; trial++) {
        const int rows = draw(1, 5), columns = 1 + trial % longest();
        begin_case("%d rows of %d", rows, columns);
        const matrix x = integers(rows, columns, draw_stride(columns));
        const matrix before = integers(rows, columns, draw_stride(columns)), y = copy_of(before);
        const float *weights = draw(0, 1) ? integers(1, columns, columns).data : NULL;
        set->add_rows(x.data, x.stride, weights, y.data, y.stride, rows, columns);
        for (int row = 0; row < rows; row++) {
            for (int i = 0; i < columns; i++) {
                double term = x.data[row * x.stride + i] * (weights ? weights[i] : 1);
                check_element(y, row, i, before.data[row * y.stride + i] + term, EXACT);
            }
        }
        check_gaps(y);
    }
}

int main(void) {
    begin_tests();
    SWEEP_KERNELS(TEST)
    return check_finish();
}
