// ONNX Runtime's GroupQueryAttention: a decoder's rotation, cache and attention in one node. Each
// item of the batch has a length of its own, and the cache may have room beyond it.

#include "ops/attention.h"
#include "ops/families.h"
#include "ops/heads.h"
#include "ops/rotary.h"
#include "ops/steering.h"

enum {
    QUERY,
    KEY,
    VALUE,
    PAST_KEY,
    PAST_VALUE,
    LAST_KEYS, // Each item's length with the new positions, less one.
    TOTAL,     // The longest of those lengths.
    COS,
    SIN,
    POSITIONS,
    SCORE_BIAS,
    SINKS,
    KEY_SCALE,
    VALUE_SCALE,
    QUERY_NORM,
    KEY_NORM,
    QUERY_COUNTS, // How many of each item's new positions are not padding.
};

enum { OUTPUT, PRESENT_KEY, PRESENT_VALUE, SCORES };

// The rule ----------------------------------------------------------------------------------------

LNR_DEFINE_RANKS(imply_rank, 3, 3, 3, 4, 4, LNR_UNKNOWN_RANK, LNR_UNKNOWN_RANK, 2, 2, 2, 4, 1)

static lnr_status *check_form(const lnr_infer *infer) {
    const lnr_node *node = infer->node;
    if (infer->inputs[KEY_SCALE] || infer->inputs[VALUE_SCALE]) {
        return lnr_fail(LNR_UNSUPPORTED, "a quantised cache is not supported");
    }
    if (lnr_node_int(node, "sliding_window_cache")) {
        return lnr_fail(LNR_UNSUPPORTED, "sliding_window_cache is not supported");
    }
    if (lnr_node_int(node, "do_rotary") && !infer->inputs[COS]) {
        return lnr_refuse("do_rotary needs cos_cache and sin_cache");
    }
    LNR_TRY(lnr_infer_both_or_neither(infer, KEY, VALUE));
    LNR_TRY(lnr_infer_both_or_neither(infer, PAST_KEY, PAST_VALUE));
    LNR_TRY(lnr_infer_both_or_neither(infer, COS, SIN));
    LNR_TRY(lnr_infer_both_or_neither(infer, QUERY_NORM, KEY_NORM));
    LNR_TRY(lnr_infer_scalar(infer, TOTAL));
    return lnr_infer_implied_ranks(infer);
}

// Without key and value, query holds all three.
static lnr_status *infer_operands(const lnr_infer *infer, lnr_type *q, lnr_type *k, lnr_type *v) {
    int64_t heads, key_heads;
    LNR_TRY(lnr_infer_head_count(infer, "num_heads", &heads));
    LNR_TRY(lnr_infer_head_count(infer, "kv_num_heads", &key_heads));
    if (infer->inputs[KEY]) {
        LNR_TRY(lnr_infer_heads(infer, QUERY, heads, q));
        LNR_TRY(lnr_infer_heads(infer, KEY, key_heads, k));
        return lnr_infer_heads(infer, VALUE, key_heads, v);
    }
    LNR_TRY(lnr_infer_heads(infer, QUERY, heads + 2 * key_heads, q));
    q->shape[LNR_HEAD_AXIS] = lnr_dim_of(key_heads);
    lnr_infer_copy_shape(k, q);
    lnr_infer_copy_shape(v, q);
    q->shape[LNR_HEAD_AXIS] = lnr_dim_of(heads);
    return NULL;
}

static lnr_status *infer_group_attention(lnr_infer *infer) {
    lnr_type q = {0}, *k = &infer->outputs[PRESENT_KEY], *v = &infer->outputs[PRESENT_VALUE];
    LNR_TRY(check_form(infer));
    LNR_TRY(infer_operands(infer, &q, k, v));
    LNR_TRY(lnr_infer_past(infer, PAST_KEY, k));
    LNR_TRY(lnr_infer_past(infer, PAST_VALUE, v));
    LNR_TRY(lnr_infer_attends(&q, k, v));
    const lnr_type *cos = infer->inputs[COS];
    if (lnr_node_int(infer->node, "do_rotary") &&
        lnr_dim_provably_less(q.shape[LNR_DEPTH_AXIS], lnr_dim_add(cos->shape[1], cos->shape[1]))) {
        return lnr_refuse("cos_cache has the shape %s, but a head has only %s elements to rotate",
                          lnr_type_phrase(cos).text, lnr_dim_phrase(q.shape[LNR_DEPTH_AXIS]).text);
    }
    lnr_infer_merged_result(&infer->outputs[OUTPUT], &q, v);
    k->shape[LNR_POSITION_AXIS] = v->shape[LNR_POSITION_AXIS] = lnr_dim_unknown(infer->dims);
    lnr_infer_copy_shape(&infer->outputs[SCORES], &q);
    infer->outputs[SCORES].shape[3] = lnr_dim_unknown(infer->dims);
    return NULL;
}

// The expansion -----------------------------------------------------------------------------------

// An input of 32-bit integers as a vector of 64-bit ones.
static lnr_value *read_integers(lnr_expansion *expansion, int index) {
    lnr_value *wide = lnr_expand_cast(expansion, lnr_node_input(expansion->node, index), LNR_INT64);
    return LNR_EXPAND(expansion, "Reshape", wide, LNR_EXPAND_INTS(expansion, -1));
}

// Where the new positions of `x` start. A first prompt starts at 0 however much of it is padding.
static lnr_value *first_positions(lnr_expansion *expansion, lnr_value *lengths, lnr_value *x) {
    lnr_value *count = lnr_node_input(expansion->node, QUERY_COUNTS)
                           ? read_integers(expansion, QUERY_COUNTS)
                           : lnr_expand_size_of(expansion, x, LNR_POSITION_AXIS);
    return LNR_EXPAND(expansion, "Max", LNR_EXPAND(expansion, "Sub", lengths, count),
                      LNR_EXPAND_INTS(expansion, 0));
}

static lnr_value *normalize(lnr_expansion *expansion, lnr_value *x, int index, const char *name) {
    const lnr_node *node = expansion->node;
    lnr_value *scale = lnr_node_input(node, index);
    float epsilon = lnr_node_float(node, lnr_node_attribute(node, name) ? name : "qk_norm_epsilon");
    return scale ? lnr_expand(expansion, "RMSNormalization", LNR_INPUTS(x, scale),
                              LNR_WITH(LNR_SET_FLOAT("epsilon", epsilon)))
                 : x;
}

static lnr_value *rotate(lnr_expansion *expansion, lnr_value *x, lnr_value *firsts) {
    const lnr_node *node = expansion->node;
    if (!lnr_node_int(node, "do_rotary")) {
        return x;
    }
    lnr_rotation rotation = {lnr_node_input(node, COS), lnr_node_input(node, SIN),
                             lnr_node_input(node, POSITIONS),
                             .interleaved = lnr_node_int(node, "rotary_interleaved")};
    rotation.pairs = lnr_expand_size_of(expansion, rotation.cos, 1);
    if (!rotation.positions) {
        rotation.positions = lnr_expand_positions_from(expansion, firsts, x);
    }
    return lnr_expand_rotation(expansion, x, rotation);
}

static void split_operands(lnr_expansion *expansion, lnr_value *qkv[3]) {
    const lnr_node *node = expansion->node;
    int64_t heads = lnr_node_int(node, "num_heads"), key_heads = lnr_node_int(node, "kv_num_heads");
    if (!lnr_node_input(node, KEY)) {
        lnr_expand_split_packed(expansion, lnr_node_input(node, QUERY), heads, key_heads, qkv);
        return;
    }
    for (int i = QUERY; i <= VALUE; i++) {
        qkv[i] = lnr_expand_split_heads(expansion, lnr_node_input(node, i),
                                        i == QUERY ? heads : key_heads);
    }
}

static lnr_value *extend(lnr_expansion *expansion, int past, lnr_value *update, lnr_value *firsts) {
    const lnr_node *node = expansion->node;
    return LNR_EXPAND(expansion, "lanner.ExtendCache", update, firsts, lnr_node_input(node, TOTAL),
                      lnr_node_input(node, past));
}

static lnr_attention_parts settings_of(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_attention_parts parts = lnr_attention_parts_of(node);
    parts.has_scale = parts.scale != 0;
    parts.mask = lnr_node_input(node, SCORE_BIAS);
    parts.pads_mask = true;
    parts.sinks = lnr_node_input(node, SINKS);
    if (!parts.sinks && lnr_node_int(node, "smooth_softmax") == 1) {
        parts.sinks = lnr_expand_scalar(expansion, node->outputs[0]->type.dtype, 0);
    }
    int64_t window = lnr_node_int(node, "local_window_size"); // It counts the query's own key.
    parts.behind = window > 0 ? window - 1 : LNR_NO_LIMIT;
    parts.ahead = lnr_node_int(node, "causal") ? 0 : LNR_NO_LIMIT;
    parts.stage = lnr_node_int(node, "qk_output") == 1 ? LNR_AFTER_MASK : LNR_AFTER_SOFTMAX;
    return parts;
}

// Hidden keys are shown with scores of zero, and the cache's spare room not at all.
static void give_scores(lnr_expansion *expansion, lnr_value *scores) {
    lnr_value *total = read_integers(expansion, TOTAL);
    scores = lnr_expand_between(expansion, scores, 3, LNR_EXPAND_INTS(expansion, 0), total);
    lnr_value *hidden = lnr_expand(expansion, "IsInf", LNR_INPUTS(scores),
                                   LNR_WITH(LNR_SET_INT("detect_positive", 0)));
    lnr_value *zero =
        lnr_expand_scalar(expansion, lnr_node_input(expansion->node, QUERY)->type.dtype, 0);
    lnr_expand_give(expansion, SCORES, LNR_EXPAND(expansion, "Where", hidden, zero, scores));
}

static void expand_group_attention(lnr_expansion *expansion) {
    lnr_attention_parts parts = settings_of(expansion);
    lnr_value *qkv[3];
    split_operands(expansion, qkv);
    lnr_value *last_keys = read_integers(expansion, LAST_KEYS);
    parts.key_counts = LNR_EXPAND(expansion, "Add", last_keys, LNR_EXPAND_INTS(expansion, 1));
    parts.offsets = first_positions(expansion, parts.key_counts, qkv[QUERY]);
    lnr_value *firsts = first_positions(expansion, parts.key_counts, qkv[KEY]);
    lnr_value *q = normalize(expansion, qkv[QUERY], QUERY_NORM, "q_norm_epsilon");
    lnr_value *k = normalize(expansion, qkv[KEY], KEY_NORM, "k_norm_epsilon");
    parts.q = rotate(expansion, q, parts.offsets);
    parts.k = extend(expansion, PAST_KEY, rotate(expansion, k, firsts), firsts);
    parts.v = extend(expansion, PAST_VALUE, qkv[VALUE], firsts);

    lnr_value *scores = lnr_node_output(expansion->node, SCORES);
    lnr_value *y = lnr_expand_attention(expansion, &parts, scores ? &scores : NULL);
    lnr_expand_give(expansion, OUTPUT, lnr_expand_merge_heads(expansion, y));
    lnr_expand_give(expansion, PRESENT_KEY, parts.k);
    lnr_expand_give(expansion, PRESENT_VALUE, parts.v);
    if (scores) {
        give_scores(expansion, scores);
    }
}

#define MAYBE(name, type) {name, type, LNR_OMISSIBLE}

const lnr_op lnr_contrib_group_attention_ops[] = {
    {
        .name = "com.microsoft.GroupQueryAttention",
        .inputs = LNR_FORMALS(
            {"query"}, MAYBE("key", LNR_T), MAYBE("value", LNR_T), MAYBE("past_key", LNR_T),
            MAYBE("past_value", LNR_T), {"seqlens_k", LNR_U}, {"total_sequence_length", LNR_U},
            MAYBE("cos_cache", LNR_T), MAYBE("sin_cache", LNR_T), MAYBE("position_ids", LNR_V),
            MAYBE("attention_bias", LNR_T), MAYBE("head_sink", LNR_T), MAYBE("k_scale", LNR_W),
            MAYBE("v_scale", LNR_W), MAYBE("q_norm_weight", LNR_T), MAYBE("k_norm_weight", LNR_T),
            MAYBE("query_seqlens", LNR_U)),
        .outputs = LNR_FORMALS({"output"}, MAYBE("present_key", LNR_T),
                               MAYBE("present_value", LNR_T), MAYBE("output_qk", LNR_T)),
        .types = {LNR_FLOATS, LNR_ONLY(LNR_INT32), LNR_ONLY(LNR_INT64), LNR_ONLY(LNR_FLOAT32)},
        .parameters =
            LNR_PARAMETERS(LNR_NEEDS("num_heads", INT), LNR_NEEDS("kv_num_heads", INT),
                           LNR_FLOAT("scale", 0), LNR_FLOAT("softcap", 0), LNR_INT("causal", 1),
                           LNR_INT("local_window_size", -1), LNR_INT("do_rotary", 0),
                           LNR_INT("rotary_interleaved", 0), LNR_INT("smooth_softmax", -1),
                           LNR_INT("qk_output", 0), LNR_FLOAT("qk_norm_epsilon", 1e-6f),
                           LNR_MAYBE("q_norm_epsilon", FLOAT), LNR_MAYBE("k_norm_epsilon", FLOAT),
                           LNR_INT("sliding_window_cache", 0), LNR_MAYBE("kv_cache_bit_width", INT),
                           LNR_MAYBE("k_quant_type", STRING), LNR_MAYBE("v_quant_type", STRING)),
        .imply_rank = imply_rank,
        .infer = infer_group_attention,
        .expand = expand_group_attention,
    },
    {0},
};
