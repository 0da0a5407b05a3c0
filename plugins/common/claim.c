// Reasons to leave a node to the CPU that hold for most libraries.

#include "common.h"

const char *refuse_other_types(const lnr_task *task, lnr_dtype dtype) {
    for (int i = 0; i < task->input_count; i++) {
        if (task->inputs[i] && task->inputs[i]->dtype != dtype) {
            return "it does not compute on that type";
        }
    }
    for (int i = 1; i < task->output_count; i++) {
        if (task->outputs[i]) {
            return "it gives only the first output";
        }
    }
    return NULL;
}

const char *refuse_rank(const lnr_task *task, int most) {
    for (int i = 0; i < task->input_count + task->output_count; i++) {
        const lnr_operand *operand =
            i < task->input_count ? task->inputs[i] : task->outputs[i - task->input_count];
        if (operand && (operand->rank < 0 || operand->rank > most)) {
            return "an operand's rank is unknown, or too high";
        }
    }
    return NULL;
}

// Every window must touch the input, and `ceil_mode`'s reach cannot be told from padding.
const char *refuse_odd_pool(const lnr_task *task) {
    const lnr_attribute *kernel = attribute(task, "kernel_shape"), *pads = attribute(task, "pads");
    const lnr_attribute *dilations = attribute(task, "dilations");
    const lnr_attribute *counts_pads = attribute(task, "count_include_pad");
    for (int64_t i = 0; pads && i < pads->count; i++) {
        if (pads->integers[i] >= kernel->integers[i % kernel->count]) {
            return "its padding is as wide as its window";
        }
    }
    for (int64_t i = 0; dilations && i < dilations->count; i++) {
        if (dilations->integers[i] != 1) {
            return "its window is dilated";
        }
    }
    return counts_pads && counts_pads->integer && attribute(task, "ceil_mode")->integer
               ? "it has both count_include_pad and ceil_mode"
               : NULL;
}
