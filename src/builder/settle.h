// Gives a graph of standard nodes and its subgraphs one opset, and drops what that makes needless.

#ifndef LNR_BUILDER_SETTLE_H
#define LNR_BUILDER_SETTLE_H

#include "builder/builder.h"

// The nodes must be in their operators' newest forms. They lose the attributes that only state
// defaults, and the absent inputs and outputs at their ends.
void lnr_graph_settle(lnr_graph *graph);

#endif
