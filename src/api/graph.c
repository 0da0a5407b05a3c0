// The public functions that load, print and save a whole graph.

#include <strings.h>

#include "api/session.h"
#include "base/memory.h"
#include "builder/builder.h"
#include "format/dot.h"
#include "format/onnx.h"
#include "format/onnx_write.h"
#include "format/text_syntax.h"

// Consumes the graph that was read.
static lnr_status *adopt(lnr_graph *read, bool only_to_look, lnr_graph **graph) {
    lnr_status *status = only_to_look ? NULL : lnr_graph_detach(read);
    if (!status) {
        status = lnr_annotate_graph(read, only_to_look ? LNR_LENIENT : LNR_STRICT);
    }
    return lnr_graph_hand_over(status, read, graph);
}

static lnr_status *read_file(const char *path, bool only_to_look, lnr_graph **graph) {
    lnr_graph *read;
    LNR_TRY(lnr_onnx_read_file(path, LNR_TO_HOLD, &read));
    return lnr_status_within(adopt(read, only_to_look, graph), "%s", path);
}

lnr_status *lnr_graph_load(const char *path, lnr_graph **graph) {
    LNR_REQUIRE(path);
    LNR_REQUIRE(graph);
    return read_file(path, false, graph);
}

lnr_status *lnr_graph_open(const char *path, lnr_graph **graph) {
    LNR_REQUIRE(path);
    LNR_REQUIRE(graph);
    return read_file(path, true, graph);
}

lnr_status *lnr_graph_load_memory(const void *bytes, size_t size, lnr_graph **graph) {
    LNR_REQUIRE(bytes);
    LNR_REQUIRE(graph);
    lnr_graph *read;
    LNR_TRY(lnr_onnx_read_memory((lnr_bytes){bytes, size}, LNR_TO_HOLD, &read));
    return adopt(read, false, graph);
}

lnr_status *lnr_graph_extract(const lnr_graph *graph, const char *const *inputs, size_t input_count,
                              const char *const *outputs, size_t output_count, lnr_graph **part) {
    LNR_REQUIRE(graph);
    LNR_REQUIRE(part);
    if (output_count == 0) {
        return lnr_refuse("a part of a graph needs at least one output");
    }
    LNR_REQUIRE(outputs);
    if (input_count) {
        LNR_REQUIRE(inputs);
    }
    return lnr_graph_cut(graph, inputs, input_count, outputs, output_count, part);
}

lnr_status *lnr_check_inputs(const lnr_graph *graph, const char *action, bool needs_ranks) {
    for (const lnr_port *port = graph->inputs; port < graph->inputs + graph->input_count; port++) {
        // What a file declares, such as a sequence, is written back as it was.
        if (needs_ranks && port->extras.size) {
            continue;
        }
        if (port->dtype == LNR_UNKNOWN_DTYPE || (needs_ranks && port->rank == LNR_UNKNOWN_RANK)) {
            return lnr_refuse("%s needs the %s of every input, but the %s of \"%s\" is unknown",
                              action, needs_ranks ? "type and the rank" : "type",
                              port->dtype == LNR_UNKNOWN_DTYPE ? "type" : "rank", port->name);
        }
    }
    return NULL;
}

static lnr_status *optimize(const lnr_graph *graph, lnr_graph **optimized) {
    LNR_TRY(lnr_check_inputs(graph, "optimising", false));
    LNR_TRY(lnr_graph_copy(graph, optimized));
    LNR_TRY(lnr_onnx_inline_functions(*optimized));
    LNR_TRY(lnr_passes_run(*optimized, LNR_OPTIMIZE_ALL, true, NULL, NULL, lnr_evaluate));
    return lnr_graph_rename(*optimized);
}

static lnr_status *print(const lnr_graph *graph, unsigned flags, lnr_text *text) {
    lnr_graph *copy = NULL;
    lnr_status *status = flags & LNR_PRINT_OPTIMIZED ? optimize(graph, &copy)
                         : flags & LNR_PRINT_DOT     ? NULL
                                                     : lnr_graph_unify_opsets(graph, &copy);
    graph = copy ? copy : graph;
    if (!status) {
        status = flags & LNR_PRINT_DOT ? lnr_dot_print(graph, text)
                                       : lnr_text_print(graph, flags & LNR_PRINT_WEIGHTS, text);
    }
    lnr_graph_free(copy);
    return !status && text->exhausted ? lnr_out_of_memory() : status;
}

lnr_status *lnr_graph_print(const lnr_graph *graph, unsigned flags, char **text) {
    LNR_REQUIRE(graph);
    LNR_REQUIRE(text);
    if (flags & ~(unsigned)(LNR_PRINT_WEIGHTS | LNR_PRINT_OPTIMIZED | LNR_PRINT_DOT)) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "the flags %#x include unknown ones", flags);
    }
    lnr_text printed = {0};
    lnr_status *status = print(graph, flags, &printed);
    if (status) {
        lnr_text_release(&printed);
    } else {
        *text = printed.characters;
    }
    return status;
}

void lnr_string_free(char *text) {
    lnr_free(text);
}

static lnr_status *save_text(const lnr_graph *graph, const char *path) {
    lnr_text text = {0};
    lnr_status *status = print(graph, LNR_PRINT_WEIGHTS, &text);
    if (!status) {
        status =
            lnr_file_write(path, &(lnr_bytes){(const uint8_t *)text.characters, text.length}, 1);
    }
    lnr_text_release(&text);
    return status;
}

// ONNX requires the rank of an output too. One that a file declared is written back as it was.
static lnr_status *check_outputs(const lnr_graph *graph) {
    for (const lnr_port *port = graph->outputs; port < graph->outputs + graph->output_count;
         port++) {
        if (!port->extras.size && port->rank == LNR_UNKNOWN_RANK) {
            return lnr_refuse(
                "saving needs the rank of every output, but that of \"%s\" is unknown: "
                "reshape it, or save the graph as text (.onnxtxt)",
                port->name);
        }
    }
    return NULL;
}

lnr_status *lnr_graph_save(const lnr_graph *graph, const char *path) {
    LNR_REQUIRE(graph);
    LNR_REQUIRE(path);
    LNR_TRY(lnr_check_inputs(graph, "saving", true));
    const char *suffix = strrchr(path, '.');
    if (suffix && (strcasecmp(suffix, ".onnxtxt") == 0 || strcasecmp(suffix, ".onnxtext") == 0)) {
        return save_text(graph, path);
    }
    LNR_TRY(check_outputs(graph));
    lnr_graph *unified;
    LNR_TRY(lnr_graph_unify_opsets(graph, &unified));
    lnr_status *status = lnr_onnx_write_file(unified ? unified : graph, path);
    lnr_graph_free(unified);
    return status;
}
