// An activation as a kernel is told of it. backends/gpu/activation.h makes one.

#ifndef LNR_BACKENDS_GPU_KERNELS_ACTIVATION_H
#define LNR_BACKENDS_GPU_KERNELS_ACTIVATION_H

// These are the values of `lnr_activation_kind`.
enum {
    ACTIVATION_NONE,
    ACTIVATION_CLIP,
    ACTIVATION_LEAKY_RELU,
    ACTIVATION_ELU,
    ACTIVATION_SIGMOID,
    ACTIVATION_HARD_SIGMOID,
    ACTIVATION_HARD_SWISH,
    ACTIVATION_SWISH,
    ACTIVATION_TANH,
    ACTIVATION_GELU,
    ACTIVATION_GELU_TANH,
};

typedef struct activation_settings {
    int kind;
    float alpha, beta;
} activation_settings;

#endif
