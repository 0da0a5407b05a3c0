// Convolution by Winograd's method, which needs up to four times fewer products than the direct
// way. Tiles of the input are transformed to points; each point has a matrix product of its own,
// with a row for each tile; and the results are transformed back.
//
// The weights grow by up to four times. They are transformed at load where the size of the image is
// known or can be guessed. Elsewhere they are kept as for a direct convolution, which takes the
// small images, and each run on a large one transforms them into its scratch.

#include "backends/cpu/winograd.h"

#include "backends/cpu/conv.h"
#include "backends/cpu/product.h"
#include "base/memory.h"

enum {
    AXES = LNR_WINOGRAD_AXES,
    LINE = LNR_ALIGNMENT / sizeof(float),
    FEWEST_TILES = 24, // In a block, so that each pass over the weights does enough.
};

typedef struct weights {
    lnr_winograd_scheme scheme;
    float *points;
} weights;

// One axis of the image, as it is cut.
typedef struct tiling {
    lnr_window_axis axis;
    lnr_winograd_cut cut;
    int64_t tiles, pieces;
    int64_t input_stride, output_stride;
} tiling;

typedef struct plan {
    _Alignas(max_align_t) char direct[LNR_CONV_PLAN_SIZE]; // First, to be the call's plan as well.
    lnr_image_window window;
    lnr_winograd_scheme scheme;
    lnr_panels panels;
    lnr_epilogue epilogue;
    tiling tilings[AXES];
    int64_t tiles, depth, blocks;
    bool shared; // All threads work on one block at a time, because there are too few to go round.
    int64_t input_stride, output_stride; // Between the points of a block.
    int64_t block_scratch, points_at;
} plan;

// Choosing ----------------------------------------------------------------------------------------

static bool is_eligible(const lnr_node *node, lnr_view *filters) {
    lnr_ints strides = lnr_node_ints(node, "strides");
    for (int64_t i = 0; i < (int64_t)strides.count; i++) {
        if (strides.items[i] != 1) {
            return false;
        }
    }
    return lnr_conv_weights_shape(node, filters) && lnr_node_input(node, 1)->constant &&
           lnr_view_span(filters, 2, filters->rank) <= LNR_WINOGRAD_MOST_TAPS &&
           lnr_node_int(node, "group") == 1 && filters->dtype == LNR_FLOAT32 &&
           !lnr_node_int(node, "exact");
}

// The window as far as it is known at load, with `side` for each free size of the output.
static lnr_image_window window_at_load(const lnr_node *node, const lnr_view *filters,
                                       int64_t side) {
    const lnr_dim *shape = node->outputs[0]->type.shape;
    const lnr_ints dilations = lnr_node_ints(node, "dilations");
    const lnr_window_axis flat = {.output = 1, .kernel = 1, .dilation = 1};
    lnr_window_axis axes[AXES] = {flat, flat, flat};
    for (int i = 0, rank = filters->rank - 2; i < rank; i++) {
        axes[AXES - rank + i] =
            (lnr_window_axis){.output = lnr_dim_is_int(shape[1 + i]) ? shape[1 + i].value : side,
                              .kernel = filters->shape[2 + i],
                              .dilation = dilations.count ? dilations.items[i] : 1};
    }
    int64_t batch = lnr_dim_is_int(shape[0]) ? shape[0].value : 1;
    return (lnr_image_window){axes[0], axes[1],           axes[2],
                              batch,   filters->shape[1], filters->shape[0]};
}

// Networks tend to halve their pictures as they double their channels. That says nothing of a
// signal's length, nor of a network that dilates its filters in place of halving.
static bool guess_window(const lnr_node *node, const lnr_view *filters, lnr_image_window *window) {
    int64_t side = lnr_max(4096 / lnr_max(filters->shape[0], filters->shape[1]), 8);
    *window = window_at_load(node, filters, side);
    const lnr_dim *shape = node->outputs[0]->type.shape;
    int free_axes = 0;
    for (int axis = 1; axis < filters->rank - 1; axis++) {
        free_axes += !lnr_dim_is_int(shape[axis]);
    }
    return free_axes == 0 || (free_axes == 2 && filters->rank == 4 && window->down.dilation == 1 &&
                              window->across.dilation == 1);
}

static bool pays_at_load(const lnr_node *node) {
    lnr_view filters;
    lnr_image_window window;
    return is_eligible(node, &filters) && guess_window(node, &filters, &window) &&
           lnr_winograd_choose(&window, false).points > 1;
}

static bool may_pay_each_run(const lnr_node *node) {
    enum { LARGE = 1 << 16 };
    lnr_view filters;
    lnr_image_window window;
    if (!is_eligible(node, &filters) || guess_window(node, &filters, &window)) {
        return false;
    }
    window = window_at_load(node, &filters, LARGE);
    return lnr_winograd_choose(&window, true).points > 1;
}

// Planning ----------------------------------------------------------------------------------------

static lnr_status *prepare_points(lnr_preparation *preparation) {
    const lnr_ukernels *ukernels = lnr_cpu_of(preparation->backend)->ukernels;
    const lnr_view *filters = &lnr_node_input(preparation->node, 1)->constant->view;
    lnr_image_window window;
    guess_window(preparation->node, filters, &window);
    lnr_winograd_scheme scheme = lnr_winograd_choose(&window, false);
    int64_t size = lnr_winograd_panels(ukernels, &window, &scheme).size;
    weights *made = LNR_ARENA_NEW(preparation->arena, weights, 1);
    float *points = LNR_ARENA_NEW(preparation->arena, float, (size_t)size);
    if (!made || !points) {
        return lnr_out_of_memory();
    }
    lnr_winograd_transform_weights(
        &(lnr_winograd_weights){ukernels, &window, &scheme, filters->data, false, points},
        preparation->threads);
    *made = (weights){scheme, points};
    preparation->prepared = made;
    preparation->absorbed = 1U << 1;
    return NULL;
}

static lnr_status *prepare_as_direct(lnr_preparation *preparation) {
    return lnr_cpu_conv_kernels->prepare(preparation);
}

static void plan_tiles(plan *p) {
    int64_t input_stride = p->window.channels, output_stride = p->window.output_channels;
    p->tiles = p->window.batch;
    for (int i = AXES - 1; i >= 0; i--) {
        const lnr_window_axis *axis = lnr_winograd_axis(&p->window, i);
        lnr_winograd_cut cut = p->scheme.cuts[i];
        p->tilings[i] = (tiling){*axis,
                                 cut,
                                 lnr_winograd_tiles(axis, cut),
                                 lnr_ceil_div(axis->kernel, cut.taps),
                                 input_stride,
                                 output_stride};
        input_stride *= axis->input;
        output_stride *= axis->output;
        p->tiles *= p->tilings[i].tiles;
    }
}

// An odd number of cache lines, so that the points of one tile fall in different sets of the cache.
static int64_t point_stride(int64_t floats) {
    return (lnr_ceil_div(floats, LINE) | 1) * LINE;
}

static const char *name_of(const lnr_winograd_scheme *scheme) {
    static const char *const squares[] = {"conv winograd 2x2", "conv winograd 3x3",
                                          "conv winograd 4x4"};
    static const char *const lines[] = {"conv winograd 2", "conv winograd 3", "conv winograd 4",
                                        "conv winograd 5"};
    int64_t index = scheme->cuts[scheme->across].size - 2;
    return scheme->cuts[scheme->down].points > 1 ? squares[index] : lines[index];
}

// For a plan that has its window and its scheme.
static void plan_blocks(lnr_call *call, plan *p) {
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    const int64_t points = p->scheme.points, columns = p->window.output_channels;
    p->panels = lnr_winograd_panels(cpu->ukernels, &p->window, &p->scheme);
    p->epilogue = lnr_epilogue_of(call->node);
    p->depth = p->scheme.pieces * p->window.channels;
    plan_tiles(p);
    lnr_call_spread_over(call, p->panels.size, (double)p->tiles / 2);

    // A block's points should stay in the cache, unless that leaves too few rows for the weights.
    int64_t tile_bytes = points * (p->depth + columns) * (int64_t)sizeof(float);
    int64_t tallest = lnr_max(cpu->cache_size / 2 / tile_bytes, FEWEST_TILES);
    p->blocks = lnr_ceil_div(p->tiles, tallest);
    p->shared = p->blocks < 2 * (int64_t)call->threads;
    if (p->shared) {
        // Each thread brings its cache, and a larger block has fewer and longer phases.
        p->blocks = lnr_ceil_div(p->blocks, call->threads);
    } else {
        p->blocks = lnr_min(lnr_round_up(p->blocks, call->threads), p->tiles);
    }
    int64_t most = lnr_ceil_div(p->tiles, p->blocks);
    p->input_stride = point_stride(most * p->depth);
    p->output_stride = point_stride(most * columns);
    p->block_scratch = points * (p->input_stride + p->output_stride);
    lnr_call_reserve(call, p->block_scratch * (p->shared ? 1 : call->threads));
    call->algorithm = name_of(&p->scheme);
}

static lnr_status *resize_as_prepared(lnr_call *call) {
    plan *p = call->plan;
    p->window = lnr_image_window_of(call);
    p->scheme = ((const weights *)call->prepared)->scheme;
    plan_blocks(call, p);
    return NULL;
}

static lnr_status *resize_and_choose(lnr_call *call) {
    plan *p = call->plan;
    p->window = lnr_image_window_of(call);
    p->scheme = lnr_winograd_choose(&p->window, true);
    if (p->scheme.points == 1) {
        return lnr_cpu_conv_kernels->resize(call);
    }
    plan_blocks(call, p);
    p->points_at = lnr_call_reserve(call, p->panels.size);
    return NULL;
}

// Finding tiles -----------------------------------------------------------------------------------

typedef struct cursor {
    int64_t image;
    int64_t starts[AXES]; // The tile's first output.
    int64_t phases[AXES]; // Which of the interleaved tiles it is.
} cursor;

static cursor cursor_at(const plan *p, int64_t tile) {
    cursor at;
    for (int i = AXES - 1; i >= 0; i--) {
        const tiling *t = &p->tilings[i];
        int64_t index = tile % t->tiles;
        at.phases[i] = index % t->axis.dilation;
        at.starts[i] = (index - at.phases[i]) * t->cut.size + at.phases[i];
        tile /= t->tiles;
    }
    at.image = tile;
    return at;
}

static void advance(const plan *p, cursor *at) {
    for (int i = AXES - 1; i >= 0; i--) {
        const tiling *t = &p->tilings[i];
        at->starts[i]++;
        if (++at->phases[i] == t->axis.dilation) {
            at->phases[i] = 0;
            at->starts[i] += (t->cut.size - 1) * t->axis.dilation;
        }
        if (at->starts[i] < t->axis.output) {
            return;
        }
        at->starts[i] = at->phases[i] = 0;
    }
    at->image++;
}

// Where a tile lies along an axis of an image, which it may overhang.
typedef struct extent {
    lnr_winograd_side side;
    int64_t offset; // Of its first pixel inside the image, if it has any.
} extent;

static extent extent_of(const tiling *t, int64_t start, int count, int64_t limit, int64_t stride) {
    const int64_t dilation = t->axis.dilation;
    int begin = 0, end = count;
    while (begin < end && start + begin * dilation < 0) {
        begin++;
    }
    while (begin < end && start + (end - 1) * dilation >= limit) {
        end--;
    }
    // A dilation may be huge where there is no second step to take.
    return (extent){
        {t->cut.points, t->cut.size, begin, end, end - begin > 1 ? dilation * stride : 0},
        begin < end ? (start + begin * dilation) * stride : 0};
}

static extent input_extent(const plan *p, const cursor *at, int axis, int64_t piece) {
    const tiling *t = &p->tilings[axis];
    int64_t start = at->starts[axis] - t->axis.pad_begin + piece * t->cut.taps * t->axis.dilation;
    return extent_of(t, start, t->cut.points, t->axis.input, t->input_stride);
}

static extent output_extent(const plan *p, const cursor *at, int axis) {
    const tiling *t = &p->tilings[axis];
    return extent_of(t, at->starts[axis], t->cut.size, t->axis.output, t->output_stride);
}

// Running -----------------------------------------------------------------------------------------

typedef struct block {
    const lnr_call *call;
    const float *weights;
    int64_t first_tile;
    float *inputs;  // As [point][tile][piece][channel].
    float *outputs; // As [point][tile][channel].
    lnr_product product;
} block;

static void transform_piece(const lnr_call *call, const float *image, const extent on[AXES],
                            float *points) {
    const plan *p = call->plan;
    lnr_winograd_tile tile = {on[p->scheme.down].side, on[p->scheme.across].side,
                              p->window.channels, p->input_stride};
    if (on[p->scheme.other].side.begin == on[p->scheme.other].side.end) {
        tile.down.end = tile.down.begin;
    }
    lnr_ukernels_of(call)->winograd_input(
        &tile, lnr_floats_at(image, on[0].offset + on[1].offset + on[2].offset), points);
}

static void transform_inputs(const void *job, int64_t begin, int64_t end) {
    const block *b = job;
    const plan *p = b->call->plan;
    const int64_t image_size = p->tilings[0].axis.input * p->tilings[0].input_stride;
    float *points = b->inputs + begin * p->depth;
    for (cursor at = cursor_at(p, b->first_tile + begin); begin < end; begin++, advance(p, &at)) {
        const float *image = lnr_floats_at(lnr_call_floats(b->call, 0), at.image * image_size);
        extent on[AXES];
        for (int64_t i = 0; i < p->tilings[0].pieces; i++) {
            on[0] = input_extent(p, &at, 0, i);
            for (int64_t j = 0; j < p->tilings[1].pieces; j++) {
                on[1] = input_extent(p, &at, 1, j);
                for (int64_t k = 0; k < p->tilings[2].pieces; k++, points += p->window.channels) {
                    on[2] = input_extent(p, &at, 2, k);
                    transform_piece(b->call, image, on, points);
                }
            }
        }
    }
}

static void multiply(const void *job, int64_t index, int worker) {
    (void)worker;
    const block *b = job;
    const plan *p = b->call->plan;
    int64_t tasks = lnr_product_tasks(&b->product), point = index / tasks;
    lnr_operands operands = {b->inputs + point * p->input_stride,
                             b->weights + point * p->panels.matrix_size,
                             b->outputs + point * p->output_stride};
    lnr_product_run(lnr_cpu_of(b->call->backend), &b->product, &operands, index % tasks);
}

static void transform_outputs(const void *job, int64_t begin, int64_t end) {
    const block *b = job;
    const plan *p = b->call->plan;
    const lnr_ukernels *ukernels = lnr_ukernels_of(b->call);
    const float *residual = lnr_call_floats(b->call, LNR_RESIDUAL_INPUT);
    const int64_t image_size = p->tilings[0].axis.output * p->tilings[0].output_stride;
    for (cursor at = cursor_at(p, b->first_tile + begin); begin < end; begin++, advance(p, &at)) {
        extent on[] = {output_extent(p, &at, 0), output_extent(p, &at, 1),
                       output_extent(p, &at, 2)};
        lnr_winograd_tile tile = {on[p->scheme.down].side, on[p->scheme.across].side,
                                  p->window.output_channels, p->output_stride};
        int64_t offset = at.image * image_size + on[0].offset + on[1].offset + on[2].offset;
        float *y = (float *)b->call->outputs[0]->data + offset;
        lnr_finish finish =
            lnr_epilogue_finish(&p->epilogue, lnr_call_floats(b->call, LNR_BIAS_INPUT),
                                lnr_floats_at(residual, offset));
        ukernels->winograd_output(&tile, b->outputs + begin * tile.channels, y, &finish);
        for (int i = 0; i < tile.down.end; i++) {
            lnr_epilogue_activate(ukernels, &p->epilogue, y + i * tile.down.stride, tile.across.end,
                                  tile.channels, tile.across.stride);
        }
    }
}

// The job is a block that has only its call and its weights.
static void run_block(const void *job, int64_t index, int worker) {
    block b = *(const block *)job;
    const plan *p = b.call->plan;
    int threads = p->shared ? b.call->threads : 1, points = p->scheme.points;
    int64_t each = p->tiles / p->blocks, extra = p->tiles % p->blocks,
            tiles = each + (index < extra);

    b.first_tile = index * each + lnr_min(index, extra);
    b.inputs = (float *)b.call->scratch + worker * p->block_scratch;
    b.outputs = b.inputs + points * p->input_stride;
    b.product = (lnr_product){
        .rows = {.rank = 1, .shape = {tiles}, .strides = {p->depth}},
        .columns = p->window.output_channels,
        .run = p->depth,
        .b_stride = p->panels.width,
        .panel_stride = p->panels.panel_size,
        .c_stride = p->window.output_channels,
        .epilogue = LNR_NO_EPILOGUE,
    };
    lnr_product_split(lnr_cpu_of(b.call->backend), &b.product, points, threads);

    lnr_parallel_ranges(threads, tiles, transform_inputs, &b);
    lnr_parallel_for(threads, points * lnr_product_tasks(&b.product), multiply, &b);
    lnr_parallel_ranges(threads, tiles, transform_outputs, &b);
}

static lnr_status *run_blocks(const lnr_call *call, const float *points) {
    const plan *p = call->plan;
    lnr_parallel_for(p->shared ? 1 : call->threads, p->blocks, run_block, &(block){call, points});
    return NULL;
}

static lnr_status *run_as_prepared(const lnr_call *call) {
    return run_blocks(call, ((const weights *)call->prepared)->points);
}

static lnr_status *run_as_chosen(const lnr_call *call) {
    const plan *p = call->plan;
    if (p->scheme.points == 1) {
        return lnr_cpu_conv_kernels->run(call);
    }
    float *points = (float *)call->scratch + p->points_at;
    lnr_winograd_transform_weights(&(lnr_winograd_weights){lnr_ukernels_of(call), &p->window,
                                                           &p->scheme, call->prepared, true,
                                                           points},
                                   call->threads);
    return run_blocks(call, points);
}

const lnr_kernel lnr_cpu_winograd_kernels[] = {
    {"lanner.Conv", LNR_FLOAT32_ONLY, run_as_prepared, .accepts = pays_at_load,
     .prepare = prepare_points, .resize = resize_as_prepared, .flushes = true,
     .plan_size = sizeof(plan)},
    {"lanner.Conv", LNR_FLOAT32_ONLY, run_as_chosen, .accepts = may_pay_each_run,
     .prepare = prepare_as_direct, .resize = resize_and_choose, .flushes = true,
     .plan_size = sizeof(plan)},
    {0},
};
