// Checks, splits and merges the heads of transformers' operands.

#include "ops/heads.h"

#include <inttypes.h>

#define MOST_HEADS INT32_MAX

static const char *name_of(const lnr_infer *infer, int index) {
    return lnr_node_formal(infer->node, index)->name;
}

// Rules -------------------------------------------------------------------------------------------

lnr_status *lnr_infer_implied_ranks(const lnr_infer *infer) {
    for (int i = 0; i < infer->node->input_count; i++) {
        int64_t rank = infer->inputs[i] ? infer->node->op->imply_rank(infer, i) : LNR_UNKNOWN_RANK;
        if (rank != LNR_UNKNOWN_RANK && infer->inputs[i]->rank != rank) {
            return lnr_refuse("%s has the shape %s, but must have rank %" PRId64, name_of(infer, i),
                              lnr_type_phrase(infer->inputs[i]).text, rank);
        }
    }
    return NULL;
}

lnr_status *lnr_infer_both_or_neither(const lnr_infer *infer, int first, int second) {
    if (!infer->inputs[first] != !infer->inputs[second]) {
        return lnr_refuse("it has only one of %s and %s, but needs both or neither",
                          name_of(infer, first), name_of(infer, second));
    }
    return NULL;
}

lnr_status *lnr_infer_head_count(const lnr_infer *infer, const char *name, int64_t *count) {
    *count = lnr_node_int(infer->node, name);
    if (!lnr_node_attribute(infer->node, name)) {
        return lnr_refuse("the attribute \"%s\" is missing, but inputs of rank 3 need it", name);
    }
    if (*count < 1 || *count > MOST_HEADS) {
        return lnr_refuse("%s is %" PRId64 ", but must be from 1 to %d", name, *count, MOST_HEADS);
    }
    return NULL;
}

lnr_status *lnr_infer_heads(const lnr_infer *infer, int index, int64_t count, lnr_type *split) {
    const lnr_type *input = infer->inputs[index];
    if (input->rank == 4) {
        lnr_infer_copy_shape(split, input);
        return NULL;
    }
    if (input->rank != 3) {
        return lnr_refuse("%s has the shape %s, but must have rank 3 or 4", name_of(infer, index),
                          lnr_type_phrase(input).text);
    }
    if (lnr_dim_provably_indivisible(input->shape[2], count)) {
        return lnr_refuse("%s has the shape %s, whose last size %" PRId64 " heads do not divide",
                          name_of(infer, index), lnr_type_phrase(input).text, count);
    }
    lnr_dim heads = lnr_dim_of(count), depth = lnr_dim_floor_div(input->shape[2], heads);
    lnr_infer_copy_shape(split, LNR_SHAPED(input->shape[0], heads, input->shape[1], depth));
    return NULL;
}

lnr_status *lnr_infer_past(const lnr_infer *infer, int index, lnr_type *split) {
    const lnr_type *past = infer->inputs[index];
    if (!past) {
        return NULL;
    }
    lnr_dim added = split->shape[LNR_POSITION_AXIS];
    split->shape[LNR_POSITION_AXIS] = past->shape[LNR_POSITION_AXIS];
    LNR_TRY(lnr_infer_matches(infer, index, split));
    split->shape[LNR_POSITION_AXIS] = lnr_dim_add(past->shape[LNR_POSITION_AXIS], added);
    return NULL;
}

void lnr_infer_merged_result(lnr_type *output, const lnr_type *q, const lnr_type *v) {
    lnr_dim width = lnr_dim_mul(q->shape[LNR_HEAD_AXIS], v->shape[LNR_DEPTH_AXIS]);
    lnr_infer_copy_shape(output, LNR_SHAPED(q->shape[0], q->shape[LNR_POSITION_AXIS], width));
}

// Expansions --------------------------------------------------------------------------------------

lnr_value *lnr_expand_size_of(lnr_expansion *expansion, lnr_value *value, int axis) {
    int64_t end = axis == -1 ? LNR_MAX_RANK : axis + 1;
    return lnr_expand(expansion, "Shape", LNR_INPUTS(value),
                      LNR_WITH(LNR_SET_INT("start", axis), LNR_SET_INT("end", end)));
}

lnr_value *lnr_expand_places_of(lnr_expansion *expansion, lnr_value *value, int axis) {
    lnr_value *size = lnr_expand_size_of(expansion, value, axis);
    lnr_value *limit = LNR_EXPAND(expansion, "Squeeze", size, LNR_EXPAND_INTS(expansion, 0));
    return LNR_EXPAND(expansion, "Range", lnr_expand_scalar(expansion, LNR_INT64, 0), limit,
                      lnr_expand_scalar(expansion, LNR_INT64, 1));
}

lnr_value *lnr_expand_between(lnr_expansion *expansion, lnr_value *value, int axis,
                              lnr_value *begin, lnr_value *end) {
    return LNR_EXPAND(expansion, "Slice", value, begin, end, LNR_EXPAND_INTS(expansion, axis));
}

lnr_value *lnr_expand_sum(lnr_expansion *expansion, lnr_value *a, lnr_value *b) {
    if (!a || !b) {
        return a ? a : b;
    }
    return LNR_EXPAND(expansion, "Add", a, b);
}

lnr_value *lnr_expand_join(lnr_expansion *expansion, lnr_value *a, lnr_value *b, int axis) {
    if (!a || !b) {
        return a ? a : b;
    }
    return lnr_expand(expansion, "Concat", LNR_INPUTS(a, b), LNR_WITH(LNR_SET_INT("axis", axis)));
}

lnr_value *lnr_expand_swap_heads(lnr_expansion *expansion, lnr_value *value) {
    return lnr_expand(expansion, "Transpose", LNR_INPUTS(value),
                      LNR_WITH(LNR_SET_INTS("perm", 0, 2, 1, 3)));
}

lnr_value *lnr_expand_split_heads(lnr_expansion *expansion, lnr_value *value, int64_t count) {
    if (!value || value->type.rank == 4) {
        return value;
    }
    if (value->type.rank == LNR_UNKNOWN_RANK) {
        // This moves nothing, but holds a run to rank 3.
        value = lnr_expand(expansion, "Transpose", LNR_INPUTS(value),
                           LNR_WITH(LNR_SET_INTS("perm", 0, 1, 2)));
    }
    lnr_value *shape = LNR_EXPAND_INTS(expansion, 0, 0, count, -1);
    return lnr_expand_swap_heads(expansion, LNR_EXPAND(expansion, "Reshape", value, shape));
}

void lnr_expand_split_packed(lnr_expansion *expansion, lnr_value *packed, int64_t heads,
                             int64_t key_heads, lnr_value *parts[3]) {
    lnr_value *all = lnr_expand_split_heads(expansion, packed, heads + 2 * key_heads);
    lnr_value *counts = LNR_EXPAND_INTS(expansion, heads, key_heads, key_heads);
    lnr_expand_several(expansion, "Split", LNR_INPUTS(all, counts),
                       LNR_WITH(LNR_SET_INT("axis", LNR_HEAD_AXIS)), parts, 3);
}

lnr_value *lnr_expand_merge_heads(lnr_expansion *expansion, lnr_value *value) {
    return LNR_EXPAND(expansion, "Reshape", value, LNR_EXPAND_INTS(expansion, 0, 0, -1));
}
