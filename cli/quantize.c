// `lanner quantize`: writes a smaller and faster model, and says what that cost.

#include "lanner/quantize.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model.h"
#include "samples.h"
#include "session.h"
#include "table.h"
#include "text.h"

enum { BEFORE, AFTER, STAGES, MOST_OUTPUTS_LISTED = 8 };

// Sums of squares, over the elements of one output that were finite.
typedef struct drift {
    bool is_measured;
    double change, whole;
} drift;

typedef struct report {
    const char *method;
    uint64_t bytes[STAGES];
    lnr_session *sessions[STAGES];
    drift *drifts;
} report;

// A terminal gets one line that counts up, and a log only its end.
static bool show_progress(void *stage, size_t done, size_t total) {
    const bool is_news = done == 1 || 100 * done / total != 100 * (done - 1) / total;
    if (done == total || (is_news && isatty(STDERR_FILENO))) {
        fprintf(stderr, "%s %zu%%%c", (const char *)stage, 100 * done / total,
                done == total ? '\n' : '\r');
    }
    return true;
}

static void check_option(const arguments *given, lnr_status *status) {
    if (lnr_status_code(status) == LNR_INVALID_ARGUMENT) {
        fail_usage("%s", lnr_status_message(status));
    }
    model_check(given, status);
}

static lnr_quantizer *create_quantizer(const arguments *given, report *found) {
    lnr_graph *graph = NULL;
    lnr_quantizer *quantizer = NULL;
    check(lnr_graph_open(given->model, &graph));
    found->bytes[BEFORE] = lnr_graph_weight_bytes(graph);
    check_option(given, lnr_quantizer_create(graph, found->method, &quantizer));
    lnr_graph_free(graph);
    if (given->block_size) {
        check_option(given, lnr_quantizer_set(quantizer, "block_size", given->block_size));
    }
    if (given->accuracy_level) {
        check_option(given, lnr_quantizer_set(quantizer, "accuracy_level", given->accuracy_level));
    }
    return quantizer;
}

static void calibrate(const arguments *given, const lnr_session *original,
                      lnr_quantizer *quantizer) {
    for (size_t i = 0; i < given->file_count; i++) {
        feed fed = sample_feed(original, given, i);
        lnr_status *status = lnr_quantizer_calibrate(quantizer, fed.inputs, fed.count);
        if (status) {
            fail("%s: %s", given->files[i], lnr_status_message(status));
        }
        feed_free(&fed);
        show_progress("calibrating", i + 1, given->file_count);
    }
}

// An output whose size has changed is infinitely wrong.
static void add_drift(drift *sums, const lnr_tensor *before, const lnr_tensor *after) {
    const lnr_dtype dtype = lnr_tensor_dtype(before);
    const size_t count = lnr_tensor_count(before);
    sums->is_measured = dtype == LNR_FLOAT32 || dtype == LNR_FLOAT16 || dtype == LNR_FLOAT64;
    sums->change += count == lnr_tensor_count(after) ? 0 : INFINITY;
    for (size_t i = 0; sums->is_measured && count == lnr_tensor_count(after) && i < count; i++) {
        const double exact = lnr_tensor_get(before, i), change = lnr_tensor_get(after, i) - exact;
        if (isfinite(exact)) {
            sums->change += change * change;
            sums->whole += exact * exact;
        }
    }
}

static void compare(const arguments *given, report *found) {
    lnr_session *const *sessions = found->sessions;
    const size_t output_count = lnr_session_output_count(sessions[BEFORE]);
    found->drifts = allocate(output_count, sizeof *found->drifts);
    for (size_t i = 0; i < sample_count(given); i++) {
        feed fed = sample_feed(sessions[BEFORE], given, i);
        lnr_binding *before = session_run(sessions[BEFORE], &fed);
        lnr_binding *after = session_run(sessions[AFTER], &fed);
        for (size_t output = 0; output < output_count; output++) {
            add_drift(&found->drifts[output], before[output].tensor, after[output].tensor);
        }
        session_free_outputs(sessions[BEFORE], before);
        session_free_outputs(sessions[AFTER], after);
        feed_free(&fed);
        show_progress("comparing", i + 1, sample_count(given));
    }
}

static double error_of(const drift *sums) {
    return sqrt(sums->change / (sums->whole > 0 ? sums->whole : 1));
}

static void print_errors(const report *found) {
    table rows = table_start("<>", (const char *[]){"Output", "Error"});
    const lnr_port *port;
    size_t listed = 0;
    for (size_t i = 0; (port = lnr_session_output(found->sessions[BEFORE], i)); i++) {
        if (found->drifts[i].is_measured && listed++ < MOST_OUTPUTS_LISTED) {
            table_cell(&rows, "%s", lnr_port_name(port));
            table_cell(&rows, "%.3g", error_of(&found->drifts[i]));
        }
    }
    table_finish(&rows);
    if (listed > MOST_OUTPUTS_LISTED) {
        printf("--json has %zu more.\n", listed - MOST_OUTPUTS_LISTED);
    }
}

static void print_text(const arguments *given, const report *found) {
    print_errors(found);
    char *change = NULL;
    append_bytes(&change, found->bytes[BEFORE]);
    append(&change, " of weights became ");
    append_bytes(&change, found->bytes[AFTER]);
    printf("\nAn error is the size of the change over that of the original, on %s.\nWrote ",
           given->file_count ? "the samples" : "seeded inputs: real samples tell more");
    print_safely(stdout, given->destination);
    printf(": %s.\n", change);
    free(change);
}

static void print_json(const arguments *given, const report *found) {
    json out = {0};
    json_open_object(&out, NULL);
    json_string(&out, "model", given->model);
    json_string(&out, "output", given->destination);
    json_string(&out, "method", found->method);
    json_unsigned(&out, "samples", given->file_count);
    json_unsigned(&out, "bytes_before", found->bytes[BEFORE]);
    json_unsigned(&out, "bytes_after", found->bytes[AFTER]);
    json_open_object(&out, "errors");
    const lnr_port *port;
    for (size_t i = 0; (port = lnr_session_output(found->sessions[BEFORE], i)); i++) {
        if (found->drifts[i].is_measured) {
            json_number(&out, lnr_port_name(port), error_of(&found->drifts[i]));
        }
    }
    json_close_object(&out);
    json_close_object(&out);
}

// OUT may be IN, so it is written last.
static void quantize(const arguments *given) {
    report found = {given->method ? given->method : "dynamic"};
    const bool is_static = strcmp(found.method, "static") == 0;
    if (is_static && !given->file_count) {
        fail_usage("--to static needs typical inputs to calibrate on: list samples after OUT");
    }
    lnr_quantizer *quantizer = create_quantizer(given, &found);
    found.sessions[BEFORE] = session_load(given);
    if (is_static) {
        calibrate(given, found.sessions[BEFORE], quantizer);
    }
    lnr_graph *quantized = NULL;
    model_check(given, lnr_quantizer_finish(quantizer, show_progress, "rounding", &quantized));
    lnr_quantizer_free(quantizer);
    found.bytes[AFTER] = lnr_graph_weight_bytes(quantized);
    check(lnr_session_create(quantized, NULL, &found.sessions[AFTER]));
    compare(given, &found);
    check(lnr_graph_save(quantized, given->destination));

    (given->json ? print_json : print_text)(given, &found);

    free(found.drifts);
    lnr_graph_free(quantized);
    lnr_session_free(found.sessions[BEFORE]);
    lnr_session_free(found.sessions[AFTER]);
}

const command quantize_command = {
    .name = "quantize",
    .operands = "IN OUT [SAMPLE...]",
    .summary = "Write a smaller, faster model with narrower numbers, and report its error",
    .details = "A sample is a .npy or .pb file for the only input, or a folder with NAME.npy for\n"
               "each input. The error is measured on the samples, or else on seeded inputs, and\n"
               "--to static calibrates on them. ONNX Runtime runs the result too. OUT may be IN.",
    .takes = TAKES_DESTINATION | TAKES_SAMPLES,
    .execute = quantize,
};
