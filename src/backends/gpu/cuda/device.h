// A CUDA or MUSA device and its streams, for the code that calls the driver or a library over it.

#ifndef LNR_BACKENDS_GPU_CUDA_DEVICE_H
#define LNR_BACKENDS_GPU_CUDA_DEVICE_H

#include "backends/gpu/api.h"
#include "backends/gpu/cuda/driver.h"

// A task's `device`.
typedef struct lnr_cuda_device {
    lnr_gpu gpu;
    const lnr_cuda_driver *driver;
    struct lnr_cuda_compiler *compiler;
    struct CUctx_st *context; // The primary one, which other libraries in the process share.
    int capability;           // 90 for 9.0.
} lnr_cuda_device;

// A task's `stream`.
typedef struct lnr_cuda_stream {
    lnr_gpu_stream base;
    lnr_cuda_device *device;
    struct CUstream_st *handle; // Which is also a cudaStream_t.

    // The libraries' handles for this stream, which start as NULL. Whoever makes them sets the
    // function, which is called with the context current and the work done.
    void *libraries;
    void (*free_libraries)(void *libraries);
} lnr_cuda_stream;

// Every call to the driver or a library goes between these two. The first makes the device's
// context current on this thread, and the second brings back the one that was. They nest.
LNR_MUST_USE lnr_status *lnr_cuda_enter(const lnr_cuda_device *device);
void lnr_cuda_leave(const lnr_cuda_device *device);

// Leaves, and checks the result of the one call that was made.
LNR_MUST_USE lnr_status *lnr_cuda_leave_with(const lnr_cuda_device *device, lnr_cuda_result result,
                                             const char *action);

// A buffer is an address on the device, which the host cannot read. All zeros gives NULL.
static inline void *lnr_cuda_pointer(lnr_memory memory) {
    return (void *)((uintptr_t)memory.buffer + (uintptr_t)memory.offset);
}

#endif
