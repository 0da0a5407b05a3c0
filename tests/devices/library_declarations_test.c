// Holds our declarations of cuBLASLt and cuDNN to NVIDIA's headers. It passes by compiling.

#include "backends/gpu/cuda/libraries.h"
#include "check.h"

#if __has_include(<cublasLt.h>) && __has_include(<cudnn_graph.h>)

#include <cublasLt.h>
#include <cudnn_graph.h>

#define SAME_MEMBER(ours, theirs)                                                                  \
    _Static_assert(offsetof(lnr_cublaslt_candidate, ours) ==                                       \
                           offsetof(cublasLtMatmulHeuristicResult_t, theirs) &&                    \
                       sizeof (lnr_cublaslt_candidate){0}.ours ==                                  \
                           sizeof (cublasLtMatmulHeuristicResult_t){0}.theirs,                     \
                   #theirs " differs")

SAME_MEMBER(algorithm, algo);
SAME_MEMBER(workspace_size, workspaceSize);
SAME_MEMBER(status, state);
_Static_assert(sizeof(lnr_cublaslt_candidate) == sizeof(cublasLtMatmulHeuristicResult_t),
               "a suggestion has another size");
_Static_assert(CUBLAS_STATUS_SUCCESS == 0 && CUDNN_STATUS_SUCCESS == 0, "success is not zero");

// NVIDIA's structures have no tags for ours to share, so here ours are spelled as theirs.
#define lnr_cublaslt_operation cublasLtMatmulDescOpaque_t
#define lnr_cublaslt_layout cublasLtMatrixLayoutOpaque_t
#define lnr_cublaslt_preference cublasLtMatmulPreferenceOpaque_t
#define lnr_cublaslt_algorithm cublasLtMatmulAlgo_t
#define lnr_cublaslt_candidate cublasLtMatmulHeuristicResult_t

#define SAME_FUNCTION(result, member, symbol, ...)                                                 \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), result(__VA_ARGS__)),          \
                   #symbol " has another type");
#define SAME_CONSTANT(name, value) _Static_assert((int)(name) == (value), #name " differs");

LNR_CUBLASLT_FUNCTIONS(SAME_FUNCTION)
LNR_CUDNN_FUNCTIONS(SAME_FUNCTION)
LNR_CUBLASLT_CONSTANTS(SAME_CONSTANT)
LNR_CUDNN_CONSTANTS(SAME_CONSTANT)

int main(void) {
    return 0;
}

#else

int main(void) {
    return check_skip("the headers of cuBLASLt and cuDNN are not installed");
}

#endif
