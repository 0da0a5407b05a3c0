// Runs a program from its inputs to its outputs, and hands the results to the caller.

#include "base/memory.h"
#include "runtime/context.h"

// One output that the caller asked for.
typedef struct request {
    lnr_cell *cell;
    lnr_tensor *made; // For a binding without a tensor.
} request;

// A computed result goes straight into the tensor of the first output that asks for it, unless its
// kernel has to make a tensor of its own.
static lnr_status *claim(lnr_context *context, const lnr_binding *output, request *wanted) {
    int index;
    LNR_TRY(lnr_find_port(context->program, false, output->name, &index));
    const lnr_slot *slot = &context->program->slots[context->program->output_slots[index]];
    wanted->cell = lnr_context_output(context, index);
    if (slot->kind == LNR_SLOT_RESULT && !wanted->cell->claimer &&
        !(output->tensor && lnr_slot_is_made(slot))) {
        wanted->cell->claimer = output;
    }
    return NULL;
}

lnr_status *lnr_cell_take(lnr_cell *cell, lnr_tensor **tensor) {
    *tensor = cell->result;
    cell->result = NULL;
    return *tensor ? NULL : lnr_tensor_create_copy(&cell->view, tensor);
}

static lnr_status *fulfil(const lnr_binding *output, request *wanted) {
    if (!output->tensor) {
        LNR_TRY(lnr_cell_take(wanted->cell, &wanted->made));
    } else if (wanted->cell->claimer != output) {
        LNR_TRY(lnr_check_given(output, &wanted->cell->view));
        lnr_view_copy(&output->tensor->view, &wanted->cell->view);
    }
    return lnr_tensor_own_pointees(output->tensor ? output->tensor : wanted->made);
}

static lnr_status *compute(lnr_context *context, lnr_run *run, lnr_binding *outputs,
                           request *requests, size_t count) {
    for (size_t i = 0; i < count; i++) {
        LNR_TRY(claim(context, &outputs[i], &requests[i]));
    }
    LNR_TRY(lnr_context_execute(context, run));
    for (size_t i = 0; i < count; i++) {
        LNR_TRY(fulfil(&outputs[i], &requests[i]));
    }
    // Nothing can fail from here on.
    for (size_t i = 0; i < count; i++) {
        outputs[i].tensor = outputs[i].tensor ? outputs[i].tensor : requests[i].made;
        requests[i].made = NULL;
    }
    return NULL;
}

void lnr_context_forget_results(lnr_context *context) {
    for (int i = 0; i < context->program->graph->output_count; i++) {
        lnr_cell *cell = lnr_context_output(context, i);
        lnr_tensor_free(cell->result);
        cell->result = NULL;
        cell->claimer = NULL;
    }
}

lnr_status *lnr_context_run(lnr_context *context, lnr_run *run, const lnr_binding *inputs,
                            size_t input_count, lnr_binding *outputs, size_t output_count) {
    LNR_TRY(lnr_context_bind(context, inputs, input_count));
    request *requests = lnr_allocate_zeroed(output_count, sizeof *requests);
    if (!requests) {
        return lnr_out_of_memory();
    }
    lnr_status *status = compute(context, run, outputs, requests, output_count);

    for (size_t i = 0; i < output_count; i++) {
        lnr_tensor_free(requests[i].made);
    }
    lnr_free(requests);
    lnr_context_forget_results(context);
    lnr_heap_release(&run->heap);
    return status;
}
