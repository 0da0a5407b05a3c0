// Scaled dot-product attention: the engine's own operator, and the standard one in terms of it.

#include "ops/attention.h"

#include <inttypes.h>

#include "ops/families.h"
#include "ops/heads.h"
#include "ops/upgrade.h"

// What all attention shares -----------------------------------------------------------------------

static bool differ(const lnr_type *a, const lnr_type *b, int axis) {
    return lnr_dim_provably_differs(a->shape[axis], b->shape[axis]);
}

static bool provably_ungrouped(lnr_dim heads, lnr_dim key_heads) {
    if (lnr_dim_is(key_heads, 0)) {
        return lnr_dim_provably_differs(heads, key_heads);
    }
    return lnr_dim_is_int(key_heads) && lnr_dim_provably_indivisible(heads, key_heads.value);
}

lnr_status *lnr_infer_attends(const lnr_type *q, const lnr_type *k, const lnr_type *v) {
    const char *need = NULL;
    if (differ(q, k, LNR_BATCH_AXIS) || differ(q, v, LNR_BATCH_AXIS)) {
        need = "they must have one batch size";
    } else if (differ(q, k, LNR_DEPTH_AXIS)) {
        need = "Q and K must have one head size";
    } else if (differ(k, v, LNR_HEAD_AXIS) || differ(k, v, LNR_POSITION_AXIS)) {
        need = "K and V must have the same heads and length";
    } else if (provably_ungrouped(q->shape[LNR_HEAD_AXIS], k->shape[LNR_HEAD_AXIS])) {
        need = "Q's heads must be a multiple of K's";
    }
    return need ? lnr_refuse("as [batch, heads, length, head size], Q is %s, K is %s and V is %s, "
                             "but %s",
                             lnr_type_phrase(q).text, lnr_type_phrase(k).text,
                             lnr_type_phrase(v).text, need)
                : NULL;
}

lnr_attention_parts lnr_attention_parts_of(const lnr_node *node) {
    return (lnr_attention_parts){.has_scale = lnr_node_attribute(node, "scale") != NULL,
                                 .scale = lnr_node_float(node, "scale"),
                                 .softcap = lnr_node_float(node, "softcap"),
                                 .behind = LNR_NO_LIMIT,
                                 .ahead = LNR_NO_LIMIT};
}

lnr_value *lnr_expand_attention(lnr_expansion *expansion, const lnr_attention_parts *parts,
                                lnr_value **scores) {
    // An absent scale ends the list early.
    const lnr_attribute *attributes =
        LNR_WITH(LNR_SET_FLOAT("softcap", parts->softcap), LNR_SET_INT("behind", parts->behind),
                 LNR_SET_INT("ahead", parts->ahead), LNR_SET_INT("pads_mask", parts->pads_mask),
                 LNR_SET_INT("stage", parts->stage),
                 LNR_SET_FLOAT(parts->has_scale ? "scale" : NULL, parts->scale));
    lnr_value *outputs[2];
    lnr_expand_several(expansion, "lanner.Attention",
                       LNR_INPUTS(parts->q, parts->k, parts->v, parts->mask, parts->key_counts,
                                  parts->offsets, parts->sinks),
                       attributes, outputs, scores ? 2 : 1);
    if (scores) {
        *scores = outputs[1];
    }
    return outputs[0];
}

static void infer_scores(lnr_type *scores, const lnr_type *q, const lnr_type *k) {
    lnr_infer_copy_shape(scores, q);
    scores->shape[3] = k->shape[LNR_POSITION_AXIS];
}

static lnr_status *check_mask(const lnr_infer *infer, int index, lnr_type scores, bool padded) {
    const lnr_type *mask = infer->inputs[index];
    if (padded && mask && mask->rank > 0 &&
        !lnr_dim_provably_less(scores.shape[3], mask->shape[mask->rank - 1])) {
        scores.shape[3] = mask->shape[mask->rank - 1];
    }
    return lnr_infer_stretches_to(infer, index, &scores);
}

// lanner.Attention --------------------------------------------------------------------------------

LNR_DEFINE_RANKS(imply_own_rank, 4, 4, 4)

static lnr_status *infer_own(lnr_infer *infer) {
    const lnr_type *q = infer->inputs[LNR_ATTENTION_Q], *k = infer->inputs[LNR_ATTENTION_K];
    const lnr_type *v = infer->inputs[LNR_ATTENTION_V];
    LNR_TRY(lnr_infer_implied_ranks(infer));
    LNR_TRY(lnr_infer_attends(q, k, v));
    lnr_dim batch = q->shape[LNR_BATCH_AXIS], heads = q->shape[LNR_HEAD_AXIS];
    lnr_infer_copy_shape(&infer->outputs[0], LNR_SHAPED(batch, q->shape[LNR_POSITION_AXIS], heads,
                                                        v->shape[LNR_DEPTH_AXIS]));
    infer_scores(&infer->outputs[1], q, k);
    LNR_TRY(check_mask(infer, LNR_ATTENTION_MASK, infer->outputs[1],
                       lnr_node_int(infer->node, "pads_mask")));
    LNR_TRY(lnr_infer_vector(infer, LNR_ATTENTION_KEY_COUNTS, batch, "item of the batch"));
    LNR_TRY(lnr_infer_scalar_or_vector(infer, LNR_ATTENTION_OFFSETS, batch, "item of the batch"));
    return lnr_infer_scalar_or_vector(infer, LNR_ATTENTION_SINKS, heads, "head");
}

// The standard Attention --------------------------------------------------------------------------

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };
enum { Y, PRESENT_KEY, PRESENT_VALUE, SCORES };

static lnr_value *count_positions(lnr_node *node, int index) {
    lnr_node *shape = lnr_node_add_step(node, "Shape", lnr_node_input(node, index));
    lnr_node_set_int(shape, "start", -2);
    lnr_node_set_int(shape, "end", -1);
    return lnr_step_result(shape);
}

// Before opset 24, a mask of one column was broadcast, and not padded.
static lnr_status *upgrade_standard(lnr_node *node, int64_t opset) {
    const lnr_value *mask = lnr_node_input(node, MASK);
    if (opset >= 24 || !mask || !lnr_node_input(node, K) ||
        (mask->type.rank > 0 &&
         lnr_dim_provably_differs(mask->type.shape[mask->type.rank - 1], lnr_dim_of(1)))) {
        return NULL;
    }
    lnr_value *keys = count_positions(node, K);
    if (lnr_node_input(node, PAST_KEY)) {
        lnr_node *sum = lnr_node_add_step(node, "Add", count_positions(node, PAST_KEY));
        lnr_node_set_input(sum, 1, keys);
        keys = lnr_step_result(sum);
    }
    lnr_node_set_input(lnr_node_intercept(node, MASK, "Expand"), 1, keys);
    return lnr_graph_status(node->graph);
}

static int64_t imply_standard_rank(const lnr_infer *infer, int index) {
    if (index > V) {
        return index == PAST_KEY || index == PAST_VALUE ? 4 : LNR_UNKNOWN_RANK;
    }
    for (int i = Q; i <= V; i++) {
        if (infer->inputs[i]->rank != LNR_UNKNOWN_RANK) {
            return infer->inputs[i]->rank;
        }
    }
    return lnr_node_attribute(infer->node, "q_num_heads") ? 3 : 4;
}

static lnr_status *check_range(const lnr_node *node, const char *name, int64_t low, int64_t high) {
    int64_t value = lnr_node_int(node, name);
    if (value < low || value > high) {
        return lnr_refuse("%s is %" PRId64 ", but must be at %s %" PRId64, name, value,
                          value < low ? "least" : "most", value < low ? low : high);
    }
    return NULL;
}

static lnr_status *check_standard_form(const lnr_infer *infer) {
    LNR_TRY(check_range(infer->node, "left_window_size", LNR_NO_LIMIT, INT64_MAX));
    LNR_TRY(check_range(infer->node, "right_window_size", LNR_NO_LIMIT, INT64_MAX));
    LNR_TRY(check_range(infer->node, "qk_matmul_output_mode", 0, LNR_AFTER_SOFTMAX));
    LNR_TRY(lnr_infer_both_or_neither(infer, PAST_KEY, PAST_VALUE));
    if (infer->inputs[PAST_KEY] && infer->inputs[KEY_COUNTS]) {
        return lnr_refuse("it has both past_key and nonpad_kv_seqlen, which exclude each other");
    }
    return lnr_infer_implied_ranks(infer);
}

static lnr_status *infer_standard(lnr_infer *infer) {
    LNR_TRY(check_standard_form(infer));
    bool merged = infer->inputs[Q]->rank == 3;
    int64_t heads = 0, key_heads = 0;
    LNR_TRY(merged ? lnr_infer_head_count(infer, "q_num_heads", &heads) : NULL);
    LNR_TRY(merged ? lnr_infer_head_count(infer, "kv_num_heads", &key_heads) : NULL);

    lnr_type q = {0}, *k = &infer->outputs[PRESENT_KEY], *v = &infer->outputs[PRESENT_VALUE];
    LNR_TRY(lnr_infer_heads(infer, Q, heads, &q));
    LNR_TRY(lnr_infer_heads(infer, K, key_heads, k));
    LNR_TRY(lnr_infer_heads(infer, V, key_heads, v));
    LNR_TRY(lnr_infer_past(infer, PAST_KEY, k));
    LNR_TRY(lnr_infer_past(infer, PAST_VALUE, v));
    LNR_TRY(lnr_infer_attends(&q, k, v));

    lnr_type *y = &infer->outputs[Y];
    if (merged) {
        lnr_infer_merged_result(y, &q, v);
    } else {
        lnr_infer_copy_shape(y, &q);
        y->shape[LNR_DEPTH_AXIS] = v->shape[LNR_DEPTH_AXIS];
    }
    infer_scores(&infer->outputs[SCORES], &q, k);
    LNR_TRY(check_mask(infer, MASK, infer->outputs[SCORES], true));
    return lnr_infer_vector(infer, KEY_COUNTS, q.shape[LNR_BATCH_AXIS], "item of the batch");
}

static lnr_value *split_input(lnr_expansion *expansion, int index, const char *heads) {
    const lnr_node *node = expansion->node;
    lnr_value *input = lnr_node_input(node, index);
    return node->outputs[Y]->type.rank == 4
               ? input
               : lnr_expand_split_heads(expansion, input, lnr_node_int(node, heads));
}

// The queries follow the past, or are the last of the keys that count.
static lnr_value *first_position(lnr_expansion *expansion, const lnr_attention_parts *parts) {
    lnr_value *past = lnr_node_input(expansion->node, PAST_KEY);
    if (parts->key_counts) {
        lnr_value *queries = lnr_expand_size_of(expansion, parts->q, LNR_POSITION_AXIS);
        return LNR_EXPAND(expansion, "Sub", parts->key_counts, queries);
    }
    return past ? lnr_expand_size_of(expansion, past, LNR_POSITION_AXIS) : NULL;
}

// softmax_precision is not heeded: the softmax has at least the precision of float32.
static void expand_standard(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_attention_parts parts = lnr_attention_parts_of(node);
    parts.q = split_input(expansion, Q, "q_num_heads");
    parts.k = lnr_expand_join(expansion, lnr_node_input(node, PAST_KEY),
                              split_input(expansion, K, "kv_num_heads"), LNR_POSITION_AXIS);
    parts.v = lnr_expand_join(expansion, lnr_node_input(node, PAST_VALUE),
                              split_input(expansion, V, "kv_num_heads"), LNR_POSITION_AXIS);
    parts.mask = lnr_node_input(node, MASK);
    if (parts.mask && parts.mask->type.dtype != LNR_BOOL) {
        parts.mask = lnr_expand_cast(expansion, parts.mask, node->outputs[Y]->type.dtype);
    }
    parts.pads_mask = true;
    parts.key_counts = lnr_node_input(node, KEY_COUNTS);
    parts.behind = lnr_node_int(node, "left_window_size");
    parts.ahead = lnr_node_int(node, "is_causal") ? 0 : lnr_node_int(node, "right_window_size");
    if (parts.behind != LNR_NO_LIMIT || parts.ahead != LNR_NO_LIMIT) {
        parts.offsets = first_position(expansion, &parts);
    }
    parts.stage = (lnr_attention_stage)lnr_node_int(node, "qk_matmul_output_mode");

    lnr_value *scores = lnr_node_output(node, SCORES);
    lnr_value *y = lnr_expand_attention(expansion, &parts, scores ? &scores : NULL);
    lnr_expand_give(expansion, Y,
                    node->outputs[Y]->type.rank == 4 ? lnr_expand_swap_heads(expansion, y)
                                                     : lnr_expand_merge_heads(expansion, y));
    lnr_expand_give(expansion, PRESENT_KEY, parts.k);
    lnr_expand_give(expansion, PRESENT_VALUE, parts.v);
    lnr_expand_give(expansion, SCORES, scores);
}

const lnr_op lnr_attention_ops[] = {
    {
        .name = "Attention",
        .since = 23,
        .inputs =
            LNR_FORMALS({"Q"}, {"K"}, {"V", LNR_U}, {"attn_mask", LNR_V, LNR_OMISSIBLE},
                        {"past_key", LNR_T, LNR_OMISSIBLE}, {"past_value", LNR_U, LNR_OMISSIBLE},
                        {"nonpad_kv_seqlen", LNR_W, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"Y"}, {"present_key", LNR_T, LNR_OMISSIBLE},
                               {"present_value", LNR_U, LNR_OMISSIBLE},
                               {"qk_matmul_output", LNR_T, LNR_OMISSIBLE}),
        .types = {LNR_FLOATS, LNR_FLOATS, LNR_NUMBERS | LNR_ONLY(LNR_BOOL), LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(
            LNR_INT("is_causal", 0), LNR_MAYBE("q_num_heads", INT), LNR_MAYBE("kv_num_heads", INT),
            LNR_INT("left_window_size", LNR_NO_LIMIT), LNR_INT("right_window_size", LNR_NO_LIMIT),
            LNR_INT("qk_matmul_output_mode", 0), LNR_MAYBE("scale", FLOAT), LNR_FLOAT("softcap", 0),
            LNR_MAYBE("softmax_precision", INT)),
        .upgrade = upgrade_standard,
        .imply_rank = imply_standard_rank,
        .infer = infer_standard,
        .expand = expand_standard,
    },
    {
        .name = "lanner.Attention",
        .since = 1,
        .inputs = LNR_FORMALS({"Q"}, {"K", LNR_T, LNR_UNTIED}, {"V", LNR_U},
                              {"mask", LNR_V, LNR_OMISSIBLE}, {"key_counts", LNR_W, LNR_OMISSIBLE},
                              {"offsets", LNR_W, LNR_OMISSIBLE}, {"sinks", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"Y"}, {"scores", LNR_T, LNR_OMISSIBLE}),
        .types = {LNR_FLOATS, LNR_FLOATS, LNR_FLOATS | LNR_ONLY(LNR_BOOL), LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(
            LNR_MAYBE("scale", FLOAT), LNR_FLOAT("softcap", 0), LNR_INT("behind", LNR_NO_LIMIT),
            LNR_INT("ahead", LNR_NO_LIMIT), LNR_INT("pads_mask", 0),
            LNR_INT("stage", LNR_AFTER_PRODUCT), LNR_INT("spelling", LNR_NOT_SPELLED)),
        .imply_rank = imply_own_rank,
        .infer = infer_own,
    },
    {0},
};
