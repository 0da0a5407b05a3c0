// The graph: nodes in an order in which they can run, and values that know their users.
//
// Edits do not return statuses. When memory runs out they give NULL, take a NULL node or value as
// "do nothing", and leave the graph marked, so that `lnr_graph_status` is asked once after many.
//
// "Extras" are the protobuf fields of a file that Lanner does not interpret, such as doc strings
// and metadata. They lie in the graph's arena just as they were encoded, until the graph is saved.

#ifndef LNR_IR_GRAPH_H
#define LNR_IR_GRAPH_H

#include <string.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/map.h"
#include "ir/attribute.h"
#include "ir/tensor.h"
#include "ir/type.h"

// The opset of a new graph. Every operator that it has is already in its newest form there.
#define LNR_BUILDER_OPSET 22

// From this opset on, a node means the same in all, so a graph's opset can simply be raised.
#define LNR_FIRST_MODERN_OPSET 21

// One place where a value is read: an input of a node, or an output of the graph.
typedef struct lnr_use {
    lnr_value *value; // NULL for an absent optional input.
    lnr_node *node;   // NULL for an output of the graph.
    struct lnr_use *previous, *next;
} lnr_use;

// A constant, an input of the graph, or an output of a node.
struct lnr_value {
    lnr_graph *graph;
    const char *name; // The passes do not keep it unique.
    lnr_tensor *constant;
    lnr_node *producer;
    lnr_use *uses;
    int use_count;
    int id; // Below the graph's `value_count`: an index for side tables.
    lnr_type type;
    bool name_is_made_up;
    lnr_bytes extras; // Its ValueInfoProto, if the file has one that is not a port's.
};

typedef struct lnr_values {
    lnr_value **items;
    int count;
} lnr_values;

struct lnr_node {
    // What every pass reads comes first.
    lnr_node *next;
    const lnr_node *ahead;   // Likely to come some steps later. It is only ever prefetched.
    const char *op_name;     // With its domain, unless that is the standard one.
    const struct lnr_op *op; // Its row in the operator table, once the node has been checked.
    lnr_use *inputs;
    lnr_value **outputs; // NULL for an absent optional output.
    int input_count, output_count;
    bool removed;
    bool upgraded;      // It is in its operator's newest form, whatever its opset.
    bool has_user_op;   // Its row is a user's, which its name alone would not find again.
    bool channels_last; // For messages: a pass moved axis 1 of its operands to the end.
    bool was_float16;   // It stands for a node that the file has in float16.
    bool cannot_pack;   // The shape rule that checks its weights waits for the rank of input 0.
    bool on_device;     // The session's device runs it, and not the host.
    bool falls_back;    // The host computes it, though the session has a device.
    bool is_decisive;   // Some shape depends on its elements.
    bool is_early;      // It depends on shapes alone, and is computed when they change.
    int opset;          // That it is written in, if that is not its graph's, and otherwise 0.
    int function;       // The number, from 1, of the model's function that it calls, or 0.
    int id;             // Below the graph's `node_count`: an index for side tables.
    int attribute_count;
    lnr_attribute *attributes;
    lnr_node *previous;
    lnr_graph *graph;
    const char *name;
    const char *origin;         // For messages: the operator in the file that this node stands for.
    const char *placement;      // Why it runs where it does, if the session has a device.
    const char *domain;         // As the file spells it, or NULL.
    int capture_count;          // Of its last inputs, which are there only for its subgraphs.
    lnr_bytes extras;           // Of its NodeProto.
    lnr_bytes attribute_extras; // A NodeProto of the attributes that have extras: name and extras.
};

// A large graph outgrows the cache, and a walk would wait for each link of its list in turn. So
// whatever meets nodes in order may pass them through a trail, which sets their `ahead`.
enum { LNR_TRAIL_LENGTH = 16 };
typedef struct lnr_trail {
    lnr_node *nodes[LNR_TRAIL_LENGTH];
    unsigned count;
} lnr_trail;

void lnr_trail_add(lnr_trail *trail, lnr_node *node);

struct lnr_port {
    const char *name;
    lnr_dtype dtype;
    int rank;                              // Or LNR_UNKNOWN_RANK.
    int64_t sizes[LNR_MAX_RANK];           // -1 where free.
    const char *size_names[LNR_MAX_RANK];  // NULL where unnamed.
    const char *denotations[LNR_MAX_RANK]; // Of free sizes, such as "DATA_BATCH", or NULL.
    lnr_contents contents;                 // Of a container, whose own rank is 1.
    const lnr_port *item;                  // Its tensors as declared, which is only a hint.
    lnr_tensor *fallback;                  // An input's initializer.
    lnr_value *input;                      // The value that an input defines.
    lnr_use output;                        // The value that an output reads.
    lnr_bytes extras;                      // Its whole ValueInfoProto, with the type as declared.
};

// What a model that is to run says of itself. Strings may be NULL.
typedef struct lnr_about {
    const char *producer, *domain, *description, *graph_description;
    char version[24];
    const char **entries; // Keys and values, in turn.
    size_t entry_count;
} lnr_about;

struct lnr_graph {
    lnr_arena arena;
    lnr_dim_pool *dims;
    int64_t opset;
    lnr_port *inputs, *outputs;
    int input_count, output_count;
    int spare_inputs, spare_outputs; // Room in those arrays.
    lnr_map names;                   // Of the values, in a graph that a user holds.
    int name_count;                  // Of those made up so far.
    bool is_tentative;               // While what is added may yet be taken out as a whole.
    lnr_node *first, *last;
    lnr_trail newest;
    int value_count, node_count; // Ever made, including those since removed.
    uint64_t weight_count, weight_bytes;
    struct lnr_graph_resource *resources;
    const char *name;               // NULL unless it is from a file.
    int64_t ir_version;             // 0 unless it is from a file.
    int capture_count;              // Of a subgraph's last inputs, which stand for outer values.
    lnr_values unused_initializers; // Those that nothing read when the graph was loaded.
    lnr_values listed_inputs;       // Before IR 4: the file's inputs, initializers among them.
    lnr_bytes extras;               // Of its GraphProto.
    lnr_bytes model_extras;         // The ModelProto but for its graph and its IR version.
    lnr_about about;
};

// Visits every node. The body may remove any node, and add nodes before the current one.
#define LNR_EACH_NODE(node, graph)                                                                 \
    for (lnr_node *node = (graph)->first; node; node = lnr_node_following(node))

// Visits every attribute of a node that holds a graph.
#define LNR_EACH_SUBGRAPH(each, node)                                                              \
    for (const lnr_attribute *each = lnr_node_next_subgraph(node, NULL); each;                     \
         each = lnr_node_next_subgraph(node, each))

// Visits every use of a value. The body must not change them.
#define LNR_EACH_USE(use, value) for (const lnr_use *use = (value)->uses; use; use = use->next)

// Graphs ------------------------------------------------------------------------------------------

// Ends a function that makes a graph: stores it in `result`, or after a failure frees it.
LNR_MUST_USE lnr_status *lnr_graph_hand_over(lnr_status *status, lnr_graph *graph,
                                             lnr_graph **result);

// Makes a graph for an attribute. It is freed with `parent`.
lnr_graph *lnr_graph_add_subgraph(lnr_graph *parent);

// Fails if any edit so far ran out of memory.
LNR_MUST_USE lnr_status *lnr_graph_status(const lnr_graph *graph);

// Maps a file until the graph is freed or detached.
LNR_MUST_USE lnr_status *lnr_graph_map_file(lnr_graph *graph, const char *path, lnr_bytes *mapping);

// Gives back the pages of the graph's files, which can still be read afterwards.
void lnr_graph_evict_files(const lnr_graph *graph);

// Makes an empty tensor, whose elements are let go with the graph.
lnr_tensor *lnr_graph_add_tensor(lnr_graph *graph);

// Copies the elements of every tensor that still borrows them, and unmaps the files.
LNR_MUST_USE lnr_status *lnr_graph_detach(lnr_graph *graph);

// The same, but tensors that lie in a file at an address that suits their type stay there.
LNR_MUST_USE lnr_status *lnr_graph_keep_files(lnr_graph *graph);

// Lets go of the elements of every tensor in a subgraph that will never run.
void lnr_graph_drop_tensors(lnr_graph *graph);

// Lets go of the unused initializers of a graph that has just been read or copied.
void lnr_graph_drop_unused_initializers(lnr_graph *graph);

// Orders the nodes so that each follows those that it reads from, moving as few as it can. Fails on
// a cycle, naming a node on it.
LNR_MUST_USE lnr_status *lnr_graph_sort(lnr_graph *graph);

// Values ------------------------------------------------------------------------------------------

// Makes a value of unknown type. `name` must last as long as the graph.
lnr_value *lnr_graph_add_value(lnr_graph *graph, const char *name);

// Makes a constant from a copy of `data`, or of zeros if that is NULL.
lnr_value *lnr_graph_add_constant(lnr_graph *graph, lnr_dtype dtype, int rank, const int64_t *shape,
                                  const void *data);

// Makes `value` a constant, with a tensor of the graph that no other value has, and parts it from
// its producer. Its type has the elements only if the tensor is small.
void lnr_value_set_constant(lnr_value *value, lnr_tensor *tensor);

// Points a use at another value, or at none.
void lnr_use_set(lnr_use *use, lnr_value *value);

// Points every use of `old`, the graph's outputs included, at `replacement`.
void lnr_value_replace(lnr_value *old, lnr_value *replacement);

// The node that holds the value's only use, or NULL. An output of the graph has no such node.
static inline lnr_node *lnr_value_only_user(const lnr_value *value) {
    return value && value->use_count == 1 ? value->uses->node : NULL;
}

// Nodes -------------------------------------------------------------------------------------------

// Adds a node in front of `before`, or at the end if that is NULL. Its inputs and outputs start
// absent. `op_name` must last as long as the graph. It takes the name and origin of `before`.
lnr_node *lnr_graph_add_node(lnr_graph *graph, lnr_node *before, const char *op_name,
                             int input_count, int output_count);

// Sets an input, which may lie past the node's last.
void lnr_node_set_input(lnr_node *node, int index, lnr_value *value);

// Makes the node the producer of `value`, which leaves its earlier producer, if any.
void lnr_node_set_output(lnr_node *node, int index, lnr_value *value);

// Puts the node in front of another.
void lnr_node_move(lnr_node *node, lnr_node *before);

// Takes the node out of the graph. Nothing may still need its outputs.
void lnr_node_remove(lnr_node *node);

// Moves the nodes of a subgraph, as they were read, in front of `before`, which is a node of the
// graph that owns it. They read `inputs` in the place of the subgraph's inputs. Afterwards the
// subgraph's output ports lead to values of the outer graph, until the caller clears them.
void lnr_graph_inline(lnr_graph *subgraph, lnr_node *before, lnr_value *const *inputs);

// After that, points every use of the node's outputs at the subgraph's, and clears those ports.
void lnr_node_give_way(lnr_node *node, lnr_graph *subgraph);

// The position among the node's inputs of the first value that one of its subgraphs captures.
int lnr_node_first_capture(const lnr_node *node, const lnr_graph *subgraph);

// The first attribute that holds a graph, after `previous` unless that is NULL.
const lnr_attribute *lnr_node_next_subgraph(const lnr_node *node, const lnr_attribute *previous);

// The next node that is still in the graph, also after one that has just been removed.
lnr_node *lnr_node_following(const lnr_node *node);

// Gives NULL for an absent input, including one past the node's last.
static inline lnr_value *lnr_node_input(const lnr_node *node, int index) {
    return index < node->input_count ? node->inputs[index].value : NULL;
}

static inline lnr_value *lnr_node_output(const lnr_node *node, int index) {
    return index < node->output_count ? node->outputs[index] : NULL;
}

static inline int64_t lnr_node_opset(const lnr_node *node) {
    return node->opset ? node->opset : node->graph->opset;
}

// The operator's name without its domain.
static inline const char *lnr_node_op_type(const lnr_node *node) {
    size_t length = node->domain ? strlen(node->domain) : 0;
    bool prefixed = length && strncmp(node->op_name, node->domain, length) == 0;
    return prefixed && node->op_name[length] == '.' ? node->op_name + length + 1 : node->op_name;
}

// False for a NULL node.
static inline bool lnr_node_is(const lnr_node *node, const char *op_name) {
    return node && strcmp(node->op_name, op_name) == 0;
}

// Consumes `status` and puts `node "name" (Operator)` before its message.
LNR_MUST_USE lnr_status *lnr_node_blame(const lnr_node *node, lnr_status *status);

#endif
