// A program: a graph's nodes with their kernels chosen and prepared, and the part of the memory
// plan that holds for every shape. It never changes, so all threads share it.

#ifndef LNR_RUNTIME_PROGRAM_H
#define LNR_RUNTIME_PROGRAM_H

#include "backends/kernel.h"
#include "base/map.h"

#define LNR_NO_SLOT (-1)

// Where a value's elements are kept.
typedef enum lnr_slot_kind {
    LNR_SLOT_WORKING,  // In the arena, or inside another value.
    LNR_SLOT_CONSTANT, // In the graph.
    LNR_SLOT_INPUT,    // In the caller's tensor.
    LNR_SLOT_RESULT,   // In a tensor for the caller.
    LNR_SLOT_MADE,     // In a tensor that its kernel makes, which is freed after its last read.
    LNR_SLOT_EARLY,    // In a buffer of the context, computed while resizing.
} lnr_slot_kind;

// One value of the graph.
typedef struct lnr_slot {
    const lnr_value *value;
    lnr_slot_kind kind;
    int reads;           // Of its elements, by steps that run.
    lnr_strides strides; // What all of its readers can take.
} lnr_slot;

// One node of the graph.
typedef struct lnr_step {
    const lnr_node *node;
    const lnr_backend *backend;
    const lnr_kernel *kernel;
    const lnr_kernel *reference; // For the shapes that `kernel` declines.
    void *prepared;
    int *inputs, *outputs; // Slots, as many as the node's widths.
    int input_width, output_width;
    bool early; // It depends on shapes alone, so it is computed while resizing and not in a run.
} lnr_step;

// Steps whose shapes can all be worked out before the first of them runs. The next segment starts
// where a shape depends on something that this one computes.
typedef struct lnr_segment {
    int begin, end;
    const int *watched; // Slots, computed before it, whose elements decide its shapes.
    int watched_count;
} lnr_segment;

typedef struct lnr_program {
    lnr_arena arena;
    lnr_graph *graph;
    int threads;
    lnr_slot *slots;
    lnr_step *steps;
    lnr_segment *segments;
    int slot_count, step_count, segment_count;
    int *input_slots, *output_slots; // For each port.
    int widest;                      // The most inputs or outputs of any step.
    lnr_map input_ports, output_ports;
} lnr_program;

// Gives each node to `backend` if that has a kernel for it, and otherwise to the reference. The
// graph must have been through the passes, and outlive the program. Afterwards it depends on no
// file. Release the program even if this fails.
LNR_MUST_USE lnr_status *lnr_program_build(lnr_program *program, lnr_graph *graph,
                                           const lnr_backend *backend, int threads);

void lnr_program_release(lnr_program *program);

// The part of building that finds the early steps, the segments and each slot's readers.
LNR_MUST_USE lnr_status *lnr_program_schedule(lnr_program *program);

static inline bool lnr_step_input_is(const lnr_step *step, int index, unsigned flag) {
    return lnr_node_formal(step->node, index)->flags & flag;
}

// Whether the step's kernel makes its own outputs.
static inline bool lnr_step_makes(const lnr_step *step) {
    return step->node->op->flags & LNR_SIZED_BY_DATA;
}

// Whether the slot's shape is not known until its step has run.
static inline bool lnr_slot_is_made(const lnr_slot *slot) {
    return slot->value->producer && slot->value->producer->op->flags & LNR_SIZED_BY_DATA;
}

// Whether the step has this input, and reads its elements.
static inline bool lnr_step_reads(const lnr_step *step, int index) {
    return step->inputs[index] != LNR_NO_SLOT && !lnr_step_input_is(step, index, LNR_SHAPE_ONLY);
}

// Computes a node on the reference back end: the constant folder's evaluator.
LNR_MUST_USE lnr_status *lnr_evaluate(const lnr_node *node, const lnr_view *const *inputs,
                                      const lnr_view *const *outputs);

#endif
