// Sums the votes of a forest. It takes eight walks at once, without a branch at any fork, so that
// the core always has loads under way and never mispredicts a turn.
//
// A block of rows goes through one tree after another, eight rows abreast, which keeps the tree in
// the cache. Rows that are left over go through eight trees abreast. Either way each sum is taken
// in the order of the trees.

#include <math.h>

#include "backends/cpu/work.h"
#include "ops/ml/forest.h"

enum { LANES = 8, MOST_BLOCK_ROWS = 512, MOST_BLOCK_BYTES = 24 << 10 };

// A walk moves on to stop `next`, or to the one after it if its key in `column` is below `limit`.
// Each fork's two outcomes are thus neighbours. Only a leaf, which leads to itself, has a limit of
// 0.
typedef struct stop {
    uint32_t limit, column, next;
    uint32_t first_vote;
} stop;

typedef struct vote {
    float weight;
    uint32_t target : 31, is_last : 1;
} vote;

typedef struct forest {
    stop *stops; // Two for each fork, and then one for each tree's root.
    vote *votes;
    int32_t *depths;
    uint32_t *sources; // For each column of keys: twice its feature, plus 1 if that is negated.
    int64_t first_root, tree_count, column_count, total_depth;
} forest;

// An integer that sorts as the float does, and compares in a fraction of the time. NaN is last.
static uint32_t key_of(float value) {
    value += 0.0F; // Both zeros become one.
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? UINT32_MAX : bits ^ (-(bits >> 31) | 1U << 31);
}

// Packing -----------------------------------------------------------------------------------------

// The least key of a float that is not at most `threshold`.
static uint32_t limit_of(double threshold) {
    float nearest = (float)threshold;
    if (isnan(threshold)) {
        return key_of(-INFINITY);
    }
    return key_of(nearest > threshold ? nextafterf(nearest, -INFINITY) : nearest) + 1;
}

static const lnr_view *constant_of(const lnr_preparation *preparation, int index) {
    return &lnr_node_input(preparation->node, index)->constant->view;
}

// Drops the zeros, of which a classifier's leaves mostly consist, and notes where each leaf begins.
static void pack_votes(vote *packed, const lnr_vote *votes, int64_t count, uint32_t *starts) {
    uint32_t end = 0, start = 0;
    for (int64_t i = 0; i < count; i++) {
        starts[i] = start;
        if (votes[i].weight != 0) {
            packed[end++] = (vote){(float)votes[i].weight, (uint32_t)votes[i].target};
        }
        if (votes[i].is_last) {
            end += end == start; // An empty leaf adds zero to the first target.
            packed[end - 1].is_last = true;
            start = end;
        }
    }
}

// Gives a column to each feature that is tested, and another if its negation is.
static bool number_columns(forest *packed, const lnr_fork *forks, int64_t count,
                           uint32_t *columns) {
    lnr_map seen = {0};
    bool fits = true;
    for (int64_t i = 0; fits && i < count; i++) {
        uint32_t source = 2 * (uint32_t)forks[i].feature + (uint32_t)forks[i].negated;
        uint32_t *place = lnr_map_get(&seen, &source, sizeof source);
        if (!place) {
            place = &packed->sources[packed->column_count++];
            *place = source;
            fits = lnr_map_put(&seen, place, sizeof *place, place);
        }
        columns[i] = (uint32_t)(place - packed->sources);
    }
    lnr_map_release(&seen);
    return fits;
}

static void pack_stops(forest *packed, const lnr_fork *forks, const lnr_link *roots,
                       const uint32_t *columns, const uint32_t *starts) {
    for (int64_t i = 0; i < packed->first_root + packed->tree_count; i++) {
        lnr_link link =
            i < packed->first_root ? forks[i / 2].next[i % 2] : roots[i - packed->first_root];
        packed->stops[i] = link < 0 ? (stop){.next = (uint32_t)i, .first_vote = starts[~link]}
                                    : (stop){limit_of(forks[link].threshold), columns[link] * LANES,
                                             2 * (uint32_t)link};
    }
}

static lnr_status *pack(const lnr_preparation *preparation, forest *packed, lnr_arena *scratch) {
    const lnr_view *forks = constant_of(preparation, LNR_FOREST_FORKS);
    const lnr_view *votes = constant_of(preparation, LNR_FOREST_VOTES);
    const lnr_view *depths = constant_of(preparation, LNR_FOREST_DEPTHS);
    size_t fork_count = (size_t)forks->shape[0] / sizeof(lnr_fork);
    size_t vote_count = (size_t)votes->shape[0] / sizeof(lnr_vote);
    size_t tree_count = (size_t)depths->shape[0];
    int64_t most_columns = 2 * lnr_node_int(preparation->node, "features");
    lnr_arena *arena = preparation->arena;
    *packed = (forest){
        LNR_ARENA_NEW(arena, stop, 2 * fork_count + tree_count),
        LNR_ARENA_NEW(arena, vote, vote_count),
        lnr_arena_copy(arena, depths->data, tree_count, sizeof(int32_t)),
        LNR_ARENA_NEW(arena, uint32_t, (size_t)lnr_min((int64_t)fork_count, most_columns)),
        .first_root = 2 * (int64_t)fork_count,
        .tree_count = (int64_t)tree_count,
    };
    uint32_t *columns = LNR_ARENA_NEW(scratch, uint32_t, fork_count);
    uint32_t *starts = LNR_ARENA_NEW(scratch, uint32_t, vote_count);
    if (arena->exhausted || scratch->exhausted ||
        !number_columns(packed, forks->data, (int64_t)fork_count, columns)) {
        return lnr_out_of_memory();
    }
    pack_votes(packed->votes, votes->data, (int64_t)vote_count, starts);
    pack_stops(packed, forks->data, constant_of(preparation, LNR_FOREST_ROOTS)->data, columns,
               starts);
    for (size_t i = 0; i < tree_count; i++) {
        packed->total_depth += packed->depths[i];
    }
    return NULL;
}

static lnr_status *prepare(lnr_preparation *preparation) {
    forest *packed = preparation->prepared = LNR_ARENA_NEW(preparation->arena, forest, 1);
    lnr_arena scratch = {0};
    lnr_status *status = packed ? pack(preparation, packed, &scratch) : lnr_out_of_memory();
    lnr_arena_release(&scratch);
    preparation->absorbed = 1U << LNR_FOREST_FORKS | 1U << LNR_FOREST_VOTES;
    return status;
}

// Walking -----------------------------------------------------------------------------------------

// Takes each lane to its leaf. The lanes' keys lie `spread` apart: 1 for rows, and 0 for one row.
LNR_INLINE void walk(const stop *stops, uint32_t at[LANES], const uint32_t *keys, int spread,
                     int32_t depth) {
    for (uint32_t moved = 1; moved && depth > 0; depth--) {
        moved = 0;
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++) {
            const stop *here = &stops[at[lane]];
            at[lane] = here->next + ((keys + lane * spread)[here->column] < here->limit);
            moved |= here->limit;
        }
    }
}

LNR_INLINE void add_votes(const forest *trees, uint32_t leaf, float *sums) {
    const vote *each = &trees->votes[trees->stops[leaf].first_vote];
    do {
        sums[each->target] += each->weight;
    } while (!each++->is_last);
}

static void walk_rows_abreast(const forest *trees, const uint32_t *keys, int64_t groups,
                              float *sums, int64_t targets) {
    for (int64_t tree = 0; tree < trees->tree_count; tree++) {
        uint32_t root = (uint32_t)(trees->first_root + tree);
        for (int64_t group = 0; group < groups; group++) {
            uint32_t at[LANES] = {root, root, root, root, root, root, root, root};
            walk(trees->stops, at, keys + group * trees->column_count * LANES, 1,
                 trees->depths[tree]);
#pragma GCC unroll 8
            for (int lane = 0; lane < LANES; lane++) {
                add_votes(trees, at[lane], sums + (group * LANES + lane) * targets);
            }
        }
    }
}

static void walk_trees_abreast(const forest *trees, const uint32_t *keys, float *sums) {
    for (int64_t first = 0; first < trees->tree_count; first += LANES) {
        int64_t count = lnr_min(LANES, trees->tree_count - first), depth = 0;
        uint32_t at[LANES];
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++) {
            int64_t tree = first + lnr_min(lane, count - 1);
            at[lane] = (uint32_t)(trees->first_root + tree);
            depth = lnr_max(depth, trees->depths[tree]);
        }
        walk(trees->stops, at, keys, 0, (int32_t)depth);
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++) {
            if (lane < count) {
                add_votes(trees, at[lane], sums);
            }
        }
    }
}

// Keys are laid out by group of rows, then by column, then by lane.
static uint32_t *keys_of_row(const forest *trees, uint32_t *keys, int64_t row) {
    return keys + row / LANES * trees->column_count * LANES + row % LANES;
}

typedef struct plan {
    int64_t block_rows, keys_per_thread;
} plan;

static void run_block(const void *job, int64_t block, int worker) {
    const lnr_call *call = job;
    const forest *trees = call->prepared;
    const plan *blocks = call->plan;
    const lnr_view *x = call->inputs[LNR_FOREST_X];
    int64_t first = block * blocks->block_rows, targets = call->outputs[0]->shape[1];
    int64_t rows = lnr_min(blocks->block_rows, x->shape[0] - first);
    uint32_t *keys = (uint32_t *)call->scratch + worker * blocks->keys_per_thread;
    for (int64_t row = 0; row < rows; row++) {
        uint32_t *lane = keys_of_row(trees, keys, row);
        for (int64_t column = 0; column < trees->column_count; column++) {
            uint32_t source = trees->sources[column];
            float value = ((const float *)x->data)[(first + row) * x->shape[1] + source / 2];
            lane[column * LANES] = key_of(source % 2 ? -value : value);
        }
    }
    float *sums = (float *)call->outputs[0]->data + first * targets;
    memset(sums, 0, (size_t)(rows * targets) * sizeof *sums);
    if (rows >= LANES) {
        walk_rows_abreast(trees, keys, rows / LANES, sums, targets);
    }
    for (int64_t row = rows - rows % LANES; row < rows; row++) {
        walk_trees_abreast(trees, keys_of_row(trees, keys, row), sums + row * targets);
    }
}

static lnr_status *resize(lnr_call *call) {
    const forest *trees = call->prepared;
    int64_t rows = call->inputs[LNR_FOREST_X]->shape[0], columns = lnr_max(trees->column_count, 1);
    lnr_call_spread(call, 3.0 * (double)rows * (double)(trees->total_depth + trees->tree_count));
    int64_t most = lnr_clamp(MOST_BLOCK_BYTES / (columns * (int64_t)sizeof(uint32_t)), 8 * LANES,
                             MOST_BLOCK_ROWS);
    int64_t block_count = lnr_round_up(lnr_ceil_div(rows, most), call->threads);
    int64_t block_rows = lnr_round_up(lnr_ceil_div(rows, block_count), LANES);
    *(plan *)call->plan = (plan){block_rows, block_rows * columns};
    call->threads = (int)lnr_min(call->threads, lnr_ceil_div(rows, block_rows));
    lnr_call_reserve(call, call->threads * block_rows * columns);
    return NULL;
}

static lnr_status *run(const lnr_call *call) {
    const plan *blocks = call->plan;
    int64_t count = lnr_ceil_div(call->inputs[LNR_FOREST_X]->shape[0], blocks->block_rows);
    lnr_parallel_for(call->threads, count, run_block, call);
    return NULL;
}

static bool sums_votes(const lnr_node *node) {
    int64_t aggregate = lnr_node_int(node, "aggregate");
    return aggregate == LNR_AGGREGATE_SUM || aggregate == LNR_AGGREGATE_AVERAGE;
}

const lnr_kernel lnr_cpu_forest_kernels[] = {
    {"lanner.Forest", LNR_FLOAT32_ONLY, run, .name = "forest", .accepts = sums_votes,
     .prepare = prepare, .resize = resize, .plan_size = sizeof(plan)},
    {0},
};
