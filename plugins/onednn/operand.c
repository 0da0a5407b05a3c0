// Describes Lanner's operands in oneDNN's terms.

#include "onednn.h"

// If this or a permutation fails, the layout stays zeros, which the operation then refuses.
layout dense(int rank, const int64_t *sizes) {
    dnnl_dims_t filled;
    for (int axis = 0; axis < rank; axis++) {
        filled[axis] = sizes[axis] ? sizes[axis] : 1;
    }
    layout made = {0};
    dnnl_memory_desc_init_by_strides(&made, rank, filled, dnnl_f32, NULL);
    return made;
}

layout broadcast(const lnr_operand *operand, int rank) {
    return dense_of(align(shape_of(operand), rank));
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

void set_window_axis(window *whole, int index, lnr_window_axis axis) {
    if (axis.input == 0) { // The element that stands in for it takes the place of some padding.
        axis.input = 1;
        axis.pad_begin -= axis.pad_begin > 0;
    }
    whole->kernel[index] = axis.kernel;
    whole->strides[index] = axis.stride;
    whole->dilations[index] = axis.dilation - 1;
    whole->pads_begin[index] = axis.pad_begin;
    whole->pads_end[index] = trim_padding(axis).pad_end;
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
    return refuse_other_types(task, LNR_FLOAT32);
}
