// Reference kernels that read or write elements at indices.

#include <inttypes.h>

#include "backends/reference/families.h"
#include "backends/reference/number.h"
#include "backends/reference/walk.h"
#include "base/memory.h"
#include "ops/steering.h"

enum { DATA, INDICES, UPDATES };

// Addressing --------------------------------------------------------------------------------------

// Every operator here visits runs of the data. Where a run starts depends partly on its own
// position, which `bases` walks, and partly on a tuple of indices.
typedef struct cursor {
    const lnr_view *data, *indices;
    int first_axis, depth; // The axes of the data that a tuple indexes.
    int64_t run_count, run_length;
    lnr_walk bases;
    int64_t next_index, index_count; // Gather goes through its indices more than once.
} cursor;

static cursor cursor_over(const lnr_call *call, lnr_view bases, int first_axis, int depth,
                          int64_t run_length) {
    return (cursor){
        .data = call->inputs[DATA],
        .indices = call->inputs[INDICES],
        .first_axis = first_axis,
        .depth = depth,
        .run_count = lnr_view_count(&bases),
        .run_length = run_length,
        .bases = lnr_walk_from(bases, 0),
        .index_count = lnr_view_count(call->inputs[INDICES]),
    };
}

static cursor address_axis(const lnr_call *call) {
    const lnr_view *data = call->inputs[DATA];
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), data->rank);
    lnr_view bases = {
        .rank = 2,
        .shape = {lnr_view_span(data, 0, axis), lnr_view_count(call->inputs[INDICES])},
        .strides = {lnr_view_span(data, axis, data->rank), 0},
    };
    return cursor_over(call, bases, axis, 1, lnr_view_span(data, axis + 1, data->rank));
}

static cursor address_elements(const lnr_call *call) {
    const lnr_view *data = call->inputs[DATA];
    int indexed = lnr_axis(lnr_node_int(call->node, "axis"), data->rank);
    lnr_view bases = *call->inputs[INDICES];
    for (int axis = 0; axis < bases.rank; axis++) {
        bases.strides[axis] = axis == indexed ? 0 : data->strides[axis];
    }
    return cursor_over(call, bases, indexed, 1, 1);
}

static cursor address_slices(const lnr_call *call) {
    const lnr_view *data = call->inputs[DATA];
    int batch = (int)lnr_node_int(call->node, "batch_dims");
    lnr_view bases = *call->inputs[INDICES];
    int depth = (int)bases.shape[--bases.rank];
    for (int axis = 0; axis < bases.rank; axis++) {
        bases.strides[axis] = axis < batch ? data->strides[axis] : 0;
    }
    return cursor_over(call, bases, batch, depth, lnr_view_span(data, batch + depth, data->rank));
}

// Sets the offset, in the data, of the next run.
static lnr_status *next_run(cursor *at, int64_t *offset) {
    *offset = lnr_walk_next(&at->bases);
    if (at->next_index == at->index_count) {
        at->next_index = 0;
    }
    for (int axis = at->first_axis; axis < at->first_axis + at->depth; axis++) {
        int64_t size = at->data->shape[axis];
        int64_t index = lnr_view_int(at->indices, at->next_index++);
        if (index < -size || index >= size) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "index %" PRId64 " (element %" PRId64 " of indices) is out of range "
                            "for axis %d, which has size %" PRId64,
                            index, at->next_index - 1, axis, size);
        }
        *offset += (index < 0 ? index + size : index) * at->data->strides[axis];
    }
    return NULL;
}

// Gathering ---------------------------------------------------------------------------------------

static lnr_status *gather(const lnr_call *call, cursor at) {
    int64_t size = (int64_t)lnr_dtype_size(at.data->dtype);
    int64_t bytes = at.run_length * size;
    for (int64_t run = 0; run < at.run_count; run++) {
        int64_t offset;
        LNR_TRY(next_run(&at, &offset));
        memcpy((char *)call->outputs[0]->data + run * bytes,
               (const char *)at.data->data + offset * size, (size_t)bytes);
    }
    return NULL;
}

static lnr_status *run_gather(const lnr_call *call) {
    return gather(call, address_axis(call));
}

static lnr_status *run_gather_elements(const lnr_call *call) {
    return gather(call, address_elements(call));
}

static lnr_status *run_gather_nd(const lnr_call *call) {
    return gather(call, address_slices(call));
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
static lnr_status *visit_averages(const lnr_call *call, cursor at, average *averages, bool adds) {
    for (int64_t run = 0; run < at.run_count; run++) {
        int64_t offset;
        LNR_TRY(next_run(&at, &offset));
        for (int64_t i = 0; i < at.run_length; i++) {
            if (adds) {
                add_term(&averages[offset + i],
                         lnr_number_load(call->inputs[UPDATES], run * at.run_length + i));
            } else {
                averages[offset + i].updates++;
            }
        }
    }
    return NULL;
}

// Reference kernels have no scratch memory, so this rare one takes its own.
static lnr_status *scatter_means(const lnr_call *call, cursor at) {
    int64_t count = lnr_view_count(at.data);
    average *averages = lnr_allocate_zeroed((size_t)count, sizeof *averages);
    if (!averages) {
        return lnr_out_of_memory();
    }
    lnr_status *status = visit_averages(call, at, averages, false);
    if (!status) {
        status = visit_averages(call, at, averages, true);
    }
    for (int64_t i = 0; !status && i < count; i++) {
        add_term(&averages[i], lnr_number_load(at.data, i));
        lnr_number_store(call->outputs[0], i, averages[i].mean);
    }
    lnr_free(averages);
    return status;
}

static lnr_number replace(lnr_number old, lnr_number update) {
    (void)old;
    return update;
}

static lnr_status *scatter(const lnr_call *call, cursor at) {
    // In the order of the attribute's choices, which end in "mean".
    static lnr_operation *const reductions[] = {replace, lnr_number_add, lnr_number_multiply,
                                                lnr_number_max, lnr_number_min};
    size_t choice = (size_t)lnr_node_choice(call->node, "reduction");
    if (choice == LNR_COUNT(reductions)) {
        return scatter_means(call, at);
    }
    const lnr_view *output = call->outputs[0];
    lnr_view_copy(output, at.data);
    for (int64_t run = 0; run < at.run_count; run++) {
        int64_t offset;
        LNR_TRY(next_run(&at, &offset));
        for (int64_t i = 0; i < at.run_length; i++) {
            lnr_number old = lnr_number_load(output, offset + i);
            lnr_number update = lnr_number_load(call->inputs[UPDATES], run * at.run_length + i);
            lnr_number_store(output, offset + i, reductions[choice](old, update));
        }
    }
    return NULL;
}

static lnr_status *run_scatter_elements(const lnr_call *call) {
    return scatter(call, address_elements(call));
}

static lnr_status *run_scatter_nd(const lnr_call *call) {
    return scatter(call, address_slices(call));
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
    {"GatherElements", LNR_ANY_DTYPE, run_gather_elements},
    {"GatherND", LNR_ANY_DTYPE, run_gather_nd},
    {"ScatterElements", LNR_ANY_DTYPE, run_scatter_elements},
    {"ScatterND", LNR_ANY_DTYPE, run_scatter_nd},
    {"OneHot", LNR_ANY_DTYPE, run_one_hot},
    {0},
};
