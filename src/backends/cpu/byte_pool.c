// The maximum of each window, for images of codes.

#include "backends/cpu/image.h"

enum { PIECE = 16 }; // The channels that are taken together, in a loop that compilers vectorise.

static lnr_status *resize(lnr_call *call) {
    lnr_image_window *window = call->plan;
    *window = lnr_image_window_of(call);
    lnr_call_spread(call, (double)lnr_view_count(call->outputs[0]) *
                              (double)lnr_image_taps(window) / PIECE);
    return NULL;
}

typedef struct taps {
    int64_t counts[3], steps[3];
    uint8_t flip; // With which signed codes are in the order of unsigned ones.
} taps;

LNR_INLINE void take_largest(const taps *t, const uint8_t *x, uint8_t *y, int channels) {
    uint8_t largest[PIECE] = {0};
    for (int64_t plane = 0; plane < t->counts[0]; plane++) {
        for (int64_t row = 0; row < t->counts[1]; row++) {
            for (int64_t column = 0; column < t->counts[2]; column++) {
                const uint8_t *pixel =
                    x + plane * t->steps[0] + row * t->steps[1] + column * t->steps[2];
                for (int i = 0; i < channels; i++) {
                    uint8_t code = pixel[i] ^ t->flip;
                    largest[i] = code > largest[i] ? code : largest[i];
                }
            }
        }
    }
    for (int i = 0; i < channels; i++) {
        largest[i] ^= t->flip;
    }
    memcpy(y, largest, (size_t)channels);
}

static void pool_stretch(const lnr_call *call, const lnr_stretch *at) {
    const lnr_image_window *w = call->plan;
    const lnr_image_sweeps all = lnr_image_sweeps_for(w, at);
    const uint8_t *row =
        (const uint8_t *)call->inputs[0]->data + all.input_row * w->across.input * w->channels;
    uint8_t *y = (uint8_t *)call->outputs[0]->data + at->offset;
    taps t = {{all.planes, all.first.rows},
              {all.plane_stride, all.first.row_stride,
               w->across.kernel > 1 ? w->across.dilation * w->channels : 0},
              call->inputs[0]->dtype == LNR_INT8 ? 128 : 0};
    for (int64_t i = 0; i < at->length; i++, y += w->channels) {
        lnr_tap_range columns = lnr_taps_inside(&w->across, at->column + i, false);
        const uint8_t *x = row + columns.position * w->channels;
        t.counts[2] = columns.count;
        int64_t channel = 0;
        for (; channel + PIECE <= w->channels; channel += PIECE) {
            take_largest(&t, x + channel, y + channel, PIECE);
        }
        if (channel < w->channels) {
            take_largest(&t, x + channel, y + channel, (int)(w->channels % PIECE));
        }
    }
}

static void run_pixels(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    for (lnr_stretch stretch; begin < end; begin += stretch.length) {
        stretch = lnr_image_stretch(call->plan, begin, end);
        pool_stretch(call, &stretch);
    }
}

static lnr_status *run(const lnr_call *call) {
    lnr_parallel_ranges(call->threads, lnr_image_pixels(call->plan), run_pixels, call);
    return NULL;
}

const lnr_kernel lnr_cpu_byte_pool_kernels[] = {
    {"lanner.MaxPool", LNR_ONLY(LNR_UINT8) | LNR_ONLY(LNR_INT8), run, .name = "int8 pool",
     .accepts = lnr_node_takes_images, .resize = resize, .plan_size = sizeof(lnr_image_window)},
    {0},
};
