// GridSample, the sampling half of DeformConv, and RoiAlign's averages.
//
// Each works out a batch of stencils once, and then takes the channels through them four at a time.
// That keeps the pixels that it reads close together, and shares the loops' cost among the four.

#include "backends/cpu/work.h"
#include "backends/region.h"
#include "base/memory.h"

enum { ABREAST = 4 };

// Where there are fewer channels left, the last one is repeated.
typedef struct channels {
    const float *x[ABREAST];
    float *y[ABREAST];
} channels;

typedef float sums __attribute__((vector_size(ABREAST * sizeof(float))));

typedef struct term {
    int32_t pixel;
    float weight;
} term;

static channels channels_from(const float *x, int64_t pixels, float *y, int64_t points,
                              int64_t first, int64_t count) {
    channels four;
    for (int i = 0; i < ABREAST; i++) {
        int64_t channel = lnr_min(first + i, count - 1);
        four.x[i] = x + channel * pixels;
        four.y[i] = y + channel * points;
    }
    return four;
}

LNR_INLINE sums weigh(const channels *four, int64_t offset, const term *terms, const term *end) {
    sums total = {0};
    for (; terms < end; terms++) {
        int64_t at = offset + terms->pixel;
        total +=
            terms->weight * (sums){four->x[0][at], four->x[1][at], four->x[2][at], four->x[3][at]};
    }
    return total;
}

LNR_INLINE void store(const channels *four, int64_t point, sums total) {
    four->y[0][point] = total[0];
    four->y[1][point] = total[1];
    four->y[2][point] = total[2];
    four->y[3][point] = total[3];
}

static bool is_empty_or_vast(const lnr_view *x) {
    return lnr_view_span(x, 2, x->rank) > INT32_MAX || lnr_view_count(x) == 0;
}

// Points ------------------------------------------------------------------------------------------

enum { BATCH_TERMS = 2048, MOST_CORNERS = 64 };

static void sample_batch(const lnr_sampler *sampler, int64_t set, int64_t first, int64_t count) {
    term terms[BATCH_TERMS];
    int16_t starts[BATCH_TERMS + 1];
    starts[0] = 0;
    for (int64_t i = 0; i < count; i++) {
        lnr_corner corners[MOST_CORNERS];
        int64_t length = lnr_sampler_stencil(sampler, set, first + i, corners);
        for (int64_t j = 0; j < length; j++) {
            terms[starts[i] + j] = (term){(int32_t)corners[j].pixel, (float)corners[j].weight};
        }
        starts[i + 1] = (int16_t)(starts[i] + length);
    }
    const float *x = lnr_call_floats(sampler->call, 0) + set * sampler->channels * sampler->pixels;
    float *y = sampler->call->outputs[0]->data;
    y += set * sampler->channels * sampler->points + first;
    for (int64_t channel = 0; channel < sampler->channels; channel += ABREAST) {
        channels four =
            channels_from(x, sampler->pixels, y, sampler->points, channel, sampler->channels);
        for (int64_t i = 0; i < count; i++) {
            store(&four, i, weigh(&four, 0, terms + starts[i], terms + starts[i + 1]));
        }
    }
}

static void sample_points(const void *job, int64_t begin, int64_t end) {
    const lnr_sampler *sampler = job;
    int64_t most = BATCH_TERMS / sampler->most_corners;
    for (int64_t count; begin < end; begin += count) {
        int64_t first = begin % sampler->points;
        count = lnr_min(most, lnr_min(end - begin, sampler->points - first));
        sample_batch(sampler, begin / sampler->points, first, count);
    }
}

static lnr_status *resize_points(lnr_call *call) {
    lnr_sampler sampler = lnr_sampler_of(call);
    call->declined = sampler.most_corners > MOST_CORNERS || is_empty_or_vast(call->inputs[0]);
    lnr_call_spread(call, (double)(sampler.sets * sampler.points) * (double)sampler.most_corners *
                              (double)(sampler.channels + 15));
    return NULL;
}

static lnr_status *run_points(const lnr_call *call) {
    lnr_sampler sampler = lnr_sampler_of(call);
    lnr_parallel_ranges(call->threads, sampler.sets * sampler.points, sample_points, &sampler);
    return NULL;
}

// Regions -----------------------------------------------------------------------------------------
//
// An average of bilinear samples on a grid is a filter along each axis, with one term for each
// pixel that any sample touches.

// The terms of bin `i` run from `starts[i]` up to `starts[i + 1]`.
typedef struct filter {
    term **starts;
    int64_t bins;
} filter;

// The bytes in the filter along an axis. No bin has more terms than the image has pixels.
static int64_t filter_size(const lnr_call *call, int axis) {
    int64_t bins = call->outputs[0]->shape[axis];
    return (bins + 1) * (int64_t)sizeof(term *) +
           bins * call->inputs[0]->shape[axis] * (int64_t)sizeof(term);
}

// Samples ascend, so a pixel that is there already is one of the last two.
static term *add_term(const term *first, term *end, term added) {
    for (int back = 1; back <= 2 && back <= end - first; back++) {
        if (end[-back].pixel == added.pixel) {
            end[-back].weight += added.weight;
            return end;
        }
    }
    *end = added;
    return end + 1;
}

static filter make_filter(void *memory, const lnr_bins *bins, int64_t count) {
    term **starts = memory, *end = (term *)(starts + count + 1);
    starts[0] = end;
    for (int64_t bin = 0; bin < count; bin++) {
        lnr_samples samples = lnr_samples_of(bins, bin);
        for (int64_t i = 0; i < samples.count; i++) {
            lnr_corner corners[2];
            lnr_sample_corners(&samples, i, corners);
            for (int j = 0; j < 2; j++) {
                float weight = (float)(corners[j].weight / (double)bins->samples);
                end = add_term(starts[bin], end, (term){(int32_t)corners[j].pixel, weight});
            }
        }
        starts[bin + 1] = end;
    }
    return (filter){starts, count};
}

static void average_bins(channels four, filter rows, filter columns, int64_t width) {
    for (int64_t i = 0; i < rows.bins; i++) {
        for (int64_t j = 0; j < columns.bins; j++) {
            sums total = {0};
            for (const term *row = rows.starts[i]; row < rows.starts[i + 1]; row++) {
                total += row->weight *
                         weigh(&four, row->pixel * width, columns.starts[j], columns.starts[j + 1]);
            }
            store(&four, i * columns.bins + j, total);
        }
    }
}

static void average_region(const void *job, int64_t index, int worker) {
    const lnr_call *call = job;
    const lnr_view *x = call->inputs[0], *y = call->outputs[0];
    char *memory = (char *)call->scratch + worker * (call->scratch_size / call->threads);
    lnr_region region = lnr_region_of(call, index);
    filter rows = make_filter(memory, &region.rows, y->shape[2]);
    filter columns = make_filter(memory + filter_size(call, 2), &region.columns, y->shape[3]);
    int64_t count = x->shape[1], pixels = lnr_view_span(x, 2, 4), bins = lnr_view_span(y, 2, 4);
    const float *from = lnr_call_floats(call, 0) + region.image * count * pixels;
    float *to = (float *)y->data + index * count * bins;
    for (int64_t channel = 0; channel < count; channel += ABREAST) {
        average_bins(channels_from(from, pixels, to, bins, channel, count), rows, columns,
                     x->shape[3]);
    }
}

static bool averages(const lnr_node *node) {
    return strcmp(lnr_node_string(node, "mode"), "avg") == 0;
}

static lnr_status *resize_regions(lnr_call *call) {
    const lnr_view *y = call->outputs[0];
    call->declined = is_empty_or_vast(call->inputs[0]) || lnr_view_span(y, 2, 4) > INT16_MAX;
    if (!call->declined) {
        lnr_call_spread(call, 12 * (double)lnr_view_count(y));
        int64_t size = filter_size(call, 2) + filter_size(call, 3);
        call->scratch_size = call->threads * lnr_round_up(size, LNR_ALIGNMENT);
    }
    return NULL;
}

static lnr_status *run_regions(const lnr_call *call) {
    LNR_TRY(lnr_regions_check(call));
    lnr_parallel_for(call->threads, call->outputs[0]->shape[0], average_region, call);
    return NULL;
}

const lnr_kernel lnr_cpu_sample_kernels[] = {
    {"GridSample", LNR_FLOAT32_ONLY, run_points, .name = "sample", .resize = resize_points},
    {"lanner.DeformedPatches", LNR_FLOAT32_ONLY, run_points, .name = "sample",
     .resize = resize_points},
    {"RoiAlign", LNR_FLOAT32_ONLY, run_regions, .name = "sample", .accepts = averages,
     .resize = resize_regions},
    {0},
};
