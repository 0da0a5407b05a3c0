// Col2Im in two dimensions. Each tap's row of the input is added to the image a line at a time.

#include "backends/cpu/work.h"
#include "ops/patches.h"

// Adds one line of blocks, whose first lands on `start`, to a line of the image.
static void add_line(const lnr_call *call, int64_t start, const float *x, float *y) {
    const lnr_window_axis *axis = &((const lnr_window *)call->plan)->axes[1];
    int64_t begin = lnr_ceil_div(lnr_max(-start, 0), axis->stride);
    int64_t end =
        lnr_min(axis->output, lnr_ceil_div(lnr_max(axis->input - start, 0), axis->stride));
    if (axis->stride == 1 && begin < end) {
        float *sums = y + (start + begin);
        lnr_ukernels_of(call)->binary(LNR_BINARY_ADD, (lnr_rows){sums}, (lnr_rows){x + begin}, sums,
                                      1, end - begin);
        return;
    }
    for (int64_t i = begin; i < end; i++) {
        y[start + i * axis->stride] += x[i];
    }
}

static void fold_planes(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const lnr_window *window = call->plan;
    lnr_window_axis down = window->axes[0], across = window->axes[1];
    int64_t taps = down.kernel * across.kernel, pixels = down.input * across.input;
    const float *x = lnr_call_floats(call, 0) + begin * taps * down.output * across.output;
    for (int64_t plane = begin; plane < end; plane++) {
        float *y = (float *)call->outputs[0]->data + plane * pixels;
        memset(y, 0, (size_t)pixels * sizeof *y);
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t row = tap / across.kernel * down.dilation - down.pad_begin;
            int64_t start = tap % across.kernel * across.dilation - across.pad_begin;
            for (int64_t i = 0; i < down.output; i++, row += down.stride, x += across.output) {
                if (row >= 0 && row < down.input) {
                    add_line(call, start, x, y + row * across.input);
                }
            }
        }
    }
}

static lnr_status *resize(lnr_call *call) {
    *(lnr_window *)call->plan = lnr_col2im_window(call->node, call->inputs[2], call->outputs[0]);
    call->declined = call->outputs[0]->rank != 4;
    lnr_call_spread(call, (double)lnr_view_count(call->inputs[0]));
    return NULL;
}

static lnr_status *run(const lnr_call *call) {
    lnr_parallel_ranges(call->threads, lnr_view_span(call->outputs[0], 0, 2), fold_planes, call);
    return NULL;
}

const lnr_kernel lnr_cpu_col2im_kernels[] = {
    {"Col2Im", LNR_FLOAT32_ONLY, run, .name = "col2im", .resize = resize,
     .plan_size = sizeof(lnr_window)},
    {0},
};
