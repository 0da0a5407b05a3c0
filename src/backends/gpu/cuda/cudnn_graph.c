// Describes a convolution to cuDNN, as a graph of operations.

#include "backends/gpu/cuda/cudnn_graph.h"

#include <float.h>

void *lnr_cudnn_describe(lnr_cudnn_set *set, unsigned kind, const lnr_cudnn_attribute *attributes) {
    void *descriptor = NULL;
    if (set->result || (set->result = set->api->descriptor_create(kind, &descriptor))) {
        return NULL;
    }
    set->descriptors[set->count++] = descriptor;
    for (const lnr_cudnn_attribute *each = attributes; each->values && !set->result; each++) {
        set->result = set->api->set(descriptor, each->name, each->type, each->count, each->values);
    }
    set->result = set->result ? set->result : set->api->finalize(descriptor);
    return set->result ? NULL : descriptor;
}

void lnr_cudnn_truncate(lnr_cudnn_set *set, int count) {
    while (set->count > count) {
        set->api->descriptor_destroy(set->descriptors[--set->count]);
    }
    set->result = 0;
}

// Convolutions ------------------------------------------------------------------------------------

// The tensors between operations are "virtual": they have no memory, and are float32.
enum { CONVOLVED = LNR_CUDNN_BIAS + 1, ADDED, BIASED };

static const unsigned float32 = LNR_CUDNN_DATA_FLOAT;
static const float zero = 0, one = 1;

static void *describe_tensor(lnr_cudnn_set *set, const lnr_cudnn_conv *conv, int64_t id,
                             const int64_t *shape) {
    int64_t rank = conv->axes + 2, strides[2 + LNR_CUDNN_MAX_AXES] = {[1] = 1}, stride = shape[1];
    for (int64_t axis = rank - 1; axis >= 2; axis--) {
        strides[axis] = stride;
        stride *= shape[axis];
    }
    strides[0] = stride;
    bool is_virtual = id >= CONVOLVED;
    unsigned type = conv->dtype == LNR_FLOAT16 && !is_virtual ? LNR_CUDNN_DATA_HALF : float32;
    int64_t alignment = LNR_CUDA_OPERAND_ALIGNMENT;
    return LNR_CUDNN_DESCRIBE(set, TENSOR, LNR_CUDNN_ONE(TENSOR_DATA_TYPE, DATA_TYPE, &type),
                              LNR_CUDNN_MANY(TENSOR_DIMENSIONS, INT64, rank, shape),
                              LNR_CUDNN_MANY(TENSOR_STRIDES, INT64, rank, strides),
                              LNR_CUDNN_ONE(TENSOR_UNIQUE_ID, INT64, &id),
                              LNR_CUDNN_ONE(TENSOR_BYTE_ALIGNMENT, INT64, &alignment),
                              LNR_CUDNN_ONE(TENSOR_IS_VIRTUAL, BOOLEAN, &is_virtual));
}

static void *describe_forward(lnr_cudnn_set *set, const lnr_cudnn_conv *conv, void *y) {
    unsigned mode = LNR_CUDNN_CROSS_CORRELATION;
    void *window = LNR_CUDNN_DESCRIBE(
        set, CONVOLUTION, LNR_CUDNN_ONE(CONVOLUTION_COMP_TYPE, DATA_TYPE, &float32),
        LNR_CUDNN_ONE(CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, &mode),
        LNR_CUDNN_ONE(CONVOLUTION_SPATIAL_DIMS, INT64, &conv->axes),
        LNR_CUDNN_MANY(CONVOLUTION_PRE_PADDINGS, INT64, conv->axes, conv->pads),
        LNR_CUDNN_MANY(CONVOLUTION_POST_PADDINGS, INT64, conv->axes, conv->pads),
        LNR_CUDNN_MANY(CONVOLUTION_DILATIONS, INT64, conv->axes, conv->dilations),
        LNR_CUDNN_MANY(CONVOLUTION_FILTER_STRIDES, INT64, conv->axes, conv->strides));
    void *x = describe_tensor(set, conv, LNR_CUDNN_X, conv->x);
    void *w = describe_tensor(set, conv, LNR_CUDNN_W, conv->w);
    return LNR_CUDNN_DESCRIBE(
        set, OPERATION_CONVOLUTION_FORWARD,
        LNR_CUDNN_ONE(OPERATION_CONVOLUTION_FORWARD_X, BACKEND_DESCRIPTOR, &x),
        LNR_CUDNN_ONE(OPERATION_CONVOLUTION_FORWARD_W, BACKEND_DESCRIPTOR, &w),
        LNR_CUDNN_ONE(OPERATION_CONVOLUTION_FORWARD_Y, BACKEND_DESCRIPTOR, &y),
        LNR_CUDNN_ONE(OPERATION_CONVOLUTION_FORWARD_CONV_DESC, BACKEND_DESCRIPTOR, &window),
        LNR_CUDNN_ONE(OPERATION_CONVOLUTION_FORWARD_ALPHA, FLOAT, &one),
        LNR_CUDNN_ONE(OPERATION_CONVOLUTION_FORWARD_BETA, FLOAT, &zero));
}

// y = x + scale * addend
static void *describe_add(lnr_cudnn_set *set, void *x, float scale, void *addend, void *y) {
    unsigned mode = LNR_CUDNN_POINTWISE_ADD;
    void *add =
        LNR_CUDNN_DESCRIBE(set, POINTWISE, LNR_CUDNN_ONE(POINTWISE_MODE, POINTWISE_MODE, &mode),
                           LNR_CUDNN_ONE(POINTWISE_MATH_PREC, DATA_TYPE, &float32));
    return LNR_CUDNN_DESCRIBE(
        set, OPERATION_POINTWISE,
        LNR_CUDNN_ONE(OPERATION_POINTWISE_PW_DESCRIPTOR, BACKEND_DESCRIPTOR, &add),
        LNR_CUDNN_ONE(OPERATION_POINTWISE_XDESC, BACKEND_DESCRIPTOR, &x),
        LNR_CUDNN_ONE(OPERATION_POINTWISE_YDESC, BACKEND_DESCRIPTOR, &y),
        LNR_CUDNN_ONE(OPERATION_POINTWISE_ALPHA1, FLOAT, &one),
        LNR_CUDNN_ONE(OPERATION_POINTWISE_ALPHA2, FLOAT, &scale),
        LNR_CUDNN_ONE(OPERATION_POINTWISE_BDESC, BACKEND_DESCRIPTOR, &addend));
}

static void *describe_relu(lnr_cudnn_set *set, void *x, void *y) {
    unsigned mode = LNR_CUDNN_POINTWISE_RELU_FWD, nans = LNR_CUDNN_PROPAGATE_NAN;
    double low = 0, high = FLT_MAX, slope = 0;
    void *relu =
        LNR_CUDNN_DESCRIBE(set, POINTWISE, LNR_CUDNN_ONE(POINTWISE_MODE, POINTWISE_MODE, &mode),
                           LNR_CUDNN_ONE(POINTWISE_MATH_PREC, DATA_TYPE, &float32),
                           LNR_CUDNN_ONE(POINTWISE_NAN_PROPAGATION, NAN_PROPOGATION, &nans),
                           LNR_CUDNN_ONE(POINTWISE_RELU_LOWER_CLIP, DOUBLE, &low),
                           LNR_CUDNN_ONE(POINTWISE_RELU_UPPER_CLIP, DOUBLE, &high),
                           LNR_CUDNN_ONE(POINTWISE_RELU_LOWER_CLIP_SLOPE, DOUBLE, &slope));
    return LNR_CUDNN_DESCRIBE(
        set, OPERATION_POINTWISE,
        LNR_CUDNN_ONE(OPERATION_POINTWISE_PW_DESCRIPTOR, BACKEND_DESCRIPTOR, &relu),
        LNR_CUDNN_ONE(OPERATION_POINTWISE_XDESC, BACKEND_DESCRIPTOR, &x),
        LNR_CUDNN_ONE(OPERATION_POINTWISE_YDESC, BACKEND_DESCRIPTOR, &y),
        LNR_CUDNN_ONE(OPERATION_POINTWISE_ALPHA1, FLOAT, &one),
        LNR_CUDNN_ONE(OPERATION_POINTWISE_ALPHA2, FLOAT, &one));
}

void *lnr_cudnn_describe_conv(lnr_cudnn_set *set, struct cudnnContext *handle,
                              const lnr_cudnn_conv *conv) {
    void *y = describe_tensor(set, conv, LNR_CUDNN_Y, conv->y);
    void *convolved = conv->is_fused ? describe_tensor(set, conv, CONVOLVED, conv->y) : y;
    void *operations[4] = {describe_forward(set, conv, convolved)};
    int64_t count = 1;
    if (conv->is_fused) {
        const int64_t channels[2 + LNR_CUDNN_MAX_AXES] = {1, conv->y[1], 1, 1, 1};
        void *residual = describe_tensor(set, conv, LNR_CUDNN_RESIDUAL, conv->y);
        void *bias = describe_tensor(set, conv, LNR_CUDNN_BIAS, channels);
        void *added = describe_tensor(set, conv, ADDED, conv->y);
        void *biased = conv->has_relu ? describe_tensor(set, conv, BIASED, conv->y) : y;
        operations[count++] = describe_add(set, convolved, conv->residual_scale, residual, added);
        operations[count++] = describe_add(set, added, 1, bias, biased);
        if (conv->has_relu) {
            operations[count++] = describe_relu(set, biased, y);
        }
    }
    return LNR_CUDNN_DESCRIBE(
        set, OPERATIONGRAPH,
        LNR_CUDNN_MANY(OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, count, operations),
        LNR_CUDNN_ONE(OPERATIONGRAPH_HANDLE, HANDLE, &handle));
}
