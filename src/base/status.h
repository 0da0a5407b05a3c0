// Makes statuses, and adds context to them as they rise.

#ifndef LNR_BASE_STATUS_H
#define LNR_BASE_STATUS_H

#include <stdarg.h>

#include "base/compiler.h"
#include "lanner/lanner.h"

// Returns from the calling function if `call` fails.
#define LNR_TRY(call)                                                                              \
    do {                                                                                           \
        lnr_status *tried_ = (call);                                                               \
        if (tried_) {                                                                              \
            return tried_;                                                                         \
        }                                                                                          \
    } while (0)

// Messages start in lower case and have no full stop, because context is put before them.
LNR_MUST_USE __attribute__((returns_nonnull)) lnr_status *lnr_fail(lnr_code code,
                                                                   const char *format, ...)
    LNR_PRINTF(2);

LNR_MUST_USE __attribute__((returns_nonnull, format(printf, 2, 0))) lnr_status *
lnr_fail_with_list(lnr_code code, const char *format, va_list arguments);

// Allocates nothing.
LNR_MUST_USE __attribute__((returns_nonnull)) lnr_status *lnr_out_of_memory(void);

// Consumes `status` and gives "<context>: <its message>". Success stays success.
LNR_MUST_USE lnr_status *lnr_status_within(lnr_status *status, const char *format, ...)
    LNR_PRINTF(2);

// Changes the code `from` to `to`, for a fault whose blame depends on when it was found.
LNR_MUST_USE lnr_status *lnr_status_recode(lnr_status *status, lnr_code from, lnr_code to);

#endif
