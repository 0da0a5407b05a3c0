// Sums, maxima and minima, and what is built on them: normalisation and softmax.

#include "ukernel/vector_math.h"

// A long sum goes in pieces, because a float stops growing once its terms are 2^24 times smaller.
enum { WAYS = 4, ROW_PIECE = 4096, COLUMN_PIECE = 256 };

// Folds x, or the squares of x - center, over the floats.
LNR_INLINE float fold_piece(lnr_binary_kind kind, bool squares, float center, const float *x,
                            int64_t count) {
    const float identity = identity_of(kind);
    vf totals[WAYS] = {vf_set(identity), vf_set(identity), vf_set(identity), vf_set(identity)};
    int64_t i = 0;
    for (; i + WAYS * LANES <= count; i += WAYS * LANES) {
        UNROLLED
        for (int way = 0; way < WAYS; way++) {
            vf value = vf_load(x + i + way * LANES);
            vf distance = vf_sub(value, vf_set(center));
            totals[way] = squares ? vf_fma(distance, distance, totals[way])
                                  : vf_combine(kind, value, totals[way]);
        }
    }
    vf total = vf_combine(kind, vf_combine(kind, totals[0], totals[1]),
                          vf_combine(kind, totals[2], totals[3]));
    for (; i < count; i += LANES) {
        vf value = vf_load_part(x + i, count - i);
        vf distance = vf_sub(value, vf_set(center));
        value = squares ? vf_mul(distance, distance) : value;
        total = vf_combine(kind, vf_keep(value, count - i, identity), total);
    }
    return vf_fold(kind, total);
}

LNR_INLINE double sum_of(bool squares, float center, const float *x, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i += ROW_PIECE) {
        sum += fold_piece(LNR_BINARY_ADD, squares, center, x + i, lnr_min(ROW_PIECE, count - i));
    }
    return sum;
}

void UKERNEL(reduce_row)(lnr_binary_kind kind, const float *x, float *y, int64_t count) {
    *y = kind == LNR_BINARY_MAX   ? fold_piece(LNR_BINARY_MAX, false, 0, x, count)
         : kind == LNR_BINARY_MIN ? fold_piece(LNR_BINARY_MIN, false, 0, x, count)
                                  : (float)sum_of(false, 0, x, count);
}

LNR_INLINE vf fold_column(lnr_binary_kind kind, const float *x, int64_t rows, int64_t stride,
                          int64_t part, int64_t piece_rows) {
    vf total = vf_set(identity_of(kind));
    for (int64_t begin = 0; begin < rows; begin += piece_rows) {
        vf piece = vf_set(identity_of(kind));
        for (int64_t row = begin; row < lnr_min(begin + piece_rows, rows); row++) {
            piece = vf_combine(kind, vf_load_part(x + row * stride, part), piece);
        }
        total = vf_combine(kind, piece, total);
    }
    return total;
}

// Folds whole vectors side by side, which hides the latency and uses all of each cache line.
LNR_INLINE void fold_ways(lnr_binary_kind kind, const float *x, float *y, int64_t rows,
                          int64_t stride, bool onto_y) {
    const float identity = identity_of(kind);
    vf totals[WAYS] = {vf_set(identity), vf_set(identity), vf_set(identity), vf_set(identity)};
    for (int64_t row = 0; row < rows; row++) {
        UNROLLED
        for (int way = 0; way < WAYS; way++) {
            totals[way] = vf_combine(kind, vf_load(x + row * stride + way * LANES), totals[way]);
        }
    }
    UNROLLED
    for (int way = 0; way < WAYS; way++) {
        float *to = y + way * LANES;
        vf_store(to, onto_y ? vf_combine(kind, totals[way], vf_load(to)) : totals[way]);
    }
}

// Takes all columns through a piece of the rows before the next, so that memory is read once.
LNR_INLINE void fold_columns(lnr_binary_kind kind, const float *x, float *y, int64_t rows,
                             int64_t columns, int64_t stride, int64_t piece) {
    for (int64_t row = 0; row < rows; row += piece) {
        const int64_t count = lnr_min(piece, rows - row);
        int64_t j = 0;
        for (; j + WAYS * LANES <= columns; j += WAYS * LANES) {
            fold_ways(kind, x + row * stride + j, y + j, count, stride, row > 0);
        }
        for (; j < columns; j += LANES) {
            const int64_t part = columns - j;
            vf total = fold_column(kind, x + row * stride + j, count, stride, part, piece);
            vf_store_part(y + j, row ? vf_combine(kind, total, vf_load_part(y + j, part)) : total,
                          part);
        }
    }
}

void UKERNEL(reduce_columns)(lnr_binary_kind kind, const float *x, float *y, int64_t rows,
                             int64_t columns, int64_t stride, int64_t piece) {
    UNROLLED
    for (int candidate = LNR_BINARY_ADD; candidate <= LNR_BINARY_MIN; candidate++) {
        if (kind == (lnr_binary_kind)candidate) {
            fold_columns((lnr_binary_kind)candidate, x, y, rows, columns, stride, piece);
        }
    }
}

void UKERNEL(column_moments)(const float *x, int64_t rows, int64_t columns, float *means,
                             float *squares) {
    EACH_VECTOR(j, part, columns, {
        const vf first = vf_load_part(x + j, part);
        vf sum = vf_zero(), spread = vf_zero();
        for (int64_t row = 1; row < rows; row++) {
            sum = vf_add(sum, vf_sub(vf_load_part(x + row * columns + j, part), first));
        }
        const vf mean = vf_div(sum, vf_set((float)rows));
        for (int64_t row = 0; row < rows; row++) {
            vf distance = vf_sub(vf_sub(vf_load_part(x + row * columns + j, part), first), mean);
            spread = vf_fma(distance, distance, spread);
        }
        vf_store_part(means + j, mean, part);
        vf_store_part(squares + j, spread, part);
    });
}

void UKERNEL(rescale_columns)(const float *x, const float *scalings, float *y, int64_t rows,
                              int64_t columns) {
    const float *factors = scalings + columns, *shifts = factors + columns;
    for (int64_t row = 0; row < rows; row++, x += columns, y += columns) {
        EACH_VECTOR(j, part, columns, {
            vf distance = vf_sub(vf_load_part(x + j, part), vf_load_part(scalings + j, part));
            vf_store_part(
                y + j,
                vf_fma(distance, vf_load_part(factors + j, part), vf_load_part(shifts + j, part)),
                part);
        });
    }
}

// Two passes: E[x^2] - E[x]^2 loses every digit when the mean dwarfs the spread.
void UKERNEL(normalize)(const lnr_norm *norm, const float *x, float *y, int64_t count) {
    const lnr_norm own = *norm;
    float mean = 0, residue = 0;
    if (own.centered) {
        // The mean is rough if it is large, but the distances from it are then exact, and their own
        // mean is what it missed.
        mean = (float)(sum_of(false, 0, x, count) / (double)count);
        vf missed = vf_zero();
        EACH_VECTOR(i, part, count, {
            vf distance = vf_sub(vf_load_part(x + i, part), vf_set(mean));
            missed = vf_add(missed, part == LANES ? distance : vf_keep(distance, part, 0));
        });
        residue = vf_sum(missed) / (float)count;
    }
    double variance = sum_of(true, mean, x, count) / (double)count - (double)residue * residue;
    const vf inverse = vf_set((float)(1 / sqrt((variance < 0 ? 0 : variance) + own.epsilon)));
    const vf first_scale = vf_set(*own.scale), first_bias = vf_set(own.bias ? *own.bias : 0);
    EACH_VECTOR(i, part, count, {
        vf distance = vf_sub(vf_sub(vf_load_part(x + i, part), vf_set(mean)), vf_set(residue));
        vf scale = own.uniform ? first_scale : vf_load_part(own.scale + i, part);
        vf bias = own.uniform || !own.bias ? first_bias : vf_load_part(own.bias + i, part);
        vf_store_part(y + i, vf_fma(vf_mul(distance, inverse), scale, bias), part);
    });
}

// A term of the softmax's denominator. For a logarithm, the terms of 1 that the largest elements
// give are counted apart, so that a probability next to 1 does not get a logarithm of exactly 0.
LNR_INLINE vf add_term(bool logarithm, vf shifted, vf *sum, vf *ones) {
    vf term = vf_exp_negative(shifted);
    vf one = logarithm ? vf_select(vf_equal(shifted, vf_zero()), term, vf_zero()) : vf_zero();
    *ones = logarithm ? vf_add(*ones, one) : *ones;
    *sum = vf_add(*sum, logarithm ? vf_sub(term, one) : term);
    return logarithm ? shifted : term;
}

LNR_INLINE void softmax_of_row(bool logarithm, const float *x, float *y, int64_t count) {
    const vf largest = vf_set(fold_piece(LNR_BINARY_MAX, false, 0, x, count));
    double total = 0;
    vf ones = vf_zero();
    for (int64_t begin = 0; begin < count; begin += ROW_PIECE) {
        vf sum = vf_zero();
        EACH_VECTOR(i, part, lnr_min(ROW_PIECE, count - begin), {
            vf shifted = vf_sub(vf_load_part(x + begin + i, part), largest);
            shifted = part == LANES ? shifted : vf_keep(shifted, part, -INFINITY);
            vf_store_part(y + begin + i, add_term(logarithm, shifted, &sum, &ones), part);
        });
        total += vf_sum(sum);
    }
    const vf last = vf_set((float)(logarithm ? log1p(vf_sum(ones) - 1 + total) : 1 / total));
    EACH_VECTOR(i, part, count, {
        vf value = vf_load_part(y + i, part);
        vf_store_part(y + i, logarithm ? vf_sub(value, last) : vf_mul(value, last), part);
    });
}

void UKERNEL(softmax_row)(bool logarithm, const float *x, float *y, int64_t count) {
    if (logarithm) {
        softmax_of_row(true, x, y, count);
    } else {
        softmax_of_row(false, x, y, count);
    }
}

void UKERNEL(softmax_columns)(const float *x, float *y, int64_t rows, int64_t columns,
                              int64_t stride) {
    EACH_VECTOR(j, part, columns, {
        const vf largest = fold_column(LNR_BINARY_MAX, x + j, rows, stride, part, COLUMN_PIECE);
        for (int64_t at = j; at < j + rows * stride; at += stride) {
            vf_store_part(y + at, vf_exp_negative(vf_sub(vf_load_part(x + at, part), largest)),
                          part);
        }
        const vf inverse =
            vf_div(vf_set(1), fold_column(LNR_BINARY_ADD, y + j, rows, stride, part, COLUMN_PIECE));
        for (int64_t at = j; at < j + rows * stride; at += stride) {
            vf_store_part(y + at, vf_mul(vf_load_part(y + at, part), inverse), part);
        }
    });
}
