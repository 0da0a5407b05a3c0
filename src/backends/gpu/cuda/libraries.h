// Opens cuBLASLt and cuDNN, and keeps each stream's handles. Neither library is ever required, so
// all that goes wrong here comes out as NULL, and the portable kernels do the work.

#ifndef LNR_BACKENDS_GPU_CUDA_LIBRARIES_H
#define LNR_BACKENDS_GPU_CUDA_LIBRARIES_H

#include <math.h>

#include "backends/gpu/cuda/cublaslt.h"
#include "backends/gpu/cuda/cudnn.h"
#include "backends/gpu/cuda/device.h"
#include "ops/fused.h"

// For CUDA's list of families, before the portable ones.
extern const lnr_device_kernel lnr_cuda_library_kernels[];

#define LNR_CUDA_CONSTANT_(name, value) LNR_##name = (value),
enum { LNR_CUBLASLT_CONSTANTS(LNR_CUDA_CONSTANT_) LNR_CUDNN_CONSTANTS(LNR_CUDA_CONSTANT_) };

#define LNR_CUDA_FUNCTION_(result, member, symbol, ...) result (*member)(__VA_ARGS__);

typedef struct lnr_cublaslt {
    LNR_CUBLASLT_FUNCTIONS(LNR_CUDA_FUNCTION_)
} lnr_cublaslt;

typedef struct lnr_cudnn {
    LNR_CUDNN_FUNCTIONS(LNR_CUDA_FUNCTION_)
} lnr_cudnn;

// Each looks for its library the first time that it is called.
const lnr_cublaslt *lnr_cublaslt_open(const lnr_cuda_device *device);
const lnr_cudnn *lnr_cudnn_open(const lnr_cuda_device *device);

// With the context current. A handle is made on first use, and lasts as long as the stream.
struct cublasLtContext *lnr_cublaslt_handle(lnr_cuda_stream *stream);
struct cudnnContext *lnr_cudnn_handle(lnr_cuda_stream *stream);

// What Lanner promises of every operand's address.
#define LNR_CUDA_OPERAND_ALIGNMENT 16

// Whether a layer's factors have only ten bits, which is what tensor cores take: they are float16,
// or the session allows TF32.
bool lnr_cuda_has_short_factors(const lnr_task *task);

static inline bool lnr_cuda_is_relu(lnr_activation activation) {
    return activation.kind == LNR_CLIP && activation.alpha == 0 && activation.beta == INFINITY;
}

#endif
