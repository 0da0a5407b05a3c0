// Finds each primitive's method, and describes its tensors.

#include <stdlib.h>

#include "cambricon.h"

static const method *method_of(primitive what) {
    static const method *const families[] = {elementwise_methods, layer_methods, move_methods,
                                             NULL};
    for (const method *const *family = families; *family; family++) {
        for (const method *each = *family; each->run; each++) {
            if (each->what == what) {
                return each;
            }
        }
    }
    return NULL;
}

static bool has_small_windows(const lnr_operand *weights) {
    bool are_small = true;
    for (int axis = 2; axis < weights->rank; axis++) {
        are_small &= weights->shape[axis] > 0 && weights->shape[axis] <= 7;
    }
    return are_small;
}

const char *library_refuse(const lnr_task *task, primitive what, lnr_dtype dtype) {
    if (what == CONV && task->inputs[0]->rank == 5 &&
        (dtype != LNR_FLOAT32 || !has_small_windows(task->inputs[1]))) {
        return "in three dimensions, CNNL sums halves as halves and takes windows of up to 7";
    }
    if (dtype == LNR_FLOAT16 && (what == ERF || what == GELU_TANH)) {
        return "CNNL states its accuracy only for some halves";
    }
    return method_of(what) ? NULL : "CNNL has no such call";
}

cnnlDataType_t type_of(lnr_dtype dtype) {
    return dtype == LNR_FLOAT16 ? CNNL_DTYPE_HALF
           : dtype == LNR_BOOL  ? CNNL_DTYPE_BOOL
           : dtype == LNR_INT32 ? CNNL_DTYPE_INT32
                                : CNNL_DTYPE_FLOAT;
}

// A descriptor may be set only once.
lnr_status *describe(cnnlTensorDescriptor_t *descriptor, cnnlTensorLayout_t layout, lnr_dtype dtype,
                     shape dims) {
    TRY(*descriptor ? CNNL(cnnlResetTensorDescriptor, *descriptor)
                    : CNNL(cnnlCreateTensorDescriptor, descriptor));
    return CNNL(cnnlSetTensorDescriptor_v2, *descriptor, layout, type_of(dtype), dims.rank,
                dims.sizes);
}

static lnr_status *describe_operand(cnnlTensorDescriptor_t *descriptor, const step *call,
                                    const tensor *operand) {
    if (operand->where.kind == NOWHERE) {
        return NULL;
    }
    if (call->what != COPY) {
        cnnlTensorLayout_t image = call->axis_count == 3 ? CNNL_LAYOUT_NDHWC : CNNL_LAYOUT_NHWC;
        bool is_image = call->what == CONV || call->what == MAX_POOL || call->what == AVERAGE_POOL;
        return describe(descriptor, is_image ? image : CNNL_LAYOUT_ARRAY, operand->dtype,
                        operand->dims);
    }
    TRY(CNNL(cnnlCreateTensorDescriptor, descriptor));
    return CNNL(cnnlSetTensorDescriptorEx_v2, *descriptor, CNNL_LAYOUT_ARRAY,
                type_of(operand->dtype), operand->dims.rank, operand->dims.sizes, operand->strides);
}

lnr_status *library_plan(const lnr_task *task, step *call) {
    const stream *queue = task->stream;
    const method *chosen = method_of(call->what);
    described *it = call->made = malloc(sizeof *it);
    if (!it) {
        return task->engine->fail(LNR_OUT_OF_MEMORY, "out of memory");
    }
    *it = (described){call, queue->handle};
    TRY(CNRT(cnrtSetDevice, queue->device));
    TRY(describe_operand(&it->y, call, &call->y));
    for (int i = 0; i < MOST_OPERANDS; i++) {
        TRY(describe_operand(&it->x[i], call, &call->x[i]));
    }
    TRY(chosen->plan ? chosen->plan(it, chosen->mode) : NULL);
    call->workspace_size = (int64_t)it->workspace_size;
    return NULL;
}

lnr_status *library_run(const lnr_task *task, const step *call, const addresses *at) {
    TRY(CNRT(cnrtSetDevice, ((const stream *)task->stream)->device));
    return method_of(call->what)->run(call->made, at);
}

#define DESTROY(function, descriptor) ((descriptor) ? (void)function(descriptor) : (void)0)

void library_forget(void *made) {
    described *it = made;
    if (!it) {
        return;
    }
    for (int i = 0; i < MOST_OPERANDS; i++) {
        DESTROY(cnnlDestroyTensorDescriptor, it->x[i]);
    }
    DESTROY(cnnlDestroyTensorDescriptor, it->y);
    DESTROY(cnnlDestroyActivationDescriptor, it->activation);
    DESTROY(cnnlDestroyConvolutionDescriptor, it->convolution);
    DESTROY(cnnlDestroyDivDescriptor, it->division);
    DESTROY(cnnlDestroyInterpDescriptor, it->interpolation);
    DESTROY(cnnlDestroyMatMulDescriptor, it->product);
    DESTROY(cnnlDestroyMatMulAlgo, it->product_algorithm);
    DESTROY(cnnlDestroyMatMulHeuristicResult, it->product_advice);
    DESTROY(cnnlDestroyNormDesc, it->norm);
    DESTROY(cnnlDestroyOpTensorDescriptor, it->arithmetic);
    DESTROY(cnnlDestroyPoolingDescriptor, it->pool);
    DESTROY(cnnlDestroyReduceDescriptor, it->reduction);
    DESTROY(cnnlDestroyTransposeDescriptor, it->transpose);
    DESTROY(cnnlDestroyTrigonDescriptor, it->trigonometry);
    free(it);
}
