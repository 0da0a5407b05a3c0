// The rewrites that need no calibration.
//
//     w              =>   Cast<float>(halves)
//     Conv(x, w)     =>   Conv(x, DequantizeLinear(codes))
//     Gather(w, i)   =>   GatherBlockQuantized(codes, i)
//     MatMul(x, w)   =>   MatMulNBits(x, codes)
//                    or   Cast<float>(MatMulInteger(DynamicQuantizeLinear(x), codes)) * scales

#include "quantizer/quantizer.h"

#define LARGEST_HALF 65504.0F

// Fewer weights than this save less than the nodes that they need.
enum { FEWEST_WEIGHTS = 256 };

enum { HALVES = 1, ACTIVATIONS, BLOCKS, CHANNELS };

// Gives the weights' twin, and whether it has yet to be made.
static bool claim_twin(lnr_rewriter *rewriter, const lnr_layer *layer, int rounding,
                       lnr_twin **twin) {
    const int form = (rounding * 4 + (int)layer->kind) * 2 + layer->channel_axis;
    *twin = &rewriter->twins[lnr_layer_weights(layer)->id];
    if ((*twin)->form == form) {
        return false;
    }
    **twin = (lnr_twin){form};
    return true;
}

bool lnr_halve_weights(lnr_rewriter *rewriter, lnr_node *node) {
    bool has_changed = false;
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *weights = lnr_node_input(node, i);
        if (!weights || weights->type.rank < 2 || lnr_type_count(&weights->type) < FEWEST_WEIGHTS ||
            !lnr_has_floats_within(weights, LARGEST_HALF)) {
            continue;
        }
        lnr_twin *twin = &rewriter->twins[weights->id];
        if (!twin->form) {
            const lnr_view *floats = &weights->constant->view;
            uint16_t *halves;
            lnr_value *narrow = lnr_emit_zeros(&rewriter->builder, LNR_FLOAT16, floats->rank,
                                               floats->shape, &halves);
            for (int64_t at = 0, count = lnr_view_count(floats); halves && at < count; at++) {
                lnr_store_float(LNR_FLOAT16, halves, at, ((const float *)floats->data)[at]);
            }
            *twin =
                (lnr_twin){HALVES, .reals = lnr_emit(&rewriter->builder, "Cast", LNR_INPUTS(narrow),
                                                     LNR_WITH(LNR_SET_INT("to", LNR_FLOAT32)))};
        }
        lnr_node_set_input(node, i, twin->reals);
        has_changed = true;
    }
    return has_changed;
}

// A bias belongs to one layer, so weights that were scaled for one are not shared.
lnr_value *lnr_code_channels(lnr_rewriter *rewriter, const lnr_layer *layer, bool for_sums,
                             const float *bias, float input_scale) {
    lnr_twin own, *twin = &own;
    if (bias || claim_twin(rewriter, layer, CHANNELS + for_sums, &twin)) {
        const lnr_coded w =
            lnr_round_channels(&rewriter->builder, layer, for_sums, bias, input_scale);
        twin->coded = w;
        twin->reals =
            lnr_emit(&rewriter->builder, "DequantizeLinear", LNR_INPUTS(w.codes, w.scales, w.zeros),
                     LNR_WITH(LNR_SET_INT("axis", layer->channel_axis)));
    }
    lnr_node_set_input(layer->node, layer->weights_input, twin->reals);
    return twin->coded.scales;
}

static lnr_value *read_blocks(lnr_rewriter *rewriter, const lnr_layer *layer, int bits) {
    const lnr_quantizer *settings = rewriter->quantizer;
    lnr_twin *twin;
    if (claim_twin(rewriter, layer, BLOCKS, &twin)) {
        twin->coded = lnr_round_blocks(&rewriter->builder, layer, bits, settings->block_size);
    }
    const lnr_coded w = twin->coded;
    lnr_value *other = lnr_node_input(layer->node, 1 - layer->weights_input);
    if (layer->kind == LNR_TABLE) {
        return lnr_emit(
            &rewriter->builder, "com.microsoft.GatherBlockQuantized",
            LNR_INPUTS(w.codes, other, w.scales, w.zeros),
            LNR_WITH(LNR_SET_INT("bits", bits), LNR_SET_INT("block_size", settings->block_size)));
    }
    return lnr_emit(&rewriter->builder, "com.microsoft.MatMulNBits",
                    LNR_INPUTS(other, w.codes, w.scales, w.zeros),
                    LNR_WITH(LNR_SET_INT("K", layer->weights.shape[1 - layer->channel_axis]),
                             LNR_SET_INT("N", layer->weights.shape[layer->channel_axis]),
                             LNR_SET_INT("bits", bits),
                             LNR_SET_INT("block_size", settings->block_size),
                             LNR_SET_INT("accuracy_level", settings->accuracy_level)));
}

static lnr_coded code_dynamically(lnr_rewriter *rewriter, lnr_value *x, lnr_twin *twin) {
    if (twin->form != ACTIVATIONS) {
        lnr_value *made[3];
        lnr_emit_outputs(&rewriter->builder, "DynamicQuantizeLinear", LNR_INPUTS(x), NULL, made, 3);
        *twin = (lnr_twin){ACTIVATIONS, {made[0], made[1], made[2]}};
    }
    return twin->coded;
}

static lnr_value *multiply_dynamically(lnr_rewriter *rewriter, lnr_layer layer) {
    lnr_builder *builder = &rewriter->builder;
    lnr_twin *twin;
    if (claim_twin(rewriter, &layer, CHANNELS, &twin)) {
        layer.weights = lnr_view_move_axis(&layer.weights, layer.channel_axis, 1);
        layer.channel_axis = 1;
        twin->coded = lnr_round_channels(builder, &layer, true, NULL, 0);
    }
    lnr_value *x = lnr_node_input(layer.node, 0);
    const lnr_coded b = twin->coded, a = code_dynamically(rewriter, x, &rewriter->twins[x->id]);
    lnr_value *scales = lnr_emit(builder, "Mul", LNR_INPUTS(a.scales, b.scales), NULL);
    lnr_value *sums =
        lnr_emit(builder, "MatMulInteger", LNR_INPUTS(a.codes, b.codes, a.zeros, b.zeros), NULL);
    sums = lnr_emit(builder, "Cast", LNR_INPUTS(sums), LNR_WITH(LNR_SET_INT("to", LNR_FLOAT32)));
    return lnr_emit(builder, "Mul", LNR_INPUTS(sums, scales), NULL);
}

bool lnr_code_weights(lnr_rewriter *rewriter, const lnr_layer *layer) {
    const lnr_method method = rewriter->quantizer->method;
    if (!layer->kind || lnr_view_count(&layer->weights) < FEWEST_WEIGHTS) {
        return false;
    }
    if (layer->kind == LNR_CONVOLUTION) {
        lnr_code_channels(rewriter, layer, false, NULL, 0);
        return true;
    }
    // A packed row cannot have an odd length.
    const bool is_odd = layer->kind == LNR_TABLE && layer->weights.shape[1] % 2;
    lnr_value *y = method == LNR_TO_DYNAMIC && layer->kind == LNR_PRODUCT
                       ? multiply_dynamically(rewriter, *layer)
                       : read_blocks(rewriter, layer, method == LNR_TO_INT4 && !is_odd ? 4 : 8);
    lnr_value *bias = lnr_node_input(layer->node, 2);
    y = bias ? lnr_emit(&rewriter->builder, "Add", LNR_INPUTS(y, bias), NULL) : y;
    if (y) {
        // The old value moves to the new node, so that it keeps its name, its id and its readers.
        lnr_node *last = y->producer;
        last->name = layer->node->name;
        lnr_node_set_output(last, 0, layer->node->outputs[0]);
    }
    return true;
}
