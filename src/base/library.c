// Opens a shared library, and finds its functions.

#include "base/library.h"

lnr_status *lnr_library_left_out(const char *name) {
    return lnr_fail(LNR_UNSUPPORTED, "it needs %s, which this build of Lanner was made without",
                    name);
}

// A build without any library does not mention dlopen, which a static link would warn of.
#ifdef LNR_OPENS_LIBRARIES

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static lnr_status *load(lnr_library *library) {
    void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        return lnr_fail(LNR_UNSUPPORTED, "it needs %s, which must be installed: %s", library->name,
                        dlerror());
    }
    for (const lnr_symbol *symbol = library->symbols; symbol->name; symbol++) {
        void *address = dlsym(handle, symbol->name);
        if (!address) {
            dlclose(handle);
            return lnr_fail(LNR_UNSUPPORTED, "it needs a newer %s: %s has no function %s",
                            library->name, library->file, symbol->name);
        }
        memcpy(symbol->pointer, &address, sizeof address);
    }
    library->is_open = true;
    return NULL;
}

lnr_status *lnr_library_open(lnr_library *library) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (library->is_open) {
        return NULL;
    }
    pthread_mutex_lock(&lock);
    lnr_status *status = library->is_open ? NULL : load(library);
    pthread_mutex_unlock(&lock);
    return status;
}

#endif
