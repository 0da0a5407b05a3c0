// Makes a device's context current for as long as a call lasts.

#include "backends/gpu/cuda/device.h"

lnr_status *lnr_cuda_enter(const lnr_cuda_device *device) {
    return lnr_cuda_check(device->driver, device->driver->context_push(device->context),
                          "entering the device's context");
}

void lnr_cuda_leave(const lnr_cuda_device *device) {
    struct CUctx_st *left;
    device->driver->context_pop(&left);
}

lnr_status *lnr_cuda_leave_with(const lnr_cuda_device *device, lnr_cuda_result result,
                                const char *action) {
    lnr_cuda_leave(device);
    return lnr_cuda_check(device->driver, result, action);
}
