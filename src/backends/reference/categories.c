// Looks elements up among constant keys, and reads and makes maps.

#include <inttypes.h>
#include <stdlib.h>

#include "backends/reference/families.h"
#include "base/memory.h"
#include "ops/lookup.h"
#include "ops/ml/scores.h"

static int64_t position_of(const lnr_call *call, const lnr_view *x, int64_t index) {
    return lnr_lookup(call->inputs[1], call->inputs[2], x, index);
}

static lnr_status *run_find(const lnr_call *call) {
    int64_t *positions = call->outputs[0]->data;
    for (int64_t i = 0, count = lnr_view_count(call->inputs[0]); i < count; i++) {
        positions[i] = position_of(call, call->inputs[0], i);
    }
    return NULL;
}

static lnr_status *run_indicate(const lnr_call *call) {
    const lnr_view *x = call->inputs[0];
    int64_t depth = call->inputs[1]->shape[0];
    bool allows_unknown = lnr_node_int(call->node, "zeros") != 0;
    float *y = memset(call->outputs[0]->data, 0, (size_t)lnr_view_bytes(call->outputs[0]));
    for (int64_t i = 0, count = lnr_view_count(x); i < count; i++) {
        int64_t position = position_of(call, x, i);
        if (position < depth) {
            y[i * depth + position] = 1;
        } else if (!allows_unknown) {
            return lnr_lookup_refuse(x, i);
        }
    }
    return NULL;
}

// Maps --------------------------------------------------------------------------------------------

enum { KEYS, VALUES };

// All of the maps share one vector of keys.
static lnr_status *run_zip_map(const lnr_call *call) {
    lnr_view labels = lnr_node_labels(call->node);
    lnr_tensor *keys, **maps = lnr_view_items(call->outputs[0]);
    LNR_TRY(lnr_heap_copy(call->heap, &labels, &keys));
    const float *x = call->inputs[0]->data;
    for (int64_t row = 0; row < call->outputs[0]->shape[0]; row++, x += labels.shape[0]) {
        LNR_TRY(lnr_heap_tensor(call->heap, LNR_MAP, 1, (int64_t[]){2}, &maps[row]));
        lnr_tensor **items = lnr_view_items(&maps[row]->view);
        items[KEYS] = keys;
        LNR_TRY(lnr_heap_tensor(call->heap, LNR_FLOAT32, 1, labels.shape, &items[VALUES]));
        memcpy(items[VALUES]->view.data, x, (size_t)labels.shape[0] * sizeof *x);
    }
    return NULL;
}

static const lnr_view *part_of_map(const lnr_call *call, int part) {
    return &lnr_view_items(call->inputs[0])[part]->view;
}

static void place_value(const lnr_call *call, int64_t from, const lnr_view *y, int64_t to) {
    size_t size = lnr_dtype_size(y->dtype);
    memcpy((char *)y->data + to * size, (const char *)part_of_map(call, VALUES)->data + from * size,
           size);
}

static lnr_status *run_spread_map(const lnr_call *call) {
    const lnr_view *keys = part_of_map(call, KEYS), *y = call->outputs[0];
    memset(y->data, 0, (size_t)lnr_view_bytes(y));
    for (int64_t i = 0; i < lnr_view_count(keys); i++) {
        int64_t position = position_of(call, keys, i);
        if (position < y->shape[1]) {
            place_value(call, i, y, position);
        }
    }
    return NULL;
}

static int64_t key_at(const lnr_call *call, int64_t index) {
    const lnr_view *keys = part_of_map(call, KEYS);
    return lnr_load_int(keys->dtype, keys->data, index);
}

// Gaps are zeros, spelt out in a row of strings because that may be cast to numbers next.
static lnr_status *place_by_key(const lnr_call *call, const lnr_view *y, int64_t count) {
    memset(y->data, 0, (size_t)lnr_view_bytes(y));
    for (int64_t i = 0; y->dtype == LNR_STRING && i < y->shape[1]; i++) {
        ((lnr_string *)y->data)[i] = (lnr_string){"0", 1};
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t key = key_at(call, i);
        if (key < 0) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "X has the key %" PRId64 ", but a sparse row has no negative places",
                            key);
        }
        if (key < y->shape[1]) {
            place_value(call, i, y, key);
        }
    }
    return NULL;
}

typedef struct entry {
    int64_t key, index;
} entry;

static int compare_entries(const void *first, const void *second) {
    const entry *a = first, *b = second;
    return (a->key > b->key) - (a->key < b->key);
}

static lnr_status *place_in_order(const lnr_call *call, const lnr_view *y, int64_t count) {
    entry *entries = lnr_allocate_zeroed((size_t)count, sizeof *entries);
    if (!entries) {
        return lnr_out_of_memory();
    }
    for (int64_t i = 0; i < count; i++) {
        entries[i] = (entry){key_at(call, i), i};
    }
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    for (int64_t i = 0; i < count; i++) {
        place_value(call, entries[i].index, y, i);
    }
    lnr_free(entries);
    return NULL;
}

static lnr_status *run_sort_map(const lnr_call *call) {
    int64_t count = lnr_view_count(part_of_map(call, KEYS));
    int64_t length = lnr_node_int(call->node, "length");
    const lnr_view *y;
    LNR_TRY(lnr_call_make(call, 0, 2, (int64_t[]){1, length < 0 ? count : length}, &y));
    return length < 0 ? place_in_order(call, y, count) : place_by_key(call, y, count);
}

const lnr_kernel lnr_reference_category_kernels[] = {
    {"lanner.Find", LNR_ANY_DTYPE, run_find},
    {"lanner.Indicate", LNR_ANY_DTYPE, run_indicate},
    {"ai.onnx.ml.ZipMap", LNR_CONTAINERS, run_zip_map},
    {"lanner.SpreadMap", LNR_ANY_DTYPE, run_spread_map},
    {"lanner.SortMap", LNR_ANY_DTYPE, run_sort_map},
    {0},
};
