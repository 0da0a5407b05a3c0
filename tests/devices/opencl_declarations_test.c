// Holds our declarations of OpenCL to the Khronos headers. C lets a type or a function be declared
// twice only if both agree, so this passes by compiling.

#include "backends/gpu/opencl/declarations.h"
#include "check.h"

#if __has_include(<CL/opencl.h>)

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/opencl.h>

// From here on each name is the header's macro, and no longer our enumerator.
#define SAME(name, value) _Static_assert(name == (value), #name " differs");
LNR_CL_CONSTANTS(SAME)
LNR_CL_ERRORS(SAME)

int main(void) {
    return 0;
}

#else

int main(void) {
    return check_skip("the OpenCL headers are not installed");
}

#endif
