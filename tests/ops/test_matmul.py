"""MatMul, Gemm and MatMulInteger against NumPy's product."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import lanner
from tests import support
from tests.ops.layers import TOLERANCES, check, declarations, normal, one_node, quantized

sizes = st.one_of(st.integers(1, 20), st.integers(60, 140), st.sampled_from([1, 0]))
depths = st.one_of(sizes, st.integers(1025, 1300))


def product(a, b):
    return np.asarray(a.astype(np.float64) @ b.astype(np.float64))


@settings(max_examples=150)
@given(
    mutually_broadcastable_shapes(num_shapes=2, max_dims=2, max_side=3),
    st.tuples(sizes, depths, sizes),
    st.sampled_from(["", "", "", "a", "b", "ab"]),
    st.integers(1, 2),
    declarations,
)
def test_matmul(batches, sizes, vectors, fed, declared):
    (a_batch, b_batch), (rows, depth, columns) = batches.input_shapes, sizes
    a = normal(depth) if "a" in vectors else normal(*a_batch, rows, depth)
    b = normal(depth, seed=1) if "b" in vectors else normal(*b_batch, depth, columns, seed=1)
    check("MatMul", [a, b], product(a, b).astype(np.float32), fed=fed, declared=declared)


@settings(max_examples=120)
@given(
    st.tuples(sizes, depths, sizes),
    st.tuples(st.booleans(), st.booleans()),
    st.tuples(st.sampled_from([1.0, -0.5]), st.sampled_from([1.0, 2.5, 0.0])),
    st.integers(1, 3),
    declarations,
    st.data(),
)
def test_gemm(sizes, transposed, factors, fed, declared, data):
    (rows, depth, columns), (alpha, beta) = sizes, factors
    a, b = normal(rows, depth), normal(depth, columns, seed=1)
    shapes = [None, (columns,), (), (1,), (1, columns), (rows, 1), (rows, columns)]
    shape = data.draw(st.sampled_from(shapes))
    c = None if shape is None else normal(*shape, seed=2)
    y = alpha * product(a, b) + (0 if c is None else beta * c)
    a, b = (m.T.copy() if flip else m for m, flip in zip((a, b), transposed, strict=True))
    attributes = {"alpha": alpha, "beta": beta, "transA": transposed[0], "transB": transposed[1]}
    check("Gemm", [a, b, c], y.astype(np.float32), fed=fed, declared=declared, **attributes)


@pytest.mark.parametrize("shape", [(5,), (2, 3, 5)])
@pytest.mark.parametrize("transpose", [0, 1])
def test_gemm_on_a_of_any_rank(shape, transpose):
    a, b, c = normal(*shape), normal(5, 4), normal(4)
    y = (product(a, b) + c).astype(np.float32)
    a = a.swapaxes(-1, -2).copy() if transpose and a.ndim > 1 else a
    check("Gemm", [a, b, c], y, opset=29, transA=transpose)


def test_gemm_before_opset_29_takes_an_a_of_unknown_rank_for_a_matrix():
    model, feeds = one_node("Gemm", [normal(2, 3, 5), normal(5, 4)], declared="no rank")
    with pytest.raises(lanner.InvalidArgument, match=r"Gemm.* 2 axes.* \[2, 3, 5\]"):
        support.session(model).run(None, feeds)


def test_gemm_does_not_read_c_when_beta_is_zero():
    a, b, c = normal(2, 3), normal(3, 4), np.full(4, np.nan, np.float32)
    check("Gemm", [a, b, c], a @ b, beta=0.0)


@settings(max_examples=40)
@given(
    st.tuples(st.integers(1, 3), sizes, depths, sizes),
    st.permutations([0, 1, 2]),
    st.permutations([0, 1, 2]),
)
def test_matmul_of_transposed_operands(sizes, a_order, b_order):
    batch, rows, depth, columns = sizes
    a, b = normal(batch, rows, depth), normal(batch, depth, columns, seed=1)
    model = support.build(f"""(float[?,?,?] a, float[?,?,?] b) => (float[?,?,?] y) {{
        left = Transpose<perm={a_order}>(a)
        right = Transpose<perm={b_order}>(b)
        y = MatMul(left, right)
    }}""")
    feeds = {"a": a.transpose(np.argsort(a_order)), "b": b.transpose(np.argsort(b_order))}
    for provider in support.PROVIDERS:
        (y,) = support.session(model, provider).run(None, feeds)
        support.assert_close(y, product(a, b).astype(np.float32))


@pytest.mark.parametrize("provider", support.PROVIDERS)
def test_matmul_with_a_bias_a_residual_and_an_activation(provider):
    w, bias = normal(67, 67), normal(67)
    text = """(float[n,t,67] x) => (float[n,t,67] y) {
        mixed = MatMul(x, w)
        shifted = Add(mixed, bias)
        total = Add(shifted, x)
        y = Relu(total)
    }"""
    session = support.session(support.build(text, w=w, bias=bias), provider)
    for x in (normal(2, 19, 67), normal(1, 1, 67)):
        y = np.maximum(product(x, w) + bias + x, 0).astype(np.float32)
        support.assert_close(session.run(None, {"x": x})[0], y)


@pytest.mark.parametrize(("dtype", "tolerance"), TOLERANCES.items())
def test_every_float_type(dtype, tolerance):
    a, b = normal(2, 3, 300, dtype=dtype), normal(300, 5, dtype=dtype)
    check("MatMul", [a, b], product(a, b).astype(dtype), tolerance=tolerance)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64])
def test_integers_are_exact_and_wrap(dtype):
    limits, generator = np.iinfo(dtype), np.random.default_rng(0)
    a, b, c = (
        generator.integers(limits.min, limits.max, shape, dtype)
        for shape in [(2, 1, 3, 7), (4, 7, 5), (5,)]
    )
    check("MatMul", [a, b], a @ b)
    a, b = a[0, 0], b[0]
    check("Gemm", [a, b.T.copy(), c], 3 * (a @ b) + 2 * c, alpha=3.0, beta=2.0, transB=1)


def test_integer_gemm_truncates_fractions():
    a, b, c = np.int32([[1], [-1]]), np.int32([[3, 8]]), np.int32([1])
    check("Gemm", [a, b, c], np.int32([[1, 4], [-1, -3]]), alpha=0.5, beta=0.25)


@pytest.mark.parametrize("declared", ["fixed", "no rank"])
@pytest.mark.parametrize(
    ("a_shape", "a_zero_shape", "b_shape", "b_zero_shape"),
    [
        ((3, 5), None, (5, 4), None),
        ((3, 5), (), (5, 4), (1,)),
        ((5, 5), (5,), (5, 4), (4,)),
        ((2, 3, 5), (2, 3, 1), (5, 4), None),
        ((3, 5), None, (2, 5, 4), (2, 1, 4)),
        ((5,), (1,), (2, 5, 4), (4,)),
        ((3, 5), (3,), (5,), ()),
        ((3, 0), (3,), (0, 4), (4,)),
    ],
)
def test_matmul_integer(a_shape, a_zero_shape, b_shape, b_zero_shape, declared):
    a, b = quantized(*a_shape, dtype=np.uint8), quantized(*b_shape, dtype=np.int8)
    a_zero = None if a_zero_shape is None else quantized(*a_zero_shape, dtype=np.uint8)
    b_zero = None if b_zero_shape is None else quantized(*b_zero_shape, dtype=np.int8)
    centred_a, centred_b = a.astype(np.int32), b.astype(np.int32)
    if a_zero is not None:
        centred_a -= a_zero[:, None] if a_zero.ndim == 1 and a.ndim > 1 else a_zero
    if b_zero is not None:
        centred_b -= b_zero
    y = centred_a @ centred_b
    check("MatMulInteger", [a, b, a_zero, b_zero], y, fed=4, declared=declared)


def test_layers_that_share_weights_read_them_each_in_their_own_way():
    rng = np.random.default_rng(0)
    x, w = (rng.integers(-2, 3, shape).astype(np.float32) for shape in [(7, 70), (70, 70)])
    graph = "(float[7,70] x) => (y) { a = Gemm(x, w)  b = Gemm<transB=1>(a, w)  y = Gemm(b, w) }"
    (y,) = support.session(support.build(graph, w=w)).run(None, {"x": x})
    np.testing.assert_array_equal(y, x @ w @ w.T @ w)
