// How a kernel reports bad data without making the host wait. It is given one int, which is zero,
// sets it to one of these with `atomic_max`, and goes on without touching what it must not.

#ifndef LNR_BACKENDS_GPU_KERNELS_FAULT_H
#define LNR_BACKENDS_GPU_KERNELS_FAULT_H

enum { FAULT_NONE, FAULT_INDEX, FAULT_KEY_COUNT, FAULT_DIVISION_BY_ZERO };

#endif
