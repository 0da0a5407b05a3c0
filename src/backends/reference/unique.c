// Unique. Slices are sorted by their elements' keys, which brings equal ones together.

#include <stdlib.h>

#include "backends/ranking.h"
#include "backends/reference/families.h"
#include "backends/reference/number.h"
#include "base/arena.h"

enum { VALUES, INDICES, INVERSE_INDICES, COUNTS };

// The input as [outer, count, inner], with a key for each part of each element.
typedef struct slices {
    const lnr_view *x;
    int axis; // Or -1 if the input is flattened.
    int64_t outer, count, inner;
    int64_t row_keys; // For `inner` elements.
    uint64_t *keys;
} slices;

// Equal slices, as a range of the sorted ones.
typedef struct group {
    int64_t begin, count;
} group;

// Keys --------------------------------------------------------------------------------------------

typedef struct placed_string {
    lnr_string text;
    int64_t index;
} placed_string;

static int compare_strings(const void *first, const void *second) {
    lnr_string a = ((const placed_string *)first)->text, b = ((const placed_string *)second)->text;
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

// A string's key is the number of distinct strings below it.
static lnr_status *key_strings(lnr_arena *arena, const lnr_view *x, uint64_t *keys) {
    int64_t count = lnr_view_count(x);
    placed_string *sorted = LNR_ARENA_NEW(arena, placed_string, count);
    if (!sorted) {
        return lnr_out_of_memory();
    }
    for (int64_t i = 0; i < count; i++) {
        sorted[i] = (placed_string){((const lnr_string *)x->data)[i], i};
    }
    qsort(sorted, (size_t)count, sizeof *sorted, compare_strings);
    uint64_t key = 0;
    for (int64_t i = 0; i < count; i++) {
        key += i > 0 && compare_strings(&sorted[i - 1], &sorted[i]) != 0;
        keys[sorted[i].index] = key;
    }
    return NULL;
}

static lnr_status *key_elements(lnr_arena *arena, slices *all) {
    lnr_parts parts = lnr_parts_of(all->x->dtype);
    int64_t count = lnr_view_count(all->x) * parts.count;
    all->row_keys = all->inner * parts.count;
    all->keys = LNR_ARENA_NEW(arena, uint64_t, count);
    if (!all->keys) {
        return lnr_out_of_memory();
    }
    if (parts.dtype == LNR_STRING) {
        return key_strings(arena, all->x, all->keys);
    }
    for (int64_t i = 0; i < count; i++) {
        all->keys[i] = lnr_rank_key(parts.dtype, all->x->data, i);
    }
    return NULL;
}

static const uint64_t *keys_of(const slices *all, int64_t slice, int64_t row) {
    return all->keys + (row * all->count + slice) * all->row_keys;
}

// Groups ------------------------------------------------------------------------------------------

// A stable sort by each key in turn, from the last, leaves them in lexicographic order.
static void sort_slices(const slices *all, lnr_ranked *sorted) {
    for (int64_t i = 0; i < all->count; i++) {
        sorted[i].index = i;
    }
    for (int64_t key = all->count > 1 ? all->outer * all->row_keys : 0; key-- > 0;) {
        const uint64_t *column = keys_of(all, 0, key / all->row_keys) + key % all->row_keys;
        for (int64_t i = 0; i < all->count; i++) {
            sorted[i].key = column[sorted[i].index * all->row_keys];
        }
        lnr_rank(sorted, sorted + all->count, all->count);
    }
}

static bool are_equal(const slices *all, int64_t a, int64_t b) {
    size_t bytes = (size_t)all->row_keys * sizeof *all->keys;
    bool equal = true;
    for (int64_t row = 0; equal && bytes > 0 && row < all->outer; row++) {
        equal = memcmp(keys_of(all, a, row), keys_of(all, b, row), bytes) == 0;
    }
    return equal;
}

static int64_t find_groups(const slices *all, const lnr_ranked *sorted, group *groups) {
    int64_t found = 0;
    for (int64_t i = 0; i < all->count; i++) {
        if (i == 0 || !are_equal(all, sorted[i - 1].index, sorted[i].index)) {
            groups[found++] = (group){i, 0};
        }
        groups[found - 1].count++;
    }
    return found;
}

// Outputs -----------------------------------------------------------------------------------------

static lnr_status *make_outputs(const lnr_call *call, const slices *all, int64_t found,
                                const lnr_view **outputs) {
    lnr_view values = all->axis < 0 ? (lnr_view){.rank = 1} : *all->x;
    values.shape[lnr_max(all->axis, 0)] = found;
    LNR_TRY(lnr_call_make(call, VALUES, values.rank, values.shape, &outputs[VALUES]));
    for (int i = INDICES; i <= COUNTS; i++) {
        const int64_t *length = i == INVERSE_INDICES ? &all->count : &found;
        LNR_TRY(lnr_call_make(call, i, 1, length, &outputs[i]));
    }
    return NULL;
}

static void store(const lnr_view *output, int64_t index, int64_t value) {
    if (output) {
        ((int64_t *)output->data)[index] = value;
    }
}

static void copy_slice(const slices *all, int64_t from, const lnr_view *values, int64_t to) {
    int64_t bytes = all->inner * (int64_t)lnr_dtype_size(values->dtype);
    int64_t found = values->shape[lnr_max(all->axis, 0)];
    for (int64_t row = 0; bytes > 0 && row < all->outer; row++) {
        memcpy((char *)values->data + (row * found + to) * bytes,
               (const char *)all->x->data + (row * all->count + from) * bytes, (size_t)bytes);
    }
}

static lnr_status *find_unique(lnr_arena *arena, const lnr_call *call, slices *all) {
    LNR_TRY(key_elements(arena, all));
    lnr_ranked *sorted = LNR_ARENA_NEW(arena, lnr_ranked, 3 * all->count);
    group *groups = LNR_ARENA_NEW(arena, group, all->count);
    if (!sorted || !groups) {
        return lnr_out_of_memory();
    }
    sort_slices(all, sorted);
    int64_t found = find_groups(all, sorted, groups);

    bool by_value = lnr_node_int(call->node, "sorted");
    lnr_ranked *order = sorted + all->count;
    for (int64_t i = 0; i < found; i++) {
        order[i] = (lnr_ranked){by_value ? 0 : (uint64_t)sorted[groups[i].begin].index, i};
    }
    lnr_rank(order, order + found, found);

    const lnr_view *outputs[COUNTS + 1];
    LNR_TRY(make_outputs(call, all, found, outputs));
    for (int64_t i = 0; i < found; i++) {
        group each = groups[order[i].index];
        copy_slice(all, sorted[each.begin].index, outputs[VALUES], i);
        store(outputs[INDICES], i, sorted[each.begin].index);
        store(outputs[COUNTS], i, each.count);
        for (int64_t j = each.begin; j < each.begin + each.count; j++) {
            store(outputs[INVERSE_INDICES], sorted[j].index, i);
        }
    }
    return NULL;
}

static lnr_status *run_unique(const lnr_call *call) {
    const lnr_view *x = call->inputs[0];
    slices all = {x, -1, 1, lnr_view_count(x), 1};
    if (lnr_node_attribute(call->node, "axis")) {
        int axis = lnr_axis(lnr_node_int(call->node, "axis"), x->rank);
        all = (slices){x, axis, lnr_view_span(x, 0, axis), x->shape[axis],
                       lnr_view_span(x, axis + 1, x->rank)};
    }
    lnr_arena arena = {0};
    lnr_status *status = find_unique(&arena, call, &all);
    lnr_arena_release(&arena);
    return status;
}

const lnr_kernel lnr_reference_unique_kernels[] = {
    {"Unique", LNR_ANY_DTYPE, run_unique},
    {0},
};
