// The back ends that a command may name.

#ifndef CLI_BACKENDS_H
#define CLI_BACKENDS_H

#include "fail.h"

// A plug-in of Lanner's own that is built only where its vendor's SDK is.
typedef struct vendor {
    const char *name, *absence;
} vendor;

// It ends in one without a name.
extern const vendor vendors[];

// Each takes the first `length` bytes of `name`. The first gives a vendor's `absence` unless its
// plug-in is loaded, and otherwise NULL. The second fails unless there is such a back end.
const char *missing_plugin(const char *name, size_t length);
void require_backend(const char *name, size_t length);

#endif
