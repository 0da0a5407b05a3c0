// NonMaxSuppression, but for the search for overlaps, which each back end does in its own way.

#ifndef LNR_BACKENDS_SUPPRESSION_H
#define LNR_BACKENDS_SUPPRESSION_H

#include "backends/kernel.h"
#include "backends/ranking.h"

// It is finite. One that can overlap nothing is all zeros.
typedef struct lnr_box {
    float left, top, right, bottom, area;
} lnr_box;

// The boxes of one class in one image that score well enough, from the best.
typedef struct lnr_contest {
    const lnr_box *boxes; // By a candidate's index.
    lnr_ranked *candidates;
    int64_t count;
    int64_t limit;   // On the boxes that are kept.
    float threshold; // On the intersection over the union.
} lnr_contest;

// It has no branches, so that a loop over it can use vectors.
LNR_INLINE bool lnr_box_suppresses(lnr_box a, lnr_box b, float threshold) {
    float width = (a.right < b.right ? a.right : b.right) - (a.left > b.left ? a.left : b.left);
    float height = (a.bottom < b.bottom ? a.bottom : b.bottom) - (a.top > b.top ? a.top : b.top);
    float shared = width * height;
    return (width > 0) & (shared / (a.area + b.area - shared) > threshold) & (height > 0);
}

// Leaves only the candidates that no earlier one that is kept suppresses, up to the limit.
typedef lnr_status *lnr_sieve(lnr_contest *contest);

// Runs the operator.
LNR_MUST_USE lnr_status *lnr_suppress(const lnr_call *call, lnr_sieve *sieve);

#endif
