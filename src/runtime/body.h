// Bodies: the subgraphs of control flow, each with a program of its own.

#ifndef LNR_RUNTIME_BODY_H
#define LNR_RUNTIME_BODY_H

#include "ops/control.h"
#include "runtime/context.h"
#include "runtime/stack.h"

// A body for the length of one call of its node.
typedef struct lnr_frame {
    const lnr_call *call;
    lnr_control control;
    struct lnr_body *body;
    const lnr_graph *graph;
    lnr_context *context;

    lnr_view *inputs;  // For the next iteration. The captures are set already.
    lnr_tensor **held; // For each input, a tensor that it points into and the frame owns, if any.
    lnr_tensor **next; // For each state, its next value while the states are being carried.
    lnr_stack *stacks; // For each output. They start empty.
} lnr_frame;

// The `prepare` and the `release` of every kernel with subgraphs.
lnr_status *lnr_bodies_prepare(lnr_preparation *preparation);
void lnr_bodies_release(void *prepared);

// Calls `steps` with a frame for the subgraph that an attribute holds, and frees all that is left
// in it afterwards.
LNR_MUST_USE lnr_status *lnr_with_frame(const lnr_call *call, const char *attribute,
                                        lnr_status *(*steps)(lnr_frame *frame));

// Runs the body once.
LNR_MUST_USE lnr_status *lnr_frame_iterate(lnr_frame *frame);

// An output of the last iteration. It lasts until an input is fed or the states are carried.
static inline const lnr_view *lnr_frame_output(const lnr_frame *frame, int index) {
    return &lnr_context_output(frame->context, index)->view;
}

// Makes a view the next input `index`, through a copy if it is not dense.
LNR_MUST_USE lnr_status *lnr_frame_feed(lnr_frame *frame, int index, const lnr_view *view);

// Makes each state that the last iteration gave the next one's input.
LNR_MUST_USE lnr_status *lnr_frame_carry_states(lnr_frame *frame);

// The kernels of If, Loop, Scan and SequenceMap. They serve every back end.
extern const lnr_backend lnr_control_backend;

#endif
