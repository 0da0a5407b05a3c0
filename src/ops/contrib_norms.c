// The normalisations that ONNX Runtime's optimisers write, taken apart into standard operators.

#include "ops/families.h"
#include "ops/heads.h"

// Statistics --------------------------------------------------------------------------------------

// Training wants the statistics. They are worked out on the side, so that where a file names them
// and nothing reads them, they are dropped and the norm keeps its tuned kernel.

static void infer_statistic(lnr_type *statistic, const lnr_type *input, int first_axis) {
    statistic->dtype = LNR_FLOAT32;
    lnr_infer_copy_shape(statistic, input);
    for (int axis = first_axis; axis < input->rank; axis++) {
        statistic->shape[axis] = lnr_dim_of(1);
    }
}

static lnr_value *mean_from(lnr_expansion *expansion, lnr_value *x, int64_t axis) {
    lnr_value *end = axis < 0 ? lnr_expand_scalar(expansion, LNR_INT64, 0)
                              : LNR_EXPAND(expansion, "Size", LNR_EXPAND(expansion, "Shape", x));
    lnr_value *axes =
        LNR_EXPAND(expansion, "Range", lnr_expand_scalar(expansion, LNR_INT64, (double)axis), end,
                   lnr_expand_scalar(expansion, LNR_INT64, 1));
    return LNR_EXPAND(expansion, "ReduceMean", x, axes);
}

// 1 / sqrt(mean(x^2) + epsilon), for float32.
static lnr_value *inverse_size(lnr_expansion *expansion, lnr_value *x, int64_t axis) {
    lnr_value *square = mean_from(expansion, LNR_EXPAND(expansion, "Mul", x, x), axis);
    float epsilon = lnr_node_float(expansion->node, "epsilon");
    square = lnr_expand_sum(expansion, square, lnr_expand_scalar(expansion, LNR_FLOAT32, epsilon));
    return LNR_EXPAND(expansion, "Reciprocal", LNR_EXPAND(expansion, "Sqrt", square));
}

// Without `centered`, the mean is taken to be zero.
static lnr_value *normalize(lnr_expansion *expansion, bool centered, int64_t axis, lnr_value *x,
                            lnr_value *scale, lnr_value *bias) {
    return lnr_expand(
        expansion, centered ? "LayerNormalization" : "RMSNormalization",
        (lnr_value *[]){x, scale, bias}, bias ? 3 : 2,
        LNR_WITH(LNR_SET_INT("axis", axis),
                 LNR_SET_FLOAT("epsilon", lnr_node_float(expansion->node, "epsilon"))));
}

// SimplifiedLayerNormalization --------------------------------------------------------------------

static lnr_status *infer_simplified(lnr_infer *infer) {
    int axis;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), infer->inputs[0]->rank, &axis));
    LNR_TRY(lnr_infer_stretches_to(infer, 1, infer->inputs[0]));
    infer_statistic(&infer->outputs[1], infer->inputs[0], axis);
    return lnr_infer_same_shape(infer);
}

static void expand_simplified(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *x = lnr_node_input(node, 0);
    int64_t axis = lnr_node_int(node, "axis");
    lnr_expand_give(expansion, 0,
                    normalize(expansion, false, axis, x, lnr_node_input(node, 1), NULL));
    if (lnr_node_output(node, 1)) {
        lnr_value *wide = lnr_expand_cast(expansion, x, LNR_FLOAT32);
        lnr_expand_give(expansion, 1, inverse_size(expansion, wide, axis));
    }
}

// SkipLayerNormalization and SkipSimplifiedLayerNormalization -------------------------------------

enum { INPUT, SKIP, GAMMA, BETA };
enum { OUTPUT, MEAN, INVERSE_DEVIATION, SUM };

static lnr_status *infer_skip(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[INPUT];
    int last;
    LNR_TRY(lnr_infer_axis(-1, input->rank, &last));
    LNR_TRY(lnr_infer_stretches_to(infer, SKIP, input));
    for (int i = GAMMA; i < infer->node->input_count; i++) {
        LNR_TRY(lnr_infer_vector(infer, i, input->shape[last], "column"));
    }
    infer_statistic(&infer->outputs[MEAN], input, last);
    infer_statistic(&infer->outputs[INVERSE_DEVIATION], input, last);
    lnr_infer_copy_shape(&infer->outputs[SUM], input);
    return lnr_infer_same_shape(infer);
}

static void give_statistics(lnr_expansion *expansion, bool centered, lnr_value *sum) {
    lnr_value *wide = lnr_expand_cast(expansion, sum, LNR_FLOAT32);
    lnr_value *mean = mean_from(expansion, wide, -1);
    if (centered) {
        wide = LNR_EXPAND(expansion, "Sub", wide, mean);
    } else {
        mean = LNR_EXPAND(expansion, "ConstantOfShape", LNR_EXPAND(expansion, "Shape", mean));
    }
    lnr_expand_give(expansion, MEAN, mean);
    lnr_expand_give(expansion, INVERSE_DEVIATION, inverse_size(expansion, wide, -1));
}

// The bias is added first, so that the product before the node can take in both sums.
static void expand_skip(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    bool centered = lnr_node_is(node, "com.microsoft.SkipLayerNormalization");
    lnr_value *beta = centered ? lnr_node_input(node, BETA) : NULL;
    lnr_value *bias = lnr_node_input(node, centered ? BETA + 1 : BETA);
    lnr_value *sum = lnr_expand_sum(expansion, lnr_node_input(node, INPUT), bias);
    sum = lnr_expand_sum(expansion, sum, lnr_node_input(node, SKIP));
    lnr_expand_give(expansion, OUTPUT,
                    normalize(expansion, centered, -1, sum, lnr_node_input(node, GAMMA), beta));
    lnr_expand_give(expansion, SUM, sum);
    if (lnr_node_output(node, MEAN) || lnr_node_output(node, INVERSE_DEVIATION)) {
        give_statistics(expansion, centered, sum);
    }
}

// EmbedLayerNormalization -------------------------------------------------------------------------

enum { WORD_IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, SCALE, SHIFT, MASK, POSITION_IDS };

LNR_DEFINE_RANKS(imply_embed_rank, 2, 2, 2, 2, 2, 1, 1, 2, 2)

static lnr_status *infer_embed(lnr_infer *infer) {
    LNR_TRY(lnr_infer_implied_ranks(infer));
    LNR_TRY(lnr_infer_both_or_neither(infer, SEGMENT_IDS, SEGMENTS));
    const lnr_type *ids = infer->inputs[WORD_IDS];
    lnr_dim width = infer->inputs[WORDS]->shape[1];
    for (int i = POSITIONS; i <= SEGMENTS && infer->inputs[i]; i++) {
        LNR_TRY(lnr_infer_matches(infer, i, LNR_SHAPED(infer->inputs[i]->shape[0], width)));
    }
    LNR_TRY(lnr_infer_vector(infer, SCALE, width, "column"));
    LNR_TRY(lnr_infer_vector(infer, SHIFT, width, "column"));
    LNR_TRY(lnr_infer_matches(infer, SEGMENT_IDS, ids));
    LNR_TRY(lnr_infer_matches(infer, MASK, ids));
    LNR_TRY(lnr_infer_stretches_to(infer, POSITION_IDS, ids));
    lnr_infer_copy_shape(&infer->outputs[0], LNR_SHAPED(ids->shape[0], ids->shape[1], width));
    lnr_infer_copy_shape(&infer->outputs[1], LNR_SHAPED(ids->shape[0]));
    lnr_infer_copy_shape(&infer->outputs[2], &infer->outputs[0]);
    return NULL;
}

static lnr_value *embed(lnr_expansion *expansion, int table, lnr_value *ids) {
    return ids ? LNR_EXPAND(expansion, "Gather", lnr_node_input(expansion->node, table), ids)
               : NULL;
}

// The ones in each row of the mask, or zeros without one.
static lnr_value *count_words(lnr_expansion *expansion) {
    lnr_value *mask = lnr_node_input(expansion->node, MASK);
    if (!mask) {
        lnr_value *ids = lnr_node_input(expansion->node, WORD_IDS);
        return LNR_EXPAND(expansion, "Expand", lnr_expand_scalar(expansion, LNR_INT32, 0),
                          lnr_expand_size_of(expansion, ids, 0));
    }
    lnr_value *ones =
        LNR_EXPAND(expansion, "Equal", mask, lnr_expand_scalar(expansion, LNR_INT32, 1));
    ones = lnr_expand_cast(expansion, ones, LNR_INT32);
    return lnr_expand(expansion, "ReduceSum", LNR_INPUTS(ones, LNR_EXPAND_INTS(expansion, 1)),
                      LNR_WITH(LNR_SET_INT("keepdims", 0)));
}

static void expand_embed(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *ids = lnr_node_input(node, WORD_IDS), *places = lnr_node_input(node, POSITION_IDS);
    places = places ? places : lnr_expand_places_of(expansion, ids, 1);
    lnr_value *sum = embed(expansion, WORDS, ids);
    sum = lnr_expand_sum(expansion, sum, embed(expansion, POSITIONS, places));
    sum = lnr_expand_sum(expansion, sum,
                         embed(expansion, SEGMENTS, lnr_node_input(node, SEGMENT_IDS)));
    lnr_expand_give(expansion, 0,
                    normalize(expansion, true, -1, sum, lnr_node_input(node, SCALE),
                              lnr_node_input(node, SHIFT)));
    lnr_expand_give(expansion, 2, sum);
    if (lnr_node_output(node, 1)) {
        lnr_expand_give(expansion, 1, count_words(expansion));
    }
}

// Rows --------------------------------------------------------------------------------------------

#define SKIP_NORM(op_name, ...)                                                                    \
    {                                                                                              \
        .name = "com.microsoft." op_name,                                                          \
        .inputs = LNR_FORMALS({"input"}, {"skip"}, {"gamma"}, __VA_ARGS__),                        \
        .outputs = LNR_FORMALS({"output"}, {"mean", LNR_U, LNR_OMISSIBLE},                         \
                               {"inv_std_var", LNR_U, LNR_OMISSIBLE},                              \
                               {"input_skip_bias_sum", LNR_T, LNR_OMISSIBLE}),                     \
        .types = {LNR_FLOATS, LNR_ONLY(LNR_FLOAT32)},                                              \
        .parameters = LNR_PARAMETERS(LNR_FLOAT("epsilon", 1e-12f)),                                \
        .infer = infer_skip,                                                                       \
        .expand = expand_skip,                                                                     \
    }

const lnr_op lnr_contrib_norm_ops[] = {
    {
        // ONNX Runtime put it into the standard domain, for every opset.
        .name = "SimplifiedLayerNormalization",
        .since = 1,
        .inputs = LNR_FORMALS({"X"}, {"scale", LNR_U}),
        .outputs = LNR_FORMALS({"Y", LNR_U}, {"inv_std_var", LNR_V, LNR_OMISSIBLE}),
        .types = {LNR_FLOATS, LNR_FLOATS, LNR_ONLY(LNR_FLOAT32)},
        .parameters = LNR_PARAMETERS(LNR_INT("axis", -1), LNR_FLOAT("epsilon", 1e-5f),
                                     LNR_INT("stash_type", LNR_FLOAT32)),
        .infer = infer_simplified,
        .expand = expand_simplified,
    },
    SKIP_NORM("SkipLayerNormalization", {"beta", LNR_T, LNR_OMISSIBLE},
              {"bias", LNR_T, LNR_OMISSIBLE}),
    SKIP_NORM("SkipSimplifiedLayerNormalization", {"bias", LNR_T, LNR_OMISSIBLE}),
    {
        .name = "com.microsoft.EmbedLayerNormalization",
        .inputs = LNR_FORMALS(
            {"input_ids", LNR_U}, {"segment_ids", LNR_U, LNR_OMISSIBLE}, {"word_embedding"},
            {"position_embedding"}, {"segment_embedding", LNR_T, LNR_OMISSIBLE}, {"gamma"},
            {"beta"}, {"mask", LNR_U, LNR_OMISSIBLE}, {"position_ids", LNR_U, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"output"}, {"mask_index", LNR_U, LNR_OMISSIBLE},
                               {"embedding_sum", LNR_T, LNR_OMISSIBLE}),
        .types = {LNR_FLOATS, LNR_ONLY(LNR_INT32)},
        .parameters =
            LNR_PARAMETERS(LNR_FLOAT("epsilon", 1e-12f), LNR_MAYBE("mask_index_type", INT)),
        .imply_rank = imply_embed_rank,
        .infer = infer_embed,
        .expand = expand_embed,
    },
    {0},
};
