// The programs that nvcc compiled when Lanner was built. cmake/embed_ptx.cmake writes the table.

#ifndef LNR_BACKENDS_GPU_CUDA_BUILT_IN_H
#define LNR_BACKENDS_GPU_CUDA_BUILT_IN_H

typedef struct lnr_cuda_built_in {
    const char *file, *variants; // As `lnr_gpu_plan` is given them.
    const void *image;           // A fat binary of compressed PTX, which the driver unpacks.
} lnr_cuda_built_in;

// Ends in a row without a file, which is the only one in a build without nvcc.
extern const lnr_cuda_built_in lnr_cuda_built_ins[];

// The oldest driver and GPU that take them: 13000 for CUDA 13.0, and 75 for capability 7.5.
extern const int lnr_cuda_built_in_release, lnr_cuda_built_in_capability;

#endif
