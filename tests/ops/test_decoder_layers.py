"""The standard operators of decoders other than attention: rotation, caches, states and gates."""

import math

import ml_dtypes
import numpy as np
import pytest

from tests.ops.layers import TOLERANCES, normal
from tests.ops.oracles import Node, ints

EVERY_DECLARATION = ("fixed", "constant", "free", "no rank")


def check(node, tolerance=1e-5):
    node.check(node.by_evaluator(), tolerance, EVERY_DECLARATION)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("turned", [0, 4])
@pytest.mark.parametrize("shape", [(2, 3, 5, 10), (2, 5, 30), (2, 3, 0, 10)])
@pytest.mark.parametrize("by_position", [False, True])
def test_rotary_embedding(interleaved, turned, shape, by_position):
    length, pairs = shape[-2], (turned or 10) // 2
    table = (9, pairs) if by_position else (2, length, pairs)
    positions = np.arange(2 * length).reshape(2, length) % 9 if by_position else None
    inputs = [normal(*shape), normal(*table), normal(*table, seed=1), positions]
    heads = 3 if len(shape) == 3 else None
    attributes = {"interleaved": interleaved, "rotary_embedding_dim": turned, "num_heads": heads}
    check(Node("RotaryEmbedding", inputs, **attributes))


def test_rotary_embedding_refusals():
    x, table, positions = normal(1, 2, 3, 8), normal(5, 4), ints([[0, 1, 2]], np.int64)
    Node("RotaryEmbedding", [x, table, table, positions + 3]).check_refused("5")
    Node("RotaryEmbedding", [x, table[:, :3], table, positions]).check_refused(r"must be \[5, 4\]")
    Node("RotaryEmbedding", [x[0], table, table, positions]).check_refused("num_heads")
    for turned in (3, 10, -2):
        node = Node("RotaryEmbedding", [x, table, table, positions], rotary_embedding_dim=turned)
        node.check_refused(f"rotate {turned} of a head's 8")


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.bool_, np.float64])
@pytest.mark.parametrize("axis", [1, -2, 3])
@pytest.mark.parametrize(
    ("mode", "places"), [("linear", None), ("linear", [2, 0]), ("circular", [-1, 11])]
)
def test_tensor_scatter(dtype, axis, mode, places):
    cache = (9 * normal(2, 4, 4, 4)).astype(dtype)
    update = (9 * normal(2, 4, 4, 4, seed=1)).astype(dtype).take([0, 1], axis)
    places = None if places is None else ints(places, np.int64)
    check(Node("TensorScatter", [cache, update, places], axis=axis, mode=mode), 0)


def test_tensor_scatter_refusals():
    cache, update = normal(2, 4, 3), normal(2, 2, 3)
    for place in (3, -1, 2**63 - 1):
        node = Node("TensorScatter", [cache, update, ints([0, place], np.int64)])
        node.check_refused(f"from position {place}, but the cache has 4")
    Node("TensorScatter", [update, cache]).check_refused("update has", EVERY_DECLARATION)
    Node("TensorScatter", [cache, update], axis=0).check_refused("batch")


def linear_attention(rule, heads, length, per_key=False, dtype=np.float32, **attributes):
    queries, keys, values = heads
    states = values or keys
    shapes = [(2, length, queries * 3), (2, length, keys * 3), (2, length, states * 5)]
    inputs = [normal(*shape, dtype=dtype, seed=i) for i, shape in enumerate(shapes)]
    decay = -abs(normal(2, length, states * 3 if per_key else states, dtype=dtype))
    beta = abs(normal(2, length, states if per_key else 1) / 4).astype(dtype)
    inputs.append(normal(2, states, 3, 5) if per_key else None)
    inputs += [decay if "gated" in rule else None, beta if "delta" in rule else None]
    counts = {"q_num_heads": queries, "kv_num_heads": keys, "v_num_heads": values}
    return Node("LinearAttention", inputs, 3, **{"update_rule": rule, **counts, **attributes})


@pytest.mark.parametrize("rule", ["linear", "gated", "delta", "gated_delta"])
@pytest.mark.parametrize("heads", [(2, 2, 0), (6, 2, 0), (2, 2, 4)])
@pytest.mark.parametrize(("length", "per_key"), [(4, False), (4, True), (0, True)])
def test_linear_attention(rule, heads, length, per_key):
    check(linear_attention(rule, heads, length, per_key))


def test_linear_attention_keeps_a_wider_state():
    check(linear_attention("gated_delta", (2, 2, 0), 4, True, np.float16), 1e-3)


def test_linear_attention_refusals():
    linear_attention("linear", (3, 2, 0), 4).check_refused("3, 2 and 2 heads")
    linear_attention("linear", (4, 2, 4), 4).check_refused("4, 2 and 4 heads")
    linear_attention("gated", (2, 2, 0), 4, update_rule="linear").check_refused("forbids.*decay")
    linear_attention("linear", (2, 2, 0), 4, update_rule="delta").check_refused("needs.*beta")
    node = linear_attention("linear", (2, 2, 0), 4, q_num_heads=1, kv_num_heads=1, v_num_heads=3)
    node.check_refused("3 heads do not divide", EVERY_DECLARATION)


@pytest.mark.parametrize("length", [0, 1, 9])
@pytest.mark.parametrize(("taps", "dilation"), [(1, 1), (4, 1), (3, 2)])
@pytest.mark.parametrize("complete", [False, True])
def test_causal_conv(length, taps, dilation, complete):
    inputs = [normal(2, 3, length), normal(3, 1, taps)]
    inputs += [normal(3), normal(2, 3, (taps - 1) * dilation)] if complete else []
    activation = "silu" if complete else "none"
    check(Node("CausalConvWithState", inputs, 2, dilation=dilation, activation=activation))


def test_causal_conv_refusals():
    x, weight = normal(2, 3, 4), normal(3, 1, 3)
    for inputs, dilation, message in [
        ([x, weight], 0, "dilation is 0"),
        ([x, weight], 2**62, "impossible shape"),
        ([x, weight[:2]], 1, r"must be \[3, 1, 3\]"),
        ([x, weight, None, x], 1, r"must be \[2, 3, 2\]"),
    ]:
        node = Node("CausalConvWithState", inputs, 2, dilation=dilation)
        node.check_refused(message, ("fixed", "free"))


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(1, 5, 3), (70, 33, 40), (0, 2, 3), (3, 0, 2)]
)
def test_grouped_matmul(transposed, biased, rows, depth, columns):
    x, weights, bias = normal(rows, depth), normal(4, depth, columns), normal(4, columns)
    groups = np.random.default_rng(0).integers(0, 3, (rows, 2))
    expected = np.einsum("mk,mskn->msn", x, weights[groups]) + biased * bias[groups]
    inputs = [x, weights.swapaxes(1, 2) if transposed else weights, groups]
    node = Node("GroupedMatMul", [*inputs, bias if biased else None], transB=transposed)
    node.check([expected], declarations=EVERY_DECLARATION)


@pytest.mark.parametrize("group", [-1, 4])
def test_grouped_matmul_refuses_a_missing_group(group):
    node = Node("GroupedMatMul", [normal(1, 5), normal(4, 5, 3), ints([[0, group]])])
    node.check_refused(f"holds {group}, but there are 4 groups", ("fixed", "constant"))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_gated_activations(dtype):
    a, b = normal(3, 7, dtype=dtype), normal(3, 7, dtype=dtype, seed=1)
    x, y = a.astype(np.float64), b.astype(np.float64)
    swish = x / (1 + np.exp(-2 * x))
    gelu = x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2
    Node("SwiGLU", [a, b], alpha=2.0).check([(swish * y).astype(dtype)], TOLERANCES[dtype])
    Node("GeGLU", [a, b]).check([(gelu * y).astype(dtype)], TOLERANCES[dtype])
    Node("GeGLU", [a, b[:1]]).check_refused(r"must be \[3, 7\]")
