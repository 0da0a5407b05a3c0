// Changes the case of UTF-8 text, whatever the process's locale is.

#ifndef LNR_BASE_UNICODE_H
#define LNR_BASE_UNICODE_H

#include "base/arena.h"
#include "base/status.h"

typedef struct lnr_casing {
    bool is_upper;
    bool is_turkic; // The dotted and the dotless i are then two letters, in either case.
} lnr_casing;

// Maps each character to one other, so "ß" has no capital. Bytes that are not UTF-8 are kept. The
// new characters come from `arena`.
LNR_MUST_USE lnr_status *lnr_change_case(lnr_string text, lnr_casing casing, lnr_arena *arena,
                                         lnr_string *changed);

#endif
