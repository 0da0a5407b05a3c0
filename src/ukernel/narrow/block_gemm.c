// Products with weights in blocks of codes, where A is rounded to codes too. Within a block the
// sums are of integers, and exact.

#include "ukernel/narrow/block.h"

enum { TALL = 4 };

#define EACH_OF_TILE(r, v)                                                                         \
    UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < TILE_VECTORS; v++)

// The low halves of a word's bytes are its even codes, so the even ones of each eight go first.
LNR_INLINE void part_even_from_odd(int8_t *codes, int64_t count) {
    for (; count > 0; count -= 8, codes += 8) {
        uint64_t eight;
        memcpy(&eight, codes, sizeof eight);
        uint64_t swapped = (eight ^ eight >> 8) & UINT64_C(0x0000ff000000ff00);
        eight ^= swapped ^ swapped << 8;
        swapped = (eight ^ eight >> 16) & UINT64_C(0x00000000ffff0000);
        eight ^= swapped ^ swapped << 16;
        memcpy(codes, &eight, sizeof eight);
    }
}

// A block with a NaN or an infinity gets such a scale, and codes of zero.
void UKERNEL(quantize_blocks)(const lnr_packing *packing, const float *x, int64_t count,
                              int8_t *y) {
    const int64_t size = packing->block_size;
    for (; count > 0; count -= size, x += size, y += sizeof(lnr_block_head) + size) {
        const int64_t length = lnr_min(count, size);
        vf sizes = vf_zero(), total = vf_zero();
        EACH_VECTOR(at, part, length,
                    sizes = vf_combine(LNR_BINARY_MAX, sizes, vf_abs(vf_load_part(x + at, part))););
        const float largest = vf_fold(LNR_BINARY_MAX, sizes), inverse = INT8_MAX / largest;
        int8_t *codes = y + sizeof(lnr_block_head);
        const bool is_plain = inverse > 0 && inverse < INFINITY;
        if (length < size || !is_plain) {
            memset(codes, 0, (size_t)size);
        }
        EACH_VECTOR(at, part, is_plain ? length : 0, {
            vi rounded = vi_round(vf_mul(vf_load_part(x + at, part), vf_set(inverse)));
            total = vf_add(total, vf_of(rounded));
            vi_store_bytes((uint8_t *)codes + at, rounded);
        });
        memcpy(y, &(lnr_block_head){largest / INT8_MAX, vf_sum(total)}, sizeof(lnr_block_head));
        if (packing->kind == LNR_NIBBLES) {
            part_even_from_odd(codes, size);
        }
    }
}

// Here the weights are the unsigned factor. Two products with nibbles fit 16 bits.
LNR_INLINE void multiply_words(vi dots[TALL][TILE_VECTORS], lnr_weight_kind kind, const int8_t *a,
                               int64_t a_stride, const uint8_t *row, int rows) {
    UNROLLED
    for (int half = 0; half < codes_in_word(kind) / 4; half++) {
        EACH_OF_TILE(r, v) {
            const vi words = vi_load(row + v * sizeof(vi));
            const vi codes = vi_set_four(a + r * a_stride + 4 * half);
            dots[r][v] = kind == LNR_NIBBLES
                             ? vi_dot_mild(dots[r][v], words >> 4 * half & 0x0f0f0f0f, codes)
                             : vi_dot(dots[r][v], words, codes);
        }
    }
}

LNR_INLINE void compute(const lnr_packing *packing, lnr_weight_kind kind,
                        const lnr_block_strip *strip, int64_t first, int rows) {
    const int64_t a_block = (int64_t)sizeof(lnr_block_head) + packing->block_size;
    const int64_t a_stride = strip->blocks * a_block;
    const int8_t *a = strip->a + first * a_stride;
    const uint8_t *block = strip->b;
    vf sums[TALL][TILE_VECTORS];
    EACH_OF_TILE(r, v) {
        sums[r][v] = vf_zero();
    }
    for (int64_t left = strip->blocks; left > 0;
         left--, a += a_block, block += packing->block_bytes) {
        vi dots[TALL][TILE_VECTORS];
        EACH_OF_TILE(r, v) {
            dots[r][v] = vi_set(0);
        }
        prefetch_ahead(block, ROW_BYTES, CODES_LOOKAHEAD);
        const uint8_t *row = words_of(packing, kind, block), *end = block + packing->block_bytes;
        const int8_t *codes = a + sizeof(lnr_block_head);
        do {
            prefetch_ahead(row, ROW_BYTES, CODES_LOOKAHEAD);
            multiply_words(dots, kind, codes, a_stride, row, rows);
            codes += codes_in_word(kind);
        } while ((row += ROW_BYTES) < end);
        vf shifts[TILE_VECTORS];
        UNROLLED
        for (int v = 0; v < TILE_VECTORS; v++) {
            shifts[v] = vf_sub(vf_set(DOT_OFFSET), zeros_of(kind, packing->zeros, block, v));
        }
        EACH_OF_TILE(r, v) {
            lnr_block_head head;
            memcpy(&head, a + r * a_stride, sizeof head);
            vf centered = vf_fma(shifts[v], vf_set(head.total), vf_of(dots[r][v]));
            sums[r][v] =
                vf_fma(centered, vf_mul(scales_of(block, v), vf_set(head.scale)), sums[r][v]);
        }
    }
    UNROLLED
    for (int r = 0; r < rows; r++) {
        store_sums(sums[r], strip->finish, strip->c, 0, (first + r) * strip->c_stride,
                   strip->columns);
    }
}

LNR_INLINE void compute_rows(const lnr_packing packing, lnr_weight_kind kind,
                             const lnr_block_strip strip) {
    int64_t row = 0;
    for (; row + TALL <= strip.rows; row += TALL) {
        compute(&packing, kind, &strip, row, TALL);
    }
    for (; row < strip.rows; row++) {
        compute(&packing, kind, &strip, row, 1);
    }
}

void UKERNEL(block_gemm)(const lnr_packing *packing, const lnr_block_strip *strip) {
    if (packing->kind == LNR_NIBBLES) {
        compute_rows(*packing, LNR_NIBBLES, *strip);
    } else {
        compute_rows(*packing, LNR_BYTES, *strip);
    }
}
