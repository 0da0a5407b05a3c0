// Runs a program from its inputs to its outputs, and hands the results to the caller.

#include "base/memory.h"
#include "runtime/context.h"

// One output that the caller asked for.
typedef struct request {
    lnr_cell *cell;
    lnr_tensor *made; // For a binding without a tensor.
} request;

// A computed result goes straight into the tensor of the first output that asks for it, unless its
// kernel has to make a tensor of its own, or the tensor is on a device where the result is not.
static lnr_status *claim(lnr_context *context, const lnr_binding *output, request *wanted) {
    int index;
    LNR_TRY(lnr_find_port(context->program, false, output->name, &index));
    const lnr_slot *slot = &context->program->slots[context->program->output_slots[index]];
    wanted->cell = lnr_context_output(context, index);
    const lnr_device *device =
        output->tensor ? output->tensor->device : lnr_device_or_host(output->device);
    bool reaches = !device || (slot->may_stay_on_device && device == context->queue.device);
    if (slot->kind == LNR_SLOT_RESULT && !wanted->cell->claimer && !wanted->cell->carry &&
        reaches && !(output->tensor && lnr_slot_is_made(slot))) {
        wanted->cell->claimer = output;
    }
    return NULL;
}

lnr_status *lnr_cell_take(lnr_cell *cell, lnr_tensor **tensor) {
    *tensor = cell->result;
    cell->result = NULL;
    return *tensor ? NULL : lnr_tensor_create_copy(&cell->view, tensor);
}

// A cache in its store has gaps, and a device takes only dense tensors.
static lnr_status *copy_out(const lnr_tensor *to, const lnr_cell *cell) {
    lnr_tensor source = {cell->view, .device = cell->device, .buffer = cell->memory.buffer},
               *dense = NULL;
    LNR_TRY(to->device && cell->carry ? lnr_tensor_create_copy(&cell->view, &dense) : NULL);
    lnr_status *status = lnr_tensor_transfer(to, dense ? dense : &source);
    lnr_tensor_free(dense);
    return status;
}

static lnr_status *fulfil(const lnr_binding *output, request *wanted) {
    lnr_cell *cell = wanted->cell;
    if (cell->claimer == output) {
        wanted->made = cell->result;
        cell->result = NULL;
    } else {
        LNR_TRY(output->tensor
                    ? lnr_check_given(output, &cell->view)
                    : lnr_tensor_create_like_on(output->device, &cell->view, &wanted->made));
        LNR_TRY(copy_out(output->tensor ? output->tensor : wanted->made, cell));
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

static void forget_fetched_inputs(const lnr_context *context) {
    for (int i = 0; i < context->program->graph->input_count; i++) {
        lnr_cell *cell = &context->cells[context->program->input_slots[i]];
        lnr_tensor_free(cell->result);
        cell->result = NULL;
    }
}

lnr_status *lnr_context_run(lnr_context *context, lnr_run *run, const lnr_binding *inputs,
                            size_t input_count, lnr_binding *outputs, size_t output_count) {
    request *requests = lnr_allocate_zeroed(output_count, sizeof *requests);
    if (!requests) {
        return lnr_out_of_memory();
    }
    lnr_status *status = lnr_context_bind(context, inputs, input_count);
    status = status ? status : compute(context, run, outputs, requests, output_count);

    for (size_t i = 0; i < output_count; i++) {
        lnr_tensor_free(requests[i].made);
    }
    lnr_free(requests);
    forget_fetched_inputs(context);
    lnr_context_forget_results(context);
    lnr_heap_release(&run->heap);
    if (context->program->target) {
        lnr_cache_save(&context->program->target->cache);
    }
    return status;
}
