// The engine's own attention, which every attention operator is spelled out in.
//
// lanner.Attention (Q, K, V, mask?, key_counts?, offsets?, sinks?) -> Y, scores?
//     Q is [batch, heads, queries, depth], K is [batch, key heads, keys, depth], and V is like K
//     with a depth of its own. Neighbouring heads share a key head. Y is [batch, queries, heads,
//     V's depth]: the order that the next layer wants.
//
//     A score is `scale` * q . k, where `scale` is 1 / sqrt(depth) if absent. A positive `softcap`
//     c makes it c * tanh(score / c). Then `mask` is added, which broadcasts to [batch, heads,
//     queries, keys]. Y is the sum of V's rows, weighted by the softmax of the visible keys'
//     scores, or zero if none is visible. `sinks` has for each head a score whose row of V is zero.
//
//     A key is hidden from a query
//       - where `mask` is false or minus infinity, or, with `pads_mask`, past its last column;
//       - from `key_counts` on, which has an element for each item of the batch;
//       - if it is more than `behind` before the query or `ahead` after it, where -1 is no limit.
//         The first query stands at key `offsets`: 0, one number, or one for each item.
//
//     `scores` is [batch, heads, queries, keys], as they are after `stage`.
//
//     Only on the host, K and V may be float16 or bfloat16 beside a Q in float32.
//
//     There too, a node may stand for the operators that `spelling` names. It then treats
//     NaN and infinity as they do: no key is hidden, and a mask is only added, unless `spelling`
//     also says which of its elements take the place of their scores.

#ifndef LNR_OPS_ATTENTION_H
#define LNR_OPS_ATTENTION_H

#include "ops/expand.h"
#include "ops/infer.h"

enum {
    LNR_ATTENTION_Q,
    LNR_ATTENTION_K,
    LNR_ATTENTION_V,
    LNR_ATTENTION_MASK,
    LNR_ATTENTION_KEY_COUNTS,
    LNR_ATTENTION_OFFSETS,
    LNR_ATTENTION_SINKS,
};

// Numbered as by the standard Attention's qk_matmul_output_mode.
typedef enum lnr_attention_stage {
    LNR_AFTER_PRODUCT,
    LNR_AFTER_SOFTCAP,
    LNR_AFTER_MASK,
    LNR_AFTER_SOFTMAX,
} lnr_attention_stage;

typedef enum lnr_attention_spelling {
    LNR_NOT_SPELLED,
    LNR_PLAIN_SOFTMAX,   // A query's weights are NaN unless its largest score is finite.
    LNR_GUARDED_SOFTMAX, // They are zero instead.
} lnr_attention_spelling;

// Either of the last two may have one of these added, to say what in the mask replaces a score.
enum { LNR_NEGATIVE_HIDES = 4, LNR_SWAMPING_HIDES = 8 };

// A score that is added to this, or to anything less, leaves it as it is.
#define LNR_SWAMPING (-1e30F)

#define LNR_NO_LIMIT (-1)

// The inputs and attributes of a lanner.Attention that an expansion is putting together.
typedef struct lnr_attention_parts {
    lnr_value *q, *k, *v, *mask, *key_counts, *offsets, *sinks;
    bool has_scale, pads_mask;
    float scale, softcap;
    int64_t behind, ahead;
    lnr_attention_stage stage;
} lnr_attention_parts;

// Parts with no inputs and no limits, and with the node's `scale` and `softcap` if it has them.
lnr_attention_parts lnr_attention_parts_of(const lnr_node *node);

// Adds the node and gives its Y. `scores` is NULL if they are not wanted.
lnr_value *lnr_expand_attention(lnr_expansion *expansion, const lnr_attention_parts *parts,
                                lnr_value **scores);

// Refuses Q, K and V, each [batch, heads, positions, depth], that provably do not go together.
LNR_MUST_USE lnr_status *lnr_infer_attends(const lnr_type *q, const lnr_type *k, const lnr_type *v);

#endif
