"""Half-precision and integer layers reach the tuned kernels."""

import re

import ml_dtypes
import numpy as np
import pytest

import lanner
from tests import support
from tests.ops.layers import TOLERANCES
from tests.ops.tensors import model_of, sample

HALVES = [np.float16, ml_dtypes.bfloat16]


def run(body, feeds, outputs=("y",), **constants):
    """Give the outputs, those of the graph as written, and the operators that are left."""
    model = model_of(body, feeds, outputs, **constants)
    tuned = support.session(model)
    plain = support.session(model, "ReferenceExecutionProvider", "none")
    left = [step["operator"] for step in support.steps(tuned, feeds)]
    return tuned.run(None, feeds), plain.run(None, feeds), left


@pytest.mark.parametrize("dtype", HALVES)
def test_a_chain_is_rounded_once(dtype):
    x, w = sample((5, 40)).astype(dtype), sample((40, 7)).astype(dtype)
    (y,), _, left = run("p = MatMul(x, w) q = Relu(p) y = Add(q, q)", {"x": x}, w=w)
    assert left == ["Cast", "lanner.MatMul", "lanner.Chain"]
    exact = 2 * np.maximum(x.astype(np.float64) @ w.astype(np.float64), 0)
    support.assert_close(y, exact.astype(dtype), 1e-3)


def test_outputs_and_casts_still_round():
    x = np.float16([2048, 4096])
    body = "s = Add(x, one) wide = Cast<to=1>(s) y = Sub(s, x)"
    (s, wide, y), _, _ = run(body, {"x": x}, ("s", "wide", "y"), one=np.float16(1))
    support.assert_close(s, x, 0)
    support.assert_close(wide, x.astype(np.float32), 0)
    support.assert_close(y, np.float16([1, 1]), 0)


def test_a_table_stays_narrow():
    table = sample((9, 4)).astype(np.float16)
    (y,), _, left = run("y = Gather(table, i)", {"i": np.int64([3, 1])}, table=table)
    assert left == ["Gather"]
    support.assert_close(y, table[[3, 1]], 0)


def test_several_outputs_of_several_types():
    x = np.float16([[1, -4, 3, 2]])
    body = "a = Abs(x) y, i = TopK(a, k) unused, z = Split<axis=1, num_outputs=2>(a)"
    actual, expected, _ = run(body, {"x": x}, ("y", "i", "z"), k=np.int64([2]))
    for value, wanted in zip(actual, expected, strict=True):
        support.assert_close(value, wanted, 0)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("rows", [1, 20])
@pytest.mark.parametrize(
    ("body", "x_shape", "w_shape"),
    [
        ("y = MatMul(x, w)", (300,), (300, 131)),
        ("y = Gemm<transB=1>(x, w)", (300,), (131, 300)),
        ("t = Transpose(w) e = Gather(w, i) s = Add(x, e) y = MatMul(s, t)", (300,), (131, 300)),
        ("y = Conv<strides=[2, 2]>(x, w)", (61, 3, 3), (70, 61, 3, 3)),
    ],
)
def test_large_weights_stay_narrow(body, x_shape, w_shape, rows, dtype):
    feeds, w = {"x": sample((rows, *x_shape)).astype(dtype)}, sample(w_shape).astype(dtype)
    model = model_of(body, feeds, opset=22, w=w, i=np.int64([3]))
    wide = {"x": feeds["x"].astype("f4")}
    exact = model_of(body, wide, w=w.astype("f4"), i=np.int64([3]))
    (expected,) = support.session(exact).run(None, wide)
    for session in support.on_each_set(model, threads=2):
        support.assert_close(session.run(None, feeds)[0], expected.astype(dtype), TOLERANCES[dtype])
    optimized = lanner.Graph.load(model.SerializeToString()).to_text(optimized=True)
    assert re.search(rf"float16\[{', ?'.join(map(str, w_shape))}\]", optimized)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize(
    "body", ["y = Softmax(x)", "y = LayerNormalization(x, g, g)", "y = RMSNormalization(x, g)"]
)
def test_norms_and_softmax_take_halves_directly(body, dtype):
    feeds, g = {"x": sample((5, 37)).astype(dtype)}, sample((37,)).astype(dtype)
    model = model_of(body, feeds, opset=23, g=g)
    (step,) = support.steps(support.session(model), feeds)
    assert step["kernel"] != "reference"
    wide = {"x": feeds["x"].astype("f4")}
    (exact,) = support.session(model_of(body, wide, opset=23, g=g.astype("f4"))).run(None, wide)
    support.assert_close(
        support.session(model).run(None, feeds)[0], exact.astype(dtype), TOLERANCES[dtype]
    )


def test_what_exporters_spell_out_is_found_in_halves():
    q, constants = sample((1, 2, 5, 8)).astype("f2"), np.float16([2**0.5, 1, 0.5, 0])
    body = """k = Transpose<perm=[0, 1, 3, 2]>(q) s = MatMul(q, k) p = Softmax(s) n = IsNaN(p)
        w = Where(n, zero, p) x = MatMul(w, q)
        d = Div(x, root) e = Erf(d) a = Add(e, one) m = Mul(x, a) y = Mul(m, half)"""
    named = dict(zip(("root", "one", "half", "zero"), constants, strict=True))
    (y,), (expected,), left = run(body, {"q": q}, **named)
    assert "lanner.Attention" in left
    assert "Gelu" in lanner.Graph.load(
        model_of(body, {"q": q}, **named).SerializeToString()
    ).to_text(optimized=True)
    support.assert_close(y, expected, 4e-3)


def codes(shape, low, high, dtype=np.uint8):
    return np.random.default_rng(0).integers(low, high, shape, dtype, endpoint=True)


@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize(
    ("call", "a_shape", "b_shape", "zero_shape"),
    [
        ("MatMulInteger", (2, 3, 20), (20, 5), ()),
        ("MatMulInteger", (3, 1100), (1100, 5), (5,)),
        ("MatMulInteger", (2, 3, 600), (2, 600, 5), (1,)),
        ("ConvInteger<pads=[1, 1, 1, 1]>", (1, 64, 12, 12), (32, 64, 3, 3), (32,)),
        ("ConvInteger<strides=[2]>", (2, 90, 20), (3, 90, 11), ()),
        ("ConvInteger<group=4, pads=[1, 0, 1, 0]>", (1, 4, 5, 5), (4, 1, 3, 3), (4,)),
    ],
)
def test_sums_past_the_precision_of_floats_are_exact(call, a_shape, b_shape, zero_shape, constant):
    feeds = {"a": codes(a_shape, 240, 255), "p": np.array(1, np.uint8)}
    weights = {"b": codes(b_shape, 90, 127, np.int8), "q": codes(zero_shape, -128, -120, np.int8)}
    feeds, weights = (feeds, weights) if constant else (feeds | weights, {})
    (y,), (expected,), left = run(f"y = {call}(a, b, p, q)", feeds, **weights)
    assert any(name.startswith("lanner.Integer") for name in left)
    support.assert_close(y, expected)


def test_zero_points_for_rows_are_left_alone():
    feeds = {"a": codes((3, 3), 0, 255), "p": codes((3,), 0, 255)}
    *_, left = run("y = MatMulInteger(a, b, p)", feeds, b=codes((3, 2), 0, 255))
    assert left == ["MatMulInteger"]


@pytest.mark.parametrize("zero", [np.uint8(0), np.uint8(131), np.int8(-128), np.int8(7)])
def test_tuned_conversions_equal_the_plain_ones(zero):
    ties = np.arange(-300, 300, 0.25, dtype=np.float32)
    x = np.concatenate([np.float32([np.nan, np.inf, -np.inf]), ties, sample((30,))])
    body = "q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z)"
    body += " d, scale, offset = DynamicQuantizeLinear(y)"
    outputs = ("q", "y", "d", "scale", "offset")
    actual, expected, _ = run(body, {"x": x}, outputs, s=np.float32(0.5), z=zero)
    for value, wanted in zip(actual, expected, strict=True):
        support.assert_close(value, wanted, 0)


@pytest.mark.parametrize("axis", [-(2**63), -(2**32) - 1, 2**32 + 1])
def test_an_axis_is_not_trusted_while_the_rank_is_unknown(axis):
    model = support.build(f"(float16[] x) => (y) {{ y = Softmax<axis = {axis}>(x) }}")
    session = support.session(model)
    with pytest.raises(lanner.InvalidArgument, match=f"axis.* {axis}"):
        session.run(None, {"x": np.ones((2, 3), np.float16)})
