// The activations that layers end with. Each lets NaN through.

#ifndef LNR_BACKENDS_GPU_KERNELS_ACTIVATION_CL
#define LNR_BACKENDS_GPU_KERNELS_ACTIVATION_CL

#include "activation.h"

// Written with comparisons, since `fmin` and `fmax` drop a NaN.
FUNCTION float clip(float x, float low, float high) {
    float raised = x < low ? low : x;
    return raised > high ? high : raised;
}

FUNCTION float sigmoid(float x) {
    return 1.0f / (1.0f + exp(-x));
}

FUNCTION float activate(activation_settings with, float x) {
    switch (with.kind) {
    case ACTIVATION_CLIP:
        return clip(x, with.alpha, with.beta);
    case ACTIVATION_LEAKY_RELU:
        return x < 0.0f ? with.alpha * x : x;
    case ACTIVATION_ELU:
        return x < 0.0f ? with.alpha * expm1(x) : x;
    case ACTIVATION_SIGMOID:
        return sigmoid(x);
    case ACTIVATION_HARD_SIGMOID:
        return clip(with.alpha * x + with.beta, 0.0f, 1.0f);
    case ACTIVATION_HARD_SWISH:
        return x * clip(x / 6.0f + 0.5f, 0.0f, 1.0f);
    case ACTIVATION_SWISH:
        return x * sigmoid(with.alpha * x);
    case ACTIVATION_TANH:
        return tanh(x);
    // 1 + erf(x) and 1 + tanh(x) would cancel for negative x; erfc and the sigmoid do not.
    case ACTIVATION_GELU:
        return 0.5f * x * erfc(-0.70710678f * x);
    case ACTIVATION_GELU_TANH:
        return x * sigmoid(1.59576912f * (x + 0.044715f * x * x * x));
    default:
        return x;
    }
}

// The commonest two kinds are settled once for all four.
FUNCTION float4 activate4(activation_settings with, float4 v) {
    if (with.kind == ACTIVATION_NONE) {
        return v;
    }
    if (with.kind == ACTIVATION_CLIP) {
        return make_float4(clip(v.x, with.alpha, with.beta), clip(v.y, with.alpha, with.beta),
                           clip(v.z, with.alpha, with.beta), clip(v.w, with.alpha, with.beta));
    }
    return make_float4(activate(with, v.x), activate(with, v.y), activate(with, v.z),
                       activate(with, v.w));
}

#endif
