// Recognises a softmax that is spelled out.
//
//     d = x - ReduceMax(x)   e = Exp(d)   y = e / ReduceSum(e)        =>   y = Softmax(x)
//     d = x - ReduceMax(x)   e = Exp(d)   y = d - Log(ReduceSum(e))   =>   y = LogSoftmax(x)
//
// Both reductions must be over one and the same axis, and keep it, and nothing else may read a
// value in between. It is done for every type, since the operators also round less than their
// parts.

#include "passes/match.h"
#include "passes/rewrites.h"

// Gives what is reduced.
static lnr_value *match_reduction(const lnr_value *value, const char *op_name, int64_t *axis) {
    const lnr_node *node = lnr_match_inner(value, op_name);
    lnr_int_list axes;
    if (!node || !lnr_node_int(node, "keepdims") ||
        !lnr_match_axes(lnr_node_input(node, 1), value->type.rank, &axes) || axes.count != 1) {
        return NULL;
    }
    *axis = axes.items[0];
    return lnr_node_input(node, 0);
}

// Matches ReduceSum(e), and gives x.
static lnr_value *match_total(const lnr_value *total, lnr_value **e, lnr_value **d, int64_t *axis) {
    *e = match_reduction(total, "ReduceSum", axis);
    const lnr_node *exponential = lnr_match_producer(*e, "Exp");
    *d = exponential ? lnr_node_input(exponential, 0) : NULL;
    const lnr_node *shift = lnr_match_producer(*d, "Sub");
    int64_t other_axis;
    lnr_value *x =
        shift ? match_reduction(lnr_node_input(shift, 1), "ReduceMax", &other_axis) : NULL;
    return x && x == lnr_node_input(shift, 0) && other_axis == *axis ? x : NULL;
}

void lnr_recognize_softmax(lnr_editor *editor, lnr_node *node) {
    const lnr_value *total = lnr_node_input(node, 1);
    const lnr_node *logarithm = lnr_node_is(node, "Sub") ? lnr_match_inner(total, "Log") : NULL;
    if (!logarithm && !lnr_node_is(node, "Div")) {
        return;
    }
    lnr_value *e, *d;
    int64_t axis = 0;
    lnr_value *x = match_total(logarithm ? lnr_node_input(logarithm, 0) : total, &e, &d, &axis);
    const lnr_value *kept = logarithm ? d : e, *passed = logarithm ? e : d;
    if (x && lnr_node_input(node, 0) == kept && kept->use_count == 2 && passed->use_count == 1) {
        lnr_node *fused =
            lnr_edit_start(editor, node, logarithm ? "LogSoftmax" : "Softmax", x, NULL);
        lnr_node_set_int(fused, "axis", axis);
        lnr_edit_replace(editor, node->outputs[0], lnr_edit_finish(editor, fused));
    }
}
