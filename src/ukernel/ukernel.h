// Micro-kernels: inner loops on raw float32 pointers. Each is written once, in kernels/, and
// compiled for every instruction set.
//
// Sizes are at least 1, and strides are in floats. No kernel needs aligned pointers, touches memory
// outside its operands, or lets a result depend on where in a call's range it falls, so work can
// be cut up in any way.

#ifndef LNR_UKERNEL_UKERNEL_H
#define LNR_UKERNEL_UKERNEL_H

#include "base/status.h"

// How a sum of products ends: clamp(alpha * sum + bias + residual, low, high).
typedef struct lnr_finish {
    float alpha, low, high;
    const float *bias;     // One for each column or channel, or NULL.
    const float *residual; // Laid out like the result, or NULL.
} lnr_finish;

// C = A @ B, for a strip of columns. A row of A is `segments` runs of `run` floats, each at an
// offset from the row's pointer, which lets a convolution read its input in place.
typedef struct lnr_strip {
    int64_t rows, columns;
    const float *const *a;
    const int64_t *offsets;
    int64_t segments, run;
    const float *b; // Its rows can be read up to a whole number of vectors.
    int64_t b_stride;
    float *c;
    int64_t c_stride;
    bool accumulate;          // What is in C is added to the sums.
    const lnr_finish *finish; // Only here may it be NULL, to store the sums as they are.
    uintptr_t upcoming;       // Memory to bring into the cache meanwhile,
    int64_t upcoming_bytes;   // usually the next strip's B.
} lnr_strip;

// c = a @ B for one row.
typedef struct lnr_row_product {
    int64_t columns, depth;
    const float *a, *b;
    int64_t b_stride;
    int64_t panel_stride; // Between the starts of two panels of B.
    float *c;
    const lnr_finish *finish; // Never NULL, and its residual is not `c`.
} lnr_row_product;

// One row of the output of a window that slides over an image with its channels last.
typedef struct lnr_sweep {
    const float *x; // The first row of the image that the window touches.
    int64_t rows;   // That it touches: perhaps none.
    int64_t row_stride;
    int64_t channels, width, output_width;
    int64_t kernel, stride, dilation, pad; // Along the row.
    float *y;
    bool accumulate; // A pool starts from what is in `y`.

    // For a depthwise sweep over a ring: the rows from this one on lie so many floats further back.
    int64_t wrapped_row, ring_size;
} lnr_sweep;

// The most points along a Winograd tile that is a line, and along one that is a square.
#define LNR_WINOGRAD_MOST_POINTS 8
#define LNR_WINOGRAD_MOST_SQUARE 6

typedef struct lnr_winograd_side {
    int points;     // An even number from 4, or else 1 down a tile that is a line.
    int size;       // The outputs that they give: from 2 to points - 2, or else 1.
    int begin, end; // The inputs, outputs or taps that exist. Only inputs may begin past 0.
    int64_t stride; // Between them.
} lnr_winograd_side;

// One tile of a Winograd convolution. In the transformed domain, the `channels` floats of each
// point lie `point_stride` apart.
typedef struct lnr_winograd_tile {
    lnr_winograd_side down, across;
    int64_t channels, point_stride;
} lnr_winograd_tile;

typedef enum lnr_unary_kind {
    LNR_UNARY_CLIP,
    LNR_UNARY_LEAKY_RELU,
    LNR_UNARY_ELU,
    LNR_UNARY_SIGMOID,
    LNR_UNARY_HARD_SIGMOID,
    LNR_UNARY_HARD_SWISH,
    LNR_UNARY_SWISH,
    LNR_UNARY_TANH,
    LNR_UNARY_GELU,
    LNR_UNARY_GELU_TANH,
    LNR_UNARY_ABS,
    LNR_UNARY_NEG,
    LNR_UNARY_SQRT,
    LNR_UNARY_RECIPROCAL,
    LNR_UNARY_SQUARE,
    LNR_UNARY_CUBE,
    LNR_UNARY_EXP,
    LNR_UNARY_LOG,
    LNR_UNARY_ERF,
    LNR_UNARY_SIN,
    LNR_UNARY_COS,
    LNR_UNARY_ATAN,
    LNR_UNARY_SIGN,
    LNR_UNARY_SELU,
    LNR_UNARY_SOFTSIGN,
    LNR_UNARY_SOFTPLUS,
    LNR_UNARY_MISH,
    LNR_UNARY_ROUND,
    LNR_UNARY_FLOOR,
    LNR_UNARY_CEIL,
    LNR_UNARY_KINDS,
} lnr_unary_kind;

// `alpha` and `beta` are as in ONNX; for a clip, they are the bounds, and for Selu, `beta` is
// gamma.
typedef struct lnr_unary {
    lnr_unary_kind kind;
    float alpha, beta;
} lnr_unary;

// A maximum or minimum with a NaN is NaN.
typedef enum lnr_binary_kind {
    LNR_BINARY_ADD,
    LNR_BINARY_MAX,
    LNR_BINARY_MIN,
    LNR_BINARY_SUB,
    LNR_BINARY_MUL,
    LNR_BINARY_DIV,
    LNR_BINARY_PRELU,
    LNR_BINARY_KINDS,
} lnr_binary_kind;

// A matrix whose rows are either dense or one repeated element.
typedef struct lnr_rows {
    const float *data;
    int64_t stride;
    bool repeats;
} lnr_rows;

// y = (x - mean) / sqrt(variance + epsilon) * scale + bias, over each row.
typedef struct lnr_norm {
    bool centered; // If not, the mean is taken to be zero.
    float epsilon;
    const float *scale, *bias; // The bias may be NULL.
    bool uniform;              // They are one float each, not one for each element.
} lnr_norm;

// How a query's products with the keys become scores: softcap * tanh(scale * x / softcap) + bias.
typedef struct lnr_scoring {
    float scale;
    float softcap;     // Unless it is positive, the scaled product is taken as it is.
    const float *bias; // Or NULL.
    float hides_below; // A bias that is less takes the place of the score, even of a NaN.
} lnr_scoring;

#define LNR_MAX_BLENDED 4

// y = the sum of weights[i] * x[i], which is 0 if there are no terms. `y` may be one of them.
typedef struct lnr_blend {
    int terms;
    const float *x[LNR_MAX_BLENDED];
    float weights[LNR_MAX_BLENDED];
    int64_t count;
    float *y;
} lnr_blend;

// The one list of micro-kernels, as X(name, parameters).
// clang-format off
#define LNR_UKERNELS(X)                                                                            \
    /* For at most `panel_width` columns. */                                                       \
    X(gemm, const lnr_strip *strip)                                                                \
    /* For B in panels of `panel_width` columns. It sums in the same order as gemm. */             \
    X(gemv, const lnr_row_product *product)                                                        \
    /* For B transposed: `b_stride` lies between its columns, and there are no panels. */          \
    X(dots, const lnr_row_product *product)                                                        \
    /* y[j][i] = x[i][j], bit for bit. */                                                          \
    X(transpose, const lnr_loose_float *x, int64_t x_stride, float *y, int64_t y_stride,           \
      int64_t rows, int64_t columns)                                                               \
    /* The weights are [row][tap][channel], from the first row that the window touches. */         \
    X(depthwise, const lnr_sweep *sweep, const float *weights, const lnr_finish *finish)           \
    /* The maximum or the sum of the taps inside the image. */                                     \
    X(pool, const lnr_sweep *sweep, lnr_binary_kind kind)                                          \
    /* y += x, times a weight for each column if there are any. */                                 \
    X(add_rows, const float *x, int64_t x_stride, const float *weights, float *y,                  \
      int64_t y_stride, int64_t rows, int64_t columns)                                             \
    X(blend, const lnr_blend *blend)                                                               \
    /* Each column's mean less its first element, and its sum of squares about the mean. */        \
    X(column_moments, const float *x, int64_t rows, int64_t columns, float *means,                 \
      float *squares)                                                                              \
    /* For `depth` filters, whose points follow one another. The channels are whole vectors. */    \
    X(winograd_weights, const lnr_winograd_tile *tile, const float *taps, int64_t depth,           \
      int64_t depth_stride, float *points)                                                         \
    /* `x` is the first pixel that exists. */                                                      \
    X(winograd_input, const lnr_winograd_tile *tile, const float *x, float *points)                \
    /* `alpha` is 1. */                                                                            \
    X(winograd_output, const lnr_winograd_tile *tile, const float *points, float *y,               \
      const lnr_finish *finish)                                                                    \
    /* Like unary, but in place, and it may be out by 3e-7 times the larger of 1 and |x|. */       \
    X(activate, lnr_unary function, float *x, int64_t count)                                       \
    /* `y` may be `x`, here and in those that follow. */                                           \
    X(unary, lnr_unary function, const float *x, float *y, int64_t count)                          \
    X(binary, lnr_binary_kind kind, lnr_rows a, lnr_rows b, float *y, int64_t rows,                \
      int64_t columns)                                                                             \
    /* y = clip(a * b + c), with the product rounded. */                                           \
    X(affine, const lnr_rows operands[3], lnr_unary clip, float *y, int64_t rows, int64_t columns) \
    X(normalize, const lnr_norm *norm, const float *x, float *y, int64_t rows, int64_t count)      \
    /* y = (x - center) * factor + shift, and `scalings` is a row of each of those three. */       \
    X(rescale_columns, const float *x, const float *scalings, float *y, int64_t rows,              \
      int64_t columns)                                                                             \
    X(softmax_rows, bool logarithm, const float *x, float *y, int64_t rows, int64_t count)         \
    X(softmax_columns, const float *x, float *y, int64_t rows, int64_t columns, int64_t stride)    \
    /* In place. The largest score may pass over a NaN. */                                         \
    X(score_keys, const lnr_scoring *scoring, float *x, int64_t count, float *largest)             \
    /* In place, e^(x - shift), where no x is above `shift`. */                                    \
    X(weigh_keys, float *x, int64_t count, float shift, float *total)                              \
    /* For a sum, a maximum or a minimum. */                                                       \
    X(reduce_row, lnr_binary_kind kind, const float *x, float *y, int64_t count)                   \
    /* The same, in order within each `piece` of rows, and then from piece to piece. */            \
    X(reduce_columns, lnr_binary_kind kind, const float *x, float *y, int64_t rows,                \
      int64_t columns, int64_t stride, int64_t piece)
// clang-format on

// The micro-kernels of one instruction set.
typedef struct lnr_ukernels {
    int lanes;       // The floats in a vector.
    int tile_rows;   // Of gemm's tile, which has all of a strip's columns.
    int panel_width; // The most columns in a strip.
#define LNR_MEMBER(name, ...) void (*name)(__VA_ARGS__);
    LNR_UKERNELS(LNR_MEMBER)
#undef LNR_MEMBER
} lnr_ukernels;

#endif
