// Gives a graph of standard nodes and its subgraphs one opset, and drops what that makes needless.

#include "builder/settle.h"

#include "ops/spelling.h"

// Outside the standard domain, ONNX Runtime wants some attributes even at their defaults. There
// only those go that the check added, whose names are the very strings of the operator's row.
static bool is_needless(const lnr_node *node, const lnr_attribute *attribute) {
    if (lnr_node_is(node, "MeanVarianceNormalization") && strcmp(attribute->name, "axes") == 0) {
        return false; // The standard defines it by a function, which onnx cannot infer without.
    }
    return lnr_attribute_is_default(node, attribute) &&
           (!node->op || node->op->since > 0 ||
            attribute->name == lnr_op_parameter(node->op, attribute->name)->attribute.name);
}

static void drop_what_goes_without_saying(lnr_node *node) {
    for (int i = node->attribute_count; i-- > 0;) {
        if (is_needless(node, &node->attributes[i])) {
            lnr_node_remove_attribute(node, node->attributes[i].name);
        }
    }
    if (node->op && node->op->flags & LNR_CONTROL) {
        return; // Its inputs and outputs line up with those of its subgraphs.
    }
    while (node->input_count > 0 && !lnr_node_input(node, node->input_count - 1)) {
        node->input_count--;
    }
    // The number of its outputs is part of what a Split or a training node says.
    bool counts = lnr_node_is(node, "Split") || lnr_node_int(node, "training_mode");
    while (!counts && node->output_count > 1 && !node->outputs[node->output_count - 1]) {
        node->output_count--;
    }
}

// Folding may have reshaped a sparse constant, whose encoding in the file then no longer fits it.
static void make_dense(const lnr_value *value) {
    if (value && value->constant && value->constant->is_sparse) {
        value->constant->is_sparse = false;
        value->constant->extras = (lnr_bytes){0};
    }
}

// What the nodes of a graph and its subgraphs ask of its opset.
typedef struct needs {
    int64_t least;
    bool has_bfloat16, wants_older;
} needs;

static void note_value(needs *found, const lnr_value *value) {
    make_dense(value);
    found->least = lnr_max(found->least, lnr_value_least_opset(value));
    found->has_bfloat16 |= value && value->type.dtype == LNR_BFLOAT16;
}

// Opset 22 gave these only bfloat16, but ONNX Runtime has no kernels for them from there on.
static bool wants_older_opset(const lnr_node *node) {
    static const char *const op_names[] = {"GlobalLpPool",      "MaxRoiPool",       "Multinomial",
                                           "RandomNormal",      "RandomNormalLike", "RandomUniform",
                                           "RandomUniformLike", "RoiAlign",         "Bernoulli"};
    bool found = false;
    for (size_t i = 0; i < LNR_COUNT(op_names); i++) {
        found |= lnr_node_is(node, op_names[i]);
    }
    return found;
}

// NOLINTBEGIN(misc-no-recursion): the reader bounds the nesting.

static void tidy(lnr_graph *graph, needs *found) {
    for (int i = 0; i < graph->input_count; i++) {
        note_value(found, graph->inputs[i].input);
    }
    LNR_EACH_NODE (node, graph) {
        for (int i = 0; i < node->input_count; i++) {
            note_value(found, lnr_node_input(node, i));
        }
        node->opset = LNR_BUILDER_OPSET;
        drop_what_goes_without_saying(node);
        found->least = lnr_max(found->least, lnr_node_least_opset(node));
        found->wants_older |= wants_older_opset(node);
        node->opset = 0;
        LNR_EACH_SUBGRAPH (each, node) {
            tidy(each->graph, found);
        }
    }
    for (int i = 0; i < graph->output_count; i++) {
        note_value(found, graph->outputs[i].output.value);
    }
}

static void set_opset(lnr_graph *graph, int64_t opset) {
    graph->opset = opset;
    graph->ir_version = 0; // Saving then takes the one that goes with the opset.
    LNR_EACH_NODE (node, graph) {
        LNR_EACH_SUBGRAPH (each, node) {
            set_opset(each->graph, opset);
        }
    }
}

// NOLINTEND(misc-no-recursion)

void lnr_graph_settle(lnr_graph *graph) {
    needs found = {LNR_BUILDER_OPSET};
    tidy(graph, &found);
    bool older = found.wants_older && found.least == LNR_BUILDER_OPSET && !found.has_bfloat16;
    set_opset(graph, older ? LNR_FIRST_MODERN_OPSET : found.least);
}
