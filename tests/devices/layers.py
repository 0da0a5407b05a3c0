"""Single products and convolutions with seeded weights, and a check of one against the CPU."""

from typing import NamedTuple

import numpy as np
import onnx

from tests import support

CUDA = "CUDAExecutionProvider"
DTYPES = ["float32", "float16"]
ACTIVATIONS = {
    "none": "Identity",
    "relu": "Relu",
    "erf": "Gelu",
    "tanh": 'Gelu<approximate="tanh">',
}


class Layer(NamedTuple):
    model: onnx.ModelProto
    feeds: dict[str, np.ndarray]


def build(body, dtype, inputs, weights=None):
    """`body` computes y from inputs and weights, which are given by their shapes."""
    rng = np.random.default_rng(0)
    feeds = {name: rng.uniform(-1, 1, shape).astype(dtype) for name, shape in inputs.items()}
    constants = {
        name: rng.uniform(-0.5, 0.5, shape).astype(dtype) for name, shape in (weights or {}).items()
    }
    spelled = "float16" if dtype == "float16" else "float"
    ports = ", ".join(f"{spelled}{list(shape)} {name}" for name, shape in inputs.items())
    return Layer(support.build(f"({ports}) => (y) {{ {body} }}", 24, **constants), feeds)


def _finish(node, dtype, x, w, bias, y, residual, activation):
    body = f"{node} {'s = Add(p, r)' if residual else 's = Identity(p)'}"
    inputs = {"x": x} | ({"r": y} if residual else {})
    weights = {"w": w} | ({"b": [bias]} if bias else {})
    return build(f"{body} y = {ACTIVATIONS[activation]}(s)", dtype, inputs, weights)


def dense(dtype, rows, depth, columns, bias=True, residual=False, activation="none"):
    node = "m = MatMul(x, w) p = Add(m, b)" if bias else "p = MatMul(x, w)"
    shapes = [rows, depth], [depth, columns], bias and columns, [rows, columns]
    return _finish(node, dtype, *shapes, residual, activation)


def conv(dtype, x, w, attributes="", bias=True, residual=False, activation="none"):
    """With a residual, the attributes must keep the image's size."""
    node = f"p = Conv{f'<{attributes}>' if attributes else ''}(x, w{', b' if bias else ''})"
    y = [x[0], w[0], *x[2:]]
    return _finish(node, dtype, x, w, bias and w[0], y, residual, activation)


def check(layer, runs=3, tolerance=None, **settings):
    """Run often enough to be replayed, and give the step of the product or the convolution."""
    [expected] = support.session(layer.model, "ReferenceExecutionProvider").run(None, layer.feeds)
    tolerance = tolerance or (2e-3 if expected.dtype == np.float16 else 1e-5)
    session = support.session(layer.model, CUDA, fallback=False, settings=settings)
    for _ in range(runs):
        support.assert_close(session.run(None, layer.feeds)[0], expected, tolerance)
    steps = support.steps(session, layer.feeds)
    [step] = (each for each in steps if each["operator"].endswith(("Conv", "MatMul", "Gemm")))
    return step
