"""A float16 model is fused like any other, and stays in float16 on a device that has it."""

import numpy as np
import onnx
import pytest

from tests import support
from tests.devices import toys
from tests.passes.rewriting import build


def halved(inputs, body):
    model = build(inputs, body)
    for weight in model.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT:
            array = onnx.numpy_helper.to_array(weight).astype(np.float16)
            weight.CopyFrom(onnx.numpy_helper.from_array(array, weight.name))
    return model


def operators(model, session, scale=1.0):
    shape = session.get_inputs()[0].shape
    feeds = {"x": np.random.default_rng(0).normal(0, scale, shape).astype(np.float16)}
    (expected,) = support.session(model).run(None, feeds)
    assert np.isfinite(expected).all()
    support.assert_close(session.run(None, feeds)[0], expected, tolerance=3e-3)
    steps = support.steps(session, feeds)[1:-1]
    return " ".join(step["operator"].removeprefix("lanner.") for step in steps)


def on_device(inputs, body, scale=1.0):
    model = halved(inputs, body)
    return operators(model, support.session(model, support.DEVICE_PROVIDER, fallback=False), scale)


@pytest.mark.parametrize(
    ("inputs", "body", "expected"),
    [
        (
            "float16[5,8] x",
            "a = MatMul(x, $(8,8)) b = Add(a, $(8)) c = Add(b, x) y = Relu(c)",
            "MatMul",
        ),
        (
            "float16[1,4,6,6] x",
            """c = Conv<pads=[1,1,1,1]>(x, $(8,4,3,3))
               n = BatchNormalization(c, $(8), $(8), $(8), $+(8)) r = Relu(n)
               y = MaxPool<kernel_shape=[2,2]>(r)""",
            "Transpose Conv MaxPool Transpose",
        ),
        (
            "float16[5,8] x",
            """s = Mul(x, x) m = ReduceMean(s, $[-1]) e = Add(m, $0.001) r = Sqrt(e)
               d = Div(x, r) n = Mul(d, $(8)) y = MatMul(n, $(8,8))""",
            "RMSNormalization MatMul",
        ),
    ],
)
def test_no_cast_is_left(inputs, body, expected):
    assert on_device(inputs, body) == expected


def test_what_the_model_computes_in_float32_stays_so():
    body = "w = Cast<to=1>(x) s = Mul(w, w) m = ReduceMean(s, $[-1]) r = Sqrt(m) y = Cast<to=10>(r)"
    assert "ReduceMean" in on_device("float16[5,8] x", body, scale=3000)


LARGE = np.random.default_rng(0).normal(0, 1000, (5, 8)).astype(np.float32)


@pytest.mark.parametrize(
    ("inputs", "body", "feeds"),
    [
        (
            "float16[5,8] x",
            "a = Mul(x, x) t = Tanh(a) u = Cast<to=1>(t) w = Cast<to=1>(x) s = Mul(w, w) "
            "y = Add(s, u)",
            {"x": LARGE.astype(np.float16)},
        ),
        ("float[5,8] x", "y = RMSNormalization(x, ones)", {"x": 1000 * LARGE}),
        (
            "float16[5,8] x, float[8] v",
            "y = BatchNormalization(x, ones, ones, $(8), v)",
            {"x": LARGE.astype(np.float16), "v": np.full(8, 1e6, np.float32)},
        ),
        ("float16[8] x", "y = Pow(x, $10.503)", {"x": np.full(8, 2.5, np.float16)}),
    ],
)
def test_float32_beside_float16_is_not_narrowed(inputs, body, feeds):
    model = build(inputs, body, opset=23, ones=np.ones(8, np.float16))
    (expected,) = support.session(model, "ReferenceExecutionProvider", "none").run(None, feeds)
    (actual,) = support.session(model, support.DEVICE_PROVIDER, fallback=False).run(None, feeds)
    support.assert_close(actual, expected, tolerance=1e-3)


def test_weights_that_folding_makes_too_large_stay_wide():
    body = "a = MatMul(x, $+(8,8)) y = Mul(a, $60000)"
    assert on_device("float16[5,8] x", body, scale=1e-3) in ("Cast MatMul Cast", "MatMul")


def test_a_device_without_float16_gets_float32():
    model = halved("float16[64,64] x", "a = MatMul(x, $(64,64)) y = MatMul(a, $(64,64))")
    assert operators(model, toys.session(model)) == "Upload MatMul MatMul Download"
