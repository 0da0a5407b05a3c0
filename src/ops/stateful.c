// The layers of decoders that carry a state of fixed size from one call to the next.

#include <inttypes.h>

#include "ops/families.h"
#include "ops/heads.h"

// LinearAttention ---------------------------------------------------------------------------------

enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, BETA };

LNR_DEFINE_RANKS(imply_linear_rank, 3, 3, 3, 4, 3, 3)

static lnr_status *count_heads(const lnr_infer *infer, int64_t heads[3]) {
    LNR_TRY(lnr_infer_head_count(infer, "q_num_heads", &heads[QUERY]));
    LNR_TRY(lnr_infer_head_count(infer, "kv_num_heads", &heads[KEY]));
    bool more_values = lnr_node_int(infer->node, "v_num_heads") != 0;
    LNR_TRY(
        lnr_infer_head_count(infer, more_values ? "v_num_heads" : "kv_num_heads", &heads[VALUE]));
    if (heads[QUERY] % heads[KEY] || heads[VALUE] % heads[KEY] ||
        (more_values && heads[QUERY] != heads[KEY])) {
        return lnr_refuse("query, key and value have %" PRId64 ", %" PRId64 " and %" PRId64
                          " heads, but one of query and value must have as many as key, and the "
                          "other a multiple",
                          heads[QUERY], heads[KEY], heads[VALUE]);
    }
    return NULL;
}

// A gate is there just if the rule's name has `word`. Its last size is `usual` or `other`.
static lnr_status *check_gate(const lnr_infer *infer, int index, const char *word, lnr_dim usual,
                              lnr_dim other) {
    const lnr_type *query = infer->inputs[QUERY], *gate = infer->inputs[index];
    const char *rule = lnr_node_string(infer->node, "update_rule");
    if (!gate != !strstr(rule, word)) {
        return lnr_refuse("the update_rule \"%s\" %s the input %s", rule,
                          gate ? "forbids" : "needs", lnr_node_formal(infer->node, index)->name);
    }
    lnr_dim width = gate && !lnr_dim_provably_differs(gate->shape[2], other) ? other : usual;
    return lnr_infer_matches(infer, index, LNR_SHAPED(query->shape[0], query->shape[1], width));
}

static lnr_status *infer_linear_attention(lnr_infer *infer) {
    int64_t heads[3];
    lnr_type q = {0}, v = {0};
    LNR_TRY(lnr_infer_implied_ranks(infer));
    LNR_TRY(count_heads(infer, heads));
    LNR_TRY(lnr_infer_heads(infer, QUERY, heads[QUERY], &q));
    LNR_TRY(lnr_infer_heads(infer, VALUE, heads[VALUE], &v));
    lnr_dim batch = q.shape[LNR_BATCH_AXIS], length = q.shape[LNR_POSITION_AXIS];
    lnr_dim depth = q.shape[LNR_DEPTH_AXIS], value_depth = v.shape[LNR_DEPTH_AXIS];
    lnr_dim states = lnr_dim_of(heads[VALUE]);
    if (lnr_dim_is(depth, 0) || lnr_dim_is(value_depth, 0)) {
        return lnr_refuse("the heads of query or value are empty");
    }
    lnr_dim key_width = lnr_dim_mul(depth, lnr_dim_of(heads[KEY]));
    LNR_TRY(lnr_infer_matches(infer, KEY, LNR_SHAPED(batch, length, key_width)));
    LNR_TRY(
        lnr_infer_matches(infer, VALUE, LNR_SHAPED(batch, length, infer->inputs[VALUE]->shape[2])));
    LNR_TRY(check_gate(infer, DECAY, "gated", states, lnr_dim_mul(states, depth)));
    LNR_TRY(check_gate(infer, BETA, "delta", states, lnr_dim_of(1)));

    lnr_type *outputs = infer->outputs;
    q.shape[LNR_HEAD_AXIS] = lnr_dim_of(lnr_max(heads[QUERY], heads[VALUE]));
    lnr_infer_merged_result(&outputs[0], &q, &v);
    lnr_infer_copy_shape(&outputs[1], LNR_SHAPED(batch, states, depth, value_depth));
    lnr_infer_copy_shape(&outputs[2], LNR_SHAPED(batch, length, states, depth, value_depth));
    if (!infer->inputs[PAST_STATE]) {
        outputs[1].dtype = outputs[2].dtype = outputs[0].dtype;
    }
    return lnr_infer_matches(infer, PAST_STATE, &outputs[1]);
}

// CausalConvWithState -----------------------------------------------------------------------------

enum { INPUT, WEIGHT, BIAS, HISTORY };

LNR_DEFINE_RANKS(imply_conv_rank, 3, 3, 1, 3)

static lnr_status *infer_causal_conv(lnr_infer *infer) {
    LNR_TRY(lnr_infer_implied_ranks(infer));
    const lnr_type *input = infer->inputs[INPUT];
    lnr_dim channels = input->shape[1], taps = infer->inputs[WEIGHT]->shape[2];
    int64_t dilation = lnr_node_int(infer->node, "dilation");
    if (dilation < 1 || lnr_dim_is(taps, 0)) {
        return lnr_refuse("the kernel has %s taps and the dilation is %" PRId64
                          ", but both must be at least 1",
                          lnr_dim_phrase(taps).text, dilation);
    }
    LNR_TRY(lnr_infer_matches(infer, WEIGHT, LNR_SHAPED(channels, lnr_dim_of(1), taps)));
    LNR_TRY(lnr_infer_vector(infer, BIAS, channels, "channel"));
    lnr_dim kept = lnr_dim_mul(lnr_dim_sub(taps, lnr_dim_of(1)), lnr_dim_of(dilation));
    lnr_infer_copy_shape(&infer->outputs[1], LNR_SHAPED(input->shape[0], channels, kept));
    LNR_TRY(lnr_infer_matches(infer, HISTORY, &infer->outputs[1]));
    return lnr_infer_same_shape(infer);
}

const lnr_op lnr_stateful_ops[] = {
    {
        .name = "LinearAttention",
        .since = 27,
        .inputs = LNR_FORMALS({"query"}, {"key"}, {"value"}, {"past_state", LNR_U, LNR_OMISSIBLE},
                              {"decay", LNR_T, LNR_OMISSIBLE}, {"beta", LNR_T, LNR_OMISSIBLE}),
        .outputs =
            LNR_FORMALS({"output"}, {"present_state", LNR_U}, {"states", LNR_U, LNR_OMISSIBLE}),
        .types = {LNR_FLOATS, LNR_FLOATS},
        .parameters =
            LNR_PARAMETERS(LNR_NEEDS("q_num_heads", INT), LNR_NEEDS("kv_num_heads", INT),
                           LNR_INT("v_num_heads", 0),
                           LNR_CHOICE("update_rule", "gated_delta", "linear", "gated", "delta"),
                           LNR_FLOAT("scale", 0), LNR_INT("chunk_size", 64)),
        .imply_rank = imply_linear_rank,
        .infer = infer_linear_attention,
    },
    {
        .name = "CausalConvWithState",
        .since = 27,
        .inputs = LNR_FORMALS({"input"}, {"weight"}, {"bias", LNR_T, LNR_OMISSIBLE},
                              {"past_state", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"output"}, {"present_state"}),
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(LNR_CHOICE("activation", "none", "silu", "swish"),
                                     LNR_INT("dilation", 1)),
        .imply_rank = imply_conv_rank,
        .infer = infer_causal_conv,
    },
    {0},
};
