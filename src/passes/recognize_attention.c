// Recognises attention that is spelled out, where one node would be faster.
//
//     y = MatMul(Softmax(MatMul(q, k) + mask), v)
//         =>   y = Transpose(lanner.Attention(q, Transpose(k), v, mask))
//
// A device that takes the node gets the forms in match_attention.h whose masks can be done by
// adding. Its answers are the same as long as q, k and v are finite, also for a query that a mask
// hides every key from. The CPU's answers are the same for any numbers, but for one case: beside a
// Where, an added mask that swamps a score hides it too, even if it is not finite.

#include <math.h>

#include "ops/attention.h"
#include "ops/heads.h"
#include "passes/for_device.h"
#include "passes/match_attention.h"
#include "passes/permutation.h"
#include "passes/rewrites.h"

// In deeper heads the products outweigh the passes over the scores that are saved.
#define MOST_DEPTH 128

// In one head. So many outgrow the CPU's cache, which costs more than a deep head or a copy of K.
#define MANY_SCORES (1 << 18)

// In all heads. A library's float16 products have hardware of their own, which wins once there are
// enough scores to hide its further launches, and until they take too much memory.
#define FEWEST_LIBRARY_SCORES (1 << 23)
#define MOST_LIBRARY_SCORES (1 << 28)

static lnr_value *swap_with_next(lnr_editor *editor, lnr_node *before, lnr_value *value, int axis) {
    lnr_permutation order = lnr_permutation_moving(4, axis, axis + 1);
    return lnr_edit_transpose(editor, before, value, &order);
}

static lnr_value *sizes_of(lnr_editor *editor, lnr_node *before, const lnr_type *type) {
    lnr_value *sizes = lnr_graph_add_value(editor->graph, "shape");
    if (sizes) {
        sizes->type = (lnr_type){LNR_INT64, 1, .shape = {lnr_dim_of(type->rank)}};
        lnr_edit_define(editor, before, sizes, type->shape);
    }
    return sizes;
}

// Masks -------------------------------------------------------------------------------------------

static int count_wheres(const lnr_spelled_attention *found) {
    int count = 0;
    for (int i = 0; i < found->mask_count; i++) {
        count += lnr_node_is(found->masks[i].node, "Where");
    }
    return count;
}

// A Where puts its constant in place of a score, which is the same as adding it only if it swamps
// the score.
static bool can_add_masks(const lnr_spelled_attention *found) {
    for (int i = 0; i < found->mask_count; i++) {
        const lnr_masking *mask = &found->masks[i];
        double fill;
        if (lnr_node_is(mask->node, "Where") &&
            lnr_match_scalar(lnr_node_input(mask->node, 3 - mask->side), &fill) &&
            fill > LNR_SWAMPING) {
            return false;
        }
    }
    return true;
}

// A mask's addend or condition, in a shape that goes with the softmax's.
static lnr_value *operand_of_mask(lnr_editor *editor, lnr_node *before,
                                  const lnr_spelled_attention *found, lnr_masking mask) {
    lnr_value *given = lnr_node_input(mask.node, lnr_node_is(mask.node, "Add") ? 1 - mask.side : 0);
    const lnr_type *own = &lnr_node_input(mask.node, mask.side)->type;
    const lnr_type *wanted = &found->softmax->outputs[0]->type;
    if (!found->reshapes || lnr_type_same_shape(own, wanted)) {
        return given;
    }
    given = lnr_edit_apply(editor, before, "Expand", given, sizes_of(editor, before, own));
    lnr_node *reshape =
        lnr_edit_start(editor, before, "Reshape", given, sizes_of(editor, before, wanted));
    lnr_node_set_int(reshape, "allowzero", 1);
    return lnr_edit_finish(editor, reshape);
}

// What the masks add to a score, or NULL if there are none.
static lnr_value *add_masks(lnr_editor *editor, lnr_node *before,
                            const lnr_spelled_attention *found) {
    lnr_value *sum = NULL;
    for (int i = found->mask_count - 1; i >= 0; i--) {
        const lnr_node *node = found->masks[i].node;
        lnr_value *term = operand_of_mask(editor, before, found, found->masks[i]);
        if (lnr_node_is(node, "Add")) {
            sum = sum ? lnr_edit_apply(editor, before, "Add", sum, term) : term;
            continue;
        }
        sum = sum ? sum : lnr_graph_add_constant(editor->graph, LNR_FLOAT32, 0, NULL, &(float){0});
        lnr_node *choice = lnr_edit_start_copy(editor, before, "Where", node, 1);
        lnr_node_set_input(choice, 0, term);
        lnr_node_set_input(choice, found->masks[i].side, sum);
        sum = lnr_edit_finish(editor, choice);
    }
    return sum;
}

// Matches a mask that chooses between two constants, and gives the condition.
static lnr_value *match_choice(const lnr_value *mask, double *if_true, double *if_false) {
    const lnr_node *node = lnr_match_producer(mask, "Where");
    return node && lnr_match_scalar(lnr_node_input(node, 1), if_true) &&
                   lnr_match_scalar(lnr_node_input(node, 2), if_false)
               ? lnr_node_input(node, 0)
               : NULL;
}

// For a row that is all minus infinity, Softmax gives NaN, but lanner.Attention gives zeros. Adding
// a row's maximum less itself makes that row NaN, and leaves the others alone. Layers that share a
// mask share this too, once duplicates are merged.
static lnr_value *spoil_hidden_rows(lnr_editor *editor, lnr_node *before, lnr_value *mask) {
    lnr_value *largest = mask->type.rank == 0
                             ? mask
                             : lnr_edit_apply(editor, before, "ReduceMax", mask,
                                              lnr_edit_ints(editor, &(int64_t){-1}, 1));
    return lnr_edit_apply(editor, before, "Add", mask,
                          lnr_edit_apply(editor, before, "Sub", largest, largest));
}

static void set_device_mask(lnr_editor *editor, lnr_node *fused,
                            const lnr_spelled_attention *found) {
    lnr_value *mask = add_masks(editor, fused, found);
    if (!mask) {
        return;
    }
    // At once: a constant that nothing reads is freed when a node on it is folded.
    lnr_edit_set_input(editor, fused, LNR_ATTENTION_MASK, mask);
    double if_true = NAN, if_false = NAN;
    lnr_value *condition = match_choice(mask, &if_true, &if_false);
    if (!found->zeroes_nan && !(condition && isfinite(if_true) && isfinite(if_false))) {
        lnr_edit_set_input(editor, fused, LNR_ATTENTION_MASK,
                           spoil_hidden_rows(editor, fused, mask));
    }
    if (found->zeroes_nan && condition && if_true == 0 && if_false == -INFINITY) {
        lnr_edit_set_input(editor, fused, LNR_ATTENTION_MASK, condition);
    }
}

static void set_host_mask(lnr_editor *editor, lnr_node *fused, const lnr_spelled_attention *found) {
    int softmax = found->zeroes_nan ? LNR_GUARDED_SOFTMAX : LNR_PLAIN_SOFTMAX;
    int wheres = count_wheres(found);
    int hiding = wheres == found->mask_count ? LNR_NEGATIVE_HIDES : LNR_SWAMPING_HIDES;
    lnr_node_set_int(fused, "spelling", softmax + (wheres ? hiding : 0));
    lnr_value *mask = add_masks(editor, fused, found);
    if (mask) {
        lnr_edit_set_input(editor, fused, LNR_ATTENTION_MASK, mask);
    }
}

// Operands ----------------------------------------------------------------------------------------

// Attention of rank 3 is that of one item, with its first axis for the heads.
static lnr_dim size_of(const lnr_value *value, int axis) {
    axis -= 4 - value->type.rank;
    return axis < 0 ? lnr_dim_of(1) : value->type.shape[axis];
}

static bool heads_agree(const lnr_spelled_attention *found, const lnr_value *y) {
    lnr_dim heads = size_of(y, LNR_HEAD_AXIS), key_heads = size_of(found->k, LNR_HEAD_AXIS);
    return lnr_dim_equal(size_of(found->q, LNR_HEAD_AXIS), heads) &&
           lnr_dim_equal(size_of(found->v, LNR_HEAD_AXIS), key_heads) &&
           (found->shares_heads || lnr_dim_equal(key_heads, heads) || lnr_dim_is(key_heads, 1));
}

static bool is_shallow(const lnr_spelled_attention *found, const lnr_value *y) {
    return lnr_dim_provably_at_most(size_of(found->q, LNR_DEPTH_AXIS), lnr_dim_of(MOST_DEPTH)) &&
           lnr_dim_provably_at_most(size_of(y, LNR_DEPTH_AXIS), lnr_dim_of(MOST_DEPTH));
}

// MatMul and Add broadcast all their operands, but lanner.Attention only its mask. So an operand is
// expanded, which costs nothing, to sizes that it does not provably have. The other sizes
// in `stretch` are 1.
typedef struct operand {
    lnr_value *value;
    lnr_type stretch;
} operand;

static operand operand_of(lnr_value *value, int position_axis, lnr_dim batch, lnr_dim positions) {
    lnr_dim one = lnr_dim_of(1);
    operand made = {value, {LNR_FLOAT32, 4, .shape = {one, one, one, one}}};
    made.stretch.shape[LNR_BATCH_AXIS] =
        lnr_dim_equal(size_of(value, LNR_BATCH_AXIS), batch) ? one : batch;
    made.stretch.shape[LNR_POSITION_AXIS] =
        lnr_dim_equal(size_of(value, position_axis), positions) ? one : positions;
    return made;
}

// A Reshape to -1 heads can leave their number unproved. Returns false if it is known to differ.
static bool stretch_heads(operand *given, const lnr_value *y) {
    lnr_dim own = size_of(given->value, LNR_HEAD_AXIS), heads = size_of(y, LNR_HEAD_AXIS);
    if (!lnr_dim_equal(own, heads)) {
        given->stretch.shape[LNR_HEAD_AXIS] = heads;
    }
    return !lnr_dim_provably_differs(own, heads);
}

static lnr_value *change_rank(lnr_editor *editor, lnr_node *before, const char *op_name,
                              lnr_value *value) {
    return lnr_edit_apply(editor, before, op_name, value, lnr_edit_ints(editor, &(int64_t){0}, 1));
}

static lnr_value *arrange(lnr_editor *editor, lnr_node *before, const operand *given, bool swaps) {
    lnr_value *value = given->value;
    value = value->type.rank == 3 ? change_rank(editor, before, "Unsqueeze", value) : value;
    value = swaps ? swap_with_next(editor, before, value, LNR_POSITION_AXIS) : value;
    if (lnr_type_count(&given->stretch) == 1) {
        return value;
    }
    return lnr_edit_apply(editor, before, "Expand", value,
                          sizes_of(editor, before, &given->stretch));
}

// Fusing ------------------------------------------------------------------------------------------

// Returns whether it did, which it does only if the node would run where it is meant to.
static bool fuse(lnr_editor *editor, lnr_node *node, const lnr_spelled_attention *found,
                 bool for_device) {
    lnr_value *y = node->outputs[0];
    lnr_dim batch = size_of(y, LNR_BATCH_AXIS), keys = size_of(found->v, LNR_POSITION_AXIS);
    operand q = operand_of(found->q, LNR_POSITION_AXIS, batch, size_of(y, LNR_POSITION_AXIS));
    operand k = operand_of(found->k, found->has_keys_last ? LNR_DEPTH_AXIS : LNR_POSITION_AXIS,
                           batch, keys);
    operand v = operand_of(found->v, LNR_POSITION_AXIS, batch, keys);
    bool has_heads = heads_agree(found, y) || (!found->shares_heads && stretch_heads(&q, y) &&
                                               stretch_heads(&k, y) && stretch_heads(&v, y));
    if (!has_heads || !lnr_has_evaluable_shape(&q.stretch) ||
        !lnr_has_evaluable_shape(&k.stretch) || !lnr_has_evaluable_shape(&v.stretch)) {
        return false;
    }
    q.value = arrange(editor, node, &q, false);
    k.value = arrange(editor, node, &k, found->has_keys_last);
    v.value = arrange(editor, node, &v, false);
    lnr_node *fused = lnr_edit_start(editor, node, "lanner.Attention", q.value, k.value);
    lnr_node_set_input(fused, LNR_ATTENTION_V, v.value);
    lnr_node_set_float(fused, "scale", (float)found->scale);
    if (fused) {
        (for_device ? set_device_mask : set_host_mask)(editor, fused, found);
    }
    lnr_value *result = lnr_edit_finish(editor, fused);
    if (result && !result->constant && lnr_taker_takes(editor->taker, fused) != for_device) {
        lnr_edit_remove_if_unused(editor, fused);
        return false;
    }
    result = swap_with_next(editor, node, result, LNR_HEAD_AXIS);
    lnr_edit_replace(editor, y,
                     y->type.rank == 3 ? change_rank(editor, node, "Squeeze", result) : result);
    return true;
}

static bool suits_library(const lnr_node *node) {
    int64_t count = lnr_type_count(&lnr_node_input(node, 0)->type);
    return node->was_float16 && count >= FEWEST_LIBRARY_SCORES && count <= MOST_LIBRARY_SCORES;
}

// Whether the elements of each key lie together, so that the CPU's kernel needs no copy of K.
static bool has_dense_keys(const lnr_spelled_attention *found) {
    lnr_permutation order;
    return !found->has_keys_last ||
           (lnr_match_transposed(found->k, &order) && order.axes[order.rank - 2] == order.rank - 1);
}

static bool suits_cpu(const lnr_spelled_attention *found, const lnr_node *node) {
    // In one mask with what is added, a Where's constant can be told only by its size.
    if (count_wheres(found) < found->mask_count && !can_add_masks(found)) {
        return false;
    }
    const lnr_type *weights = &lnr_node_input(node, 0)->type;
    lnr_dim scores = lnr_type_span(weights, weights->rank - 2, weights->rank);
    // A product packs a constant once, but attention would on every run.
    bool has_constant = found->k->constant || found->v->constant;
    return lnr_dim_provably_at_most(lnr_dim_of(MANY_SCORES), scores) ||
           (is_shallow(found, node->outputs[0]) && has_dense_keys(found) && !has_constant);
}

void lnr_recognize_attention(lnr_editor *editor, lnr_node *node) {
    lnr_spelled_attention found;
    if (!lnr_match_attention(node, &found) || (editor->taker && suits_library(node))) {
        return;
    }
    if (editor->taker && can_add_masks(&found) && is_shallow(&found, node->outputs[0]) &&
        fuse(editor, node, &found, true)) {
        return;
    }
    // What a device would run as it is spelled must not become a node that it does not want.
    if (!lnr_taker_takes(editor->taker, found.softmax) && suits_cpu(&found, node)) {
        fuse(editor, node, &found, false);
    }
}
