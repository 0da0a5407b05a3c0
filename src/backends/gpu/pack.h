// Chooses the size of the packs that kernels/pack.cl describes.

#ifndef LNR_BACKENDS_GPU_PACK_H
#define LNR_BACKENDS_GPU_PACK_H

#include "backends/gpu/gpu.h"

// For runs of neighbouring elements, each of which starts at a multiple of its length.
static inline int lnr_gpu_pack(int64_t run) {
    return run % 4 == 0 ? 4 : 1;
}

static inline const char *lnr_gpu_pack_variants(lnr_dtype dtype, int pack) {
    if (dtype == LNR_FLOAT16) {
        return pack > 1 ? "f16 wide" : "f16 narrow";
    }
    return pack > 1 ? "f32 wide" : "f32 narrow";
}

#endif
