// Takes a quantizer through the nodes of its graph, and through those of the subgraphs.

#include "base/memory.h"
#include "builder/standardize.h"
#include "quantizer/quantizer.h"

typedef struct walk {
    const lnr_quantizer *quantizer;
    lnr_progress *progress;
    void *context;
    size_t done, total;
    bool has_changed;
} walk;

// What is left of a node whose result another has taken over, or of tied weights, is taken out.
static void remove_if_unused(lnr_node *node) {
    if (node && (!node->outputs[0] || node->outputs[0]->use_count == 0)) {
        lnr_node_remove(node);
    }
}

static lnr_status *rewrite_node(walk *w, lnr_rewriter *rewriter, lnr_node *node) {
    const lnr_method method = w->quantizer->method;
    rewriter->builder = lnr_builder_begin(node->graph, node, "quantized");
    if (method == LNR_TO_FLOAT16) {
        w->has_changed |= lnr_halve_weights(rewriter, node);
        return lnr_builder_end(&rewriter->builder);
    }
    const lnr_layer layer = lnr_layer_of(node);
    lnr_node *transpose = layer.kind ? lnr_layer_weights(&layer)->producer : NULL;
    // Calibration cannot see into a subgraph.
    w->has_changed |= method == LNR_TO_STATIC && node->graph == w->quantizer->graph
                          ? lnr_code_activations(rewriter, &layer)
                          : lnr_code_weights(rewriter, &layer);
    LNR_TRY(lnr_builder_end(&rewriter->builder));
    remove_if_unused(layer.kind ? node : NULL);
    remove_if_unused(transpose);
    return NULL;
}

// NOLINTBEGIN(misc-no-recursion): the reader bounds the nesting.

static size_t count_nodes(const lnr_graph *graph) {
    size_t count = 0;
    LNR_EACH_NODE (node, graph) {
        count++;
        LNR_EACH_SUBGRAPH (each, node) {
            count += count_nodes(each->graph);
        }
    }
    return count;
}

static lnr_status *rewrite_graph(walk *w, lnr_graph *graph);

static lnr_status *rewrite_nodes(walk *w, lnr_rewriter *rewriter, lnr_graph *graph) {
    LNR_EACH_NODE (node, graph) {
        LNR_EACH_SUBGRAPH (each, node) {
            LNR_TRY(lnr_node_blame(node, rewrite_graph(w, each->graph)));
        }
        LNR_TRY(lnr_node_blame(node, rewrite_node(w, rewriter, node)));
        if (w->progress && !w->progress(w->context, ++w->done, w->total)) {
            return lnr_fail(LNR_CANCELLED, "quantising was cancelled");
        }
    }
    return NULL;
}

static lnr_status *rewrite_graph(walk *w, lnr_graph *graph) {
    lnr_rewriter rewriter = {
        w->quantizer, .twins = lnr_allocate_zeroed((size_t)graph->value_count, sizeof(lnr_twin))};
    lnr_status *status = rewriter.twins ? rewrite_nodes(w, &rewriter, graph) : lnr_out_of_memory();
    lnr_free(rewriter.twins);
    return status;
}

// NOLINTEND(misc-no-recursion)

lnr_status *lnr_quantizer_rewrite(const lnr_quantizer *quantizer, lnr_progress *progress,
                                  void *context, lnr_graph **quantized) {
    walk w = {quantizer, progress, context, .total = count_nodes(quantizer->graph)};
    LNR_TRY(rewrite_graph(&w, quantizer->graph));
    if (!w.has_changed) {
        return lnr_fail(LNR_UNSUPPORTED, "the model has no float32 weights that are worth "
                                         "quantising: it may be quantised already, or very small");
    }
    return lnr_graph_renew(quantizer->graph, quantized);
}
