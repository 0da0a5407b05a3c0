// The plug-in's table. The device is oneDNN's CPU engine, so a buffer is an address on the host.

#include <inttypes.h>
#include <oneapi/dnnl/dnnl_debug.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "onednn.h"

static const lnr_engine *lanner;

lnr_status *check(dnnl_status_t result, const char *function) {
    if (result == dnnl_success) {
        return NULL;
    }
    lnr_code code = result == dnnl_out_of_memory ? LNR_OUT_OF_MEMORY : LNR_DEVICE_FAILED;
    return lanner->fail(code, "%s gave %s", function, dnnl_status2str(result));
}

// Devices -----------------------------------------------------------------------------------------

static char driver[64];

static lnr_status *list(int *count) {
    const dnnl_version_t *version = dnnl_version();
    snprintf(driver, sizeof driver, "oneDNN %d.%d.%d", version->major, version->minor,
             version->patch);
    *count = (int)dnnl_engine_get_count(dnnl_cpu);
    return *count ? NULL : lanner->fail(LNR_NO_SUCH_DEVICE, "%s has no CPU engine", driver);
}

static void describe(int index, lnr_device_info *info) {
    (void)index;
    info->description = "oneDNN's CPU engine";
    info->driver = driver;
    info->memory = 0;
    info->is_cpu = true;
}

static lnr_status *open_device(int index, void **device) {
    dnnl_engine_t engine;
    TRY(CALL(dnnl_engine_create, &engine, dnnl_cpu, index));
    *device = engine;
    return NULL;
}

static lnr_status *allocate(void *device, int64_t size, void **buffer) {
    (void)device;
    *buffer = aligned_alloc(256, ((size_t)size + 255) / 256 * 256);
    return *buffer ? NULL : lanner->fail(LNR_OUT_OF_MEMORY, "no room for %" PRId64 " bytes", size);
}

static void free_buffer(void *device, void *buffer) {
    (void)device;
    free(buffer);
}

// Streams -----------------------------------------------------------------------------------------

static lnr_status *create_stream(void *device, void **stream) {
    dnnl_stream_t made;
    TRY(CALL(dnnl_stream_create, &made, device, dnnl_stream_in_order));
    *stream = made;
    return NULL;
}

static void free_stream(void *stream) {
    dnnl_stream_destroy(stream);
}

static lnr_status *wait_for(void *stream) {
    return CALL(dnnl_stream_wait, stream);
}

// With OpenMP, a primitive is done when its call returns, so a copy made at once is in order.
static lnr_status *upload(void *stream, lnr_memory to, const void *from, int64_t size) {
    (void)stream;
    memcpy(address_of(to), from, size);
    return NULL;
}

static lnr_status *download(void *stream, void *to, lnr_memory from, int64_t size) {
    return upload(stream, (lnr_memory){to}, address_of(from), size);
}

static lnr_status *copy(void *stream, lnr_memory to, lnr_memory from, int64_t size) {
    return upload(stream, to, address_of(from), size);
}

static const lnr_plugin plugin = {
    .version = LNR_PLUGIN_VERSION,
    .name = "onednn",
    .provider = "DnnlExecutionProvider",
    .families = (const lnr_device_kernel *const[]){conv_kernels, matmul_kernels, pool_kernels,
                                                   normalize_kernels, activation_kernels,
                                                   binary_kernels, copy_kernels, NULL},
    .list = list,
    .describe = describe,
    .open = open_device,
    .allocate = allocate,
    .free = free_buffer,
    .create_stream = create_stream,
    .free_stream = free_stream,
    .upload = upload,
    .download = download,
    .copy = copy,
    .wait = wait_for,
};

const lnr_plugin *lnr_plugin_entry(const lnr_engine *engine) {
    lanner = engine;
    return &plugin;
}
