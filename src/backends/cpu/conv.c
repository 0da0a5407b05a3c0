// Convolution as a matrix product: a row for each output pixel, whose depth is the window's taps
// read from the image in place. An image that needs padding, or has other strides, is copied first.

#include "backends/cpu/conv.h"

#include "backends/cpu/image.h"
#include "backends/cpu/move.h"
#include "backends/cpu/product.h"

typedef struct plan {
    lnr_image_window window;
    lnr_product product; // For one group.
    lnr_matrices weights;
    int64_t groups;
    lnr_view padded;              // As [batch, planes, rows, columns, channels].
    int64_t staged_at, packed_at; // In the scratch. The first is -1 if the image is read in place.
} plan;

_Static_assert(sizeof(plan) <= LNR_CONV_PLAN_SIZE, "the plan has outgrown LNR_CONV_PLAN_SIZE");

static lnr_status *prepare(lnr_preparation *preparation) {
    const lnr_tensor *weights = lnr_node_input(preparation->node, 1)->constant;
    if (!weights) {
        return NULL;
    }
    lnr_matrices groups =
        lnr_conv_matrices(&weights->view, lnr_node_int(preparation->node, "group"));
    return lnr_pack_weights(preparation, &groups);
}

static int64_t padded_size(const lnr_window_axis *axis) {
    return axis->pad_begin + axis->input + axis->pad_end;
}

// A stride matters only where there is a second step to take, and may be huge where there is none.
static int64_t stride_for(int64_t count, int64_t step, int64_t unit) {
    return count > 1 ? step * unit : 0;
}

static void plan_product(lnr_call *call, plan *p) {
    lnr_panels panels = lnr_panels_of(lnr_ukernels_of(call), &p->weights);
    p->product = (lnr_product){
        .rows = {.rank = 4, .shape = {p->window.batch}, .strides = {p->padded.strides[0]}},
        .columns = p->weights.columns,
        .run = p->weights.depth,
        .b_stride = panels.width,
        .panel_stride = panels.panel_size,
        .c_stride = p->window.output_channels,
        .epilogue = lnr_epilogue_of(call->node),
    };
    const lnr_window_axis *axes[] = {&p->window.deep, &p->window.down, &p->window.across};
    for (int i = 0; i < 3; i++) {
        int64_t unit = p->padded.strides[1 + i];
        p->product.rows.shape[1 + i] = axes[i]->output;
        p->product.rows.strides[1 + i] = stride_for(axes[i]->output, axes[i]->stride, unit);
        p->product.taps[2 - i] = axes[i]->kernel;
        p->product.tap_strides[2 - i] = stride_for(axes[i]->kernel, axes[i]->dilation, unit);
    }
    // Where the taps along a row lie back to back, they are one long run.
    if (p->product.tap_strides[0] == p->product.run) {
        p->product.run *= p->product.taps[0];
        p->product.taps[0] = 1;
    }
    p->packed_at = call->prepared ? 0 : lnr_call_reserve(call, panels.size);
}

static lnr_status *resize(lnr_call *call) {
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    plan *p = call->plan;
    p->window = lnr_image_window_of(call);
    p->groups = lnr_node_int(call->node, "group");
    p->weights = lnr_conv_matrices(call->inputs[1], p->groups);
    p->padded =
        (lnr_view){NULL,
                   LNR_FLOAT32,
                   5,
                   {p->window.batch, padded_size(&p->window.deep), padded_size(&p->window.down),
                    padded_size(&p->window.across), p->window.channels}};
    if (!lnr_view_fits(&p->padded)) {
        return lnr_fail(LNR_OUT_OF_MEMORY, "the padded input, of shape %s, is too large",
                        lnr_view_phrase(&p->padded).text);
    }
    lnr_view_make_dense(&p->padded);
    bool in_place = lnr_view_count(&p->padded) == lnr_view_count(call->inputs[0]) &&
                    lnr_view_is_dense(call->inputs[0]);
    p->staged_at = in_place ? -1 : lnr_call_reserve(call, lnr_view_count(&p->padded));

    plan_product(call, p);
    lnr_call_spread(call, (double)p->groups * lnr_product_cycles(cpu, &p->product));
    lnr_product_split(cpu, &p->product, p->groups, call->threads);
    call->algorithm = p->weights.taps == 1 ? "conv 1x1" : "conv direct";
    return NULL;
}

static void clear(float *floats, int64_t count) {
    memset(floats, 0, (size_t)count * sizeof *floats);
}

// Clears the padding of one axis in a block of the padded image, and gives what lies within it.
static float *clear_ends(const lnr_window_axis *axis, int64_t unit, float *block) {
    clear(block, axis->pad_begin * unit);
    clear(block + (axis->pad_begin + axis->input) * unit, axis->pad_end * unit);
    return block + axis->pad_begin * unit;
}

static void clear_border(const plan *p, float *image) {
    const int64_t *strides = p->padded.strides;
    float *planes = clear_ends(&p->window.deep, strides[1], image);
    for (int64_t plane = 0; plane < p->window.deep.input; plane++) {
        float *rows = clear_ends(&p->window.down, strides[2], planes + plane * strides[1]);
        for (int64_t row = 0; row < p->window.down.input; row++) {
            clear_ends(&p->window.across, strides[3], rows + row * strides[2]);
        }
    }
}

static const float *stage(const lnr_call *call, const plan *p) {
    float *staged = (float *)call->scratch + p->staged_at;
    const int64_t *strides = p->padded.strides;
    for (int64_t image = 0; image < p->window.batch; image++) {
        clear_border(p, staged + image * strides[0]);
    }
    lnr_view inside = *call->inputs[0];
    inside.data = staged + p->window.deep.pad_begin * strides[1] +
                  p->window.down.pad_begin * strides[2] + p->window.across.pad_begin * strides[3];
    for (int axis = 0; axis < inside.rank; axis++) {
        inside.strides[axis] = strides[axis ? axis + p->padded.rank - inside.rank : 0];
    }
    lnr_cpu_copy(call, &inside, call->inputs[0]);
    return staged;
}

typedef struct job {
    const lnr_cpu *cpu;
    const plan *plan;
    lnr_operands first;
    int64_t matrix_size;
} job;

static void run_task(const void *context, int64_t index, int worker) {
    (void)worker;
    const job *j = context;
    const plan *p = j->plan;
    int64_t tasks = lnr_product_tasks(&p->product), group = index / tasks;
    int64_t column = group * p->weights.columns;
    lnr_operands operands = {j->first.a + group * p->weights.depth,
                             j->first.b + group * j->matrix_size, j->first.c + column,
                             lnr_floats_at(j->first.bias, column),
                             lnr_floats_at(j->first.residual, column)};
    lnr_product_run(j->cpu, &p->product, &operands, index % tasks);
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    job j = {lnr_cpu_of(call->backend),
             p,
             {p->staged_at < 0 ? lnr_call_floats(call, 0) : stage(call, p),
              lnr_packed_weights(call, &p->weights, p->packed_at), call->outputs[0]->data,
              lnr_call_floats(call, LNR_BIAS_INPUT), lnr_call_floats(call, LNR_RESIDUAL_INPUT)},
             lnr_panels_of(lnr_ukernels_of(call), &p->weights).matrix_size};
    lnr_parallel_for(call->threads, p->groups * lnr_product_tasks(&p->product), run_task, &j);
    return NULL;
}

const lnr_kernel lnr_cpu_conv_kernels[] = {
    {"lanner.Conv", LNR_FLOAT32_ONLY, run, .accepts = lnr_conv_has_known_weights,
     .prepare = prepare, .resize = resize, .plan_size = sizeof(plan), .strides = {LNR_ANY_STRIDES}},
    {0},
};
