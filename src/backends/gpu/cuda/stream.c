// Allocates on a CUDA or MUSA device, and puts work on its streams.

#include "backends/gpu/cuda/stream.h"

#include "base/memory.h"

static lnr_cuda_address address_of(lnr_memory memory) {
    return (uintptr_t)lnr_cuda_pointer(memory);
}

// For freeing, which has no one to tell. Entering fails once the process has begun to exit, and the
// driver has then freed everything itself.
static bool try_to_enter(const lnr_cuda_device *device) {
    return device->driver->context_push(device->context) == 0;
}

// Memory ------------------------------------------------------------------------------------------

lnr_status *lnr_cuda_allocate(void *device, int64_t size, void **buffer) {
    const lnr_cuda_device *self = device;
    lnr_cuda_address address = 0;
    LNR_TRY(lnr_cuda_enter(self));
    lnr_cuda_result result = self->driver->allocate(&address, (size_t)size);
    *buffer = (void *)(uintptr_t)address;
    return lnr_cuda_leave_with(self, result, "allocating on the device");
}

void lnr_cuda_free(void *device, void *buffer) {
    const lnr_cuda_device *self = device;
    if (try_to_enter(self)) {
        self->driver->free((uintptr_t)buffer);
        lnr_cuda_leave(self);
    }
}

lnr_status *lnr_cuda_allocate_pinned(void *device, int64_t size, void **memory) {
    const lnr_cuda_device *self = device;
    LNR_TRY(lnr_cuda_enter(self));
    return lnr_cuda_leave_with(self, self->driver->allocate_pinned(memory, (size_t)size),
                               "allocating pinned memory");
}

void lnr_cuda_free_pinned(void *device, void *memory) {
    const lnr_cuda_device *self = device;
    if (try_to_enter(self)) {
        self->driver->free_pinned(memory);
        lnr_cuda_leave(self);
    }
}

// Streams -----------------------------------------------------------------------------------------

// Any other kind would wait for the default stream, on which the rest of the process may be busy.
static lnr_status *create_handle(const lnr_cuda_device *device, struct CUstream_st **handle) {
    LNR_TRY(lnr_cuda_enter(device));
    return lnr_cuda_leave_with(device,
                               device->driver->stream_create(handle, LNR_CUDA_STREAM_NON_BLOCKING),
                               "creating a stream");
}

lnr_status *lnr_cuda_create_stream(void *device, void **stream) {
    lnr_cuda_stream *self = lnr_allocate_zeroed(1, sizeof *self);
    if (!self) {
        return lnr_out_of_memory();
    }
    self->device = device;
    lnr_status *status = create_handle(device, &self->handle);
    if (status) {
        lnr_free(self);
        return status;
    }
    status = lnr_gpu_stream_start(&self->base, &self->device->gpu);
    if (status) {
        lnr_cuda_free_stream(self);
        return status;
    }
    *stream = self;
    return NULL;
}

void lnr_cuda_free_stream(void *stream) {
    lnr_cuda_stream *self = stream;
    const lnr_cuda_device *device = self->device;
    if (try_to_enter(device)) {
        device->driver->stream_wait(self->handle);
        if (self->libraries) {
            self->free_libraries(self->libraries);
        }
        lnr_gpu_stream_stop(&self->base);
        device->driver->stream_destroy(self->handle);
        lnr_cuda_leave(device);
    }
    lnr_free(self);
}

lnr_status *lnr_cuda_upload(void *stream, lnr_memory to, const void *from, int64_t size) {
    const lnr_cuda_stream *self = stream;
    LNR_TRY(lnr_cuda_enter(self->device));
    lnr_cuda_result result =
        self->device->driver->upload(address_of(to), from, (size_t)size, self->handle);
    return lnr_cuda_leave_with(self->device, result, "copying to the device");
}

lnr_status *lnr_cuda_download(void *stream, void *to, lnr_memory from, int64_t size) {
    const lnr_cuda_stream *self = stream;
    LNR_TRY(lnr_cuda_enter(self->device));
    lnr_cuda_result result =
        self->device->driver->download(to, address_of(from), (size_t)size, self->handle);
    return lnr_cuda_leave_with(self->device, result, "copying from the device");
}

lnr_status *lnr_cuda_copy(void *stream, lnr_memory to, lnr_memory from, int64_t size) {
    const lnr_cuda_stream *self = stream;
    LNR_TRY(lnr_cuda_enter(self->device));
    lnr_cuda_result result =
        self->device->driver->copy(address_of(to), address_of(from), (size_t)size, self->handle);
    return lnr_cuda_leave_with(self->device, result, "copying on the device");
}

lnr_status *lnr_cuda_launch(lnr_gpu_stream *stream, const lnr_gpu_launch *launch,
                            const lnr_memory *buffers, int buffer_count, const void *structure,
                            size_t structure_size) {
    (void)structure_size; // The driver knows it.
    const lnr_cuda_stream *self = (lnr_cuda_stream *)stream;
    lnr_cuda_address addresses[LNR_GPU_MAX_BUFFERS];
    void *arguments[LNR_GPU_MAX_BUFFERS + 1];
    for (int i = 0; i < buffer_count; i++) {
        addresses[i] = address_of(buffers[i]);
        arguments[i] = &addresses[i];
    }
    arguments[buffer_count] = (void *)structure;

    LNR_TRY(lnr_cuda_enter(self->device));
    lnr_cuda_result result = self->device->driver->launch(
        launch->function, (unsigned)launch->groups, 1, 1, (unsigned)launch->group_size, 1, 1, 0,
        self->handle, arguments, NULL);
    return lnr_cuda_leave_with(self->device, result, "launching a kernel");
}

lnr_status *lnr_cuda_finish(lnr_gpu_stream *stream) {
    const lnr_cuda_stream *self = (lnr_cuda_stream *)stream;
    LNR_TRY(lnr_cuda_enter(self->device));
    return lnr_cuda_leave_with(self->device, self->device->driver->stream_wait(self->handle),
                               "the device's work");
}

// Graphs ------------------------------------------------------------------------------------------

// In the default mode, an allocation on any thread of the process would fail, and spoil the graph.
lnr_status *lnr_cuda_begin_recording(void *stream) {
    const lnr_cuda_stream *self = stream;
    LNR_TRY(lnr_cuda_enter(self->device));
    lnr_cuda_result result =
        self->device->driver->capture_begin(self->handle, LNR_CUDA_CAPTURE_MODE_RELAXED);
    return lnr_cuda_leave_with(self->device, result, "starting a graph");
}

lnr_status *lnr_cuda_end_recording(void *stream, void **recording) {
    const lnr_cuda_stream *self = stream;
    const lnr_cuda_driver *driver = self->device->driver;
    struct CUgraph_st *graph = NULL;
    struct CUgraphExec_st *executable = NULL;
    LNR_TRY(lnr_cuda_enter(self->device));
    lnr_cuda_result result = driver->capture_end(self->handle, &graph);
    if (result == 0) {
        result = driver->graph_instantiate(&executable, graph, 0);
        driver->graph_destroy(graph);
    }
    *recording = executable;
    return lnr_cuda_leave_with(self->device, result, "making a graph");
}

lnr_status *lnr_cuda_replay(void *stream, void *recording) {
    const lnr_cuda_stream *self = stream;
    LNR_TRY(lnr_cuda_enter(self->device));
    return lnr_cuda_leave_with(self->device,
                               self->device->driver->graph_launch(recording, self->handle),
                               "launching a graph");
}

void lnr_cuda_free_recording(void *stream, void *recording) {
    const lnr_cuda_stream *self = stream;
    if (try_to_enter(self->device)) {
        self->device->driver->graph_free(recording);
        lnr_cuda_leave(self->device);
    }
}
