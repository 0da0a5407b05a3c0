// Convolutions, plain and transposed. They work with the channels last, and are matrix products
// unless their groups are small:
//
// - A plain one multiplies what its window sees by the weights, with no copy of the image.
// - A transposed one multiplies each input pixel by the weights of every tap, so no zero is ever
//   multiplied. Each output pixel then adds up the terms that land on it.

#include "backends/gpu/conv.h"

#include <inttypes.h>

#include "backends/gpu/divisor.h"
#include "base/memory.h"
#include "ops/window.h"

// A group with no more weights than this for each tap would leave most of a tile empty.
enum { SMALL_GROUP = 64 };

typedef struct filters {
    bool transposed, direct;
    int64_t groups, inputs, outputs, taps; // The channels are those of one group.
} filters;

static filters filters_of(const lnr_task *task) {
    const lnr_operand *w = task->inputs[1];
    filters f = {lnr_window_is_transposed(task->node), .groups = lnr_node_int(task->node, "group")};
    f.inputs = f.transposed ? w->shape[0] / f.groups : w->shape[1];
    f.outputs = f.transposed ? w->shape[1] : w->shape[0] / f.groups;
    f.taps = 1;
    for (int axis = 2; axis < w->rank; axis++) {
        f.taps *= w->shape[axis];
    }
    f.direct = f.groups > 1 && (f.inputs == 1 || f.inputs * f.outputs <= SMALL_GROUP);
    return f;
}

const char *lnr_gpu_conv_refuse(const lnr_task *task) {
    int rank = task->outputs[0]->rank;
    if (rank < 0 || rank > 2 + CONV_AXES) {
        return "it is not known to have at most 3 spatial axes";
    }
    return lnr_gpu_refuse_unreal(task);
}

// Layouts -----------------------------------------------------------------------------------------

// Each change of layout transposes a batch of matrices.
typedef struct matrices {
    int64_t count, rows, columns;
} matrices;

static matrices to_channels_last(const lnr_task *task, const filters *f) {
    return (matrices){task->inputs[1]->shape[0], task->inputs[1]->shape[1], f->taps};
}

static matrices to_outputs_last(const filters *f) {
    return (matrices){1, f->groups * f->outputs, f->inputs * f->taps};
}

static bool needs_outputs_last(const filters *f) {
    return f->direct && !f->transposed;
}

static lnr_status *store_weights(const lnr_task *task, matrices m, lnr_memory *memory) {
    const lnr_operand *w = task->inputs[1];
    lnr_view from = {(void *)w->host, w->dtype, 3, {m.count, m.rows, m.columns}};
    lnr_view_make_dense(&from);
    int64_t size = lnr_view_bytes(&from);
    if (size == 0) {
        return NULL;
    }
    if (m.rows == 1 || m.columns == 1) {
        return task->engine->store(task, w->host, size, memory);
    }
    from = lnr_view_move_axis(&from, 1, 2);
    lnr_view to = from;
    lnr_view_make_dense(&to);
    to.data = lnr_block_allocate((size_t)size);
    if (!to.data) {
        return lnr_out_of_memory();
    }
    lnr_view_copy(&to, &from);
    lnr_status *status = task->engine->store(task, to.data, size, memory);
    lnr_block_free(to.data, (size_t)size);
    return status;
}

lnr_status *lnr_gpu_conv_prepare(lnr_task *task) {
    if (!task->inputs[1]->is_constant) {
        return NULL;
    }
    lnr_gpu_conv_weights *weights = task->prepared = lnr_allocate_zeroed(1, sizeof *weights);
    if (!weights) {
        return lnr_out_of_memory();
    }
    task->absorbed = 1u << 1;
    filters f = filters_of(task);
    LNR_TRY(store_weights(task, to_channels_last(task, &f), &weights->channels_last));
    return needs_outputs_last(&f) ? store_weights(task, to_outputs_last(&f), &weights->outputs_last)
                                  : NULL;
}

void lnr_gpu_conv_release(void *prepared) {
    lnr_free(prepared);
}

static lnr_status *plan_arrangement(lnr_task *task, lnr_gpu_arrangement *arrangement, matrices m) {
    if (m.count == 0 || m.rows <= 1 || m.columns <= 1) {
        return NULL;
    }
    lnr_dtype dtype = task->outputs[0]->dtype;
    arrangement->sizes = (arrange_sizes){(int)m.rows, (int)m.columns};
    arrangement->at = lnr_gpu_reserve(task, m.count * m.rows * m.columns * lnr_dtype_size(dtype));
    int64_t squares = lnr_ceil_div(m.rows, ARRANGE_SIDE) * lnr_ceil_div(m.columns, ARRANGE_SIDE);
    return lnr_gpu_plan(task, &arrangement->launch, "conv_arrange", lnr_gpu_real(dtype), "arrange",
                        m.count * squares, ARRANGE_GROUP);
}

// Where the convolution has an operand.
static lnr_memory arranged(const lnr_task *task, const lnr_gpu_arrangement *arrangement,
                           const lnr_operand *operand) {
    return arrangement->launch.groups ? lnr_gpu_scratch_at(task, arrangement->at) : operand->memory;
}

static lnr_status *arrange(const lnr_task *task, const lnr_gpu_arrangement *arrangement,
                           lnr_memory from, lnr_memory to) {
    return LNR_GPU_LAUNCH(task, &arrangement->launch, &arrangement->sizes, from, to);
}

// Planning ----------------------------------------------------------------------------------------

typedef struct convolution {
    filters filters;
    conv_window window;
    int64_t images, input_pixels, output_pixels; // The pixels are those of one image.
    bool is_pointwise;                           // The image is the matrix as it lies.
} convolution;

static lnr_status *describe(const lnr_task *task, convolution *conv) {
    lnr_view x = lnr_operand_view(task->inputs[0]), w = lnr_operand_view(task->inputs[1]);
    lnr_view y = lnr_operand_view(task->outputs[0]);
    lnr_window window = lnr_window_of(task->node, &x, &w, &y);
    filters f = filters_of(task);
    *conv = (convolution){f, .images = x.shape[0], 1, 1, true};
    conv->window.channels = (int)(f.groups * f.inputs);
    conv->window.inputs = lnr_gpu_divisor(f.inputs);
    conv->window.outputs = lnr_gpu_divisor(f.outputs);
    for (int i = 0; i < CONV_AXES; i++) {
        int own = i - (CONV_AXES - window.rank);
        lnr_window_axis a = own >= 0 ? window.axes[own] : (lnr_window_axis){1, 1, 1, 1, 1};
        if (f.transposed && (a.pad_begin < -LNR_MAX_WINDOW || a.pad_begin > INT32_MAX - a.output)) {
            return lnr_fail(LNR_UNSUPPORTED,
                            "the padding comes to %" PRId64 ", but a GPU counts in 32 bits",
                            a.pad_begin);
        }
        conv->window.axes[i] = (conv_axis){(int)a.input,
                                           (int)a.dilation,
                                           (int)a.pad_begin,
                                           lnr_gpu_divisor(a.output),
                                           lnr_gpu_divisor(a.kernel),
                                           lnr_gpu_divisor(a.stride)};
        conv->input_pixels *= a.input;
        conv->output_pixels *= a.output;
        conv->is_pointwise &=
            a.kernel == 1 && a.stride == 1 && a.pad_begin == 0 && a.input == a.output;
    }
    return NULL;
}

lnr_gpu_product lnr_gpu_conv_layer(const lnr_task *task) {
    filters f = filters_of(task);
    int64_t channels = f.groups * f.outputs;
    return lnr_gpu_layer_of(task, lnr_operand_count(task->outputs[0]) / channels, channels);
}

// Makes the layer a batch of one product for each group.
static void divide_into_groups(lnr_gpu_product *p, const filters *f, int64_t depth) {
    p->batch_axes = f->groups > 1;
    p->batches = p->batch_shape[0] = f->groups;
    p->depth = depth;
    p->columns /= f->groups;
    p->a = (lnr_gpu_matrices){f->groups * f->inputs, 1, {f->inputs}};
    p->b.batch_strides[0] = depth * p->columns;
    p->bias.batch_strides[0] = p->y.batch_strides[0] = p->columns;
}

static lnr_status *plan_product(lnr_task *task, lnr_gpu_conv_plan *plan, const convolution *conv) {
    const filters *f = &conv->filters;
    lnr_gpu_product p = lnr_gpu_conv_layer(task);
    divide_into_groups(&p, f, f->taps * f->inputs);
    p.b.row_stride = 1;
    p.b.column_stride = p.depth;
    return lnr_gpu_plan_product(task, &plan->product, &p,
                                conv->is_pointwise ? NULL : &conv->window);
}

// Without its terms, a transposed convolution multiplies as it goes.
static lnr_status *plan_terms(lnr_task *task, lnr_gpu_conv_plan *plan, const convolution *conv) {
    const filters *f = &conv->filters;
    int64_t rows = conv->images * conv->input_pixels;
    int64_t columns = lnr_saturating_mul(f->groups * f->outputs, f->taps);
    int64_t count = lnr_saturating_mul(rows, columns);
    if (f->direct || count == 0 || count > INT32_MAX) {
        return NULL;
    }
    lnr_gpu_product p = lnr_gpu_layer_of(task, rows, columns);
    divide_into_groups(&p, f, f->inputs);
    p.b.row_stride = p.columns;
    p.b.column_stride = 1;
    return lnr_gpu_plan_sums(task, &plan->product, &p);
}

static lnr_status *plan_direct(lnr_task *task, lnr_gpu_conv_plan *plan, const convolution *conv) {
    const filters *f = &conv->filters;
    lnr_gpu_product layer = lnr_gpu_conv_layer(task);
    int64_t quads = lnr_ceil_div(f->transposed ? f->outputs : layer.columns, 4);
    int64_t items = quads * (f->transposed ? layer.rows * f->groups : lnr_ceil_div(layer.rows, 4));
    plan->sizes = (direct_sizes){
        .window = conv->window,
        .epilogue = lnr_gpu_epilogue_of(&layer),
        .pixels = (int)layer.rows,
        .channels = (int)layer.columns,
        .taps = (int)f->taps,
        .groups = lnr_gpu_divisor(f->groups),
        .quads = lnr_gpu_divisor(quads),
        .aligned = f->inputs == 1 && f->outputs == 1 && f->groups % 4 == 0,
    };
    if (f->transposed && f->outputs % 4 != 0) {
        plan->sizes.epilogue.bias.aligned = plan->sizes.epilogue.y.aligned = false;
    }
    return lnr_gpu_plan(task, &plan->direct, "conv_direct", lnr_gpu_real(task->outputs[0]->dtype),
                        f->transposed ? "convolve_transposed" : "convolve",
                        lnr_ceil_div(items, DIRECT_GROUP), DIRECT_GROUP);
}

lnr_status *lnr_gpu_conv_resize(lnr_task *task) {
    lnr_gpu_conv_plan *plan = task->plan;
    convolution conv;
    LNR_TRY(describe(task, &conv));
    const filters *f = &conv.filters;
    if (!task->prepared) {
        matrices w = needs_outputs_last(f) ? to_outputs_last(f) : to_channels_last(task, f);
        LNR_TRY(plan_arrangement(task, &plan->w, w));
    }
    if (lnr_window_channel_axis(task->node, task->outputs[0]->rank) == 1) {
        matrices x = {conv.images, f->groups * f->inputs, conv.input_pixels};
        matrices y = {conv.images, conv.output_pixels, f->groups * f->outputs};
        LNR_TRY(plan_arrangement(task, &plan->x, x));
        LNR_TRY(plan_arrangement(task, &plan->y, y));
    }
    if (!f->transposed && !f->direct) {
        return plan_product(task, plan, &conv);
    }
    task->algorithm = "direct";
    LNR_TRY(f->transposed ? plan_terms(task, plan, &conv) : NULL);
    return plan_direct(task, plan, &conv);
}

// Running -----------------------------------------------------------------------------------------

static lnr_memory input_memory(const lnr_task *task, int index) {
    return lnr_operand_memory(lnr_gpu_input(task, index));
}

static lnr_status *convolve(const lnr_task *task, lnr_memory x, lnr_memory w, lnr_memory y) {
    const lnr_gpu_conv_plan *plan = task->plan;
    const lnr_gpu_product_plan *product = &plan->product;
    LNR_TRY(lnr_gpu_run_product(task, product, x, w, y));
    lnr_memory terms =
        product->has_sums ? lnr_gpu_scratch_at(task, product->sums_at) : (lnr_memory){0};
    return LNR_GPU_LAUNCH(task, &plan->direct, &plan->sizes, x, w,
                          input_memory(task, LNR_BIAS_INPUT),
                          input_memory(task, LNR_RESIDUAL_INPUT), y, terms);
}

lnr_status *lnr_gpu_conv_run(const lnr_task *task) {
    const lnr_gpu_conv_plan *plan = task->plan;
    const lnr_gpu_conv_weights *stored = task->prepared;
    lnr_memory x = arranged(task, &plan->x, task->inputs[0]);
    lnr_memory w = arranged(task, &plan->w, task->inputs[1]);
    lnr_memory y = arranged(task, &plan->y, task->outputs[0]);
    if (stored) {
        w = stored->outputs_last.buffer ? stored->outputs_last : stored->channels_last;
    }
    LNR_TRY(arrange(task, &plan->x, task->inputs[0]->memory, x));
    LNR_TRY(arrange(task, &plan->w, task->inputs[1]->memory, w));
    LNR_TRY(convolve(task, x, w, y));
    return arrange(task, &plan->y, y, task->outputs[0]->memory);
}

#define CONVOLUTION(name)                                                                          \
    name, lnr_gpu_conv_refuse, lnr_gpu_conv_prepare, lnr_gpu_conv_resize, lnr_gpu_conv_run,        \
        .release = lnr_gpu_conv_release, .plan_size = sizeof(lnr_gpu_conv_plan)

const lnr_device_kernel lnr_gpu_conv_kernels[] = {
    {CONVOLUTION("lanner.Conv")},
    {CONVOLUTION("lanner.ConvTranspose")},
    {CONVOLUTION("Conv")},
    {CONVOLUTION("ConvTranspose")},
    {0},
};
