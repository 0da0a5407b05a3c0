// Operators that copy elements into an arrangement that strides alone cannot describe.

#include <inttypes.h>

#include "ops/carry.h"
#include "ops/expand.h"
#include "ops/families.h"
#include "ops/operand.h"

// Concat ------------------------------------------------------------------------------------------

static bool may_join(const lnr_type *a, const lnr_type *b, int joined) {
    bool fits = a->rank == b->rank;
    for (int axis = 0; fits && axis < a->rank; axis++) {
        fits = axis == joined || !lnr_dim_provably_differs(a->shape[axis], b->shape[axis]);
    }
    return fits;
}

// Names the earlier input that this one contradicts: the first may have left the size open.
static lnr_status *refuse_to_join(const lnr_type *const *inputs, int index, int joined) {
    int other = 0;
    while (other + 1 < index && may_join(inputs[other], inputs[index], joined)) {
        other++;
    }
    return lnr_refuse("input %d has the shape %s and input %d has %s, but all must agree except on "
                      "axis %d",
                      index, lnr_type_phrase(inputs[index]).text, other,
                      lnr_type_phrase(inputs[other]).text, joined);
}

static lnr_status *infer_concat(lnr_infer *infer) {
    lnr_type *output = &infer->outputs[0];
    int joined;
    lnr_infer_copy_shape(output, infer->inputs[0]);
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), output->rank, &joined));
    for (int i = 1; i < infer->node->input_count; i++) {
        const lnr_type *input = infer->inputs[i];
        if (!may_join(output, input, joined)) {
            return refuse_to_join(infer->inputs, i, joined);
        }
        for (int axis = 0; axis < output->rank; axis++) {
            lnr_dim *size = &output->shape[axis];
            *size =
                (axis == joined ? lnr_dim_add : lnr_infer_better_known)(*size, input->shape[axis]);
        }
    }
    return NULL;
}

static bool carry_concat(const lnr_infer *infer, lnr_dim *elements) {
    const lnr_type *output = &infer->outputs[0];
    int axis = lnr_axis(lnr_node_int(infer->node, "axis"), output->rank);
    int64_t rows = lnr_type_count(output) ? lnr_type_span(output, 0, axis).value : 0;
    for (int64_t row = 0; row < rows; row++) {
        for (int index = 0; index < infer->node->input_count; index++) {
            const lnr_type *input = infer->inputs[index];
            if (!lnr_carry_knows(input)) {
                return false;
            }
            int64_t run = lnr_type_count(input) / rows;
            for (int64_t i = 0; i < run; i++) {
                *elements++ = lnr_type_element(input, row * run + i);
            }
        }
    }
    return true;
}

// Pad ---------------------------------------------------------------------------------------------

enum { PADS = 1, CONSTANT_VALUE, AXES };

static lnr_status *upgrade_pad(lnr_node *node, int64_t opset) {
    const lnr_value *data = lnr_node_input(node, 0);
    if (opset >= 11 || !data) {
        return NULL;
    }
    LNR_TRY(lnr_node_attribute_to_input(node, "pads", PADS, LNR_INT64));
    return lnr_node_attribute_to_input(node, "value", CONSTANT_VALUE, data->type.dtype);
}

static int64_t imply_pad_rank(const lnr_infer *infer, int index) {
    int64_t count = lnr_type_count(infer->inputs[PADS]);
    return index == 0 && !infer->inputs[AXES] && count >= 0 ? count / 2 : LNR_UNKNOWN_RANK;
}

static bool is_huge(lnr_dim pad) {
    return pad.value < -LNR_MAX_TENSOR_BYTES || pad.value > LNR_MAX_TENSOR_BYTES;
}

// Negative pads crop first, and the other modes then repeat what is left.
static lnr_status *pad_axis(const lnr_infer *infer, int axis, lnr_dim before, lnr_dim after) {
    lnr_dim size = infer->inputs[0]->shape[axis];
    lnr_dim padded = lnr_dim_add(size, lnr_dim_add(before, after));
    if (is_huge(before) || is_huge(after) || lnr_dim_provably_negative(padded)) {
        return lnr_refuse("axis %d has size %s, which cannot be padded by %s and %s", axis,
                          lnr_dim_phrase(size).text, lnr_dim_phrase(before).text,
                          lnr_dim_phrase(after).text);
    }
    const char *mode = lnr_node_string(infer->node, "mode");
    lnr_dim zero = lnr_dim_of(0);
    lnr_dim kept =
        lnr_dim_add(size, lnr_dim_add(lnr_dim_min(before, zero), lnr_dim_min(after, zero)));
    if (strcmp(mode, "constant") != 0 && lnr_dim_provably_at_most(kept, zero) &&
        lnr_dim_provably_positive(padded)) {
        return lnr_refuse("mode \"%s\" needs an element to repeat, but axis %d has none left", mode,
                          axis);
    }
    infer->outputs[0].shape[axis] = padded;
    return NULL;
}

static lnr_status *infer_pad(lnr_infer *infer) {
    const lnr_type *data = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    lnr_dim_list pads;
    lnr_dim_list list = lnr_leading_axes(data->rank);
    lnr_axes axes;
    LNR_TRY(lnr_infer_scalar(infer, CONSTANT_VALUE));
    LNR_TRY(lnr_infer_list(infer, PADS, &pads));
    if (infer->inputs[AXES]) {
        LNR_TRY(lnr_infer_list(infer, AXES, &list));
    }
    LNR_TRY(lnr_infer_distinct_axes(&list, data->rank, &axes));
    if (pads.count >= 0 && list.count >= 0 && pads.count != 2 * list.count) {
        return lnr_refuse("pads has %d elements, but needs two for each of %d axes", pads.count,
                          list.count);
    }
    if (!axes.known) {
        return lnr_infer_unknown_sizes(infer, output, data->rank);
    }
    lnr_infer_copy_shape(output, data);
    for (int i = 0; i < list.count; i++) {
        if (pads.known) {
            LNR_TRY(pad_axis(infer, axes.items[i], pads.items[i], pads.items[list.count + i]));
        } else {
            output->shape[axes.items[i]] = lnr_dim_unknown(infer->dims);
        }
    }
    return NULL;
}

// CenterCropPad -----------------------------------------------------------------------------------

static lnr_status *listed_axes(const lnr_node *node, int rank, lnr_dim_list *list) {
    lnr_ints axes = lnr_node_ints(node, "axes");
    if (axes.count > rank) {
        return lnr_refuse("axes has %" PRId64 " items, but the input has rank %d", axes.count,
                          rank);
    }
    *list = lnr_leading_axes(axes.count ? (int)axes.count : rank);
    for (int i = 0; i < axes.count; i++) {
        list->items[i] = lnr_dim_of(axes.items[i]);
    }
    return NULL;
}

static lnr_status *infer_center_crop_pad(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    lnr_dim_list list = {0};
    lnr_axes axes;
    lnr_type sizes;
    LNR_TRY(listed_axes(infer->node, input->rank, &list));
    LNR_TRY(lnr_infer_distinct_axes(&list, input->rank, &axes));
    LNR_TRY(lnr_infer_vector(infer, 1, lnr_dim_of(list.count), "axis"));
    LNR_TRY(lnr_infer_sizes(infer, 1, &sizes));
    lnr_infer_copy_shape(&infer->outputs[0], input);
    for (int i = 0; i < list.count; i++) {
        infer->outputs[0].shape[axes.items[i]] =
            i < sizes.rank ? sizes.shape[i] : lnr_dim_unknown(infer->dims);
    }
    return NULL;
}

// Negative pads crop. Div truncates, so either way an odd element falls at the end.
static void expand_center_crop_pad(lnr_expansion *expansion) {
    lnr_value *input = lnr_node_input(expansion->node, 0), *axes = NULL;
    lnr_value *target = lnr_expand_cast(expansion, lnr_node_input(expansion->node, 1), LNR_INT64);
    lnr_value *sizes = LNR_EXPAND(expansion, "Shape", input);
    lnr_ints listed = lnr_node_ints(expansion->node, "axes");
    if (listed.count) {
        axes = lnr_expand_ints(expansion, listed.items, (size_t)listed.count);
        sizes = LNR_EXPAND(expansion, "Gather", sizes, axes);
    }
    lnr_value *growth = LNR_EXPAND(expansion, "Sub", target, sizes);
    lnr_value *before = LNR_EXPAND(expansion, "Div", growth, LNR_EXPAND_INTS(expansion, 2));
    lnr_value *after = LNR_EXPAND(expansion, "Sub", growth, before);
    lnr_value *pads = lnr_expand(expansion, "Concat", LNR_INPUTS(before, after),
                                 LNR_WITH(LNR_SET_INT("axis", 0)));
    lnr_expand_give(expansion, 0, LNR_EXPAND(expansion, "Pad", input, pads, NULL, axes));
}

// Tile, Trilu, ReverseSequence and blocks ---------------------------------------------------------

static int64_t imply_tile_rank(const lnr_infer *infer, int index) {
    return index == 0 ? lnr_type_count(infer->inputs[1]) : LNR_UNKNOWN_RANK;
}

static lnr_status *infer_tile(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    LNR_TRY(lnr_infer_sizes(infer, 1, output));
    if (output->rank == LNR_UNKNOWN_RANK) {
        return lnr_infer_unknown_sizes(infer, output, input->rank);
    }
    if (output->rank != input->rank) {
        return lnr_refuse("repeats has %d elements, but the input has the shape %s", output->rank,
                          lnr_type_phrase(input).text);
    }
    for (int axis = 0; axis < input->rank; axis++) {
        output->shape[axis] = lnr_dim_mul(output->shape[axis], input->shape[axis]);
    }
    return NULL;
}

static lnr_status *infer_trilu(lnr_infer *infer) {
    if (infer->inputs[0]->rank < 2) {
        return lnr_refuse("the input has the shape %s, but needs at least two axes",
                          lnr_type_phrase(infer->inputs[0]).text);
    }
    LNR_TRY(lnr_infer_scalar(infer, 1));
    return lnr_infer_same_shape(infer);
}

static lnr_status *infer_reverse_sequence(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    int64_t batch = lnr_node_int(infer->node, "batch_axis");
    int64_t time = lnr_node_int(infer->node, "time_axis");
    if ((batch != 0 && batch != 1) || time != 1 - batch) {
        return lnr_refuse("batch_axis is %" PRId64 " and time_axis is %" PRId64
                          ", but one must be 0 and the other 1",
                          batch, time);
    }
    if (input->rank < 2) {
        return lnr_refuse("the input has the shape %s, but needs a batch axis and a time axis",
                          lnr_type_phrase(input).text);
    }
    LNR_TRY(lnr_infer_vector(infer, 1, input->shape[batch], "sequence"));
    return lnr_infer_same_shape(infer);
}

static int64_t imply_image_rank(const lnr_infer *infer, int index) {
    (void)infer;
    (void)index;
    return 4;
}

static lnr_status *infer_blocks(lnr_infer *infer, bool to_space) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    int64_t block = lnr_node_int(infer->node, "blocksize");
    if (block < 1 || block > INT32_MAX) {
        return lnr_refuse("blocksize is %" PRId64 ", but must lie between 1 and %d", block,
                          INT32_MAX);
    }
    if (input->rank != 4) {
        return lnr_refuse("the input has the shape %s, but needs four axes",
                          lnr_type_phrase(input).text);
    }
    lnr_infer_copy_shape(output, input);
    for (int axis = 1; axis < 4; axis++) {
        lnr_dim size = input->shape[axis];
        lnr_dim factor = lnr_dim_of(axis == 1 ? block * block : block);
        bool shrinks = (axis == 1) == to_space;
        if (shrinks && lnr_dim_provably_indivisible(size, factor.value)) {
            return lnr_refuse("axis %d has size %s, but must be a multiple of %" PRId64, axis,
                              lnr_dim_phrase(size).text, factor.value);
        }
        output->shape[axis] = shrinks ? lnr_dim_floor_div(size, factor) : lnr_dim_mul(size, factor);
    }
    return NULL;
}

static lnr_status *infer_depth_to_space(lnr_infer *infer) {
    return infer_blocks(infer, true);
}

static lnr_status *infer_space_to_depth(lnr_infer *infer) {
    return infer_blocks(infer, false);
}

static const lnr_formal one_output[] = {{"output", LNR_T}, {0}};

#define BLOCKS(op_name)                                                                            \
    .name = (op_name), .since = 1, .inputs = LNR_FORMALS({"input", LNR_T}), .outputs = one_output, \
    .types = {LNR_ANY_DTYPE}, .imply_rank = imply_image_rank,                                      \
    .parameters = LNR_PARAMETERS(LNR_NEEDS("blocksize", INT), LNR_CHOICE("mode", "DCR", "CRD"))

const lnr_op lnr_rearrange_ops[] = {
    {
        .name = "Concat",
        .since = 1,
        .inputs = LNR_FORMALS({"inputs", LNR_T, LNR_VARIADIC}),
        .outputs = one_output,
        .types = {LNR_ANY_DTYPE},
        .parameters = LNR_PARAMETERS(LNR_NEEDS("axis", INT)),
        .imply_rank = lnr_imply_same_rank,
        .infer = infer_concat,
        .carry = carry_concat,
    },
    {
        .name = "Pad",
        .since = 1,
        .inputs = LNR_FORMALS({"data", LNR_T}, {"pads", LNR_U, LNR_DECIDES_SHAPE},
                              {"constant_value", LNR_T, LNR_OMISSIBLE},
                              {"axes", LNR_V, LNR_OMISSIBLE | LNR_DECIDES_SHAPE}),
        .outputs = one_output,
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_INT64), LNR_INDICES},
        .parameters = LNR_PARAMETERS(LNR_CHOICE("mode", "constant", "reflect", "edge", "wrap")),
        .upgrade = upgrade_pad,
        .imply_rank = imply_pad_rank,
        .infer = infer_pad,
    },
    {
        .name = "Tile",
        .since = 1,
        .inputs = LNR_FORMALS({"input", LNR_T}, {"repeats", LNR_U, LNR_DECIDES_SHAPE}),
        .outputs = one_output,
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_INT64)},
        .imply_rank = imply_tile_rank,
        .infer = infer_tile,
    },
    {
        .name = "Trilu",
        .since = 14,
        .inputs = LNR_FORMALS({"input", LNR_T}, {"k", LNR_U, LNR_OMISSIBLE}),
        .outputs = one_output,
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(LNR_INT("upper", 1)),
        .infer = infer_trilu,
    },
    {BLOCKS("DepthToSpace"), .infer = infer_depth_to_space},
    {BLOCKS("SpaceToDepth"), .infer = infer_space_to_depth},
    {
        .name = "CenterCropPad",
        .since = 18,
        .inputs = LNR_FORMALS({"input_data", LNR_T}, {"shape", LNR_U, LNR_DECIDES_SHAPE}),
        .outputs = one_output,
        .types = {LNR_ANY_DTYPE, LNR_INDICES},
        .parameters = LNR_PARAMETERS(LNR_MAYBE("axes", INTS)),
        .infer = infer_center_crop_pad,
        .expand = expand_center_crop_pad,
    },
    {
        .name = "ReverseSequence",
        .since = 10,
        .inputs = LNR_FORMALS({"input", LNR_T}, {"sequence_lens", LNR_U}),
        .outputs = one_output,
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(LNR_INT("batch_axis", 1), LNR_INT("time_axis", 0)),
        .infer = infer_reverse_sequence,
    },
    {0},
};
