// Writes a run's outputs into a folder.

#ifndef CLI_SAVE_H
#define CLI_SAVE_H

#include "lanner/lanner.h"

// Makes a folder and its parents, unless they exist.
void make_folder(const char *path);

// `format` is "npy", "pb", or NULL to choose by each output's type. A container becomes a folder of
// its items. Returns the path of each output; the caller frees them and the array.
char **save_outputs(const lnr_binding *outputs, size_t count, const char *folder,
                    const char *format);

#endif
