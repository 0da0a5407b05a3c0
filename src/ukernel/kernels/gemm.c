// Matrix products: a tile of sums stays in registers while A is broadcast and B streams past.

#include "base/memory.h"
#include "ukernel/vector.h"

enum {
    LINE = LNR_ALIGNMENT / sizeof(float),
    // The depth in one turn of the inner loop. With more, GCC spills a sum on AVX2 and loses 6%.
    STEPS = 2,
    // Prefetched in each turn: one step's worth, so that it takes two tiles to fetch a whole strip.
    LINES = (PANEL_WIDTH + LINE - 1) / LINE,
};

typedef struct tile {
    int64_t row;
    uintptr_t upcoming; // This tile's share of the prefetching starts here,
    int64_t advance;    // and moves on by this much at each turn.
} tile;

LNR_INLINE void multiply_add(vf sums[TILE_ROWS][TILE_VECTORS], const float *const *a, int64_t k,
                             const float *b, int rows, int vectors) {
    vf weights[TILE_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        weights[v] = vf_load(b + v * LANES);
    }
    UNROLLED
    for (int r = 0; r < rows; r++) {
        vf factor = vf_set(a[r][k]);
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            sums[r][v] = vf_fma(factor, weights[v], sums[r][v]);
        }
    }
}

LNR_INLINE void accumulate(vf sums[TILE_ROWS][TILE_VECTORS], const lnr_strip *strip, tile at,
                           int rows, int vectors) {
    const int64_t run = strip->run, b_stride = strip->b_stride;
    uintptr_t b = (uintptr_t)strip->b; // Not a pointer, because it ends up past B's last row.
    for (int64_t segment = 0; segment < strip->segments; segment++) {
        const float *a[TILE_ROWS];
        UNROLLED
        for (int r = 0; r < rows; r++) {
            a[r] = strip->a[at.row + r] + strip->offsets[segment];
        }
        int64_t k = 0;
        for (; k + STEPS <= run; k += STEPS, at.upcoming += (uintptr_t)at.advance) {
            UNROLLED
            for (int line = 0; line < LINES; line++) {
                __builtin_prefetch((const char *)at.upcoming + line * LNR_ALIGNMENT, 0, 2);
            }
            UNROLLED
            for (int step = 0; step < STEPS; step++, b += (uintptr_t)b_stride * sizeof(float)) {
                multiply_add(sums, a, k + step, (const float *)b, rows, vectors);
            }
        }
        for (; k < run; k++, b += (uintptr_t)b_stride * sizeof(float)) {
            multiply_add(sums, a, k, (const float *)b, rows, vectors);
        }
    }
}

// Runs the statement for each vector of the tile, with `sum` the vector, `column` and `offset` its
// place in a row and in C, and `part` the floats in it.
#define EACH_SUM(statement)                                                                        \
    UNROLLED for (int r = 0; r < rows; r++) {                                                      \
        UNROLLED for (int v = 0; v < vectors; v++) {                                               \
            const int64_t column = v * LANES, offset = (at.row + r) * c_stride + column;           \
            const int64_t part = v + 1 < vectors ? LANES : columns - column;                       \
            vf *sum = &sums[r][v];                                                                 \
            statement;                                                                             \
            (void)offset, (void)part, (void)sum;                                                   \
        }                                                                                          \
    }

#define prefetch_line(address, column, for_writing)                                                \
    ((column) % LINE ? (void)0 : __builtin_prefetch(address, for_writing))

// Each choice is made once for the whole tile, which matters when the depth is small.
LNR_INLINE void compute(const lnr_strip *strip, tile at, int rows, int vectors, int64_t columns) {
    const int64_t c_stride = strip->c_stride;
    float *c = strip->c;
    vf sums[TILE_ROWS][TILE_VECTORS];
    EACH_SUM(*sum = vf_zero())
    // By the time that the sums are done, the lines that they go to have arrived.
    EACH_SUM(prefetch_line(c + offset, column, 1))
    if (strip->finish && strip->finish->residual) {
        EACH_SUM(prefetch_line(strip->finish->residual + offset, column, 0))
    }
    accumulate(sums, strip, at, rows, vectors);
    // Earlier blocks of depth are added last, so that this one's terms round against a small sum.
    if (strip->accumulate) {
        EACH_SUM(*sum = vf_add(*sum, vf_load_part(c + offset, part)))
    }
    if (strip->finish) {
        const lnr_finish *finish = strip->finish;
        const vf alpha = vf_set(finish->alpha);
        if (finish->bias) {
            EACH_SUM(*sum = vf_fma(*sum, alpha, vf_load_part(finish->bias + column, part)))
        } else {
            EACH_SUM(*sum = vf_fma(*sum, alpha, vf_zero()))
        }
        if (finish->residual) {
            EACH_SUM(*sum = vf_add(*sum, vf_load_part(finish->residual + offset, part)))
        }
        if (finish->low > -INFINITY) {
            EACH_SUM(*sum = vf_max(vf_set(finish->low), *sum))
        }
        if (finish->high < INFINITY) {
            EACH_SUM(*sum = vf_min(vf_set(finish->high), *sum))
        }
    }
    EACH_SUM(vf_store_part(c + offset, *sum, part))
}

// A strip narrower than a panel is the last of its matrix and so rare that, to save code, it has
// tiles of only three heights.
LNR_INLINE void compute_narrow(const lnr_strip *strip, int vectors) {
    tile at = {0, (uintptr_t)strip->b};
    for (; at.row + TILE_ROWS <= strip->rows; at.row += TILE_ROWS) {
        compute(strip, at, TILE_ROWS, vectors, strip->columns);
    }
    for (; at.row + TILE_ROWS / 2 <= strip->rows; at.row += TILE_ROWS / 2) {
        compute(strip, at, TILE_ROWS / 2, vectors, strip->columns);
    }
    for (; at.row < strip->rows; at.row++) {
        compute(strip, at, 1, vectors, strip->columns);
    }
}

__attribute__((noinline)) static void gemm_narrow(const lnr_strip *strip) {
    UNROLLED
    for (int vectors = 1; vectors <= TILE_VECTORS; vectors++) {
        if (lnr_ceil_div(strip->columns, LANES) == vectors) {
            compute_narrow(strip, vectors);
        }
    }
}

void UKERNEL(gemm)(const lnr_strip *strip) {
    if (strip->columns < PANEL_WIDTH) {
        gemm_narrow(strip);
        return;
    }
    // Rows are spread evenly, since a tile of one or two has too few sums to hide the latency.
    int64_t tiles = lnr_ceil_div(strip->rows, TILE_ROWS);
    int64_t height = strip->rows / tiles, taller = strip->rows % tiles;
    int64_t turns = lnr_max(strip->segments * (strip->run / STEPS), 1);
    tile at = {0, strip->upcoming,
               lnr_min(lnr_ceil_div(strip->upcoming_bytes, tiles * turns), LINES * LNR_ALIGNMENT)};
    for (int64_t i = 0; i < tiles; i++) {
        int64_t rows = height + (i < taller);
        UNROLLED
        for (int candidate = TILE_ROWS; candidate >= 1; candidate--) {
            if (rows == candidate) {
                compute(strip, at, candidate, TILE_VECTORS, PANEL_WIDTH);
            }
        }
        at.row += rows;
        at.upcoming += (uintptr_t)(at.advance * turns);
    }
}
