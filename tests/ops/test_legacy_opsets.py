"""The forms that operators had in opsets 1 to 6."""

import numpy as np
import onnx
import pytest

import lanner
from tests import support
from tests.ops.tensors import check, model_of, sample

X = sample((2, 3, 3, 4))
CHANNELS = np.float32([0.5, 2, 3])
PER_CHANNEL = CHANNELS[:, None, None]


@pytest.mark.parametrize(
    ("operator", "function"),
    [
        ("Add", np.add),
        ("Sub", np.subtract),
        ("Mul", np.multiply),
        ("Div", np.divide),
        ("Less", np.less),
        ("Greater", np.greater),
    ],
)
def test_broadcasting_from_an_axis(operator, function):
    body = f"y = {operator}<broadcast=1, axis=1>(x, b)"
    check(body, {"x": X}, function(X, PER_CHANNEL), 6, 1e-6, b=CHANNELS)


@pytest.mark.parametrize(
    ("attributes", "shape", "aligned"),
    [
        ("broadcast=1", (3, 4), (3, 4)),
        ("broadcast=1, axis=-1", (4,), (4,)),
        ("broadcast=1, axis=0", (2,), (2, 1, 1, 1)),
        ("broadcast=1, axis=1", (3, 3), (3, 3, 1)),
        ("broadcast=1, axis=2", (3, 4), (3, 4)),
        ("broadcast=1, axis=3", (1, 1), ()),
        ("broadcast=1, axis=1", (), ()),
        ("broadcast=0, axis=1, consumed_inputs=[0, 0]", X.shape, X.shape),
    ],
)
def test_shapes_that_broadcast(attributes, shape, aligned):
    b = sample(shape, seed=1)
    check(f"y = Add<{attributes}>(x, b)", {"x": X, "b": b}, X + b.reshape(aligned), 1)


def test_broadcasting_where_ranks_are_unknown():
    feeds = {"x": X, "b": CHANNELS}
    model = model_of("y = Mul<broadcast=1, axis=1>(x, b)", feeds, opset=6)
    for port in model.graph.input:
        port.type.tensor_type.ClearField("shape")
    support.assert_close(support.session(model).run(None, feeds)[0], X * PER_CHANNEL)


@pytest.mark.parametrize(
    ("opset", "body", "expected"),
    [
        (1, "y = Relu<consumed_inputs=[0]>(x)", X.clip(0)),
        (1, "y = Clip<min=0.0, max=0.5, consumed_inputs=[0]>(x)", X.clip(0, 0.5)),
        (6, "y = PRelu(x, c)", np.where(X < 0, X * PER_CHANNEL, X)),
        (5, "y = Selu(x)", 1.0507 * np.where(X > 0, X, 1.6732 * np.expm1(X))),
        (5, 'y = Cast<to="INT32">(x)', X.astype(np.int32)),
        (1, 'y = Cast<to="DOUBLE">(x)', X.astype(np.float64)),
        (3, "y = Concat(x, x)", np.hstack([X, X])),
        (4, "y = Reshape<shape=[0, -1]>(x)", X.reshape(2, -1)),
        (1, "y = Pad<paddings=[0, 0, 0, 1, 0, 0, 0, 0]>(x)", np.insert(X, 0, 0, 3)),
        (1, "a, y = Split<axis=3>(x, sizes)", X[..., 1:]),
        (1, "a, y = Split<axis=3, split=[3, 1]>(x)", X[..., 3:]),
        (5, "y = Tile(x, two, one)", np.tile(X, (1, 2, 1, 1))),
        (6, "y = Upsample<height_scale=2.0, width_scale=1.0>(x)", X.repeat(2, 2)),
        (1, 'y = Upsample<height_scale=1.0, width_scale=1.0, mode="bilinear">(x)', X),
        (1, "y = GlobalLpPool<p=1.0>(x)", abs(X).sum((2, 3), keepdims=True)),
        (6, "y, mask = Dropout<is_test=1, ratio=0.3>(x)", X),
        (
            1,
            "y = BatchNormalization<is_test=1, spatial=1, epsilon=0.0, "
            "consumed_inputs=[0, 0, 0, 1, 1]>(x, c, c, c, c)",
            (X - PER_CHANNEL) * np.sqrt(PER_CHANNEL) + PER_CHANNEL,
        ),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else None,
)
def test_form(opset, body, expected):
    constants = {"sizes": np.float32([1, 3]), "one": np.float32(1), "two": np.float32(2)}
    check(body, {"x": X}, expected, opset, 1e-6, c=CHANNELS, **constants)


def test_gemm():
    a, b = sample((2, 4)), sample((3, 4), seed=1)
    body = "y = Gemm<broadcast=1, transB=1>(a, b, c)"
    check(body, {"a": a}, a @ b.T + CHANNELS, 6, 1e-6, b=b, c=CHANNELS)


def test_a_channel_bias_is_fused_as_in_newer_opsets():
    body = "a = Conv(x, w)  y = Add<broadcast=1, axis=1>(a, c)"
    model = model_of(body, {"x": X}, opset=1, w=sample((3, 3, 1, 1)), c=CHANNELS)
    assert "Add" not in [
        step["operator"] for step in support.steps(support.session(model), {"x": X})
    ]


def test_a_simplified_model_is_valid(tmp_path):
    body = "a = Mul<broadcast=1, axis=1>(x, c)  y = Reshape<shape=[2, -1]>(a)"
    onnx.save(model_of(body, {"x": X}, opset=4, c=CHANNELS), tmp_path / "old.onnx")
    lanner.Graph.load(tmp_path / "old.onnx").simplify().save(tmp_path / "new.onnx")
    onnx.checker.check_model(tmp_path / "new.onnx", full_check=True)
    (y,) = support.session(tmp_path / "new.onnx").run(None, {"x": X})
    support.assert_close(y, (X * PER_CHANNEL).reshape(2, -1))


@pytest.mark.parametrize(
    ("opset", "body", "error", "message"),
    [
        (7, "y = Add<broadcast=1>(x, x)", lanner.InvalidGraph, 'no attribute "broadcast"'),
        (6, "y = Add<broadcast=1, axis=0>(x, c)", lanner.InvalidGraph, "do not broadcast"),
        (1, 'y = Cast<to="REAL">(x)', lanner.InvalidGraph, '"to" is a string'),
        (1, "y = GlobalLpPool<p=1.5>(x)", lanner.NotImplemented, "only whole powers"),
    ],
)
def test_refusal(opset, body, error, message):
    with pytest.raises(error, match=message):
        support.session(model_of(body, {"x": X}, opset=opset, c=CHANNELS))
