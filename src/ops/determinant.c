// Det.

#include "ops/families.h"
#include "ops/infer.h"

static lnr_status *infer_determinant(lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0];
    if (x->rank < 2 || lnr_dim_provably_differs(x->shape[x->rank - 2], x->shape[x->rank - 1])) {
        return lnr_refuse("X has the shape %s, but must end in a square matrix",
                          lnr_type_phrase(x).text);
    }
    lnr_infer_copy_shape(&infer->outputs[0], x);
    infer->outputs[0].rank -= 2;
    return NULL;
}

const lnr_op lnr_determinant_ops[] = {
    {
        .name = "Det",
        .since = 11,
        .inputs = LNR_FORMALS({"X"}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        .infer = infer_determinant,
    },
    {0},
};
