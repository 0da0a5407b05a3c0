// lanner.CountGrams, which is what TfIdfVectorizer becomes once its tokens have been numbered.
//
// The pool of n-grams is a trie. State 0 is its root, and edge i leads to state i + 1. An edge is
// found by its key, through a table of ops/lookup.h.

#ifndef LNR_OPS_NGRAMS_H
#define LNR_OPS_NGRAMS_H

#include <stdint.h>

// The node's inputs. For each edge, "columns" has the output's column for the n-gram that ends
// there, or -1, and "weights" has what each occurrence adds to it.
enum {
    LNR_GRAMS_TOKENS,
    LNR_GRAMS_EDGES,
    LNR_GRAMS_TABLE,
    LNR_GRAMS_COLUMNS,
    LNR_GRAMS_WEIGHTS,
};

// Neither a state nor a token's number exceeds the length of the pool, which is below 2^31.
static inline int64_t lnr_edge_key(int64_t state, int64_t token) {
    return state << 32 | token;
}

#endif
