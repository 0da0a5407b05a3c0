// A double of cuBLASLt: D = epilogue(alpha * op(A) op(B) + beta * C), all column-major.

#include <cublasLt.h>

#include "libraries.h"

struct cublasLtContext {
    CUcontext context;
};

typedef struct layout {
    bool is_half;
    int64_t rows, columns, leading, batch_stride;
    int32_t batches;
} layout;

typedef struct operation {
    cublasComputeType_t compute;
    int32_t transposes[2];
    uint32_t epilogue;
    const void *bias;
} operation;

enum { A, B, C, D, MATRICES };

typedef struct preference {
    uint64_t workspace_size;
    uint32_t reductions, alignments[MATRICES];
} preference;

// It counts on all the alignment that it was promised, and splits its sums as badly as it may.
typedef struct algorithm {
    size_t workspace_size;
    uint32_t alignments[MATRICES], bias_alignment;
    bool sums_in_output_type;
} algorithm;

_Static_assert(sizeof(algorithm) <= sizeof(cublasLtMatmulAlgo_t), "an algorithm does not fit");

// Descriptors -------------------------------------------------------------------------------------

const char *cublasLtGetStatusName(cublasStatus_t status) {
    return status == CUBLAS_STATUS_EXECUTION_FAILED ? "CUBLAS_STATUS_EXECUTION_FAILED" : "<other>";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
    BEGIN("");
    *handle = make_zeroed(sizeof **handle);
    (*handle)->context = double_context();
    return CUBLAS_STATUS_SUCCESS;
}

static void require_handle(cublasLtHandle_t handle) {
    DOUBLE_REQUIRE(handle && handle->context == double_context(), "a handle of another context");
}

static cublasStatus_t destroy(const char *function, void *object) {
    DOUBLE_REQUIRE(object, "%s is given NULL", function);
    free(object);
    return double_call(function, "");
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
    require_handle(handle);
    return destroy(__func__, handle);
}

// In a function that has `value` and `size`.
#define ATTRIBUTE(name, member)                                                                    \
    case CUBLASLT_##name:                                                                          \
        DOUBLE_REQUIRE(size == sizeof(member), #name " is given %zu bytes", size);                 \
        memcpy(&(member), value, size);                                                            \
        return CUBLAS_STATUS_SUCCESS

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *result, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
    BEGIN("");
    DOUBLE_REQUIRE(type == CUDA_R_16F || type == CUDA_R_32F, "a matrix has the type %d", type);
    DOUBLE_REQUIRE(rows > 0 && columns > 0, "a matrix is empty");
    DOUBLE_REQUIRE(leading >= (int64_t)rows, "a matrix's columns overlap");
    layout *made = make_zeroed(sizeof *made);
    *made = (layout){type == CUDA_R_16F, (int64_t)rows, (int64_t)columns, leading, .batches = 1};
    *result = (void *)made;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t object,
                                                cublasLtMatrixLayoutAttribute_t name,
                                                const void *value, size_t size) {
    BEGIN("");
    layout *matrix = (void *)object;
    switch (name) {
        ATTRIBUTE(MATRIX_LAYOUT_BATCH_COUNT, matrix->batches);
        ATTRIBUTE(MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix->batch_stride);
    default:
        double_misuse("the double has no attribute %d of a layout", name);
    }
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t object) {
    return destroy(__func__, object);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *result, cublasComputeType_t compute,
                                        cudaDataType_t scales) {
    BEGIN("");
    DOUBLE_REQUIRE((compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_FAST_TF32) &&
                       scales == CUDA_R_32F,
                   "sums and scales are not float32");
    operation *made = make_zeroed(sizeof *made);
    *made = (operation){compute, .epilogue = CUBLASLT_EPILOGUE_DEFAULT};
    *result = (void *)made;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t object,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void *value, size_t size) {
    BEGIN("");
    operation *product = (void *)object;
    switch (name) {
        ATTRIBUTE(MATMUL_DESC_TRANSA, product->transposes[A]);
        ATTRIBUTE(MATMUL_DESC_TRANSB, product->transposes[B]);
        ATTRIBUTE(MATMUL_DESC_EPILOGUE, product->epilogue);
        ATTRIBUTE(MATMUL_DESC_BIAS_POINTER, product->bias);
    default:
        double_misuse("the double has no attribute %d of a product", name);
    }
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t object) {
    return destroy(__func__, object);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *result) {
    BEGIN("");
    preference *made = make_zeroed(sizeof *made);
    *made = (preference){0, CUBLASLT_REDUCTION_SCHEME_MASK, {256, 256, 256, 256}};
    *result = (void *)made;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t object,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void *value, size_t size) {
    BEGIN("");
    preference *wishes = (void *)object;
    switch (name) {
        ATTRIBUTE(MATMUL_PREF_MAX_WORKSPACE_BYTES, wishes->workspace_size);
        ATTRIBUTE(MATMUL_PREF_REDUCTION_SCHEME_MASK, wishes->reductions);
        ATTRIBUTE(MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, wishes->alignments[A]);
        ATTRIBUTE(MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, wishes->alignments[B]);
        ATTRIBUTE(MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, wishes->alignments[C]);
        ATTRIBUTE(MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, wishes->alignments[D]);
    default:
        double_misuse("the double has no preference %d", name);
    }
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t object) {
    return destroy(__func__, object);
}

// Products ----------------------------------------------------------------------------------------

typedef struct product_call {
    operation operation;
    layout layouts[MATRICES];
    algorithm algorithm;
    const void *addresses[MATRICES];
    void *workspace;
    float alpha, beta;
} product_call;

static bool is_transposed(const product_call *call, int which) {
    return which <= B && call->operation.transposes[which] == CUBLAS_OP_T;
}

static int64_t rows_of(const product_call *call, int which) {
    return is_transposed(call, which) ? call->layouts[which].columns : call->layouts[which].rows;
}

static int64_t columns_of(const product_call *call, int which) {
    return is_transposed(call, which) ? call->layouts[which].rows : call->layouts[which].columns;
}

static int64_t index_of(const product_call *call, int which, int64_t batch, int64_t row,
                        int64_t column) {
    const layout *matrix = &call->layouts[which];
    return batch * matrix->batch_stride + (is_transposed(call, which)
                                               ? row * matrix->leading + column
                                               : column * matrix->leading + row);
}

static int64_t span_of(const product_call *call, int which) {
    return 1 + index_of(call, which, call->layouts[which].batches - 1, rows_of(call, which) - 1,
                        columns_of(call, which) - 1);
}

static product_call describe(cublasLtMatmulDesc_t product,
                             cublasLtMatrixLayout_t layouts[MATRICES]) {
    product_call call = {*(operation *)(void *)product};
    for (int i = 0; i < MATRICES; i++) {
        const layout *each = memcpy(&call.layouts[i], layouts[i], sizeof(layout));
        DOUBLE_REQUIRE(each->is_half == call.layouts[A].is_half, "the types differ");
        DOUBLE_REQUIRE(each->batches == call.layouts[A].batches, "the batches differ");
        DOUBLE_REQUIRE(each->batch_stride >= 0, "a batch runs backwards");
    }
    DOUBLE_REQUIRE(columns_of(&call, A) == rows_of(&call, B), "A and B do not fit");
    for (int i = C; i <= D; i++) {
        DOUBLE_REQUIRE(rows_of(&call, i) == rows_of(&call, A) &&
                           columns_of(&call, i) == columns_of(&call, B),
                       "C or D has another shape than the product");
    }
    DOUBLE_REQUIRE(!call.layouts[A].is_half || call.operation.compute == CUBLAS_COMPUTE_32F,
                   "TF32 is asked of float16");
    return call;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t object, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int *count) {
    BEGIN("");
    require_handle(handle);
    DOUBLE_REQUIRE(wanted > 0, "no suggestion is asked for");
    product_call call = describe(product, (cublasLtMatrixLayout_t[]){a, b, c, d});
    if (call.operation.epilogue != CUBLASLT_EPILOGUE_DEFAULT &&
        double_setting("DOUBLE_NO_FUSION", 0)) {
        return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    const preference *wishes = (void *)object;
    uintptr_t bias = (uintptr_t)call.operation.bias | 256;
    algorithm suggested = {
        .bias_alignment = (uint32_t)(bias & -bias),
        .sums_in_output_type = wishes->reductions & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
    };
    memcpy(suggested.alignments, wishes->alignments, sizeof suggested.alignments);
    static const size_t workspaces[] = {4096, 0, 1000};
    *count = 0;
    for (size_t i = 0; i < LNR_COUNT(workspaces) && *count < wanted; i++) {
        if ((suggested.workspace_size = workspaces[i]) <= wishes->workspace_size) {
            results[*count] = (cublasLtMatmulHeuristicResult_t){.workspaceSize = workspaces[i]};
            memcpy(&results[(*count)++].algo, &suggested, sizeof suggested);
        }
    }
    return CUBLAS_STATUS_SUCCESS;
}

static double sum_products(const product_call *call, const array arrays[], int64_t batch,
                           int64_t row, int64_t column) {
    bool is_tf32 = call->operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    bool is_rounded = call->algorithm.sums_in_output_type && arrays[D].is_half;
    double sum = 0;
    for (int64_t k = 0; k < columns_of(call, A); k++) {
        double a = array_get(arrays[A], index_of(call, A, batch, row, k));
        double b = array_get(arrays[B], index_of(call, B, batch, k, column));
        sum += is_tf32 ? round_to_tf32(a) * round_to_tf32(b) : a * b;
        sum = is_rounded ? round_to_half(sum) : sum;
    }
    return sum;
}

static double activate(uint32_t epilogue, double x) {
    if (epilogue & CUBLASLT_EPILOGUE_GELU) {
        return 0.5 * x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    }
    return epilogue & CUBLASLT_EPILOGUE_RELU && x < 0 ? 0 : x;
}

static void multiply(const void *arguments) {
    const product_call *call = arguments;
    use_workspace(call->workspace, call->algorithm.workspace_size);
    bool is_half = call->layouts[D].is_half;
    bool has_bias = call->operation.epilogue & CUBLASLT_EPILOGUE_BIAS;
    array arrays[MATRICES];
    for (int i = 0; i < MATRICES; i++) {
        arrays[i] = array_at(call->addresses[i], is_half, span_of(call, i));
    }
    array bias = has_bias ? array_at(call->operation.bias, is_half, rows_of(call, D)) : (array){0};
    for (int64_t batch = 0; batch < call->layouts[D].batches; batch++) {
        for (int64_t column = 0; column < columns_of(call, D); column++) {
            for (int64_t row = 0; row < rows_of(call, D); row++) {
                double value = call->alpha * sum_products(call, arrays, batch, row, column);
                if (call->beta != 0) {
                    value +=
                        call->beta * array_get(arrays[C], index_of(call, C, batch, row, column));
                }
                value += has_bias ? array_get(bias, row) : 0;
                array_set(arrays[D], index_of(call, D, batch, row, column),
                          activate(call->operation.epilogue, value));
            }
        }
    }
}

static void require_addresses(const product_call *call) {
    bool is_half = call->layouts[D].is_half;
    uintptr_t d = (uintptr_t)call->addresses[D], end = d + array_bytes(is_half, span_of(call, D));
    for (int i = 0; i < MATRICES; i++) {
        const layout *matrix = &call->layouts[i];
        uintptr_t start = (uintptr_t)call->addresses[i];
        size_t steps = array_bytes(is_half, matrix->leading | matrix->batch_stride);
        require_aligned((void *)(start | steps), call->algorithm.alignments[i], "a column");
        DOUBLE_REQUIRE((i >= C && start == d) || start >= end ||
                           start + array_bytes(is_half, span_of(call, i)) <= d,
                       "D overlaps an input");
    }
    if (call->operation.epilogue & CUBLASLT_EPILOGUE_BIAS) {
        require_aligned(call->operation.bias, call->algorithm.bias_alignment, "the bias");
    }
    if (call->algorithm.workspace_size) {
        require_aligned(call->workspace, 256, "the workspace");
    }
}

static const char *epilogue_name(uint32_t epilogue) {
    static const char *const names[] = {
        [CUBLASLT_EPILOGUE_DEFAULT] = "bare",        [CUBLASLT_EPILOGUE_BIAS] = "bias",
        [CUBLASLT_EPILOGUE_RELU] = "relu",           [CUBLASLT_EPILOGUE_GELU] = "gelu",
        [CUBLASLT_EPILOGUE_RELU_BIAS] = "bias,relu", [CUBLASLT_EPILOGUE_GELU_BIAS] = "bias,gelu",
    };
    DOUBLE_REQUIRE(epilogue < LNR_COUNT(names) && names[epilogue], "the epilogue %u", epilogue);
    return names[epilogue];
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *chosen,
                              void *workspace, size_t workspace_size, cudaStream_t stream) {
    product_call call =
        describe(product, (cublasLtMatrixLayout_t[]){a_layout, b_layout, c_layout, d_layout});
    BEGIN(epilogue_name(call.operation.epilogue));
    require_handle(handle);
    memcpy(&call.algorithm, chosen, sizeof call.algorithm);
    memcpy(call.addresses, (const void *[]){a, b, c, d}, sizeof call.addresses);
    call.workspace = workspace;
    call.alpha = *(const float *)alpha;
    call.beta = *(const float *)beta;
    DOUBLE_REQUIRE(workspace_size >= call.algorithm.workspace_size, "the workspace is too small");
    require_addresses(&call);
    double_enqueue(stream, multiply, &call, sizeof call);
    return CUBLAS_STATUS_SUCCESS;
}
