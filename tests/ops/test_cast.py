"""Cast between every pair of types, and BitCast."""

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper

import lanner
from tests import support
from tests.ops import tensors
from tests.ops.tensors import EVERY_DTYPE, assert_identical, labelled

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

REALS = {number: dtype for number, dtype in EVERY_DTYPE.items() if dtype.kind not in "cO"}
MINIFLOATS = [n for n, dtype in REALS.items() if "float" in dtype.name and dtype.itemsize <= 2]
POWERS, STRING = TensorProto.FLOAT8E8M0, TensorProto.STRING


def cast(x, to, operator="Cast", **attributes):
    more = "".join(f", {name}={value}" for name, value in attributes.items())
    model = tensors.model_of(f"y = {operator}<to={to}{more}>(x)", {"x": x}, opset=28)
    return support.session(model).run(None, {"x": x})[0]


def every_value(dtype):
    return np.arange(2 ** ml_dtypes.finfo(dtype).bits).astype(f"u{dtype.itemsize}").view(dtype)


def assert_same_numbers(actual, expected):
    """The same as `assert_identical`, but any NaN will do for another."""
    numbers = ~np.isnan(expected.astype(np.float32))
    assert np.isnan(actual[~numbers].astype(np.float32)).all()
    assert_identical(actual[numbers], expected[numbers])


@pytest.mark.parametrize("number", MINIFLOATS, ids=TensorProto.DataType.Name)
def test_every_code_widens_exactly(number):
    x = every_value(REALS[number])
    assert_same_numbers(cast(x, TensorProto.FLOAT), x.astype(np.float32))


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize(
    "number", sorted(set(MINIFLOATS) - {POWERS}), ids=TensorProto.DataType.Name
)
def test_rounding_at_and_beside_every_tie(number, saturate):
    dtype = REALS[number]
    steps = np.unique(every_value(dtype).astype(np.float64))
    steps = steps[np.isfinite(steps)]
    steps = np.append(steps, 2 * steps[-1] - steps[-2])
    ties = np.float32((steps[1:] + steps[:-1]) / 2)
    x = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), steps])
    x = np.float32([*x, *-x, np.inf, -np.inf, 1e30, 1e-45])
    top = float(ml_dtypes.finfo(dtype).max) if saturate and dtype.itemsize == 1 else np.inf
    assert_same_numbers(cast(x, number, saturate=saturate), np.clip(x, -top, top).astype(dtype))


def test_a_double_is_rounded_once():
    assert cast(np.array([1 + 2**-11 + 2**-40]), TensorProto.FLOAT16) == 1 + 2**-10


@pytest.mark.parametrize("mode", ["up", "down", "nearest"])
def test_powers_of_two(mode):
    x = np.outer(2.0 ** np.arange(-127, 127), [1, 1.001, 1.499, 1.5, 1.999])
    expected = numpy_helper.to_float8e8m0(x, round_mode=mode)
    assert_identical(cast(x, POWERS, round_mode=f'"{mode}"'), expected)


def test_powers_of_two_out_of_range():
    x = np.array([0, 1e-60, 1e60, np.inf, np.nan])
    assert cast(x, POWERS).view(np.uint8).tolist() == [0, 0, 254, 254, 255]
    assert cast(x, POWERS, saturate=0).view(np.uint8).tolist() == [255] * 5


@pytest.mark.parametrize("source", REALS.values(), ids=str)
def test_every_pair(source):
    for number, target in REALS.items():
        x = np.float32([1] if REALS[POWERS] in (source, target) else [0, 1])
        assert_identical(cast(x.astype(source), number), x.astype(target))
    assert cast(np.float32([1]).astype(source), STRING).tolist() == ["1"]


@pytest.mark.parametrize("number", [n for n, dtype in REALS.items() if dtype.name[-2:] in "t4 t2"])
def test_narrow_integers(number):
    x = np.arange(-20, 20)
    y = x.astype(REALS[number])
    assert_identical(cast(x, number), y)
    assert_identical(cast(y, TensorProto.INT64), y.astype(np.int64))
    assert_identical(cast(np.float32(x), number), np.float32(x).astype(y.dtype))


@pytest.mark.parametrize(
    "x",
    [
        np.float32([0, -0.0, 1, 0.1, -2.5e-7, 1e20, 123456789, np.nan, np.inf, -np.inf]),
        np.float64([np.pi, 1e-300]),
        np.int64([0, -(2**63), 2**63 - 1]),
        np.uint64([2**64 - 1]),
        np.array([True, False]),
    ],
    ids=lambda x: x.dtype.name,
)
def test_numbers_are_spelled_as_in_onnx_runtime(x):
    model = tensors.model_of(f"y = Cast<to={STRING}>(x)", {"x": x})
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    assert_identical(cast(x, STRING), expected)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            ["3.14", "1E8", " -1e-5 ", "+.5", "-0", "1e39"],
            np.float32([3.14, 1e8, -1e-5, 0.5, -0.0, np.inf]),
        ),
        (["+INF", "inf", "-iNf", "NaN"], np.float64([np.inf, np.inf, -np.inf, np.nan])),
        (["9007199254740993", str(-(2**63)), "100.5"], np.int64([2**53 + 1, -(2**63), 100])),
        ([str(2**64 - 1)], np.uint64([2**64 - 1])),
        (["0", "7", "0.0"], np.array([False, True, False])),
        (["1000"], np.array([448], ml_dtypes.float8_e4m3fn)),
    ],
)
def test_reading_strings(words, expected):
    number = next(n for n, dtype in REALS.items() if dtype == expected.dtype)
    assert_identical(cast(np.array(words, object), number), expected)


@pytest.mark.parametrize("to", [TensorProto.FLOAT, TensorProto.INT32])
@pytest.mark.parametrize("word", ["", "-", "+", "+-1", "1,5", "Hello", "1 2"])
def test_a_string_that_is_no_number(word, to):
    with pytest.raises(lanner.InvalidArgument, match="cannot be read as"):
        cast(np.array([word], object), to)


def test_complex_numbers_cannot_be_cast():
    with pytest.raises(lanner.InvalidGraph, match="is complex64"):
        cast(np.complex64([1]), TensorProto.FLOAT)
    with pytest.raises(lanner.InvalidGraph, match="would be complex64"):
        cast(np.float32([1]), TensorProto.COMPLEX64)


@pytest.mark.parametrize(
    ("source", "to"), [("c8", "INT64"), (ml_dtypes.int4, "FLOAT4E2M1"), ("u1", "FLOAT8E5M2")]
)
def test_bit_cast(source, to):
    x, number = labelled(np.arange(200), source), TensorProto.DataType.Value(to)
    assert_identical(cast(x, number, "BitCast"), x.view(EVERY_DTYPE[number]))


def test_bit_cast_needs_equal_widths():
    with pytest.raises(lanner.InvalidGraph, match="uint8 has 8 bits and int4 has 4"):
        cast(np.uint8([1]), TensorProto.INT4, "BitCast")
