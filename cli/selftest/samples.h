// Seeded inputs of a variant, with the outputs that the reference back end computes from them.

#ifndef CLI_SELFTEST_SAMPLES_H
#define CLI_SELFTEST_SAMPLES_H

#include "data.h"

// A runtime may record one run at a shape and replay it later, so each shape is run this often.
enum { ROUNDS = 3 };

typedef struct bindings {
    lnr_binding *items;
    size_t count;
} bindings;

typedef struct sample {
    bindings inputs;
    bindings expected; // They have no tensors if the case is one that fails.
} sample;

// For one set of values of the free sizes.
typedef struct series {
    const char *sizes;
    sample rounds[ROUNDS];
} series;

typedef struct samples {
    series *items;
    size_t count;
    words sizes;
    lnr_session *reference; // The bindings' names are its own.
} samples;

samples samples_create(const variant *tested, const lnr_graph *graph, uint64_t seed);
void samples_free(samples *all);

// They start without names or tensors.
bindings bindings_create(size_t count);

// Frees their tensors too.
void bindings_free(bindings *all);

#endif
