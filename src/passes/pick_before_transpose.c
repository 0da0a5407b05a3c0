// Takes one position of an axis before a Transpose, and not after it.
//
//     y = Gather<axis = a>(Transpose<p>(x), i)   =>   y = Transpose<q>(Gather<axis = p[a]>(x, i))
//
// That is how one product is cut into Q, K and V, and it may also be spelled as a Squeeze of a
// Slice or of a part of a Split. The Transpose can then stay a view. It is always safe, and is done
// where p leaves the last axis alone, so that the view has dense rows.

#include "ops/infer.h"
#include "passes/match.h"
#include "passes/permutation.h"
#include "passes/rewrites.h"

enum { MOST_PARTS = 8 };

typedef struct pick {
    const lnr_value *whole;
    int axis;
    int64_t position;
} pick;

static bool match_gather(const lnr_node *node, pick *found) {
    const lnr_value *whole = lnr_node_input(node, 0), *index = lnr_node_input(node, 1);
    if (!index->constant || index->type.rank != 0 || whole->type.rank < 1) {
        return false;
    }
    *found = (pick){whole, lnr_axis(lnr_node_int(node, "axis"), whole->type.rank),
                    lnr_load_int(index->type.dtype, index->constant->view.data, 0)};
    return true;
}

// Each of these finds where a part, whose size along the axis is 1, lies in the whole.

static bool locate_in_split(const lnr_node *split, const lnr_value *part, pick *found) {
    const lnr_type *whole = &found->whole->type;
    if (split->output_count > MOST_PARTS ||
        lnr_axis(lnr_node_int(split, "axis"), whole->rank) != found->axis) {
        return false;
    }
    for (lnr_value *const *each = split->outputs; *each != part; each++) {
        if (!*each || !lnr_dim_is((*each)->type.shape[found->axis], 1)) {
            return false;
        }
        found->position++;
    }
    return true;
}

static bool locate_in_slice(const lnr_node *slice, pick *found) {
    const lnr_type *whole = &found->whole->type;
    lnr_int_list starts, axes = lnr_first_axes(1);
    if (!lnr_match_ints(lnr_node_input(slice, 1), &starts) || starts.count != 1 ||
        (lnr_node_input(slice, 3) &&
         !lnr_match_axes(lnr_node_input(slice, 3), whole->rank, &axes))) {
        return false;
    }
    found->position = starts.items[0];
    return axes.items[0] == found->axis;
}

static bool match_squeeze(const lnr_node *node, pick *found) {
    const lnr_value *part = lnr_node_input(node, 0);
    const lnr_node *split = lnr_match_producer(part, "Split");
    const lnr_node *cut = split ? split : lnr_match_producer(part, "Slice");
    lnr_int_list axes;
    if (!cut || part->use_count > 1 || part->type.rank < 1 ||
        !lnr_match_axes(lnr_node_input(node, 1), part->type.rank, &axes) || axes.count != 1 ||
        !lnr_dim_is(part->type.shape[axes.items[0]], 1)) {
        return false;
    }
    *found = (pick){lnr_node_input(cut, 0), (int)axes.items[0]};
    return split ? locate_in_split(split, part, found) : locate_in_slice(cut, found);
}

// A Slice clamps what a Gather refuses.
static bool is_in_range(const pick *found) {
    lnr_dim size = found->whole->type.shape[found->axis];
    return lnr_dim_is_int(size) && found->position >= -size.value && found->position < size.value;
}

void lnr_pick_before_transpose(lnr_editor *editor, lnr_node *node) {
    pick found;
    lnr_permutation p, q = {0};
    bool picks = lnr_node_is(node, "Gather")
                     ? match_gather(node, &found)
                     : lnr_node_is(node, "Squeeze") && match_squeeze(node, &found);
    lnr_value *x = picks ? lnr_match_transposed(found.whole, &p) : NULL;
    if (!x || p.axes[p.rank - 1] != p.rank - 1 || found.axis == p.rank - 1 ||
        !is_in_range(&found)) {
        return;
    }
    int64_t gone = p.axes[found.axis];
    for (int axis = 0; axis < p.rank; axis++) {
        if (axis != found.axis) {
            q.axes[q.rank++] = p.axes[axis] - (p.axes[axis] > gone);
        }
    }
    lnr_value *index = lnr_graph_add_constant(editor->graph, LNR_INT64, 0, NULL, &found.position);
    lnr_node *gather = lnr_edit_start(editor, node, "Gather", x, index);
    lnr_node_set_int(gather, "axis", gone);
    lnr_edit_replace(editor, node->outputs[0],
                     lnr_edit_transpose(editor, node, lnr_edit_finish(editor, gather), &q));
}
