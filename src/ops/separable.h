// A depthwise convolution with the pointwise ones around it, which only the host runs.
//
// lanner.SeparableConv (X, W, bias?, residual?, E?, E_bias?, P?, P_bias?) -> Y
//     Three lanner.Convs of pictures in a row, each with its own activation: a 1x1 expansion by E,
//     a depthwise one by W with the node's attributes, and a 1x1 projection by P, which adds
//     `residual`. Either 1x1 may be absent. The weights are constants.

#ifndef LNR_OPS_SEPARABLE_H
#define LNR_OPS_SEPARABLE_H

#include "ops/fused.h"

// Each is the index of that layer's weights, which its bias follows.
typedef enum lnr_pointwise { LNR_EXPANSION = 4, LNR_PROJECTION = 6 } lnr_pointwise;

#define LNR_POINTWISE_PARAMETERS(layer)                                                            \
    LNR_INT(layer "_activation", LNR_NO_ACTIVATION), LNR_FLOAT(layer "_alpha", 0),                 \
        LNR_FLOAT(layer "_beta", 0)

lnr_activation lnr_pointwise_activation(const lnr_node *node, lnr_pointwise layer);
void lnr_pointwise_set_activation(lnr_node *node, lnr_pointwise layer, lnr_activation activation);

#endif
