// Looks for shared libraries in folders that the system does not search.

#ifndef LNR_BASE_LIBRARY_SEARCH_H
#define LNR_BASE_LIBRARY_SEARCH_H

#include <stddef.h>

// Opens, for good, the first <folder>/<pattern>/<file> that it can, or gives NULL. The pattern may
// have the shell's wildcards. An empty folder has nothing.
void *lnr_library_search(const char *folder, size_t folder_length, const char *pattern,
                         const char *file);

// The same for the folder of the library or program that Lanner is part of.
void *lnr_library_search_nearby(const char *pattern, const char *file);

// The same from the folder of the library that holds `address`.
void *lnr_library_search_beside(const void *address, const char *pattern, const char *file);

#endif
