// The norms of images: over each channel or group of channels, in either layout, and LRN.

#include <math.h>

#include "backends/cpu/epilogue.h"

// A piece of an image stays in the cache between two passes over it.
enum { PIECE_FLOATS = 1 << 13, FEWEST_PIXELS = 32 };

typedef struct plan {
    int64_t batch, pixels, channels;
    int64_t members; // Of a group.
    float epsilon;

    // With the channels last.
    lnr_epilogue epilogue;
    int64_t piece, pieces;           // The pixels in one, and how many an image has.
    int64_t moments_at, scalings_at; // In the scratch.
} plan;

static plan plan_of(const lnr_call *call, int channel_axis) {
    const lnr_view *x = call->inputs[0];
    int64_t channels = x->shape[channel_axis], groups = lnr_node_int(call->node, "num_groups");
    return (plan){x->shape[0], lnr_view_span(x, 1, x->rank) / channels, channels,
                  groups ? channels / groups : 1, lnr_node_float(call->node, "epsilon")};
}

// Channels first ----------------------------------------------------------------------------------

static lnr_status *resize_first(lnr_call *call) {
    *(plan *)call->plan = plan_of(call, 1);
    lnr_call_spread_over(call, lnr_view_count(call->outputs[0]), 8);
    return NULL;
}

static void normalize_groups(const void *job, int64_t begin, int64_t end) {
    static const float one = 1;
    const lnr_call *call = job;
    const plan *p = call->plan;
    const lnr_ukernels *ukernels = lnr_ukernels_of(call);
    int64_t length = p->members * p->pixels;
    for (int64_t group = begin; group < end; group++) {
        int64_t channel = group * p->members % p->channels;
        const float *scale = lnr_call_floats(call, 1) + channel,
                    *bias = lnr_call_floats(call, 2) + channel;
        float *y = (float *)call->outputs[0]->data + group * length;
        bool alone = p->members == 1;
        lnr_norm norm = {true, p->epsilon, alone ? scale : &one, alone ? bias : NULL, true};
        ukernels->normalize(&norm, lnr_call_floats(call, 0) + group * length, y, 1, length);
        if (!alone) {
            lnr_rows planes = {y, p->pixels};
            ukernels->binary(LNR_BINARY_MUL, planes, (lnr_rows){scale, 1, true}, y, p->members,
                             p->pixels);
            ukernels->binary(LNR_BINARY_ADD, planes, (lnr_rows){bias, 1, true}, y, p->members,
                             p->pixels);
        }
    }
}

static lnr_status *run_first(const lnr_call *call) {
    const plan *p = call->plan;
    lnr_parallel_ranges(call->threads, p->batch * p->channels / p->members, normalize_groups, call);
    return NULL;
}

// Channels last -----------------------------------------------------------------------------------

// Each piece has two rows of moments, and each image three rows that say how to rescale it.
enum { MEANS, SQUARES, MOMENTS };
enum { CENTERS, FACTORS, SHIFTS, SCALINGS };

static lnr_status *resize_last(lnr_call *call) {
    plan *p = call->plan;
    *p = plan_of(call, call->inputs[0]->rank - 1);
    p->epilogue = lnr_epilogue_of(call->node);
    p->piece = lnr_max(PIECE_FLOATS / p->channels, FEWEST_PIXELS);
    p->pieces = lnr_ceil_div(p->pixels, p->piece);
    p->moments_at = lnr_call_reserve(call, p->batch * p->pieces * MOMENTS * p->channels);
    p->scalings_at = lnr_call_reserve(call, p->batch * SCALINGS * p->channels);
    lnr_call_spread_over(call, lnr_view_count(call->outputs[0]), 4);
    return NULL;
}

typedef struct piece {
    int64_t offset, pixels;
    float *moments, *scalings;
} piece;

static piece piece_at(const lnr_call *call, int64_t index) {
    const plan *p = call->plan;
    int64_t image = index / p->pieces, first = index % p->pieces * p->piece;
    float *scratch = call->scratch;
    return (piece){(image * p->pixels + first) * p->channels, lnr_min(p->piece, p->pixels - first),
                   scratch + p->moments_at + index * MOMENTS * p->channels,
                   scratch + p->scalings_at + image * SCALINGS * p->channels};
}

static void measure_pieces(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    int64_t channels = ((const plan *)call->plan)->channels;
    for (int64_t index = begin; index < end; index++) {
        piece at = piece_at(call, index);
        lnr_ukernels_of(call)->column_moments(lnr_call_floats(call, 0) + at.offset, at.pixels,
                                              channels, at.moments + MEANS * channels,
                                              at.moments + SQUARES * channels);
    }
}

// Pools the moments of a group's channels over all pieces. They are taken about the group's first
// element, which is near enough to the mean that nothing cancels in double.
static void settle_group(const lnr_call *call, const plan *p, int64_t image, int64_t first) {
    piece start = piece_at(call, image * p->pieces);
    const float *x = lnr_call_floats(call, 0) + start.offset, *moments = start.moments;
    double origin = x[first], sum = 0, squares = 0, count = (double)(p->pixels * p->members);
    for (int64_t pixel = 0; pixel < p->pixels;
         pixel += p->piece, moments += MOMENTS * p->channels) {
        double pixels = (double)lnr_min(p->piece, p->pixels - pixel);
        for (int64_t channel = first; channel < first + p->members; channel++) {
            double distance =
                x[pixel * p->channels + channel] - origin + moments[MEANS * p->channels + channel];
            sum += pixels * distance;
            squares += moments[SQUARES * p->channels + channel] + pixels * distance * distance;
        }
    }
    double mean = sum / count, variance = squares / count - mean * mean;
    double inverse = 1 / sqrt((variance < 0 ? 0 : variance) + p->epsilon);
    float center = (float)(origin + mean);
    for (int64_t channel = first; channel < first + p->members; channel++) {
        double factor = inverse * lnr_call_floats(call, 1)[channel];
        start.scalings[CENTERS * p->channels + channel] = center;
        start.scalings[FACTORS * p->channels + channel] = (float)factor;
        start.scalings[SHIFTS * p->channels + channel] =
            (float)(lnr_call_floats(call, 2)[channel] - (origin - center + mean) * factor);
    }
}

static void settle_groups(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const plan *p = call->plan;
    for (int64_t channel = begin * p->members; channel < end * p->members; channel += p->members) {
        settle_group(call, p, channel / p->channels, channel % p->channels);
    }
}

static void rescale_pieces(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const plan *p = call->plan;
    const lnr_ukernels *ukernels = lnr_ukernels_of(call);
    for (int64_t index = begin; index < end; index++) {
        piece at = piece_at(call, index);
        float *y = (float *)call->outputs[0]->data + at.offset;
        ukernels->rescale_columns(lnr_call_floats(call, 0) + at.offset, at.scalings, y, at.pixels,
                                  p->channels);
        lnr_epilogue_apply(ukernels, &p->epilogue, NULL, y, at.pixels * p->channels);
    }
}

static lnr_status *run_last(const lnr_call *call) {
    const plan *p = call->plan;
    lnr_parallel_ranges(call->threads, p->batch * p->pieces, measure_pieces, call);
    lnr_parallel_ranges(call->threads, p->batch * p->channels / p->members, settle_groups, call);
    lnr_parallel_ranges(call->threads, p->batch * p->pieces, rescale_pieces, call);
    return NULL;
}

// LRN ---------------------------------------------------------------------------------------------

static void respond(const void *job, int64_t begin, int64_t end) {
    enum { AT_ONCE = 512 };
    const lnr_call *call = job;
    const plan *p = call->plan;
    const lnr_ukernels *ukernels = lnr_ukernels_of(call);
    const int64_t size = lnr_node_int(call->node, "size");
    const float alpha = lnr_node_float(call->node, "alpha") / (float)size;
    const float bias = lnr_node_float(call->node, "bias"),
                power = -lnr_node_float(call->node, "beta");
    for (int64_t count; begin < end; begin += count) {
        count = lnr_min(lnr_min(end - begin, p->pixels - begin % p->pixels), AT_ONCE);
        int64_t channel = begin / p->pixels % p->channels;
        const float *x = lnr_call_floats(call, 0) + begin;
        float *y = (float *)call->outputs[0]->data + begin, sums[AT_ONCE] = {0};
        int64_t last = lnr_min(size / 2, p->channels - 1 - channel);
        for (int64_t i = -lnr_min((size - 1) / 2, channel); i <= last; i++) {
            ukernels->add_rows(x + i * p->pixels, 0, x + i * p->pixels, sums, 0, 1, count);
        }
        lnr_rows all = {sums};
        ukernels->binary(LNR_BINARY_MUL, all, (lnr_rows){&alpha, 0, true}, sums, 1, count);
        ukernels->binary(LNR_BINARY_ADD, all, (lnr_rows){&bias, 0, true}, sums, 1, count);
        ukernels->unary((lnr_unary){LNR_UNARY_LOG}, sums, sums, count);
        ukernels->binary(LNR_BINARY_MUL, all, (lnr_rows){&power, 0, true}, sums, 1, count);
        ukernels->unary((lnr_unary){LNR_UNARY_EXP}, sums, sums, count);
        ukernels->binary(LNR_BINARY_MUL, all, (lnr_rows){x}, y, 1, count);
    }
}

static lnr_status *run_lrn(const lnr_call *call) {
    lnr_parallel_ranges(call->threads, lnr_view_count(call->outputs[0]), respond, call);
    return NULL;
}

// The power goes through a logarithm.
static bool has_positive_base(const lnr_node *node) {
    return lnr_node_float(node, "bias") > 0 && lnr_node_float(node, "alpha") >= 0 &&
           lnr_node_float(node, "beta") > 0;
}

#define NORM(op_name, layout)                                                                      \
    op_name, LNR_FLOAT32_ONLY, run_##layout, .name = "normalize", .flushes = true,                 \
        .resize = resize_##layout, .plan_size = sizeof(plan), .in_place = true

const lnr_kernel lnr_cpu_channel_norm_kernels[] = {
    {NORM("InstanceNormalization", first)},
    {NORM("GroupNormalization", first)},
    {NORM("lanner.GroupNormalization", last)},
    {"LRN", LNR_FLOAT32_ONLY, run_lrn, .name = "normalize", .flushes = true,
     .accepts = has_positive_base, .resize = resize_first, .plan_size = sizeof(plan)},
    {0},
};
