// Takes a graph from what a file says to what will run.

#ifndef LNR_PASSES_PASSES_H
#define LNR_PASSES_PASSES_H

#include "ops/user.h"

typedef enum lnr_optimization {
    LNR_OPTIMIZE_NONE,  // Upgrade, check and infer.
    LNR_OPTIMIZE_BASIC, // Also fold constants and shapes, and remove dead and duplicate nodes.
    LNR_OPTIMIZE_ALL,   // Also fuse nodes and change layouts.
} lnr_optimization;

// Computes the outputs of a checked node from aligned inputs. The arrays are as for a kernel.
typedef lnr_status *lnr_evaluator(const lnr_node *node, const lnr_view *const *inputs,
                                  const lnr_view *const *outputs);

// A session's device, as the passes see it.
typedef struct lnr_taker {
    // Gives NULL if the device would take an inferred node, and otherwise a literal that says why
    // not.
    const char *(*refuse)(const struct lnr_taker *taker, const lnr_node *node);
    const char *name;
    bool forbids_fallback;
    bool keeps_islands; // Even those that lose time, so that tests reach its kernels.
} lnr_taker;

// Upgrades, checks, infers and rewrites a graph that has just been read. If operators are missing,
// the status lists them all. Afterwards every node has its row and every value its element type.
// With `lower`, layers become the engine's own operators at any level. `user_ops` may be NULL.
// Given a `taker`, it also shares the nodes out between that device and the host.
//
// Each free size of an input, in the order of the inputs and their axes, gets a symbol of its own.
// Two sizes with one name are not taken to be equal, because files are often wrong about that.
LNR_MUST_USE lnr_status *lnr_passes_run(lnr_graph *graph, lnr_optimization level, bool lower,
                                        const lnr_user_op *user_ops, const lnr_taker *taker,
                                        lnr_evaluator *evaluate);

// Like that, but for a graph that is to be saved: it expands no operator and fuses none into the
// engine's own. With `closed_forms` it makes lanner.Dims nodes, and with `sinks_weights` it
// gives each subgraph its own copy of the weights that it reads.
LNR_MUST_USE lnr_status *lnr_passes_simplify(lnr_graph *graph, bool closed_forms,
                                             bool sinks_weights, lnr_evaluator *evaluate);

// For a graph that is to be saved too, but with no rewrites after importing.
LNR_MUST_USE lnr_status *lnr_passes_upgrade(lnr_graph *graph, lnr_evaluator *evaluate);

// The first two steps of each for one node, whose inputs have their types. The upgrade leaves any
// number of nodes in its place, which are ready for `lnr_node_infer`.
LNR_MUST_USE lnr_status *lnr_node_check_version(const lnr_node *node);
LNR_MUST_USE lnr_status *lnr_node_upgrade(lnr_node *node);

#endif
