// The members of OpenCL's `lnr_gpu_api` that compile and launch kernels.

#ifndef LNR_BACKENDS_GPU_OPENCL_PROGRAM_H
#define LNR_BACKENDS_GPU_OPENCL_PROGRAM_H

#include "backends/gpu/opencl/driver.h"

bool lnr_cl_can_compile(lnr_gpu *gpu);
lnr_status *lnr_cl_compile(lnr_gpu *gpu, const char *text, void **program);
void *lnr_cl_save(lnr_gpu *gpu, void *program, size_t *size);
void *lnr_cl_load(lnr_gpu *gpu, const void *bytes, size_t size);
lnr_status *lnr_cl_find_function(lnr_gpu *gpu, void *program, const char *name, void **function);
lnr_status *lnr_cl_launch(lnr_gpu_stream *stream, const lnr_gpu_launch *launch,
                          const lnr_memory *buffers, int buffer_count, const void *structure,
                          size_t structure_size);

#endif
