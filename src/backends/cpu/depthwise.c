// Convolution in which each channel has one constant filter of its own.

#include <math.h>

#include "backends/cpu/epilogue.h"
#include "backends/cpu/image.h"

typedef struct plan {
    lnr_image_window window;
    lnr_epilogue epilogue;
} plan;

static bool accepts(const lnr_node *node) {
    lnr_view weights;
    return lnr_conv_weights_shape(node, &weights) && lnr_node_input(node, 1)->constant &&
           weights.shape[1] == 1 && weights.shape[0] == lnr_node_int(node, "group");
}

// From [channel][tap] to [tap][channel].
static lnr_status *prepare(lnr_preparation *preparation) {
    const lnr_view *weights = &lnr_node_input(preparation->node, 1)->constant->view;
    int64_t channels = weights->shape[0], taps = lnr_view_span(weights, 1, weights->rank);
    float *packed = LNR_ARENA_NEW(preparation->arena, float, (size_t)(channels * taps));
    if (!packed) {
        return lnr_out_of_memory();
    }
    lnr_cpu_of(preparation->backend)
        ->ukernels->transpose(weights->data, taps, packed, channels, channels, taps);
    preparation->prepared = packed;
    preparation->absorbed = 1U << 1;
    return NULL;
}

static lnr_status *resize(lnr_call *call) {
    plan *p = call->plan;
    *p = (plan){lnr_image_window_of(call), lnr_epilogue_of(call->node)};
    lnr_call_spread_over(call, lnr_view_count(call->outputs[0]),
                         (double)lnr_image_taps(&p->window));
    return NULL;
}

// Each plane of a volume takes the sums so far as its residual, and only the last is clamped.
static void convolve(const lnr_call *call, const plan *p, const lnr_stretch *stretch) {
    const lnr_ukernels *ukernels = lnr_ukernels_of(call);
    lnr_image_sweeps all = lnr_image_sweeps_of(call, &p->window, stretch);
    const float *bias = lnr_call_floats(call, LNR_BIAS_INPUT);
    const float *residual =
        lnr_floats_at(lnr_call_floats(call, LNR_RESIDUAL_INPUT), stretch->offset);
    for (int64_t plane = 0; plane < all.planes; plane++) {
        lnr_sweep sweep = all.first;
        sweep.x += plane * all.plane_stride;
        int64_t tap = all.first_tap + plane * p->window.down.kernel * sweep.kernel;
        lnr_finish finish = plane + 1 < all.planes
                                ? (lnr_finish){1, -INFINITY, INFINITY, NULL, residual}
                                : lnr_epilogue_finish(&p->epilogue, bias, residual);
        ukernels->depthwise(&sweep, (const float *)call->prepared + tap * sweep.channels, &finish);
        residual = sweep.y;
    }
    int64_t count = stretch->length * p->window.channels;
    lnr_epilogue_activate(ukernels, &p->epilogue, all.first.y, 1, count, count);
}

static void run_pixels(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const plan *p = call->plan;
    for (lnr_stretch stretch; begin < end; begin += stretch.length) {
        stretch = lnr_image_stretch(&p->window, begin, end);
        convolve(call, p, &stretch);
    }
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    lnr_parallel_ranges(call->threads, lnr_image_pixels(&p->window), run_pixels, call);
    return NULL;
}

const lnr_kernel lnr_cpu_depthwise_kernels[] = {
    {"lanner.Conv", LNR_FLOAT32_ONLY, run, .name = "conv depthwise", .accepts = accepts,
     .prepare = prepare, .resize = resize, .plan_size = sizeof(plan)},
    {0},
};
