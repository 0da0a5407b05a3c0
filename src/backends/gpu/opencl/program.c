// Compiles programs with an OpenCL driver, and launches their kernels.

#include "backends/gpu/opencl/program.h"

#include <inttypes.h>
#include <string.h>

#include "base/lock.h"
#include "base/memory.h"

enum { MAX_QUOTED_LOG = 4000 };

// A kernel holds its arguments until it is enqueued, so one thread at a time may launch it.
typedef struct locked_kernel {
    cl_kernel kernel;
    lnr_lock lock;
} locked_kernel;

// Programs ----------------------------------------------------------------------------------------

bool lnr_cl_can_compile(lnr_gpu *gpu) {
    (void)gpu;
    return true; // A device without a compiler does not open.
}

// Some drivers print warnings unless they are turned off.
static cl_int build(const lnr_cl_device *device, cl_program program) {
    bool can_round =
        lnr_cl_property(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    const char *options =
        can_round ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt" : "-cl-std=CL1.2 -w";
    return lnr_cl.clBuildProgram(program, 1, &device->id, options, NULL, NULL);
}

static lnr_status *quote_log(const lnr_cl_device *device, cl_program program) {
    size_t size = 0;
    lnr_cl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = lnr_allocate_zeroed(size + 1, 1);
    if (!log) {
        return lnr_out_of_memory();
    }
    lnr_cl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    int length = (int)strnlen(log, MAX_QUOTED_LOG);
    while (length > 0 && log[length - 1] == '\n') {
        length--;
    }
    lnr_status *status =
        lnr_fail(LNR_DEVICE_FAILED, "%s could not compile it:\n%.*s", device->driver, length, log);
    lnr_free(log);
    return status;
}

lnr_status *lnr_cl_compile(lnr_gpu *gpu, const char *text, void **program) {
    const lnr_cl_device *device = (lnr_cl_device *)gpu;
    cl_int error;
    cl_program made = lnr_cl.clCreateProgramWithSource(device->context, 1, &text, NULL, &error);
    LNR_TRY(lnr_cl_check(error, "clCreateProgramWithSource"));
    error = build(device, made);
    lnr_status *status = error == CL_BUILD_PROGRAM_FAILURE ? quote_log(device, made)
                                                           : lnr_cl_check(error, "clBuildProgram");
    if (status) {
        lnr_cl.clReleaseProgram(made);
        return status;
    }
    *program = made;
    return NULL;
}

void *lnr_cl_save(lnr_gpu *gpu, void *program, size_t *size) {
    (void)gpu;
    cl_int error =
        lnr_cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL);
    void *bytes = error == CL_SUCCESS && *size > 0 ? lnr_allocate(*size) : NULL;
    if (bytes && lnr_cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes,
                                         NULL) != CL_SUCCESS) {
        lnr_free(bytes);
        return NULL;
    }
    return bytes;
}

void *lnr_cl_load(lnr_gpu *gpu, const void *bytes, size_t size) {
    const lnr_cl_device *device = (lnr_cl_device *)gpu;
    const unsigned char *binary = bytes;
    cl_program program = lnr_cl.clCreateProgramWithBinary(device->context, 1, &device->id, &size,
                                                          &binary, NULL, NULL);
    if (program && build(device, program) != CL_SUCCESS) {
        lnr_cl.clReleaseProgram(program);
        return NULL;
    }
    return program;
}

// Kernels -----------------------------------------------------------------------------------------

// A launch would fail too, but only with a number.
static lnr_status *check_fit(const lnr_cl_device *device, cl_kernel kernel) {
#define ASK(property, value)                                                                       \
    LNR_CL_CALL(clGetKernelWorkGroupInfo, kernel, device->id, property, sizeof(value), &(value),   \
                NULL)
    size_t declared[3], allowed;
    LNR_TRY(ASK(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, declared));
    LNR_TRY(ASK(CL_KERNEL_WORK_GROUP_SIZE, allowed));
    if (declared[0] > allowed) {
        return lnr_fail(LNR_DEVICE_FAILED,
                        "it needs groups of %zu work-items, but %s can run only %zu of them",
                        declared[0], device->name, allowed);
    }
    cl_ulong used, available = lnr_cl_property(device, CL_DEVICE_LOCAL_MEM_SIZE);
    LNR_TRY(ASK(CL_KERNEL_LOCAL_MEM_SIZE, used));
    if (used > available) {
        return lnr_fail(LNR_DEVICE_FAILED,
                        "it needs %" PRIu64 " bytes of local memory, but %s has %" PRIu64, used,
                        device->name, available);
    }
    return NULL;
}

lnr_status *lnr_cl_find_function(lnr_gpu *gpu, void *program, const char *name, void **function) {
    cl_int error;
    cl_kernel kernel = lnr_cl.clCreateKernel(program, name, &error);
    LNR_TRY(lnr_cl_check(error, "clCreateKernel"));
    lnr_status *status = check_fit((lnr_cl_device *)gpu, kernel);
    locked_kernel *made = status ? NULL : lnr_allocate(sizeof *made);
    if (!made) {
        lnr_cl.clReleaseKernel(kernel);
        return status ? status : lnr_out_of_memory();
    }
    made->kernel = kernel;
    made->lock = (lnr_lock)LNR_UNLOCKED;
    *function = made;
    return NULL;
}

static lnr_status *set_arguments(cl_kernel kernel, const lnr_memory *buffers, int buffer_count,
                                 const void *structure, size_t structure_size) {
    for (int i = 0; i < buffer_count; i++) {
        cl_mem buffer = buffers[i].buffer;
        cl_long offset = buffers[i].offset;
        LNR_TRY(LNR_CL_CALL(clSetKernelArg, kernel, 2 * i, sizeof buffer, &buffer));
        LNR_TRY(LNR_CL_CALL(clSetKernelArg, kernel, 2 * i + 1, sizeof offset, &offset));
    }
    return LNR_CL_CALL(clSetKernelArg, kernel, 2 * buffer_count, structure_size, structure);
}

lnr_status *lnr_cl_launch(lnr_gpu_stream *stream, const lnr_gpu_launch *launch,
                          const lnr_memory *buffers, int buffer_count, const void *structure,
                          size_t structure_size) {
    locked_kernel *function = launch->function;
    size_t group_size = launch->group_size, items = launch->groups * group_size;
    lnr_lock_take(&function->lock);
    lnr_status *status =
        set_arguments(function->kernel, buffers, buffer_count, structure, structure_size);
    if (!status) {
        status = LNR_CL_CALL(clEnqueueNDRangeKernel, ((lnr_cl_stream *)stream)->queue,
                             function->kernel, 1, NULL, &items, &group_size, 0, NULL, NULL);
    }
    lnr_lock_release(&function->lock);
    return status;
}
