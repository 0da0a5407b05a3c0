// Reads the quads of matrices, and finishes and writes those of results.

#ifndef LNR_BACKENDS_GPU_KERNELS_QUAD_CL
#define LNR_BACKENDS_GPU_KERNELS_QUAD_CL

#include "activation.cl"
#include "product.h"

#define ZEROS make_float4(0.0f, 0.0f, 0.0f, 0.0f)

// A quad as memory holds it. A GPU waits for a load only when it first uses the value, so widening
// is a step of its own, which a kernel puts off while it has other work.
#ifdef VARIANT_f16
typedef ulong quad;

FUNCTION quad quad_of(real x, real y, real z, real w) {
    return (quad)x | (quad)y << 16 | (quad)z << 32 | (quad)w << 48;
}

FUNCTION float4 widen(quad q) {
    return make_float4(half_to_float((real)q), half_to_float((real)(q >> 16)),
                       half_to_float((real)(q >> 32)), half_to_float((real)(q >> 48)));
}
#else
typedef float4 quad;
#define quad_of(x, y, z, w) make_float4(x, y, z, w)
#define widen(q) (q)
#endif

#define NO_QUAD quad_of((real)0, (real)0, (real)0, (real)0)

// Four rows of four columns.
typedef struct square {
    float4 rows[4];
} square;

FUNCTION square empty_square(void) {
    square s = {{ZEROS, ZEROS, ZEROS, ZEROS}};
    return s;
}

// Has zeros after the first `count` elements, of which there is at least one.
FUNCTION quad read_quad(GLOBAL const real *p, int stride, int count, int aligned) {
    if (aligned) {
        return *(GLOBAL const quad *)p;
    }
    return quad_of(p[0], count > 1 ? p[stride] : (real)0, count > 2 ? p[2 * stride] : (real)0,
                   count > 3 ? p[3 * stride] : (real)0);
}

FUNCTION int quad_stride(const matrix_layout *layout) {
    return layout->by_columns ? layout->row_stride : layout->column_stride;
}

// The quad that starts at a row and a column of a matrix, which has zeros all around it.
FUNCTION quad fetch(GLOBAL const real *p, const matrix_layout *layout, int row, int column,
                    int rows, int columns) {
    if (row >= rows || column >= columns) {
        return NO_QUAD;
    }
    return read_quad(p + (row * layout->row_stride + column * layout->column_stride),
                     quad_stride(layout), layout->by_columns ? rows - row : columns - column,
                     layout->aligned);
}

FUNCTION float4 read_floats(GLOBAL const float *p, int count, int aligned) {
    if (aligned) {
        return *(GLOBAL const float4 *)p;
    }
    return make_float4(p[0], count > 1 ? p[1] : 0.0f, count > 2 ? p[2] : 0.0f,
                       count > 3 ? p[3] : 0.0f);
}

#define WRITE_SOME(write, p, count, values)                                                        \
    write(p, 0, (values).x);                                                                       \
    if ((count) > 1) {                                                                             \
        write(p, 1, (values).y);                                                                   \
    }                                                                                              \
    if ((count) > 2) {                                                                             \
        write(p, 2, (values).z);                                                                   \
    }                                                                                              \
    if ((count) > 3) {                                                                             \
        write(p, 3, (values).w);                                                                   \
    }
#define ASSIGN(p, i, value) ((p)[i] = (value))

FUNCTION void write_floats(GLOBAL float *p, int count, int aligned, float4 values) {
    if (aligned) {
        *(GLOBAL float4 *)p = values;
    } else {
        WRITE_SOME(ASSIGN, p, count, values)
    }
}

FUNCTION void write_quad(GLOBAL real *p, int count, int aligned, float4 values) {
    if (aligned) {
        store4(p, 0, values);
    } else {
        WRITE_SOME(store, p, count, values)
    }
}

// The epilogue ------------------------------------------------------------------------------------

// The corner of a matrix of results. The bias and the residual may be NULL.
typedef struct destination {
    GLOBAL const real *bias, *residual;
    GLOBAL real *y;
    int bias_at, y_at;
} destination;

FUNCTION destination moved(const epilogue_settings *e, destination to, int row, int column) {
    to.bias_at += row * e->bias.row_stride + column * e->bias.column_stride;
    to.y_at += row * e->y.row_stride + column;
    return to;
}

// Finishes the sums, and writes those that are within the given rows and columns.
FUNCTION void finish(const epilogue_settings *e, destination to, int rows, int columns,
                     square sums) {
    quad bias[4], residual[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        bias[i] = residual[i] = NO_QUAD;
        if (to.bias && i < rows) {
            bias[i] = read_quad(to.bias + (to.bias_at + i * e->bias.row_stride),
                                e->bias.column_stride, columns, e->bias.aligned);
        }
        if (to.residual && i < rows) {
            residual[i] =
                read_quad(to.residual + (to.y_at + i * e->y.row_stride), 1, columns, e->y.aligned);
        }
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        sums.rows[i] = sums.rows[i] * e->alpha + widen(bias[i]) * e->beta + widen(residual[i]);
    }
    // The activations are long, so this stays a loop. An index would push the sums out of their
    // registers, so they move up in turn instead.
#pragma unroll 1
    for (int i = 0; i < min(rows, 4); i++) {
        write_quad(to.y + (to.y_at + i * e->y.row_stride), columns, e->y.aligned,
                   activate4(e->activation, sums.rows[0]));
        sums.rows[0] = sums.rows[1];
        sums.rows[1] = sums.rows[2];
        sums.rows[2] = sums.rows[3];
    }
}

#endif
