// The steps that many shape rules share.

#include "ops/infer.h"

#include <inttypes.h>

void lnr_infer_start(const lnr_infer *infer) {
    const lnr_node *node = infer->node;
    lnr_dtype bound[LNR_TYPE_VARIABLES] = {0};
    for (int i = 0; i < node->input_count; i++) {
        const lnr_formal *formal = lnr_node_formal(node, i);
        if (infer->inputs[i] && infer->inputs[i]->dtype != LNR_UNKNOWN_DTYPE &&
            !(formal->flags & LNR_UNTIED)) {
            bound[formal->type] = infer->inputs[i]->dtype;
        }
    }
    for (int i = 0, width = lnr_node_output_width(node); i < width; i++) {
        lnr_type_variable variable = lnr_formal_at(node->op->outputs, i)->type;
        lnr_dtypes allowed = node->op->types[variable];
        bool only_one = allowed && !(allowed & (allowed - 1));
        lnr_type *output = &infer->outputs[i];
        output->dtype = only_one ? lnr_dtypes_first(allowed) : bound[variable];
        output->rank = LNR_UNKNOWN_RANK;
        output->data = NULL;
        output->carried = NULL;
        output->contents = (lnr_contents){0};
    }
}

lnr_status *lnr_infer_axis(int64_t axis, int rank, int *normalized) {
    if (axis < -rank || axis >= rank) {
        return lnr_refuse("axis %" PRId64 " is out of range for rank %d", axis, rank);
    }
    *normalized = lnr_axis(axis, rank);
    return NULL;
}

lnr_status *lnr_infer_rank(lnr_type *output, int64_t rank) {
    if (rank > LNR_MAX_RANK) {
        return lnr_fail(LNR_UNSUPPORTED,
                        "the result would have rank %" PRId64 ", but %d is the most", rank,
                        LNR_MAX_RANK);
    }
    output->rank = (int)lnr_max(rank, LNR_UNKNOWN_RANK);
    return NULL;
}

void lnr_infer_copy_shape(lnr_type *output, const lnr_type *input) {
    output->rank = input->rank;
    for (int axis = 0; axis < input->rank; axis++) {
        output->shape[axis] = input->shape[axis];
    }
}

lnr_status *lnr_infer_unknown_sizes(const lnr_infer *infer, lnr_type *output, int64_t rank) {
    LNR_TRY(lnr_infer_rank(output, rank));
    for (int axis = 0; axis < output->rank; axis++) {
        output->shape[axis] = lnr_dim_unknown(infer->dims);
    }
    return NULL;
}

static bool provably_not_one(lnr_dim size) {
    return lnr_dim_provably_differs(size, lnr_dim_of(1));
}

// The size of the `back`th axis from the end, as broadcasting sees it.
static lnr_dim size_from_end(const lnr_type *type, int back) {
    return back <= type->rank ? type->shape[type->rank - back] : lnr_dim_of(1);
}

lnr_status *lnr_infer_broadcast(lnr_type *result, const lnr_type *other) {
    if (result->rank == LNR_UNKNOWN_RANK || other->rank == LNR_UNKNOWN_RANK) {
        result->rank = LNR_UNKNOWN_RANK;
        return NULL;
    }
    int rank = (int)lnr_max(result->rank, other->rank);
    lnr_dim shape[LNR_MAX_RANK];
    for (int back = 1; back <= rank; back++) {
        lnr_dim a = size_from_end(result, back);
        lnr_dim b = size_from_end(other, back);
        if (lnr_dim_equal(a, b) || lnr_dim_is(b, 1)) {
            shape[rank - back] = a;
            continue;
        }
        if (provably_not_one(a) && provably_not_one(b) && lnr_dim_provably_differs(a, b)) {
            return lnr_refuse(
                "the shapes %s and %s do not broadcast: %s and %s differ, and neither "
                "is 1",
                lnr_type_phrase(result).text, lnr_type_phrase(other).text, lnr_dim_phrase(a).text,
                lnr_dim_phrase(b).text);
        }
        shape[rank - back] = lnr_dim_broadcast(a, b);
    }
    result->rank = rank;
    memcpy(result->shape, shape, (size_t)rank * sizeof *shape);
    return NULL;
}

lnr_status *lnr_infer_stretches_to(const lnr_infer *infer, int index, const lnr_type *target) {
    const lnr_type *input = infer->inputs[index];
    if (!input || target->rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    bool fits = input->rank <= target->rank;
    for (int back = 1; fits && back <= input->rank; back++) {
        lnr_dim size = size_from_end(input, back);
        fits =
            !provably_not_one(size) || !lnr_dim_provably_differs(size, size_from_end(target, back));
    }
    return fits ? NULL
                : lnr_refuse("%s has the shape %s, which does not broadcast to %s",
                             lnr_node_formal(infer->node, index)->name, lnr_type_phrase(input).text,
                             lnr_type_phrase(target).text);
}

lnr_status *lnr_infer_list(const lnr_infer *infer, int index, lnr_dim_list *list) {
    const lnr_type *input = infer->inputs[index];
    int64_t count = input ? lnr_type_count(input) : 0;
    if (input && input->rank > 1) {
        return lnr_refuse("%s has the shape %s, but must be a list",
                          lnr_node_formal(infer->node, index)->name, lnr_type_phrase(input).text);
    }
    if (count > (int64_t)LNR_COUNT(list->items)) {
        return lnr_refuse("%s has %" PRId64 " items, but tensors have at most %d axes",
                          lnr_node_formal(infer->node, index)->name, count, LNR_MAX_RANK);
    }
    list->count = (int)count;
    list->known = !input || lnr_type_has_elements(input);
    for (int i = 0; list->known && i < count; i++) {
        list->items[i] = lnr_type_element(input, i);
    }
    return NULL;
}

// A tie goes to the later: a decoder appends to a cache whose sizes are new symbols in every layer,
// and these would pile up.
lnr_dim lnr_infer_better_known(lnr_dim earlier, lnr_dim later) {
    return lnr_dim_is_int(earlier) || !lnr_dim_is_evaluable(later) ? earlier : later;
}

int64_t lnr_imply_same_rank(const lnr_infer *infer, int index) {
    (void)index;
    for (int i = 0; i < infer->node->input_count; i++) {
        if (infer->inputs[i]->rank != LNR_UNKNOWN_RANK) {
            return infer->inputs[i]->rank;
        }
    }
    return LNR_UNKNOWN_RANK;
}

lnr_status *lnr_infer_same_shape(lnr_infer *infer) {
    lnr_infer_copy_shape(&infer->outputs[0], infer->inputs[0]);
    return NULL;
}

lnr_status *lnr_infer_broadcast_all(lnr_infer *infer) {
    lnr_infer_copy_shape(&infer->outputs[0], infer->inputs[0]);
    for (int i = 1; i < infer->node->input_count; i++) {
        LNR_TRY(lnr_infer_broadcast(&infer->outputs[0], infer->inputs[i]));
    }
    return NULL;
}
