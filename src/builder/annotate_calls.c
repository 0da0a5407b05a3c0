// Infers the results of the calls of a model's functions, which a held graph keeps as calls.
//
// They are the outputs of a short-lived copy of the graph, in which the functions are inlined.

#include "base/memory.h"
#include "builder/builder.h"
#include "format/onnx.h"

// Lists the results of the calls in `results`, unless that is NULL, and counts them.
static int list_results(const lnr_graph *graph, lnr_value **results) {
    int count = 0;
    LNR_EACH_NODE (node, graph) {
        for (int i = 0; node->function && i < node->output_count; i++) {
            if (node->outputs[i] && results) {
                results[count] = node->outputs[i];
            }
            count += node->outputs[i] != NULL;
        }
    }
    return count;
}

static lnr_status *infer_inlined(lnr_copier *copier, lnr_value **results, int count) {
    const lnr_graph *graph = copier->source;
    LNR_TRY(lnr_graph_create(&copier->target));
    LNR_TRY(lnr_copier_start(copier, graph->input_count, count));
    for (int i = 0; i < graph->input_count; i++) {
        lnr_copy_input(copier, &graph->inputs[i]);
    }
    LNR_EACH_NODE (node, graph) {
        LNR_TRY(lnr_copy_node(copier, node));
    }
    for (int i = 0; i < count; i++) {
        lnr_copy_output(copier, &(lnr_port){results[i]->name, .output = {results[i]}});
    }
    LNR_TRY(lnr_graph_status(copier->target));
    LNR_TRY(lnr_onnx_inline_functions(copier->target));
    return lnr_annotate_graph(copier->target, LNR_LENIENT);
}

lnr_status *lnr_annotate_calls(lnr_graph *graph) {
    int count = list_results(graph, NULL);
    if (count == 0) {
        return NULL;
    }
    lnr_value **results = lnr_allocate_zeroed((size_t)count, sizeof(lnr_value *));
    if (!results) {
        return lnr_out_of_memory();
    }
    list_results(graph, results);
    lnr_copier copier = {graph};
    lnr_status *status = infer_inlined(&copier, results, count);
    for (int i = 0; !status && i < count; i++) {
        lnr_port port = {0};
        lnr_port_describe(graph, &port, &copier.target->outputs[i].output.value->type);
        results[i]->type = lnr_port_type(graph, &port);
    }
    lnr_graph_free(copier.target);
    lnr_free(copier.values);
    lnr_free(results);
    if (lnr_status_code(status) == LNR_OUT_OF_MEMORY) {
        return status;
    }
    lnr_status_free(status); // A model whose functions cannot be inlined can still be held.
    return NULL;
}
