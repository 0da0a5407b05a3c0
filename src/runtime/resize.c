// Fits a segment to new shapes: applies each step's shape rule on integers, computes the early
// steps, turns moves into views where it can, and lets each kernel plan its work.

#include "backends/reference/reference.h"
#include "ops/infer.h"
#include "runtime/offload.h"
#include "runtime/state.h"

// What a plug-in's kernels are promised, so that they can load whole vectors.
enum { OPERAND_ALIGNMENT = 16 };

static lnr_status *infer_shapes(lnr_context *context, const lnr_step *step) {
    for (int i = 0; i < step->input_width; i++) {
        context->input_pointers[i] = NULL;
        if (step->inputs[i] != LNR_NO_SLOT) {
            const lnr_view *view = &context->cells[step->inputs[i]].view;
            lnr_type *type = &context->input_types[i];
            lnr_type_of_view(type, view);
            type->data = lnr_step_input_is(step, i, LNR_DECIDES_SHAPE) ? view->data : NULL;
            context->input_pointers[i] = type;
        }
    }
    lnr_infer infer = {step->node, context->input_pointers, context->output_types};
    lnr_infer_start(&infer);
    // The model passed these rules at load, so what they refuse now is the inputs' fault.
    LNR_TRY(
        lnr_status_recode(step->node->op->infer(&infer), LNR_INVALID_GRAPH, LNR_INVALID_ARGUMENT));

    for (int i = 0; !lnr_step_makes(step) && i < step->output_width; i++) {
        if (step->outputs[i] == LNR_NO_SLOT) {
            continue;
        }
        lnr_view *view = &context->cells[step->outputs[i]].view;
        infer.outputs[i].dtype = step->node->outputs[i]->type.dtype;
        if (!lnr_type_to_view(&infer.outputs[i], view) || !lnr_view_fits(view)) {
            return lnr_fail(LNR_INVALID_ARGUMENT, "output %d would have the impossible shape %s", i,
                            lnr_type_phrase(&infer.outputs[i]).text);
        }
    }
    return NULL;
}

static void start_call(lnr_call *call, const lnr_backend *backend, const lnr_kernel *kernel,
                       int threads) {
    call->backend = backend;
    call->kernel = kernel;
    call->algorithm = kernel->name ? kernel->name : backend->name;
    call->threads = threads;
    call->scratch_size = 0;
    call->declined = false;
}

static lnr_status *compute_early(lnr_context *context, const lnr_step *step, lnr_call *call) {
    for (int i = 0; i < step->output_width; i++) {
        if (step->outputs[i] != LNR_NO_SLOT) {
            lnr_cell *cell = &context->cells[step->outputs[i]];
            LNR_TRY(lnr_cell_reserve(cell));
            cell->view.data = cell->buffer;
        }
    }
    if (step->reference) {
        start_call(call, &lnr_reference_backend, step->reference, 1);
        return lnr_call_has_work(call) ? step->reference->run(call) : NULL;
    }
    const lnr_attribute *dims = lnr_node_attribute(step->node, "dims");
    const lnr_view *output = call->outputs[0];
    for (int64_t i = 0; i < dims->count; i++) {
        lnr_store_int(output->dtype, output->data, i,
                      lnr_dim_evaluate(dims->dims[i], context->symbols));
    }
    return NULL;
}

// A move costs nothing if every reader of its outputs can follow the strides instead.
static bool can_alias(const lnr_context *context, const lnr_step *step, const lnr_call *call) {
    if (!lnr_node_only_moves(step->node)) {
        return false;
    }
    for (int i = 0; i < step->output_width; i++) {
        if (step->outputs[i] != LNR_NO_SLOT) {
            const lnr_slot *slot = &context->program->slots[step->outputs[i]];
            int64_t offset;
            lnr_view source = lnr_call_source(call, i, &offset);
            bool may_share = slot->kind == LNR_SLOT_WORKING ||
                             (slot->kind == LNR_SLOT_DEVICE && offset % OPERAND_ALIGNMENT == 0);
            if (!may_share || !lnr_view_has_strides(&source, slot->strides)) {
                return false;
            }
        }
    }
    return true;
}

static void alias(lnr_context *context, const lnr_step *step, const lnr_call *call) {
    for (int i = 0; i < step->output_width; i++) {
        if (step->outputs[i] != LNR_NO_SLOT) {
            lnr_cell *cell = &context->cells[step->outputs[i]];
            cell->view = lnr_call_source(call, i, &cell->shift);
            // Kernels that ask for dense inputs may then trust every stride, even of a size of 1.
            if (lnr_view_is_dense(&cell->view)) {
                lnr_view_make_dense(&cell->view);
            }
        }
    }
}

static lnr_status *shape_step(lnr_context *context, const lnr_step *step, lnr_stage *stage) {
    for (int i = 0; i < step->output_width; i++) {
        if (step->outputs[i] != LNR_NO_SLOT) {
            context->cells[step->outputs[i]].host = LNR_NO_SLOT;
            context->cells[step->outputs[i]].founder = step->outputs[i];
        }
    }
    LNR_TRY(infer_shapes(context, step));
    lnr_cell *first = &context->cells[step->outputs[0]];
    LNR_TRY(first->carry ? lnr_carry_place(first->carry, &first->view) : NULL);
    return step->early ? compute_early(context, step, &stage->call) : NULL;
}

static lnr_status *plan_step(lnr_context *context, const lnr_step *step, lnr_stage *stage) {
    lnr_call *call = &stage->call;
    if (step->early) {
        stage->action = LNR_SKIP;
        return NULL;
    }
    start_call(call, step->backend, step->kernel, context->program->threads);
    if (!lnr_step_makes(step) && !lnr_call_has_work(call)) {
        stage->action = LNR_EMPTY;
    } else if (can_alias(context, step, call)) {
        stage->action = LNR_ALIAS;
        alias(context, step, call);
    } else {
        stage->action = LNR_RUN;
        LNR_TRY(step->kernel->resize ? step->kernel->resize(call) : NULL);
        if (call->declined) {
            start_call(call, &lnr_reference_backend, step->reference, 1);
        }
    }
    return NULL;
}

// Compares the values that decide the segment's shapes with those of the last run, and notes them.
static lnr_status *watch(lnr_context *context, int index) {
    const lnr_segment *segment = &context->program->segments[index];
    for (int i = 0; i < segment->watched_count; i++) {
        lnr_cell *cell = &context->cells[segment->watched[i]];
        size_t size = (size_t)lnr_view_bytes(&cell->view);
        if (context->resized <= index || memcmp(cell->buffer, cell->view.data, size) != 0) {
            context->resized = index;
            LNR_TRY(lnr_cell_reserve(cell));
            memcpy(cell->buffer, cell->view.data, size);
        }
    }
    return NULL;
}

// An arena has moved, with the values of the first `end` steps in it.
static void relocate(lnr_context *context, int end) {
    for (const lnr_step *step = context->program->steps; end > 0; step++, end--) {
        for (int i = 0; i < step->output_width; i++) {
            int slot = step->outputs[i];
            if (slot == LNR_NO_SLOT) {
                continue;
            }
            if (context->program->slots[slot].kind == LNR_SLOT_WORKING) {
                lnr_cell_locate(context, &context->cells[slot]);
            } else if (context->program->slots[slot].kind == LNR_SLOT_DEVICE) {
                lnr_cell_locate_on_device(context, &context->cells[slot]);
            }
        }
    }
}

static lnr_status *reserve(lnr_context *context, int first_step) {
    lnr_queue *queue = &context->queue;
    int64_t capacity = context->capacity, device_capacity = queue->arena.size;
    lnr_status *status = lnr_context_reserve(context, first_step > 0);
    if (!status && queue->device) {
        status = lnr_queue_reserve(queue, first_step > 0);
    }
    if (queue->arena.size != device_capacity) {
        lnr_stretches_forget(context, 0);
    }
    if (!status && (context->capacity != capacity || queue->arena.size != device_capacity)) {
        relocate(context, first_step);
    }
    return status;
}

lnr_status *lnr_context_resize(lnr_context *context, int index) {
    LNR_TRY(watch(context, index));
    if (context->resized > index) {
        return NULL;
    }
    const lnr_program *program = context->program;
    const lnr_segment *segment = &program->segments[index];
    if (program->uses_device) {
        lnr_stretches_forget(context, segment->begin);
    }
    for (int s = segment->begin; s < segment->end; s++) {
        const lnr_step *step = &program->steps[s];
        LNR_TRY(lnr_node_blame(step->node, shape_step(context, step, &context->stages[s])));
    }
    lnr_context_lodge(context, segment);
    for (int s = segment->begin; s < segment->end; s++) {
        const lnr_step *step = &program->steps[s];
        LNR_TRY(lnr_node_blame(step->node, plan_step(context, step, &context->stages[s])));
    }
    lnr_context_place(context, segment);
    LNR_TRY(reserve(context, segment->begin));
    context->resized = index + 1;
    return NULL;
}
