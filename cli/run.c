// `lanner run`: runs a model once, and summarises or writes its outputs.

#include <stdio.h>
#include <stdlib.h>

#include "describe.h"
#include "placement.h"
#include "save.h"
#include "session.h"
#include "summary.h"

typedef struct result {
    lnr_binding *outputs;
    char **paths; // NULL unless the outputs were written.
    size_t count;
} result;

static void print_inputs(const feed *fed) {
    table rows = table_start("<<<<", (const char *[]){"Input", "Type", "Shape", "Source"});
    for (size_t i = 0; i < fed->count; i++) {
        describe_in_table(&fed->inputs[i], &rows);
        table_cell(&rows, "%s", fed->sources[i]);
    }
    table_finish(&rows);
    sizes_print_defaults(&fed->chosen);
}

static void print_files(const result *made) {
    table rows = table_start("<<<<", (const char *[]){"Output", "Type", "Shape", "Written to"});
    for (size_t i = 0; i < made->count; i++) {
        describe_in_table(&made->outputs[i], &rows);
        table_cell(&rows, "%s", made->paths[i]);
    }
    table_finish(&rows);
}

static void print_text(const feed *fed, const result *made) {
    if (fed->count) {
        print_inputs(fed);
        putchar('\n');
    }
    if (made->paths) {
        print_files(made);
    } else {
        summary_print(made->outputs, made->count);
    }
}

static void print_json(const lnr_session *session, const arguments *given, const feed *fed,
                       const result *made) {
    json out = {0};
    json_open_object(&out, NULL);
    session_to_json(session, given, &out);
    sizes_to_json(&fed->chosen, &out);
    json_open_array(&out, "inputs");
    for (size_t i = 0; i < fed->count; i++) {
        json_open_object(&out, NULL);
        describe_in_json(&fed->inputs[i], &out);
        json_string(&out, "source", fed->sources[i]);
        json_close_object(&out);
    }
    json_close_array(&out);
    json_open_array(&out, "outputs");
    for (size_t i = 0; i < made->count; i++) {
        json_open_object(&out, NULL);
        summary_to_json(&made->outputs[i], &out);
        json_string(&out, "file", made->paths ? made->paths[i] : NULL);
        json_close_object(&out);
    }
    json_close_array(&out);
    json_close_object(&out);
}

static void run(const arguments *given) {
    lnr_session *session = session_load(given);
    placement_warn(session);
    feed fed = feed_create(session, given, 0);
    result made = {session_run(session, &fed), NULL, lnr_session_output_count(session)};
    if (given->output) {
        make_folder(given->output);
        made.paths = save_outputs(made.outputs, made.count, given->output, given->format);
    }

    if (given->json) {
        print_json(session, given, &fed, &made);
    } else {
        print_text(&fed, &made);
    }

    for (size_t i = 0; made.paths && i < made.count; i++) {
        free(made.paths[i]);
    }
    free(made.paths);
    session_free_outputs(session, made.outputs);
    feed_free(&fed);
    session_close(session);
}

const command run_command = {
    .name = "run",
    .operands = "MODEL [NAME=FILE...]",
    .summary = "Run a model, and summarise or write its outputs",
    .details = "The summary has each output's type, shape and range, and the top classes of\n"
               "one that holds probabilities.",
    .takes = TAKES_SESSION | TAKES_INPUTS | TAKES_OUTPUT,
    .execute = run,
};
