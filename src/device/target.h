// A target: one session's hold on a device, with its settings, its weights and its cache.

#ifndef LNR_DEVICE_TARGET_H
#define LNR_DEVICE_TARGET_H

#include "device/cache.h"
#include "device/device.h"

// A list of options whose values are text. The first with a key is the one that counts.
typedef struct lnr_setting {
    const char *key, *value;
    const struct lnr_setting *next;
} lnr_setting;

// Puts a copy at the front of a list. Returns false when memory has run out.
bool lnr_setting_add(const lnr_setting **list, lnr_arena *arena, const char *key,
                     const char *value);

typedef struct lnr_target {
    lnr_device *device;
    lnr_arena arena;
    const lnr_setting *settings; // For the back end, sorted, and without "device." in their keys.
    const char *algorithm;       // That every kernel is to use if it can, or NULL.
    bool tunes, is_testing;
    lnr_cache cache;

    struct lnr_chunk *chunks; // The buffers that hold the weights.
    lnr_memory room;          // What is left of the one that small weights go into,
    int64_t room_size;        // and its size.
    int64_t stored;           // In bytes.
} lnr_target;

// Opens the device, given the session's options.
LNR_MUST_USE lnr_status *lnr_target_create(lnr_device *device, const lnr_setting *options,
                                           const char *threads, lnr_target **target);
void lnr_target_free(lnr_target *target);

// Gives NULL for a setting that the back end was not given.
const char *lnr_target_setting(const lnr_target *target, const char *key);

// While the session is loading: puts a weight on the device.
LNR_MUST_USE lnr_status *lnr_target_store(lnr_target *target, const void *bytes, int64_t size,
                                          lnr_memory *memory);

#endif
