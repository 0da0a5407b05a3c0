// Turns copies between views into launches of kernels/copy.cl.

#include "backends/gpu/copy.h"

enum { TO, FROM };

// With a shorter side, most of a tile would idle, and the cache gathers so few streams well enough.
#define SHORTEST_TILED_SIDE 8

lnr_status *lnr_gpu_plan_copier(const lnr_task *task, lnr_gpu_copier *copier) {
    LNR_TRY(lnr_gpu_plan_units(task, &copier->pieces, "copy", "copy_pieces", 0));
    return lnr_gpu_plan_units(task, &copier->transposed, "copy", "copy_transposed", 0);
}

// Makes two coalesced views count units instead of elements, and gives the units' width. `offsets`
// is those of both views, in bytes, or-ed together.
static int widen(lnr_view views[2], int64_t offsets) {
    int size = (int)lnr_dtype_size(views[TO].dtype), last = views[TO].rank - 1;
    if (views[TO].strides[last] != 1 || views[FROM].strides[last] != 1) {
        return size;
    }
    int64_t bytes = offsets | views[TO].shape[last] * size;
    for (int axis = 0; axis < last; axis++) {
        bytes |= views[TO].strides[axis] * size | views[FROM].strides[axis] * size;
    }
    int width = lnr_gpu_unit_width(bytes);
    for (int side = TO; side <= FROM; side++) {
        views[side].shape[last] /= width / size;
        for (int axis = 0; axis < last; axis++) {
            views[side].strides[axis] /= width / size;
        }
    }
    lnr_views_coalesce(views, 2);
    return width;
}

// The axis along which a view's units are neighbours, if it is long enough for tiles, or else -1.
static int tiled_axis(const lnr_view *view) {
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        if (view->strides[axis] == 1 && view->shape[axis] >= SHORTEST_TILED_SIDE) {
            return axis;
        }
    }
    return -1;
}

static lnr_status *transpose(const lnr_gpu_copies *copies, const lnr_view views[2], int down,
                             int across, copy_piece piece, lnr_memory source) {
    const int64_t *shape = views[TO].shape;
    transpose_sizes sizes = {
        .width = piece.width,
        .offset = piece.offset,
        .down = lnr_gpu_walk_axis(views, down),
        .across = lnr_gpu_walk_axis(views, across),
        .tiles_down = lnr_gpu_divisor(lnr_ceil_div(shape[down], COPY_TILE)),
        .tiles_across = lnr_gpu_divisor(lnr_ceil_div(shape[across], COPY_TILE)),
    };
    lnr_gpu_launch launch = copies->copier->transposed;
    launch.groups = (int64_t)sizes.tiles_down.value * sizes.tiles_across.value;
    for (int axis = views[TO].rank - 1; axis >= 0; axis--) {
        if (axis != down && axis != across) {
            sizes.stack[sizes.rank++] = lnr_gpu_walk_axis(views, axis);
            launch.groups *= shape[axis];
        }
    }
    return LNR_GPU_LAUNCH(copies->task, &launch, &sizes, copies->buffers[0], source);
}

lnr_status *lnr_gpu_copies_add(lnr_gpu_copies *copies, const lnr_view *to, int64_t offset,
                               const lnr_view *from, lnr_memory source) {
    if (lnr_view_count(to) == 0) {
        return NULL;
    }
    lnr_view views[] = {[TO] = *to, [FROM] = *from};
    lnr_views_coalesce(views, 2);
    int64_t offset_bytes = offset * (int64_t)lnr_dtype_size(to->dtype);
    copy_piece piece = {.width = widen(views, offset_bytes | source.offset)};
    piece.offset = (int)(offset_bytes / piece.width);
    piece.count = (int)lnr_view_count(&views[TO]);
    piece.rank = views[TO].rank;

    int down = tiled_axis(&views[FROM]), across = tiled_axis(&views[TO]);
    if (piece.width <= 4 && down >= 0 && across >= 0 && down != across) {
        return transpose(copies, views, down, across, piece, source);
    }
    copy_sizes *sizes = &copies->sizes;
    if (sizes->piece_count == COPY_PIECES || copies->axis_count + piece.rank > COPY_AXES) {
        LNR_TRY(lnr_gpu_copies_flush(copies));
    }
    piece.first_group = (int)copies->groups;
    piece.first_axis = copies->axis_count;
    lnr_gpu_walk(views, sizes->axes + piece.first_axis);
    copies->groups += lnr_ceil_div(piece.count, MOVE_GROUP);
    copies->axis_count += piece.rank;
    sizes->pieces[sizes->piece_count++] = piece;
    copies->buffers[sizes->piece_count] = source;
    return NULL;
}

lnr_status *lnr_gpu_copies_flush(lnr_gpu_copies *copies) {
    lnr_gpu_launch launch = copies->copier->pieces;
    launch.groups = copies->groups;
    LNR_TRY(lnr_gpu_issue(copies->task, &launch, copies->buffers, LNR_COUNT(copies->buffers),
                          &copies->sizes, sizeof copies->sizes));
    *copies = lnr_gpu_copies_to(copies->task, copies->copier, copies->buffers[0]);
    return NULL;
}

lnr_status *lnr_gpu_copy(const lnr_task *task, const lnr_gpu_copier *copier, const lnr_view *to,
                         const lnr_view *from) {
    lnr_gpu_copies copies = lnr_gpu_copies_to(task, copier, task->outputs[0]->memory);
    LNR_TRY(lnr_gpu_copies_add(&copies, to, 0, from, task->inputs[0]->memory));
    return lnr_gpu_copies_flush(&copies);
}
