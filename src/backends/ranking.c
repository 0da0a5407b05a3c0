// Keys for numbers, and a radix sort of them.

#include "backends/ranking.h"

// Up to this many items, moving each into place costs less than counting digits.
#define FEW_ITEMS 64

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

uint64_t lnr_rank_key(lnr_dtype dtype, const void *array, int64_t index) {
    const uint64_t middle = (uint64_t)1 << 63;
    if (!lnr_dtype_in(dtype, LNR_ANY_FLOAT)) {
        return (uint64_t)lnr_load_int(dtype, array, index) + (dtype == LNR_UINT64 ? 0 : middle);
    }
    double value = lnr_load_float(dtype, array, index), size = fabs(value);
    uint64_t magnitude;
    memcpy(&magnitude, &size, sizeof magnitude);
    return isnan(value) ? UINT64_MAX : value < 0 ? middle - magnitude : middle + magnitude;
}

static void insert_each(lnr_ranked *items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        lnr_ranked item = items[i];
        int64_t place = i;
        for (; place > 0 && items[place - 1].key > item.key; place--) {
            items[place] = items[place - 1];
        }
        items[place] = item;
    }
}

static void sort_by_digit(const lnr_ranked *from, lnr_ranked *to, int64_t count, int shift) {
    int64_t places[DIGITS] = {0};
    for (int64_t i = 0; i < count; i++) {
        places[(from[i].key >> shift) % DIGITS]++;
    }
    for (int64_t digit = 0, start = 0; digit < DIGITS; digit++) {
        int64_t tally = places[digit];
        places[digit] = start;
        start += tally;
    }
    for (int64_t i = 0; i < count; i++) {
        to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
    }
}

void lnr_rank(lnr_ranked *items, lnr_ranked *spare, int64_t count) {
    if (count <= FEW_ITEMS) {
        insert_each(items, count);
        return;
    }
    // Bits in which all keys agree need no pass.
    uint64_t unsorted = 0;
    for (int64_t i = 0; i < count; i++) {
        unsorted |= items[i].key ^ items[0].key;
    }
    lnr_ranked *from = items;
    while (unsorted) {
        int shift = __builtin_ctzll(unsorted);
        lnr_ranked *to = from == items ? spare : items;
        sort_by_digit(from, to, count, shift);
        unsorted &= ~((uint64_t)(DIGITS - 1) << shift);
        from = to;
    }
    if (from != items) {
        memcpy(items, from, (size_t)count * sizeof *items);
    }
}
