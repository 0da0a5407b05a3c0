// A program: a graph's nodes with their kernels chosen and prepared, and the part of the memory
// plan that holds for every shape. It never changes, so all threads share it.

#ifndef LNR_RUNTIME_PROGRAM_H
#define LNR_RUNTIME_PROGRAM_H

#include "backends/kernel.h"
#include "base/map.h"
#include "device/job.h"
#include "ops/early.h"

#define LNR_NO_SLOT (-1)

// Where a value's elements are kept.
typedef enum lnr_slot_kind {
    LNR_SLOT_WORKING,  // In the arena, or inside another value.
    LNR_SLOT_DEVICE,   // The same on the device.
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
    int step;                // That computes it, if any does.
    int reads;               // Of its elements, by steps that run.
    lnr_strides strides;     // What all of its readers can take.
    lnr_memory memory;       // Of a constant or an input's default that the device reads.
    bool may_stay_on_device; // An input that is only uploaded, or a result that is only downloaded.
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
    unsigned absorbed; // A bit for each constant input that `prepared` stands in for.

    const lnr_device_kernel *device_kernel; // That `kernel` calls, if the device computes the node.
    bool settles;    // It is the last of some downloads, which the host then waits for.
    int stretch_end; // If it is the first of some steps that can be replayed, their end.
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
    lnr_target *target; // NULL unless the session has a device,
    bool uses_device;   // and whether any of these steps does.
    lnr_slot *slots;
    lnr_step *steps;
    lnr_segment *segments;
    int slot_count, step_count, segment_count;
    int *input_slots, *output_slots; // For each port.
    int widest;                      // The most inputs or outputs of any step.
    lnr_map input_ports, output_ports;
} lnr_program;

// Gives each of the host's nodes to `backend` if that has a kernel for it, and otherwise to the
// reference. The graph must have been through the passes, and it and `target`, which may be NULL,
// must outlive the program. Before it runs, the graph must be detached or keep its files. Release
// the program even if this fails.
LNR_MUST_USE lnr_status *lnr_program_build(lnr_program *program, lnr_graph *graph,
                                           const lnr_backend *backend, lnr_target *target,
                                           int threads);

void lnr_program_release(lnr_program *program);

// The part of building that finds the early values, the segments and each slot's readers.
LNR_MUST_USE lnr_status *lnr_program_schedule(lnr_program *program);

static inline bool lnr_step_input_is(const lnr_step *step, int index, unsigned flag) {
    return lnr_node_formal(step->node, index)->flags & flag;
}

static inline bool lnr_step_absorbs(const lnr_step *step, int index) {
    return index < 32 && step->absorbed >> index & 1;
}

// Whether the step's kernel makes its own outputs.
static inline bool lnr_step_makes(const lnr_step *step) {
    return step->node->op->flags & LNR_SIZED_BY_DATA;
}

// Whether the slot's shape is not known until its step has run.
static inline bool lnr_slot_is_made(const lnr_slot *slot) {
    return slot->value->producer && slot->value->producer->op->flags & LNR_SIZED_BY_DATA;
}

// Computes a node on the reference back end: the constant folder's evaluator.
LNR_MUST_USE lnr_status *lnr_evaluate(const lnr_node *node, const lnr_view *const *inputs,
                                      const lnr_view *const *outputs);

#endif
