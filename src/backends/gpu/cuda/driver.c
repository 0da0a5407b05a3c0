// Opens NVIDIA's or Moore Threads' driver, and words its errors.

#include "backends/gpu/cuda/driver.h"

#include "base/library.h"

enum { OLDEST_CUDA = 12000 };

#define CUDA_SYMBOL(member, symbol, ...) {"cu" #symbol, (void *)&driver->member},
#define MUSA_SYMBOL(member, symbol, ...) {"mu" #symbol, (void *)&driver->member},

lnr_status *lnr_cuda_check(const lnr_cuda_driver *driver, lnr_cuda_result result,
                           const char *action) {
    if (result == 0) {
        return NULL;
    }
    lnr_code code = result == LNR_CUDA_ERROR_OUT_OF_MEMORY ? LNR_OUT_OF_MEMORY : LNR_DEVICE_FAILED;
    const char *name = NULL, *words = NULL;
    if (driver->error_name(result, &name) || driver->error_string(result, &words) || !name ||
        !words) {
        return lnr_fail(code, "%s failed with the driver's error %u", action, result);
    }
    return lnr_fail(code, "%s failed: %s (%s)", action, words, name);
}

static lnr_status *load(const char *const *files, const lnr_symbol *symbols, const char *whose) {
    void *handle;
    LNR_TRY(lnr_status_recode(
        lnr_status_within(lnr_library_load(files, &handle), "%s driver is not installed", whose),
        LNR_UNSUPPORTED, LNR_NO_SUCH_DEVICE));
    const char *missing = lnr_library_bind(handle, symbols);
    if (missing) {
        return lnr_fail(LNR_NO_SUCH_DEVICE, "%s driver is too old: it has no function %s", whose,
                        missing);
    }
    return NULL;
}

static lnr_status *start(lnr_cuda_driver *driver) {
    lnr_cuda_result result = driver->init(0);
    if (result == 0) {
        result = driver->version(&driver->release);
    }
    if (result == LNR_CUDA_ERROR_NO_DEVICE) {
        return lnr_fail(LNR_NO_SUCH_DEVICE, "the driver finds no GPU");
    }
    return lnr_status_recode(lnr_cuda_check(driver, result, "starting the driver"),
                             LNR_DEVICE_FAILED, LNR_NO_SUCH_DEVICE);
}

lnr_status *lnr_cuda_driver_open(lnr_cuda_driver *driver) {
    const lnr_symbol symbols[] = {LNR_CUDA_CORE_FUNCTIONS(CUDA_SYMBOL)
                                      LNR_CUDA_FURTHER_FUNCTIONS(CUDA_SYMBOL){0}};
    LNR_TRY(load((const char *[]){"libcuda.so.1", NULL}, symbols, "NVIDIA's"));
    LNR_TRY(start(driver));
    if (driver->release < OLDEST_CUDA) {
        return lnr_fail(LNR_NO_SUCH_DEVICE,
                        "NVIDIA's driver is too old: it is for CUDA %d.%d, and Lanner needs %d.%d",
                        LNR_CUDA_RELEASE(driver->release), LNR_CUDA_RELEASE(OLDEST_CUDA));
    }
    return NULL;
}

lnr_status *lnr_musa_driver_open(lnr_cuda_driver *driver) {
    const lnr_symbol symbols[] = {LNR_CUDA_CORE_FUNCTIONS(MUSA_SYMBOL){0}};
    LNR_TRY(load((const char *[]){"libmusa.so.1", "libmusa.so", NULL}, symbols, "Moore Threads'"));
    return start(driver);
}
