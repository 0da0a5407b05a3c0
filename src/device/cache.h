// A cache of tuning results and compiled kernels, which any number of threads and processes share.
//
// Version 1 of its file, in which every number has 8 bytes and is little-endian:
//
//     "LNRCACHE"  version  (key's size  value's size  key  value)...  checksum  "LNRCACHE"
//
// The checksum is 64-bit FNV-1a over all that is before it. A key starts with the device and its
// driver, so one file can serve several machines, and a stale entry is never found.

#ifndef LNR_DEVICE_CACHE_H
#define LNR_DEVICE_CACHE_H

#include "base/arena.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/map.h"

// Set the path and the lock, and leave the rest zero.
typedef struct lnr_cache {
    const char *path; // NULL keeps it in memory.
    lnr_lock lock;
    lnr_arena arena;
    lnr_map by_key;
    struct lnr_cache_entry *entries;
    _Atomic bool has_news;
    _Atomic(const char *) trouble; // Why the file was last ignored or not written, or NULL.
} lnr_cache;

// Neither fails, since a cache only saves time. Saving keeps what others have added to the file,
// and replaces one that is damaged, but not one that is no cache or is of a later version.
void lnr_cache_load(lnr_cache *cache);
void lnr_cache_save(lnr_cache *cache);

// The part of loading that adds a file's entries. It fails if the file is one to leave alone.
LNR_MUST_USE lnr_status *lnr_cache_merge(lnr_cache *cache, lnr_bytes file);

// Gives NULL for an absent key, and otherwise bytes that last until the cache is released and are
// followed by a zero.
const void *lnr_cache_get(lnr_cache *cache, const char *key, size_t *size);
void lnr_cache_put(lnr_cache *cache, const char *key, lnr_bytes value);

void lnr_cache_release(lnr_cache *cache);

#endif
