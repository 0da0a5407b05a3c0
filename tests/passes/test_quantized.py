"""Graphs of QuantizeLinear and DequantizeLinear become integer layers, and near misses do not."""

import re

import ml_dtypes
import numpy as np
import pytest

from tests import support
from tests.ops.tensors import model_of, sample

CONV, GEMM = "lanner.IntegerConv", "lanner.IntegerMatMul"
USUAL_ZERO = np.uint8(120)


def run(body, x, zero=USUAL_ZERO, outputs=("y",), **constants):
    """Check a graph in which `Round<step>(v)` is a pair of conversions, and list its operators.

    All the scales are powers of two, so that no order of rounding changes a result.
    """

    def convert(match):
        name, step, source = match.groups()
        constants[f"{name}_step"] = np.float32(step)
        operands = f"{name}_step, zero"
        quantize = f"{name}_codes = QuantizeLinear({source}, {operands})"
        return f"{quantize} {name} = DequantizeLinear({name}_codes, {operands})"

    body = re.sub(r"(\w+) = Round<(.*?)>\((\w+)\)", convert, body)
    feeds = {"x": x}
    model = model_of(body, feeds, outputs, zero=zero, **constants)
    expected = support.session(model, support.PROVIDERS[1], "none").run(None, feeds)
    sessions = [
        *support.on_each_set(model, threads=2),
        support.session(model, support.PROVIDERS[1]),
    ]
    for session in sessions:
        for found, wanted in zip(session.run(None, feeds), expected, strict=True):
            support.assert_close(found, wanted, 2e-6)
    steps = support.steps(sessions[0], feeds)
    return [step["operator"] for step in steps if step["operator"] not in ("Transpose", "Reshape")]


def layer(*shape, channels=None, dtype=np.int8):
    channels = shape[0] if channels is None else channels
    return {
        "codes": sample(shape, dtype),
        "scales": np.float32(2.0 ** -(7 + np.arange(channels) % 3)),
        "b": np.rint(8 * sample((channels,))) / 8,
    }


IMAGE = sample((2, 8, 9, 7))
WEIGHTS = "w = DequantizeLinear<axis=0>(codes, scales) a = Round<0.03125>(x)"
each_zero = pytest.mark.parametrize("zero", [np.uint8(120), np.uint8(0), np.int8(-9)])


@each_zero
@pytest.mark.parametrize(
    "ending",
    [
        "y = Round<0.125>(c)",
        "r = Relu(c) y = Round<0.125>(r)",
        "s = Add(c, a) y = Round<0.125>(s)",
        "d = Round<0.125>(c) s = Add(a, d) r = Relu(s) y = Round<0.25>(r)",
        "r = Relu(c) d = Round<0.125>(r) s = Add(d, a) y = Round<0.0625>(s)",
    ],
)
@pytest.mark.parametrize("group", [1, 8])
def test_a_convolution_takes_in_all_that_follows(ending, group, zero):
    body = f"{WEIGHTS} c = Conv<pads=[1, 1, 1, 1], group={group}>(a, w, b) {ending}"
    left = run(body, IMAGE, zero, **layer(8, 8 // group, 3, 3))
    assert left == ["lanner.Quantize", CONV, "lanner.Dequantize"]


@each_zero
def test_codes_stay_codes_between_layers(zero):
    body = f"""{WEIGHTS} c = Conv(a, w, b) d = Round<0.125>(c)
        p = MaxPool<kernel_shape=[2, 3], pads=[0, 1, 1, 1], strides=[2, 1]>(d) q = Round<0.125>(p)
        j = Concat<axis=2>(q, d) k = Round<0.125>(j) y = Conv(k, w)"""
    left = run(body, IMAGE, zero, **layer(8, 8, 1, 1))
    assert left.count(CONV) == 2
    assert "lanner.Dequantize" not in left
    assert left.count("lanner.Quantize") == 1


def test_a_result_that_is_also_an_output_stays_real():
    body = f"{WEIGHTS} c = Conv(a, w, b) y = Round<0.125>(c)"
    assert CONV in run(body, IMAGE, outputs=("y", "c"), **layer(8, 8, 1, 1))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize(
    ("product", "shape", "axis"),
    [
        ("m = MatMul(a, w) c = Add(m, b)", (40, 12), 1),
        ("c = Gemm<transB=1, alpha=0.5>(a, w, b)", (12, 40), 0),
    ],
)
def test_a_product_with_any_activation(product, shape, axis, dtype):
    body = (
        f"w = DequantizeLinear<axis={axis}>(codes, scales, points) a = Round<0.03125>(x) {product}"
    )
    operands = layer(*shape, channels=12, dtype=dtype) | {"points": sample((12,), dtype)}
    left = run(f"{body} y = LeakyRelu<alpha=0.5>(c)", sample((5, 40)), **operands)
    assert left == ["lanner.Quantize", GEMM]


def test_scales_along_the_depth_are_not_a_layer_of_integers():
    body = f"{WEIGHTS} y = MatMul(a, w)"
    assert GEMM not in run(body, sample((5, 12)), **layer(12, 12))


def test_a_dynamic_product_is_one_layer():
    body = """a, step, point = DynamicQuantizeLinear(x) sums = MatMulInteger(a, codes, point)
        reals = Cast<to=1>(sums) both = Mul(step, scales) m = Mul(reals, both)
        c = Add(m, b) r = Add(c, x) y = Relu(r)"""
    left = run(body, sample((2, 5, 24)), **layer(24, 24))
    assert left == ["DynamicQuantizeLinear", "Mul", GEMM]


def test_a_factor_for_each_row_stays_outside():
    body = """a, step, point = DynamicQuantizeLinear(x) sums = MatMulInteger(a, codes, point)
        reals = Cast<to=1>(sums) y = Mul(reals, rows)"""
    left = run(body, sample((24, 24)), codes=sample((24, 24), np.int8), rows=sample((24, 1)))
    assert left[-2:] == [GEMM, "Mul"]


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_qlinear_operators_reach_the_integer_kernels(dtype):
    coding = {"s": np.float32(0.125), "t": np.float32(2**-9), "z": dtype(5), "q": np.int8(0)}
    body = "y = QLinearConv<pads=[1, 0, 0, 1]>(x, s, z, w, t, q, s, z, b)"
    operands = {"w": sample((6, 4, 2, 2), np.int8), "b": np.arange(6, dtype="i4") * 99}
    assert CONV in run(body, sample((1, 4, 5, 5), dtype), **coding, **operands)
    body = "y = QLinearMatMul(x, s, z, w, t, q, s, z)"
    assert run(body, sample((3, 9), dtype), w=sample((9, 6), np.int8), **coding) == [GEMM]


@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8])
@pytest.mark.parametrize(
    ("attributes", "shape"),
    [("axis=0, block_size=32", (7, 170)), ("axis=1", (170,)), ("axis=1", ())],
)
def test_weights_alone_stay_codes(attributes, shape, dtype, has_zeros, rows):
    def codes(shape):
        wide = sample(shape, np.int8 if ml_dtypes.iinfo(dtype).min else np.uint8)
        return np.asarray(wide >> (8 - ml_dtypes.iinfo(dtype).bits)).astype(dtype)

    operands = {"codes": codes((200, 170)), "scales": np.abs(sample(shape)), "z": codes(shape)}
    body = f"w = DequantizeLinear<{attributes}>(codes, scales{', z' * has_zeros}) y = MatMul(x, w)"
    assert run(body, sample((rows, 200)), **operands) == ["lanner.BlockMatMul"]


def test_a_table_of_codes_is_looked_up_first():
    body = "w = DequantizeLinear<axis=1, block_size=32>(codes, scales) y = Gather(w, x)"
    operands = {"codes": sample((600, 64), np.int8), "scales": sample((600, 2))}
    assert run(body, np.int64([[5, -1]]), **operands) == ["Gather", "Gather", "DequantizeLinear"]
