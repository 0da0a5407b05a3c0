// Holds our declarations of CUDA's driver and of NVRTC to NVIDIA's headers. It passes by compiling.

#include "backends/gpu/cuda/compiler.h"
#include "check.h"

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)

#include <cuda.h>
#include <nvrtc.h>

#define QUOTE(name) #name
#define QUOTE_EXPANDED(name) QUOTE(name)

// The header defines a name as a longer one when a later version has replaced the function.
#define SAME_FUNCTION(name, spelling, ...)                                                         \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), lnr_cuda_result(__VA_ARGS__)),   \
                   spelling " has another type");                                                  \
    _Static_assert(sizeof QUOTE_EXPANDED(name) == sizeof spelling, spelling " has been replaced");

#define DRIVER(member, symbol, ...) SAME_FUNCTION(cu##symbol, "cu" #symbol, __VA_ARGS__)
#define NVRTC(member, symbol, ...) SAME_FUNCTION(nvrtc##symbol, "nvrtc" #symbol, __VA_ARGS__)

LNR_CUDA_CORE_FUNCTIONS(DRIVER)
LNR_CUDA_FURTHER_FUNCTIONS(DRIVER)
LNR_RTC_CORE_FUNCTIONS(NVRTC)
LNR_NVRTC_FUNCTIONS(NVRTC)

#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours " differs")

SAME(0, CUDA_SUCCESS);
SAME(0, NVRTC_SUCCESS);
SAME(LNR_CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME(LNR_CUDA_ERROR_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
SAME(LNR_CUDA_MULTIPROCESSOR_COUNT, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(LNR_CUDA_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(LNR_CUDA_COMPUTE_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(LNR_CUDA_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
SAME(LNR_CUDA_CAPTURE_MODE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);

int main(void) {
    return 0;
}

#else

int main(void) {
    return check_skip("the CUDA headers are not installed");
}

#endif
