// `lanner print`: shows a model's graph, with the type of each value.

#include <string.h>
#include <unistd.h>

#include "json.h"
#include "model.h"
#include "text.h"

static void print_json(const arguments *given, const char *text) {
    json out = {0};
    json_open_object(&out, NULL);
    json_string(&out, "model", given->model);
    json_string(&out, "format", given->print_flags & LNR_PRINT_DOT ? "dot" : "text");
    json_string(&out, "text", text);
    json_close_object(&out);
}

// Names come from a file, so a terminal gets them made safe. Anything else gets the exact text,
// which may be read back.
static void print_lines(char *text) {
    if (!isatty(STDOUT_FILENO)) {
        fputs(text, stdout);
        return;
    }
    while (text && *text) {
        print_safely(stdout, strsep(&text, "\n"));
        putchar('\n');
    }
}

static void print(const arguments *given) {
    lnr_graph *graph = NULL;
    check(lnr_graph_load(given->model, &graph));
    lnr_graph *fixed = given->dim_count ? model_simplify(given, graph) : NULL;
    char *text = NULL;
    model_check(given, lnr_graph_print(fixed ? fixed : graph, given->print_flags, &text));

    if (given->json) {
        print_json(given, text);
    } else {
        print_lines(text);
    }

    lnr_string_free(text);
    lnr_graph_free(fixed);
    lnr_graph_free(graph);
}

const command print_command = {
    .name = "print",
    .operands = "MODEL",
    .summary = "Show a model's graph, with the type and shape of each value",
    .details = "The text is in ONNX's textual syntax, without the elements of large constants.\n"
               "With --dim, it is the graph that `lanner simplify` would write.",
    .takes = TAKES_VIEWS | TAKES_FIXED_SIZES,
    .execute = print,
};
