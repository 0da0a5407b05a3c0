// Where RoiAlign reads its input. A region is cut into bins, and each bin into a grid of samples.

#ifndef LNR_BACKENDS_REGION_H
#define LNR_BACKENDS_REGION_H

#include "backends/sampler.h"

// The bins along one axis, in pixels.
typedef struct lnr_bins {
    double start, size; // The size is negative if the region is upside down.
    int64_t samples;    // In each.
    int64_t pixels;     // In the image.
} lnr_bins;

typedef struct lnr_region {
    int64_t image;
    lnr_bins rows, columns;
} lnr_region;

// The samples of one bin that lie on the image, in ascending order. The others count as zeros.
typedef struct lnr_samples {
    double first, step;
    int64_t count, pixels;
} lnr_samples;

// Refuses a region whose image is not in the batch.
LNR_MUST_USE lnr_status *lnr_region_check(const lnr_call *call, int64_t region, double image);

// The same for all the regions of a RoiAlign.
LNR_MUST_USE lnr_status *lnr_regions_check(const lnr_call *call);

lnr_region lnr_region_of(const lnr_call *call, int64_t index);
lnr_samples lnr_samples_of(const lnr_bins *bins, int64_t bin);

// The two pixels that a sample lies between. They are one at the image's edge.
void lnr_sample_corners(const lnr_samples *samples, int64_t index, lnr_corner corners[2]);

#endif
