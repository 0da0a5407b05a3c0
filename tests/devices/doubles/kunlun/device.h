// What the double of XDNN needs of the double of XRE. Both abort if they are misused.

#ifndef KUNLUN_DOUBLE_DEVICE_H
#define KUNLUN_DOUBLE_DEVICE_H

#include <xpu/runtime.h>

void require(bool condition, const char *fault);

// Whether KUNLUN_DOUBLE_FAILS names the function.
bool is_to_fail(const char *function);

// Notes that the stream has work, so that no copy may be made until it has been waited for.
void enqueue(XPUStream queue);

// Finds bytes of the device's memory on the host. They must all lie in one live buffer.
char *on_host(const void *address, int64_t size);

#endif
