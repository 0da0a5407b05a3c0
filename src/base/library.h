// Opens shared libraries: drivers, plug-ins, and the optional libraries.
//
// The engine is compiled against an optional library's headers, and opens it only when a model
// first needs it, so that it starts quickly and runs on a machine that lacks it.
//
//     #define FUNCTIONS(F) F(WebPGetInfo) F(WebPDecodeRGBInto)
//     LNR_LIBRARY("libwebp", FUNCTIONS);
//     ...
//     LNR_TRY(lnr_library_open(&library));
//     api.WebPGetInfo(...);
//
// The build defines LNR_LIBRARY_FILE for a library's one source file, if it has found the library.

#ifndef LNR_BASE_LIBRARY_H
#define LNR_BASE_LIBRARY_H

#include "base/status.h"

typedef struct lnr_symbol {
    const char *name;
    void *pointer; // To the function pointer that gets its address.
} lnr_symbol;

// Opens, for good, the first of `files` that it can. Each is a path, or a name for the system to
// search for, and the list ends in NULL. A failure is LNR_UNSUPPORTED, and quotes what the system
// said of the first.
LNR_MUST_USE lnr_status *lnr_library_load(const char *const *files, void **handle);

// A handle for what the program was linked with or had preloaded, or NULL.
void *lnr_library_of_program(void);

// A symbol's address, or NULL.
void *lnr_library_find(void *handle, const char *name);

// Sets the pointers of a list that ends in a symbol without a name. Gives the first name that the
// library lacks, or NULL.
const char *lnr_library_bind(void *handle, const lnr_symbol *symbols);

// Optional libraries ------------------------------------------------------------------------------

typedef struct lnr_library {
    const char *name, *file;
    const lnr_symbol *symbols; // Ends in one without a name.
    _Atomic bool is_open;
} lnr_library;

// The name passes through two macros, because some headers define it as another.
#define LNR_LIBRARY_QUOTE_(name) #name
#define LNR_LIBRARY_MEMBER_(function) __typeof__(function) *function;
#define LNR_LIBRARY_SYMBOL_(function) {LNR_LIBRARY_QUOTE_(function), (void *)&api.function},

// Declares `api`, with a pointer for each function, and `library`, which fills it in.
#define LNR_LIBRARY(name, functions)                                                               \
    static struct {                                                                                \
        functions(LNR_LIBRARY_MEMBER_)                                                             \
    } api;                                                                                         \
    static lnr_library library = {name, LNR_LIBRARY_FILE,                                          \
                                  (const lnr_symbol[]){functions(LNR_LIBRARY_SYMBOL_){0}}}

// Any thread may call this, any number of times. The library stays open for good.
LNR_MUST_USE lnr_status *lnr_library_open(lnr_library *library);

// Says that a library was left out of this build.
LNR_MUST_USE lnr_status *lnr_library_left_out(const char *name);

#endif
