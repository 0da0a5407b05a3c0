"""Weights in blocks of codes, against NumPy and ONNX Runtime."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanner
from tests import support
from tests.ops.layers import normal
from tests.ops.oracles import Node, contrib, ints


def codes(bits, *shape):
    return np.random.default_rng(shape).integers(0, 2**bits, shape, np.uint8)


def pack(values, bits):
    """Along the last axis, from the low bits up."""
    each = 8 // bits
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % each)])
    shifted = padded.reshape(*values.shape[:-1], -1, each) << bits * np.arange(each)
    return shifted.sum(-1).astype(np.uint8)


def product(a, columns, bits=4, size=32, zeros=None, bias=False, **attributes):
    """Give a MatMulNBits and its exact result. `zeros` is None, "packed" or "float"."""
    depth, blocks = a.shape[-1], -(-a.shape[-1] // size)
    b, scales = codes(bits, columns, blocks, size), normal(columns, blocks, dtype=a.dtype)
    points = codes(bits, columns, blocks) if zeros else np.full((columns, blocks), 2 ** (bits - 1))
    given_zeros = {None: None, "packed": pack(points, bits), "float": points.astype(a.dtype)}[zeros]
    added = normal(columns, dtype=a.dtype) if bias else None
    reals = (b - points[..., None].astype("f8")) * scales[..., None].astype("f8")
    exact = a.astype("f8") @ reals.reshape(columns, -1)[:, :depth].T + (added if bias else 0)
    attributes |= {"K": depth, "N": columns, "bits": bits, "block_size": size}
    inputs = [a, pack(b, bits), scales, given_zeros, None, added]
    return contrib("MatMulNBits", inputs, **attributes), exact.astype(a.dtype)


@settings(max_examples=150)
@given(
    st.sampled_from([(1,), (1, 1), (2, 3), (50,), ()]),
    st.sampled_from([32, 7, 100, 300, 520]),
    st.sampled_from([16, 1, 37, 130]),
    st.sampled_from([4, 8, 2]),
    st.sampled_from([32, 16, 64, 128, 256]),
    st.sampled_from([None, "packed", "float"]),
    st.booleans(),
    st.sampled_from([0, 1, 4]),
)
def test_products(rows, depth, columns, bits, size, zeros, bias, level):
    a = normal(*rows, depth)
    if level == 4:  # Integers with a 127 in each block lose nothing by rounding.
        a = np.rint(20 * a)
        a[..., ::16] = 127
    node, exact = product(a, columns, bits, size, zeros, bias, accuracy_level=level)
    node.check([exact], 1e-4 if columns == 1 else 1e-5)
    model, feeds = node.model("constant")
    for session in support.on_each_set(model, threads=3):
        support.assert_close(session.run(None, feeds)[0], exact, 1e-4)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("zeros", [None, "packed"])
@pytest.mark.parametrize("rows", [1, 20])
def test_rounding_a_costs_no_more_than_in_onnx_runtime(bits, zeros, rows):
    node, exact = product(normal(rows, 512), 256, bits, 32, zeros, accuracy_level=4)
    ours, theirs = node.run("constant")[0], node.by_onnx_runtime("constant")[0]
    assert 0 < np.linalg.norm(ours - exact) <= 1.1 * np.linalg.norm(theirs - exact)
    assert node.steps()[0]["kernel"] == f"int{bits} weights, int8 sums"


def test_halves_keep_their_codes():
    node, exact = product(normal(3, 64, dtype=np.float16), 20, zeros="packed", bias=True)
    node.check([exact], 1e-3)
    assert "int4 weights" in [step["kernel"] for step in node.steps()]


def test_rows_that_choose_their_blocks():
    inputs = [normal(3, 64), codes(8, 5, 2, 16), normal(5, 2), None, ints(np.arange(64) % 2)]
    node = contrib("MatMulNBits", inputs, K=64, N=5, bits=4, block_size=32)
    node.check(node.by_onnx_runtime())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bits": 3}, "must be 2, 4 or 8"),
        ({"block_size": 24}, "power of two"),
        ({"N": 6}, "B has the shape"),
        ({"K": 60}, "must end in K"),
    ],
)
def test_wrong_products(change, message):
    attributes = {"K": 64, "N": 5, "bits": 4, "block_size": 32} | change
    inputs = [normal(3, 64), codes(8, 5, 2, 16), normal(5, 2)]
    contrib("MatMulNBits", inputs, **attributes).check_refused(message)


@pytest.mark.parametrize(
    ("bits", "columns", "message"),
    [(4, 16, None), (17, 16, "must be 2, 4 or 8"), (8, 16, "512 elements"), (4, 999, "elements")],
)
def test_weights_are_checked_before_packing_also_for_an_input_of_any_rank(bits, columns, message):
    node = f"com.microsoft.MatMulNBits<K = 32, N = {columns}, bits = {bits}, block_size = 32>"
    weights = {"w": np.full((16, 1, 16), 0x99, np.uint8), "s": np.ones((16, 1), np.float32)}
    model = support.build(f"(float[] x) => (y) {{ y = {node}(x, w, s) }}", **weights)
    model.opset_import.add(domain="com.microsoft", version=1)
    if message:
        with pytest.raises(lanner.InvalidGraph, match=message):
            support.session(model)
        return
    session, feeds = support.session(model), {"x": np.ones((2, 3, 32), np.float32)}
    np.testing.assert_array_equal(session.run(None, feeds)[0], np.full((2, 3, 16), 32))
    assert support.steps(session, feeds)[0]["kernel"] != "reference"


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("width", [64, 40])
@pytest.mark.parametrize("form", ["int4", "uint4", "packed", "bytes"])
def test_tables(form, width, has_zeros):
    bits, blocks = 8 if form == "bytes" else 4, -(-width // 16)
    table, scales, points = codes(bits, 9, width), normal(9, blocks), codes(bits, 9, blocks)
    middle = 0 if form == "uint4" else 2 ** (bits - 1)
    shift = np.repeat(points, 16, 1)[:, :width].astype("f4") if has_zeros else np.float32(middle)
    picks = ints([[3, -1], [0, 3]], np.int64)
    expected = ((table - shift) * np.repeat(scales, 16, 1)[:, :width])[picks]

    def stored(values):
        if form in ("packed", "bytes"):
            return pack(values, bits)
        return (values.astype("i1") - 8 * (form == "int4")).astype(getattr(ml_dtypes, form))

    inputs = [stored(table), picks, scales, stored(points) if has_zeros else None]
    node = Node("GatherBlockQuantized", inputs, 1, "com.microsoft", 21, bits=bits, block_size=16)
    node.check([expected], 0)
    node.feeds = {"x1_": picks} | node.feeds  # Now the table is constant, and the indices are fed.
    node.check([expected], 0, ["constant"])
    assert [step["kernel"] for step in node.steps()] == ["dequantize rows"]


def test_a_table_in_blocks_of_rows():
    table = (codes(4, 40, 6).astype("i1") - 8).astype(ml_dtypes.int4)
    scales, picks = normal(3, 6), ints([5, 0])
    attributes = {"block_size": 16, "gather_axis": 1, "quantize_axis": 0}
    node = Node(
        "GatherBlockQuantized", [table, picks, scales], 1, "com.microsoft", 21, **attributes
    )
    node.check([(table.astype("f4") * np.repeat(scales, 16, 0)[:40])[:, picks]], 0)


@pytest.mark.parametrize(("block", "message"), [(0, "block_size"), (32, "scales")])
def test_a_table_is_checked_also_for_indices_of_any_rank(block, message):
    node = f"com.microsoft.GatherBlockQuantized<block_size = {block}>"
    weights = {"w": np.ones((9, 64), ml_dtypes.uint4), "s": np.ones((9, 4), np.float32)}
    model = support.build(f"(int64[] i) => (y) {{ y = {node}(w, i, s) }}", **weights)
    model.opset_import.add(domain="com.microsoft", version=1)
    with pytest.raises(lanner.InvalidGraph, match=message):
        support.session(model)
