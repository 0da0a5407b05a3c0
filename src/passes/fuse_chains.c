// Makes one node of connected element-wise nodes, so that the values between them are never stored.
//
//     y = x * Sigmoid(x)   =>   y = lanner.Chain(x)
//
// A chain grows backwards from its last node. It takes a node once it holds every use of that
// node's result, so no node is in two chains. A result that the chain broadcasts is computed again
// for each position that it is stretched over, which is allowed only for a few cheap steps on a
// device. A session without a device has its chains on the host.

#include "ops/chain.h"
#include "ops/early.h"
#include "passes/for_device.h"
#include "passes/rewrites.h"

enum { MOST_REPEATED_STEPS = 4 };

typedef struct group {
    const lnr_node *nodes[LNR_CHAIN_STEPS]; // Each follows all that read it.
    lnr_value *inputs[2 * LNR_CHAIN_INPUTS];
    int node_count, input_count;
    int repeated_count;
} group;

// Growing -----------------------------------------------------------------------------------------

// Arithmetic on shapes is done only when they change, and is left as it is.
static bool may_join(const lnr_node *node, bool on_device) {
    if (!node || node->on_device != on_device) {
        return false;
    }
    return on_device ? lnr_chain_admits(node)
                     : !node->is_early && !node->is_decisive && lnr_chain_admits_on_host(node);
}

static bool holds_every_use(const group *members, const lnr_value *value) {
    int uses = 0;
    for (int n = 0; n < members->node_count; n++) {
        for (int i = 0; i < members->nodes[n]->input_count; i++) {
            uses += lnr_node_input(members->nodes[n], i) == value;
        }
    }
    return uses == value->use_count;
}

// Sizes that are free are taken to be equal, as they nearly always turn out to be.
static bool is_stretched(const lnr_type *type, const lnr_type *result) {
    if (result->rank == LNR_UNKNOWN_RANK) {
        return true;
    }
    for (int back = 1; back <= result->rank; back++) {
        bool is_one = back > type->rank || lnr_dim_is(type->shape[type->rank - back], 1);
        if (is_one && !lnr_dim_is(result->shape[result->rank - back], 1)) {
            return true;
        }
    }
    return false;
}

static bool is_cheap(const lnr_node *node) {
    static const char *const names[] = {
        "Add", "Sub", "Mul",   "Neg",   "Min",  "Max",     "Cast",        "Not",
        "And", "Or",  "Where", "Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual",
    };
    for (size_t i = 0; i < LNR_COUNT(names); i++) {
        if (lnr_node_is(node, names[i])) {
            return true;
        }
    }
    return false;
}

static int find_input(const group *members, const lnr_value *value) {
    for (int i = 0; i < members->input_count; i++) {
        if (members->inputs[i] == value) {
            return i;
        }
    }
    return -1;
}

static void add_node(group *members, const lnr_node *node) {
    members->nodes[members->node_count++] = node;
    for (int i = 0; i < node->input_count; i++) {
        lnr_value *input = lnr_node_input(node, i);
        if (input && find_input(members, input) < 0) {
            members->inputs[members->input_count++] = input;
        }
    }
}

// Takes in the producer of an input, if it can.
static bool try_input(group *members, int index) {
    const lnr_value *value = members->inputs[index];
    bool on_device = members->nodes[0]->on_device;
    if (!may_join(value->producer, on_device) || !holds_every_use(members, value)) {
        return false;
    }
    group larger = *members;
    larger.input_count--;
    for (int i = index; i < larger.input_count; i++) {
        larger.inputs[i] = larger.inputs[i + 1];
    }
    add_node(&larger, value->producer);
    bool repeats = (larger.input_count > 1 || !on_device) &&
                   is_stretched(&value->type, &larger.nodes[0]->outputs[0]->type);
    larger.repeated_count += repeats;
    if (larger.input_count > LNR_CHAIN_INPUTS || larger.repeated_count > MOST_REPEATED_STEPS ||
        (repeats && !(on_device && is_cheap(value->producer)))) {
        return false;
    }
    *members = larger;
    return true;
}

// The newest input is tried first. That follows one branch to its end, so few values live at once.
static group grow(const lnr_node *last, int most_nodes) {
    group members = {0};
    add_node(&members, last);
    int index = members.input_count - 1;
    while (index >= 0 && members.node_count < most_nodes) {
        index = try_input(&members, index) ? members.input_count - 1 : index - 1;
    }
    return members;
}

// Replacing ---------------------------------------------------------------------------------------

// Only a kernel's first inputs can be views, and only its very first be written over.
enum { VIEW, OVERWRITABLE, OTHER };

static int precedence(const lnr_value *input, const lnr_type *result) {
    if (input->producer && input->producer->op->view) {
        return VIEW;
    }
    bool fits = input->type.dtype == result->dtype && !is_stretched(&input->type, result);
    return input->producer && fits ? OVERWRITABLE : OTHER;
}

static void order_inputs(group *members) {
    const group old = *members;
    members->input_count = 0;
    for (int wanted = VIEW; wanted <= OTHER; wanted++) {
        for (int i = 0; i < old.input_count; i++) {
            if (precedence(old.inputs[i], &old.nodes[0]->outputs[0]->type) == wanted) {
                members->inputs[members->input_count++] = old.inputs[i];
            }
        }
    }
}

static int number_of(const group *members, const lnr_value *value) {
    for (int n = 0; n < members->node_count; n++) {
        if (members->nodes[n]->outputs[0] == value) {
            return members->input_count + members->node_count - 1 - n;
        }
    }
    return value ? find_input(members, value) : LNR_CHAIN_ABSENT;
}

static void describe(const group *members, lnr_node *fused) {
    lnr_chain chain = {members->input_count, members->node_count};
    for (int i = 0; i < members->input_count; i++) {
        lnr_node_set_input(fused, i, members->inputs[i]);
    }
    for (int s = 0; s < chain.step_count; s++) {
        const lnr_node *node = members->nodes[chain.step_count - 1 - s];
        lnr_chain_step *step = &chain.steps[s];
        *step = lnr_chain_step_of(node);
        step->operand_count = node->input_count;
        for (int i = 0; i < node->input_count; i++) {
            step->operands[i] = number_of(members, lnr_node_input(node, i));
        }
    }
    lnr_chain_write(fused, &chain);
}

// Gives the node that now stands in the place of `last`, which may be the same.
static lnr_node *fuse_into(lnr_editor *editor, lnr_node *last) {
    // A taker may have lower limits of its own.
    for (group members = grow(last, LNR_CHAIN_STEPS); members.node_count > 1;
         members = grow(last, (members.node_count + 1) / 2)) {
        lnr_node *fused = lnr_edit_start(editor, last, "lanner.Chain", NULL, NULL);
        if (!fused) {
            break;
        }
        order_inputs(&members);
        describe(&members, fused);
        if (!lnr_edit_check(editor, lnr_node_infer(fused))) {
            break;
        }
        if (!last->on_device || lnr_taker_takes(editor->taker, fused)) {
            fused->on_device = last->on_device;
            fused->placement = last->placement;
            lnr_edit_replace(editor, last->outputs[0], fused->outputs[0]);
            return fused;
        }
        lnr_edit_remove_if_unused(editor, fused);
    }
    return last;
}

void lnr_fuse_chains(lnr_editor *editor) {
    for (lnr_node *node = editor->graph->last; node && lnr_edit_check(editor, NULL);
         node = node->previous) {
        if (may_join(node, editor->taker != NULL)) {
            node = fuse_into(editor, node);
        }
    }
}

void lnr_fuse_host_chains(lnr_editor *editor) {
    if (!editor->taker) {
        lnr_graph_find_early(editor->graph);
        lnr_fuse_chains(editor);
    }
}
