// The back ends that a command may name, and what is missing for those that need a vendor's SDK.

#include "backends.h"

#include <stdlib.h>
#include <string.h>

#include "text.h"

const vendor vendors[] = {
    {"cambricon", "its plug-in is not loaded: build Lanner with the SDK's CNRT and CNNL "
                  "(NEUWARE_HOME), and give liblanner_cambricon.so to --plugin"},
    {"kunlun", "its plug-in is not loaded: build Lanner with the SDK's XRE and XDNN "
               "(XRE_HOME, XDNN_HOME), and give liblanner_kunlun.so to --plugin"},
    {0},
};

static bool is_named(const char *known, const char *name, size_t length) {
    return strlen(known) == length && strncmp(known, name, length) == 0;
}

const char *missing_plugin(const char *name, size_t length) {
    for (size_t i = 0; lnr_backend_property(i, "name"); i++) {
        if (is_named(lnr_backend_property(i, "name"), name, length)) {
            return NULL;
        }
    }
    const vendor *found = vendors;
    while (found->name && !is_named(found->name, name, length)) {
        found++;
    }
    return found->absence;
}

void require_backend(const char *name, size_t length) {
    if (missing_plugin(name, length)) {
        fail("%.*s: %s", (int)length, name, missing_plugin(name, length));
    }
    char *known = NULL;
    const char *each;
    for (size_t i = 0; (each = lnr_backend_property(i, "name")); i++) {
        if (is_named(each, name, length)) {
            free(known);
            return;
        }
        append_item(&known, "%s", each);
    }
    fail_usage("there is no back end \"%.*s\": there are %s", (int)length, name, known);
}
