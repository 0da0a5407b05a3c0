// Refuses a graph that Lanner cannot run, and names everything that is missing at once.

#include <inttypes.h>

#include "base/map.h"
#include "base/memory.h"
#include "passes/rewrites.h"

// The nodes of one operator.
typedef struct tally {
    const lnr_node *first;
    int count;
} tally;

// Counts nodes by operator, in the order of first appearance. There is room for one tally a node.
static bool count_operators(const lnr_graph *graph, tally *tallies) {
    lnr_map by_name = {0};
    bool fits = true;
    for (const lnr_node *node = graph->first; node && fits; node = node->next) {
        size_t length = strlen(node->op_name);
        tally *entry = lnr_map_get(&by_name, node->op_name, length);
        if (!entry) {
            entry = &tallies[by_name.count];
            entry->first = node;
            fits = lnr_map_put(&by_name, node->op_name, length, entry);
        }
        entry->count++;
    }
    lnr_map_release(&by_name);
    return fits;
}

static lnr_status *check_operators(const tally *tallies) {
    lnr_text list = {0};
    int missing = 0;
    for (const tally *entry = tallies; entry->first; entry++) {
        const lnr_node *node = entry->first;
        if (lnr_op_find(node->op_name)) {
            continue;
        }
        lnr_text_append(&list, "%s%s (", missing++ ? ", " : "", node->op_name);
        if (entry->count == 1) {
            lnr_text_append(&list, "1 node, \"%s\")", lnr_node_name(node));
        } else {
            lnr_text_append(&list, "%d nodes, such as \"%s\")", entry->count, lnr_node_name(node));
        }
    }
    lnr_status *status = NULL;
    if (list.exhausted) {
        status = lnr_out_of_memory();
    } else if (missing) {
        status = lnr_fail(LNR_UNSUPPORTED, "the model has %d unsupported operator%s: %s", missing,
                          missing == 1 ? "" : "s", list.characters);
    }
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
    const lnr_op *op = lnr_op_find(node->op_name);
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

static lnr_status *check(const lnr_graph *graph, const tally *tallies) {
    LNR_TRY(check_operators(tallies));
    LNR_TRY(graph->opset ? check_opset(graph->opset) : NULL);
    LNR_EACH_NODE (node, graph) {
        LNR_TRY(lnr_node_check_version(node));
    }
    return NULL;
}

lnr_status *lnr_check_support(const lnr_graph *graph) {
    // The one left over ends the list.
    tally *tallies = lnr_allocate_zeroed((size_t)graph->node_count + 1, sizeof *tallies);
    lnr_status *status =
        tallies && count_operators(graph, tallies) ? check(graph, tallies) : lnr_out_of_memory();
    lnr_free(tallies);
    return status;
}
