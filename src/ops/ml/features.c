// The operators of ai.onnx.ml that prepare numeric features. Each expands into standard ones.

#include <inttypes.h>
#include <math.h>

#include "ops/families.h"
#include "ops/ml/scores.h"

static lnr_value *input_of(const lnr_expansion *expansion) {
    return lnr_node_input(expansion->node, 0);
}

// Refuses a list that has neither one item for all features nor one for each.
static lnr_status *check_per_feature(const lnr_infer *infer, lnr_view list) {
    return list.shape[0] > 1 ? lnr_infer_features(infer, list.shape[0]) : NULL;
}

static lnr_value *expand_per_feature(lnr_expansion *expansion, lnr_view list, lnr_dtype dtype) {
    lnr_value *vector = lnr_expand_list(expansion, list, dtype, list.shape[0]);
    return list.shape[0] == 1 ? LNR_EXPAND(expansion, "Squeeze", vector) : vector;
}

// Makes a vector into a matrix of one row, and leaves anything larger as it is.
static lnr_value *at_least_matrix(lnr_expansion *expansion, lnr_value *x) {
    return !x || x->type.rank >= 2
               ? x
               : LNR_EXPAND(expansion, "Expand", x, LNR_EXPAND_INTS(expansion, 1, 1));
}

static lnr_status *infer_scaler(lnr_infer *infer) {
    LNR_TRY(check_per_feature(infer, LNR_NODE_LIST(infer->node, "offset")));
    LNR_TRY(check_per_feature(infer, LNR_NODE_LIST(infer->node, "scale")));
    return lnr_infer_same_shape(infer);
}

static void expand_scaler(lnr_expansion *expansion) {
    lnr_dtype dtype = input_of(expansion)->type.dtype == LNR_FLOAT64 ? LNR_FLOAT64 : LNR_FLOAT32;
    lnr_value *y = lnr_expand_cast(expansion, input_of(expansion), dtype);
    lnr_view offset = LNR_NODE_LIST(expansion->node, "offset");
    lnr_view scale = LNR_NODE_LIST(expansion->node, "scale");
    if (offset.shape[0] > 0) {
        y = LNR_EXPAND(expansion, "Sub", y, expand_per_feature(expansion, offset, dtype));
    }
    if (scale.shape[0] > 0) {
        y = LNR_EXPAND(expansion, "Mul", y, expand_per_feature(expansion, scale, dtype));
    }
    lnr_expand_give(expansion, 0, lnr_expand_cast(expansion, y, LNR_FLOAT32));
}

static lnr_view imputed_values(const lnr_node *node) {
    return LNR_NODE_LIST(node, "imputed_value_floats", "imputed_value_int64s");
}

static lnr_status *infer_imputer(lnr_infer *infer) {
    lnr_view values = imputed_values(infer->node);
    if (values.shape[0] == 0) {
        return lnr_refuse("it has neither imputed_value_floats nor imputed_value_int64s");
    }
    LNR_TRY(check_per_feature(infer, values));
    return lnr_infer_same_shape(infer);
}

static void expand_imputer(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *x = input_of(expansion), *is_missing;
    lnr_view values = imputed_values(node);
    float real = lnr_node_float(node, "replaced_value_float");
    if (values.dtype == LNR_INT64) {
        int64_t integer = lnr_node_int(node, "replaced_value_int64");
        lnr_view replaced = {&integer, LNR_INT64, 1, {1}};
        is_missing = LNR_EXPAND(expansion, "Equal", x,
                                expand_per_feature(expansion, replaced, x->type.dtype));
    } else if (isnan(real)) {
        is_missing = LNR_EXPAND(expansion, "IsNaN", x);
    } else {
        is_missing = lnr_expand_with(expansion, "Equal", x, real);
    }
    lnr_value *imputed = expand_per_feature(expansion, values, x->type.dtype);
    lnr_expand_give(expansion, 0, LNR_EXPAND(expansion, "Where", is_missing, imputed, x));
}

static void expand_binarizer(lnr_expansion *expansion) {
    lnr_value *x = input_of(expansion);
    lnr_dtype dtype = x->type.dtype;
    lnr_value *real = dtype == LNR_FLOAT32 ? x : lnr_expand_cast(expansion, x, LNR_FLOAT64);
    lnr_value *is_above =
        lnr_expand_with(expansion, "Greater", real, lnr_node_float(expansion->node, "threshold"));
    lnr_expand_give(expansion, 0, lnr_expand_cast(expansion, is_above, dtype));
}

// A row whose norm is zero stays as it is. MAX is the greatest value, and not the largest in size.
static void expand_normalizer(lnr_expansion *expansion) {
    enum { MAX, L1, L2 };
    int kind = lnr_node_choice(expansion->node, "norm");
    lnr_value *x = lnr_expand_cast(expansion, input_of(expansion), LNR_FLOAT32);
    lnr_value *terms = kind == L1   ? LNR_EXPAND(expansion, "Abs", x)
                       : kind == L2 ? LNR_EXPAND(expansion, "Mul", x, x)
                                    : x;
    lnr_value *norm = LNR_EXPAND(expansion, kind == MAX ? "ReduceMax" : "ReduceSum", terms,
                                 LNR_EXPAND_INTS(expansion, -1));
    norm = kind == L2 ? LNR_EXPAND(expansion, "Sqrt", norm) : norm;
    norm = LNR_EXPAND(expansion, "Where", lnr_expand_with(expansion, "Equal", norm, 0),
                      lnr_expand_scalar(expansion, LNR_FLOAT32, 1), norm);
    lnr_expand_give(expansion, 0, LNR_EXPAND(expansion, "Div", x, norm));
}

static lnr_status *infer_extractor(lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0], *indices = infer->inputs[1];
    lnr_type *z = &infer->outputs[0];
    if (x->rank == 0) {
        return lnr_refuse("X is a scalar, but must have features along its last axis");
    }
    lnr_infer_copy_shape(z, x);
    if (x->rank == 1) {
        z->rank = 2;
        z->shape[0] = lnr_dim_of(1);
    }
    z->shape[z->rank - 1] = indices->rank == LNR_UNKNOWN_RANK
                                ? lnr_dim_unknown(infer->dims)
                                : lnr_type_span(indices, 0, indices->rank);
    return NULL;
}

static void expand_extractor(lnr_expansion *expansion) {
    lnr_value *indices = LNR_EXPAND(expansion, "Reshape", lnr_node_input(expansion->node, 1),
                                    LNR_EXPAND_INTS(expansion, -1));
    lnr_value *z = lnr_expand(expansion, "Gather", LNR_INPUTS(input_of(expansion), indices),
                              LNR_WITH(LNR_SET_INT("axis", -1)));
    lnr_expand_give(expansion, 0, at_least_matrix(expansion, z));
}

static lnr_status *infer_vectorizer(lnr_infer *infer) {
    lnr_view list = LNR_NODE_LIST(infer->node, "inputdimensions");
    LNR_TRY(lnr_check_length("inputdimensions", list, infer->node->input_count, false));
    const int64_t *widths = list.data;
    int64_t total = 0;
    for (int i = 0; i < infer->node->input_count; i++) {
        if (widths[i] < 0) {
            return lnr_refuse("inputdimensions holds %" PRId64 ", which is negative", widths[i]);
        }
        total = lnr_saturating_add(total, widths[i]);
    }
    const lnr_type *first = infer->inputs[0];
    lnr_type *y = &infer->outputs[0];
    LNR_TRY(lnr_infer_unknown_sizes(infer, y, 2));
    if (first->rank != LNR_UNKNOWN_RANK) {
        y->shape[0] = first->rank < 2 ? lnr_dim_of(1) : first->shape[0];
    }
    y->shape[1] = lnr_dim_of(total);
    return NULL;
}

// Each input's rows are cut, or filled with zeros, to their stated width.
static lnr_value *expand_to_width(lnr_expansion *expansion, lnr_value *x, int64_t width) {
    x = at_least_matrix(expansion, lnr_expand_cast(expansion, x, LNR_FLOAT32));
    x = LNR_EXPAND(expansion, "Flatten", x);
    if (!x || (x->type.rank == 2 && lnr_dim_is(x->type.shape[1], width))) {
        return x;
    }
    x = LNR_EXPAND(expansion, "Pad", x, LNR_EXPAND_INTS(expansion, 0, 0, 0, width));
    return LNR_EXPAND(expansion, "Slice", x, LNR_EXPAND_INTS(expansion, 0),
                      LNR_EXPAND_INTS(expansion, width), LNR_EXPAND_INTS(expansion, 1));
}

static void expand_vectorizer(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_ints widths = lnr_node_ints(node, "inputdimensions");
    lnr_value **parts = LNR_ARENA_NEW(&node->graph->arena, lnr_value *, (size_t)widths.count);
    for (int i = 0; parts && i < widths.count; i++) {
        parts[i] = expand_to_width(expansion, lnr_node_input(node, i), widths.items[i]);
    }
    lnr_expand_give(expansion, 0,
                    lnr_expand(expansion, "Concat", parts, (size_t)widths.count,
                               LNR_WITH(LNR_SET_INT("axis", 1))));
}

#define FEATURES(op_name, result)                                                                  \
    .name = "ai.onnx.ml." op_name, .inputs = LNR_FORMALS({"X", LNR_T}),                            \
    .outputs = LNR_FORMALS({"Y", result}), .types = {LNR_ML_FEATURES, LNR_ONLY(LNR_FLOAT32)}

const lnr_op lnr_ml_feature_ops[] = {
    {
        FEATURES("Scaler", LNR_U),
        .parameters = LNR_PARAMETERS(LNR_MAYBE("offset", FLOATS), LNR_MAYBE("scale", FLOATS)),
        .infer = infer_scaler,
        .expand = expand_scaler,
    },
    {
        FEATURES("Imputer", LNR_T),
        .flags = LNR_ANY_RANK,
        .parameters = LNR_PARAMETERS(
            LNR_MAYBE("imputed_value_floats", FLOATS), LNR_FLOAT("replaced_value_float", 0),
            LNR_MAYBE("imputed_value_int64s", INTS), LNR_INT("replaced_value_int64", 0)),
        .infer = infer_imputer,
        .expand = expand_imputer,
    },
    {
        FEATURES("Binarizer", LNR_T),
        .parameters = LNR_PARAMETERS(LNR_FLOAT("threshold", 0)),
        .infer = lnr_infer_same_shape,
        .expand = expand_binarizer,
    },
    {
        FEATURES("Normalizer", LNR_U),
        .parameters = LNR_PARAMETERS(LNR_CHOICE("norm", "MAX", "L1", "L2")),
        .infer = lnr_infer_same_shape,
        .expand = expand_normalizer,
    },
    {
        "ai.onnx.ml.ArrayFeatureExtractor",
        .inputs = LNR_FORMALS({"X", LNR_T}, {"Y", LNR_U}),
        .outputs = LNR_FORMALS({"Z", LNR_T}),
        .types = {LNR_ML_FEATURES | LNR_ONLY(LNR_STRING), LNR_ONLY(LNR_INT64)},
        .infer = infer_extractor,
        .expand = expand_extractor,
    },
    {
        "ai.onnx.ml.FeatureVectorizer",
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X", LNR_T, LNR_VARIADIC | LNR_UNTIED}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .types = {LNR_ML_FEATURES, LNR_ONLY(LNR_FLOAT32)},
        .parameters = LNR_PARAMETERS(LNR_MAYBE("inputdimensions", INTS)),
        .infer = infer_vectorizer,
        .expand = expand_vectorizer,
    },
    {0},
};
