// Sorts numbers of any type in linear time, through integer keys that have their order.
//
// NaN ranks above infinity. All NaNs have one key, and so have both zeros.

#ifndef LNR_BACKENDS_RANKING_H
#define LNR_BACKENDS_RANKING_H

#include <math.h>
#include <string.h>

#include "ir/view.h"

// The complement of a key ranks in descending order.
typedef struct lnr_ranked {
    uint64_t key;
    int64_t index;
} lnr_ranked;

static inline uint64_t lnr_rank_key_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t magnitude = bits & INT32_MAX, middle = 1U << 31;
    return isnan(value) ? UINT32_MAX : bits & middle ? middle - magnitude : middle + magnitude;
}

// The key of element `index` of an array of one of LNR_REALS.
uint64_t lnr_rank_key(lnr_dtype dtype, const void *array, int64_t index);

// Sorts by ascending keys, and leaves equal ones in their order. `spare` has room for as many.
void lnr_rank(lnr_ranked *items, lnr_ranked *spare, int64_t count);

#endif
