// Operators that only move elements, of any type: the views that could not stay views, Concat,
// and the moves between depth and space.

#include "backends/cpu/move.h"

#include "ops/arrangement.h"

// A tile of a transposition, whose reads and writes both stay in the level 1 cache.
enum { TILE = 64, BAND_BYTES = 8 << 10 };

// Below these lengths, a row costs more to start than to copy, or than to fill one by one.
enum { SHORT_ROW = 8, SHORT_FILL = 32 };

void lnr_repeat(void *to, int64_t size, const void *pattern, int64_t pattern_size) {
    enum { CACHED = 1 << 12 };
    memmove(to, pattern, (size_t)pattern_size);
    for (int64_t done = pattern_size, piece = 0; done < size; done += piece) {
        piece = piece < CACHED ? done : piece;
        memcpy((char *)to + done, to, (size_t)lnr_min(piece, size - done));
    }
}

void lnr_fill(void *to, const void *element, int64_t count, int64_t size) {
    int64_t first = lnr_min(count, SHORT_FILL);
    lnr_copy_row(to, 1, element, 0, first, size);
    if (count > first) {
        lnr_repeat(to, count * size, to, first * size);
    }
}

// Goes down the columns, a few rows at a time so that they stay in the cache.
static void copy_narrow_block(const lnr_block *block, int64_t size) {
    const int64_t *down = block->row_strides, *across = block->column_strides;
    for (int64_t row = 0; row < block->rows; row += TILE) {
        for (int64_t column = 0; column < block->columns; column++) {
            lnr_copy_row((char *)block->data[0] + (row * down[0] + column * across[0]) * size,
                         down[0],
                         (char *)block->data[1] + (row * down[1] + column * across[1]) * size,
                         down[1], lnr_min(TILE, block->rows - row), size);
        }
    }
}

static void copy_block(const void *job, const lnr_block *block) {
    int64_t size = *(const int64_t *)job;
    const int64_t *across = block->column_strides;
    if (block->columns < SHORT_ROW && block->rows > block->columns) {
        copy_narrow_block(block, size);
        return;
    }
    bool fills = across[0] == 1 && across[1] == 0;
    for (int64_t row = 0; row < block->rows; row++) {
        char *to = (char *)block->data[0] + row * block->row_strides[0] * size;
        const char *from = (char *)block->data[1] + row * block->row_strides[1] * size;
        if (fills) {
            lnr_fill(to, from, block->columns, size);
        } else {
            lnr_copy_row(to, across[0], from, across[1], block->columns, size);
        }
    }
}

// `to` is dense along its last axis, and `from` along the one before.
typedef struct transposition {
    const lnr_ukernels *ukernels;
    lnr_view to, from;
    int64_t band, bands; // The rows of `to` in one piece of work, and the pieces in one matrix.
} transposition;

static void transpose_bands(const void *job, int64_t begin, int64_t end) {
    const transposition *t = job;
    int outer = t->to.rank - 2;
    int64_t rows = t->to.shape[outer], columns = t->to.shape[outer + 1];
    int64_t to_stride = t->to.strides[outer], from_stride = t->from.strides[outer + 1];
    int64_t step = TILE * lnr_max(TILE / rows, 1);
    for (int64_t index = begin; index < end; index++) {
        int64_t matrix = index / t->bands, row = index % t->bands * t->band;
        float *to = (float *)t->to.data + lnr_view_offset(&t->to, outer, matrix) + row * to_stride;
        const float *from = (float *)t->from.data + lnr_view_offset(&t->from, outer, matrix) + row;
        for (int64_t column = 0; column < columns; column += step) {
            t->ukernels->transpose(from + column * from_stride, from_stride, to + column, to_stride,
                                   lnr_min(step, columns - column), lnr_min(t->band, rows - row));
        }
    }
}

static bool transpose(const lnr_call *call, const lnr_view *to, const lnr_view *from) {
    int last = to->rank - 1, dense_axis = last;
    while (dense_axis >= 0 && from->strides[dense_axis] != 1) {
        dense_axis--;
    }
    if (lnr_dtype_size(to->dtype) != sizeof(float) || to->strides[last] != 1 || dense_axis < 0 ||
        dense_axis == last) {
        return false;
    }
    transposition job = {lnr_ukernels_of(call), lnr_view_move_axis(to, dense_axis, last - 1),
                         lnr_view_move_axis(from, dense_axis, last - 1),
                         TILE * lnr_max(TILE / to->shape[last], 1)};
    job.bands = lnr_ceil_div(to->shape[dense_axis], job.band);
    lnr_parallel_ranges(call->threads, lnr_view_span(&job.to, 0, last - 1) * job.bands,
                        transpose_bands, &job);
    return true;
}

void lnr_cpu_copy(const lnr_call *call, const lnr_view *to, const lnr_view *from) {
    if (lnr_view_count(to) == 0) {
        return;
    }
    lnr_view views[] = {*to, *from};
    lnr_views_coalesce(views, 2);
    if (!transpose(call, &views[0], &views[1])) {
        int64_t size = (int64_t)lnr_dtype_size(to->dtype);
        lnr_parallel_blocks(call->threads, views, 2, copy_block, &size);
    }
}

lnr_status *lnr_resize_copy(lnr_call *call) {
    enum { BYTES_PER_CYCLE = 8 };
    lnr_call_spread(call, (double)lnr_view_bytes(call->outputs[0]) / BYTES_PER_CYCLE);
    return NULL;
}

static lnr_status *run_move(const lnr_call *call) {
    for (int i = 0; i < call->node->output_count; i++) {
        if (call->outputs[i]) {
            int64_t offset;
            lnr_view source = lnr_call_source(call, i, &offset);
            lnr_cpu_copy(call, call->outputs[i], &source);
        }
    }
    return NULL;
}

static lnr_status *run_blocks(const lnr_call *call) {
    lnr_view from = *call->inputs[0], to = *call->outputs[0];
    lnr_blocks_align(call->node, &to, &from);
    lnr_cpu_copy(call, &to, &from);
    return NULL;
}

static int axis_of(const lnr_call *call) {
    return lnr_axis(lnr_node_int(call->node, "axis"), call->outputs[0]->rank);
}

// A row is all that lies from the axis on. A few are finished at a time, so that the result passes
// through the cache once, and not once for each input.
static void join_rows(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const lnr_view *y = call->outputs[0];
    int axis = axis_of(call);
    int64_t slice = lnr_view_span(y, axis + 1, y->rank) * (int64_t)lnr_dtype_size(y->dtype);
    int64_t stride = y->shape[axis] * slice, band = lnr_max(BAND_BYTES / stride, 1);
    for (; begin < end; begin += band) {
        char *to = y->data;
        for (int i = 0; i < call->node->input_count; i++) {
            const char *from = call->inputs[i]->data;
            int64_t size = call->inputs[i]->shape[axis] * slice;
            for (int64_t row = begin; row < lnr_min(begin + band, end); row++) {
                memcpy(to + row * stride, from + row * size, (size_t)size);
            }
            to += size;
        }
    }
}

static bool joins_dense_rows(const lnr_call *call, int64_t rows) {
    bool joins = rows >= TILE && lnr_view_is_dense(call->outputs[0]);
    for (int i = 0; joins && i < call->node->input_count; i++) {
        joins = lnr_view_is_dense(call->inputs[i]) &&
                call->inputs[i]->data != call->outputs[0]->data &&
                lnr_view_count(call->inputs[i]) >= rows * SHORT_ROW;
    }
    return joins;
}

static lnr_status *run_concat(const lnr_call *call) {
    lnr_view part = *call->outputs[0];
    int axis = axis_of(call);
    int64_t rows = lnr_view_span(&part, 0, axis);
    if (joins_dense_rows(call, rows)) {
        lnr_parallel_ranges(call->threads, rows, join_rows, call);
        return NULL;
    }
    int64_t step = part.strides[axis] * (int64_t)lnr_dtype_size(part.dtype);
    for (int i = 0; i < call->node->input_count; i++) {
        if (lnr_view_count(call->inputs[i]) > 0) {
            part.shape[axis] = call->inputs[i]->shape[axis];
            if (call->inputs[i]->data != part.data) {
                lnr_cpu_copy(call, &part, call->inputs[i]);
            }
            part.data = (char *)part.data + part.shape[axis] * step;
        }
    }
    return NULL;
}

const lnr_kernel lnr_cpu_move_kernels[] = {
    {NULL, LNR_ANY_DTYPE, run_move, .name = "copy", .accepts = lnr_node_only_moves,
     .resize = lnr_resize_copy, .strides = {LNR_ANY_STRIDES}},
    {"Concat", LNR_ANY_DTYPE, run_concat, .name = "copy", .resize = lnr_resize_copy,
     .strides = {LNR_ANY_STRIDES, LNR_ANY_STRIDES, LNR_ANY_STRIDES, LNR_ANY_STRIDES},
     .lodges = true},
    {"DepthToSpace", LNR_ANY_DTYPE, run_blocks, .name = "copy", .resize = lnr_resize_copy},
    {"SpaceToDepth", LNR_ANY_DTYPE, run_blocks, .name = "copy", .resize = lnr_resize_copy},
    {0},
};
