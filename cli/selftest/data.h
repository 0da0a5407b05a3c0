// Seeds the constants and the inputs of a variant, as its case asks.

#ifndef CLI_SELFTEST_DATA_H
#define CLI_SELFTEST_DATA_H

#include "lanner/graph.h"
#include "variant.h"

// Like `check`, for a fault that is the case's own and no device's.
void check_case(const variant *tested, lnr_status *status);

// Makes the model, in which the inputs that are to be constant have become initializers.
lnr_graph *data_graph(const variant *tested, uint64_t seed);

// `assignments` gives the free sizes, as in "n=1 k=7".
lnr_tensor *data_input(const variant *tested, const lnr_port *input, const char *assignments,
                       uint64_t seed);

#endif
