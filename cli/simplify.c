// `lanner simplify`: writes a smaller model of standard operators, and says what became of its
// nodes.

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"
#include "model.h"
#include "table.h"
#include "text.h"

enum { BEFORE, AFTER, STAGES };

typedef struct row {
    const char *name;
    size_t counts[STAGES];
} row;

typedef struct report {
    lnr_graph *graphs[STAGES];
    row *operators;
    size_t operator_count;
    row total;
} report;

static row *row_of(report *found, const char *name) {
    for (size_t i = 0; i < found->operator_count; i++) {
        if (strcmp(found->operators[i].name, name) == 0) {
            return &found->operators[i];
        }
    }
    found->operators = grow(found->operators, found->operator_count, sizeof *found->operators);
    found->operators[found->operator_count] = (row){.name = name};
    return &found->operators[found->operator_count++];
}

static int compare_rows(const void *left, const void *right) {
    return strcmp(((const row *)left)->name, ((const row *)right)->name);
}

static void count_nodes(report *found) {
    for (int stage = 0; stage < STAGES; stage++) {
        const lnr_node *node = lnr_graph_first_node(found->graphs[stage]);
        for (; node; node = lnr_node_next(node)) {
            row_of(found, lnr_node_operator(node))->counts[stage]++;
            found->total.counts[stage]++;
        }
    }
    if (found->operator_count) {
        qsort(found->operators, found->operator_count, sizeof *found->operators, compare_rows);
    }
}

static void add_row(table *rows, const row *counted) {
    table_cell(rows, "%s", counted->name);
    table_cell(rows, "%zu", counted->counts[BEFORE]);
    table_cell(rows, "%zu", counted->counts[AFTER]);
}

static void print_text(const arguments *given, const report *found) {
    table rows = table_start("<>>", (const char *[]){"Operator", "Before", "After"});
    for (size_t i = 0; i < found->operator_count; i++) {
        add_row(&rows, &found->operators[i]);
    }
    add_row(&rows, &found->total);
    table_finish(&rows);

    fputs("\nWrote ", stdout);
    print_safely(stdout, given->destination);
    printf(", in opset %" PRId64 ".\n", lnr_graph_opset(found->graphs[AFTER]));
}

static void print_json(const arguments *given, const report *found) {
    json out = {0};
    json_open_object(&out, NULL);
    json_string(&out, "model", given->model);
    json_string(&out, "output", given->destination);
    json_integer(&out, "opset", lnr_graph_opset(found->graphs[AFTER]));
    json_unsigned(&out, "nodes_before", found->total.counts[BEFORE]);
    json_unsigned(&out, "nodes_after", found->total.counts[AFTER]);
    json_open_array(&out, "operators");
    for (size_t i = 0; i < found->operator_count; i++) {
        json_open_object(&out, NULL);
        json_string(&out, "operator", found->operators[i].name);
        json_unsigned(&out, "before", found->operators[i].counts[BEFORE]);
        json_unsigned(&out, "after", found->operators[i].counts[AFTER]);
        json_close_object(&out);
    }
    json_close_array(&out);
    json_close_object(&out);
}

static void simplify(const arguments *given) {
    report found = {.total.name = "Total"};
    // OUT may be IN: the simplified graph borrows nothing, and saving replaces the file whole.
    check(lnr_graph_open(given->model, &found.graphs[BEFORE]));
    found.graphs[AFTER] = model_simplify(given, found.graphs[BEFORE]);
    check(lnr_graph_save(found.graphs[AFTER], given->destination));
    count_nodes(&found);

    if (given->json) {
        print_json(given, &found);
    } else {
        print_text(given, &found);
    }

    free(found.operators);
    lnr_graph_free(found.graphs[BEFORE]);
    lnr_graph_free(found.graphs[AFTER]);
}

const command simplify_command = {
    .name = "simplify",
    .operands = "IN OUT",
    .summary = "Write a smaller model of standard operators that computes the same",
    .details = "It folds constants, shape arithmetic and BatchNormalization, and removes dead and\n"
               "duplicate nodes. OUT may be IN, and is text if it ends in .onnxtxt.",
    .takes = TAKES_DESTINATION | TAKES_FIXED_SIZES,
    .execute = simplify,
};
