// Finds whether two graphs have the same structure.
//
// Nodes are paired off, from the outputs backwards, and each pair is then compared. Nodes that no
// output needs are first sorted by a hash of what they compute, so their order does not count
// either.

#include "builder/compare.h"

#include <stdlib.h>

#include "builder/builder.h"
#include "ops/spelling.h"

// A node whose outputs nothing reads.
typedef struct dead_end {
    uint64_t hash;
    const lnr_node *node;
} dead_end;

typedef struct side {
    const lnr_graph *graph;
    const lnr_node **partners; // By a node's id.
    const lnr_value **equals;  // By the id of an input or a constant.
    uint64_t *hashes;          // By a value's id.
    dead_end *dead_ends;
    size_t dead_end_count;
} side;

typedef struct comparison {
    side a, b;
    const lnr_node **pending; // Nodes of `a` that have a partner, and are yet to be compared to it.
    size_t pending_count;
    bool *exhausted;
} comparison;

// NOLINTNEXTLINE(misc-no-recursion): an encoding has none of its own.
static bool same_tensor(const lnr_tensor *a, const lnr_tensor *b) {
    if (!a || !b) {
        return a == b;
    }
    if (a->view.dtype != b->view.dtype || !lnr_view_same_shape(&a->view, &b->view)) {
        return false;
    }
    if (a->encoded || b->encoded) {
        return same_tensor(a->encoded, b->encoded);
    }
    if (a->view.dtype == LNR_STRING) {
        return lnr_same_strings(a->view.data, b->view.data, lnr_view_count(&a->view));
    }
    size_t bytes = (size_t)lnr_view_bytes(&a->view);
    return bytes == 0 || memcmp(a->view.data, b->view.data, bytes) == 0;
}

// Values ------------------------------------------------------------------------------------------

static bool pair_nodes(comparison *both, const lnr_node *a, const lnr_node *b) {
    if (!both->a.partners[a->id] && !both->b.partners[b->id]) {
        both->a.partners[a->id] = b;
        both->b.partners[b->id] = a;
        both->pending[both->pending_count++] = a;
    }
    return both->a.partners[a->id] == b;
}

static int output_index(const lnr_value *value) {
    int index = 0;
    while (value->producer->outputs[index] != value) {
        index++;
    }
    return index;
}

static bool pair_values(comparison *both, const lnr_value *a, const lnr_value *b) {
    if (!a || !b) {
        return a == b;
    }
    if (a->producer && b->producer) {
        return output_index(a) == output_index(b) && pair_nodes(both, a->producer, b->producer);
    }
    if (both->a.equals[a->id] != b && a->constant && same_tensor(a->constant, b->constant)) {
        both->a.equals[a->id] = b;
    }
    return both->a.equals[a->id] == b;
}

// Nodes -------------------------------------------------------------------------------------------
// NOLINTBEGIN(misc-no-recursion): the readers bound the nesting of subgraphs.

static bool same_graph(const lnr_graph *a, const lnr_graph *b, bool is_subgraph, bool *exhausted);

static bool same_attribute(const lnr_attribute *a, const lnr_attribute *b, bool *exhausted) {
    if (a->kind != b->kind) {
        return false;
    }
    switch (a->kind) {
    case LNR_ATTRIBUTE_TENSOR:
        return same_tensor(a->tensor, b->tensor);
    case LNR_ATTRIBUTE_GRAPH:
        return same_graph(a->graph, b->graph, true, exhausted);
    case LNR_ATTRIBUTE_OTHER:
        return true;
    default:
        return lnr_attribute_same_plain_value(a, b);
    }
}

static bool same_attributes(const lnr_node *a, const lnr_node *b, bool *exhausted) {
    bool same = true;
    for (int i = 0; same && i < a->attribute_count; i++) {
        const lnr_attribute *own = &a->attributes[i], *other = lnr_node_attribute(b, own->name);
        same = other ? same_attribute(own, other, exhausted) : lnr_attribute_is_default(a, own);
    }
    for (int i = 0; same && i < b->attribute_count; i++) {
        const lnr_attribute *own = &b->attributes[i];
        same = lnr_node_attribute(a, own->name) || lnr_attribute_is_default(b, own);
    }
    return same;
}

static bool same_node(comparison *both, const lnr_node *a, const lnr_node *b) {
    bool same = lnr_node_is(a, b->op_name) && same_attributes(a, b, both->exhausted);
    for (int i = 0; same && i < lnr_max(a->output_count, b->output_count); i++) {
        same = !lnr_node_output(a, i) == !lnr_node_output(b, i);
    }
    for (int i = 0; same && i < lnr_max(a->input_count, b->input_count); i++) {
        same = pair_values(both, lnr_node_input(a, i), lnr_node_input(b, i));
    }
    return same;
}

// Dead ends ---------------------------------------------------------------------------------------

static uint64_t hash_integer(uint64_t seed, uint64_t integer) {
    return lnr_hash(seed, &integer, sizeof integer);
}

static uint64_t hash_strings(uint64_t seed, const lnr_string *strings, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        seed = lnr_hash(seed, strings[i].data, strings[i].size);
    }
    return seed;
}

static uint64_t hash_tensor(uint64_t seed, const lnr_tensor *tensor) {
    const lnr_view *view = &tensor->view;
    seed = lnr_hash(hash_integer(seed, view->dtype), view->shape, view->rank * sizeof(int64_t));
    int64_t bytes = lnr_min(lnr_view_bytes(view), LNR_SMALL_TENSOR_BYTES);
    if (view->dtype == LNR_STRING) {
        return hash_strings(seed, view->data, bytes / (int64_t)sizeof(lnr_string));
    }
    return view->data && bytes ? lnr_hash(seed, view->data, (size_t)bytes) : seed;
}

static uint64_t hash_attribute(const lnr_attribute *attribute) {
    uint64_t hash = lnr_hash(0, attribute->name, strlen(attribute->name));
    size_t count = (size_t)attribute->count;
    switch (attribute->kind) {
    case LNR_ATTRIBUTE_FLOAT:
        return lnr_hash(hash, &attribute->real, sizeof attribute->real);
    case LNR_ATTRIBUTE_INT:
        return hash_integer(hash, (uint64_t)attribute->integer);
    case LNR_ATTRIBUTE_STRING:
        return lnr_hash(hash, attribute->string, strlen(attribute->string));
    case LNR_ATTRIBUTE_TENSOR:
        return hash_tensor(hash, attribute->tensor);
    case LNR_ATTRIBUTE_FLOATS:
        return count ? lnr_hash(hash, attribute->reals, count * sizeof(float)) : hash;
    case LNR_ATTRIBUTE_INTS:
        return count ? lnr_hash(hash, attribute->integers, count * sizeof(int64_t)) : hash;
    case LNR_ATTRIBUTE_STRINGS:
        return hash_strings(hash, attribute->strings, attribute->count);
    default:
        return hash;
    }
}

static uint64_t hash_node(const side *own, const lnr_node *node) {
    uint64_t hash = lnr_hash(0, node->op_name, strlen(node->op_name));
    for (int i = 0; i < node->attribute_count; i++) {
        const lnr_attribute *attribute = &node->attributes[i];
        hash += lnr_attribute_is_default(node, attribute) ? 0 : hash_attribute(attribute);
    }
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        if (input) {
            hash = input->constant ? hash_tensor(hash, input->constant)
                                   : hash_integer(hash, own->hashes[input->id]);
        }
    }
    return hash;
}

static int compare_dead_ends(const void *left, const void *right) {
    const dead_end *a = left, *b = right;
    return a->hash == b->hash ? a->node->id - b->node->id : a->hash < b->hash ? -1 : 1;
}

static void find_dead_ends(side *own) {
    for (int i = 0; i < own->graph->input_count; i++) {
        own->hashes[own->graph->inputs[i].input->id] = (uint64_t)i;
    }
    for (const lnr_node *node = own->graph->first; node; node = node->next) {
        uint64_t hash = hash_node(own, node);
        bool is_read = false;
        for (int i = 0; i < node->output_count; i++) {
            const lnr_value *output = node->outputs[i];
            if (output) {
                // The number of uses tells a shared node from two that are alike.
                own->hashes[output->id] =
                    hash_integer(hash + (uint64_t)i, (uint64_t)output->use_count);
                is_read |= output->use_count > 0;
            }
        }
        if (!is_read) {
            own->dead_ends[own->dead_end_count++] = (dead_end){hash, node};
        }
    }
    qsort(own->dead_ends, own->dead_end_count, sizeof *own->dead_ends, compare_dead_ends);
}

// Graphs ------------------------------------------------------------------------------------------

static bool same_text(lnr_dim a, lnr_dim b, bool *exhausted) {
    lnr_text first = {0}, second = {0};
    lnr_dim_append(&first, a);
    lnr_dim_append(&second, b);
    *exhausted |= first.exhausted || second.exhausted;
    bool same = !*exhausted && strcmp(first.characters, second.characters) == 0;
    lnr_text_release(&first);
    lnr_text_release(&second);
    return same;
}

// Two pools may order the terms of one expression differently, so the declared text counts too.
static bool same_size(const lnr_port *a, const lnr_port *b, int axis, bool *exhausted) {
    lnr_dim first = a->input->type.shape[axis], second = b->input->type.shape[axis];
    if (!lnr_dim_is_known(first) || !lnr_dim_is_known(second)) {
        return lnr_dim_is_known(first) == lnr_dim_is_known(second);
    }
    const char *name = a->size_names[axis], *other = b->size_names[axis];
    return (name && other && strcmp(name, other) == 0) || same_text(first, second, exhausted);
}

static bool pair_inputs(comparison *both, const lnr_port *a, const lnr_port *b) {
    bool same = a->dtype == b->dtype && a->rank == b->rank &&
                memcmp(&a->contents, &b->contents, sizeof a->contents) == 0 &&
                same_tensor(a->fallback, b->fallback);
    for (int axis = 0; same && axis < a->rank; axis++) {
        same = same_size(a, b, axis, both->exhausted);
    }
    both->a.equals[a->input->id] = b->input;
    return same;
}

// The ports of a subgraph are bound by position, so their names are inner ones.
static bool pair_ports(comparison *both, bool is_subgraph) {
    const lnr_graph *a = both->a.graph, *b = both->b.graph;
    bool same = a->input_count == b->input_count && a->output_count == b->output_count;
    for (int i = 0; same && i < a->input_count; i++) {
        same = (is_subgraph || strcmp(a->inputs[i].name, b->inputs[i].name) == 0) &&
               pair_inputs(both, &a->inputs[i], &b->inputs[i]);
    }
    for (int i = 0; same && i < a->output_count; i++) {
        same = (is_subgraph || strcmp(a->outputs[i].name, b->outputs[i].name) == 0) &&
               pair_values(both, a->outputs[i].output.value, b->outputs[i].output.value);
    }
    return same;
}

static bool pair_all(comparison *both, bool is_subgraph) {
    find_dead_ends(&both->a);
    find_dead_ends(&both->b);
    bool same = both->a.dead_end_count == both->b.dead_end_count && pair_ports(both, is_subgraph);
    for (size_t i = 0; same && i < both->a.dead_end_count; i++) {
        same = pair_nodes(both, both->a.dead_ends[i].node, both->b.dead_ends[i].node);
    }
    while (same && both->pending_count > 0) {
        const lnr_node *node = both->pending[--both->pending_count];
        same = same_node(both, node, both->a.partners[node->id]);
    }
    return same;
}

static side start_side(const lnr_graph *graph, lnr_arena *arena) {
    size_t nodes = (size_t)graph->node_count, values = (size_t)graph->value_count;
    return (side){graph, LNR_ARENA_NEW(arena, const lnr_node *, nodes),
                  LNR_ARENA_NEW(arena, const lnr_value *, values),
                  LNR_ARENA_NEW(arena, uint64_t, values), LNR_ARENA_NEW(arena, dead_end, nodes)};
}

static bool same_graph(const lnr_graph *a, const lnr_graph *b, bool is_subgraph, bool *exhausted) {
    lnr_arena arena = {0};
    comparison both = {.a = start_side(a, &arena), .exhausted = exhausted};
    both.b = start_side(b, &arena);
    both.pending = LNR_ARENA_NEW(&arena, const lnr_node *, (size_t)a->node_count);
    *exhausted |= arena.exhausted;
    bool same = !*exhausted && pair_all(&both, is_subgraph);
    lnr_arena_release(&arena);
    return same;
}

// NOLINTEND(misc-no-recursion)

static lnr_status *compare(const lnr_graph *a, const lnr_graph *b, bool *same) {
    bool exhausted = false;
    *same = (a->opset == b->opset || lnr_min(a->opset, b->opset) >= LNR_FIRST_MODERN_OPSET) &&
            same_graph(a, b, false, &exhausted);
    return exhausted ? lnr_out_of_memory() : NULL;
}

lnr_status *lnr_compare_graphs(const lnr_graph *a, const lnr_graph *b, bool *same) {
    lnr_graph *unified_a, *unified_b = NULL;
    LNR_TRY(lnr_graph_unify_opsets(a, &unified_a));
    lnr_status *status = lnr_graph_unify_opsets(b, &unified_b);
    if (!status) {
        status = compare(unified_a ? unified_a : a, unified_b ? unified_b : b, same);
    }
    lnr_graph_free(unified_a);
    lnr_graph_free(unified_b);
    return status;
}
