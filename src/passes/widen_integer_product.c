// Gives quantised layers to a device's float32 kernels, without changing a bit of their results.
//
//     y = MatMulInteger(a, b, p, q)   =>   y = Cast<int32>(MatMul(Cast(a) - p, Cast(b) - q))
//
// ConvInteger goes the same way. A float32 holds every integer up to 2^24, so the depth is cut into
// parts whose sums stay below that for any `a`, and the parts are added as integers. The shape of
// `b` must be known, and `a` must have one zero point. A session without a device has integer
// kernels instead: see lower_integer_product.c.

#include <math.h>

#include "ops/fused.h"
#include "ops/operand.h"
#include "passes/match.h"
#include "passes/permutation.h"
#include "passes/rewrites.h"

// The most that a factor can be from its zero point.
#define LARGEST_FACTOR 255

// The most that the magnitudes of the weights in one sum may add up to.
#define BUDGET ((1 << 24) / LARGEST_FACTOR)

// So that a file's shapes cannot ask for any number of nodes.
#define MAX_DEPTH (1 << 16)

typedef struct layer {
    lnr_editor *editor;
    lnr_node *node;
    bool is_conv;
    lnr_value *a, *b;
    int a_axis, b_axis;          // Of the depth.
    int64_t outer, depth, inner; // The sizes of b before, along and after that axis.
} layer;

static bool match(layer *found) {
    const lnr_node *node = found->node;
    const lnr_type *a = &found->a->type, *b = &found->b->type;
    const lnr_value *a_zero = lnr_node_input(node, LNR_FIRST_ZERO_POINT);
    const lnr_value *b_zero = lnr_node_input(node, LNR_SECOND_ZERO_POINT);
    lnr_view view;
    if (a->rank < 2 || b->rank < 2 || !lnr_type_to_view(b, &view) || !lnr_view_fits(&view) ||
        (a_zero && (a_zero->type.rank > 1 || lnr_type_count(&a_zero->type) != 1)) ||
        (b_zero && b_zero->type.rank != 0 && b_zero->type.rank != 1)) {
        return false;
    }
    found->a_axis = found->is_conv ? 1 : a->rank - 1;
    found->b_axis = found->is_conv ? 1 : b->rank - 2;
    found->outer = lnr_view_span(&view, 0, found->b_axis);
    found->depth = view.shape[found->b_axis];
    found->inner = lnr_view_span(&view, found->b_axis + 1, view.rank);
    if (lnr_view_count(&view) == 0 || found->depth > MAX_DEPTH) {
        return false;
    }
    if (!found->is_conv) {
        return true;
    }
    // The channels of several groups cannot be cut by one Slice.
    int64_t least = found->inner * (lnr_node_int(node, "group") > 1 ? found->depth : 1);
    return b->rank <= LNR_MAX_IMAGE_RANK && least <= BUDGET / LARGEST_FACTOR;
}

static lnr_value *centered(const layer *found, lnr_value *factor, int zero_index) {
    lnr_editor *editor = found->editor;
    lnr_node *node = found->node;
    lnr_value *wide = lnr_edit_cast(editor, node, factor, LNR_FLOAT32);
    lnr_value *zero = lnr_edit_cast(editor, node, lnr_node_input(node, zero_index), LNR_FLOAT32);
    if (zero && found->is_conv && zero->type.rank == 1) {
        lnr_value *axes =
            lnr_edit_ints(editor, lnr_first_axes(LNR_MAX_RANK).items + 1, factor->type.rank - 1);
        zero = lnr_edit_apply(editor, node, "Unsqueeze", zero, axes);
    }
    return zero ? lnr_edit_apply(editor, node, "Sub", wide, zero) : wide;
}

// Where the longest exact part that starts at `first` ends.
static int64_t end_of_part(const layer *found, int64_t first) {
    int64_t taps = found->is_conv ? found->inner : 1, end = found->depth;
    int64_t always_exact = first + BUDGET / LARGEST_FACTOR / taps;
    if (!found->b->constant || always_exact >= end) {
        return lnr_min(always_exact, end);
    }
    for (int64_t i = 0; i < found->outer; i++) {
        for (int64_t j = 0; j < found->inner; j += taps) {
            const lnr_loose_float *line =
                lnr_floats_of(found->b) + i * found->depth * found->inner + j;
            int64_t at = first;
            for (int64_t sum = 0; at < end; at++) {
                for (int64_t tap = 0; tap < taps; tap++) {
                    sum += (int64_t)fabsf(line[at * found->inner + tap]);
                }
                if (sum > BUDGET) {
                    break;
                }
            }
            end = at;
        }
    }
    return end;
}

static lnr_value *part_of(const layer *found, lnr_value *factor, int axis, int64_t first,
                          int64_t end) {
    lnr_editor *editor = found->editor;
    if (end - first == found->depth) {
        return factor;
    }
    lnr_node *slice =
        lnr_edit_start(editor, found->node, "Slice", factor, lnr_edit_ints(editor, &first, 1));
    lnr_node_set_input(slice, 2, lnr_edit_ints(editor, &end, 1));
    lnr_node_set_input(slice, 3, lnr_edit_ints(editor, &(int64_t){axis}, 1));
    return lnr_edit_finish(editor, slice);
}

static lnr_value *convolve(const layer *found, lnr_value *a, lnr_value *b) {
    lnr_editor *editor = found->editor;
    lnr_node *node = found->node;
    int rank = node->outputs[0]->type.rank;
    lnr_permutation to_last = lnr_permutation_moving(rank, 1, rank - 1);
    lnr_permutation to_first = lnr_permutation_inverse(&to_last);
    lnr_value *image = lnr_edit_transpose(editor, node, a, &to_last);
    lnr_node *conv = lnr_edit_start(editor, node, "lanner.Conv", image, b);
    for (int i = 0; i < node->attribute_count; i++) {
        lnr_node_set_attribute(conv, node->attributes[i]);
    }
    lnr_node_set_int(conv, "exact", 1);
    return lnr_edit_transpose(editor, node, lnr_edit_finish(editor, conv), &to_first);
}

void lnr_widen_integer_product(lnr_editor *editor, lnr_node *node) {
    bool is_conv = lnr_node_is(node, "ConvInteger");
    if (!editor->taker || (!is_conv && !lnr_node_is(node, "MatMulInteger"))) {
        return;
    }
    layer found = {editor, node, is_conv, lnr_node_input(node, 0), lnr_node_input(node, 1)};
    if (!match(&found)) {
        return;
    }
    found.a = centered(&found, found.a, LNR_FIRST_ZERO_POINT);
    found.b = centered(&found, found.b, LNR_SECOND_ZERO_POINT);
    // A constant is dropped with its last use, so one is kept until the last part has been cut.
    lnr_node *keeper = lnr_edit_start(editor, node, "Identity", found.b, NULL);
    lnr_value *total = NULL;
    for (int64_t first = 0, end; first < found.depth && lnr_edit_check(editor, NULL); first = end) {
        end = end_of_part(&found, first);
        lnr_value *a = part_of(&found, found.a, found.a_axis, first, end);
        lnr_value *b = part_of(&found, found.b, found.b_axis, first, end);
        lnr_value *sums =
            is_conv ? convolve(&found, a, b) : lnr_edit_apply(editor, node, "MatMul", a, b);
        sums = lnr_edit_cast(editor, node, sums, LNR_INT32);
        total = total ? lnr_edit_apply(editor, node, "Add", total, sums) : sums;
    }
    lnr_edit_remove_if_unused(editor, keeper);
    lnr_edit_replace(editor, node->outputs[0], total);
}
