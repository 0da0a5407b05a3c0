// Takes a depthwise convolution through its output, one stretch of a row at a time.

#include "backends/cpu/depthwise.h"

#include <math.h>

typedef struct plan {
    lnr_image_window window;
    lnr_epilogue epilogue;
} plan;

static bool accepts(const lnr_node *node) {
    lnr_view weights;
    return lnr_conv_weights_shape(node, &weights) && lnr_node_input(node, 1)->constant &&
           weights.dtype == LNR_FLOAT32 && weights.shape[1] == 1 &&
           weights.shape[0] == lnr_node_int(node, "group");
}

// From [channel][tap] to [tap][channel].
lnr_status *lnr_depthwise_prepare(lnr_preparation *preparation) {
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
void lnr_depthwise_sweep(const lnr_depthwise *layer, const lnr_image_sweeps *sweeps,
                         int64_t offset) {
    const float *residual = lnr_floats_at(layer->residual, offset);
    for (int64_t plane = 0; plane < sweeps->planes; plane++) {
        lnr_sweep sweep = sweeps->first;
        sweep.x += plane * sweeps->plane_stride;
        int64_t tap = sweeps->first_tap + plane * layer->window->down.kernel * sweep.kernel;
        lnr_finish finish = plane + 1 < sweeps->planes
                                ? (lnr_finish){1, -INFINITY, INFINITY, NULL, residual}
                                : lnr_epilogue_finish(layer->epilogue, layer->bias, residual);
        layer->ukernels->depthwise(&sweep, layer->weights + tap * sweep.channels, &finish);
        residual = sweep.y;
    }
    int64_t count = sweeps->first.output_width * sweeps->first.channels;
    lnr_epilogue_activate(layer->ukernels, layer->epilogue, sweeps->first.y, 1, count, count);
}

static void run_pixels(const void *job, int64_t begin, int64_t end) {
    const lnr_depthwise *layer = job;
    for (lnr_stretch stretch; begin < end; begin += stretch.length) {
        stretch = lnr_image_stretch(layer->window, begin, end);
        lnr_image_sweeps sweeps =
            lnr_image_sweeps_between(layer->x, layer->y, layer->window, &stretch);
        lnr_depthwise_sweep(layer, &sweeps, stretch.offset);
    }
}

void lnr_depthwise_run(const lnr_depthwise *layer, int threads) {
    lnr_parallel_ranges(threads, lnr_image_pixels(layer->window), run_pixels, layer);
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    lnr_depthwise layer = {lnr_ukernels_of(call),
                           &p->window,
                           &p->epilogue,
                           call->prepared,
                           lnr_call_floats(call, LNR_BIAS_INPUT),
                           lnr_call_floats(call, LNR_RESIDUAL_INPUT),
                           lnr_call_floats(call, 0),
                           call->outputs[0]->data};
    lnr_depthwise_run(&layer, call->threads);
    return NULL;
}

const lnr_kernel lnr_cpu_depthwise_kernels[] = {
    {"lanner.Conv", LNR_FLOAT32_ONLY, run, .name = "conv depthwise", .accepts = accepts,
     .prepare = lnr_depthwise_prepare, .resize = resize, .flushes = true,
     .plan_size = sizeof(plan)},
    {0},
};
