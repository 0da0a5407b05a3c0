// Adds the nodes of an expansion in front of the node that they replace.

#include "ops/expand.h"

#include "ir/copy.h"

static bool is_healthy(lnr_expansion *expansion) {
    if (!expansion->status) {
        expansion->status = lnr_graph_status(expansion->node->graph);
    }
    return !expansion->status;
}

static lnr_node *start(lnr_expansion *expansion, const char *op_name, lnr_value *const *inputs,
                       size_t input_count, int output_count) {
    lnr_node *before = expansion->node;
    lnr_node *node = is_healthy(expansion) ? lnr_graph_add_node(before->graph, before, op_name,
                                                                (int)input_count, output_count)
                                           : NULL;
    if (node) {
        node->name = lnr_node_name(before);
        node->upgraded = true;
        for (int i = 0; i < node->input_count; i++) {
            lnr_node_set_input(node, i, inputs[i]);
        }
    }
    return node;
}

void lnr_expand_several(lnr_expansion *expansion, const char *op_name, lnr_value *const *inputs,
                        size_t input_count, const lnr_attribute *attributes, lnr_value **outputs,
                        int output_count) {
    lnr_node *node = start(expansion, op_name, inputs, input_count, output_count);
    for (int i = 0; node && i < output_count; i++) {
        lnr_node_set_output(node, i, lnr_graph_add_value(node->graph, node->name));
    }
    for (; is_healthy(expansion) && attributes && attributes->name; attributes++) {
        lnr_attribute copy = *attributes;
        expansion->status = lnr_attribute_copy(expansion->node->graph, &copy);
        lnr_node_set_attribute(node, copy);
    }
    if (is_healthy(expansion)) {
        expansion->status = lnr_node_infer(node);
    }
    for (int i = 0; i < output_count; i++) {
        outputs[i] = node && !expansion->status ? node->outputs[i] : NULL;
    }
}

lnr_value *lnr_expand(lnr_expansion *expansion, const char *op_name, lnr_value *const *inputs,
                      size_t input_count, const lnr_attribute *attributes) {
    lnr_value *output;
    lnr_expand_several(expansion, op_name, inputs, input_count, attributes, &output, 1);
    return output;
}

const lnr_attribute *lnr_shared_attributes(const lnr_node *node, const char *op_name,
                                           lnr_attribute attributes[LNR_MOST_SHARED + 1]) {
    const lnr_op *op = lnr_op_find(op_name);
    int count = 0;
    for (int i = 0; i < node->attribute_count && count < LNR_MOST_SHARED; i++) {
        if (lnr_op_parameter(op, node->attributes[i].name)) {
            attributes[count++] = node->attributes[i];
        }
    }
    attributes[count] = (lnr_attribute){0};
    return attributes;
}

lnr_value *lnr_expand_like(lnr_expansion *expansion, const char *op_name, lnr_value *const *inputs,
                           size_t input_count) {
    lnr_attribute attributes[LNR_MOST_SHARED + 1];
    return lnr_expand(expansion, op_name, inputs, input_count,
                      lnr_shared_attributes(expansion->node, op_name, attributes));
}

lnr_value *lnr_expand_cast(lnr_expansion *expansion, lnr_value *value, lnr_dtype dtype) {
    if (!value || value->type.dtype == dtype) {
        return value;
    }
    return lnr_expand(expansion, "Cast", LNR_INPUTS(value), LNR_WITH(LNR_SET_INT("to", dtype)));
}

lnr_value *lnr_expand_reshape(lnr_expansion *expansion, lnr_value *value, lnr_value *shape) {
    return lnr_expand(expansion, "Reshape", LNR_INPUTS(value, shape),
                      LNR_WITH(LNR_SET_INT("allowzero", 1)));
}

lnr_value *lnr_expand_as_scalar(lnr_expansion *expansion, lnr_value *value) {
    return LNR_EXPAND(expansion, "Reshape", value, lnr_expand_ints(expansion, NULL, 0));
}

lnr_value *lnr_expand_scalar(lnr_expansion *expansion, lnr_dtype dtype, double number) {
    lnr_value *value = lnr_graph_add_constant(expansion->node->graph, dtype, 0, NULL, NULL);
    if (value) {
        lnr_store_float(dtype, value->constant->view.data, 0, number);
    }
    return value;
}

lnr_value *lnr_expand_ints(lnr_expansion *expansion, const int64_t *items, size_t count) {
    return lnr_graph_add_constant(expansion->node->graph, LNR_INT64, 1, &(int64_t){(int64_t)count},
                                  items);
}

// Through an Identity, so that the output stays the value that its readers know.
void lnr_expand_give(lnr_expansion *expansion, int index, lnr_value *value) {
    lnr_value *output = lnr_node_output(expansion->node, index);
    if (output) {
        lnr_node_set_output(start(expansion, "Identity", &value, 1, 1), 0, output);
    }
}

lnr_status *lnr_node_expand(lnr_node *node) {
    lnr_expansion expansion = {node};
    node->name = lnr_node_name(node);
    node->op->expand(&expansion);
    is_healthy(&expansion);
    return expansion.status;
}
