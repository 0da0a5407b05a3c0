// Depthwise convolution of codes. The rows under a window are interleaved in fours, so that one dot
// product takes a column of it. That is done for a strip of pixels and a panel of channels at a
// time, in the level 1 cache.

#include "backends/cpu/byte_layer.h"
#include "backends/cpu/image.h"
#include "base/checked.h"
#include "base/memory.h"

// A weight less its zero point may not fit a signed byte, and is then the sum of several.
enum { MOST_PARTS = 3 };

typedef struct filters {
    int64_t quads;    // That the rows of a window take.
    int64_t segments; // Of a sum: one for each part, quad and column.
    lnr_byte_panels panels;
    const void *packed;
} filters;

typedef struct plan {
    lnr_image_window window;
    lnr_byte_epilogue epilogue;
    int64_t pixels, strips; // The first is of a strip.
    int64_t pieces;         // Of the panels, for the tasks of one strip.
    int64_t quads_size;     // The bytes that a strip takes for one quad of rows.
    int64_t offsets_at, quads_at;
} plan;

static bool accepts(const lnr_node *node) {
    lnr_view weights;
    return lnr_conv_weights_shape(node, &weights) && lnr_has_constant_codes(node) &&
           weights.shape[1] == 1 && weights.shape[0] == lnr_node_int(node, "group");
}

// Weights -----------------------------------------------------------------------------------------

// Writes them as [part][quad][column][4][channel], over zeros, and gives the number of parts.
static int split_weights(const lnr_node *node, int64_t quads, int8_t *parts) {
    const lnr_view *w = &lnr_node_input(node, 1)->constant->view;
    const lnr_value *zeros = lnr_node_input(node, LNR_W_ZERO_INPUT);
    const int64_t channels = w->shape[0], width = w->shape[w->rank - 1],
                  taps = lnr_view_span(w, 2, w->rank);
    int count = 1;
    for (int64_t channel = 0; channel < channels; channel++) {
        int64_t at = zeros && lnr_type_count(&zeros->type) > 1 ? channel : 0;
        int64_t zero = zeros ? lnr_load_int(w->dtype, zeros->constant->view.data, at) : 0;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t rest = lnr_load_int(w->dtype, w->data, channel * taps + tap) - zero,
                    row = tap / width;
            for (int part = 0; rest != 0; part++) {
                int64_t share = lnr_clamp(rest, INT8_MIN, INT8_MAX);
                int64_t segment = (part * quads + row / 4) * width + tap % width;
                parts[(4 * segment + row % 4) * channels + channel] = (int8_t)share;
                rest -= share;
                count = (int)lnr_max(count, part + 1);
            }
        }
    }
    return count;
}

static lnr_status *prepare(lnr_preparation *preparation) {
    const lnr_view *w = &lnr_node_input(preparation->node, 1)->constant->view;
    const int64_t channels = w->shape[0], width = w->shape[w->rank - 1];
    const int64_t quads = lnr_ceil_div(lnr_view_span(w, 2, w->rank - 1), 4);
    filters *made = LNR_ARENA_NEW(preparation->arena, filters, 1);
    int8_t *parts = lnr_allocate_zeroed((size_t)(MOST_PARTS * quads * width * 4), (size_t)channels);
    lnr_status *status = made && parts ? NULL : lnr_out_of_memory();
    if (made && parts) {
        int64_t segments = split_weights(preparation->node, quads, parts) * quads * width;
        lnr_byte_matrices source = {{{parts, LNR_INT8}, 4 * segments, channels, 1, channels, 1}, 4};
        status = lnr_pack_byte_weights(preparation, &source);
        *made = (filters){quads, segments,
                          lnr_byte_panels_of(lnr_cpu_of(preparation->backend)->ukernels, &source),
                          preparation->prepared};
        preparation->prepared = made;
    }
    lnr_free(parts);
    return status;
}

// Planning ----------------------------------------------------------------------------------------

// The columns of the input under so many neighbouring windows.
static int64_t span_of(const lnr_window_axis *across, int64_t pixels) {
    return (pixels - 1) * across->stride + (across->kernel - 1) * across->dilation + 1;
}

static int64_t pixel_size(const lnr_call *call) {
    return lnr_ukernels_of(call)->panel_width * (int64_t)sizeof(int32_t);
}

static lnr_status *resize(lnr_call *call) {
    const filters *f = call->prepared;
    plan *p = call->plan;
    *p = (plan){lnr_image_window_of(call), lnr_byte_epilogue_of(call)};
    const lnr_window_axis *across = &p->window.across;
    // Whole rows, or else even parts of one, need the fewest columns twice.
    int64_t parts = lnr_ceil_div(across->output, LNR_BYTE_ROWS);
    p->pixels = parts > 1 ? lnr_ceil_div(across->output, parts)
                          : LNR_BYTE_ROWS / across->output * across->output;
    p->strips = lnr_ceil_div(lnr_image_pixels(&p->window), p->pixels);
    lnr_call_spread_over(call, lnr_view_count(call->outputs[0]), (double)f->segments + 3);
    int64_t wanted = call->threads > 1
                         ? lnr_ceil_div(call->threads * (int64_t)LNR_TASKS_PER_THREAD, p->strips)
                         : 1;
    p->pieces = lnr_min(wanted, f->panels.count);

    int64_t stretches = parts > 1 ? 2 : p->pixels / across->output;
    int64_t columns = span_of(across, p->pixels) + (stretches - 1) * span_of(across, 1);
    p->quads_size = columns * pixel_size(call);
    p->offsets_at = lnr_call_reserve_bytes(call, f->segments * (int64_t)sizeof(int64_t));
    p->quads_at =
        lnr_call_reserve_bytes(call, lnr_saturating_mul(p->quads_size, f->quads * call->threads));
    return NULL;
}

// Running -----------------------------------------------------------------------------------------

// Gives the first pixel of the input's row under one of a window's, or NULL for padding.
static const uint8_t *row_under(const lnr_call *call, const lnr_stretch *at, int64_t row) {
    const lnr_image_window *w = &((const plan *)call->plan)->window;
    int64_t plane = at->plane * w->deep.stride - w->deep.pad_begin, tap = 0;
    if (w->deep.kernel > 1) {
        tap = row / w->down.kernel;
        plane += tap * w->deep.dilation;
        row -= tap * w->down.kernel;
    }
    int64_t line = at->row * w->down.stride - w->down.pad_begin + row * w->down.dilation;
    if (row >= w->down.kernel || tap >= w->deep.kernel || plane < 0 || plane >= w->deep.input ||
        line < 0 || line >= w->down.input) {
        return NULL;
    }
    line += (at->image * w->deep.input + plane) * w->down.input;
    return (const uint8_t *)call->inputs[0]->data + line * w->across.input * w->channels;
}

// `each` has the channels and the coding, and where the first quad of rows goes.
static void interleave(const lnr_call *call, const lnr_stretch *at, int64_t channel,
                       lnr_interleaving each) {
    const plan *p = call->plan;
    const lnr_window_axis *across = &p->window.across;
    const int64_t start = at->column * across->stride - across->pad_begin,
                  span = span_of(across, at->length);
    each.before = lnr_clamp(-start, 0, span);
    each.pixels = lnr_clamp(across->input - start - each.before, 0, span - each.before);
    each.after = span - each.before - each.pixels;
    for (int64_t quad = 0; quad < ((const filters *)call->prepared)->quads; quad++) {
        for (int i = 0; i < 4; i++) {
            const uint8_t *row = each.pixels ? row_under(call, at, 4 * quad + i) : NULL;
            each.rows[i] = row ? row + (start + each.before) * each.stride + channel : NULL;
        }
        lnr_narrow_of(call)->interleave(&each);
        each.quads += p->quads_size / (int64_t)sizeof(int32_t);
    }
}

typedef struct strip {
    int64_t first, pixels;
    int count;
    lnr_stretch stretches[LNR_BYTE_ROWS];
    int32_t *quads[LNR_BYTE_ROWS];      // Of each stretch.
    const void *windows[LNR_BYTE_ROWS]; // Where each pixel's starts.
} strip;

static void find_stretches(const lnr_call *call, int64_t index, char *quads, strip *s) {
    const plan *p = call->plan;
    const int64_t step = p->window.across.stride * pixel_size(call);
    s->first = index * p->pixels;
    s->pixels = lnr_min(p->pixels, lnr_image_pixels(&p->window) - s->first);
    s->count = 0;
    for (int64_t done = 0; done < s->pixels; s->count++) {
        lnr_stretch at = lnr_image_stretch(&p->window, s->first + done, s->first + s->pixels);
        s->stretches[s->count] = at;
        s->quads[s->count] = (int32_t *)quads;
        for (int64_t i = 0; i < at.length; i++) {
            s->windows[done++] = quads + i * step;
        }
        quads += span_of(&p->window.across, at.length) * pixel_size(call);
    }
}

static void run_task(const void *job, int64_t index, int worker) {
    const lnr_call *call = job;
    const plan *p = call->plan;
    const filters *f = call->prepared;
    const int64_t channels = p->window.channels, piece = index % p->pieces;
    strip s;
    find_stretches(call, index / p->pieces,
                   (char *)lnr_call_scratch(call, p->quads_at) + worker * f->quads * p->quads_size,
                   &s);
    lnr_interleaving rows = {.stride = channels, .coding = lnr_byte_input_coding(call)};
    lnr_byte_columns columns;
    const int64_t end = f->panels.count * (piece + 1) / p->pieces;
    for (int64_t panel = f->panels.count * piece / p->pieces; panel < end; panel++) {
        const int64_t channel = panel * f->panels.width, offset = s.first * channels + channel;
        rows.channels = lnr_min(f->panels.width, channels - channel);
        for (int i = 0; i < s.count; i++) {
            rows.quads = s.quads[i];
            interleave(call, &s.stretches[i], channel, rows);
        }
        lnr_byte_columns_begin(&columns, call, lnr_byte_panel_at(&f->panels, f->packed, panel),
                               channel, rows.channels);
        columns.strip.rows = s.pixels;
        columns.strip.a = s.windows;
        columns.strip.offsets = lnr_call_scratch(call, p->offsets_at);
        columns.strip.segments = f->segments;
        lnr_narrow_of(call)->byte_depthwise(&columns.strip);
        lnr_byte_columns_finish(&columns, call, &p->epilogue, offset);
        lnr_byte_activate(call, &p->epilogue, offset, s.pixels, rows.channels);
    }
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    const filters *f = call->prepared;
    const lnr_window_axis *across = &p->window.across;
    int64_t *offsets = lnr_call_scratch(call, p->offsets_at);
    for (int64_t i = 0; i < f->segments; i++) {
        offsets[i] = i / across->kernel % f->quads * p->quads_size +
                     i % across->kernel * across->dilation * pixel_size(call);
    }
    lnr_parallel_for(call->threads, p->strips * p->pieces, run_task, call);
    return NULL;
}

const lnr_kernel lnr_cpu_byte_depthwise_kernels[] = {
    {"lanner.IntegerConv", LNR_NUMBERS, run, .name = "int8 conv depthwise", .accepts = accepts,
     .prepare = prepare, .resize = resize, .plan_size = sizeof(plan)},
    {0},
};
