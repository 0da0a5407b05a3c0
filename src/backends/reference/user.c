// Calls the kernel of a user's own operator, and gives it what lanner/operator.h promises.

#include "ops/user.h"

#include "backends/reference/families.h"
#include "base/memory.h"

struct lnr_work {
    const lnr_call *call;
    lnr_tensor *inputs, *outputs; // One for each of the node's. Without a type where there is none.
};

static lnr_tensor *present(lnr_tensor *tensors, int count, size_t index) {
    return index < (size_t)count && tensors[index].view.dtype ? &tensors[index] : NULL;
}

const lnr_tensor *lnr_work_input(const lnr_work *work, size_t index) {
    return present(work->inputs, work->call->node->input_count, index);
}

lnr_tensor *lnr_work_output(const lnr_work *work, size_t index) {
    return present(work->outputs, work->call->node->output_count, index);
}

// A string that the kernel forgets is then empty, and no wild pointer.
static void offer_output(lnr_work *work, int index, const lnr_view *view) {
    work->outputs[index].view = *view;
    if (view->dtype == LNR_STRING && lnr_view_count(view) > 0) {
        memset(view->data, 0, (size_t)lnr_view_bytes(view));
    }
}

lnr_status *lnr_work_make_output(lnr_work *work, size_t index, int rank, const int64_t *shape) {
    const lnr_node *node = work->call->node;
    if (index >= (size_t)node->output_count || !node->outputs[index]) {
        return NULL;
    }
    lnr_tensor wanted;
    LNR_TRY(lnr_tensor_describe(&wanted, node->outputs[index]->type.dtype, rank, shape));
    const lnr_tensor *output = lnr_work_output(work, index);
    if (output) {
        return lnr_view_same_shape(&output->view, &wanted.view)
                   ? NULL
                   : lnr_fail(LNR_OPERATOR_FAILED,
                              "the kernel gives output %zu the shape %s, but it must be %s", index,
                              lnr_view_phrase(&wanted.view).text,
                              lnr_view_phrase(&output->view).text);
    }
    lnr_type type;
    lnr_type_of_view(&type, &wanted.view);
    LNR_TRY(lnr_user_op_check_output(node, (int)index, &type));
    const lnr_view *made;
    LNR_TRY(lnr_call_make(work->call, (int)index, rank, shape, &made));
    offer_output(work, (int)index, made);
    return NULL;
}

lnr_status *lnr_work_keep_string(lnr_work *work, lnr_string *string) {
    return lnr_heap_string(work->call->heap, string->data, string->size, string);
}

static lnr_status *call_user(lnr_work *work) {
    const lnr_call *call = work->call;
    const lnr_node *node = call->node;
    for (int i = 0; i < node->input_count; i++) {
        if (call->inputs[i]) {
            work->inputs[i].view = *call->inputs[i];
        }
    }
    for (int i = 0; !(node->op->flags & LNR_SIZED_BY_DATA) && i < node->output_count; i++) {
        if (call->outputs[i]) {
            offer_output(work, i, call->outputs[i]);
        }
    }
    const lnr_user_op *user = lnr_node_user_op(node);
    LNR_TRY(user->kernel(user->user_data, node, work));
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i] && !lnr_work_output(work, (size_t)i)) {
            return lnr_fail(LNR_OPERATOR_FAILED, "the kernel did not make output %d", i);
        }
    }
    return NULL;
}

static lnr_status *run_user(const lnr_call *call) {
    size_t input_count = (size_t)call->node->input_count;
    lnr_tensor *tensors =
        lnr_allocate_zeroed(input_count + (size_t)call->node->output_count, sizeof *tensors);
    if (!tensors) {
        return lnr_out_of_memory();
    }
    lnr_status *status = call_user(&(lnr_work){call, tensors, tensors + input_count});
    lnr_free(tensors);
    return status;
}

static bool is_users(const lnr_node *node) {
    return node->has_user_op;
}

const lnr_kernel lnr_reference_user_kernels[] = {
    {NULL, LNR_ANY_DTYPE, run_user, .name = "user", .accepts = is_users},
    {0},
};
