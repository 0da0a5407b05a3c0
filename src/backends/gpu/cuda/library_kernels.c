// The kernels that put cuBLASLt and cuDNN in front of the portable ones.
//
// Each first plans the portable kernel, which offers its own algorithms. That plan stands if one of
// those is wanted, or if a library is absent, lacks the shape or fails in any way while planning.

#include "backends/gpu/conv.h"
#include "backends/gpu/cuda/cublaslt_product.h"
#include "backends/gpu/cuda/cudnn_conv.h"

// Multiply-adds. With fewer, a launch costs more than the work, and ours has the whole epilogue.
#define LEAST_WORK (1 << 20)

// A batch of two axes takes cuBLASLt several launches.
#define LEAST_LOOPED_WORK (1 << 29)

// Without tensor cores, cuDNN's engines for Hopper copy the image, the weights and the result to
// another layout on every run, which only a long convolution repays.
#define LEAST_STRICT_CONV_WORK (1 << 30)

typedef enum provider_kind { PORTABLE, CUBLASLT, CUDNN } provider_kind;

typedef struct library_algorithm {
    const char *name;
    provider_kind provider;
    int choice;    // Among the library's suggestions.
    bool is_apart; // The epilogue is ours, although the library could fuse it.
} library_algorithm;

// A library's first is its usual one.
static const library_algorithm cublaslt_algorithms[LNR_CUBLASLT_CHOICES + 1] = {
    {"cublaslt", CUBLASLT, 0},
    {"cublaslt_2", CUBLASLT, 1},
    {"cublaslt_3", CUBLASLT, 2},
    {"cublaslt_4", CUBLASLT, 3},
};
static const library_algorithm cudnn_algorithms[] = {
    {"cudnn", CUDNN, 0},
    {"cudnn_2", CUDNN, 1},
    {"cudnn_3", CUDNN, 2},
    {"cudnn_4", CUDNN, 3},
    {"cudnn_apart", CUDNN, 0, true},
    {"cudnn_apart_2", CUDNN, 1, true},
    {0},
};

typedef struct library_plan {
    union {
        lnr_gpu_product_plan product;
        lnr_gpu_conv_plan conv;
    } portable; // First, so that the portable functions find it.

    provider_kind provider;
    const lnr_cuda_device *device;
    lnr_cublaslt_plan cublaslt;
    lnr_cudnn_plan cudnn;
    lnr_gpu_product_plan epilogue; // What the library leaves undone. It may have no launch.
} library_plan;

// Planning ----------------------------------------------------------------------------------------

// Gives the one that is wanted, or else `otherwise`.
static const library_algorithm *offer(const lnr_task *task, const library_algorithm *algorithms,
                                      const lnr_gpu_product *layer,
                                      const library_algorithm *otherwise) {
    for (const library_algorithm *each = algorithms; each->name; each++) {
        if ((!each->is_apart || lnr_cudnn_can_fuse(layer)) &&
            task->engine->offer(task, each->name)) {
            otherwise = each;
        }
    }
    return otherwise;
}

// Once the portable kernel is planned: whether a library should have the layer without being asked.
static bool is_for_a_library(const lnr_task *task, int64_t depth, int64_t least_work) {
    bool is_portable_wanted = task->engine->offer(task, task->algorithm);
    return !is_portable_wanted && lnr_operand_count(task->outputs[0]) * depth >= least_work;
}

static bool has_epilogue(const lnr_gpu_product *layer) {
    return layer->has_bias || layer->has_residual || layer->activation.kind != LNR_NO_ACTIVATION;
}

// Replaces the portable plan, if there is an algorithm and its library takes the layer.
static lnr_status *plan_library(lnr_task *task, const library_algorithm *algorithm,
                                lnr_gpu_product layer) {
    if (!algorithm) {
        return NULL;
    }
    library_plan *plan = task->plan;
    plan->device = task->device;
    LNR_TRY(lnr_cuda_enter(plan->device));
    bool is_taken =
        algorithm->provider == CUBLASLT
            ? lnr_cublaslt_plan_product(task, &plan->cublaslt, &layer, algorithm->choice)
            : lnr_cudnn_plan_conv(task, &plan->cudnn, &layer, algorithm->choice,
                                  !algorithm->is_apart);
    lnr_cuda_leave(plan->device);
    if (!is_taken) {
        return NULL;
    }
    plan->provider = algorithm->provider;
    task->algorithm = algorithm->name;
    task->scratch_size = plan->provider == CUBLASLT ? (int64_t)plan->cublaslt.workspace_size
                                                    : plan->cudnn.workspace_size;
    return has_epilogue(&layer) ? lnr_gpu_plan_epilogue(task, &plan->epilogue, &layer) : NULL;
}

static lnr_status *resize_product(lnr_task *task) {
    LNR_TRY(lnr_gpu_product_resize(task));
    if (!lnr_cublaslt_open(task->device)) {
        return NULL;
    }
    lnr_gpu_product product = lnr_gpu_product_of(task);
    int64_t least_work = product.batch_axes > 1 ? LEAST_LOOPED_WORK : LEAST_WORK;
    const library_algorithm *usual =
        is_for_a_library(task, product.depth, least_work) ? cublaslt_algorithms : NULL;
    return plan_library(task, offer(task, cublaslt_algorithms, &product, usual), product);
}

// Such a convolution is the product of its pixels and its weights.
static bool is_pointwise(const lnr_task *task) {
    const lnr_operand *x = task->inputs[0];
    for (int axis = 0; axis < x->rank - 2; axis++) {
        lnr_window_axis window;
        task->engine->window(task, axis, &window);
        if (window.kernel != 1 || window.stride != 1 || window.pad_begin || window.pad_end) {
            return false;
        }
    }
    return task->inputs[1]->shape[1] == x->shape[x->rank - 1];
}

static lnr_status *resize_conv(lnr_task *task) {
    LNR_TRY(lnr_gpu_conv_resize(task));
    if (!task->prepared) {
        return NULL; // Only constant weights are kept as the libraries want them.
    }
    const lnr_operand *weights = task->inputs[1];
    lnr_gpu_product layer = lnr_gpu_conv_layer(task);
    layer.depth = lnr_operand_count(weights) / weights->shape[0];
    layer.a = (lnr_gpu_matrices){.row_stride = layer.depth, .column_stride = 1};
    layer.b = (lnr_gpu_matrices){.row_stride = 1, .column_stride = layer.depth};

    bool has_cublaslt = is_pointwise(task) && lnr_cublaslt_open(task->device);
    bool has_cudnn = lnr_cudnn_open(task->device) != NULL;
    if (!has_cublaslt && !has_cudnn) {
        return NULL;
    }
    // A depthwise convolution is bound by memory, so what counts is that ours fuses any activation.
    bool is_depthwise = weights->shape[1] == 1 && lnr_node_int(task->node, "group") > 1;
    int64_t least_work =
        has_cublaslt || lnr_cuda_has_short_factors(task) ? LEAST_WORK : LEAST_STRICT_CONV_WORK;
    const library_algorithm *chosen = NULL;
    if (is_for_a_library(task, layer.depth, least_work) && !is_depthwise) {
        chosen = has_cublaslt ? cublaslt_algorithms : cudnn_algorithms;
    }
    chosen = has_cublaslt ? offer(task, cublaslt_algorithms, &layer, chosen) : chosen;
    chosen = has_cudnn ? offer(task, cudnn_algorithms, &layer, chosen) : chosen;
    return plan_library(task, chosen, layer);
}

static void forget(void *memory) {
    library_plan *plan = memory;
    if (plan->provider == PORTABLE) {
        return;
    }
    // Even a context that has failed leaves descriptors to free.
    lnr_status *status = lnr_cuda_enter(plan->device);
    lnr_cublaslt_forget(&plan->cublaslt);
    lnr_cudnn_forget(&plan->cudnn);
    if (!status) {
        lnr_cuda_leave(plan->device);
    }
    lnr_status_free(status);
}

// Running -----------------------------------------------------------------------------------------

static lnr_status *run_library(const lnr_task *task, lnr_memory weights) {
    const library_plan *plan = task->plan;
    LNR_TRY(lnr_cuda_enter(plan->device));
    lnr_status *status =
        plan->provider == CUBLASLT
            ? lnr_cublaslt_run(task, &plan->cublaslt, task->inputs[0]->memory, weights)
            : lnr_cudnn_run(task, &plan->cudnn, weights);
    lnr_cuda_leave(plan->device);
    LNR_TRY(status);
    const lnr_memory none = {0};
    return lnr_gpu_run_product(task, &plan->epilogue, none, none, task->outputs[0]->memory);
}

static lnr_status *run_product(const lnr_task *task) {
    const library_plan *plan = task->plan;
    return plan->provider == PORTABLE ? lnr_gpu_product_run(task)
                                      : run_library(task, task->inputs[1]->memory);
}

static lnr_status *run_conv(const lnr_task *task) {
    const library_plan *plan = task->plan;
    const lnr_gpu_conv_weights *weights = task->prepared;
    return plan->provider == PORTABLE ? lnr_gpu_conv_run(task)
                                      : run_library(task, weights->channels_last);
}

#define PRODUCT(name)                                                                              \
    name, lnr_gpu_refuse_unreal, .resize = resize_product, .run = run_product, .forget = forget,   \
        .plan_size = sizeof(library_plan), .strided = LNR_GPU_PRODUCT_STRIDED

const lnr_device_kernel lnr_cuda_library_kernels[] = {
    {PRODUCT("lanner.MatMul")},
    {PRODUCT("MatMul")},
    {PRODUCT("Gemm")},
    {"lanner.Conv", lnr_gpu_conv_refuse, lnr_gpu_conv_prepare, resize_conv, run_conv, forget,
     lnr_gpu_conv_release, sizeof(library_plan)},
    {0},
};
