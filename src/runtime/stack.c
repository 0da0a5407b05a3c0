// Keeps a stack's layers one after another in a buffer that doubles.

#include "runtime/stack.h"

#include <inttypes.h>

#include "base/memory.h"
#include "ops/infer.h"

lnr_stack lnr_stack_of(const lnr_port *output) {
    const lnr_type *type = &output->output.value->type;
    int rank = type->rank == LNR_UNKNOWN_RANK ? output->rank : type->rank;
    lnr_stack stack = {{.dtype = type->dtype, .rank = (int)lnr_max(rank, 0)}};
    for (int axis = 0; axis < rank; axis++) {
        if (rank == type->rank && lnr_dim_is_int(type->shape[axis])) {
            stack.layer.shape[axis] = type->shape[axis].value;
        } else if (rank == output->rank) {
            stack.layer.shape[axis] = lnr_max(output->sizes[axis], 0);
        }
    }
    return stack;
}

lnr_status *lnr_stack_push(lnr_stack *stack, const lnr_view *layer) {
    if (stack->count > 0 && !lnr_view_same_shape(&stack->layer, layer)) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "a result has the shape %s in iteration %" PRId64 ", but had %s before",
                        lnr_view_phrase(layer).text, stack->count,
                        lnr_view_phrase(&stack->layer).text);
    }
    char *elements = stack->layer.data;
    int64_t bytes = lnr_view_bytes(layer);
    if (stack->count == stack->capacity) {
        int64_t capacity = 2 * stack->capacity + 1;
        if (!(elements = lnr_reallocate(elements, (size_t)lnr_saturating_mul(capacity, bytes)))) {
            return lnr_out_of_memory();
        }
        stack->capacity = capacity;
    }
    stack->layer = *layer;
    stack->layer.data = elements;
    memcpy(elements + stack->count++ * bytes, layer->data, (size_t)bytes);
    return NULL;
}

lnr_status *lnr_stack_join(const lnr_stack *stack, int64_t axis, bool reversed, int64_t length,
                           lnr_tensor **joined) {
    lnr_view layer = stack->layer, whole = {.dtype = layer.dtype, .rank = layer.rank + 1};
    int along;
    LNR_TRY(lnr_infer_rank(&(lnr_type){0}, whole.rank));
    LNR_TRY(lnr_infer_axis(axis, whole.rank, &along));
    for (int to = 0; to < whole.rank; to++) {
        whole.shape[to] = to == along ? length : layer.shape[to - (to > along)];
    }
    LNR_TRY(lnr_tensor_create_like(&whole, joined));
    if (length > stack->count) {
        memset((*joined)->view.data, 0, (size_t)lnr_view_bytes(&whole));
    }
    for (int64_t i = 0; i < stack->count; i++) {
        lnr_view place =
            lnr_view_index(&(*joined)->view, along, reversed ? stack->count - 1 - i : i);
        layer.data = (char *)stack->layer.data + i * lnr_view_bytes(&layer);
        lnr_view_copy(&place, &layer);
    }
    return NULL;
}

void lnr_stack_release(lnr_stack *stack) {
    lnr_free(stack->layer.data);
    stack->layer.data = NULL;
    stack->count = stack->capacity = 0;
}
