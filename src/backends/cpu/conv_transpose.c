// Transposed convolution. One matrix product gives what each input pixel sends through each tap, so
// no zero is ever multiplied; each stretch of the output then adds up the terms that land on it. A
// depthwise layer needs no product: its terms are weighted as they are added.

#include "backends/cpu/image.h"
#include "backends/cpu/move.h"
#include "backends/cpu/product.h"
#include "base/checked.h"
#include "base/memory.h"

typedef struct filters {
    int64_t groups, inputs, outputs, taps; // The channels are those of one group.
    bool depthwise;
} filters;

typedef struct plan {
    lnr_image_window window;
    lnr_epilogue epilogue;
    filters filters;
    lnr_product product; // For one group and one image.
    lnr_panels panels;
    int64_t terms_at, arranged_at, packed_at; // In the scratch.
} plan;

// Weights -----------------------------------------------------------------------------------------

static filters filters_of(const lnr_node *node, const lnr_view *weights) {
    int64_t groups = lnr_node_int(node, "group"), inputs = weights->shape[0] / groups;
    return (filters){groups, inputs, weights->shape[1], lnr_view_span(weights, 2, weights->rank),
                     inputs == 1 && weights->shape[1] == 1};
}

// Copies the weights to [group][input][tap][output], or if depthwise to [tap][group].
static void arrange(const filters *f, const lnr_view *weights, float *arranged) {
    lnr_view from = {weights->data, LNR_FLOAT32, 3, {f->groups * f->inputs, f->outputs, f->taps}};
    lnr_view_make_dense(&from);
    from = lnr_view_move_axis(&from, 2, f->depthwise ? 0 : 1);
    lnr_view to = from;
    to.data = arranged;
    lnr_view_make_dense(&to);
    lnr_view_copy(&to, &from);
}

static lnr_matrices matrices_of(const filters *f, float *arranged) {
    int64_t columns = f->taps * f->outputs;
    lnr_view starts = {arranged, LNR_FLOAT32, 1, {f->groups}, {f->inputs * columns}};
    return (lnr_matrices){starts, f->inputs, columns, 1, columns, 1};
}

static lnr_status *prepare(lnr_preparation *preparation) {
    const lnr_tensor *weights = lnr_node_input(preparation->node, 1)->constant;
    if (!weights) {
        return NULL;
    }
    filters f = filters_of(preparation->node, &weights->view);
    size_t count = (size_t)lnr_view_count(&weights->view);
    float *arranged = f.depthwise ? LNR_ARENA_NEW(preparation->arena, float, count)
                                  : lnr_allocate_zeroed(count, sizeof *arranged);
    if (!arranged) {
        return lnr_out_of_memory();
    }
    arrange(&f, &weights->view, arranged);
    if (f.depthwise) {
        preparation->prepared = arranged;
        preparation->absorbed = 1U << 1;
        return NULL;
    }
    lnr_matrices groups = matrices_of(&f, arranged);
    lnr_status *status = lnr_pack_weights(preparation, &groups);
    lnr_free(arranged);
    return status;
}

static const float *weights_for_run(const lnr_call *call, const plan *p) {
    if (call->prepared) {
        return call->prepared;
    }
    float *arranged = (float *)call->scratch + p->arranged_at;
    arrange(&p->filters, call->inputs[1], arranged);
    if (p->filters.depthwise) {
        return arranged;
    }
    lnr_matrices groups = matrices_of(&p->filters, arranged);
    float *packed = (float *)call->scratch + p->packed_at;
    lnr_pack(lnr_ukernels_of(call), call->threads, &groups, packed);
    return packed;
}

// Planning ----------------------------------------------------------------------------------------

static void plan_product(lnr_call *call, plan *p) {
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    const lnr_view *x = call->inputs[0];
    lnr_matrices groups = matrices_of(&p->filters, NULL);
    int64_t pixels = lnr_view_span(x, 1, x->rank - 1);
    p->panels = lnr_panels_of(cpu->ukernels, &groups);
    p->product = (lnr_product){
        .rows = {.rank = 1, .shape = {pixels}, .strides = {p->window.channels}},
        .columns = groups.columns,
        .run = groups.depth,
        .b_stride = p->panels.width,
        .panel_stride = p->panels.panel_size,
        .c_stride = p->filters.groups * groups.columns,
        .epilogue = LNR_NO_EPILOGUE,
    };
    p->terms_at = lnr_call_reserve(call, lnr_saturating_mul(pixels, p->product.c_stride));
    p->packed_at = call->prepared ? 0 : lnr_call_reserve(call, p->panels.size);
    lnr_call_spread(call, (double)p->filters.groups * lnr_product_cycles(cpu, &p->product));
    lnr_product_split(cpu, &p->product, p->filters.groups, call->threads);
}

static lnr_status *resize(lnr_call *call) {
    plan *p = call->plan;
    *p = (plan){lnr_image_window_of(call), lnr_epilogue_of(call->node),
                filters_of(call->node, call->inputs[1])};
    p->arranged_at = call->prepared ? 0 : lnr_call_reserve(call, lnr_view_count(call->inputs[1]));
    int64_t count = lnr_view_count(call->inputs[0]);
    if (p->filters.depthwise || count == 0) {
        lnr_call_spread_over(call, count, 2 * (double)p->filters.taps);
    } else {
        plan_product(call, p);
    }
    return NULL;
}

// Running -----------------------------------------------------------------------------------------

// The work on one image.
typedef struct job {
    const lnr_call *call;
    const plan *plan;
    const float *x, *weights, *residual;
    float *terms; // As [pixel][group][tap][output].
    float *y;
} job;

static void multiply(const void *context, int64_t index, int worker) {
    (void)worker;
    const job *j = context;
    const plan *p = j->plan;
    int64_t tasks = lnr_product_tasks(&p->product), group = index / tasks;
    lnr_operands operands = {j->x + group * p->filters.inputs,
                             j->weights + group * p->panels.matrix_size,
                             j->terms + group * p->product.columns};
    lnr_product_run(lnr_cpu_of(j->call->backend), &p->product, &operands, index % tasks);
}

// The input positions that one tap sends to some output positions.
typedef struct senders {
    int64_t first, count;
    int64_t landing; // Of the first, from the first of those output positions.
} senders;

static senders senders_to(const lnr_window_axis *axis, int64_t tap, int64_t begin, int64_t length) {
    int64_t start = begin + axis->pad_begin - tap * axis->dilation;
    int64_t first = lnr_ceil_div(lnr_max(start, 0), axis->stride);
    int64_t end = lnr_min(lnr_ceil_div(lnr_max(start + length, 0), axis->stride), axis->input);
    return (senders){first, end - first, first * axis->stride - start};
}

// Adds what one row of the input sends through the row of the window that starts at `first_tap`.
static void add_row(const job *j, const lnr_stretch *stretch, int64_t row, int64_t first_tap) {
    const lnr_ukernels *ukernels = lnr_ukernels_of(j->call);
    const lnr_window_axis *across = &j->plan->window.across;
    const filters *f = &j->plan->filters;
    int64_t channels = j->plan->window.output_channels, terms = j->plan->product.c_stride;
    for (int64_t k = 0; k < across->kernel; k++) {
        senders from = senders_to(across, k, stretch->column, stretch->length);
        if (from.count <= 0) {
            continue;
        }
        int64_t pixel = row * across->input + from.first, tap = first_tap + k;
        int64_t step = from.count > 1 ? across->stride * channels : 0;
        float *y = j->y + stretch->offset + from.landing * channels;
        if (f->depthwise) {
            ukernels->add_rows(j->x + pixel * channels, channels, j->weights + tap * channels, y,
                               step, from.count, channels);
            continue;
        }
        for (int64_t group = 0; group < f->groups; group++) {
            ukernels->add_rows(j->terms + pixel * terms + (group * f->taps + tap) * f->outputs,
                               terms, NULL, y + group * f->outputs, step, from.count, f->outputs);
        }
    }
}

static void add_terms(const job *j, const lnr_stretch *stretch) {
    const lnr_image_window *window = &j->plan->window;
    for (int64_t deep = 0; deep < window->deep.kernel; deep++) {
        senders plane = senders_to(&window->deep, deep, stretch->plane, 1);
        for (int64_t down = 0; plane.count > 0 && down < window->down.kernel; down++) {
            senders row = senders_to(&window->down, down, stretch->row, 1);
            if (row.count > 0) {
                add_row(j, stretch, plane.first * window->down.input + row.first,
                        (deep * window->down.kernel + down) * window->across.kernel);
            }
        }
    }
}

static void assemble(const void *context, int64_t begin, int64_t end) {
    static const float zero = 0;
    const job *j = context;
    const lnr_ukernels *ukernels = lnr_ukernels_of(j->call);
    const plan *p = j->plan;
    const float *bias = lnr_call_floats(j->call, LNR_BIAS_INPUT);
    for (lnr_stretch stretch; begin < end; begin += stretch.length) {
        stretch = lnr_image_stretch(&p->window, begin, end);
        int64_t count = stretch.length * p->window.output_channels;
        float *y = j->y + stretch.offset;
        lnr_repeat(y, count * (int64_t)sizeof *y, bias ? bias : &zero,
                   (bias ? p->window.output_channels : 1) * (int64_t)sizeof *y);
        add_terms(j, &stretch);
        lnr_epilogue_apply(ukernels, &p->epilogue, lnr_floats_at(j->residual, stretch.offset), y,
                           count);
    }
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    const lnr_view *x = call->inputs[0], *y = call->outputs[0];
    int64_t x_count = lnr_view_span(x, 1, x->rank), y_count = lnr_view_span(y, 1, y->rank);
    job j = {call, p, .weights = x_count ? weights_for_run(call, p) : NULL,
             .terms = (float *)call->scratch + p->terms_at};
    for (int64_t image = 0; image < p->window.batch; image++) {
        j.x = lnr_floats_at(x->data, image * x_count);
        j.y = (float *)y->data + image * y_count;
        j.residual = lnr_floats_at(lnr_call_floats(call, LNR_RESIDUAL_INPUT), image * y_count);
        lnr_parallel_for(call->threads, p->filters.groups * lnr_product_tasks(&p->product),
                         multiply, &j);
        lnr_parallel_ranges(call->threads, y_count / p->window.output_channels, assemble, &j);
    }
    return NULL;
}

const lnr_kernel lnr_cpu_conv_transpose_kernels[] = {
    {"lanner.ConvTranspose", LNR_FLOAT32_ONLY, run, .name = "conv transposed",
     .accepts = lnr_conv_has_known_weights, .prepare = prepare, .resize = resize, .flushes = true,
     .plan_size = sizeof(plan)},
    {0},
};
