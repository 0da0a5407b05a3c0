// Attention, one query at a time.

#include "backends/attention.h"

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "base/memory.h"

typedef struct work {
    lnr_attention attention;
    const lnr_view *y, *shown; // The scores are shown only if the node has that output.
    lnr_attention_stage stage;
    double *keys, *values; // Of one key head.
    double *query, *scores, *result;
} work;

static void multiply(const work *w) {
    const lnr_attention *a = &w->attention;
    for (int64_t key = 0; key < a->keys; key++) {
        double sum = 0;
        for (int64_t i = 0; i < a->depth; i++) {
            sum += w->query[i] * w->keys[key * a->depth + i];
        }
        w->scores[key] = sum * a->scale;
    }
}

static void cap(const lnr_attention *a, double *scores) {
    for (int64_t key = 0; a->softcap > 0 && key < a->keys; key++) {
        scores[key] = a->softcap * tanh(scores[key] / a->softcap);
    }
}

static double bias_at(const lnr_view *mask, int64_t offset) {
    double element = lnr_load_float(mask->dtype, mask->data, offset);
    if (mask->dtype == LNR_BOOL) {
        return element != 0 ? 0 : -INFINITY;
    }
    return element;
}

static void mask(const lnr_attention *a, lnr_keys visible, int64_t mask_row, double *scores) {
    for (int64_t key = 0; key < a->keys; key++) {
        double bias = -INFINITY;
        if (key >= visible.begin && key < visible.end) {
            bias = a->has_mask ? bias_at(&a->mask, mask_row + key * a->mask.strides[3]) : 0;
        }
        bool hides = a->spelling ? bias < a->hides_below : bias == -INFINITY;
        scores[key] = hides ? bias : scores[key] + bias;
    }
}

static void softmax(const lnr_attention *a, double *scores, double sink) {
    int64_t count = a->keys;
    double largest = sink;
    for (int64_t key = 0; key < count; key++) {
        largest = fmax(largest, scores[key]);
    }
    largest = largest == -INFINITY ? 0 : largest;
    double total = exp(sink - largest);
    for (int64_t key = 0; key < count; key++) {
        scores[key] = exp(scores[key] - largest);
        total += scores[key];
    }
    bool zeroes = a->spelling == LNR_GUARDED_SOFTMAX ? !(total > 0) : !a->spelling && total == 0;
    for (int64_t key = 0; key < count; key++) {
        scores[key] = zeroes ? 0 : scores[key] / total;
    }
}

static void weigh_values(const work *w, lnr_keys visible) {
    int64_t depth = w->attention.value_depth;
    memset(w->result, 0, (size_t)depth * sizeof *w->result);
    for (int64_t key = visible.begin; key < visible.end; key++) {
        bool counts = w->scores[key] != 0 || w->attention.spelling;
        for (int64_t i = 0; counts && i < depth; i++) {
            w->result[i] += w->scores[key] * w->values[key * depth + i];
        }
    }
}

static void show(const work *w, lnr_attention_stage stage, int64_t row) {
    if (w->shown && w->stage == stage) {
        lnr_lane_store(w->shown, 3, row, w->scores);
    }
}

static void attend(const work *w, int64_t item, int64_t head, int64_t position) {
    const lnr_attention *a = &w->attention;
    int64_t row = (item * a->heads + head) * a->queries + position;
    lnr_keys visible = lnr_attention_keys(a, item, position);
    lnr_lane_load(a->q, 3, row, w->query);
    multiply(w);
    show(w, LNR_AFTER_PRODUCT, row);
    cap(a, w->scores);
    show(w, LNR_AFTER_SOFTCAP, row);
    mask(a, visible, lnr_attention_row(&a->mask, item, head, position), w->scores);
    show(w, LNR_AFTER_MASK, row);
    softmax(a, w->scores, lnr_attention_sink(a, head));
    show(w, LNR_AFTER_SOFTMAX, row);
    weigh_values(w, visible);
    lnr_lane_store(w->y, 3, (item * a->queries + position) * a->heads + head, w->result);
}

static void attend_all(const work *w) {
    const lnr_attention *a = &w->attention;
    for (int64_t index = 0; index < a->batch * a->heads; index++) {
        if (index % a->group == 0) {
            lnr_lane_load(a->k, 2, index / a->group, w->keys);
            lnr_lane_load(a->v, 2, index / a->group, w->values);
        }
        for (int64_t position = 0; position < a->queries; position++) {
            attend(w, index / a->heads, index % a->heads, position);
        }
    }
}

static lnr_status *run(const lnr_call *call) {
    work w = {lnr_attention_of(call), call->outputs[0], call->outputs[1],
              (lnr_attention_stage)lnr_node_int(call->node, "stage")};
    const lnr_attention *a = &w.attention;
    LNR_TRY(lnr_attention_check_counts(a));
    w.keys = lnr_lane_allocate((a->keys + 1) * (a->depth + a->value_depth) + a->keys);
    if (!w.keys) {
        return lnr_out_of_memory();
    }
    w.values = w.keys + a->keys * a->depth;
    w.query = w.values + a->keys * a->value_depth;
    w.scores = w.query + a->depth;
    w.result = w.scores + a->keys;
    attend_all(&w);
    lnr_free(w.keys);
    return NULL;
}

const lnr_kernel lnr_reference_attention_kernels[] = {
    {"lanner.Attention", LNR_FLOATS, run,
     .strides = {LNR_ANY_STRIDES, LNR_ANY_STRIDES, LNR_ANY_STRIDES, LNR_ANY_STRIDES}},
    {0},
};
