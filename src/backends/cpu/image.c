// Reduces a node's window to three axes, and finds what part of a row of its output reads.

#include "backends/cpu/image.h"

#include "ops/fused.h"

bool lnr_node_takes_images(const lnr_node *node) {
    int rank = lnr_node_input(node, 0)->type.rank;
    return rank >= 3 && rank <= LNR_MAX_IMAGE_RANK;
}

bool lnr_conv_weights_shape(const lnr_node *node, lnr_view *weights) {
    return lnr_node_takes_images(node) &&
           lnr_type_to_view(&lnr_node_input(node, 1)->type, weights) && lnr_view_count(weights) > 0;
}

bool lnr_conv_has_known_weights(const lnr_node *node) {
    lnr_view weights;
    return lnr_conv_weights_shape(node, &weights);
}

lnr_matrices lnr_conv_matrices(const lnr_view *weights, int64_t groups) {
    int64_t taps = lnr_view_span(weights, 2, weights->rank), columns = weights->shape[0] / groups;
    int64_t filter = weights->shape[1] * taps;
    lnr_view starts = {weights->data, weights->dtype, 1, {groups}, {columns * filter}};
    return (lnr_matrices){starts, weights->shape[1], columns, taps, taps, filter};
}

lnr_image_window lnr_image_window_of(const lnr_call *call) {
    const lnr_view *x = call->inputs[0], *y = call->outputs[0];
    const lnr_view *weights = call->node->input_count > 1 ? call->inputs[1] : NULL;
    lnr_window window = lnr_window_of(call->node, x, weights, y);
    lnr_window_axis flat = {.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};
    return (lnr_image_window){window.rank > 2 ? window.axes[window.rank - 3] : flat,
                              window.rank > 1 ? window.axes[window.rank - 2] : flat,
                              window.axes[window.rank - 1],
                              x->shape[0],
                              x->shape[x->rank - 1],
                              y->shape[y->rank - 1]};
}

lnr_stretch lnr_image_stretch(const lnr_image_window *window, int64_t begin, int64_t end) {
    enum { MOST_FLOATS = 1 << 14, FEWEST_PIXELS = 64 };
    int64_t width = window->across.output, column = begin % width, row = begin / width;
    int64_t plane = row / window->down.output;
    int64_t longest = lnr_max(MOST_FLOATS / window->output_channels, FEWEST_PIXELS);
    return (lnr_stretch){plane / window->deep.output,
                         plane % window->deep.output,
                         row % window->down.output,
                         column,
                         lnr_min(lnr_min(end - begin, width - column), longest),
                         begin * window->output_channels};
}

lnr_tap_range lnr_taps_inside(const lnr_window_axis *axis, int64_t at, bool with_padding) {
    int64_t start = at * axis->stride - axis->pad_begin;
    int64_t first = with_padding ? 0 : lnr_max(-start, 0);
    int64_t end = lnr_max(axis->input + (with_padding ? axis->pad_end : 0) - start, 0);
    if (axis->dilation > 1) {
        first = lnr_ceil_div(first, axis->dilation);
        end = lnr_ceil_div(end, axis->dilation);
    }
    int64_t count = lnr_min(end, axis->kernel) - first;
    return count > 0 ? (lnr_tap_range){first, count, start + first * axis->dilation}
                     : (lnr_tap_range){0};
}

lnr_image_sweeps lnr_image_sweeps_for(const lnr_image_window *window, const lnr_stretch *stretch) {
    const lnr_window_axis *deep = &window->deep, *down = &window->down, *across = &window->across;
    lnr_tap_range planes = lnr_taps_inside(deep, stretch->plane, false);
    lnr_tap_range rows = lnr_taps_inside(down, stretch->row, false);
    int64_t line = across->input * window->channels;
    int64_t row = (stretch->image * deep->input + planes.position) * down->input + rows.position;
    lnr_sweep first = {
        .rows = planes.count ? rows.count : 0,
        .row_stride = rows.count > 1 ? down->dilation * line : 0,
        .channels = window->channels,
        .width = across->input,
        .output_width = stretch->length,
        .kernel = across->kernel,
        .stride = across->stride,
        .dilation = across->dilation,
        .pad = across->pad_begin - stretch->column * across->stride,
    };
    return (lnr_image_sweeps){first, lnr_max(planes.count, 1),
                              planes.count > 1 ? deep->dilation * down->input * line : 0,
                              (planes.first * down->kernel + rows.first) * across->kernel,
                              planes.count && rows.count ? row : 0};
}

lnr_image_sweeps lnr_image_sweeps_between(const float *x, float *y, const lnr_image_window *window,
                                          const lnr_stretch *stretch) {
    lnr_image_sweeps all = lnr_image_sweeps_for(window, stretch);
    all.first.x = x + all.input_row * window->across.input * window->channels;
    all.first.y = y + stretch->offset;
    return all;
}
