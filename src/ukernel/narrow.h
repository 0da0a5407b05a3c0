// Micro-kernels on types that are narrower than float32: halves, bytes and blocks of codes. Each is
// written once, in narrow/, and compiled for every instruction set, on the terms of ukernel.h. Sums
// of products of codes are exact, and what is made of them has the same bits on all sets.

#ifndef LNR_UKERNEL_NARROW_H
#define LNR_UKERNEL_NARROW_H

#include "ukernel/ukernel.h"

// The most columns in a panel, on any instruction set.
#define LNR_WIDEST_PANEL 64

// Bytes -------------------------------------------------------------------------------------------

// How a byte stands for a real number: ((byte ^ flip) - zero_point) * scale. So a signed code is an
// unsigned one, of a zero point 128 higher, with its top bit flipped.
typedef struct lnr_coding {
    float scale;
    int32_t zero_point;
    uint8_t flip;
} lnr_coding;

// sums = start - row_sums * b_zeros + (A - dot_offset) @ B, for a strip of columns, with A's rows
// as in `lnr_strip`. Sums wrap. All that has an element for each column is read and written up to a
// whole number of vectors.
typedef struct lnr_byte_strip {
    int64_t rows, columns;
    const void *const *a;
    const int64_t *offsets;
    int64_t segments, run; // The run is a multiple of 4.
    const int8_t *b;       // As [depth / 4][b_width][4].
    int64_t b_width;
    // So many successive steps of 4 are mild together: from 0 to 2. That is, the first two products
    // of each cannot sum to more than 16 bits, and nor can the last two. For 2, the run is a
    // multiple of 8.
    int mild_steps;
    // With 2, and only on a set that likes them, further steps that are mild only alone. Their B
    // follows that of the rest.
    const int64_t *spare_offsets;
    int64_t spares;
    const int32_t *start;
    const int32_t *row_sums, *b_zeros; // The first may be NULL.
    int32_t *sums;                     // Its rows are `panel_width` apart.
    uintptr_t upcoming;                // As in `lnr_strip`.
    int64_t upcoming_bytes;
} lnr_byte_strip;

// Some pixels of up to four rows of an image, to be interleaved so that each channel's four bytes
// lie together, as unsigned codes. A pixel takes `panel_width` such quads.
typedef struct lnr_interleaving {
    const uint8_t *rows[4];        // Each one's first pixel, or NULL for a row of padding.
    int64_t before, pixels, after; // The padding on either side, and what is between.
    int64_t channels, stride;
    lnr_coding coding; // Padding is its zero point.
    int32_t *quads;
} lnr_interleaving;

// What becomes of a strip's sums. Every operation is rounded to float32.
//
//     v = sum * scale + bias
//     v = rint(clamp(v, step_low, step_high)) * step      unless `step` is 0
//     v = clamp(v + residual, low, high)
//
// A result in codes is then rounded and given its zero point, and its residual is in codes too.
typedef struct lnr_rescaling {
    int64_t rows, columns;
    const int32_t *sums;
    const float *scales, *bias; // Like the sums, they are read up to a whole number of vectors.
    float step, step_low, step_high;
    float low, high;
    const void *residual; // Or NULL.
    void *y;
    int64_t stride;                     // Of both.
    lnr_coding residual_coding, coding; // The scale of the second is not used.
} lnr_rescaling;

// Narrow weights ----------------------------------------------------------------------------------

typedef enum lnr_weight_kind {
    LNR_SINGLES, // Not narrow.
    LNR_HALVES,  // float16,
    LNR_BRAINS,  // and bfloat16.
    LNR_NIBBLES,
    LNR_BYTES,
} lnr_weight_kind;

typedef enum lnr_zero_kind { LNR_MIDDLE_ZERO, LNR_BYTE_ZEROS, LNR_FLOAT_ZEROS } lnr_zero_kind;

// The most depth in a block, and in what `widen_panel` makes at once.
#define LNR_DEEPEST_BLOCK 128

// A panel of `panel_width` columns of narrow weights is a series of blocks of depth. For 16-bit
// floats a block is one row. For unsigned codes it is a float scale for each column, then a zero
// point for each unless they are all the middle code, and then rows of 32-bit words, each of which
// holds successive codes of one column from its low bits up.
typedef struct lnr_packing {
    lnr_weight_kind kind;
    lnr_zero_kind zeros;
    int64_t block_size, block_bytes;
    int64_t
        column_stride; // Unless 0, 16-bit floats are not in panels, but in columns so far apart.
} lnr_packing;

// What comes before the codes of each block of a row that `quantize_blocks` has made.
typedef struct lnr_block_head {
    float scale, total; // The second is the sum of the codes.
} lnr_block_head;

// C = A @ B for one panel of codes, where A is in codes too.
typedef struct lnr_block_strip {
    int64_t rows, columns, blocks;
    const int8_t *a; // Its rows follow one another.
    const void *b;
    float *c;
    int64_t c_stride;
    const lnr_finish *finish;
} lnr_block_strip;

// The one list of them, as X(name, parameters).
// clang-format off
#define LNR_NARROW_UKERNELS(X)                                                                     \
    /* To the nearest code, and to an even step from half way. NaN becomes the lowest. */          \
    X(quantize, lnr_coding coding, const float *x, uint8_t *y, int64_t count)                      \
    X(dequantize, lnr_coding coding, const uint8_t *x, float *y, int64_t count)                    \
    /* Widens a range, given as its two ends, to take in all but the NaNs. */                      \
    X(extend_range, const float *x, int64_t count, float range[2])                                 \
    /* Between 16-bit floats, which may lie at any address, and float32. */                        \
    X(widen, lnr_weight_kind kind, const void *x, float *y, int64_t count)                         \
    X(shorten, lnr_weight_kind kind, const float *x, void *y, int64_t count)                       \
    X(byte_gemm, const lnr_byte_strip *strip)                                                      \
    /* The same, but each column reads quads of its own, and the run is 4. */                      \
    X(byte_depthwise, const lnr_byte_strip *strip)                                                 \
    X(interleave, const lnr_interleaving *rows)                                                    \
    X(sums_to_floats, const lnr_rescaling *rescaling)                                              \
    X(sums_to_codes, const lnr_rescaling *rescaling)                                               \
    /* Writes rows of `panel_width` floats, up to the end of a block. */                           \
    X(widen_panel, const lnr_packing *packing, const void *b, int64_t depth, int64_t columns,      \
      float *y)                                                                                    \
    /* gemv for narrow weights. The stride of the panels is still in floats. */                    \
    X(narrow_gemv, const lnr_packing *packing, const lnr_row_product *product)                     \
    /* One row, to signed codes with a scale for each block, in the order that block_gemm wants. */\
    X(quantize_blocks, const lnr_packing *packing, const float *x, int64_t count, int8_t *y)       \
    X(block_gemm, const lnr_packing *packing, const lnr_block_strip *strip)
// clang-format on

typedef struct lnr_narrow_ukernels {
    int dot_offset;  // What the products of bytes take from each unsigned one first: 0 or 128.
    bool likes_mild; // Whether mild steps are faster.
#define LNR_MEMBER(name, ...) void (*name)(__VA_ARGS__);
    LNR_NARROW_UKERNELS(LNR_MEMBER)
#undef LNR_MEMBER
} lnr_narrow_ukernels;

#endif
