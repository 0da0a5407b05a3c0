// What the kernels of a product share: which part of it a group has, how the image of a convolution
// reads as a matrix, and where the sums go.

#ifndef LNR_BACKENDS_GPU_KERNELS_PRODUCT_CL
#define LNR_BACKENDS_GPU_KERNELS_PRODUCT_CL

#include "divisor.cl"
#include "quad.cl"

// Within one product of the batch.
typedef struct part {
    GLOBAL const real *a, *b;
    destination to;
    GLOBAL float *sums; // If it is not NULL, the sums go here as they are.
    int row, column;    // Of its corner.
    int begin, end;     // Along the depth.
} part;

#define PRODUCT_ARGUMENTS                                                                          \
    BUFFER(a), BUFFER(b), BUFFER(bias), BUFFER(residual), BUFFER(y), BUFFER(sums),                 \
        product_sizes sizes

// Declares a part that is at the start of every buffer.
#define OPEN_PART(name)                                                                            \
    OPEN(const real, a);                                                                           \
    OPEN(const real, b);                                                                           \
    OPEN(const real, bias);                                                                        \
    OPEN(const real, residual);                                                                    \
    OPEN(real, y);                                                                                 \
    OPEN(float, sums);                                                                             \
    part name = {a, b, {bias, residual, y, 0, 0}, sums, 0, 0, 0, 0}

FUNCTION int count_of_results(const product_sizes *s) {
    return s->batches * s->rows * s->columns;
}

FUNCTION void go_to_batch(const product_sizes *s, part *p, int batch) {
#pragma unroll
    for (int axis = PRODUCT_BATCH_AXES - 1; axis >= 0; axis--) {
        if (axis < s->batch_axes) {
            int position = axis > 0 ? batch % s->batch_shape[axis] : batch;
            batch /= s->batch_shape[axis];
            p->a += position * s->a.batch_strides[axis];
            p->b += position * s->b.batch_strides[axis];
            p->to.bias_at += position * s->epilogue.bias.batch_strides[axis];
            p->to.y_at += position * s->epilogue.y.batch_strides[axis];
        }
    }
}

// Neighbouring groups go along the result's shorter side, so that those which run together share
// the larger operand, and it passes through the cache only once.
FUNCTION void go_to_tile(const product_sizes *s, part *p, int rows, int columns) {
    int down = (s->rows - 1) / rows + 1, across = (s->columns - 1) / columns + 1;
    int shorter = min(down, across), tile = GROUP_ID % (down * across);
    p->row = (down < across ? tile % shorter : tile / shorter) * rows;
    p->column = (down < across ? tile / shorter : tile % shorter) * columns;

    int layer = GROUP_ID / (down * across), split = layer % s->splits;
    go_to_batch(s, p, layer / s->splits);
    p->begin = split * s->split_depth;
    p->end = p->begin + min(s->split_depth, s->depth - p->begin);
    p->to.y_at += split * count_of_results(s);
}

// Hands over the square at a row and a column of the part.
FUNCTION void deliver(const product_sizes *s, const part *p, int row, int column, square sums) {
    int rows = s->rows - p->row - row, columns = s->columns - p->column - column;
    if (rows <= 0 || columns <= 0) {
        return;
    }
    const epilogue_settings *e = &s->epilogue;
    destination to = moved(e, p->to, p->row + row, p->column + column);
    if (!p->sums) {
        finish(e, to, rows, columns, sums);
        return;
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if (i < rows) {
            write_floats(p->sums + (to.y_at + i * e->y.row_stride), columns, e->y.aligned,
                         sums.rows[i]);
        }
    }
}

// The square of B at a depth and a column, before `square_of` has put it in rows.
FUNCTION void fetch_b_square(const product_sizes *s, const part *p, int k, int column,
                             quad *quads) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
        int down = s->b.by_columns ? 0 : i;
        quads[i] = fetch(p->b, &s->b, k + down, column + i - down, p->end, s->columns);
    }
}

FUNCTION square square_of(const quad *quads, int by_columns) {
    float4 a = widen(quads[0]), b = widen(quads[1]), c = widen(quads[2]), d = widen(quads[3]);
    square straight = {{a, b, c, d}};
    square turned = {{make_float4(a.x, b.x, c.x, d.x), make_float4(a.y, b.y, c.y, d.y),
                      make_float4(a.z, b.z, c.z, d.z), make_float4(a.w, b.w, c.w, d.w)}};
    if (by_columns) {
        return turned;
    }
    return straight;
}

// An image as a matrix ----------------------------------------------------------------------------

// A position in the image and its index, or a step between two. They wrap, so a position before the
// image's start compares as one beyond its end.
typedef struct spot {
    uint along[CONV_AXES], at;
} spot;

FUNCTION spot spot_at(const conv_window *w, uint image, const uint *along, uint channel) {
    spot found;
    found.at = image;
#pragma unroll
    for (int i = 0; i < CONV_AXES; i++) {
        found.along[i] = along[i];
        found.at = found.at * w->axes[i].input + along[i];
    }
    found.at = found.at * w->channels + channel;
    return found;
}

// Where the window starts for a row of the matrix.
FUNCTION spot corner_of(const conv_window *w, int row) {
    uint along[CONV_AXES];
#pragma unroll
    for (int i = CONV_AXES - 1; i >= 0; i--) {
        uint position = take_remainder(&row, w->axes[i].output);
        along[i] = position * w->axes[i].stride.value - w->axes[i].pad;
    }
    return spot_at(w, row, along, 0);
}

// The step from there to a column.
FUNCTION spot tap_of(const conv_window *w, int k) {
    uint along[CONV_AXES], channel = take_remainder(&k, w->inputs);
#pragma unroll
    for (int i = CONV_AXES - 1; i >= 0; i--) {
        uint tap = i > 0 ? take_remainder(&k, w->axes[i].taps) : k;
        along[i] = tap * w->axes[i].dilation;
    }
    return spot_at(w, 0, along, channel);
}

FUNCTION bool is_inside(const conv_window *w, spot corner, spot tap) {
    bool inside = true;
#pragma unroll
    for (int i = 0; i < CONV_AXES; i++) {
        inside &= corner.along[i] + tap.along[i] < (uint)w->axes[i].input;
    }
    return inside;
}

FUNCTION real gather_one(const product_sizes *s, const part *p, spot corner, int k) {
    spot tap = tap_of(&s->window, k);
    return k < p->end && is_inside(&s->window, corner, tap) ? p->a[corner.at + tap.at] : (real)0;
}

// The quad of A that starts at `k` in the row with this corner.
FUNCTION quad gather(const product_sizes *s, const part *p, spot corner, int k) {
    if (k >= p->end) {
        return NO_QUAD;
    }
    if (!s->a.aligned) {
        return quad_of(gather_one(s, p, corner, k), gather_one(s, p, corner, k + 1),
                       gather_one(s, p, corner, k + 2), gather_one(s, p, corner, k + 3));
    }
    spot tap = tap_of(&s->window, k);
    if (!is_inside(&s->window, corner, tap)) {
        return NO_QUAD;
    }
    return *(GLOBAL const quad *)(p->a + (corner.at + tap.at));
}

#endif
