// Looks for NVIDIA's libraries where pip, conda and the toolkit put them.

#include "backends/gpu/cuda/search.h"

#include <string.h>

#include "base/library.h"
#include "base/library_search.h"
#include "base/system.h"

#define PIP_FOLDERS "lib/python3*/*-packages/nvidia/*/lib"

static void *search_list(const char *folders, const char *file) {
    void *handle = NULL;
    while (*folders && !handle) {
        size_t length = strcspn(folders, ":");
        handle = lnr_library_search(folders, length, ".", file);
        folders += length + (folders[length] == ':');
    }
    return handle;
}

static void *search_usual_places(const char *file) {
    // pip puts Lanner's package beside nvidia/, and its command in the environment's bin/.
    void *handle = lnr_library_search_nearby("../nvidia/*/lib", file);
    if (!handle) {
        handle = lnr_library_search_nearby("../" PIP_FOLDERS, file);
    }
    const struct {
        const char *folder, *pattern;
    } places[] = {
        {lnr_environment("VIRTUAL_ENV"), PIP_FOLDERS},
        {lnr_environment("CONDA_PREFIX"), PIP_FOLDERS},
        {lnr_environment("CONDA_PREFIX"), "lib"},
        {lnr_environment("CUDA_HOME"), "lib*"},
        {lnr_environment("CUDA_PATH"), "lib*"},
        {"/usr/local", "cuda*/lib*"},
        {"/opt", "cuda/lib*"},
    };
    for (size_t i = 0; i < LNR_COUNT(places) && !handle; i++) {
        if (places[i].folder) {
            handle = lnr_library_search(places[i].folder, strlen(places[i].folder),
                                        places[i].pattern, file);
        }
    }
    return handle;
}

lnr_status *lnr_cuda_load_library(const char *file, void **handle) {
    const char *folders = lnr_environment("LANNER_CUDA_PATH");
    if (folders) {
        *handle = search_list(folders, file);
        return *handle ? NULL
                       : lnr_fail(LNR_UNSUPPORTED, "no folder of LANNER_CUDA_PATH has a usable %s",
                                  file);
    }
    lnr_status *status = lnr_library_load((const char *[]){file, NULL}, handle);
    if (status && (*handle = search_usual_places(file))) {
        lnr_status_free(status);
        return NULL;
    }
    return status;
}
