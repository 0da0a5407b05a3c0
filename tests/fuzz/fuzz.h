// What the fuzz targets, their drivers and the test of failed allocations share.

#ifndef LNR_TESTS_FUZZ_H
#define LNR_TESTS_FUZZ_H

#include "base/file.h"
#include "lanner/graph.h"

typedef struct fuzz_target {
    const char *name;
    bool is_protobuf;

    // Gives the bytes to the engine, which may refuse them. It aborts if the engine leaks.
    lnr_status *(*attempt)(lnr_bytes bytes);
} fuzz_target;

// Exits if there is none of that name.
const fuzz_target *fuzz_find(const char *name);

// Returns whether the engine took the bytes.
bool fuzz_attempt(const fuzz_target *target, lnr_bytes bytes);

// Runs a session with seeded values for the inputs that have no default, and folds the bytes of its
// outputs into `digest`.
lnr_status *fuzz_run(lnr_session *session, uint64_t seed, uint64_t *digest);

uint64_t fuzz_draw(uint64_t *seed, uint64_t choices);

// Changes one field of a protobuf message, at any depth, and keeps the lengths around it right.
// Returns the new size, or 0 if the bytes are no message or would not fit.
size_t fuzz_mutate_message(uint8_t *data, size_t size, size_t capacity, uint64_t *seed);

// The same for one number in a text.
size_t fuzz_mutate_number(uint8_t *data, size_t size, size_t capacity, uint64_t *seed);

#endif
