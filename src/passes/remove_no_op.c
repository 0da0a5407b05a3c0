// Removes a node that provably gives back its input.
//
//     y = Identity(x), Cast(x) to its own type, Mul(x, 1), Pad(x) by nothing, ...   =>   y = x
//
// An equal shape is not enough where elements can move: a Slice may run backwards, a Pad may add at
// one end what it takes from the other, and a Transpose may swap axes of one size.

#include <math.h>

#include "passes/match.h"
#include "passes/permutation.h"
#include "passes/rewrites.h"

static bool is_any_of(const lnr_node *node, const char *const *op_names) {
    while (*op_names && !lnr_node_is(node, *op_names)) {
        op_names++;
    }
    return *op_names != NULL;
}

static bool has_items_between(const lnr_value *value, int64_t low, int64_t high) {
    lnr_int_list list;
    bool inside = lnr_match_ints(value, &list);
    for (int i = 0; inside && i < list.count; i++) {
        inside = low <= list.items[i] && list.items[i] <= high;
    }
    return inside;
}

static bool returns_first_input(const lnr_node *node) {
    static const char *const joins[] = {"Concat", "Sum", "Mean", "Min", "Max", NULL};
    static const char *const resizes[] = {"Expand", "Tile", NULL};
    const lnr_type *input = &lnr_node_input(node, 0)->type, *output = &node->outputs[0]->type;

    if (lnr_node_is(node, "Identity") || lnr_node_is(node, "Cast")) {
        return input->dtype == output->dtype;
    }
    if (node->input_count == 1 && is_any_of(node, joins)) {
        return true;
    }
    if (!lnr_type_same_shape(input, output) || input->dtype != output->dtype) {
        return false;
    }
    if (lnr_node_is(node, "Slice")) {
        const lnr_value *steps = lnr_node_input(node, 4);
        return !steps || has_items_between(steps, 1, INT64_MAX);
    }
    if (lnr_node_is(node, "Pad")) {
        return has_items_between(lnr_node_input(node, 1), 0, 0);
    }
    lnr_permutation order;
    if (lnr_match_transposed(node->outputs[0], &order)) {
        return lnr_permutation_only_reshapes(&order, input);
    }
    return node->op->flags & LNR_RESHAPES || is_any_of(node, resizes) || lnr_node_is(node, "Split");
}

// Gives the operand that arithmetic with a neutral element leaves unchanged.
static lnr_value *match_neutral_arithmetic(const lnr_node *node) {
    // Adding +0 would turn -0 into +0, and so would subtracting -0.
    static const struct {
        const char *op_name;
        double neutral;
    } cases[] = {{"Mul", 1}, {"Div", 1}, {"Pow", 1}, {"Add", -0.0}, {"Sub", 0.0}};

    for (size_t i = 0; i < LNR_COUNT(cases); i++) {
        double scalar;
        lnr_value *x = lnr_match_with_scalar(node, cases[i].op_name, &scalar);
        if (x && scalar == cases[i].neutral &&
            (!signbit(scalar) == !signbit(cases[i].neutral) ||
             lnr_dtype_in(x->type.dtype, LNR_INTEGERS))) {
            return x;
        }
    }
    return NULL;
}

// Gives the operand that a Where always picks, if that has the result's shape already.
static lnr_value *match_settled_choice(const lnr_node *node) {
    const lnr_tensor *condition =
        lnr_node_is(node, "Where") ? lnr_node_input(node, 0)->constant : NULL;
    if (!condition || lnr_view_count(&condition->view) == 0) {
        return NULL;
    }
    const uint8_t *flags = condition->view.data;
    // Each flag equals the next only if all are the same.
    if (memcmp(flags, flags + 1, (size_t)lnr_view_count(&condition->view) - 1) != 0) {
        return NULL;
    }
    lnr_value *chosen = lnr_node_input(node, flags[0] ? 1 : 2);
    return lnr_type_same_shape(&chosen->type, &node->outputs[0]->type) ? chosen : NULL;
}

void lnr_remove_no_op(lnr_editor *editor, lnr_node *node) {
    lnr_value *input = lnr_node_input(node, 0), *output = lnr_node_output(node, 0);
    if (input && output && !lnr_uses_outputs_from(node, 1)) {
        lnr_value *same = returns_first_input(node) ? input : match_neutral_arithmetic(node);
        lnr_edit_replace(editor, output, same ? same : match_settled_choice(node));
    }
}
