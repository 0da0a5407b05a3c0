// What the operators of transformers share. Their operands have fixed ranks, and hold heads either
// merged, as [batch, positions, heads * depth], or split, as [batch, heads, positions, depth].

#ifndef LNR_OPS_HEADS_H
#define LNR_OPS_HEADS_H

#include "ops/expand.h"
#include "ops/operand.h"

// The axes of an operand with its heads split.
enum { LNR_BATCH_AXIS, LNR_HEAD_AXIS, LNR_POSITION_AXIS, LNR_DEPTH_AXIS };

// Rules -------------------------------------------------------------------------------------------

// A type that has only a shape, to compare an input with or to copy to an output.
#define LNR_SHAPED(...)                                                                            \
    (&(const lnr_type){.rank = (int)LNR_LENGTH_(lnr_dim, __VA_ARGS__), .shape = {__VA_ARGS__}})

// Defines an `imply_rank` from the rank of each input, or LNR_UNKNOWN_RANK where it may vary.
#define LNR_DEFINE_RANKS(name, ...)                                                                \
    static int64_t name(const lnr_infer *infer, int index) {                                       \
        static const int ranks[] = {__VA_ARGS__};                                                  \
        (void)infer;                                                                               \
        return index < (int)LNR_COUNT(ranks) ? ranks[index] : LNR_UNKNOWN_RANK;                    \
    }

// Refuses an input that has another rank than the row's `imply_rank` says.
LNR_MUST_USE lnr_status *lnr_infer_implied_ranks(const lnr_infer *infer);

// Refuses two inputs of which only one is present.
LNR_MUST_USE lnr_status *lnr_infer_both_or_neither(const lnr_infer *infer, int first, int second);

// Reads an attribute that counts heads, and refuses one that is absent or absurd.
LNR_MUST_USE lnr_status *lnr_infer_head_count(const lnr_infer *infer, const char *name,
                                              int64_t *count);

// Gives the split shape of an input, which if it is merged has `count` heads.
LNR_MUST_USE lnr_status *lnr_infer_heads(const lnr_infer *infer, int index, int64_t count,
                                         lnr_type *split);

// Holds input `index`, if present, to be the past of `split`, and adds its positions to those.
LNR_MUST_USE lnr_status *lnr_infer_past(const lnr_infer *infer, int index, lnr_type *split);

// Gives `output` the merged shape of the result of attention.
void lnr_infer_merged_result(lnr_type *output, const lnr_type *q, const lnr_type *v);

// Expansions --------------------------------------------------------------------------------------

// The size of one axis, as a vector of one element.
lnr_value *lnr_expand_size_of(lnr_expansion *expansion, lnr_value *value, int axis);

// 0, 1, 2 and so on, for each place along one axis.
lnr_value *lnr_expand_places_of(lnr_expansion *expansion, lnr_value *value, int axis);

// The places along one axis from `begin` up to `end`, which are vectors of one element.
lnr_value *lnr_expand_between(lnr_expansion *expansion, lnr_value *value, int axis,
                              lnr_value *begin, lnr_value *end);

// Each gives the one operand if the other is NULL.
lnr_value *lnr_expand_sum(lnr_expansion *expansion, lnr_value *a, lnr_value *b);
lnr_value *lnr_expand_join(lnr_expansion *expansion, lnr_value *a, lnr_value *b, int axis);

// Turns [batch, heads, positions, depth] into [batch, positions, heads, depth], and back.
lnr_value *lnr_expand_swap_heads(lnr_expansion *expansion, lnr_value *value);

// Splits `count` merged heads. An operand of rank 4 is split already.
lnr_value *lnr_expand_split_heads(lnr_expansion *expansion, lnr_value *value, int64_t count);

// Splits Q, K and V, which lie side by side in one merged operand, without copying them.
void lnr_expand_split_packed(lnr_expansion *expansion, lnr_value *packed, int64_t heads,
                             int64_t key_heads, lnr_value *parts[3]);

// Merges the heads of [batch, positions, heads, depth].
lnr_value *lnr_expand_merge_heads(lnr_expansion *expansion, lnr_value *value);

#endif
