// Builds the programs of a node's subgraphs, and runs them in frames.

#include "runtime/body.h"

#include "base/memory.h"

typedef struct lnr_body {
    lnr_program program;
    lnr_context_list contexts;
    int first_capture;
} body;

typedef struct bodies {
    lnr_control control;
    body each[2]; // An If has the most.
} bodies;

static lnr_status *build_all(lnr_preparation *preparation, bodies *built) {
    const lnr_node *node = preparation->node;
    LNR_TRY(lnr_control_of(node, &built->control));
    body *next = built->each;
    LNR_EACH_SUBGRAPH (each, node) {
        next->first_capture = lnr_node_first_capture(node, each->graph);
        lnr_status *status = lnr_program_build(&next++->program, each->graph, preparation->backend,
                                               preparation->target, preparation->threads);
        LNR_TRY(lnr_status_within(status, "%s", each->name));
    }
    return NULL;
}

lnr_status *lnr_bodies_prepare(lnr_preparation *preparation) {
    bodies *built = LNR_ARENA_NEW(preparation->arena, bodies, 1);
    lnr_status *status = built ? build_all(preparation, built) : lnr_out_of_memory();
    if (built && status) {
        lnr_bodies_release(built);
    }
    preparation->prepared = built;
    return status;
}

void lnr_bodies_release(void *prepared) {
    bodies *built = prepared;
    for (size_t i = 0; i < LNR_COUNT(built->each); i++) {
        lnr_context_list_release(&built->each[i].contexts);
        lnr_program_release(&built->each[i].program);
    }
}

// Frames ------------------------------------------------------------------------------------------

static void replace(lnr_tensor **place, lnr_tensor *tensor) {
    lnr_tensor_free(*place);
    *place = tensor;
}

// One block holds all four arrays, and `inputs` is its start.
static lnr_status *open_frame(lnr_frame *frame) {
    const lnr_graph *graph = frame->graph;
    size_t inputs = (size_t)graph->input_count, outputs = (size_t)graph->output_count;
    frame->inputs = lnr_allocate(inputs * sizeof(lnr_view) + outputs * sizeof(lnr_stack) +
                                 (inputs + outputs) * sizeof(lnr_tensor *));
    if (!frame->inputs) {
        return lnr_out_of_memory();
    }
    frame->stacks = (lnr_stack *)(frame->inputs + inputs);
    frame->held = (lnr_tensor **)(frame->stacks + outputs);
    frame->next = frame->held + inputs;
    memset((void *)frame->held, 0, (inputs + outputs) * sizeof(lnr_tensor *));
    for (size_t i = 0; i < outputs; i++) {
        frame->stacks[i] = lnr_stack_of(&graph->outputs[i]);
    }
    lnr_view *captures = frame->inputs + graph->input_count - graph->capture_count;
    for (int i = 0; i < graph->capture_count; i++) {
        captures[i] = *frame->call->inputs[frame->body->first_capture + i];
    }
    return lnr_context_borrow(&frame->body->contexts, &frame->body->program, &frame->context);
}

static void close_frame(lnr_frame *frame) {
    for (int i = 0; frame->inputs && i < frame->graph->input_count; i++) {
        lnr_tensor_free(frame->held[i]);
    }
    for (int i = 0; frame->inputs && i < frame->graph->output_count; i++) {
        lnr_tensor_free(frame->next[i]);
        lnr_stack_release(&frame->stacks[i]);
    }
    lnr_free(frame->inputs);
    if (frame->context) {
        lnr_context_forget_results(frame->context);
        lnr_context_return(&frame->body->contexts, frame->context);
    }
}

lnr_status *lnr_with_frame(const lnr_call *call, const char *attribute,
                           lnr_status *(*steps)(lnr_frame *frame)) {
    bodies *built = (bodies *)call->prepared; // Its lists of contexts are made to be shared.
    const lnr_graph *graph = lnr_node_subgraph(call->node, attribute);
    lnr_frame frame = {call, built->control, &built->each[built->each[1].program.graph == graph],
                       graph};
    lnr_status *status = open_frame(&frame);
    status = status ? status : steps(&frame);
    close_frame(&frame);
    lnr_context_list_turn(&built->each[frame.body == built->each].contexts); // Not taken.
    return status;
}

lnr_status *lnr_frame_iterate(lnr_frame *frame) {
    lnr_context_forget_results(frame->context);
    LNR_TRY(lnr_context_bind_views(frame->context, frame->inputs));
    return lnr_context_execute(frame->context, (lnr_run *)frame->call->heap);
}

lnr_status *lnr_frame_feed(lnr_frame *frame, int index, const lnr_view *view) {
    lnr_tensor *copy = NULL;
    if (!lnr_view_is_dense(view)) {
        LNR_TRY(lnr_tensor_create_copy(view, &copy));
    }
    frame->inputs[index] = copy ? copy->view : *view;
    replace(&frame->held[index], copy);
    return NULL;
}

// Leaves `next` NULL for a state that the body only hands on, which may be large.
static lnr_status *take_next_state(lnr_frame *frame, int state, lnr_tensor **next) {
    int input = frame->control.counters + state, output = frame->control.conditions + state;
    lnr_cell *cell = lnr_context_output(frame->context, output);
    if (frame->graph->outputs[output].output.value == frame->graph->inputs[input].input) {
        return NULL;
    }
    if (frame->inputs[input].dtype != LNR_OPTIONAL || cell->view.dtype == LNR_OPTIONAL) {
        return lnr_cell_take(cell, next);
    }
    lnr_tensor *item;
    LNR_TRY(lnr_heap_copy(frame->call->heap, &cell->view, &item));
    return lnr_tensor_create_copy(&(lnr_view){&item, LNR_OPTIONAL, 1, {1}, {1}}, next);
}

// States may swap places, so none is let go until all have been taken.
lnr_status *lnr_frame_carry_states(lnr_frame *frame) {
    for (int i = 0; i < frame->control.states; i++) {
        LNR_TRY(take_next_state(frame, i, &frame->next[i]));
    }
    for (int i = 0, input = frame->control.counters; i < frame->control.states; i++, input++) {
        if (frame->next[i]) {
            frame->inputs[input] = frame->next[i]->view;
            replace(&frame->held[input], frame->next[i]);
            frame->next[i] = NULL;
        }
    }
    return NULL;
}
