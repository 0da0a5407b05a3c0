// Our own declarations of cuBLASLt 12 and 13. tests/devices/library_declarations_test.c checks
// these against NVIDIA's header.

#ifndef LNR_BACKENDS_GPU_CUDA_CUBLASLT_H
#define LNR_BACKENDS_GPU_CUDA_CUBLASLT_H

#include <stddef.h>
#include <stdint.h>

struct cublasLtContext;
struct CUstream_st;

typedef struct lnr_cublaslt_operation lnr_cublaslt_operation;
typedef struct lnr_cublaslt_layout lnr_cublaslt_layout;
typedef struct lnr_cublaslt_preference lnr_cublaslt_preference;

typedef struct lnr_cublaslt_algorithm {
    uint64_t data[8];
} lnr_cublaslt_algorithm;

typedef struct lnr_cublaslt_candidate {
    lnr_cublaslt_algorithm algorithm;
    size_t workspace_size;
    unsigned status;
    float waves;
    int reserved[4];
} lnr_cublaslt_candidate;

// Each has LNR_ before NVIDIA's name. Beside an attribute is the type of its value.
// clang-format off
#define LNR_CUBLASLT_CONSTANTS(C)                                                                  \
    C(CUDA_R_32F, 0)                                                                               \
    C(CUDA_R_16F, 2)                                                                               \
    C(CUBLAS_COMPUTE_32F, 68)                                                                      \
    C(CUBLAS_COMPUTE_32F_FAST_TF32, 77)                                                            \
    C(CUBLAS_OP_N, 0)                                                                              \
    C(CUBLAS_OP_T, 1)                                                                              \
    C(CUBLASLT_EPILOGUE_DEFAULT, 1)                                                                \
    C(CUBLASLT_EPILOGUE_RELU, 2)                                                                   \
    C(CUBLASLT_EPILOGUE_BIAS, 4)                                                                   \
    C(CUBLASLT_EPILOGUE_RELU_BIAS, 6)                                                              \
    C(CUBLASLT_EPILOGUE_GELU, 32)                                                                  \
    C(CUBLASLT_EPILOGUE_GELU_BIAS, 36)                                                             \
    C(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)                                                   \
    C(CUBLASLT_REDUCTION_SCHEME_MASK, 7)                                                           \
    C(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)          /* int32_t */                                \
    C(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6) /* int64_t */                                \
    C(CUBLASLT_MATMUL_DESC_TRANSA, 3)                 /* int32_t */                                \
    C(CUBLASLT_MATMUL_DESC_TRANSB, 4)                 /* int32_t */                                \
    C(CUBLASLT_MATMUL_DESC_EPILOGUE, 7)               /* uint32_t */                               \
    C(CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)           /* void * */                                 \
    C(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)    /* uint64_t */                               \
    C(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)  /* uint32_t, as are the rest */              \
    C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)                                               \
    C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)                                               \
    C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)                                               \
    C(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)

// Each row has the result, our name, the symbol and the parameters. A status of zero is success.
#define LNR_CUBLASLT_FUNCTIONS(F)                                                                  \
    F(const char *, status_name, cublasLtGetStatusName, unsigned)                                  \
    F(unsigned, create, cublasLtCreate, struct cublasLtContext **)                                 \
    F(unsigned, destroy, cublasLtDestroy, struct cublasLtContext *)                                \
    F(unsigned, layout_create, cublasLtMatrixLayoutCreate, lnr_cublaslt_layout **, unsigned,       \
      uint64_t, uint64_t, int64_t)                                                                 \
    F(unsigned, layout_set, cublasLtMatrixLayoutSetAttribute, lnr_cublaslt_layout *, unsigned,     \
      const void *, size_t)                                                                        \
    F(unsigned, layout_destroy, cublasLtMatrixLayoutDestroy, lnr_cublaslt_layout *)                \
    F(unsigned, operation_create, cublasLtMatmulDescCreate, lnr_cublaslt_operation **, unsigned,   \
      unsigned)                                                                                    \
    F(unsigned, operation_set, cublasLtMatmulDescSetAttribute, lnr_cublaslt_operation *, unsigned, \
      const void *, size_t)                                                                        \
    F(unsigned, operation_destroy, cublasLtMatmulDescDestroy, lnr_cublaslt_operation *)            \
    F(unsigned, preference_create, cublasLtMatmulPreferenceCreate, lnr_cublaslt_preference **)     \
    F(unsigned, preference_set, cublasLtMatmulPreferenceSetAttribute, lnr_cublaslt_preference *,   \
      unsigned, const void *, size_t)                                                              \
    F(unsigned, preference_destroy, cublasLtMatmulPreferenceDestroy, lnr_cublaslt_preference *)    \
    F(unsigned, suggest, cublasLtMatmulAlgoGetHeuristic, struct cublasLtContext *,                 \
      lnr_cublaslt_operation *, lnr_cublaslt_layout *, lnr_cublaslt_layout *,                      \
      lnr_cublaslt_layout *, lnr_cublaslt_layout *, lnr_cublaslt_preference *, int,                \
      lnr_cublaslt_candidate *, int *)                                                             \
    F(unsigned, multiply, cublasLtMatmul, struct cublasLtContext *, lnr_cublaslt_operation *,      \
      const void *, const void *, lnr_cublaslt_layout *, const void *, lnr_cublaslt_layout *,      \
      const void *, const void *, lnr_cublaslt_layout *, void *, lnr_cublaslt_layout *,            \
      const lnr_cublaslt_algorithm *, void *, size_t, struct CUstream_st *)
// clang-format on

#endif
