// A dense tensor seen as [outer, length, inner], for work along its middle axis.

#ifndef LNR_BACKENDS_CPU_LINES_H
#define LNR_BACKENDS_CPU_LINES_H

#include "backends/cpu/work.h"

typedef struct lnr_lines {
    int64_t outer, length, inner;
} lnr_lines;

// The lines along the axes from `begin` up to, but not including, `end`.
static inline lnr_lines lnr_lines_of(const lnr_view *view, int begin, int end) {
    return (lnr_lines){lnr_view_span(view, 0, begin), lnr_view_span(view, begin, end),
                       lnr_view_span(view, end, view->rank)};
}

// Of the lines from `begin` up to `end`, those that lie side by side with the first. Sets `offset`
// to where the first starts.
static inline int64_t lnr_lines_abreast(const lnr_lines *lines, int64_t begin, int64_t end,
                                        int64_t *offset) {
    int64_t column = begin % lines->inner;
    *offset = (begin - column) * lines->length + column;
    return lnr_min(end - begin, lines->inner - column);
}

// The sum, the maximum or the minimum of each of `count` lines that lie abreast.
static inline void lnr_lines_reduce(const lnr_ukernels *ukernels, const lnr_lines *lines,
                                    lnr_binary_kind kind, const float *x, float *y, int64_t count) {
    if (lines->inner == 1) {
        ukernels->reduce_row(kind, x, y, lines->length);
    } else {
        // Short pieces keep the digits that a variance spelled E[x²] − E[x]² needs. But ONNX
        // Runtime sums the columns of a single matrix in order, and such a model then shows any
        // other order as a visible difference.
        int64_t piece = lines->outer > 1 ? 64 : 512;
        ukernels->reduce_columns(kind, x, y, lines->length, count, lines->inner, piece);
    }
}

#endif
