// A product for devices that are CPUs, where barriers are dear and a vector is a register. A group
// is one work-item, which copies blocks of A and B to where they stay in the cache, and multiplies
// them six rows by sixteen columns at a time.
//
// Only for OpenCL, whose wide vectors it needs. It has the variants f32 and f16.

#include "product.cl"

enum { DEPTH = 64, STRIP = 6, PANEL = 16, PANELS = BLOCK_COLUMNS / PANEL };

// One row of a panel.
typedef union span {
    float16 whole;
    float4 quads[PANEL / 4];
} span;

// Rows that the block lacks are zeros, up to the end of the last strip.
FUNCTION void copy_a(const product_sizes *s, const part *p, const spot *corners, int begin,
                     int depth, int rows, float4 (*block)[DEPTH / 4]) {
    for (int k = 0; k < depth; k += 4) {
        for (int row = 0; row < rows; row++) {
            block[row][k / 4] =
                widen(s->gathers && p->row + row < s->rows
                          ? gather(s, p, corners[row], begin + k)
                          : fetch(p->a, &s->a, begin + k, p->row + row, p->end, s->rows));
        }
    }
}

FUNCTION void copy_b(const product_sizes *s, const part *p, int begin, int depth, int panels,
                     span (*block)[DEPTH]) {
    // B is read in the order that it has in memory.
    int down = (depth + 3) / 4, across = panels * PANEL / 4, by_columns = s->b.by_columns;
    for (int outer = 0; outer < (by_columns ? across : down); outer++) {
        for (int inner = 0; inner < (by_columns ? down : across); inner++) {
            int k = 4 * (by_columns ? inner : outer), column = 4 * (by_columns ? outer : inner);
            quad quads[4];
            fetch_b_square(s, p, begin + k, p->column + column, quads);
            square values = square_of(quads, by_columns);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                block[column / PANEL][k + i].quads[column % PANEL / 4] = values.rows[i];
            }
        }
    }
}

// Each block is summed by itself: one running sum over the whole depth would lose digits.
FUNCTION void multiply_strip(const float *a, const span *b, int depth, span *sums) {
    float16 rows[STRIP];
#pragma unroll
    for (int i = 0; i < STRIP; i++) {
        rows[i] = 0.0f;
    }
    for (int k = 0; k < depth; k++) {
#pragma unroll
        for (int i = 0; i < STRIP; i++) {
            rows[i] += b[k].whole * a[i * DEPTH + k];
        }
    }
#pragma unroll
    for (int i = 0; i < STRIP; i++) {
        sums[i].whole += rows[i];
    }
}

KERNEL(multiply, 1)(PRODUCT_ARGUMENTS) {
    OPEN_PART(p);
    go_to_tile(&sizes, &p, BLOCK_ROWS, BLOCK_COLUMNS);
    int rows = min(sizes.rows - p.row, BLOCK_ROWS);
    int columns = min(sizes.columns - p.column, BLOCK_COLUMNS);
    int padded_rows = (rows + STRIP - 1) / STRIP * STRIP, panels = (columns + PANEL - 1) / PANEL;

    float4 a_block[BLOCK_ROWS][DEPTH / 4];
    span b_block[PANELS][DEPTH], totals[PANELS][BLOCK_ROWS];
    spot corners[BLOCK_ROWS];
    for (int row = 0; row < min(padded_rows + 3, BLOCK_ROWS); row++) {
        corners[row] = corner_of(&sizes.window, p.row + row);
        for (int panel = 0; panel < panels; panel++) {
            totals[panel][row].whole = 0.0f;
        }
    }

    for (int k = p.begin; k < p.end; k += DEPTH) {
        int depth = min(p.end - k, (int)DEPTH);
        copy_a(&sizes, &p, corners, k, depth, padded_rows, a_block);
        copy_b(&sizes, &p, k, depth, panels, b_block);
        for (int panel = 0; panel < panels; panel++) {
            for (int row = 0; row < rows; row += STRIP) {
                multiply_strip((const float *)a_block[row], b_block[panel], depth,
                               &totals[panel][row]);
            }
        }
    }

    for (int row = 0; row < rows; row += 4) {
        for (int column = 0; column < columns; column += 4) {
            square values;
#pragma unroll
            for (int i = 0; i < 4; i++) {
                values.rows[i] = totals[column / PANEL][row + i].quads[column % PANEL / 4];
            }
            deliver(&sizes, &p, row, column, values);
        }
    }
}
