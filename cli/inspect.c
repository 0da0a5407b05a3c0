// `lanner inspect`: describes a model as its file has it, whether or not Lanner can run it, or
// where its nodes run on a device.

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "command.h"
#include "describe.h"
#include "json.h"
#include "lanner/graph.h"
#include "placement.h"
#include "session.h"
#include "table.h"
#include "tally.h"
#include "text.h"

typedef struct report {
    const char *path;
    uint64_t file_bytes;
    lnr_graph *graph;
    lnr_session *session; // Only with --device.
    size_t node_count;
    tally operators;
    tally unsupported;
} report;

// lnr_graph_input or lnr_graph_output.
typedef const lnr_port *port_getter(const lnr_graph *graph, size_t index);

// Recurses into nested graphs, whose depth the reader has limited.
static void count_nodes(report *found, const lnr_graph *graph) {
    for (const lnr_node *node = lnr_graph_first_node(graph); node; node = lnr_node_next(node)) {
        found->node_count++;
        tally_add(&found->operators, lnr_node_operator(node), lnr_node_name(node), 0, 0);
        if (!lnr_node_is_supported(node)) {
            tally_add(&found->unsupported, lnr_node_operator(node), lnr_node_name(node), 0, 0);
        }
        for (size_t i = 0; lnr_node_attribute_at(node, i); i++) {
            const lnr_attribute *attribute = lnr_node_attribute_at(node, i);
            if (attribute->kind == LNR_ATTRIBUTE_GRAPH) {
                count_nodes(found, attribute->graph);
            }
        }
    }
}

static void add_shape(table *rows, const lnr_port *port) {
    if (!port || lnr_port_rank(port) < 0) {
        table_cell(rows, "any shape");
        return;
    }
    char *shape = NULL;
    for (int axis = 0; axis < lnr_port_rank(port); axis++) {
        const char *name = lnr_port_size_name(port, axis);
        if (lnr_port_size(port, axis) >= 0) {
            append_item(&shape, "%" PRId64, lnr_port_size(port, axis));
        } else {
            append_item(&shape, "%s", name ? name : "?");
        }
    }
    table_cell(rows, "[%s]", shape ? shape : "");
    free(shape);
}

static void print_ports(const lnr_graph *graph, port_getter *get, const char *heading) {
    table rows = table_start("<<<<", (const char *[]){heading, "Type", "Shape", ""});
    for (size_t i = 0; get(graph, i); i++) {
        const lnr_port *port = get(graph, i);
        table_cell(&rows, "%s", lnr_port_name(port));
        table_take(&rows, describe_port_type(port));
        add_shape(&rows, tensors_of(port));
        table_cell(&rows, "%s", lnr_port_has_default(port) ? "has a default" : "");
    }
    putchar('\n');
    table_finish(&rows);
}

static void print_operators(const tally *all, const char *heading) {
    table rows = table_start("<><", (const char *[]){heading, "Count", "First node"});
    for (size_t i = 0; i < all->count; i++) {
        table_cell(&rows, "%s", all->totals[i].name);
        table_cell(&rows, "%zu", all->totals[i].count);
        table_cell(&rows, "%s", all->totals[i].first_node);
    }
    putchar('\n');
    table_finish(&rows);
}

static void print_overview(const report *found) {
    char *file = NULL;
    append(&file, "%s, ", found->path);
    append_bytes(&file, found->file_bytes);
    char *weights = NULL;
    append(&weights, "%" PRIu64 " values, ", lnr_graph_weight_count(found->graph));
    append_bytes(&weights, lnr_graph_weight_bytes(found->graph));

    table rows = table_start("<<", NULL);
    table_cell(&rows, "File");
    table_take(&rows, file);
    table_cell(&rows, "Opset");
    table_cell(&rows, "%" PRId64, lnr_graph_opset(found->graph));
    table_cell(&rows, "Nodes");
    table_cell(&rows, "%zu", found->node_count);
    table_cell(&rows, "Weights");
    table_take(&rows, weights);
    table_finish(&rows);
}

// The cause can be the opset, which the table of operators does not show.
static void print_refusal(const report *found) {
    lnr_session *session = NULL;
    lnr_status *status = lnr_session_load(found->path, NULL, &session);
    if (status) {
        printf("\n%s\n", lnr_status_message(status));
    }
    lnr_status_free(status);
    lnr_session_free(session);
}

static void print_text(const report *found) {
    print_overview(found);
    if (found->session) {
        putchar('\n');
        placement_print(found->session);
        return;
    }
    print_ports(found->graph, lnr_graph_input, "Input");
    print_ports(found->graph, lnr_graph_output, "Output");
    print_operators(&found->operators, "Operator");
    if (found->unsupported.count) {
        print_operators(&found->unsupported, "Unsupported");
        print_refusal(found);
    } else {
        puts("\nEvery operator is supported.");
    }
}

static void write_shape(const lnr_port *port, json *out) {
    if (!port || lnr_port_rank(port) < 0) {
        json_null(out, "shape");
        return;
    }
    json_open_array(out, "shape");
    for (int axis = 0; axis < lnr_port_rank(port); axis++) {
        if (lnr_port_size(port, axis) >= 0) {
            json_integer(out, NULL, lnr_port_size(port, axis));
        } else {
            json_string(out, NULL, lnr_port_size_name(port, axis));
        }
    }
    json_close_array(out);
}

static void write_ports(const lnr_graph *graph, port_getter *get, const char *key, json *out) {
    json_open_array(out, key);
    for (size_t i = 0; get(graph, i); i++) {
        const lnr_port *port = get(graph, i);
        json_open_object(out, NULL);
        json_string(out, "name", lnr_port_name(port));
        char *type = describe_port_type(port);
        json_string(out, "dtype", type);
        free(type);
        write_shape(tensors_of(port), out);
        if (get == lnr_graph_input) {
            json_bool(out, "has_default", lnr_port_has_default(port));
        }
        json_close_object(out);
    }
    json_close_array(out);
}

static void write_operators(const tally *all, const char *key, json *out) {
    json_open_array(out, key);
    for (size_t i = 0; i < all->count; i++) {
        json_open_object(out, NULL);
        json_string(out, "operator", all->totals[i].name);
        json_unsigned(out, "count", all->totals[i].count);
        json_string(out, "first_node", all->totals[i].first_node);
        json_close_object(out);
    }
    json_close_array(out);
}

static void print_json(const report *found) {
    json out = {0};
    json_open_object(&out, NULL);
    json_string(&out, "model", found->path);
    json_unsigned(&out, "file_bytes", found->file_bytes);
    json_integer(&out, "opset", lnr_graph_opset(found->graph));
    json_unsigned(&out, "node_count", found->node_count);
    json_unsigned(&out, "weight_count", lnr_graph_weight_count(found->graph));
    json_unsigned(&out, "weight_bytes", lnr_graph_weight_bytes(found->graph));
    write_ports(found->graph, lnr_graph_input, "inputs", &out);
    write_ports(found->graph, lnr_graph_output, "outputs", &out);
    write_operators(&found->operators, "operators", &out);
    write_operators(&found->unsupported, "unsupported", &out);
    if (found->session) {
        placement_to_json(found->session, &out);
    }
    json_close_object(&out);
}

static void inspect(const arguments *given) {
    report found = {.path = given->model};
    check(lnr_graph_open(found.path, &found.graph));
    struct stat file;
    if (stat(found.path, &file) != 0) {
        fail("%s: %s", found.path, strerror(errno));
    }
    found.file_bytes = (uint64_t)file.st_size;
    count_nodes(&found, found.graph);
    tally_sort(&found.operators);
    tally_sort(&found.unsupported);
    found.session = given->device_name ? session_load(given) : NULL;

    if (given->json) {
        print_json(&found);
    } else {
        print_text(&found);
    }

    free(found.operators.totals);
    free(found.unsupported.totals);
    lnr_session_free(found.session);
    lnr_graph_free(found.graph);
}

const command inspect_command = {
    .name = "inspect",
    .operands = "MODEL",
    .summary = "List a model's inputs, outputs, sizes and operators",
    .details = "It also works on a model that Lanner cannot run, and lists every unsupported\n"
               "operator, even inside an If or a Loop. With --device it shows instead where each\n"
               "node runs after optimisation, and why.",
    .takes = TAKES_PLUGINS | TAKES_DEVICE | TAKES_LEVEL,
    .execute = inspect,
};
