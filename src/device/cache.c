// Reads, merges and writes cache files.

#include "device/cache.h"

#include <string.h>

#include "base/text.h"

#define MARK "LNRCACHE"

// The sizes of the mark and of a number are both a word.
enum { VERSION = 1, WORD = 8, FRAME = 4 * WORD };

typedef struct lnr_cache_entry {
    lnr_string key, value;
    struct lnr_cache_entry *next;
} entry;

static uint64_t checksum(const uint8_t *bytes, size_t size) {
    uint64_t sum = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++) {
        sum = (sum ^ bytes[i]) * 0x100000001b3;
    }
    return sum;
}

static uint64_t number_at(const uint8_t *bytes) {
    uint64_t number = 0;
    for (int i = WORD - 1; i >= 0; i--) {
        number = number << 8 | bytes[i];
    }
    return number;
}

static void append_number(lnr_text *text, uint64_t number) {
    for (int i = 0; i < WORD; i++) {
        lnr_text_append_raw(text, (const char *)&(uint8_t){(uint8_t)(number >> 8 * i)}, 1);
    }
}

static lnr_string keep(lnr_cache *cache, lnr_bytes bytes) {
    return (lnr_string){lnr_arena_string(&cache->arena, (const char *)bytes.data, bytes.size),
                        bytes.size};
}

static void add(lnr_cache *cache, lnr_bytes key, lnr_bytes value, bool replaces) {
    entry *known = lnr_map_get(&cache->by_key, key.data, key.size);
    if (known) {
        lnr_string kept = replaces ? keep(cache, value) : known->value;
        known->value = kept.data ? kept : known->value;
        return;
    }
    entry fresh = {keep(cache, key), keep(cache, value), cache->entries};
    entry *added = lnr_arena_copy(&cache->arena, &fresh, 1, sizeof fresh);
    if (!cache->arena.exhausted && lnr_map_put(&cache->by_key, fresh.key.data, key.size, added)) {
        cache->entries = added;
    }
}

// Reading -----------------------------------------------------------------------------------------

static void add_entries(lnr_cache *cache, const uint8_t *next, const uint8_t *end) {
    while (end - next >= (ptrdiff_t)2 * WORD) {
        uint64_t key_size = number_at(next), value_size = number_at(next + WORD);
        const uint8_t *key = next + (size_t)2 * WORD;
        if (key_size > (size_t)(end - key) || value_size > (size_t)(end - key) - key_size) {
            return;
        }
        add(cache, (lnr_bytes){key, key_size}, (lnr_bytes){key + key_size, value_size}, false);
        next = key + key_size + value_size;
    }
}

// Either mark shows that a damaged file was ours.
lnr_status *lnr_cache_merge(lnr_cache *cache, lnr_bytes file) {
    if (file.size == 0) {
        return NULL;
    }
    bool starts_well = memcmp(file.data, MARK, file.size < WORD ? file.size : WORD) == 0;
    bool ends_well = file.size >= FRAME && memcmp(file.data + file.size - WORD, MARK, WORD) == 0;
    if (!starts_well && !ends_well) {
        return lnr_fail(LNR_INVALID_FILE, "%s is not a cache of Lanner's, so it is left alone",
                        cache->path);
    }
    size_t summed = file.size - (size_t)2 * WORD;
    if (!ends_well || number_at(file.data + summed) != checksum(file.data, summed)) {
        return NULL;
    }
    if (number_at(file.data + WORD) != VERSION) {
        return lnr_fail(LNR_UNSUPPORTED, "%s is the cache of a later Lanner, so it is left alone",
                        cache->path);
    }
    add_entries(cache, file.data + (size_t)2 * WORD, file.data + summed);
    return NULL;
}

static lnr_status *read_file(lnr_cache *cache) {
    lnr_bytes file = {0};
    lnr_status *status = lnr_file_map(cache->path, &file);
    if (status && lnr_status_code(status) == LNR_NO_SUCH_FILE) {
        lnr_status_free(status);
        return NULL;
    }
    LNR_TRY(status);
    status = lnr_cache_merge(cache, file);
    lnr_file_unmap(file);
    return status;
}

static void note_trouble(lnr_cache *cache, lnr_status *status) {
    const char *message = status ? lnr_status_message(status) : NULL;
    if (!message || !cache->trouble || strcmp(message, cache->trouble) != 0) {
        cache->trouble = message ? lnr_arena_string(&cache->arena, message, strlen(message)) : NULL;
    }
    lnr_status_free(status);
}

void lnr_cache_load(lnr_cache *cache) {
    if (cache->path) {
        lnr_status *status = read_file(cache);
        note_trouble(cache, status ? status : lnr_file_check_folder(cache->path));
    }
}

// Writing -----------------------------------------------------------------------------------------

static lnr_status *write_file(const lnr_cache *cache) {
    lnr_text file = {0};
    lnr_text_append_raw(&file, MARK, WORD);
    append_number(&file, VERSION);
    for (const entry *each = cache->entries; each; each = each->next) {
        append_number(&file, each->key.size);
        append_number(&file, each->value.size);
        lnr_text_append_raw(&file, each->key.data, each->key.size);
        lnr_text_append_raw(&file, each->value.data, each->value.size);
    }
    append_number(&file, checksum((const uint8_t *)file.characters, file.length));
    lnr_text_append_raw(&file, MARK, WORD);
    lnr_bytes content = {(const uint8_t *)file.characters, file.length};
    lnr_status *status = file.exhausted || cache->arena.exhausted
                             ? lnr_out_of_memory()
                             : lnr_file_write(cache->path, &content, 1);
    lnr_text_release(&file);
    return status;
}

void lnr_cache_save(lnr_cache *cache) {
    if (!cache->path || !cache->has_news) {
        return;
    }
    lnr_lock_take(&cache->lock);
    cache->has_news = false;
    int turn = lnr_file_begin_turn(cache->path);
    lnr_status *status = read_file(cache);
    note_trouble(cache, status ? status : write_file(cache));
    lnr_file_end_turn(turn);
    lnr_lock_release(&cache->lock);
}

// Entries -----------------------------------------------------------------------------------------

const void *lnr_cache_get(lnr_cache *cache, const char *key, size_t *size) {
    lnr_lock_take(&cache->lock);
    const entry *found = lnr_map_get(&cache->by_key, key, strlen(key));
    lnr_string value = found ? found->value : (lnr_string){0};
    lnr_lock_release(&cache->lock);
    *size = value.size;
    return value.data;
}

void lnr_cache_put(lnr_cache *cache, const char *key, lnr_bytes value) {
    lnr_lock_take(&cache->lock);
    add(cache, (lnr_bytes){(const uint8_t *)key, strlen(key)}, value, true);
    cache->has_news = true;
    lnr_lock_release(&cache->lock);
}

void lnr_cache_release(lnr_cache *cache) {
    lnr_map_release(&cache->by_key);
    lnr_arena_release(&cache->arena);
}
