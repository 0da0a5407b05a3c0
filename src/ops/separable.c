// The activations of a separable convolution's pointwise layers.

#include "ops/separable.h"

static const lnr_parameter parameters[][3] = {{LNR_POINTWISE_PARAMETERS("expansion")},
                                              {LNR_POINTWISE_PARAMETERS("projection")}};

static const char *name_of(lnr_pointwise layer, int index) {
    return parameters[layer == LNR_PROJECTION][index].attribute.name;
}

lnr_activation lnr_pointwise_activation(const lnr_node *node, lnr_pointwise layer) {
    return (lnr_activation){(lnr_activation_kind)lnr_node_int(node, name_of(layer, 0)),
                            lnr_node_float(node, name_of(layer, 1)),
                            lnr_node_float(node, name_of(layer, 2))};
}

void lnr_pointwise_set_activation(lnr_node *node, lnr_pointwise layer, lnr_activation activation) {
    lnr_node_set_int(node, name_of(layer, 0), activation.kind);
    lnr_node_set_float(node, name_of(layer, 1), activation.alpha);
    lnr_node_set_float(node, name_of(layer, 2), activation.beta);
}
