// Opens devices, and manages the buffers and tensors on them.

#include "device/device.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/system.h"

// Drivers allocate slowly, and wait for the whole device when they free, so the buffers of freed
// tensors are kept for the next results. A decoder has two for each layer.
enum { MOST_SPARES = 512, MOST_SPARE_BYTES = 256 << 20 };

lnr_status *lnr_device_blame(const lnr_device *device, lnr_status *status) {
    return status ? lnr_status_within(status, "%s", device->name) : NULL;
}

bool lnr_device_is_usable(const lnr_device *device) {
    return device->process == lnr_process_id();
}

static lnr_status *open_alone(lnr_device *device) {
    if (!device->spares && !(device->spares = lnr_allocate(MOST_SPARES * sizeof *device->spares))) {
        return lnr_out_of_memory();
    }
    void *state = device->state;
    LNR_TRY(state ? NULL : device->plugin->open(device->index, &state));
    device->state = state;
    LNR_TRY(device->plugin->create_stream(state, &device->stream));
    device->is_open = true;
    return NULL;
}

lnr_status *lnr_device_open(lnr_device *device) {
    if (!lnr_device_is_usable(device)) {
        return lnr_fail(LNR_DEVICE_FAILED,
                        "%s: its driver was started before this process was forked, and cannot be "
                        "used here: spawn the process instead",
                        device->name);
    }
    if (device->is_open) {
        return NULL;
    }
    lnr_lock_take(&device->lock);
    lnr_status *status = device->is_open ? NULL : open_alone(device);
    lnr_lock_release(&device->lock);
    return lnr_device_blame(device, status);
}

void *lnr_device_record(const lnr_device *device, void *stream, lnr_status *(*issue)(void *context),
                        void *context) {
    const lnr_plugin *plugin = device->plugin;
    if (!plugin->begin_recording) {
        return NULL;
    }
    void *recording = NULL;
    lnr_status *status = plugin->begin_recording(stream), *ended = NULL;
    if (!status) {
        status = issue(context);
        ended = plugin->end_recording(stream, &recording);
        if (status && !ended) {
            plugin->free_recording(stream, recording);
        }
    }
    recording = status || ended ? NULL : recording;
    lnr_status_free(status);
    lnr_status_free(ended);
    return recording;
}

// Buffers -----------------------------------------------------------------------------------------

static void *remove_spare(lnr_device *device, int index) {
    lnr_device_block *spare = &device->spares[index], removed = *spare;
    memmove(spare, spare + 1, (size_t)(--device->spare_count - index) * sizeof *spare);
    device->spare_size -= removed.size;
    return removed.buffer;
}

// Returns whether there were any.
static bool free_spares(lnr_device *device) {
    lnr_lock_take(&device->lock);
    bool had_some = device->spare_count > 0;
    while (device->spare_count > 0) {
        lnr_device_free(device, remove_spare(device, device->spare_count - 1));
    }
    lnr_lock_release(&device->lock);
    return had_some;
}

lnr_status *lnr_device_allocate(lnr_device *device, int64_t size, const char *purpose,
                                void **buffer) {
    void *allocated = NULL;
    size = lnr_max(size, LNR_DEVICE_ALIGNMENT);
    lnr_status *status = device->plugin->allocate(device->state, size, &allocated);
    if (status && free_spares(device)) {
        lnr_status_free(status);
        status = device->plugin->allocate(device->state, size, &allocated);
    }
    if (status) {
        return lnr_status_within(status, "%s cannot give %" PRId64 " bytes for %s", device->name,
                                 size, purpose);
    }
    *buffer = allocated;
    return NULL;
}

void lnr_device_free(lnr_device *device, void *buffer) {
    if (buffer && lnr_device_is_usable(device)) {
        device->plugin->free(device->state, buffer);
    }
}

// Copies ------------------------------------------------------------------------------------------

// Ends a copy that was put on the device's own stream, and gives back the lock.
static lnr_status *finish_copy(lnr_device *device, lnr_status *status) {
    status = status ? status : device->plugin->wait(device->stream);
    lnr_lock_release(&device->lock);
    return lnr_device_blame(device, status);
}

lnr_status *lnr_device_write(lnr_device *device, lnr_memory to, const void *from, int64_t size) {
    if (size == 0) {
        return NULL;
    }
    void *zeros = from ? NULL : lnr_allocate_zeroed((size_t)size, 1);
    if (!from && !zeros) {
        return lnr_out_of_memory();
    }
    lnr_lock_take(&device->lock);
    lnr_status *status =
        finish_copy(device, device->plugin->upload(device->stream, to, from ? from : zeros, size));
    lnr_free(zeros);
    return status;
}

// To the host, or within one device.
static lnr_status *copy_out(const lnr_tensor *to, const lnr_tensor *from, int64_t size) {
    lnr_device *device = from->device;
    lnr_memory source = {from->buffer}, target = {to->buffer};
    lnr_lock_take(&device->lock);
    return finish_copy(
        device, to->device ? device->plugin->copy(device->stream, target, source, size)
                           : device->plugin->download(device->stream, to->view.data, source, size));
}

static lnr_status *copy_through_host(const lnr_tensor *to, const lnr_tensor *from, int64_t size) {
    lnr_tensor *between;
    LNR_TRY(lnr_tensor_create_like(&from->view, &between));
    lnr_status *status = copy_out(between, from, size);
    if (!status) {
        status = lnr_device_write(to->device, (lnr_memory){to->buffer}, between->view.data, size);
    }
    lnr_tensor_free(between);
    return status;
}

lnr_status *lnr_tensor_transfer(const lnr_tensor *to, const lnr_tensor *from) {
    int64_t size = lnr_view_bytes(&from->view);
    if (size == 0 || to == from) {
        return NULL;
    }
    if (!to->device && !from->device) {
        lnr_view_copy(&to->view, &from->view);
        return NULL;
    }
    LNR_TRY(to->device ? lnr_device_open(to->device) : NULL);
    LNR_TRY(from->device ? lnr_device_open(from->device) : NULL);
    if (!from->device) {
        return lnr_device_write(to->device, (lnr_memory){to->buffer}, from->view.data, size);
    }
    return to->device && to->device != from->device ? copy_through_host(to, from, size)
                                                    : copy_out(to, from, size);
}

// Tensors -----------------------------------------------------------------------------------------

// Sizes go up in steps of at most a quarter, so that a tensor that grows slowly finds a spare.
static int64_t buffer_size(const lnr_view *view) {
    int64_t size = lnr_max(lnr_view_bytes(view), LNR_DEVICE_ALIGNMENT);
    return lnr_round_up(size, (int64_t)1 << (61 - __builtin_clzll((uint64_t)size)));
}

static void *take_spare(lnr_device *device, int64_t size) {
    void *buffer = NULL;
    lnr_lock_take(&device->lock);
    for (int i = device->spare_count - 1; !buffer && i >= 0; i--) {
        buffer = device->spares[i].size == size ? remove_spare(device, i) : NULL;
    }
    lnr_lock_release(&device->lock);
    return buffer;
}

static void keep_as_spare(const lnr_tensor *tensor) {
    lnr_device *device = tensor->device;
    lnr_device_block block = {tensor->buffer, buffer_size(&tensor->view)};
    if (block.size > MOST_SPARE_BYTES || !lnr_device_is_usable(device)) {
        lnr_device_free(device, block.buffer);
        return;
    }
    lnr_lock_take(&device->lock);
    while (device->spare_count == MOST_SPARES ||
           device->spare_size + block.size > MOST_SPARE_BYTES) {
        lnr_device_free(device, remove_spare(device, 0));
    }
    device->spares[device->spare_count++] = block;
    device->spare_size += block.size;
    lnr_lock_release(&device->lock);
}

lnr_status *lnr_tensor_create_like_on(lnr_device *device, const lnr_view *view,
                                      lnr_tensor **tensor) {
    if (!lnr_device_or_host(device)) {
        return lnr_tensor_create_like(view, tensor);
    }
    if (lnr_dtype_in(view->dtype, LNR_INDIRECT)) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "a %s can only be on the host, and not on %s",
                        lnr_dtype_name(view->dtype), device->name);
    }
    LNR_TRY(lnr_device_open(device));
    lnr_tensor made;
    LNR_TRY(lnr_tensor_describe(&made, view->dtype, view->rank, view->shape));
    int64_t size = buffer_size(view);
    made.buffer = take_spare(device, size);
    LNR_TRY(made.buffer ? NULL : lnr_device_allocate(device, size, "a tensor", &made.buffer));
    made.device = device;
    made.release_buffer = keep_as_spare;
    return lnr_tensor_publish(&made, tensor);
}
