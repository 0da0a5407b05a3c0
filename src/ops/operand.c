// Checks the lesser operands of a layer.

#include "ops/operand.h"

static bool provably_differs(const lnr_type *input, int rank, const lnr_dim *shape) {
    if (!input || input->rank == LNR_UNKNOWN_RANK || rank == LNR_UNKNOWN_RANK) {
        return false;
    }
    bool differs = input->rank != rank;
    for (int axis = 0; axis < rank && !differs; axis++) {
        differs = lnr_dim_provably_differs(input->shape[axis], shape[axis]);
    }
    return differs;
}

lnr_status *lnr_infer_vector(const lnr_infer *infer, int index, lnr_dim length, const char *item) {
    if (provably_differs(infer->inputs[index], 1, &length)) {
        return lnr_refuse("%s has the shape %s, but must be [%s]: an element for each %s",
                          lnr_node_formal(infer->node, index)->name,
                          lnr_type_phrase(infer->inputs[index]).text, lnr_dim_phrase(length).text,
                          item);
    }
    return NULL;
}

lnr_status *lnr_infer_scalar_or_vector(const lnr_infer *infer, int index, lnr_dim length,
                                       const char *item) {
    const lnr_type *input = infer->inputs[index];
    lnr_dim one = lnr_dim_of(1);
    bool may_be_scalar = !provably_differs(input, 0, NULL) || !provably_differs(input, 1, &one);
    return may_be_scalar ? NULL : lnr_infer_vector(infer, index, length, item);
}

lnr_status *lnr_infer_per_line(const lnr_infer *infer, int index, const lnr_type *factor,
                               bool of_rows) {
    const lnr_type *input = infer->inputs[index];
    if (!input || input->rank > 1 || factor->rank == LNR_UNKNOWN_RANK) {
        return lnr_infer_stretches_to(infer, index, factor);
    }
    lnr_dim length =
        factor->rank > 1 ? factor->shape[factor->rank - (of_rows ? 2 : 1)] : lnr_dim_of(1);
    return lnr_infer_scalar_or_vector(infer, index, length, of_rows ? "row" : "column");
}

lnr_status *lnr_infer_matches(const lnr_infer *infer, int index, const lnr_type *target) {
    if (provably_differs(infer->inputs[index], target->rank, target->shape)) {
        return lnr_refuse("%s has the shape %s, but must be %s",
                          lnr_node_formal(infer->node, index)->name,
                          lnr_type_phrase(infer->inputs[index]).text, lnr_type_phrase(target).text);
    }
    return NULL;
}
