// Logs the calls to a double, and makes them fail on request.

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "double.h"

void double_misuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("misuse of a double: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

long double_setting(const char *name, long otherwise) {
    const char *value = getenv(name);
    return value && *value ? strtol(value, NULL, 10) : otherwise;
}

static int injected_error(const char *name) {
    static char last_request[128];
    static int calls;
    const char *request = getenv("DOUBLE_FAIL");
    request = request ? request : "";
    if (strcmp(request, last_request) != 0) {
        snprintf(last_request, sizeof last_request, "%s", request);
        calls = 0;
    }
    char function[64];
    int error, only = 0;
    if (sscanf(request, "%63s %d %d", function, &error, &only) < 2 || strcmp(function, name) != 0) {
        return 0;
    }
    return ++calls == only || only == 0 ? error : 0;
}

int double_call(const char *name, const char *note) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int error = injected_error(name);
    const char *path = getenv("DOUBLE_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s %s\n", name, error ? "failed" : note);
        fclose(log);
    }
    pthread_mutex_unlock(&lock);
    return error;
}
