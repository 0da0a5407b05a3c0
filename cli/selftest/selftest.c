// `lanner selftest`: checks the kernels of a device against the reference back end.

#include <stdio.h>
#include <stdlib.h>

#include "../fail.h"
#include "report.h"

// Gives a flag for each variant.
static bool *select_variants(const arguments *given, const variant *all, size_t count) {
    bool *selected = allocate(count, sizeof *selected);
    for (size_t i = 0; i < count; i++) {
        selected[i] = given->name_count == 0;
    }
    for (size_t name = 0; name < given->name_count; name++) {
        bool is_known = false;
        for (size_t i = 0; i < count; i++) {
            if (variant_answers_to(&all[i], given->names[name])) {
                is_known = selected[i] = true;
            }
        }
        if (!is_known) {
            fail_usage("no case has the operator or the name \"%s\"", given->names[name]);
        }
    }
    return selected;
}

static void add_trial(report *found, const variant *tested) {
    if (found->given->verbose) {
        fprintf(stderr, "%s %s\n", tested->name, tested->model);
    }
    outcome result = trial_run(found->given, tested);
    found->outcomes[found->count++] = result;
    found->failed += result.failure_count > 0;
    found->passed += result.is_claimed && !result.failure_count;
    found->unclaimed += !result.is_claimed;
}

static void selftest(const arguments *given) {
    variant *all = NULL;
    size_t count = variants_create(&all);
    bool *selected = select_variants(given, all, count);
    report found = {given, allocate(count, sizeof *found.outcomes)};
    for (size_t i = 0; i < count; i++) {
        if (selected[i]) {
            add_trial(&found, &all[i]);
        }
    }
    report_print(&found);

    for (size_t i = 0; i < found.count; i++) {
        outcome_free(&found.outcomes[i]);
    }
    free(found.outcomes);
    free(selected);
    variants_free(all, count);

    const char *device = lnr_device_property(given->device, "name");
    if (found.failed) {
        fail("%s failed %zu of %zu cases", device, found.failed, found.failed + found.passed);
    }
    if (!found.passed) {
        fail("%s claimed none of the cases, so nothing was tested", device);
    }
}

const command selftest_command = {
    .name = "selftest",
    .operands = "[OPERATOR...]",
    .summary = "Check a device's kernels against the reference",
    .details = "Each case is a tiny model with awkward shapes. If the device claims it, it is run\n"
               "three times under each algorithm. OPERATOR picks the cases that have it, and a\n"
               "case's name, or that name up to a dot, picks those.",
    .takes = TAKES_NAMES | TAKES_PLUGINS | TAKES_DEVICE | TAKES_CHECKS,
    .execute = selftest,
};
