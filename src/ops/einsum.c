// Einsum's row and shape rule.

#include "ops/equation.h"
#include "ops/families.h"
#include "ops/infer.h"

// A size of 1 broadcasts between inputs, but not along a diagonal.
static lnr_status *take_sizes(const lnr_type *input, int index, const lnr_subscripts *subscripts,
                              lnr_dim *sizes) {
    for (int axis = 0; axis < subscripts->rank; axis++) {
        int label = subscripts->labels[axis];
        lnr_dim size = input->shape[axis];
        if (lnr_dim_provably_differs(size, input->shape[lnr_subscripts_find(subscripts, label)])) {
            return lnr_refuse("input %d has the shape %s, but its axes for %s must be of one size",
                              index, lnr_type_phrase(input).text, lnr_label_phrase(label).text);
        }
        if (lnr_dim_provably_differs(size, sizes[label]) &&
            lnr_dim_provably_differs(size, lnr_dim_of(1)) &&
            lnr_dim_provably_differs(sizes[label], lnr_dim_of(1))) {
            return lnr_refuse("input %d has the size %s for %s, but an earlier one has %s", index,
                              lnr_dim_phrase(size).text, lnr_label_phrase(label).text,
                              lnr_dim_phrase(sizes[label]).text);
        }
        sizes[label] = lnr_dim_broadcast(sizes[label], size);
    }
    return NULL;
}

static lnr_status *infer_einsum(lnr_infer *infer) {
    lnr_equation equation = lnr_equation_of(infer->node);
    lnr_subscripts subscripts;
    lnr_dim sizes[LNR_LABELS];
    for (int label = 0; label < LNR_LABELS; label++) {
        sizes[label] = lnr_dim_of(1);
    }
    for (int i = 0; i < infer->node->input_count; i++) {
        lnr_type input = *infer->inputs[i];
        LNR_TRY(lnr_equation_read_input(&equation, input.rank, &subscripts));
        if (input.rank == LNR_UNKNOWN_RANK) {
            LNR_TRY(lnr_infer_unknown_sizes(infer, &input, subscripts.rank));
        }
        LNR_TRY(take_sizes(&input, i, &subscripts, sizes));
    }
    LNR_TRY(lnr_equation_read_output(&equation, &subscripts));
    if (!equation.open) {
        lnr_type *output = &infer->outputs[0];
        output->rank = subscripts.rank;
        for (int axis = 0; axis < output->rank; axis++) {
            output->shape[axis] = sizes[subscripts.labels[axis]];
        }
    }
    return NULL;
}

const lnr_op lnr_einsum_ops[] = {
    {
        .name = "Einsum",
        .since = 12,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"Inputs", LNR_T, LNR_VARIADIC}),
        .outputs = LNR_FORMALS({"Output"}),
        .types = {LNR_NUMBERS},
        .parameters = LNR_PARAMETERS(LNR_NEEDS("equation", STRING)),
        .infer = infer_einsum,
        .expand = lnr_expand_einsum,
    },
    {0},
};
