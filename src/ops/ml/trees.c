// The three tree operators, each of which expands into a lanner.Forest and what follows it.

#include <inttypes.h>

#include "ops/families.h"
#include "ops/ml/read_trees.h"
#include "ops/ml/scores.h"

static lnr_view base_values(const lnr_node *node) {
    return LNR_NODE_LIST(node, "base_values", "base_values_as_tensor");
}

static lnr_status *check_trees(const lnr_node *node, int64_t targets) {
    if (targets < 1 || targets > LNR_MAX_TREE_ITEMS) {
        return lnr_refuse("it has %" PRId64 " targets, but must have from 1 to %d", targets,
                          LNR_MAX_TREE_ITEMS);
    }
    for (int i = 0; i < node->attribute_count; i++) {
        const lnr_attribute *each = &node->attributes[i];
        if (each->kind == LNR_ATTRIBUTE_TENSOR &&
            !lnr_dtype_in(each->tensor->view.dtype, LNR_NUMBERS)) {
            return lnr_refuse("%s is %s, but must hold numbers", each->name,
                              lnr_dtype_name(each->tensor->view.dtype));
        }
    }
    return NULL;
}

// Sums are kept in float32 unless the features are float64, and taken in the order of the trees.
// That is how ONNX Runtime rounds them, which decides the label when a forest's votes are tied.
static lnr_value *expand_trees(lnr_expansion *expansion, lnr_tree_reader *read, int64_t targets,
                               lnr_aggregate aggregate) {
    const lnr_node *node = expansion->node;
    lnr_dtype dtype =
        lnr_node_input(node, 0)->type.dtype == LNR_FLOAT64 ? LNR_FLOAT64 : LNR_FLOAT32;
    lnr_arena scratch = {0};
    lnr_trees trees = {.target_count = targets, .aggregate = aggregate};
    lnr_value *scores = NULL;
    if (lnr_expand_align(expansion) && !(expansion->status = read(node, &scratch, &trees))) {
        scores = lnr_expand_forest(expansion, lnr_expand_rows(expansion, dtype), &trees, &scratch);
    }
    lnr_arena_release(&scratch);
    if (base_values(node).shape[0] == 0) {
        return scores;
    }
    return LNR_EXPAND(expansion, "Add", scores,
                      lnr_expand_list(expansion, base_values(node), dtype, targets));
}

static void give_scores(lnr_expansion *expansion, int index, lnr_value *scores) {
    const lnr_value *output = lnr_node_output(expansion->node, index);
    if (output) {
        lnr_expand_give(expansion, index, lnr_expand_cast(expansion, scores, output->type.dtype));
    }
}

// TreeEnsemble ------------------------------------------------------------------------------------

static lnr_status *check_code(const lnr_node *node, const char *name, int last) {
    int64_t code = lnr_node_int(node, name);
    return code >= 0 && code <= last
               ? NULL
               : lnr_refuse("%s is %" PRId64 ", but must be from 0 to %d", name, code, last);
}

static lnr_status *infer_ensemble(lnr_infer *infer) {
    int64_t targets = lnr_node_int(infer->node, "n_targets");
    LNR_TRY(check_trees(infer->node, targets));
    LNR_TRY(check_code(infer->node, "aggregate_function", LNR_AGGREGATE_MAX));
    LNR_TRY(check_code(infer->node, "post_transform", LNR_TRANSFORM_PROBIT));
    return lnr_infer_scores(infer, &infer->outputs[0], targets);
}

static void expand_ensemble(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *scores =
        expand_trees(expansion, lnr_read_trees_by_position, lnr_node_int(node, "n_targets"),
                     (lnr_aggregate)lnr_node_int(node, "aggregate_function"));
    lnr_transform transform = (lnr_transform)lnr_node_int(node, "post_transform");
    give_scores(expansion, 0, lnr_expand_transform(expansion, scores, transform));
}

// TreeEnsembleRegressor ---------------------------------------------------------------------------

static lnr_status *infer_regressor(lnr_infer *infer) {
    int64_t targets = lnr_node_int(infer->node, "n_targets");
    LNR_TRY(check_trees(infer->node, targets));
    LNR_TRY(lnr_check_length("base_values", base_values(infer->node), targets, true));
    return lnr_infer_scores(infer, &infer->outputs[0], targets);
}

static void expand_regressor(lnr_expansion *expansion) {
    static const lnr_aggregate by_choice[] = {LNR_AGGREGATE_SUM, LNR_AGGREGATE_AVERAGE,
                                              LNR_AGGREGATE_MIN, LNR_AGGREGATE_MAX};
    const lnr_node *node = expansion->node;
    lnr_value *scores =
        expand_trees(expansion, lnr_read_trees_by_id, lnr_node_int(node, "n_targets"),
                     by_choice[lnr_node_choice(node, "aggregate_function")]);
    give_scores(expansion, 0, lnr_expand_transform(expansion, scores, lnr_node_transform(node)));
}

// TreeEnsembleClassifier --------------------------------------------------------------------------

static lnr_status *infer_classifier(lnr_infer *infer) {
    int64_t classes = lnr_node_labels(infer->node).shape[0];
    LNR_TRY(lnr_infer_classes(infer, classes));
    lnr_view base = base_values(infer->node);
    bool is_lone = classes == 2 && base.shape[0] == 1;
    LNR_TRY(is_lone ? NULL : lnr_check_length("base_values", base, classes, true));
    return check_trees(infer->node, classes);
}

// Converters give a binary classifier one score. This is the class that it is filed under, or -1.
static int64_t lone_class(const lnr_node *node) {
    lnr_ints ids = lnr_node_ints(node, "class_ids");
    bool is_lone = lnr_node_labels(node).shape[0] == 2 && ids.count > 0;
    for (int64_t i = 1; is_lone && i < ids.count; i++) {
        is_lone = ids.items[i] == ids.items[0];
    }
    return is_lone ? ids.items[0] : -1;
}

// Nothing else in a file tells a probability from a margin.
static bool has_no_negative_weight(const lnr_node *node) {
    lnr_view weights = LNR_NODE_LIST(node, "class_weights", "class_weights_as_tensor");
    for (int64_t i = 0; i < weights.shape[0]; i++) {
        if (lnr_load_float(weights.dtype, weights.data, i) < 0) {
            return false;
        }
    }
    return true;
}

// A lone score speaks for the second class, even when it is filed under the first.
static void expand_classifier(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    int64_t lone = lone_class(node), targets = lone == 0 ? 1 : lnr_node_labels(node).shape[0];
    lnr_value *scores = expand_trees(expansion, lnr_read_trees_by_id, targets, LNR_AGGREGATE_SUM);
    bool is_probability = scores && has_no_negative_weight(node);
    lnr_value *deciding = scores;
    if (lone == 1) {
        deciding =
            lnr_expand(expansion, "Gather", LNR_INPUTS(scores, LNR_EXPAND_INTS(expansion, 1)),
                       LNR_WITH(LNR_SET_INT("axis", 1)));
    }
    lnr_expand_give(expansion, 0, lnr_expand_label(expansion, deciding, is_probability ? 0.5F : 0));
    give_scores(expansion, 1,
                lone == 0 ? lnr_expand_both_classes(expansion, scores, is_probability)
                          : lnr_expand_transform(expansion, scores, lnr_node_transform(node)));
}

#define NUMBERS(name) LNR_MAYBE(name, FLOATS), LNR_MAYBE(name "_as_tensor", TENSOR)

#define BY_ID(leaves)                                                                              \
    LNR_MAYBE("nodes_treeids", INTS), LNR_MAYBE("nodes_nodeids", INTS),                            \
        LNR_MAYBE("nodes_featureids", INTS), LNR_MAYBE("nodes_modes", STRINGS),                    \
        LNR_MAYBE("nodes_truenodeids", INTS), LNR_MAYBE("nodes_falsenodeids", INTS),               \
        LNR_MAYBE("nodes_missing_value_tracks_true", INTS), NUMBERS("nodes_values"),               \
        NUMBERS("nodes_hitrates"), LNR_MAYBE(leaves "_treeids", INTS),                             \
        LNR_MAYBE(leaves "_nodeids", INTS), LNR_MAYBE(leaves "_ids", INTS),                        \
        NUMBERS(leaves "_weights"), NUMBERS("base_values"), LNR_ML_POST_TRANSFORM

const lnr_op lnr_ml_tree_ops[] = {
    {
        "ai.onnx.ml.TreeEnsemble",
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X", LNR_T}),
        .outputs = LNR_FORMALS({"Y", LNR_T}),
        .types = {LNR_ONLY(LNR_FLOAT16) | LNR_ONLY(LNR_FLOAT32) | LNR_ONLY(LNR_FLOAT64)},
        .parameters = LNR_PARAMETERS(
            LNR_INT("n_targets", 1), LNR_INT("aggregate_function", LNR_AGGREGATE_SUM),
            LNR_INT("post_transform", LNR_TRANSFORM_NONE), LNR_NEEDS("tree_roots", INTS),
            LNR_NEEDS("nodes_featureids", INTS), LNR_NEEDS("nodes_modes", TENSOR),
            LNR_NEEDS("nodes_splits", TENSOR), LNR_NEEDS("nodes_truenodeids", INTS),
            LNR_NEEDS("nodes_trueleafs", INTS), LNR_NEEDS("nodes_falsenodeids", INTS),
            LNR_NEEDS("nodes_falseleafs", INTS), LNR_MAYBE("nodes_missing_value_tracks_true", INTS),
            LNR_MAYBE("nodes_hitrates", TENSOR), LNR_MAYBE("membership_values", TENSOR),
            LNR_NEEDS("leaf_targetids", INTS), LNR_NEEDS("leaf_weights", TENSOR)),
        .infer = infer_ensemble,
        .expand = expand_ensemble,
    },
    {
        LNR_ML_REGRESSOR("TreeEnsembleRegressor"),
        .parameters =
            LNR_PARAMETERS(LNR_INT("n_targets", 1), BY_ID("target"),
                           LNR_CHOICE("aggregate_function", "SUM", "AVERAGE", "MIN", "MAX")),
        .infer = infer_regressor,
        .expand = expand_regressor,
    },
    {
        LNR_ML_CLASSIFIER("TreeEnsembleClassifier"),
        .parameters = LNR_PARAMETERS(LNR_MAYBE("classlabels_int64s", INTS),
                                     LNR_MAYBE("classlabels_strings", STRINGS), BY_ID("class")),
        .infer = infer_classifier,
        .expand = expand_classifier,
    },
    {0},
};
