// Shapes, transforms and labels the scores of a predictor.

#include "ops/ml/scores.h"

#include <inttypes.h>
#include <math.h>

#include "ops/families.h"

lnr_view lnr_node_labels(const lnr_node *node) {
    return LNR_NODE_LIST(node, "classlabels_strings", "classlabels_int64s", "classlabels_ints");
}

lnr_status *lnr_infer_scores(const lnr_infer *infer, lnr_type *output, int64_t columns) {
    const lnr_type *x = infer->inputs[0];
    if (x->rank == 0 || x->rank > 2) {
        return lnr_refuse("X has the shape %s, but must be a matrix or a single row",
                          lnr_type_phrase(x).text);
    }
    output->rank = 2;
    output->shape[0] = x->rank == 2   ? x->shape[0]
                       : x->rank == 1 ? lnr_dim_of(1)
                                      : lnr_dim_unknown(infer->dims);
    output->shape[1] = lnr_dim_of(columns);
    return NULL;
}

lnr_status *lnr_infer_classes(const lnr_infer *infer, int64_t columns) {
    lnr_view labels = lnr_node_labels(infer->node);
    if (labels.shape[0] == 0) {
        return lnr_refuse("it has no class labels");
    }
    LNR_TRY(lnr_infer_scores(infer, &infer->outputs[1], columns));
    infer->outputs[0].dtype = labels.dtype;
    infer->outputs[0].rank = 1;
    infer->outputs[0].shape[0] = infer->outputs[1].shape[0];
    return NULL;
}

lnr_status *lnr_infer_features(const lnr_infer *infer, int64_t count) {
    const lnr_type *x = infer->inputs[0];
    if (x->rank > 0 && lnr_dim_provably_differs(x->shape[x->rank - 1], lnr_dim_of(count))) {
        return lnr_refuse("X has %s features, but the attributes are for %" PRId64,
                          lnr_dim_phrase(x->shape[x->rank - 1]).text, count);
    }
    return NULL;
}

lnr_value *lnr_expand_rows(lnr_expansion *expansion, lnr_dtype dtype) {
    lnr_value *x = lnr_node_input(expansion->node, 0);
    if (x->type.rank != 2) {
        x = lnr_expand(expansion, "Flatten", LNR_INPUTS(x), LNR_WITH(LNR_SET_INT("axis", -1)));
    }
    return lnr_expand_cast(expansion, x, dtype);
}

lnr_value *lnr_expand_with(lnr_expansion *expansion, const char *op_name, lnr_value *x,
                           double number) {
    return x ? LNR_EXPAND(expansion, op_name, x,
                          lnr_expand_scalar(expansion, x->type.dtype, number))
             : NULL;
}

// The standard's evaluator and ONNX Runtime both invert erf by Winitzki's approximation, which is
// off by up to 0.2%, so the exact inverse would disagree with both.
static lnr_value *expand_probit(lnr_expansion *expansion, lnr_value *p) {
    const double a = 0.147;
    lnr_value *x = lnr_expand_with(expansion, "Sub", lnr_expand_with(expansion, "Mul", p, 2), 1);
    lnr_value *minus_square = LNR_EXPAND(expansion, "Mul", x, LNR_EXPAND(expansion, "Neg", x));
    lnr_value *ln =
        LNR_EXPAND(expansion, "Log", lnr_expand_with(expansion, "Add", minus_square, 1));
    lnr_value *v =
        lnr_expand_with(expansion, "Add", lnr_expand_with(expansion, "Mul", ln, 0.5), 2 / M_PI / a);
    lnr_value *radicand = LNR_EXPAND(expansion, "Sub", LNR_EXPAND(expansion, "Mul", v, v),
                                     lnr_expand_with(expansion, "Div", ln, a));
    lnr_value *square = LNR_EXPAND(expansion, "Sub", LNR_EXPAND(expansion, "Sqrt", radicand), v);
    lnr_value *size = LNR_EXPAND(expansion, "Sqrt", lnr_expand_with(expansion, "Mul", square, 2));
    return LNR_EXPAND(expansion, "Mul", size, LNR_EXPAND(expansion, "Sign", x));
}

// Scores of about zero take no part, and stay zero.
static lnr_value *expand_softmax_zero(lnr_expansion *expansion, lnr_value *scores) {
    lnr_value *is_zero =
        lnr_expand_with(expansion, "LessOrEqual", LNR_EXPAND(expansion, "Abs", scores), 1e-7);
    lnr_value *lowest = lnr_expand_scalar(expansion, scores->type.dtype, -INFINITY);
    return LNR_EXPAND(expansion, "Softmax",
                      LNR_EXPAND(expansion, "Where", is_zero, lowest, scores));
}

lnr_value *lnr_expand_transform(lnr_expansion *expansion, lnr_value *scores,
                                lnr_transform transform) {
    switch (scores ? transform : LNR_TRANSFORM_NONE) {
    case LNR_TRANSFORM_SOFTMAX:
        return LNR_EXPAND(expansion, "Softmax", scores);
    case LNR_TRANSFORM_LOGISTIC:
        return LNR_EXPAND(expansion, "Sigmoid", scores);
    case LNR_TRANSFORM_SOFTMAX_ZERO:
        return expand_softmax_zero(expansion, scores);
    case LNR_TRANSFORM_PROBIT:
        return expand_probit(expansion, scores);
    default:
        return scores;
    }
}

lnr_value *lnr_expand_label(lnr_expansion *expansion, lnr_value *scores, float threshold) {
    lnr_view list = lnr_node_labels(expansion->node);
    lnr_value *labels = lnr_expand_list(expansion, list, list.dtype, list.shape[0]);
    return lnr_expand(expansion, "lanner.Label", LNR_INPUTS(scores, labels),
                      LNR_WITH(LNR_SET_FLOAT("threshold", threshold)));
}

static lnr_value *expand_pair(lnr_expansion *expansion, lnr_dtype dtype, float a, float b) {
    return lnr_expand_list(expansion, (lnr_view){(float[]){a, b}, LNR_FLOAT32, 1, {2}}, dtype, 2);
}

lnr_value *lnr_expand_both_classes(lnr_expansion *expansion, lnr_value *score,
                                   bool is_probability) {
    if (!score) {
        return NULL;
    }
    lnr_transform transform = lnr_node_transform(expansion->node);
    lnr_dtype dtype = score->type.dtype;
    lnr_value *both = LNR_EXPAND(expansion, "Mul", score, expand_pair(expansion, dtype, -1, 1));
    if (is_probability && transform != LNR_TRANSFORM_LOGISTIC) {
        both = LNR_EXPAND(expansion, "Add", both, expand_pair(expansion, dtype, 1, 0));
    }
    bool is_softmax = transform == LNR_TRANSFORM_SOFTMAX || transform == LNR_TRANSFORM_SOFTMAX_ZERO;
    return is_softmax ? both : lnr_expand_transform(expansion, both, transform);
}

static lnr_status *infer_label(lnr_infer *infer) {
    infer->outputs[0].rank = 1;
    infer->outputs[0].shape[0] = infer->inputs[0]->shape[0];
    return NULL;
}

const lnr_op lnr_ml_score_ops[] = {
    {
        "lanner.Label",
        .inputs = LNR_FORMALS({"scores", LNR_T}, {"labels", LNR_U}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .types = {LNR_FLOATS, LNR_ML_LABELS},
        .parameters = LNR_PARAMETERS(LNR_NEEDS("threshold", FLOAT)),
        .infer = infer_label,
    },
    {0},
};
