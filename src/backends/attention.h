// A call of lanner.Attention as its kernels see it: the sizes, and which keys each query may see.

#ifndef LNR_BACKENDS_ATTENTION_H
#define LNR_BACKENDS_ATTENTION_H

#include "backends/kernel.h"
#include "ops/attention.h"

typedef struct lnr_attention {
    const lnr_view *q, *k, *v, *key_counts, *offsets, *sinks;
    int64_t batch, heads, key_heads, queries, keys, depth, value_depth;
    int64_t group; // The heads that share a key head.
    double scale, softcap;
    int64_t behind, ahead;
    lnr_attention_spelling spelling;
    float hides_below; // A float32 mask that is less takes the place of the score.
    bool has_mask;
    lnr_view mask;          // Broadcast to [batch, heads, queries, `keys_with_mask`].
    int64_t keys_with_mask; // All of them, unless a short mask hides the rest.
} lnr_attention;

// The keys from `begin` up to `end`, which is never less.
typedef struct lnr_keys {
    int64_t begin, end;
} lnr_keys;

// For a call that has work. It reads no elements.
lnr_attention lnr_attention_of(const lnr_call *call);

// Refuses a count of keys that there is no room for.
LNR_MUST_USE lnr_status *lnr_attention_check_counts(const lnr_attention *attention);

// The keys that a query may see if the mask's elements allow it. Neither end falls as the query's
// position rises.
lnr_keys lnr_attention_keys(const lnr_attention *attention, int64_t item, int64_t position);

// Leaves out the keys at both ends that a boolean row of the mask hides, which are all of those
// that most masks hide.
lnr_keys lnr_attention_trim(const lnr_attention *attention, int64_t mask_row, lnr_keys keys);

// The same for the keys that a float32 row puts so far below another that their weights are exactly
// zero, as long as no score exceeds LNR_TAME_SCORE in size.
#define LNR_TAME_SCORE 1e26
lnr_keys lnr_attention_trim_swamped(const lnr_attention *attention, int64_t mask_row,
                                    lnr_keys keys);

// Minus infinity if there are no sinks.
double lnr_attention_sink(const lnr_attention *attention, int64_t head);

// Where a row of Q, K, V or the mask starts, in elements.
static inline int64_t lnr_attention_row(const lnr_view *view, int64_t item, int64_t head,
                                        int64_t position) {
    return item * view->strides[0] + head * view->strides[1] + position * view->strides[2];
}

#endif
