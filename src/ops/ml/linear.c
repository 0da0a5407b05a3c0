// Linear models and support vector machines, which expand into matrix products.

#include <inttypes.h>

#include "ops/families.h"
#include "ops/ml/scores.h"

static int64_t length_of(const lnr_node *node, const char *name) {
    return LNR_NODE_LIST(node, name).shape[0];
}

static lnr_value *expand_floats(lnr_expansion *expansion, const char *name) {
    lnr_view list = LNR_NODE_LIST(expansion->node, name);
    return lnr_expand_list(expansion, list, LNR_FLOAT32, list.shape[0]);
}

// Refuses an attribute that is not a matrix with `rows` rows, each as long as a row of X.
static lnr_status *check_matrix(const lnr_infer *infer, const char *name, int64_t rows) {
    int64_t length = length_of(infer->node, name);
    if (rows < 1 || length == 0 || length % rows != 0) {
        return lnr_refuse("%s has %" PRId64 " items, which do not make %" PRId64 " rows", name,
                          length, rows);
    }
    return lnr_infer_features(infer, length / rows);
}

static lnr_value *expand_matrix(lnr_expansion *expansion, const char *name, int64_t rows) {
    lnr_floats floats = lnr_node_floats(expansion->node, name);
    return lnr_graph_add_constant(expansion->node->graph, LNR_FLOAT32, 2,
                                  (int64_t[]){rows, floats.count / rows}, floats.items);
}

// The products of `x` with each row of an attribute, plus a bias that may be absent.
static lnr_value *expand_products(lnr_expansion *expansion, lnr_value *x, const char *name,
                                  int64_t rows, lnr_value *bias) {
    lnr_value *inputs[] = {x, expand_matrix(expansion, name, rows), bias};
    return lnr_expand(expansion, "Gemm", inputs, bias ? 3 : 2, LNR_WITH(LNR_SET_INT("transB", 1)));
}

static void give_classes(lnr_expansion *expansion, lnr_value *deciding, lnr_value *scores) {
    lnr_expand_give(expansion, 0, lnr_expand_label(expansion, deciding, 0));
    lnr_expand_give(expansion, 1, scores);
}

static lnr_value *transformed(lnr_expansion *expansion, lnr_value *scores) {
    return lnr_expand_transform(expansion, scores, lnr_node_transform(expansion->node));
}

// Linear models -----------------------------------------------------------------------------------

static lnr_status *check_linear(const lnr_infer *infer, int64_t rows) {
    LNR_TRY(lnr_check_length("intercepts", LNR_NODE_LIST(infer->node, "intercepts"), rows, true));
    return check_matrix(infer, "coefficients", rows);
}

static lnr_value *expand_linear(lnr_expansion *expansion, int64_t rows) {
    lnr_view intercepts = LNR_NODE_LIST(expansion->node, "intercepts");
    return expand_products(expansion, lnr_expand_rows(expansion, LNR_FLOAT32), "coefficients", rows,
                           lnr_expand_list(expansion, intercepts, LNR_FLOAT32, rows));
}

static lnr_status *infer_linear_regressor(lnr_infer *infer) {
    int64_t targets = lnr_node_int(infer->node, "targets");
    LNR_TRY(check_linear(infer, targets));
    return lnr_infer_scores(infer, &infer->outputs[0], targets);
}

static void expand_linear_regressor(lnr_expansion *expansion) {
    lnr_value *scores = expand_linear(expansion, lnr_node_int(expansion->node, "targets"));
    lnr_expand_give(expansion, 0, transformed(expansion, scores));
}

// Whether two classes share one row of coefficients.
static bool has_lone_score(const lnr_node *node) {
    const lnr_type *x = &lnr_node_input(node, 0)->type;
    bool is_one_row =
        x->rank > 0 && lnr_dim_is(x->shape[x->rank - 1], length_of(node, "coefficients"));
    return lnr_node_labels(node).shape[0] == 2 &&
           (length_of(node, "intercepts") == 1 || is_one_row);
}

static lnr_status *infer_linear_classifier(lnr_infer *infer) {
    int64_t classes = lnr_node_labels(infer->node).shape[0];
    LNR_TRY(lnr_infer_classes(infer, classes));
    return check_linear(infer, has_lone_score(infer->node) ? 1 : classes);
}

static void expand_linear_classifier(lnr_expansion *expansion) {
    bool is_lone = has_lone_score(expansion->node);
    lnr_value *scores =
        expand_linear(expansion, is_lone ? 1 : lnr_node_labels(expansion->node).shape[0]);
    give_classes(expansion, scores,
                 is_lone ? lnr_expand_both_classes(expansion, scores, true)
                         : transformed(expansion, scores));
}

// Support vector machines -------------------------------------------------------------------------

enum { LINEAR, POLYNOMIAL, RADIAL, SIGMOID };

// The kernel function of each row with each support vector.
static lnr_value *expand_kernels(lnr_expansion *expansion, int64_t vectors) {
    lnr_floats given = lnr_node_floats(expansion->node, "kernel_params");
    const float *parameters = given.count ? given.items : (const float[3]){0};
    float gamma = parameters[0], offset = parameters[1], degree = parameters[2];
    int kind = lnr_node_choice(expansion->node, "kernel_type");
    lnr_value *x = lnr_expand_rows(expansion, LNR_FLOAT32);
    if (kind == RADIAL) {
        // Not by a product: |x|² - 2 x·v + |v|² loses every digit for points far from the origin.
        lnr_value *squares = LNR_EXPAND(expansion, "lanner.SquaredDistances", x,
                                        expand_matrix(expansion, "support_vectors", vectors));
        return LNR_EXPAND(expansion, "Exp", lnr_expand_with(expansion, "Mul", squares, -gamma));
    }
    lnr_value *products = expand_products(expansion, x, "support_vectors", vectors, NULL);
    if (kind == LINEAR) {
        return products;
    }
    products = lnr_expand_with(expansion, "Mul", products, gamma);
    products = lnr_expand_with(expansion, "Add", products, offset);
    return kind == SIGMOID ? LNR_EXPAND(expansion, "Tanh", products)
                           : lnr_expand_with(expansion, "Pow", products, degree);
}

// Without support vectors a machine is a linear model, with `rows` rows of coefficients.
static lnr_status *check_machine(const lnr_infer *infer, int64_t vectors, int64_t rows) {
    const lnr_node *node = infer->node;
    LNR_TRY(lnr_check_length("kernel_params", LNR_NODE_LIST(node, "kernel_params"), 3, true));
    if (length_of(node, "rho") == 0) {
        return lnr_refuse("the attribute \"rho\" is missing or empty");
    }
    if (vectors == 0) {
        return check_matrix(infer, "coefficients", rows);
    }
    LNR_TRY(check_matrix(infer, "support_vectors", vectors));
    return lnr_check_length("coefficients", LNR_NODE_LIST(node, "coefficients"),
                            lnr_saturating_mul(rows, vectors), false);
}

static lnr_value *expand_decisions(lnr_expansion *expansion, lnr_value *x, int64_t rows) {
    float rho = lnr_node_floats(expansion->node, "rho").items[0];
    return expand_products(expansion, x, "coefficients", rows,
                           lnr_expand_scalar(expansion, LNR_FLOAT32, rho));
}

static lnr_status *infer_svm_regressor(lnr_infer *infer) {
    LNR_TRY(check_machine(infer, lnr_node_int(infer->node, "n_supports"), 1));
    return lnr_infer_scores(infer, &infer->outputs[0], 1);
}

static void expand_svm_regressor(lnr_expansion *expansion) {
    int64_t vectors = lnr_node_int(expansion->node, "n_supports");
    lnr_value *x =
        vectors ? expand_kernels(expansion, vectors) : lnr_expand_rows(expansion, LNR_FLOAT32);
    lnr_value *y = expand_decisions(expansion, x, 1);
    if (lnr_node_int(expansion->node, "one_class")) {
        y = LNR_EXPAND(expansion, "Where", lnr_expand_with(expansion, "Greater", y, 0),
                       lnr_expand_scalar(expansion, LNR_FLOAT32, 1),
                       lnr_expand_scalar(expansion, LNR_FLOAT32, -1));
    }
    lnr_expand_give(expansion, 0, transformed(expansion, y));
}

// The total, or -1 if any count is negative.
static int64_t count_vectors(const lnr_node *node) {
    lnr_ints counts = lnr_node_ints(node, "vectors_per_class");
    int64_t total = 0;
    for (int64_t i = 0; i < counts.count && total >= 0; i++) {
        total = counts.items[i] < 0 ? -1 : lnr_saturating_add(total, counts.items[i]);
    }
    return total;
}

static lnr_status *infer_svm_classifier(lnr_infer *infer) {
    const lnr_node *node = infer->node;
    int64_t classes = lnr_node_labels(node).shape[0], vectors = count_vectors(node);
    LNR_TRY(lnr_infer_classes(infer, classes));
    LNR_TRY(check_machine(infer, vectors, vectors ? classes - 1 : classes));
    if (vectors == 0) {
        return NULL;
    }
    int64_t pairs = lnr_saturating_mul(classes, classes - 1) / 2;
    LNR_TRY(lnr_check_length("vectors_per_class", LNR_NODE_LIST(node, "vectors_per_class"), classes,
                             false));
    LNR_TRY(lnr_check_length("rho", LNR_NODE_LIST(node, "rho"), pairs, false));
    LNR_TRY(lnr_check_length("prob_a", LNR_NODE_LIST(node, "prob_a"), pairs, true));
    int64_t calibrated = length_of(node, "prob_a");
    LNR_TRY(lnr_check_length("prob_b", LNR_NODE_LIST(node, "prob_b"), calibrated, false));
    infer->outputs[1].shape[1] = lnr_dim_of(calibrated || classes == 2 ? classes : pairs);
    return NULL;
}

// Platt's sigmoid turns each pair's decision into the chance that its first class wins.
static lnr_value *expand_probabilities(lnr_expansion *expansion, lnr_value *decisions,
                                       int64_t classes) {
    lnr_value *odds = LNR_EXPAND(expansion, "Mul", decisions, expand_floats(expansion, "prob_a"));
    odds = LNR_EXPAND(expansion, "Add", odds, expand_floats(expansion, "prob_b"));
    lnr_value *chances = LNR_EXPAND(expansion, "Sigmoid", LNR_EXPAND(expansion, "Neg", odds));
    return lnr_expand(expansion, "lanner.CouplePairs", LNR_INPUTS(chances),
                      LNR_WITH(LNR_SET_INT("classes", classes)));
}

static void expand_svm_classifier(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    int64_t classes = lnr_node_labels(node).shape[0], vectors = count_vectors(node);
    if (vectors == 0) {
        lnr_value *scores =
            expand_decisions(expansion, lnr_expand_rows(expansion, LNR_FLOAT32), classes);
        give_classes(expansion, scores, transformed(expansion, scores));
        return;
    }
    lnr_ints counts = lnr_node_ints(node, "vectors_per_class");
    lnr_value *results[2];
    lnr_expand_several(expansion, "lanner.OneAgainstOne",
                       LNR_INPUTS(expand_kernels(expansion, vectors),
                                  expand_floats(expansion, "coefficients"),
                                  expand_floats(expansion, "rho"),
                                  lnr_expand_ints(expansion, counts.items, (size_t)counts.count)),
                       NULL, results, 2);
    lnr_value *scores = results[0], *wins = results[1];
    if (length_of(node, "prob_a") > 0) {
        scores = transformed(expansion, expand_probabilities(expansion, scores, classes));
    } else if (classes == 2) {
        scores = lnr_expand_both_classes(expansion, scores,
                                         lnr_node_transform(node) != LNR_TRANSFORM_NONE);
    } else {
        scores = transformed(expansion, scores);
    }
    give_classes(expansion, wins, scores);
}

// Their steps -------------------------------------------------------------------------------------

static lnr_status *infer_squared_distances(lnr_infer *infer) {
    const lnr_type *vectors = infer->inputs[1];
    LNR_TRY(lnr_infer_features(infer, vectors->shape[1].value));
    return lnr_infer_scores(infer, &infer->outputs[0], vectors->shape[0].value);
}

static lnr_status *infer_one_against_one(lnr_infer *infer) {
    LNR_TRY(lnr_infer_scores(infer, &infer->outputs[0], lnr_type_count(infer->inputs[2])));
    return lnr_infer_scores(infer, &infer->outputs[1], lnr_type_count(infer->inputs[3]));
}

static lnr_status *infer_couple_pairs(lnr_infer *infer) {
    return lnr_infer_scores(infer, &infer->outputs[0], lnr_node_int(infer->node, "classes"));
}

#define LABELS LNR_MAYBE("classlabels_ints", INTS), LNR_MAYBE("classlabels_strings", STRINGS)

#define LINEAR_MODEL                                                                               \
    LNR_MAYBE("coefficients", FLOATS), LNR_MAYBE("intercepts", FLOATS), LNR_ML_POST_TRANSFORM

#define MACHINE                                                                                    \
    LNR_CHOICE("kernel_type", "LINEAR", "POLY", "RBF", "SIGMOID"),                                 \
        LNR_MAYBE("kernel_params", FLOATS), LNR_MAYBE("support_vectors", FLOATS),                  \
        LNR_MAYBE("coefficients", FLOATS), LNR_MAYBE("rho", FLOATS), LNR_ML_POST_TRANSFORM

#define STEP(op_name) .name = (op_name), .types = {LNR_ONLY(LNR_FLOAT32), LNR_ONLY(LNR_INT64)}

const lnr_op lnr_ml_linear_ops[] = {
    {
        LNR_ML_REGRESSOR("LinearRegressor"),
        .parameters = LNR_PARAMETERS(LINEAR_MODEL, LNR_INT("targets", 1)),
        .infer = infer_linear_regressor,
        .expand = expand_linear_regressor,
    },
    {
        LNR_ML_CLASSIFIER("LinearClassifier"),
        .parameters = LNR_PARAMETERS(LINEAR_MODEL, LABELS, LNR_INT("multi_class", 0)),
        .infer = infer_linear_classifier,
        .expand = expand_linear_classifier,
    },
    {
        LNR_ML_REGRESSOR("SVMRegressor"),
        .parameters = LNR_PARAMETERS(MACHINE, LNR_INT("n_supports", 0), LNR_INT("one_class", 0)),
        .infer = infer_svm_regressor,
        .expand = expand_svm_regressor,
    },
    {
        LNR_ML_CLASSIFIER("SVMClassifier"),
        .parameters = LNR_PARAMETERS(MACHINE, LABELS, LNR_MAYBE("vectors_per_class", INTS),
                                     LNR_MAYBE("prob_a", FLOATS), LNR_MAYBE("prob_b", FLOATS)),
        .infer = infer_svm_classifier,
        .expand = expand_svm_classifier,
    },
    {
        STEP("lanner.SquaredDistances"),
        .inputs = LNR_FORMALS({"X", LNR_T}, {"vectors", LNR_T}),
        .outputs = LNR_FORMALS({"squares", LNR_T}),
        .infer = infer_squared_distances,
    },
    {
        // A decision for each pair of classes, and how many of them each class wins.
        STEP("lanner.OneAgainstOne"),
        .inputs = LNR_FORMALS({"kernels", LNR_T}, {"coefficients", LNR_T}, {"rho", LNR_T},
                              {"vectors_per_class", LNR_U}),
        .outputs = LNR_FORMALS({"decisions", LNR_T}, {"wins", LNR_T}),
        .infer = infer_one_against_one,
    },
    {
        // The probabilities of the classes that best explain the chances within each pair.
        STEP("lanner.CouplePairs"),
        .inputs = LNR_FORMALS({"chances", LNR_T}),
        .outputs = LNR_FORMALS({"probabilities", LNR_T}),
        .parameters = LNR_PARAMETERS(LNR_NEEDS("classes", INT)),
        .infer = infer_couple_pairs,
    },
    {0},
};
