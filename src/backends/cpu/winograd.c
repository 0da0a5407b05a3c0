// 3x3 convolution by Winograd's F(2,3) and F(4,3), which need 2.25 and 4 times fewer products than
// the direct way. Tiles of the input are transformed to points; each point has a matrix product of
// its own, with a row for each tile; and the results are transformed back.
//
// The weights grow by 16/9 or 4 times, so on small images streaming them costs more than is saved.

#include <math.h>

#include "backends/cpu/image.h"
#include "backends/cpu/product.h"
#include "base/memory.h"

enum {
    TAPS = 9,
    LINE = LNR_ALIGNMENT / sizeof(float),
    WIDEST_PANEL = 64,
    FEWEST_TILES = 24, // In a block, so that each pass over the weights does enough.
};

typedef struct weights {
    int size; // Of an output tile.
    lnr_panels panels;
    float *points; // A packed matrix for each.
} weights;

typedef struct plan {
    lnr_image_window window;
    lnr_epilogue epilogue;
    int64_t tiles_down, tiles_across, tiles;
    int64_t blocks;
    bool shared; // All threads work on one block at a time, because there are too few to go round.
    int64_t input_stride, output_stride; // Between the points of a block.
    int64_t block_scratch;
} plan;

static int points_of(int size) {
    return (size + 2) * (size + 2);
}

// Choosing ----------------------------------------------------------------------------------------

// About the cycles that a layer takes with tiles of `size`, or directly if that is 1. It leaves the
// machine out, so that a model gives nearly the same results on all.
static double estimate(int size, const double image[3], double inputs, double outputs) {
    const double products_per_cycle = 20, weights_per_cycle = 1.5, points_per_cycle = 1.5;
    double tiles = image[0] * ceil(image[1] / size) * ceil(image[2] / size);
    double matrices = size == 1 ? TAPS : points_of(size);
    double multiplying = tiles * matrices * inputs * outputs / products_per_cycle;
    double streaming = matrices * inputs * outputs / weights_per_cycle;
    double transforming = size == 1 ? 0 : tiles * matrices * (inputs + outputs) / points_per_cycle;
    return fmax(multiplying, streaming) + fmin(multiplying, streaming) / 4 + transforming;
}

// The weights are transformed at load, so free sizes have to be guessed: networks tend to halve
// their images as they double their channels.
static int choose_size(const lnr_node *node, const lnr_view *filters) {
    double outputs = (double)filters->shape[0], inputs = (double)filters->shape[1];
    double side = fmax(4096 / fmax(inputs, outputs), 8), image[] = {1, side, side};
    const lnr_type *result = &node->outputs[0]->type;
    for (int axis = 0; axis < 3; axis++) {
        image[axis] =
            lnr_dim_is_int(result->shape[axis]) ? (double)result->shape[axis].value : image[axis];
    }
    int best = 1;
    for (int size = 2; size <= 4; size += 2) {
        if (estimate(size, image, inputs, outputs) < estimate(best, image, inputs, outputs)) {
            best = size;
        }
    }
    return best;
}

static bool is_all_ones(lnr_ints list) {
    return list.count == 0 || (list.items[0] == 1 && list.items[1] == 1);
}

static bool accepts(const lnr_node *node) {
    lnr_view filters;
    return lnr_conv_weights_shape(node, &filters) && lnr_node_input(node, 1)->constant &&
           filters.rank == 4 && filters.shape[2] == 3 && filters.shape[3] == 3 &&
           lnr_node_int(node, "group") == 1 && is_all_ones(lnr_node_ints(node, "strides")) &&
           is_all_ones(lnr_node_ints(node, "dilations")) && !lnr_node_int(node, "exact") &&
           choose_size(node, &filters) > 1;
}

// Preparing ---------------------------------------------------------------------------------------

typedef struct packing {
    const lnr_ukernels *ukernels;
    lnr_matrices source;
    const weights *target;
} packing;

static void transform_panels(const void *job, int64_t begin, int64_t end) {
    enum { CHANNELS = 8 };
    const packing *all = job;
    const lnr_panels *panels = &all->target->panels;
    float taps[TAPS * CHANNELS * WIDEST_PANEL];
    for (int64_t panel = begin; panel < end; panel++) {
        for (int64_t channel = 0; channel < all->source.depth; channel += CHANNELS) {
            lnr_matrices some = all->source;
            some.depth = lnr_min(CHANNELS, all->source.depth - channel);
            lnr_pack_panel(all->ukernels, &some,
                           (const lnr_loose_float *)some.starts.data + channel * TAPS, panel, taps);
            float *points = all->target->points + panel * panels->panel_size;
            all->ukernels->winograd_weights(all->target->size, taps, some.depth * panels->width,
                                            points + channel * panels->width, panels->matrix_size);
        }
    }
}

static lnr_status *prepare(lnr_preparation *preparation) {
    const lnr_view *filters = &lnr_node_input(preparation->node, 1)->constant->view;
    weights *made = LNR_ARENA_NEW(preparation->arena, weights, 1);
    if (!made) {
        return lnr_out_of_memory();
    }
    packing job = {lnr_cpu_of(preparation->backend)->ukernels, lnr_conv_matrices(filters, 1), made};
    lnr_matrices one_point = job.source;
    one_point.taps = 1;
    made->size = choose_size(preparation->node, filters);
    made->panels = lnr_panels_of(job.ukernels, &one_point);
    made->points = LNR_ARENA_NEW(preparation->arena, float,
                                 (size_t)(points_of(made->size) * made->panels.size));
    if (!made->points) {
        return lnr_out_of_memory();
    }
    lnr_parallel_ranges(preparation->threads, made->panels.count, transform_panels, &job);
    preparation->prepared = made;
    preparation->absorbed = 1U << 1;
    return NULL;
}

// Running -----------------------------------------------------------------------------------------

// An odd number of cache lines, so that the points of one tile fall in different sets of the cache.
static int64_t point_stride(int64_t floats) {
    return (lnr_ceil_div(floats, LINE) | 1) * LINE;
}

static lnr_status *resize(lnr_call *call) {
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    const weights *w = call->prepared;
    plan *p = call->plan;
    *p = (plan){lnr_image_window_of(call), lnr_epilogue_of(call->node)};
    p->tiles_down = lnr_ceil_div(p->window.down.output, w->size);
    p->tiles_across = lnr_ceil_div(p->window.across.output, w->size);
    p->tiles = p->window.batch * p->tiles_down * p->tiles_across;
    int points = points_of(w->size);
    lnr_call_spread_over(call, w->panels.size, (double)p->tiles * points / 2);

    // A block's points should stay in the cache, unless that leaves too few rows for the weights.
    int64_t tile_bytes =
        points * (p->window.channels + p->window.output_channels) * (int64_t)sizeof(float);
    p->blocks = lnr_ceil_div(p->tiles, lnr_max(cpu->cache_size / 2 / tile_bytes, FEWEST_TILES));
    p->shared = p->blocks < 2 * (int64_t)call->threads;
    if (!p->shared) {
        p->blocks = lnr_min(lnr_round_up(p->blocks, call->threads), p->tiles);
    }
    int64_t most = lnr_ceil_div(p->tiles, p->blocks);
    p->input_stride = point_stride(most * p->window.channels);
    p->output_stride = point_stride(most * p->window.output_channels);
    p->block_scratch = points * (p->input_stride + p->output_stride);
    lnr_call_reserve(call, p->block_scratch * (p->shared ? 1 : call->threads));
    call->algorithm = w->size == 2 ? "conv winograd 2x2" : "conv winograd 4x4";
    return NULL;
}

typedef struct block {
    const lnr_call *call;
    int64_t first_tile;
    float *inputs, *outputs; // As [point][tile][channel].
    lnr_product product;
} block;

// Where a tile's window lies on an image, which it may overhang.
typedef struct place {
    lnr_winograd_tile tile;
    int64_t offset; // Of its first pixel inside the image.
} place;

static place place_of(const block *b, int64_t index, bool on_input) {
    const plan *p = b->call->plan;
    const lnr_window_axis *down = &p->window.down, *across = &p->window.across;
    int size = ((const weights *)b->call->prepared)->size, side = on_input ? size + 2 : size;
    int64_t height = on_input ? down->input : down->output;
    int64_t width = on_input ? across->input : across->output;
    int64_t channels = on_input ? p->window.channels : p->window.output_channels;

    int64_t line = (b->first_tile + index) / p->tiles_across, image = line / p->tiles_down;
    int64_t y = line % p->tiles_down * size - (on_input ? down->pad_begin : 0);
    int64_t x =
        (b->first_tile + index) % p->tiles_across * size - (on_input ? across->pad_begin : 0);
    place at = {{size, (int)lnr_clamp(-y, 0, side), (int)lnr_clamp(height - y, 0, side),
                 (int)lnr_clamp(-x, 0, side), (int)lnr_clamp(width - x, 0, side), channels,
                 width * channels, on_input ? p->input_stride : p->output_stride}};
    if (at.tile.top < at.tile.bottom && at.tile.left < at.tile.right) {
        at.offset = ((image * height + y + at.tile.top) * width + x + at.tile.left) * channels;
    }
    return at;
}

static void transform_inputs(const void *job, int64_t begin, int64_t end) {
    const block *b = job;
    for (int64_t index = begin; index < end; index++) {
        place at = place_of(b, index, true);
        lnr_ukernels_of(b->call)->winograd_input(&at.tile, lnr_call_floats(b->call, 0) + at.offset,
                                                 b->inputs + index * at.tile.channels);
    }
}

static void multiply(const void *job, int64_t index, int worker) {
    (void)worker;
    const block *b = job;
    const plan *p = b->call->plan;
    const weights *w = b->call->prepared;
    int64_t tasks = lnr_product_tasks(&b->product), point = index / tasks;
    lnr_operands operands = {b->inputs + point * p->input_stride,
                             w->points + point * w->panels.matrix_size,
                             b->outputs + point * p->output_stride};
    lnr_product_run(lnr_cpu_of(b->call->backend), &b->product, &operands, index % tasks);
}

static void transform_outputs(const void *job, int64_t begin, int64_t end) {
    const block *b = job;
    const plan *p = b->call->plan;
    const lnr_ukernels *ukernels = lnr_ukernels_of(b->call);
    const float *residual = lnr_call_floats(b->call, LNR_RESIDUAL_INPUT);
    for (int64_t index = begin; index < end; index++) {
        place at = place_of(b, index, false);
        float *y = (float *)b->call->outputs[0]->data + at.offset;
        lnr_finish finish =
            lnr_epilogue_finish(&p->epilogue, lnr_call_floats(b->call, LNR_BIAS_INPUT),
                                lnr_floats_at(residual, at.offset));
        ukernels->winograd_output(&at.tile, b->outputs + index * at.tile.channels, y, &finish);
        lnr_epilogue_activate(ukernels, &p->epilogue, y, at.tile.bottom,
                              at.tile.right * at.tile.channels, at.tile.row_stride);
    }
}

static void run_block(const void *job, int64_t index, int worker) {
    const lnr_call *call = job;
    const plan *p = call->plan;
    const weights *w = call->prepared;
    int threads = p->shared ? call->threads : 1, points = points_of(w->size);
    int64_t each = p->tiles / p->blocks, extra = p->tiles % p->blocks,
            tiles = each + (index < extra);

    block b = {call, index * each + lnr_min(index, extra),
               (float *)call->scratch + worker * p->block_scratch};
    b.outputs = b.inputs + points * p->input_stride;
    b.product = (lnr_product){
        .rows = {.rank = 1, .shape = {tiles}, .strides = {p->window.channels}},
        .columns = p->window.output_channels,
        .run = p->window.channels,
        .b_stride = w->panels.width,
        .panel_stride = w->panels.panel_size,
        .c_stride = p->window.output_channels,
        .epilogue = LNR_NO_EPILOGUE,
    };
    lnr_product_split(lnr_cpu_of(call->backend), &b.product, points, threads);

    lnr_parallel_ranges(threads, tiles, transform_inputs, &b);
    lnr_parallel_for(threads, points * lnr_product_tasks(&b.product), multiply, &b);
    lnr_parallel_ranges(threads, tiles, transform_outputs, &b);
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    lnr_parallel_for(p->shared ? 1 : call->threads, p->blocks, run_block, call);
    return NULL;
}

const lnr_kernel lnr_cpu_winograd_kernels[] = {
    {"lanner.Conv", LNR_FLOAT32_ONLY, run, .accepts = accepts, .prepare = prepare, .resize = resize,
     .plan_size = sizeof(plan)},
    {0},
};
