// Fits a chain to its operands' shapes, and chooses between interpreting and compiling it.

#include "backends/gpu/chain.h"

_Static_assert(CHAIN_INPUTS == LNR_CHAIN_INPUTS && CHAIN_STEPS == LNR_CHAIN_STEPS &&
                   CHAIN_RANK == LNR_MAX_RANK,
               "the kernels must have room for every chain");
_Static_assert(sizeof(chain_arguments) + (CHAIN_INPUTS + 2) * sizeof(lnr_memory) <= 1024,
               "OpenCL promises no more room for a launch's arguments");

// In elements of the output. Below the first, a launch takes longer than the interpreter does.
// Compiling takes a tenth of a second for a GPU, and several times that for a CPU.
enum { OFFERED_FROM = 1 << 9, GPU_COMPILES_FROM = 1 << 14, CPU_COMPILES_FROM = 1 << 16 };

static bool chooses_to_compile(const lnr_task *task, int64_t count) {
    if (task->engine->offer(task, "interpreted") || count < OFFERED_FROM ||
        !lnr_gpu_can_compile(task)) {
        return false;
    }
    return task->engine->offer(task, "compiled") ||
           count >= (lnr_gpu_of(task)->is_cpu ? CPU_COMPILES_FROM : GPU_COMPILES_FROM);
}

// Whether each work-item's lanes are adjacent, and start at a multiple of their number.
static bool is_packed(const lnr_view *view, int lanes) {
    bool packed = view->strides[view->rank - 1] == 1;
    for (int axis = 0; axis < view->rank - 1; axis++) {
        packed = packed && view->strides[axis] % lanes == 0;
    }
    return packed;
}

// What is too large for these ints is refused when the launch is planned.
static chain_layout lay_out(const lnr_view *output, const lnr_view *inputs, int count, int lanes) {
    int rank = output->rank;
    int64_t row_items = lnr_ceil_div(output->shape[rank - 1], lanes);
    chain_layout layout = {rank, (int)(lnr_view_span(output, 0, rank - 1) * row_items),
                           (int)row_items, .packed = is_packed(output, lanes) << CHAIN_INPUTS};
    for (int axis = 0; axis < rank; axis++) {
        layout.sizes[axis] = (int)output->shape[rank - 1 - axis];
        for (int i = 0; i < count; i++) {
            layout.strides[i][axis] = (int)inputs[i].strides[rank - 1 - axis];
        }
    }
    for (int i = 0; i < count; i++) {
        layout.packed |= is_packed(&inputs[i], lanes) << i;
    }
    return layout;
}

lnr_status *lnr_gpu_chain_plan_launch(lnr_task *task, const lnr_gpu_chain *chain, lnr_view *views,
                                      lnr_gpu_chain_plan *plan) {
    for (int i = 1; i <= chain->input_count; i++) {
        views[i] = lnr_view_broadcast(&views[i], &views[0]);
    }
    lnr_views_coalesce(views, 1 + chain->input_count);

    bool compiles = chooses_to_compile(task, lnr_view_count(&views[0]));
    // Eight halves make one access of 16 bytes, as four floats do.
    int lanes = compiles && TYPE_SIZE(chain->arguments.output_type) < 4 ? 8 : INTERPRETER_LANES;
    chain_arguments *arguments = &plan->arguments;
    *arguments = chain->arguments;
    arguments->layout = lay_out(&views[0], views + 1, chain->input_count, lanes);

    int64_t groups = lnr_ceil_div(arguments->layout.items, CHAIN_GROUP);
    task->algorithm = compiles ? "compiled" : "interpreted";
    if (!compiles) {
        return lnr_gpu_plan(task, &plan->launch, "chain",
                            chain->has_integers ? "integers" : "floats", "interpret_chain", groups,
                            CHAIN_GROUP);
    }
    lnr_text text = {0};
    lnr_gpu_chain_write(chain, &arguments->layout, lanes, &text);
    lnr_status *status = text.exhausted ? lnr_out_of_memory()
                                        : lnr_gpu_plan_text(task, &plan->launch, text.characters,
                                                            "compiled_chain", groups, CHAIN_GROUP);
    lnr_text_release(&text);
    return status;
}
