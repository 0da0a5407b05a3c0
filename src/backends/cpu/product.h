// The blocked matrix product behind MatMul and every convolution but the depthwise one.
//
// A is never packed: the micro-kernel reads its rows where they lie. Every sum is taken in order of
// depth, however the work is cut, so the result does not depend on the number of threads.

#ifndef LNR_BACKENDS_CPU_PRODUCT_H
#define LNR_BACKENDS_CPU_PRODUCT_H

#include "backends/cpu/epilogue.h"

// The shape of a product. Strides are in floats, or for A in its elements.
typedef struct lnr_product {
    lnr_view rows; // Where each row of A starts. Its data is not used.
    int64_t columns;

    // A row of A is a run of `run` floats for each tap of a window, at these strides from its
    // start. The innermost axis comes first, and those that the window lacks may be left at 0.
    int64_t run, taps[3], tap_strides[3];

    int64_t b_stride, panel_stride, c_stride;
    lnr_packing packing; // Of B, if it is narrow.
    lnr_epilogue epilogue;

    // Set by `lnr_product_split`.
    int64_t row_blocks, column_blocks, depth_block;
    int64_t column_unit; // The columns of a block are a multiple of this.
    bool by_columns;     // Neighbouring tasks share columns, not rows.
} lnr_product;

typedef struct lnr_operands {
    const float *a, *b;
    float *c;
    const float *bias, *residual; // Either may be NULL.
} lnr_operands;

// About how long a product takes one core.
double lnr_product_cycles(const lnr_cpu *cpu, const lnr_product *product);

// Cuts a product into blocks that fit the caches, and into enough for `threads` threads if there
// are `batch` products like it.
void lnr_product_split(const lnr_cpu *cpu, lnr_product *product, int64_t batch, int threads);

static inline int64_t lnr_product_tasks(const lnr_product *product) {
    return product->row_blocks * product->column_blocks;
}

#define LNR_MOST_BLOCK_ROWS 384 // It is a whole number of tiles.

typedef struct lnr_span {
    int64_t begin, end;
} lnr_span;

// The part of C that a task computes.
typedef struct lnr_product_block {
    lnr_span rows, columns;
} lnr_product_block;

lnr_product_block lnr_product_block_at(const lnr_cpu *cpu, const lnr_product *product,
                                       int64_t task);

// Points at where each of the rows starts, in an A whose elements have `size` bytes.
void lnr_product_find_rows(const lnr_product *product, const void *a, int64_t size, lnr_span rows,
                           const void **pointers);

// Where a run lies from the start of its row.
int64_t lnr_product_tap_offset(const lnr_product *product, int64_t tap);

// Computes one block of C.
void lnr_product_run(const lnr_cpu *cpu, const lnr_product *product, const lnr_operands *operands,
                     int64_t task);

#endif
