// Places RoiAlign's samples. Only those on the image are visited, however large a region is.

#include "backends/region.h"

#include <inttypes.h>
#include <math.h>

enum { X, REGIONS, BATCH_INDICES };

lnr_status *lnr_region_check(const lnr_call *call, int64_t region, double image) {
    int64_t batch = call->inputs[X]->shape[0];
    if (image >= 0 && image < (double)batch) {
        return NULL;
    }
    return lnr_fail(LNR_INVALID_ARGUMENT,
                    "region %" PRId64 " is of image %g, but the batch has %" PRId64 " images",
                    region, image, batch);
}

lnr_status *lnr_regions_check(const lnr_call *call) {
    const lnr_view *images = call->inputs[BATCH_INDICES];
    for (int64_t i = 0; i < images->shape[0]; i++) {
        LNR_TRY(lnr_region_check(call, i, lnr_load_float(images->dtype, images->data, i)));
    }
    return NULL;
}

// A region is (x1, y1, x2, y2), so axis 3 comes first in it.
static lnr_bins bins_of(const lnr_call *call, int64_t index, int axis) {
    const lnr_view *regions = call->inputs[REGIONS];
    lnr_dtype dtype = regions->dtype;
    double scale = lnr_node_float(call->node, "spatial_scale"), ends[2];
    bool shifted = lnr_node_choice(call->node, "coordinate_transformation_mode") == 0;
    for (int64_t i = 0; i < 2; i++) {
        double given = lnr_load_float(dtype, regions->data, 4 * index + 2 * i + 3 - axis);
        double scaled = lnr_round_coordinate(dtype, given * scale);
        ends[i] = lnr_round_coordinate(dtype, shifted ? scaled - 0.5 : scaled);
    }
    double extent = lnr_round_coordinate(dtype, ends[1] - ends[0]);
    extent = !shifted && extent < 1 ? 1 : extent;
    double size = lnr_round_coordinate(dtype, extent / (double)call->outputs[0]->shape[axis]);
    int64_t samples = lnr_node_int(call->node, "sampling_ratio");
    if (samples == 0 && size > 0) {
        samples = (int64_t)ceil(fmin(size, (double)LNR_MAX_TENSOR_BYTES));
    }
    return (lnr_bins){ends[0], size, samples, call->inputs[X]->shape[axis]};
}

lnr_region lnr_region_of(const lnr_call *call, int64_t index) {
    const int64_t *images = call->inputs[BATCH_INDICES]->data;
    return (lnr_region){images[index], bins_of(call, index, 2), bins_of(call, index, 3)};
}

// A sample is on the image from a pixel before the first centre to a pixel after the last.
lnr_samples lnr_samples_of(const lnr_bins *bins, int64_t bin) {
    double count = (double)bins->samples, pixels = (double)bins->pixels;
    double step = count > 0 ? fabs(bins->size) / count : 0;
    double first = bins->start + (double)(bin + (bins->size < 0)) * bins->size + step / 2;
    if (!isfinite(first) || bins->pixels == 0) {
        return (lnr_samples){0};
    }
    // With a step of zero, these quotients are infinite: no sample ever gets there.
    double skipped = first >= -1 ? 0 : ceil((-1 - first) / step);
    double end = first + (count - 1) * step <= pixels ? count : floor((pixels - first) / step) + 1;
    end = fmin(end, count);
    return skipped < end
               ? (lnr_samples){first + skipped * step, step, (int64_t)(end - skipped), bins->pixels}
               : (lnr_samples){0};
}

void lnr_sample_corners(const lnr_samples *samples, int64_t index, lnr_corner corners[2]) {
    int64_t last = samples->pixels - 1;
    double place = samples->first + (double)index * samples->step;
    place = place > (double)last ? (double)last : place > 0 ? place : 0;
    int64_t below = (int64_t)place;
    double past = place - (double)below;
    corners[0] = (lnr_corner){below, 1 - past};
    corners[1] = (lnr_corner){lnr_min(below + 1, last), past};
}
