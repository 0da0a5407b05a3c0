"""ONNX Runtime's own operators on 8-bit codes, against ONNX Runtime."""

import math

import numpy as np
import pytest

from tests import support
from tests.ops.layers import normal, quantized
from tests.ops.oracles import contrib, flags, ints

each_type = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


def coding(dtype, scale=0.05, zero=9):
    return [np.array(scale, "f4"), np.array(zero + 100 * (dtype == np.uint8), dtype)]


def operand(*shape, dtype, scale=0.05):
    return [quantized(*shape, dtype=dtype), *coding(dtype, scale)]


def weights(*shape):
    """Of 7 bits, so that ONNX Runtime's sums do not saturate."""
    return quantized(*shape, dtype=np.int8) // 2


def check_codes(node):
    """The engines order their roundings differently, so a value near a tie may go either way."""
    (expected,) = node.by_onnx_runtime()
    runs = [node.run(declared) for declared in ("fixed", "constant", "free")]
    for (found,) in [*runs, node.run(provider=support.PROVIDERS[1], optimize="none")]:
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        gaps = np.abs(found.astype(int) - expected)
        assert gaps.max() <= 1
        assert gaps.sum() <= math.ceil(0.02 * gaps.size)


@each_type
@pytest.mark.parametrize(("op", "scale"), [("QLinearAdd", 0.0831), ("QLinearMul", 0.317)])
@pytest.mark.parametrize("shape", [(3, 4, 50), (4, 1), ()])
def test_two_operands(op, scale, shape, dtype):
    second = operand(*shape, dtype=dtype, scale=0.0371)
    second[0] = np.asarray(second[0])
    check_codes(contrib(op, [*operand(3, 4, 50, dtype=dtype), *second, *coding(dtype, scale)]))


@each_type
@pytest.mark.parametrize(
    ("op", "scale", "attributes"),
    [
        ("QLinearSigmoid", 0.0091, {}),
        ("QLinearLeakyRelu", 0.0413, {"alpha": 0.2}),
        ("QLinearSoftmax", 1 / 256, {"opset": 13, "axis": 1}),
        ("QLinearSoftmax", 1 / 256, {"opset": 11, "axis": 2}),
        ("QLinearGlobalAveragePool", 0.0113, {}),
        ("QLinearGlobalAveragePool", 0.0113, {"channels_last": 1}),
        ("QLinearAveragePool", 0.0313, {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1]}),
        ("QLinearAveragePool", 0.0313, {"kernel_shape": [2, 2], "channels_last": 1}),
    ],
)
def test_one_operand(op, scale, attributes, dtype):
    node = contrib(op, [*operand(3, 8, 5, 6, dtype=dtype), *coding(dtype, scale)])
    node.set(**attributes)
    check_codes(node)


@each_type
def test_concat_and_where(dtype):
    a, b = operand(4, 30, dtype=dtype), operand(4, 30, dtype=dtype, scale=0.0371)
    check_codes(contrib("QLinearConcat", [*coding(dtype), *a, *b], axis=-1))
    check_codes(contrib("QLinearWhere", [flags(4, 30), *a, *b, *coding(dtype, 0.0613)]))


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("gives_codes", [False, True])
def test_gemm(transposed, gives_codes):
    b = weights(20, 40) if transposed else weights(40, 20)
    inputs = [*operand(9, 40, dtype=np.uint8), b, np.abs(normal(20)) / 90, np.zeros(20, "i1")]
    inputs += [ints(np.arange(20) * 99), *(coding(np.uint8, 0.31) if gives_codes else [])]
    node = contrib("QGemm", inputs, transB=transposed, alpha=0.5)
    check_codes(node) if gives_codes else node.check(node.by_onnx_runtime())
    assert [step["kernel"] for step in node.steps()] == ["int8 gemm"]


@pytest.mark.parametrize("channels", [(), (20,)])
def test_products_that_give_floats(channels):
    b, scales, zeros = weights(40, 20), np.full(channels, 0.01, "f4"), np.full(channels, 3, "i1")
    a, a_scale, a_zero = operand(2, 9, 40, dtype=np.uint8)
    for node in (
        contrib("MatMulIntegerToFloat", [a, b, a_scale, scales, a_zero, zeros, normal(20)]),
        contrib("DynamicQuantizeMatMul", [normal(2, 9, 40), b, scales, zeros, normal(20)]),
    ):
        node.check(node.by_onnx_runtime())
        assert node.steps()[-1]["kernel"] == "int8 gemm"


@pytest.mark.parametrize("earlier", [None, 3])
def test_attention(earlier):
    x, scale, zero = operand(2, 5, 16, dtype=np.uint8, scale=0.02)
    past = None if earlier is None else normal(2, 2, 3, earlier, 4)
    inputs = [x, weights(16, 36), normal(36), scale, np.array(0.005, "f4"), ints([4, 5]), zero]
    node = contrib("QAttention", [*inputs, np.array(0, "i1"), past], 1 + bool(earlier), num_heads=3)
    node.check(node.by_onnx_runtime())


def test_an_lstm_is_as_near_to_float32_as_onnx_runtime():
    w, r, scale, zero = (
        weights(2, 10, 24),
        weights(2, 6, 24),
        np.full(2, 0.01, "f4"),
        np.zeros(2, "i1"),
    )
    x, bias, attributes = normal(5, 3, 10), normal(2, 48), {"direction": "bidirectional"}
    inputs = [x, w, r, bias, None, None, None, None, scale, zero, scale, zero]
    node = contrib("DynamicQuantizeLSTM", inputs, 3, hidden_size=6, **attributes)
    reals = [each.transpose(0, 2, 1) * np.float32(0.01) for each in (w, r)]
    plain = type(node)("LSTM", [x, *reals, bias], 3, opset=17, hidden_size=6, **attributes)
    node.check(plain.by_onnx_runtime())
    node.check(node.by_onnx_runtime(), 2e-2)


def test_conversions():
    for op, x in ("QuantizeLinear", normal(3, 9)), ("DequantizeLinear", weights(3, 9)):
        node = contrib(op, [x, *coding(np.int8)])
        node.check(node.by_onnx_runtime(), 0)
