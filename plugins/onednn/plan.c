// Turns operations into the steps of a plan at `resize`, and gives them their addresses at `run`.

#include <omp.h>
#include <stdlib.h>

#include "onednn.h"

// oneDNN asks OpenMP for the number of threads, both when it plans and when it runs. The setting is
// the calling thread's own, and this gives the old one to put back.
static int use_threads(const lnr_task *task) {
    int before = omp_get_max_threads();
    omp_set_num_threads((int)strtol(task->engine->option(task, "threads"), NULL, 10));
    return before;
}

// Primitives --------------------------------------------------------------------------------------

static dnnl_status_t set_post_ops(dnnl_primitive_attr_t settings, const epilogue *after) {
    dnnl_post_ops_t list = NULL;
    dnnl_status_t result = dnnl_post_ops_create(&list);
    if (!result && after->adds_output) {
        result = dnnl_post_ops_append_sum(list, 1);
    }
    map last = after->activation;
    if (!result && last.algorithm) {
        result = dnnl_post_ops_append_eltwise(list, 1, last.algorithm, last.alpha, last.beta);
    }
    result = result ? result : dnnl_primitive_attr_set_post_ops(settings, list);
    dnnl_post_ops_destroy(list);
    return result;
}

// Scratch memory is to come from Lanner's plan, and not from oneDNN.
static dnnl_status_t make_settings(const epilogue *after, dnnl_primitive_attr_t *settings) {
    dnnl_status_t result = dnnl_primitive_attr_create(settings);
    if (!result) {
        result = dnnl_primitive_attr_set_scratchpad_mode(*settings, dnnl_scratchpad_mode_user);
    }
    if (!result && after && after->scale) {
        result = dnnl_primitive_attr_set_output_scales(*settings, 1, 0, after->scale);
    }
    return !result && after ? set_post_ops(*settings, after) : result;
}

// Lets oneDNN choose how to do an operation.
static lnr_status *choose(const lnr_task *task, const void *operation, const epilogue *after,
                          dnnl_primitive_desc_t *choice) {
    dnnl_primitive_attr_t settings = NULL;
    dnnl_status_t result = make_settings(after, &settings);
    if (!result) {
        int threads = use_threads(task);
        result = dnnl_primitive_desc_create(choice, operation, settings, task->device, NULL);
        omp_set_num_threads(threads);
    }
    dnnl_primitive_attr_destroy(settings);
    return check(result, "dnnl_primitive_desc_create");
}

lnr_status *ask_for_weights(const lnr_task *task, const void *operation, const epilogue *after,
                            layout *weights) {
    dnnl_primitive_desc_t choice = NULL;
    TRY(choose(task, operation, after, &choice));
    *weights = *dnnl_primitive_desc_query_md(choice, dnnl_query_weights_md, 0);
    return CALL(dnnl_primitive_desc_destroy, choice);
}

// Steps -------------------------------------------------------------------------------------------

place reserve_scratch(lnr_task *task, const layout *contents) {
    return reserve_bytes(task, (int64_t)dnnl_memory_desc_get_size(contents));
}

static lnr_status *add_argument(lnr_task *task, step *self, dnnl_primitive_desc_t choice,
                                argument given) {
    const layout *contents =
        dnnl_primitive_desc_query_md(choice, dnnl_query_exec_arg_md, given.role);
    if (dnnl_memory_desc_get_size(contents) == 0) {
        return NULL;
    }
    const lnr_operand *input =
        given.place.kind == IN_INPUT ? task->inputs[given.place.input] : NULL;
    if (given.role == DNNL_ARG_SCRATCHPAD) {
        given.place = reserve_scratch(task, contents);
    } else if (input && span(input, 0, input->rank) == 0) {
        given.place = reserve_scratch(task, contents);
        ((plan *)task->plan)->has_empty_input = true;
    }
    dnnl_memory_t memory;
    TRY(CALL(dnnl_memory_create, &memory, contents, task->device, DNNL_MEMORY_NONE));
    self->arguments[self->count] = (dnnl_exec_arg_t){given.role, memory};
    self->places[self->count++] = given.place;
    return NULL;
}

static lnr_status *fill_step(lnr_task *task, step *self, dnnl_primitive_desc_t choice,
                             const argument *arguments) {
    TRY(CALL(dnnl_primitive_create, &self->primitive, choice));
    for (; arguments->role; arguments++) {
        TRY(add_argument(task, self, choice, *arguments));
    }
    return add_argument(task, self, choice, (argument){DNNL_ARG_SCRATCHPAD});
}

// Consumes the choice.
static lnr_status *add_chosen(lnr_task *task, dnnl_primitive_desc_t choice,
                              const argument *arguments) {
    plan *self = task->plan;
    int threads = use_threads(task);
    lnr_status *status = fill_step(task, &self->steps[self->count++], choice, arguments);
    omp_set_num_threads(threads);
    dnnl_primitive_desc_destroy(choice);
    return status;
}

lnr_status *add_step(lnr_task *task, const void *operation, const epilogue *after,
                     const argument *arguments) {
    dnnl_primitive_desc_t choice = NULL;
    TRY(choose(task, operation, after, &choice));
    return add_chosen(task, choice, arguments);
}

// A reorder of floats needs no scratch memory.
static lnr_status *choose_reorder(const lnr_task *task, const layout *to, const layout *from,
                                  dnnl_primitive_desc_t *choice) {
    int threads = use_threads(task);
    lnr_status *status = CALL(dnnl_reorder_primitive_desc_create, choice, from, task->device, to,
                              task->device, NULL);
    omp_set_num_threads(threads);
    return status;
}

lnr_status *add_reorder(lnr_task *task, place to, const layout *to_layout, place from,
                        const layout *from_layout) {
    dnnl_primitive_desc_t choice;
    TRY(choose_reorder(task, to_layout, from_layout, &choice));
    return add_chosen(task, choice, (argument[]){{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}, {0}});
}

// Starts the output as an input, if the node has it, for the next step to add to. oneDNN 2.6 can
// also add an operand where it lies, but gets that wrong for some shapes.
lnr_status *add_residual(lnr_task *task, int input) {
    const lnr_operand *residual = task->inputs[input];
    layout flat = DENSE(residual ? span(residual, 0, residual->rank) : 0);
    return residual ? add_reorder(task, OUTPUT, &flat, INPUT(input), &flat) : NULL;
}

// There is no plan yet during `prepare`.
void clip_at_the_end(const lnr_task *task, float low, float high) {
    plan *self = task->plan;
    if (self) {
        self->clips = true;
        self->low = low;
        self->high = high;
    }
}

void forget_plan(void *made) {
    plan *self = made;
    for (step *each = self->steps; each < self->steps + self->count; each++) {
        for (int i = 0; i < each->count; i++) {
            dnnl_memory_destroy(each->arguments[i].memory);
        }
        dnnl_primitive_destroy(each->primitive);
    }
}

// Running -----------------------------------------------------------------------------------------

static lnr_status *run_steps(const lnr_task *task, const plan *self) {
    for (const step *each = self->steps; each < self->steps + self->count; each++) {
        for (int i = 0; i < each->count; i++) {
            TRY(CALL(dnnl_memory_set_data_handle, each->arguments[i].memory,
                     locate(task, each->places[i])));
        }
        TRY(CALL(dnnl_primitive_execute, each->primitive, task->stream, each->count,
                 each->arguments));
    }
    return NULL;
}

static void clip(float *y, int64_t count, float low, float high) {
#pragma omp parallel for simd if (parallel : count > 32768)
    for (int64_t i = 0; i < count; i++) {
        float raised = y[i] < low ? low : y[i];
        y[i] = raised > high ? high : raised;
    }
}

lnr_status *run_plan(const lnr_task *task) {
    const plan *self = task->plan;
    for (size_t i = 0; self->has_empty_input && i < task->scratch_size / sizeof(float); i++) {
        ((float *)address_of(task->scratch))[i] = self->filler;
    }
    int threads = use_threads(task);
    lnr_status *status = run_steps(task, self);
    if (!status && self->clips) {
        const lnr_operand *y = task->outputs[0];
        clip(address_of(y->memory), span(y, 0, y->rank), self->low, self->high);
    }
    omp_set_num_threads(threads);
    return status;
}

// There is no stream yet during `prepare`, so this makes one.
lnr_status *reorder_now(const lnr_task *task, void *to, const layout *to_layout, const void *from,
                        const layout *from_layout) {
    dnnl_primitive_desc_t choice;
    TRY(choose_reorder(task, to_layout, from_layout, &choice));
    dnnl_engine_t engine = task->device;
    dnnl_exec_arg_t both[] = {{DNNL_ARG_TO}, {DNNL_ARG_FROM}};
    dnnl_primitive_t primitive = NULL;
    dnnl_stream_t stream = NULL;
    int threads = use_threads(task);
    dnnl_status_t result = dnnl_primitive_create(&primitive, choice);
    result = result ? result : dnnl_stream_create(&stream, engine, dnnl_stream_in_order);
    result = result ? result : dnnl_memory_create(&both[0].memory, to_layout, engine, to);
    result =
        result ? result : dnnl_memory_create(&both[1].memory, from_layout, engine, (void *)from);
    result = result ? result : dnnl_primitive_execute(primitive, stream, 2, both);
    omp_set_num_threads(threads);
    dnnl_memory_destroy(both[1].memory);
    dnnl_memory_destroy(both[0].memory);
    dnnl_stream_destroy(stream);
    dnnl_primitive_destroy(primitive);
    dnnl_primitive_desc_destroy(choice);
    return check(result, "reordering the weights");
}
