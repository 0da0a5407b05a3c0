// Finds the nodes that can be computed from shapes alone, before a run.

#include "ops/early.h"

bool lnr_value_is_small(const lnr_value *value) {
    int64_t count = lnr_type_count(&value->type);
    return count >= 0 && count <= LNR_MAX_CARRIED;
}

bool lnr_node_is_small(const lnr_node *node) {
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i] && !lnr_value_is_small(node->outputs[i])) {
            return false;
        }
    }
    return true;
}

static void find_decisive(const lnr_graph *graph) {
    for (const lnr_node *node = graph->last; node; node = node->previous) {
        for (int i = 0; i < node->input_count; i++) {
            if (lnr_node_reads(node, i) &&
                (node->is_decisive || lnr_node_formal(node, i)->flags & LNR_DECIDES_SHAPE) &&
                lnr_node_input(node, i)->producer) {
                lnr_node_input(node, i)->producer->is_decisive = true;
            }
        }
    }
}

static bool reads_only_shapes(const lnr_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        if (lnr_node_reads(node, i) && !input->constant &&
            !(input->producer && input->producer->is_early)) {
            return false;
        }
    }
    return true;
}

// A node that reads only shapes and constants is early if a shape needs it, or if it is too small
// to be worth a kernel. A large one, such as an attention mask, runs with the rest.
void lnr_graph_find_early(lnr_graph *graph) {
    find_decisive(graph);
    LNR_EACH_NODE (node, graph) {
        node->is_early =
            !node->on_device && lnr_node_is_foldable(node) && reads_only_shapes(node) &&
            (node->is_decisive || lnr_node_is_small(node) || lnr_node_is(node, "lanner.Dims"));
    }
}
