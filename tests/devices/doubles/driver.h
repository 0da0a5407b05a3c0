// What the files of the drivers' double share. It is built twice, with and without DOUBLE_MUSA.

#ifndef TESTS_DEVICES_DOUBLES_DRIVER_H
#define TESTS_DEVICES_DOUBLES_DRIVER_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>

#include "double.h"

// Starts the definition of a driver's function, which must agree with NVIDIA's declaration.
#ifdef DOUBLE_MUSA
#define DRIVER(name)                                                                               \
    __typeof__(cu##name) mu##name;                                                                 \
    CUresult mu##name
#else
#define DRIVER(name) CUresult cu##name
#endif

// One lock guards everything. This holds it until the end of the block.
#define LOCK() __attribute__((cleanup(unlock_driver), unused)) int locked = lock_driver()
int lock_driver(void);
void unlock_driver(int *locked);

// The first statement of most functions.
#define BEGIN(note)                                                                                \
    LOCK();                                                                                        \
    CUresult injected = double_call(__func__, note);                                               \
    if (injected) {                                                                                \
        return injected;                                                                           \
    }

struct CUctx_st {
    size_t allocated;
};

int device_capability(void);
size_t device_memory(void);

// `run` promises not to allocate or to compile, whatever the mode of capture allows.
void require_no_capture(const char *function);

// Ends the process if the stream is not one of the current context's.
void require_stream(CUstream stream);
bool is_capturing(CUstream stream);

// The buffer that holds an address, and the offset of that in it.
cl_mem find_buffer(CUdeviceptr address, CUcontext context, cl_long *offset);

typedef struct pocl {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} pocl;

const pocl *open_pocl(void);

#endif
