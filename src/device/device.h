// Devices: finding them, their memory, and tensors that live in it. Any thread may call these.

#ifndef LNR_DEVICE_DEVICE_H
#define LNR_DEVICE_DEVICE_H

#include "base/lock.h"
#include "ir/tensor.h"
#include "lanner/backend.h"

// Of every buffer, and of every block that is carved from one.
#define LNR_DEVICE_ALIGNMENT 256

typedef struct lnr_device_block {
    void *buffer;
    int64_t size;
} lnr_device_block;

struct lnr_device {
    const lnr_plugin *plugin; // NULL for the host's two.
    const char *backend;
    char name[48];
    lnr_device_info info;
    char memory[24]; // As text.
    int index;
    int64_t process; // That started its driver.

    lnr_lock lock;        // For the rest.
    void *state, *stream; // Once it is open. The stream is for copies that belong to no run.
    _Atomic bool is_open;
    lnr_device_block *spares; // Of tensors that have been freed, from the oldest.
    int spare_count;
    int64_t spare_size;
};

extern lnr_device lnr_cpu_device, lnr_reference_device;

// NULL for the host, however that is named.
static inline lnr_device *lnr_device_or_host(lnr_device *device) {
    return device && device->plugin ? device : NULL;
}

// Opens the device if it is not open yet. It fails in the child of a `fork`, where drivers hang.
LNR_MUST_USE lnr_status *lnr_device_open(lnr_device *device);

// False in such a child, which must not even free what is on the device.
bool lnr_device_is_usable(const lnr_device *device);

// Consumes `status`, and puts the device's name before its message.
LNR_MUST_USE lnr_status *lnr_device_blame(const lnr_device *device, lnr_status *status);

// The functions below are for a device that is open. `purpose` is for the message: "weights".
LNR_MUST_USE lnr_status *lnr_device_allocate(lnr_device *device, int64_t size, const char *purpose,
                                             void **buffer);
void lnr_device_free(lnr_device *device, void *buffer);

// Copies bytes, or zeros for NULL, and waits until that is done.
LNR_MUST_USE lnr_status *lnr_device_write(lnr_device *device, lnr_memory to, const void *from,
                                          int64_t size);

// Records the kernels that `issue` puts on a stream. Gives NULL if the device cannot, or anything
// fails: what went wrong will show again when the kernels are run.
void *lnr_device_record(const lnr_device *device, void *stream, lnr_status *(*issue)(void *context),
                        void *context);

// Like `lnr_tensor_create_like`, on a device or for NULL on the host.
LNR_MUST_USE lnr_status *lnr_tensor_create_like_on(lnr_device *device, const lnr_view *view,
                                                   lnr_tensor **tensor);

// Copies the elements, but not what they point at, between tensors of one type and shape.
LNR_MUST_USE lnr_status *lnr_tensor_transfer(const lnr_tensor *to, const lnr_tensor *from);

#endif
