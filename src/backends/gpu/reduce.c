// Operators that combine the elements along axes: reductions, positions of extremes, and running
// totals.

#include "backends/gpu/reduce.h"

#include "backends/kernel.h"
#include "ops/steering.h"

// Types -------------------------------------------------------------------------------------------

// Gives -1 for a type that the variant `integer` lacks.
static int integer_of(lnr_dtype dtype) {
    static const lnr_dtype dtypes[] = {[INTEGER_BOOL] = LNR_BOOL,     [INTEGER_INT8] = LNR_INT8,
                                       [INTEGER_UINT8] = LNR_UINT8,   [INTEGER_INT32] = LNR_INT32,
                                       [INTEGER_UINT32] = LNR_UINT32, [INTEGER_INT64] = LNR_INT64};
    for (int i = 0; i < (int)LNR_COUNT(dtypes); i++) {
        if (dtypes[i] == dtype) {
            return i;
        }
    }
    return -1;
}

static const char *refuse(const lnr_task *task) {
    lnr_dtype dtype = task->inputs[0]->dtype;
    return dtype == LNR_FLOAT32 || dtype == LNR_FLOAT16 || integer_of(dtype) >= 0
               ? NULL
               : "it does not reduce this type";
}

// Completes the recipe with the input's type.
static lnr_status *plan_launch(const lnr_task *task, lnr_gpu_launch *launch, const char *name,
                               const team_sizes *teams, reduce_recipe *recipe) {
    lnr_dtype dtype = task->inputs[0]->dtype;
    recipe->integer = integer_of(dtype);
    return lnr_gpu_plan(task, launch, name, recipe->integer < 0 ? lnr_gpu_real(dtype) : "integer",
                        name, lnr_gpu_team_groups(teams), TEAMS_GROUP);
}

// Reductions --------------------------------------------------------------------------------------

// Adds a pass over the axes from `begin` up to `end`, and leaves in `x` the shape of what it
// writes.
static void add_pass(const lnr_task *task, lnr_gpu_reduction *reduction, lnr_gpu_sharing sharing,
                     lnr_view *x, int begin, int end) {
    bool is_first = reduction->pass_count == 0;
    reduce_sizes *sizes = &reduction->passes[reduction->pass_count++].sizes;
    int64_t inner = lnr_view_span(x, end, x->rank);
    lnr_gpu_lines lines = {lnr_view_span(x, 0, begin) * inner, lnr_view_span(x, begin, end),
                           is_first ? 4 : 1, inner};
    sizes->teams = lnr_gpu_share(task, sharing, lines);
    sizes->inner = (int)inner;
    for (int axis = begin; axis < end; axis++) {
        x->shape[axis] = axis == begin ? sizes->teams.parts : 1;
    }
}

// The innermost axes go first, since they are the cheapest to read.
static void add_passes(const lnr_task *task, lnr_gpu_reduction *reduction, unsigned axes) {
    lnr_gpu_sharing sharing = lnr_gpu_offer_sharings(task);
    lnr_view x = lnr_operand_view(task->inputs[0]);
    if (lnr_view_count(&x) == 0) {
        x = (lnr_view){.rank = 2, .shape = {lnr_operand_count(task->outputs[0]), 0}};
        axes = 1U << 1;
    }
    for (int end = x.rank; end > 0; end--) {
        if (!lnr_axes_have(axes, end - 1) || x.shape[end - 1] == 1) {
            continue;
        }
        int begin = end - 1;
        while (begin > 0 && (lnr_axes_have(axes, begin - 1) || x.shape[begin - 1] == 1)) {
            begin--;
        }
        add_pass(task, reduction, sharing, &x, begin, end);
        if (x.shape[begin] > 1) {
            add_pass(task, reduction, LNR_GPU_WHOLE, &x, begin, end);
        }
    }
    if (reduction->pass_count == 0) {
        add_pass(task, reduction, sharing, &x, x.rank, x.rank);
    }
}

lnr_status *lnr_gpu_reduction_plan(lnr_task *task, lnr_gpu_reduction *reduction,
                                   reduce_recipe recipe, unsigned axes) {
    add_passes(task, reduction, axes);
    int64_t count = lnr_operand_count(task->inputs[0]) / lnr_operand_count(task->outputs[0]);
    for (int i = 0; i < reduction->pass_count; i++) {
        struct lnr_gpu_pass *pass = &reduction->passes[i];
        reduce_sizes *sizes = &pass->sizes;
        sizes->recipe = recipe;
        sizes->count = (int)count;
        sizes->reads_totals = i > 0;
        sizes->writes_totals = i + 1 < reduction->pass_count;
        pass->totals = task->scratch_size;
        if (sizes->writes_totals) {
            task->scratch_size += (int64_t)sizes->teams.lines * sizes->teams.parts * TOTAL_BYTES;
        }
        LNR_TRY(plan_launch(task, &pass->launch, "reduce", &sizes->teams, &sizes->recipe));
    }
    task->algorithm = lnr_gpu_sharing_name(&reduction->passes[0].sizes.teams);
    return NULL;
}

lnr_status *lnr_gpu_reduction_run(const lnr_task *task, const lnr_gpu_reduction *reduction) {
    lnr_memory from = task->inputs[0]->memory;
    for (int i = 0; i < reduction->pass_count; i++) {
        const struct lnr_gpu_pass *pass = &reduction->passes[i];
        lnr_memory totals = {task->scratch.buffer, task->scratch.offset + pass->totals};
        lnr_memory to = pass->sizes.writes_totals ? totals : task->outputs[0]->memory;
        LNR_TRY(LNR_GPU_LAUNCH(task, &pass->launch, &pass->sizes, from, to));
        from = to;
    }
    return NULL;
}

static reduce_recipe recipe_of(const lnr_task *task) {
    return *(const reduce_recipe *)task->kernel->detail;
}

static lnr_status *resize_reduce(lnr_task *task) {
    const lnr_operand *list = task->inputs[1];
    lnr_view x = lnr_operand_view(task->inputs[0]), axes = list ? lnr_operand_view(list) : x;
    lnr_call call = {.node = task->node, .inputs = (const lnr_view *[]){&x, list ? &axes : NULL}};
    return lnr_gpu_reduction_plan(task, task->plan, recipe_of(task), lnr_call_reduced_axes(&call));
}

static lnr_status *resize_position(lnr_task *task) {
    reduce_recipe recipe = recipe_of(task);
    bool is_last = lnr_node_int(task->node, "select_last_index");
    recipe.give = is_last ? GIVE_LAST_POSITION : GIVE_FIRST_POSITION;
    int axis = lnr_axis(lnr_node_int(task->node, "axis"), task->inputs[0]->rank);
    return lnr_gpu_reduction_plan(task, task->plan, recipe, 1U << axis);
}

static lnr_status *run_reduce(const lnr_task *task) {
    return lnr_gpu_reduction_run(task, task->plan);
}

// Running totals ----------------------------------------------------------------------------------

typedef struct cumulation {
    lnr_gpu_launch launch;
    cumulate_sizes sizes;
} cumulation;

static lnr_status *resize_cumulate(lnr_task *task) {
    cumulation *plan = task->plan;
    lnr_view x = lnr_operand_view(task->inputs[0]);
    const lnr_operand *given = lnr_gpu_input(task, 1);
    int axis = lnr_axis(given ? lnr_load_int(given->dtype, given->host, 0)
                              : lnr_node_int(task->node, "axis"),
                        x.rank);
    int64_t inner = lnr_view_span(&x, axis + 1, x.rank);
    lnr_gpu_lines lines = {lnr_view_span(&x, 0, axis) * inner, x.shape[axis], 4, inner};
    team_sizes teams = lnr_gpu_share(task, lnr_gpu_offer_sharings(task), lines);
    plan->sizes = (cumulate_sizes){teams, recipe_of(task), (int)inner,
                                   lnr_node_int(task->node, "exclusive") != 0,
                                   lnr_node_int(task->node, "reverse") != 0};
    task->scratch_size = teams.parts > 1 ? lines.count * teams.parts * TOTAL_BYTES : 0;
    task->algorithm = lnr_gpu_sharing_name(&teams);
    return plan_launch(task, &plan->launch, "cumulate", &teams, &plan->sizes.recipe);
}

static lnr_status *run_cumulate(const lnr_task *task) {
    const cumulation *plan = task->plan;
    lnr_memory x = task->inputs[0]->memory, y = task->outputs[0]->memory, none = {0};
    if (plan->sizes.teams.parts > 1) {
        LNR_TRY(LNR_GPU_LAUNCH(task, &plan->launch, &plan->sizes, x, none, task->scratch));
    }
    return LNR_GPU_LAUNCH(task, &plan->launch, &plan->sizes, x, y, task->scratch);
}

// clang-format off
#define ROW(op, refuse, resize_as, run_as, plan, ...)                                              \
    {op, refuse, .resize = (resize_as), .run = (run_as), .plan_size = sizeof(plan),                \
     .detail = &(const reduce_recipe){__VA_ARGS__}}
#define REDUCE(op, refuse, ...)                                                                    \
    ROW(op, refuse, resize_reduce, run_reduce, lnr_gpu_reduction, __VA_ARGS__)
#define LOCATE(op, kind)                                                                           \
    ROW(op, refuse, resize_position, run_reduce, lnr_gpu_reduction, TAKE_VALUE, kind)
#define CUMULATE(op, kind)                                                                         \
    ROW(op, refuse, resize_cumulate, run_cumulate, cumulation, TAKE_VALUE, kind)
// clang-format on

const lnr_device_kernel lnr_gpu_reduce_kernels[] = {
    REDUCE("ReduceSum", refuse, TAKE_VALUE, COMBINE_SUM),
    REDUCE("ReduceMean", refuse, TAKE_VALUE, COMBINE_SUM, GIVE_MEAN),
    REDUCE("ReduceProd", refuse, TAKE_VALUE, COMBINE_PRODUCT),
    REDUCE("ReduceMax", refuse, TAKE_VALUE, COMBINE_LARGEST),
    REDUCE("ReduceMin", refuse, TAKE_VALUE, COMBINE_SMALLEST),
    REDUCE("ReduceL1", refuse, TAKE_MAGNITUDE, COMBINE_SUM),
    REDUCE("ReduceSumSquare", refuse, TAKE_SQUARE, COMBINE_SUM),
    REDUCE("ReduceL2", lnr_gpu_refuse_unreal, TAKE_SQUARE, COMBINE_SUM, GIVE_SQUARE_ROOT),
    REDUCE("ReduceLogSum", lnr_gpu_refuse_unreal, TAKE_VALUE, COMBINE_SUM, GIVE_LOGARITHM),
    REDUCE("ReduceLogSumExp", lnr_gpu_refuse_unreal, TAKE_VALUE, COMBINE_EXPONENTIALS),
    LOCATE("ArgMax", COMBINE_LARGEST),
    LOCATE("ArgMin", COMBINE_SMALLEST),
    CUMULATE("CumSum", COMBINE_SUM),
    CUMULATE("CumProd", COMBINE_PRODUCT),
    CUMULATE("LogCumSumExp", COMBINE_EXPONENTIALS),
    {0},
};
