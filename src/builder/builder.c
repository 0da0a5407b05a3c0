// Adds nodes and constants to a graph, all or none.

#include "builder/builder.h"

#include "ops/spelling.h"

lnr_builder lnr_builder_begin(lnr_graph *graph, lnr_node *before, const char *label) {
    return (lnr_builder){.graph = graph,
                         .before = before,
                         .label = label,
                         .last_kept = before ? before->previous : graph->last,
                         .first_name = graph->name_count};
}

bool lnr_builder_check(lnr_builder *builder, lnr_status *status) {
    if (builder->status) {
        lnr_status_free(status);
    } else {
        builder->status = status ? status : lnr_graph_status(builder->graph);
    }
    return !builder->status;
}

static void keep(lnr_graph *graph, lnr_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        lnr_value *input = lnr_node_input(node, i);
        if (input && input->constant && input->name_is_made_up) {
            lnr_constant_adopt(input, NULL);
        }
    }
    for (int i = 0; i < node->output_count; i++) {
        lnr_value_name_freely(graph, node->outputs[i], node->outputs[i]->name);
    }
    if (graph->opset >= LNR_FIRST_MODERN_OPSET && node->opset >= LNR_FIRST_MODERN_OPSET) {
        graph->opset = lnr_max(graph->opset, node->opset);
        node->opset = 0;
    }
}

lnr_status *lnr_builder_end(lnr_builder *builder) {
    lnr_graph *graph = builder->graph;
    bool succeeded = lnr_builder_check(builder, NULL);
    lnr_node *first = builder->last_kept ? builder->last_kept->next : graph->first;
    for (lnr_node *node = first; node != builder->before; node = node->next) {
        if (!succeeded) {
            lnr_node_remove(node);
        } else if (!graph->is_tentative) {
            keep(graph, node);
        }
    }
    if (!succeeded) {
        graph->name_count = builder->first_name;
    }
    return succeeded ? lnr_graph_status(graph) : builder->status;
}

// Nodes -------------------------------------------------------------------------------------------

static lnr_status *find_operator(const char *name, const lnr_op **op) {
    *op = strncmp(name, "lanner.", strlen("lanner.")) == 0 ? NULL : lnr_op_find(name);
    return *op ? NULL : lnr_refuse("Lanner has no operator \"%s\"", name);
}

static lnr_status *add_node(lnr_builder *builder, const lnr_op *op, lnr_value *const *inputs,
                            int input_count, int output_count, lnr_node **added) {
    lnr_graph *graph = builder->graph;
    while (input_count > 0 && !inputs[input_count - 1]) {
        input_count--;
    }
    lnr_node *node =
        lnr_graph_add_node(graph, builder->before, op->name, input_count, output_count);
    if (!node) {
        return lnr_out_of_memory();
    }
    node->name = "";
    node->origin = op->name;
    const char *dot = strrchr(op->name, '.');
    node->domain = dot ? lnr_arena_string(&graph->arena, op->name, (size_t)(dot - op->name)) : NULL;
    node->opset = op->until ? op->until : (int)lnr_max(op->since, LNR_BUILDER_OPSET);
    for (int i = 0; i < input_count; i++) {
        lnr_node_set_input(node, i, inputs[i]);
    }
    for (int i = 0; i < output_count; i++) {
        lnr_value *output =
            lnr_graph_add_value(graph, lnr_graph_make_up_name(graph, builder->label));
        if (output) {
            output->name_is_made_up = true;
        }
        lnr_node_set_output(node, i, output);
    }
    *added = node;
    return lnr_graph_status(graph);
}

bool lnr_emit_outputs(lnr_builder *builder, const char *op_name, lnr_value *const *inputs,
                      size_t input_count, const lnr_attribute *attributes, lnr_value **outputs,
                      size_t output_count) {
    const lnr_op *op = NULL;
    lnr_node *node = NULL;
    bool succeeded =
        lnr_builder_check(builder, NULL) &&
        lnr_builder_check(builder, find_operator(op_name, &op)) &&
        lnr_builder_check(
            builder, add_node(builder, op, inputs, (int)input_count, (int)output_count, &node)) &&
        lnr_builder_check(builder,
                          lnr_node_blame(node, lnr_node_take_attributes(node, op, attributes))) &&
        lnr_builder_check(builder, lnr_annotate_node(node, true));
    if (succeeded && !op->until) {
        node->opset = lnr_node_least_opset(node);
    }
    for (size_t i = 0; i < output_count; i++) {
        outputs[i] = succeeded ? node->outputs[i] : NULL;
    }
    return succeeded;
}

lnr_value *lnr_emit(lnr_builder *builder, const char *op_name, lnr_value *const *inputs,
                    size_t input_count, const lnr_attribute *attributes) {
    lnr_value *output;
    lnr_emit_outputs(builder, op_name, inputs, input_count, attributes, &output, 1);
    return output;
}

// Constants ---------------------------------------------------------------------------------------

static lnr_value *emit_dense(lnr_builder *builder, lnr_dtype dtype, int rank, const int64_t *shape,
                             const void *data) {
    lnr_tensor described;
    if (!lnr_builder_check(builder, lnr_tensor_describe(&described, dtype, rank, shape))) {
        return NULL;
    }
    lnr_value *value = lnr_graph_add_constant(builder->graph, dtype, rank, shape, data);
    if (!lnr_builder_check(builder, NULL)) {
        return NULL;
    }
    value->name_is_made_up = true;
    return value;
}

lnr_value *lnr_emit_constant(lnr_builder *builder, const lnr_view *view) {
    if (lnr_dtype_in(view->dtype, LNR_CONTAINERS)) {
        lnr_builder_check(builder, lnr_refuse("a constant must be a tensor, but this is a %s",
                                              lnr_dtype_name(view->dtype)));
        return NULL;
    }
    bool dense = lnr_view_is_dense(view);
    lnr_value *value =
        emit_dense(builder, view->dtype, view->rank, view->shape, dense ? view->data : NULL);
    if (value && !dense) {
        lnr_view_copy(&value->constant->view, view);
    }
    return value && lnr_builder_check(builder, lnr_tensor_own_pointees(value->constant)) ? value
                                                                                         : NULL;
}

lnr_value *lnr_emit_ints(lnr_builder *builder, const int64_t *items, int64_t count) {
    return emit_dense(builder, LNR_INT64, 1, &count, items);
}

lnr_value *lnr_emit_scalar(lnr_builder *builder, lnr_dtype dtype, double number) {
    lnr_value *value = emit_dense(builder, dtype, 0, NULL, NULL);
    if (value) {
        lnr_store_float(dtype, value->constant->view.data, 0, number);
    }
    return value;
}
