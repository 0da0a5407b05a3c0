// What the parts of the ONNX reader share: the graph being read, and the names in it.

#ifndef LNR_FORMAT_ONNX_SCOPE_H
#define LNR_FORMAT_ONNX_SCOPE_H

#include "format/onnx_fields.h"
#include "format/tensor_proto.h"

#define LNR_ONNX_MAX_NESTING 64

// A model's own functions. All zeros is none.
typedef struct lnr_onnx_functions {
    lnr_arena arena;
    lnr_message *each;
    int count;
    lnr_map by_key;
} lnr_onnx_functions;

// The call for which a function is being read.
typedef struct lnr_onnx_call {
    const lnr_node *caller;
    lnr_message function;
} lnr_onnx_call;

// What holds for all graphs of a model.
typedef struct lnr_onnx_model {
    int64_t ir_version;
    lnr_tensor_source source;
    bool keeps_extras;
    lnr_onnx_functions functions;
} lnr_onnx_model;

// A value of an enclosing graph that a subgraph reads, and the input that stands for it inside.
typedef struct lnr_onnx_capture {
    lnr_value *outer, *inner;
    struct lnr_onnx_capture *next;
} lnr_onnx_capture;

// Set the first five fields, and leave the rest zero.
typedef struct lnr_onnx_scope {
    const lnr_onnx_model *model;
    lnr_graph *graph;
    struct lnr_onnx_scope *outer; // NULL for the model's own graph.
    int depth;
    const lnr_onnx_call *call; // NULL outside functions.
    lnr_map values;            // By name.
    lnr_onnx_capture *first_capture, *last_capture;
    int capture_count;
} lnr_onnx_scope;

// Copies a string into the graph. Gives "" when memory has run out, which marks the graph.
const char *lnr_onnx_keep(lnr_onnx_scope *scope, lnr_bytes string);

// Counts repeated fields, and refuses more than an int holds with room to spare.
LNR_MUST_USE lnr_status *lnr_onnx_count(lnr_message message, uint32_t tag, int *count);

// Makes the value for a name, which must be new in this graph.
LNR_MUST_USE lnr_status *lnr_onnx_define(lnr_onnx_scope *scope, lnr_bytes name, lnr_value **value);

// Makes a name stand for an optional input that a function's caller has left out.
LNR_MUST_USE lnr_status *lnr_onnx_define_absent(lnr_onnx_scope *scope, lnr_bytes name);

// Finds the value for a name, and captures it if it belongs to an enclosing graph. For one that is
// absent, the first gives NULL and the second fails.
LNR_MUST_USE lnr_status *lnr_onnx_resolve(lnr_onnx_scope *scope, lnr_bytes name, lnr_value **value);
LNR_MUST_USE lnr_status *lnr_onnx_resolve_present(lnr_onnx_scope *scope, lnr_bytes name,
                                                  lnr_value **value);

// Reads a tensor into the graph, and counts it among the model's weights.
LNR_MUST_USE lnr_status *lnr_onnx_read_tensor(lnr_onnx_scope *scope, lnr_message message,
                                              bool sparse, lnr_tensor **tensor);

// Reads a TypeProto, but for its shape. One that Lanner cannot describe is unknown.
lnr_dtype lnr_onnx_read_type(lnr_message type, lnr_contents *contents);

// Fills the scope's empty graph from a GraphProto.
LNR_MUST_USE lnr_status *lnr_onnx_read_graph(lnr_onnx_scope *scope, lnr_message message);

// Adds the nodes that are the message's fields with this tag. They may come in any order.
LNR_MUST_USE lnr_status *lnr_onnx_read_nodes(lnr_onnx_scope *scope, lnr_message message,
                                             uint32_t tag);

// Functions ---------------------------------------------------------------------------------------

// Release the list even if this fails.
LNR_MUST_USE lnr_status *lnr_onnx_list_functions(lnr_message model, lnr_onnx_functions *functions);
void lnr_onnx_functions_release(lnr_onnx_functions *functions);

// Sets the node's `function` from its NodeProto. An operator of Lanner's own comes first.
LNR_MUST_USE lnr_status *lnr_onnx_find_function(const lnr_onnx_functions *functions,
                                                lnr_message message, lnr_node *node);

// The AttributeProto that the function has as a default, or a field without a tag.
lnr_field lnr_onnx_find_default(const lnr_onnx_call *call, const char *name);

// Gives an attribute within a function the value of one of the caller's. Appends what a subgraph
// captures to `captures`.
LNR_MUST_USE lnr_status *lnr_onnx_pass_attribute(lnr_onnx_scope *scope, const lnr_attribute *given,
                                                 lnr_attribute *attribute,
                                                 lnr_onnx_capture ***captures);

// Replaces every call, in the graph and in its subgraphs.
LNR_MUST_USE lnr_status *lnr_onnx_inline_calls(const lnr_onnx_model *model, lnr_graph *graph);

// Extras ------------------------------------------------------------------------------------------

// The kinds of message. Each function below keeps nothing unless the model `keeps_extras`.
typedef enum lnr_onnx_kind {
    LNR_ONNX_MODEL,
    LNR_ONNX_FUNCTION,
    LNR_ONNX_TRAINING,
    LNR_ONNX_GRAPH,
    LNR_ONNX_VALUE_INFO,
    LNR_ONNX_NODE,
    LNR_ONNX_ATTRIBUTE,
    LNR_ONNX_TENSOR,
    LNR_ONNX_SPARSE,
} lnr_onnx_kind;

// Copies a message's other fields into the graph, with any external data that they refer to.
LNR_MUST_USE lnr_status *lnr_onnx_keep_extras(lnr_onnx_scope *scope, lnr_onnx_kind kind,
                                              lnr_message message, lnr_field_set interpreted,
                                              lnr_bytes *extras);

// The same in two steps. The second releases the writer, and marks the graph if memory has run out.
LNR_MUST_USE lnr_status *lnr_onnx_copy_extras(lnr_onnx_scope *scope, lnr_writer *copy,
                                              lnr_onnx_kind kind, lnr_message message,
                                              lnr_field_set interpreted);
lnr_bytes lnr_onnx_keep_copy(lnr_onnx_scope *scope, lnr_writer *copy);

// Gives a tensor that has been read all else that its message holds.
LNR_MUST_USE lnr_status *lnr_onnx_keep_tensor_extras(lnr_onnx_scope *scope, lnr_message message,
                                                     bool sparse, lnr_tensor *tensor);

#endif
