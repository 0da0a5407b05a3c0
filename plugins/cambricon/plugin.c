// The plug-in's table: devices, memory and queues, through CNRT.
//
// The current device belongs to a thread, and any thread may call, so each call sets it first.

#include <stdio.h>
#include <stdlib.h>

#include "cambricon.h"

enum { MOST_DEVICES = 64 };

static const lnr_engine *lanner;

lnr_status *check_cnnl(cnnlStatus_t result, const char *function) {
    lnr_code code = result == CNNL_STATUS_ALLOC_FAILED ? LNR_OUT_OF_MEMORY : LNR_DEVICE_FAILED;
    return result ? lanner->fail(code, "%s gave %s", function, cnnlGetErrorString(result)) : NULL;
}

lnr_status *check_cnrt(cnrtRet_t result, const char *function) {
    lnr_code code = result == cnrtErrorNoMem || result == cnrtErrorSysNoMem ? LNR_OUT_OF_MEMORY
                    : result == cnrtErrorNoDevice                           ? LNR_NO_SUCH_DEVICE
                                                                            : LNR_DEVICE_FAILED;
    return result ? lanner->fail(code, "%s gave %s", function, cnrtGetErrorStr(result)) : NULL;
}

// Devices -----------------------------------------------------------------------------------------

static char driver[64];
static struct card {
    int ordinal;
    cnrtDeviceProp_t properties;
} cards[MOST_DEVICES];

static lnr_status *list(int *count) {
    int runtime[3], library[3];
    unsigned found = 0;
    TRY(CNRT(cnrtGetDeviceCount, &found));
    TRY(CNRT(cnrtGetLibVersion, &runtime[0], &runtime[1], &runtime[2]));
    cnnlGetLibVersion(&library[0], &library[1], &library[2]);
    snprintf(driver, sizeof driver, "CNRT %d.%d, CNNL %d.%d", runtime[0], runtime[1], library[0],
             library[1]);
    for (*count = 0; *count < (int)found && *count < MOST_DEVICES; ++*count) {
        cards[*count].ordinal = *count;
        TRY(CNRT(cnrtGetDeviceProperties, &cards[*count].properties, *count));
    }
    return NULL;
}

static void describe_device(int index, lnr_device_info *info) {
    info->description = cards[index].properties.name;
    info->driver = driver;
    info->memory = (int64_t)cards[index].properties.totalMem << 20;
}

static lnr_status *open_device(int index, void **device) {
    *device = &cards[index];
    return CNRT(cnrtSetDevice, index);
}

static int ordinal_of(const void *device) {
    return ((const struct card *)device)->ordinal;
}

static lnr_status *allocate(void *device, int64_t size, void **buffer) {
    TRY(CNRT(cnrtSetDevice, ordinal_of(device)));
    return CNRT(cnrtMalloc, buffer, (size_t)size);
}

// Like all that frees, it has no way to report a failure.
static void free_buffer(void *device, void *buffer) {
    if (cnrtSetDevice(ordinal_of(device)) == cnrtSuccess) {
        cnrtFree(buffer);
    }
}

static lnr_status *allocate_pinned(void *device, int64_t size, void **memory) {
    TRY(CNRT(cnrtSetDevice, ordinal_of(device)));
    return CNRT(cnrtHostMalloc, memory, (size_t)size);
}

static void free_pinned(void *device, void *memory) {
    if (cnrtSetDevice(ordinal_of(device)) == cnrtSuccess) {
        cnrtFreeHost(memory);
    }
}

// Streams -----------------------------------------------------------------------------------------

static void free_stream(void *made) {
    stream *self = made;
    bool is_reachable = cnrtSetDevice(self->device) == cnrtSuccess;
    if (is_reachable && self->handle) {
        cnnlDestroy(self->handle);
    }
    if (is_reachable && self->queue) {
        cnrtQueueDestroy(self->queue);
    }
    free(self);
}

static lnr_status *fill_stream(stream *self) {
    TRY(CNRT(cnrtSetDevice, self->device));
    TRY(CNRT(cnrtQueueCreate, &self->queue));
    TRY(CNNL(cnnlCreate, &self->handle));
    return CNNL(cnnlSetQueue, self->handle, self->queue);
}

static lnr_status *create_stream(void *device, void **made) {
    stream *self = malloc(sizeof *self);
    if (!self) {
        return lanner->fail(LNR_OUT_OF_MEMORY, "out of memory");
    }
    *self = (stream){ordinal_of(device)};
    lnr_status *status = fill_stream(self);
    if (status) {
        free_stream(self);
    } else {
        *made = self;
    }
    return status;
}

static lnr_status *move(const stream *self, void *to, const void *from, int64_t size,
                        cnrtMemTransDir_t direction) {
    TRY(CNRT(cnrtSetDevice, self->device));
    return CNRT(cnrtMemcpyAsync_V3, to, (void *)from, (size_t)size, self->queue, direction);
}

static lnr_status *upload(void *self, lnr_memory to, const void *from, int64_t size) {
    return move(self, address_of(to), from, size, cnrtMemcpyHostToDev);
}

static lnr_status *download(void *self, void *to, lnr_memory from, int64_t size) {
    return move(self, to, address_of(from), size, cnrtMemcpyDevToHost);
}

static lnr_status *copy(void *self, lnr_memory to, lnr_memory from, int64_t size) {
    return move(self, address_of(to), address_of(from), size, cnrtMemcpyDevToDev);
}

static lnr_status *wait_for(void *made) {
    const stream *self = made;
    TRY(CNRT(cnrtSetDevice, self->device));
    return CNRT(cnrtQueueSync, self->queue);
}

static const lnr_plugin plugin = {
    .version = LNR_PLUGIN_VERSION,
    .name = "cambricon",
    .provider = "CambriconExecutionProvider",
    .families = step_kernels,
    .list = list,
    .describe = describe_device,
    .open = open_device,
    .allocate = allocate,
    .free = free_buffer,
    .create_stream = create_stream,
    .free_stream = free_stream,
    .upload = upload,
    .download = download,
    .copy = copy,
    .wait = wait_for,
    .allocate_pinned = allocate_pinned,
    .free_pinned = free_pinned,
};

const lnr_plugin *lnr_plugin_entry(const lnr_engine *engine) {
    lanner = engine;
    return &plugin;
}
