// Hands an activation to the kernels that include kernels/activation.cl.

#ifndef LNR_BACKENDS_GPU_ACTIVATION_H
#define LNR_BACKENDS_GPU_ACTIVATION_H

#include "backends/gpu/kernels/activation.h"
#include "ops/fused.h"

_Static_assert((int)ACTIVATION_GELU_TANH == (int)LNR_GELU_TANH, "the lists of activations differ");

static inline activation_settings lnr_gpu_activation(lnr_activation activation) {
    return (activation_settings){(int)activation.kind, activation.alpha, activation.beta};
}

#endif
