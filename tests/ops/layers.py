"""What the tests of network operators share: models of one node, and sliding windows in NumPy."""

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from hypothesis import strategies as st
from onnx import helper, numpy_helper

from tests import support

# Each narrow type is allowed one rounding of the result.
TOLERANCES = {np.float16: 1e-3, ml_dtypes.bfloat16: 8e-3, np.float32: 1e-5, np.float64: 1e-12}

# How much a model says of its inputs' shapes.
declarations = st.sampled_from(["fixed", "free batch", "free", "no rank"])


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def quantized(*shape, dtype):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max, shape, dtype, True)


def declare(name, array, declared):
    free = {"fixed": 0, "free batch": 1}.get(declared, array.ndim)
    shape = [f"{name}{axis}" if axis < free else size for axis, size in enumerate(array.shape)]
    dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, dtype, None if declared == "no rank" else shape)


def one_node(op, inputs, *, fed=1, declared="fixed", outputs=1, opset=22, **attributes):
    """Give a model and its feeds. Inputs after the first `fed` are initializers; None is absent."""
    names = ["" if array is None else "abcdefgh"[index] for index, array in enumerate(inputs)]
    present = [(name, array) for name, array in zip(names, inputs, strict=True) if name]
    results = [f"y{index}" for index in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, name="layer", **attributes)],
        "main",
        [declare(name, array, declared) for name, array in present[:fed]],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(array, name) for name, array in present[fed:]],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])
    return model, dict(present[:fed])


def check(op, inputs, *expected, tolerance=1e-5, **options):
    """Require the expected outputs of one node from every provider."""
    model, feeds = one_node(op, inputs, outputs=len(expected), **options)
    for provider in support.PROVIDERS:
        actual = support.session(model, provider).run(None, feeds)
        for found, wanted in zip(actual, expected, strict=True):
            support.assert_close(found, wanted, tolerance)


@dataclass
class Axis:
    """One spatial axis of a window, with its automatic padding resolved."""

    size: int
    kernel: int
    stride: int = 1
    dilation: int = 1
    begin: int = 0
    end: int = 0

    @property
    def reach(self):
        return (self.kernel - 1) * self.dilation + 1

    def starts(self, ceil_mode=False):
        """Where each window starts, counting from the input's first element."""
        steps = (self.size + self.begin + self.end - self.reach) / self.stride
        count = (math.ceil if ceil_mode else math.floor)(steps) + 1
        starts = np.arange(count) * self.stride - self.begin
        return starts[starts < self.size] if ceil_mode else starts


@st.composite
def windows(draw, pads_within_kernel=False):
    """Give the axes of a window in one to three dimensions, and the attributes that say so."""
    rank = draw(st.sampled_from([2, 2, 2, 1, 3]))
    auto_pad = draw(st.sampled_from(["NOTSET"] * 4 + ["VALID", "SAME_UPPER", "SAME_LOWER"]))
    axes = []
    for _ in range(rank):
        kernel = draw(st.sampled_from([3, 1, 2, 3, 5] if rank < 3 else [1, 2, 3]))
        axis = Axis(0, kernel, draw(st.integers(1, 3)), draw(st.sampled_from([1, 1, 1, 2, 3])))
        if auto_pad == "NOTSET":
            pads = st.integers(0, kernel - 1 if pads_within_kernel else 3)
            axis.begin, axis.end = draw(pads), draw(pads)
        least = 1 if "SAME" in auto_pad else max(1, axis.reach - axis.begin - axis.end)
        axis.size = least + draw(st.integers(0, (40, 14, 4)[rank - 1]))
        if "SAME" in auto_pad:
            total = max(0, (axis.size - 1) // axis.stride * axis.stride + axis.reach - axis.size)
            axis.begin = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
            axis.end = total - axis.begin
        axes.append(axis)
    attributes = {
        "auto_pad": auto_pad,
        "strides": [axis.stride for axis in axes],
        "dilations": [axis.dilation for axis in axes],
    }
    if auto_pad == "NOTSET":
        attributes["pads"] = [axis.begin for axis in axes] + [axis.end for axis in axes]
    return axes, attributes


def taps(x, axes, padding, beyond=None, ceil_mode=False):
    """Stack what each tap of the kernel reads: [tap, batch, channel, output positions...].

    `padding` fills the pads, and `beyond` what `ceil_mode` reads past them.
    """
    whole = [(0, 0), (0, 0)]
    x = np.pad(x, whole + [(axis.begin, axis.end) for axis in axes], constant_values=padding)
    if ceil_mode:
        x = np.pad(x, whole + [(0, axis.stride) for axis in axes], constant_values=beyond)
    stack = []
    for tap in np.ndindex(*(axis.kernel for axis in axes)):
        positions = [
            axis.starts(ceil_mode) + axis.begin + k * axis.dilation
            for axis, k in zip(axes, tap, strict=True)
        ]
        stack.append(x[(..., *np.ix_(*positions))])
    return np.stack(stack)
