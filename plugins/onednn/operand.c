// Describes Lanner's operands in oneDNN's terms.

#include "onednn.h"

int64_t span(const lnr_operand *operand, int first, int end) {
    int64_t count = 1;
    for (int axis = first; axis < end; axis++) {
        count *= operand->shape[axis];
    }
    return count;
}

// If this or a permutation fails, the layout stays zeros, which the operation then refuses.
layout dense(int rank, const int64_t *shape) {
    dnnl_dims_t sizes;
    for (int axis = 0; axis < rank; axis++) {
        sizes[axis] = shape[axis] ? shape[axis] : 1;
    }
    layout made = {0};
    dnnl_memory_desc_init_by_strides(&made, rank, sizes, dnnl_f32, NULL);
    return made;
}

layout broadcast(const lnr_operand *operand, int rank) {
    dnnl_dims_t sizes;
    for (int axis = 0, added = rank - operand->rank; axis < rank; axis++) {
        sizes[axis] = axis < added ? 1 : operand->shape[axis - added];
    }
    return dense(rank, sizes);
}

layout move_last_axis(layout from, int to) {
    int places[DNNL_MAX_NDIMS];
    for (int axis = 0; axis < from.ndims; axis++) {
        places[axis] = axis == from.ndims - 1 ? to : axis + (axis >= to);
    }
    layout moved = {0};
    dnnl_memory_desc_permute_axes(&moved, &from, places);
    return moved;
}

// The padding at the end is just what the last window reaches, which also covers `ceil_mode`.
void set_window_axis(window *whole, int index, lnr_window_axis axis) {
    if (axis.input == 0) { // The element that stands in for it takes the place of some padding.
        axis.input = 1;
        axis.pad_begin -= axis.pad_begin > 0;
    }
    int64_t reach = (axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
    int64_t beyond = reach - axis.pad_begin - axis.input;
    whole->kernel[index] = axis.kernel;
    whole->strides[index] = axis.stride;
    whole->dilations[index] = axis.dilation - 1;
    whole->pads_begin[index] = axis.pad_begin;
    whole->pads_end[index] = beyond > 0 ? beyond : 0;
}

window window_of(const lnr_task *task) {
    window whole = {0};
    for (int index = 0; index < task->inputs[0]->rank - 2; index++) {
        lnr_window_axis axis;
        task->engine->window(task, index, &axis);
        set_window_axis(&whole, index, axis);
    }
    return whole;
}

const char *refuse_types(const lnr_task *task) {
    for (int i = 0; i < task->input_count; i++) {
        if (task->inputs[i] && task->inputs[i]->dtype != LNR_FLOAT32) {
            return "it computes only on float32";
        }
    }
    for (int i = 1; i < task->output_count; i++) {
        if (task->outputs[i]) {
            return "it gives only the first output";
        }
    }
    return NULL;
}
