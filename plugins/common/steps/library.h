// A vendor's library, as the kernels in this folder see it: some fifty primitives, each of which is
// one call. The kernels spell every node out as a few such steps. A plug-in defines the four
// functions at the end, and takes `step_kernels` for its table.
//
// No tensor of a step is empty or has more than MOST_STEP_AXES axes, and its result overlaps none
// of its operands. Unless it says otherwise, all have the result's type: float32 or float16.

#ifndef PLUGINS_STEPS_LIBRARY_H
#define PLUGINS_STEPS_LIBRARY_H

#ifdef __cplusplus
extern "C" {
#endif

#include "common.h"

enum { MOST_STEP_AXES = 8, MOST_OPERANDS = 5 };

// clang-format off
typedef enum primitive {
    // Functions of each element of a vector, as ONNX defines them.
    ABS, LOG, ERF, SIN, COS, TAN, ASIN, ACOS, ATAN, SINH, COSH, ASINH, ACOSH, ATANH,
    RELU, SIGMOID, TANH, GELU, GELU_TANH, SILU, HARD_SWISH,
    LEAKY_RELU,   // With the slope `alpha`.
    AFFINE,       // alpha * x + beta.
    CLIP,         // Between alpha and beta.
    CAST,         // From the other of the two types.
    FILL,         // With `alpha`, which is 0, 1, NaN or minus infinity. It has no operand.
    SELECT,       // Of three vectors, the first of bools.

    // Of two operands of the result's rank, which broadcast. The comparisons give bools.
    ADD, SUB, MUL, DIV, POW, MAX, MIN,
    EQUAL, LESS, LESS_OR_EQUAL, GREATER, GREATER_OR_EQUAL,

    COPY,         // Either side may have gaps. All strides are positive.
    TRANSPOSE,    // Axis i of the result is `axes[i]` of the operand.
    FLIP,         // Along the first `axis_count` of `axes`.
    EXPAND,       // Stretches axes of size 1. It takes bools too.

    // Along the middle of three axes.
    GATHER,       // By a vector of int32 positions, all in range.
    SOFTMAX, REDUCE_MEAN, REDUCE_MAX,
    LINEAR,       // Resizes, between the centres of elements, or with `aligns_corners` their ends.

    // Of a matrix, with float32 vectors for its columns and `alpha` for epsilon.
    BATCH_NORM,   // The scale, the bias, the mean and the variance.
    LAYER_NORM,   // The scale and the bias. The next two are room for a float32 for each row.

    PRODUCT,      // `alpha` times the products of two equally long stacks of matrices.

    // Over 2 or 3 `axis_count` spatial axes, with the channels last, in the weights too.
    CONV, MAX_POOL, AVERAGE_POOL,

    PRIMITIVE_COUNT
} primitive;
// clang-format on

typedef struct tensor {
    place where;
    lnr_dtype dtype;
    shape dims;
    int64_t strides[MOST_AXES]; // In elements. Only those of COPY can be other than row-major.
} tensor;

typedef struct step {
    primitive what;
    tensor y, x[MOST_OPERANDS];

    float alpha, beta;
    int axes[MOST_AXES], axis_count;
    lnr_window_axis windows[3];
    int64_t groups;
    bool transposes[2], counts_padding, aligns_corners;

    // Set by `library_plan`.
    void *made;
    int64_t workspace_size;
} step;

// Where a step's tensors are during one run.
typedef struct addresses {
    void *y, *x[MOST_OPERANDS], *workspace;
} addresses;

extern const lnr_device_kernel *const step_kernels[];

// Gives NULL if the library has the primitive for the task's node, on operands of that type.
const char *library_refuse(const lnr_task *task, primitive what, lnr_dtype dtype);

// During `resize`: makes the descriptors, and asks for the size of the workspace.
lnr_status *library_plan(const lnr_task *task, step *call);

// Puts a step on the task's stream.
lnr_status *library_run(const lnr_task *task, const step *call, const addresses *at);

// Frees what `library_plan` made, even if that then failed.
void library_forget(void *made);

#ifdef __cplusplus
}
#endif

#endif
