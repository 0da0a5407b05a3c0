// Lets the plug-ins that are built in use the engine's own helpers on a task's operands.

#ifndef LNR_BACKENDS_OPERAND_H
#define LNR_BACKENDS_OPERAND_H

#include "base/checked.h"
#include "lanner/backend.h"
#include "ops/op.h"

// From `resize` on. The view's data is the operand's on the host, if it has any.
static inline lnr_view lnr_operand_view(const lnr_operand *operand) {
    lnr_view view = {(void *)operand->host, operand->dtype, operand->rank};
    for (int axis = 0; axis < operand->rank; axis++) {
        view.shape[axis] = operand->shape[axis];
        view.strides[axis] = operand->strides[axis];
    }
    return view;
}

static inline int64_t lnr_operand_count(const lnr_operand *operand) {
    lnr_view view = lnr_operand_view(operand);
    return lnr_view_count(&view);
}

// All zeros for an operand that is absent.
static inline lnr_memory lnr_operand_memory(const lnr_operand *operand) {
    return operand ? operand->memory : (lnr_memory){0};
}

#endif
