// How a node of If, Loop, Scan or SequenceMap lines up with its subgraphs.
//
// A subgraph's inputs are its counters (Loop's iteration number and condition), its states, its
// steps (a slice or an item of an operand), and the outer values that it captures. Its outputs are
// Loop's condition, the next states, and the results, which are gathered over the iterations. The
// node's inputs are its controls, the first states, the operands and the captures; its outputs are
// the last states and the gathered results. Each branch of an If has captures and results alone.
//
// lanner.BatchedScan is opset 8's Scan, which has a batch axis before all others.

#ifndef LNR_OPS_CONTROL_H
#define LNR_OPS_CONTROL_H

#include "ops/op.h"

typedef struct lnr_control {
    int controls; // If's condition, Loop's count and condition, or a batched Scan's lengths.
    int counters, states, steps;
    int conditions, results;
} lnr_control;

// Counts the parts of a checked node, and refuses one whose subgraphs have other numbers of them.
LNR_MUST_USE lnr_status *lnr_control_of(const lnr_node *node, lnr_control *control);

// Item `index` of an attribute that lists an axis or a direction for each, or else 0.
int64_t lnr_control_setting(const lnr_node *node, const char *name, int index);

// The type that the node gives input `index` of a subgraph, in the first iteration.
LNR_MUST_USE lnr_status *lnr_control_input_type(const lnr_node *node, const lnr_control *control,
                                                const lnr_graph *subgraph, int index,
                                                lnr_type *type);

#endif
