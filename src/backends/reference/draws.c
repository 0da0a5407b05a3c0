// Draws uniform and normal numbers.

#include "backends/reference/draws.h"

#include <math.h>
#include <string.h>

#include "base/system.h"

// 2^64 over the golden ratio. It is odd, so a counter visits every value.
#define STRIDE 0x9e3779b97f4a7c15U

// Where the tail begins, and each layer's area, for 256 layers under exp(-x²/2).
#define TAIL 3.6541528853610088
#define LAYER_AREA 4.92867323399e-3

static uint64_t hash(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static uint64_t draw_bits(lnr_draws *draws) {
    return hash(draws->counter += STRIDE);
}

void lnr_draw_source_start(lnr_draw_source *source, const float *seed) {
    if (seed) {
        uint32_t bits;
        memcpy(&bits, seed, sizeof bits);
        source->key = hash(bits + STRIDE);
    } else {
        // The address tells apart sources that start within one tick of the clock.
        source->key = hash(hash((uint64_t)lnr_nanoseconds()) + (uintptr_t)source);
    }
    atomic_init(&source->opened, 0);
}

lnr_draws lnr_draw_source_open(lnr_draw_source *source) {
    uint64_t number = atomic_fetch_add_explicit(&source->opened, 1, memory_order_relaxed);
    return (lnr_draws){hash(source->key + number * STRIDE)};
}

double lnr_draw_uniform(lnr_draws *draws) {
    return (double)(int64_t)(draw_bits(draws) >> 11) * 0x1p-53;
}

static double density(double x) {
    return exp(-0.5 * x * x);
}

// The base is drawn wider than it is, by the area of the tail.
void lnr_ziggurat_build(lnr_ziggurat *ziggurat) {
    double *widths = ziggurat->widths, *heights = ziggurat->heights;
    widths[0] = LAYER_AREA / density(TAIL);
    heights[0] = 0;
    widths[1] = TAIL;
    heights[1] = density(TAIL);
    for (int layer = 2; layer < LNR_ZIGGURAT_LAYERS; layer++) {
        heights[layer] = heights[layer - 1] + LAYER_AREA / widths[layer - 1];
        widths[layer] = sqrt(-2 * log(heights[layer]));
    }
    widths[LNR_ZIGGURAT_LAYERS] = 0;
    heights[LNR_ZIGGURAT_LAYERS] = 1;
}

static double draw_exponential(lnr_draws *draws) {
    return -log(1 - lnr_draw_uniform(draws));
}

static double draw_tail(lnr_draws *draws) {
    for (;;) {
        double excess = draw_exponential(draws) / TAIL;
        if (2 * draw_exponential(draws) > excess * excess) {
            return TAIL + excess;
        }
    }
}

// One hash gives a layer and a point along it. Nearly always the next layer covers that point, so
// it lies under the density.
static double draw_normal(lnr_draws *draws, const lnr_ziggurat *ziggurat) {
    for (;;) {
        uint64_t bits = draw_bits(draws);
        uint64_t layer = bits % LNR_ZIGGURAT_LAYERS;
        double x = ((double)(int64_t)(bits >> 11) * 0x1p-52 - 1) * ziggurat->widths[layer];
        if (fabs(x) < ziggurat->widths[layer + 1]) {
            return x;
        }
        if (layer == 0) {
            return copysign(draw_tail(draws), x);
        }
        double low = ziggurat->heights[layer], high = ziggurat->heights[layer + 1];
        if (low + lnr_draw_uniform(draws) * (high - low) < density(x)) {
            return x;
        }
    }
}

void lnr_draw_normals(lnr_draws *draws, const lnr_ziggurat *ziggurat, double *numbers,
                      int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        numbers[i] = draw_normal(draws, ziggurat);
    }
}
