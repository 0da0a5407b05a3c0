// The two steps that take most of a scikit-learn pipeline's time: one-hot strings, and ZipMap.

#include "backends/cpu/work.h"
#include "ops/lookup.h"
#include "ops/ml/scores.h"

static bool takes_strings(const lnr_node *node) {
    return lnr_node_input(node, 0)->type.dtype == LNR_STRING;
}

// A column repeats a few categories, which their lengths and ends nearly always tell apart. So the
// last one that looked alike is tried before the whole string is hashed.
static lnr_status *run_indicate(const lnr_call *call) {
    const lnr_view *x = call->inputs[0], *keys = call->inputs[1];
    const lnr_string *strings = x->data, *categories = keys->data;
    int64_t depth = keys->shape[0], guesses[256];
    for (size_t i = 0; i < LNR_COUNT(guesses); i++) {
        guesses[i] = depth - 1; // Of equal categories, the last counts.
    }
    float *y = memset(call->outputs[0]->data, 0, (size_t)lnr_view_bytes(call->outputs[0]));
    for (int64_t i = 0, count = lnr_view_count(x); i < count; i++) {
        const uint8_t *text = (const uint8_t *)strings[i].data;
        size_t size = strings[i].size;
        int64_t *guess = &guesses[size ? (uint8_t)(size * 37 + text[0] * 11U + text[size - 1]) : 0];
        int64_t position = lnr_same_strings(&strings[i], &categories[*guess], 1)
                               ? *guess
                               : lnr_lookup(keys, call->inputs[2], x, i);
        if (position < depth) {
            y[i * depth + position] = 1;
            *guess = position;
        } else if (!lnr_node_int(call->node, "zeros")) {
            return lnr_lookup_refuse(x, i);
        }
    }
    return NULL;
}

typedef struct row_map {
    lnr_tensor map, values;
    lnr_tensor *items[2];
} row_map;

// One block holds the keys' tensor, all the maps, and then their values.
static lnr_status *run_zip_map(const lnr_call *call) {
    lnr_view labels = lnr_node_labels(call->node);
    int64_t rows = call->outputs[0]->shape[0], width = labels.shape[0];
    int64_t bytes = lnr_view_bytes(call->inputs[0]);
    void *block;
    LNR_TRY(lnr_heap_block(
        call->heap, (int64_t)sizeof(lnr_tensor) + rows * (int64_t)sizeof(row_map) + bytes, &block));
    lnr_tensor *keys = block;
    row_map *maps = (row_map *)(keys + 1);
    float *values = memcpy(maps + rows, call->inputs[0]->data, (size_t)bytes);
    *keys = (lnr_tensor){labels};
    row_map pattern = {
        {{NULL, LNR_MAP, 1, {2}, {1}}}, {{NULL, LNR_FLOAT32, 1, {width}, {1}}}, {keys}};
    for (int64_t row = 0; row < rows; row++) {
        row_map *each = memcpy(&maps[row], &pattern, sizeof pattern);
        each->map.view.data = each->items;
        each->items[1] = &each->values;
        each->values.view.data = values + row * width;
        lnr_view_items(call->outputs[0])[row] = &each->map;
    }
    return NULL;
}

const lnr_kernel lnr_cpu_category_kernels[] = {
    {"lanner.Indicate", LNR_FLOAT32_ONLY, run_indicate, .name = "one-hot",
     .accepts = takes_strings},
    {"ai.onnx.ml.ZipMap", LNR_CONTAINERS, run_zip_map, .name = "maps"},
    {0},
};
