// One of the models that a case stands for, with a choice made for each of its placeholders.

#ifndef CLI_SELFTEST_VARIANT_H
#define CLI_SELFTEST_VARIANT_H

#include "case.h"
#include "words.h"

typedef struct variant {
    const test_case *source;
    char *name; // FAMILY.CASE.VARIANT, each number from 1.

    // As in the case. The last two may be NULL.
    char *model;
    char *inputs;
    char *sizes;

    char *type; // What T stands for, or NULL.
    char *optimize;
} variant;

// Lists the variants of every case, and gives their number.
size_t variants_create(variant **all);
void variants_free(variant *all, size_t count);

// Whether `name` is an operator in the model, or the variant's name up to a dot.
bool variant_answers_to(const variant *tested, const char *name);

#endif
