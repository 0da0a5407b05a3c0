// Einsum by its definition, for the few nodes that cannot be spelled out in matrix products: those
// whose ellipsis has an unknown rank at load, and those whose products would have too many axes.

#include "backends/reference/families.h"
#include "backends/reference/number.h"
#include "base/memory.h"
#include "ops/equation.h"

// An input, with a stride for each label. It is 0 for one that the input lacks or broadcasts.
typedef struct factor {
    const lnr_view *view;
    int64_t strides[LNR_LABELS];
    int64_t offset;
} factor;

// Some labels, counted through in row-major order.
typedef struct counter {
    int count;
    uint8_t labels[LNR_LABELS];
    int64_t positions[LNR_LABELS];
} counter;

typedef struct einsum {
    factor *factors;
    int factor_count;
    int64_t sizes[LNR_LABELS];
    counter kept, summed;
    bool has_terms;
} einsum;

static void add_factor(einsum *e, const lnr_view *view, const lnr_subscripts *subscripts) {
    factor *added = &e->factors[e->factor_count++];
    added->view = view;
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->shape[axis] != 1) {
            e->sizes[subscripts->labels[axis]] = view->shape[axis];
            added->strides[subscripts->labels[axis]] += view->strides[axis];
        }
    }
    e->has_terms &= lnr_view_count(view) > 0;
}

static lnr_status *read_equation(const lnr_call *call, einsum *e) {
    lnr_equation equation = lnr_equation_of(call->node);
    lnr_subscripts subscripts;
    for (int i = 0; i < call->node->input_count; i++) {
        LNR_TRY(lnr_equation_read_input(&equation, call->inputs[i]->rank, &subscripts));
        add_factor(e, call->inputs[i], &subscripts);
    }
    LNR_TRY(lnr_equation_read_output(&equation, &subscripts));
    e->kept.count = subscripts.rank;
    memcpy(e->kept.labels, subscripts.labels, sizeof subscripts.labels);
    for (int label = 0; label < LNR_LABELS; label++) {
        e->sizes[label] = lnr_max(e->sizes[label], 1);
        if (equation.seen & ~lnr_subscripts_labels(&subscripts) & LNR_LABEL(label)) {
            e->summed.labels[e->summed.count++] = (uint8_t)label;
        }
    }
    return NULL;
}

// Moves every factor to the next position. Returns false on coming back to the first.
static bool advance(const einsum *e, counter *c) {
    for (int i = c->count - 1; i >= 0; i--) {
        int label = c->labels[i];
        bool wraps = c->positions[i] + 1 == e->sizes[label];
        int64_t move = wraps ? -c->positions[i] : 1;
        c->positions[i] += move;
        for (factor *f = e->factors; f < e->factors + e->factor_count; f++) {
            f->offset += move * f->strides[label];
        }
        if (!wraps) {
            return true;
        }
    }
    return false;
}

static lnr_number sum_products(einsum *e, lnr_number_kind kind) {
    lnr_number sum = lnr_number_of(kind, 0);
    for (bool more = e->has_terms; more; more = advance(e, &e->summed)) {
        lnr_number product = lnr_number_of(kind, 1);
        for (const factor *f = e->factors; f < e->factors + e->factor_count; f++) {
            product = lnr_number_multiply(product, lnr_number_load(f->view, f->offset));
        }
        sum = lnr_number_add(sum, product);
    }
    return sum;
}

static lnr_status *run_einsum(const lnr_call *call) {
    const lnr_view *output = call->outputs[0];
    einsum e = {lnr_allocate_zeroed((size_t)call->node->input_count, sizeof(factor)),
                .has_terms = true};
    if (!e.factors) {
        return lnr_out_of_memory();
    }
    lnr_status *status = read_equation(call, &e);
    for (int64_t i = 0, count = lnr_view_count(output); !status && i < count; i++) {
        lnr_number_store(output, i, sum_products(&e, lnr_number_kind_of(output->dtype)));
        advance(&e, &e.kept);
    }
    lnr_free(e.factors);
    return status;
}

const lnr_kernel lnr_reference_einsum_kernels[] = {{"Einsum", LNR_NUMBERS, run_einsum}, {0}};
