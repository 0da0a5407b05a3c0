// Opens cuBLASLt and cuDNN, and keeps each stream's handles.

#include "backends/gpu/cuda/libraries.h"

#include <string.h>

#include "backends/gpu/cuda/search.h"
#include "base/library.h"
#include "base/library_search.h"
#include "base/lock.h"
#include "base/memory.h"

// Opening -----------------------------------------------------------------------------------------

static lnr_cublaslt cublaslt;
static lnr_cudnn cudnn;

#define CUBLASLT_SYMBOL(result, member, symbol, ...) {#symbol, (void *)&cublaslt.member},
#define CUDNN_SYMBOL(result, member, symbol, ...) {#symbol, (void *)&cudnn.member},

static void *load(const char *file) {
    void *library = NULL;
    lnr_status *status = lnr_cuda_load_library(file, &library);
    lnr_status_free(status);
    return status ? NULL : library;
}

// Each toolkit has its own, which needs a driver of that major version or a later one.
static void *load_cublaslt(int toolkit, const lnr_cuda_device *device) {
    const char *file = toolkit == 13   ? "libcublasLt.so.13"
                       : toolkit == 12 ? "libcublasLt.so.12"
                                       : NULL;
    return file && toolkit <= device->driver->release / 1000 ? load(file) : NULL;
}

static bool find_cublaslt(const lnr_cuda_device *device) {
    static const lnr_symbol symbols[] = {LNR_CUBLASLT_FUNCTIONS(CUBLASLT_SYMBOL){0}};
    void *library = load_cublaslt(13, device);
    library = library ? library : load_cublaslt(12, device);
    return library && !lnr_library_bind(library, symbols);
}

// cuDNN ends the process if it looks for one of its parts, or for its toolkit's cuBLASLt, and does
// not find it. So those are opened here first, where their absence is harmless. Only the parts that
// lie beside it are sure to be of its version.
static bool find_cudnn(const lnr_cuda_device *device) {
    static const lnr_symbol symbols[] = {LNR_CUDNN_FUNCTIONS(CUDNN_SYMBOL){0}};
    static const char *const parts[] = {
        "libcudnn_graph.so.9",
        "libcudnn_engines_precompiled.so.9",
        "libcudnn_engines_runtime_compiled.so.9",
        "libcudnn_heuristic.so.9",
    };
    void *library = load("libcudnn.so.9");
    if (!library || lnr_library_bind(library, symbols)) {
        return false;
    }
    for (size_t i = 0; i < LNR_COUNT(parts); i++) {
        if (!lnr_library_search_beside(lnr_library_find(library, symbols->name), ".", parts[i])) {
            return false;
        }
    }
    return load_cublaslt((int)(cudnn.toolkit_version() / 1000), device) != NULL;
}

typedef struct library_search {
    bool (*find)(const lnr_cuda_device *device);
    bool is_done, has_found;
} library_search;

// All devices have one driver, so the first one's answer serves them all.
static bool search_once(library_search *search, const lnr_cuda_device *device) {
    static lnr_lock lock = LNR_UNLOCKED;
    lnr_lock_take(&lock);
    if (!search->is_done) {
        search->has_found = search->find(device);
        search->is_done = true;
    }
    lnr_lock_release(&lock);
    return search->has_found;
}

const lnr_cublaslt *lnr_cublaslt_open(const lnr_cuda_device *device) {
    static library_search search = {find_cublaslt};
    return search_once(&search, device) ? &cublaslt : NULL;
}

const lnr_cudnn *lnr_cudnn_open(const lnr_cuda_device *device) {
    static library_search search = {find_cudnn};
    return search_once(&search, device) ? &cudnn : NULL;
}

// Handles -----------------------------------------------------------------------------------------

typedef struct handles {
    struct cublasLtContext *cublaslt;
    struct cudnnContext *cudnn;
    bool has_tried_cublaslt, has_tried_cudnn; // Failing can be slow, so it is done only once.
} handles;

static void free_handles(void *memory) {
    handles *made = memory;
    if (made->cublaslt) {
        cublaslt.destroy(made->cublaslt);
    }
    if (made->cudnn) {
        cudnn.destroy(made->cudnn);
    }
    lnr_free(made);
}

static handles *handles_of(lnr_cuda_stream *stream) {
    if (!stream->libraries) {
        stream->libraries = lnr_allocate_zeroed(1, sizeof(handles));
        stream->free_libraries = stream->libraries ? free_handles : NULL;
    }
    return stream->libraries;
}

struct cublasLtContext *lnr_cublaslt_handle(lnr_cuda_stream *stream) {
    handles *made = handles_of(stream);
    if (made && !made->has_tried_cublaslt) {
        made->has_tried_cublaslt = true;
        if (!lnr_cublaslt_open(stream->device) || cublaslt.create(&made->cublaslt)) {
            made->cublaslt = NULL;
        }
    }
    return made ? made->cublaslt : NULL;
}

struct cudnnContext *lnr_cudnn_handle(lnr_cuda_stream *stream) {
    handles *made = handles_of(stream);
    if (made && !made->has_tried_cudnn) {
        made->has_tried_cudnn = true;
        if (!lnr_cudnn_open(stream->device) || cudnn.create(&made->cudnn)) {
            made->cudnn = NULL;
        } else if (cudnn.set_stream(made->cudnn, stream->handle)) {
            cudnn.destroy(made->cudnn);
            made->cudnn = NULL;
        }
    }
    return made ? made->cudnn : NULL;
}

bool lnr_cuda_has_short_factors(const lnr_task *task) {
    const char *tf32 = task->engine->option(task, "tf32");
    return task->outputs[0]->dtype == LNR_FLOAT16 || (tf32 && strcmp(tf32, "1") == 0);
}
