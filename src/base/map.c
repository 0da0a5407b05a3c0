// Open addressing with linear probing, at most half full.

#include "base/map.h"

#include <string.h>

#include "base/memory.h"

typedef struct lnr_map_entry {
    const void *key; // NULL in a free slot.
    size_t size;
    uint64_t hash;
    void *value;
} entry;

static uint64_t mix(uint64_t hash, uint64_t word) {
    // Both halves of the product, so that no change to a word has an effect that is known without
    // the seed. The factor is 2^64 over the golden ratio.
    __extension__ unsigned __int128 product =
        (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t lnr_hash(uint64_t seed, const void *bytes, size_t size) {
    const unsigned char *next = bytes;
    uint64_t hash = mix(seed, size);
    for (; size >= 8; size -= 8, next += 8) {
        uint64_t word;
        memcpy(&word, next, 8);
        hash = mix(hash, word);
    }
    uint64_t tail = 0;
    for (size_t i = 0; i < size; i++) {
        tail = tail << 8 | next[i];
    }
    return mix(mix(hash, tail), 0);
}

uint64_t lnr_hash_key(const void *bytes, size_t size) {
    static const char somewhere; // The system puts it at random.
    return lnr_hash((uintptr_t)&somewhere, bytes, size);
}

// The key's slot, or the free one where it would go.
static entry *find(const lnr_map *map, const void *key, size_t size, uint64_t hash) {
    for (uint64_t probe = hash;; probe++) {
        entry *slot = &map->entries[probe & (map->capacity - 1)];
        if (!slot->key ||
            (slot->hash == hash && slot->size == size && memcmp(slot->key, key, size) == 0)) {
            return slot;
        }
    }
}

static bool grow(lnr_map *map) {
    lnr_map larger = {.capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count};
    larger.entries = lnr_allocate_zeroed(larger.capacity, sizeof(entry));
    if (!larger.entries) {
        return false;
    }
    for (size_t i = 0; i < map->capacity; i++) {
        entry old = map->entries[i];
        if (old.key) {
            *find(&larger, old.key, old.size, old.hash) = old;
        }
    }
    lnr_free(map->entries);
    *map = larger;
    return true;
}

void *lnr_map_get(const lnr_map *map, const void *key, size_t size) {
    return map->count ? find(map, key, size, lnr_hash_key(key, size))->value : NULL;
}

bool lnr_map_put(lnr_map *map, const void *key, size_t size, void *value) {
    if (2 * map->count >= map->capacity && !grow(map)) {
        return false;
    }
    uint64_t hash = lnr_hash_key(key, size);
    entry *slot = find(map, key, size, hash);
    map->count += !slot->key;
    *slot = (entry){key, size, hash, value};
    return true;
}

void lnr_map_release(lnr_map *map) {
    lnr_free(map->entries);
    *map = (lnr_map){0};
}
