"""Quantising, dequantising, and the layers on quantised operands."""

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

import lanner
from tests import support
from tests.ops import tensors
from tests.ops.tensors import assert_identical, sample

CODES = ["int8", "uint8", "int16", "uint16", "int4", "uint4", "int2", "uint2"]
CODES += ["float8_e4m3fn", "float8_e5m2fnuz", "float4_e2m1fn", "float6_e3m2fn"]


def scales(shape, seed=0):
    return np.asarray(np.random.default_rng(seed).uniform(0.01, 0.1, shape), np.float32)


def onnx_runtime(model):
    return onnxruntime.InferenceSession(model.SerializeToString())


def check(oracle, body, feeds, names=("y",), opset=21, **constants):
    """Require the oracle's bits however the graph is run, and with inputs of unknown rank too."""
    model = tensors.model_of(body, feeds, names, opset, **constants)
    expected = oracle(model).run(None, feeds)
    for port in model.graph.input:
        port.type.tensor_type.ClearField("shape")
    unranked = support.session(model).run(None, feeds)
    for values in [*tensors.results(body, feeds, names, opset, **constants), unranked]:
        for value, wanted in zip(values, expected, strict=True):
            assert_identical(value, wanted)


@pytest.mark.parametrize("dtype", CODES)
@pytest.mark.parametrize(
    ("attributes", "shape"),
    [
        ("axis=7", ()),
        ("axis=0", (2,)),
        ("axis=-1", (3,)),
        ("axis=1, block_size=2", (2, 3, 3)),
        ("axis=-1, block_size=9", (2, 5, 1)),
    ],
)
def test_there_and_back(dtype, attributes, shape):
    zero = np.float32(sample(shape, bool) * ("int" in dtype)).astype(dtype)
    body = (
        f"y = QuantizeLinear<{attributes}>(x, s, z) back = DequantizeLinear<{attributes}>(y, s, z)"
    )
    feeds = {"x": sample((2, 5, 3))}
    check(ReferenceEvaluator, body, feeds, ("y", "back"), 28, s=scales(shape), z=np.asarray(zero))


def test_ties_extremes_and_nan():
    x = np.float32([0.5, 1.5, -0.5, -2.5, 1e30, -1e30, np.inf, -np.inf, np.nan])
    expected = np.int8([1, 3, 1, -1, 127, -128, 127, -128, -128])
    tensors.check("y = QuantizeLinear(x, s, z)", {"x": x}, expected, s=np.float32(1), z=np.int8(1))


@pytest.mark.parametrize(("precision", "expected"), [(0, 2051), (TensorProto.FLOAT16, 2052)])
def test_precision(precision, expected):
    body = f"y = QuantizeLinear<precision={precision}, output_dtype={TensorProto.INT16}>(x, s)"
    tensors.check(body, {"x": np.float32([2051])}, np.int16([expected]), 23, s=np.float32(1))


def test_scales_that_are_powers_of_two():
    body = "q = QuantizeLinear(x, s) y = DequantizeLinear<output_dtype=10>(q, s)"
    scale = np.array(0.25, ml_dtypes.float8_e8m0fnu)
    tensors.check(body, {"x": np.float32([0.8, 100])}, np.float16([0.75, 63.75]), 24, s=scale)


def test_nothing_to_quantize():
    body = "q = QuantizeLinear<block_size=2>(x, s) y = DequantizeLinear<block_size=2>(q, s)"
    x = np.zeros((3, 0), np.float32)
    tensors.check(body, {"x": x}, x, s=x)


def test_weights_are_dequantized_at_load():
    body, feeds = "w = DequantizeLinear(q, s) y = Add(x, w)", {"x": sample(4)}
    session = support.session(tensors.model_of(body, feeds, q=sample(4, "i1"), s=scales(())))
    assert [step["operator"] for step in support.steps(session, feeds)] == ["Add"]


@pytest.mark.parametrize(
    ("attributes", "scale", "zero", "message"),
    [
        ("axis=1", (4,), (4,), r"y_scale has the shape \[4\], but must be \[5\]"),
        ("axis=2", (5,), (5,), "axis 2 is out of range"),
        ("axis=1", (5,), (), r"y_zero_point has the shape \[\], but must be \[5\]"),
        ("axis=1", (), (5,), r"y_zero_point has the shape \[5\]"),
        ("block_size=2", (2, 2), (2, 2), r"must be \[2, 3\]"),
        ("block_size=-1", (), (), "cannot be negative"),
        ("output_dtype=3", (), (), "output_dtype is int8, but the zero point is uint8"),
        ("precision=8", (), (), "precision is string"),
    ],
)
def test_wrong_operands(attributes, scale, zero, message):
    feeds = {"x": sample((2, 5)), "s": scales(scale), "z": np.zeros(zero, np.uint8)}
    body = f"y = QuantizeLinear<{attributes}>(x, s, z)"
    for symbolic in (False, True):
        with pytest.raises((lanner.InvalidGraph, lanner.InvalidArgument), match=message):
            support.session(tensors.model_of(body, feeds, opset=23, symbolic=symbolic)).run(
                None, feeds
            )


@pytest.mark.parametrize(
    "x",
    [sample((7, 9)), np.abs(sample(5)), -np.abs(sample(5)), np.zeros(3, "f4"), np.zeros(0, "f4")],
)
def test_dynamic_quantization(x):
    check(onnx_runtime, "y, s, z = DynamicQuantizeLinear(x)", {"x": x}, ("y", "s", "z"))
    check(onnx_runtime, "y, s, z = DynamicQuantizeLinear(x)", {"x": x})


def operands(b, a_shape=(), b_shape=(), dtype="u1"):
    """All but the first input of a layer, and their names in order."""
    constants = {"a_scale": scales(a_shape, 1), "a_zero": np.asarray(sample(a_shape, dtype, 2))}
    constants |= {"b": b, "b_scale": scales(b_shape, 3), "b_zero": np.zeros(b_shape, b.dtype)}
    constants |= {"y_scale": np.float32(2), "y_zero": np.array(101, dtype)}
    return constants, ", ".join(constants)


@pytest.mark.parametrize("bias", ["", ", bias"])
@pytest.mark.parametrize("per_channel", [(), (1,), (6,)])
@pytest.mark.parametrize(("axes", "dtype"), [(1, "u1"), (2, "i1"), (3, "u1")])
def test_convolution(axes, dtype, per_channel, bias):
    constants, names = operands(sample((6, 2, *[2] * axes), dtype), (), per_channel, dtype)
    constants |= {"bias": np.int32(sample(6) * 9000)} if bias else {}
    body = f"y = QLinearConv<group=2, pads={[1] * 2 * axes}>(a, {names}{bias})"
    check(onnx_runtime, body, {"a": sample((2, 4, *[3] * axes), dtype, 5)}, **constants)


@pytest.mark.parametrize(
    ("a", "b", "per_row", "per_column"),
    [
        ((3, 9), (9, 4), (), ()),
        ((9,), (9,), (1,), (1,)),
        ((4, 9), (9, 4), (4,), (4,)),
        ((2, 3, 9), (2, 9, 4), (2, 3, 1), (2, 1, 4)),
        ((3, 9), (9,), (3,), ()),
        ((9,), (2, 9, 4), (), (2, 1, 4)),
        ((3, 0), (0, 4), (3,), ()),
    ],
)
def test_product(a, b, per_row, per_column):
    a = sample(a, "u1", 5)
    constants, names = operands(sample(b, "i1"), per_row, per_column)
    a_scale, a_zero, b, b_scale, *_ = constants.values()
    if len(per_row) == 1 and a.ndim > 1:
        a_scale, a_zero = a_scale[:, None], a_zero[:, None]
    real = ((np.float64(a) - a_zero) * a_scale) @ (np.float64(b) * b_scale)
    expected = np.asarray(np.clip(np.rint(real / 2) + 101, 0, 255), np.uint8)
    tensors.check(f"y = QLinearMatMul(a, {names})", {"a": a}, expected, **constants)


def test_product_of_8_bit_floats():
    a, b = (np.array(each, ml_dtypes.float8_e4m3fn) for each in ([[1.5, -2]], [[4], [0.5]]))
    constants = {"b": b, "s": np.float16(0.5), "z": np.zeros((), a.dtype)}
    for (y,) in tensors.results("y = QLinearMatMul(a, s, z, b, s, z, s, z)", {"a": a}, **constants):
        assert_identical(y, np.array([[2.5]], a.dtype))


def test_a_layer_names_its_own_inputs():
    constants, names = operands(sample((9, 4), "u1"), (), (5,))
    model = tensors.model_of(
        f"y = QLinearMatMul(a, {names})", {"a": sample((3, 9), "u1")}, **constants
    )
    with pytest.raises(lanner.InvalidGraph, match=r"QLinearMatMul.*b_scale has the shape \[5\]"):
        support.session(model)
