// GroupedMatMul, one group at a time, so that each matrix of weights is read once.

#include <inttypes.h>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "base/memory.h"

enum { INPUT, WEIGHTS, INDICES, BIAS };

static lnr_status *check_indices(const lnr_view *indices, int64_t groups) {
    for (int64_t i = 0, count = lnr_view_count(indices); i < count; i++) {
        int64_t group = lnr_load_int(indices->dtype, indices->data, i);
        if (group < 0 || group >= groups) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "group_indices holds %" PRId64 ", but there are %" PRId64 " groups",
                            group, groups);
        }
    }
    return NULL;
}

// `matrix` has room for one group's weights, a row of the input and a row of the output.
static void multiply_group(const lnr_call *call, const lnr_view *weights, int64_t group,
                           double *matrix) {
    const lnr_view *indices = call->inputs[INDICES], *bias = call->inputs[BIAS];
    int64_t depth = weights->shape[1], columns = weights->shape[2];
    double *row = matrix + depth * columns, *sums = row + depth;
    bool loaded = false;
    for (int64_t pick = 0, picks = lnr_view_count(indices); pick < picks; pick++) {
        if (lnr_load_int(indices->dtype, indices->data, pick) != group) {
            continue;
        }
        if (!loaded) {
            lnr_lane_load(weights, 1, group, matrix);
            loaded = true;
        }
        lnr_lane_load(call->inputs[INPUT], 1, pick / indices->shape[1], row);
        memset(sums, 0, (size_t)columns * sizeof *sums);
        if (bias) {
            lnr_lane_load(bias, 1, group, sums);
        }
        for (int64_t k = 0; k < depth; k++) {
            for (int64_t column = 0; column < columns; column++) {
                sums[column] += row[k] * matrix[k * columns + column];
            }
        }
        lnr_lane_store(call->outputs[0], 2, pick, sums);
    }
}

static lnr_status *run_grouped_matmul(const lnr_call *call) {
    lnr_view weights = *call->inputs[WEIGHTS];
    if (lnr_node_int(call->node, "transB")) {
        weights = lnr_view_move_axis(&weights, 1, 2);
    }
    int64_t groups = weights.shape[0], depth = weights.shape[1], columns = weights.shape[2];
    LNR_TRY(check_indices(call->inputs[INDICES], groups));
    if (depth == 0 && !call->inputs[BIAS]) {
        // Empty weights may have any number of groups.
        memset(call->outputs[0]->data, 0, (size_t)lnr_view_bytes(call->outputs[0]));
        return NULL;
    }
    double *matrix = lnr_lane_allocate(depth * columns + depth + columns);
    if (!matrix) {
        return lnr_out_of_memory();
    }
    for (int64_t group = 0; group < groups; group++) {
        multiply_group(call, &weights, group, matrix);
    }
    lnr_free(matrix);
    return NULL;
}

const lnr_kernel lnr_reference_feed_forward_kernels[] = {
    {"GroupedMatMul", LNR_FLOATS, run_grouped_matmul},
    {0},
};
