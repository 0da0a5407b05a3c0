// Gives numbers to the free sizes of a graph's inputs.

#ifndef LNR_BUILDER_FIX_SIZES_H
#define LNR_BUILDER_FIX_SIZES_H

#include "builder/builder.h"

// Changes the ports of a graph that has been copied and not yet inferred. Each name is that of a
// size, alone or inside an expression, or the whole text of an axis, its denotation, or
// "INPUT:AXIS". With LNR_LENIENT a name may fit nothing, and the first of two that are the same
// counts.
LNR_MUST_USE lnr_status *lnr_graph_fix_sizes(lnr_graph *graph, const char *const *names,
                                             const int64_t *sizes, size_t count,
                                             lnr_strictness strictness);

#endif
