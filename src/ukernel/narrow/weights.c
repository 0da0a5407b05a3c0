// Products of floats with narrow weights. For one row they are widened in registers as they stream
// past. For more, a piece of a panel is widened into the level 1 cache, for gemm to read.

#include "ukernel/narrow/block.h"

#define EACH_OF_TILE(v) UNROLLED for (int v = 0; v < TILE_VECTORS; v++)

// Pieces of panels --------------------------------------------------------------------------------

LNR_INLINE void widen_blocks(const lnr_packing packing, lnr_weight_kind kind, const uint8_t *block,
                             int64_t depth, float *y) {
    for (; depth > 0; depth -= packing.block_size, block += packing.block_bytes) {
        vf scales[TILE_VECTORS], zeros[TILE_VECTORS];
        EACH_OF_TILE(v) {
            scales[v] = scales_of(block, v);
            zeros[v] = zeros_of(kind, packing.zeros, block, v);
        }
        const uint8_t *row = words_of(&packing, kind, block), *end = block + packing.block_bytes;
        for (; row < end; row += ROW_BYTES, y += codes_in_word(kind) * PANEL_WIDTH) {
            EACH_OF_TILE(v) {
                const vi words = vi_load(row + v * sizeof(vi));
                UNROLLED
                for (int i = 0; i < codes_in_word(kind); i++) {
                    vf steps = vf_sub(code_at(kind, words, i), zeros[v]);
                    vf_store(y + i * PANEL_WIDTH + v * LANES, vf_mul(steps, scales[v]));
                }
            }
        }
    }
}

// The last column stands in for those that the matrix lacks.
static void widen_columns(const lnr_packing *packing, const void *b, int64_t depth, int64_t columns,
                          float *y) {
    for (int64_t column = 0; column < columns; column += LANES) {
        EACH_VECTOR(k, part, depth, {
            vf square[LANES];
            UNROLLED
            for (int i = 0; i < LANES; i++) {
                int64_t start = lnr_min(column + i, columns - 1) * packing->column_stride;
                square[i] = vf_widen(packing->kind, b, start + k, part);
            }
            vf_transpose(square);
            UNROLLED
            for (int i = 0; i < LANES; i++) {
                if (i < part) {
                    vf_store(y + (k + i) * PANEL_WIDTH + column, square[i]);
                }
            }
        });
    }
}

void UKERNEL(widen_panel)(const lnr_packing *packing, const void *b, int64_t depth, int64_t columns,
                          float *y) {
    if (packing->kind == LNR_NIBBLES) {
        widen_blocks(*packing, LNR_NIBBLES, b, depth, y);
    } else if (packing->kind == LNR_BYTES) {
        widen_blocks(*packing, LNR_BYTES, b, depth, y);
    } else if (packing->column_stride) {
        widen_columns(packing, b, depth, columns, y);
    } else {
        UKERNEL(widen)(packing->kind, b, y, depth * PANEL_WIDTH);
    }
}

// One row -----------------------------------------------------------------------------------------

// Even and odd rows have sums of their own, to hide the latency.
LNR_INLINE void multiply_halves(lnr_weight_kind kind, const float *a, int64_t depth,
                                const uint8_t *b, vf sums[TILE_VECTORS]) {
    vf odd[TILE_VECTORS];
    EACH_OF_TILE(v) {
        odd[v] = vf_zero();
    }
    for (; depth > 1; depth -= 2, a += 2, b += ROW_BYTES) {
        prefetch_ahead(b, ROW_BYTES, HALVES_LOOKAHEAD);
        EACH_OF_TILE(v) {
            sums[v] = vf_fma(vf_set(a[0]), vf_widen(kind, b, v * LANES, LANES), sums[v]);
            odd[v] =
                vf_fma(vf_set(a[1]), vf_widen(kind, b, PANEL_WIDTH + v * LANES, LANES), odd[v]);
        }
    }
    EACH_OF_TILE(v) {
        sums[v] =
            depth ? vf_fma(vf_set(*a), vf_widen(kind, b, v * LANES, LANES), sums[v]) : sums[v];
        sums[v] = vf_add(sums[v], odd[v]);
    }
}

// The zero points are taken off once for the whole block.
LNR_INLINE void multiply_block(const lnr_packing *packing, lnr_weight_kind kind, const float *a,
                               const uint8_t *block, vf sums[TILE_VECTORS]) {
    vf parts[2][TILE_VECTORS], totals[2] = {vf_zero(), vf_zero()};
    EACH_OF_TILE(v) {
        parts[0][v] = parts[1][v] = vf_zero();
    }
    prefetch_ahead(block, ROW_BYTES, CODES_LOOKAHEAD);
    const uint8_t *row = words_of(packing, kind, block), *end = block + packing->block_bytes;
    for (; row < end; row += ROW_BYTES, a += codes_in_word(kind)) {
        prefetch_ahead(row, ROW_BYTES, CODES_LOOKAHEAD);
        UNROLLED
        for (int i = 0; i < codes_in_word(kind); i++) {
            const vf factor = vf_set(a[i]);
            totals[i % 2] = vf_add(totals[i % 2], factor);
            EACH_OF_TILE(v) {
                vf codes = code_at(kind, vi_load(row + v * sizeof(vi)), i);
                parts[i % 2][v] = vf_fma(factor, codes, parts[i % 2][v]);
            }
        }
    }
    const vf total = vf_add(totals[0], totals[1]);
    EACH_OF_TILE(v) {
        vf share = vf_mul(total, zeros_of(kind, packing->zeros, block, v));
        sums[v] =
            vf_fma(vf_sub(vf_add(parts[0][v], parts[1][v]), share), scales_of(block, v), sums[v]);
    }
}

LNR_INLINE void multiply_panels(const lnr_packing packing, lnr_weight_kind kind,
                                const lnr_row_product p) {
    const int64_t whole = p.depth - p.depth % packing.block_size;
    float last[LNR_DEEPEST_BLOCK]; // Of A, filled up to a whole block.
    if (whole < p.depth) {
        memset(last, 0, sizeof last);
        memcpy(last, p.a + whole, (size_t)(p.depth - whole) * sizeof *last);
    }
    for (int64_t column = 0; column < p.columns; column += PANEL_WIDTH) {
        const uint8_t *b = (const uint8_t *)(p.b + column / PANEL_WIDTH * p.panel_stride);
        vf sums[TILE_VECTORS];
        EACH_OF_TILE(v) {
            sums[v] = vf_zero();
        }
        if (kind == LNR_HALVES || kind == LNR_BRAINS) {
            multiply_halves(kind, p.a, p.depth, b, sums);
        } else {
            for (int64_t k = 0; k < p.depth; k += packing.block_size, b += packing.block_bytes) {
                multiply_block(&packing, kind, k < whole ? p.a + k : last, b, sums);
            }
        }
        store_sums(sums, p.finish, p.c, column, column, p.columns - column);
    }
}

// A vector's worth of columns at a time, whose lanes are then summed by a transposition.
LNR_INLINE void multiply_columns(lnr_weight_kind kind, int64_t stride, const lnr_row_product p) {
    enum { ABREAST = 4 };
    for (int64_t column = 0; column < p.columns; column += LANES) {
        vf sums[LANES];
        for (int first = 0; first < LANES; first += ABREAST) {
            vf parts[ABREAST] = {0};
            EACH_VECTOR(k, part, p.depth, {
                const vf a = vf_load_part(p.a + k, part);
                UNROLLED
                for (int i = 0; i < ABREAST; i++) {
                    int64_t at = lnr_min(column + first + i, p.columns - 1) * stride + k;
                    __builtin_prefetch(
                        (const void *)((uintptr_t)p.b + 2 * (uintptr_t)(at + ABREAST * stride)));
                    parts[i] = vf_fma(a, vf_widen(kind, p.b, at, part), parts[i]);
                }
            });
            memcpy(sums + first, parts, sizeof parts);
        }
        vf_transpose(sums);
        UNROLLED
        for (int i = 1; i < LANES; i++) {
            *sums = vf_add(*sums, sums[i]);
        }
        const int64_t part = p.columns - column;
        vf_store_part(p.c + column, vf_finish(p.finish, *sums, column, column, part), part);
    }
}

void UKERNEL(narrow_gemv)(const lnr_packing *packing, const lnr_row_product *product) {
    UNROLLED
    for (lnr_weight_kind kind = LNR_HALVES; kind <= LNR_BYTES; kind++) {
        if (packing->kind != kind) {
            continue;
        }
        if (kind <= LNR_BRAINS && packing->column_stride) {
            multiply_columns(kind, packing->column_stride, *product);
        } else {
            multiply_panels(*packing, kind, *product);
        }
    }
}
