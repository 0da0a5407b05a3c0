// Opens a shared library, and finds its functions.

#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/lock.h"

lnr_status *lnr_library_load(const char *const *files, void **handle) {
    lnr_status *status = NULL;
    for (; *files; files++) {
        *handle = dlopen(*files, RTLD_NOW | RTLD_LOCAL);
        if (*handle) {
            lnr_status_free(status);
            return NULL;
        }
        const char *reason = dlerror();
        if (!status) {
            status = lnr_fail(LNR_UNSUPPORTED, "%s", reason ? reason : *files);
        }
    }
    return status ? status : lnr_fail(LNR_UNSUPPORTED, "there is no file to try");
}

void *lnr_library_of_program(void) {
    return dlopen(NULL, RTLD_NOW);
}

void *lnr_library_find(void *handle, const char *name) {
    return dlsym(handle, name);
}

const char *lnr_library_bind(void *handle, const lnr_symbol *symbols) {
    for (; symbols->name; symbols++) {
        void *address = lnr_library_find(handle, symbols->name);
        if (!address) {
            return symbols->name;
        }
        memcpy(symbols->pointer, &address, sizeof address);
    }
    return NULL;
}

static lnr_status *load(lnr_library *library) {
    void *handle;
    LNR_TRY(lnr_status_within(lnr_library_load((const char *[]){library->file, NULL}, &handle),
                              "it needs %s, which must be installed", library->name));
    const char *missing = lnr_library_bind(handle, library->symbols);
    if (missing) {
        dlclose(handle);
        return lnr_fail(LNR_UNSUPPORTED, "it needs a newer %s: %s has no function %s",
                        library->name, library->file, missing);
    }
    library->is_open = true;
    return NULL;
}

lnr_status *lnr_library_open(lnr_library *library) {
    static lnr_lock lock = LNR_UNLOCKED;
    if (library->is_open) {
        return NULL;
    }
    lnr_lock_take_static(&lock);
    lnr_status *status = library->is_open ? NULL : load(library);
    lnr_lock_release(&lock);
    return status;
}

lnr_status *lnr_library_left_out(const char *name) {
    return lnr_fail(LNR_UNSUPPORTED, "it needs %s, which this build of Lanner was made without",
                    name);
}
