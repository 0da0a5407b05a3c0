// Lodges the inputs of a Concat in its result, so that their producers write them there and the
// Concat has nothing to copy.
//
// Any kernel can write a part that is contiguous. A part with gaps needs a producer that is itself
// a Concat, and readers that follow strides. That is how a growing concatenation copies each piece
// only once.

#include "runtime/context.h"

static bool may_lodge(const lnr_context *context, const lnr_segment *segment, int slot,
                      const lnr_view *part) {
    const lnr_slot *input = &context->program->slots[slot];
    if (input->kind != LNR_SLOT_WORKING || input->step < segment->begin ||
        context->cells[slot].host != LNR_NO_SLOT) {
        return false;
    }
    // A move is better left a view, which the Concat then copies.
    const lnr_step *producer = &context->program->steps[input->step];
    if (lnr_node_only_moves(producer->node) || lnr_node_is(producer->node, "lanner.Download")) {
        return false;
    }
    return lnr_view_is_dense(part) ||
           (producer->kernel->lodges && lnr_view_has_strides(part, input->strides));
}

static void lodge_inputs(lnr_context *context, const lnr_segment *segment, const lnr_step *step) {
    lnr_cell *result = &context->cells[step->outputs[0]];
    int host = result->host == LNR_NO_SLOT ? step->outputs[0] : result->host;
    int64_t shift = result->host == LNR_NO_SLOT ? 0 : result->shift;
    lnr_view part = result->view;
    int axis = lnr_axis(lnr_node_int(step->node, "axis"), part.rank);
    for (int i = 0; i < step->node->input_count; i++) {
        lnr_cell *input = &context->cells[step->inputs[i]];
        if (lnr_view_count(&input->view) == 0) {
            continue;
        }
        part.shape[axis] = input->view.shape[axis];
        if (may_lodge(context, segment, step->inputs[i], &part)) {
            input->host = host;
            input->shift = shift;
            input->view = lnr_view_is_dense(&part) ? input->view : part;
            // Working slots are numbered in the order in which they are computed.
            context->cells[host].founder =
                (int)lnr_min(context->cells[host].founder, step->inputs[i]);
        }
        shift += part.shape[axis] * part.strides[axis] * (int64_t)lnr_dtype_size(part.dtype);
    }
}

// Backwards, so that a result has its own place before its inputs are given theirs.
void lnr_context_lodge(lnr_context *context, const lnr_segment *segment) {
    const lnr_program *program = context->program;
    for (int s = segment->end - 1; s >= segment->begin; s--) {
        const lnr_step *step = &program->steps[s];
        if (!step->early && step->kernel->lodges &&
            program->slots[step->outputs[0]].kind == LNR_SLOT_WORKING) {
            lodge_inputs(context, segment, step);
        }
    }
}
