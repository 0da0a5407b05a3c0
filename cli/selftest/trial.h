// Runs one variant on a device, under each algorithm, and compares it with the reference.

#ifndef CLI_SELFTEST_TRIAL_H
#define CLI_SELFTEST_TRIAL_H

#include "../command.h"
#include "variant.h"

// What became of the steps that have one operator.
typedef struct claim {
    char *name;   // The operator's.
    char *reason; // Why the device took none of them, or NULL if it did.
    words algorithms;
} claim;

// Each member but the first may be NULL.
typedef struct failure {
    char *message;
    char *algorithm; // The one that was asked for.
    char *sizes;
    char *kernels;
    char *folder; // Where the model and its tensors were written.
} failure;

typedef struct outcome {
    const variant *tested;
    claim *claims;
    size_t claim_count;
    bool is_claimed;   // Without any step on the device, nothing is run.
    double worst;      // The largest error, as a multiple of what is allowed.
    failure *failures; // At most one for each algorithm.
    size_t failure_count;
} outcome;

outcome trial_run(const arguments *given, const variant *tested);
void outcome_free(outcome *result);

#endif
