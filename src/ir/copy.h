// Copies a graph, whole or step by step.

#ifndef LNR_IR_COPY_H
#define LNR_IR_COPY_H

#include "ir/graph.h"

// Copies a graph as a reader would have given it, without inferred types. Large tensors are
// borrowed from the original until the copy is detached.
LNR_MUST_USE lnr_status *lnr_graph_copy(const lnr_graph *graph, lnr_graph **copy);

typedef struct lnr_copier {
    const lnr_graph *source;
    lnr_graph *target;
    lnr_value **values; // The copy of each of the source's values, by its id.
} lnr_copier;

// Fills an empty target with all but the source's ports and nodes, and makes room for the ports.
// Free `values` with `lnr_free` afterwards, even if this fails.
LNR_MUST_USE lnr_status *lnr_copier_start(lnr_copier *copier, int input_count, int output_count);

// Each adds to the target. A port is one of the source's, or is made up like one.
void lnr_copy_input(lnr_copier *copier, const lnr_port *port);
void lnr_copy_output(lnr_copier *copier, const lnr_port *port);

// An output that has been copied as an input stays one: the node's copy gets a new value there.
LNR_MUST_USE lnr_status *lnr_copy_node(lnr_copier *copier, const lnr_node *node);

// Makes all that an attribute points at part of `graph`. A large tensor is borrowed.
LNR_MUST_USE lnr_status *lnr_attribute_copy(lnr_graph *graph, lnr_attribute *attribute);

#endif
