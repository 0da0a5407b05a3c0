// NegativeLogLikelihoodLoss, which SoftmaxCrossEntropyLoss is spelled out in.

#include <inttypes.h>

#include "backends/reference/families.h"
#include "ops/steering.h"

static lnr_status *run_likelihood_loss(const lnr_call *call) {
    enum { MEAN, SUM, NONE };
    const lnr_view *scores = call->inputs[0], *labels = call->inputs[1], *weights = call->inputs[2];
    const lnr_view *output = call->outputs[0];
    const lnr_attribute *ignored = lnr_node_attribute(call->node, "ignore_index");
    int reduction = lnr_node_choice(call->node, "reduction");
    int64_t classes = scores->shape[1], places = lnr_view_span(scores, 2, scores->rank);
    double total = 0, total_weight = 0;
    for (int64_t i = 0, count = lnr_view_count(labels); i < count; i++) {
        int64_t label = lnr_view_int(labels, i);
        double loss = 0;
        if (!ignored || label != ignored->integer) {
            if (label < -classes || label >= classes) {
                return lnr_fail(LNR_INVALID_ARGUMENT,
                                "label %" PRId64 " is out of range for %" PRId64 " classes", label,
                                classes);
            }
            // The operator's definition gathers, which counts a negative index from the end.
            label += label < 0 ? classes : 0;
            double weight = weights ? lnr_load_float(weights->dtype, weights->data, label) : 1;
            int64_t offset = (i / places * classes + label) * places + i % places;
            loss = -weight * lnr_load_float(scores->dtype, scores->data, offset);
            total += loss;
            total_weight += weight;
        }
        if (reduction == NONE) {
            lnr_store_float(output->dtype, output->data, i, loss);
        }
    }
    if (reduction != NONE) {
        lnr_store_float(output->dtype, output->data, 0,
                        reduction == SUM ? total : total / total_weight);
    }
    return NULL;
}

const lnr_kernel lnr_reference_loss_kernels[] = {
    {"NegativeLogLikelihoodLoss", LNR_FLOATS, run_likelihood_loss},
    {0},
};
