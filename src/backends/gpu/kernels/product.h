// What the kernels of matrix products and convolutions are told. They move elements in quads: four
// neighbours in a row or a column.

#ifndef LNR_BACKENDS_GPU_KERNELS_PRODUCT_H
#define LNR_BACKENDS_GPU_KERNELS_PRODUCT_H

#include "activation.h"
#include "divisor.h"

#define PRODUCT_BATCH_AXES 8
#define CONV_AXES 3

// The group sizes of the kernels that have one, and the part of the result that a group computes.
#define FINISH_GROUP 128
#define DIRECT_GROUP 128
#define ARRANGE_GROUP 256
#define ARRANGE_SIDE 32
#define FEW_ROWS_GROUP 256
#define BLOCK_ROWS 96
#define BLOCK_COLUMNS 128

typedef struct matrix_layout {
    int row_stride, column_stride;
    int by_columns; // Its quads run down its columns, and not along its rows.
    int aligned;    // Each quad is whole, and can be moved at once.
    int batch_strides[PRODUCT_BATCH_AXES];
} matrix_layout;

// y = activation(alpha * sum + beta * bias + residual), where the residual is laid out as y is.
typedef struct epilogue_settings {
    matrix_layout bias, y;
    float alpha, beta;
    activation_settings activation;
} epilogue_settings;

typedef struct conv_axis {
    int input, dilation, pad;
    divisor output, taps, stride;
} conv_axis;

// A convolution with its channels last. One of fewer axes has leading ones of size 1.
typedef struct conv_window {
    conv_axis axes[CONV_AXES];
    int channels;            // Of the whole input.
    divisor inputs, outputs; // The channels in a group.
} conv_window;

typedef struct product_sizes {
    int batches, rows, depth, columns;
    int batch_axes, batch_shape[PRODUCT_BATCH_AXES];
    matrix_layout a, b; // A is described as its transpose, so the rows of both are the depth.
    epilogue_settings epilogue;

    // The depth is cut into this many parts. Each has a copy of y, in float32, for its sums.
    int splits, split_depth;
    int lanes; // With few rows: the quads of columns that a group takes.

    int gathers; // A is an image, and each of its rows is what the window sees in one place.
    conv_window window;
} product_sizes;

// A convolution that is not a product, or what is left of a transposed one after its product.
typedef struct direct_sizes {
    conv_window window;
    epilogue_settings epilogue;
    int pixels, channels; // Of the whole output.
    int taps;
    divisor groups;
    divisor quads; // Of a pixel's output channels, or if it is transposed, of a group's.
    int aligned;   // Each quad of output channels reads one aligned quad of input channels.
} direct_sizes;

typedef struct arrange_sizes {
    int rows, columns; // Of each matrix, before it is transposed.
} arrange_sizes;

#endif
