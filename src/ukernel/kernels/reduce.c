// Sums, maxima and minima, and what is built on them: normalisation and softmax.

#include "ukernel/vector_math.h"

// A long sum goes in pieces, because a float stops growing once its terms are 2^24 times smaller.
enum { WAYS = 4, ROW_PIECE = 4096, COLUMN_PIECE = 256, MOST_ABREAST = 16 };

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

// Each pass over a short row waits for the one before. So a few rows take each pass together, as
// many as stay in the level 1 cache.
LNR_INLINE int64_t rows_abreast(int64_t count) {
    return lnr_clamp(ROW_PIECE / 2 / lnr_max(count, 1), 1, MOST_ABREAST);
}

typedef struct moments {
    float mean, residue, inverse;
} moments;

// A second pass: E[x^2] - E[x]^2 loses every digit when the mean dwarfs the spread. The mean is
// rough if it is large, but the distances from it are then exact, and their own mean is what it
// missed.
LNR_INLINE moments spread_about(const lnr_norm *norm, float mean, const float *x, int64_t count) {
    vf missed = vf_zero();
    if (norm->centered) {
        EACH_VECTOR(i, part, count, {
            vf distance = vf_sub(vf_load_part(x + i, part), vf_set(mean));
            missed = vf_add(missed, part == LANES ? distance : vf_keep(distance, part, 0));
        });
    }
    const float residue = norm->centered ? vf_sum(missed) / (float)count : 0;
    double variance = sum_of(true, mean, x, count) / (double)count - (double)residue * residue;
    return (moments){mean, residue,
                     (float)(1 / sqrt((variance < 0 ? 0 : variance) + norm->epsilon))};
}

LNR_INLINE void standardize(const lnr_norm *norm, moments row, const float *x, float *y,
                            int64_t count) {
    const vf first_scale = vf_set(*norm->scale), first_bias = vf_set(norm->bias ? *norm->bias : 0);
    EACH_VECTOR(i, part, count, {
        vf distance =
            vf_sub(vf_sub(vf_load_part(x + i, part), vf_set(row.mean)), vf_set(row.residue));
        vf scale = norm->uniform ? first_scale : vf_load_part(norm->scale + i, part);
        vf bias = norm->uniform || !norm->bias ? first_bias : vf_load_part(norm->bias + i, part);
        vf_store_part(y + i, vf_fma(vf_mul(distance, vf_set(row.inverse)), scale, bias), part);
    });
}

void UKERNEL(normalize)(const lnr_norm *norm, const float *x, float *y, int64_t rows,
                        int64_t count) {
    const lnr_norm own = *norm;
    for (int64_t abreast = rows_abreast(count); rows > 0;
         rows -= abreast, x += abreast * count, y += abreast * count) {
        abreast = lnr_min(abreast, rows);
        moments found[MOST_ABREAST];
        for (int64_t r = 0; r < abreast; r++) {
            found[r].mean =
                own.centered ? (float)(sum_of(false, 0, x + r * count, count) / (double)count) : 0;
        }
        for (int64_t r = 0; r < abreast; r++) {
            found[r] = spread_about(&own, found[r].mean, x + r * count, count);
        }
        for (int64_t r = 0; r < abreast; r++) {
            standardize(&own, found[r], x + r * count, y + r * count, count);
        }
    }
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

// Writes a row's terms. Gives what they are then multiplied by, or for a logarithm lowered by.
LNR_INLINE float write_terms(bool logarithm, float largest, const float *x, float *y,
                             int64_t count) {
    double total = 0;
    vf ones = vf_zero();
    for (int64_t begin = 0; begin < count; begin += ROW_PIECE) {
        vf sum = vf_zero();
        EACH_VECTOR(i, part, lnr_min(ROW_PIECE, count - begin), {
            vf shifted = vf_sub(vf_load_part(x + begin + i, part), vf_set(largest));
            shifted = part == LANES ? shifted : vf_keep(shifted, part, -INFINITY);
            vf_store_part(y + begin + i, add_term(logarithm, shifted, &sum, &ones), part);
        });
        total += vf_sum(sum);
    }
    return (float)(logarithm ? log1p(vf_sum(ones) - 1 + total) : 1 / total);
}

LNR_INLINE void softmax_abreast(bool logarithm, const float *x, float *y, int64_t rows,
                                int64_t count) {
    float largest[MOST_ABREAST], last[MOST_ABREAST];
    for (int64_t r = 0; r < rows; r++) {
        largest[r] = fold_piece(LNR_BINARY_MAX, false, 0, x + r * count, count);
    }
    for (int64_t r = 0; r < rows; r++) {
        last[r] = write_terms(logarithm, largest[r], x + r * count, y + r * count, count);
    }
    for (int64_t r = 0; r < rows; r++, y += count) {
        const vf by = vf_set(last[r]);
        EACH_VECTOR(i, part, count, {
            vf value = vf_load_part(y + i, part);
            vf_store_part(y + i, logarithm ? vf_sub(value, by) : vf_mul(value, by), part);
        });
    }
}

void UKERNEL(softmax_rows)(bool logarithm, const float *x, float *y, int64_t rows, int64_t count) {
    for (int64_t abreast = rows_abreast(count); rows > 0;
         rows -= abreast, x += abreast * count, y += abreast * count) {
        abreast = lnr_min(abreast, rows);
        if (logarithm) {
            softmax_abreast(true, x, y, abreast, count);
        } else {
            softmax_abreast(false, x, y, abreast, count);
        }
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
