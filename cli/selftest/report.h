// Sums up the trials by operator, and prints that with the failures.

#ifndef CLI_SELFTEST_REPORT_H
#define CLI_SELFTEST_REPORT_H

#include "trial.h"

typedef struct report {
    const arguments *given;
    outcome *outcomes;
    size_t count;
    size_t passed, failed, unclaimed;
} report;

// Prints tables, or JSON if that was asked for.
void report_print(const report *found);

#endif
