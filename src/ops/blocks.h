// The engine's own product with weights in blocks of codes, which only the host runs.
//
// lanner.BlockMatMul (A, B, bias?, residual?, scales, zero_points?, g_idx?) -> Y
//     Y = activation(alpha * A @ W + bias + residual), where W is what MatMulNBits makes of the
//     same inputs and attributes. Each of its N columns is a row of B, in blocks of `block_size`
//     codes of `bits` bits, from the low bits of a byte up. A block has a scale and a zero point,
//     which is a float, or packed like the codes, or else the middle code. `g_idx` gives each of
//     the K rows of W the scale and the zero point of any block. If B is empty, W is all zeros.
//
//     With `accuracy_level` = 4, each block of A may be rounded to 8 bits first.

#ifndef LNR_OPS_BLOCKS_H
#define LNR_OPS_BLOCKS_H

#include "ops/fused.h"

enum { LNR_BLOCK_SCALES_INPUT = 4, LNR_BLOCK_ZEROS_INPUT, LNR_BLOCK_INDICES_INPUT };

// What `accuracy_level` must be for A to be rounded.
#define LNR_INT8_ACCURACY 4

typedef struct lnr_blocking {
    int64_t depth, columns;
    int bits;
    int64_t block_size, blocks; // The second is of one column.
} lnr_blocking;

// Of a node that its rule has accepted.
lnr_blocking lnr_blocking_of(const lnr_node *node);

static inline int64_t lnr_blocking_column_bytes(const lnr_blocking *blocking) {
    return blocking->blocks * blocking->block_size * blocking->bits / 8;
}

static inline int lnr_code_at(const uint8_t *packed, int64_t index, int bits) {
    return packed[index * bits / 8] >> (index * bits % 8) & ((1 << bits) - 1);
}

// `zeros` may be NULL, and may lie at any address.
float lnr_blocking_zero(const lnr_blocking *blocking, const lnr_view *zeros, int64_t column,
                        int64_t block);

#endif
