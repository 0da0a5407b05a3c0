// Static quantisation, in the form that engines fuse into integer layers.
//
//     Conv(x, w, b)   =>   Conv(DQ(Q(x)), DQ(codes), DQ(counts))
//
// Q and DQ are QuantizeLinear and DequantizeLinear. The model's outputs are never rounded.

#include <float.h>

#include "ops/quantize.h"
#include "quantizer/quantizer.h"

// A bias beyond this is not worth its layer's precision, and stays float32.
#define LARGEST_BIAS 1e20F

static lnr_quantization quantization_of(const lnr_quantizer *quantizer, const lnr_value *value) {
    // A MaxPool can pick among codes only if they have one meaning on both sides.
    while (lnr_node_is(value->producer, "MaxPool") && quantizer->ranges[value->id].is_stored) {
        const lnr_node *dequantize = lnr_node_input(value->producer, 0)->producer;
        value = lnr_node_input(lnr_node_input(dequantize, 0)->producer, 0);
    }
    const lnr_range *range = &quantizer->ranges[value->id];
    lnr_quantization how = lnr_quantization_of_range(range->lowest, range->highest);
    return how.scale >= FLT_MIN && how.scale <= FLT_MAX ? how : (lnr_quantization){1, 0};
}

static void read_as_codes(lnr_rewriter *rewriter, lnr_node *node, int input) {
    lnr_builder *builder = &rewriter->builder;
    lnr_value *x = lnr_node_input(node, input);
    lnr_twin *twin = &rewriter->twins[x->id];
    if (twin->form != -1) {
        const lnr_quantization how = quantization_of(rewriter->quantizer, x);
        lnr_value *scale = lnr_emit_scalar(builder, LNR_FLOAT32, how.scale);
        lnr_value *zero = lnr_emit_scalar(builder, LNR_UINT8, how.zero_point);
        lnr_value *codes = lnr_emit(builder, "QuantizeLinear", LNR_INPUTS(x, scale, zero), NULL);
        *twin = (lnr_twin){-1, .reals = lnr_emit(builder, "DequantizeLinear",
                                                 LNR_INPUTS(codes, scale, zero), NULL)};
    }
    lnr_node_set_input(node, input, twin->reals);
}

static lnr_value *count_bias(lnr_builder *builder, const float *bias, const lnr_view *weight_scales,
                             float input_scale) {
    int32_t *counts;
    float *scales;
    lnr_value *codes = lnr_emit_zeros(builder, LNR_INT32, 1, weight_scales->shape, &counts);
    lnr_value *steps = lnr_emit_zeros(builder, LNR_FLOAT32, 1, weight_scales->shape, &scales);
    for (int64_t i = 0; !builder->status && i < weight_scales->shape[0]; i++) {
        scales[i] = ((const float *)weight_scales->data)[i] * input_scale;
        const float count = rintf(bias[i] / scales[i]);
        counts[i] = fabsf(count) < 0x1p31F ? (int32_t)count : 0; // Or the scale has underflowed.
    }
    return lnr_emit(builder, "DequantizeLinear", LNR_INPUTS(codes, steps),
                    LNR_WITH(LNR_SET_INT("axis", 0)));
}

static void code_layer(lnr_rewriter *rewriter, const lnr_layer *layer, float input_scale) {
    const lnr_value *added = lnr_node_input(layer->node, 2);
    const bool is_counted =
        lnr_has_floats_within(added, LARGEST_BIAS) && added->type.rank == 1 &&
        lnr_type_count(&added->type) == layer->weights.shape[layer->channel_axis];
    const float *bias = is_counted ? added->constant->view.data : NULL;
    // No engine sums a depthwise filter's products in 16 bits.
    const bool is_depthwise = layer->kind == LNR_CONVOLUTION && layer->weights.shape[1] == 1 &&
                              layer->weights.shape[0] == lnr_node_int(layer->node, "group");
    const lnr_value *scales = lnr_code_channels(rewriter, layer, !is_depthwise, bias, input_scale);
    if (bias && scales) {
        lnr_node_set_input(
            layer->node, 2,
            count_bias(&rewriter->builder, bias, &scales->constant->view, input_scale));
    }
}

bool lnr_code_activations(lnr_rewriter *rewriter, const lnr_layer *layer) {
    const lnr_quantizer *quantizer = rewriter->quantizer;
    lnr_node *node = layer->node;
    const bool has_sums = layer->kind == LNR_PRODUCT || layer->kind == LNR_CONVOLUTION;
    const float input_scale =
        has_sums ? quantization_of(quantizer, lnr_node_input(node, 0)).scale : 0;
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        if (input && (quantizer->ranges[input->id].is_stored || (has_sums && i == 0))) {
            read_as_codes(rewriter, node, i);
        }
    }
    if (has_sums) {
        code_layer(rewriter, layer, input_scale);
    }
    return has_sums || lnr_code_weights(rewriter, layer);
}
