// Puts inputs that are sequences, maps or optionals together from their items.

#ifndef CLI_CONTAINERS_H
#define CLI_CONTAINERS_H

#include "lanner/lanner.h"

// Hands a tensor over to a sequence that starts as NULL.
void container_add(lnr_tensor **items, lnr_tensor *item);

// Consumes such a sequence, and makes the input's value of its items.
lnr_tensor *container_finish(lnr_tensor *items, const lnr_port *input);

// Frees any input, with the items that these functions put in it.
void container_free(lnr_tensor *tensor);

#endif
