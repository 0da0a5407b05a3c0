"""Attention that is spelled out becomes one node for a device, with the same answers."""

import subprocess

import numpy as np
import pytest

from tests import support

HEADS = "float[b,4,n,8] q, float[b,4,m,8] k, float[b,4,m,8] v"
BIAS = ", float[c,1,n,m] bias"
VISIBLE = ", bool[c,1,n,m] visible"
SIZES = {"b": 2, "c": 2, "n": 5, "m": 7}
CONSTANTS = {
    "zero": np.float32(0),
    "half": np.float32(0.5),
    "never": np.float32(-np.inf),
    "lowest": np.finfo(np.float32).min,
    "low": np.float32(-1e4),
}

SCORES = "t = Transpose<perm=[0,1,3,2]>(k)  s = MatMul(q, t)  "
WEIGH = "  p = Softmax(masked)  y = MatMul(p, v)"
GUARDED = "  p = Softmax(masked)  bad = IsNaN(p)  w = Where(bad, zero, p)  y = MatMul(w, v)"
ADDED = SCORES + "masked = Add(s, bias)" + WEIGH


def make_feeds(model, sizes):
    """Make the inputs. Masks hide some keys from each query, and all of them from the first."""
    rng = np.random.default_rng(0)
    feeds = {}
    for value in model.graph.input:
        shape = [sizes.get(d.dim_param, d.dim_value) for d in value.type.tensor_type.shape.dim]
        numbers, visible = rng.standard_normal(shape).astype(np.float32), rng.random(shape) < 0.7
        visible[..., :1, :] = False
        masks = {"visible": visible, "bias": np.where(visible, numbers, np.float32(-np.inf))}
        feeds[value.name] = masks.get(value.name, numbers)
    return feeds


def operators(inputs, body, outputs="y", constants=None, **sizes):
    """Hold the device to the graph as it is written, and list the operators that it ran."""
    model = support.build(f"({inputs}) => ({outputs}) {{ {body} }}", **CONSTANTS, **constants or {})
    feeds = make_feeds(model, SIZES | sizes)
    expected = support.session(model, "ReferenceExecutionProvider", "none").run(None, feeds)
    session = support.session(model, support.DEVICE_PROVIDER, fallback=False)
    for actual, wanted in zip(session.run(None, feeds), expected, strict=True):
        support.assert_close(actual, wanted)
    return [step["operator"] for step in support.steps(session, feeds)]


@pytest.mark.parametrize(
    ("masks", "body"),
    [
        ("", SCORES + "masked = Div(s, half)" + WEIGH),
        (BIAS, ADDED),
        (BIAS, SCORES + "h = Mul(half, s)  masked = Add(bias, h)" + GUARDED),
        (VISIBLE, SCORES + "masked = Where(visible, s, never)" + WEIGH),
        (VISIBLE, SCORES + "masked = Where(visible, s, lowest)" + WEIGH),
        (VISIBLE, SCORES + "masked = Where(visible, never, s)" + GUARDED),
        (VISIBLE, SCORES + "a = Where(visible, zero, lowest)  masked = Add(s, a)" + GUARDED),
        (VISIBLE + BIAS, SCORES + "a = Where(visible, s, lowest)  masked = Add(a, bias)" + WEIGH),
        (VISIBLE + BIAS, SCORES + "a = Add(s, bias)  masked = Where(visible, a, lowest)" + WEIGH),
    ],
)
def test_masks(masks, body):
    assert "lanner.Attention" in operators(HEADS + masks, body)


@pytest.mark.parametrize("sizes", [{"b": 1, "c": 3}, {"b": 3, "c": 1}, {"m": 0}])
def test_operands_still_broadcast(sizes):
    assert "lanner.Attention" in operators(HEADS + BIAS, ADDED, **sizes)


def test_keys_broadcast_over_heads_and_positions():
    inputs = "float[b,4,n,8] q, float[1,1,1,8] k, float[b,1,m,8] v" + BIAS
    assert "lanner.Attention" in operators(inputs, ADDED)


def test_heads_merged_with_the_batch():
    inputs = "float[6,n,8] q, float[6,8,m] k, float[6,m,8] v, float[n,m] bias"
    assert "lanner.Attention" in operators(
        inputs, "s = MatMul(q, k)  masked = Add(s, bias)" + WEIGH
    )


def test_pytorch_export_leaves_nothing_else():
    inputs = "float[2,4,5,8] q, float[2,2,7,8] k2, float[2,2,7,8] v2, bool[2,1,5,7] visible"
    repeat = "{0}3 = Unsqueeze({0}2, at)  {0}4 = Expand({0}3, wide)  {0} = Reshape({0}4, merged)  "
    body = (
        repeat.format("k")
        + repeat.format("v")
        + """f = Reshape(k, flat)  g = Transpose<perm=[0,2,1]>(f)  t = Reshape(g, swapped)
        hq = Mul(q, half)  ht = Mul(t, half)  s = MatMul(hq, ht)
        a = Where(visible, zero, never)  masked = Add(s, a)"""
        + GUARDED
        + "  z = Transpose<perm=[0,2,1,3]>(y)"
    )
    shapes = {
        "at": [2],
        "wide": [2, 2, 2, 7, 8],
        "merged": [2, 4, 7, 8],
        "flat": [-1, 7, 8],
        "swapped": [2, 4, 8, 7],
    }
    ran = operators(inputs, body, "z", shapes)
    assert [op for op in ran if op not in ("lanner.Upload", "lanner.Download")] == [
        "lanner.Attention"
    ]


@pytest.mark.parametrize(
    ("inputs", "body", "outputs"),
    [
        (HEADS + BIAS, ADDED, "y, p"),
        (HEADS + BIAS, ADDED, "y, masked"),
        (HEADS + BIAS, ADDED.replace("Softmax", "Softmax<axis=2>"), "y"),
        (HEADS + BIAS, SCORES + "masked = Add(s, bias)" + GUARDED.replace("zero", "half"), "y"),
        (HEADS + VISIBLE, SCORES + "masked = Where(visible, s, low)" + WEIGH, "y"),
        (HEADS + BIAS, SCORES + "a = Add(s, bias)  masked = Mul(a, half)" + WEIGH, "y"),
        (HEADS.replace("8]", "132]") + BIAS, ADDED, "y"),
        (HEADS.replace(",4,", ",1,") + ", float[c,4,n,m] bias", ADDED, "y"),
    ],
)
def test_near_misses(inputs, body, outputs):
    assert "lanner.Attention" not in operators(inputs, body, outputs)


def test_the_cpus_reasons_to_fuse_are_not_a_devices():
    inputs = ", ".join(f"float[1,1,512,132] {name}" for name in "qkv")
    body = SCORES + "p = Softmax(s)  y = MatMul(p, v)"
    assert "lanner.Attention" not in operators(inputs, body)


@pytest.mark.parametrize(("shape", "is_fused"), [("1,12,128,64", True), ("8,12,512,64", False)])
def test_large_float16_is_left_to_the_products(shape, is_fused, tmp_path):
    inputs = ", ".join(f"float16[{shape}] {name}" for name in "qkv")
    path = tmp_path / "model.onnx"
    model = support.build(f"({inputs}) => (y) {{ {SCORES} p = Softmax(s)  y = MatMul(p, v) }}")
    path.write_bytes(model.SerializeToString())
    command = [support.COMMAND, "inspect", "--device", support.DEVICE, path]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert ("lanner.Attention" in shown) == is_fused
