// What the predictors of ai.onnx.ml share: rows of features in, and scores and labels out.

#ifndef LNR_OPS_ML_SCORES_H
#define LNR_OPS_ML_SCORES_H

#include "ops/infer.h"
#include "ops/lists.h"

#define LNR_ML_FEATURES (LNR_ONLY(LNR_FLOAT32) | LNR_ONLY(LNR_FLOAT64) | LNR_INDICES)
#define LNR_ML_LABELS (LNR_ONLY(LNR_INT64) | LNR_ONLY(LNR_STRING))

#define LNR_ML_REGRESSOR(op_name)                                                                  \
    .name = "ai.onnx.ml." op_name, .flags = LNR_ANY_RANK, .inputs = LNR_FORMALS({"X", LNR_T}),     \
    .outputs = LNR_FORMALS({"Y", LNR_U}), .types = {LNR_ML_FEATURES, LNR_ONLY(LNR_FLOAT32)}

#define LNR_ML_CLASSIFIER(op_name)                                                                 \
    .name = "ai.onnx.ml." op_name, .flags = LNR_ANY_RANK, .inputs = LNR_FORMALS({"X", LNR_T}),     \
    .outputs = LNR_FORMALS({"Y", LNR_U}, {"Z", LNR_V}),                                            \
    .types = {LNR_ML_FEATURES, LNR_ML_LABELS, LNR_ONLY(LNR_FLOAT32)}

// Numbered as TreeEnsemble numbers them, and in the order of the choices below.
typedef enum lnr_transform {
    LNR_TRANSFORM_NONE,
    LNR_TRANSFORM_SOFTMAX,
    LNR_TRANSFORM_LOGISTIC,
    LNR_TRANSFORM_SOFTMAX_ZERO,
    LNR_TRANSFORM_PROBIT,
} lnr_transform;

#define LNR_ML_POST_TRANSFORM                                                                      \
    LNR_CHOICE("post_transform", "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")

static inline lnr_transform lnr_node_transform(const lnr_node *node) {
    return (lnr_transform)lnr_node_choice(node, "post_transform");
}

// The class labels, under any of the names that they go by.
lnr_view lnr_node_labels(const lnr_node *node);

// Gives `output` a row of `columns` for each row of X, which is a matrix or a single row.
LNR_MUST_USE lnr_status *lnr_infer_scores(const lnr_infer *infer, lnr_type *output,
                                          int64_t columns);

// The same for a classifier's labels and scores.
LNR_MUST_USE lnr_status *lnr_infer_classes(const lnr_infer *infer, int64_t columns);

// Refuses rows that provably have another length.
LNR_MUST_USE lnr_status *lnr_infer_features(const lnr_infer *infer, int64_t count);

// The node's X as a matrix of the given type.
lnr_value *lnr_expand_rows(lnr_expansion *expansion, lnr_dtype dtype);

// Applies an operator to `x` and a scalar of its type.
lnr_value *lnr_expand_with(lnr_expansion *expansion, const char *op_name, lnr_value *x,
                           double number);

// Transforms a matrix of scores, row by row.
lnr_value *lnr_expand_transform(lnr_expansion *expansion, lnr_value *scores,
                                lnr_transform transform);

// The node's label for the highest score of each row, or the first of several. A lone score picks
// the second of two labels if it is above `threshold`.
lnr_value *lnr_expand_label(lnr_expansion *expansion, lnr_value *scores, float threshold);

// Makes the two columns of a binary classifier from a lone score s, as ONNX Runtime does, on which
// converters rely. They are the logistic function of [-s, s] if the node asks for that. Otherwise
// they are [1 - s, s] for a probability and [-s, s] for a margin, and no softmax is taken.
lnr_value *lnr_expand_both_classes(lnr_expansion *expansion, lnr_value *score, bool is_probability);

#endif
