// Describes a convolution to cuDNN, as a graph of operations on tensors that have their channels
// last.

#ifndef LNR_BACKENDS_GPU_CUDA_CUDNN_GRAPH_H
#define LNR_BACKENDS_GPU_CUDA_CUDNN_GRAPH_H

#include "backends/gpu/cuda/libraries.h"

// Descriptors -------------------------------------------------------------------------------------

typedef struct lnr_cudnn_attribute {
    unsigned name, type;
    int64_t count;
    const void *values;
} lnr_cudnn_attribute;

// Both take cuDNN's names without their prefixes.
#define LNR_CUDNN_MANY(name, type, count, values)                                                  \
    {LNR_CUDNN_ATTR_##name, LNR_CUDNN_TYPE_##type, count, values}
#define LNR_CUDNN_ONE(name, type, address) LNR_CUDNN_MANY(name, type, 1, address)

// Descriptors that refer to each other, and so are freed together. After a failure it makes no
// more, so only the last one needs to be checked.
typedef struct lnr_cudnn_set {
    const lnr_cudnn *api;
    unsigned result;
    int count;
    void *descriptors[24]; // The largest graph has 17, and its plan adds 2.
} lnr_cudnn_set;

// Adds a finished descriptor to the set and gives it, or else NULL.
#define LNR_CUDNN_DESCRIBE(set, kind, ...)                                                         \
    lnr_cudnn_describe(set, LNR_CUDNN_BACKEND_##kind##_DESCRIPTOR,                                 \
                       (const lnr_cudnn_attribute[]){__VA_ARGS__, {0}})
void *lnr_cudnn_describe(lnr_cudnn_set *set, unsigned kind, const lnr_cudnn_attribute *attributes);

// Frees all but the first `count`, and forgets any failure.
void lnr_cudnn_truncate(lnr_cudnn_set *set, int count);

// Convolutions ------------------------------------------------------------------------------------

#define LNR_CUDNN_MAX_AXES 3

// The shapes have the channels second, as cuDNN wants, though in memory they are last. It tells the
// number of groups from those of the input and the weights.
typedef struct lnr_cudnn_conv {
    lnr_dtype dtype;
    int64_t axes; // 2 or 3.
    int64_t x[2 + LNR_CUDNN_MAX_AXES], w[2 + LNR_CUDNN_MAX_AXES], y[2 + LNR_CUDNN_MAX_AXES];
    int64_t strides[LNR_CUDNN_MAX_AXES], dilations[LNR_CUDNN_MAX_AXES], pads[LNR_CUDNN_MAX_AXES];

    // y = conv(x, w) + residual_scale * residual + bias, and then perhaps ReLU. This is the one
    // fusion that has kernels ready-made, so there is a residual even if its scale is 0.
    bool is_fused, has_relu;
    float residual_scale;
} lnr_cudnn_conv;

// The numbers by which a run gives the tensors their addresses. The last two are only if fused.
enum { LNR_CUDNN_X = 1, LNR_CUDNN_W, LNR_CUDNN_Y, LNR_CUDNN_RESIDUAL, LNR_CUDNN_BIAS };

// Gives the graph of operations, or NULL.
void *lnr_cudnn_describe_conv(lnr_cudnn_set *set, struct cudnnContext *handle,
                              const lnr_cudnn_conv *conv);

#endif
