// The tuned back end for CPUs: float32 kernels over the micro-kernels of one instruction set.

#ifndef LNR_BACKENDS_CPU_CPU_H
#define LNR_BACKENDS_CPU_CPU_H

#include "backends/kernel.h"

// Takes the best instruction set that the CPU has, or the one that LANNER_ISA names.
LNR_MUST_USE lnr_status *lnr_cpu_backend_create(lnr_arena *arena, bool uses_winograd,
                                                const lnr_backend **backend, const char **isa);

#endif
