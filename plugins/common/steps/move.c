// Copies of views, which serve Transpose, Slice, Split and Expand; and Concat, Pad and Gather.

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "steps.h"

tensor add_transpose(lnr_task *task, tensor x, const int *axes) {
    step call = {TRANSPOSE, .x = {x}, .axis_count = x.dims.rank};
    shape turned = x.dims;
    for (int axis = 0; axis < turned.rank; axis++) {
        turned.sizes[axis] = x.dims.sizes[call.axes[axis] = axes[axis]];
    }
    call.y = dense(x.dtype, turned);
    return add_step(task, call);
}

tensor add_expand(lnr_task *task, tensor x, shape dims) {
    if (count_of(x.dims) == count_of(dims)) {
        return reshape(x, dims);
    }
    shape both[] = {dims, x.dims};
    collapse(both, 2);
    return reshape(add_step(task, (step){EXPAND, dense(x.dtype, both[0]), {reshape(x, both[1])}}),
                   dims);
}

// The part of a tensor that has `size` positions from `begin` on one axis.
static tensor slice(tensor x, int axis, int64_t begin, int64_t size) {
    x.where.memory.offset += begin * x.strides[axis] * element_size(x.dtype);
    x.dims.sizes[axis] = size;
    return x;
}

// Views -------------------------------------------------------------------------------------------

// Without the axes of size 1, and with neighbours merged where their strides allow.
static tensor view_of(const lnr_operand *operand) {
    tensor view = {INPUT(0), operand->dtype};
    for (int axis = 0; axis < operand->rank; axis++) {
        int64_t size = operand->shape[axis], stride = operand->strides[axis];
        int last = view.dims.rank - 1;
        if (size > 1 && last >= 0 && view.strides[last] == size * stride) {
            view.dims.sizes[last] *= size;
            view.strides[last] = stride;
        } else if (size > 1) {
            view.dims.sizes[view.dims.rank] = size;
            view.strides[view.dims.rank++] = stride;
        }
    }
    return view.dims.rank ? view : reshape(view, SHAPE(1));
}

// Makes a view with positive strides dense. If it has no gaps, that is at most a transpose.
static tensor add_compaction(lnr_task *task, tensor view) {
    int axes[MOST_AXES] = {0};
    shape stored = view.dims;
    bool has_gaps = false, is_in_order = true;
    for (int axis = 0; axis < view.dims.rank; axis++) {
        for (int other = 0; other < view.dims.rank; other++) {
            int64_t longer = view.strides[other] - view.strides[axis];
            axes[axis] += longer > 0 || (longer == 0 && other < axis);
        }
        stored.sizes[axes[axis]] = view.dims.sizes[axis];
        is_in_order &= axes[axis] == axis;
    }
    tensor source = reshape(view, stored);
    for (int axis = 0; axis < view.dims.rank; axis++) {
        has_gaps |= view.dims.sizes[axis] > 1 && source.strides[axes[axis]] != view.strides[axis];
    }
    return has_gaps      ? add_step(task, (step){COPY, dense(view.dtype, view.dims), {view}})
           : is_in_order ? source
                         : add_transpose(task, source, axes);
}

// The libraries document only positive strides. So each element is first taken once and in the
// order of memory, and the result is then turned round and stretched.
static lnr_status *resize_copy(lnr_task *task) {
    tensor view = view_of(task->inputs[0]);
    shape whole = view.dims;
    step flip = {FLIP};
    for (int axis = 0; axis < whole.rank; axis++) {
        if (view.strides[axis] < 0) {
            view = slice(view, axis, whole.sizes[axis] - 1, whole.sizes[axis]);
            view.strides[axis] *= -1;
            flip.axes[flip.axis_count++] = axis;
        } else if (view.strides[axis] == 0) {
            view.dims.sizes[axis] = view.strides[axis] = 1;
        }
    }
    tensor y = flip.x[0] = add_compaction(task, view);
    flip.y = dense(y.dtype, y.dims);
    return finish(task, add_expand(task, flip.axis_count ? add_step(task, flip) : y, whole));
}

// Concat and Pad ----------------------------------------------------------------------------------

static lnr_status *resize_concat(lnr_task *task) {
    int axis = axis_of(task);
    tensor y = output(task);
    y = reshape(y, cut(y.dims, axis, axis + 1));
    for (int64_t i = 0, begin = 0; i < task->input_count; i++) {
        tensor x = input(task, (int)i);
        x = reshape(x, cut(x.dims, axis, axis + 1));
        if (x.dims.sizes[1] > 0) {
            add_step(task, (step){COPY, slice(y, 1, begin, x.dims.sizes[1]), {x}});
        }
        begin += x.dims.sizes[1];
    }
    return finish(task, y);
}

static int64_t integer_at(const lnr_operand *list, int64_t index) {
    return list->dtype == LNR_INT32 ? ((const int32_t *)list->host)[index]
                                    : ((const int64_t *)list->host)[index];
}

static const char *refuse_pad(const lnr_task *task) {
    return strcmp(attribute(task, "mode")->string, "constant") != 0 || task->inputs[0]->rank == 0
               ? "it pads only axes, and with a constant"
               : refuse_first(task);
}

static lnr_status *resize_pad(lnr_task *task) {
    enum { X, PADS, VALUE, AXES };
    const lnr_operand *pads = task->inputs[PADS], *axes = task->inputs[AXES];
    tensor x = input(task, X), y = output(task), inside = y;
    shape flat = SHAPE(count_of(y.dims));
    if (task->inputs[VALUE]) {
        add_step(task, (step){EXPAND, reshape(y, flat), {reshape(input(task, VALUE), SHAPE(1))}});
    } else {
        add_fill(task, y, 0);
    }
    for (int64_t i = 0; i < pads->shape[0] / 2; i++) {
        int axis = (int)((axes ? integer_at(axes, i) + x.dims.rank : i) % x.dims.rank);
        int64_t before = integer_at(pads, i), skipped = before < 0 ? -before : 0;
        int64_t left = x.dims.sizes[axis] - skipped, room = y.dims.sizes[axis] - (before + skipped);
        int64_t size = left < room ? left : room;
        if (size <= 0) {
            return finish(task, y);
        }
        x = slice(x, axis, skipped, size);
        inside = slice(inside, axis, before + skipped, size);
    }
    add_step(task, (step){COPY, inside, {x}});
    return finish(task, y);
}

// Gather ------------------------------------------------------------------------------------------

// Neither library counts a negative index from the end, or reports one that is out of range.
static const char *refuse_gather(const lnr_task *task) {
    const char *refusal = refuse_first(task);
    int64_t size = refusal ? 0 : task->inputs[0]->shape[axis_of(task)];
    return refusal || (task->inputs[1]->is_constant && size >= 0 && size <= INT32_MAX)
               ? refusal
               : "its indices cannot be checked at load";
}

static lnr_status *store_positions(lnr_task *task, int32_t *positions, int64_t count) {
    int64_t size = task->inputs[0]->shape[axis_of(task)];
    for (int64_t i = 0; i < count; i++) {
        int64_t index = integer_at(task->inputs[1], i);
        if (index < -size || index >= size) {
            return task->engine->fail(LNR_INVALID_GRAPH,
                                      "index %" PRId64 " is out of range for an axis of %" PRId64,
                                      index, size);
        }
        positions[i] = (int32_t)(index < 0 ? index + size : index);
    }
    return task->engine->store(task, positions, count * (int64_t)sizeof *positions, task->prepared);
}

static lnr_status *prepare_gather(lnr_task *task) {
    int64_t count = span(task->inputs[1], 0, task->inputs[1]->rank);
    if (count == 0) {
        return NULL;
    }
    task->absorbed = 1 << 1;
    task->prepared = malloc(sizeof(lnr_memory));
    int32_t *positions = task->prepared ? malloc((size_t)count * sizeof *positions) : NULL;
    lnr_status *status = positions ? store_positions(task, positions, count)
                                   : task->engine->fail(LNR_OUT_OF_MEMORY, "out of memory");
    free(positions);
    return status;
}

static lnr_status *resize_gather(lnr_task *task) {
    tensor x = input(task, 0);
    tensor positions = dense(LNR_INT32, SHAPE(span(task->inputs[1], 0, task->inputs[1]->rank)));
    positions.where = (place){IN_STORE, .memory = *(const lnr_memory *)task->prepared};
    x = reshape(x, cut(x.dims, axis_of(task), axis_of(task) + 1));
    shape picked = SHAPE(x.dims.sizes[0], positions.dims.sizes[0], x.dims.sizes[2]);
    return finish(task, add_step(task, (step){GATHER, dense(x.dtype, picked), {x, positions}}));
}

const lnr_device_kernel move_kernels[] = {
    {KERNEL("lanner.Copy", refuse_first, resize_copy, COPY,
            NEEDS(TRANSPOSE) | NEEDS(FLIP) | NEEDS(EXPAND)),
     .strided = 1 << 0},
    {KERNEL("Concat", refuse_all, resize_concat, COPY)},
    {KERNEL("Pad", refuse_pad, resize_pad, COPY, NEEDS(FILL) | NEEDS(EXPAND))},
    {KERNEL("Gather", refuse_gather, resize_gather, GATHER), .prepare = prepare_gather,
     .release = free},
    {0},
};
