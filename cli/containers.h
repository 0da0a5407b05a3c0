// Puts inputs that are sequences, maps or optionals together from files, one for each item.

#ifndef CLI_CONTAINERS_H
#define CLI_CONTAINERS_H

#include "lanner/lanner.h"

// Adds the tensor in a file to a sequence that starts as NULL.
void container_add_file(lnr_tensor **items, const char *path);

// Consumes such a sequence, and makes the input's value of its items.
lnr_tensor *container_finish(lnr_tensor *items, const lnr_port *input);

// Frees any input, with the items that these functions put in it.
void container_free(lnr_tensor *tensor);

#endif
