// Windows that treat each channel alone: depthwise convolution and pooling. Vectors run across the
// channels, so neither needs a shuffle, and the padding is skipped instead of read.

#include "ukernel/vector.h"

// Neighbouring pixels that are computed together, to share weights and hide the latency.
enum { PIXELS = 7, WIDEST_SLIDE = 7 };

typedef struct taps {
    int64_t begin, end;
} taps;

// The taps of output pixel `at` that fall inside the image.
LNR_INLINE taps taps_inside(const lnr_sweep *sweep, int64_t at) {
    int64_t start = at * sweep->stride - sweep->pad;
    int64_t before = lnr_max(-start, 0), within = lnr_max(sweep->width - start, 0);
    if (sweep->dilation > 1) {
        before = lnr_ceil_div(before, sweep->dilation);
        within = lnr_ceil_div(within, sweep->dilation);
    }
    return (taps){before, lnr_min(within, sweep->kernel)};
}

LNR_INLINE int64_t row_offset(const lnr_sweep *sweep, int64_t row) {
    return row * sweep->row_stride - (row >= sweep->wrapped_row ? sweep->ring_size : 0);
}

LNR_INLINE void convolve(const lnr_sweep *sweep, const float *weights, const lnr_finish *finish,
                         int64_t at, int pixels, taps range) {
    const lnr_sweep own = *sweep; // A copy, which the stores below cannot be thought to change.
    const lnr_finish ending = *finish;
    const int64_t channels = own.channels, stride = own.stride, start = at * stride - own.pad;
    EACH_VECTOR(channel, part, channels, {
        vf sums[PIXELS];
        UNROLLED
        for (int p = 0; p < pixels; p++) {
            sums[p] = vf_zero();
        }
        for (int64_t row = 0; row < own.rows; row++) {
            const int64_t origin = row_offset(&own, row) + start * channels + channel;
            for (int64_t tap = range.begin; tap < range.end; tap++) {
                vf weight =
                    vf_load_part(weights + (row * own.kernel + tap) * channels + channel, part);
                const float *x = own.x + (origin + tap * own.dilation * channels);
                UNROLLED
                for (int p = 0; p < pixels; p++) {
                    sums[p] =
                        vf_fma(vf_load_part(x + p * stride * channels, part), weight, sums[p]);
                }
            }
        }
        UNROLLED
        for (int p = 0; p < pixels; p++) {
            int64_t offset = (at + p) * channels + channel;
            vf_store_part(own.y + offset, vf_finish(&ending, sums[p], channel, offset, part), part);
        }
    });
}

// Adds one row of the image to the sums of neighbouring pixels, which share most of their inputs,
// so each is loaded once. `x` is the first of `inside`, the columns under the windows that the
// image has.
LNR_INLINE void slide_row(vf sums[PIXELS], const float *x, const float *weights, int64_t channels,
                          taps inside, int kernel, int stride) {
    vf factors[WIDEST_SLIDE];
    UNROLLED
    for (int tap = 0; tap < kernel; tap++) {
        factors[tap] = vf_load(weights + tap * channels);
    }
    UNROLLED
    for (int column = 0; column < (PIXELS - 1) * stride + kernel; column++) {
        if (column < kernel / 2 && column < inside.begin) {
            continue;
        }
        if (column >= inside.end) {
            break;
        }
        vf value = vf_load(x);
        x += channels;
        UNROLLED
        for (int p = 0; p < PIXELS; p++) {
            int tap = column - p * stride;
            sums[p] = tap >= 0 && tap < kernel ? vf_fma(value, factors[tap], sums[p]) : sums[p];
        }
    }
}

// The last vector of channels overlaps the one before it.
LNR_INLINE void slide(const lnr_sweep own, const float *weights, const lnr_finish ending,
                      int kernel, int stride) {
    const int64_t channels = own.channels;
    for (int64_t at = 0; at < own.output_width; at += PIXELS) {
        const int64_t start = at * stride - own.pad, pixels = own.output_width - at;
        const taps inside = {lnr_max(-start, 0), own.width - start};
        for (int64_t next = 0; next < channels; next += LANES) {
            const int64_t channel = lnr_min(next, channels - LANES);
            vf sums[PIXELS];
            UNROLLED
            for (int p = 0; p < PIXELS; p++) {
                sums[p] = vf_zero();
            }
            const int64_t first = (start + inside.begin) * channels + channel;
            for (int64_t row = 0; row < own.rows; row++) {
                slide_row(sums, own.x + (row_offset(&own, row) + first),
                          weights + row * kernel * channels + channel, channels, inside, kernel,
                          stride);
            }
            const vf bias = ending.bias ? vf_load(ending.bias + channel) : vf_zero();
            int64_t offset = at * channels + channel;
            UNROLLED
            for (int p = 0; p < PIXELS; p++, offset += channels) {
                if (p == pixels) {
                    break;
                }
                vf sum = vf_fma(sums[p], vf_set(ending.alpha), bias);
                vf_store(own.y + offset, vf_clamp(sum, vf_set(ending.low), vf_set(ending.high)));
            }
        }
    }
}

// Takes the usual windows, and returns whether this is one.
static bool try_to_slide(const lnr_sweep *sweep, const float *weights, const lnr_finish *finish) {
    if (sweep->dilation > 1 || sweep->channels < LANES || finish->residual ||
        sweep->pad > sweep->kernel / 2 ||
        (sweep->output_width - 1) * sweep->stride - sweep->pad >= sweep->width) {
        return false;
    }
    bool is_usual = false;
    UNROLLED
    for (int kernel = 3; kernel <= WIDEST_SLIDE; kernel += 2) {
        UNROLLED
        for (int stride = 1; stride <= 2; stride++) {
            if (sweep->kernel == kernel && sweep->stride == stride) {
                slide(*sweep, weights, *finish, kernel, stride);
                is_usual = true;
            }
        }
    }
    return is_usual;
}

void UKERNEL(depthwise)(const lnr_sweep *sweep, const float *weights, const lnr_finish *finish) {
    if (try_to_slide(sweep, weights, finish)) {
        return;
    }
    for (int64_t at = 0; at < sweep->output_width;) {
        taps range = taps_inside(sweep, at);
        int64_t alike = 1; // The pixels from here on that have the same taps.
        for (; alike < PIXELS && at + alike < sweep->output_width; alike++) {
            taps next = taps_inside(sweep, at + alike);
            if (next.begin != range.begin || next.end != range.end) {
                break;
            }
        }
        // Only odd counts have code of their own, to halve its size.
        int64_t pixels = (alike - 1) | 1;
        UNROLLED
        for (int candidate = 1; candidate <= PIXELS; candidate += 2) {
            if (pixels == candidate) {
                convolve(sweep, weights, finish, at, candidate, range);
            }
        }
        at += pixels;
    }
}

LNR_INLINE void pool_row(const lnr_sweep own, lnr_binary_kind kind) {
    for (int64_t at = 0; at < own.output_width; at++) {
        const taps range = taps_inside(&own, at);
        const int64_t start = at * own.stride - own.pad;
        EACH_VECTOR(channel, part, own.channels, {
            float *y = own.y + at * own.channels + channel;
            vf result = own.accumulate ? vf_load_part(y, part) : vf_set(identity_of(kind));
            for (int64_t row = 0; row < own.rows; row++) {
                const float *x = own.x + row * own.row_stride + channel;
                for (int64_t tap = range.begin; tap < range.end; tap++) {
                    vf value = vf_load_part(x + (start + tap * own.dilation) * own.channels, part);
                    result = vf_combine(kind, value, result);
                }
            }
            vf_store_part(y, result, part);
        });
    }
}

void UKERNEL(pool)(const lnr_sweep *sweep, lnr_binary_kind kind) {
    if (kind == LNR_BINARY_MAX) {
        pool_row(*sweep, LNR_BINARY_MAX);
    } else {
        pool_row(*sweep, LNR_BINARY_ADD);
    }
}

void UKERNEL(add_rows)(const float *x, int64_t x_stride, const float *weights, float *y,
                       int64_t y_stride, int64_t rows, int64_t columns) {
    // A load of part of a vector would wait for the store to the row before, which it overlaps.
    if (columns < LANES / 2 && !weights) {
        for (int64_t column = 0; column < columns; column++) {
            for (int64_t row = 0; row < rows; row++) {
                y[row * y_stride + column] += x[row * x_stride + column];
            }
        }
        return;
    }
    for (int64_t row = 0; row < rows; row++) {
        const float *from = x + row * x_stride;
        float *to = y + row * y_stride;
        EACH_VECTOR(i, part, columns, {
            vf weight = weights ? vf_load_part(weights + i, part) : vf_set(1);
            vf_store_part(to + i,
                          vf_fma(vf_load_part(from + i, part), weight, vf_load_part(to + i, part)),
                          part);
        });
    }
}
