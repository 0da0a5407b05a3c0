// Transposes a matrix in blocks of vectors. The last block of a side may overlap the one before.

#include "ukernel/vector.h"

enum { MOST_WOVEN = 4 };

LNR_INLINE void transpose_squares(const lnr_loose_float *x, int64_t x_stride, float *y,
                                  int64_t y_stride, int64_t rows, int64_t columns) {
    for (int64_t column = 0; column < columns; column += LANES) {
        for (int64_t row = 0; row < rows; row += LANES) {
            const int64_t i = lnr_min(row, rows - LANES), j = lnr_min(column, columns - LANES);
            vf block[LANES];
            UNROLLED
            for (int r = 0; r < LANES; r++) {
                block[r] = vf_load(x + (i + r) * x_stride + j);
            }
            vf_transpose(block);
            UNROLLED
            for (int r = 0; r < LANES; r++) {
                vf_store(y + (j + r) * y_stride + i, block[r]);
            }
        }
    }
}

// A few rows into a dense result, as in a shuffle of channels. With a constant number of rows, the
// compiler finds the permutations.
LNR_INLINE void weave(const lnr_loose_float *x, int64_t x_stride, float *y, int rows,
                      int64_t columns) {
    for (int64_t column = 0; column < columns; column += LANES) {
        const int64_t j = lnr_min(column, columns - LANES);
        float strands[MOST_WOVEN][LANES];
        UNROLLED
        for (int r = 0; r < rows; r++) {
            vf_store(strands[r], vf_load(x + r * x_stride + j));
        }
        for (int k = 0; k < LANES; k++) {
            UNROLLED
            for (int r = 0; r < rows; r++) {
                y[(j + k) * rows + r] = strands[r][k];
            }
        }
    }
}

void UKERNEL(transpose)(const lnr_loose_float *x, int64_t x_stride, float *y, int64_t y_stride,
                        int64_t rows, int64_t columns) {
    const bool weaves = columns >= LANES && y_stride == rows;
    if (rows >= LANES && columns >= LANES) {
        transpose_squares(x, x_stride, y, y_stride, rows, columns);
    } else if (weaves && rows == 2) {
        weave(x, x_stride, y, 2, columns);
    } else if (weaves && rows == 3) {
        weave(x, x_stride, y, 3, columns);
    } else if (weaves && rows == MOST_WOVEN) {
        weave(x, x_stride, y, MOST_WOVEN, columns);
    } else if (rows < columns) { // What is narrow is walked along its long side.
        for (int64_t i = 0; i < rows; i++) {
            for (int64_t j = 0; j < columns; j++) {
                memcpy(y + j * y_stride + i, x + i * x_stride + j, sizeof *y);
            }
        }
    } else {
        for (int64_t j = 0; j < columns; j++) {
            for (int64_t i = 0; i < rows; i++) {
                memcpy(y + j * y_stride + i, x + i * x_stride + j, sizeof *y);
            }
        }
    }
}
