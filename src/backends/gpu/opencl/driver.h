// OpenCL's loader, which is opened at run time, and the devices that its drivers offer.

#ifndef LNR_BACKENDS_GPU_OPENCL_DRIVER_H
#define LNR_BACKENDS_GPU_OPENCL_DRIVER_H

#include "backends/gpu/api.h"
#include "backends/gpu/opencl/declarations.h"
#include "base/library.h"

// clang-format off
#define LNR_CL_FUNCTIONS(F)                                                                        \
    F(clGetPlatformIDs)                                                                            \
    F(clGetPlatformInfo)                                                                           \
    F(clGetDeviceIDs)                                                                              \
    F(clGetDeviceInfo)                                                                             \
    F(clCreateContext)                                                                             \
    F(clReleaseContext)                                                                            \
    F(clCreateCommandQueue)                                                                        \
    F(clFinish)                                                                                    \
    F(clReleaseCommandQueue)                                                                       \
    F(clCreateBuffer)                                                                              \
    F(clEnqueueReadBuffer)                                                                         \
    F(clEnqueueWriteBuffer)                                                                        \
    F(clEnqueueCopyBuffer)                                                                         \
    F(clReleaseMemObject)                                                                          \
    F(clCreateProgramWithSource)                                                                   \
    F(clCreateProgramWithBinary)                                                                   \
    F(clBuildProgram)                                                                              \
    F(clGetProgramInfo)                                                                            \
    F(clGetProgramBuildInfo)                                                                       \
    F(clReleaseProgram)                                                                            \
    F(clCreateKernel)                                                                              \
    F(clGetKernelWorkGroupInfo)                                                                    \
    F(clSetKernelArg)                                                                              \
    F(clEnqueueNDRangeKernel)                                                                      \
    F(clReleaseKernel)
// clang-format on

typedef struct lnr_cl_functions {
    LNR_CL_FUNCTIONS(LNR_LIBRARY_MEMBER_)
} lnr_cl_functions;

// Set once `lnr_cl_list` has succeeded.
extern lnr_cl_functions lnr_cl;

typedef struct lnr_cl_device {
    lnr_gpu gpu;
    cl_platform_id platform;
    cl_device_id id;
    char name[256], driver[256];

    // Once it is open.
    cl_context context;
    cl_command_queue queue; // For what belongs to no stream.
} lnr_cl_device;

typedef struct lnr_cl_stream {
    lnr_gpu_stream common;
    cl_command_queue queue;
} lnr_cl_stream;

// Opens the loader and finds every platform's devices, with the GPUs first and the CPUs last.
LNR_MUST_USE lnr_status *lnr_cl_list(int *count);
lnr_cl_device *lnr_cl_device_at(int index);

// A property that is an integer or a set of bits, or 0 if the driver does not give it.
uint64_t lnr_cl_property(const lnr_cl_device *device, cl_uint property);

// Turns what `function` returned into a status.
LNR_MUST_USE lnr_status *lnr_cl_check(cl_int error, const char *function);
#define LNR_CL_CALL(function, ...) lnr_cl_check(lnr_cl.function(__VA_ARGS__), #function)

#endif
