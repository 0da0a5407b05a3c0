// What OpenCL, CUDA and MUSA each add to `lnr_plugin` so that the GPU kernels run on them.

#ifndef LNR_BACKENDS_GPU_API_H
#define LNR_BACKENDS_GPU_API_H

#include "backends/gpu/gpu.h"

// A task's stream. Each API makes this the first member of its own.
typedef struct lnr_gpu_stream {
    lnr_gpu *gpu;
    void *faults;   // A buffer, as kernels/fault.h describes.
    bool may_fault; // A kernel has been given it, so every wait from now on reads it,
    int32_t fault;  // into this.
} lnr_gpu_stream;

// Any thread may call these.
typedef struct lnr_gpu_api {
    const lnr_plugin *plugin;
    const char *prelude; // The file in kernels/ that starts every program.

    // Optional. Gives a program that was compiled when Lanner was built, or NULL if there is none
    // or the driver will not take it.
    void *(*load_built_in)(lnr_gpu *gpu, const char *file, const char *variants);

    // Compiles a whole program. A failure quotes the compiler's log.
    bool (*can_compile)(lnr_gpu *gpu);
    lnr_status *(*compile)(lnr_gpu *gpu, const char *text, void **program);

    // For caches. `save` gives bytes for `lnr_free`, or NULL. `load` gives NULL for bytes that the
    // driver will not take.
    void *(*save)(lnr_gpu *gpu, void *program, size_t *size);
    void *(*load)(lnr_gpu *gpu, const void *bytes, size_t size);

    lnr_status *(*find_function)(lnr_gpu *gpu, void *program, const char *name, void **function);
    lnr_status *(*launch)(lnr_gpu_stream *stream, const lnr_gpu_launch *launch,
                          const lnr_memory *buffers, int buffer_count, const void *structure,
                          size_t structure_size);

    // Waits until the stream's work is done.
    lnr_status *(*finish)(lnr_gpu_stream *stream);
} lnr_gpu_api;

// For a plug-in's `open`, once the other members are set.
LNR_MUST_USE lnr_status *lnr_gpu_start(lnr_gpu *gpu);

// For `create_stream`, once the stream can copy, and for `free_stream`.
LNR_MUST_USE lnr_status *lnr_gpu_stream_start(lnr_gpu_stream *stream, lnr_gpu *gpu);
void lnr_gpu_stream_stop(lnr_gpu_stream *stream);

// Each plug-in's `wait`. It finishes the work, and then reports and clears any fault.
lnr_status *lnr_gpu_wait(void *handle);

#endif
