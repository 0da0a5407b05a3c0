"""Reductions, positions of extremes and running sums, against NumPy."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.ops.tensors import FLOATS, NUMBERS, axes_of, check, i64, precision, sample, shapes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

WIDE_INTEGERS = [np.dtype(name) for name in ("int32", "int64", "uint32", "uint64")]


def bounds(dtype):
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype.kind == "b" else (-np.inf, np.inf)


REDUCTIONS = {
    "Sum": (np.sum, WIDE_INTEGERS),
    "Prod": (np.prod, WIDE_INTEGERS),
    "L1": (lambda x, **how: np.abs(x).sum(**how), WIDE_INTEGERS),
    "SumSquare": (lambda x, **how: np.square(x).sum(**how), WIDE_INTEGERS),
    "Max": (lambda x, **how: x.max(initial=bounds(x.dtype)[0], **how), ["int8", "uint64", bool]),
    "Min": (lambda x, **how: x.min(initial=bounds(x.dtype)[1], **how), ["uint8", "int64", bool]),
    "Mean": (np.mean, []),
    "L2": (lambda x, **how: np.sqrt(np.square(x).sum(**how)), []),
    "LogSum": (lambda x, **how: np.log(x.sum(**how)), []),
    "LogSumExp": (lambda x, **how: np.log(np.exp(x).sum(**how)), []),
}


@pytest.mark.parametrize("name", REDUCTIONS)
@settings(max_examples=30)
@given(shapes(), st.booleans(), st.booleans(), st.data())
def test_reduction(name, shape, keep, noop, data):
    function, exact_dtypes = REDUCTIONS[name]
    dtype = np.dtype(data.draw(st.just("float32") | st.sampled_from(FLOATS + exact_dtypes)))
    rank = len(shape)
    axes = data.draw(st.lists(axes_of(rank), unique_by=lambda axis: axis % rank)) if rank else []
    x = sample(shape, dtype)
    if dtype in FLOATS:  # Away from zero and near one, so that nothing cancels or overflows.
        x = np.asarray(np.exp(x.astype(float) / 64 + (name == "LogSum")), dtype)
    wide = x.astype(float) if dtype in FLOATS else x
    expected = function(wide, axis=tuple(axes) if axes or noop else None, keepdims=keep)
    body = f"y = Reduce{name}<keepdims={keep:d}, noop_with_empty_axes={noop:d}>(x, axes)"
    tolerance = max(precision(dtype), 1e-5 if dtype == np.float32 else 1e-12)
    check(body, {"x": x}, expected.astype(dtype), tolerance=tolerance, axes=i64(axes))


@pytest.mark.parametrize("name", ["Max", "Min", "Sum", "LogSumExp"])
def test_nan_wins_wherever_it_stands(name):
    x = np.where(np.eye(19, dtype=bool), np.float32("nan"), sample((19, 19)))
    body = f"y = Reduce{name}<keepdims=0>(x, first)  z = Reduce{name}<keepdims=0>(x, last)"
    check(body, {"x": x}, {"y": x.diagonal(), "z": x.diagonal()}, first=i64([0]), last=i64([1]))


def test_integer_mean_truncates_and_does_not_overflow():
    x = np.int32([[2**31 - 1, 2**31 - 2], [-3, -4]])
    check("y = ReduceMean(x, axes)", {"x": x}, np.int32([[2**31 - 2], [-3]]), axes=i64([1]))


@given(shapes(1), st.sampled_from(NUMBERS), st.booleans(), st.booleans(), st.data())
def test_positions_of_extremes(shape, dtype, keep, last, data):
    axis = data.draw(axes_of(len(shape)))
    assume(shape[axis] > 0)
    x = (sample(shape, np.uint8) % 3).astype(dtype)
    if dtype in FLOATS:
        x[sample(shape, np.uint8, 1) < 30] = np.nan

    def position(find):
        found = find((np.flip(x, axis) if last else x).astype(float), axis, keepdims=keep)
        return shape[axis] - 1 - found if last else found

    attributes = f"<axis={axis}, keepdims={keep:d}, select_last_index={last:d}>"
    body = f"y = ArgMax{attributes}(x)  z = ArgMin{attributes}(x)"
    check(body, {"x": x}, {"y": position(np.argmax), "z": position(np.argmin)})


@given(shapes(1), st.sampled_from([*WIDE_INTEGERS, float]), st.booleans(), st.booleans(), st.data())
def test_cumulative_sum(shape, dtype, exclusive, reverse, data):
    axis = data.draw(axes_of(len(shape)))
    x = sample(shape, dtype)
    flipped = axis if reverse else ()
    expected = np.flip(np.cumsum(np.flip(x, flipped), axis, dtype), flipped) - x * exclusive
    body = f"y = CumSum<exclusive={exclusive:d}, reverse={reverse:d}>(x, axis)"
    check(body, {"x": x}, expected, tolerance=1e-12, axis=np.int32(axis))


def test_columns_of_equal_terms_keep_their_digits():
    """Equal terms all round the same way, so a sum in order is off by 4e-6."""
    x = np.full((2, 512, 40), 0.1, np.float32)
    expected = x.sum(1, np.float64).astype(np.float32)
    check("y = ReduceSum<keepdims=0>(x, axes)", {"x": x}, expected, tolerance=1e-6, axes=i64(1))
