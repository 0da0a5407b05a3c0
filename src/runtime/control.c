// The kernels of If, Loop, Scan and SequenceMap, which run their bodies in frames.

#include <inttypes.h>

#include "base/memory.h"
#include "ops/steering.h"
#include "runtime/body.h"

// If ----------------------------------------------------------------------------------------------

static lnr_status *branch(lnr_frame *frame) {
    LNR_TRY(lnr_frame_iterate(frame));
    for (int i = 0; i < frame->control.results; i++) {
        LNR_TRY(lnr_cell_take(lnr_context_output(frame->context, i), &frame->call->made[i]));
    }
    return NULL;
}

static lnr_status *run_if(const lnr_call *call) {
    bool holds = lnr_view_int(call->inputs[0], 0);
    return lnr_with_frame(call, holds ? "then_branch" : "else_branch", branch);
}

// What Loop and Scan share ------------------------------------------------------------------------

static lnr_stack *result_stack(const lnr_frame *frame, int result) {
    return &frame->stacks[frame->control.conditions + frame->control.states + result];
}

static lnr_status *iterate(lnr_frame *frame, int64_t iteration) {
    const lnr_control *control = &frame->control;
    lnr_status *status = lnr_frame_iterate(frame);
    if (status) {
        return lnr_status_within(status, "iteration %" PRId64, iteration);
    }
    for (int i = 0; i < control->results; i++) {
        const lnr_view *result = lnr_frame_output(frame, control->conditions + control->states + i);
        LNR_TRY(lnr_stack_push(result_stack(frame, i), result));
    }
    return NULL;
}

static lnr_status *take_state(lnr_frame *frame, int state, lnr_tensor **output) {
    int input = frame->control.counters + state;
    const lnr_view *last = &frame->inputs[input];
    const lnr_value *wanted = frame->call->node->outputs[state];
    if (wanted && last->dtype == LNR_OPTIONAL && wanted->type.dtype != LNR_OPTIONAL) {
        return last->shape[0]
                   ? lnr_tensor_create_copy(&lnr_view_items(last)[0]->view, output)
                   : lnr_fail(LNR_INVALID_ARGUMENT, "state %d is an empty optional", state);
    }
    *output = frame->held[input];
    frame->held[input] = NULL;
    return *output ? NULL : lnr_tensor_create_copy(last, output);
}

// Stores the last states, and the results of `length` iterations. Empties the stacks.
static lnr_status *finish(lnr_frame *frame, int64_t length, lnr_tensor **outputs) {
    const lnr_node *node = frame->call->node;
    for (int i = 0; i < frame->control.states; i++) {
        LNR_TRY(take_state(frame, i, &outputs[i]));
    }
    for (int i = 0; i < frame->control.results; i++) {
        LNR_TRY(lnr_stack_join(result_stack(frame, i),
                               lnr_control_setting(node, "scan_output_axes", i),
                               lnr_control_setting(node, "scan_output_directions", i), length,
                               &outputs[frame->control.states + i]));
        lnr_stack_release(result_stack(frame, i));
    }
    return NULL;
}

// Loop --------------------------------------------------------------------------------------------

static lnr_view counter(const lnr_frame *frame, int index, void *data) {
    const lnr_port *port = &frame->graph->inputs[index];
    return (lnr_view){data, port->dtype, port->rank, {1}, {1}};
}

static lnr_status *read_condition(const lnr_view *condition, bool *holds) {
    if (lnr_view_count(condition) != 1) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "the body's condition has the shape %s, but must have one element",
                        lnr_view_phrase(condition).text);
    }
    *holds = lnr_view_int(condition, 0);
    return NULL;
}

static lnr_status *loop(lnr_frame *frame) {
    enum { SLACK = 1 << 20 };
    const lnr_call *call = frame->call;
    const lnr_control *control = &frame->control;
    int64_t count = call->inputs[0] ? lnr_view_int(call->inputs[0], 0) : INT64_MAX, iteration = 0;
    bool holds = !call->inputs[1] || lnr_view_int(call->inputs[1], 0);
    frame->inputs[0] = counter(frame, 0, &iteration);
    frame->inputs[1] = counter(frame, 1, &holds);
    for (int i = 0; i < control->states; i++) {
        frame->inputs[control->counters + i] = *call->inputs[control->controls + i];
    }
    // Items that no state holds any more are freed whenever the heap has doubled.
    lnr_heap before = *call->heap;
    for (int64_t swept = before.bytes; holds && iteration < count; iteration++) {
        LNR_TRY(iterate(frame, iteration));
        bool goes_on = false; // Not yet `holds`, which a next state may be.
        LNR_TRY(read_condition(lnr_frame_output(frame, 0), &goes_on));
        LNR_TRY(lnr_frame_carry_states(frame));
        holds = goes_on;
        if (call->heap->bytes > 2 * swept + SLACK) {
            lnr_heap_collect(call->heap, before.newest, frame->inputs + control->counters,
                             control->states);
            swept = call->heap->bytes;
        }
    }
    return finish(frame, iteration, call->made);
}

static lnr_status *run_loop(const lnr_call *call) {
    return lnr_with_frame(call, "body", loop);
}

// Scan --------------------------------------------------------------------------------------------

// State or operand `index`, of one entry in the batch if there is one.
static lnr_view scan_input(const lnr_frame *frame, int index, int64_t entry) {
    const lnr_view *input = frame->call->inputs[frame->control.controls + index];
    return frame->control.controls ? lnr_view_index(input, 0, entry) : *input;
}

static int scan_axis(const lnr_frame *frame, int step, const lnr_view *operand) {
    return lnr_axis(lnr_control_setting(frame->call->node, "scan_input_axes", step), operand->rank);
}

static int64_t scan_length(const lnr_frame *frame) {
    lnr_view operand = scan_input(frame, frame->control.states, 0);
    return operand.shape[scan_axis(frame, 0, &operand)];
}

static lnr_status *scan_entry(lnr_frame *frame, int64_t entry, int64_t length,
                              lnr_tensor **outputs) {
    const lnr_control *control = &frame->control;
    for (int i = 0; i < control->states; i++) {
        lnr_view state = scan_input(frame, i, entry);
        LNR_TRY(lnr_frame_feed(frame, i, &state));
    }
    for (int64_t iteration = 0; iteration < length; iteration++) {
        for (int i = 0; i < control->steps; i++) {
            bool reversed = lnr_control_setting(frame->call->node, "scan_input_directions", i);
            lnr_view operand = scan_input(frame, control->states + i, entry);
            lnr_view slice = lnr_view_index(&operand, scan_axis(frame, i, &operand),
                                            reversed ? length - 1 - iteration : iteration);
            LNR_TRY(lnr_frame_feed(frame, control->states + i, &slice));
        }
        LNR_TRY(iterate(frame, iteration));
        LNR_TRY(lnr_frame_carry_states(frame));
    }
    return finish(frame, scan_length(frame), outputs);
}

static lnr_status *scan(lnr_frame *frame) {
    return scan_entry(frame, 0, scan_length(frame), frame->call->made);
}

static lnr_status *run_scan(const lnr_call *call) {
    return lnr_with_frame(call, "body", scan);
}

// Each entry's outputs pass through `made` on their way to `batches`.
static lnr_status *scan_entries(lnr_frame *frame, lnr_stack *batches) {
    const lnr_call *call = frame->call;
    int64_t entries = call->inputs[1]->shape[0], longest = scan_length(frame);
    if (entries == 0) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "the batch is empty, so its results have no shape");
    }
    for (int64_t entry = 0; entry < entries; entry++) {
        int64_t length = call->inputs[0] ? lnr_view_int(call->inputs[0], entry) : longest;
        if (length < 0 || length > longest) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "sequence_lens holds %" PRId64 ", but must be from 0 to %" PRId64,
                            length, longest);
        }
        LNR_TRY(scan_entry(frame, entry, length, call->made));
        for (int i = 0; i < call->node->output_count; i++) {
            LNR_TRY(lnr_stack_push(&batches[i], &call->made[i]->view));
            lnr_tensor_free(call->made[i]);
            call->made[i] = NULL;
        }
    }
    for (int i = 0; i < call->node->output_count; i++) {
        LNR_TRY(lnr_stack_join(&batches[i], 0, false, entries, &call->made[i]));
    }
    return NULL;
}

static lnr_status *scan_batch(lnr_frame *frame) {
    const lnr_control *control = &frame->control;
    int count = control->states + control->results;
    lnr_stack *batches = lnr_allocate_zeroed((size_t)count, sizeof *batches);
    if (!batches) {
        return lnr_out_of_memory();
    }
    lnr_status *status = scan_entries(frame, batches);
    for (int i = 0; i < count; i++) {
        lnr_stack_release(&batches[i]);
    }
    lnr_free(batches);
    return status;
}

static lnr_status *run_batched_scan(const lnr_call *call) {
    return lnr_with_frame(call, "body", scan_batch);
}

// SequenceMap -------------------------------------------------------------------------------------

static lnr_status *map(lnr_frame *frame) {
    const lnr_call *call = frame->call;
    const lnr_view *sequence = call->inputs[0];
    for (int i = 0; i < frame->control.results; i++) {
        LNR_TRY(lnr_tensor_create_like(sequence, &call->made[i]));
    }
    for (int64_t position = 0; position < sequence->shape[0]; position++) {
        for (int i = 0; i < frame->control.steps; i++) {
            const lnr_view *input = call->inputs[i];
            frame->inputs[i] =
                input->dtype == LNR_SEQUENCE ? lnr_view_items(input)[position]->view : *input;
        }
        LNR_TRY(lnr_status_within(lnr_frame_iterate(frame), "item %" PRId64, position));
        for (int i = 0; i < frame->control.results; i++) {
            LNR_TRY(lnr_heap_copy(call->heap, lnr_frame_output(frame, i),
                                  &lnr_view_items(&call->made[i]->view)[position]));
        }
    }
    return NULL;
}

static lnr_status *run_map(const lnr_call *call) {
    return lnr_with_frame(call, "body", map);
}

#define CONTROL(op_name, function)                                                                 \
    {(op_name),                                                                                    \
     LNR_ANY_VALUE,                                                                                \
     (function),                                                                                   \
     .name = "control",                                                                            \
     .prepare = lnr_bodies_prepare,                                                                \
     .release = lnr_bodies_release}

static const lnr_kernel kernels[] = {
    CONTROL("If", run_if),           CONTROL("Loop", run_loop),
    CONTROL("Scan", run_scan),       CONTROL("lanner.BatchedScan", run_batched_scan),
    CONTROL("SequenceMap", run_map), {0},
};

const lnr_backend lnr_control_backend = {"control", (const lnr_kernel *const[]){kernels, NULL}};
