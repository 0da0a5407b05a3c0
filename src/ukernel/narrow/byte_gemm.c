// Products of bytes. A tile of sums stays in registers for the whole depth, and each lane takes
// four steps of it at a time.

#include "ukernel/narrow/vector.h"

// Without an instruction for it, a product needs registers for its widened operands.
#ifdef LNR_HAS_DOT
enum { TALL = TILE_ROWS };
#else
enum { TALL = 4 };
#endif

// What is settled when a tile is compiled.
typedef struct form {
    int vectors, mild_steps;
    bool is_depthwise;
} form;

LNR_INLINE void begin(vi sums[TALL][TILE_VECTORS], const lnr_byte_strip *strip, int64_t row,
                      int rows, int vectors) {
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            sums[r][v] = vi_load(strip->start + v * LANES);
        }
    }
    if (strip->row_sums) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                vu share =
                    (vu)vi_load(strip->b_zeros + v * LANES) * (uint32_t)strip->row_sums[row + r];
                sums[r][v] = (vi)((vu)sums[r][v] - share);
            }
        }
    }
}

LNR_INLINE void multiply_add(vi sums[TALL][TILE_VECTORS], const uint8_t *const *a, int64_t k,
                             const int8_t *b, int rows, form f) {
    vi weights[TILE_VECTORS];
    UNROLLED
    for (int v = 0; v < f.vectors; v++) {
        weights[v] = vi_load(b + v * sizeof(vi));
    }
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < f.vectors; v++) {
            vi codes = f.is_depthwise ? vi_load(a[r] + k + v * sizeof(vi)) : vi_set_four(a[r] + k);
            sums[r][v] = f.mild_steps ? vi_dot_mild(sums[r][v], codes, weights[v])
                                      : vi_dot(sums[r][v], codes, weights[v]);
        }
    }
}

LNR_INLINE void multiply_add_pair(vi sums[TALL][TILE_VECTORS], const uint8_t *const *a, int64_t k,
                                  const int8_t *b, int64_t b_stride, int rows, int vectors) {
    UNROLLED
    for (int r = 0; r < rows; r++) {
        const vi codes[] = {vi_set_four(a[r] + k), vi_set_four(a[r] + k + 4)};
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            const int8_t *first = b + v * sizeof(vi);
            sums[r][v] = vi_dot_mild_pair(sums[r][v], codes,
                                          (vi[]){vi_load(first), vi_load(first + b_stride)});
        }
    }
}

// Gives where the next tile is to go on prefetching.
LNR_INLINE uintptr_t compute(const lnr_byte_strip *strip, int64_t row, int rows, form f,
                             uintptr_t upcoming, uintptr_t advance) {
    const int64_t b_stride = 4 * strip->b_width, run = f.is_depthwise ? 4 : strip->run;
    const int8_t *b = strip->b;
    const uint8_t *a[TALL];
    vi sums[TALL][TILE_VECTORS];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        a[r] = strip->a[row + r];
    }
    begin(sums, strip, row, rows, f.vectors);
    // One loop for segments and runs alike: around two, GCC moves the sums between registers.
    const int64_t *offset = strip->offsets, *const last = offset + strip->segments - 1;
    const int stride = f.mild_steps == 2 ? 2 : 1;
    for (int64_t k = *offset, end = k + run;;) {
        if (!f.is_depthwise) {
            __builtin_prefetch((const char *)upcoming, 0, 2);
        }
        if (stride == 2) {
            multiply_add_pair(sums, a, k, b, b_stride, rows, f.vectors);
        } else {
            multiply_add(sums, a, k, b, rows, f);
        }
        b += stride * b_stride;
        upcoming += advance;
        if ((k += 4 * stride) == end) {
            if (offset == last) {
                break;
            }
            k = *++offset;
            end = k + run;
        }
    }
    for (int64_t i = 0; stride == 2 && i < strip->spares; i++, b += b_stride) {
        multiply_add(sums, a, strip->spare_offsets[i], b, rows, f);
    }
    int32_t *to = strip->sums + row * PANEL_WIDTH;
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < f.vectors; v++) {
            vi_store(to + r * PANEL_WIDTH + v * LANES, sums[r][v]);
        }
    }
    return upcoming;
}

LNR_INLINE void compute_rows(const lnr_byte_strip strip, form f) {
    const int64_t steps =
        lnr_ceil_div(strip.rows, TALL) * strip.segments * strip.run / (f.mild_steps == 2 ? 8 : 4);
    const uintptr_t advance =
        f.is_depthwise ? 0
                       : (uintptr_t)lnr_min(lnr_ceil_div(strip.upcoming_bytes, steps), CACHE_LINE);
    uintptr_t upcoming = strip.upcoming;
    int64_t row = 0;
    for (; row + TALL <= strip.rows; row += TALL) {
        upcoming = compute(&strip, row, TALL, f, upcoming, advance);
    }
    for (; row + 2 <= strip.rows; row += 2) {
        upcoming = compute(&strip, row, 2, f, upcoming, advance);
    }
    if (row < strip.rows) {
        compute(&strip, row, 1, f, upcoming, advance);
    }
}

LNR_INLINE void compute_strip(const lnr_byte_strip *strip, bool is_depthwise) {
    UNROLLED
    for (int vectors = 1; vectors <= TILE_VECTORS; vectors++) {
        if (lnr_ceil_div(strip->columns, LANES) != vectors) {
            continue;
        }
        if (LIKES_MILD && !is_depthwise && strip->mild_steps == 2) {
            compute_rows(*strip, (form){vectors, 2, false});
        } else if (LIKES_MILD && strip->mild_steps) {
            compute_rows(*strip, (form){vectors, 1, is_depthwise});
        } else {
            compute_rows(*strip, (form){vectors, 0, is_depthwise});
        }
    }
}

void UKERNEL(byte_gemm)(const lnr_byte_strip *strip) {
    compute_strip(strip, false);
}

void UKERNEL(byte_depthwise)(const lnr_byte_strip *strip) {
    compute_strip(strip, true);
}
