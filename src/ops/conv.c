// Convolutions: Conv, ConvTranspose, ConvInteger, and the engine's own with channels last.

#include "ops/conv.h"

#include <inttypes.h>

#include "ops/families.h"
#include "ops/fused.h"
#include "ops/operand.h"
#include "ops/separable.h"
#include "ops/steering.h"
#include "ops/window.h"

// Conv's weights are [outputs, inputs / group, kernel...].
static lnr_status *infer_channels(lnr_dim inputs, const lnr_type *weights, int64_t group,
                                  lnr_dim *outputs) {
    lnr_dim expected = lnr_dim_mul(weights->shape[1], lnr_dim_of(group));
    if (lnr_dim_provably_differs(inputs, expected)) {
        lnr_phrase detail = {0};
        if (group > 1) {
            lnr_phrase_append(&detail, " (%s in each of %" PRId64 " groups)",
                              lnr_dim_phrase(weights->shape[1]).text, group);
        }
        return lnr_refuse("the input has %s channels, but the weights expect %s%s",
                          lnr_dim_phrase(inputs).text, lnr_dim_phrase(expected).text, detail.text);
    }
    *outputs = weights->shape[0];
    return NULL;
}

// ConvTranspose's weights are [inputs, outputs / group, kernel...].
static lnr_status *infer_transposed_channels(lnr_dim inputs, const lnr_type *weights, int64_t group,
                                             lnr_dim *outputs) {
    *outputs = lnr_dim_mul(weights->shape[1], lnr_dim_of(group));
    if (lnr_dim_provably_differs(inputs, weights->shape[0])) {
        return lnr_refuse("the input has %s channels, but the weights expect %s",
                          lnr_dim_phrase(inputs).text, lnr_dim_phrase(weights->shape[0]).text);
    }
    return NULL;
}

// Either of the input and the weights tells the rank of the other.
static int64_t imply_conv_rank(const lnr_infer *infer, int index) {
    if (index > 1) {
        return LNR_UNKNOWN_RANK;
    }
    int other = infer->inputs[1 - index]->rank;
    return other != LNR_UNKNOWN_RANK ? other : lnr_window_imply_rank(infer, index);
}

static lnr_dim *output_channels(const lnr_infer *infer) {
    lnr_type *output = &infer->outputs[0];
    return &output->shape[lnr_window_channel_axis(infer->node, output->rank)];
}

lnr_status *lnr_infer_convolution(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0], *weights = infer->inputs[1];
    if (input->rank != weights->rank) {
        return lnr_refuse("the input has the shape %s, but the weights, %s, are for rank %d",
                          lnr_type_phrase(input).text, lnr_type_phrase(weights).text,
                          weights->rank);
    }
    LNR_TRY(lnr_window_infer(infer, input, weights));

    bool transposed = lnr_window_is_transposed(infer->node);
    int64_t group = lnr_node_int(infer->node, "group");
    if (group < 1 || group > LNR_MAX_WINDOW) {
        return lnr_refuse("group is %" PRId64 ", but must be from 1 to %" PRId64, group,
                          LNR_MAX_WINDOW);
    }
    int axis = lnr_window_channel_axis(infer->node, input->rank);
    LNR_TRY((transposed ? infer_transposed_channels : infer_channels)(
        input->shape[axis], weights, group, output_channels(infer)));
    if (lnr_dim_provably_indivisible(weights->shape[0], group)) {
        return lnr_refuse("the weights have %s %s channels, which %" PRId64 " groups do not divide",
                          lnr_dim_phrase(weights->shape[0]).text, transposed ? "input" : "output",
                          group);
    }
    return NULL;
}

static lnr_status *infer_conv(lnr_infer *infer) {
    LNR_TRY(lnr_infer_convolution(infer));
    const lnr_type *bias = infer->inputs[LNR_BIAS_INPUT];
    lnr_dim *channels = output_channels(infer);
    LNR_TRY(lnr_infer_vector(infer, LNR_BIAS_INPUT, *channels, "output channel"));
    if (bias && bias->rank == 1) {
        *channels = lnr_infer_better_known(bias->shape[0], *channels);
    }
    return NULL;
}

static lnr_status *infer_conv_integer(lnr_infer *infer) {
    LNR_TRY(lnr_infer_convolution(infer));
    LNR_TRY(lnr_infer_scalar(infer, LNR_FIRST_ZERO_POINT));
    return lnr_infer_scalar_or_vector(infer, LNR_SECOND_ZERO_POINT, *output_channels(infer),
                                      "output channel");
}

lnr_status *lnr_infer_fused_conv(lnr_infer *infer) {
    LNR_TRY(infer_conv(infer));
    return lnr_infer_matches(infer, LNR_RESIDUAL_INPUT, &infer->outputs[0]);
}

// The weights are constants, and were checked against each other while the layers were apart.
static lnr_status *infer_separable_conv(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0], *weights = infer->inputs[1];
    const lnr_type *first = infer->inputs[LNR_EXPANSION], *last = infer->inputs[LNR_PROJECTION];
    LNR_TRY(lnr_window_infer(infer, input, weights));
    LNR_TRY(infer_channels(input->shape[input->rank - 1], first ? first : weights,
                           first ? 1 : lnr_node_int(infer->node, "group"), output_channels(infer)));
    *output_channels(infer) = (last ? last : weights)->shape[0];
    return lnr_infer_matches(infer, LNR_RESIDUAL_INPUT, &infer->outputs[0]);
}

#define TRANSPOSED_PARAMETERS                                                                      \
    LNR_CONV_PARAMETERS, LNR_MAYBE("output_padding", INTS), LNR_MAYBE("output_shape", INTS)

static const lnr_formal fused_inputs[] = {{"X"},
                                          {"W", LNR_T, LNR_UNTIED},
                                          {"B", LNR_T, LNR_OMISSIBLE},
                                          {"residual", LNR_T, LNR_OMISSIBLE},
                                          {0}};

const lnr_op lnr_conv_ops[] = {
    {
        .name = "Conv",
        .since = 1,
        .inputs = LNR_FORMALS({"X"}, {"W"}, {"B", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(LNR_CONV_PARAMETERS),
        .upgrade = lnr_window_upgrade,
        .imply_rank = imply_conv_rank,
        .infer = infer_conv,
    },
    {
        .name = "ConvTranspose",
        .since = 1,
        .inputs = LNR_FORMALS({"X"}, {"W"}, {"B", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(TRANSPOSED_PARAMETERS),
        .upgrade = lnr_window_upgrade,
        .imply_rank = imply_conv_rank,
        .infer = infer_conv,
    },
    {
        .name = "ConvInteger",
        .since = 10,
        .inputs = LNR_FORMALS({"x"}, {"w", LNR_U}, {"x_zero_point", LNR_T, LNR_OMISSIBLE},
                              {"w_zero_point", LNR_U, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"y", LNR_V}),
        .types = {LNR_QUANTIZED, LNR_QUANTIZED, LNR_ONLY(LNR_INT32)},
        .parameters = LNR_PARAMETERS(LNR_CONV_PARAMETERS),
        .upgrade = lnr_window_upgrade,
        .imply_rank = imply_conv_rank,
        .infer = infer_conv_integer,
    },
    {
        .name = "lanner.Conv",
        .since = 1,
        .inputs = fused_inputs,
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        // `exact` asks for plain sums of products, in which whole numbers are not rounded.
        .parameters =
            LNR_PARAMETERS(LNR_CONV_PARAMETERS, LNR_ACTIVATION_PARAMETERS, LNR_INT("exact", 0)),
        .imply_rank = imply_conv_rank,
        .infer = lnr_infer_fused_conv,
    },
    {
        .name = "lanner.SeparableConv",
        .since = 1,
        .inputs = LNR_FORMALS({"X"}, {"W"}, {"B", LNR_T, LNR_OMISSIBLE},
                              {"residual", LNR_T, LNR_OMISSIBLE}, {"E", LNR_T, LNR_OMISSIBLE},
                              {"E_bias", LNR_T, LNR_OMISSIBLE}, {"P", LNR_T, LNR_OMISSIBLE},
                              {"P_bias", LNR_T, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_ONLY(LNR_FLOAT32)},
        .parameters = LNR_PARAMETERS(LNR_CONV_PARAMETERS, LNR_ACTIVATION_PARAMETERS,
                                     LNR_POINTWISE_PARAMETERS("expansion"),
                                     LNR_POINTWISE_PARAMETERS("projection")),
        .imply_rank = imply_conv_rank,
        .infer = infer_separable_conv,
    },
    {
        .name = "lanner.ConvTranspose",
        .since = 1,
        .inputs = fused_inputs,
        .outputs = LNR_FORMALS({"Y"}),
        .types = {LNR_FLOATS},
        .parameters = LNR_PARAMETERS(TRANSPOSED_PARAMETERS, LNR_ACTIVATION_PARAMETERS),
        .imply_rank = imply_conv_rank,
        .infer = lnr_infer_fused_conv,
    },
    {0},
};
