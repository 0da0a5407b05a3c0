// A queue: one context's stream and memory on its program's device.

#ifndef LNR_RUNTIME_QUEUE_H
#define LNR_RUNTIME_QUEUE_H

#include "device/device.h"
#include "runtime/planner.h"

// A download whose elements are still to be taken out of the staging memory.
typedef struct lnr_arrival {
    void *to;
    const void *from;
    int64_t size;
} lnr_arrival;

// Set the device, and room for the planner's gaps and for the arrivals, and leave the rest zero.
typedef struct lnr_queue {
    lnr_device *device;
    lnr_planner planner;
    lnr_arrival *arrivals;
    int arrival_count;

    void *stream;
    bool has_stream;
    bool is_busy;       // It has been given work since it was last waited for.
    bool cannot_record; // It has failed to.

    lnr_device_block arena;

    // The host's side of every copy, so that nothing waits for one and no caller's page is pinned.
    char *staging;
    int64_t staging_size, staged;
} lnr_queue;

// Whether it has been opened, and by this process.
static inline bool lnr_queue_is_live(const lnr_queue *queue) {
    return queue->has_stream && lnr_device_is_usable(queue->device);
}

// Before each run.
LNR_MUST_USE lnr_status *lnr_queue_open(lnr_queue *queue);
void lnr_queue_release(lnr_queue *queue);

// Makes the arena as large as the plan needs. With `keep`, values in it keep their elements.
LNR_MUST_USE lnr_status *lnr_queue_reserve(lnr_queue *queue, bool keep);

// Frees the arena and the staging memory of a queue that is not busy.
void lnr_queue_shrink(lnr_queue *queue);

// `from` may be reused as soon as the first returns. The second writes `to` when the queue settles.
LNR_MUST_USE lnr_status *lnr_queue_upload(lnr_queue *queue, lnr_memory to, const void *from,
                                          int64_t size);
LNR_MUST_USE lnr_status *lnr_queue_download(lnr_queue *queue, void *to, lnr_memory from,
                                            int64_t size);
LNR_MUST_USE lnr_status *lnr_queue_copy(lnr_queue *queue, lnr_memory to, lnr_memory from,
                                        int64_t size);

// For tests: fills the arena with huge numbers, so that an element which no kernel writes shows.
LNR_MUST_USE lnr_status *lnr_queue_poison(lnr_queue *queue);

// Waits for all the work so far, and completes the downloads.
LNR_MUST_USE lnr_status *lnr_queue_settle(lnr_queue *queue);

// After a failure: waits for the work, and forgets the downloads.
void lnr_queue_abandon(lnr_queue *queue);

#endif
