// Matches attention in the forms that exporters spell it out in:
//
//     s = MatMul(q * a, Transpose(k) * b) * c
//     s = s + mask    or    s = Where(visible, s, negative)      up to twice
//     p = Softmax(s)
//     p = Where(IsNaN(p), 0, p)                                  as PyTorch may
//     y = MatMul(p, v)
//
// It must be float32, with q, k and v all of rank 3 or all of rank 4. The softmax must be over the
// keys, and nothing else may read the scores. They may take another shape for a mask, as in BART
// and Swin, if they come back to their own.

#ifndef LNR_PASSES_MATCH_ATTENTION_H
#define LNR_PASSES_MATCH_ATTENTION_H

#include "passes/match.h"

#define LNR_MOST_MASKS 2

// An Add or a Where, and which of its inputs has the scores.
typedef struct lnr_masking {
    const lnr_node *node;
    int side;
} lnr_masking;

typedef struct lnr_spelled_attention {
    lnr_value *q, *k, *v;
    bool has_keys_last; // The last two axes of `k` are yet to be swapped.
    bool shares_heads;  // `k` and `v` are as they were before their heads were repeated to match q.
    double scale;
    lnr_masking masks[LNR_MOST_MASKS]; // The last to be applied comes first.
    int mask_count;
    int reshapes; // Among the masks.
    const lnr_node *softmax;
    bool zeroes_nan;
} lnr_spelled_attention;

// `node` is the last MatMul.
bool lnr_match_attention(const lnr_node *node, lnr_spelled_attention *found);

#endif
