// Reads a call of lanner.Attention for its kernels.

#include "backends/attention.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static double scale_of(const lnr_node *node, int64_t depth) {
    return lnr_node_attribute(node, "scale") ? lnr_node_float(node, "scale")
                                             : 1 / sqrt((double)lnr_max(depth, 1));
}

static float hides_below(int64_t spelling) {
    if (spelling == LNR_NOT_SPELLED) {
        return -FLT_MAX;
    }
    if (spelling & LNR_SWAMPING_HIDES) {
        return nextafterf(LNR_SWAMPING, 0);
    }
    return spelling & LNR_NEGATIVE_HIDES ? 0 : -INFINITY;
}

lnr_attention lnr_attention_of(const lnr_call *call) {
    const lnr_view *q = call->inputs[LNR_ATTENTION_Q], *k = call->inputs[LNR_ATTENTION_K];
    const lnr_view *v = call->inputs[LNR_ATTENTION_V], *mask = call->inputs[LNR_ATTENTION_MASK];
    int64_t spelling = lnr_node_int(call->node, "spelling");
    lnr_attention attention = {
        .q = q,
        .k = k,
        .v = v,
        .key_counts = call->inputs[LNR_ATTENTION_KEY_COUNTS],
        .offsets = call->inputs[LNR_ATTENTION_OFFSETS],
        .sinks = call->inputs[LNR_ATTENTION_SINKS],
        .batch = q->shape[0],
        .heads = q->shape[1],
        .key_heads = k->shape[1],
        .queries = q->shape[2],
        .keys = k->shape[2],
        .depth = q->shape[3],
        .value_depth = v->shape[3],
        .group = q->shape[1] / k->shape[1],
        .scale = scale_of(call->node, q->shape[3]),
        .softcap = lnr_node_float(call->node, "softcap"),
        .behind = lnr_node_int(call->node, "behind"),
        .ahead = lnr_node_int(call->node, "ahead"),
        .spelling = (lnr_attention_spelling)(spelling & ~(LNR_NEGATIVE_HIDES | LNR_SWAMPING_HIDES)),
        .hides_below = hides_below(spelling),
        .has_mask = mask != NULL,
        .keys_with_mask = k->shape[2],
    };
    if (mask) {
        if (mask->rank > 0 && lnr_node_int(call->node, "pads_mask")) {
            attention.keys_with_mask = lnr_min(mask->shape[mask->rank - 1], attention.keys);
        }
        lnr_view scores = *q;
        scores.shape[3] = attention.keys_with_mask;
        attention.mask = lnr_view_broadcast(mask, &scores);
    }
    return attention;
}

// An item's element of a vector, or the one that serves for all.
static int64_t element_for(const lnr_view *vector, int64_t item) {
    return ((const int64_t *)vector->data)[lnr_view_count(vector) > 1 ? item : 0];
}

lnr_status *lnr_attention_check_counts(const lnr_attention *attention) {
    for (int64_t item = 0; attention->key_counts && item < attention->batch; item++) {
        int64_t count = element_for(attention->key_counts, item);
        if (count < 0 || count > attention->keys) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "item %" PRId64 " of the batch is said to have %" PRId64
                            " keys, but can have from 0 to %" PRId64,
                            item, count, attention->keys);
        }
    }
    return NULL;
}

lnr_keys lnr_attention_keys(const lnr_attention *attention, int64_t item, int64_t position) {
    lnr_keys keys = {0, attention->keys_with_mask};
    if (attention->key_counts) {
        keys.end = lnr_min(keys.end, element_for(attention->key_counts, item));
    }
    if (attention->offsets) {
        position = lnr_saturating_add(position, element_for(attention->offsets, item));
    }
    if (attention->ahead != LNR_NO_LIMIT) {
        keys.end = lnr_clamp(lnr_saturating_add(position, attention->ahead), -1, keys.end - 1) + 1;
    }
    if (attention->behind != LNR_NO_LIMIT) {
        keys.begin = lnr_clamp(lnr_saturating_sub(position, attention->behind), 0, keys.end);
    }
    return keys;
}

lnr_keys lnr_attention_trim(const lnr_attention *attention, int64_t mask_row, lnr_keys keys) {
    const uint8_t *allowed = (const uint8_t *)attention->mask.data + mask_row;
    const int64_t stride = attention->mask.strides[3];
    while (keys.begin < keys.end && !allowed[(keys.end - 1) * stride]) {
        keys.end--;
    }
    while (keys.begin < keys.end && !allowed[keys.begin * stride]) {
        keys.begin++;
    }
    return keys;
}

lnr_keys lnr_attention_trim_swamped(const lnr_attention *attention, int64_t mask_row,
                                    lnr_keys keys) {
    const float swamped = LNR_SWAMPING, ordinary = LNR_SWAMPING / 10;
    const float *bias = (const float *)attention->mask.data + mask_row;
    const int64_t stride = attention->mask.strides[3];
    lnr_keys left = keys;
    while (left.begin < left.end && bias[(left.end - 1) * stride] <= swamped) {
        left.end--;
    }
    while (left.begin < left.end && bias[left.begin * stride] <= swamped) {
        left.begin++;
    }
    return left.begin < left.end && bias[left.begin * stride] > ordinary ? left : keys;
}

double lnr_attention_sink(const lnr_attention *attention, int64_t head) {
    const lnr_view *sinks = attention->sinks;
    return sinks ? lnr_load_float(sinks->dtype, sinks->data, lnr_view_count(sinks) > 1 ? head : 0)
                 : -INFINITY;
}
