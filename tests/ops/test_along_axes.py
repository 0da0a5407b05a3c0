"""Running totals, reversed sequences and centred crops."""

import numpy as np
import pytest

import lanner
from tests import support
from tests.ops.oracle import agree
from tests.ops.tensors import FLOATS, check, i64, model_of, precision, sample

X = sample((4, 5, 3))


@pytest.mark.parametrize("dtype", [np.int32, np.uint64, np.float64])
def test_cumulative_product(dtype):
    x, axis = sample((3, 6, 2), dtype), i64(-2)
    check("y = CumProd(x, axis)", {"x": x}, x.cumprod(1, dtype), 26, axis=axis)
    later = np.hstack([np.ones_like(x[:, :1]), x[:, :0:-1]]).cumprod(1, dtype)[:, ::-1]
    check("y = CumProd<exclusive=1, reverse=1>(x, axis)", {"x": x}, later, 26, axis=axis)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_log_cumulative_sum_of_exponentials(dtype):
    x = (X * 1000).astype(dtype)
    expected = np.logaddexp.accumulate(x.astype(float), -1).astype(dtype)
    check("y = LogCumSumExp<axis=-1>(x)", {"x": x}, expected, 29, precision(dtype))


def test_log_cumulative_sum_of_special_values():
    x = np.float32([-np.inf, -np.inf, 2, np.inf, np.inf, 1, np.nan, np.inf])
    check("y = LogCumSumExp(x)", {"x": x}, np.maximum.accumulate(x), 29)


@pytest.mark.parametrize("operator", ["Expm1", "Log1p"])
def test_small_arguments_are_not_lost(operator):
    x = np.float32([1e-10, -1e-20, 0])
    check(f"y = {operator}(x)", {"x": x}, x, 29)


@pytest.mark.parametrize(("batch", "lengths"), [(0, [5, 1, 2, 4]), (1, [4, 3, 1, 2, 4])])
def test_reverse_sequence(batch, lengths):
    body = f"y = ReverseSequence<batch_axis={batch}, time_axis={1 - batch}>(x, lengths)"
    agree(body, {"x": X}, lengths=i64(lengths))
    check(body, {"x": X}, X, lengths=i64(lengths) * 0)


@pytest.mark.parametrize(
    ("attributes", "shape"), [("", [1, 8, 3]), ("", [7, 2, 4]), ("<axes=[-1, 0]>", [6, 3])]
)
def test_center_crop_pad(attributes, shape):
    agree(f"y = CenterCropPad{attributes}(x, shape)", {"x": X}, shape=i64(shape))


def test_center_crop_pad_to_nothing():
    check("y = CenterCropPad<axes=[1]>(x, shape)", {"x": X}, X[:, :0], shape=np.int32([0]))


@pytest.mark.parametrize(
    ("body", "operand", "message"),
    [
        ("y = ReverseSequence(x, v)", [1, 1, 1, 1, 5], "sequence 4 has the length 5"),
        ("y = ReverseSequence(x, v)", [1, 1], "an element for each sequence"),
        ("y = ReverseSequence<batch_axis=0>(x, v)", [1] * 4, "one must be 0 and the other 1"),
        ("y = CenterCropPad(x, v)", [1, 1], "an element for each axis"),
        ("y = CenterCropPad<axes=[0, -3]>(x, v)", [1, 1], "listed twice"),
        ("y = CenterCropPad<axes=[0]>(x, v)", [-1], "cannot be padded"),
    ],
)
def test_refusal(body, operand, message):
    feeds = {"x": X, "v": i64(operand)}
    with pytest.raises((lanner.InvalidGraph, lanner.InvalidArgument), match=message):
        support.session(model_of(body, feeds)).run(None, feeds)
