// Our own declarations of CUDA's driver, which is opened at run time. Moore Threads' driver has the
// same functions and constants, with "mu" for "cu". tests/devices/cuda_declarations_test.c checks
// these against NVIDIA's header, whose structure tags they share for that reason.

#ifndef LNR_BACKENDS_GPU_CUDA_DRIVER_H
#define LNR_BACKENDS_GPU_CUDA_DRIVER_H

#include "base/status.h"

typedef unsigned lnr_cuda_result; // Zero is success.
typedef unsigned long long lnr_cuda_address;

struct CUctx_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUmod_st;
struct CUstream_st;

enum {
    LNR_CUDA_ERROR_OUT_OF_MEMORY = 2,
    LNR_CUDA_ERROR_NO_DEVICE = 100,

    LNR_CUDA_MULTIPROCESSOR_COUNT = 16,
    LNR_CUDA_COMPUTE_CAPABILITY_MAJOR = 75,
    LNR_CUDA_COMPUTE_CAPABILITY_MINOR = 76,

    LNR_CUDA_STREAM_NON_BLOCKING = 1,
    LNR_CUDA_CAPTURE_MODE_RELAXED = 2,
};

// Each row has our name, the symbol without its prefix, and the parameters. Where a symbol has a
// version, the one without is an older ABI.
// clang-format off
#define LNR_CUDA_CORE_FUNCTIONS(F)                                                                 \
    F(init, Init, unsigned)                                                                        \
    F(version, DriverGetVersion, int *)                                                            \
    F(error_name, GetErrorName, lnr_cuda_result, const char **)                                    \
    F(error_string, GetErrorString, lnr_cuda_result, const char **)                                \
    F(device_count, DeviceGetCount, int *)                                                         \
    F(device_get, DeviceGet, int *, int)                                                           \
    F(device_name, DeviceGetName, char *, int, int)                                                \
    F(device_memory, DeviceTotalMem_v2, size_t *, int)                                             \
    F(device_attribute, DeviceGetAttribute, int *, unsigned, int)                                  \
    F(context_retain, DevicePrimaryCtxRetain, struct CUctx_st **, int)                             \
    F(context_push, CtxPushCurrent_v2, struct CUctx_st *)                                          \
    F(context_pop, CtxPopCurrent_v2, struct CUctx_st **)                                           \
    F(allocate, MemAlloc_v2, lnr_cuda_address *, size_t)                                           \
    F(free, MemFree_v2, lnr_cuda_address)                                                          \
    F(stream_create, StreamCreate, struct CUstream_st **, unsigned)                                \
    F(stream_destroy, StreamDestroy_v2, struct CUstream_st *)                                      \
    F(stream_wait, StreamSynchronize, struct CUstream_st *)                                        \
    F(upload, MemcpyHtoDAsync_v2, lnr_cuda_address, const void *, size_t, struct CUstream_st *)    \
    F(download, MemcpyDtoHAsync_v2, void *, lnr_cuda_address, size_t, struct CUstream_st *)        \
    F(copy, MemcpyDtoDAsync_v2, lnr_cuda_address, lnr_cuda_address, size_t, struct CUstream_st *)  \
    F(module_load, ModuleLoadData, struct CUmod_st **, const void *)                               \
    F(module_function, ModuleGetFunction, struct CUfunc_st **, struct CUmod_st *, const char *)    \
    F(launch, LaunchKernel, struct CUfunc_st *, unsigned, unsigned, unsigned, unsigned, unsigned,  \
      unsigned, unsigned, struct CUstream_st *, void **, void **)

// These are used only on CUDA, since Moore Threads' public headers do not declare them.
#define LNR_CUDA_FURTHER_FUNCTIONS(F)                                                              \
    F(allocate_pinned, MemAllocHost_v2, void **, size_t)                                           \
    F(free_pinned, MemFreeHost, void *)                                                            \
    F(capture_begin, StreamBeginCapture_v2, struct CUstream_st *, unsigned)                        \
    F(capture_end, StreamEndCapture, struct CUstream_st *, struct CUgraph_st **)                   \
    F(graph_destroy, GraphDestroy, struct CUgraph_st *)                                            \
    F(graph_instantiate, GraphInstantiateWithFlags, struct CUgraphExec_st **, struct CUgraph_st *, \
      unsigned long long)                                                                          \
    F(graph_launch, GraphLaunch, struct CUgraphExec_st *, struct CUstream_st *)                    \
    F(graph_free, GraphExecDestroy, struct CUgraphExec_st *)
// clang-format on

#define LNR_CUDA_MEMBER_(member, symbol, ...) lnr_cuda_result (*member)(__VA_ARGS__);

typedef struct lnr_cuda_driver {
    LNR_CUDA_CORE_FUNCTIONS(LNR_CUDA_MEMBER_)
    LNR_CUDA_FURTHER_FUNCTIONS(LNR_CUDA_MEMBER_)

    int release; // 13000 for 13.0.
} lnr_cuda_driver;

// Each opens and starts a driver. A failure is LNR_NO_SUCH_DEVICE.
LNR_MUST_USE lnr_status *lnr_cuda_driver_open(lnr_cuda_driver *driver);
LNR_MUST_USE lnr_status *lnr_musa_driver_open(lnr_cuda_driver *driver);

// Gives NULL for success, and otherwise "<action> failed", with the driver's words for the error.
LNR_MUST_USE lnr_status *lnr_cuda_check(const lnr_cuda_driver *driver, lnr_cuda_result result,
                                        const char *action);

// A release as people write it: `printf("%d.%d", LNR_CUDA_RELEASE(13000))`.
#define LNR_CUDA_RELEASE(release) (release) / 1000, (release) % 1000 / 10

#endif
