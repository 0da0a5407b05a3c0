// Builds, walks, prints and saves graphs.
//
// Each node's result is inferred as it is added. What is provably wrong is refused there, with
// LNR_INVALID_GRAPH, and a call that fails leaves the graph as it was. What cannot be decided yet
// is accepted, and checked when the graph runs.
//
// Ports, nodes, values, sizes and strings live as long as their graph. An index out of range gives
// NULL. Calls that take a const graph may run at once; one that changes it must run alone.

#ifndef LANNER_GRAPH_H
#define LANNER_GRAPH_H

#include "lanner/lanner.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lnr_graph lnr_graph;

// One use of an operator.
typedef struct lnr_node lnr_node;

// An input of the graph, a constant, or an output of a node.
typedef struct lnr_value lnr_value;

// Graphs ------------------------------------------------------------------------------------------

LNR_API LNR_MUST_USE lnr_status *lnr_graph_create(lnr_graph **graph);

// Each reads a model, binary or in ONNX's textual syntax, as it is written. The results of
// operators that Lanner lacks have only the types and ranks that the model declares. Neither the
// file nor the memory is needed afterwards.
LNR_API LNR_MUST_USE lnr_status *lnr_graph_load(const char *path, lnr_graph **graph);
LNR_API LNR_MUST_USE lnr_status *lnr_graph_load_memory(const void *bytes, size_t size,
                                                       lnr_graph **graph);

// Like `lnr_graph_load`, but for a quick look at any model: a node that is wrong only has results
// of unknown types, and the weights stay in the file, which must not be written to until the graph
// is freed.
LNR_API LNR_MUST_USE lnr_status *lnr_graph_open(const char *path, lnr_graph **graph);

LNR_API void lnr_graph_free(lnr_graph *graph);

// Prepares a graph to run, as `lnr_session_load` does a file. Its inputs need element types. The
// graph is not needed afterwards.
LNR_API LNR_MUST_USE lnr_status *
lnr_session_create(const lnr_graph *graph, const lnr_options *options, lnr_session **session);

// Sizes -------------------------------------------------------------------------------------------

// An integer, written {3}, or an expression in a graph's named sizes. Expressions are kept in a
// canonical form, so two are equal exactly if both members are. Arithmetic adds to the graph that
// its operands belong to, which must be one and the same.
typedef struct lnr_dim {
    int64_t value;               // The integer, or 0 beside an expression.
    const struct lnr_expr *expr; // NULL for an integer.
} lnr_dim;

// Gives the size with a name, such as "batch", or an expression in names, such as "2*n + 1".
LNR_API LNR_MUST_USE lnr_status *lnr_graph_dim(lnr_graph *graph, const char *text, lnr_dim *dim);

// Gives a new size about which nothing is known.
LNR_API lnr_dim lnr_graph_unknown_dim(lnr_graph *graph);

// An expression that grows too large becomes an unknown size. Dividing by zero gives zero.
LNR_API lnr_dim lnr_dim_add(lnr_dim a, lnr_dim b);
LNR_API lnr_dim lnr_dim_sub(lnr_dim a, lnr_dim b);
LNR_API lnr_dim lnr_dim_mul(lnr_dim a, lnr_dim b);
LNR_API lnr_dim lnr_dim_floor_div(lnr_dim a, lnr_dim b);
LNR_API lnr_dim lnr_dim_min(lnr_dim a, lnr_dim b);
LNR_API lnr_dim lnr_dim_max(lnr_dim a, lnr_dim b);

// Whether the size is an integer or depends on named sizes alone.
LNR_API bool lnr_dim_is_known(lnr_dim dim);

// Writes the size as `lnr_graph_dim` reads it, or "?" if it is not known. Like snprintf, it gives
// the length of the whole text, and writes what fits.
LNR_API size_t lnr_dim_format(lnr_dim dim, char *text, size_t capacity);

// Attributes --------------------------------------------------------------------------------------

// Later versions may add kinds.
typedef enum lnr_attribute_kind {
    LNR_ATTRIBUTE_OTHER = 0, // One of ONNX's kinds that no operator here takes. It has no value.
    LNR_ATTRIBUTE_FLOAT = 1,
    LNR_ATTRIBUTE_INT = 2,
    LNR_ATTRIBUTE_STRING = 3,
    LNR_ATTRIBUTE_TENSOR = 4,
    LNR_ATTRIBUTE_GRAPH = 5,
    LNR_ATTRIBUTE_FLOATS = 6,
    LNR_ATTRIBUTE_INTS = 7,
    LNR_ATTRIBUTE_STRINGS = 8,
    LNR_ATTRIBUTE_TYPE = 13,  // A list, from the outside in: {LNR_SEQUENCE, LNR_FLOAT32}.
    LNR_ATTRIBUTE_DIMS = 100, // For the "nn." functions. It is not one of ONNX's.
} lnr_attribute_kind;

// A named constant of a node.
typedef struct lnr_attribute {
    const char *name;
    lnr_attribute_kind kind;
    int64_t count; // Of the items in a list.
    __extension__ union {
        float real;
        int64_t integer;
        const char *string;
        lnr_tensor *tensor;
        lnr_graph *graph;
        const float *reals;
        const int64_t *integers;
        const lnr_string *strings;
        const lnr_dtype *type;
        const lnr_dim *dims;
    };
} lnr_attribute;

// Building ----------------------------------------------------------------------------------------

// Adds an input. `dtype` may be LNR_UNKNOWN_DTYPE, `rank` -1, and `shape` NULL for unknown sizes.
LNR_API LNR_MUST_USE lnr_status *lnr_build_input(lnr_graph *graph, const char *name,
                                                 lnr_dtype dtype, int rank, const lnr_dim *shape,
                                                 lnr_value **value);

// Adds a copy of a tensor. `name` may be NULL.
LNR_API LNR_MUST_USE lnr_status *lnr_build_constant(lnr_graph *graph, const char *name,
                                                    const lnr_tensor *tensor, lnr_value **value);

// Applies an ONNX operator in its newest form, such as "LeakyRelu", or one of the functions that
// docs/graphs.md lists, such as "nn.conv2d". An absent input is NULL. `attributes` ends in one
// without a name, or is NULL; an integer may stand for a float, and a number for a list of one.
LNR_API LNR_MUST_USE lnr_status *lnr_build(lnr_graph *graph, const char *operator_name,
                                           lnr_value *const *inputs, size_t input_count,
                                           const lnr_attribute *attributes, lnr_value **outputs,
                                           size_t output_count);

// Makes a value an output. `name` may be NULL, to keep the value's own.
LNR_API LNR_MUST_USE lnr_status *lnr_build_output(lnr_graph *graph, lnr_value *value,
                                                  const char *name);

// Calls `steps`, and if that returns false, takes out the nodes and the unnamed constants that it
// added, which must not be used again. Its values get their names only once it has returned, and it
// cannot add an input or an output. With NULL for `graph` or `steps`, nothing happens.
LNR_API void lnr_build_atomically(lnr_graph *graph, bool (*steps)(void *context), void *context);

// Whether an operator needs two of its inputs to have one element type. That tells a front end
// which type to give a plain number.
LNR_API bool lnr_operator_ties_inputs(const char *operator_name, size_t a, size_t b);

// Shorthands for C. Each of the first two gives the arguments of `lnr_build` that it is named for:
//
//     lnr_build(graph, "Conv", LNR_INPUTS(x, w), LNR_WITH(LNR_SET_INTS("strides", 2, 2)), &y, 1)
// clang-format off
#define LNR_INPUTS(...) LNR_ARRAY_(lnr_value *, __VA_ARGS__), LNR_LENGTH_(lnr_value *, __VA_ARGS__)
#define LNR_WITH(...) LNR_ARRAY_(const lnr_attribute, __VA_ARGS__, {.name = NULL})
#define LNR_SET_INT(name, value) {name, LNR_ATTRIBUTE_INT, 0, {.integer = (value)}}
#define LNR_SET_FLOAT(name, value) {name, LNR_ATTRIBUTE_FLOAT, 0, {.real = (value)}}
#define LNR_SET_STRING(name, value) {name, LNR_ATTRIBUTE_STRING, 0, {.string = (value)}}
#define LNR_SET_INTS(name, ...)                                                                    \
    {name, LNR_ATTRIBUTE_INTS, LNR_LENGTH_(int64_t, __VA_ARGS__),                                  \
     {.integers = LNR_ARRAY_(int64_t, __VA_ARGS__)}}
#define LNR_ARRAY_(type, ...) ((type[]){__VA_ARGS__})
#define LNR_LENGTH_(type, ...) (sizeof LNR_ARRAY_(type, __VA_ARGS__) / sizeof(type))
// clang-format on

// Walking -----------------------------------------------------------------------------------------

LNR_API size_t lnr_graph_input_count(const lnr_graph *graph);
LNR_API const lnr_port *lnr_graph_input(const lnr_graph *graph, size_t index);
LNR_API size_t lnr_graph_output_count(const lnr_graph *graph);
LNR_API const lnr_port *lnr_graph_output(const lnr_graph *graph, size_t index);

// The version of the standard operator set that the model was written for.
LNR_API int64_t lnr_graph_opset(const lnr_graph *graph);

// The elements and the bytes in the graph's constants and tensor attributes. The bytes are those
// of a file: narrow types count as packed, and strings by their characters.
LNR_API uint64_t lnr_graph_weight_count(const lnr_graph *graph);
LNR_API uint64_t lnr_graph_weight_bytes(const lnr_graph *graph);

// The value with a name, such as a port's, or NULL.
LNR_API lnr_value *lnr_graph_value(const lnr_graph *graph, const char *name);

// Walks the nodes, each after those that it reads from. NULL marks the end.
LNR_API const lnr_node *lnr_graph_first_node(const lnr_graph *graph);
LNR_API const lnr_node *lnr_node_next(const lnr_node *node);

// The node's name, or failing that its first output's.
LNR_API const char *lnr_node_name(const lnr_node *node);

// The operator's name, after its domain if that is not the standard one: "com.microsoft.Gelu".
LNR_API const char *lnr_node_operator(const lnr_node *node);

// Whether Lanner has the node's operator, in the node's opset.
LNR_API bool lnr_node_is_supported(const lnr_node *node);

// An absent optional input or output is NULL too.
LNR_API size_t lnr_node_input_count(const lnr_node *node);
LNR_API lnr_value *lnr_node_input_at(const lnr_node *node, size_t index);
LNR_API size_t lnr_node_output_count(const lnr_node *node);
LNR_API lnr_value *lnr_node_output_at(const lnr_node *node, size_t index);

// The attributes as they were given, without defaults. Their tensors and graphs are only for
// reading. A name that the node lacks gives NULL.
LNR_API const lnr_attribute *lnr_node_attribute_at(const lnr_node *node, size_t index);
LNR_API const lnr_attribute *lnr_node_find_attribute(const lnr_node *node, const char *name);

// A name that is unique in the graph. One that Lanner made up changes if the value becomes an
// output.
LNR_API const char *lnr_value_name(const lnr_value *value);

// LNR_UNKNOWN_DTYPE and -1 where they are not known.
LNR_API lnr_dtype lnr_value_dtype(const lnr_value *value);
LNR_API int lnr_value_rank(const lnr_value *value);

// `axis` must be below the rank.
LNR_API lnr_dim lnr_value_size(const lnr_value *value, int axis);

// NULL for an input or a constant.
LNR_API const lnr_node *lnr_value_producer(const lnr_value *value);

// Walks the nodes that read a value, in no set order. Fills what fits, and gives their number.
LNR_API size_t lnr_value_users(const lnr_value *value, const lnr_node **users, size_t capacity);

// Gives the caller a copy of a constant's elements or an input's default, and otherwise NULL.
LNR_API LNR_MUST_USE lnr_status *lnr_value_copy_tensor(const lnr_value *value, lnr_tensor **tensor);

// Whole graphs ------------------------------------------------------------------------------------

// Makes a new graph of the nodes that compute the named outputs from the named inputs. Without any
// names for the inputs, it takes those of the graph's own that it needs.
LNR_API LNR_MUST_USE lnr_status *lnr_graph_extract(const lnr_graph *graph,
                                                   const char *const *inputs, size_t input_count,
                                                   const char *const *outputs, size_t output_count,
                                                   lnr_graph **part);

// Makes a new graph of standard operators, with constants and shape arithmetic folded, and without
// dead or duplicate nodes. Each of the inputs' named sizes in `names` is first fixed to its
// `sizes`.
LNR_API LNR_MUST_USE lnr_status *lnr_graph_simplify(const lnr_graph *graph,
                                                    const char *const *names, const int64_t *sizes,
                                                    size_t count, lnr_graph **simplified);

// Finds whether two graphs have the same ports, operators, attributes, connections and bits in
// their constants. The names of nodes and of inner values do not count.
LNR_API LNR_MUST_USE lnr_status *lnr_graph_same_structure(const lnr_graph *a, const lnr_graph *b,
                                                          bool *same);

enum lnr_print_flag {
    LNR_PRINT_WEIGHTS = 1 << 0,   // Write large constants out, so that the text can be read back.
    LNR_PRINT_OPTIMIZED = 1 << 1, // Show what will run, with the engine's own operators.
    LNR_PRINT_DOT = 1 << 2,       // Draw it for Graphviz.
};

// Writes the graph in ONNX's textual syntax, with each value's type. Free the text with
// `lnr_string_free`.
LNR_API LNR_MUST_USE lnr_status *lnr_graph_print(const lnr_graph *graph, unsigned flags,
                                                 char **text);
LNR_API void lnr_string_free(char *text);

// Writes an ONNX model: as text if `path` ends in ".onnxtxt" or ".onnxtext", and past 2 GB with its
// weights in a file beside it. Its inputs need element types and ranks. A failure leaves any
// earlier model as it was.
LNR_API LNR_MUST_USE lnr_status *lnr_graph_save(const lnr_graph *graph, const char *path);

#ifdef __cplusplus
}
#endif

#endif
