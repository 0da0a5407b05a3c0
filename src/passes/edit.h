// How rewrites change a graph.
//
// An edit that fails leaves its status in the editor, and gives NULL. Every edit takes a NULL node
// or value as "do nothing", so a rewrite reads straight through, and its caller asks once.

#ifndef LNR_PASSES_EDIT_H
#define LNR_PASSES_EDIT_H

#include "passes/passes.h"

typedef struct lnr_editor {
    lnr_graph *graph;
    lnr_evaluator *evaluate;
    lnr_status *status; // The first failure.

    lnr_optimization level;
    bool lower;    // As for `lnr_passes_run`.
    int depth;     // Of the graph among subgraphs.
    bool on_trial; // The graph is imported only for its types.

    bool for_saving;      // The graph will be written out, so its Transposes are not mere views.
    bool no_closed_forms; // Shape arithmetic on free sizes stays as it is written.
    bool sinks_weights;   // Even so, each subgraph gets its own copy of the matrices that it reads.

    const lnr_user_op *user_ops;
    const lnr_taker *taker; // NULL unless the session has a device.

    bool keeps_narrow; // The widening of weights that could be read as they are is not yet folded.

    double *allowance; // The effort that is left for folding, in the whole model.

    lnr_node **doomed; // Nodes that have lost their last use and are about to be removed.
    size_t doomed_count, doomed_capacity;
} lnr_editor;

// Consumes `status`, and returns whether every edit so far has succeeded.
bool lnr_edit_check(lnr_editor *editor, lnr_status *status);

// Frees what the editor holds, and gives its status.
LNR_MUST_USE lnr_status *lnr_edit_close(lnr_editor *editor);

// Adding ------------------------------------------------------------------------------------------

// Starts a node with one output in front of `before`. Either input may be absent.
lnr_node *lnr_edit_start(lnr_editor *editor, lnr_node *before, const char *op_name,
                         lnr_value *first, lnr_value *second);

// Starts a node with the name, inputs and attributes of `original`, and outputs of its own.
lnr_node *lnr_edit_start_copy(lnr_editor *editor, lnr_node *before, const char *op_name,
                              const lnr_node *original, int output_count);

// Infers a node that was started or changed, folds it if it can be, and gives its first output.
lnr_value *lnr_edit_finish(lnr_editor *editor, lnr_node *node);

// Starts and finishes a node that needs no attributes.
lnr_value *lnr_edit_apply(lnr_editor *editor, lnr_node *before, const char *op_name,
                          lnr_value *first, lnr_value *second);

// Gives `value` itself if it has the type already.
lnr_value *lnr_edit_cast(lnr_editor *editor, lnr_node *before, lnr_value *value, lnr_dtype dtype);

// Makes an int64 vector.
lnr_value *lnr_edit_ints(lnr_editor *editor, const int64_t *items, int64_t count);

// Each makes a constant whose elements are for the caller to write, before anything reads them.
lnr_value *lnr_edit_constant(lnr_editor *editor, lnr_dtype dtype, int rank, const int64_t *shape,
                             void **elements);
lnr_value *lnr_edit_floats(lnr_editor *editor, int rank, const int64_t *shape, float **elements);

// Whether `lnr_edit_define` may be given this element.
static inline bool lnr_edit_can_define(const lnr_editor *editor, lnr_dim element) {
    return editor->no_closed_forms ? lnr_dim_is_int(element) : lnr_dim_is_evaluable(element);
}

// Makes `value`, whose type has its element type and shape, hold evaluable `elements`: as a
// constant if they are integers, and otherwise through a lanner.Dims node.
void lnr_edit_define(lnr_editor *editor, lnr_node *before, lnr_value *value,
                     const lnr_dim *elements);

// Reshapes `value` to the shape of `target`, which must be evaluable.
lnr_value *lnr_edit_reshape(lnr_editor *editor, lnr_node *before, lnr_value *value,
                            const lnr_type *target);

// Removing ----------------------------------------------------------------------------------------
//
// Each of these also removes every node, and drops every constant, that thereby loses its last use.

void lnr_edit_set_input(lnr_editor *editor, lnr_node *node, int index, lnr_value *value);
void lnr_edit_clear_input(lnr_editor *editor, lnr_node *node, int index);

// Points every use of `old` at an equal value, which inherits what is known of its shape.
void lnr_edit_replace(lnr_editor *editor, lnr_value *old, lnr_value *replacement);

// Infers a node that has been changed to do the work of its only user, and removes that user.
void lnr_edit_absorb(lnr_editor *editor, lnr_node *node, lnr_node *user);

// Does nothing if an output of the node is in use.
void lnr_edit_remove_if_unused(lnr_editor *editor, lnr_node *node);

#endif
