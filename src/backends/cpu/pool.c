// Maximum and average pooling of images.

#include "backends/cpu/image.h"

enum { FOLDED_FLOATS = 6 << 10 };

typedef struct plan {
    lnr_image_window window;
    bool counts_padding;
    int64_t sharers; // The outputs whose columns are folded together, or 0 if each folds its own.
} plan;

static int64_t reach_of(int64_t kernel, int64_t dilation) {
    return (kernel - 1) * dilation + 1;
}

// Windows that overlap by half can share the folds of their columns.
static int64_t count_sharers(const lnr_image_window *window) {
    const lnr_window_axis *across = &window->across;
    if (window->down.kernel < 2 || across->kernel / 2 < across->stride) {
        return 0;
    }
    int64_t room = FOLDED_FLOATS / window->channels;
    int64_t sharers = (room - reach_of(across->kernel, across->dilation)) / across->stride + 1;
    return sharers > across->dilation ? sharers : 0;
}

static lnr_status *resize(lnr_call *call) {
    plan *p = call->plan;
    *p = (plan){lnr_image_window_of(call), lnr_node_int(call->node, "count_include_pad") != 0};
    p->sharers = count_sharers(&p->window);
    lnr_call_spread_over(call, lnr_view_count(call->outputs[0]),
                         (double)lnr_image_taps(&p->window));
    return NULL;
}

static void divide(const lnr_ukernels *ukernels, const plan *p, const lnr_stretch *stretch,
                   float *y) {
    const lnr_image_window *window = &p->window;
    int64_t rows = lnr_taps_inside(&window->deep, stretch->plane, p->counts_padding).count *
                   lnr_taps_inside(&window->down, stretch->row, p->counts_padding).count;
    const lnr_window_axis *across = &window->across;
    int64_t last_start =
        across->input + across->pad_begin - reach_of(across->kernel, across->dilation);
    for (int64_t i = 0, alike; i < stretch->length; i += alike) {
        int64_t at = stretch->column + i;
        float count = (float)(rows * lnr_taps_inside(across, at, p->counts_padding).count);
        bool is_inside =
            at * across->stride >= across->pad_begin && at * across->stride <= last_start;
        alike = is_inside ? lnr_min(last_start / across->stride - at + 1, stretch->length - i) : 1;
        float *sums = y + i * window->channels;
        ukernels->binary(LNR_BINARY_DIV, (lnr_rows){sums}, (lnr_rows){&count, 0, true}, sums, 1,
                         alike * window->channels);
    }
}

// Folds the sweep's rows into one, a piece at a time, and sweeps over that.
static void pool_separately(const lnr_ukernels *ukernels, const lnr_sweep *sweep,
                            lnr_binary_kind kind, int64_t sharers) {
    _Alignas(64) float folded[FOLDED_FLOATS];
    for (int64_t at = 0; at < sweep->output_width; at += sharers) {
        lnr_sweep piece = *sweep;
        piece.output_width = lnr_min(sharers, sweep->output_width - at);
        int64_t start = at * sweep->stride - sweep->pad, first = lnr_clamp(start, 0, sweep->width);
        int64_t end = start + (piece.output_width - 1) * sweep->stride +
                      reach_of(sweep->kernel, sweep->dilation);
        piece.x = folded;
        piece.rows = 1;
        piece.width = lnr_clamp(end, first, sweep->width) - first;
        piece.pad = first - start;
        piece.y += at * sweep->channels;
        ukernels->reduce_columns(kind, sweep->x + first * sweep->channels, folded, sweep->rows,
                                 piece.width * sweep->channels, sweep->row_stride, sweep->rows);
        ukernels->pool(&piece, kind);
    }
}

static void run_pixels(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const plan *p = call->plan;
    lnr_binary_kind kind = *(const lnr_binary_kind *)call->kernel->detail;
    for (lnr_stretch stretch; begin < end; begin += stretch.length) {
        stretch = lnr_image_stretch(&p->window, begin, end);
        lnr_image_sweeps all = lnr_image_sweeps_between(
            lnr_call_floats(call, 0), call->outputs[0]->data, &p->window, &stretch);
        for (int64_t plane = 0; plane < all.planes; plane++) {
            lnr_sweep sweep = all.first;
            sweep.x += plane * all.plane_stride;
            sweep.accumulate = plane > 0;
            if (p->sharers && sweep.rows > 1) {
                pool_separately(lnr_ukernels_of(call), &sweep, kind, p->sharers);
            } else {
                lnr_ukernels_of(call)->pool(&sweep, kind);
            }
        }
        if (kind == LNR_BINARY_ADD) {
            divide(lnr_ukernels_of(call), p, &stretch, all.first.y);
        }
    }
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    lnr_parallel_ranges(call->threads, lnr_image_pixels(&p->window), run_pixels, call);
    return NULL;
}

#define POOL(op_name, kind)                                                                        \
    {op_name,                                                                                      \
     LNR_FLOAT32_ONLY,                                                                             \
     run,                                                                                          \
     &(const lnr_binary_kind){kind},                                                               \
     "pool",                                                                                       \
     .accepts = lnr_node_takes_images,                                                             \
     .resize = resize,                                                                             \
     .plan_size = sizeof(plan)}

const lnr_kernel lnr_cpu_pool_kernels[] = {
    POOL("lanner.MaxPool", LNR_BINARY_MAX),
    POOL("lanner.AveragePool", LNR_BINARY_ADD),
    {0},
};
