// A double of XRE, with one device. Its addresses cannot be followed on the host, and it holds its
// caller to setting the device on each thread and to waiting before a copy.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "device.h"

namespace {

constexpr int only_id = 3; // Not its position in the list.
constexpr uintptr_t tag = uintptr_t{1} << 55;

std::mutex lock;
std::map<uintptr_t, uint64_t> buffers;
thread_local int current = -1;
thread_local XPUStream unfinished;

} // namespace

#define ENTER()                                                                                    \
    require(current == only_id, "the device is not set on this thread");                           \
    if (is_to_fail(__func__)) {                                                                    \
        return XPUERR_INVALID_PARAM;                                                               \
    }

void require(bool condition, const char *fault) {
    if (!condition) {
        fprintf(stderr, "Kunlun's double: %s\n", fault);
        abort();
    }
}

bool is_to_fail(const char *function) {
    const char *named = getenv("KUNLUN_DOUBLE_FAILS");
    return named && strcmp(named, function) == 0;
}

void enqueue(XPUStream queue) {
    require(current == only_id && queue, "a call has no device or no stream");
    unfinished = queue;
}

char *on_host(const void *address, int64_t size) {
    std::lock_guard<std::mutex> held(lock);
    auto start = reinterpret_cast<uintptr_t>(address);
    auto after = buffers.upper_bound(start);
    require(size > 0 && after != buffers.begin(), "a tensor is empty, or not on the device");
    auto [base, length] = *--after;
    require(start + size <= base + length, "a tensor runs past the end of its buffer");
    return reinterpret_cast<char *>(start ^ tag);
}

const char *xpu_strerror(int code) {
    return code == XPUERR_NOMEM ? "no room" : "the double's error";
}

const char *xpu_device_model_str(int) {
    return "A test double";
}

int xpu_get_runtime_version(uint32_t *first, uint32_t *second) {
    *first = *second = 0;
    return 0;
}

int xpu_device_count(int *count) {
    *count = 1;
    return is_to_fail(__func__) ? XPUERR_NODEV : 0;
}

int xpu_device_list(int *ids) {
    *ids = only_id;
    return 0;
}

int xpu_device_get_attr(uint64_t *value, XPUDeviceAttr, int id) {
    *value = 0;
    return id == only_id ? 0 : XPUERR_INVALID_PARAM;
}

int xpu_set_device(int id) {
    current = id;
    return id == only_id && !is_to_fail(__func__) ? 0 : XPUERR_INVALID_PARAM;
}

int xpu_malloc(void **address, uint64_t size, XPUMemoryKind) {
    ENTER();
    void *memory = malloc(size);
    std::lock_guard<std::mutex> held(lock);
    *address = reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(memory) ^ tag);
    buffers[reinterpret_cast<uintptr_t>(*address)] = size;
    return memory ? 0 : XPUERR_NOMEM;
}

int xpu_free(void *address) {
    ENTER();
    free(on_host(address, 1));
    std::lock_guard<std::mutex> held(lock);
    require(buffers.erase(reinterpret_cast<uintptr_t>(address)), "that is no buffer");
    return 0;
}

int xpu_memcpy(void *to, const void *from, uint64_t size, XPUMemcpyKind direction) {
    ENTER();
    require(!unfinished, "a copy does not wait for the stream");
    memmove(direction == XPU_DEVICE_TO_HOST ? to : on_host(to, size),
            direction == XPU_HOST_TO_DEVICE ? from : on_host(from, size), size);
    return 0;
}

int xpu_stream_create(XPUStream *made) {
    ENTER();
    *made = new char;
    return 0;
}

int xpu_stream_destroy(XPUStream queue) {
    ENTER();
    delete static_cast<char *>(queue);
    return 0;
}

int xpu_wait(XPUStream queue) {
    ENTER();
    unfinished = queue == unfinished ? nullptr : unfinished;
    return 0;
}
