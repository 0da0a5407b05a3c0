// The table of one instruction set's micro-kernels on integers.

#include "ukernel/integer/vector.h"

#define ENTRY(name, ...) UKERNEL(name),

const lnr_integer_ukernels UKERNEL(integers) = {LANES, DOT_OFFSET, LNR_INTEGER_UKERNELS(ENTRY)};
