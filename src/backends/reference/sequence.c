// Sequences and optionals. Items never change, so a new sequence shares those of the old one.

#include <inttypes.h>

#include "backends/reference/families.h"
#include "ops/steering.h"

// Reads input `index` as a position up to `last`, which is also what an absent one stands for.
static lnr_status *read_position(const lnr_call *call, int index, int64_t last, int64_t *position) {
    int64_t length = call->inputs[0]->shape[0];
    int64_t given = call->inputs[index] ? lnr_view_int(call->inputs[index], 0) : last;
    *position = given < 0 ? given + length : given;
    if (*position < 0 || *position > last) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "position %" PRId64 " is out of range for a sequence of %" PRId64, given,
                        length);
    }
    return NULL;
}

static lnr_status *run_construct(const lnr_call *call) {
    for (int64_t i = 0; i < call->outputs[0]->shape[0]; i++) {
        LNR_TRY(lnr_heap_copy(call->heap, call->inputs[i], &lnr_view_items(call->outputs[0])[i]));
    }
    return NULL;
}

static lnr_status *run_insert(const lnr_call *call) {
    lnr_tensor **from = lnr_view_items(call->inputs[0]), **to = lnr_view_items(call->outputs[0]);
    int64_t length = call->inputs[0]->shape[0], position;
    LNR_TRY(read_position(call, 2, length, &position));
    for (int64_t i = 0; i < length; i++) {
        to[i + (i >= position)] = from[i];
    }
    return lnr_heap_copy(call->heap, call->inputs[1], &to[position]);
}

static lnr_status *run_erase(const lnr_call *call) {
    lnr_tensor **from = lnr_view_items(call->inputs[0]), **to = lnr_view_items(call->outputs[0]);
    int64_t length = call->outputs[0]->shape[0], position;
    LNR_TRY(read_position(call, 1, length, &position));
    for (int64_t i = 0; i < length; i++) {
        to[i] = from[i + (i >= position)];
    }
    return NULL;
}

static lnr_status *give_item(const lnr_call *call, int64_t position) {
    const lnr_view *item = &lnr_view_items(call->inputs[0])[position]->view, *output;
    LNR_TRY(lnr_call_make(call, 0, item->rank, item->shape, &output));
    lnr_view_copy(output, item);
    return NULL;
}

static lnr_status *run_at(const lnr_call *call) {
    int64_t position;
    LNR_TRY(read_position(call, 1, call->inputs[0]->shape[0] - 1, &position));
    return give_item(call, position);
}

static lnr_status *run_element(const lnr_call *call) {
    return call->inputs[0]->shape[0] ? give_item(call, 0)
                                     : lnr_fail(LNR_INVALID_ARGUMENT, "the optional is empty");
}

// As a bool, the length is whether an optional has its element.
static lnr_status *run_length(const lnr_call *call) {
    const lnr_view *input = call->inputs[0], *output = call->outputs[0];
    bool counts = input && (input->dtype == LNR_OPTIONAL || output->dtype != LNR_BOOL);
    lnr_store_int(output->dtype, output->data, 0, counts ? input->shape[0] : input != NULL);
    return NULL;
}

static lnr_status *run_split(const lnr_call *call) {
    const lnr_view *x = call->inputs[0], *split = call->inputs[1];
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), x->rank);
    // The specification ignores keepdims beside a split. But PyTorch spells `unbind` with a split
    // of 1 and keepdims = 0, and ONNX Runtime obliges.
    bool in_ones = !split || (split->rank == 0 && lnr_view_int(split, 0) == 1);
    bool keeps_axis = !in_ones || lnr_node_int(call->node, "keepdims");
    for (int64_t i = 0, begin = 0; i < call->outputs[0]->shape[0]; i++) {
        int64_t size = split ? lnr_view_int(split, split->rank ? i : 0) : 1;
        size = lnr_min(size, x->shape[axis] - begin);
        lnr_view part =
            keeps_axis ? lnr_view_slice(x, axis, begin, size) : lnr_view_index(x, axis, begin);
        LNR_TRY(lnr_heap_copy(call->heap, &part, &lnr_view_items(call->outputs[0])[i]));
        begin += size;
    }
    return NULL;
}

// Works out the shape of the result, in which the items lie along `axis`.
static lnr_status *measure_joined(const lnr_view *sequence, int axis, bool stacks,
                                  lnr_view *joined) {
    lnr_tensor **items = lnr_view_items(sequence);
    const lnr_view *first = &items[0]->view;
    for (int to = 0; to < joined->rank; to++) {
        joined->shape[to] = to == axis ? 0 : first->shape[to - (stacks && to > axis)];
    }
    for (int64_t i = 0; i < sequence->shape[0]; i++) {
        lnr_view item = items[i]->view;
        int64_t size = stacks ? 1 : item.shape[axis];
        item.shape[axis] = stacks ? item.shape[axis] : first->shape[axis];
        if (!lnr_view_same_shape(&item, first)) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "item %" PRId64 " has the shape %s, which does not go with item 0's %s",
                            i, lnr_view_phrase(&items[i]->view).text, lnr_view_phrase(first).text);
        }
        joined->shape[axis] = lnr_saturating_add(joined->shape[axis], size);
    }
    return NULL;
}

static lnr_status *run_concat(const lnr_call *call) {
    const lnr_view *sequence = call->inputs[0], *output;
    lnr_tensor **items = lnr_view_items(sequence);
    bool stacks = lnr_node_int(call->node, "new_axis");
    lnr_view joined = {.rank = items[0]->view.rank + stacks};
    int axis;
    LNR_TRY(lnr_infer_rank(&(lnr_type){0}, joined.rank));
    LNR_TRY(lnr_status_recode(lnr_infer_axis(lnr_node_int(call->node, "axis"), joined.rank, &axis),
                              LNR_INVALID_GRAPH, LNR_INVALID_ARGUMENT));
    LNR_TRY(measure_joined(sequence, axis, stacks, &joined));
    LNR_TRY(lnr_call_make(call, 0, joined.rank, joined.shape, &output));
    for (int64_t i = 0, begin = 0; i < sequence->shape[0]; i++) {
        const lnr_view *item = &items[i]->view;
        int64_t size = stacks ? 1 : item->shape[axis];
        lnr_view part = stacks ? lnr_view_index(output, axis, begin)
                               : lnr_view_slice(output, axis, begin, size);
        lnr_view_copy(&part, item);
        begin += size;
    }
    return NULL;
}

const lnr_kernel lnr_reference_sequence_kernels[] = {
    {"SequenceEmpty", LNR_ANY_VALUE, run_construct},
    {"SequenceConstruct", LNR_ANY_VALUE, run_construct},
    {"SequenceInsert", LNR_ANY_VALUE, run_insert},
    {"SequenceErase", LNR_ANY_VALUE, run_erase},
    {"SequenceAt", LNR_ANY_VALUE, run_at},
    {"SequenceLength", LNR_ANY_VALUE, run_length},
    {"SplitToSequence", LNR_ANY_VALUE, run_split},
    {"ConcatFromSequence", LNR_ANY_VALUE, run_concat},
    {"Optional", LNR_ANY_VALUE, run_construct},
    {"OptionalHasElement", LNR_ANY_VALUE, run_length},
    {"OptionalGetElement", LNR_ANY_VALUE, run_element},
    {0},
};
