// Shows the first elements of a tensor, whatever their type.

#ifndef CLI_ELEMENTS_H
#define CLI_ELEMENTS_H

#include "json.h"
#include "lanner/lanner.h"

enum { ELEMENTS_IN_JSON = 16 };

// Gives a list such as "1, 2, 3, 4, ..." for the caller to free, or NULL if it is empty.
char *elements_list(const lnr_tensor *tensor);

// Writes the member "values". It is empty for a container.
void elements_to_json(const lnr_tensor *tensor, json *out);

#endif
