// `lanner profile`: shows where a run's time goes, by step and by operator.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "measure.h"
#include "page.h"
#include "placement.h"
#include "session.h"
#include "table.h"
#include "tally.h"

enum { MOST_RUNS = 101 };

typedef struct report {
    lnr_profile *steps; // From a first run, which warms up; its times are not used.
    size_t step_count;
    double *seconds; // For each step, the median over the runs.
    size_t runs;
    tally operators;
    double total_seconds;
    double total_flops;
} report;

static lnr_profile *profile_once(lnr_session *session, const feed *fed) {
    lnr_profile *profile = NULL;
    feed_check(fed, lnr_session_profile(session, fed->inputs, fed->count, &profile));
    return profile;
}

static void time_steps(report *found, lnr_session *session, const arguments *given,
                       const feed *fed) {
    double **samples = allocate(found->step_count, sizeof *samples);
    double start = now();
    do {
        lnr_profile *profile = profile_once(session, fed);
        for (size_t step = 0; step < found->step_count; step++) {
            samples[step] = grow(samples[step], found->runs, sizeof **samples);
            samples[step][found->runs] = lnr_profile_number(profile, step, "seconds");
        }
        lnr_profile_free(profile);
    } while (wants_another_run(given, ++found->runs, start, MOST_RUNS));

    for (size_t step = 0; step < found->step_count; step++) {
        sort_samples(samples[step], found->runs);
        found->seconds[step] = percentile(samples[step], found->runs, 50);
        free(samples[step]);
    }
    free(samples);
}

static report measure(lnr_session *session, const arguments *given, const feed *fed) {
    report found = {.steps = profile_once(session, fed)};
    found.step_count = lnr_profile_step_count(found.steps);
    found.seconds = allocate(found.step_count, sizeof *found.seconds);
    time_steps(&found, session, given, fed);
    for (size_t step = 0; step < found.step_count; step++) {
        double flops = lnr_profile_number(found.steps, step, "flops");
        tally_add(&found.operators, lnr_profile_text(found.steps, step, "operator"),
                  lnr_profile_text(found.steps, step, "node"), found.seconds[step], flops);
        found.total_seconds += found.seconds[step];
        found.total_flops += flops;
    }
    tally_sort(&found.operators);
    return found;
}

// NaN for a step that does no arithmetic.
static double gigaflops_per_second(double seconds, double flops) {
    return seconds > 0 && flops > 0 ? flops / seconds * 1e-9 : NAN;
}

// Adds three cells: the time, its share of the whole, and the speed.
static void add_cost(table *rows, const report *found, double seconds, double flops) {
    double speed = gigaflops_per_second(seconds, flops);
    table_cell(rows, "%.3f", seconds * 1e3);
    table_cell(rows, "%.1f", seconds > 0 ? seconds / found->total_seconds * 100 : 0);
    if (isnan(speed)) {
        table_cell(rows, "-");
    } else {
        table_cell(rows, "%.1f", speed);
    }
}

// The node comes last, because exporters make its name long.
static const struct column {
    const char *heading, *key;
    bool needs_device;
} columns[] = {{"Operator", "operator"},
               {"Device", "device", true},
               {"Kernel", "kernel"},
               {"Shape", "shape"},
               {"Reason", "reason", true},
               {"Node", "node"},
               {0}};

static void print_steps(const report *found, bool has_device) {
    table rows = table_start(has_device ? ">>>><<<<<<" : ">>>><<<<", NULL);
    table_cell(&rows, "ms");
    table_cell(&rows, "%%");
    table_cell(&rows, "GFLOP/s");
    table_cell(&rows, "Threads");
    for (const struct column *each = columns; each->key; each++) {
        if (has_device || !each->needs_device) {
            table_cell(&rows, "%s", each->heading);
        }
    }
    for (size_t step = 0; step < found->step_count; step++) {
        add_cost(&rows, found, found->seconds[step],
                 lnr_profile_number(found->steps, step, "flops"));
        table_cell(&rows, "%.0f", lnr_profile_number(found->steps, step, "threads"));
        for (const struct column *each = columns; each->key; each++) {
            if (has_device || !each->needs_device) {
                table_cell(&rows, "%s", lnr_profile_text(found->steps, step, each->key));
            }
        }
    }
    table_finish(&rows);
}

static void print_operators(const report *found) {
    table rows = table_start(">>><>", (const char *[]){"ms", "%", "GFLOP/s", "Operator", "Steps"});
    for (size_t i = 0; i < found->operators.count; i++) {
        const total *each = &found->operators.totals[i];
        add_cost(&rows, found, each->seconds, each->flops);
        table_cell(&rows, "%s", each->name);
        table_cell(&rows, "%zu", each->count);
    }
    add_cost(&rows, found, found->total_seconds, found->total_flops);
    table_cell(&rows, "Total");
    table_cell(&rows, "%zu", found->step_count);
    table_finish(&rows);
}

static void print_text(const lnr_session *session, const arguments *given, const feed *fed,
                       const report *found) {
    session_print(session, given);
    sizes_print_defaults(&fed->chosen);
    printf("Each time is the median of %zu run%s\n\n", found->runs, found->runs == 1 ? "" : "s");
    print_steps(found, !is_host(given->device));
    putchar('\n');
    print_operators(found);
}

static void write_cost(json *out, double seconds, double flops) {
    json_number(out, "seconds", seconds);
    json_number(out, "flops", flops);
    json_number(out, "gflops_per_second", gigaflops_per_second(seconds, flops));
}

static void write_division(json *out, const lnr_profile *steps, size_t step) {
    for (const char *const *key = (const char *[]){"threads", "phases", "tasks", NULL}; *key;
         key++) {
        json_unsigned(out, *key, (uint64_t)lnr_profile_number(steps, step, *key));
    }
}

static void write_steps(const report *found, json *out) {
    json_open_array(out, "steps");
    for (size_t step = 0; step < found->step_count; step++) {
        json_open_object(out, NULL);
        for (const struct column *each = columns; each->key; each++) {
            json_string(out, each->key, lnr_profile_text(found->steps, step, each->key));
        }
        write_cost(out, found->seconds[step], lnr_profile_number(found->steps, step, "flops"));
        write_division(out, found->steps, step);
        json_close_object(out);
    }
    json_close_array(out);
}

static void write_operators(const report *found, json *out) {
    json_open_array(out, "operators");
    for (size_t i = 0; i < found->operators.count; i++) {
        const total *each = &found->operators.totals[i];
        json_open_object(out, NULL);
        json_string(out, "operator", each->name);
        json_unsigned(out, "count", each->count);
        write_cost(out, each->seconds, each->flops);
        json_close_object(out);
    }
    json_close_array(out);
}

static void print_json(const lnr_session *session, const arguments *given, const feed *fed,
                       const report *found) {
    json out = {0};
    json_open_object(&out, NULL);
    session_to_json(session, given, &out);
    sizes_to_json(&fed->chosen, &out);
    json_unsigned(&out, "runs", found->runs);
    write_cost(&out, found->total_seconds, found->total_flops);
    write_steps(found, &out);
    write_operators(found, &out);
    json_close_object(&out);
}

static void profile(const arguments *given) {
    lnr_session *session = session_load(given);
    feed fed = feed_create(session, given, 0);
    report found = measure(session, given, &fed);
    if (given->page) {
        page_write(given, found.steps, found.seconds, &found.operators);
    }

    if (given->json) {
        print_json(session, given, &fed, &found);
    } else {
        print_text(session, given, &fed, &found);
    }

    free(found.operators.totals);
    free(found.seconds);
    lnr_profile_free(found.steps);
    feed_free(&fed);
    session_close(session);
}

const command profile_command = {
    .name = "profile",
    .operands = "MODEL [NAME=FILE...]",
    .summary = "Show the time, GFLOP/s and kernel of each node",
    .details = "The nodes are those left after optimisation, and each time is the median of\n"
               "several runs. Totals for each operator follow. With --device it also shows where\n"
               "each node runs and why, and the copies to and from the device.",
    .takes = TAKES_SESSION | TAKES_INPUTS | TAKES_RUNS | TAKES_PAGE,
    .execute = profile,
};
