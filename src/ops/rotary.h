// Rotary position embeddings, for the expansions of the operators that include one.

#ifndef LNR_OPS_ROTARY_H
#define LNR_OPS_ROTARY_H

#include "ops/expand.h"

// The angles by which pairs of a head's elements turn. Any elements after those stay as they are.
typedef struct lnr_rotation {
    lnr_value *cos, *sin; // [batch, positions, pairs], or with `positions`, [any, pairs].
    lnr_value *positions; // [batch or 1, positions], which pick rows of those, or NULL.
    lnr_value *pairs;     // Their count, as a vector of one element.
    bool interleaved;     // A pair is two neighbours, and not one element of each half.
} lnr_rotation;

// Rotates [batch, heads, positions, depth].
lnr_value *lnr_expand_rotation(lnr_expansion *expansion, lnr_value *x, lnr_rotation rotation);

// For each of `firsts`, as many positions from it as [batch, heads, positions, depth] has.
lnr_value *lnr_expand_positions_from(lnr_expansion *expansion, lnr_value *firsts, lnr_value *x);

#endif
