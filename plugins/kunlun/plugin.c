// The Kunlun plug-in: devices, memory and streams through XRE, and steps through XDNN. It follows
// the headers of XRE 4.33 and XDNN 2.0, and has never run on hardware.
//
// The current device belongs to a thread, and any thread may call, so each call sets it first.

#include <stdio.h>
#include <stdlib.h>
#include <xpu/runtime.h>

#include "xdnn.h"

typedef struct stream {
    int device;
    XPUStream queue;
    void *context; // XDNN's, which also holds the workspace of its calls.
} stream;

static const lnr_engine *lanner;

// Calls XRE, and gives the result as a status that names the function.
#define XRE(function, ...) check(function(__VA_ARGS__), #function)

static lnr_status *check(int result, const char *function) {
    int error = abs(result);
    lnr_code code = error == XPUERR_NOMEM || error == XPUERR_NOCPUMEM ? LNR_OUT_OF_MEMORY
                    : error == XPUERR_NODEV                           ? LNR_NO_SUCH_DEVICE
                                                                      : LNR_DEVICE_FAILED;
    return error ? lanner->fail(code, "%s gave %s", function, xpu_strerror(error)) : NULL;
}

// Devices -----------------------------------------------------------------------------------------

static char driver[64];
static struct card {
    int id;
    uint64_t model, memory;
} cards[MAX_DEVICE_NUM];

static lnr_status *list(int *count) {
    uint32_t major, minor;
    int ids[MAX_DEVICE_NUM];
    TRY(XRE(xpu_get_runtime_version, &major, &minor));
    snprintf(driver, sizeof driver, "XRE %u.%u", major, minor);
    TRY(XRE(xpu_device_count, count));
    if (*count <= 0 || *count > MAX_DEVICE_NUM) {
        return lanner->fail(LNR_NO_SUCH_DEVICE, "%s counts %d devices", driver, *count);
    }
    TRY(XRE(xpu_device_list, ids));
    for (int i = 0; i < *count; i++) {
        cards[i].id = ids[i];
        TRY(XRE(xpu_device_get_attr, &cards[i].model, XPUATTR_MODEL, ids[i]));
        TRY(XRE(xpu_device_get_attr, &cards[i].memory, XPUATTR_MEM_MAIN_CAPACITY, ids[i]));
    }
    return NULL;
}

static void describe(int index, lnr_device_info *info) {
    info->description = xpu_device_model_str((int)cards[index].model);
    info->driver = driver;
    info->memory = (int64_t)cards[index].memory;
}

static lnr_status *open_device(int index, void **device) {
    *device = &cards[index].id;
    return XRE(xpu_set_device, cards[index].id);
}

static lnr_status *allocate(void *device, int64_t size, void **buffer) {
    TRY(XRE(xpu_set_device, *(int *)device));
    return XRE(xpu_malloc, buffer, (uint64_t)size, XPU_MEM_MAIN);
}

// Like all that frees, it has no way to report a failure.
static void free_buffer(void *device, void *buffer) {
    if (xpu_set_device(*(int *)device) == XPU_SUCCESS) {
        xpu_free(buffer);
    }
}

// Streams -----------------------------------------------------------------------------------------

static void free_stream(void *made) {
    stream *self = made;
    bool is_reachable = xpu_set_device(self->device) == XPU_SUCCESS;
    if (is_reachable && self->context) {
        xdnn_destroy_context(self->context);
    }
    if (is_reachable && self->queue) {
        xpu_stream_destroy(self->queue);
    }
    free(self);
}

static lnr_status *create_stream(void *device, void **made) {
    TRY(XRE(xpu_set_device, *(int *)device));
    stream *self = calloc(1, sizeof *self);
    if (!self) {
        return lanner->fail(LNR_OUT_OF_MEMORY, "out of memory");
    }
    self->device = *(int *)device;
    lnr_status *status = XRE(xpu_stream_create, &self->queue);
    if (!status && !(self->context = xdnn_create_context(self->queue))) {
        status = lanner->fail(LNR_DEVICE_FAILED, "XDNN's create_context failed");
    }
    if (status) {
        free_stream(self);
    } else {
        *made = self;
    }
    return status;
}

static lnr_status *wait_for(void *made) {
    const stream *self = made;
    TRY(XRE(xpu_set_device, self->device));
    return XRE(xpu_wait, self->queue);
}

// XRE's copies belong to no stream, so each waits for the work before it.
static lnr_status *move(void *self, void *to, const void *from, int64_t size, XPUMemcpyKind kind) {
    TRY(wait_for(self));
    return XRE(xpu_memcpy, to, from, (uint64_t)size, kind);
}

static lnr_status *upload(void *self, lnr_memory to, const void *from, int64_t size) {
    return move(self, address_of(to), from, size, XPU_HOST_TO_DEVICE);
}

static lnr_status *download(void *self, void *to, lnr_memory from, int64_t size) {
    return move(self, to, address_of(from), size, XPU_DEVICE_TO_HOST);
}

static lnr_status *copy(void *self, lnr_memory to, lnr_memory from, int64_t size) {
    return move(self, address_of(to), address_of(from), size, XPU_DEVICE_TO_DEVICE);
}

// Steps -------------------------------------------------------------------------------------------

const char *library_refuse(const lnr_task *task, primitive what, lnr_dtype dtype) {
    const char *name;
    step call = {what,
                 {.dtype = dtype},
                 {{.dtype = dtype}},
                 .axis_count = task->inputs[0]->rank == 5 ? 3 : 2};
    return xdnn_call(NULL, &call, &(addresses){0}, &name)
               ? "this XDNN has no such call for the type"
               : NULL;
}

// XDNN has no descriptors, and cannot be asked how much workspace it will take.
lnr_status *library_plan(const lnr_task *task, step *call) {
    (void)task;
    (void)call;
    return NULL;
}

void library_forget(void *made) {
    (void)made;
}

lnr_status *library_run(const lnr_task *task, const step *call, const addresses *at) {
    enum { LACKS_WORKSPACE = 3 };
    static const char *const errors[] = {"an exception",  "no such call",  "",
                                         "INVALID_PARAM", "RUNTIME_ERROR", "NO_ENOUGH_WORKSPACE",
                                         "NOT_IMPLEMENT"};
    const stream *self = task->stream;
    const char *name = "call";
    TRY(XRE(xpu_set_device, self->device));
    int result = xdnn_call(self->context, call, at, &name);
    size_t index = (size_t)result - (size_t)XDNN_THREW;
    return result
               ? lanner->fail(result == LACKS_WORKSPACE ? LNR_OUT_OF_MEMORY : LNR_DEVICE_FAILED,
                              "XDNN's %s gave %s (%d)", name,
                              index < sizeof errors / sizeof *errors ? errors[index] : "an error",
                              result)
               : NULL;
}

static const lnr_plugin plugin = {
    .version = LNR_PLUGIN_VERSION,
    .name = "kunlun",
    .provider = "KunlunExecutionProvider",
    .families = step_kernels,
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
