// Makes targets, and stores their weights.

#include "device/target.h"

#include <string.h>

#include "base/memory.h"

// Small weights share buffers, which grow with the model up to this size.
enum { SMALLEST_CHUNK = 64 << 10, LARGEST_CHUNK = 4 << 20 };

typedef struct lnr_chunk {
    void *buffer;
    struct lnr_chunk *next;
} chunk;

bool lnr_setting_add(const lnr_setting **list, lnr_arena *arena, const char *key,
                     const char *value) {
    lnr_setting setting = {lnr_arena_string(arena, key, strlen(key)),
                           lnr_arena_string(arena, value, strlen(value)), *list};
    const lnr_setting *added = lnr_arena_copy(arena, &setting, 1, sizeof setting);
    *list = arena->exhausted ? *list : added;
    return !arena->exhausted;
}

// Gives NULL for an empty value too.
static const char *find(const lnr_setting *list, const char *key) {
    while (list && strcmp(list->key, key) != 0) {
        list = list->next;
    }
    return list && list->value[0] ? list->value : NULL;
}

static bool is_on(const lnr_setting *list, const char *key) {
    const char *value = find(list, key);
    return value && strcmp(value, "on") == 0;
}

const char *lnr_target_setting(const lnr_target *target, const char *key) {
    return find(target->settings, key);
}

// In order, because they are part of the keys of tuning results.
static void add_setting(lnr_target *target, const char *key, const char *value) {
    const lnr_setting **place = &target->settings;
    while (*place && strcmp((*place)->key, key) < 0) {
        place = (const lnr_setting **)&(*place)->next;
    }
    if (!*place || strcmp((*place)->key, key) != 0) {
        lnr_setting_add(place, &target->arena, key, value);
    }
}

static const char *copy_option(lnr_target *target, const lnr_setting *options, const char *key) {
    const char *value = find(options, key);
    return value ? lnr_arena_string(&target->arena, value, strlen(value)) : NULL;
}

lnr_status *lnr_target_create(lnr_device *device, const lnr_setting *options, const char *threads,
                              lnr_target **created) {
    LNR_TRY(lnr_device_open(device));
    lnr_target *target = lnr_allocate_zeroed(1, sizeof *target);
    if (!target) {
        return lnr_out_of_memory();
    }
    target->device = device;
    target->tunes = is_on(options, "tune");
    target->is_testing = is_on(options, "device.testing");
    target->algorithm = copy_option(target, options, "algorithm");
    target->cache = (lnr_cache){copy_option(target, options, "cache"), LNR_UNLOCKED};
    add_setting(target, "threads", threads);
    for (; options; options = options->next) {
        if (strncmp(options->key, "device.", strlen("device.")) == 0) {
            add_setting(target, options->key + strlen("device."), options->value);
        }
    }
    if (target->arena.exhausted) {
        lnr_target_free(target);
        return lnr_out_of_memory();
    }
    lnr_cache_load(&target->cache);
    *created = target;
    return NULL;
}

void lnr_target_free(lnr_target *target) {
    if (target) {
        for (const chunk *each = target->chunks; each; each = each->next) {
            lnr_device_free(target->device, each->buffer);
        }
        lnr_cache_release(&target->cache);
        lnr_arena_release(&target->arena);
        lnr_free(target);
    }
}

static lnr_status *add_chunk(lnr_target *target, int64_t size, lnr_memory *memory) {
    chunk *added = lnr_arena_copy(&target->arena, &(chunk){NULL, target->chunks}, 1, sizeof *added);
    if (!added) {
        return lnr_out_of_memory();
    }
    target->chunks = added;
    LNR_TRY(lnr_device_allocate(target->device, size, "weights", &added->buffer));
    *memory = (lnr_memory){added->buffer};
    return NULL;
}

static lnr_status *find_room(lnr_target *target, int64_t size, lnr_memory *memory) {
    int64_t chunk_size = lnr_clamp(target->stored, SMALLEST_CHUNK, LARGEST_CHUNK);
    if (size > target->room_size) {
        if (size > chunk_size / 4) {
            return add_chunk(target, size, memory);
        }
        LNR_TRY(add_chunk(target, chunk_size, &target->room));
        target->room_size = chunk_size;
    }
    *memory = target->room;
    target->room.offset += size;
    target->room_size -= size;
    return NULL;
}

lnr_status *lnr_target_store(lnr_target *target, const void *bytes, int64_t size,
                             lnr_memory *memory) {
    int64_t rounded = lnr_round_up(lnr_max(size, 1), LNR_DEVICE_ALIGNMENT);
    LNR_TRY(find_room(target, rounded, memory));
    target->stored += rounded;
    return lnr_device_write(target->device, *memory, bytes, size);
}
