// Decides how many threads a piece of work deserves, and cuts it up for them.

#include "backends/cpu/work.h"

#include "base/memory.h"

// Handing work to another core, and fetching its results back, costs a few thousand cycles.
#define CYCLES_PER_THREAD 12000.0

void lnr_call_spread(lnr_call *call, double cycles) {
    double affordable = cycles / CYCLES_PER_THREAD;
    if (affordable < call->threads) {
        call->threads = (int)lnr_max((int64_t)affordable, 1);
    }
}

void lnr_call_spread_over(lnr_call *call, int64_t count, double cost) {
    lnr_call_spread(call, (double)count * cost / lnr_ukernels_of(call)->lanes);
}

int64_t lnr_call_reserve(lnr_call *call, int64_t count) {
    int64_t offset = call->scratch_size / (int64_t)sizeof(float);
    // More than any machine has, so the run fails for want of memory before an offset can overflow.
    int64_t bytes = lnr_min(count, LNR_MAX_TENSOR_BYTES << 8) * (int64_t)sizeof(float);
    call->scratch_size += lnr_round_up(bytes, LNR_ALIGNMENT);
    return offset;
}

typedef struct ranges {
    lnr_range_task *task;
    const void *job;
    int64_t count, pieces;
} ranges;

static void run_range(const void *job, int64_t index, int worker) {
    (void)worker;
    const ranges *all = job;
    all->task(all->job, all->count * index / all->pieces, all->count * (index + 1) / all->pieces);
}

void lnr_parallel_ranges(int threads, int64_t count, lnr_range_task *task, const void *job) {
    if (threads == 1) {
        task(job, 0, count);
        return;
    }
    ranges all = {task, job, count, lnr_min(count, (int64_t)threads * LNR_TASKS_PER_THREAD)};
    lnr_parallel_for(threads, all.pieces, run_range, &all);
}

typedef struct blocks {
    const lnr_view *views;
    int count;
    lnr_block_task *task;
    const void *job;
} blocks;

// A range of elements is part of a row, then whole rows plane by plane, then part of a row.
static void run_blocks(const void *job, int64_t begin, int64_t end) {
    const blocks *all = job;
    int last = all->views[0].rank - 1;
    int64_t width = all->views[0].shape[last], height = last ? all->views[0].shape[last - 1] : 1;
    while (begin < end) {
        int64_t row = begin / width, column = begin % width;
        lnr_block block; // Not cleared: most of it is for views that there seldom are.
        block.rows = 1;
        block.columns = lnr_min(width - column, end - begin);
        if (block.columns == width) {
            block.rows = lnr_min((end - begin) / width, height - row % height);
        }
        for (int i = 0; i < all->count; i++) {
            const lnr_view *view = &all->views[i];
            int64_t offset = lnr_view_offset(view, last, row) + column * view->strides[last];
            block.data[i] = (char *)view->data + offset * (int64_t)lnr_dtype_size(view->dtype);
            block.row_strides[i] = last ? view->strides[last - 1] : 0;
            block.column_strides[i] = view->strides[last];
        }
        all->task(all->job, &block);
        begin += block.rows * block.columns;
    }
}

void lnr_parallel_blocks(int threads, const lnr_view *views, int count, lnr_block_task *task,
                         const void *job) {
    blocks all = {views, count, task, job};
    lnr_parallel_ranges(threads, lnr_view_count(views), run_blocks, &all);
}

void lnr_parallel_broadcast(const lnr_call *call, const lnr_view *const *inputs, int count,
                            lnr_block_task *task) {
    lnr_view views[LNR_MAX_WALKED];
    views[0] = *call->outputs[0];
    for (int i = 0; i < count; i++) {
        views[i + 1] = lnr_view_broadcast(inputs[i], views);
    }
    lnr_views_coalesce(views, count + 1);
    lnr_parallel_blocks(call->threads, views, count + 1, task, call);
}
