// The drivers' double: devices, contexts and the words for errors.

#include <pthread.h>
#include <stdio.h>

#include "driver.h"

enum { MAX_DEVICES = 4, MAX_DEPTH = 8 };

#ifdef DOUBLE_MUSA
#define MAKER "MUSA"
enum { RELEASE = 50100, CAPABILITY = 31 };
#else
#define MAKER "CUDA"
enum { RELEASE = CUDA_VERSION, CAPABILITY = 90 };
#endif

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool is_started;
static struct CUctx_st contexts[MAX_DEVICES];
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

int lock_driver(void) {
    return pthread_mutex_lock(&lock);
}

void unlock_driver(int *locked) {
    (void)locked;
    pthread_mutex_unlock(&lock);
}

// Errors ------------------------------------------------------------------------------------------

#define ERROR(name, words)                                                                         \
    {                                                                                              \
        CUDA_ERROR_##name, {                                                                       \
            MAKER "_ERROR_" #name, words                                                           \
        }                                                                                          \
    }

static const struct {
    CUresult result;
    const char *texts[2];
} errors[] = {
    ERROR(OUT_OF_MEMORY, "out of memory"),
    ERROR(NOT_FOUND, "named symbol not found"),
    ERROR(INVALID_IMAGE, "device kernel image is invalid"),
    ERROR(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    ERROR(SYSTEM_DRIVER_MISMATCH,
          "system has unsupported display driver / cuda driver combination"),
    ERROR(UNKNOWN, "unknown error"),
};

static CUresult find_text(CUresult result, int which, const char **text) {
    *text = NULL;
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        *text = errors[i].result == result ? errors[i].texts[which] : *text;
    }
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

DRIVER(GetErrorName)(CUresult result, const char **name) {
    return find_text(result, 0, name);
}

DRIVER(GetErrorString)(CUresult result, const char **words) {
    return find_text(result, 1, words);
}

// Devices -----------------------------------------------------------------------------------------

static int device_count(void) {
    return (int)double_setting("DOUBLE_DEVICES", 1);
}

int device_capability(void) {
    return (int)double_setting("DOUBLE_CAPABILITY", CAPABILITY);
}

size_t device_memory(void) {
    return (size_t)double_setting("DOUBLE_MEMORY", 4L << 30);
}

// A handle is not the device's index, so that taking one for the other shows.
enum { FIRST_HANDLE = 100 };

static int index_of(CUdevice device) {
    int index = device - FIRST_HANDLE;
    DOUBLE_REQUIRE(is_started, "the driver has not been started");
    DOUBLE_REQUIRE(index >= 0 && index < device_count() && index < MAX_DEVICES,
                   "%d is not a device's handle", device);
    return index;
}

DRIVER(Init)(unsigned flags) {
    BEGIN("");
    DOUBLE_REQUIRE(flags == 0, "%s takes no flags", __func__);
    is_started = device_count() > 0;
    return is_started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

// The real NVRTC asks any libcuda.so.1 for this, and crashes if the function is missing.
DRIVER(GetExportTable)(const void **table, const CUuuid *id) {
    (void)id;
    *table = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}

DRIVER(DriverGetVersion)(int *release) {
    BEGIN("");
    *release = (int)double_setting("DOUBLE_RELEASE", RELEASE);
    return CUDA_SUCCESS;
}

DRIVER(DeviceGetCount)(int *count) {
    BEGIN("");
    index_of(FIRST_HANDLE);
    *count = device_count();
    return CUDA_SUCCESS;
}

DRIVER(DeviceGet)(CUdevice *device, int index) {
    BEGIN("");
    *device = FIRST_HANDLE + index_of(FIRST_HANDLE + index);
    return CUDA_SUCCESS;
}

DRIVER(DeviceGetName)(char *name, int size, CUdevice device) {
    BEGIN("");
    snprintf(name, size, "Test double %d of a " MAKER " GPU", index_of(device));
    return CUDA_SUCCESS;
}

DRIVER(DeviceTotalMem_v2)(size_t *bytes, CUdevice device) {
    BEGIN("");
    index_of(device);
    *bytes = device_memory();
    return CUDA_SUCCESS;
}

DRIVER(DeviceGetAttribute)(int *value, CUdevice_attribute attribute, CUdevice device) {
    BEGIN("");
    index_of(device);
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *value = 132;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *value = device_capability() / 10;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *value = device_capability() % 10;
        return CUDA_SUCCESS;
    default:
        double_misuse("it has no attribute %d", attribute);
    }
}

// Contexts ----------------------------------------------------------------------------------------

CUcontext double_context(void) {
    DOUBLE_REQUIRE(depth > 0, "this thread has no current context");
    return stack[depth - 1];
}

DRIVER(DevicePrimaryCtxRetain)(CUcontext *context, CUdevice device) {
    BEGIN("");
    *context = &contexts[index_of(device)];
    return CUDA_SUCCESS;
}

// These three are not logged, since they would be most of the log.
DRIVER(CtxPushCurrent_v2)(CUcontext context) {
    DOUBLE_REQUIRE(context >= contexts && context < contexts + MAX_DEVICES, "that is no context");
    DOUBLE_REQUIRE(depth < MAX_DEPTH, "contexts are pushed, but not popped");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

DRIVER(CtxPopCurrent_v2)(CUcontext *context) {
    *context = double_context();
    depth--;
    return CUDA_SUCCESS;
}

DRIVER(CtxGetCurrent)(CUcontext *context) {
    *context = depth > 0 ? stack[depth - 1] : NULL;
    return CUDA_SUCCESS;
}
