// A matrix product through cuBLASLt, with as much of its epilogue as the library can do.
//
// The library has its epilogues only for column-major results. So it is asked for Yᵀ = Bᵀ Aᵀ, which
// is the same bytes: its first factor is our B, and its bias for each row is ours for each column.

#include "backends/gpu/cuda/cublaslt_product.h"

#define MAX_WORKSPACE (32 << 20) // What NVIDIA recommends for Hopper.
#define MAX_BATCHES 65535        // The depth of a grid.
#define MAX_CALLS 32

// Describing --------------------------------------------------------------------------------------

// The library has one stride for a batch. Of two axes, as in the heads of attention, the shorter
// becomes a loop of calls.
static int looped_axis(const lnr_gpu_product *product) {
    return product->batch_axes < 2 ? -1 : product->batch_shape[1] < product->batch_shape[0];
}

// Matrices as the library sees them: column-major, and perhaps transposed before they are used.
typedef struct stored {
    int64_t rows, columns, leading;
    int32_t transpose;
    int64_t batch_stride, call_stride;
} stored;

// Describes the transposes of matrices of `rows` by `columns`, if their strides allow it.
static bool store(const lnr_gpu_product *product, const lnr_gpu_matrices *matrices, int64_t rows,
                  int64_t columns, stored *result) {
    int64_t down = matrices->row_stride, across = matrices->column_stride;
    if ((across == 1 || columns == 1) && (down >= columns || rows == 1)) {
        *result = (stored){columns, rows, rows == 1 ? columns : down, LNR_CUBLAS_OP_N};
    } else if ((down == 1 || rows == 1) && (across >= rows || columns == 1)) {
        *result = (stored){rows, columns, across, LNR_CUBLAS_OP_T};
    } else {
        return false;
    }
    int looped = looped_axis(product);
    result->batch_stride = product->batches > 1 ? matrices->batch_strides[looped == 0] : 0;
    result->call_stride = looped < 0 ? 0 : matrices->batch_strides[looped];
    return result->batch_stride >= 0 && result->leading <= INT32_MAX;
}

// What every column of every matrix is aligned to.
static uint32_t alignment_of(const stored *matrices, lnr_dtype dtype) {
    int64_t strides = matrices->leading | matrices->batch_stride | matrices->call_stride;
    int64_t bits = strides * (int64_t)lnr_dtype_size(dtype) | LNR_CUDA_OPERAND_ALIGNMENT;
    return (uint32_t)(bits & -bits);
}

static bool has_bias_by_column(const lnr_gpu_product *product) {
    const lnr_gpu_matrices *bias = &product->bias;
    return product->has_bias && product->beta == 1 &&
           (bias->column_stride == 1 || product->columns == 1) &&
           (bias->row_stride == 0 || product->rows == 1) &&
           (product->batches == 1 || (bias->batch_strides[0] | bias->batch_strides[1]) == 0);
}

// Takes out of `rest` what one of the library's epilogues can do, and gives that epilogue.
static uint32_t take_epilogue(const lnr_task *task, lnr_gpu_product *rest) {
    bool adds_bias = has_bias_by_column(rest);
    rest->has_bias &= !adds_bias;
    rest->has_residual = false;

    // Its GELU is the form with tanh, and nothing promises that it has all of float32's digits.
    bool is_gelu = rest->activation.kind == LNR_GELU_TANH && lnr_cuda_has_short_factors(task);
    if (rest->has_bias || !(is_gelu || lnr_cuda_is_relu(rest->activation))) {
        return adds_bias ? LNR_CUBLASLT_EPILOGUE_BIAS : LNR_CUBLASLT_EPILOGUE_DEFAULT;
    }
    rest->activation = (lnr_activation){LNR_NO_ACTIVATION};
    if (is_gelu) {
        return adds_bias ? LNR_CUBLASLT_EPILOGUE_GELU_BIAS : LNR_CUBLASLT_EPILOGUE_GELU;
    }
    return adds_bias ? LNR_CUBLASLT_EPILOGUE_RELU_BIAS : LNR_CUBLASLT_EPILOGUE_RELU;
}

// Planning ----------------------------------------------------------------------------------------

typedef struct product_problem {
    const lnr_cublaslt *api;
    struct cublasLtContext *handle;
    lnr_dtype dtype;
    bool uses_tf32;
    int32_t batches;
    stored a, b, y;
} product_problem;

// The library checks the size of each value, which the caller gives its type.
#define SET(setter, object, attribute, type, value)                                                \
    (setter(object, attribute, &(type){value}, sizeof(type)) == 0)

static bool make_layout(const product_problem *problem, const stored *matrices,
                        lnr_cublaslt_layout **layout) {
    const lnr_cublaslt *api = problem->api;
    unsigned type = problem->dtype == LNR_FLOAT16 ? LNR_CUDA_R_16F : LNR_CUDA_R_32F;
    if (api->layout_create(layout, type, matrices->rows, matrices->columns, matrices->leading)) {
        *layout = NULL;
        return false;
    }
    return problem->batches == 1 ||
           (SET(api->layout_set, *layout, LNR_CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t,
                problem->batches) &&
            SET(api->layout_set, *layout, LNR_CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t,
                matrices->batch_stride));
}

static bool make_operation(const product_problem *problem, uint32_t epilogue,
                           lnr_cublaslt_operation **operation) {
    const lnr_cublaslt *api = problem->api;
    unsigned sums = problem->uses_tf32 ? LNR_CUBLAS_COMPUTE_32F_FAST_TF32 : LNR_CUBLAS_COMPUTE_32F;
    if (api->operation_create(operation, sums, LNR_CUDA_R_32F)) {
        *operation = NULL;
        return false;
    }
    // The bias has no address until the run, and suggestions only look at how it is aligned.
    uintptr_t bias = epilogue & LNR_CUBLASLT_EPILOGUE_BIAS ? LNR_CUDA_OPERAND_ALIGNMENT : 0;
    return SET(api->operation_set, *operation, LNR_CUBLASLT_MATMUL_DESC_TRANSA, int32_t,
               problem->b.transpose) &&
           SET(api->operation_set, *operation, LNR_CUBLASLT_MATMUL_DESC_TRANSB, int32_t,
               problem->a.transpose) &&
           SET(api->operation_set, *operation, LNR_CUBLASLT_MATMUL_DESC_EPILOGUE, uint32_t,
               epilogue) &&
           SET(api->operation_set, *operation, LNR_CUBLASLT_MATMUL_DESC_BIAS_POINTER, uintptr_t,
               bias);
}

static bool state_preferences(const product_problem *problem, lnr_cublaslt_preference *preference) {
    // The other ways to split a sum keep its parts in the output's type.
    uint32_t splits = problem->dtype == LNR_FLOAT16 ? LNR_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
                                                    : LNR_CUBLASLT_REDUCTION_SCHEME_MASK;
    const uint32_t wishes[][2] = {
        {LNR_CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, splits},
        {LNR_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(&problem->b, problem->dtype)},
        {LNR_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(&problem->a, problem->dtype)},
        {LNR_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(&problem->y, problem->dtype)},
        {LNR_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(&problem->y, problem->dtype)},
    };
    bool is_set = SET(problem->api->preference_set, preference,
                      LNR_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t, MAX_WORKSPACE);
    for (size_t i = 0; is_set && i < LNR_COUNT(wishes); i++) {
        is_set =
            SET(problem->api->preference_set, preference, wishes[i][0], uint32_t, wishes[i][1]);
    }
    return is_set;
}

static bool choose_algorithm(const product_problem *problem, lnr_cublaslt_plan *plan, int choice) {
    const lnr_cublaslt *api = problem->api;
    lnr_cublaslt_preference *preference;
    if (api->preference_create(&preference)) {
        return false;
    }
    lnr_cublaslt_candidate candidates[LNR_CUBLASLT_CHOICES] = {0};
    int count = 0;
    if (!state_preferences(problem, preference) ||
        api->suggest(problem->handle, plan->operation, plan->b, plan->a, plan->y, plan->y,
                     preference, choice + 1, candidates, &count)) {
        count = 0;
    }
    api->preference_destroy(preference);
    while (count-- > 0) {
        if (candidates[count].status == 0) {
            plan->algorithm = candidates[count].algorithm;
            plan->workspace_size = candidates[count].workspace_size;
            return true;
        }
    }
    return false;
}

static bool try_epilogue(const product_problem *problem, lnr_cublaslt_plan *plan, uint32_t epilogue,
                         int choice) {
    plan->api = problem->api;
    if (make_operation(problem, epilogue, &plan->operation) &&
        make_layout(problem, &problem->a, &plan->a) &&
        make_layout(problem, &problem->b, &plan->b) &&
        make_layout(problem, &problem->y, &plan->y) && choose_algorithm(problem, plan, choice)) {
        return true;
    }
    lnr_cublaslt_forget(plan);
    return false;
}

bool lnr_cublaslt_plan_product(const lnr_task *task, lnr_cublaslt_plan *plan,
                               lnr_gpu_product *product, int choice) {
    lnr_dtype dtype = task->outputs[0]->dtype;
    int looped = looped_axis(product);
    int64_t calls = looped < 0 ? 1 : product->batch_shape[looped];
    product_problem problem = {
        .api = lnr_cublaslt_open(task->device),
        .dtype = dtype,
        .uses_tf32 = dtype == LNR_FLOAT32 && lnr_cuda_has_short_factors(task),
        .batches = (int32_t)(product->batches / calls),
    };
    if (product->batch_axes > 2 || calls > MAX_CALLS || problem.batches > MAX_BATCHES ||
        product->depth == 0 ||
        !store(product, &product->a, product->rows, product->depth, &problem.a) ||
        !store(product, &product->b, product->depth, product->columns, &problem.b) ||
        !store(product, &product->y, product->rows, product->columns, &problem.y)) {
        return false;
    }
    problem.handle = lnr_cublaslt_handle(task->stream);
    if (!problem.handle) {
        return false;
    }

    lnr_gpu_product rest = *product;
    uint32_t epilogue = take_epilogue(task, &rest);
    if (!try_epilogue(&problem, plan, epilogue, choice)) {
        // Some shapes have an algorithm only for the bare product.
        if (epilogue == LNR_CUBLASLT_EPILOGUE_DEFAULT ||
            !try_epilogue(&problem, plan, LNR_CUBLASLT_EPILOGUE_DEFAULT, choice)) {
            return false;
        }
        rest.has_bias = product->has_bias;
        rest.activation = product->activation;
    }
    plan->calls = (int)calls;
    plan->a_step = problem.a.call_stride;
    plan->b_step = problem.b.call_stride;
    plan->y_step = problem.y.call_stride;
    plan->alpha = product->alpha;
    plan->adds_bias = product->has_bias && !rest.has_bias;
    plan->adds_residual = product->has_residual;
    rest.alpha = 1;
    *product = rest;
    return true;
}

void lnr_cublaslt_forget(lnr_cublaslt_plan *plan) {
    if (plan->operation) {
        plan->api->operation_destroy(plan->operation);
    }
    lnr_cublaslt_layout *layouts[] = {plan->a, plan->b, plan->y};
    for (int i = 0; i < 3 && layouts[i]; i++) {
        plan->api->layout_destroy(layouts[i]);
    }
    *plan = (lnr_cublaslt_plan){0};
}

// Running -----------------------------------------------------------------------------------------

static void *element_at(const lnr_task *task, lnr_memory memory, int64_t index) {
    memory.offset += index * (int64_t)lnr_dtype_size(task->outputs[0]->dtype);
    return lnr_cuda_pointer(memory);
}

lnr_status *lnr_cublaslt_run(const lnr_task *task, const lnr_cublaslt_plan *plan, lnr_memory a,
                             lnr_memory b) {
    const lnr_cublaslt *api = plan->api;
    lnr_cuda_stream *stream = task->stream;
    unsigned result = 0;
    if (plan->adds_bias) {
        void *bias = lnr_cuda_pointer(task->inputs[LNR_BIAS_INPUT]->memory);
        result = api->operation_set(plan->operation, LNR_CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias,
                                    sizeof bias);
    }
    // The residual is the library's C, which it adds before its epilogue and does not read if beta
    // is 0.
    lnr_memory y = task->outputs[0]->memory;
    lnr_memory c = plan->adds_residual ? task->inputs[LNR_RESIDUAL_INPUT]->memory : y;
    float beta = plan->adds_residual ? 1 : 0;
    void *workspace = plan->workspace_size ? lnr_cuda_pointer(task->scratch) : NULL;
    for (int i = 0; i < plan->calls && !result; i++) {
        result = api->multiply(lnr_cublaslt_handle(stream), plan->operation, &plan->alpha,
                               element_at(task, b, i * plan->b_step), plan->b,
                               element_at(task, a, i * plan->a_step), plan->a, &beta,
                               element_at(task, c, i * plan->y_step), plan->y,
                               element_at(task, y, i * plan->y_step), plan->y, &plan->algorithm,
                               workspace, plan->workspace_size, stream->handle);
    }
    return result ? lnr_fail(LNR_DEVICE_FAILED, "cuBLASLt failed with %s", api->status_name(result))
                  : NULL;
}
