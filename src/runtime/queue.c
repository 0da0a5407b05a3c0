// Sizes a context's memory on its device, and stages the copies to and from it.

#include "runtime/queue.h"

#include <string.h>

#include "base/memory.h"

lnr_status *lnr_queue_open(lnr_queue *queue) {
    lnr_device *device = queue->device;
    LNR_TRY(lnr_device_open(device));
    if (!queue->has_stream) {
        LNR_TRY(
            lnr_device_blame(device, device->plugin->create_stream(device->state, &queue->stream)));
        queue->has_stream = true;
    }
    return NULL;
}

static void free_staging(lnr_queue *queue) {
    const lnr_device *device = queue->device;
    if (!device->plugin->free_pinned) {
        lnr_block_free(queue->staging, (size_t)queue->staging_size);
    } else if (queue->staging) {
        device->plugin->free_pinned(device->state, queue->staging);
    }
    queue->staging = NULL;
    queue->staging_size = 0;
}

static void free_arena(lnr_queue *queue) {
    lnr_device_free(queue->device, queue->arena.buffer);
    queue->arena = (lnr_device_block){0};
}

void lnr_queue_shrink(lnr_queue *queue) {
    free_staging(queue);
    free_arena(queue);
}

void lnr_queue_release(lnr_queue *queue) {
    if (queue->has_stream) {
        lnr_queue_shrink(queue);
        queue->device->plugin->free_stream(queue->stream);
    }
}

lnr_status *lnr_queue_settle(lnr_queue *queue) {
    int count = queue->arrival_count;
    bool was_busy = queue->is_busy;
    queue->arrival_count = 0;
    queue->staged = 0;
    queue->is_busy = false;
    if (was_busy) {
        LNR_TRY(lnr_device_blame(queue->device, queue->device->plugin->wait(queue->stream)));
    }
    for (const lnr_arrival *each = queue->arrivals; each < queue->arrivals + count; each++) {
        memcpy(each->to, each->from, (size_t)each->size);
    }
    return NULL;
}

void lnr_queue_abandon(lnr_queue *queue) {
    queue->arrival_count = 0;
    lnr_status_free(lnr_queue_settle(queue));
}

// Memory ------------------------------------------------------------------------------------------

// Shapes that keep growing must not move the arena on every call, but memory may be short.
static lnr_status *allocate_arena(const lnr_queue *queue, int64_t roomy, lnr_device_block *arena) {
    int64_t needed = queue->planner.peak;
    *arena = (lnr_device_block){NULL, lnr_max(lnr_max(needed, roomy), LNR_DEVICE_ALIGNMENT)};
    lnr_status *status =
        lnr_device_allocate(queue->device, arena->size, "these inputs' values", &arena->buffer);
    if (status && roomy > needed) {
        lnr_status_free(status);
        arena->size = needed;
        return lnr_device_allocate(queue->device, needed, "these inputs' values", &arena->buffer);
    }
    return status;
}

lnr_status *lnr_queue_reserve(lnr_queue *queue, bool keep) {
    if (queue->arena.buffer && queue->planner.peak <= queue->arena.size) {
        return NULL;
    }
    int64_t roomy = queue->arena.size + queue->arena.size / 2;
    if (!keep) {
        free_arena(queue);
    }
    lnr_device_block larger;
    LNR_TRY(allocate_arena(queue, roomy, &larger));
    lnr_status *status = NULL;
    if (queue->arena.buffer) {
        status = lnr_queue_copy(queue, (lnr_memory){larger.buffer},
                                (lnr_memory){queue->arena.buffer}, queue->arena.size);
        status = status ? status : lnr_queue_settle(queue);
        lnr_queue_abandon(queue);
    }
    free_arena(queue);
    queue->arena = larger;
    return status;
}

// The new memory has room for what has been staged so far too, so that the next run fits.
static lnr_status *grow_staging(lnr_queue *queue, int64_t needed) {
    const lnr_device *device = queue->device;
    int64_t staged = queue->staged, size = needed + needed / 2;
    LNR_TRY(lnr_queue_settle(queue));
    free_staging(queue);
    void *memory = NULL;
    if (device->plugin->allocate_pinned) {
        LNR_TRY(lnr_device_blame(device,
                                 device->plugin->allocate_pinned(device->state, size, &memory)));
    } else if (!(memory = lnr_block_allocate((size_t)size))) {
        return lnr_out_of_memory();
    }
    queue->staging = memory;
    queue->staging_size = size;
    queue->staged = staged;
    return NULL;
}

static lnr_status *stage(lnr_queue *queue, int64_t size, void **place) {
    int64_t end = queue->staged + lnr_round_up(size, LNR_ALIGNMENT);
    LNR_TRY(end > queue->staging_size ? grow_staging(queue, end) : NULL);
    *place = queue->staging + queue->staged;
    queue->staged = end;
    queue->is_busy = true;
    return NULL;
}

// Copies ------------------------------------------------------------------------------------------

lnr_status *lnr_queue_upload(lnr_queue *queue, lnr_memory to, const void *from, int64_t size) {
    void *staged;
    LNR_TRY(stage(queue, size, &staged));
    memcpy(staged, from, (size_t)size);
    return lnr_device_blame(queue->device,
                            queue->device->plugin->upload(queue->stream, to, staged, size));
}

lnr_status *lnr_queue_poison(lnr_queue *queue) {
    enum { POISON = 0x7b };
    int64_t size = queue->arena.size;
    void *staged;
    LNR_TRY(stage(queue, size, &staged));
    memset(staged, POISON, (size_t)size);
    lnr_memory arena = {queue->arena.buffer};
    return lnr_device_blame(queue->device,
                            queue->device->plugin->upload(queue->stream, arena, staged, size));
}

lnr_status *lnr_queue_download(lnr_queue *queue, void *to, lnr_memory from, int64_t size) {
    void *staged;
    LNR_TRY(stage(queue, size, &staged));
    queue->arrivals[queue->arrival_count++] = (lnr_arrival){to, staged, size};
    return lnr_device_blame(queue->device,
                            queue->device->plugin->download(queue->stream, staged, from, size));
}

lnr_status *lnr_queue_copy(lnr_queue *queue, lnr_memory to, lnr_memory from, int64_t size) {
    queue->is_busy = true;
    return lnr_device_blame(queue->device,
                            queue->device->plugin->copy(queue->stream, to, from, size));
}
