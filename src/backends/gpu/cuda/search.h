// Finds NVIDIA's libraries, which unlike the driver are often where the system does not look.

#ifndef LNR_BACKENDS_GPU_CUDA_SEARCH_H
#define LNR_BACKENDS_GPU_CUDA_SEARCH_H

#include "base/status.h"

// Opens `file`, such as "libcudnn.so.9", for `lnr_library_bind`. It asks the system first, and then
// looks in pip's nvidia/ folders and in the toolkit. If LANNER_CUDA_PATH is set, it looks only in
// the folders that that lists between colons. A failure is LNR_UNSUPPORTED.
LNR_MUST_USE lnr_status *lnr_cuda_load_library(const char *file, void **handle);

#endif
