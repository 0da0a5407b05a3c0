// Operators that read an image at places that are data: the points of a grid, or regions.

#include <inttypes.h>

#include "ops/families.h"
#include "ops/operand.h"
#include "ops/steering.h"

// Grids -------------------------------------------------------------------------------------------

// Before opset 20 the modes were named for two dimensions. Exporters kept writing those names.
static lnr_status *upgrade_grid_sample(lnr_node *node, int64_t opset) {
    (void)opset;
    const char *mode = lnr_node_string(node, "mode");
    if (strcmp(mode, "bilinear") == 0 || strcmp(mode, "bicubic") == 0) {
        lnr_node_set_string(node, "mode", mode + strlen("bi"));
    }
    return NULL;
}

static lnr_status *infer_grid_sample(lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0], *grid = infer->inputs[1];
    lnr_type *output = &infer->outputs[0];
    if (x->rank < 3 || grid->rank != x->rank ||
        lnr_dim_provably_differs(x->shape[0], grid->shape[0]) ||
        lnr_dim_provably_differs(grid->shape[grid->rank - 1], lnr_dim_of(x->rank - 2))) {
        return lnr_refuse("X has the shape %s and grid %s, but for r spatial axes they must be "
                          "[batch, channels, r sizes] and [batch, r sizes, r]",
                          lnr_type_phrase(x).text, lnr_type_phrase(grid).text);
    }
    const char *mode = lnr_node_string(infer->node, "mode");
    if (x->dtype == LNR_STRING && strcmp(mode, "nearest") != 0) {
        return lnr_refuse("X holds strings, but the mode \"%s\" needs numbers", mode);
    }
    lnr_infer_copy_shape(output, x);
    output->shape[0] = lnr_infer_better_known(x->shape[0], grid->shape[0]);
    for (int axis = 2; axis < x->rank; axis++) {
        output->shape[axis] = grid->shape[axis - 1];
    }
    return NULL;
}

static lnr_status *infer_affine_grid(lnr_infer *infer) {
    const lnr_type *theta = infer->inputs[0];
    lnr_type *output = &infer->outputs[0], image;
    LNR_TRY(lnr_infer_sizes(infer, 1, &image));
    if (image.rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    if (image.rank != 4 && image.rank != 5) {
        return lnr_refuse("size has %d elements, but must be the shape of a batch of images or "
                          "volumes",
                          image.rank);
    }
    int axes = image.rank - 2;
    lnr_type matrices = {.rank = 3,
                         .shape = {image.shape[0], lnr_dim_of(axes), lnr_dim_of(axes + 1)}};
    LNR_TRY(lnr_infer_matches(infer, 0, &matrices));
    output->rank = image.rank;
    output->shape[0] =
        theta->rank == 3 ? lnr_infer_better_known(image.shape[0], theta->shape[0]) : image.shape[0];
    memcpy(output->shape + 1, image.shape + 2, (size_t)axes * sizeof *image.shape);
    output->shape[1 + axes] = lnr_dim_of(axes);
    return NULL;
}

// Regions -----------------------------------------------------------------------------------------

// Along one axis of one bin.
#define MOST_SAMPLES 4096

static int64_t imply_region_rank(const lnr_infer *infer, int index) {
    (void)infer;
    return index == 0 ? 4 : index == 1 ? 2 : 1;
}

// Each region is a row of `numbers`, and is pooled into a grid of bins.
static lnr_status *infer_regions(const lnr_infer *infer, int numbers, int64_t height,
                                 int64_t width) {
    const lnr_type *x = infer->inputs[0], *regions = infer->inputs[1];
    if (x->rank != 4 || regions->rank != 2 ||
        lnr_dim_provably_differs(regions->shape[1], lnr_dim_of(numbers))) {
        return lnr_refuse("X has the shape %s and rois %s, but they must be "
                          "[batch, channels, height, width] and [regions, %d]",
                          lnr_type_phrase(x).text, lnr_type_phrase(regions).text, numbers);
    }
    if (height < 1 || width < 1) {
        return lnr_refuse("a region is pooled into %" PRId64 " by %" PRId64
                          " bins, but needs at least one each way",
                          height, width);
    }
    lnr_type *output = &infer->outputs[0];
    lnr_infer_copy_shape(output, x);
    output->shape[0] = regions->shape[0];
    output->shape[2] = lnr_dim_of(height);
    output->shape[3] = lnr_dim_of(width);
    return NULL;
}

// Before opset 16 there was no shift by half a pixel.
static lnr_status *upgrade_roi_align(lnr_node *node, int64_t opset) {
    if (opset < 16 && !lnr_node_attribute(node, "coordinate_transformation_mode")) {
        lnr_node_set_string(node, "coordinate_transformation_mode", "output_half_pixel");
    }
    return NULL;
}

static lnr_status *infer_roi_align(lnr_infer *infer) {
    int64_t samples = lnr_node_int(infer->node, "sampling_ratio");
    if (samples < 0 || samples > MOST_SAMPLES) {
        return lnr_refuse("sampling_ratio is %" PRId64 ", but must be from 0 to %d", samples,
                          MOST_SAMPLES);
    }
    LNR_TRY(infer_regions(infer, 4, lnr_node_int(infer->node, "output_height"),
                          lnr_node_int(infer->node, "output_width")));
    return lnr_infer_vector(infer, 2, infer->inputs[1]->shape[0], "region");
}

static lnr_status *infer_max_roi_pool(lnr_infer *infer) {
    lnr_ints bins = lnr_node_ints(infer->node, "pooled_shape");
    if (bins.count != 2) {
        return lnr_refuse("pooled_shape has %" PRId64 " values, but needs a height and a width",
                          bins.count);
    }
    return infer_regions(infer, 5, bins.items[0], bins.items[1]);
}

const lnr_op lnr_sample_ops[] = {
    {
        .name = "GridSample",
        .since = 16,
        .inputs = LNR_FORMALS({"X", LNR_T}, {"grid", LNR_U}),
        .outputs = LNR_FORMALS({"Y", LNR_T}),
        .types = {LNR_ANY_DTYPE, LNR_FLOATS},
        .parameters = LNR_PARAMETERS(LNR_CHOICE("mode", "linear", "nearest", "cubic"),
                                     LNR_CHOICE("padding_mode", "zeros", "border", "reflection"),
                                     LNR_INT("align_corners", 0)),
        .upgrade = upgrade_grid_sample,
        .imply_rank = lnr_imply_same_rank,
        .infer = infer_grid_sample,
    },
    {
        .name = "AffineGrid",
        .since = 20,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"theta", LNR_T}, {"size", LNR_U, LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"grid", LNR_T}),
        .types = {LNR_FLOATS, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(LNR_INT("align_corners", 0)),
        .infer = infer_affine_grid,
    },
    {
        .name = "RoiAlign",
        .since = 10,
        .inputs = LNR_FORMALS({"X", LNR_T}, {"rois", LNR_T}, {"batch_indices", LNR_U}),
        .outputs = LNR_FORMALS({"Y", LNR_T}),
        .types = {LNR_FLOATS, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(
            LNR_CHOICE("mode", "avg", "max"),
            LNR_CHOICE("coordinate_transformation_mode", "half_pixel", "output_half_pixel"),
            LNR_INT("output_height", 1), LNR_INT("output_width", 1), LNR_INT("sampling_ratio", 0),
            LNR_FLOAT("spatial_scale", 1)),
        .upgrade = upgrade_roi_align,
        .imply_rank = imply_region_rank,
        .infer = infer_roi_align,
    },
    {
        .name = "MaxRoiPool",
        .since = 1,
        .inputs = LNR_FORMALS({"X"}, {"rois"}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        .parameters =
            LNR_PARAMETERS(LNR_NEEDS("pooled_shape", INTS), LNR_FLOAT("spatial_scale", 1)),
        .imply_rank = imply_region_rank,
        .infer = infer_max_roi_pool,
    },
    {0},
};
