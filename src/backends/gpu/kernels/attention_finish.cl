// What follows attention.cl where that leaves rows unfinished: merging the parts of the keys, and
// showing the scores.
//
// Variants: f32 f16

#include "attention_rows.cl"

FUNCTION row_state merge_states(const GLOBAL row_state *states, int parts) {
    row_state all = {-INFINITY, 0.0f};
    for (int part = 0; part < parts; part++) {
        all.largest = fmax(all.largest, states[part].largest);
    }
    for (int part = 0; part < parts; part++) {
        all.total_weight +=
            states[part].total_weight * weight_of(states[part].largest, all.largest);
    }
    return all;
}

// A work-item takes four of Y's columns.
KERNEL(merge_parts, ATTENTION_GROUP)
(BUFFER(sums), BUFFER(states), BUFFER(y), attention_sizes sizes) {
    OPEN(const float4, sums);
    OPEN(const row_state, states);
    OPEN(real, y);
    uint at = (uint)GROUP_ID * ATTENTION_GROUP + LOCAL_ID, packs = packs_in_row(sizes);
    int row = at / packs, pack = at % packs;
    if (row >= result_row(sizes, sizes.batch, 0, 0)) {
        return;
    }
    states += (long)row * sizes.parts;
    sums += (long)row * sizes.parts * packs + pack;
    row_state all = merge_states(states, sizes.parts);
    float4 sum = ZEROS;
    for (int part = 0; part < sizes.parts; part++) {
        float4 own = sums[part * packs];
        sum += weigh(weight_of(states[part].largest, all.largest), own);
    }
    store_columns(sizes, y, row, 4 * pack, sum * inverse_of(all.total_weight));
}

// A work-item takes one score.
KERNEL(show_scores, ATTENTION_GROUP)
(BUFFER(q), BUFFER(k), BUFFER(mask), BUFFER(key_counts), BUFFER(offsets), BUFFER(states),
 BUFFER(scores), attention_sizes sizes) {
    OPEN(const real, q);
    OPEN(const real, k);
    OPEN(const real, mask);
    OPEN(const long, key_counts);
    OPEN(const long, offsets);
    OPEN(const row_state, states);
    OPEN(real, scores);
    uint at = (uint)GROUP_ID * ATTENTION_GROUP + LOCAL_ID, heads = sizes.key_heads * sizes.group;
    uint row = at / sizes.keys, plane = row / sizes.queries;
    int key = at % sizes.keys, query = row % sizes.queries;
    int head = plane % heads, item = plane / heads;
    if (item >= sizes.batch) {
        return;
    }
    row_place place = place_row(sizes, key_counts, offsets, item, head, query);
    int key_start = row_start(sizes.k, item, head / sizes.group, key);
    float score = 0.0f;
    for (int i = 0; i < sizes.depth; i++) {
        score += load(q, place.q + i * sizes.q.element) * load(k, key_start + i * sizes.k.element);
    }
    score *= sizes.scale;
    score = sizes.stage >= AFTER_SOFTCAP ? cap(sizes, score) : score;
    if (sizes.stage >= AFTER_MASK) {
        int kind = key < sizes.keys_with_mask ? sizes.mask_kind : MASK_NONE;
        score = add_bias(place, key, score,
                         read_mask(kind, mask, place.mask + key * sizes.mask.element));
    }
    if (sizes.stage == AFTER_SOFTMAX) {
        states += (long)result_row(sizes, item, head, query) * sizes.parts;
        row_state all = merge_states(states, sizes.parts);
        score = weight_of(score, all.largest) * inverse_of(all.total_weight);
    }
    store(scores, at, score);
}
