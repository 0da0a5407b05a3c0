// Operators that search their input, and whose results are as long as what they find.

#include "ops/families.h"
#include "ops/infer.h"

static lnr_status *infer_non_zero(lnr_infer *infer) {
    int rank = infer->inputs[0]->rank;
    lnr_type *output = &infer->outputs[0];
    LNR_TRY(lnr_infer_unknown_sizes(infer, output, 2));
    if (rank != LNR_UNKNOWN_RANK) {
        output->shape[0] = lnr_dim_of(rank);
    }
    return NULL;
}

const lnr_op lnr_search_ops[] = {
    {
        "NonZero",
        .since = 9,
        .flags = LNR_SIZED_BY_DATA | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X", LNR_T}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .types = {LNR_REALS, LNR_ONLY(LNR_INT64)},
        .infer = infer_non_zero,
    },
    {0},
};
