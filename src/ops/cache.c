// Operators that write new positions into a decoder's cache.
//
// lanner.ExtendCache (update, offsets, length, past?) -> present
//     All three tensors are [batch, heads, positions, depth]. For each item of the batch, `present`
//     has as many of the past's positions as `offsets` says, then the update, then zeros. It has
//     `length` positions, or as many as the past if that is more.

#include "ops/families.h"
#include "ops/heads.h"
#include "ops/steering.h"

static int64_t imply_scatter_rank(const lnr_infer *infer, int index) {
    return index < 2 ? infer->inputs[1 - index]->rank : 1;
}

static lnr_status *infer_tensor_scatter(lnr_infer *infer) {
    const lnr_type *cache = infer->inputs[0], *update = infer->inputs[1];
    int axis;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), cache->rank, &axis));
    if (axis == 0) {
        return lnr_refuse("axis is that of the batch, but must be a later one");
    }
    lnr_type expected = *cache;
    if (update->rank == cache->rank &&
        !lnr_dim_provably_less(cache->shape[axis], update->shape[axis])) {
        expected.shape[axis] = update->shape[axis];
    }
    LNR_TRY(lnr_infer_matches(infer, 1, &expected));
    LNR_TRY(lnr_infer_vector(infer, 2, cache->shape[0], "item of the batch"));
    return lnr_infer_same_shape(infer);
}

enum { UPDATE, OFFSETS, LENGTH, PAST };

LNR_DEFINE_RANKS(imply_extend_rank, 4, 1, LNR_UNKNOWN_RANK, 4)

static lnr_status *infer_extend_cache(lnr_infer *infer) {
    const lnr_type *length = infer->inputs[LENGTH], *past = infer->inputs[PAST];
    lnr_type *present = &infer->outputs[0];
    LNR_TRY(lnr_infer_implied_ranks(infer));
    LNR_TRY(lnr_infer_scalar(infer, LENGTH));
    lnr_infer_copy_shape(present, infer->inputs[UPDATE]);
    LNR_TRY(lnr_infer_vector(infer, OFFSETS, present->shape[0], "item of the batch"));
    LNR_TRY(lnr_infer_past(infer, PAST, present));
    lnr_dim least = past ? past->shape[LNR_POSITION_AXIS] : lnr_dim_of(0);
    present->shape[LNR_POSITION_AXIS] = lnr_type_has_elements(length)
                                            ? lnr_dim_max(least, lnr_type_element(length, 0))
                                            : lnr_dim_unknown(infer->dims);
    return NULL;
}

const lnr_op lnr_cache_ops[] = {
    {
        .name = "TensorScatter",
        .since = 24,
        .inputs = LNR_FORMALS({"past_cache"}, {"update"}, {"write_indices", LNR_U, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"present_cache"}),
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(LNR_INT("axis", -2), LNR_CHOICE("mode", "linear", "circular")),
        .imply_rank = imply_scatter_rank,
        .infer = infer_tensor_scatter,
    },
    {
        .name = "lanner.ExtendCache",
        .since = 1,
        .inputs = LNR_FORMALS({"update"}, {"offsets", LNR_U}, {"length", LNR_V, LNR_DECIDES_SHAPE},
                              {"past", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"present"}),
        .types = {LNR_FLOATS, LNR_ONLY(LNR_INT64), LNR_INDICES},
        .imply_rank = imply_extend_rank,
        .infer = infer_extend_cache,
    },
    {0},
};
