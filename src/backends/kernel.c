// Looks kernels up, and helps those that only move elements.

#include "backends/kernel.h"

static bool takes(const lnr_kernel *kernel, const lnr_node *node) {
    return (!kernel->op || (kernel->op[0] == node->op_name[0] && lnr_node_is(node, kernel->op))) &&
           lnr_dtype_in(node->outputs[0]->type.dtype, kernel->types) &&
           (!kernel->accepts || kernel->accepts(node));
}

const lnr_kernel *lnr_backend_find(const lnr_backend *backend, const lnr_node *node) {
    for (const lnr_kernel *const *family = backend->families; *family; family++) {
        for (const lnr_kernel *kernel = *family; kernel->run; kernel++) {
            if (takes(kernel, node)) {
                return kernel;
            }
        }
    }
    return NULL;
}

static bool has_repeating_rows(const lnr_view *view) {
    int axis = view->rank - 1;
    while (axis > 0 && view->shape[axis] == 1) {
        axis--;
    }
    return view->strides[axis] == 0;
}

bool lnr_view_has_strides(const lnr_view *view, lnr_strides strides) {
    return strides == LNR_ANY_STRIDES || lnr_view_is_dense(view) ||
           (strides >= LNR_DENSE_ROWS && lnr_view_has_dense_rows(view)) ||
           (strides == LNR_PLAIN_ROWS && has_repeating_rows(view));
}

lnr_status *lnr_call_make(const lnr_call *call, int index, int rank, const int64_t *shape,
                          const lnr_view **output) {
    const lnr_value *value = lnr_node_output(call->node, index);
    *output = NULL;
    if (value) {
        lnr_tensor described;
        LNR_TRY(lnr_tensor_describe(&described, value->type.dtype, rank, shape));
        LNR_TRY(lnr_tensor_create_like(&described.view, &call->made[index]));
        *output = &call->made[index]->view;
    }
    return NULL;
}

bool lnr_call_has_work(const lnr_call *call) {
    for (int i = 0; i < call->node->output_count; i++) {
        if (call->outputs[i] && lnr_view_count(call->outputs[i]) > 0) {
            return true;
        }
    }
    return false;
}

unsigned lnr_call_reduced_axes(const lnr_call *call) {
    const lnr_view *axes = call->inputs[1];
    int64_t count = axes ? lnr_view_count(axes) : 0;
    unsigned mask = count > 0 || lnr_node_int(call->node, "noop_with_empty_axes") ? 0 : ~0U;
    for (int64_t i = 0; i < count; i++) {
        mask |= 1U << lnr_axis(lnr_load_int(axes->dtype, axes->data, i), call->inputs[0]->rank);
    }
    return mask;
}

bool lnr_node_only_moves(const lnr_node *node) {
    return node->op->view || node->op->flags & LNR_RESHAPES;
}

lnr_view lnr_call_source(const lnr_call *call, int index, int64_t *offset) {
    const lnr_node *node = call->node;
    lnr_view source = *call->outputs[index];
    lnr_view_make_dense(&source);
    *offset = 0;
    if (node->op->view && lnr_view_count(&source) > 0) {
        *offset = node->op->view(node, call->inputs, index, &source) *
                  (int64_t)lnr_dtype_size(source.dtype);
    }
    source.data = call->inputs[0]->data ? (char *)call->inputs[0]->data + *offset : NULL;
    return source;
}
