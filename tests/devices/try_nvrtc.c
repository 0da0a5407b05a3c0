// Compiles a program of GPU kernels with the real NVRTC, as Lanner does. It needs no GPU.
//
//     echo '#include "softmax.cl"' | try_nvrtc 90 "f16 wide"

#include <stdio.h>
#include <stdlib.h>

#include "backends/gpu/cuda/compiler.h"
#include "backends/gpu/source.h"
#include "base/memory.h"

enum { NEWEST_RELEASE = 20000 };

static lnr_status *compile(int capability, const char *variants, const char *body, lnr_text *text) {
    char *image;
    size_t size;
    LNR_TRY(lnr_cuda_compiler_open(&lnr_nvrtc, &(lnr_cuda_driver){.release = NEWEST_RELEASE}));
    LNR_TRY(lnr_gpu_assemble("prelude_cuda.cl", variants, body, text));
    LNR_TRY(lnr_cuda_compiler_run(&lnr_nvrtc, text->characters, capability, &image, &size));
    fwrite(image, 1, size, stdout);
    lnr_free(image);
    return NULL;
}

int main(int count, char **arguments) {
    static char body[1 << 20];
    if (count != 3 || fread(body, 1, sizeof body - 1, stdin) == 0) {
        fputs("usage: try_nvrtc CAPABILITY VARIANTS < TEXT > IMAGE\n", stderr);
        return 2;
    }
    lnr_text text = {0};
    lnr_status *status = compile(atoi(arguments[1]), arguments[2], body, &text);
    int code = status != NULL;
    if (status) {
        fprintf(stderr, "%s\n", lnr_status_message(status));
    }
    lnr_status_free(status);
    lnr_text_release(&text);
    return code;
}
