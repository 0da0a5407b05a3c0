// `lanner bench`: measures the time to load a model and to run it, and the memory that it takes.

#include <stdlib.h>

#include "measure.h"
#include "placement.h"
#include "session.h"
#include "table.h"
#include "text.h"

// The samples are memory too, and this many do not show in the peak.
enum { MOST_RUNS = 10000 };

static const struct {
    const char *name;
    double percent;
} percentiles[] = {{"min", 0}, {"p50", 50}, {"p90", 90}, {"p99", 99}, {"max", 100}};

enum { PERCENTILE_COUNT = sizeof percentiles / sizeof *percentiles };

// The times, in seconds, at one choice of sizes.
typedef struct timing {
    sizes chosen;
    size_t runs;
    double first;
    double mean;
    double percentiles[PERCENTILE_COUNT];
} timing;

typedef struct report {
    double load_seconds;
    uint64_t peak_bytes;
    timing *timings;
    size_t timing_count;
} report;

static double time_run(lnr_session *session, const feed *fed) {
    double start = now();
    session_free_outputs(session, session_run(session, fed));
    return now() - start;
}

static timing time_variant(lnr_session *session, const arguments *given, size_t variant) {
    feed fed = feed_create(session, given, variant);
    // The first run at a shape also plans it and touches fresh memory, so it is kept apart.
    timing result = {.first = time_run(session, &fed)};

    double *samples = NULL;
    double total = 0;
    double start = now();
    do {
        samples = grow(samples, result.runs, sizeof *samples);
        samples[result.runs] = time_run(session, &fed);
        total += samples[result.runs++];
    } while (wants_another_run(given, result.runs, start, MOST_RUNS));

    result.mean = total / (double)result.runs;
    sort_samples(samples, result.runs);
    for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
        result.percentiles[i] = percentile(samples, result.runs, percentiles[i].percent);
    }
    free(samples);

    // Only the sizes outlive the feed, so that one variant's inputs do not add to the next's peak.
    result.chosen = fed.chosen;
    fed.chosen = (sizes){0};
    feed_free(&fed);
    return result;
}

static void print_timings(const report *found) {
    table rows = table_start("<>>>>>>>>", NULL);
    table_cell(&rows, "Milliseconds");
    table_cell(&rows, "runs");
    table_cell(&rows, "first");
    table_cell(&rows, "mean");
    for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
        table_cell(&rows, "%s", percentiles[i].name);
    }
    for (size_t row = 0; row < found->timing_count; row++) {
        const timing *each = &found->timings[row];
        table_take(&rows, sizes_describe(&each->chosen, SIZE_FROM_OPTION));
        table_cell(&rows, "%zu", each->runs);
        table_cell(&rows, "%.3f", each->first * 1e3);
        table_cell(&rows, "%.3f", each->mean * 1e3);
        for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
            table_cell(&rows, "%.3f", each->percentiles[i] * 1e3);
        }
    }
    table_finish(&rows);
}

static void print_text(const lnr_session *session, const arguments *given, const report *found) {
    session_print(session, given);
    sizes_print_defaults(&found->timings[0].chosen);
    char *peak = NULL;
    append_bytes(&peak, found->peak_bytes);
    printf("\nLoad time    %.1f ms\nPeak memory  %s\n\n", found->load_seconds * 1e3, peak);
    free(peak);
    print_timings(found);
}

static void write_timing(const timing *each, json *out) {
    json_open_object(out, NULL);
    sizes_to_json(&each->chosen, out);
    json_unsigned(out, "runs", each->runs);
    json_open_object(out, "seconds");
    json_number(out, "first", each->first);
    json_number(out, "mean", each->mean);
    for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
        json_number(out, percentiles[i].name, each->percentiles[i]);
    }
    json_close_object(out);
    json_close_object(out);
}

static void print_json(const lnr_session *session, const arguments *given, const report *found) {
    json out = {0};
    json_open_object(&out, NULL);
    session_to_json(session, given, &out);
    json_number(&out, "load_seconds", found->load_seconds);
    json_unsigned(&out, "peak_memory_bytes", found->peak_bytes);
    json_open_array(&out, "results");
    for (size_t i = 0; i < found->timing_count; i++) {
        write_timing(&found->timings[i], &out);
    }
    json_close_array(&out);
    json_close_object(&out);
}

static void bench(const arguments *given) {
    report found = {.timing_count = feed_variant_count(given)};
    found.timings = allocate(found.timing_count, sizeof *found.timings);

    double start = now();
    lnr_session *session = session_load(given);
    found.load_seconds = now() - start;
    placement_warn(session);
    for (size_t i = 0; i < found.timing_count; i++) {
        found.timings[i] = time_variant(session, given, i);
    }
    found.peak_bytes = peak_memory();

    if (given->json) {
        print_json(session, given, &found);
    } else {
        print_text(session, given, &found);
    }

    for (size_t i = 0; i < found.timing_count; i++) {
        sizes_free(&found.timings[i].chosen);
    }
    free(found.timings);
    session_close(session);
}

const command bench_command = {
    .name = "bench",
    .operands = "MODEL [NAME=FILE...]",
    .summary = "Measure load time, percentiles of run time, and peak memory",
    .details = "--dim takes a list here, such as --dim seq=16,128, and each combination is timed.\n"
               "The first run at each shape is shown apart from the rest.",
    .takes = TAKES_SESSION | TAKES_INPUTS | TAKES_LISTS | TAKES_RUNS,
    .execute = bench,
};
