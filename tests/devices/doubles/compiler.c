// The double of NVRTC, and with DOUBLE_MUSA that of MTRTC. It yields the text that it was given,
// behind a line that names the target, for the drivers' double to compile.

#include <nvrtc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "double.h"

#ifdef DOUBLE_MUSA
#define COMPILER(name)                                                                             \
    __typeof__(nvrtc##name) mtrtc##name;                                                           \
    nvrtcResult mtrtc##name
static const int targets[] = {21, 22, 31};
#else
#define COMPILER(name) nvrtcResult nvrtc##name
static const int targets[] = {75, 80, 86, 89, 90, 100};
#endif

enum { TARGET_COUNT = sizeof targets / sizeof *targets };

struct _nvrtcProgram {
    char *text, *image;
    const char *log;
    char kind[8];
};

static void keep_text(const char *text) {
    static atomic_int count;
    const char *folder = getenv("DOUBLE_TEXTS");
    char path[4096];
    snprintf(path, sizeof path, "%s/%d.cu", folder ? folder : "", count++);
    FILE *file = folder ? fopen(path, "w") : NULL;
    if (file) {
        fputs(text, file);
        fclose(file);
    }
}

COMPILER(CreateProgram)(nvrtcProgram *program, const char *text, const char *name, int header_count,
                        const char *const *headers, const char *const *header_names) {
    nvrtcResult injected = double_call(__func__, name);
    if (injected) {
        return injected;
    }
    DOUBLE_REQUIRE(!header_count && !headers && !header_names && !strstr(text, "\n#include"),
                   "it knows no headers");
    keep_text(text);
    *program = calloc(1, sizeof **program);
    (*program)->text = strdup(text);
    (*program)->log = "";
    return NVRTC_SUCCESS;
}

COMPILER(DestroyProgram)(nvrtcProgram *program) {
    double_call(__func__, "");
    free((*program)->text);
    free((*program)->image);
    free(*program);
    *program = NULL;
    return NVRTC_SUCCESS;
}

COMPILER(CompileProgram)(nvrtcProgram program, int count, const char *const *options) {
    int target;
    DOUBLE_REQUIRE(count == 1 && sscanf(options[0], "--gpu-architecture=%7[a-z]_%d", program->kind,
                                        &target) == 2,
                   "it knows no option but the architecture");
    nvrtcResult injected = double_call(__func__, strchr(options[0], '=') + 1);
    if (injected) {
        program->log = "lanner.cu(1): error: this was asked for";
        return injected;
    }
    for (int i = 0; i < TARGET_COUNT; i++) {
        if (targets[i] == target && asprintf(&program->image, "compiled for %s_%d\n%s",
                                             program->kind, target, program->text) > 0) {
            return NVRTC_SUCCESS;
        }
    }
    program->log = "invalid value for --gpu-architecture";
    return NVRTC_ERROR_INVALID_OPTION;
}

COMPILER(GetProgramLogSize)(nvrtcProgram program, size_t *size) {
    *size = strlen(program->log) + 1;
    return NVRTC_SUCCESS;
}

COMPILER(GetProgramLog)(nvrtcProgram program, char *log) {
    memcpy(log, program->log, strlen(program->log) + 1);
    return NVRTC_SUCCESS;
}

// Defines the two functions that yield what was compiled for one kind of target.
#define YIELD(function, wanted_kind)                                                               \
    __typeof__(nvrtcGetPTXSize) function##Size;                                                    \
    nvrtcResult function##Size(nvrtcProgram program, size_t *size) {                               \
        DOUBLE_REQUIRE(program->image && strcmp(program->kind, wanted_kind) == 0,                  \
                       "nothing was compiled for %s", __func__);                                   \
        *size = strlen(program->image) + 1;                                                        \
        return NVRTC_SUCCESS;                                                                      \
    }                                                                                              \
    __typeof__(nvrtcGetPTX) function;                                                              \
    nvrtcResult function(nvrtcProgram program, char *image) {                                      \
        memcpy(image, program->image, strlen(program->image) + 1);                                 \
        return double_call(__func__, "");                                                          \
    }

#ifdef DOUBLE_MUSA

YIELD(mtrtcGetFatBin, "mp")

#else

YIELD(nvrtcGetCUBIN, "sm")
YIELD(nvrtcGetPTX, "compute")

COMPILER(Version)(int *major, int *minor) {
    *major = 12;
    *minor = 0;
    return NVRTC_SUCCESS;
}

COMPILER(GetNumSupportedArchs)(int *count) {
    *count = TARGET_COUNT;
    return NVRTC_SUCCESS;
}

COMPILER(GetSupportedArchs)(int *known) {
    memcpy(known, targets, sizeof targets);
    return NVRTC_SUCCESS;
}

#endif
