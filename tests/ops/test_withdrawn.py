"""The experimental operators that the standard withdrew."""

import numpy as np
import onnxruntime
import pytest

import lanner
from tests import support
from tests.ops.tensors import check, i64, model_of, sample

X = sample((2, 3, 5, 6))

CASES = {
    "Scale<scale=2.5>(x)": 2.5 * X,
    "Affine<alpha=2.0, beta=0.5>(x)": 2 * X + 0.5,
    "Affine<alpha=2.0>(x)": 2 * X,
    "ImageScaler<scale=0.5, bias=[1.0, 2.0, 3.0]>(x)": X / 2 + np.float32([[[1]], [[2]], [[3]]]),
    "ScaledTanh<alpha=2.0, beta=0.5>(x)": 2 * np.tanh(X / 2),
    "ParametricSoftplus<alpha=2.0, beta=0.5>(x)": 2 * np.log1p(np.exp(X / 2)),
    "Crop<border=[1, 2, 3, 0]>(x)": X[..., 2:, 1:-3],
    "Crop<border=[0, 1, 0, 2]>(x)": X[..., 1:-2, :],
    "Crop<border=[1, 2, 0, 0], scale=[2, 4]>(x)": X[..., 2:4, 1:5],
}


@pytest.mark.parametrize("call", CASES)
def test_values(call):
    for opset in (1, 9, 13):
        check(f"y = {call}", {"x": X}, CASES[call], opset, 1e-6)
    model = model_of(f"y = {call}", {"x": X}, opset=9)
    (y,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": X})
    support.assert_close(y, CASES[call], 1e-6)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_types(dtype):
    x = np.arange(6, dtype=dtype).reshape(1, 2, 1, 3)
    check("y = ImageScaler<scale=2.0, bias=[1.0, 1.0]>(x)", {"x": x}, 2 * x + 1, 8)


def test_dynamic_slice():
    bounds = {"s": i64([1, -2]), "e": i64([3, 99])}
    check("y = DynamicSlice(x, s, e)", {"x": X}, X[1:, -2:], 9, **bounds)
    check("y = DynamicSlice(x, s, e, a)", {"x": X}, X[..., -2:, 1:3], 9, a=i64([3, 2]), **bounds)


@pytest.mark.parametrize(("across", "axes"), [(0, (0, 2, 3)), (1, None)])
@pytest.mark.parametrize("normalizes", [0, 1])
def test_first_mean_variance_normalization(across, axes, normalizes):
    body = f"y = MeanVarianceNormalization<across_channels={across}, "
    body += f"normalize_variance={normalizes}>(x)"
    expected = (X - X.mean(axes, keepdims=True)) / X.std(axes, keepdims=True) ** normalizes
    check(body, {"x": X}, expected, 8, 1e-5)
    model = model_of(body, {"x": X}, opset=8)
    (y,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": X})
    support.assert_close(y, expected, 1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("Crop(x)", "border"),
        ("Crop<border=[1, 2]>(x)", "border has 2 numbers, but needs 4"),
        ("Crop<border=[0, 0, 0, 0], scale=[1, -1]>(x)", "scale has -1"),
        ("ImageScaler<bias=[1.0, 2.0]>(x)", "broadcast"),
        ("ImageScaler<bias=[1, 2, 3]>(x)", "bias"),
        ("Affine()", "input"),
        ("DynamicSlice(x)", "input"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(lanner.InvalidGraph, match=message):
        support.session(model_of(f"y = {call}", {"x": X}, opset=9))
