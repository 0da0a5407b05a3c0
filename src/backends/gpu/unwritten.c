// Weak definitions of the families and plug-ins, so that each can be built without the others.

#include "backends/gpu/gpu.h"
#include "backends/gpu/plugins.h"

#define EMPTY(family) __attribute__((weak)) const lnr_device_kernel family[] = {{0}};
LNR_GPU_FAMILIES(EMPTY)

static lnr_status *list(int *count) {
    *count = 0;
    return lnr_fail(LNR_NO_SUCH_DEVICE, "it is not built");
}

__attribute__((weak))
const lnr_plugin lnr_cuda_plugin = {1, "cuda", "CUDAExecutionProvider", .list = list};
__attribute__((weak))
const lnr_plugin lnr_musa_plugin = {1, "musa", "MUSAExecutionProvider", .list = list};
__attribute__((weak))
const lnr_plugin lnr_opencl_plugin = {1, "opencl", "OpenCLExecutionProvider", .list = list};
