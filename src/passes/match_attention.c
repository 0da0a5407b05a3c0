// Finds the parts of attention that is spelled out.

#include "passes/match_attention.h"

#include "ops/heads.h"
#include "passes/permutation.h"

static lnr_value *match_reshaped(const lnr_value *value) {
    const lnr_node *node = value ? value->producer : NULL;
    return node && node->op->flags & LNR_RESHAPES ? lnr_node_input(node, 0) : NULL;
}

// Scores ------------------------------------------------------------------------------------------

// Gives the scores of weights that come from a softmax over the last axis.
static lnr_value *match_softmax(const lnr_value *weights, lnr_spelled_attention *found) {
    const lnr_node *guard = lnr_match_inner(weights, "Where");
    if (guard) {
        const lnr_node *test = lnr_match_inner(lnr_node_input(guard, 0), "IsNaN");
        double fill;
        weights = lnr_node_input(guard, 2);
        if (!test || lnr_node_input(test, 0) != weights ||
            !lnr_match_scalar(lnr_node_input(guard, 1), &fill) || fill != 0) {
            return NULL;
        }
    }
    found->zeroes_nan = guard != NULL;
    const lnr_node *softmax = lnr_match_producer(weights, "Softmax");
    found->softmax = softmax;
    return softmax && weights->use_count == (guard ? 2 : 1) && lnr_match_last_axis(softmax)
               ? lnr_node_input(softmax, 0)
               : NULL;
}

// Moves a constant factor of the value, if it has one, into the scale.
static lnr_value *unscaled(lnr_value *value, lnr_spelled_attention *found) {
    double factor;
    lnr_value *inner = value->use_count == 1 ? lnr_match_scaling(value->producer, &factor) : NULL;
    if (!inner || !lnr_is_normal_float(found->scale * factor)) {
        return value;
    }
    found->scale *= factor;
    return inner;
}

// Whether the input may be scores that the node masks.
static bool may_mask(const lnr_node *node, int side) {
    double fill;
    if (lnr_node_is(node, "Where")) {
        return side > 0 && lnr_match_scalar(lnr_node_input(node, 3 - side), &fill) && fill < 0;
    }
    return lnr_node_is(node, "Add");
}

// Whether a mask that is applied to the reshaped scores can be brought to the shape of the product.
static bool can_reshape_masks(const lnr_spelled_attention *found, const lnr_type *product) {
    for (int i = 0; i < found->mask_count; i++) {
        const lnr_masking *mask = &found->masks[i];
        if (!lnr_has_evaluable_shape(&lnr_node_input(mask->node, mask->side)->type)) {
            return false;
        }
    }
    return lnr_has_evaluable_shape(product) &&
           lnr_type_same_shape(product, &found->softmax->outputs[0]->type);
}

// NOLINTNEXTLINE(misc-no-recursion): each level takes one of `masks`, or counts as a reshape.
static bool match_scores(lnr_value *scores, lnr_spelled_attention *found) {
    lnr_spelled_attention trial = *found;
    const lnr_node *product = lnr_match_inner(unscaled(scores, &trial), "MatMul");
    if (product) {
        trial.q = unscaled(lnr_node_input(product, 0), &trial);
        trial.k = unscaled(lnr_node_input(product, 1), &trial);
        *found = trial;
        return !found->reshapes || can_reshape_masks(found, &product->outputs[0]->type);
    }
    const lnr_node *node = scores->use_count == 1 ? scores->producer : NULL;
    if (node && match_reshaped(scores)) {
        return ++found->reshapes <= 2 * LNR_MOST_MASKS &&
               match_scores(match_reshaped(scores), found);
    }
    for (int side = 0; node && found->mask_count < LNR_MOST_MASKS && side < node->input_count;
         side++) {
        trial = *found;
        trial.masks[trial.mask_count++] = (lnr_masking){node, side};
        if (may_mask(node, side) && match_scores(lnr_node_input(node, side), &trial)) {
            *found = trial;
            return true;
        }
    }
    return false;
}

// Keys and values ---------------------------------------------------------------------------------

// Matches a swap of the last two axes, also if the others are merged for it, as PyTorch does. So
// what it gives has the right elements in the right order, but may have another shape.
static lnr_value *match_swapped(const lnr_value *value) {
    const lnr_value *merged = match_reshaped(value);
    lnr_value *source = lnr_match_transposed_matrices(merged ? merged : value);
    for (int back = 1; source && merged && back <= 2; back++) {
        if (!lnr_dim_equal(merged->type.shape[merged->type.rank - back],
                           value->type.shape[value->type.rank - back])) {
            return NULL;
        }
    }
    return source;
}

// Matches Reshape(Expand(Unsqueeze(x))) that repeats each of x's heads to fill `shape`, and gives
// x.
static lnr_value *match_repeated_heads(const lnr_value *value, const lnr_type *shape) {
    const lnr_value *repeated = match_reshaped(value);
    const lnr_node *expand = lnr_match_producer(repeated, "Expand");
    const lnr_value *spaced = expand ? lnr_node_input(expand, 0) : NULL;
    lnr_value *x = match_reshaped(spaced);
    if (!x || x->type.rank != 4 || shape->rank != 4 || spaced->type.rank != 5 ||
        repeated->type.rank != 5) {
        return NULL;
    }
    for (int axis = 0; axis < 4; axis++) {
        lnr_dim size = x->type.shape[axis];
        int wide_axis = axis > LNR_HEAD_AXIS ? axis + 1 : axis;
        if (!lnr_dim_equal(size, spaced->type.shape[wide_axis]) ||
            !lnr_dim_equal(size, repeated->type.shape[wide_axis]) ||
            (axis != LNR_HEAD_AXIS && !lnr_dim_equal(size, shape->shape[axis]))) {
            return NULL;
        }
    }
    lnr_dim heads = x->type.shape[LNR_HEAD_AXIS];
    return lnr_dim_is_int(heads) && heads.value > 0 &&
                   !lnr_dim_provably_indivisible(shape->shape[LNR_HEAD_AXIS], heads.value)
               ? x
               : NULL;
}

static bool same_heads(const lnr_value *a, const lnr_value *b) {
    return lnr_dim_equal(a->type.shape[LNR_HEAD_AXIS], b->type.shape[LNR_HEAD_AXIS]);
}

// Traces K and V back past what lanner.Attention does not need done.
static void trace_keys(lnr_spelled_attention *found) {
    lnr_type shape = found->k->type;
    shape.shape[shape.rank - 2] = found->k->type.shape[shape.rank - 1];
    shape.shape[shape.rank - 1] = found->k->type.shape[shape.rank - 2];
    lnr_value *k = match_swapped(found->k);
    lnr_value *few_k = match_repeated_heads(k, &shape);
    lnr_value *few_v = match_repeated_heads(found->v, &found->v->type);
    found->shares_heads = few_k && few_v && same_heads(few_k, few_v) &&
                          same_heads(found->k, found->q) && same_heads(found->v, found->q);
    if (found->shares_heads) {
        found->k = few_k;
        found->v = few_v;
        return;
    }
    k = k && lnr_type_same_shape(&k->type, &shape) ? k : match_reshaped(k);
    found->has_keys_last = !k || !lnr_type_same_shape(&k->type, &shape);
    found->k = found->has_keys_last ? found->k : k;
}

bool lnr_match_attention(const lnr_node *node, lnr_spelled_attention *found) {
    if (!lnr_node_is(node, "MatMul") || !lnr_is_float32_node(node)) {
        return false;
    }
    *found = (lnr_spelled_attention){.v = lnr_node_input(node, 1), .scale = 1};
    lnr_value *scores = match_softmax(lnr_node_input(node, 0), found);
    int rank = node->outputs[0]->type.rank;
    if (!scores || !match_scores(scores, found) || rank < 3 || rank > 4 ||
        found->q->type.rank != rank || found->k->type.rank != rank || found->v->type.rank != rank) {
        return false;
    }
    trace_keys(found);
    return true;
}
