// Makes a smaller graph of standard operators that computes the same.

#include "builder/simplify.h"

#include "builder/fix_sizes.h"
#include "builder/standardize.h"
#include "format/onnx.h"
#include "passes/passes.h"
#include "runtime/program.h"

typedef struct request {
    const lnr_graph *graph;
    const char *const *names;
    const int64_t *sizes;
    size_t count;
    bool sinks_weights;
} request;

static size_t count_nodes(const lnr_graph *graph) {
    size_t count = 0;
    for (const lnr_node *node = graph->first; node; node = node->next) {
        count += !lnr_node_is(node, "Constant"); // These always go.
    }
    return count;
}

// Where inference has nothing to say of a size, what the file declared is the best there is.
static void refresh_output(lnr_graph *graph, lnr_port *port) {
    const lnr_type *type = &port->output.value->type;
    lnr_port declared = *port;
    if (type->rank == LNR_UNKNOWN_RANK) {
        return;
    }
    lnr_port_describe(graph, port, type);
    for (int axis = 0; declared.rank == type->rank && axis < type->rank; axis++) {
        if (!lnr_dim_is_known(type->shape[axis])) {
            port->sizes[axis] = declared.sizes[axis];
            port->size_names[axis] = declared.size_names[axis];
        }
    }
}

static lnr_status *rewrite(const request *asked, lnr_graph *copy, bool closed_forms,
                           lnr_graph **result) {
    LNR_TRY(lnr_graph_fix_sizes(copy, asked->names, asked->sizes, asked->count, LNR_STRICT));
    LNR_TRY(lnr_onnx_inline_functions(copy));
    LNR_TRY(lnr_passes_simplify(copy, closed_forms, asked->sinks_weights, lnr_evaluate));
    LNR_TRY(lnr_graph_standardize(copy, result));
    for (int i = 0; i < (*result)->output_count; i++) {
        refresh_output(*result, &(*result)->outputs[i]);
    }
    return lnr_graph_status(*result);
}

// Makes the graph, and keeps it in `best` unless the one there has no more nodes.
static lnr_status *attempt(const request *asked, bool closed_forms, lnr_graph **best) {
    lnr_graph *copy, *result = NULL;
    LNR_TRY(lnr_graph_copy(asked->graph, &copy));
    lnr_status *status = rewrite(asked, copy, closed_forms, &result);
    lnr_graph_free(copy);
    if (status || (*best && count_nodes(*best) <= count_nodes(result))) {
        lnr_graph_free(result);
    } else {
        lnr_graph_free(*best);
        *best = result;
    }
    return status;
}

lnr_status *lnr_simplify(const lnr_graph *graph, const char *const *names, const int64_t *sizes,
                         size_t count, bool sinks_weights, lnr_graph **simplified) {
    request asked = {graph, names, sizes, count, sinks_weights};
    lnr_graph *best = NULL;
    LNR_TRY(attempt(&asked, true, &best));
    // Shape arithmetic is nearly always shorter when written anew from its closed forms, but not
    // where a single operator, such as Size, stood for a long expression.
    lnr_status *status =
        count_nodes(best) > count_nodes(graph) ? attempt(&asked, false, &best) : NULL;
    if (status) {
        lnr_graph_free(best);
    } else {
        *simplified = best;
    }
    return status;
}
