// Convolutions, summed in double with the channels last. For 8-bit integers that is exact.
//
// A transposed convolution visits the same pairs of positions as a plain one, and sends the
// products the other way.

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "backends/reference/rescale.h"
#include "backends/reference/taps.h"
#include "base/memory.h"
#include "ops/operand.h"
#include "ops/separable.h"

typedef struct convolution {
    bool transposed;
    lnr_window window;                      // Of the plain convolution that visits the same pairs.
    const lnr_view *bias, *x_zero, *w_zero; // NULL where absent.
    lnr_view x, y;                          // [batch, positions..., channels]
    lnr_view w; // [taps, groups, input channels in a group, output channels in a group]
} convolution;

static lnr_view channels_last(const lnr_node *node, const lnr_view *view) {
    return lnr_view_move_axis(view, lnr_window_channel_axis(node, view->rank), view->rank - 1);
}

static convolution convolution_of(const lnr_call *call) {
    const lnr_view *w = call->inputs[1];
    convolution conv = {
        .transposed = lnr_window_is_transposed(call->node),
        .window = lnr_window_of(call->node, call->inputs[0], w, call->outputs[0]),
        .x = channels_last(call->node, call->inputs[0]),
        .y = channels_last(call->node, call->outputs[0]),
    };
    if (lnr_node_is(call->node, "ConvInteger")) {
        conv.x_zero = call->inputs[LNR_FIRST_ZERO_POINT];
        conv.w_zero = call->inputs[LNR_SECOND_ZERO_POINT];
    } else if (lnr_is_integer_layer(call->node)) {
        conv.x_zero = call->inputs[LNR_X_ZERO_INPUT];
        conv.w_zero = call->inputs[LNR_W_ZERO_INPUT];
    } else {
        conv.bias = call->inputs[LNR_BIAS_INPUT];
    }
    int64_t groups = lnr_node_int(call->node, "group");
    int64_t shape[] = {groups, w->shape[0] / groups, w->shape[1], lnr_view_span(w, 2, w->rank)};
    conv.w = lnr_lane_reshape(w, 4, shape);
    conv.w = lnr_view_move_axis(&conv.w, 3, 0);
    if (!conv.transposed) {
        conv.w = lnr_view_move_axis(&conv.w, 2, 3);
        return conv;
    }
    for (int i = 0; i < conv.window.rank; i++) {
        lnr_window_axis *axis = &conv.window.axes[i];
        axis->input = conv.y.shape[1 + i];
        axis->output = conv.x.shape[1 + i];
    }
    return conv;
}

// Adds what the channels at one input position give, through one tap, to one output position.
static void mix_channels(const convolution *conv, const double *restrict x,
                         const double *restrict w, double *restrict sums) {
    int64_t groups = conv->w.shape[1], inputs = conv->w.shape[2], outputs = conv->w.shape[3];
    for (int64_t group = 0; group < groups; group++, sums += outputs) {
        for (int64_t input = 0; input < inputs; input++, x++, w += outputs) {
            for (int64_t output = 0; output < outputs; output++) {
                sums[output] += *x * w[output];
            }
        }
    }
}

static void convolve_image(const convolution *conv, const double *x, const double *w,
                           double *sums) {
    int last = conv->x.rank - 1;
    int64_t inputs = conv->x.shape[last], outputs = conv->y.shape[last];
    int64_t tap_size = lnr_view_span(&conv->w, 1, 4);
    int64_t placings = lnr_view_span(conv->transposed ? &conv->x : &conv->y, 1, last);
    for (int64_t placing = 0; placing < placings && inputs > 0; placing++) {
        lnr_taps taps;
        for (lnr_taps_begin(&taps, &conv->window, placing); taps.left > 0; lnr_taps_next(&taps)) {
            int64_t from = conv->transposed ? placing : taps.position;
            int64_t to = conv->transposed ? taps.position : placing;
            mix_channels(conv, x + from * inputs, w + taps.tap * tap_size, sums + to * outputs);
        }
    }
}

static void start_from_bias(const lnr_view *bias, int64_t channels, double *sums, int64_t count) {
    for (int64_t i = 0; i < channels; i++) {
        sums[i] = bias ? lnr_load_float(bias->dtype, bias->data, i) : 0;
    }
    for (int64_t i = channels; i < count; i++) {
        sums[i] = sums[i - channels];
    }
}

static double zero_point_at(const lnr_view *zero, int64_t channel) {
    return lnr_load_float(zero->dtype, zero->data, lnr_view_count(zero) > 1 ? channel : 0);
}

static void shift_weights(const convolution *conv, const lnr_view *zero, double *w) {
    int64_t groups = conv->w.shape[1], inputs = conv->w.shape[2], outputs = conv->w.shape[3];
    for (int64_t i = 0, count = lnr_view_count(&conv->w); zero && i < count; i++) {
        int64_t group = i / (inputs * outputs) % groups;
        w[i] -= zero_point_at(zero, group * outputs + i % outputs);
    }
}

static void shift_image(const lnr_view *zero, double *x, int64_t count) {
    for (int64_t i = 0; zero && i < count; i++) {
        x[i] -= zero_point_at(zero, 0);
    }
}

// The residual has its channels last, so it is in the order of the sums.
static void finish_fused(lnr_activation activation, const lnr_view *residual, int64_t image,
                         double *sums, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (residual) {
            sums[i] += lnr_load_float(residual->dtype, residual->data, image * count + i);
        }
        sums[i] = lnr_reference_activate(activation, sums[i]);
    }
}

static void rescale_image(const lnr_call *call, int64_t image, const double *sums, int64_t count) {
    lnr_rescaler rescaler = lnr_rescaler_of(call);
    for (int64_t i = 0; i < count; i++) {
        lnr_rescale(&rescaler, image * count + i, (uint64_t)(int64_t)sums[i]);
    }
}

static lnr_status *run_conv(const lnr_call *call) {
    convolution conv = convolution_of(call);
    int rank = conv.x.rank;
    int64_t x_count = lnr_view_span(&conv.x, 1, rank), y_count = lnr_view_span(&conv.y, 1, rank);
    double *x = lnr_lane_allocate(x_count + y_count + lnr_view_count(&conv.w));
    if (!x) {
        return lnr_out_of_memory();
    }
    double *sums = x + x_count, *w = sums + y_count;
    lnr_lane_load(&conv.w, 0, 0, w);
    shift_weights(&conv, conv.w_zero, w);
    for (int64_t image = 0; image < conv.x.shape[0]; image++) {
        lnr_lane_load(&conv.x, 1, image, x);
        shift_image(conv.x_zero, x, x_count);
        start_from_bias(conv.bias, conv.y.shape[rank - 1], sums, y_count);
        convolve_image(&conv, x, w, sums);
        if (lnr_is_integer_layer(call->node)) {
            rescale_image(call, image, sums, y_count);
            continue;
        }
        if (lnr_node_attribute(call->node, "activation")) {
            finish_fused(lnr_fused_activation(call->node), call->inputs[LNR_RESIDUAL_INPUT], image,
                         sums, y_count);
        }
        lnr_lane_store(&conv.y, 1, image, sums);
    }
    lnr_free(x);
    return NULL;
}

// Gives the layer's results, which are `x` itself if the node lacks it.
static const double *mix_pixels(const lnr_call *call, lnr_pointwise layer, int64_t image,
                                int64_t pixels, const double *x, double *sums) {
    const lnr_view *w = call->inputs[layer];
    if (!w) {
        return x;
    }
    int64_t outputs = w->shape[0], inputs = w->shape[1], count = pixels * outputs;
    if (count > 0) {
        start_from_bias(call->inputs[layer + 1], outputs, sums, count);
    }
    for (int64_t i = 0; i < count; i++) {
        for (int64_t input = 0; input < inputs; input++) {
            sums[i] += x[i / outputs * inputs + input] *
                       lnr_load_float(w->dtype, w->data, i % outputs * inputs + input);
        }
    }
    finish_fused(lnr_pointwise_activation(call->node, layer),
                 layer == LNR_PROJECTION ? call->inputs[LNR_RESIDUAL_INPUT] : NULL, image, sums,
                 count);
    return sums;
}

static lnr_status *run_separable(const lnr_call *call) {
    const lnr_view *input = call->inputs[0], *output = call->outputs[0];
    convolution conv = convolution_of(call);
    int64_t channels = conv.x.shape[3] = conv.y.shape[3] = conv.w.shape[1];
    int64_t before = lnr_view_span(input, 1, 3), after = lnr_view_span(output, 1, 3);
    int64_t x_count = before * input->shape[3], y_count = after * output->shape[3];
    double *x = lnr_lane_allocate(x_count + (before + after) * channels + y_count +
                                  lnr_view_count(&conv.w));
    if (!x) {
        return lnr_out_of_memory();
    }
    double *expanded = x + x_count, *sums = expanded + before * channels;
    double *y = sums + after * channels, *w = y + y_count;
    lnr_lane_load(&conv.w, 0, 0, w);
    for (int64_t image = 0; image < input->shape[0]; image++) {
        lnr_lane_load(input, 1, image, x);
        start_from_bias(conv.bias, channels, sums, after * channels);
        convolve_image(&conv, mix_pixels(call, LNR_EXPANSION, image, before, x, expanded), w, sums);
        finish_fused(lnr_fused_activation(call->node), NULL, image, sums, after * channels);
        lnr_lane_store(output, 1, image, mix_pixels(call, LNR_PROJECTION, image, after, sums, y));
    }
    lnr_free(x);
    return NULL;
}

const lnr_kernel lnr_reference_conv_kernels[] = {
    {"Conv", LNR_FLOATS, run_conv},
    {"ConvTranspose", LNR_FLOATS, run_conv},
    {"ConvInteger", LNR_ONLY(LNR_INT32), run_conv},
    {"lanner.Conv", LNR_FLOATS, run_conv},
    {"lanner.IntegerConv", LNR_NUMBERS, run_conv},
    {"lanner.ConvTranspose", LNR_FLOATS, run_conv},
    {"lanner.SeparableConv", LNR_ONLY(LNR_FLOAT32), run_separable},
    {0},
};
