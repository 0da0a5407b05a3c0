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

static lnr_status *run_extend_cache(const lnr_call *call) {
    lanes update = lanes_of(call->inputs[0], 2), past = lanes_of(call->inputs[3], 2);
    lanes cache = lanes_of(call->outputs[0], 2);
    const int64_t *offsets = call->inputs[1]->data;
    for (int64_t lane = 0; lane < cache.count; lane++) {
        int64_t kept = offsets[lane / cache.per_item];
        LNR_TRY(check_room(&cache, &update, lane, kept));
        if (kept > past.length) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "item %" PRId64 " of the batch is said to have %" PRId64
                            " earlier positions, but the past holds %" PRId64,
                            lane / cache.per_item, kept, past.length);
        }
        copy(&cache, 0, &past, 0, lane, kept);
        copy(&cache, kept, &update, 0, lane, update.length);
        int64_t end = kept + update.length;
        memset(position_in(&cache, lane, end), 0, (size_t)((cache.length - end) * cache.bytes));
    }
    return NULL;
}

const lnr_kernel lnr_reference_cache_kernels[] = {
    {"TensorScatter", LNR_ANY_DTYPE, run_tensor_scatter},
    {"lanner.ExtendCache", LNR_FLOATS, run_extend_cache},
    {0},
};
