// Plans and issues the launches of kernels, on whichever API the task's device has.

#include <inttypes.h>

#include "backends/gpu/isolate.h"
#include "backends/gpu/programs.h"

// The larger of the number of elements and the stretch of memory that they lie in.
static int64_t reach(const lnr_operand *operand) {
    int64_t count = 1, span = 1;
    for (int axis = 0; axis < operand->rank; axis++) {
        int64_t size = operand->shape[axis], stride = operand->strides[axis];
        if (size == 0) {
            return 0;
        }
        count = lnr_saturating_mul(count, size);
        span = lnr_saturating_add(span, lnr_saturating_mul(size - 1, lnr_max(stride, -stride)));
    }
    return lnr_max(count, span);
}

static lnr_status *check_reach(const lnr_operand *const *operands, int count, const char *role) {
    for (int i = 0; i < count; i++) {
        int64_t elements = operands[i] && operands[i]->strides ? reach(operands[i]) : 0;
        if (elements > INT32_MAX) {
            return lnr_fail(LNR_UNSUPPORTED,
                            "%s %d spans %" PRId64 " elements, but the GPU kernels take under 2^31",
                            role, i, elements);
        }
    }
    return NULL;
}

static lnr_status *plan(const lnr_task *task, lnr_gpu_launch *launch, const lnr_gpu_recipe *recipe,
                        const char *function, int64_t groups, int group_size) {
    LNR_TRY(check_reach(task->inputs, task->input_count, "input"));
    LNR_TRY(check_reach(task->outputs, task->output_count, "output"));
    if (groups > INT32_MAX) {
        return lnr_fail(LNR_UNSUPPORTED,
                        "kernel %s needs %" PRId64 " groups, but a launch has under 2^31", function,
                        groups);
    }
    *launch = (lnr_gpu_launch){.groups = groups, .group_size = group_size};
    return lnr_gpu_find_function(task, recipe, function, &launch->function);
}

lnr_status *lnr_gpu_plan(const lnr_task *task, lnr_gpu_launch *launch, const char *file,
                         const char *variants, const char *function, int64_t groups,
                         int group_size) {
    lnr_gpu_recipe recipe = {file, .is_file = true, .variants = variants};
    return plan(task, launch, &recipe, function, groups, group_size);
}

bool lnr_gpu_can_compile(const lnr_task *task) {
    lnr_gpu *gpu = lnr_gpu_of(task);
    return gpu->api->can_compile(gpu);
}

lnr_status *lnr_gpu_plan_text(const lnr_task *task, lnr_gpu_launch *launch, const char *text,
                              const char *function, int64_t groups, int group_size) {
    lnr_gpu_recipe recipe = {text, .variants = ""};
    return plan(task, launch, &recipe, function, groups, group_size);
}

lnr_status *lnr_gpu_issue(const lnr_task *task, const lnr_gpu_launch *launch,
                          const lnr_memory *buffers, int buffer_count, const void *structure,
                          size_t structure_size) {
    if (launch->groups == 0) {
        return NULL;
    }
    if (buffer_count > LNR_GPU_MAX_BUFFERS) {
        return lnr_fail(LNR_UNSUPPORTED, "a kernel was given %d buffers, but may have %d",
                        buffer_count, LNR_GPU_MAX_BUFFERS);
    }
    if (lnr_gpu_isolates(task)) {
        return lnr_gpu_issue_isolated(task, launch, buffers, buffer_count, structure,
                                      structure_size);
    }
    return lnr_gpu_of(task)->api->launch(task->stream, launch, buffers, buffer_count, structure,
                                         structure_size);
}

const char *lnr_gpu_refuse_unreal(const lnr_task *task) {
    lnr_dtype dtype = task->inputs[0]->dtype;
    const lnr_operand *output = task->outputs[0];
    if (dtype != LNR_FLOAT32 && dtype != LNR_FLOAT16) {
        return "it computes only on float32 and float16";
    }
    return output && output->dtype != dtype ? "its input and its output differ in type" : NULL;
}
