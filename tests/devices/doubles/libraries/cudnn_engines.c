// The handles and the engines of cuDNN's double. Each engine is as bad as its notes allow.

#include "cudnn_double.h"

// Handles -----------------------------------------------------------------------------------------

size_t cudnnGetCudartVersion(void) {
    return 12000;
}

const char *cudnnGetErrorString(cudnnStatus_t status) {
    return status == CUDNN_STATUS_EXECUTION_FAILED ? "CUDNN_STATUS_EXECUTION_FAILED" : "<other>";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    BEGIN("");
    *handle = make_zeroed(sizeof **handle);
    (*handle)->context = double_context();
    return CUDNN_STATUS_SUCCESS;
}

void require_handle(cudnnHandle_t handle) {
    DOUBLE_REQUIRE(handle && handle->context == double_context(), "a handle of another context");
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    BEGIN("");
    require_handle(handle);
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    require_handle(handle);
    free(handle);
    return double_call(__func__, "");
}

// Engines -----------------------------------------------------------------------------------------

#define NOTE(name) (1u << CUDNN_NUMERICAL_NOTE_##name)
#define COMPILED (1u << CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)

// The worst come first, so that a caller who ignores a note gets a wrong answer.
static const engine all_engines[] = {
    {"narrowing", NOTE(TENSOR_CORE) | NOTE(DOWN_CONVERT_INPUTS), 0, 0, 1},
    {"short_sums", NOTE(REDUCED_PRECISION_REDUCTION), 0, 0, 1},
    {"greedy", 0, 0, (int64_t)1 << 40, 1},
    {"compiled", NOTE(TENSOR_CORE), COMPILED, 0, 4},
    {"tensor_cores", NOTE(TENSOR_CORE), 0, 4096, 2},
    {"plain", 0, 0, 1000, 1},
    {"frugal", 0, 0, 0, 1},
};

int list_engines(const convolution *conv, const engine **engines) {
    *engines = all_engines;
    return conv->is_fused && double_setting("DOUBLE_NO_FUSION", 0) ? 0 : LNR_COUNT(all_engines);
}

static int64_t count_of(const tensor *of) {
    return of->shape[0] * of->strides[0];
}

// A tensor is broadcast along its axes of size 1.
static int64_t index_of(const tensor *of, const int64_t position[5]) {
    int64_t index = 0;
    for (int axis = 0; axis < 5; axis++) {
        index += of->shape[axis] > 1 ? position[axis] * of->strides[axis] : 0;
    }
    return index;
}

// Steps through a shape, and gives false when it has come back to all zeros.
static bool advance(int64_t *position, const int64_t *shape, int rank) {
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (++position[axis] < shape[axis]) {
            return true;
        }
        position[axis] = 0;
    }
    return false;
}

static double read_factor(const conv_job *job, array from, int64_t index) {
    uint32_t notes = job->engine->numerical_notes;
    double value = array_get(from, index);
    return notes & NOTE(DOWN_CONVERT_INPUTS) ? rint(4 * value) / 4
           : notes & NOTE(TENSOR_CORE)       ? round_to_tf32(value)
                                             : value;
}

static double convolve_at(const conv_job *job, const array arrays[], const int64_t at[5]) {
    const convolution *conv = &job->conv;
    const tensor *x = &conv->tensors[X], *w = &conv->tensors[W];
    int64_t group = at[1] / (w->shape[0] / (x->shape[1] / w->shape[1]));
    int64_t tap[5] = {at[1]};
    double sum = 0;
    do {
        int64_t from[5] = {at[0], group * w->shape[1] + tap[1]};
        bool is_inside = true;
        for (int i = 0; i < 3; i++) {
            from[2 + i] =
                at[2 + i] * conv->strides[i] + tap[2 + i] * conv->dilations[i] - conv->pads[i];
            is_inside &= from[2 + i] >= 0 && from[2 + i] < x->shape[2 + i];
        }
        if (is_inside) {
            sum += read_factor(job, arrays[X], index_of(x, from)) *
                   read_factor(job, arrays[W], index_of(w, tap));
        }
        if (job->engine->numerical_notes & NOTE(REDUCED_PRECISION_REDUCTION)) {
            sum = rint(16 * sum) / 16;
        }
    } while (advance(tap + 1, w->shape + 1, 4));
    return sum;
}

static double finish_at(const conv_job *job, const array arrays[], const int64_t at[5],
                        double sum) {
    const convolution *conv = &job->conv;
    if (conv->residual_scale != 0) {
        sum += conv->residual_scale *
               array_get(arrays[RESIDUAL], index_of(&conv->tensors[RESIDUAL], at));
    } else if (job->engine->behavior_notes & COMPILED) {
        return NAN; // It multiplies whatever the residual's memory holds by 0.
    }
    sum += array_get(arrays[BIAS], index_of(&conv->tensors[BIAS], at));
    return conv->has_relu && sum < 0 ? 0 : sum;
}

void run_job(const void *arguments) {
    const conv_job *job = arguments;
    const convolution *conv = &job->conv;
    use_workspace(job->workspace, (size_t)job->engine->workspace_size);
    array arrays[TENSORS] = {0};
    for (int i = 0; i <= (conv->is_fused ? BIAS : Y); i++) {
        arrays[i] =
            array_at(job->addresses[i], conv->tensors[i].is_half, count_of(&conv->tensors[i]));
    }
    int64_t at[5] = {0};
    do {
        double sum = convolve_at(job, arrays, at);
        array_set(arrays[Y], index_of(&conv->tensors[Y], at),
                  conv->is_fused ? finish_at(job, arrays, at, sum) : sum);
    } while (advance(at, conv->tensors[Y].shape, 5));
}
