"""Seeded operands, and formulas from the ONNX specification in NumPy. Images are NCHW."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def f32(values):
    """Return `values` as a float32 array."""
    return np.array(values, dtype=np.float32)


class Sampler:
    """A seeded source of float32 arrays."""

    def __init__(self, seed=0):
        self._generator = np.random.default_rng(seed)

    def normal(self, *shape):
        """Draw from the standard normal distribution."""
        return f32(self._generator.standard_normal(shape))

    def positive(self, *shape):
        """Draw uniformly from [0.5, 2), which suits scales, variances and divisors."""
        return f32(self._generator.uniform(0.5, 2.0, shape))


def pad2d(x, begin, end, value=0.0):
    """Pad both spatial axes with a constant."""
    return np.pad(x, [(0, 0), (0, 0), (begin, end), (begin, end)], constant_values=value)


def windows(x, kernel, stride=1, dilation=1):
    """Return every whole square window, shaped `[N, C, out_h, out_w, kernel, kernel]`."""
    span = (kernel - 1) * dilation + 1
    view = sliding_window_view(x, (span, span), axis=(2, 3))
    return view[:, :, ::stride, ::stride, ::dilation, ::dilation]


def conv2d(x, w, *, dilation=1, group=1):
    """Convolve with a square kernel, stride 1, no padding and no bias."""
    patches = windows(x.astype(np.float64), w.shape[-1], dilation=dilation)
    groups = zip(np.split(patches, group, axis=1), np.split(w, group), strict=True)
    parts = [np.einsum("nchwij,mcij->nmhw", patch, kernel) for patch, kernel in groups]
    return f32(np.concatenate(parts, axis=1))


def batch_norm(x, scale, bias, mean, var):
    """Apply inference-mode BatchNormalization with the default epsilon."""
    scale, bias, mean, var = (p.reshape(-1, 1, 1) for p in (scale, bias, mean, var))
    return f32((x - mean) / np.sqrt(var + 1e-5) * scale + bias)


def sigmoid(x):
    """Return the logistic function of `x`, in float64."""
    return 1 / (1 + np.exp(-x.astype(np.float64)))


def softmax(x, axis=-1):
    """Normalise jointly over the given axes."""
    weights = np.exp(x.astype(np.float64) - x.max(axis=axis, keepdims=True))
    return f32(weights / weights.sum(axis=axis, keepdims=True))
