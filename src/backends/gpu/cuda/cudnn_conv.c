// A lanner.Conv through cuDNN: picks one of the engines that it suggests, and runs it.
//
// Its graph API is used, and not the older call for each operation, because only that says what an
// engine does to precision, and refuses a convolution when it is planned and not when it is run.

#include "backends/gpu/cuda/cudnn_conv.h"

#define MAX_WORKSPACE (256 << 20)
#define MAX_SUGGESTIONS 128
#define MAX_NOTES 32

#define NOTE(name) (1u << LNR_CUDNN_NUMERICAL_NOTE_##name)

// An engine's notes, with a bit for each.
typedef struct notes {
    uint32_t numerical, behavior;
} notes;

typedef struct engine_request {
    struct cudnnContext *handle;
    notes needed, banned;
    int choice;
} engine_request;

// What is asked for -------------------------------------------------------------------------------

// Few engines take pads that differ on the two sides, so those are left to the portable kernel,
// unless the difference is never read.
static bool read_conv(const lnr_task *task, lnr_cudnn_conv *conv) {
    const lnr_operand *x = task->inputs[0], *w = task->inputs[1], *y = task->outputs[0];
    int axes = x->rank - 2, first = axes == 1; // A line is an image of one row.
    if (axes > LNR_CUDNN_MAX_AXES || lnr_operand_count(x) == 0) {
        return false;
    }
    *conv = (lnr_cudnn_conv){
        .dtype = y->dtype,
        .axes = first + axes,
        .x = {x->shape[0], x->shape[axes + 1], 1},
        .w = {w->shape[0], w->shape[1], 1},
        .y = {y->shape[0], y->shape[axes + 1], 1},
        .strides = {1},
        .dilations = {1},
    };
    for (int axis = 0; axis < axes; axis++) {
        lnr_window_axis window;
        task->engine->window(task, axis, &window);
        int64_t reach = (window.kernel - 1) * window.dilation + 1;
        int64_t slack = window.input + 2 * window.pad_begin - reach;
        if (window.pad_begin < 0 || slack < 0 || slack / window.stride + 1 != window.output) {
            return false;
        }
        int at = first + axis;
        conv->x[2 + at] = window.input;
        conv->w[2 + at] = window.kernel;
        conv->y[2 + at] = window.output;
        conv->strides[at] = window.stride;
        conv->dilations[at] = window.dilation;
        conv->pads[at] = window.pad_begin;
    }
    return true;
}

// Those that lose digits, or whose sums have no fixed order.
static uint32_t banned_notes(const lnr_task *task) {
    uint32_t banned = NOTE(DOWN_CONVERT_INPUTS) | NOTE(REDUCED_PRECISION_REDUCTION) | NOTE(FFT) |
                      NOTE(NONDETERMINISTIC) | NOTE(WINOGRAD_TILE_13x13);
    return banned | (lnr_cuda_has_short_factors(task) ? NOTE(WINOGRAD) : NOTE(TENSOR_CORE));
}

// Choosing an engine ------------------------------------------------------------------------------

static bool read_notes(const lnr_cudnn *api, void *engine, unsigned name, unsigned type,
                       uint32_t *bits) {
    unsigned listed[MAX_NOTES];
    int64_t count = 0;
    if (api->get(engine, name, type, MAX_NOTES, &count, listed)) {
        return false;
    }
    for (int64_t i = 0; i < lnr_min(count, MAX_NOTES); i++) {
        *bits |= listed[i] < 32 ? 1u << listed[i] : 0;
    }
    return true;
}

static bool is_eligible(const lnr_cudnn *api, const engine_request *request, void *configuration) {
    void *engine;
    if (api->descriptor_create(LNR_CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine)) {
        return false;
    }
    notes has = {0};
    int64_t count = 0;
    bool is_known = !api->get(configuration, LNR_CUDNN_ATTR_ENGINECFG_ENGINE,
                              LNR_CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine) &&
                    read_notes(api, engine, LNR_CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                               LNR_CUDNN_TYPE_NUMERICAL_NOTE, &has.numerical) &&
                    read_notes(api, engine, LNR_CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE,
                               LNR_CUDNN_TYPE_BEHAVIOR_NOTE, &has.behavior);
    api->descriptor_destroy(engine);
    return is_known && !(has.numerical & request->banned.numerical) &&
           !(has.behavior & request->banned.behavior) &&
           !(~has.numerical & request->needed.numerical);
}

// A suggestion may still turn out not to take the graph.
static bool try_configuration(lnr_cudnn_plan *plan, const engine_request *request,
                              void *configuration) {
    lnr_cudnn_set *set = &plan->set;
    int kept = set->count;
    plan->execution = LNR_CUDNN_DESCRIBE(
        set, EXECUTION_PLAN, LNR_CUDNN_ONE(EXECUTION_PLAN_HANDLE, HANDLE, &request->handle),
        LNR_CUDNN_ONE(EXECUTION_PLAN_ENGINE_CONFIG, BACKEND_DESCRIPTOR, &configuration));
    int64_t count = 0;
    if (plan->execution &&
        !set->api->get(plan->execution, LNR_CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                       LNR_CUDNN_TYPE_INT64, 1, &count, &plan->workspace_size) &&
        plan->workspace_size <= MAX_WORKSPACE) {
        return true;
    }
    lnr_cudnn_truncate(set, kept);
    return false;
}

// Gives how many configurations of engines it has made, the likeliest to be fast first.
static int suggest(lnr_cudnn_set *set, void *graph, void *suggestions[MAX_SUGGESTIONS]) {
    const lnr_cudnn *api = set->api;
    unsigned mode = LNR_CUDNN_HEUR_MODE_INSTANT;
    void *heuristics = LNR_CUDNN_DESCRIBE(
        set, ENGINEHEUR, LNR_CUDNN_ONE(ENGINEHEUR_OPERATION_GRAPH, BACKEND_DESCRIPTOR, &graph),
        LNR_CUDNN_ONE(ENGINEHEUR_MODE, HEUR_MODE, &mode));
    unsigned name = LNR_CUDNN_ATTR_ENGINEHEUR_RESULTS, type = LNR_CUDNN_TYPE_BACKEND_DESCRIPTOR;
    int64_t count = 0;
    if (!heuristics || api->get(heuristics, name, type, 0, &count, NULL)) {
        return 0;
    }
    // The library fills in descriptors that its caller has made.
    int made = 0;
    while (made < lnr_min(count, MAX_SUGGESTIONS) &&
           !api->descriptor_create(LNR_CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &suggestions[made])) {
        made++;
    }
    if (made && api->get(heuristics, name, type, made, &count, suggestions)) {
        count = 0;
    }
    while (made > lnr_max(count, 0)) {
        api->descriptor_destroy(suggestions[--made]);
    }
    return made;
}

static bool try_conv(lnr_cudnn_plan *plan, const engine_request *request,
                     const lnr_cudnn_conv *conv) {
    void *suggestions[MAX_SUGGESTIONS], *eligible[MAX_SUGGESTIONS];
    void *graph = lnr_cudnn_describe_conv(&plan->set, request->handle, conv);
    int count = suggest(&plan->set, graph, suggestions), found = 0;
    for (int i = 0; i < count; i++) {
        if (is_eligible(plan->set.api, request, suggestions[i])) {
            eligible[found++] = suggestions[i];
        }
    }
    for (int i = 0; i < found && !plan->configuration; i++) {
        void *configuration = eligible[(request->choice + i) % found];
        plan->configuration =
            try_configuration(plan, request, configuration) ? configuration : NULL;
    }
    for (int i = 0; i < count; i++) {
        if (suggestions[i] != plan->configuration) {
            plan->set.api->descriptor_destroy(suggestions[i]);
        }
    }
    if (!plan->configuration) {
        lnr_cudnn_truncate(&plan->set, 0);
    }
    return plan->configuration != NULL;
}

// Two kinds of engine are worse than a pass of our own over the result: one that leaves the tensor
// cores idle, and one that is compiled now, which need not skip a residual whose scale is 0.
static bool try_fused(const lnr_task *task, lnr_cudnn_plan *plan, engine_request request,
                      lnr_cudnn_conv conv, const lnr_gpu_product *epilogue) {
    conv.is_fused = true;
    conv.has_relu = lnr_cuda_is_relu(epilogue->activation);
    conv.residual_scale = epilogue->has_residual ? 1 : 0;
    request.needed.numerical = lnr_cuda_has_short_factors(task) ? NOTE(TENSOR_CORE) : 0;
    request.banned.behavior = 1u << LNR_CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
    return try_conv(plan, &request, &conv);
}

bool lnr_cudnn_can_fuse(const lnr_gpu_product *epilogue) {
    lnr_activation activation = epilogue->activation;
    return epilogue->has_bias &&
           (activation.kind == LNR_NO_ACTIVATION || lnr_cuda_is_relu(activation));
}

bool lnr_cudnn_plan_conv(const lnr_task *task, lnr_cudnn_plan *plan, lnr_gpu_product *epilogue,
                         int choice, bool may_fuse) {
    lnr_cudnn_conv conv;
    if (!read_conv(task, &conv)) {
        return false;
    }
    engine_request request = {lnr_cudnn_handle(task->stream), .banned = {banned_notes(task)},
                              choice};
    if (!request.handle) {
        return false;
    }
    plan->set.api = lnr_cudnn_open(task->device);
    if (may_fuse && lnr_cudnn_can_fuse(epilogue) &&
        try_fused(task, plan, request, conv, epilogue)) {
        plan->is_fused = true;
        plan->adds_residual = epilogue->has_residual;
        epilogue->has_bias = epilogue->has_residual = false;
        epilogue->activation = (lnr_activation){LNR_NO_ACTIVATION};
        return true;
    }
    return try_conv(plan, &request, &conv);
}

void lnr_cudnn_forget(lnr_cudnn_plan *plan) {
    lnr_cudnn_truncate(&plan->set, 0);
    if (plan->configuration) {
        plan->set.api->descriptor_destroy(plan->configuration);
    }
}

// Running -----------------------------------------------------------------------------------------

lnr_status *lnr_cudnn_run(const lnr_task *task, const lnr_cudnn_plan *plan, lnr_memory weights) {
    static const int64_t ids[] = {LNR_CUDNN_X, LNR_CUDNN_W, LNR_CUDNN_Y, LNR_CUDNN_RESIDUAL,
                                  LNR_CUDNN_BIAS};
    // The output stands in for a residual that is absent, and is not read.
    const lnr_operand *y = task->outputs[0];
    const lnr_operand *residual = plan->adds_residual ? task->inputs[LNR_RESIDUAL_INPUT] : y;
    void *pointers[] = {
        lnr_cuda_pointer(task->inputs[0]->memory),
        lnr_cuda_pointer(weights),
        lnr_cuda_pointer(y->memory),
        lnr_cuda_pointer(residual->memory),
        lnr_cuda_pointer(lnr_operand_memory(task->inputs[LNR_BIAS_INPUT])),
    };
    int64_t count = plan->is_fused ? 5 : 3;
    void *workspace = plan->workspace_size ? lnr_cuda_pointer(task->scratch) : NULL;

    // Addresses can change from run to run. This descriptor of them is only in the host's memory.
    const lnr_cudnn *api = plan->set.api;
    lnr_cudnn_set set = {api};
    void *addresses = LNR_CUDNN_DESCRIBE(
        &set, VARIANT_PACK, LNR_CUDNN_MANY(VARIANT_PACK_DATA_POINTERS, VOID_PTR, count, pointers),
        LNR_CUDNN_MANY(VARIANT_PACK_UNIQUE_IDS, INT64, count, ids),
        LNR_CUDNN_ONE(VARIANT_PACK_WORKSPACE, VOID_PTR, &workspace));
    unsigned result = addresses
                          ? api->execute(lnr_cudnn_handle(task->stream), plan->execution, addresses)
                          : set.result;
    lnr_cudnn_truncate(&set, 0);
    return result ? lnr_fail(LNR_DEVICE_FAILED, "cuDNN failed with %s", api->status_name(result))
                  : NULL;
}
