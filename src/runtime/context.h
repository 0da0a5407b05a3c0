// A context: all that one run of a program changes. It keeps its shapes, plans and arena for the
// next run, so a run with the same shapes as the last does nothing but call the kernels.

#ifndef LNR_RUNTIME_CONTEXT_H
#define LNR_RUNTIME_CONTEXT_H

#include "base/pool.h"
#include "runtime/planner.h"
#include "runtime/program.h"
#include "runtime/queue.h"

// One slot, for the current shapes.
typedef struct lnr_cell {
    lnr_view view;
    int home;       // The slot whose storage holds the elements: itself, unless it is an alias.
    int64_t offset; // Of the first element within that storage, in bytes.
    int64_t shift;  // For a view, the part of `offset` that it adds to its input's.

    int host;    // The Concat's result that it is a part of, `shift` bytes in, or LNR_NO_SLOT.
    int founder; // For such a result, the slot that is computed first of all that lie in it.

    lnr_memory memory;  // Where the elements are, if they are on a device,
    lnr_device *device; // and for a tensor of the caller's, which one.
    bool is_bound;      // For an input, in this run.

    lnr_extent block;  // A working home's part of the arena,
    int pending_reads; // and, while planning, the reads of it and its aliases that are to come.

    lnr_tensor *result;         // For a result, a made value or a fetched input: its tensor,
    const lnr_binding *claimer; // and the output that takes that tensor, if any.
    int next_spent;             // After this one in its last reader's list.

    struct lnr_carry *carry; // For the input and the result of a cache that grows in place.

    void *buffer; // An early value's elements, or the last elements of a watched one.
    int64_t buffer_size;
} lnr_cell;

typedef enum lnr_action {
    LNR_SKIP,  // The step is early, and was done while resizing.
    LNR_EMPTY, // Its outputs have no elements.
    LNR_ALIAS, // Its outputs are views of its input.
    LNR_RUN,
} lnr_action;

// One step, for the current shapes.
typedef struct lnr_stage {
    lnr_call call;
    lnr_action action;
    lnr_extent scratch;
    int spent; // The first of the made values that it is the last to read, or LNR_NO_SLOT.

    // For a step of the device.
    struct lnr_context *context;
    lnr_job **jobs;
    int job_count;
    lnr_view *sources; // For a move, what each job copies.
    bool has_run;      // For the first of a stretch: with its present plans,
    void *recording;   // and if twice, this is not NULL.
} lnr_stage;

// What a run shares with the runs of its subgraphs. All zeros is one that is not observed.
typedef struct lnr_run {
    lnr_heap heap; // The first member, so that a call leads back to its run.

    // Optional. Is told of each step that has run, and of its time and work less those of the steps
    // within.
    lnr_status *(*observe)(void *observer, const lnr_stage *stage, int64_t nanoseconds,
                           const lnr_division *division);
    void *observer;
    int64_t observed_nanoseconds;

    bool (*should_stop)(void *context); // Optional, as in `lnr_run_options`.
    void *stop_context;
} lnr_run;

typedef struct lnr_context {
    const lnr_program *program;
    lnr_arena tables;
    lnr_cell *cells;
    lnr_stage *stages;
    int64_t *symbols;

    // Room for one shape rule's arguments.
    lnr_type *input_types, *output_types;
    const lnr_type **input_pointers;
    lnr_tensor **made; // And for what one kernel makes.

    int resized; // The segments, from the first, whose shapes and plans are current.
    lnr_planner planner;
    int placed; // The steps, from the first, that the planner has been through.

    char *memory; // The arena.
    int64_t capacity;
    int idle_runs;      // In a row, that needed little of the arena.
    unsigned last_turn; // Of its list, at which it came back.

    lnr_queue queue; // If the program uses a device.
} lnr_context;

// The contexts that no run is using. All zeros is an empty list. It takes no lock, so a fork in the
// middle of a run cannot leave it stuck.
typedef struct lnr_context_list {
    _Atomic(lnr_context *) idle[64];
    _Atomic unsigned turns;
} lnr_context_list;

LNR_MUST_USE lnr_status *lnr_context_borrow(lnr_context_list *list, const lnr_program *program,
                                            lnr_context **context);
void lnr_context_return(lnr_context_list *list, lnr_context *context);
void lnr_context_list_release(lnr_context_list *list);

// Counts a run, as returning a context does, and now and then frees the contexts that many have not
// needed. Those are what a burst of callers leaves behind, or a branch that is no longer taken.
void lnr_context_list_turn(lnr_context_list *list);

// Makes the arena as large as the plan needs. With `keep`, values in it keep their elements.
LNR_MUST_USE lnr_status *lnr_context_reserve(lnr_context *context, bool keep);

// Makes a cell's own buffer large enough for its elements.
LNR_MUST_USE lnr_status *lnr_cell_reserve(lnr_cell *cell);

// Points a cell's view at its elements, wherever its home is now.
static inline void lnr_cell_locate(const lnr_context *context, lnr_cell *cell) {
    const lnr_cell *home = &context->cells[cell->home];
    bool in_arena = context->program->slots[cell->home].kind == LNR_SLOT_WORKING;
    char *start = in_arena ? context->memory + home->block.offset : home->view.data;
    cell->view.data = start + cell->offset;
}

// The same for a value on the device.
static inline void lnr_cell_locate_on_device(const lnr_context *context, lnr_cell *cell) {
    const lnr_slot *home = &context->program->slots[cell->home];
    lnr_memory in_arena = {context->queue.arena.buffer, context->cells[cell->home].block.offset};
    cell->memory = home->kind == LNR_SLOT_DEVICE ? in_arena : home->memory;
    cell->memory.offset += cell->offset;
}

// Makes the elements of an input or a result those of a caller's tensor.
static inline void lnr_cell_point_at(lnr_cell *cell, const lnr_tensor *tensor) {
    cell->view.data = tensor->view.data;
    cell->device = tensor->device;
    cell->memory = (lnr_memory){tensor->buffer};
}

// Checks the caller's tensors against the model's inputs, and points the cells at them.
LNR_MUST_USE lnr_status *lnr_context_bind(lnr_context *context, const lnr_binding *inputs,
                                          size_t count);

// The same for a subgraph, which is given a dense view for each input, in order.
LNR_MUST_USE lnr_status *lnr_context_bind_views(lnr_context *context, const lnr_view *inputs);

// Finds the port of an input or an output, or fails with a list of the names that there are.
LNR_MUST_USE lnr_status *lnr_find_port(const lnr_program *program, bool is_input, const char *name,
                                       int *index);

// Brings a segment's shapes, plans and offsets up to date, once those before it have run.
LNR_MUST_USE lnr_status *lnr_context_resize(lnr_context *context, int segment);

// The part of resizing that moves a segment's values into the results of its Concats. It needs all
// of their shapes, and settles their strides.
void lnr_context_lodge(lnr_context *context, const lnr_segment *segment);

// The part of resizing that gives a segment's values their homes and offsets.
void lnr_context_place(lnr_context *context, const lnr_segment *segment);

// Refuses an output whose given tensor has another type or shape than the result.
LNR_MUST_USE lnr_status *lnr_check_given(const lnr_binding *output, const lnr_view *result);

// Runs all the steps of a context whose inputs are bound.
LNR_MUST_USE lnr_status *lnr_context_execute(lnr_context *context, lnr_run *run);

// Runs the program as `lnr_session_run` describes, and releases the run's heap.
LNR_MUST_USE lnr_status *lnr_context_run(lnr_context *context, lnr_run *run,
                                         const lnr_binding *inputs, size_t input_count,
                                         lnr_binding *outputs, size_t output_count);

// After `lnr_context_execute`, this holds an output until the results are forgotten.
static inline lnr_cell *lnr_context_output(const lnr_context *context, int index) {
    return &context->cells[context->program->output_slots[index]];
}

// Gives an output as a tensor of its own. An input, a constant, an early value or a result that is
// taken twice has to be copied, but what its elements point at is not.
LNR_MUST_USE lnr_status *lnr_cell_take(lnr_cell *cell, lnr_tensor **tensor);

// Frees the results that have not been taken. This must follow every execution.
void lnr_context_forget_results(lnr_context *context);

#endif
