// Looks for shared libraries in folders that the system does not search.

#include "base/library_search.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"

void *lnr_library_search(const char *folder, size_t folder_length, const char *pattern,
                         const char *file) {
    lnr_text path = {0};
    for (size_t i = 0; i < folder_length; i++) {
        lnr_text_append(&path, "%s%c", strchr("*?[\\", folder[i]) ? "\\" : "", folder[i]);
    }
    lnr_text_append(&path, "/%s/%s", pattern, file);

    void *handle = NULL;
    glob_t found = {0};
    if (folder_length > 0 && !path.exhausted && glob(path.characters, 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc && !handle; i++) {
            handle = dlopen(found.gl_pathv[i], RTLD_NOW | RTLD_LOCAL);
        }
        globfree(&found);
    }
    lnr_text_release(&path);
    return handle;
}

void *lnr_library_search_beside(const void *address, const char *pattern, const char *file) {
    Dl_info info;
    // A program, unlike a library, has only the name that it was started by.
    bool is_named = dladdr(address, &info) && info.dli_fname && info.dli_fname[0] == '/';
    char *path = realpath(is_named ? info.dli_fname : "/proc/self/exe", NULL);
    void *handle =
        path ? lnr_library_search(path, lnr_path_folder_length(path), pattern, file) : NULL;
    free(path);
    return handle;
}

void *lnr_library_search_nearby(const char *pattern, const char *file) {
    static const char here = 0;
    return lnr_library_search_beside(&here, pattern, file);
}
