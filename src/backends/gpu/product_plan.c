// Chooses how a product is cut among a device's units, and launches the kernels that compute it.

#include <math.h>

#include "backends/gpu/activation.h"
#include "backends/gpu/product.h"

// Layouts -----------------------------------------------------------------------------------------

// Quads run the way that memory does, unless a kernel needs them to run one way.
typedef enum direction { EITHER_WAY, BY_ROWS, BY_COLUMNS } direction;

static matrix_layout layout_of(const lnr_gpu_product *p, const lnr_gpu_matrices *m, int64_t rows,
                               int64_t columns, direction way) {
    int64_t row_stride = rows > 1 ? m->row_stride : 0;
    int64_t column_stride = columns > 1 ? m->column_stride : 0;
    bool by_columns = way == EITHER_WAY ? column_stride != 1 : way == BY_COLUMNS;
    bool aligned = by_columns ? row_stride == 1 && rows % 4 == 0 && column_stride % 4 == 0
                              : column_stride == 1 && columns % 4 == 0 && row_stride % 4 == 0;
    matrix_layout layout = {(int)row_stride, (int)column_stride, by_columns, aligned};
    for (int axis = 0; axis < p->batch_axes; axis++) {
        layout.batch_strides[axis] = (int)m->batch_strides[axis];
        layout.aligned &= m->batch_strides[axis] % 4 == 0;
    }
    return layout;
}

epilogue_settings lnr_gpu_epilogue_of(const lnr_gpu_product *p) {
    return (epilogue_settings){
        .bias = layout_of(p, &p->bias, p->rows, p->columns, BY_ROWS),
        .y = layout_of(p, &p->y, p->rows, p->columns, BY_ROWS),
        .alpha = p->alpha,
        .beta = p->has_bias ? p->beta : 0,
        .activation = lnr_gpu_activation(p->activation),
    };
}

static void start_plan(lnr_gpu_product_plan *plan, const lnr_gpu_product *p) {
    *plan = (lnr_gpu_product_plan){
        .sizes = {(int)p->batches, (int)p->rows, (int)p->depth, (int)p->columns, p->batch_axes,
                  .epilogue = lnr_gpu_epilogue_of(p)},
        .has_bias = p->has_bias,
        .has_residual = p->has_residual,
    };
    for (int axis = 0; axis < p->batch_axes; axis++) {
        plan->sizes.batch_shape[axis] = (int)p->batch_shape[axis];
    }
}

static void describe_inputs(product_sizes *sizes, const lnr_gpu_product *p,
                            const conv_window *window, direction way_of_a) {
    lnr_gpu_matrices transposed = p->a;
    transposed.row_stride = p->a.column_stride;
    transposed.column_stride = p->a.row_stride;
    sizes->a = layout_of(p, &transposed, p->depth, p->rows, window ? BY_COLUMNS : way_of_a);
    sizes->b = layout_of(p, &p->b, p->depth, p->columns, EITHER_WAY);
    if (window) {
        sizes->gathers = true;
        sizes->window = *window;
        sizes->a.aligned = window->inputs.value % 4 == 0;
    }
}

// Choosing ----------------------------------------------------------------------------------------

typedef enum method_kind { TILES, FEW_ROWS, BLOCKS } method_kind;

typedef struct method {
    const char *name, *split_name;
    method_kind kind;
    int rows, columns, group_size;
    int resident; // The groups that keep one unit busy.

    // A tile's cycles for one step of the depth, among others and when nothing hides its waits.
    // These are estimates from the rates at which a multiprocessor multiplies and reads its memory.
    int cycles, lone_cycles;
} method;

// A tile's name is its variant.
static const method methods[] = {
    {"blocks", "blocks_split", BLOCKS, BLOCK_ROWS, BLOCK_COLUMNS, 1, 1},
    {"few_rows", "few_rows_split", FEW_ROWS, 4, 0, FEW_ROWS_GROUP, 3},
    {"tile128x128", "tile128x128_split", TILES, 128, 128, 256, 2, 170, 210},
    {"tile64x64", "tile64x64_split", TILES, 64, 64, 256, 3, 60, 80},
    {"tile64x32", "tile64x32_split", TILES, 64, 32, 128, 4, 36, 60},
};

enum {
    FEW_ROWS_BEST = 12, // Up to here, reading B again from the cache beats a tile that is empty.
    FEW_ROWS_MOST = 64,
    LONG_DEPTH = 2048, // From here, a second launch pays for what is not a tile.
    MOST_SPLITS = 64,
    LEAST_SPLIT_DEPTH = 64,
    SPLIT_MULTIPLE = 16,  // Of the depth: whole quads, and whole strips of every tile.
    TILE_OVERHEAD = 32,   // The start and the epilogue, in steps of the depth.
    LAUNCH_CYCLES = 4000, // For the kernel that adds the parts,
    SUMS_PER_CYCLE = 4,   // of which a unit writes and reads this many.
};

typedef struct cut {
    const method *method;
    int64_t columns; // Of a tile.
    int64_t tiles, splits, split_depth;
} cut;

// As many as still leave a group for each unit. Fewer than 4 would not fill a line of the cache.
static int64_t lanes_for(const lnr_gpu *gpu, const lnr_gpu_product *p) {
    int64_t lanes = 4, lines = p->batches * lnr_ceil_div(p->rows, 4);
    for (; lanes < FEW_ROWS_GROUP / 4 && 4 * lanes < p->columns; lanes *= 2) {
        bool has_idle_items = 4 * FEW_ROWS_GROUP / lanes >= 2 * p->depth;
        if (!has_idle_items && (lanes >= 16 || lines * p->columns / (8 * lanes) < gpu->units)) {
            break;
        }
    }
    return lanes;
}

static cut whole_cut(const lnr_gpu *gpu, const lnr_gpu_product *p, const method *m) {
    int64_t columns = m->kind == FEW_ROWS ? 4 * lanes_for(gpu, p) : m->columns;
    int64_t tiles = lnr_ceil_div(p->rows, m->rows) * lnr_ceil_div(p->columns, columns);
    return (cut){m, columns, p->batches * tiles, 1, p->depth};
}

// Also cuts the depth, if the tiles alone would leave units idle.
static cut split_cut(const lnr_gpu *gpu, const lnr_gpu_product *p, cut c) {
    int64_t wanted = (int64_t)c.method->resident * gpu->units / c.tiles;
    int64_t splits = lnr_min(lnr_min(wanted, MOST_SPLITS), p->depth / LEAST_SPLIT_DEPTH);
    if (splits > 1) {
        c.split_depth = lnr_round_up(lnr_ceil_div(p->depth, splits), SPLIT_MULTIPLE);
        c.splits = lnr_ceil_div(p->depth, c.split_depth);
    }
    return c;
}

// Only tiles need an estimate: each other method is the best wherever it is the usual one.
static double cost_of(const lnr_gpu *gpu, const lnr_gpu_product *p, const cut *c) {
    const method *m = c->method;
    if (m->kind == FEW_ROWS && (gpu->is_cpu || p->rows > FEW_ROWS_BEST)) {
        return INFINITY;
    }
    if (m->kind != TILES) {
        return (c->splits > 1) == (p->depth >= LONG_DEPTH) ? 0 : 1;
    }
    int64_t turns = lnr_ceil_div(c->tiles * c->splits, gpu->units);
    double step = (double)lnr_max(turns * m->cycles, m->lone_cycles);
    double sums = (double)(c->splits * p->batches * p->rows * p->columns);
    double adding = c->splits > 1 ? LAUNCH_CYCLES + sums / (SUMS_PER_CYCLE * gpu->units) : 0;
    return step * (double)(c->split_depth + TILE_OVERHEAD) + adding;
}

static const char *name_of(const cut *c) {
    return c->splits > 1 ? c->method->split_name : c->method->name;
}

static cut choose(const lnr_task *task, const lnr_gpu_product *p, bool gathers, bool may_split) {
    const lnr_gpu *gpu = lnr_gpu_of(task);
    cut best = whole_cut(gpu, p, &methods[LNR_COUNT(methods) - 1]);
    double least = INFINITY;
    for (const method *m = methods; m < methods + LNR_COUNT(methods); m++) {
        if ((m->kind == BLOCKS && !gpu->is_cpu) ||
            (m->kind == FEW_ROWS && (gathers || p->rows > FEW_ROWS_MOST))) {
            continue;
        }
        cut whole = whole_cut(gpu, p, m), cuts[] = {whole, split_cut(gpu, p, whole)};
        for (int i = 0; i <= (may_split && cuts[1].splits > 1); i++) {
            bool wanted = task->engine->offer(task, name_of(&cuts[i]));
            double cost = wanted ? -INFINITY : cost_of(gpu, p, &cuts[i]);
            if (cost < least) {
                least = cost;
                best = cuts[i];
            }
        }
    }
    return best;
}

// Planning ----------------------------------------------------------------------------------------

static const char *real_of(const lnr_task *task) {
    return lnr_gpu_real(task->outputs[0]->dtype);
}

static lnr_status *plan_multiply(lnr_task *task, lnr_gpu_product_plan *plan,
                                 const lnr_gpu_product *p, const conv_window *window,
                                 bool keeps_sums) {
    static const char *const files[] = {
        [TILES] = "product_tiles", [FEW_ROWS] = "product_rows", [BLOCKS] = "product_blocks"};
    cut c = choose(task, p, window != NULL, !keeps_sums);
    const method *m = c.method;
    task->algorithm = name_of(&c);

    start_plan(plan, p);
    describe_inputs(&plan->sizes, p, window, m->kind == TILES ? EITHER_WAY : BY_COLUMNS);
    plan->sizes.splits = (int)c.splits;
    plan->sizes.split_depth = (int)c.split_depth;
    plan->sizes.lanes = (int)c.columns / 4;
    plan->has_sums = keeps_sums || c.splits > 1;
    if (plan->has_sums) {
        int64_t count = c.splits * p->batches * p->rows * p->columns;
        plan->sums_at = lnr_gpu_reserve(task, count * (int64_t)sizeof(float));
    }

    lnr_phrase variants = {0};
    lnr_phrase_append(&variants, "%s", real_of(task));
    if (m->kind == TILES) {
        lnr_phrase_append(&variants, " %s", m->name);
    }
    return lnr_gpu_plan(task, &plan->multiply, files[m->kind], variants.text, "multiply",
                        c.tiles * c.splits, m->group_size);
}

static lnr_status *plan_finish(const lnr_task *task, lnr_gpu_product_plan *plan,
                               const lnr_gpu_product *p) {
    int64_t quads = p->batches * p->rows * lnr_ceil_div(p->columns, 4);
    return lnr_gpu_plan(task, &plan->finish, "product_finish", real_of(task), "finish_product",
                        lnr_ceil_div(quads, FINISH_GROUP), FINISH_GROUP);
}

lnr_status *lnr_gpu_plan_product(lnr_task *task, lnr_gpu_product_plan *plan,
                                 const lnr_gpu_product *product, const conv_window *window) {
    LNR_TRY(plan_multiply(task, plan, product, window, false));
    return plan->has_sums ? plan_finish(task, plan, product) : NULL;
}

lnr_status *lnr_gpu_plan_sums(lnr_task *task, lnr_gpu_product_plan *plan,
                              const lnr_gpu_product *product) {
    return plan_multiply(task, plan, product, NULL, true);
}

lnr_status *lnr_gpu_plan_epilogue(const lnr_task *task, lnr_gpu_product_plan *plan,
                                  const lnr_gpu_product *product) {
    start_plan(plan, product);
    return plan_finish(task, plan, product);
}

lnr_status *lnr_gpu_run_product(const lnr_task *task, const lnr_gpu_product_plan *plan,
                                lnr_memory a, lnr_memory b, lnr_memory y) {
    const lnr_memory none = {0};
    lnr_memory bias = plan->has_bias ? task->inputs[LNR_BIAS_INPUT]->memory : none;
    lnr_memory residual = plan->has_residual ? task->inputs[LNR_RESIDUAL_INPUT]->memory : none;
    lnr_memory sums = plan->has_sums ? lnr_gpu_scratch_at(task, plan->sums_at) : none;
    LNR_TRY(LNR_GPU_LAUNCH(task, &plan->multiply, &plan->sizes, a, b, bias, residual, y, sums));
    return LNR_GPU_LAUNCH(task, &plan->finish, &plan->sizes, a, b, bias, residual, y, sums);
}
