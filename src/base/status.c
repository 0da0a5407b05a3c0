// A status is one allocation: a code, and the message behind it.

#include "base/status.h"

#include <stdio.h>

#include "base/memory.h"

struct lnr_status {
    lnr_code code;
    const char *message;
};

static lnr_status out_of_memory = {LNR_OUT_OF_MEMORY, "out of memory"};

lnr_status *lnr_out_of_memory(void) {
    return &out_of_memory;
}

// Formats the message, followed by `cause` if there is one. Gives NULL when memory has run out.
__attribute__((format(printf, 3, 0))) static lnr_status *
create(lnr_code code, const char *cause, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    size_t head = (size_t)lnr_max(vsnprintf(NULL, 0, format, measured), 0);
    va_end(measured);
    size_t tail = cause ? (size_t)snprintf(NULL, 0, ": %s", cause) : 0;

    lnr_status *status = lnr_allocate(sizeof *status + head + tail + 1);
    if (!status) {
        return NULL;
    }
    char *message = (char *)(status + 1);
    vsnprintf(message, head + 1, format, arguments);
    if (cause) {
        snprintf(message + head, tail + 1, ": %s", cause);
    }
    *status = (lnr_status){code, message};
    return status;
}

lnr_status *lnr_fail_with_list(lnr_code code, const char *format, va_list arguments) {
    lnr_status *status = create(code, NULL, format, arguments);
    return status ? status : &out_of_memory;
}

lnr_status *lnr_fail(lnr_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    lnr_status *status = lnr_fail_with_list(code, format, arguments);
    va_end(arguments);
    return status;
}

lnr_status *lnr_status_within(lnr_status *status, const char *format, ...) {
    if (!status) {
        return NULL;
    }
    va_list arguments;
    va_start(arguments, format);
    lnr_status *wider = create(status->code, status->message, format, arguments);
    va_end(arguments);
    if (!wider) {
        return status;
    }
    lnr_status_free(status);
    return wider;
}

lnr_status *lnr_status_recode(lnr_status *status, lnr_code from, lnr_code to) {
    if (status && status != &out_of_memory && status->code == from) {
        status->code = to;
    }
    return status;
}

lnr_code lnr_status_code(const lnr_status *status) {
    return status ? status->code : LNR_OK;
}

const char *lnr_status_message(const lnr_status *status) {
    return status ? status->message : "success";
}

void lnr_status_free(lnr_status *status) {
    if (status != &out_of_memory) {
        lnr_free(status);
    }
}
