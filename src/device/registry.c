// The back ends, built in or loaded, and the devices that each has found.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "backends/gpu/plugins.h"
#include "base/library.h"
#include "base/memory.h"
#include "base/system.h"
#include "device/device.h"
#include "device/job.h"

enum { MOST_BACKENDS = 32, LONGEST_NAME = 32 };

lnr_device lnr_cpu_device = {
    .backend = "cpu", .name = "cpu", .info = {"tuned kernels", LNR_VERSION}, .memory = "0"};
lnr_device lnr_reference_device = {.backend = "reference",
                                   .name = "reference",
                                   .info = {"slow, plain kernels", LNR_VERSION},
                                   .memory = "0"};

typedef struct backend {
    const lnr_plugin *plugin;
    lnr_device *devices;
    int count;
    lnr_status *absence; // Why it has no device, once it has looked.
} backend;

static const lnr_plugin cpu = {.name = "cpu", .provider = "CPUExecutionProvider"};
static const lnr_plugin reference = {.name = "reference", .provider = "ReferenceExecutionProvider"};

static lnr_lock lock = LNR_UNLOCKED;
static backend backends[MOST_BACKENDS + 1] = {
    {&cpu, &lnr_cpu_device, 1}, {&reference, &lnr_reference_device, 1},
#ifdef LNR_HAS_GPU
    {&lnr_cuda_plugin},         {&lnr_musa_plugin},
    {&lnr_opencl_plugin},
#endif
};

// The first failure to load a plug-in that LANNER_PLUGINS names.
static lnr_status *environment_fault;

// Plug-ins ----------------------------------------------------------------------------------------

static const char *find_lack(const lnr_plugin *plugin) {
    size_t length = plugin->name ? strlen(plugin->name) : 0;
    if (length == 0 || length > LONGEST_NAME ||
        strspn(plugin->name, "abcdefghijklmnopqrstuvwxyz0123456789") != length) {
        return "a name of up to 32 lower-case letters and digits";
    }
    int recorders = !!plugin->begin_recording + !!plugin->end_recording + !!plugin->replay +
                    !!plugin->free_recording;
    if (recorders % 4 != 0 || !plugin->allocate_pinned != !plugin->free_pinned) {
        return "some functions of an optional set";
    }
    if (!plugin->provider || !plugin->families || !plugin->list || !plugin->describe ||
        !plugin->open || !plugin->allocate || !plugin->free || !plugin->create_stream ||
        !plugin->free_stream || !plugin->upload || !plugin->download || !plugin->copy ||
        !plugin->wait) {
        return "a member that is required";
    }
    for (size_t i = 0; lnr_plugin_kernel(plugin, i); i++) {
        if (!lnr_plugin_kernel(plugin, i)->run) {
            return "`run` in one of its kernels";
        }
    }
    return NULL;
}

static lnr_status *add(const lnr_plugin *plugin) {
    if (!plugin || plugin->version < 1 || plugin->version > LNR_PLUGIN_VERSION) {
        return lnr_fail(LNR_UNSUPPORTED,
                        "it is for version %d of the plug-in interface, but Lanner " LNR_VERSION
                        " has versions up to %d",
                        plugin ? plugin->version : 0, LNR_PLUGIN_VERSION);
    }
    if (find_lack(plugin)) {
        return lnr_fail(LNR_INVALID_FILE, "it lacks %s", find_lack(plugin));
    }
    backend *place = backends;
    for (; place->plugin && place->plugin != plugin; place++) {
        if (strcmp(place->plugin->name, plugin->name) == 0 ||
            strcmp(place->plugin->provider, plugin->provider) == 0) {
            return lnr_fail(LNR_INVALID_ARGUMENT, "there is a back end \"%s\" (%s) already",
                            place->plugin->name, place->plugin->provider);
        }
    }
    if (place == backends + MOST_BACKENDS) {
        return lnr_fail(LNR_UNSUPPORTED, "there can be at most %d back ends", MOST_BACKENDS);
    }
    place->plugin = plugin;
    return NULL;
}

static lnr_status *open_plugin(const char *path) {
    void *library;
    LNR_TRY(lnr_status_recode(lnr_library_load((const char *[]){path, NULL}, &library),
                              LNR_UNSUPPORTED, LNR_NO_SUCH_DEVICE));
    __typeof__(lnr_plugin_entry) *entry;
    if (lnr_library_bind(library, (lnr_symbol[]){{"lnr_plugin_entry", (void *)&entry}, {0}})) {
        return lnr_fail(LNR_INVALID_FILE, "it has no function lnr_plugin_entry");
    }
    return add(entry(&lnr_the_engine));
}

// As everywhere else, a bare name means a file in the current folder if there is one.
static lnr_status *load(const char *path, size_t length) {
    lnr_text file = {0};
    lnr_text_append(&file, "./%.*s", (int)length, path);
    if (file.exhausted) {
        return lnr_out_of_memory();
    }
    bool is_here = path[0] != '/' && lnr_file_exists(file.characters);
    lnr_status *status = open_plugin(file.characters + (is_here ? 0 : 2));
    lnr_text_release(&file);
    return lnr_status_within(status, "the plug-in %.*s", (int)length, path);
}

// Takes the lock.
static void enter(void) {
    static bool has_entered;
    lnr_lock_take_static(&lock);
    const char *paths = has_entered ? NULL : lnr_environment("LANNER_PLUGINS");
    has_entered = true;
    for (size_t length; paths && *paths; paths += length + (paths[length] == ':')) {
        length = strcspn(paths, ":");
        lnr_status *status = length ? load(paths, length) : NULL;
        if (environment_fault) {
            lnr_status_free(status);
        } else {
            environment_fault = status;
        }
    }
}

lnr_status *lnr_plugin_load(const char *path) {
    if (!path || !path[0]) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "a plug-in's path is empty");
    }
    enter();
    lnr_status *status = load(path, strlen(path));
    lnr_lock_release(&lock);
    return status;
}

const char *lnr_backend_property(size_t index, const char *key) {
    enter();
    const lnr_plugin *plugin = index < MOST_BACKENDS ? backends[index].plugin : NULL;
    lnr_lock_release(&lock);
    return !plugin || !key                ? NULL
           : strcmp(key, "name") == 0     ? plugin->name
           : strcmp(key, "provider") == 0 ? plugin->provider
                                          : NULL;
}

// Devices -----------------------------------------------------------------------------------------

static lnr_status *list(backend *found) {
    const lnr_plugin *plugin = found->plugin;
    int count = 0;
    LNR_TRY(plugin->list(&count));
    if (count <= 0) {
        return lnr_fail(LNR_NO_SUCH_DEVICE, "it found no device");
    }
    if (!(found->devices = lnr_allocate_zeroed((size_t)count, sizeof *found->devices))) {
        return lnr_out_of_memory();
    }
    for (; found->count < count; found->count++) {
        lnr_device *device = &found->devices[found->count];
        *device = (lnr_device){plugin,
                               plugin->name,
                               .info = {"", ""},
                               .index = found->count,
                               .process = lnr_process_id(),
                               .lock = LNR_UNLOCKED};
        plugin->describe(device->index, &device->info);
        snprintf(device->name, sizeof device->name, "%s:%d", plugin->name, device->index);
        snprintf(device->memory, sizeof device->memory, "%" PRId64, device->info.memory);
    }
    return NULL;
}

static lnr_status *find_unlisted(const char *name, size_t length, backend **found) {
    lnr_phrase names = {0};
    for (*found = backends; (*found)->plugin; ++*found) {
        const char *known = (*found)->plugin->name;
        if (strlen(known) == length && strncmp(known, name, length) == 0) {
            return NULL;
        }
        lnr_phrase_append(&names, "%s%s", *found == backends ? "" : ", ", known);
    }
    return lnr_fail(LNR_INVALID_ARGUMENT, "device is \"%.*s\", but must be one of: %s%s%s",
                    (int)length, name, names.text, environment_fault ? ". LANNER_PLUGINS: " : "",
                    environment_fault ? lnr_status_message(environment_fault) : "");
}

// Gives a back end that has devices, which from then on never changes.
static lnr_status *find_backend(const char *name, size_t length, backend **found) {
    enter();
    lnr_status *status = find_unlisted(name, length, found);
    if (!status && (*found)->count == 0 && !(*found)->absence) {
        (*found)->absence = list(*found);
    }
    lnr_lock_release(&lock);
    LNR_TRY(status);
    return (*found)->absence ? lnr_fail(LNR_NO_SUCH_DEVICE, "%s: %s", (*found)->plugin->name,
                                        lnr_status_message((*found)->absence))
                             : NULL;
}

lnr_status *lnr_device_count(const char *name, size_t *count) {
    if (!name || !count) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "lnr_device_count was given NULL");
    }
    backend *found;
    LNR_TRY(find_backend(name, strlen(name), &found));
    *count = (size_t)found->count;
    return NULL;
}

static lnr_device *first_device(const backend *found, bool is_cpu) {
    for (int i = 0; i < found->count; i++) {
        if (found->devices[i].info.is_cpu == is_cpu) {
            return &found->devices[i];
        }
    }
    return NULL;
}

lnr_status *lnr_device_find(const char *name, lnr_device **device) {
    if (!name || !device) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "lnr_device_find was given NULL");
    }
    const char *suffix = name + strcspn(name, ":");
    backend *found;
    LNR_TRY(find_backend(name, (size_t)(suffix - name), &found));
    lnr_device *chosen = NULL;
    if (!*suffix) {
        chosen = first_device(found, false) ? first_device(found, false) : found->devices;
    } else if (strcmp(++suffix, "cpu") == 0) {
        chosen = first_device(found, true);
    } else if (*suffix && !suffix[strspn(suffix, "0123456789")]) {
        long long index = strtoll(suffix, NULL, 10);
        chosen = index < found->count ? &found->devices[index] : NULL;
    }
    if (!chosen) {
        const char *last = found->devices[found->count - 1].name;
        return lnr_fail(LNR_NO_SUCH_DEVICE, "there is no device \"%s\": %s has %s%s%s", name,
                        found->plugin->name, found->devices->name, found->count > 1 ? " to " : "",
                        found->count > 1 ? last : "");
    }
    *device = chosen;
    return NULL;
}

const char *lnr_device_property(const lnr_device *device, const char *key) {
    const char *kind = !device->plugin ? "host" : device->info.is_cpu ? "cpu" : "accelerator";
    return strcmp(key, "name") == 0          ? device->name
           : strcmp(key, "backend") == 0     ? device->backend
           : strcmp(key, "description") == 0 ? device->info.description
           : strcmp(key, "driver") == 0      ? device->info.driver
           : strcmp(key, "memory") == 0      ? device->memory
           : strcmp(key, "kind") == 0        ? kind
                                             : NULL;
}

const char *lnr_device_operator(const lnr_device *device, size_t index) {
    const lnr_device_kernel *kernel =
        device->plugin ? lnr_plugin_kernel(device->plugin, index) : NULL;
    return kernel ? kernel->op : NULL;
}
