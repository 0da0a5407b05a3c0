// CNNL's products, convolutions, pools, norms and reductions.

#include "cambricon.h"

// Sums of halves are taken in float32. CNNL 1.28 has only this deprecated call to ask for that.
static lnr_status *widen_sums(const described *it, cnnlTensorDescriptor_t descriptor) {
    return it->call->y.dtype == LNR_FLOAT16
               ? CNNL(cnnlSetTensorDescriptorOnchipDataType, descriptor, CNNL_DTYPE_FLOAT)
               : NULL;
}

// Products ----------------------------------------------------------------------------------------

#define SET_PRODUCT(it, name, type, value)                                                         \
    CNNL(cnnlSetMatMulDescAttr, (it)->product, CNNL_MATMUL_##name, &(type){value}, sizeof(type))

// CNNL rounds factors to TF32 unless it is told not to.
static lnr_status *plan_product(described *it, int mode) {
    (void)mode;
    int found = 0;
    TRY(widen_sums(it, it->y));
    TRY(CNNL(cnnlCreateMatMulDescriptor, &it->product));
    TRY(SET_PRODUCT(it, DESC_COMPUTE_TYPE, cnnlDataType_t, CNNL_DTYPE_FLOAT));
    TRY(SET_PRODUCT(it, DESC_TRANSA, int32_t, it->call->transposes[0]));
    TRY(SET_PRODUCT(it, DESC_TRANSB, int32_t, it->call->transposes[1]));
    TRY(SET_PRODUCT(it, ALLOW_TF32, int32_t, 0));
    TRY(CNNL(cnnlCreateMatMulAlgo, &it->product_algorithm));
    TRY(CNNL(cnnlCreateMatMulHeuristicResult, &it->product_advice));
    TRY(CNNL(cnnlGetBatchMatMulExAlgoHeuristic, it->handle, it->product, it->x[0], it->x[1], it->y,
             NULL, 1, &it->product_advice, &found));
    TRY(found ? NULL : check_cnnl(CNNL_STATUS_NOT_SUPPORTED, "cnnlGetBatchMatMulExAlgoHeuristic"));
    return CNNL(cnnlGetBatchMatMulExHeuristicResult, it->product_advice, it->product_algorithm,
                &it->workspace_size);
}

static lnr_status *run_product(const described *it, const addresses *at) {
    static const float zero = 0;
    return CNNL(cnnlBatchMatMulEx, it->handle, it->product, it->product_algorithm, &it->call->alpha,
                it->x[0], at->x[0], it->x[1], at->x[1], &zero, it->y, at->y, at->workspace,
                it->workspace_size);
}

// Windows -----------------------------------------------------------------------------------------

typedef struct windows {
    int sizes[3], strides[3], dilations[3];
    int pads[6]; // The start and the end of each axis in turn.
} windows;

static windows windows_of(const step *call) {
    windows all = {0};
    for (int axis = 0; axis < call->axis_count; axis++) {
        const lnr_window_axis *one = &call->windows[axis];
        all.sizes[axis] = (int)one->kernel;
        all.strides[axis] = (int)one->stride;
        all.dilations[axis] = (int)one->dilation;
        all.pads[2 * axis] = (int)one->pad_begin;
        all.pads[2 * axis + 1] = (int)one->pad_end;
    }
    return all;
}

// The successor of cnnlGetConvolutionForwardAlgo times each algorithm on the operands, which
// `resize` does not have.
static lnr_status *plan_conv(described *it, int mode) {
    (void)mode;
    windows all = windows_of(it->call);
    TRY(widen_sums(it, it->y));
    TRY(CNNL(cnnlCreateConvolutionDescriptor, &it->convolution));
    TRY(CNNL(cnnlSetConvolutionDescriptor, it->convolution, it->call->y.dims.rank, all.pads,
             all.strides, all.dilations, (int)it->call->groups, CNNL_DTYPE_FLOAT));
    TRY(CNNL(cnnlSetConvolutionDescriptorAllowTF32, it->convolution, 0));
    TRY(CNNL(cnnlGetConvolutionForwardAlgo, it->handle, it->convolution, it->x[0], it->x[1], it->y,
             CNNL_CONVOLUTION_FWD_FASTEST, &it->convolution_algorithm));
    return CNNL(cnnlGetConvolutionForwardWorkspaceSize, it->handle, it->x[0], it->x[1], it->y, NULL,
                it->convolution, it->convolution_algorithm, &it->workspace_size);
}

static lnr_status *run_conv(const described *it, const addresses *at) {
    return CNNL(cnnlConvolutionForward, it->handle, it->convolution, it->convolution_algorithm,
                NULL, it->x[0], at->x[0], it->x[1], at->x[1], NULL, NULL, at->workspace,
                it->workspace_size, NULL, it->y, at->y);
}

static lnr_status *plan_pool(described *it, int mode) {
    windows all = windows_of(it->call);
    cnnlPoolingMode_t kind = it->call->counts_padding ? CNNL_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                                                      : (cnnlPoolingMode_t)mode;
    TRY(kind == CNNL_POOLING_MAX ? NULL : widen_sums(it, it->x[0]));
    TRY(CNNL(cnnlCreatePoolingDescriptor, &it->pool));
    TRY(it->call->axis_count == 3
            ? CNNL(cnnlSetPoolingNdDescriptor_v2, it->pool, kind, CNNL_NOT_PROPAGATE_NAN, 5,
                   all.sizes, all.pads, all.strides, all.dilations, false)
            : CNNL(cnnlSetPooling2dDescriptor_v2, it->pool, kind, CNNL_NOT_PROPAGATE_NAN,
                   all.sizes[0], all.sizes[1], all.pads[0], all.pads[1], all.pads[2], all.pads[3],
                   all.strides[0], all.strides[1], 1, 1, false));
    return CNNL(cnnlGetPoolingWorkspaceSize_v2, it->handle, it->pool, it->x[0], it->y,
                &it->workspace_size);
}

// Its successor needs a table on the device for each shape, and `resize` cannot put one there.
static lnr_status *run_pool(const described *it, const addresses *at) {
    return CNNL(cnnlPoolingForward, it->handle, it->pool, NULL, it->x[0], at->x[0], NULL, it->y,
                at->y, at->workspace, it->workspace_size);
}

// Along an axis -----------------------------------------------------------------------------------

static lnr_status *plan_batch_norm(described *it, int mode) {
    (void)mode;
    TRY(describe(&it->x[0], CNNL_LAYOUT_NC, it->call->y.dtype, it->call->y.dims));
    return describe(&it->y, CNNL_LAYOUT_NC, it->call->y.dtype, it->call->y.dims);
}

static lnr_status *run_batch_norm(const described *it, const addresses *at) {
    return CNNL(cnnlBatchNormForwardInference, it->handle, NULL, NULL, it->x[0], at->x[0], it->x[1],
                at->x[1], at->x[2], at->x[3], at->x[4], it->call->alpha, it->y, at->y);
}

static lnr_status *plan_layer_norm(described *it, int mode) {
    (void)mode;
    TRY(CNNL(cnnlCreateNormDesc, &it->norm));
    return CNNL(cnnlGetLayerNormOpWorkspaceSize, it->handle, 1, it->x[0], &it->workspace_size);
}

static lnr_status *run_layer_norm(const described *it, const addresses *at) {
    return CNNL(cnnlLayerNormForward_v2, it->handle, it->norm, it->x[0], at->x[0], 1, it->x[1],
                at->x[1], at->x[2], it->call->alpha, at->workspace, it->workspace_size, it->y,
                at->y, it->x[3], at->x[3], at->x[4]);
}

static lnr_status *run_softmax(const described *it, const addresses *at) {
    return CNNL(cnnlSoftmaxForward, it->handle, CNNL_SOFTMAX_ACCURATE,
                CNNL_SOFTMAX_MODE_MEDIUM_DIMENSION, NULL, it->x[0], at->x[0], NULL, it->y, at->y);
}

// No indices are asked for, but the header does not say that their descriptor may then be NULL.
static lnr_status *plan_reduction(described *it, int mode) {
    TRY(describe(&it->x[1], CNNL_LAYOUT_ARRAY, LNR_INT32, it->call->y.dims));
    TRY(CNNL(cnnlCreateReduceDescriptor, &it->reduction));
    TRY(CNNL(cnnlSetReduceDescriptor_v2, it->reduction, (int[]){1}, 1, (cnnlReduceOp_t)mode,
             type_of(it->call->y.dtype), CNNL_NOT_PROPAGATE_NAN, CNNL_REDUCE_NO_INDICES,
             CNNL_32BIT_INDICES, 0));
    return CNNL(cnnlGetReduceOpWorkspaceSize_v2, it->handle, it->x[0], it->y, it->x[1],
                it->reduction, &it->workspace_size);
}

static lnr_status *run_reduction(const described *it, const addresses *at) {
    return CNNL(cnnlReduce_v2, it->handle, it->reduction, it->x[0], at->x[0], NULL, NULL,
                at->workspace, it->workspace_size, it->y, at->y, it->x[1], NULL);
}

const method layer_methods[] = {
    {PRODUCT, plan_product, run_product},
    {CONV, plan_conv, run_conv},
    {MAX_POOL, plan_pool, run_pool, CNNL_POOLING_MAX},
    {AVERAGE_POOL, plan_pool, run_pool, CNNL_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING},
    {BATCH_NORM, plan_batch_norm, run_batch_norm},
    {LAYER_NORM, plan_layer_norm, run_layer_norm},
    {SOFTMAX, NULL, run_softmax},
    {REDUCE_MEAN, plan_reduction, run_reduction, CNNL_REDUCE_AVG},
    {REDUCE_MAX, plan_reduction, run_reduction, CNNL_REDUCE_MAX},
    {0},
};
