// Reads one block of a panel of codes, as `lnr_packing` lays it out.

#ifndef LNR_UKERNEL_NARROW_BLOCK_H
#define LNR_UKERNEL_NARROW_BLOCK_H

#include "ukernel/narrow/vector.h"

enum { ROW_BYTES = 4 * PANEL_WIDTH }; // Of scales, or of words.

LNR_INLINE int codes_in_word(lnr_weight_kind kind) {
    return kind == LNR_NIBBLES ? 8 : 4;
}

// Each of these two is for the columns of one vector.
LNR_INLINE vf scales_of(const uint8_t *block, int vector) {
    return vf_load((const lnr_loose_float *)block + vector * LANES);
}

LNR_INLINE vf zeros_of(lnr_weight_kind kind, lnr_zero_kind zeros, const uint8_t *block,
                       int vector) {
    return zeros == LNR_MIDDLE_ZERO  ? vf_set(kind == LNR_NIBBLES ? 8 : 128)
           : zeros == LNR_BYTE_ZEROS ? vf_of(vi_load_bytes(block + ROW_BYTES + vector * LANES))
                                     : scales_of(block + ROW_BYTES, vector);
}

LNR_INLINE const uint8_t *words_of(const lnr_packing *packing, lnr_weight_kind kind,
                                   const uint8_t *block) {
    return block + packing->block_bytes - packing->block_size / codes_in_word(kind) * ROW_BYTES;
}

LNR_INLINE vf code_at(lnr_weight_kind kind, vi words, int index) {
    return kind == LNR_NIBBLES ? vf_of_nibbles((vi)((vu)words >> 4 * index))
                               : vf_of((vi)((vu)words >> 8 * index & 0xff));
}

// Finishes and stores the first `columns` of a panel's sums, which lie at `column` in their row of
// C, and at `offset` in all of it.
LNR_INLINE void store_sums(const vf sums[TILE_VECTORS], const lnr_finish *finish, float *c,
                           int64_t column, int64_t offset, int64_t columns) {
    UNROLLED
    for (int at = 0; at < PANEL_WIDTH; at += LANES) {
        if (at < columns) {
            vf value = vf_finish(finish, sums[at / LANES], column + at, offset + at, columns - at);
            vf_store_part(c + offset + at, value, columns - at);
        }
    }
}

#endif
