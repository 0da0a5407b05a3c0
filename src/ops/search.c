// Operators that search their input: for its greatest elements, or for as many as they find.

#include <inttypes.h>

#include "ops/expand.h"
#include "ops/families.h"
#include "ops/operand.h"
#include "ops/steering.h"

// TopK --------------------------------------------------------------------------------------------

static lnr_status *upgrade_top_k(lnr_node *node, int64_t opset) {
    return opset < 10 ? lnr_node_attribute_to_input(node, "k", 1, LNR_INT64) : NULL;
}

static lnr_status *infer_top_k(lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0];
    int axis;
    lnr_dim k;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), x->rank, &axis));
    LNR_TRY(lnr_infer_size(infer, 1, &k));
    if (lnr_dim_provably_less(x->shape[axis], k)) {
        return lnr_refuse("K is %s, but axis %d has only %s elements", lnr_dim_phrase(k).text, axis,
                          lnr_dim_phrase(x->shape[axis]).text);
    }
    for (int i = 0; i < 2; i++) {
        lnr_infer_copy_shape(&infer->outputs[i], x);
        infer->outputs[i].shape[axis] = k;
    }
    return NULL;
}

// NonMaxSuppression -------------------------------------------------------------------------------

static int64_t imply_suppression_rank(const lnr_infer *infer, int index) {
    (void)infer;
    return index < 2 ? 3 : LNR_UNKNOWN_RANK;
}

static lnr_status *infer_suppression(lnr_infer *infer) {
    const lnr_type *boxes = infer->inputs[0], *scores = infer->inputs[1];
    if (boxes->rank != 3 || scores->rank != 3 ||
        lnr_dim_provably_differs(boxes->shape[0], scores->shape[0]) ||
        lnr_dim_provably_differs(boxes->shape[1], scores->shape[2]) ||
        lnr_dim_provably_differs(boxes->shape[2], lnr_dim_of(4))) {
        return lnr_refuse("boxes has the shape %s and scores %s, but they must be "
                          "[batch, boxes, 4] and [batch, classes, boxes]",
                          lnr_type_phrase(boxes).text, lnr_type_phrase(scores).text);
    }
    int64_t format = lnr_node_int(infer->node, "center_point_box");
    if (format != 0 && format != 1) {
        return lnr_refuse("center_point_box is %" PRId64 ", but must be 0 or 1", format);
    }
    for (int i = 2; i < infer->node->input_count; i++) {
        LNR_TRY(lnr_infer_scalar(infer, i));
    }
    LNR_TRY(lnr_infer_unknown_sizes(infer, &infer->outputs[0], 2));
    infer->outputs[0].shape[1] = lnr_dim_of(3);
    return NULL;
}

// NonZero, Compress and Unique --------------------------------------------------------------------

static lnr_status *infer_non_zero(lnr_infer *infer) {
    int rank = infer->inputs[0]->rank;
    lnr_type *output = &infer->outputs[0];
    LNR_TRY(lnr_infer_unknown_sizes(infer, output, 2));
    if (rank != LNR_UNKNOWN_RANK) {
        output->shape[0] = lnr_dim_of(rank);
    }
    return NULL;
}

// Output 0 holds `found` slices of input 0 along the axis, or without one, as many elements.
static lnr_status *infer_slices(const lnr_infer *infer, lnr_dim found) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    int axis = 0;
    if (!lnr_node_attribute(infer->node, "axis")) {
        output->rank = 1;
    } else if (input->rank != LNR_UNKNOWN_RANK) {
        LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), input->rank, &axis));
        lnr_infer_copy_shape(output, input);
    }
    output->shape[axis] = found;
    return NULL;
}

static lnr_status *infer_compress(lnr_infer *infer) {
    LNR_TRY(lnr_infer_vector(infer, 1, lnr_dim_unknown(infer->dims), "slice"));
    return infer_slices(infer, lnr_dim_unknown(infer->dims));
}

// As in ONNX Runtime, conditions past the end of the axis are ignored.
static void expand_compress(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    int64_t axis = lnr_node_int(node, "axis");
    lnr_value *input = lnr_node_input(node, 0), *zero = LNR_EXPAND_INTS(expansion, 0);
    if (!lnr_node_attribute(node, "axis")) {
        input = LNR_EXPAND(expansion, "Reshape", input, LNR_EXPAND_INTS(expansion, -1));
    }
    lnr_value *shape = LNR_EXPAND(expansion, "Shape", input);
    lnr_value *length = LNR_EXPAND(expansion, "Gather", shape, LNR_EXPAND_INTS(expansion, axis));
    lnr_value *condition = LNR_EXPAND(expansion, "Slice", lnr_node_input(node, 1), zero, length);
    lnr_value *found = LNR_EXPAND(expansion, "NonZero", condition);
    lnr_value *indices = LNR_EXPAND(expansion, "Squeeze", found, zero);
    lnr_expand_give(expansion, 0,
                    lnr_expand(expansion, "Gather", LNR_INPUTS(input, indices),
                               LNR_WITH(LNR_SET_INT("axis", axis))));
}

static lnr_status *infer_unique(lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0];
    lnr_dim found = lnr_dim_unknown(infer->dims), searched = lnr_dim_unknown(infer->dims);
    LNR_TRY(infer_slices(infer, found));
    if (x->rank != LNR_UNKNOWN_RANK) {
        searched = lnr_node_attribute(infer->node, "axis")
                       ? x->shape[lnr_axis(lnr_node_int(infer->node, "axis"), x->rank)]
                       : lnr_type_span(x, 0, x->rank);
    }
    for (int i = 1; i <= 3; i++) {
        infer->outputs[i].rank = 1;
        infer->outputs[i].shape[0] = i == 2 ? searched : found;
    }
    return NULL;
}

const lnr_op lnr_search_ops[] = {
    {
        .name = "TopK",
        .since = 1,
        .inputs = LNR_FORMALS({"X", LNR_T}, {"K", LNR_U, LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"Values", LNR_T, LNR_OMISSIBLE}, {"Indices", LNR_U}),
        .types = {LNR_NUMBERS, LNR_ONLY(LNR_INT64)},
        .parameters =
            LNR_PARAMETERS(LNR_INT("axis", -1), LNR_INT("largest", 1), LNR_INT("sorted", 1)),
        .upgrade = upgrade_top_k,
        .infer = infer_top_k,
    },
    {
        .name = "NonMaxSuppression",
        .since = 10,
        .flags = LNR_SIZED_BY_DATA,
        .inputs = LNR_FORMALS({"boxes", LNR_T}, {"scores", LNR_T},
                              {"max_output_boxes_per_class", LNR_U, LNR_OMISSIBLE},
                              {"iou_threshold", LNR_T, LNR_OMISSIBLE},
                              {"score_threshold", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"selected_indices", LNR_U}),
        .types = {LNR_ONLY(LNR_FLOAT32), LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(LNR_INT("center_point_box", 0)),
        .imply_rank = imply_suppression_rank,
        .infer = infer_suppression,
    },
    {
        .name = "NonZero",
        .since = 9,
        .flags = LNR_SIZED_BY_DATA | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X", LNR_T}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_INT64)},
        .infer = infer_non_zero,
    },
    {
        .name = "Compress",
        .since = 9,
        .flags = LNR_SIZED_BY_DATA | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"input", LNR_T}, {"condition", LNR_U}),
        .outputs = LNR_FORMALS({"output", LNR_T}),
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_BOOL)},
        .parameters = LNR_PARAMETERS(LNR_MAYBE("axis", INT)),
        .infer = infer_compress,
        .expand = expand_compress,
    },
    {
        .name = "Unique",
        .since = 11,
        .flags = LNR_SIZED_BY_DATA | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X", LNR_T}),
        .outputs = LNR_FORMALS({"Y", LNR_T, LNR_OMISSIBLE}, {"indices", LNR_U, LNR_OMISSIBLE},
                               {"inverse_indices", LNR_U, LNR_OMISSIBLE},
                               {"counts", LNR_U, LNR_OMISSIBLE}),
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(LNR_MAYBE("axis", INT), LNR_INT("sorted", 1)),
        .infer = infer_unique,
    },
    {0},
};
