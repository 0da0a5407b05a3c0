// Finds a program by its source and then its variants, and a function in it by name. A decoder asks
// for every kernel on every token, so that takes only three look-ups once the program exists.

#include "backends/gpu/programs.h"

#include <inttypes.h>
#include <string.h>

#include "backends/gpu/source.h"
#include "base/arena.h"
#include "base/lock.h"
#include "base/map.h"
#include "base/memory.h"

typedef struct program {
    lnr_lock lock;      // Its own, so that compiling it holds up nobody who wants another.
    void *compiled;     // NULL until a compile succeeds.
    char cache_key[48]; // Empty if there is nothing to save.
    lnr_map functions;  // By name.
    lnr_arena names;
} program;

typedef struct lnr_gpu_programs {
    lnr_lock lock;
    lnr_map sources; // Each is a map from variants to programs.
    lnr_arena arena;
} lnr_gpu_programs;

lnr_status *lnr_gpu_start(lnr_gpu *gpu) {
    gpu->programs = lnr_allocate_zeroed(1, sizeof *gpu->programs);
    if (!gpu->programs) {
        return lnr_out_of_memory();
    }
    gpu->programs->lock = (lnr_lock)LNR_UNLOCKED;
    return NULL;
}

// The table ---------------------------------------------------------------------------------------

static void *get(const lnr_map *map, const char *key) {
    return lnr_map_get(map, key, strlen(key));
}

// Gives `value`, or NULL if that is NULL or memory runs out.
static void *put(lnr_map *map, lnr_arena *arena, const char *key, void *value) {
    size_t length = strlen(key);
    const char *copy = value ? lnr_arena_string(arena, key, length) : NULL;
    return copy && lnr_map_put(map, copy, length, value) ? value : NULL;
}

static program *find_or_add(lnr_gpu_programs *all, const lnr_gpu_recipe *recipe) {
    lnr_arena *arena = &all->arena;
    lnr_map *variants = get(&all->sources, recipe->source);
    if (!variants) {
        variants = put(&all->sources, arena, recipe->source, LNR_ARENA_NEW(arena, lnr_map, 1));
    }
    program *found = variants ? get(variants, recipe->variants) : NULL;
    if (variants && !found) {
        found = put(variants, arena, recipe->variants, LNR_ARENA_NEW(arena, program, 1));
        if (found) {
            found->lock = (lnr_lock)LNR_UNLOCKED;
        }
    }
    return found;
}

// Compiling and caching ---------------------------------------------------------------------------

static const void *recall(const lnr_task *task, const program *self, size_t *size) {
    return task->engine->caches(task) ? task->engine->recall(task, self->cache_key, size) : NULL;
}

static void remember(const lnr_task *task, program *self) {
    if (!task->engine->caches(task)) {
        return;
    }
    lnr_gpu *gpu = lnr_gpu_of(task);
    size_t size;
    void *bytes = gpu->api->save(gpu, self->compiled, &size);
    if (bytes) {
        task->engine->remember(task, self->cache_key, bytes, size);
    } else {
        self->cache_key[0] = '\0'; // So as not to ask the driver again at every resize.
    }
    lnr_free(bytes);
}

static lnr_status *load_or_compile(const lnr_task *task, program *self, const lnr_text *text) {
    lnr_gpu *gpu = lnr_gpu_of(task);
    lnr_phrase key = {0};
    lnr_phrase_append(&key, "program-%zx-%016" PRIx64, text->length,
                      lnr_hash(0, text->characters, text->length));
    memcpy(self->cache_key, key.text, sizeof self->cache_key);

    size_t size;
    const void *bytes = recall(task, self, &size);
    self->compiled = bytes ? gpu->api->load(gpu, bytes, size) : NULL;
    if (self->compiled) {
        return NULL;
    }
    void *compiled;
    LNR_TRY(gpu->api->compile(gpu, text->characters, &compiled));
    self->compiled = compiled;
    remember(task, self);
    return NULL;
}

static lnr_status *build(const lnr_task *task, program *self, const lnr_gpu_recipe *recipe) {
    lnr_gpu *gpu = lnr_gpu_of(task);
    if (recipe->is_file && gpu->api->load_built_in) {
        self->compiled = gpu->api->load_built_in(gpu, recipe->source, recipe->variants);
        if (self->compiled) {
            return NULL;
        }
    }
    lnr_phrase inclusion = {0};
    if (recipe->is_file) {
        lnr_phrase_append(&inclusion, "#include \"%s.cl\"", recipe->source);
    }
    lnr_text text = {0};
    lnr_status *status = lnr_gpu_assemble(gpu->api->prelude, recipe->variants,
                                          recipe->is_file ? inclusion.text : recipe->source, &text);
    if (!status) {
        status = load_or_compile(task, self, &text);
    }
    lnr_text_release(&text);
    return status;
}

// With the program's lock held.
static lnr_status *find_in(const lnr_task *task, program *self, const lnr_gpu_recipe *recipe,
                           const char *name, void **function) {
    size_t size;
    if (!self->compiled) {
        LNR_TRY(build(task, self, recipe));
    } else if (self->cache_key[0] && !recall(task, self, &size)) {
        remember(task, self); // It was compiled for a session with another cache, or none.
    }
    *function = get(&self->functions, name);
    if (*function) {
        return NULL;
    }
    lnr_gpu *gpu = lnr_gpu_of(task);
    LNR_TRY(gpu->api->find_function(gpu, self->compiled, name, function));
    return put(&self->functions, &self->names, name, *function) ? NULL : lnr_out_of_memory();
}

lnr_status *lnr_gpu_find_function(const lnr_task *task, const lnr_gpu_recipe *recipe,
                                  const char *name, void **function) {
    lnr_gpu_programs *all = lnr_gpu_of(task)->programs;
    lnr_lock_take(&all->lock);
    program *found = find_or_add(all, recipe);
    lnr_lock_release(&all->lock);
    if (!found) {
        return lnr_out_of_memory();
    }
    lnr_lock_take(&found->lock);
    lnr_status *status = find_in(task, found, recipe, name, function);
    lnr_lock_release(&found->lock);
    if (status && recipe->is_file) {
        return lnr_status_within(status, "kernel %s of %s.cl%s%s", name, recipe->source,
                                 recipe->variants[0] ? " as " : "", recipe->variants);
    }
    return status ? lnr_status_within(status, "generated kernel %s", name) : NULL;
}
