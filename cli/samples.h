// The sets of inputs on which `lanner quantize` calibrates and compares.

#ifndef CLI_SAMPLES_H
#define CLI_SAMPLES_H

#include "feed.h"

// Without any on the command line there is one, of seeded values.
size_t sample_count(const arguments *given);

// A sample is a file for the only input, or a folder with NAME.npy or NAME.pb for each of several.
// The feed's `sources` are not to be read.
feed sample_feed(const lnr_session *session, const arguments *given, size_t index);

#endif
