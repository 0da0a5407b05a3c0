// A slow way to launch, for memory checkers. They know only where buffers end, and a buffer holds
// many tensors, so each operand is given a buffer of exactly its size for the length of a launch.

#ifndef LNR_BACKENDS_GPU_ISOLATE_H
#define LNR_BACKENDS_GPU_ISOLATE_H

#include "backends/gpu/api.h"

// Whether the option "device.isolate" is "on". That allocates and waits, so it is not heeded on a
// device whose launches are recorded.
bool lnr_gpu_isolates(const lnr_task *task);

LNR_MUST_USE lnr_status *lnr_gpu_issue_isolated(const lnr_task *task, const lnr_gpu_launch *launch,
                                                const lnr_memory *buffers, int buffer_count,
                                                const void *structure, size_t structure_size);

#endif
