// Writes new positions into a decoder's cache. Elements of any type are copied in whole runs.

#include <inttypes.h>

#include "backends/reference/families.h"

// A dense tensor as lanes of positions, each of which is a run of bytes.
typedef struct lanes {
    char *data;
    int64_t count, per_item; // Of lanes: in all, and for each item of the batch.
    int64_t length, bytes;   // The positions in a lane, and the bytes in a position.
} lanes;

static lanes lanes_of(const lnr_view *view, int axis) {
    if (!view) {
        return (lanes){0};
    }
    return (lanes){
        view->data, lnr_view_span(view, 0, axis), lnr_view_span(view, 1, axis), view->shape[axis],
        lnr_view_span(view, axis + 1, view->rank) * (int64_t)lnr_dtype_size(view->dtype)};
}

static char *position_in(const lanes *all, int64_t lane, int64_t position) {
    return all->data + (lane * all->length + position) * all->bytes;
}

static void copy(const lanes *to, int64_t place, const lanes *from, int64_t first, int64_t lane,
                 int64_t count) {
    if (count > 0) {
        memcpy(position_in(to, lane, place), position_in(from, lane, first),
               (size_t)(count * to->bytes));
    }
}

static lnr_status *check_room(const lanes *cache, const lanes *update, int64_t lane,
                              int64_t place) {
    if (place < 0 || place > cache->length - update->length) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "item %" PRId64 " of the batch writes %" PRId64
                        " positions from position %" PRId64 ", but the cache has %" PRId64,
                        lane / cache->per_item, update->length, place, cache->length);
    }
    return NULL;
}

static lnr_status *run_tensor_scatter(const lnr_call *call) {
    const lnr_view *past = call->inputs[0], *indices = call->inputs[2], *output = call->outputs[0];
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), past->rank);
    bool circular = strcmp(lnr_node_string(call->node, "mode"), "circular") == 0;
    lanes cache = lanes_of(output, axis), update = lanes_of(call->inputs[1], axis);
    memcpy(output->data, past->data, (size_t)lnr_view_bytes(output));
    for (int64_t lane = 0; lane < cache.count; lane++) {
        int64_t place = indices ? ((const int64_t *)indices->data)[lane / cache.per_item] : 0;
        if (circular) {
            place = (place % cache.length + cache.length) % cache.length;
        } else {
            LNR_TRY(check_room(&cache, &update, lane, place));
        }
        int64_t before_end = lnr_min(update.length, cache.length - place);
        copy(&cache, place, &update, 0, lane, before_end);
        copy(&cache, 0, &update, before_end, lane, update.length - before_end);
    }
    return NULL;
}

// The positions from `first` on, in one item of the batch.
static lnr_view positions_of(const lnr_view *view, int64_t item, int64_t first, int64_t count) {
    lnr_view heads = lnr_view_index(view, 0, item);
    return lnr_view_slice(&heads, 1, first, count);
}

static void copy_positions(const lnr_view *to, int64_t place, const lnr_view *from, int64_t item,
                           int64_t count) {
    if (count > 0) {
        lnr_view target = positions_of(to, item, place, count),
                 source = positions_of(from, item, 0, count);
        lnr_view_copy(&target, &source);
    }
}

// It follows strides, and leaves a past that is in place already, so that a cache can grow there.
static lnr_status *run_extend_cache(const lnr_call *call) {
    const lnr_view *update = call->inputs[0], *past = call->inputs[3], *present = call->outputs[0];
    const lanes added = lanes_of(update, 2), cache = lanes_of(present, 2);
    const int64_t *offsets = call->inputs[1]->data, earlier = past ? past->shape[2] : 0;
    const lnr_view zeros =
        lnr_view_broadcast(&(lnr_view){&(lnr_element){{0}}, present->dtype}, present);
    for (int64_t item = 0; item < present->shape[0]; item++) {
        LNR_TRY(check_room(&cache, &added, item * cache.per_item, offsets[item]));
        if (offsets[item] > earlier) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "item %" PRId64 " of the batch is said to have %" PRId64
                            " earlier positions, but the past holds %" PRId64,
                            item, offsets[item], earlier);
        }
    }
    for (int64_t item = 0; item < present->shape[0]; item++) {
        int64_t kept = offsets[item], end = kept + added.length;
        copy_positions(present, 0, past, item, past && past->data != present->data ? kept : 0);
        copy_positions(present, kept, update, item, added.length);
        copy_positions(present, end, &zeros, item, cache.length - end);
    }
    return NULL;
}

const lnr_kernel lnr_reference_cache_kernels[] = {
    {"TensorScatter", LNR_ANY_DTYPE, run_tensor_scatter},
    {"lanner.ExtendCache", LNR_FLOATS, run_extend_cache,
     .strides = {LNR_ANY_STRIDES, LNR_DENSE, LNR_DENSE, LNR_ANY_STRIDES}},
    {0},
};
