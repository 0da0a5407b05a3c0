// Regular expressions in RE2's syntax, matched by PCRE2, which is an optional library.

#ifndef LNR_FORMAT_REGEX_H
#define LNR_FORMAT_REGEX_H

#include "base/status.h"

// A compiled pattern, which any number of threads may match at once.
typedef struct lnr_regex lnr_regex;

LNR_MUST_USE lnr_status *lnr_regex_compile(const char *pattern, lnr_regex **regex);
void lnr_regex_free(lnr_regex *regex);

// Finds whether the whole of each text matches. One that is not UTF-8 does not. The work on each is
// bounded, and a text that would need more is an error.
LNR_MUST_USE lnr_status *lnr_regex_match(const lnr_regex *regex, const lnr_string *texts,
                                         int64_t count, bool *matches);

#endif
