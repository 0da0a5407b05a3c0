// Runs a program's steps in a context, segment by segment.

#include "base/float_mode.h"
#include "base/memory.h"
#include "base/system.h"
#include "runtime/offload.h"

static lnr_status *run_kernel(const lnr_call *call) {
    if (!call->kernel->flushes) {
        return call->kernel->run(call);
    }
    lnr_float_mode before = lnr_float_mode_set(LNR_FLUSHING_MODE);
    lnr_status *status = call->kernel->run(call);
    lnr_float_mode_set(before);
    return status;
}

#if LNR_SANITIZING
#include <sanitizer/asan_interface.h>

static void expose(const lnr_context *context, const int *slots, int count) {
    for (int i = 0; i < count; i++) {
        int home = slots[i] == LNR_NO_SLOT ? LNR_NO_SLOT : context->cells[slots[i]].home;
        if (home != LNR_NO_SLOT && context->program->slots[home].kind == LNR_SLOT_WORKING) {
            const lnr_cell *cell = &context->cells[home];
            ASAN_UNPOISON_MEMORY_REGION(context->memory + cell->block.offset,
                                        (size_t)lnr_view_bytes(&cell->view));
        }
    }
}

// The sanitizer takes the arena for one object, so it is told which parts a kernel may touch.
static lnr_status *call_kernel(const lnr_context *context, const lnr_step *step, lnr_call *call) {
    if (step->node->on_device || lnr_node_is(step->node, "lanner.Download")) {
        return run_kernel(call);
    }
    ASAN_POISON_MEMORY_REGION(context->memory, (size_t)context->capacity);
    ASAN_UNPOISON_MEMORY_REGION(call->scratch, (size_t)call->scratch_size);
    expose(context, step->inputs, step->input_width);
    expose(context, step->outputs, step->output_width);
    lnr_status *status = run_kernel(call);
    ASAN_UNPOISON_MEMORY_REGION(context->memory, (size_t)context->capacity);
    return status;
}
#else
#define call_kernel(context, step, call) run_kernel(call)
#endif

static lnr_status *locate_result(lnr_cell *cell) {
    const lnr_binding *claimer = cell->claimer;
    if (cell->carry) {
        cell->device = NULL; // Resizing has put it in its store.
    } else if (claimer && claimer->tensor) {
        LNR_TRY(lnr_check_given(claimer, &cell->view));
        lnr_cell_point_at(cell, claimer->tensor);
    } else {
        LNR_TRY(lnr_tensor_create_like_on(claimer ? claimer->device : NULL, &cell->view,
                                          &cell->result));
        lnr_cell_point_at(cell, cell->result);
    }
    return NULL;
}

static lnr_status *locate_outputs(lnr_context *context, const lnr_step *step) {
    for (int i = 0; i < step->output_width; i++) {
        int slot = step->outputs[i];
        if (slot == LNR_NO_SLOT) {
            continue;
        }
        if (context->program->slots[slot].kind == LNR_SLOT_RESULT) {
            LNR_TRY(locate_result(&context->cells[slot]));
        } else if (step->node->on_device) {
            lnr_cell_locate_on_device(context, &context->cells[slot]);
        } else {
            lnr_cell_locate(context, &context->cells[slot]);
        }
    }
    return NULL;
}

// Takes over what a kernel has made. A new shape outdates the segments after the step's own.
static void adopt_outputs(lnr_context *context, const lnr_step *step, int segment) {
    for (int i = 0; i < step->output_width; i++) {
        lnr_tensor *made = context->made[i];
        context->made[i] = NULL;
        if (!made || step->outputs[i] == LNR_NO_SLOT) {
            lnr_tensor_free(made);
            continue;
        }
        lnr_cell *cell = &context->cells[step->outputs[i]];
        if (!lnr_view_same_shape(&cell->view, &made->view)) {
            context->resized = segment + 1;
        }
        cell->view = made->view;
        cell->result = made;
    }
}

static void free_result(lnr_cell *cell) {
    lnr_tensor_free(cell->result);
    cell->result = NULL;
}

static void free_spent(const lnr_context *context, const lnr_stage *stage) {
    for (int slot = stage->spent; slot != LNR_NO_SLOT; slot = context->cells[slot].next_spent) {
        free_result(&context->cells[slot]);
    }
}

static lnr_status *run_step(lnr_context *context, lnr_run *run, int segment, int index) {
    const lnr_step *step = &context->program->steps[index];
    lnr_stage *stage = &context->stages[index];
    bool makes = lnr_step_makes(step);
    lnr_status *status = makes ? NULL : locate_outputs(context, step);
    if (!status && stage->action == LNR_RUN) {
        stage->call.scratch =
            step->node->on_device ? NULL : context->memory + stage->scratch.offset;
        stage->call.heap = &run->heap;
        status = call_kernel(context, step, &stage->call);
        status = status ? lnr_node_blame(step->node, status) : NULL;
    }
    if (makes) {
        adopt_outputs(context, step, segment);
    }
    free_spent(context, stage);
    return !status && step->settles ? lnr_queue_settle(&context->queue) : status;
}

static lnr_status *observe_step(lnr_context *context, lnr_run *run, int segment, int index) {
    int64_t start = lnr_nanoseconds(), earlier = run->observed_nanoseconds;
    lnr_division division = {0}, *outer = lnr_pool_count_into(&division);
    lnr_status *status = run_step(context, run, segment, index);
    lnr_pool_count_into(outer);
    LNR_TRY(status);
    LNR_TRY(context->queue.is_busy ? lnr_queue_settle(&context->queue) : NULL);
    int64_t own = lnr_nanoseconds() - start - (run->observed_nanoseconds - earlier);
    status = run->observe(run->observer, &context->stages[index], own, &division);
    run->observed_nanoseconds = earlier + lnr_nanoseconds() - start;
    return status;
}

// Runs the step at `*index`, or the whole stretch that it starts, and moves past that.
static lnr_status *advance(lnr_context *context, lnr_run *run, int segment, int *index) {
    int first = (*index)++, end = context->program->steps[first].stretch_end;
    if (context->stages[first].action == LNR_SKIP) {
        return NULL;
    }
    if (run->observe) {
        return observe_step(context, run, segment, first);
    }
    bool replayed = false;
    LNR_TRY(end ? lnr_stretch_replay(context, first, &replayed) : NULL);
    if (!replayed) {
        return run_step(context, run, segment, first);
    }
    for (*index = first; *index < end; ++*index) {
        if (context->stages[*index].action != LNR_SKIP) {
            free_spent(context, &context->stages[*index]);
        }
    }
    return NULL;
}

static lnr_status *check_go_on(const lnr_run *run) {
    return run->should_stop && run->should_stop(run->stop_context)
               ? lnr_fail(LNR_CANCELLED, "the run was stopped by its caller")
               : NULL;
}

// The first check is for a Loop whose body has no steps.
static lnr_status *run_all(lnr_context *context, lnr_run *run) {
    const lnr_program *program = context->program;
    LNR_TRY(check_go_on(run));
    LNR_TRY(program->uses_device ? lnr_queue_open(&context->queue) : NULL);
    for (int i = 0; i < program->segment_count; i++) {
        LNR_TRY(lnr_context_resize(context, i));
        if (i == 0 && program->uses_device && program->target->is_testing) {
            LNR_TRY(lnr_queue_poison(&context->queue));
        }
        for (int s = program->segments[i].begin; s < program->segments[i].end;) {
            LNR_TRY(s ? check_go_on(run) : NULL);
            LNR_TRY(advance(context, run, i, &s));
        }
    }
    return context->queue.is_busy ? lnr_queue_settle(&context->queue) : NULL;
}

lnr_status *lnr_context_execute(lnr_context *context, lnr_run *run) {
    lnr_status *status = run_all(context, run);
    if (status && lnr_queue_is_live(&context->queue)) {
        // A stretch that stopped half-way has not located all of its operands.
        lnr_queue_abandon(&context->queue);
        lnr_stretches_forget(context, 0);
    }
    for (int i = 0; status && i < context->program->slot_count; i++) {
        free_result(&context->cells[i]);
    }
    return status;
}
