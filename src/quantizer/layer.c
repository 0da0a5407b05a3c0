// Tells which kind of layer a node is. Such nodes are as they were written, without their defaults.

#include "quantizer/layer.h"

#include <math.h>

// The difference of two such weights is finite.
#define LARGEST_WEIGHT 1e38F

bool lnr_has_floats_within(const lnr_value *value, float largest) {
    if (!value || !value->constant || value->type.dtype != LNR_FLOAT32) {
        return false;
    }
    const lnr_loose_float *floats = value->constant->view.data;
    const int64_t count = lnr_view_count(&value->constant->view);
    bool is_within = count > 0;
    for (int64_t i = 0; i < count; i++) {
        is_within &= fabsf(floats[i]) <= largest;
    }
    return is_within;
}

static bool is_one(const lnr_node *node, const char *factor) {
    const lnr_attribute *attribute = lnr_node_attribute(node, factor);
    return !attribute || attribute->real == 1;
}

static lnr_layer_kind kind_of(const lnr_node *node) {
    if (lnr_node_is(node, "Gemm")) {
        return is_one(node, "alpha") && is_one(node, "beta") && !lnr_node_int(node, "transA")
                   ? LNR_PRODUCT
                   : LNR_NO_LAYER;
    }
    return lnr_node_is(node, "MatMul")                                  ? LNR_PRODUCT
           : lnr_node_is(node, "Conv")                                  ? LNR_CONVOLUTION
           : lnr_node_is(node, "Gather") && !lnr_node_int(node, "axis") ? LNR_TABLE
                                                                        : LNR_NO_LAYER;
}

lnr_layer lnr_layer_of(lnr_node *node) {
    lnr_layer layer = {kind_of(node), node};
    layer.weights_input = layer.kind != LNR_TABLE;
    const lnr_value *weights = layer.kind ? lnr_layer_weights(&layer) : NULL;
    // A table that is tied to a product is not transposed ahead of time.
    const bool is_tied =
        weights && weights->type.rank == 2 && lnr_node_is(weights->producer, "Transpose");
    const lnr_value *source = is_tied ? lnr_node_input(weights->producer, 0) : weights;
    if (!lnr_has_floats_within(source, LARGEST_WEIGHT) ||
        (layer.kind == LNR_CONVOLUTION ? source->type.rank < 3 : source->type.rank != 2)) {
        return (lnr_layer){LNR_NO_LAYER, node};
    }
    layer.weights = source->constant->view;
    if (is_tied) {
        lnr_ints order = lnr_node_ints(weights->producer, "perm");
        layer.weights =
            lnr_view_move_axis(&layer.weights, 0, order.count ? (int)order.items[0] : 1);
    }
    layer.channel_axis = layer.kind == LNR_PRODUCT && !lnr_node_int(node, "transB");
    return layer;
}

lnr_view lnr_layer_by_channels(const lnr_layer *layer, const lnr_view *weights) {
    return layer->kind == LNR_CONVOLUTION ? lnr_view_move_axis(weights, 1, weights->rank - 1)
                                          : lnr_view_move_axis(weights, layer->channel_axis, 0);
}
