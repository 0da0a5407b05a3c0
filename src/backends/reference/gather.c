// Reference kernels that read or write elements at indices.

#include "backends/reference/families.h"
#include "backends/reference/number.h"
#include "backends/reference/walk.h"
#include "base/memory.h"
#include "ops/indexing.h"
#include "ops/steering.h"

enum { DATA, INDICES, UPDATES };

// Addressing --------------------------------------------------------------------------------------

typedef struct cursor {
    const lnr_view *data, *indices;
    lnr_indexing indexing;
    int64_t run_count, run_length;
    lnr_walk bases, tuples;
} cursor;

static lnr_status *start(const lnr_call *call, cursor *at) {
    lnr_indexing indexing = lnr_indexing_of(call->node, call->inputs);
    *at = (cursor){call->inputs[DATA],
                   call->inputs[INDICES],
                   indexing,
                   lnr_view_count(&indexing.bases),
                   indexing.run_length,
                   lnr_walk_from(indexing.bases, 0),
                   lnr_walk_from(indexing.tuples, 0)};
    return lnr_indexing_check(&indexing, at->data, at->indices);
}

// The offset, in the data, of the next run.
static int64_t next_run(cursor *at) {
    int64_t offset = lnr_walk_next(&at->bases), tuple = lnr_walk_next(&at->tuples);
    for (int i = 0; i < at->indexing.depth; i++) {
        int axis = at->indexing.first_axis + i;
        int64_t index = lnr_view_int(at->indices, tuple + i);
        offset += (index < 0 ? index + at->data->shape[axis] : index) * at->data->strides[axis];
    }
    return offset;
}

// Gathering ---------------------------------------------------------------------------------------

static lnr_status *run_gather(const lnr_call *call) {
    cursor at;
    LNR_TRY(start(call, &at));
    int64_t size = (int64_t)lnr_dtype_size(at.data->dtype);
    int64_t bytes = at.run_length * size;
    for (int64_t run = 0; run < at.run_count; run++) {
        int64_t offset = next_run(&at);
        memcpy((char *)call->outputs[0]->data + run * bytes,
               (const char *)at.data->data + offset * size, (size_t)bytes);
    }
    return NULL;
}

// Scattering --------------------------------------------------------------------------------------

// A mean in the making. Each term is divided before it is added, so that no sum overflows, and
// integers keep what the divisions leave over.
typedef struct average {
    int64_t updates;
    lnr_number mean;
    int64_t left_over;
} average;

static void add_term(average *to, lnr_number term) {
    lnr_number terms = lnr_number_of(term.kind, to->updates + 1);
    lnr_number share = lnr_number_divide(term, terms);
    if (term.kind != LNR_REAL) {
        to->left_over += lnr_number_remainder(term, terms).integer;
        int64_t carry = (to->left_over >= terms.integer) - (to->left_over < 0);
        to->left_over -= carry * terms.integer;
        share = lnr_number_add(share, lnr_number_of(term.kind, carry));
    }
    to->mean = lnr_number_add(share, to->mean);
}

// Counts the updates of each element or, once they are counted, adds them.
static void visit_averages(const lnr_call *call, cursor at, average *averages, bool adds) {
    for (int64_t run = 0; run < at.run_count; run++) {
        int64_t offset = next_run(&at);
        for (int64_t i = 0; i < at.run_length; i++) {
            if (adds) {
                add_term(&averages[offset + i],
                         lnr_number_load(call->inputs[UPDATES], run * at.run_length + i));
            } else {
                averages[offset + i].updates++;
            }
        }
    }
}

// Reference kernels have no scratch memory, so this rare one takes its own.
static lnr_status *scatter_means(const lnr_call *call, cursor at) {
    int64_t count = lnr_view_count(at.data);
    average *averages = lnr_allocate_zeroed((size_t)count, sizeof *averages);
    if (!averages) {
        return lnr_out_of_memory();
    }
    visit_averages(call, at, averages, false);
    visit_averages(call, at, averages, true);
    for (int64_t i = 0; i < count; i++) {
        add_term(&averages[i], lnr_number_load(at.data, i));
        lnr_number_store(call->outputs[0], i, averages[i].mean);
    }
    lnr_free(averages);
    return NULL;
}

static lnr_status *run_scatter(const lnr_call *call) {
    cursor at;
    LNR_TRY(start(call, &at));
    // In the order of the attribute's choices, which end in "mean".
    static lnr_operation *const reductions[] = {NULL, lnr_number_add, lnr_number_multiply,
                                                lnr_number_max, lnr_number_min};
    size_t choice = (size_t)lnr_node_choice(call->node, "reduction");
    if (choice == LNR_COUNT(reductions)) {
        return scatter_means(call, at);
    }
    const lnr_view *output = call->outputs[0];
    int64_t size = (int64_t)lnr_dtype_size(output->dtype);
    lnr_view_copy(output, at.data);
    for (int64_t run = 0; run < at.run_count; run++) {
        int64_t offset = next_run(&at);
        if (!reductions[choice]) {
            memcpy((char *)output->data + offset * size,
                   (const char *)call->inputs[UPDATES]->data + run * at.run_length * size,
                   (size_t)(at.run_length * size));
            continue;
        }
        for (int64_t i = 0; i < at.run_length; i++) {
            lnr_number old = lnr_number_load(output, offset + i);
            lnr_number update = lnr_number_load(call->inputs[UPDATES], run * at.run_length + i);
            lnr_number_store(output, offset + i, reductions[choice](old, update));
        }
    }
    return NULL;
}

// Here an index that is out of range is no error, and turns nothing on.
static lnr_status *run_one_hot(const lnr_call *call) {
    const lnr_view *indices = call->inputs[0], *output = call->outputs[0];
    char *values = call->inputs[2]->data;
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), output->rank);
    int64_t depth = output->shape[axis], inner = lnr_view_span(output, axis + 1, output->rank);
    int64_t size = (int64_t)lnr_dtype_size(output->dtype);
    int64_t least = indices->dtype == LNR_UINT64 ? 0 : -depth;
    lnr_copy_row(output->data, 1, values, 0, lnr_view_count(output), size);
    for (int64_t i = 0, count = lnr_view_count(indices); i < count; i++) {
        int64_t index = lnr_view_int(indices, i);
        if (index >= least && index < depth) {
            int64_t row = i / inner * depth + (index < 0 ? index + depth : index);
            memcpy((char *)output->data + (row * inner + i % inner) * size, values + size,
                   (size_t)size);
        }
    }
    return NULL;
}

const lnr_kernel lnr_reference_gather_kernels[] = {
    {"Gather", LNR_ANY_DTYPE, run_gather},
    {"GatherElements", LNR_ANY_DTYPE, run_gather},
    {"GatherND", LNR_ANY_DTYPE, run_gather},
    {"ScatterElements", LNR_ANY_DTYPE, run_scatter},
    {"ScatterND", LNR_ANY_DTYPE, run_scatter},
    {"OneHot", LNR_ANY_DTYPE, run_one_hot},
    {0},
};
