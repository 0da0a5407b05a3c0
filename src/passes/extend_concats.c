// Makes a Concat that begins as an earlier one does go on from that one's result.
//
//     u = Concat(a, b); v = Concat(a, b, c)   =>   u = Concat(a, b); v = Concat(u, c)
//
// The runtime can then keep u inside v, and only c is copied.

#include "base/map.h"
#include "ops/early.h"
#include "passes/rewrites.h"

typedef struct pair {
    int64_t axis;
    const lnr_value *first, *second;
} pair;

// Gives the node that now stands in the place of `node`, which may be the same, or NULL.
static lnr_node *extend(lnr_editor *editor, lnr_node *node, const lnr_map *joined) {
    int64_t axis = lnr_node_int(node, "axis");
    lnr_value *start = lnr_node_input(node, 0);
    int taken = 1;
    for (; taken + 1 < node->input_count; taken++) {
        pair key = {axis, start, lnr_node_input(node, taken)};
        const lnr_node *earlier = lnr_map_get(joined, &key, sizeof key);
        if (!earlier || earlier->removed) {
            break;
        }
        start = earlier->outputs[0];
    }
    if (taken == 1) {
        return node;
    }
    lnr_node *shorter = lnr_edit_start(editor, node, "Concat", start, NULL);
    if (!shorter) {
        return NULL;
    }
    for (int i = taken; i < node->input_count; i++) {
        lnr_node_set_input(shorter, 1 + i - taken, lnr_node_input(node, i));
    }
    lnr_node_set_int(shorter, "axis", axis);
    lnr_edit_replace(editor, node->outputs[0], lnr_edit_finish(editor, shorter));
    return shorter;
}

void lnr_extend_concats(lnr_editor *editor) {
    lnr_map joined = {0}; // From a pair to the Concat of just those two.
    LNR_EACH_NODE (node, editor->graph) {
        bool is_large = lnr_node_is(node, "Concat") && !lnr_node_is_small(node);
        lnr_node *concat = is_large ? extend(editor, node, &joined) : NULL;
        if (!lnr_edit_check(editor, NULL)) {
            break;
        }
        if (concat && concat->input_count == 2) {
            pair *key = LNR_ARENA_NEW(&editor->graph->arena, pair, 1);
            if (key) {
                *key = (pair){lnr_node_int(concat, "axis"), lnr_node_input(concat, 0),
                              lnr_node_input(concat, 1)};
            }
            if (!key || !lnr_map_put(&joined, key, sizeof *key, concat)) {
                lnr_edit_check(editor, lnr_out_of_memory());
            }
        }
    }
    lnr_map_release(&joined);
}
