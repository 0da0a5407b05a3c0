// The part of OpenCL 1.2 that Lanner uses, so that it builds without the Khronos headers. A test
// includes those after this, and the compiler then objects to any difference.

#ifndef LNR_BACKENDS_GPU_OPENCL_DECLARATIONS_H
#define LNR_BACKENDS_GPU_OPENCL_DECLARATIONS_H

#include <stddef.h>
#include <stdint.h>

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef int64_t cl_long;
typedef uint64_t cl_ulong;

typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;

// clang-format off
#define LNR_CL_CONSTANTS(F)                                                                        \
    F(CL_SUCCESS, 0)                                                                               \
    F(CL_PLATFORM_NAME, 0x0902)                                                                    \
    F(CL_DEVICE_TYPE_CPU, 1 << 1)                                                                  \
    F(CL_DEVICE_TYPE_GPU, 1 << 2)                                                                  \
    F(CL_DEVICE_TYPE_ACCELERATOR, 1 << 3)                                                          \
    F(CL_DEVICE_TYPE, 0x1000)                                                                      \
    F(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002)                                                         \
    F(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)                                                        \
    F(CL_DEVICE_SINGLE_FP_CONFIG, 0x101B)                                                          \
    F(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F)                                                           \
    F(CL_DEVICE_LOCAL_MEM_SIZE, 0x1023)                                                            \
    F(CL_DEVICE_COMPILER_AVAILABLE, 0x1028)                                                        \
    F(CL_DEVICE_NAME, 0x102B)                                                                      \
    F(CL_DRIVER_VERSION, 0x102D)                                                                   \
    F(CL_DEVICE_OPENCL_C_VERSION, 0x103D)                                                          \
    F(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 1 << 7)                                                 \
    F(CL_CONTEXT_PLATFORM, 0x1084)                                                                 \
    F(CL_MEM_READ_WRITE, 1 << 0)                                                                   \
    F(CL_PROGRAM_BINARY_SIZES, 0x1165)                                                             \
    F(CL_PROGRAM_BINARIES, 0x1166)                                                                 \
    F(CL_PROGRAM_BUILD_LOG, 0x1183)                                                                \
    F(CL_KERNEL_WORK_GROUP_SIZE, 0x11B0)                                                           \
    F(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, 0x11B1)                                                   \
    F(CL_KERNEL_LOCAL_MEM_SIZE, 0x11B2)

// Those that the functions below can give.
#define LNR_CL_ERRORS(F)                                                                           \
    F(CL_DEVICE_NOT_FOUND, -1)                                                                     \
    F(CL_DEVICE_NOT_AVAILABLE, -2)                                                                 \
    F(CL_COMPILER_NOT_AVAILABLE, -3)                                                               \
    F(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)                                                        \
    F(CL_OUT_OF_RESOURCES, -5)                                                                     \
    F(CL_OUT_OF_HOST_MEMORY, -6)                                                                   \
    F(CL_MEM_COPY_OVERLAP, -8)                                                                     \
    F(CL_BUILD_PROGRAM_FAILURE, -11)                                                               \
    F(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -14)                                           \
    F(CL_INVALID_VALUE, -30)                                                                       \
    F(CL_INVALID_DEVICE_TYPE, -31)                                                                 \
    F(CL_INVALID_PLATFORM, -32)                                                                    \
    F(CL_INVALID_DEVICE, -33)                                                                      \
    F(CL_INVALID_CONTEXT, -34)                                                                     \
    F(CL_INVALID_QUEUE_PROPERTIES, -35)                                                            \
    F(CL_INVALID_COMMAND_QUEUE, -36)                                                               \
    F(CL_INVALID_MEM_OBJECT, -38)                                                                  \
    F(CL_INVALID_BINARY, -42)                                                                      \
    F(CL_INVALID_BUILD_OPTIONS, -43)                                                               \
    F(CL_INVALID_PROGRAM, -44)                                                                     \
    F(CL_INVALID_PROGRAM_EXECUTABLE, -45)                                                          \
    F(CL_INVALID_KERNEL_NAME, -46)                                                                 \
    F(CL_INVALID_KERNEL_DEFINITION, -47)                                                           \
    F(CL_INVALID_KERNEL, -48)                                                                      \
    F(CL_INVALID_ARG_INDEX, -49)                                                                   \
    F(CL_INVALID_ARG_VALUE, -50)                                                                   \
    F(CL_INVALID_ARG_SIZE, -51)                                                                    \
    F(CL_INVALID_KERNEL_ARGS, -52)                                                                 \
    F(CL_INVALID_WORK_DIMENSION, -53)                                                              \
    F(CL_INVALID_WORK_GROUP_SIZE, -54)                                                             \
    F(CL_INVALID_WORK_ITEM_SIZE, -55)                                                              \
    F(CL_INVALID_OPERATION, -59)                                                                   \
    F(CL_INVALID_BUFFER_SIZE, -61)                                                                 \
    F(CL_INVALID_GLOBAL_WORK_SIZE, -63)                                                            \
    F(CL_INVALID_PROPERTY, -64)                                                                    \
    F(CL_PLATFORM_NOT_FOUND_KHR, -1001)
// clang-format on

#define LNR_CL_ENUMERATOR_(name, value) name = (value),
enum { LNR_CL_CONSTANTS(LNR_CL_ENUMERATOR_) LNR_CL_ERRORS(LNR_CL_ENUMERATOR_) };

// Nothing is linked with these. They give the types of the pointers in driver.h.
cl_int clGetPlatformIDs(cl_uint, cl_platform_id *, cl_uint *);
cl_int clGetPlatformInfo(cl_platform_id, cl_uint, size_t, void *, size_t *);
cl_int clGetDeviceIDs(cl_platform_id, cl_ulong, cl_uint, cl_device_id *, cl_uint *);
cl_int clGetDeviceInfo(cl_device_id, cl_uint, size_t, void *, size_t *);

cl_context clCreateContext(const intptr_t *, cl_uint, const cl_device_id *,
                           void (*)(const char *, const void *, size_t, void *), void *, cl_int *);
cl_int clReleaseContext(cl_context);

cl_command_queue clCreateCommandQueue(cl_context, cl_device_id, cl_ulong, cl_int *);
cl_int clFinish(cl_command_queue);
cl_int clReleaseCommandQueue(cl_command_queue);

cl_mem clCreateBuffer(cl_context, cl_ulong, size_t, void *, cl_int *);
cl_int clEnqueueReadBuffer(cl_command_queue, cl_mem, cl_uint, size_t, size_t, void *, cl_uint,
                           const cl_event *, cl_event *);
cl_int clEnqueueWriteBuffer(cl_command_queue, cl_mem, cl_uint, size_t, size_t, const void *,
                            cl_uint, const cl_event *, cl_event *);
cl_int clEnqueueCopyBuffer(cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, cl_uint,
                           const cl_event *, cl_event *);
cl_int clReleaseMemObject(cl_mem);

cl_program clCreateProgramWithSource(cl_context, cl_uint, const char **, const size_t *, cl_int *);
cl_program clCreateProgramWithBinary(cl_context, cl_uint, const cl_device_id *, const size_t *,
                                     const unsigned char **, cl_int *, cl_int *);
cl_int clBuildProgram(cl_program, cl_uint, const cl_device_id *, const char *,
                      void (*)(cl_program, void *), void *);
cl_int clGetProgramInfo(cl_program, cl_uint, size_t, void *, size_t *);
cl_int clGetProgramBuildInfo(cl_program, cl_device_id, cl_uint, size_t, void *, size_t *);
cl_int clReleaseProgram(cl_program);

cl_kernel clCreateKernel(cl_program, const char *, cl_int *);
cl_int clGetKernelWorkGroupInfo(cl_kernel, cl_device_id, cl_uint, size_t, void *, size_t *);
cl_int clSetKernelArg(cl_kernel, cl_uint, size_t, const void *);
cl_int clEnqueueNDRangeKernel(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *,
                              const size_t *, cl_uint, const cl_event *, cl_event *);
cl_int clReleaseKernel(cl_kernel);

#endif
