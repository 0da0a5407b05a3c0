// The drivers' double: memory and copies.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

typedef struct allocation {
    struct allocation *next;
    CUcontext context;
    CUdeviceptr address;
    size_t size;
    char *bytes;
    cl_mem buffer; // Over `bytes`, which PoCL uses in place.
} allocation;

static allocation *on_devices, *pinned;

static allocation *add(allocation **list, size_t size) {
    DOUBLE_REQUIRE(size > 0, "an allocation of no bytes");
    allocation *made = calloc(1, sizeof *made);
    DOUBLE_REQUIRE(made && !posix_memalign((void **)&made->bytes, 256, size), "the host is full");
    memset(made->bytes, 0xff, size); // NaN in every type of float.
    made->size = size;
    made->context = double_context();
    made->next = *list;
    return *list = made;
}

static void discard(allocation **link, CUdeviceptr address) {
    while (*link && (*link)->address != address) {
        link = &(*link)->next;
    }
    allocation *found = *link;
    DOUBLE_REQUIRE(found, "%#llx is freed, but is not allocated", address);
    DOUBLE_REQUIRE(found->context == double_context(), "memory is freed in another context");
    *link = found->next;
    if (found->buffer) {
        found->context->allocated -= found->size;
        clReleaseMemObject(found->buffer);
    }
    free(found->bytes);
    free(found);
}

static allocation *find(allocation *list, CUdeviceptr address, size_t size) {
    while (list && !(address >= list->address && address + size <= list->address + list->size)) {
        list = list->next;
    }
    return list;
}

static allocation *find_on_device(CUdeviceptr address, size_t size) {
    allocation *found = find(on_devices, address, size);
    DOUBLE_REQUIRE(found, "%zu bytes at %#llx lie in no allocation on a device", size, address);
    return found;
}

void *double_memory(const void *address, size_t size) {
    LOCK();
    const allocation *found = find_on_device((CUdeviceptr)address, size);
    DOUBLE_REQUIRE(found->context == double_context(), "memory of another device is used");
    return found->bytes + ((CUdeviceptr)address - found->address);
}

cl_mem find_buffer(CUdeviceptr address, CUcontext context, cl_long *offset) {
    const allocation *found = find_on_device(address, 0);
    DOUBLE_REQUIRE(found->context == context, "memory of another device is used");
    *offset = (cl_long)(address - found->address);
    return found->buffer;
}

// Allocation --------------------------------------------------------------------------------------

DRIVER(MemAlloc_v2)(CUdeviceptr *address, size_t size) {
    // No process has pages here, and no address is given twice.
    static CUdeviceptr next_address = 0xd0ull << 56;
    bool fits = size <= device_memory() - double_context()->allocated;
    BEGIN(fits ? "" : "failed");
    require_no_capture(__func__);
    if (!fits) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    allocation *made = add(&on_devices, size);
    made->buffer =
        clCreateBuffer(open_pocl()->context, CL_MEM_USE_HOST_PTR, size, made->bytes, NULL);
    DOUBLE_REQUIRE(made->buffer, "PoCL has no buffer of %zu bytes", size);
    made->context->allocated += size;
    *address = made->address = next_address;
    next_address += (size / 256 + 2) * 256;
    return CUDA_SUCCESS;
}

DRIVER(MemFree_v2)(CUdeviceptr address) {
    BEGIN("");
    require_no_capture(__func__);
    discard(&on_devices, address);
    return CUDA_SUCCESS;
}

#ifndef DOUBLE_MUSA

DRIVER(MemAllocHost_v2)(void **memory, size_t size) {
    BEGIN("");
    require_no_capture(__func__);
    allocation *made = add(&pinned, size);
    made->address = (CUdeviceptr)made->bytes;
    *memory = made->bytes;
    return CUDA_SUCCESS;
}

DRIVER(MemFreeHost)(void *memory) {
    BEGIN("");
    require_no_capture(__func__);
    discard(&pinned, (CUdeviceptr)memory);
    return CUDA_SUCCESS;
}

#endif

// Copies ------------------------------------------------------------------------------------------

typedef enum place { ON_DEVICE, PINNED, PAGEABLE } place;

typedef struct copy {
    CUdeviceptr to, from;
    place to_place, from_place;
    size_t size;
} copy;

static void *reach(CUdeviceptr address, place where, size_t size) {
    DOUBLE_REQUIRE(where != PINNED || find(pinned, address, size),
                   "pinned memory was freed before its copy was done");
    return where == ON_DEVICE ? double_memory((void *)address, size) : (void *)address;
}

static void run_copy(const void *arguments) {
    const copy *self = arguments;
    DOUBLE_REQUIRE(self->to + self->size <= self->from || self->from + self->size <= self->to,
                   "the two sides of a copy overlap");
    memcpy(reach(self->to, self->to_place, self->size),
           reach(self->from, self->from_place, self->size), self->size);
}

static place place_on_host(const void *address, size_t size) {
    LOCK();
    return find(pinned, (CUdeviceptr)address, size) ? PINNED : PAGEABLE;
}

// The log's note is the kind of the host's memory, and the size.
static CUresult enqueue_copy(const char *function, copy wanted, CUstream stream) {
    LOCK();
    place host = wanted.to_place == ON_DEVICE ? wanted.from_place : wanted.to_place;
    char note[64];
    snprintf(note, sizeof note, "%s %zu", (const char *[]){"device", "pinned", "pageable"}[host],
             wanted.size);
    CUresult injected = double_call(function, note);
    if (!injected) {
        require_stream(stream);
        DOUBLE_REQUIRE(host != PAGEABLE || !is_capturing(stream), "pageable memory in a graph");
        double_enqueue(stream, run_copy, &wanted, sizeof wanted);
    }
    return injected;
}

DRIVER(MemcpyHtoDAsync_v2)(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    copy wanted = {to, (CUdeviceptr)from, ON_DEVICE, place_on_host(from, size), size};
    return enqueue_copy(__func__, wanted, stream);
}

DRIVER(MemcpyDtoHAsync_v2)(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    copy wanted = {(CUdeviceptr)to, from, place_on_host(to, size), ON_DEVICE, size};
    return enqueue_copy(__func__, wanted, stream);
}

DRIVER(MemcpyDtoDAsync_v2)(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return enqueue_copy(__func__, (copy){to, from, ON_DEVICE, ON_DEVICE, size}, stream);
}
