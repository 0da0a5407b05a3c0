// The instruction sets, each with its micro-kernels. Those that differ only in how they multiply
// bytes share their kernels on floats.

#ifndef LNR_UKERNEL_ISA_H
#define LNR_UKERNEL_ISA_H

#include "base/status.h"

typedef struct lnr_isa {
    const char *name;
    const struct lnr_ukernels *floats;
    const struct lnr_narrow_ukernels *narrow;
    bool (*is_present)(void); // NULL if every CPU that runs this build has it.
} lnr_isa;

// The `index`th of the sets that this CPU can run, from the best, or NULL past the last.
const lnr_isa *lnr_isa_available(int index);

// The best set, or the one that LANNER_ISA names.
LNR_MUST_USE lnr_status *lnr_isa_choose(const lnr_isa **isa);

#endif
