// Refuses a graph that Lanner cannot run, and names everything that is missing at once.

#include <inttypes.h>

#include "base/map.h"
#include "passes/rewrites.h"

// The nodes of one operator that Lanner lacks.
typedef struct tally {
    const lnr_node *first;
    int count;
    struct tally *next;
} tally;

// The tallies, in the order of first appearance.
typedef struct survey {
    lnr_arena arena;
    lnr_map by_name;
    tally *first, *last;
} survey;

typedef lnr_status *visitor(const lnr_node *node, survey *missing);

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static lnr_status *visit_all(const lnr_graph *graph, visitor *visit, survey *missing) {
    LNR_EACH_NODE (node, graph) {
        LNR_TRY(visit(node, missing));
        LNR_EACH_SUBGRAPH (each, node) {
            LNR_TRY(visit_all(each->graph, visit, missing));
        }
    }
    return NULL;
}

static lnr_status *count_if_missing(const lnr_node *node, survey *missing) {
    if (lnr_node_find_op(node)) {
        return NULL;
    }
    size_t length = strlen(node->op_name);
    tally *entry = lnr_map_get(&missing->by_name, node->op_name, length);
    if (!entry) {
        entry = lnr_arena_copy(&missing->arena, &(tally){node}, 1, sizeof *entry);
        if (!entry || !lnr_map_put(&missing->by_name, node->op_name, length, entry)) {
            return lnr_out_of_memory();
        }
        *(missing->last ? &missing->last->next : &missing->first) = entry;
        missing->last = entry;
    }
    entry->count++;
    return NULL;
}

static lnr_status *refuse_missing(const survey *missing) {
    lnr_text list = {0};
    for (const tally *entry = missing->first; entry; entry = entry->next) {
        const lnr_node *node = entry->first;
        lnr_text_append(&list, "%s%s (", entry == missing->first ? "" : ", ", node->op_name);
        if (entry->count == 1) {
            lnr_text_append(&list, "1 node, \"%s\")", lnr_node_name(node));
        } else {
            lnr_text_append(&list, "%d nodes, such as \"%s\")", entry->count, lnr_node_name(node));
        }
    }
    size_t count = missing->by_name.count;
    lnr_status *status =
        list.exhausted ? lnr_out_of_memory()
                       : lnr_fail(LNR_UNSUPPORTED, "the model has %zu unsupported operator%s: %s",
                                  count, count == 1 ? "" : "s", list.characters);
    lnr_text_release(&list);
    return status;
}

// ONNX Runtime ran these before the standard had them, and its tools wrote models that rely on it.
static bool predates_its_opset(const lnr_node *node) {
    return lnr_node_is(node, "LayerNormalization") || lnr_node_is(node, "ThresholdedRelu");
}

static lnr_status *check_opset(int64_t opset) {
    if (opset < LNR_OLDEST_OPSET || opset > LNR_NEWEST_OPSET) {
        return lnr_fail(LNR_UNSUPPORTED,
                        "the model has opset %" PRId64 ", but Lanner reads opsets %d to %d: "
                        "convert it with onnx.version_converter",
                        opset, LNR_OLDEST_OPSET, LNR_NEWEST_OPSET);
    }
    return NULL;
}

static lnr_status *check_version(const lnr_node *node) {
    const lnr_op *op = lnr_node_find_op(node);
    int64_t opset = lnr_node_opset(node);
    if (!op) {
        return lnr_fail(LNR_UNSUPPORTED, "the operator is not supported");
    }
    if (op->since == 0) {
        return NULL;
    }
    LNR_TRY(check_opset(opset));
    if (opset < op->since && !predates_its_opset(node)) {
        return lnr_fail(LNR_INVALID_GRAPH,
                        "the operator needs opset %d, but the model has opset %" PRId64, op->since,
                        opset);
    }
    if (op->until && opset > op->until) {
        return lnr_fail(LNR_INVALID_GRAPH,
                        "the operator was withdrawn after opset %d, but the model has opset "
                        "%" PRId64,
                        op->until, opset);
    }
    return NULL;
}

lnr_status *lnr_node_check_version(const lnr_node *node) {
    return lnr_node_blame(node, check_version(node));
}

static lnr_status *visit_version(const lnr_node *node, survey *missing) {
    (void)missing;
    return lnr_node_check_version(node);
}

static lnr_status *check(const lnr_graph *graph, survey *missing) {
    LNR_TRY(visit_all(graph, count_if_missing, missing));
    LNR_TRY(missing->first ? refuse_missing(missing) : NULL);
    LNR_TRY(graph->opset ? check_opset(graph->opset) : NULL);
    return visit_all(graph, visit_version, NULL);
}

lnr_status *lnr_check_support(const lnr_graph *graph) {
    survey missing = {0};
    lnr_status *status = check(graph, &missing);
    lnr_map_release(&missing.by_name);
    lnr_arena_release(&missing.arena);
    return status;
}
