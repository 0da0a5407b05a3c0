// Where GridSample and lanner.DeformedPatches read their input.
//
// Both take [sets, channels, pixels] to [sets, channels, points]. A point's value is a weighted sum
// of a few pixels, its stencil, which all the channels of a set share.

#ifndef LNR_BACKENDS_SAMPLER_H
#define LNR_BACKENDS_SAMPLER_H

#include "backends/kernel.h"
#include "ops/window.h"

// In the order of the choices of GridSample's `mode` and `padding_mode`.
typedef enum lnr_sample_mode {
    LNR_SAMPLE_LINEAR,
    LNR_SAMPLE_NEAREST,
    LNR_SAMPLE_CUBIC
} lnr_sample_mode;
typedef enum lnr_sample_padding {
    LNR_SAMPLE_ZEROS,
    LNR_SAMPLE_BORDER,
    LNR_SAMPLE_REFLECTION
} lnr_sample_padding;

typedef struct lnr_sampler {
    const lnr_call *call;
    int64_t sets, channels, pixels, points;
    int64_t most_corners; // In a stencil.
    lnr_sample_mode mode;
    lnr_sample_padding padding;
    bool align_corners;
    bool deformed;
    lnr_window window; // If it is deformed.
} lnr_sampler;

// One term of a stencil.
typedef struct lnr_corner {
    int64_t pixel;
    double weight;
} lnr_corner;

// Which pixels a coordinate picks turns on its last bit. So, as in other engines, coordinates of
// any type but float64 are worked out in float32.
static inline double lnr_round_coordinate(lnr_dtype dtype, double value) {
    return dtype == LNR_FLOAT64 ? value : (float)value;
}

lnr_sampler lnr_sampler_of(const lnr_call *call);

// Fills in a point's stencil, without the corners that are padded with zeros, and gives its length.
int64_t lnr_sampler_stencil(const lnr_sampler *sampler, int64_t set, int64_t point,
                            lnr_corner *corners);

#endif
