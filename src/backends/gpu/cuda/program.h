// Programs on a CUDA or MUSA device, as `lnr_gpu_api` describes them.

#ifndef LNR_BACKENDS_GPU_CUDA_PROGRAM_H
#define LNR_BACKENDS_GPU_CUDA_PROGRAM_H

#include "backends/gpu/cuda/device.h"

void *lnr_cuda_load_built_in(lnr_gpu *gpu, const char *file, const char *variants);
bool lnr_cuda_can_compile(lnr_gpu *gpu);
lnr_status *lnr_cuda_compile(lnr_gpu *gpu, const char *text, void **program);
void *lnr_cuda_save(lnr_gpu *gpu, void *program, size_t *size);
void *lnr_cuda_load(lnr_gpu *gpu, const void *bytes, size_t size);
lnr_status *lnr_cuda_find_function(lnr_gpu *gpu, void *program, const char *name, void **function);

#endif
