// Moves a Transpose from channels last to channels first past the node that reads it, toward the
// Transpose before the next convolution, with which it cancels.
//
//     y = Op<axis = a>(Transpose<p>(x), z)   =>   y = Transpose<p>(Op<axis = p[a]>(x, z'))
//
// Here z' is z with the inverse of p applied, which costs nothing for a constant. That is safe for
// every operator that treats all axes alike, or is told by a list which of them to work on.

#include "ops/fused.h"
#include "ops/infer.h"
#include "passes/match.h"
#include "passes/permutation.h"
#include "passes/rewrites.h"

// Where a node says which axes it works on.
typedef enum axes_place { NOWHERE, AXIS_ATTRIBUTE, AXES_ATTRIBUTE, AXES_INPUT } axes_place;

typedef struct sinkable {
    const char *op_name;
    axes_place place;
    int axes_input;
    bool all_inputs; // Every input is a tensor to be laid out anew, and not only the first.
    const char
        *twin_name; // For an operator that takes axis 1 for the channels, one that takes the last.
} sinkable;

static const sinkable *find_sinkable(const lnr_node *node) {
    static const sinkable elementwise = {.all_inputs = true};
    static const sinkable reduction = {.place = AXES_INPUT, .axes_input = 1};
    static const sinkable others[] = {
        {"Concat", AXIS_ATTRIBUTE, .all_inputs = true},
        {"Split", AXIS_ATTRIBUTE},
        {"Softmax", AXIS_ATTRIBUTE},
        {"LogSoftmax", AXIS_ATTRIBUTE},
        {"ArgMax", AXIS_ATTRIBUTE},
        {"ArgMin", AXIS_ATTRIBUTE},
        {"Resize", AXES_ATTRIBUTE},
        {"Slice", AXES_INPUT, 3},
        {"Pad", AXES_INPUT, 3},
        {"InstanceNormalization", .twin_name = "lanner.GroupNormalization"},
        {"GroupNormalization", .twin_name = "lanner.GroupNormalization"},
    };
    if (node->op->flags & LNR_ELEMENTWISE) {
        return &elementwise;
    }
    for (size_t i = 0; i < LNR_COUNT(others); i++) {
        if (lnr_node_is(node, others[i].op_name)) {
            return &others[i];
        }
    }
    return strncmp(node->op_name, "Reduce", strlen("Reduce")) == 0 ? &reduction : NULL;
}

// Returns false if the axes are not known.
static bool read_axes(const lnr_node *node, const sinkable *kind, int rank, lnr_int_list *axes) {
    *axes = lnr_first_axes(rank);
    if (kind->place == AXIS_ATTRIBUTE) {
        *axes = (lnr_int_list){1, {lnr_axis(lnr_node_int(node, "axis"), rank)}};
    } else if (kind->place == AXES_ATTRIBUTE && lnr_node_attribute(node, "axes")) {
        lnr_ints listed = lnr_node_ints(node, "axes");
        axes->count = (int)listed.count;
        for (int i = 0; i < axes->count; i++) {
            axes->items[i] = lnr_axis(listed.items[i], rank);
        }
    } else if (kind->place == AXES_INPUT && lnr_node_input(node, kind->axes_input)) {
        return lnr_match_axes(lnr_node_input(node, kind->axes_input), rank, axes) &&
               axes->count > 0;
    } else if (lnr_node_is(node, "Slice")) {
        axes->count = (int)lnr_clamp(lnr_type_count(&lnr_node_input(node, 1)->type), 0, rank);
    } else if (lnr_node_int(node, "noop_with_empty_axes")) {
        return false;
    }
    return axes->count > 0;
}

static void write_axes(lnr_editor *editor, lnr_node *node, const sinkable *kind,
                       const lnr_int_list *axes) {
    if (kind->place == AXIS_ATTRIBUTE) {
        lnr_node_set_int(node, "axis", axes->items[0]);
    } else if (kind->place == AXES_ATTRIBUTE) {
        lnr_node_set_ints(node, "axes", axes->items, axes->count);
    } else if (kind->place == AXES_INPUT) {
        // Slice wants its axes in the type of its bounds.
        lnr_dtype dtype =
            lnr_node_is(node, "Slice") ? lnr_node_input(node, 1)->type.dtype : LNR_INT64;
        lnr_value *list =
            lnr_graph_add_constant(editor->graph, dtype, 1, &(int64_t){axes->count}, NULL);
        for (int i = 0; list && i < axes->count; i++) {
            lnr_store_int(dtype, list->constant->view.data, i, axes->items[i]);
        }
        lnr_node_set_input(node, kind->axes_input, list);
    }
}

// Operands ----------------------------------------------------------------------------------------

static int operand_count(const lnr_node *node, const sinkable *kind) {
    return kind->all_inputs ? node->input_count : 1;
}

static lnr_value *match_channels_first(const lnr_value *value, int rank) {
    lnr_permutation order;
    lnr_value *source = lnr_match_transposed(value, &order);
    return source && order.rank == rank && lnr_permutation_moves(&order, rank - 1, 1) ? source
                                                                                      : NULL;
}

// Whether at most one axis has a size other than 1, so that every layout has the same bytes.
static bool is_vector(const lnr_type *type) {
    int long_axes = 0;
    for (int axis = 0; axis < type->rank; axis++) {
        long_axes += !lnr_dim_is(type->shape[axis], 1);
    }
    return long_axes <= 1;
}

// Looks back a little way through the nodes that a Transpose has already sunk past.
static bool follows_convolution(const lnr_value *value) {
    enum { MOST_STEPS = 16 };
    const lnr_node *node = value->producer;
    for (int step = 0; step < MOST_STEPS && node && node->channels_last; step++) {
        const lnr_value *first = lnr_node_input(node, 0), *second = lnr_node_input(node, 1);
        node = (second && is_vector(&first->type) ? second : first)->producer;
    }
    return lnr_is_fused_conv(node) || lnr_node_is(node, "lanner.IntegerConv");
}

// Weighs the Transposes that would go against those that would come.
static bool is_worth_sinking(const lnr_node *node, const sinkable *kind, int rank) {
    int transposed = 0, saved = 0, added = 0;
    // Rank 3 is also that of a transformer's tokens, which must not be drawn into another layout.
    bool among_convolutions = rank > 3;
    for (int i = 0; i < operand_count(node, kind); i++) {
        const lnr_value *operand = lnr_node_input(node, i);
        const lnr_value *source = match_channels_first(operand, rank);
        if (source) {
            transposed++;
            saved += !is_vector(&operand->type);
            among_convolutions |= follows_convolution(source);
        } else if (operand && operand->type.rank == LNR_UNKNOWN_RANK) {
            return false;
        } else if (operand) {
            added += !operand->constant && !is_vector(&operand->type);
        }
    }
    return transposed > 0 &&
           (added == 0 || saved > added || (saved == added && among_convolutions));
}

static lnr_value *lay_out(lnr_editor *editor, lnr_node *before, lnr_value *operand,
                          const lnr_permutation *order) {
    // A single element broadcasts alike in every layout, and Clip's bounds have to stay scalars.
    if (!operand || (operand->type.rank < order->rank && lnr_type_count(&operand->type) == 1)) {
        return operand;
    }
    if (operand->type.rank < order->rank) {
        lnr_int_list leading = lnr_first_axes(order->rank - operand->type.rank);
        lnr_value *axes = lnr_edit_ints(editor, leading.items, leading.count);
        operand = lnr_edit_apply(editor, before, "Unsqueeze", operand, axes);
    }
    return lnr_edit_transpose(editor, before, operand, order);
}

// The rewrite -------------------------------------------------------------------------------------

// What is left of `order` once the given axes of its source are gone.
static lnr_permutation without_axes(const lnr_permutation *order, const lnr_int_list *axes) {
    unsigned gone = 0;
    for (int i = 0; i < axes->count; i++) {
        gone |= 1U << axes->items[i];
    }
    lnr_permutation rest = {0};
    for (int axis = 0; axis < order->rank; axis++) {
        int64_t from = order->axes[axis];
        if (!(gone >> from & 1)) {
            rest.axes[rest.rank++] = from - __builtin_popcount(gone & ((1U << from) - 1));
        }
    }
    return rest;
}

static void sink(lnr_editor *editor, lnr_node *node, const sinkable *kind, int rank,
                 lnr_int_list axes) {
    lnr_permutation to_first = lnr_permutation_moving(rank, rank - 1, 1);
    lnr_permutation to_last = lnr_permutation_inverse(&to_first);
    for (int i = 0; i < axes.count; i++) {
        axes.items[i] = to_first.axes[axes.items[i]];
    }
    if (node->outputs[0]->type.rank < rank) {
        to_first = without_axes(&to_first, &axes);
    }
    lnr_node *twin = lnr_edit_start_copy(
        editor, node, kind->twin_name ? kind->twin_name : node->op_name, node, node->output_count);
    if (!twin) {
        return;
    }
    twin->channels_last = true;
    for (int i = 0; i < operand_count(node, kind); i++) {
        lnr_node_set_input(twin, i, lay_out(editor, twin, lnr_node_input(node, i), &to_last));
    }
    write_axes(editor, twin, kind, &axes);

    lnr_value *first = lnr_edit_finish(editor, twin);
    for (int i = 0; first && !node->removed && i < node->output_count; i++) {
        if (node->outputs[i] && node->outputs[i]->use_count > 0) {
            lnr_value *output = i == 0 ? first : twin->outputs[i];
            lnr_edit_replace(editor, node->outputs[i],
                             lnr_edit_transpose(editor, node, output, &to_first));
        }
    }
}

// Rows that lie together in memory are what make a Softmax quick.
static bool would_scatter_rows(const lnr_node *node, int rank, const lnr_int_list *axes) {
    return (lnr_node_is(node, "Softmax") || lnr_node_is(node, "LogSoftmax")) &&
           axes->items[0] == rank - 1;
}

void lnr_sink_transposes(lnr_editor *editor, lnr_node *node) {
    if (lnr_node_is(node, "Transpose")) {
        lnr_merge_transposes(editor, node);
        return;
    }
    const sinkable *kind = find_sinkable(node);
    if (!kind) {
        lnr_sink_past_reshape(editor, node);
        return;
    }
    const lnr_type *result = &node->outputs[0]->type;
    int rank = kind->all_inputs ? result->rank : lnr_node_input(node, 0)->type.rank;
    lnr_int_list axes;
    if (rank >= 3 && rank <= LNR_MAX_IMAGE_RANK && result->rank != LNR_UNKNOWN_RANK &&
        is_worth_sinking(node, kind, rank) && read_axes(node, kind, rank, &axes) &&
        !would_scatter_rows(node, rank, &axes)) {
        sink(editor, node, kind, rank, axes);
    } else if (node->op->flags & LNR_ELEMENTWISE && rank > 4) {
        lnr_sink_past_blocks(editor, node);
    }
}
