// Judges a device's output by the reference's.

#ifndef CLI_SELFTEST_COMPARE_H
#define CLI_SELFTEST_COMPARE_H

#include "lanner/lanner.h"
#include "variant.h"

// Fills a tensor on the host with what no kernel would write, so that a gap in its work shows.
void poison(lnr_tensor *tensor);

// Gives NULL, or says what is wrong in text that the caller frees. The tensors have one type and
// shape. `*worst` is raised to the largest error, as a multiple of the error that is allowed.
char *compare(const variant *tested, const lnr_binding *output, const lnr_tensor *expected,
              double *worst);

#endif
