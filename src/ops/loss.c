// The losses of classification: NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss.

#include "ops/expand.h"
#include "ops/families.h"
#include "ops/operand.h"

// The scores have an axis of classes, axis 1, that the labels lack.
static int64_t imply_loss_rank(const lnr_infer *infer, int index) {
    int other = index < 2 ? infer->inputs[1 - index]->rank : LNR_UNKNOWN_RANK;
    return other < 1 ? LNR_UNKNOWN_RANK : index == 0 ? other + 1 : other - 1;
}

static lnr_status *infer_loss(lnr_infer *infer) {
    const lnr_type *scores = infer->inputs[0];
    lnr_type labels = {.rank = LNR_UNKNOWN_RANK};
    if (scores->rank != LNR_UNKNOWN_RANK) {
        if (scores->rank < 2) {
            return lnr_refuse("the scores have the shape %s, but must be [batch, classes, ...]",
                              lnr_type_phrase(scores).text);
        }
        for (labels.rank = 0; labels.rank < scores->rank - 1; labels.rank++) {
            labels.shape[labels.rank] = scores->shape[labels.rank ? labels.rank + 1 : 0];
        }
        LNR_TRY(lnr_infer_matches(infer, 1, &labels));
        LNR_TRY(lnr_infer_vector(infer, 2, scores->shape[1], "class"));
    }
    bool reduces = strcmp(lnr_node_string(infer->node, "reduction"), "none") != 0;
    lnr_infer_copy_shape(&infer->outputs[0], reduces ? &(lnr_type){0} : &labels);
    return NULL;
}

static lnr_status *infer_cross_entropy(lnr_infer *infer) {
    lnr_infer_copy_shape(&infer->outputs[1], infer->inputs[0]);
    return infer_loss(infer);
}

static void expand_cross_entropy(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *logarithms = lnr_expand(expansion, "LogSoftmax", LNR_INPUTS(lnr_node_input(node, 0)),
                                       LNR_WITH(LNR_SET_INT("axis", 1)));
    const lnr_attribute *ignored = lnr_node_attribute(node, "ignore_index");
    lnr_value *loss = lnr_expand(
        expansion, "NegativeLogLikelihoodLoss",
        LNR_INPUTS(logarithms, lnr_node_input(node, 1), lnr_node_input(node, 2)),
        LNR_WITH(*lnr_node_attribute(node, "reduction"), ignored ? *ignored : (lnr_attribute){0}));
    lnr_expand_give(expansion, 0, loss);
    lnr_expand_give(expansion, 1, logarithms);
}

// clang-format off
#define LOSS(op_name)                                                                              \
    .name = (op_name), .since = 12, .flags = LNR_ANY_RANK, .types = {LNR_FLOATS, LNR_INDICES},     \
    .parameters = LNR_PARAMETERS(LNR_CHOICE("reduction", "mean", "sum", "none"),                   \
                                 LNR_MAYBE("ignore_index", INT)),                                  \
    .imply_rank = imply_loss_rank
// clang-format on

const lnr_op lnr_loss_ops[] = {
    {
        LOSS("NegativeLogLikelihoodLoss"),
        .inputs = LNR_FORMALS({"input"}, {"target", LNR_U}, {"weight", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"loss"}),
        .infer = infer_loss,
    },
    {
        LOSS("SoftmaxCrossEntropyLoss"),
        .inputs = LNR_FORMALS({"scores"}, {"labels", LNR_U}, {"weights", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"output"}, {"log_prob", LNR_T, LNR_OMISSIBLE}),
        .infer = infer_cross_entropy,
        .expand = expand_cross_entropy,
    },
    {0},
};
