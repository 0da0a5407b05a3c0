// Attention: chooses its tiles, and whether to cut the keys into parts to keep a GPU busy.

#include "backends/gpu/kernels/attention.h"

#include "backends/attention.h"
#include "backends/gpu/gpu.h"

enum { Y, SCORES };

// On each multiprocessor, to hide the wait for memory.
#define BUSY_GROUPS 2

// With fewer tiles of keys, merging the parts costs more than they save.
#define SPLIT_TILES 4

typedef struct algorithm {
    const char *name;
    int rows;
    bool splits;
} algorithm;

static const algorithm algorithms[] = {
    {"many_rows", ATTENTION_MANY_ROWS, false},
    {"many_rows_split", ATTENTION_MANY_ROWS, true},
    {"few_rows", ATTENTION_FEW_ROWS, false},
    {"few_rows_split", ATTENTION_FEW_ROWS, true},
};

typedef struct attention_plan {
    lnr_gpu_launch attend, merge, show;
    attention_sizes sizes;
    int64_t states; // Where they start in the scratch memory, after the sums.
} attention_plan;

static const char *refuse(const lnr_task *task) {
    const lnr_operand *mask = task->inputs[LNR_ATTENTION_MASK];
    if (task->inputs[LNR_ATTENTION_V]->dtype != task->inputs[LNR_ATTENTION_Q]->dtype) {
        return "it needs Q and V to have one type";
    }
    if (mask && mask->dtype != LNR_BOOL && mask->dtype != LNR_FLOAT32 &&
        mask->dtype != LNR_FLOAT16) {
        return "it needs a mask of bool, float32 or float16";
    }
    return lnr_gpu_refuse_unreal(task);
}

// Sizes -------------------------------------------------------------------------------------------

static attention_strides strides_of(const lnr_view *view) {
    int strides[4];
    bool is_wide = view->strides[3] == 1 && view->shape[3] > 0 && view->shape[3] % 4 == 0;
    for (int axis = 0; axis < 4; axis++) {
        strides[axis] = view->shape[axis] > 1 ? (int)view->strides[axis] : 0;
        is_wide &= axis == 3 || strides[axis] % 4 == 0;
    }
    return (attention_strides){strides[0], strides[1], strides[2], strides[3], is_wide};
}

static int mask_kind_of(const lnr_attention *a) {
    if (!a->has_mask) {
        return MASK_NONE;
    }
    return a->mask.dtype == LNR_BOOL      ? MASK_BOOL
           : a->mask.dtype == a->q->dtype ? MASK_REAL
                                          : MASK_OTHER_REAL;
}

static int window_of(int64_t reach) {
    return reach > INT32_MAX ? LNR_NO_LIMIT : (int)reach;
}

static attention_sizes sizes_of(const lnr_task *task) {
    lnr_view views[LNR_ATTENTION_SINKS + 1];
    const lnr_view *inputs[LNR_COUNT(views)] = {0};
    for (size_t i = 0; i < LNR_COUNT(views); i++) {
        if (task->inputs[i]) {
            views[i] = lnr_operand_view(task->inputs[i]);
            inputs[i] = &views[i];
        }
    }
    lnr_attention a = lnr_attention_of(&(lnr_call){.node = task->node, .inputs = inputs});
    return (attention_sizes){
        .batch = (int)a.batch,
        .key_heads = (int)a.key_heads,
        .group = (int)a.group,
        .queries = (int)a.queries,
        .keys = (int)a.keys,
        .depth = (int)a.depth,
        .value_depth = (int)a.value_depth,
        .q = strides_of(a.q),
        .k = strides_of(a.k),
        .v = strides_of(a.v),
        .mask = strides_of(&a.mask),
        .mask_kind = mask_kind_of(&a),
        .keys_with_mask = (int)a.keys_with_mask,
        .behind = window_of(a.behind),
        .ahead = window_of(a.ahead),
        .offset_step = a.offsets && lnr_view_count(a.offsets) > 1,
        .sink_step = a.sinks && lnr_view_count(a.sinks) > 1,
        .scale = (float)a.scale,
        .softcap = (float)a.softcap,
        .stage = (int)lnr_node_int(task->node, "stage"),
        .column_tiles = (int)lnr_max(lnr_ceil_div(a.value_depth, ATTENTION_COLUMNS), 1),
    };
}

// Tiles -------------------------------------------------------------------------------------------

static int64_t row_tiles(const attention_sizes *sizes, int rows) {
    return lnr_ceil_div((int64_t)sizes->queries * sizes->group, rows);
}

static int64_t groups_in_part(const attention_sizes *sizes, int rows) {
    return row_tiles(sizes, rows) * sizes->batch * sizes->key_heads * sizes->column_tiles;
}

static int64_t key_tiles(const attention_sizes *sizes) {
    return lnr_max(lnr_ceil_div(sizes->keys_with_mask, ATTENTION_KEYS), 1);
}

// Many rows make better use of local memory, if they are there and leave enough groups.
static const algorithm *choose(const lnr_task *task, const attention_sizes *sizes) {
    int64_t units = lnr_gpu_of(task)->units;
    bool can_split = key_tiles(sizes) >= SPLIT_TILES;
    int64_t most_parts = can_split ? key_tiles(sizes) / 2 : 1;
    bool takes_many = (int64_t)sizes->queries * sizes->group > ATTENTION_MANY_ROWS / 2 &&
                      groups_in_part(sizes, ATTENTION_MANY_ROWS) * most_parts >= units;
    int rows = takes_many ? ATTENTION_MANY_ROWS : ATTENTION_FEW_ROWS;
    bool splits = can_split && groups_in_part(sizes, rows) < units * BUSY_GROUPS;

    const algorithm *suited = algorithms, *wanted = NULL;
    for (size_t i = 0; i < LNR_COUNT(algorithms); i++) {
        const algorithm *each = &algorithms[i];
        suited = each->rows == rows && each->splits == splits ? each : suited;
        if ((!each->splits || key_tiles(sizes) > 1) && task->engine->offer(task, each->name)) {
            wanted = each;
        }
    }
    return wanted ? wanted : suited;
}

static void cut_keys(const lnr_task *task, const algorithm *chosen, attention_sizes *sizes) {
    int64_t busy = (int64_t)lnr_gpu_of(task)->units * BUSY_GROUPS;
    int64_t parts =
        chosen->splits ? 1 + lnr_ceil_div(busy, groups_in_part(sizes, chosen->rows)) : 1;
    int64_t part_tiles = lnr_ceil_div(key_tiles(sizes), parts);
    sizes->parts = (int)lnr_ceil_div(key_tiles(sizes), part_tiles);
    sizes->part_keys = (int)(part_tiles * ATTENTION_KEYS);
}

// The kernel --------------------------------------------------------------------------------------

static const char *variants_of(lnr_dtype dtype, int rows) {
    if (dtype == LNR_FLOAT16) {
        return rows == ATTENTION_MANY_ROWS ? "f16 many" : "f16 few";
    }
    return rows == ATTENTION_MANY_ROWS ? "f32 many" : "f32 few";
}

static lnr_status *plan_finish(const lnr_task *task, lnr_gpu_launch *launch, const char *function,
                               int64_t items) {
    return lnr_gpu_plan(task, launch, "attention_finish", lnr_gpu_real(task->outputs[Y]->dtype),
                        function, lnr_ceil_div(items, ATTENTION_GROUP), ATTENTION_GROUP);
}

static lnr_status *resize(lnr_task *task) {
    attention_plan *plan = task->plan;
    attention_sizes *sizes = &plan->sizes;
    *sizes = sizes_of(task);
    const algorithm *chosen = choose(task, sizes);
    task->algorithm = chosen->name;
    cut_keys(task, chosen, sizes);
    sizes->row_tiles = (int)row_tiles(sizes, chosen->rows);
    sizes->is_unfinished = sizes->parts > 1 || task->outputs[SCORES];

    int64_t rows = (int64_t)sizes->batch * sizes->queries * sizes->key_heads * sizes->group;
    int64_t packs = rows * lnr_ceil_div(sizes->value_depth, 4);
    if (sizes->is_unfinished) {
        plan->states = packs * sizes->parts * (int64_t)sizeof(float[4]);
        task->scratch_size = plan->states + rows * sizes->parts * (int64_t)sizeof(float[2]);
        LNR_TRY(plan_finish(task, &plan->merge, "merge_parts", packs));
    }
    if (task->outputs[SCORES]) {
        LNR_TRY(plan_finish(task, &plan->show, "show_scores", rows * sizes->keys));
    }
    return lnr_gpu_plan(task, &plan->attend, "attention",
                        variants_of(task->outputs[Y]->dtype, chosen->rows), "attend",
                        groups_in_part(sizes, chosen->rows) * sizes->parts, ATTENTION_GROUP);
}

static lnr_status *run(const lnr_task *task) {
    const attention_plan *plan = task->plan;
    const attention_sizes *sizes = &plan->sizes;
    const lnr_operand *const *in = task->inputs;
    lnr_memory q = in[LNR_ATTENTION_Q]->memory, k = in[LNR_ATTENTION_K]->memory;
    lnr_memory mask = lnr_operand_memory(in[LNR_ATTENTION_MASK]);
    lnr_memory counts = lnr_operand_memory(in[LNR_ATTENTION_KEY_COUNTS]);
    lnr_memory offsets = lnr_operand_memory(in[LNR_ATTENTION_OFFSETS]);
    lnr_memory faults = in[LNR_ATTENTION_KEY_COUNTS] ? lnr_gpu_faults(task) : (lnr_memory){0};
    lnr_memory y = task->outputs[Y]->memory, sums = task->scratch;
    lnr_memory states = {sums.buffer, sums.offset + plan->states};

    LNR_TRY(LNR_GPU_LAUNCH(task, &plan->attend, sizes, q, k, in[LNR_ATTENTION_V]->memory, mask,
                           counts, offsets, lnr_operand_memory(in[LNR_ATTENTION_SINKS]),
                           sizes->is_unfinished ? sums : y, states, faults));
    LNR_TRY(LNR_GPU_LAUNCH(task, &plan->merge, sizes, sums, states, y));
    return LNR_GPU_LAUNCH(task, &plan->show, sizes, q, k, mask, counts, offsets, states,
                          lnr_operand_memory(task->outputs[SCORES]));
}

const lnr_device_kernel lnr_gpu_attention_kernels[] = {
    {"lanner.Attention", refuse, .resize = resize, .run = run, .plan_size = sizeof(attention_plan),
     .strided = 1U << LNR_ATTENTION_Q | 1U << LNR_ATTENTION_K | 1U << LNR_ATTENTION_V |
                1U << LNR_ATTENTION_MASK},
    {0},
};
