// Sums, maxima and minima, normalisation and softmax.

#include "operands.h"

enum { LONG_ROW = 10007, LONG_COLUMN = 601 }; // Longer than the pieces that sums go in.

static const lnr_binary_kind folds[] = {LNR_BINARY_ADD, LNR_BINARY_MAX, LNR_BINARY_MIN};

static const bound log_softmax_bound = {4, 2 * FLT_MIN}, norm_bound = {4, 5e-7};

// The scores subtract exactly, which leaves the exponential's error and that of a sum of `count`.
static bound softmax_bound(int count) {
    return (bound){4 + sqrt(count) / 2, 2 * FLT_MIN};
}

// A row or a column.
typedef struct line {
    const float *data;
    int count, stride;
} line;

static line row_of(matrix m, int row) {
    return (line){&AT(m, row, 0), m.columns, 1};
}

static line column_of(matrix m, int column) {
    return (line){m.data + column, m.rows, m.stride};
}

static double folded(lnr_binary_kind kind, line x) {
    double result = x.data[0];
    for (int i = 1; i < x.count; i++) {
        result = combined(kind, result, x.data[i * x.stride]);
    }
    return result;
}

static void shift(matrix x, float offset) {
    for (int i = 0; i < x.rows; i++) {
        for (int j = 0; j < x.columns; j++) {
            AT(x, i, j) += offset;
        }
    }
}

// The values may all have one sign, so that a zero from an unused lane shows, and one may be
// special.
static matrix draw_values(int rows, int columns, int most, float unit) {
    static const float specials[] = {NAN, INFINITY, -INFINITY};
    matrix x = multiples(rows, columns, draw_stride(columns), most, unit);
    shift(x, (float)(draw(-1, 1) * 1024));
    if (draw(0, 2) == 0) {
        plant(x, specials[draw(0, 2)]);
    }
    return x;
}

static void for_each_length(void (*check)(int count)) {
    for (int trial = 0; trial < 8; trial++) {
        for (int count = 1; count <= longest(); count++) {
            check(count);
        }
        check(LONG_ROW);
    }
}

static void for_each_shape(void (*check)(int rows, int columns)) {
    for (int trial = 0; trial < 4; trial++) {
        for (int columns = 1; columns <= longest(); columns++) {
            check(draw(1, 9), columns);
        }
        check(LONG_COLUMN, set->lanes + 1);
    }
}

static void check_reduce_row(int count) {
    for (size_t i = 0; i < LNR_COUNT(folds); i++) {
        begin_case("reduce_row of %d, kind %d", count, folds[i]);
        matrix x = draw_values(1, count, 500, 1), y = blank(1, 1, 1);
        const double expected = folded(folds[i], row_of(x, 0));
        y = draw(0, 1) ? y : (matrix){x.data, 1, 1, 1};
        set->reduce_row(folds[i], x.data, y.data, count);
        check_element(y, 0, 0, expected, EXACT);
    }
}

static void check_reduce_columns(int rows, int columns) {
    for (size_t i = 0; i < LNR_COUNT(folds); i++) {
        begin_case("reduce_columns of %d x %d, kind %d", rows, columns, folds[i]);
        matrix x = draw_values(rows, columns, 500, 1), before = copy_of(x);
        matrix y = draw(0, 1) ? x : blank(1, columns, columns);
        set->reduce_columns(folds[i], x.data, y.data, rows, columns, x.stride, draw(1, 64));
        for (int j = 0; j < columns; j++) {
            check_element(y, 0, j, folded(folds[i], column_of(before, j)), EXACT);
        }
    }
}

// The logarithm of an element's softmax is `x - largest - logarithm`.
typedef struct denominator {
    double largest, logarithm;
} denominator;

static denominator denominator_of(line x) {
    const double largest = folded(LNR_BINARY_MAX, x);
    double ones = 0, rest = 0;
    for (int i = 0; i < x.count; i++) {
        double shifted = x.data[i * x.stride] - largest;
        *(shifted == 0 ? &ones : &rest) += exp(shifted);
    }
    return (denominator){largest, log1p(ones - 1 + rest)};
}

// Scores that lie close together, or so far apart that most terms vanish.
static matrix draw_scores(int rows, int columns) {
    return draw_values(rows, columns, draw(0, 2) ? 64 : 1600, 0.0625F);
}

// Now and then, more rows than go abreast.
static int draw_rows(int count) {
    return count < 64 && !draw(0, 3) ? 19 : draw(1, 2);
}

static matrix dense_copy_of(matrix x) {
    matrix dense = blank(x.rows, x.columns, x.columns);
    for (int i = 0; i < x.rows; i++) {
        memcpy(&AT(dense, i, 0), &AT(x, i, 0), (size_t)x.columns * sizeof(float));
    }
    return dense;
}

static void check_softmax_rows(int count) {
    for (int logarithm = 0; logarithm < 2; logarithm++) {
        const int rows = draw_rows(count);
        begin_case("softmax_rows of %d x %d, logarithm %d", rows, count, logarithm);
        matrix before = draw_scores(rows, count), x = dense_copy_of(before);
        matrix y = draw(0, 1) ? x : blank(rows, count, count);
        set->softmax_rows(logarithm, x.data, y.data, rows, count);
        for (int i = 0; i < rows; i++) {
            const denominator all = denominator_of(row_of(before, i));
            for (int j = 0; j < count; j++) {
                double expected = AT(before, i, j) - all.largest - all.logarithm;
                check_element(y, i, j, logarithm ? expected : exp(expected),
                              logarithm ? log_softmax_bound : softmax_bound(count));
            }
        }
    }
}

static void check_softmax_columns(int rows, int columns) {
    begin_case("softmax_columns of %d x %d", rows, columns);
    matrix x = draw_scores(rows, columns), before = copy_of(x);
    matrix y = draw(0, 1) ? x : blank(rows, columns, x.stride);
    set->softmax_columns(x.data, y.data, rows, columns, x.stride);
    for (int j = 0; j < columns; j++) {
        const denominator all = denominator_of(column_of(before, j));
        for (int i = 0; i < rows; i++) {
            check_element(y, i, j, exp(AT(before, i, j) - all.largest - all.logarithm),
                          softmax_bound(rows));
        }
    }
    check_gaps(y);
}

// The mean may dwarf the spread, and the spread may be nothing.
static void check_normalize(int count) {
    const bool centered = draw(0, 2), uniform = draw(0, 1);
    begin_case("normalize of %d, centered %d, uniform %d", count, centered, uniform);
    const int parameters = uniform ? 1 : count;
    lnr_norm norm = {centered, 1e-5F, fractions(1, parameters, parameters).data, NULL, uniform};
    norm.bias = draw(0, 1) ? fractions(1, parameters, parameters).data : NULL;
    const int rows = draw_rows(count);
    matrix before = draw_values(rows, count, draw(0, 7) ? 1 << 12 : 0, 0x1p-12F);
    matrix x = dense_copy_of(before), y = draw(0, 1) ? x : blank(rows, count, count);
    set->normalize(&norm, x.data, y.data, rows, count);
    for (int i = 0; i < rows; i++) {
        double mean = centered ? folded(LNR_BINARY_ADD, row_of(before, i)) / count : 0, squares = 0;
        for (int j = 0; j < count; j++) {
            squares += (AT(before, i, j) - mean) * (AT(before, i, j) - mean);
        }
        for (int j = 0; j < count; j++) {
            double standard = (AT(before, i, j) - mean) / sqrt(squares / count + norm.epsilon);
            double bias = norm.bias ? norm.bias[j % parameters] : 0;
            check_element(y, i, j, standard * norm.scale[j % parameters] + bias, norm_bound);
        }
    }
}

static void test_reduce_row(void) {
    for_each_length(check_reduce_row);
}

static void test_reduce_columns(void) {
    for_each_shape(check_reduce_columns);
}

static void test_softmax_rows(void) {
    for_each_length(check_softmax_rows);
}

static void test_softmax_columns(void) {
    for_each_shape(check_softmax_columns);
}

static void test_normalize(void) {
    for_each_length(check_normalize);
}

static void test_column_moments(void) {
    for (int columns = 1; columns <= longest(); columns++) {
        const int rows = 1 << draw(0, 3); // So that the mean is exact.
        begin_case("moments of %d x %d", rows, columns);
        const matrix x = integers(rows, columns, columns);
        const matrix means = blank(1, columns, columns), squares = blank(1, columns, columns);
        set->column_moments(x.data, rows, columns, means.data, squares.data);
        for (int j = 0; j < columns; j++) {
            double sum = 0, raw_squares = 0;
            for (int i = j; i < rows * columns; i += columns) {
                sum += x.data[i];
                raw_squares += x.data[i] * x.data[i];
            }
            check_element(means, 0, j, sum / rows - x.data[j], EXACT);
            check_element(squares, 0, j, raw_squares - sum * sum / rows, EXACT);
        }
    }
}

static void test_rescale_columns(void) {
    for (int columns = 1; columns <= longest(); columns++) {
        const int rows = draw(1, 4);
        begin_case("rescaling of %d x %d", rows, columns);
        const matrix x = integers(rows, columns, columns), y = blank(rows, columns, columns);
        const float *centers = integers(3, columns, columns).data;
        const float *factors = centers + columns, *shifts = factors + columns;
        set->rescale_columns(x.data, centers, y.data, rows, columns);
        for (int i = 0; i < rows * columns; i++) {
            const int j = i % columns;
            check_element(y, i / columns, j, (x.data[i] - centers[j]) * factors[j] + shifts[j],
                          EXACT);
        }
    }
}

int main(void) {
    begin_tests();
    REDUCE_KERNELS(TEST)
    return check_finish();
}
