// Loads a program into the driver: from the library itself, from the compiler, or from a cache.

#include "backends/gpu/cuda/program.h"

#include <string.h>

#include "backends/gpu/cuda/built_in.h"
#include "backends/gpu/cuda/compiler.h"
#include "base/memory.h"

// It lasts for good, as its device does.
typedef struct module {
    struct CUmod_st *handle;
    char *image; // Kept for caches, unless it is built in.
    size_t size;
} module;

static lnr_status *load_module(const lnr_cuda_device *device, const void *image, module **made) {
    *made = lnr_allocate_zeroed(1, sizeof **made);
    if (!*made) {
        return lnr_out_of_memory();
    }
    lnr_status *status = lnr_cuda_enter(device);
    if (!status) {
        status = lnr_cuda_leave_with(device, device->driver->module_load(&(*made)->handle, image),
                                     "loading the compiled kernels");
    }
    if (status) {
        lnr_free(*made);
        *made = NULL;
    }
    return status;
}

// Takes `image` over, even if it fails.
static lnr_status *adopt(const lnr_cuda_device *device, char *image, size_t size, void **made) {
    module *loaded;
    lnr_status *status = load_module(device, image, &loaded);
    if (status) {
        lnr_free(image);
        return status;
    }
    loaded->image = image;
    loaded->size = size;
    *made = loaded;
    return NULL;
}

// The driver takes no size, so PTX needs the zero at the end.
static char *duplicate(const void *bytes, size_t size) {
    char *copy = lnr_allocate_zeroed(size + 1, 1);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

void *lnr_cuda_load_built_in(lnr_gpu *gpu, const char *file, const char *variants) {
    const lnr_cuda_device *device = (lnr_cuda_device *)gpu;
    module *loaded = NULL;
    for (const lnr_cuda_built_in *row = lnr_cuda_built_ins; row->file; row++) {
        if (strcmp(row->file, file) == 0 && strcmp(row->variants, variants) == 0) {
            lnr_status_free(load_module(device, row->image, &loaded));
            break;
        }
    }
    return loaded;
}

bool lnr_cuda_can_compile(lnr_gpu *gpu) {
    const lnr_cuda_device *device = (lnr_cuda_device *)gpu;
    lnr_status *status = lnr_cuda_compiler_open(device->compiler, device->driver);
    bool can = !status;
    lnr_status_free(status);
    return can;
}

lnr_status *lnr_cuda_compile(lnr_gpu *gpu, const char *text, void **program) {
    const lnr_cuda_device *device = (lnr_cuda_device *)gpu;
    char *image;
    size_t size;
    LNR_TRY(lnr_cuda_compiler_open(device->compiler, device->driver));
    LNR_TRY(lnr_cuda_compiler_run(device->compiler, text, device->capability, &image, &size));
    return adopt(device, image, size, program);
}

void *lnr_cuda_save(lnr_gpu *gpu, void *program, size_t *size) {
    (void)gpu;
    const module *saved = program;
    *size = saved->size;
    return saved->image ? duplicate(saved->image, saved->size) : NULL;
}

void *lnr_cuda_load(lnr_gpu *gpu, const void *bytes, size_t size) {
    void *loaded = NULL;
    char *image = duplicate(bytes, size);
    if (image) {
        lnr_status_free(adopt((lnr_cuda_device *)gpu, image, size, &loaded));
    }
    return loaded;
}

lnr_status *lnr_cuda_find_function(lnr_gpu *gpu, void *program, const char *name, void **function) {
    const lnr_cuda_device *device = (lnr_cuda_device *)gpu;
    const module *searched = program;
    struct CUfunc_st *found = NULL;
    LNR_TRY(lnr_cuda_enter(device));
    lnr_cuda_result result = device->driver->module_function(&found, searched->handle, name);
    *function = found;
    return lnr_status_within(lnr_cuda_leave_with(device, result, "loading it"), "function %s",
                             name);
}
