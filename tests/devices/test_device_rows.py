"""Seeded sweeps of the device's pools, norms, reductions and attention against the reference.

`lanner selftest` reaches every kernel in both types. These add larger and odder shapes in float32.
"""

import numpy as np
import pytest
from onnx import helper

from tests import support

SEEDS = range(12)
SHARINGS = ("alone", "teams", "split")
ATTENTION_ALGORITHMS = ("few_rows", "few_rows_split", "many_rows", "many_rows_split")


def check(op, inputs, algorithms=(), constants=None, outputs=("y",), tolerance=1e-5, **attributes):
    """Run one node, whose absent inputs are None, as the device chooses and with each algorithm."""
    names = [f"x{i}" if x is not None else "" for i, x in enumerate(inputs)]
    feeds = {name: x for name, x in zip(names, inputs, strict=True) if name}
    model = support.build("() => () {}", opset=25, **(constants or {}))
    graph = model.graph
    graph.node.append(helper.make_node(op, names + list(constants or ()), outputs, **attributes))
    for name, x in feeds.items():
        dtype = helper.np_dtype_to_tensor_dtype(x.dtype)
        graph.input.append(helper.make_tensor_value_info(name, dtype, x.shape))
    graph.output.extend(helper.make_empty_tensor_value_info(name) for name in outputs if name)
    expected = support.session(model, "ReferenceExecutionProvider").run(None, feeds)
    for settings in [{}, *({"algorithm": name} for name in algorithms)]:
        session = support.session(model, support.DEVICE_PROVIDER, fallback=False, settings=settings)
        for actual, wanted in zip(session.run(None, feeds), expected, strict=True):
            support.assert_close(actual, wanted, tolerance)


def floats(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def odd_shape(rng, rank):
    shape = rng.choice([1, 2, 3, 4, 5], rank)
    shape[rng.integers(rank)] = rng.choice([1, 8, 37, 64, 257, 1100])
    return [int(size) for size in shape]


def broadcasting_to(rng, shape):
    return [size if rng.integers(2) else 1 for size in shape][rng.integers(len(shape)) :]


@pytest.mark.parametrize("seed", SEEDS)
def test_pools(seed):
    rng = np.random.default_rng(seed)
    rank = int(rng.integers(1, 4))
    window = {
        "kernel_shape": rng.integers(1, 4, rank).tolist(),
        "strides": rng.integers(1, 4, rank).tolist(),
        "dilations": rng.integers(1, 3, rank).tolist(),
        "pads": rng.integers(0, 3, 2 * rank).tolist(),
        "ceil_mode": int(rng.integers(2)),
    }
    x = floats(rng, 2, rng.choice([1, 3, 8]), *rng.integers(5, 9, rank))
    check("MaxPool", [x], **window)
    check("MaxPool", [x], outputs=("y", "i"), storage_order=seed % 2, **window)
    check("AveragePool", [x], count_include_pad=seed % 2, **window)
    check("LpPool", [x], p=1 + seed % 3, **window)


@pytest.mark.parametrize("seed", SEEDS)
def test_reductions_over_any_axes(seed):
    rng = np.random.default_rng(seed)
    x = floats(rng, *odd_shape(rng, 1 + seed % 6))
    axes = {"axes": np.flatnonzero(rng.integers(2, size=x.ndim))}
    for op in ("ReduceMean", "ReduceL2", "ReduceMin", "ReduceLogSumExp"):
        check(op, [x + 1], SHARINGS, axes, keepdims=seed % 2)
    check("ReduceSum", [rng.integers(-(2**62), 2**62, x.shape)], SHARINGS, axes)


@pytest.mark.parametrize("seed", SEEDS)
def test_along_one_axis(seed):
    rng = np.random.default_rng(seed)
    x = 4 * floats(rng, *odd_shape(rng, 1 + seed % 4))
    axis = int(rng.integers(-x.ndim, x.ndim))
    for op in ("Softmax", "LogSoftmax", "LpNormalization"):
        check(op, [x], SHARINGS, axis=axis)
    check("ArgMax", [x.round()], SHARINGS, axis=axis, select_last_index=seed % 2)
    direction = {"exclusive": seed % 2, "reverse": seed // 2 % 2}
    for numbers in (x.round(), x.astype(np.int32)):
        check("CumSum", [numbers], SHARINGS, {"axis": np.int64(axis)}, tolerance=0, **direction)


@pytest.mark.parametrize("seed", SEEDS)
def test_layer_norms_broadcast_their_parameters(seed):
    rng = np.random.default_rng(seed)
    x = floats(rng, *odd_shape(rng, 1 + seed % 5))
    scale, bias = (floats(rng, *broadcasting_to(rng, x.shape)) for _ in range(2))
    axis = int(rng.integers(x.ndim))
    check("LayerNormalization", [x + 1000, scale, bias], SHARINGS, None, "ymf", axis=axis)
    check("RMSNormalization", [x, scale], SHARINGS, axis=axis)


def test_long_lines_keep_their_digits():
    x = np.random.default_rng(0).random((1, 2, 1 << 20), np.float32)
    check("GlobalAveragePool", [x], SHARINGS)
    check("Softmax", [x], SHARINGS)
    check("InstanceNormalization", [x + 100, x[0, 0, :2], x[0, 1, :2]], SHARINGS)
    check("CumSum", [x], SHARINGS, {"axis": np.int64(2)})


def test_one_large_element_does_not_swallow_the_rest():
    """Language models have such elements. Each square here is under half of its last place."""
    x = np.full((3, 2048), 0.99, np.float32)
    x[:, 0] = 4096
    check("RMSNormalization", [x, np.ones(2048, np.float32)], SHARINGS)
    check("ReduceSumSquare", [x], SHARINGS, {"axes": np.int64([1])})


def test_log_softmax_of_a_clear_winner_is_not_zero():
    model = support.build("(float[2] x) => (y) { y = LogSoftmax(x) }")
    session = support.session(model, support.DEVICE_PROVIDER, fallback=False)
    (y,) = session.run(None, {"x": np.float32([0, -30])})
    np.testing.assert_allclose(y, [-np.exp(-30), -30], rtol=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_attention(seed):
    rng = np.random.default_rng(seed)
    batch, key_heads, group = rng.integers(1, 4, 3)
    queries, keys = rng.choice([1, 7, 70]), rng.choice([1, 64, 131, 300])
    depth, value_depth = rng.choice([3, 32, 64, 100], 2)
    q = floats(rng, batch, key_heads * group, queries, depth)
    k, v = (floats(rng, batch, key_heads, keys, size) for size in (depth, value_depth))
    bias = floats(rng, *broadcasting_to(rng, q.shape[:3]), rng.choice([keys, keys // 2 + 1]))
    mask = [None, bias > -0.5, np.where(bias > -0.5, bias, np.float32(-np.inf))][seed % 3]
    counts = rng.integers(0, keys + 1, batch) if seed % 2 else None
    check(
        "Attention",
        [q, k, v, mask, None, None, counts],
        ATTENTION_ALGORITHMS,
        outputs=("y", "", "", "scores") if seed % 4 == 3 else ("y",),
        is_causal=int(rng.integers(2)),
        left_window_size=int(rng.choice([-1, -1, 2, 90])),
        softcap=float(rng.choice([0, 0, 3])),
        qk_matmul_output_mode=int(rng.integers(4)),
    )


def test_attention_ignores_what_hidden_keys_hold():
    rng = np.random.default_rng(0)
    q, k, v = (floats(rng, 1, 2, length, 8) for length in (40, 150, 150))
    visible = rng.random(150) < 0.7
    k[:, :, ~visible], v[:, :, ~visible] = np.nan, np.inf
    check("Attention", [q, k, v, visible], ATTENTION_ALGORITHMS)
