// The run-time compilers, NVRTC and MTRTC, which are opened when they are first needed. They differ
// in their prefixes and in what they yield. tests/devices/cuda_declarations_test.c checks our
// declarations against NVIDIA's header.

#ifndef LNR_BACKENDS_GPU_CUDA_COMPILER_H
#define LNR_BACKENDS_GPU_CUDA_COMPILER_H

#include "backends/gpu/cuda/driver.h"

struct _nvrtcProgram;

// The rows are as in driver.h.
// clang-format off
#define LNR_RTC_CORE_FUNCTIONS(F)                                                                  \
    F(create, CreateProgram, struct _nvrtcProgram **, const char *, const char *, int,             \
      const char *const *, const char *const *)                                                    \
    F(destroy, DestroyProgram, struct _nvrtcProgram **)                                            \
    F(compile, CompileProgram, struct _nvrtcProgram *, int, const char *const *)                   \
    F(log_size, GetProgramLogSize, struct _nvrtcProgram *, size_t *)                               \
    F(log, GetProgramLog, struct _nvrtcProgram *, char *)

#define LNR_NVRTC_FUNCTIONS(F)                                                                     \
    F(version, Version, int *, int *)                                                              \
    F(target_count, GetNumSupportedArchs, int *)                                                   \
    F(targets, GetSupportedArchs, int *)                                                           \
    F(binary_size, GetCUBINSize, struct _nvrtcProgram *, size_t *)                                 \
    F(binary, GetCUBIN, struct _nvrtcProgram *, char *)                                            \
    F(ptx_size, GetPTXSize, struct _nvrtcProgram *, size_t *)                                      \
    F(ptx, GetPTX, struct _nvrtcProgram *, char *)

#define LNR_MTRTC_FUNCTIONS(F)                                                                     \
    F(binary_size, GetFatBinSize, struct _nvrtcProgram *, size_t *)                                \
    F(binary, GetFatBin, struct _nvrtcProgram *, char *)
// clang-format on

typedef struct lnr_cuda_compiler lnr_cuda_compiler;
extern lnr_cuda_compiler lnr_nvrtc, lnr_mtrtc;

// Any thread may call this, any number of times. A failure is LNR_UNSUPPORTED, and says what to
// install.
LNR_MUST_USE lnr_status *lnr_cuda_compiler_open(lnr_cuda_compiler *compiler,
                                                const lnr_cuda_driver *driver);

// Makes what the driver can load on a device of that capability, for `lnr_free`. The compiler must
// be open.
LNR_MUST_USE lnr_status *lnr_cuda_compiler_run(const lnr_cuda_compiler *compiler, const char *text,
                                               int capability, char **image, size_t *size);

#endif
