// Pools: the maximum, the mean or a norm of each window, or of a whole image.

#include <inttypes.h>

#include "ops/families.h"
#include "ops/infer.h"
#include "ops/window.h"

static lnr_status *check_power(const lnr_node *node) {
    const lnr_attribute *power = lnr_node_attribute(node, "p");
    if (power && power->integer < 1) {
        return lnr_refuse("p is %" PRId64 ", but must be at least 1", power->integer);
    }
    return NULL;
}

static lnr_status *infer_pool(lnr_infer *infer) {
    LNR_TRY(check_power(infer->node));
    return lnr_window_infer(infer, infer->inputs[0], NULL);
}

static lnr_status *infer_max_pool(lnr_infer *infer) {
    int64_t order = lnr_node_int(infer->node, "storage_order");
    if (order != 0 && order != 1) {
        return lnr_refuse("storage_order is %" PRId64 ", but must be 0 or 1", order);
    }
    LNR_TRY(infer_pool(infer));
    lnr_infer_copy_shape(&infer->outputs[1], &infer->outputs[0]);
    return NULL;
}

static lnr_status *infer_global_pool(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    if (input->rank < 2) {
        return lnr_refuse("the input has the shape %s, but needs a batch and channels",
                          lnr_type_phrase(input).text);
    }
    lnr_infer_copy_shape(&infer->outputs[0], input);
    for (int axis = 2; axis < input->rank; axis++) {
        infer->outputs[0].shape[axis] = lnr_dim_of(1);
    }
    return check_power(infer->node);
}

// Where the spatial axes can be listed, a global pool is a reduction, which rewrites and tuned
// kernels know. A malformed node stays as it is, to be refused under its own name.
static lnr_status *upgrade_global_pool(lnr_node *node, int64_t opset) {
    (void)opset;
    const lnr_value *input = lnr_node_input(node, 0);
    if (!input || node->input_count > 1 || node->attribute_count > 0 || input->type.rank < 3 ||
        !lnr_dtype_in(input->type.dtype, LNR_FLOATS)) {
        return NULL;
    }
    int64_t axes[LNR_MAX_RANK], count = input->type.rank - 2;
    for (int i = 0; i < count; i++) {
        axes[i] = 2 + i;
    }
    lnr_node_set_input(node, 1, lnr_graph_add_constant(node->graph, LNR_INT64, 1, &count, axes));
    node->op_name = lnr_node_is(node, "GlobalMaxPool") ? "ReduceMax" : "ReduceMean";
    return NULL;
}

#define POOL_PARAMETERS                                                                            \
    LNR_WINDOW_PARAMETERS, LNR_NEEDS("kernel_shape", INTS), LNR_INT("ceil_mode", 0)

#define MAX_POOL_TYPES (LNR_FLOATS | LNR_ONLY(LNR_INT8) | LNR_ONLY(LNR_UINT8))

static const lnr_formal x[] = {{"X"}, {0}};
static const lnr_formal y[] = {{"Y"}, {0}};
static const lnr_parameter max_parameters[] = {POOL_PARAMETERS, LNR_INT("storage_order", 0), {{0}}};
static const lnr_parameter average_parameters[] = {
    POOL_PARAMETERS, LNR_INT("count_include_pad", 0), {{0}}};

const lnr_op lnr_pool_ops[] = {
    {
        .name = "MaxPool",
        .since = 1,
        .inputs = x,
        .outputs = LNR_FORMALS({"Y"}, {"Indices", LNR_U, LNR_OMISSIBLE}),
        .types = {MAX_POOL_TYPES, LNR_ONLY(LNR_INT64)},
        .parameters = max_parameters,
        .upgrade = lnr_window_upgrade,
        .imply_rank = lnr_window_imply_rank,
        .infer = infer_max_pool,
    },
    {
        .name = "AveragePool",
        .since = 1,
        .inputs = x,
        .outputs = y,
        .types = {LNR_FLOATS},
        .parameters = average_parameters,
        .upgrade = lnr_window_upgrade,
        .imply_rank = lnr_window_imply_rank,
        .infer = infer_pool,
    },
    {
        .name = "LpPool",
        .since = 1,
        .inputs = x,
        .outputs = y,
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(POOL_PARAMETERS, LNR_INT("p", 2)),
        .upgrade = lnr_window_upgrade,
        .imply_rank = lnr_window_imply_rank,
        .infer = infer_pool,
    },
    {
        .name = "GlobalMaxPool",
        .since = 1,
        .inputs = x,
        .outputs = y,
        .types = {LNR_FLOATS},
        .upgrade = upgrade_global_pool,
        .infer = infer_global_pool,
    },
    {
        .name = "GlobalAveragePool",
        .since = 1,
        .inputs = x,
        .outputs = y,
        .types = {LNR_FLOATS},
        .upgrade = upgrade_global_pool,
        .infer = infer_global_pool,
    },
    {
        .name = "GlobalLpPool",
        .since = 1,
        .inputs = x,
        .outputs = y,
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(LNR_INT("p", 2)),
        .infer = infer_global_pool,
    },
    {
        .name = "lanner.MaxPool",
        .since = 1,
        .inputs = x,
        .outputs = y,
        .types = {MAX_POOL_TYPES},
        .parameters = max_parameters,
        .infer = infer_pool,
    },
    {
        .name = "lanner.AveragePool",
        .since = 1,
        .inputs = x,
        .outputs = y,
        .types = {LNR_FLOATS},
        .parameters = average_parameters,
        .infer = infer_pool,
    },
    {0},
};
