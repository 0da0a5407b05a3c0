// Random numbers. They are for noise and sampling, and are no use for secrets.
//
// The generator hashes a counter, as SplitMix64 does. So the only state that runs share is the
// count of those that have begun, and each then draws from a stream of its own.

#ifndef LNR_BACKENDS_REFERENCE_DRAWS_H
#define LNR_BACKENDS_REFERENCE_DRAWS_H

#include <stdatomic.h>
#include <stdint.h>

typedef struct lnr_draws {
    uint64_t counter;
} lnr_draws;

// Where streams come from. Any number of threads may open them at once.
typedef struct lnr_draw_source {
    uint64_t key;
    _Atomic uint64_t opened;
} lnr_draw_source;

// With a NULL seed, every source differs.
void lnr_draw_source_start(lnr_draw_source *source, const float *seed);

lnr_draws lnr_draw_source_open(lnr_draw_source *source);

// From 0 up to, but not including, 1.
double lnr_draw_uniform(lnr_draws *draws);

// Marsaglia and Tsang's ziggurat: layers of one area that cover half of the normal density.
enum { LNR_ZIGGURAT_LAYERS = 256 };

typedef struct lnr_ziggurat {
    double widths[LNR_ZIGGURAT_LAYERS + 1];  // From the base up.
    double heights[LNR_ZIGGURAT_LAYERS + 1]; // Of each layer's floor.
} lnr_ziggurat;

void lnr_ziggurat_build(lnr_ziggurat *ziggurat);

// Standard normal numbers.
void lnr_draw_normals(lnr_draws *draws, const lnr_ziggurat *ziggurat, double *numbers,
                      int64_t count);

#endif
