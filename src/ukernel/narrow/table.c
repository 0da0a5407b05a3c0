// The table of one instruction set's micro-kernels on narrow types.

#include "ukernel/narrow/vector.h"

_Static_assert(PANEL_WIDTH <= LNR_WIDEST_PANEL, "a panel has outgrown LNR_WIDEST_PANEL");

#define ENTRY(name, ...) UKERNEL(name),

const lnr_narrow_ukernels UKERNEL(narrow) = {DOT_OFFSET, LIKES_MILD, LNR_NARROW_UKERNELS(ENTRY)};
