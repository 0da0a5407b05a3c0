// DFT and STFT. Both transform the signals of a view: STFT's overlap, and have a window.

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/fft.h"
#include "backends/reference/lanes.h"
#include "base/memory.h"
#include "ops/steering.h"

typedef struct fourier {
    // Both are [outer][inner][sample][part]. Input samples are cut off, or padded, to the length.
    lnr_view input, output;
    int64_t length;
    const double *window; // Or NULL.
    bool inverse;
    bool mirrored; // The input is half of a real signal's spectrum.
} fourier;

// A call for each element would cost as much as a short transform.
static double load(const lnr_view *view, int64_t offset) {
    return view->dtype == LNR_FLOAT32 ? ((const float *)view->data)[offset]
                                      : lnr_load_float(view->dtype, view->data, offset);
}

static void store(const lnr_view *view, int64_t offset, double value) {
    if (view->dtype == LNR_FLOAT32) {
        ((float *)view->data)[offset] = (float)value;
    } else {
        lnr_store_float(view->dtype, view->data, offset, value);
    }
}

static void load_signal(const fourier *f, int64_t signal, lnr_complex *samples, int64_t stride) {
    const lnr_view *input = &f->input;
    int64_t offset = lnr_view_offset(input, 2, signal);
    int64_t count = lnr_min(input->shape[2], f->mirrored ? f->length / 2 + 1 : f->length);
    for (int64_t i = 0; i < count; i++, offset += input->strides[2]) {
        double weight = f->window ? f->window[i] : 1;
        double imaginary = input->shape[3] == 2 ? load(input, offset + 1) * weight : 0;
        samples[i * stride] =
            (lnr_complex){load(input, offset) * weight, f->inverse ? -imaginary : imaginary};
    }
    for (int64_t i = count; i < f->length; i++) {
        samples[i * stride] = (lnr_complex){0};
    }
    for (int64_t i = 1; f->mirrored && i < f->length - i; i++) {
        samples[(f->length - i) * stride] =
            (lnr_complex){samples[i * stride].real, -samples[i * stride].imaginary};
    }
}

static void store_signal(const fourier *f, int64_t signal, const lnr_complex *samples,
                         int64_t stride) {
    const lnr_view *output = &f->output;
    int64_t offset = lnr_view_offset(output, 2, signal);
    double scale = f->inverse ? 1 / (double)f->length : 1;
    double imaginary_scale = f->inverse ? -scale : scale;
    for (int64_t i = 0; i < output->shape[2]; i++, offset += output->strides[2]) {
        store(output, offset, samples[i * stride].real * scale);
        if (output->shape[3] == 2) {
            // Adding zero clears the sign of one, which would turn a phase of pi into -pi.
            store(output, offset + 1, samples[i * stride].imaginary * imaginary_scale + 0.0);
        }
    }
}

static void lift(lnr_complex *bin) {
    if (bin->real < 0 && isfinite(bin->real)) {
        bin->imaginary = -bin->real * 0x1p-50;
    }
}

// A real signal's first and middle bins are real. A negative one has the phase pi, but exporters
// spell phases with `imaginary > 0`, which makes it -pi. Their vocoders work because ONNX Runtime
// mostly rounds these bins upwards, but for the first where the length is a power of two. So they
// are lifted here too, by far less than their last place.
static void lift_real_bins(const fourier *f, lnr_complex *bins, int64_t stride) {
    if (f->input.shape[3] == 1 && f->input.dtype == LNR_FLOAT32 && !f->inverse) {
        if (f->length & (f->length - 1)) {
            lift(&bins[0]);
        }
        if (f->length % 2 == 0) {
            lift(&bins[f->length / 2 * stride]);
        }
    }
}

static lnr_status *transform_all(const fourier *f) {
    int64_t signals = lnr_view_span(&f->output, 0, 2);
    lnr_fft fft;
    LNR_TRY(lnr_fft_create(&fft, f->length, signals));
    for (int64_t first = 0; first < signals; first += fft.lanes) {
        int64_t count = lnr_min(fft.lanes, signals - first);
        for (int64_t lane = 0; lane < count; lane++) {
            load_signal(f, first + lane, fft.samples + lane, fft.lanes);
        }
        lnr_fft_run(&fft);
        for (int64_t lane = 0; lane < count; lane++) {
            lift_real_bins(f, fft.samples + lane, fft.lanes);
            store_signal(f, first + lane, fft.samples + lane, fft.lanes);
        }
    }
    lnr_fft_release(&fft);
    return NULL;
}

static lnr_view signals_along(const lnr_view *view, int axis) {
    int last = view->rank - 1;
    int64_t shape[] = {lnr_view_span(view, 0, axis), view->shape[axis],
                       lnr_view_span(view, axis + 1, last), view->shape[last]};
    lnr_view signals = lnr_lane_reshape(view, 4, shape);
    return lnr_view_move_axis(&signals, 1, 2);
}

static lnr_status *run_dft(const lnr_call *call) {
    const lnr_view *input = call->inputs[0], *output = call->outputs[0];
    int axis = lnr_axis(call->inputs[2] ? lnr_view_int(call->inputs[2], 0) : -2, input->rank);
    bool inverse = lnr_node_int(call->node, "inverse");
    int64_t usual_length = inverse ? output->shape[axis] : input->shape[axis];
    return transform_all(&(fourier){
        .input = signals_along(input, axis),
        .output = signals_along(output, axis),
        .length = call->inputs[1] ? lnr_view_int(call->inputs[1], 0) : usual_length,
        .inverse = inverse,
        .mirrored = inverse && lnr_node_int(call->node, "onesided"),
    });
}

static lnr_status *run_stft(const lnr_call *call) {
    const lnr_view *signal = call->inputs[0], *window = call->inputs[2], *output = call->outputs[0];
    int64_t samples = signal->shape[1], parts = lnr_view_span(signal, 2, signal->rank);
    int64_t step = lnr_min(lnr_view_int(call->inputs[1], 0), samples);
    int64_t length = window            ? window->shape[0]
                     : call->inputs[3] ? lnr_view_int(call->inputs[3], 0)
                                       : samples;
    double *weights = window ? lnr_lane_allocate(length) : NULL;
    if (window) {
        if (!weights) {
            return lnr_out_of_memory();
        }
        lnr_lane_load(window, 0, 0, weights);
    }
    lnr_view frames = {signal->data,
                       signal->dtype,
                       4,
                       {output->shape[0], output->shape[1], length, parts},
                       {samples * parts, step * parts, parts, 1}};
    lnr_status *status = transform_all(&(fourier){frames, *output, length, weights});
    lnr_free(weights);
    return status;
}

const lnr_kernel lnr_reference_fourier_kernels[] = {
    {"DFT", LNR_FLOATS, run_dft},
    {"STFT", LNR_FLOATS, run_stft},
    {0},
};
