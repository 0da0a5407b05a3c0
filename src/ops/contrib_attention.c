// ONNX Runtime's Attention, which includes the projection to Q, K and V, its QAttention, which
// has codes for that, and its MultiHeadAttention, which has no projection.

#include <inttypes.h>

#include "ops/attention.h"
#include "ops/contrib_quantized.h"
#include "ops/families.h"
#include "ops/heads.h"

// What the two share ------------------------------------------------------------------------------

static lnr_status *refuse_shared_buffer(void) {
    return lnr_fail(LNR_UNSUPPORTED, "a past that shares its buffer with the present is not "
                                     "supported: export the model without that");
}

// The mask is lengths, [batch, keys], or [batch, queries, keys].
static lnr_status *check_masks(const lnr_infer *infer, int mask_index, int bias_index,
                               const lnr_type *q, lnr_dim keys) {
    const lnr_type *mask = infer->inputs[mask_index];
    lnr_dim batch = q->shape[LNR_BATCH_AXIS], queries = q->shape[LNR_POSITION_AXIS];
    lnr_dim twice = lnr_dim_mul(batch, lnr_dim_of(2));
    lnr_dim thrice = lnr_dim_add(lnr_dim_add(twice, batch), lnr_dim_of(2));
    if (mask && mask->rank != 1) {
        LNR_TRY(lnr_infer_stretches_to(infer, mask_index,
                                       mask->rank == 2 ? LNR_SHAPED(batch, keys)
                                                       : LNR_SHAPED(batch, queries, keys)));
    } else if (mask && lnr_dim_provably_differs(mask->shape[0], twice) &&
               lnr_dim_provably_differs(mask->shape[0], thrice)) {
        LNR_TRY(lnr_infer_vector(infer, mask_index, batch, "item of the batch"));
    }
    const lnr_type *scores = LNR_SHAPED(batch, q->shape[LNR_HEAD_AXIS], queries, keys);
    return bias_index < 0 ? NULL : lnr_infer_stretches_to(infer, bias_index, scores);
}

// A vector starts with where each item's keys end. If it is twice as long as the batch, where they
// begin follows. Gives whether each key is visible, as [batch, keys].
static lnr_value *keys_within(lnr_expansion *expansion, lnr_value *vector, lnr_value *k) {
    lnr_value *zero = LNR_EXPAND_INTS(expansion, 0), *one = LNR_EXPAND_INTS(expansion, 1);
    lnr_value *batch = lnr_expand_size_of(expansion, k, LNR_BATCH_AXIS);
    lnr_value *twice = lnr_expand_sum(expansion, batch, batch);
    lnr_value *has_begins =
        LNR_EXPAND(expansion, "Equal", lnr_expand_size_of(expansion, vector, 0), twice);
    lnr_value *column =
        LNR_EXPAND(expansion, "Unsqueeze", lnr_expand_cast(expansion, vector, LNR_INT64), one);
    lnr_value *ends = lnr_expand_between(expansion, column, 0, zero, batch);
    lnr_value *long_enough = lnr_expand_join(expansion, column, column, 0);
    lnr_value *begins =
        LNR_EXPAND(expansion, "Where", has_begins,
                   lnr_expand_between(expansion, long_enough, 0, batch, twice), zero);
    lnr_value *places = lnr_expand_places_of(expansion, k, LNR_POSITION_AXIS);
    lnr_value *begun = LNR_EXPAND(expansion, "GreaterOrEqual", places, begins);
    return LNR_EXPAND(expansion, "And", begun, LNR_EXPAND(expansion, "Less", places, ends));
}

// Masked keys are not hidden, but get `mask_filter_value` added to their scores.
static lnr_value *bias_of_mask(lnr_expansion *expansion, lnr_value *mask, lnr_value *k) {
    const lnr_node *node = expansion->node;
    int rank = mask->type.rank;
    if (rank < 1 && !expansion->status) {
        expansion->status = lnr_fail(
            LNR_UNSUPPORTED, "the mask \"%s\" must be known to have rank 1, 2 or 3", mask->name);
    }
    lnr_value *visible = rank == 1 ? keys_within(expansion, mask, k)
                                   : LNR_EXPAND(expansion, "Greater", mask,
                                                lnr_expand_scalar(expansion, LNR_INT32, 0));
    lnr_dtype dtype = node->outputs[0]->type.dtype;
    lnr_value *bias =
        LNR_EXPAND(expansion, "Where", visible, lnr_expand_scalar(expansion, dtype, 0),
                   lnr_expand_scalar(expansion, dtype, lnr_node_float(node, "mask_filter_value")));
    return LNR_EXPAND(expansion, "Unsqueeze", bias,
                      rank == 3 ? LNR_EXPAND_INTS(expansion, 1) : LNR_EXPAND_INTS(expansion, 1, 2));
}

// Unidirectional queries follow the past, except that a lone one sees every key.
static lnr_value *first_position(lnr_expansion *expansion, const lnr_attention_parts *parts,
                                 lnr_value *past) {
    lnr_value *queries = lnr_expand_size_of(expansion, parts->q, LNR_POSITION_AXIS);
    lnr_value *alone = LNR_EXPAND(expansion, "Equal", queries, LNR_EXPAND_INTS(expansion, 1));
    lnr_value *keys = lnr_expand_size_of(expansion, parts->k, LNR_POSITION_AXIS);
    lnr_value *earlier = past ? lnr_expand_size_of(expansion, past, LNR_POSITION_AXIS)
                              : LNR_EXPAND_INTS(expansion, 0);
    return LNR_EXPAND(expansion, "Where", alone, keys, earlier);
}

typedef struct operands {
    lnr_value *qkv[3];  // With their heads split. K and V come to include the past.
    lnr_value *past[2]; // Of K and V.
    lnr_value *mask, *bias;
} operands;

// Gives the node's output 0.
static void attend(lnr_expansion *expansion, operands *o, lnr_value **scores) {
    lnr_attention_parts parts = lnr_attention_parts_of(expansion->node);
    parts.has_scale = parts.scale != 0;
    parts.q = o->qkv[0];
    parts.k = o->qkv[1] = lnr_expand_join(expansion, o->past[0], o->qkv[1], LNR_POSITION_AXIS);
    parts.v = o->qkv[2] = lnr_expand_join(expansion, o->past[1], o->qkv[2], LNR_POSITION_AXIS);
    parts.mask = o->mask ? bias_of_mask(expansion, o->mask, parts.k) : NULL;
    parts.mask = lnr_expand_sum(expansion, parts.mask, o->bias);
    if (lnr_node_int(expansion->node, "unidirectional")) {
        parts.ahead = 0;
        parts.offsets = first_position(expansion, &parts, o->past[0]);
    }
    parts.stage = LNR_AFTER_MASK;
    lnr_value *y = lnr_expand_attention(expansion, &parts, scores);
    lnr_expand_give(expansion, 0, lnr_expand_merge_heads(expansion, y));
}

// Attention ---------------------------------------------------------------------------------------

enum { INPUT, WEIGHTS, BIAS };

// The inputs that only QAttention has.
enum { INPUT_SCALE = 3, WEIGHT_SCALE, INPUT_ZERO_POINT = 6, WEIGHT_ZERO_POINT };

// Where the others are. QAttention has no bias for its scores, which is then -1.
typedef struct places {
    int mask, past, score_bias;
} places;

static bool is_quantized(const lnr_node *node) {
    return lnr_node_is(node, "com.microsoft.QAttention");
}

static places places_of(const lnr_node *node) {
    return is_quantized(node) ? (places){5, 8, -1} : (places){3, 4, 5};
}

static int64_t imply_projecting_rank(const lnr_infer *infer, int index) {
    places at = places_of(infer->node);
    return index <= BIAS            ? 3 - index
           : index == at.past       ? 5
           : index == at.score_bias ? 4
                                    : LNR_UNKNOWN_RANK;
}

// Gives the depth of the heads of Q and K, and that of V's.
static lnr_status *infer_depths(const lnr_infer *infer, int64_t heads, lnr_dim depths[2]) {
    lnr_dim columns = infer->inputs[WEIGHTS]->shape[1];
    lnr_ints widths = lnr_node_ints(infer->node, "qkv_hidden_sizes");
    depths[0] = depths[1] = lnr_dim_floor_div(columns, lnr_dim_of(3 * heads));
    if (widths.count > 0) {
        if (widths.count != 3 || widths.items[0] != widths.items[1] || widths.items[0] < 1 ||
            widths.items[2] < 1 || widths.items[0] % heads || widths.items[2] % heads) {
            return lnr_refuse("qkv_hidden_sizes must be three multiples of the %" PRId64
                              " heads, of which the first two are equal",
                              heads);
        }
        depths[0] = lnr_dim_of(widths.items[0] / heads);
        depths[1] = lnr_dim_of(widths.items[2] / heads);
    }
    lnr_dim expected =
        lnr_dim_mul(lnr_dim_add(lnr_dim_add(depths[0], depths[0]), depths[1]), lnr_dim_of(heads));
    if (lnr_dim_provably_differs(columns, expected)) {
        return lnr_refuse("the weights have %s columns, but Q, K and V with %" PRId64
                          " heads each take %s",
                          lnr_dim_phrase(columns).text, heads, lnr_dim_phrase(expected).text);
    }
    return NULL;
}

static lnr_status *infer_projecting(lnr_infer *infer) {
    if (lnr_node_int(infer->node, "past_present_share_buffer")) {
        return refuse_shared_buffer();
    }
    if (lnr_node_int(infer->node, "do_rotary")) {
        return lnr_fail(LNR_UNSUPPORTED, "do_rotary is not supported: use RotaryEmbedding and "
                                         "MultiHeadAttention");
    }
    int64_t count;
    lnr_dim depths[2];
    LNR_TRY(lnr_infer_implied_ranks(infer));
    LNR_TRY(lnr_infer_head_count(infer, "num_heads", &count));
    LNR_TRY(infer_depths(infer, count, depths));
    places at = places_of(infer->node);
    const lnr_type *input = infer->inputs[INPUT], *past = infer->inputs[at.past];
    lnr_dim batch = input->shape[0], heads = lnr_dim_of(count), two = lnr_dim_of(2);
    lnr_dim columns = infer->inputs[WEIGHTS]->shape[1];
    LNR_TRY(lnr_infer_matches(infer, WEIGHTS, LNR_SHAPED(input->shape[2], columns)));
    LNR_TRY(lnr_infer_vector(infer, BIAS, columns, "column"));

    lnr_dim earlier = past ? past->shape[3] : lnr_dim_of(0);
    lnr_dim keys = lnr_dim_add(earlier, input->shape[1]);
    LNR_TRY(lnr_infer_matches(infer, at.past, LNR_SHAPED(two, batch, heads, earlier, depths[0])));
    lnr_infer_copy_shape(&infer->outputs[1], LNR_SHAPED(two, batch, heads, keys, depths[0]));
    const lnr_type *result = LNR_SHAPED(batch, heads, input->shape[1], depths[1]);
    lnr_infer_merged_result(&infer->outputs[0], result, result);
    return check_masks(infer, at.mask, at.score_bias, result, keys);
}

static lnr_value *multiply(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *input = lnr_node_input(node, INPUT), *weights = lnr_node_input(node, WEIGHTS);
    if (!is_quantized(node)) {
        return LNR_EXPAND(expansion, "MatMul", input, weights);
    }
    return lnr_expand_scaled_product(expansion,
                                     (lnr_coded){input, lnr_node_input(node, INPUT_SCALE),
                                                 lnr_node_input(node, INPUT_ZERO_POINT)},
                                     (lnr_coded){weights, lnr_node_input(node, WEIGHT_SCALE),
                                                 lnr_node_input(node, WEIGHT_ZERO_POINT)},
                                     node->outputs[0]->type.dtype);
}

static void project(lnr_expansion *expansion, lnr_value *qkv[3]) {
    const lnr_node *node = expansion->node;
    lnr_value *packed = lnr_expand_sum(expansion, multiply(expansion), lnr_node_input(node, BIAS));
    int64_t heads = lnr_node_int(node, "num_heads");
    lnr_ints widths = lnr_node_ints(node, "qkv_hidden_sizes");
    if (widths.count == 0 || widths.items[0] == widths.items[2]) {
        lnr_expand_split_packed(expansion, packed, heads, heads, qkv);
        return;
    }
    lnr_expand_several(expansion, "Split",
                       LNR_INPUTS(packed, lnr_expand_ints(expansion, widths.items, 3)),
                       LNR_WITH(LNR_SET_INT("axis", 2)), qkv, 3);
    for (int i = 0; i < 3; i++) {
        qkv[i] = lnr_expand_split_heads(expansion, qkv[i], heads);
    }
}

static void expand_projecting(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    places at = places_of(node);
    operands o = {.mask = lnr_node_input(node, at.mask),
                  .bias = at.score_bias < 0 ? NULL : lnr_node_input(node, at.score_bias)};
    lnr_value *past = lnr_node_input(node, at.past), *first_axis = LNR_EXPAND_INTS(expansion, 0);
    project(expansion, o.qkv);
    for (int i = 0; past && i < 2; i++) {
        lnr_value *half = lnr_expand_between(expansion, past, 0, LNR_EXPAND_INTS(expansion, i),
                                             LNR_EXPAND_INTS(expansion, i + 1));
        o.past[i] = LNR_EXPAND(expansion, "Squeeze", half, first_axis);
    }
    attend(expansion, &o, NULL);
    if (lnr_node_output(node, 1)) {
        lnr_value *k = LNR_EXPAND(expansion, "Unsqueeze", o.qkv[1], first_axis);
        lnr_value *v = LNR_EXPAND(expansion, "Unsqueeze", o.qkv[2], first_axis);
        lnr_expand_give(expansion, 1, lnr_expand_join(expansion, k, v, 0));
    }
}

// MultiHeadAttention ------------------------------------------------------------------------------

enum { QUERY, KEY, VALUE, QKV_BIAS, KEY_MASK, QK_BIAS, PAST_KEY, PAST_VALUE, PAST_LENGTH, BEAMS };

// Keys and values are merged, unless they are known to be split, as those of an earlier call are.
static int64_t imply_multi_head_rank(const lnr_infer *infer, int index) {
    static const int ranks[] = {3, 3, 3, 1, LNR_UNKNOWN_RANK, 4, 4, 4, LNR_UNKNOWN_RANK, 3};
    const lnr_type *key = infer->inputs[KEY];
    return (index == KEY || index == VALUE) && key && key->rank == 4 ? 4 : ranks[index];
}

static lnr_status *infer_multi_head(lnr_infer *infer) {
    if (infer->inputs[PAST_LENGTH] || infer->inputs[BEAMS]) {
        return refuse_shared_buffer();
    }
    if (!infer->inputs[KEY] || !infer->inputs[VALUE]) {
        return lnr_fail(LNR_UNSUPPORTED, "packed inputs are not supported: key and value must be "
                                         "inputs of their own");
    }
    int64_t heads;
    lnr_type q = {0}, *k = &infer->outputs[1], *v = &infer->outputs[2], *qk = &infer->outputs[3];
    LNR_TRY(lnr_infer_implied_ranks(infer));
    LNR_TRY(lnr_infer_both_or_neither(infer, PAST_KEY, PAST_VALUE));
    LNR_TRY(lnr_infer_head_count(infer, "num_heads", &heads));
    LNR_TRY(lnr_infer_heads(infer, QUERY, heads, &q));
    LNR_TRY(lnr_infer_heads(infer, KEY, heads, k));
    LNR_TRY(lnr_infer_heads(infer, VALUE, heads, v));
    LNR_TRY(lnr_infer_past(infer, PAST_KEY, k));
    LNR_TRY(lnr_infer_past(infer, PAST_VALUE, v));
    LNR_TRY(lnr_infer_attends(&q, k, v));
    lnr_infer_merged_result(&infer->outputs[0], &q, v);
    lnr_infer_copy_shape(qk, &q);
    qk->shape[3] = k->shape[LNR_POSITION_AXIS];
    lnr_dim width = infer->inputs[QUERY]->shape[2];
    lnr_dim columns = lnr_dim_add(lnr_dim_add(width, width), infer->outputs[0].shape[2]);
    LNR_TRY(lnr_infer_vector(infer, QKV_BIAS, columns, "column of query, key and value"));
    return check_masks(infer, KEY_MASK, QK_BIAS, &q, qk->shape[3]);
}

// Keys and values that are split already have had their bias.
static void add_biases(lnr_expansion *expansion, lnr_value *bias, lnr_value *qkv[3]) {
    lnr_value *width = lnr_expand_size_of(expansion, qkv[QUERY], 2);
    lnr_value *bounds[] = {LNR_EXPAND_INTS(expansion, 0), width,
                           lnr_expand_sum(expansion, width, width),
                           LNR_EXPAND_INTS(expansion, INT64_MAX)};
    for (int i = 0; i < 3 && qkv[i]->type.rank != 4; i++) {
        lnr_value *part = lnr_expand_between(expansion, bias, 0, bounds[i], bounds[i + 1]);
        qkv[i] = lnr_expand_sum(expansion, qkv[i], part);
    }
}

static void expand_multi_head(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    operands o = {
        {lnr_node_input(node, QUERY), lnr_node_input(node, KEY), lnr_node_input(node, VALUE)},
        {lnr_node_input(node, PAST_KEY), lnr_node_input(node, PAST_VALUE)},
        lnr_node_input(node, KEY_MASK),
        lnr_node_input(node, QK_BIAS),
    };
    if (lnr_node_input(node, QKV_BIAS)) {
        add_biases(expansion, lnr_node_input(node, QKV_BIAS), o.qkv);
    }
    for (int i = 0; i < 3; i++) {
        o.qkv[i] = lnr_expand_split_heads(expansion, o.qkv[i], lnr_node_int(node, "num_heads"));
    }
    lnr_value *scores = lnr_node_output(node, 3);
    attend(expansion, &o, scores ? &scores : NULL);
    lnr_expand_give(expansion, 1, o.qkv[KEY]);
    lnr_expand_give(expansion, 2, o.qkv[VALUE]);
    lnr_expand_give(expansion, 3, scores);
}

#define SHARED_PARAMETERS                                                                          \
    LNR_NEEDS("num_heads", INT), LNR_INT("unidirectional", 0), LNR_FLOAT("scale", 0),              \
        LNR_FLOAT("mask_filter_value", -10000)

const lnr_op lnr_contrib_attention_ops[] = {
    {
        .name = "com.microsoft.Attention",
        .inputs = LNR_FORMALS({"input"}, {"weights"}, {"bias", LNR_T, LNR_OMISSIBLE},
                              {"mask_index", LNR_U, LNR_OMISSIBLE}, {"past", LNR_T, LNR_OMISSIBLE},
                              {"attention_bias", LNR_T, LNR_OMISSIBLE},
                              {"past_sequence_length", LNR_U, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"output"}, {"present", LNR_T, LNR_OMISSIBLE}),
        .types = {LNR_FLOATS, LNR_ONLY(LNR_INT32)},
        .parameters = LNR_PARAMETERS(SHARED_PARAMETERS, LNR_MAYBE("qkv_hidden_sizes", INTS),
                                     LNR_INT("past_present_share_buffer", 0),
                                     LNR_INT("do_rotary", 0), LNR_INT("rotary_embedding_dim", 0)),
        .imply_rank = imply_projecting_rank,
        .infer = infer_projecting,
        .expand = expand_projecting,
    },
    {
        .name = "com.microsoft.QAttention",
        .inputs = LNR_FORMALS(
            {"input", LNR_V}, {"weight", LNR_W}, {"bias"}, {"input_scale"}, {"weight_scale"},
            {"mask_index", LNR_U, LNR_OMISSIBLE}, {"input_zero_point", LNR_V, LNR_OMISSIBLE},
            {"weight_zero_point", LNR_W, LNR_OMISSIBLE}, {"past", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"output"}, {"present", LNR_T, LNR_OMISSIBLE}),
        .types = {LNR_ONLY(LNR_FLOAT32) | LNR_ONLY(LNR_FLOAT16), LNR_ONLY(LNR_INT32), LNR_QUANTIZED,
                  LNR_QUANTIZED},
        .parameters = LNR_PARAMETERS(SHARED_PARAMETERS, LNR_INT("past_present_share_buffer", 0),
                                     LNR_INT("do_rotary", 0)),
        .imply_rank = imply_projecting_rank,
        .infer = infer_projecting,
        .expand = expand_projecting,
    },
    {
        .name = "com.microsoft.MultiHeadAttention",
        .inputs = LNR_FORMALS(
            {"query"}, {"key", LNR_T, LNR_OMISSIBLE}, {"value", LNR_T, LNR_OMISSIBLE},
            {"bias", LNR_T, LNR_OMISSIBLE}, {"key_padding_mask", LNR_U, LNR_OMISSIBLE},
            {"attention_bias", LNR_T, LNR_OMISSIBLE}, {"past_key", LNR_T, LNR_OMISSIBLE},
            {"past_value", LNR_T, LNR_OMISSIBLE}, {"past_sequence_length", LNR_U, LNR_OMISSIBLE},
            {"cache_indirection", LNR_U, LNR_OMISSIBLE}),
        .outputs =
            LNR_FORMALS({"output"}, {"present_key", LNR_T, LNR_OMISSIBLE},
                        {"present_value", LNR_T, LNR_OMISSIBLE}, {"qk", LNR_T, LNR_OMISSIBLE}),
        .types = {LNR_FLOATS, LNR_ONLY(LNR_INT32)},
        .parameters = LNR_PARAMETERS(SHARED_PARAMETERS),
        .imply_rank = imply_multi_head_rank,
        .infer = infer_multi_head,
        .expand = expand_multi_head,
    },
    {0},
};
