// Graphs as users hold them, and the steps that add to them.
//
// Such a graph is kept as it was written: its nodes are neither upgraded nor given defaults, and
// have no `op`. Every value has its inferred type and a unique name, an output's name is that of
// its value, and input sizes with one name are one symbol. Running, optimising and simplifying work
// on a copy.

#ifndef LNR_BUILDER_BUILDER_H
#define LNR_BUILDER_BUILDER_H

#include "ir/copy.h"
#include "ops/infer.h"

// Adds nodes, all or none. A step that fails leaves its status here and gives NULL, and every later
// step does nothing, so a function reads straight through and `lnr_builder_end` is asked once.
typedef struct lnr_builder {
    lnr_graph *graph;
    lnr_node *before;  // Where nodes go: in front of this one, or at the end.
    const char *label; // What new values are named after.
    lnr_status *status;
    lnr_node *last_kept;
    int first_name;
} lnr_builder;

lnr_builder lnr_builder_begin(lnr_graph *graph, lnr_node *before, const char *label);

// Keeps what was added, or after a failure takes it out again.
LNR_MUST_USE lnr_status *lnr_builder_end(lnr_builder *builder);

// Consumes `status`, and returns whether every step so far has succeeded.
bool lnr_builder_check(lnr_builder *builder, lnr_status *status);

// Adds a node of an operator in the table, and infers it. Inputs and attributes are as for
// `lnr_build`, and are copied. Returns whether it succeeded; if not, the outputs are NULL.
bool lnr_emit_outputs(lnr_builder *builder, const char *op_name, lnr_value *const *inputs,
                      size_t input_count, const lnr_attribute *attributes, lnr_value **outputs,
                      size_t output_count);

// The same for one output: lnr_emit(builder, "Add", LNR_INPUTS(a, b), NULL).
lnr_value *lnr_emit(lnr_builder *builder, const char *op_name, lnr_value *const *inputs,
                    size_t input_count, const lnr_attribute *attributes);

// Constants: a copy of a view, an int64 vector, and a scalar.
lnr_value *lnr_emit_constant(lnr_builder *builder, const lnr_view *view);
lnr_value *lnr_emit_ints(lnr_builder *builder, const int64_t *items, int64_t count);
lnr_value *lnr_emit_scalar(lnr_builder *builder, lnr_dtype dtype, double number);

// An int64 vector that holds the sizes: a constant if they are integers, and otherwise computed by
// standard operators from the shapes of `hint`, which may be NULL, and of the graph's inputs.
lnr_value *lnr_emit_dims(lnr_builder *builder, const lnr_dim *dims, int64_t count, lnr_value *hint);

// A node's attributes in the kinds that an operator's signature asks for, copied into the graph.
LNR_MUST_USE lnr_status *lnr_node_take_attributes(lnr_node *node, const lnr_op *op,
                                                  const lnr_attribute *attributes);

// Applies a function of builder/nn.h. The arguments are those of `lnr_emit_outputs`, and `name` is
// what follows "nn.".
void lnr_emit_function(lnr_builder *builder, const char *name, lnr_value *const *inputs,
                       size_t input_count, const lnr_attribute *attributes, lnr_value **outputs,
                       size_t output_count);

// Inference ---------------------------------------------------------------------------------------

// Infers the types of a node's outputs by the engine's rules, and leaves the node as it is written.
// With `all_used`, outputs that nothing reads yet must be computable too.
LNR_MUST_USE lnr_status *lnr_annotate_node(lnr_node *node, bool all_used);

// Whether a node that is provably wrong is refused, or only leaves its results' types unknown.
typedef enum lnr_strictness { LNR_STRICT, LNR_LENIENT } lnr_strictness;

// Makes a graph that has been read or copied into one that users can hold.
LNR_MUST_USE lnr_status *lnr_annotate_graph(lnr_graph *graph, lnr_strictness strictness);

// Gives the results of the calls of the model's functions their types, where those can be found.
LNR_MUST_USE lnr_status *lnr_annotate_calls(lnr_graph *graph);

// Gives results of unknown type the element type and the rank that their file declared. It comes
// after inference, so that a wrong declaration cannot keep a model from loading.
void lnr_graph_believe_declarations(lnr_graph *graph);

// Ports -------------------------------------------------------------------------------------------

// Sets a port's type, rank, sizes and their names from what was inferred for its value.
void lnr_port_describe(lnr_graph *graph, lnr_port *port, const lnr_type *type);

// The reverse: the type that a port describes, in the sizes of `graph`.
lnr_type lnr_port_type(lnr_graph *graph, const lnr_port *port);

// As `lnr_build_input` and `lnr_build_output`, on arguments that are there.
LNR_MUST_USE lnr_status *lnr_graph_add_input(lnr_graph *graph, const char *name, lnr_dtype dtype,
                                             int rank, const lnr_dim *shape, lnr_value **value);
LNR_MUST_USE lnr_status *lnr_graph_add_output(lnr_graph *graph, lnr_value *value, const char *name);

// Names -------------------------------------------------------------------------------------------

// Gives "stem_N", which no value has.
const char *lnr_graph_make_up_name(lnr_graph *graph, const char *stem);

// Gives a value a name that is free, starting from `stem`, which is taken as it is if it can be.
void lnr_value_name_freely(lnr_graph *graph, lnr_value *value, const char *stem);

// Clears the way for a name that a user chose: takes it from a value that got it by chance, and
// fails if somebody chose it before.
LNR_MUST_USE lnr_status *lnr_graph_free_name(lnr_graph *graph, const char *name);

// Gives a value a copy of such a name.
void lnr_value_rename(lnr_value *value, const char *name);

// Names a new constant, by a made-up name if `name` is NULL, and counts it among the weights. One
// without a name waits for this until it is first used, so a refused call uses up no names.
void lnr_constant_adopt(lnr_value *constant, const char *name);

// Indexes the values by name, and changes those names that break the rules above.
void lnr_graph_name_values(lnr_graph *graph);

// After that, keeps the names in the graph's subgraphs from being made up for its own values.
void lnr_graph_reserve_inner_names(lnr_graph *graph);

// Restores the rules on names after the passes, which ignore them, and makes the names in subgraphs
// unique too. That can add Identity nodes.
LNR_MUST_USE lnr_status *lnr_graph_rename(lnr_graph *graph);

// Whole graphs ------------------------------------------------------------------------------------

// As `lnr_graph_extract`, on arguments that are there.
LNR_MUST_USE lnr_status *lnr_graph_cut(const lnr_graph *graph, const char *const *inputs,
                                       size_t input_count, const char *const *outputs,
                                       size_t output_count, lnr_graph **part);

// A graph that was loaded at an old opset and then extended has nodes of two opsets, and no file
// can say that. For such a graph this gives an upgraded copy, which borrows from it, and otherwise
// NULL.
LNR_MUST_USE lnr_status *lnr_graph_unify_opsets(const lnr_graph *graph, lnr_graph **unified);

#endif
