// The norms and Softmax's kin.

#include "backends/gpu/kernels/normalize.h"

#include "backends/gpu/activation.h"
#include "backends/gpu/divisor.h"
#include "backends/gpu/pack.h"
#include "backends/gpu/teams.h"

enum { X, SCALE, BIAS, MEAN, VARIANCE };
enum { Y, MEANS, FACTORS };

static bool has_other_type(const lnr_task *task, const lnr_operand *operand) {
    return operand->dtype != task->inputs[X]->dtype;
}

// The inputs may be any mixture of the two types.
static const char *refuse(const lnr_task *task) {
    for (int i = 0; i < task->input_count; i++) {
        const lnr_operand *operand = task->inputs[i];
        if (operand && operand->dtype != LNR_FLOAT32 && operand->dtype != LNR_FLOAT16) {
            return "it computes only on float32 and float16";
        }
    }
    if (lnr_node_int(task->node, "training_mode")) {
        return "it does not train";
    }
    const lnr_operand *statistic =
        lnr_gpu_output(task, lnr_gpu_output(task, MEANS) ? MEANS : FACTORS);
    return statistic && statistic->dtype != LNR_FLOAT32 ? "its statistics are only float32" : NULL;
}

// Lines -------------------------------------------------------------------------------------------

// The input as [outer, steps, inner, run], and the parameters' shapes for broadcasting to `x`.
typedef struct layout {
    int64_t outer, steps, inner, run;
    lnr_view x, scale, bias;
} layout;

typedef struct normalizer {
    void (*arrange)(const lnr_task *task, layout *lines);
    int kind;
} normalizer;

typedef struct normalization {
    lnr_gpu_launch launch;
    normalize_sizes sizes;
} normalization;

static void along_axis(const lnr_task *task, layout *lines) {
    int axis = lnr_axis(lnr_node_int(task->node, "axis"), lines->x.rank);
    lines->outer = lnr_view_span(&lines->x, 0, axis);
    lines->steps = lines->x.shape[axis];
    lines->inner = lnr_view_span(&lines->x, axis + 1, lines->x.rank);
}

static void from_axis(const lnr_task *task, layout *lines) {
    int axis = lnr_axis(lnr_node_int(task->node, "axis"), lines->x.rank);
    lines->outer = lnr_view_span(&lines->x, 0, axis);
    lines->run = lnr_view_span(&lines->x, axis, lines->x.rank);
}

// Without `num_groups`, each channel is a group.
static int64_t count_groups(const lnr_task *task, int64_t channels) {
    int64_t groups = lnr_node_int(task->node, "num_groups");
    return groups ? groups : channels;
}

static void in_groups(const lnr_task *task, layout *lines) {
    const lnr_view *x = &lines->x;
    lines->outer = x->shape[0] * count_groups(task, x->shape[1]);
    lines->run = lnr_view_count(x) / lines->outer;
    for (int axis = 1; axis < x->rank - 1; axis++) {
        lines->scale.shape[lines->scale.rank++] = 1;
        lines->bias.shape[lines->bias.rank++] = 1;
    }
}

static void in_groups_last(const lnr_task *task, layout *lines) {
    const lnr_view *x = &lines->x;
    lines->outer = x->shape[0];
    lines->steps = lnr_view_span(x, 1, x->rank - 1);
    lines->inner = count_groups(task, x->shape[x->rank - 1]);
    lines->run = x->shape[x->rank - 1] / lines->inner;
}

// Narrows `pack` if its elements would need neither one element of the parameter nor a pack of it.
static spread spread_of(const lnr_task *task, const lnr_view *parameter, const lnr_view *x,
                        int *pack) {
    lnr_view stretched = lnr_view_broadcast(parameter, x);
    lnr_views_coalesce(&stretched, 1);
    spread how = {.is_other = parameter->dtype != task->inputs[X]->dtype};
    for (int axis = stretched.rank - 1; axis >= 0; axis--) {
        if (stretched.strides[axis] != 0 && stretched.shape[axis] > 1) {
            how.terms[how.count++] = (struct spread_term){
                lnr_gpu_divisor(lnr_view_span(&stretched, axis + 1, stretched.rank)),
                lnr_gpu_divisor(stretched.shape[axis]), (int)stretched.strides[axis]};
        }
    }
    *pack = (int)lnr_min(*pack, lnr_gpu_pack(stretched.shape[stretched.rank - 1]));
    return how;
}

static layout layout_of(const lnr_task *task) {
    const normalizer *norm = task->kernel->detail;
    layout lines = {1, 1, 1, 1, lnr_operand_view(task->inputs[X])};
    lines.scale = lnr_gpu_input(task, SCALE) ? lnr_operand_view(task->inputs[SCALE]) : lines.x;
    lines.bias = lnr_gpu_input(task, BIAS) ? lnr_operand_view(task->inputs[BIAS]) : lines.x;
    norm->arrange(task, &lines);
    if (lines.inner == 1) {
        lines.run *= lines.steps;
        lines.steps = 1;
    }
    return lines;
}

static lnr_status *resize_lines(lnr_task *task) {
    const normalizer *norm = task->kernel->detail;
    normalization *plan = task->plan;
    layout lines = layout_of(task);
    int pack = lnr_gpu_pack(lines.run);
    plan->sizes = (normalize_sizes){
        .inner = lnr_gpu_divisor(lines.inner),
        .run = lnr_gpu_divisor(lines.run),
        .kind = norm->kind == NORM_L2 && lnr_node_int(task->node, "p") == 1 ? NORM_L1 : norm->kind,
        .epsilon = lnr_node_float(task->node, "epsilon"),
        .writes_other = has_other_type(task, task->outputs[Y]),
        .activation = lnr_gpu_activation(lnr_fused_activation(task->node)),
    };
    if (lines.run > 0) {
        plan->sizes.scale = spread_of(task, &lines.scale, &lines.x, &pack);
        plan->sizes.bias = spread_of(task, &lines.bias, &lines.x, &pack);
    }
    // Runs as long as this fill a line of the cache by themselves.
    int64_t abreast = lnr_min(lines.inner, lnr_ceil_div((int64_t)32 * pack, lnr_max(lines.run, 1)));
    team_sizes teams = plan->sizes.teams = lnr_gpu_share(
        task, lnr_gpu_offer_sharings(task),
        (lnr_gpu_lines){lines.outer * lines.inner, lines.steps * lines.run, pack, abreast});
    task->scratch_size = teams.parts > 1 ? (int64_t)teams.lines * teams.parts * NORM_PART_BYTES : 0;
    task->algorithm = lnr_gpu_sharing_name(&teams);
    return lnr_gpu_plan(task, &plan->launch, "normalize",
                        lnr_gpu_pack_variants(lines.x.dtype, pack), "normalize_lines",
                        lnr_gpu_team_groups(&teams), TEAMS_GROUP);
}

static lnr_status *run_lines(const lnr_task *task) {
    const normalization *plan = task->plan;
    normalize_sizes sizes = plan->sizes;
    bool is_split = sizes.teams.parts > 1;
    int last = is_split ? READ_TO_WRITE : READ_ALL;
    for (sizes.reading = is_split ? READ_CENTER : READ_ALL; sizes.reading <= last;
         sizes.reading++) {
        LNR_TRY(LNR_GPU_LAUNCH(task, &plan->launch, &sizes, task->inputs[X]->memory,
                               lnr_operand_memory(lnr_gpu_input(task, SCALE)),
                               lnr_operand_memory(lnr_gpu_input(task, BIAS)),
                               task->outputs[Y]->memory,
                               lnr_operand_memory(lnr_gpu_output(task, MEANS)),
                               lnr_operand_memory(lnr_gpu_output(task, FACTORS)), task->scratch));
    }
    return NULL;
}

// Channels ----------------------------------------------------------------------------------------

typedef struct channel_plan {
    lnr_gpu_launch launch;
    channel_sizes sizes;
} channel_plan;

// A vector is a batch with one channel.
static lnr_status *plan_channels(lnr_task *task, const char *function, channel_sizes sizes) {
    channel_plan *plan = task->plan;
    lnr_view x = lnr_operand_view(task->inputs[X]);
    plan->sizes = sizes;
    plan->sizes.count = (int)lnr_view_count(&x);
    plan->sizes.channels = x.rank > 1 ? (int)x.shape[1] : 1;
    plan->sizes.positions = (int)lnr_view_span(&x, 2, x.rank);
    return lnr_gpu_plan(task, &plan->launch, "channel_norms", lnr_gpu_real(x.dtype), function,
                        lnr_ceil_div(lnr_view_count(&x), CHANNEL_GROUP), CHANNEL_GROUP);
}

static lnr_status *resize_batch_norm(lnr_task *task) {
    channel_sizes sizes = {.epsilon = lnr_node_float(task->node, "epsilon"),
                           .has_other_parameters = has_other_type(task, task->inputs[SCALE]),
                           .has_other_statistics = has_other_type(task, task->inputs[MEAN])};
    return plan_channels(task, "batch_norm", sizes);
}

static lnr_status *run_batch_norm(const lnr_task *task) {
    const channel_plan *plan = task->plan;
    const lnr_operand *const *in = task->inputs;
    return LNR_GPU_LAUNCH(task, &plan->launch, &plan->sizes, in[X]->memory, in[SCALE]->memory,
                          in[BIAS]->memory, in[MEAN]->memory, in[VARIANCE]->memory,
                          task->outputs[Y]->memory);
}

static lnr_status *resize_local_response(lnr_task *task) {
    int64_t size = lnr_node_int(task->node, "size");
    channel_sizes sizes = {.behind = (int)lnr_min((size - 1) / 2, INT32_MAX),
                           .ahead = (int)lnr_min(size / 2, INT32_MAX),
                           .alpha = lnr_node_float(task->node, "alpha") / (float)size,
                           .beta = lnr_node_float(task->node, "beta"),
                           .bias = lnr_node_float(task->node, "bias")};
    return plan_channels(task, "local_response_norm", sizes);
}

static lnr_status *run_local_response(const lnr_task *task) {
    const channel_plan *plan = task->plan;
    return LNR_GPU_LAUNCH(task, &plan->launch, &plan->sizes, task->inputs[X]->memory,
                          task->outputs[Y]->memory);
}

// clang-format off
#define LINES(op, ...)                                                                             \
    {op, refuse, .resize = resize_lines, .run = run_lines, .plan_size = sizeof(normalization),     \
     .detail = &(const normalizer){__VA_ARGS__}}
// clang-format on

const lnr_device_kernel lnr_gpu_normalize_kernels[] = {
    LINES("InstanceNormalization", in_groups, NORM_STANDARD),
    LINES("GroupNormalization", in_groups, NORM_STANDARD),
    LINES("lanner.GroupNormalization", in_groups_last, NORM_STANDARD),
    LINES("LayerNormalization", from_axis, NORM_STANDARD),
    LINES("RMSNormalization", from_axis, NORM_RMS),
    LINES("LpNormalization", along_axis, NORM_L2),
    LINES("Softmax", along_axis, NORM_SOFTMAX),
    LINES("LogSoftmax", along_axis, NORM_LOG_SOFTMAX),
    {"BatchNormalization", refuse, .resize = resize_batch_norm, .run = run_batch_norm,
     .plan_size = sizeof(channel_plan)},
    {"LRN", refuse, .resize = resize_local_response, .run = run_local_response,
     .plan_size = sizeof(channel_plan)},
    {0},
};
