// The engine's own operators, which rewrites make and no file may contain.
//
// lanner.Dims () -> Y
//     Shape arithmetic in closed form. Y has the type `dtype` and the shape `shape`, and holds
//     `dims`: expressions in the sizes of the graph's inputs, which the runtime evaluates.
//
// lanner.MatMul (A, B, bias?, residual?) -> Y
//     Y = activation(alpha * A @ B + bias + residual), where @ is NumPy's and both ranks are at
//     least 2. `transB` swaps the last two axes of B first. `bias` is a vector with an element for
//     each column, and `residual` has exactly the shape of Y.
//
// lanner.Conv (X, W, bias?, residual?) -> Y
//     Y = activation(Conv(X, W, bias) + residual), with Conv's attributes. X, Y and `residual` have
//     their channels last; W is laid out as for Conv. `residual` has exactly the shape of Y.
//
//     Only on the host, the constant weights of these two may be float16 or bfloat16 in a float32
//     layer.
//
// lanner.ConvTranspose (X, W, bias?, residual?) -> Y
//     The same for ConvTranspose.
//
// lanner.GroupNormalization (X, scale, bias) -> Y
//     GroupNormalization with the channels last, and then an activation. With `num_groups` = 0,
//     each channel is a group, as in InstanceNormalization.
//
// lanner.MaxPool, lanner.AveragePool (X) -> Y
//     The standard operators, with their attributes, on tensors that have their channels last.

#ifndef LNR_OPS_FUSED_H
#define LNR_OPS_FUSED_H

#include "ops/op.h"

// Of the tensors that are given their channels last: a batch of volumes.
#define LNR_MAX_IMAGE_RANK 5

// In the order of the choices below, which are the names of the operators that they stand for.
typedef enum lnr_activation_kind {
    LNR_NO_ACTIVATION,
    LNR_CLIP,       // Between alpha and beta. Relu is one from 0 to infinity.
    LNR_LEAKY_RELU, // With alpha.
    LNR_ELU,        // With alpha.
    LNR_SIGMOID,
    LNR_HARD_SIGMOID, // With alpha and beta.
    LNR_HARD_SWISH,
    LNR_SWISH, // With alpha: x * sigmoid(alpha * x).
    LNR_TANH,
    LNR_GELU,
    LNR_GELU_TANH, // Gelu with approximate = "tanh".
} lnr_activation_kind;

#define LNR_ACTIVATION_PARAMETERS                                                                  \
    LNR_CHOICE("activation", "none", "Clip", "LeakyRelu", "Elu", "Sigmoid", "HardSigmoid",         \
               "HardSwish", "Swish", "Tanh", "Gelu", "GeluTanh"),                                  \
        LNR_FLOAT("activation_alpha", 0), LNR_FLOAT("activation_beta", 0)

typedef struct lnr_activation {
    lnr_activation_kind kind;
    float alpha, beta;
} lnr_activation;

// The inputs that lanner.MatMul and lanner.Conv have in common.
enum { LNR_BIAS_INPUT = 2, LNR_RESIDUAL_INPUT = 3 };

// What a node of a standard operator does as an activation: LNR_NO_ACTIVATION if it is not one, or
// if its bounds are not constant.
lnr_activation lnr_activation_of(const lnr_node *node);

// The activation that a checked lanner.MatMul or lanner.Conv ends with.
lnr_activation lnr_fused_activation(const lnr_node *node);
void lnr_fused_set_activation(lnr_node *node, lnr_activation activation);

#endif
