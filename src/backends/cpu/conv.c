// Convolution as a matrix product of each group's weights with the patches of the image.

#include "backends/cpu/conv.h"

#include "backends/cpu/patches.h"

typedef struct plan {
    lnr_patches patches;
    lnr_product product; // For one group.
    lnr_matrices weights;
    int64_t groups;
    int64_t packed_at; // In the scratch.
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

static lnr_status *resize(lnr_call *call) {
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    plan *p = call->plan;
    LNR_TRY(lnr_patches_plan(call, false, &p->patches));
    p->groups = lnr_node_int(call->node, "group");
    p->weights = lnr_conv_matrices(call->inputs[1], p->groups);
    lnr_panels panels = lnr_panels_of(cpu->ukernels, &p->weights);
    p->product = (lnr_product){
        .columns = p->weights.columns,
        .b_stride = panels.width,
        .panel_stride = panels.panel_size,
        .c_stride = p->patches.window.output_channels,
        .packing = panels.packing,
        .epilogue = lnr_epilogue_of(call->node),
    };
    lnr_patches_describe(call, &p->patches, &p->product);
    p->packed_at = call->prepared ? 0 : lnr_call_reserve(call, panels.size);
    lnr_call_spread(call, (double)p->groups * lnr_product_cycles(cpu, &p->product));
    lnr_product_split(cpu, &p->product, p->groups, call->threads);
    call->algorithm = p->weights.taps == 1 ? "conv 1x1" : "conv direct";
    return NULL;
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
             {lnr_patches_stage(call, &p->patches, 0),
              lnr_packed_weights(call, &p->weights, p->packed_at), call->outputs[0]->data,
              lnr_call_floats(call, LNR_BIAS_INPUT), lnr_call_floats(call, LNR_RESIDUAL_INPUT)},
             lnr_panels_of(lnr_ukernels_of(call), &p->weights).matrix_size};
    lnr_parallel_for(call->threads, p->groups * lnr_product_tasks(&p->product), run_task, &j);
    return NULL;
}

const lnr_kernel lnr_cpu_conv_kernels[] = {
    {"lanner.Conv", LNR_FLOAT32_ONLY, run, .accepts = lnr_conv_has_known_weights,
     .prepare = prepare, .resize = resize, .flushes = true, .plan_size = sizeof(plan),
     .strides = {LNR_ANY_STRIDES}},
    {0},
};
