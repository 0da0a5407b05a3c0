// The table of one instruction set's micro-kernels.

#include "ukernel/vector.h"

#define ENTRY(name, ...) UKERNEL(name),

const lnr_ukernels UKERNEL(ukernels) = {LANES, TILE_ROWS, PANEL_WIDTH, LNR_UKERNELS(ENTRY)};
