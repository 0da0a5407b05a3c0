// Maximum and average pooling of images.

#include "backends/cpu/image.h"

typedef struct plan {
    lnr_image_window window;
    bool counts_padding;
} plan;

static lnr_status *resize(lnr_call *call) {
    plan *p = call->plan;
    *p = (plan){lnr_image_window_of(call), lnr_node_int(call->node, "count_include_pad") != 0};
    lnr_call_spread_over(call, lnr_view_count(call->outputs[0]),
                         (double)lnr_image_taps(&p->window));
    return NULL;
}

static void divide(const lnr_ukernels *ukernels, const plan *p, const lnr_stretch *stretch,
                   float *y) {
    const lnr_image_window *window = &p->window;
    int64_t rows = lnr_taps_inside(&window->deep, stretch->plane, p->counts_padding).count *
                   lnr_taps_inside(&window->down, stretch->row, p->counts_padding).count;
    for (int64_t i = 0; i < stretch->length; i++, y += window->channels) {
        lnr_tap_range columns =
            lnr_taps_inside(&window->across, stretch->column + i, p->counts_padding);
        float count = (float)(rows * columns.count);
        ukernels->binary(LNR_BINARY_DIV, (lnr_rows){y}, (lnr_rows){&count, 0, true}, y, 1,
                         window->channels);
    }
}

static void run_pixels(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const plan *p = call->plan;
    lnr_binary_kind kind = *(const lnr_binary_kind *)call->kernel->detail;
    for (lnr_stretch stretch; begin < end; begin += stretch.length) {
        stretch = lnr_image_stretch(&p->window, begin, end);
        lnr_image_sweeps all = lnr_image_sweeps_of(call, &p->window, &stretch);
        for (int64_t plane = 0; plane < all.planes; plane++) {
            lnr_sweep sweep = all.first;
            sweep.x += plane * all.plane_stride;
            sweep.accumulate = plane > 0;
            lnr_ukernels_of(call)->pool(&sweep, kind);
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
