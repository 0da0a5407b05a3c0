// Reference kernels that read an image at the points of a grid, or pool regions of it.

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/number.h"
#include "backends/region.h"
#include "base/memory.h"

// Grids -------------------------------------------------------------------------------------------

// `plane` and `to` count elements of the input and the output.
static void apply_stencil(const lnr_sampler *sampler, const lnr_corner *corners, int64_t count,
                          int64_t plane, int64_t to) {
    const lnr_view *x = sampler->call->inputs[0], *y = sampler->call->outputs[0];
    if (sampler->mode == LNR_SAMPLE_NEAREST) {
        size_t size = lnr_dtype_size(x->dtype);
        char *element = (char *)y->data + (size_t)to * size;
        if (count > 0) {
            memcpy(element, (const char *)x->data + (size_t)(plane + corners->pixel) * size, size);
        } else {
            memset(element, 0, size);
        }
        return;
    }
    lnr_parts parts = lnr_parts_of(x->dtype);
    for (int part = 0; part < parts.count; part++) {
        double sum = 0;
        for (int64_t i = 0; i < count; i++) {
            int64_t from = (plane + corners[i].pixel) * parts.count + part;
            sum += corners[i].weight * lnr_load_float(parts.dtype, x->data, from);
        }
        lnr_store_float(parts.dtype, y->data, to * parts.count + part, sum);
    }
}

static lnr_status *run_sampler(const lnr_call *call) {
    lnr_sampler sampler = lnr_sampler_of(call);
    lnr_corner *corners = lnr_allocate_zeroed((size_t)sampler.most_corners, sizeof *corners);
    if (!corners) {
        return lnr_out_of_memory();
    }
    for (int64_t set = 0; set < sampler.sets; set++) {
        for (int64_t point = 0; point < sampler.points; point++) {
            int64_t count = lnr_sampler_stencil(&sampler, set, point, corners);
            for (int64_t i = set * sampler.channels; i < (set + 1) * sampler.channels; i++) {
                apply_stencil(&sampler, corners, count, i * sampler.pixels,
                              i * sampler.points + point);
            }
        }
    }
    lnr_free(corners);
    return NULL;
}

// The centre of a pixel, from -1 to 1. As in ONNX Runtime, a lone one is aligned with the far
// corner.
static double centre_of(int64_t pixel, int64_t size, bool align_corners) {
    if (align_corners) {
        return size > 1 ? 2 * (double)pixel / (double)(size - 1) - 1 : 1;
    }
    return (2 * (double)pixel + 1) / (double)size - 1;
}

static lnr_status *run_affine_grid(const lnr_call *call) {
    const lnr_view *theta = call->inputs[0], *grid = call->outputs[0];
    bool align_corners = lnr_node_int(call->node, "align_corners");
    int axes = grid->rank - 2;
    for (int64_t point = 0, count = lnr_view_count(grid) / axes; point < count; point++) {
        double place[4];
        int64_t rest = point;
        for (int i = 0; i < axes; i++) {
            int64_t size = grid->shape[axes - i];
            place[i] = centre_of(rest % size, size, align_corners);
            rest /= size;
        }
        place[axes] = 1;
        for (int row = 0; row < axes; row++) {
            int64_t first = (rest * axes + row) * (axes + 1);
            double sum = 0;
            for (int i = 0; i <= axes; i++) {
                sum += lnr_load_float(theta->dtype, theta->data, first + i) * place[i];
            }
            lnr_store_float(grid->dtype, grid->data, point * axes + row, sum);
        }
    }
    return NULL;
}

// Regions -----------------------------------------------------------------------------------------

// One channel of one image.
typedef struct plane {
    const lnr_view *x;
    int64_t index;
} plane;

static double pixel_at(plane image, int64_t row, int64_t column) {
    const lnr_view *x = image.x;
    return lnr_load_float(x->dtype, x->data,
                          (image.index * x->shape[2] + row) * x->shape[3] + column);
}

// ONNX takes the maximum over the four weighted corners of each sample, and not over their sums.
static double pool_samples(plane image, const lnr_region *region, int64_t row, int64_t column,
                           bool averages) {
    lnr_samples down = lnr_samples_of(&region->rows, row);
    lnr_samples across = lnr_samples_of(&region->columns, column);
    double total = (double)region->rows.samples * (double)region->columns.samples;
    bool all_on_image = total > 0 && (double)down.count * (double)across.count == total;
    double sum = 0, best = all_on_image ? -INFINITY : 0;
    for (int64_t i = 0; i < down.count * across.count; i++) {
        lnr_corner rows[2], columns[2];
        lnr_sample_corners(&down, i / across.count, rows);
        lnr_sample_corners(&across, i % across.count, columns);
        for (int corner = 0; corner < 4; corner++) {
            lnr_corner y = rows[corner / 2], x = columns[corner % 2];
            double term = y.weight * x.weight * pixel_at(image, y.pixel, x.pixel);
            sum += term;
            best = term > best || isnan(term) ? term : best;
        }
    }
    return averages ? sum / fmax(total, 1) : best;
}

static lnr_status *run_roi_align(const lnr_call *call) {
    const lnr_view *y = call->outputs[0];
    bool averages = strcmp(lnr_node_string(call->node, "mode"), "avg") == 0;
    int64_t channels = y->shape[1], width = y->shape[3], bins = lnr_view_span(y, 2, 4);
    LNR_TRY(lnr_regions_check(call));
    for (int64_t index = 0; index < y->shape[0]; index++) {
        lnr_region region = lnr_region_of(call, index);
        for (int64_t i = 0; i < channels * bins; i++) {
            plane image = {call->inputs[0], region.image * channels + i / bins};
            double value = pool_samples(image, &region, i % bins / width, i % width, averages);
            lnr_store_float(y->dtype, y->data, index * channels * bins + i, value);
        }
    }
    return NULL;
}

typedef struct range {
    int64_t begin, end;
} range;

// The whole pixels that a bin touches. A region is (image, x1, y1, x2, y2), and includes its ends.
static range pixels_of_bin(const lnr_call *call, int64_t index, int axis, int64_t bin) {
    const lnr_view *regions = call->inputs[1];
    lnr_dtype dtype = regions->dtype;
    double scale = lnr_node_float(call->node, "spatial_scale"), ends[2];
    for (int64_t i = 0; i < 2; i++) {
        double given = lnr_load_float(dtype, regions->data, 5 * index + 2 * i + 4 - axis);
        ends[i] = round(lnr_round_coordinate(dtype, given * scale));
    }
    if (!isfinite(ends[1] - ends[0])) {
        return (range){0};
    }
    double bins = (double)call->outputs[0]->shape[axis],
           pixels = (double)call->inputs[0]->shape[axis];
    double size = lnr_round_coordinate(dtype, fmax(ends[1] - ends[0] + 1, 1) / bins);
    double begin = ends[0] + floor(lnr_round_coordinate(dtype, (double)bin * size));
    double end = ends[0] + ceil(lnr_round_coordinate(dtype, (double)(bin + 1) * size));
    return (range){(int64_t)fmin(fmax(begin, 0), pixels), (int64_t)fmin(fmax(end, 0), pixels)};
}

// That of no pixels is 0.
static double maximum_in(plane image, range rows, range columns) {
    double best = rows.begin < rows.end && columns.begin < columns.end ? -INFINITY : 0;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t column = columns.begin; column < columns.end; column++) {
            double value = pixel_at(image, row, column);
            best = value > best || isnan(value) ? value : best;
        }
    }
    return best;
}

static lnr_status *run_max_roi_pool(const lnr_call *call) {
    const lnr_view *regions = call->inputs[1], *y = call->outputs[0];
    int64_t channels = y->shape[1], width = y->shape[3], bins = lnr_view_span(y, 2, 4);
    for (int64_t index = 0; index < y->shape[0]; index++) {
        double image = trunc(lnr_load_float(regions->dtype, regions->data, 5 * index));
        LNR_TRY(lnr_region_check(call, index, image));
        for (int64_t bin = 0; bin < bins; bin++) {
            range rows = pixels_of_bin(call, index, 2, bin / width);
            range columns = pixels_of_bin(call, index, 3, bin % width);
            for (int64_t i = 0; i < channels; i++) {
                plane channel = {call->inputs[0], (int64_t)image * channels + i};
                lnr_store_float(y->dtype, y->data, (index * channels + i) * bins + bin,
                                maximum_in(channel, rows, columns));
            }
        }
    }
    return NULL;
}

const lnr_kernel lnr_reference_sample_kernels[] = {
    {"GridSample", LNR_ANY_DTYPE, run_sampler},
    {"lanner.DeformedPatches", LNR_FLOATS, run_sampler},
    {"AffineGrid", LNR_FLOATS, run_affine_grid},
    {"RoiAlign", LNR_FLOATS, run_roi_align},
    {"MaxRoiPool", LNR_FLOATS, run_max_roi_pool},
    {0},
};
