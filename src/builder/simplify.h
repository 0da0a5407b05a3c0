// Makes a smaller graph of standard operators that computes the same.

#ifndef LNR_BUILDER_SIMPLIFY_H
#define LNR_BUILDER_SIMPLIFY_H

#include "ir/graph.h"

// `lnr_graph_simplify`, for arguments that have been checked.
// `sinks_weights` is as for `lnr_passes_simplify`.
LNR_MUST_USE lnr_status *lnr_simplify(const lnr_graph *graph, const char *const *names,
                                      const int64_t *sizes, size_t count, bool sinks_weights,
                                      lnr_graph **simplified);

#endif
