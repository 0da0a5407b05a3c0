// Lanner's copy of a view, which keeps Transpose, Slice, Split and Expand on the device. oneDNN's
// reorder takes no strides that are zero or negative, so this is a plain loop.

#include "onednn.h"

// Copies from `axis` on, and gives the end of what it wrote.
static float *gather(const lnr_operand *input, int axis, const float *x, float *y) {
    if (axis == input->rank) {
        *y = *x;
        return y + 1;
    }
    int64_t size = input->shape[axis], stride = input->strides[axis];
    for (int64_t i = 0; i < size; i++) {
        if (axis + 1 < input->rank) {
            y = gather(input, axis + 1, x + i * stride, y);
        } else {
            *y++ = x[i * stride];
        }
    }
    return y;
}

static lnr_status *run(const lnr_task *task) {
    const lnr_operand *input = task->inputs[0];
    gather(input, 0, address_of(input->memory), address_of(task->outputs[0]->memory));
    return NULL;
}

const lnr_device_kernel copy_kernels[] = {
    {"lanner.Copy", refuse_types, .run = run, .strided = 1 << 0},
    {0},
};
