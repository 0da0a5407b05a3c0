// Operators that read or write elements at indices. The indices are data, so kernels check them.

#include <inttypes.h>

#include "ops/carry.h"
#include "ops/families.h"

enum { DATA, INDICES, UPDATES };

// Sets the shape to the first `outer` sizes of `head`, followed by those of `tail` from `inner` on.
static lnr_status *join_shapes(lnr_type *shape, const lnr_type *head, int outer,
                               const lnr_type *tail, int inner) {
    LNR_TRY(lnr_infer_rank(shape, outer + tail->rank - inner));
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->shape[axis] = axis < outer ? head->shape[axis] : tail->shape[axis - outer + inner];
    }
    return NULL;
}

static lnr_status *infer_gather(lnr_infer *infer) {
    const lnr_type *data = infer->inputs[DATA];
    int axis;
    lnr_type outer;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), data->rank, &axis));
    if (infer->inputs[INDICES]->rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    LNR_TRY(join_shapes(&outer, data, axis, infer->inputs[INDICES], 0));
    return join_shapes(&infer->outputs[0], &outer, outer.rank, data, axis + 1);
}

static bool carry_gather(const lnr_infer *infer, lnr_dim *elements) {
    const lnr_type *data = infer->inputs[DATA];
    const lnr_type *indices = infer->inputs[INDICES];
    lnr_view view;
    if (!lnr_carry_knows(data) || !lnr_carry_knows(indices) || !lnr_type_to_view(data, &view)) {
        return false;
    }
    int axis = lnr_axis(lnr_node_int(infer->node, "axis"), data->rank);
    int64_t size = view.shape[axis];
    int64_t run = lnr_view_span(&view, axis + 1, view.rank);
    int64_t picks = lnr_type_count(indices);
    for (int64_t i = 0; i < lnr_type_count(&infer->outputs[0]); i++) {
        lnr_dim index = lnr_type_element(indices, i / run % picks);
        if (!lnr_dim_is_int(index) || index.value < -size || index.value >= size) {
            return false;
        }
        int64_t row = i / run / picks * size + (index.value + size) % size;
        elements[i] = lnr_type_element(data, row * run + i % run);
    }
    return true;
}

// The shape of what GatherElements reads and ScatterElements writes.
static lnr_status *infer_elements(const lnr_infer *infer, lnr_type *addressed) {
    const lnr_type *data = infer->inputs[DATA];
    const lnr_type *indices = infer->inputs[INDICES];
    int indexed;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), data->rank, &indexed));
    bool fits = indices->rank == data->rank;
    for (int axis = 0; fits && axis < data->rank; axis++) {
        fits = axis == indexed || !lnr_dim_provably_less(data->shape[axis], indices->shape[axis]);
    }
    if (!fits) {
        return lnr_refuse("indices has the shape %s, but must have the rank of data, %s, and be no "
                          "larger except on axis %d",
                          lnr_type_phrase(indices).text, lnr_type_phrase(data).text, indexed);
    }
    lnr_infer_copy_shape(addressed, indices);
    return NULL;
}

// The shape of what GatherND reads and ScatterND writes. Its rank may stay unknown.
static lnr_status *infer_slices(const lnr_infer *infer, lnr_type *addressed) {
    const lnr_type *data = infer->inputs[DATA];
    const lnr_type *indices = infer->inputs[INDICES];
    int64_t batch = lnr_node_int(infer->node, "batch_dims");
    if (indices->rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    if (batch < 0 || batch >= lnr_min(data->rank, indices->rank)) {
        return lnr_refuse("data has the shape %s and indices %s, but each needs an axis after its "
                          "%" PRId64 " batch axes",
                          lnr_type_phrase(data).text, lnr_type_phrase(indices).text, batch);
    }
    for (int axis = 0; axis < batch; axis++) {
        if (lnr_dim_provably_differs(data->shape[axis], indices->shape[axis])) {
            return lnr_refuse("data has the shape %s and indices %s, which differ on batch axis %d",
                              lnr_type_phrase(data).text, lnr_type_phrase(indices).text, axis);
        }
    }
    lnr_dim depth = indices->shape[indices->rank - 1];
    if (!lnr_dim_is_int(depth)) {
        return NULL;
    }
    if (depth.value > data->rank - batch) {
        return lnr_refuse("each index has %" PRId64 " coordinates, but data has only %" PRId64
                          " axes to index",
                          depth.value, data->rank - batch);
    }
    return join_shapes(addressed, indices, indices->rank - 1, data, (int)(batch + depth.value));
}

static lnr_status *infer_gather_elements(lnr_infer *infer) {
    return infer_elements(infer, &infer->outputs[0]);
}

static lnr_status *infer_gather_nd(lnr_infer *infer) {
    return infer_slices(infer, &infer->outputs[0]);
}

static lnr_status *infer_scatter(lnr_infer *infer, const lnr_type *addressed) {
    LNR_TRY(lnr_infer_computes(infer, "reduction"));
    const lnr_type *updates = infer->inputs[UPDATES];
    bool open = addressed->rank == LNR_UNKNOWN_RANK || updates->rank == LNR_UNKNOWN_RANK;
    bool fits = open || addressed->rank == updates->rank;
    for (int axis = 0; !open && fits && axis < addressed->rank; axis++) {
        fits = !lnr_dim_provably_differs(addressed->shape[axis], updates->shape[axis]);
    }
    if (!fits) {
        return lnr_refuse("updates has the shape %s, but the indices address %s",
                          lnr_type_phrase(updates).text, lnr_type_phrase(addressed).text);
    }
    if (updates->dtype == LNR_BOOL && !strcmp(lnr_node_string(infer->node, "reduction"), "mean")) {
        return lnr_refuse("data is bool, but the reduction \"mean\" needs numbers");
    }
    return lnr_infer_same_shape(infer);
}

static lnr_status *infer_scatter_elements(lnr_infer *infer) {
    lnr_type addressed = {.rank = LNR_UNKNOWN_RANK};
    LNR_TRY(infer_elements(infer, &addressed));
    return infer_scatter(infer, &addressed);
}

// The data has the axes that an index addresses, and then those of one update.
static int64_t imply_scatter_nd_rank(const lnr_infer *infer, int index) {
    const lnr_type *indices = infer->inputs[INDICES], *updates = infer->inputs[UPDATES];
    int outer = indices->rank - 1;
    if (index != DATA || outer < 0 || updates->rank < outer ||
        !lnr_dim_is_int(indices->shape[outer])) {
        return LNR_UNKNOWN_RANK;
    }
    return lnr_saturating_add(indices->shape[outer].value, updates->rank - outer);
}

static lnr_status *infer_scatter_nd(lnr_infer *infer) {
    lnr_type addressed = {.rank = LNR_UNKNOWN_RANK};
    LNR_TRY(infer_slices(infer, &addressed));
    return infer_scatter(infer, &addressed);
}

// Scatter is the old name of ScatterElements.
static lnr_status *upgrade_scatter(lnr_node *node, int64_t opset) {
    (void)opset;
    node->op_name = "ScatterElements";
    return NULL;
}

static lnr_status *infer_one_hot(lnr_infer *infer) {
    const lnr_type *indices = infer->inputs[0], *values = infer->inputs[2];
    lnr_type *output = &infer->outputs[0];
    if (values->rank != LNR_UNKNOWN_RANK &&
        lnr_dim_provably_differs(lnr_type_span(values, 0, values->rank), lnr_dim_of(2))) {
        return lnr_refuse("values has the shape %s, but must hold an off value and an on value",
                          lnr_type_phrase(values).text);
    }
    int added;
    LNR_TRY(lnr_infer_rank(output, indices->rank + 1));
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), output->rank, &added));
    for (int axis = 0; axis < indices->rank; axis++) {
        output->shape[axis + (axis >= added)] = indices->shape[axis];
    }
    return lnr_infer_size(infer, 1, &output->shape[added]);
}

static const lnr_formal gather_inputs[] = {{"data", LNR_T}, {"indices", LNR_U}, {0}};
static const lnr_formal scatter_inputs[] = {
    {"data", LNR_T}, {"indices", LNR_U}, {"updates", LNR_T}, {0}};

#define INDEXES(op_name, opset, formals)                                                           \
    .name = (op_name), .since = (opset), .inputs = (formals),                                      \
    .outputs = LNR_FORMALS({"output", LNR_T}), .types = {LNR_ANY_DTYPE, LNR_INDICES}

#define REDUCTION_PARAMETER LNR_CHOICE("reduction", "none", "add", "mul", "max", "min", "mean")

const lnr_op lnr_gather_ops[] = {
    {
        INDEXES("Gather", 1, gather_inputs),
        .parameters = LNR_PARAMETERS(LNR_INT("axis", 0)),
        .infer = infer_gather,
        .carry = carry_gather,
    },
    {
        INDEXES("GatherElements", 11, gather_inputs),
        .parameters = LNR_PARAMETERS(LNR_INT("axis", 0)),
        .imply_rank = lnr_imply_same_rank,
        .infer = infer_gather_elements,
    },
    {
        INDEXES("GatherND", 11, gather_inputs),
        .parameters = LNR_PARAMETERS(LNR_INT("batch_dims", 0)),
        .infer = infer_gather_nd,
    },
    {
        INDEXES("Scatter", 9, scatter_inputs),
        .until = 10,
        .parameters = LNR_PARAMETERS(LNR_INT("axis", 0)),
        .upgrade = upgrade_scatter,
        .imply_rank = lnr_imply_same_rank,
        .infer = infer_scatter_elements,
    },
    {
        INDEXES("ScatterElements", 11, scatter_inputs),
        .parameters = LNR_PARAMETERS(LNR_INT("axis", 0), REDUCTION_PARAMETER),
        .imply_rank = lnr_imply_same_rank,
        .infer = infer_scatter_elements,
    },
    {
        INDEXES("ScatterND", 11, scatter_inputs),
        .parameters = LNR_PARAMETERS(REDUCTION_PARAMETER),
        .imply_rank = imply_scatter_nd_rank,
        .infer = infer_scatter_nd,
    },
    {
        .name = "OneHot",
        .since = 9,
        .inputs =
            LNR_FORMALS({"indices", LNR_U}, {"depth", LNR_V, LNR_DECIDES_SHAPE}, {"values", LNR_T}),
        .outputs = LNR_FORMALS({"output", LNR_T}),
        .types = {LNR_ANY_DTYPE, LNR_NUMBERS, LNR_NUMBERS},
        .parameters = LNR_PARAMETERS(LNR_INT("axis", -1)),
        .infer = infer_one_hot,
    },
    {0},
};
