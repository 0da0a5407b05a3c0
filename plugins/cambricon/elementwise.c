// CNNL's calls for functions of one element and of two. Where it has a choice, it is to be exact
// and not fast, since the fast forms hold only on narrow ranges.

#include <math.h>

#include "cambricon.h"

// One element -------------------------------------------------------------------------------------

#define SET_ACTIVATION(it, name, type, value)                                                      \
    CNNL(cnnlSetActivationDescAttr, (it)->activation, CNNL_ACTIVATION_##name, &(type){value},      \
         sizeof(type))

static lnr_status *plan_activation(described *it, int mode) {
    TRY(CNNL(cnnlCreateActivationDescriptor, &it->activation));
    TRY(SET_ACTIVATION(it, MODE, cnnlActivationMode_t, (cnnlActivationMode_t)mode));
    TRY(SET_ACTIVATION(it, PREFERENCE, cnnlComputationPreference_t,
                       CNNL_COMPUTATION_HIGH_PRECISION));
    TRY(SET_ACTIVATION(it, NAN_PROP, cnnlNanPropagation_t, CNNL_PROPAGATE_NAN));
    TRY(SET_ACTIVATION(it, COEF, float, it->call->alpha));
    return SET_ACTIVATION(it, APPROXIMATE, bool, it->call->what == GELU_TANH);
}

static lnr_status *run_activation(const described *it, const addresses *at) {
    return CNNL(cnnlActivationForward, it->handle, it->activation, NULL, it->x[0], at->x[0], NULL,
                it->y, at->y);
}

static lnr_status *plan_trigonometry(described *it, int mode) {
    TRY(CNNL(cnnlCreateTrigonDescriptor, &it->trigonometry));
    return CNNL(cnnlSetTrigonDescriptor_v2, it->trigonometry, (cnnlTrigonFunctionMode_t)mode,
                CNNL_COMPUTATION_HIGH_PRECISION);
}

static lnr_status *run_trigonometry(const described *it, const addresses *at) {
    return CNNL(cnnlTrigonForward, it->handle, it->trigonometry, it->x[0], at->x[0], it->y, at->y);
}

static lnr_status *run_abs(const described *it, const addresses *at) {
    return CNNL(cnnlAbs, it->handle, it->x[0], at->x[0], it->y, at->y);
}

static lnr_status *run_log(const described *it, const addresses *at) {
    return CNNL(cnnlLog, it->handle, CNNL_LOG_E, it->x[0], at->x[0], it->y, at->y);
}

static lnr_status *run_erf(const described *it, const addresses *at) {
    return CNNL(cnnlErf_v2, it->handle, CNNL_COMPUTATION_HIGH_PRECISION, it->x[0], at->x[0], it->y,
                at->y);
}

static lnr_status *run_affine(const described *it, const addresses *at) {
    return CNNL(cnnlTransform_v2, it->handle, CNNL_POINTER_MODE_HOST, &it->call->alpha, it->x[0],
                at->x[0], &it->call->beta, it->y, at->y);
}

// It takes the upper bound first.
static lnr_status *run_clip(const described *it, const addresses *at) {
    return CNNL(cnnlHardtanh, it->handle, it->x[0], at->x[0], it->call->beta, it->call->alpha,
                it->y, at->y);
}

static lnr_status *run_cast(const described *it, const addresses *at) {
    bool narrows = it->call->y.dtype == LNR_FLOAT16;
    return CNNL(cnnlCastDataType, it->handle, it->x[0], at->x[0],
                narrows ? CNNL_CAST_FLOAT_TO_HALF : CNNL_CAST_HALF_TO_FLOAT, it->y, at->y);
}

// A value on the host is described as a scalar of the result's type.
static lnr_status *plan_fill(described *it, int mode) {
    (void)mode;
    TRY(describe(&it->x[0], CNNL_LAYOUT_ARRAY, it->call->y.dtype, (shape){0}));
    return CNNL(cnnlSetTensorDescriptorPointerMode, it->x[0], CNNL_POINTER_MODE_HOST);
}

static lnr_status *run_fill(const described *it, const addresses *at) {
    static const uint16_t halves[] = {0, 0x3c00, 0x7e00, 0xfc00}; // 0, 1, NaN and minus infinity.
    float value = it->call->alpha;
    const void *half = &halves[isnan(value) ? 2 : isinf(value) ? 3 : value == 1];
    return CNNL(cnnlFill_v4, it->handle, it->x[0],
                it->call->y.dtype == LNR_FLOAT16 ? half : &it->call->alpha, it->y, at->y);
}

// Two or three ------------------------------------------------------------------------------------

static lnr_status *plan_arithmetic(described *it, int mode) {
    TRY(CNNL(cnnlCreateOpTensorDescriptor, &it->arithmetic));
    TRY(CNNL(cnnlSetOpTensorDescriptor, it->arithmetic, (cnnlOpTensorDesc_t)mode,
             type_of(it->call->y.dtype), CNNL_NOT_PROPAGATE_NAN));
    return CNNL(cnnlGetOpTensorWorkspaceSize, it->handle, it->x[0], it->x[1], it->y,
                &it->workspace_size);
}

static lnr_status *run_arithmetic(const described *it, const addresses *at) {
    static const float one = 1, zero = 0;
    return CNNL(cnnlOpTensor, it->handle, it->arithmetic, &one, it->x[0], at->x[0], &one, it->x[1],
                at->x[1], at->workspace, it->workspace_size, &zero, it->y, at->y);
}

static lnr_status *plan_div(described *it, int mode) {
    TRY(CNNL(cnnlCreateDivDescriptor, &it->division));
    TRY(CNNL(cnnlSetDivDescAttr, it->division, CNNL_DIV_MODE, &(cnnlDivMode_t){(cnnlDivMode_t)mode},
             sizeof(cnnlDivMode_t)));
    return CNNL(cnnlGetDivWorkspaceSize_v2, it->handle, it->division, it->x[0], it->x[1], it->y,
                &it->workspace_size);
}

static lnr_status *run_div(const described *it, const addresses *at) {
    return CNNL(cnnlDiv_v3, it->handle, it->division, it->x[0], at->x[0], it->x[1], at->x[1],
                at->workspace, it->workspace_size, it->y, at->y);
}

// For the calls that have no descriptor of their own.
static lnr_status *plan_workspace(described *it, int mode) {
    (void)mode;
    size_t *size = &it->workspace_size;
    switch (it->call->what) {
    case POW:
        return CNNL(cnnlGetPowWorkspaceSize, it->handle, it->x[0], it->x[1], it->y, size);
    case MAX:
        return CNNL(cnnlGetMaximumWorkspaceSize, it->handle, it->y, size);
    case MIN:
        return CNNL(cnnlGetMinimumWorkspaceSize, it->handle, it->y, size);
    case SELECT:
        return CNNL(cnnlGetSelectV2WorkspaceSize, it->handle, it->x[0], it->x[1], it->x[2], size);
    default:
        return CNNL(cnnlGetLogicOpWorkspaceSize, it->handle, it->x[0], it->x[1], it->y, size);
    }
}

static lnr_status *run_pow(const described *it, const addresses *at) {
    return CNNL(cnnlPow_v2, it->handle, it->x[0], at->x[0], it->x[1], at->x[1], at->workspace,
                it->workspace_size, it->y, at->y);
}

static lnr_status *run_max(const described *it, const addresses *at) {
    return CNNL(cnnlMaximum, it->handle, it->x[0], at->x[0], it->x[1], at->x[1], it->y, at->y,
                at->workspace, it->workspace_size);
}

static lnr_status *run_min(const described *it, const addresses *at) {
    return CNNL(cnnlMinimum, it->handle, it->x[0], at->x[0], it->x[1], at->x[1], it->y, at->y,
                at->workspace, it->workspace_size);
}

static lnr_status *run_comparison(const described *it, const addresses *at) {
    static const cnnlLogicOp_t tests[] = {
        [EQUAL] = CNNL_LOGIC_OP_EQ,
        [LESS] = CNNL_LOGIC_OP_LT,
        [LESS_OR_EQUAL] = CNNL_LOGIC_OP_LE,
        [GREATER] = CNNL_LOGIC_OP_GT,
        [GREATER_OR_EQUAL] = CNNL_LOGIC_OP_GE,
    };
    return CNNL(cnnlLogicOp, it->handle, tests[it->call->what], it->x[0], at->x[0], it->x[1],
                at->x[1], at->workspace, it->workspace_size, it->y, at->y);
}

static lnr_status *run_select(const described *it, const addresses *at) {
    return CNNL(cnnlSelectV2, it->handle, it->x[0], at->x[0], it->x[1], at->x[1], it->x[2],
                at->x[2], at->workspace, it->workspace_size, it->y, at->y);
}

#define ACTIVATION(what, mode) {what, plan_activation, run_activation, CNNL_ACTIVATION_##mode}
#define TRIGONOMETRY(what) {what, plan_trigonometry, run_trigonometry, CNNL_TRIGON_##what}
#define ARITHMETIC(what) {what, plan_arithmetic, run_arithmetic, CNNL_OP_TENSOR_##what}

const method elementwise_methods[] = {
    ACTIVATION(RELU, RELU),
    ACTIVATION(LEAKY_RELU, LEAKYRELU),
    ACTIVATION(SIGMOID, SIGMOID),
    ACTIVATION(TANH, TANH),
    ACTIVATION(GELU, GELU),
    ACTIVATION(GELU_TANH, GELU),
    ACTIVATION(SILU, SILU),
    ACTIVATION(HARD_SWISH, HARDSWISH),
    TRIGONOMETRY(SIN),
    TRIGONOMETRY(COS),
    TRIGONOMETRY(TAN),
    TRIGONOMETRY(ASIN),
    TRIGONOMETRY(ACOS),
    TRIGONOMETRY(ATAN),
    TRIGONOMETRY(SINH),
    TRIGONOMETRY(COSH),
    TRIGONOMETRY(ASINH),
    TRIGONOMETRY(ACOSH),
    TRIGONOMETRY(ATANH),
    {ABS, NULL, run_abs},
    {LOG, NULL, run_log},
    {ERF, NULL, run_erf},
    {AFFINE, NULL, run_affine},
    {CLIP, NULL, run_clip},
    {CAST, NULL, run_cast},
    {FILL, plan_fill, run_fill},
    ARITHMETIC(ADD),
    ARITHMETIC(SUB),
    ARITHMETIC(MUL),
    {DIV, plan_div, run_div, CNNL_DIV_TRUE},
    {POW, plan_workspace, run_pow},
    {MAX, plan_workspace, run_max},
    {MIN, plan_workspace, run_min},
    {EQUAL, plan_workspace, run_comparison},
    {LESS, plan_workspace, run_comparison},
    {LESS_OR_EQUAL, plan_workspace, run_comparison},
    {GREATER, plan_workspace, run_comparison},
    {GREATER_OR_EQUAL, plan_workspace, run_comparison},
    {SELECT, plan_workspace, run_select},
    {0},
};
