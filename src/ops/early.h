// When and where a checked node's inputs are read, and which nodes shapes depend on.

#ifndef LNR_OPS_EARLY_H
#define LNR_OPS_EARLY_H

#include "ops/op.h"

// Whether the node has this input, and reads its elements.
static inline bool lnr_node_reads(const lnr_node *node, int index) {
    return lnr_node_input(node, index) && !(lnr_node_formal(node, index)->flags & LNR_SHAPE_ONLY);
}

// Whether it reads them on the device. What decides its shapes is read on the host.
static inline bool lnr_node_reads_on_device(const lnr_node *node, int index) {
    return node->on_device && lnr_node_reads(node, index) &&
           !(lnr_node_formal(node, index)->flags & LNR_DECIDES_SHAPE);
}

static inline bool lnr_value_is_on_device(const lnr_value *value) {
    return value->producer && value->producer->on_device;
}

// Whether the value, or each output, is known to have no more elements than a shape might.
bool lnr_value_is_small(const lnr_value *value);
bool lnr_node_is_small(const lnr_node *node);

// Sets each node's `is_decisive` and `is_early`.
void lnr_graph_find_early(lnr_graph *graph);

#endif
