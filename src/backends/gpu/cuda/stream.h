// Memory, streams, launches and graphs, as `lnr_plugin` and `lnr_gpu_api` describe them.

#ifndef LNR_BACKENDS_GPU_CUDA_STREAM_H
#define LNR_BACKENDS_GPU_CUDA_STREAM_H

#include "backends/gpu/cuda/device.h"

lnr_status *lnr_cuda_allocate(void *device, int64_t size, void **buffer);
void lnr_cuda_free(void *device, void *buffer);
lnr_status *lnr_cuda_allocate_pinned(void *device, int64_t size, void **memory);
void lnr_cuda_free_pinned(void *device, void *memory);

lnr_status *lnr_cuda_create_stream(void *device, void **stream);
void lnr_cuda_free_stream(void *stream);
lnr_status *lnr_cuda_upload(void *stream, lnr_memory to, const void *from, int64_t size);
lnr_status *lnr_cuda_download(void *stream, void *to, lnr_memory from, int64_t size);
lnr_status *lnr_cuda_copy(void *stream, lnr_memory to, lnr_memory from, int64_t size);
lnr_status *lnr_cuda_launch(lnr_gpu_stream *stream, const lnr_gpu_launch *launch,
                            const lnr_memory *buffers, int buffer_count, const void *structure,
                            size_t structure_size);
lnr_status *lnr_cuda_finish(lnr_gpu_stream *stream);

lnr_status *lnr_cuda_begin_recording(void *stream);
lnr_status *lnr_cuda_end_recording(void *stream, void **recording);
lnr_status *lnr_cuda_replay(void *stream, void *recording);
void lnr_cuda_free_recording(void *stream, void *recording);

#endif
