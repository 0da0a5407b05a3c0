// Gives the device every node that it takes, and says of each other one why the host has it.

#include "ops/early.h"
#include "passes/for_device.h"

static bool is_plain(const lnr_value *value) {
    return !value || lnr_dtype_in(value->type.dtype, LNR_REALS | LNR_COMPLEX);
}

// Says why a node can be on no device, whatever kernels that has, or gives NULL.
static const char *needs_host(const lnr_node *node) {
    bool plain = true;
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        plain &= is_plain(i < node->input_count ? lnr_node_input(node, i)
                                                : node->outputs[i - node->input_count]);
    }
    bool is_spelled = lnr_node_is(node, "lanner.Attention") && lnr_node_int(node, "spelling");
    return node->has_user_op                     ? "the operator is a user's own"
           : node->op->flags & LNR_SIZED_BY_DATA ? "its shapes depend on its data"
           : is_spelled                          ? "it was fused for the CPU"
           : !plain                              ? "it has strings or containers"
                                                 : NULL;
}

bool lnr_taker_takes(const lnr_taker *taker, const lnr_node *node) {
    return taker && !needs_host(node) &&
           (node->op->flags & LNR_RESHAPES || !taker->refuse(taker, node));
}

// A size may be counted from a mask or from lengths, but a layer is not arithmetic on shapes just
// because its result is small and leads to one.
static bool may_give_size(const lnr_value *value) {
    lnr_dtype dtype = value->type.dtype;
    return !lnr_value_is_on_device(value) && (lnr_value_is_small(value) || dtype == LNR_INT64 ||
                                              dtype == LNR_INT32 || dtype == LNR_BOOL);
}

static bool computes_sizes(const lnr_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        if (lnr_node_reads(node, i) && !may_give_size(lnr_node_input(node, i))) {
            return false;
        }
    }
    return node->is_decisive && lnr_node_is_small(node) && lnr_node_is_foldable(node);
}

static void assign(lnr_node *node, const lnr_taker *taker) {
    if (node->op->flags & LNR_CONTROL) {
        node->placement = "it steers a subgraph";
    } else if (node->is_early || computes_sizes(node)) {
        node->placement = "it is arithmetic on shapes";
    } else if (node->op->flags & LNR_RESHAPES) {
        node->on_device = !needs_host(node);
        node->placement = "it only reshapes";
    } else {
        const char *refusal = needs_host(node);
        refusal = refusal ? refusal : taker->refuse(taker, node);
        node->on_device = !refusal;
        node->falls_back = refusal != NULL;
        node->placement = refusal ? refusal : "the device takes it";
    }
}

static lnr_status *forbid_fallback(const lnr_graph *graph, const lnr_taker *taker) {
    const lnr_node *first = NULL;
    int count = 0;
    LNR_EACH_NODE (node, graph) {
        first = first || !node->falls_back ? first : node;
        count += node->falls_back;
    }
    if (count == 0) {
        return NULL;
    }
    lnr_phrase others = {0};
    if (count > 1) {
        lnr_phrase_append(&others, ". It is the first of %d such nodes", count);
    }
    return lnr_node_blame(first,
                          lnr_fail(LNR_UNSUPPORTED,
                                   "fallback to the CPU is forbidden, but %s cannot run it: %s%s",
                                   taker->name, first->placement, others.text));
}

void lnr_assign_nodes(lnr_editor *editor) {
    lnr_graph_find_early(editor->graph);
    LNR_EACH_NODE (node, editor->graph) {
        assign(node, editor->taker);
    }
    if (editor->taker->forbids_fallback) {
        lnr_edit_check(editor, forbid_fallback(editor->graph, editor->taker));
    }
    if (!editor->taker->keeps_islands) {
        lnr_drop_islands(editor);
    }
}
