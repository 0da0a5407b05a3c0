// Reads ONNX models, binary or in text, which are told apart by their content.
//
// - An input's value has the port's type and rank, and no sizes yet.
// - A tensor of a type that Lanner lacks has its type and shape, and no elements.
// - A value that a subgraph reads from outside becomes an extra, last input of that subgraph. The
//   owning node gets it as an extra input too, subgraph by subgraph in the order of its attributes.
// - Bytes that do not parse are LNR_INVALID_FILE, and a broken rule of ONNX is LNR_INVALID_GRAPH.

#ifndef LNR_FORMAT_ONNX_H
#define LNR_FORMAT_ONNX_H

#include "ir/graph.h"

// A model that is only to run goes without its extras, and has the calls of its functions inlined.
typedef enum lnr_onnx_purpose { LNR_TO_RUN, LNR_TO_HOLD } lnr_onnx_purpose;

// Reads a model as it is written, with its nodes sorted but not checked, so that unknown operators
// are no error. Large tensors stay in the mapped files. Each status names the file.
LNR_MUST_USE lnr_status *lnr_onnx_read_file(const char *path, lnr_onnx_purpose purpose,
                                            lnr_graph **graph);

// The same from memory, which large tensors borrow until the graph is detached.
LNR_MUST_USE lnr_status *lnr_onnx_read_memory(lnr_bytes bytes, lnr_onnx_purpose purpose,
                                              lnr_graph **graph);

// Fills `about` from a ModelProto and a GraphProto, or their extras. Reading does, for a model that
// is to run.
LNR_MUST_USE lnr_status *lnr_onnx_read_about(lnr_graph *graph, lnr_bytes model_bytes,
                                             lnr_bytes graph_bytes);

// Inlines the calls in a copy of a graph that was read to be held. Its model loses the functions,
// and imports the domains that they did.
LNR_MUST_USE lnr_status *lnr_onnx_inline_functions(lnr_graph *graph);

// Whether a held graph has functions, and no longer the opset that it had when they were read.
bool lnr_onnx_outgrew_functions(const lnr_graph *graph);

// The element type and the rank in the extras of a value or a port. Either may be unknown.
lnr_dtype lnr_onnx_declared_type(lnr_bytes extras, int *rank);

#endif
