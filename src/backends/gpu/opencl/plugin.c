// The OpenCL plug-in. A buffer is a `cl_mem`, and a stream is a queue that keeps its order.

#include <inttypes.h>
#include <string.h>

#include "backends/gpu/opencl/program.h"
#include "backends/gpu/plugins.h"
#include "base/memory.h"

static lnr_status *finish(lnr_gpu_stream *stream) {
    return LNR_CL_CALL(clFinish, ((lnr_cl_stream *)stream)->queue);
}

static const lnr_gpu_api api = {
    .plugin = &lnr_opencl_plugin,
    .prelude = "prelude_opencl.cl",
    .can_compile = lnr_cl_can_compile,
    .compile = lnr_cl_compile,
    .save = lnr_cl_save,
    .load = lnr_cl_load,
    .find_function = lnr_cl_find_function,
    .launch = lnr_cl_launch,
    .finish = finish,
};

// Devices -----------------------------------------------------------------------------------------

static void describe(int index, lnr_device_info *info) {
    const lnr_cl_device *device = lnr_cl_device_at(index);
    info->description = device->name;
    info->driver = device->driver;
    info->memory = (int64_t)lnr_cl_property(device, CL_DEVICE_GLOBAL_MEM_SIZE);
    info->is_cpu = device->gpu.is_cpu;
}

static lnr_status *check_compiler(const lnr_cl_device *device) {
    static const char oldest[] = "OpenCL C 1.2";
    if (!lnr_cl_property(device, CL_DEVICE_COMPILER_AVAILABLE)) {
        return lnr_fail(LNR_NO_SUCH_DEVICE, "the driver of %s has no compiler", device->name);
    }
    char version[256] = "OpenCL C 1.0"; // Which does not know the question.
    lnr_cl.clGetDeviceInfo(device->id, CL_DEVICE_OPENCL_C_VERSION, sizeof version, version, NULL);
    if (strncmp(version, oldest, strlen(oldest)) < 0) {
        return lnr_fail(LNR_NO_SUCH_DEVICE, "%s has %s, but the kernels need %s", device->name,
                        version, oldest);
    }
    return NULL;
}

static lnr_status *create_queue(const lnr_cl_device *device, cl_command_queue *queue) {
    cl_int error;
    *queue = lnr_cl.clCreateCommandQueue(device->context, device->id, 0, &error);
    return lnr_cl_check(error, "clCreateCommandQueue");
}

static lnr_status *open_device(int index, void **opened) {
    lnr_cl_device *device = lnr_cl_device_at(index);
    LNR_TRY(check_compiler(device));
    intptr_t properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)device->platform, 0};
    cl_int error;
    device->context = lnr_cl.clCreateContext(properties, 1, &device->id, NULL, NULL, &error);
    LNR_TRY(lnr_cl_check(error, "clCreateContext"));

    device->gpu.api = &api;
    lnr_status *status = create_queue(device, &device->queue);
    if (!status && (status = lnr_gpu_start(&device->gpu))) {
        lnr_cl.clReleaseCommandQueue(device->queue);
    }
    if (status) {
        lnr_cl.clReleaseContext(device->context);
        return status;
    }
    *opened = device;
    return NULL;
}

// Memory ------------------------------------------------------------------------------------------

static lnr_status *explain_allocation(const lnr_cl_device *device, int64_t size, cl_int error,
                                      const char *function) {
    if (error == CL_INVALID_BUFFER_SIZE) {
        return lnr_fail(LNR_OUT_OF_MEMORY,
                        "out of memory: a buffer needs %" PRId64 " bytes, but one on %s holds at "
                        "most %" PRIu64,
                        size, device->name, lnr_cl_property(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    }
    lnr_status *status = lnr_cl_check(error, function);
    if (error == CL_OUT_OF_RESOURCES) {
        status = lnr_status_recode(status, LNR_DEVICE_FAILED, LNR_OUT_OF_MEMORY);
    }
    return lnr_status_within(status, "allocating %" PRId64 " bytes", size);
}

static lnr_status *allocate(void *opened, int64_t size, void **buffer) {
    const lnr_cl_device *device = opened;
    cl_int error;
    cl_mem made = lnr_cl.clCreateBuffer(device->context, CL_MEM_READ_WRITE, size, NULL, &error);
    LNR_TRY(explain_allocation(device, size, error, "clCreateBuffer"));

    // Most drivers find the memory only at its first use, which would be in the middle of a run.
    error = lnr_cl.clEnqueueWriteBuffer(device->queue, made, true, size - 1, 1, "", 0, NULL, NULL);
    if (error != CL_SUCCESS) {
        lnr_cl.clReleaseMemObject(made);
        return explain_allocation(device, size, error, "clEnqueueWriteBuffer");
    }
    *buffer = made;
    return NULL;
}

static void free_buffer(void *device, void *buffer) {
    (void)device;
    lnr_cl.clReleaseMemObject(buffer);
}

// Streams -----------------------------------------------------------------------------------------

static void free_stream(void *handle) {
    lnr_cl_stream *stream = handle;
    if (stream->queue) {
        lnr_cl.clFinish(stream->queue);
        lnr_cl.clReleaseCommandQueue(stream->queue);
    }
    lnr_gpu_stream_stop(&stream->common);
    lnr_free(stream);
}

static lnr_status *create_stream(void *device, void **created) {
    lnr_cl_stream *stream = lnr_allocate_zeroed(1, sizeof *stream);
    if (!stream) {
        return lnr_out_of_memory();
    }
    lnr_status *status = create_queue(device, &stream->queue);
    if (!status) {
        status = lnr_gpu_stream_start(&stream->common, device);
    }
    if (status) {
        free_stream(stream);
        return status;
    }
    *created = stream;
    return NULL;
}

static cl_command_queue queue_of(void *stream) {
    return ((lnr_cl_stream *)stream)->queue;
}

static lnr_status *upload(void *stream, lnr_memory to, const void *from, int64_t size) {
    return LNR_CL_CALL(clEnqueueWriteBuffer, queue_of(stream), to.buffer, false, to.offset, size,
                       from, 0, NULL, NULL);
}

static lnr_status *download(void *stream, void *to, lnr_memory from, int64_t size) {
    return LNR_CL_CALL(clEnqueueReadBuffer, queue_of(stream), from.buffer, false, from.offset, size,
                       to, 0, NULL, NULL);
}

static lnr_status *copy(void *stream, lnr_memory to, lnr_memory from, int64_t size) {
    return LNR_CL_CALL(clEnqueueCopyBuffer, queue_of(stream), from.buffer, to.buffer, from.offset,
                       to.offset, size, 0, NULL, NULL);
}

const lnr_plugin lnr_opencl_plugin = {
    .version = LNR_PLUGIN_VERSION,
    .name = "opencl",
    .provider = "OpenCLExecutionProvider",
    .families = (const lnr_device_kernel *const[]){LNR_GPU_FAMILIES(LNR_GPU_LISTED) NULL},
    .list = lnr_cl_list,
    .describe = describe,
    .open = open_device,
    .allocate = allocate,
    .free = free_buffer,
    .create_stream = create_stream,
    .free_stream = free_stream,
    .upload = upload,
    .download = download,
    .copy = copy,
    .wait = lnr_gpu_wait,
};
