// Finds the nodes whose weights can become codes, in a graph that has been simplified.

#ifndef LNR_QUANTIZER_LAYER_H
#define LNR_QUANTIZER_LAYER_H

#include "ir/graph.h"

typedef enum lnr_layer_kind {
    LNR_NO_LAYER,
    LNR_PRODUCT, // A MatMul, or a Gemm that is one with a bias.
    LNR_CONVOLUTION,
    LNR_TABLE, // A Gather of rows.
} lnr_layer_kind;

typedef struct lnr_layer {
    lnr_layer_kind kind;
    lnr_node *node;
    int weights_input;
    lnr_view weights; // As the node sees them: float32, aligned and finite, but perhaps strided.
    int channel_axis;
} lnr_layer;

lnr_layer lnr_layer_of(lnr_node *node);

static inline lnr_value *lnr_layer_weights(const lnr_layer *layer) {
    return lnr_node_input(layer->node, layer->weights_input);
}

// The weights as [channels, ...], with the other axes in the order in which engines sum over them.
lnr_view lnr_layer_by_channels(const lnr_layer *layer, const lnr_view *weights);

// Whether the value is a float32 constant that is not empty, with no size above `largest`.
bool lnr_has_floats_within(const lnr_value *value, float largest);

#endif
