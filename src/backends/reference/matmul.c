// Matrix products. Floats are summed in double, and integers wrap as their own type would.

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "backends/reference/rescale.h"
#include "base/memory.h"
#include "ops/operand.h"

// y = activation(alpha * a @ b + beta * c + residual)
typedef struct product {
    int batch_axes;
    int64_t batches, rows, depth, columns;
    lnr_view a, b;           // Matrices, behind the batch axes of y.
    lnr_view a_zero, b_zero; // In their shapes, and without data if nothing is to be subtracted.
    lnr_view c;              // In the shape of y. It has no data if it adds nothing.
    const lnr_view *residual, *y;
    double alpha, beta;
    lnr_activation activation;
} product;

// The operand as matrices, stretched over the batch axes of y. A vector becomes a row.
static lnr_view matrices_of(const lnr_view *operand, bool transpose, const lnr_view *y,
                            int batch_axes) {
    lnr_view target = *y;
    target.rank = batch_axes + 2;
    target.shape[batch_axes] = operand->rank > 1 ? operand->shape[operand->rank - 2] : 1;
    target.shape[batch_axes + 1] = operand->shape[operand->rank - 1];
    lnr_view matrices = lnr_view_broadcast(operand, &target);
    return transpose ? lnr_view_move_axis(&matrices, batch_axes, batch_axes + 1) : matrices;
}

// A zero point, stretched over its operand's matrices. A vector lies along A's rows or B's columns.
static lnr_view zero_points_of(const lnr_view *zero, const lnr_view *matrices, bool of_rows) {
    if (!zero) {
        return (lnr_view){0};
    }
    lnr_view placed = of_rows && zero->rank == 1
                          ? lnr_lane_reshape(zero, 2, (int64_t[]){zero->shape[0], 1})
                          : *zero;
    return lnr_view_broadcast(&placed, matrices);
}

static double factor(const lnr_node *node, const char *name) {
    return lnr_node_attribute(node, name) ? lnr_node_float(node, name) : 1;
}

static product product_of(const lnr_call *call) {
    const lnr_node *node = call->node;
    const lnr_view *a = call->inputs[0], *b = call->inputs[1], *y = call->outputs[0];
    int axes = (int)lnr_max(0, lnr_max(a->rank, b->rank) - 2);
    product p = {
        .batch_axes = axes,
        .batches = lnr_view_span(y, 0, axes),
        .a = matrices_of(a, a->rank > 1 && lnr_node_int(node, "transA"), y, axes),
        .b = matrices_of(b, b->rank == 1 || lnr_node_int(node, "transB"), y, axes),
        .y = y,
        .alpha = factor(node, "alpha"),
        .beta = factor(node, "beta"),
    };
    p.rows = p.a.shape[axes];
    p.depth = p.b.shape[axes];
    p.columns = p.b.shape[axes + 1];
    if (lnr_node_is(node, "MatMulInteger")) {
        p.a_zero = zero_points_of(call->inputs[LNR_FIRST_ZERO_POINT], &p.a, true);
        p.b_zero = zero_points_of(call->inputs[LNR_SECOND_ZERO_POINT], &p.b, false);
    } else if (lnr_is_integer_layer(node)) {
        p.a_zero = zero_points_of(call->inputs[LNR_X_ZERO_INPUT], &p.a, true);
        p.b_zero = zero_points_of(call->inputs[LNR_W_ZERO_INPUT], &p.b, false);
    } else if (lnr_node_input(node, 2) && p.beta != 0) {
        p.c = lnr_view_broadcast(call->inputs[2], y);
    }
    if (lnr_node_is(node, "lanner.MatMul")) {
        p.residual = call->inputs[LNR_RESIDUAL_INPUT];
        p.activation = lnr_fused_activation(node);
    }
    return p;
}

// Floats ------------------------------------------------------------------------------------------

static void finish_float(const product *p, int64_t index, double sum) {
    lnr_dtype dtype = p->y->dtype;
    double value = p->alpha * sum;
    if (p->c.data) {
        value +=
            p->beta * lnr_load_float(dtype, p->c.data, lnr_view_offset(&p->c, p->c.rank, index));
    }
    if (p->residual) {
        value += lnr_load_float(dtype, p->residual->data, index);
    }
    lnr_store_float(dtype, p->y->data, index, lnr_reference_activate(p->activation, value));
}

static void multiply_row(const product *p, const double *restrict a, const double *restrict b,
                         double *restrict sums) {
    memset(sums, 0, (size_t)p->columns * sizeof *sums);
    for (int64_t k = 0; k < p->depth; k++, b += p->columns) {
        for (int64_t column = 0; column < p->columns; column++) {
            sums[column] += a[k] * b[column];
        }
    }
}

static lnr_status *run_floats(const lnr_call *call) {
    product p = product_of(call);
    double *a = lnr_lane_allocate(p.depth + p.columns + p.depth * p.columns);
    if (!a) {
        return lnr_out_of_memory();
    }
    double *sums = a + p.depth, *b = sums + p.columns;
    for (int64_t batch = 0; batch < p.batches; batch++) {
        if (batch == 0 || call->inputs[1]->rank > 2) {
            lnr_lane_load(&p.b, p.batch_axes, batch, b);
        }
        for (int64_t row = batch * p.rows; row < (batch + 1) * p.rows; row++) {
            lnr_lane_load(&p.a, p.batch_axes + 1, row, a);
            multiply_row(&p, a, b, sums);
            for (int64_t column = 0; column < p.columns; column++) {
                finish_float(&p, row * p.columns + column, sums[column]);
            }
        }
    }
    lnr_free(a);
    return NULL;
}

// Integers ----------------------------------------------------------------------------------------

static bool is_whole(double factor) {
    return fabs(factor) < 0x1p63 && factor == trunc(factor);
}

static double value_of(lnr_dtype dtype, uint64_t bits) {
    return lnr_dtype_in(dtype, LNR_SIGNED) ? (double)(int64_t)bits : (double)bits;
}

// Exact, unless Gemm's factors are fractions.
static void finish_integer(const product *p, int64_t index, uint64_t sum) {
    lnr_dtype dtype = p->y->dtype;
    double beta = p->c.data ? p->beta : 0;
    uint64_t c = 0;
    if (p->c.data) {
        c = (uint64_t)lnr_load_int(dtype, p->c.data, lnr_view_offset(&p->c, p->c.rank, index));
    }
    if (is_whole(p->alpha) && is_whole(beta)) {
        uint64_t value = (uint64_t)(int64_t)p->alpha * sum + (uint64_t)(int64_t)beta * c;
        lnr_store_int(dtype, p->y->data, index, (int64_t)value);
    } else {
        double value = p->alpha * value_of(dtype, sum) + beta * value_of(dtype, c);
        lnr_store_float(dtype, p->y->data, index, value);
    }
}

// A row or a column of a matrix. One without data holds zeros.
typedef struct line {
    const lnr_view *view;
    int64_t offset, stride;
} line;

// The line that runs along `axis`, at `position` on the matrix's other axis.
static line line_of(const product *p, const lnr_view *view, int64_t batch, int axis,
                    int64_t position) {
    if (!view->data) {
        return (line){view};
    }
    const int64_t *strides = view->strides + p->batch_axes;
    int64_t matrix = lnr_view_offset(view, p->batch_axes, batch);
    return (line){view, matrix + position * strides[1 - axis], strides[axis]};
}

static uint64_t element_of(line along, int64_t index) {
    const lnr_view *view = along.view;
    return view->data ? (uint64_t)lnr_load_int(view->dtype, view->data,
                                               along.offset + index * along.stride)
                      : 0;
}

static lnr_status *run_integers(const lnr_call *call) {
    product p = product_of(call);
    lnr_rescaler rescaler =
        lnr_is_integer_layer(call->node) ? lnr_rescaler_of(call) : (lnr_rescaler){0};
    for (int64_t row = 0; row < p.batches * p.rows; row++) {
        int64_t batch = row / p.rows;
        line a = line_of(&p, &p.a, batch, 1, row % p.rows);
        line a_zero = line_of(&p, &p.a_zero, batch, 1, row % p.rows);
        for (int64_t column = 0; column < p.columns; column++) {
            line b = line_of(&p, &p.b, batch, 0, column);
            line b_zero = line_of(&p, &p.b_zero, batch, 0, column);
            uint64_t sum = 0;
            for (int64_t k = 0; k < p.depth; k++) {
                sum += (element_of(a, k) - element_of(a_zero, k)) *
                       (element_of(b, k) - element_of(b_zero, k));
            }
            if (rescaler.call) {
                lnr_rescale(&rescaler, row * p.columns + column, sum);
            } else {
                finish_integer(&p, row * p.columns + column, sum);
            }
        }
    }
    return NULL;
}

const lnr_kernel lnr_reference_matmul_kernels[] = {
    {"MatMul", LNR_FLOATS, run_floats},
    {"MatMul", LNR_INTEGERS, run_integers},
    {"Gemm", LNR_FLOATS, run_floats},
    {"Gemm", LNR_INTEGERS, run_integers},
    {"MatMulInteger", LNR_ONLY(LNR_INT32), run_integers},
    {"lanner.MatMul", LNR_FLOATS, run_floats},
    {"lanner.IntegerMatMul", LNR_NUMBERS, run_integers},
    {0},
};
