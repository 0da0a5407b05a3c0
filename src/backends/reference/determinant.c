// Det, by Gaussian elimination with partial pivoting.

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "base/memory.h"

// Brings the row with the largest entry in column k up to row k. Returns whether that moved any. A
// NaN counts as largest, so that a column of zeros does not hide it.
static bool raise_pivot(double *matrix, int64_t size, int64_t k) {
    double *top = matrix + k * size, *best = top;
    for (double *row = top + size; row < matrix + size * size; row += size) {
        best = fabs(row[k]) > fabs(best[k]) || isnan(row[k]) ? row : best;
    }
    for (int64_t column = k; column < size; column++) {
        double lowered = top[column];
        top[column] = best[column];
        best[column] = lowered;
    }
    return best != top;
}

static void eliminate(double *matrix, int64_t size, int64_t k) {
    const double *top = matrix + k * size;
    for (double *row = matrix + (k + 1) * size; row < matrix + size * size; row += size) {
        double factor = row[k] / top[k];
        for (int64_t column = k + 1; column < size; column++) {
            row[column] -= factor * top[column];
        }
    }
}

// The exponent is kept apart, since the pivots' product may overflow on its way to a modest result.
static double determinant(double *matrix, int64_t size) {
    double fraction = 1;
    long exponent = 0;
    for (int64_t k = 0; k < size; k++) {
        double sign = raise_pivot(matrix, size, k) ? -1 : 1, pivot = matrix[k * size + k];
        if (pivot != 0) {
            eliminate(matrix, size, k);
        }
        int gained = 0;
        fraction = frexp(fraction * sign * pivot, &gained);
        exponent += isfinite(fraction) ? gained : 0;
    }
    return scalbln(fraction, exponent);
}

static lnr_status *run_determinant(const lnr_call *call) {
    const lnr_view *x = call->inputs[0], *y = call->outputs[0];
    int64_t size = x->shape[y->rank];
    double *matrix = lnr_lane_allocate(size * size);
    if (!matrix) {
        return lnr_out_of_memory();
    }
    for (int64_t i = 0, count = lnr_view_count(y); i < count; i++) {
        lnr_lane_load(x, y->rank, i, matrix);
        lnr_store_float(y->dtype, y->data, i, determinant(matrix, size));
    }
    lnr_free(matrix);
    return NULL;
}

const lnr_kernel lnr_reference_determinant_kernels[] = {{"Det", LNR_FLOATS, run_determinant}, {0}};
