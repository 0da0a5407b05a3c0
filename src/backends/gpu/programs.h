// A device's compiled programs, which all its sessions share until the process ends.

#ifndef LNR_BACKENDS_GPU_PROGRAMS_H
#define LNR_BACKENDS_GPU_PROGRAMS_H

#include "backends/gpu/api.h"

// Says which program is meant.
typedef struct lnr_gpu_recipe {
    const char *source; // A file of kernels/ without its ".cl", or else source text.
    bool is_file;
    const char *variants;
} lnr_gpu_recipe;

// Any thread may call this. It compiles the program if neither the process nor the session's cache
// has it, and sees that the cache does afterwards.
LNR_MUST_USE lnr_status *lnr_gpu_find_function(const lnr_task *task, const lnr_gpu_recipe *recipe,
                                               const char *name, void **function);

#endif
