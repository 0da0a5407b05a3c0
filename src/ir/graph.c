// A graph's life: making it, and the tensors, files and subgraphs that it owns.

#include "ir/graph.h"

#include "base/memory.h"

// Something outside the arena that must be let go with the graph. Unused members are zero.
typedef struct lnr_graph_resource {
    struct lnr_graph_resource *next;
    lnr_tensor tensor;
    lnr_bytes mapping;
    lnr_graph *subgraph;
} resource;

static resource *add_resource(lnr_graph *graph) {
    resource *added = LNR_ARENA_NEW(&graph->arena, resource, 1);
    if (added) {
        added->next = graph->resources;
        graph->resources = added;
    }
    return added;
}

lnr_status *lnr_graph_create(lnr_graph **graph) {
    if (!graph) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "lnr_graph_create: graph is NULL");
    }
    lnr_graph *created = lnr_allocate_zeroed(1, sizeof *created);
    if (!created || !(created->dims = lnr_dim_pool_create())) {
        lnr_free(created);
        return lnr_out_of_memory();
    }
    created->opset = LNR_BUILDER_OPSET;
    *graph = created;
    return NULL;
}

static void unmap_files(lnr_graph *graph) {
    for (resource *owned = graph->resources; owned; owned = owned->next) {
        lnr_file_unmap(owned->mapping);
        owned->mapping = (lnr_bytes){0};
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
void lnr_graph_free(lnr_graph *graph) {
    if (!graph) {
        return;
    }
    for (resource *owned = graph->resources; owned; owned = owned->next) {
        // A subgraph's tensors may lie in a file of its parent, or the other way round.
        if (owned->tensor.storage == LNR_OWNED) {
            lnr_tensor_drop(&owned->tensor);
        }
        lnr_graph_free(owned->subgraph);
    }
    unmap_files(graph);
    lnr_map_release(&graph->names);
    lnr_dim_pool_free(graph->dims);
    lnr_arena_release(&graph->arena);
    lnr_free(graph);
}

lnr_status *lnr_graph_hand_over(lnr_status *status, lnr_graph *graph, lnr_graph **result) {
    if (status) {
        lnr_graph_free(graph);
    } else {
        *result = graph;
    }
    return status;
}

lnr_graph *lnr_graph_add_subgraph(lnr_graph *parent) {
    resource *added = add_resource(parent);
    if (!added) {
        return NULL;
    }
    lnr_status *status = lnr_graph_create(&added->subgraph);
    if (status) {
        lnr_status_free(status);
        parent->arena.exhausted = true;
        return NULL;
    }
    added->subgraph->opset = parent->opset;
    return added->subgraph;
}

lnr_status *lnr_graph_status(const lnr_graph *graph) {
    bool exhausted = graph->arena.exhausted || lnr_dim_pool_exhausted(graph->dims);
    return exhausted ? lnr_out_of_memory() : NULL;
}

lnr_status *lnr_graph_map_file(lnr_graph *graph, const char *path, lnr_bytes *mapping) {
    resource *added = add_resource(graph);
    if (!added) {
        return lnr_out_of_memory();
    }
    LNR_TRY(lnr_file_map(path, &added->mapping));
    *mapping = added->mapping;
    return NULL;
}

void lnr_graph_evict_files(const lnr_graph *graph) {
    for (const resource *owned = graph->resources; owned; owned = owned->next) {
        if (owned->mapping.size) {
            lnr_file_evict(owned->mapping);
        }
    }
}

lnr_tensor *lnr_graph_add_tensor(lnr_graph *graph) {
    resource *added = add_resource(graph);
    return added ? &added->tensor : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static lnr_status *own_tensors(lnr_graph *graph, bool spares_mapped) {
    for (resource *owned = graph->resources; owned; owned = owned->next) {
        lnr_tensor *tensor = &owned->tensor;
        LNR_TRY(owned->subgraph ? own_tensors(owned->subgraph, spares_mapped)
                : spares_mapped && tensor->storage == LNR_MAPPED ? lnr_tensor_align(tensor)
                                                                 : lnr_tensor_own(tensor));
    }
    return NULL;
}

lnr_status *lnr_graph_detach(lnr_graph *graph) {
    LNR_TRY(own_tensors(graph, false));
    unmap_files(graph);
    return NULL;
}

lnr_status *lnr_graph_keep_files(lnr_graph *graph) {
    return own_tensors(graph, true);
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
void lnr_graph_drop_tensors(lnr_graph *graph) {
    for (resource *owned = graph->resources; owned; owned = owned->next) {
        lnr_tensor_drop(&owned->tensor);
        if (owned->subgraph) {
            lnr_graph_drop_tensors(owned->subgraph);
        }
    }
}

void lnr_graph_drop_unused_initializers(lnr_graph *graph) {
    for (int i = 0; i < graph->unused_initializers.count; i++) {
        lnr_tensor *tensor = graph->unused_initializers.items[i]->constant;
        lnr_tensor_drop(tensor);
        if (tensor->encoded) {
            lnr_tensor_drop(tensor->encoded);
        }
    }
    graph->unused_initializers.count = 0;
}
