// Operators on the single taps of a sliding window: DeformConv moves each tap, and Col2Im and
// MaxUnpool put values back where the taps were.

#include "ops/patches.h"

#include <inttypes.h>

#include "ops/conv.h"
#include "ops/expand.h"
#include "ops/families.h"
#include "ops/operand.h"
#include "ops/steering.h"
#include "ops/window.h"

#define STRIDES_AND_PADS LNR_MAYBE("strides", INTS), LNR_MAYBE("pads", INTS)

// DeformConv --------------------------------------------------------------------------------------

static const lnr_parameter deformed_parameters[] = {
    STRIDES_AND_PADS,    LNR_MAYBE("dilations", INTS), LNR_MAYBE("kernel_shape", INTS),
    LNR_INT("group", 1), LNR_INT("offset_group", 1),   {{0}},
};

static int64_t imply_deformed_rank(const lnr_infer *infer, int index) {
    int64_t rank = lnr_window_imply_rank(infer, index);
    for (int i = 0; i <= LNR_DEFORM_OFFSETS; i++) {
        rank = infer->inputs[i]->rank == LNR_UNKNOWN_RANK ? rank : infer->inputs[i]->rank;
    }
    return index == LNR_DEFORM_BIAS ? 1 : rank;
}

static lnr_dim taps_of(const lnr_type *weights) {
    return lnr_type_span(weights, 2, weights->rank);
}

static lnr_status *infer_deform_conv(lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0];
    LNR_TRY(lnr_infer_convolution(infer));
    int64_t groups = lnr_node_int(infer->node, "offset_group");
    if (groups < 1 || lnr_dim_provably_indivisible(x->shape[1], groups)) {
        return lnr_refuse("offset_group is %" PRId64 ", but must divide the input's %s channels",
                          groups, lnr_dim_phrase(x->shape[1]).text);
    }
    lnr_type each_tap = infer->outputs[0];
    LNR_TRY(lnr_infer_vector(infer, LNR_DEFORM_BIAS, each_tap.shape[1], "output channel"));
    each_tap.shape[1] = lnr_dim_mul(taps_of(infer->inputs[1]), lnr_dim_of(groups));
    LNR_TRY(lnr_infer_matches(infer, LNR_DEFORM_MASK, &each_tap));
    each_tap.shape[1] = lnr_dim_mul(each_tap.shape[1], lnr_dim_of(x->rank - 2));
    return lnr_infer_matches(infer, LNR_DEFORM_OFFSETS, &each_tap);
}

static lnr_status *infer_deformed_patches(lnr_infer *infer) {
    lnr_type *output = &infer->outputs[0];
    LNR_TRY(infer_deform_conv(infer));
    output->shape[1] = lnr_dim_mul(infer->inputs[0]->shape[1], taps_of(infer->inputs[1]));
    output->shape[2] = lnr_type_span(output, 2, output->rank);
    output->rank = 3;
    return NULL;
}

static lnr_value *sizes_of(lnr_expansion *expansion, lnr_value *value, int64_t start, int64_t end) {
    return lnr_expand(expansion, "Shape", LNR_INPUTS(value),
                      LNR_WITH(LNR_SET_INT("start", start), LNR_SET_INT("end", end)));
}

// Once every tap has been sampled into a channel of its own, what is left is a pointwise Conv.
static void expand_deform_conv(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *weights = lnr_node_input(node, 1);
    lnr_value *offsets = lnr_node_input(node, LNR_DEFORM_OFFSETS);
    lnr_attribute attributes[LNR_COUNT(deformed_parameters)] = {0}, *next = attributes;
    for (const lnr_parameter *each = deformed_parameters; each->attribute.name; each++) {
        const lnr_attribute *given = lnr_node_attribute(node, each->attribute.name);
        if (given) {
            *next++ = *given;
        }
    }
    lnr_value *patches = lnr_expand(expansion, "lanner.DeformedPatches",
                                    LNR_INPUTS(lnr_node_input(node, 0), weights, offsets, NULL,
                                               lnr_node_input(node, LNR_DEFORM_MASK)),
                                    attributes);
    lnr_value *matrix = LNR_EXPAND(expansion, "Flatten", weights);
    lnr_value *pointwise =
        LNR_EXPAND(expansion, "Unsqueeze", matrix, LNR_EXPAND_INTS(expansion, 2));
    lnr_value *flat = lnr_expand(
        expansion, "Conv", LNR_INPUTS(patches, pointwise, lnr_node_input(node, LNR_DEFORM_BIAS)),
        LNR_WITH(LNR_SET_INT("group", lnr_node_int(node, "group"))));
    lnr_value *leading = sizes_of(expansion, flat, 0, 2);
    lnr_value *spatial = sizes_of(expansion, offsets, 2, LNR_MAX_RANK);
    lnr_value *shape = lnr_expand(expansion, "Concat", LNR_INPUTS(leading, spatial),
                                  LNR_WITH(LNR_SET_INT("axis", 0)));
    lnr_expand_give(expansion, 0, lnr_expand_reshape(expansion, flat, shape));
}

// Col2Im ------------------------------------------------------------------------------------------

static int64_t imply_columns_rank(const lnr_infer *infer, int index) {
    (void)infer;
    return index == 0 ? 3 : 1;
}

// Reads an input that lists spatial sizes into `shape`, after a batch and channels of 1.
static lnr_status *infer_spatial_sizes(const lnr_infer *infer, int index, lnr_type *shape) {
    lnr_type sizes;
    LNR_TRY(lnr_infer_sizes(infer, index, &sizes));
    LNR_TRY(lnr_infer_rank(shape, sizes.rank == LNR_UNKNOWN_RANK ? sizes.rank : 2 + sizes.rank));
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->shape[axis] = axis < 2 ? lnr_dim_of(1) : sizes.shape[axis - 2];
    }
    return NULL;
}

static lnr_status *infer_col2im(lnr_infer *infer) {
    const lnr_type *columns = infer->inputs[0];
    lnr_type *output = &infer->outputs[0], image = {0}, block = {0};
    if (columns->rank != 3) {
        return lnr_refuse(
            "the input has the shape %s, but must be [batch, channels * taps, blocks]",
            lnr_type_phrase(columns).text);
    }
    LNR_TRY(infer_spatial_sizes(infer, 1, &image));
    LNR_TRY(infer_spatial_sizes(infer, 2, &block));
    if (image.rank == LNR_UNKNOWN_RANK || block.rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    LNR_TRY(lnr_infer_vector(infer, 2, lnr_dim_of(image.rank - 2), "axis of image_shape"));
    LNR_TRY(lnr_window_infer(infer, &image, &block));
    lnr_dim taps = taps_of(&block), blocks = lnr_type_span(output, 2, output->rank);
    if ((lnr_dim_is_int(taps) && lnr_dim_provably_indivisible(columns->shape[1], taps.value)) ||
        lnr_dim_provably_differs(columns->shape[2], blocks)) {
        return lnr_refuse("the input has the shape %s, but must be [batch, channels * %s, %s]",
                          lnr_type_phrase(columns).text, lnr_dim_phrase(taps).text,
                          lnr_dim_phrase(blocks).text);
    }
    lnr_infer_copy_shape(output, &image);
    output->shape[0] = columns->shape[0];
    output->shape[1] = lnr_dim_floor_div(columns->shape[1], taps);
    return NULL;
}

lnr_window lnr_col2im_window(const lnr_node *node, const lnr_view *block_shape,
                             const lnr_view *image) {
    lnr_view block = {.rank = image->rank};
    for (int axis = 2; axis < image->rank; axis++) {
        block.shape[axis] = lnr_view_int(block_shape, axis - 2);
    }
    lnr_window window = lnr_window_of(node, image, &block, image);
    for (lnr_window_axis *axis = window.axes; axis < window.axes + window.rank; axis++) {
        int64_t padded = axis->pad_begin + axis->input + axis->pad_end;
        axis->output = (padded - (axis->kernel - 1) * axis->dilation - 1) / axis->stride + 1;
    }
    return window;
}

// MaxUnpool ---------------------------------------------------------------------------------------

static int64_t imply_unpooled_rank(const lnr_infer *infer, int index) {
    return index == 2 ? 1 : lnr_window_imply_rank(infer, index); // Input 2 is a shape.
}

static lnr_status *infer_max_unpool(lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    LNR_TRY(lnr_infer_matches(infer, 1, x));
    if (!infer->inputs[2]) {
        return lnr_window_infer(infer, x, NULL);
    }
    LNR_TRY(lnr_infer_vector(infer, 2, lnr_dim_of(x->rank), "axis of X"));
    LNR_TRY(lnr_infer_sizes(infer, 2, output));
    return output->rank == LNR_UNKNOWN_RANK ? lnr_infer_unknown_sizes(infer, output, x->rank)
                                            : NULL;
}

#define DEFORMED(op_name, opset, weight_flags)                                                     \
    .name = (op_name), .since = (opset),                                                           \
    .inputs = LNR_FORMALS({"X"}, {"W", LNR_T, weight_flags}, {"offset"},                           \
                          {"B", LNR_T, LNR_OMISSIBLE}, {"mask", LNR_T, LNR_OMISSIBLE}),            \
    .outputs = LNR_FORMALS({"Y"}), .types = {LNR_FLOATS}, .parameters = deformed_parameters,       \
    .imply_rank = imply_deformed_rank

const lnr_op lnr_patches_ops[] = {
    {DEFORMED("DeformConv", 19, 0), .infer = infer_deform_conv, .expand = expand_deform_conv},
    {DEFORMED("lanner.DeformedPatches", 1, LNR_SHAPE_ONLY), .infer = infer_deformed_patches},
    {
        .name = "Col2Im",
        .since = 18,
        .inputs = LNR_FORMALS({"input", LNR_T}, {"image_shape", LNR_U, LNR_DECIDES_SHAPE},
                              {"block_shape", LNR_U, LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"output", LNR_T}),
        .types = {LNR_NUMBERS | LNR_COMPLEX | LNR_ONLY(LNR_BOOL), LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(STRIDES_AND_PADS, LNR_MAYBE("dilations", INTS)),
        .imply_rank = imply_columns_rank,
        .infer = infer_col2im,
    },
    {
        .name = "MaxUnpool",
        .since = 9,
        .inputs = LNR_FORMALS({"X", LNR_T}, {"I", LNR_U},
                              {"output_shape", LNR_U, LNR_OMISSIBLE | LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"output", LNR_T}),
        .types = {LNR_FLOATS, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(STRIDES_AND_PADS, LNR_NEEDS("kernel_shape", INTS)),
        .imply_rank = imply_unpooled_rank,
        .infer = infer_max_unpool,
    },
    {0},
};
