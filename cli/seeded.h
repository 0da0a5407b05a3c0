// Makes up an input that a real model will accept.

#ifndef CLI_SEEDED_H
#define CLI_SEEDED_H

#include "sizes.h"

// The first state of a stream of random numbers, which differs from name to name.
uint64_t seeded_stream(uint64_t seed, const char *name);

// The stream's next number: a multiple of 2⁻²⁴ in [0, 1).
double seeded_fraction(uint64_t *state);

// The values depend only on the input's name, type and shape and on `seed`. `description` is set
// to a constant that says what they are.
lnr_tensor *seeded_input(const lnr_port *input, const sizes *chosen, uint64_t seed,
                         const char **description);

#endif
