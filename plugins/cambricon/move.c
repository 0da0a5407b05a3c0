// CNNL's calls that move elements, and its resizing.

#include "cambricon.h"

static lnr_status *plan_copy(described *it, int mode) {
    (void)mode;
    return CNNL(cnnlGetCopyWorkspaceSize, it->handle, it->x[0], it->y, &it->workspace_size);
}

static lnr_status *run_copy(const described *it, const addresses *at) {
    return CNNL(cnnlCopy_v2, it->handle, it->x[0], at->x[0], it->y, at->y, at->workspace,
                it->workspace_size);
}

static lnr_status *plan_transpose(described *it, int mode) {
    (void)mode;
    TRY(CNNL(cnnlCreateTransposeDescriptor, &it->transpose));
    TRY(CNNL(cnnlSetTransposeDescriptor, it->transpose, it->call->axis_count, it->call->axes));
    return CNNL(cnnlGetTransposeWorkspaceSize, it->handle, it->x[0], it->transpose,
                &it->workspace_size);
}

static lnr_status *run_transpose(const described *it, const addresses *at) {
    return CNNL(cnnlTranspose_v2, it->handle, it->transpose, it->x[0], at->x[0], it->y, at->y,
                at->workspace, it->workspace_size);
}

static lnr_status *run_flip(const described *it, const addresses *at) {
    return CNNL(cnnlFlip, it->handle, it->call->axes, it->call->axis_count, it->x[0], at->x[0],
                it->y, at->y);
}

static lnr_status *run_expand(const described *it, const addresses *at) {
    return CNNL(cnnlExpand, it->handle, it->x[0], at->x[0], it->y, at->y);
}

static lnr_status *run_gather(const described *it, const addresses *at) {
    return CNNL(cnnlIndexSelect, it->handle, 1, it->x[0], at->x[0], it->x[1], at->x[1], it->y,
                at->y);
}

static lnr_status *describe_column(cnnlTensorDescriptor_t *descriptor, const tensor *operand) {
    const int64_t *sizes = operand->dims.sizes;
    return describe(descriptor, CNNL_LAYOUT_NHWC, operand->dtype,
                    SHAPE(sizes[0], sizes[1], 1, sizes[2]));
}

// ONNX's coordinates are documented only for the bilinear mode, so this takes an image one pixel
// wide. Algorithm 9 is ONNX's between centres, and 2 is PyTorch's between corners, which is the
// same.
static lnr_status *plan_linear(described *it, int mode) {
    TRY(describe_column(&it->x[0], &it->call->x[0]));
    TRY(describe_column(&it->y, &it->call->y));
    TRY(CNNL(cnnlCreateInterpDescriptor, &it->interpolation));
    return CNNL(cnnlSetInterpDescriptor_v2, it->interpolation, it->x[0], (cnnlInterpMode_t)mode,
                it->call->aligns_corners ? CNNL_INTERP_ALGO_2 : CNNL_INTERP_ALGO_9, NULL);
}

static lnr_status *run_linear(const described *it, const addresses *at) {
    return CNNL(cnnlInterp_v3, it->handle, it->interpolation, it->x[0], at->x[0], it->y, at->y);
}

const method move_methods[] = {
    {COPY, plan_copy, run_copy},
    {TRANSPOSE, plan_transpose, run_transpose},
    {FLIP, NULL, run_flip},
    {EXPAND, NULL, run_expand},
    {GATHER, NULL, run_gather},
    {LINEAR, plan_linear, run_linear, CNNL_INTERP_BILINEAR},
    {0},
};
