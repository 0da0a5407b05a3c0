// What attention's kernels share: where a row's operands are, and which keys it sees.

#ifndef LNR_BACKENDS_GPU_KERNELS_ATTENTION_ROWS_CL
#define LNR_BACKENDS_GPU_KERNELS_ATTENTION_ROWS_CL

#include "attention.h"
#include "other_real.cl"
#include "quad.cl"

typedef struct row_place {
    int q, mask;    // Where its elements start.
    int begin, end; // The keys that it sees if the mask allows. Neither falls as the query rises.
} row_place;

FUNCTION int row_start(attention_strides strides, int item, int head, int position) {
    return item * strides.item + head * strides.head + position * strides.position;
}

FUNCTION row_place place_row(attention_sizes sizes, const GLOBAL long *key_counts,
                             const GLOBAL long *offsets, int item, int head, int query) {
    // This is beyond the reach of any window, and leaves room to add.
    const long farthest = 1L << 40;
    long position = query;
    position += offsets ? clamp(offsets[item * sizes.offset_step], -farthest, farthest) : 0;
    long end = sizes.keys_with_mask;
    end = key_counts ? clamp(key_counts[item], 0L, end) : end;
    end = sizes.ahead < 0 ? end : clamp(position + sizes.ahead + 1, 0L, end);
    long begin = sizes.behind < 0 ? 0 : clamp(position - sizes.behind, 0L, end);
    row_place place = {row_start(sizes.q, item, head, query),
                       row_start(sizes.mask, item, head, query), (int)begin, (int)end};
    return place;
}

// The row's number among Y's.
FUNCTION int result_row(attention_sizes sizes, int item, int head, int query) {
    return (item * sizes.queries + query) * sizes.key_heads * sizes.group + head;
}

FUNCTION float cap(attention_sizes sizes, float score) {
    return sizes.softcap > 0.0f ? sizes.softcap * tanh(score / sizes.softcap) : score;
}

FUNCTION float read_mask(int kind, const GLOBAL real *mask, int at) {
    if (kind == MASK_BOOL) {
        return ((const GLOBAL uchar *)mask)[at] ? 0.0f : -INFINITY;
    }
    return kind == MASK_NONE ? 0.0f : load_either(mask, at, kind == MASK_OTHER_REAL);
}

// A hidden key counts for nothing, even if it is NaN.
FUNCTION float add_bias(row_place place, int key, float score, float bias) {
    return key < place.begin || key >= place.end || bias == -INFINITY ? -INFINITY : score + bias;
}

// And so does its value.
FUNCTION float4 weigh(float weight, float4 values) {
    return weight == 0.0f ? ZEROS : values * weight;
}

FUNCTION float weight_of(float score, float largest) {
    return exp(score - (largest == -INFINITY ? 0.0f : largest));
}

// A row that sees no key is zero.
FUNCTION float inverse_of(float total_weight) {
    return total_weight == 0.0f ? 0.0f : 1.0f / total_weight;
}

// What one part of the keys leaves for a row. Scratch memory has [rows, parts] of these, and in
// another place [rows, parts, columns] of weighted sums, where the columns fill whole packs of
// four.
typedef struct row_state {
    float largest, total_weight;
} row_state;

FUNCTION int packs_in_row(attention_sizes sizes) {
    return (sizes.value_depth + 3) / 4;
}

FUNCTION void store_columns(attention_sizes sizes, GLOBAL real *y, int row, int column,
                            float4 values) {
    int depth = sizes.value_depth;
    write_quad(y + (row * depth + column), depth - column, (depth & 3) == 0, values);
}

#endif
