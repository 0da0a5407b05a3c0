// A state: the outputs of one run that are inputs of the next.
//
// A cache that a run only appends to lies in a store with room along that axis. The input and the
// output are then two views of it, so the step between them writes only what is new. Any other
// output is simply kept.

#ifndef LNR_RUNTIME_STATE_H
#define LNR_RUNTIME_STATE_H

#include "runtime/context.h"

typedef struct lnr_store {
    lnr_tensor tensor;    // Its view has the strides of the whole room.
    int64_t capacity;     // Along the axis that grows.
    size_t size, charged; // The bytes that are reserved, and of those, the ones in use.
} lnr_store;

typedef struct lnr_carry {
    int input, output;  // Ports.
    int axis;           // Along which it grows in place, or -1.
    lnr_device *device; // That keeps it, or NULL.
    lnr_tensor *kept;   // If it does not grow in place,
    lnr_store held;     // and if it does.

    // During a run.
    bool is_continued; // The input is what the last run left.
    lnr_store next;    // The output, in `held` or in a store of its own.
    lnr_tensor *zeros; // The input of a first run.
} lnr_carry;

// Settles how an output, which must have the input's type, is carried to it.
lnr_carry lnr_carry_between(const lnr_program *program, int output, int input);

// For resizing: gives the output, whose shape is set, its place in a store.
LNR_MUST_USE lnr_status *lnr_carry_place(lnr_carry *carry, lnr_view *output);

void lnr_carry_release(lnr_carry *carry);

// Runs as `lnr_state_run` describes.
LNR_MUST_USE lnr_status *lnr_context_carry_on(lnr_context *context, lnr_run *run,
                                              lnr_carry *carries, size_t count,
                                              const lnr_binding *inputs, size_t input_count,
                                              lnr_binding *outputs, size_t output_count);

#endif
