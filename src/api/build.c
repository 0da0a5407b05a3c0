// The public functions that add to a graph.

#include "api/session.h"
#include "base/memory.h"
#include "builder/builder.h"

// More than any operator has, and few enough for an int.
enum { MOST_OPERANDS = 1 << 24 };

lnr_status *lnr_graph_dim(lnr_graph *graph, const char *text, lnr_dim *dim) {
    LNR_REQUIRE(graph);
    LNR_REQUIRE(text);
    LNR_REQUIRE(dim);
    if (!text[0]) {
        return lnr_refuse("the name of a size cannot be empty");
    }
    lnr_dim named = lnr_dim_named(graph->dims, text);
    LNR_TRY(lnr_graph_status(graph));
    *dim = named;
    return NULL;
}

lnr_dim lnr_graph_unknown_dim(lnr_graph *graph) {
    return lnr_dim_unknown(graph->dims);
}

// A port would outlast the nodes that are taken out after a failure, and point at them.
static lnr_status *check_takes_ports(const lnr_graph *graph, const char *function) {
    return graph->is_tentative ? lnr_fail(LNR_INVALID_ARGUMENT,
                                          "%s cannot be a step of lnr_build_atomically", function)
                               : NULL;
}

lnr_status *lnr_build_input(lnr_graph *graph, const char *name, lnr_dtype dtype, int rank,
                            const lnr_dim *shape, lnr_value **value) {
    LNR_REQUIRE(graph);
    LNR_REQUIRE(name);
    LNR_REQUIRE(value);
    LNR_TRY(check_takes_ports(graph, __func__));
    return lnr_graph_add_input(graph, name, dtype, rank, shape, value);
}

lnr_status *lnr_build_constant(lnr_graph *graph, const char *name, const lnr_tensor *tensor,
                               lnr_value **value) {
    LNR_REQUIRE(graph);
    LNR_REQUIRE(tensor);
    LNR_REQUIRE(value);
    LNR_TRY(lnr_tensor_check_on_host(tensor));
    LNR_TRY(name ? lnr_graph_free_name(graph, name) : NULL);
    lnr_builder builder = lnr_builder_begin(graph, NULL, "constant");
    lnr_value *constant = lnr_emit_constant(&builder, &tensor->view);
    if (constant && (name || !graph->is_tentative)) {
        lnr_constant_adopt(constant, name);
    }
    LNR_TRY(lnr_builder_end(&builder));
    *value = constant;
    return NULL;
}

static lnr_status *check_operands(const lnr_graph *graph, lnr_value *const *inputs,
                                  size_t input_count, size_t output_count) {
    if (output_count == 0 || output_count > MOST_OPERANDS || input_count > MOST_OPERANDS) {
        return lnr_refuse("it cannot have %zu inputs and %zu outputs", input_count, output_count);
    }
    for (size_t i = 0; i < input_count; i++) {
        if (inputs[i] && inputs[i]->graph != graph) {
            return lnr_refuse("input %zu (\"%s\") is a value of another graph", i, inputs[i]->name);
        }
    }
    return NULL;
}

lnr_status *lnr_build(lnr_graph *graph, const char *operator_name, lnr_value *const *inputs,
                      size_t input_count, const lnr_attribute *attributes, lnr_value **outputs,
                      size_t output_count) {
    LNR_REQUIRE(graph);
    LNR_REQUIRE(operator_name);
    LNR_REQUIRE(outputs);
    if (input_count) {
        LNR_REQUIRE(inputs);
    }
    bool is_function = strncmp(operator_name, "nn.", strlen("nn.")) == 0;
    const char *name = is_function ? operator_name + strlen("nn.") : operator_name;
    LNR_TRY(
        lnr_status_within(check_operands(graph, inputs, input_count, output_count), "%s", name));

    // The caller's outputs may be among its inputs, and must stay as they are after a failure.
    lnr_value **results = lnr_allocate_zeroed(output_count, sizeof(lnr_value *));
    if (!results) {
        return lnr_out_of_memory();
    }
    lnr_builder builder = lnr_builder_begin(graph, NULL, name);
    if (is_function) {
        lnr_emit_function(&builder, name, inputs, input_count, attributes, results, output_count);
    } else {
        lnr_emit_outputs(&builder, name, inputs, input_count, attributes, results, output_count);
    }
    lnr_status *status = lnr_builder_end(&builder);
    if (!status) {
        memcpy(outputs, results, output_count * sizeof(lnr_value *));
    }
    lnr_free(results);
    return status;
}

lnr_status *lnr_build_output(lnr_graph *graph, lnr_value *value, const char *name) {
    LNR_REQUIRE(graph);
    LNR_REQUIRE(value);
    LNR_TRY(check_takes_ports(graph, __func__));
    if (value->graph != graph) {
        return lnr_refuse("the output \"%s\" is a value of another graph", value->name);
    }
    return lnr_graph_add_output(graph, value, name);
}

void lnr_build_atomically(lnr_graph *graph, bool (*steps)(void *context), void *context) {
    if (!graph || !steps) {
        return;
    }
    lnr_builder builder = lnr_builder_begin(graph, NULL, "");
    bool is_nested = graph->is_tentative;
    graph->is_tentative = true;
    if (!steps(context)) {
        lnr_builder_check(&builder, lnr_refuse("a step failed"));
    }
    graph->is_tentative = is_nested;
    // A graph that has run out of memory stays marked, so the next call reports that.
    lnr_status_free(lnr_builder_end(&builder));
}

// Gives NULL for an input that the operator cannot have.
static const lnr_formal *input_formal(const lnr_op *op, size_t index) {
    size_t count = (size_t)lnr_formal_count(op->inputs);
    if (index < count) {
        return &op->inputs[index];
    }
    return count && op->inputs[count - 1].flags & LNR_VARIADIC ? &op->inputs[count - 1] : NULL;
}

bool lnr_operator_ties_inputs(const char *operator_name, size_t a, size_t b) {
    const lnr_op *op = operator_name ? lnr_op_find(operator_name) : NULL;
    const lnr_formal *first = op ? input_formal(op, a) : NULL;
    const lnr_formal *second = op ? input_formal(op, b) : NULL;
    return first && second && first->type == second->type;
}
