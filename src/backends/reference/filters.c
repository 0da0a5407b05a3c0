// The tables that go with a Fourier transform: windows, and the mel filter bank.

#include <inttypes.h>
#include <math.h>

#include "backends/reference/families.h"
#include "ops/steering.h"

// Windows -----------------------------------------------------------------------------------------

// constant - first * cos(angle) + second * cos(2 * angle).
typedef struct cosine_sum {
    double constant, first, second;
} cosine_sum;

static double coefficient(const lnr_node *node, const char *name, double usual) {
    return lnr_node_attribute(node, name) ? lnr_node_float(node, name) : usual;
}

static lnr_status *run_window(const lnr_call *call) {
    const cosine_sum *usual = call->kernel->detail;
    const lnr_view *output = call->outputs[0];
    double constant = coefficient(call->node, "alpha", usual->constant);
    double first = coefficient(call->node, "beta", usual->first);
    int64_t period = output->shape[0] - !lnr_node_int(call->node, "periodic");
    for (int64_t i = 0; i < output->shape[0]; i++) {
        double angle = 2 * M_PI * (double)i / (double)period;
        lnr_store_float(output->dtype, output->data, i,
                        constant - first * cos(angle) + usual->second * cos(2 * angle));
    }
    return NULL;
}

// Mel weights -------------------------------------------------------------------------------------

// The mel scale is linear in log(1 + hertz / KNEE).
#define KNEE 700.0

typedef struct mel_scale {
    double lowest, step;
    double length, rate;
} mel_scale;

static double bin_of_hertz(const mel_scale *scale, double hertz) {
    return floor((scale->length + 1) * hertz / scale->rate);
}

// Filter i rises from corner i to corner i + 1, and falls to the next.
static int64_t corner(const mel_scale *scale, int64_t index, int64_t bins) {
    double hertz = KNEE * expm1(scale->lowest + (double)index * scale->step);
    return lnr_clamp((int64_t)bin_of_hertz(scale, hertz), 0, bins - 1);
}

static lnr_status *read_edge(const lnr_call *call, int index, const mel_scale *scale, double *mel) {
    const lnr_view *edge = call->inputs[index];
    double hertz = lnr_load_float(edge->dtype, edge->data, 0);
    if (!(hertz >= 0 && bin_of_hertz(scale, hertz) < (double)call->outputs[0]->shape[0])) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "%s is %g, but must be from 0 to half of the sample rate, %g",
                        lnr_node_formal(call->node, index)->name, hertz, scale->rate);
    }
    *mel = log1p(hertz / KNEE);
    return NULL;
}

static lnr_status *run_mel_weights(const lnr_call *call) {
    const lnr_view *output = call->outputs[0];
    int64_t bins = output->shape[0], filters = output->shape[1];
    int64_t rate = lnr_view_int(call->inputs[2], 0);
    if (rate <= 0) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "sample_rate is %" PRId64 ", but must be positive",
                        rate);
    }
    mel_scale scale = {.length = (double)lnr_view_int(call->inputs[1], 0), .rate = (double)rate};
    double highest = 0;
    LNR_TRY(read_edge(call, 3, &scale, &scale.lowest));
    LNR_TRY(read_edge(call, 4, &scale, &highest));
    scale.step = (highest - scale.lowest) / (double)(filters + 2);
    memset(output->data, 0, (size_t)lnr_view_bytes(output));
    for (int64_t filter = 0; filter < filters; filter++) {
        int64_t low = corner(&scale, filter, bins), peak = corner(&scale, filter + 1, bins);
        int64_t high = corner(&scale, filter + 2, bins);
        for (int64_t bin = lnr_min(low, peak); bin <= peak || bin < high; bin++) {
            int64_t foot = bin < peak ? low : high;
            double weight = bin == peak ? 1 : (double)(bin - foot) / (double)(peak - foot);
            lnr_store_float(output->dtype, output->data, bin * filters + filter, weight);
        }
    }
    return NULL;
}

const lnr_kernel lnr_reference_filter_kernels[] = {
    {"HannWindow", LNR_NUMBERS, run_window, &(const cosine_sum){0.5, 0.5}},
    {"HammingWindow", LNR_NUMBERS, run_window, &(const cosine_sum){25.0 / 46, 21.0 / 46}},
    {"BlackmanWindow", LNR_NUMBERS, run_window, &(const cosine_sum){0.42, 0.5, 0.08}},
    {"MelWeightMatrix", LNR_NUMBERS, run_mel_weights},
    {0},
};
