// The direct convolution, for a kernel that leaves some shapes to it.

#ifndef LNR_BACKENDS_CPU_CONV_H
#define LNR_BACKENDS_CPU_CONV_H

#include "backends/kernel.h"

// Its plan fits in this many bytes.
#define LNR_CONV_PLAN_SIZE 1024

// It has one row, which prepares the weights with `lnr_pack_weights`.
extern const lnr_kernel lnr_cpu_conv_kernels[];

#endif
