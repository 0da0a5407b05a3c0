// Checks the attributes of a sliding window, and works out its output sizes and padding.

#include "ops/window.h"

#include <inttypes.h>

#include "ops/infer.h"

// In the order of the choices of `auto_pad`.
typedef enum padding { EXPLICIT, VALID, SAME_UPPER, SAME_LOWER } padding;

// A node's attributes. An absent list is empty.
typedef struct settings {
    int rank;       // Of the spatial axes.
    int first_axis; // The first spatial axis of the input and the output.
    bool transposed, ceil_mode;
    padding padding;
    lnr_ints kernel, strides, dilations, pads, output_padding, output_shape;
} settings;

int lnr_window_channel_axis(const lnr_node *node, int rank) {
    bool is_own = strncmp(node->op_name, "lanner.", strlen("lanner.")) == 0;
    return is_own && !lnr_node_is(node, "lanner.DeformedPatches") ? rank - 1 : 1;
}

bool lnr_window_is_transposed(const lnr_node *node) {
    return lnr_node_is(node, "ConvTranspose") || lnr_node_is(node, "lanner.ConvTranspose") ||
           lnr_node_is(node, "MaxUnpool");
}

lnr_status *lnr_window_upgrade(lnr_node *node, int64_t opset) {
    (void)opset;
    // Early exporters wrote the default as an empty string.
    const lnr_attribute *auto_pad = lnr_node_attribute(node, "auto_pad");
    if (auto_pad && auto_pad->kind == LNR_ATTRIBUTE_STRING && !auto_pad->string[0]) {
        lnr_node_remove_attribute(node, "auto_pad");
    }
    return NULL;
}

static settings settings_of(const lnr_node *node, int rank) {
    settings window = {
        .rank = rank - 2,
        .first_axis = lnr_window_channel_axis(node, rank) == 1 ? 2 : 1,
        .transposed = lnr_window_is_transposed(node),
        .ceil_mode = lnr_node_int(node, "ceil_mode") != 0,
        .padding =
            lnr_node_attribute(node, "auto_pad") ? lnr_node_choice(node, "auto_pad") : EXPLICIT,
        .kernel = lnr_node_ints(node, "kernel_shape"),
        .strides = lnr_node_ints(node, "strides"),
        .dilations = lnr_node_ints(node, "dilations"),
    };
    if (window.padding == EXPLICIT) {
        window.pads = lnr_node_ints(node, "pads");
    }
    if (window.transposed) {
        window.output_padding = lnr_node_ints(node, "output_padding");
        window.output_shape = lnr_node_ints(node, "output_shape");
        // Some exporters include the batch and the channels.
        if (window.output_shape.count == rank) {
            window.output_shape = (lnr_ints){window.output_shape.items + 2, window.rank};
        }
    }
    return window;
}

static int64_t item_or(lnr_ints list, int index, int64_t fallback) {
    return list.count ? list.items[index] : fallback;
}

// What the attributes alone say of an axis.
static lnr_window_axis axis_of(const settings *window, int index) {
    return (lnr_window_axis){
        .stride = item_or(window->strides, index, 1),
        .dilation = item_or(window->dilations, index, 1),
        .pad_begin = item_or(window->pads, index, 0),
        .pad_end = item_or(window->pads, window->rank + index, 0),
    };
}

// From the first tap to the last, inclusive.
static lnr_dim reach_of(lnr_dim kernel, int64_t dilation) {
    return lnr_dim_add(lnr_dim_mul(kernel, lnr_dim_of(dilation)), lnr_dim_of(1 - dilation));
}

// The size of a transposed convolution's output before the padding is cut from it.
static lnr_dim uncropped_size(const settings *window, int index, lnr_dim input, lnr_dim reach) {
    int64_t stride = item_or(window->strides, index, 1);
    lnr_dim extra = lnr_dim_of(item_or(window->output_padding, index, 0) - stride);
    return lnr_dim_add(lnr_dim_mul(input, lnr_dim_of(stride)), lnr_dim_add(reach, extra));
}

// Rules -------------------------------------------------------------------------------------------

int64_t lnr_window_imply_rank(const lnr_infer *infer, int index) {
    (void)index;
    static const char *const names[] = {"kernel_shape", "strides", "dilations", "output_padding"};
    int64_t axes = 0;
    for (size_t i = 0; i < LNR_COUNT(names) && axes == 0; i++) {
        axes = lnr_node_ints(infer->node, names[i]).count;
    }
    if (axes == 0 && lnr_node_choice(infer->node, "auto_pad") == EXPLICIT) {
        axes = lnr_node_ints(infer->node, "pads").count / 2;
    }
    return axes ? 2 + axes : LNR_UNKNOWN_RANK;
}

static lnr_status *check_list(const char *name, lnr_ints list, int count, int64_t least) {
    if (list.count && list.count != count) {
        return lnr_refuse("%s has %" PRId64 " values, but the input's spatial axes need %d", name,
                          list.count, count);
    }
    for (int64_t i = 0; i < list.count; i++) {
        if (list.items[i] < least || list.items[i] > LNR_MAX_WINDOW) {
            return lnr_refuse("%s holds %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                              name, list.items[i], least, LNR_MAX_WINDOW);
        }
    }
    return NULL;
}

static lnr_status *check_settings(const settings *window) {
    LNR_TRY(check_list("kernel_shape", window->kernel, window->rank, 1));
    LNR_TRY(check_list("strides", window->strides, window->rank, 1));
    LNR_TRY(check_list("dilations", window->dilations, window->rank, 1));
    LNR_TRY(check_list("pads", window->pads, 2 * window->rank, 0));
    LNR_TRY(check_list("output_padding", window->output_padding, window->rank, 0));
    return check_list("output_shape", window->output_shape, window->rank, 0);
}

static lnr_status *infer_kernel(const settings *window, const lnr_type *weights, int index,
                                lnr_dim *kernel) {
    if (!weights && !window->kernel.count) {
        return lnr_refuse("kernel_shape is empty, but the input's spatial axes need %d values",
                          window->rank);
    }
    *kernel =
        window->kernel.count ? lnr_dim_of(window->kernel.items[index]) : weights->shape[2 + index];
    if (weights && lnr_dim_provably_differs(*kernel, weights->shape[2 + index])) {
        return lnr_refuse("kernel_shape holds %s, but the weights have the shape %s",
                          lnr_dim_phrase(*kernel).text, lnr_type_phrase(weights).text);
    }
    if (lnr_dim_is(*kernel, 0)) {
        return lnr_refuse("the weights have the shape %s, but a kernel cannot be empty",
                          lnr_type_phrase(weights).text);
    }
    return NULL;
}

static lnr_status *infer_forward(const settings *window, int index, lnr_dim input, lnr_dim reach,
                                 lnr_dim *output) {
    lnr_window_axis axis = axis_of(window, index);
    lnr_dim stride = lnr_dim_of(axis.stride);
    if (window->padding >= SAME_UPPER) {
        *output = lnr_dim_ceil_div(input, stride);
        return NULL;
    }
    // How far past the input's end a window may start. Rounding up never lets one start there.
    lnr_dim slack = lnr_dim_sub(lnr_dim_of(axis.pad_end), reach);
    if (window->ceil_mode) {
        slack = lnr_dim_min(lnr_dim_add(slack, lnr_dim_of(axis.stride - 1)), lnr_dim_of(-1));
    }
    lnr_dim last_start = lnr_dim_add(lnr_dim_add(input, lnr_dim_of(axis.pad_begin)), slack);
    *output = lnr_dim_add(lnr_dim_floor_div(last_start, stride), lnr_dim_of(1));

    // Only an empty axis may give an empty one.
    lnr_dim least = lnr_dim_of(lnr_dim_provably_less(lnr_dim_of(0), input));
    if (lnr_dim_provably_less(*output, least)) {
        return lnr_refuse("the kernel spans %s on axis %d, but the input has only %s there, and "
                          "%" PRId64 " of padding",
                          lnr_dim_phrase(reach).text, 2 + index, lnr_dim_phrase(input).text,
                          axis.pad_begin + axis.pad_end);
    }
    return NULL;
}

static lnr_status *infer_transposed(const settings *window, int index, lnr_dim input, lnr_dim reach,
                                    lnr_dim *output) {
    lnr_window_axis axis = axis_of(window, index);
    lnr_dim uncropped = uncropped_size(window, index, input, reach);
    if (window->output_shape.count) {
        *output = lnr_dim_of(window->output_shape.items[index]);
    } else if (window->padding >= SAME_UPPER) {
        *output = lnr_dim_mul(input, lnr_dim_of(axis.stride));
    } else {
        *output = lnr_dim_sub(uncropped, lnr_dim_of(axis.pad_begin + axis.pad_end));
    }
    if (lnr_dim_provably_less(*output, lnr_dim_of(0))) {
        return lnr_refuse("the pads cut %" PRId64 " from axis %d, but the output has only %s there",
                          axis.pad_begin + axis.pad_end, 2 + index, lnr_dim_phrase(uncropped).text);
    }
    return NULL;
}

// A bound on the size, padding included, of the axis that the window slides over. It ignores what
// is symbolic, because the rule runs again on integers.
static int64_t padded_bound(const settings *window, int index, lnr_dim input, lnr_dim reach) {
    lnr_window_axis axis = axis_of(window, index);
    lnr_dim size = lnr_dim_of(input.value);
    if (window->transposed) {
        return uncropped_size(window, index, size, lnr_dim_of(reach.value)).value;
    }
    int64_t pads = window->padding >= SAME_UPPER ? reach.value : axis.pad_begin + axis.pad_end;
    return lnr_saturating_add(size.value, pads);
}

lnr_status *lnr_window_infer(lnr_infer *infer, const lnr_type *input, const lnr_type *weights) {
    if (input->rank < 3) {
        return lnr_refuse("the input has the shape %s, but needs a batch, channels and at least "
                          "one spatial axis",
                          lnr_type_phrase(input).text);
    }
    settings window = settings_of(infer->node, input->rank);
    LNR_TRY(check_settings(&window));
    lnr_type *output = &infer->outputs[0];
    lnr_infer_copy_shape(output, input);

    int64_t taps = 1;
    int64_t padded =
        lnr_max(1, input->shape[lnr_window_channel_axis(infer->node, input->rank)].value);
    for (int i = 0; i < window.rank; i++) {
        lnr_dim kernel = {0}, size = input->shape[window.first_axis + i];
        LNR_TRY(infer_kernel(&window, weights, i, &kernel));
        lnr_dim reach = reach_of(kernel, item_or(window.dilations, i, 1));
        taps = lnr_saturating_mul(taps, lnr_max(1, kernel.value));
        if (lnr_max(taps, reach.value) > LNR_MAX_WINDOW) {
            return lnr_refuse("the kernel has or spans %" PRId64
                              " elements, but the limit is %" PRId64,
                              lnr_max(taps, reach.value), LNR_MAX_WINDOW);
        }
        padded = lnr_saturating_mul(padded, lnr_max(1, padded_bound(&window, i, size, reach)));
        LNR_TRY((window.transposed ? infer_transposed : infer_forward)(
            &window, i, size, reach, &output->shape[window.first_axis + i]));
    }
    if (padded > LNR_MAX_TENSOR_BYTES) {
        return lnr_refuse("with its padding, an image has over %" PRId64 " elements",
                          LNR_MAX_TENSOR_BYTES);
    }
    return NULL;
}

// Kernels -----------------------------------------------------------------------------------------

// Shares out the padding that the sizes imply. A shortfall is all at the end.
static void pad_automatically(const settings *window, int index, lnr_window_axis *axis) {
    lnr_dim reach = reach_of(lnr_dim_of(axis->kernel), axis->dilation);
    int64_t total =
        window->transposed
            ? uncropped_size(window, index, lnr_dim_of(axis->input), reach).value - axis->output
            : lnr_max(0, (axis->output - 1) * axis->stride + reach.value - axis->input);
    axis->pad_begin = lnr_max(0, window->padding == SAME_UPPER ? total / 2 : total - total / 2);
    axis->pad_end = total - axis->pad_begin;
}

lnr_window lnr_window_of(const lnr_node *node, const lnr_view *input, const lnr_view *weights,
                         const lnr_view *output) {
    settings window = settings_of(node, input->rank);
    lnr_window result = {.rank = window.rank};
    for (int i = 0; i < window.rank; i++) {
        lnr_window_axis axis = axis_of(&window, i);
        axis.input = input->shape[window.first_axis + i];
        axis.output = output->shape[window.first_axis + i];
        axis.kernel = weights ? weights->shape[2 + i] : item_or(window.kernel, i, axis.input);
        if (window.padding >= SAME_UPPER || window.output_shape.count) {
            pad_automatically(&window, i, &axis);
        }
        result.axes[i] = axis;
    }
    return result;
}
