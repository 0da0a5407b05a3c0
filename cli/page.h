// A profile as one web page, which has no scripts and loads nothing.

#ifndef CLI_PAGE_H
#define CLI_PAGE_H

#include "command.h"
#include "tally.h"

// `seconds` has the time of each step.
void page_write(const arguments *given, const lnr_profile *steps, const double *seconds,
                const tally *operators);

#endif
