// Stands between the runtime's calls and a plug-in's tasks.

#include "runtime/offload.h"

#include "ops/early.h"

static const lnr_backend offloaded = {"device"};

// A call is the first member of its stage.
static lnr_stage *stage_of(const lnr_call *call) {
    return (lnr_stage *)call;
}

static const lnr_step *step_of(const lnr_stage *stage) {
    return &stage->context->program->steps[stage - stage->context->stages];
}

static const lnr_cell *cell_of(const lnr_stage *stage, int slot) {
    return &stage->context->cells[slot];
}

// Copies ------------------------------------------------------------------------------------------

// Either end of a copy may be a tensor that the caller keeps on the device.
static lnr_status *transfer(const lnr_call *call) {
    const lnr_stage *stage = stage_of(call);
    lnr_queue *queue = &stage->context->queue;
    const lnr_cell *from = cell_of(stage, step_of(stage)->inputs[0]);
    const lnr_cell *to = cell_of(stage, step_of(stage)->outputs[0]);
    int64_t size = lnr_view_bytes(&from->view);
    return !from->memory.buffer ? lnr_queue_upload(queue, to->memory, from->view.data, size)
           : !to->memory.buffer ? lnr_queue_download(queue, to->view.data, from->memory, size)
                                : lnr_queue_copy(queue, to->memory, from->memory, size);
}

static const lnr_kernel transfer_kernel = {.run = transfer, .name = "copy"};

// Kernels -----------------------------------------------------------------------------------------

static lnr_status *create_jobs(lnr_stage *stage, int count) {
    lnr_context *context = stage->context;
    const lnr_step *step = step_of(stage);
    lnr_job **jobs = LNR_ARENA_NEW(&context->tables, lnr_job *, (size_t)count);
    for (int i = 0; jobs && i < count; i++) {
        jobs[i] = lnr_job_create(&context->tables, context->program->target, step->device_kernel,
                                 step->node);
        if (jobs[i]) {
            jobs[i]->task.prepared = step->prepared;
            jobs[i]->task.absorbed = step->absorbed;
            jobs[i]->task.stream = context->queue.stream;
        }
    }
    if (step->node->op->view) {
        stage->sources = LNR_ARENA_NEW(&context->tables, lnr_view, (size_t)count);
    }
    if (context->tables.exhausted) {
        context->tables.exhausted = false; // The next run tries again.
        return lnr_out_of_memory();
    }
    stage->jobs = jobs;
    stage->job_count = count;
    return NULL;
}

static lnr_status *resize_job(lnr_call *call, lnr_job *job) {
    LNR_TRY(lnr_device_blame(job->target->device, lnr_job_resize(job)));
    call->scratch_size = lnr_max(call->scratch_size, job->task.scratch_size);
    call->algorithm = job->task.algorithm ? job->task.algorithm : call->algorithm;
    return NULL;
}

static lnr_status *run_job(const lnr_stage *stage, lnr_job *job) {
    lnr_queue *queue = &stage->context->queue;
    job->task.scratch = (lnr_memory){queue->arena.buffer, stage->scratch.offset};
    queue->is_busy = true;
    return lnr_device_blame(queue->device, job->task.kernel->run(&job->task));
}

// The slots of the outputs follow those of the inputs, as the operands do.
static void locate_operands(const lnr_stage *stage, lnr_job *job) {
    const lnr_step *step = step_of(stage);
    for (int i = 0; i < step->input_width + step->output_width; i++) {
        if (step->inputs[i] == LNR_NO_SLOT) {
            continue;
        }
        const lnr_cell *cell = cell_of(stage, step->inputs[i]);
        if (i < step->input_width && lnr_step_input_is(step, i, LNR_DECIDES_SHAPE)) {
            job->operands[i].host = cell->view.data;
        } else {
            job->operands[i].memory = cell->memory;
        }
    }
}

static lnr_status *resize(lnr_call *call) {
    lnr_stage *stage = stage_of(call);
    const lnr_step *step = step_of(stage);
    LNR_TRY(stage->jobs ? NULL : create_jobs(stage, 1));
    lnr_job *job = stage->jobs[0];
    for (int i = 0; i < step->input_width + step->output_width; i++) {
        if (step->inputs[i] != LNR_NO_SLOT) {
            lnr_operand_follow(&job->operands[i], &cell_of(stage, step->inputs[i])->view);
        }
    }
    locate_operands(stage, job);
    return resize_job(call, job);
}

static lnr_status *run(const lnr_call *call) {
    const lnr_stage *stage = stage_of(call);
    locate_operands(stage, stage->jobs[0]);
    return run_job(stage, stage->jobs[0]);
}

// Moves -------------------------------------------------------------------------------------------

static bool has_elements(const lnr_view *output) {
    return output && lnr_view_count(output) > 0;
}

static lnr_status *resize_move(lnr_call *call) {
    lnr_stage *stage = stage_of(call);
    LNR_TRY(stage->jobs ? NULL : create_jobs(stage, call->node->output_count));
    for (int i = 0; i < stage->job_count; i++) {
        if (has_elements(call->outputs[i])) {
            lnr_cell *output = &stage->context->cells[step_of(stage)->outputs[i]];
            stage->sources[i] = lnr_call_source(call, i, &output->shift);
            lnr_operand_follow(&stage->jobs[i]->operands[0], &stage->sources[i]);
            lnr_operand_follow(&stage->jobs[i]->operands[1], &output->view);
            LNR_TRY(resize_job(call, stage->jobs[i]));
        }
    }
    return NULL;
}

static lnr_status *run_move(const lnr_call *call) {
    const lnr_stage *stage = stage_of(call);
    const lnr_step *step = step_of(stage);
    for (int i = 0; i < stage->job_count; i++) {
        if (has_elements(call->outputs[i])) {
            const lnr_cell *output = cell_of(stage, step->outputs[i]);
            lnr_operand *operands = stage->jobs[i]->operands;
            operands[0].memory = cell_of(stage, step->inputs[0])->memory;
            operands[0].memory.offset += output->shift;
            operands[1].memory = output->memory;
            LNR_TRY(run_job(stage, stage->jobs[i]));
        }
    }
    return NULL;
}

static const lnr_kernel move_kernel = {
    .run = run_move, .resize = resize_move, .strides = {LNR_ANY_STRIDES}};

// A reshape's input is dense and its output is never a result, so it is always a view.
static const lnr_kernel reshape_kernel = {0};

void lnr_offload_forget(lnr_context *context) {
    lnr_stretches_forget(context, 0);
    for (int s = 0; s < context->program->step_count; s++) {
        for (int i = 0; i < context->stages[s].job_count; i++) {
            lnr_job_forget(context->stages[s].jobs[i]);
        }
    }
}

// Building programs -------------------------------------------------------------------------------

static const lnr_kernel *wrap(lnr_arena *arena, const lnr_device_kernel *wrapped) {
    lnr_kernel kernel = {.run = run, .resize = resize, .in_place = wrapped->in_place};
    for (size_t i = 0; i < LNR_COUNT(kernel.strides); i++) {
        kernel.strides[i] = wrapped->strided >> i & 1 ? LNR_ANY_STRIDES : LNR_DENSE;
    }
    return lnr_arena_copy(arena, &kernel, 1, sizeof kernel);
}

lnr_status *lnr_offload_choose(lnr_program *program, lnr_step *step) {
    const lnr_node *node = step->node;
    step->backend = &offloaded;
    program->uses_device = true;
    if (lnr_node_is(node, "lanner.Upload") || lnr_node_is(node, "lanner.Download")) {
        step->kernel = &transfer_kernel;
        return NULL;
    }
    if (node->op->flags & LNR_RESHAPES) {
        step->kernel = &reshape_kernel;
        return NULL;
    }
    const char *refusal;
    if (!(step->device_kernel = lnr_job_find_kernel(program->target, node, &refusal))) {
        LNR_TRY(lnr_graph_status(node->graph));
        return lnr_fail(LNR_DEVICE_FAILED, "%s took it, and then refused it: %s",
                        program->target->device->name, refusal);
    }
    step->kernel = node->op->view ? &move_kernel : wrap(&program->arena, step->device_kernel);
    return step->kernel ? NULL : lnr_out_of_memory();
}

// Some exporters make every weight an input with a default, which no run should have to upload.
static lnr_status *store_default(lnr_program *program, int index) {
    lnr_slot *slot = &program->slots[index];
    for (int i = 0; slot->kind == LNR_SLOT_INPUT && i < program->graph->input_count; i++) {
        const lnr_tensor *fallback = program->graph->inputs[i].fallback;
        if (fallback && program->input_slots[i] == index) {
            return lnr_target_store(program->target, fallback->view.data,
                                    lnr_view_bytes(&fallback->view), &slot->memory);
        }
    }
    return NULL;
}

lnr_status *lnr_offload_prepare(lnr_program *program, lnr_step *step) {
    if (step->kernel == &transfer_kernel) {
        return store_default(program, step->inputs[0]);
    }
    if (step->device_kernel) {
        LNR_TRY(lnr_job_prepare(program->target, step->device_kernel, step->node, &step->prepared,
                                &step->absorbed));
    }
    for (int i = 0; i < step->node->input_count; i++) {
        if (!lnr_node_reads_on_device(step->node, i) || lnr_step_absorbs(step, i)) {
            continue;
        }
        lnr_slot *slot = &program->slots[step->inputs[i]];
        if (slot->kind == LNR_SLOT_CONSTANT && !slot->memory.buffer) {
            const lnr_view *constant = &slot->value->constant->view;
            LNR_TRY(lnr_target_store(program->target, constant->data, lnr_view_bytes(constant),
                                     &slot->memory));
        }
    }
    return NULL;
}

static bool downloads(const lnr_step *step) {
    return step->kernel == &transfer_kernel && !step->node->on_device;
}

static bool can_be_recorded(const lnr_step *step) {
    return step->early || (step->node->on_device && step->kernel != &transfer_kernel);
}

// Each stretch is found from its end. One kernel alone gains nothing from being replayed.
static void find_stretches(lnr_program *program, const lnr_segment *segment) {
    for (int end = segment->end, first; end > segment->begin; end = first - 1) {
        int kernels = 0, first_kernel = end;
        for (first = end; first > segment->begin && can_be_recorded(&program->steps[first - 1]);) {
            const lnr_step *step = &program->steps[--first];
            kernels += step->device_kernel != NULL;
            first_kernel = step->early ? first_kernel : first;
        }
        if (kernels > 1) {
            program->steps[first_kernel].stretch_end = end;
        }
    }
}

void lnr_offload_schedule(lnr_program *program) {
    for (lnr_step *step = program->steps, *end = step + program->step_count; step < end; step++) {
        step->settles = downloads(step) && (step + 1 == end || !downloads(step + 1));
        if (step->kernel == &transfer_kernel) {
            // The host's end of the copy. If nothing else needs that, the caller's may be
            // elsewhere.
            lnr_slot *slot = &program->slots[downloads(step) ? step->outputs[0] : step->inputs[0]];
            slot->may_stay_on_device = downloads(step)
                                           ? slot->reads == 0
                                           : slot->kind == LNR_SLOT_INPUT && slot->reads == 1;
        }
    }
    for (int i = 0; program->target->device->plugin->replay && i < program->segment_count; i++) {
        find_stretches(program, &program->segments[i]);
    }
}
