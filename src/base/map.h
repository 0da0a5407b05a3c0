// A hash table from byte strings to pointers.

#ifndef LNR_BASE_MAP_H
#define LNR_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// All zeros is an empty map. It borrows its keys, which must outlive it.
typedef struct lnr_map {
    struct lnr_map_entry *entries;
    size_t capacity;
    size_t count;
} lnr_map;

// Gives NULL for an absent key.
void *lnr_map_get(const lnr_map *map, const void *key, size_t size);

// Adds the key, or replaces its value. Returns false when memory has run out.
bool lnr_map_put(lnr_map *map, const void *key, size_t size, void *value);

void lnr_map_release(lnr_map *map);

// Mixes `size` bytes into a hash that starts from `seed`.
uint64_t lnr_hash(uint64_t seed, const void *bytes, size_t size);

// For a table whose keys come from a file. It differs from process to process, so that no file can
// be made whose keys all collide.
uint64_t lnr_hash_key(const void *bytes, size_t size);

#endif
