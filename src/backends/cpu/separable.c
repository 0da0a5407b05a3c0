// A depthwise convolution with the pointwise ones around it. Where the tensors between them would
// outgrow the cache, each thread takes a band of rows through all the layers, one row at a time,
// and keeps only the expanded rows under the window. Otherwise the layers run one after another.
// The sums are the same either way.

#include "ops/separable.h"
#include "backends/cpu/depthwise.h"
#include "backends/cpu/product.h"

enum {
    NARROWEST = 24,    // The pixels in a row that are worth a pass over the weights.
    ROWS_PER_HALO = 6, // A band expands this many rows for each that the band before it did too.
    FEWEST_ROWS = 3,   // For each thread, so that a row more or less matters little.
};

typedef struct packed {
    const float *expansion, *depthwise, *projection;
} packed;

typedef struct plan {
    lnr_image_window window; // Of the depthwise layer, like the epilogue.
    lnr_epilogue epilogue;
    lnr_product expansion, projection; // For a row if there are bands, and otherwise for all.
    int64_t bands;
    int64_t expanded_at, filtered_at, worker_size; // In the scratch, where each worker has its own.
} plan;

static lnr_status *pack_layer(lnr_preparation *preparation, lnr_pointwise layer,
                              const float **panels) {
    const lnr_value *weights = lnr_node_input(preparation->node, (int)layer);
    if (weights) {
        lnr_matrices matrix = lnr_conv_matrices(&weights->constant->view, 1);
        lnr_preparation own = *preparation;
        LNR_TRY(lnr_pack_weights(&own, &matrix));
        *panels = own.prepared;
        preparation->absorbed |= 1U << layer;
    }
    return NULL;
}

static lnr_status *prepare(lnr_preparation *preparation) {
    packed *weights = LNR_ARENA_NEW(preparation->arena, packed, 1);
    if (!weights) {
        return lnr_out_of_memory();
    }
    LNR_TRY(lnr_depthwise_prepare(preparation));
    *weights = (packed){.depthwise = preparation->prepared};
    preparation->prepared = weights;
    LNR_TRY(pack_layer(preparation, LNR_EXPANSION, &weights->expansion));
    return pack_layer(preparation, LNR_PROJECTION, &weights->projection);
}

// A layer that is absent, or has nothing to do, has no columns.
static lnr_product product_of(const lnr_call *call, lnr_pointwise layer, int64_t pixels) {
    if (!call->inputs[layer] || pixels == 0) {
        return (lnr_product){0};
    }
    lnr_matrices weights = lnr_conv_matrices(call->inputs[layer], 1);
    lnr_panels panels = lnr_panels_of(lnr_ukernels_of(call), &weights);
    return (lnr_product){
        .rows = {.rank = 1, .shape = {pixels}, .strides = {weights.depth}},
        .columns = weights.columns,
        .run = weights.depth,
        .b_stride = panels.width,
        .panel_stride = panels.panel_size,
        .c_stride = weights.columns,
        .epilogue = lnr_epilogue_with(lnr_pointwise_activation(call->node, layer)),
    };
}

// The floats between the layers, for this many pixels of the input and of the output.
static int64_t hidden_size(const plan *p, int64_t inputs, int64_t outputs) {
    return inputs * p->expansion.columns + outputs * p->projection.run;
}

// Gives 0 if the layers are better run apart.
static int64_t count_bands(const lnr_call *call, const plan *p) {
    const lnr_window_axis *down = &p->window.down, *across = &p->window.across;
    int64_t cache = lnr_cpu_of(call->backend)->cache_size / (int64_t)sizeof(float);
    int64_t rows = p->window.batch * down->output, threads = call->threads;
    int64_t weights = hidden_size(p, p->expansion.run, p->projection.columns);
    int64_t whole = hidden_size(p, p->expansion.rows.shape[0], p->projection.rows.shape[0]);
    if (down->dilation > 1 || lnr_min(across->input, across->output) < NARROWEST ||
        whole < cache / 2 || down->kernel > down->input ||
        weights + hidden_size(p, down->kernel * across->input, across->output) > cache) {
        return 0;
    }
    int64_t halo = p->expansion.columns ? down->kernel - down->stride : 0;
    int64_t shortest = lnr_max(lnr_ceil_div(halo * ROWS_PER_HALO, down->stride), FEWEST_ROWS);
    int64_t each = lnr_min(rows / shortest / threads, LNR_TASKS_PER_THREAD);
    return threads == 1 ? 1 : threads * (halo > 0 && each > 1 ? each / 2 : each);
}

static lnr_status *resize(lnr_call *call) {
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    plan *p = call->plan;
    *p = (plan){lnr_image_window_of(call), lnr_epilogue_of(call->node)};
    lnr_image_window *window = &p->window;
    window->channels = window->output_channels = call->inputs[1]->shape[0];
    int64_t inputs = lnr_view_span(call->inputs[0], 0, 3), outputs = lnr_image_pixels(window);
    if (lnr_saturating_mul(lnr_max(inputs, outputs), window->channels) > LNR_MAX_TENSOR_BYTES) {
        return lnr_out_of_memory();
    }
    p->expansion = product_of(call, LNR_EXPANSION, inputs);
    p->projection = product_of(call, LNR_PROJECTION, outputs);
    double products = (double)outputs * (double)window->channels * (double)lnr_image_taps(window);
    lnr_call_spread(call, products / cpu->ukernels->lanes + lnr_product_cycles(cpu, &p->expansion) +
                              lnr_product_cycles(cpu, &p->projection));

    p->bands = count_bands(call, p);
    if (p->bands) {
        p->expansion.rows.shape[0] = window->across.input;
        p->projection.rows.shape[0] = outputs = window->across.output;
        inputs = window->down.kernel * window->across.input;
        call->algorithm = "conv separable bands";
    }
    lnr_product *products_of_layers[] = {&p->expansion, &p->projection};
    for (int i = 0; i < 2; i++) {
        if (products_of_layers[i]->columns) {
            lnr_product_split(cpu, products_of_layers[i], 1, p->bands ? 1 : call->threads);
        }
    }
    p->expanded_at = lnr_call_reserve(call, hidden_size(p, inputs, 0));
    p->filtered_at = lnr_call_reserve(call, hidden_size(p, 0, outputs));
    p->worker_size = call->scratch_size / (int64_t)sizeof(float);
    call->scratch_size *= p->bands ? call->threads : 1;
    return NULL;
}

typedef struct multiplication {
    const lnr_cpu *cpu;
    const lnr_product *product;
    lnr_operands operands;
} multiplication;

static void multiply_part(const void *job, int64_t index, int worker) {
    (void)worker;
    const multiplication *all = job;
    lnr_product_run(all->cpu, all->product, &all->operands, index);
}

static void multiply(const lnr_call *call, const lnr_product *product, lnr_operands operands) {
    const plan *p = call->plan;
    multiplication all = {lnr_cpu_of(call->backend), product, operands};
    lnr_parallel_for(p->bands ? 1 : call->threads, lnr_product_tasks(product), multiply_part, &all);
}

// From this pixel of the input on.
static void expand(const lnr_call *call, int64_t pixel, float *expanded) {
    const plan *p = call->plan;
    const packed *weights = call->prepared;
    multiply(call, &p->expansion,
             (lnr_operands){lnr_call_floats(call, 0) + pixel * p->expansion.run, weights->expansion,
                            expanded, lnr_call_floats(call, LNR_EXPANSION + 1)});
}

// To this pixel of the output and on.
static void project(const lnr_call *call, const float *filtered, int64_t pixel) {
    const plan *p = call->plan;
    const packed *weights = call->prepared;
    int64_t offset = pixel * p->projection.columns;
    multiply(call, &p->projection,
             (lnr_operands){filtered, weights->projection, (float *)call->outputs[0]->data + offset,
                            lnr_call_floats(call, LNR_PROJECTION + 1),
                            lnr_floats_at(lnr_call_floats(call, LNR_RESIDUAL_INPUT), offset)});
}

static lnr_depthwise depthwise_of(const lnr_call *call, float *scratch) {
    const plan *p = call->plan;
    const packed *weights = call->prepared;
    return (lnr_depthwise){
        .ukernels = lnr_ukernels_of(call),
        .window = &p->window,
        .epilogue = &p->epilogue,
        .weights = weights->depthwise,
        .bias = lnr_call_floats(call, LNR_BIAS_INPUT),
        .x = weights->expansion ? scratch + p->expanded_at : lnr_call_floats(call, 0),
        .y = weights->projection ? scratch + p->filtered_at : call->outputs[0]->data,
    };
}

// Points a sweep at a ring that has the rows from `first` on. It has those below `*next` already.
static void fill_ring(const lnr_call *call, float *ring, int64_t first, int64_t *next,
                      lnr_sweep *sweep) {
    const plan *p = call->plan;
    int64_t slots = p->window.down.kernel, line = sweep->width * sweep->channels;
    for (*next = lnr_max(*next, first); *next < first + sweep->rows; ++*next) {
        expand(call, *next * sweep->width, ring + *next % slots * line);
    }
    sweep->x = ring + first % slots * line;
    sweep->wrapped_row = slots - first % slots;
    sweep->ring_size = slots * line;
}

// Rows are counted through the whole batch.
static void run_band(const void *job, int64_t band, int worker) {
    const lnr_call *call = job;
    const plan *p = call->plan;
    const lnr_image_window *window = &p->window;
    float *scratch = (float *)call->scratch + worker * p->worker_size;
    const lnr_depthwise layer = depthwise_of(call, scratch);
    const int64_t height = window->down.output, width = window->across.output;
    const int64_t rows = window->batch * height, end = rows * (band + 1) / p->bands;
    for (int64_t row = rows * band / p->bands, next = 0; row < end; row++) {
        lnr_stretch stretch = {row / height, .row = row % height, .length = width};
        lnr_image_sweeps sweeps = lnr_image_sweeps_for(window, &stretch);
        if (p->expansion.columns) {
            fill_ring(call, scratch + p->expanded_at, sweeps.input_row, &next, &sweeps.first);
        } else {
            sweeps.first.x = layer.x + sweeps.input_row * window->across.input * window->channels;
        }
        sweeps.first.y = layer.y + (p->projection.columns ? 0 : row * width * window->channels);
        lnr_depthwise_sweep(&layer, &sweeps, 0);
        if (p->projection.columns) {
            project(call, layer.y, row * width);
        }
    }
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    if (p->bands) {
        lnr_parallel_for(call->threads, p->bands, run_band, call);
        return NULL;
    }
    lnr_depthwise layer = depthwise_of(call, call->scratch);
    if (p->expansion.columns) {
        expand(call, 0, (float *)call->scratch + p->expanded_at);
    }
    lnr_depthwise_run(&layer, call->threads);
    if (p->projection.columns) {
        project(call, layer.y, 0);
    }
    return NULL;
}

const lnr_kernel lnr_cpu_separable_kernels[] = {
    {"lanner.SeparableConv", LNR_FLOAT32_ONLY, run, .name = "conv separable", .prepare = prepare,
     .resize = resize, .flushes = true, .plan_size = sizeof(plan)},
    {0},
};
