// Gathers of any type, and scatters that replace. The indices are checked first, all at once, so
// that the copying cannot fail.

#include "backends/cpu/move.h"
#include "ops/indexing.h"

enum { DATA, INDICES, UPDATES };

// The views that are walked together, with an element for each run.
enum { BASES, TUPLES, RUNS, WALKED };

typedef struct job {
    int depth;
    const int64_t *sizes, *strides; // Of the axes that a tuple indexes.
    bool wide;                      // The indices are int64.
    int64_t element_size, run_size;
    bool scatters;
} job;

LNR_INLINE int64_t step_to(const job *j, const void *tuple, int64_t at, int axis) {
    int64_t index = j->wide ? ((const int64_t *)tuple)[at] : ((const int32_t *)tuple)[at];
    return (index < 0 ? index + j->sizes[axis] : index) * j->strides[axis];
}

// Where this is inlined with a constant `run_size`, each memcpy is one move.
LNR_INLINE void copy_runs(const job j, const lnr_block block, int depth, int64_t run_size) {
    const int64_t *down = block.row_strides, *across = block.column_strides;
    for (int64_t row = 0; row < block.rows; row++) {
        char *run = (char *)block.data[RUNS] + row * down[RUNS] * j.element_size;
        for (int64_t column = 0; column < block.columns; column++, run += run_size) {
            int64_t offset = row * down[BASES] + column * across[BASES];
            int64_t tuple = row * down[TUPLES] + column * across[TUPLES];
            for (int axis = 0; axis < depth; axis++) {
                offset += step_to(&j, block.data[TUPLES], tuple + axis, axis);
            }
            char *place = (char *)block.data[BASES] + offset * j.element_size;
            memcpy(j.scatters ? place : run, j.scatters ? run : place, (size_t)run_size);
        }
    }
}

static void copy_block(const void *context, const lnr_block *block) {
    const job *j = context;
    if (j->element_size == 4 && j->run_size == 4 && j->depth == 1 && j->wide && !j->scatters) {
        // The commonest case has all of its choices made outside the loop.
        const int64_t size = j->sizes[0], stride = j->strides[0];
        copy_runs((job){1, &size, &stride, true, 4, 4, false}, *block, 1, 4);
    } else if (j->run_size == 4) {
        copy_runs(*j, *block, j->depth, 4);
    } else if (j->run_size == 8) {
        copy_runs(*j, *block, j->depth, 8);
    } else {
        copy_runs(*j, *block, j->depth, j->run_size);
    }
}

static lnr_status *resize(lnr_call *call) {
    enum { CYCLES_PER_RUN = 3, BYTES_PER_CYCLE = 8 };
    lnr_indexing *indexing = call->plan;
    *indexing = lnr_indexing_of(call->node, call->inputs);
    int64_t runs = lnr_view_count(&indexing->bases);
    call->declined = runs == 0 || indexing->depth == 0;
    lnr_call_spread(call, (double)runs * CYCLES_PER_RUN +
                              (double)lnr_view_bytes(call->outputs[0]) / BYTES_PER_CYCLE);
    return NULL;
}

static lnr_status *run(const lnr_call *call) {
    const lnr_indexing *indexing = call->plan;
    const lnr_view *data = call->inputs[DATA], *indices = call->inputs[INDICES];
    LNR_TRY(lnr_indexing_check(indexing, data, indices));

    bool scatters = call->node->input_count > UPDATES;
    int64_t size = (int64_t)lnr_dtype_size(data->dtype);
    job j = {indexing->depth,
             data->shape + indexing->first_axis,
             data->strides + indexing->first_axis,
             indices->dtype == LNR_INT64,
             size,
             size * indexing->run_length,
             scatters};
    lnr_view views[WALKED] = {indexing->bases, indexing->tuples, indexing->bases};
    views[BASES].data = scatters ? call->outputs[0]->data : data->data;
    views[TUPLES].data = indices->data;
    views[RUNS].data = scatters ? call->inputs[UPDATES]->data : call->outputs[0]->data;
    lnr_view_make_dense(&views[RUNS]);
    for (int axis = 0; axis < views[RUNS].rank; axis++) {
        views[RUNS].strides[axis] *= indexing->run_length;
    }
    lnr_views_coalesce(views, WALKED);
    if (scatters) {
        lnr_cpu_copy(call, call->outputs[0], data);
    }
    // Of two updates to one place, the later must win.
    lnr_parallel_blocks(scatters ? 1 : call->threads, views, WALKED, copy_block, &j);
    return NULL;
}

static bool replaces(const lnr_node *node) {
    return lnr_node_choice(node, "reduction") == 0;
}

#define INDEXED(op_name)                                                                           \
    op_name, LNR_ANY_DTYPE, run, .name = "indexed copy", .resize = resize,                         \
        .plan_size = sizeof(lnr_indexing)

const lnr_kernel lnr_cpu_gather_kernels[] = {
    {INDEXED("Gather")},
    {INDEXED("GatherElements")},
    {INDEXED("GatherND")},
    {INDEXED("ScatterElements"), .accepts = replaces},
    {INDEXED("ScatterND"), .accepts = replaces},
    {0},
};
