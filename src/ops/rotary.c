// RotaryEmbedding, in the standard and as ONNX Runtime has it, spelled out in products of views.

#include "ops/rotary.h"

#include "ops/families.h"
#include "ops/heads.h"

// The rotation ------------------------------------------------------------------------------------

// Gives a table of sines or cosines as [batch, 1, positions, pairs].
static lnr_value *look_up(lnr_expansion *expansion, lnr_value *table, lnr_value *positions) {
    lnr_value *rows = positions ? LNR_EXPAND(expansion, "Gather", table, positions) : table;
    return LNR_EXPAND(expansion, "Unsqueeze", rows, LNR_EXPAND_INTS(expansion, LNR_HEAD_AXIS));
}

static lnr_value *every_other(lnr_expansion *expansion, lnr_value *x, int first, lnr_value *end) {
    return LNR_EXPAND(expansion, "Slice", x, LNR_EXPAND_INTS(expansion, first), end,
                      LNR_EXPAND_INTS(expansion, LNR_DEPTH_AXIS), LNR_EXPAND_INTS(expansion, 2));
}

static lnr_value *interleave(lnr_expansion *expansion, lnr_value *even, lnr_value *odd) {
    lnr_value *last = LNR_EXPAND_INTS(expansion, -1);
    lnr_value *first = LNR_EXPAND(expansion, "Unsqueeze", even, last);
    lnr_value *second = LNR_EXPAND(expansion, "Unsqueeze", odd, last);
    lnr_value *pairs = lnr_expand_join(expansion, first, second, -1);
    return LNR_EXPAND(expansion, "Reshape", pairs, LNR_EXPAND_INTS(expansion, 0, 0, 0, -1));
}

static lnr_value *multiply(lnr_expansion *expansion, lnr_value *a, lnr_value *b) {
    return LNR_EXPAND(expansion, "Mul", a, b);
}

lnr_value *lnr_expand_rotation(lnr_expansion *expansion, lnr_value *x, lnr_rotation rotation) {
    lnr_value *cos = look_up(expansion, rotation.cos, rotation.positions);
    lnr_value *sin = look_up(expansion, rotation.sin, rotation.positions);
    lnr_value *zero = LNR_EXPAND_INTS(expansion, 0), *half = rotation.pairs;
    lnr_value *end = LNR_EXPAND(expansion, "Add", half, half);
    lnr_value *a = rotation.interleaved
                       ? every_other(expansion, x, 0, end)
                       : lnr_expand_between(expansion, x, LNR_DEPTH_AXIS, zero, half);
    lnr_value *b = rotation.interleaved
                       ? every_other(expansion, x, 1, end)
                       : lnr_expand_between(expansion, x, LNR_DEPTH_AXIS, half, end);
    lnr_value *a_cos = multiply(expansion, a, cos), *b_sin = multiply(expansion, b, sin);
    lnr_value *real = LNR_EXPAND(expansion, "Sub", a_cos, b_sin);
    lnr_value *a_sin = multiply(expansion, a, sin), *b_cos = multiply(expansion, b, cos);
    lnr_value *imaginary = LNR_EXPAND(expansion, "Add", a_sin, b_cos);
    lnr_value *turned = rotation.interleaved
                            ? interleave(expansion, real, imaginary)
                            : lnr_expand_join(expansion, real, imaginary, LNR_DEPTH_AXIS);
    lnr_value *rest = lnr_expand_between(expansion, x, LNR_DEPTH_AXIS, end,
                                         LNR_EXPAND_INTS(expansion, INT64_MAX));
    bool whole = rest && rest->type.rank == 4 && lnr_dim_is(rest->type.shape[LNR_DEPTH_AXIS], 0);
    return whole ? turned : lnr_expand_join(expansion, turned, rest, LNR_DEPTH_AXIS);
}

lnr_value *lnr_expand_positions_from(lnr_expansion *expansion, lnr_value *firsts, lnr_value *x) {
    lnr_value *column = LNR_EXPAND(expansion, "Reshape", firsts, LNR_EXPAND_INTS(expansion, -1, 1));
    return LNR_EXPAND(expansion, "Add", column,
                      lnr_expand_places_of(expansion, x, LNR_POSITION_AXIS));
}

// The two operators -------------------------------------------------------------------------------

// Where the inputs after the first are, which is all that tells the operators apart.
typedef struct places {
    int cos, sin, positions;
} places;

static places places_of(const lnr_node *node) {
    return lnr_node_is(node, "RotaryEmbedding") ? (places){1, 2, 3} : (places){2, 3, 1};
}

// ONNX Runtime's may have just the first position, and may leave the size of a head to the tables.
static bool is_lenient(const lnr_node *node) {
    return places_of(node).positions == 1;
}

static int64_t imply_rank(const lnr_infer *infer, int index) {
    const lnr_node *node = infer->node;
    int positions = places_of(node).positions;
    if (index == 0) {
        int rank = infer->inputs[0]->rank;
        return rank != LNR_UNKNOWN_RANK ? rank : lnr_node_int(node, "num_heads") ? 3 : 4;
    }
    if (index == positions) {
        return is_lenient(node) && infer->inputs[index]->rank < 2 ? LNR_UNKNOWN_RANK : 2;
    }
    return infer->inputs[positions] ? 2 : 3;
}

static lnr_status *infer_split(const lnr_infer *infer, lnr_type *split) {
    const lnr_type *x = infer->inputs[0], *cos = infer->inputs[places_of(infer->node).cos];
    if (x->rank == 3 && is_lenient(infer->node) && !lnr_node_int(infer->node, "num_heads")) {
        lnr_dim depth = lnr_dim_add(cos->shape[1], cos->shape[1]);
        lnr_dim heads = lnr_dim_floor_div(x->shape[2], depth);
        lnr_infer_copy_shape(split, LNR_SHAPED(x->shape[0], heads, x->shape[1], depth));
        return NULL;
    }
    int64_t heads = 0;
    LNR_TRY(x->rank == 3 ? lnr_infer_head_count(infer, "num_heads", &heads) : NULL);
    return lnr_infer_heads(infer, 0, heads, split);
}

static lnr_status *check_angles(const lnr_infer *infer, const lnr_type *x, lnr_dim pairs) {
    places at = places_of(infer->node);
    const lnr_type *cos = infer->inputs[at.cos], *positions = infer->inputs[at.positions];
    lnr_dim batch = x->shape[LNR_BATCH_AXIS], length = x->shape[LNR_POSITION_AXIS];
    lnr_type table = *cos;
    bool may_be_wider = is_lenient(infer->node) && lnr_dim_provably_less(pairs, cos->shape[1]) &&
                        lnr_node_int(infer->node, "rotary_embedding_dim");
    table.shape[table.rank - 1] = may_be_wider ? cos->shape[1] : pairs;
    LNR_TRY(lnr_infer_matches(infer, at.cos, &table));
    LNR_TRY(lnr_infer_matches(infer, at.sin, &table));
    if (!positions) {
        return lnr_infer_stretches_to(infer, at.cos, LNR_SHAPED(batch, length, pairs));
    }
    return lnr_infer_stretches_to(infer, at.positions,
                                  positions->rank == 2 ? LNR_SHAPED(batch, length)
                                                       : LNR_SHAPED(lnr_dim_of(1)));
}

static lnr_status *infer_rotary(lnr_infer *infer) {
    LNR_TRY(lnr_infer_implied_ranks(infer));
    int64_t turned = lnr_node_int(infer->node, "rotary_embedding_dim");
    lnr_type x = {0};
    LNR_TRY(infer_split(infer, &x));
    lnr_dim depth = x.shape[LNR_DEPTH_AXIS], width = turned ? lnr_dim_of(turned) : depth;
    if (turned < 0 || lnr_dim_provably_less(depth, width) ||
        lnr_dim_provably_indivisible(width, 2)) {
        return lnr_refuse("it is to rotate %s of a head's %s elements, but that must be an even "
                          "part of them",
                          lnr_dim_phrase(width).text, lnr_dim_phrase(depth).text);
    }
    LNR_TRY(check_angles(infer, &x, lnr_dim_floor_div(width, lnr_dim_of(2))));
    return lnr_infer_same_shape(infer);
}

static lnr_value *split_input(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *x = lnr_node_input(node, 0);
    int64_t heads = lnr_node_int(node, "num_heads");
    if (node->outputs[0]->type.rank == 4) {
        return x;
    }
    if (heads > 0) {
        return lnr_expand_split_heads(expansion, x, heads);
    }
    lnr_value *pairs = lnr_expand_size_of(expansion, lnr_node_input(node, places_of(node).cos), 1);
    lnr_value *depth = lnr_expand_sum(expansion, pairs, pairs);
    lnr_value *shape = lnr_expand_join(expansion, LNR_EXPAND_INTS(expansion, 0, 0, -1), depth, 0);
    return lnr_expand_swap_heads(expansion, LNR_EXPAND(expansion, "Reshape", x, shape));
}

static void expand_rotary(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    places at = places_of(node);
    lnr_value *x = split_input(expansion);
    lnr_rotation rotation = {lnr_node_input(node, at.cos), lnr_node_input(node, at.sin),
                             lnr_node_input(node, at.positions),
                             .interleaved = lnr_node_int(node, "interleaved")};
    int64_t turned = lnr_node_int(node, "rotary_embedding_dim");
    lnr_value *width = turned ? LNR_EXPAND_INTS(expansion, turned)
                              : lnr_expand_size_of(expansion, x, LNR_DEPTH_AXIS);
    rotation.pairs = LNR_EXPAND(expansion, "Div", width, LNR_EXPAND_INTS(expansion, 2));
    if (is_lenient(node)) {
        lnr_value *zero = LNR_EXPAND_INTS(expansion, 0);
        rotation.cos = lnr_expand_between(expansion, rotation.cos, 1, zero, rotation.pairs);
        rotation.sin = lnr_expand_between(expansion, rotation.sin, 1, zero, rotation.pairs);
        int rank = rotation.positions->type.rank;
        if (rank == 0 || rank == 1) {
            rotation.positions = lnr_expand_positions_from(expansion, rotation.positions, x);
        } else if (rank == LNR_UNKNOWN_RANK) {
            // This moves nothing, but refuses a lone position, which would be broadcast.
            rotation.positions = lnr_expand(expansion, "Transpose", LNR_INPUTS(rotation.positions),
                                            LNR_WITH(LNR_SET_INTS("perm", 0, 1)));
        }
    }
    lnr_value *y = lnr_expand_rotation(expansion, x, rotation);
    if (node->outputs[0]->type.rank == 3) {
        y = lnr_expand_merge_heads(expansion, lnr_expand_swap_heads(expansion, y));
    }
    // The shape is the input's already, but this says so to the rewrites, and holds a run to it.
    lnr_value *shape = LNR_EXPAND(expansion, "Shape", lnr_node_input(node, 0));
    lnr_expand_give(expansion, 0, lnr_expand_reshape(expansion, y, shape));
}

#define ROTARY_PARAMETERS                                                                          \
    LNR_INT("interleaved", 0), LNR_MAYBE("num_heads", INT), LNR_INT("rotary_embedding_dim", 0)

const lnr_op lnr_rotary_ops[] = {
    {
        .name = "RotaryEmbedding",
        .since = 23,
        .inputs = LNR_FORMALS({"X"}, {"cos_cache"}, {"sin_cache"},
                              {"position_ids", LNR_U, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(ROTARY_PARAMETERS),
        .imply_rank = imply_rank,
        .infer = infer_rotary,
        .expand = expand_rotary,
    },
    {
        // ONNX Runtime ignores `scale`, and `is_packed_batching` only lifts one of its checks.
        .name = "com.microsoft.RotaryEmbedding",
        .inputs = LNR_FORMALS({"input"}, {"position_ids", LNR_U}, {"cos_cache"}, {"sin_cache"}),
        .outputs = LNR_FORMALS({"output"}),
        .types = {LNR_FLOATS, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(ROTARY_PARAMETERS, LNR_FLOAT("scale", 1),
                                     LNR_INT("is_packed_batching", 0)),
        .imply_rank = imply_rank,
        .infer = infer_rotary,
        .expand = expand_rotary,
    },
    {0},
};
