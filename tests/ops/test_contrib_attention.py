"""ONNX Runtime's own attention operators and rotation, against ONNX Runtime."""

import numpy as np
import pytest

from tests.ops.layers import normal
from tests.ops.oracles import contrib, flags, ints


def check(node, tolerance=1e-5):
    node.check(node.by_onnx_runtime(), tolerance)


def masks(queries, keys):
    return {
        "none": None,
        "ends": ints([keys - 1, 2]),
        "ends and begins": ints([keys, keys - 1, 0, 2]),
        "ends and more": ints([keys - 1, 2, 0, queries, 2 * queries, 0, keys, 2 * keys]),
        "keys": flags(2, keys, dtype=np.int32),
        "pairs": flags(2, queries, keys, dtype=np.int32),
    }


@pytest.mark.parametrize("mask", masks(5, 5))
@pytest.mark.parametrize("unidirectional", [0, 1])
@pytest.mark.parametrize(("queries", "earlier"), [(5, None), (5, 3), (1, 4)])
def test_attention(mask, unidirectional, queries, earlier):
    keys = queries + (earlier or 0)
    past = None if earlier is None else normal(2, 2, 3, earlier, 4)
    bias = normal(1, 3, queries, keys) if earlier is None else None
    inputs = [normal(2, queries, 10), normal(10, 36) / 3, normal(36), masks(queries, keys)[mask]]
    attributes = {"num_heads": 3, "unidirectional": unidirectional, "mask_filter_value": -5.0}
    check(contrib("Attention", [*inputs, past, bias], 1 + (past is not None), **attributes))


def test_attention_with_wider_values_and_a_scale():
    inputs = [normal(2, 5, 10), normal(10, 42) / 3, normal(42), ints([4, 5])]
    check(contrib("Attention", inputs, num_heads=3, qkv_hidden_sizes=[12, 12, 18], scale=0.2))


def test_attention_to_nothing_but_padding():
    inputs = [normal(2, 5, 10), normal(10, 36) / 3, normal(36), ints([0, 5])]
    # Scores that have had 10,000 taken from them keep three decimals.
    check(contrib("Attention", inputs, num_heads=3), 1e-3)


def test_attention_is_one_product_and_one_kernel():
    node = contrib("Attention", [normal(2, 5, 10), normal(10, 36), normal(36)], num_heads=3)
    assert [step["operator"] for step in node.steps()][:2] == ["lanner.MatMul", "lanner.Attention"]


@pytest.mark.parametrize(
    ("mask", "attributes", "message"),
    [
        (None, {"num_heads": 5}, "36 columns, but Q, K and V with 5 heads"),
        (None, {"qkv_hidden_sizes": [12, 6, 18]}, "first two are equal"),
        (ints([1, 2, 3]), {}, "each item of the batch"),
        (np.ones((2, 1, 5, 5), np.int32), {}, "mask_index has the shape"),
        (None, {"do_rotary": 1}, "do_rotary is not supported"),
    ],
)
def test_attention_refuses_what_onnx_runtime_does(mask, attributes, message):
    inputs = [normal(2, 5, 10), normal(10, 36), normal(36), mask]
    node = contrib("Attention", inputs, **{"num_heads": 3, **attributes})
    node.check_refused(message)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        node.by_onnx_runtime()


@pytest.mark.parametrize("mask", ["none", "ends", "keys", "pairs"])
@pytest.mark.parametrize(
    ("queries", "new", "earlier", "unidirectional"),
    [(5, 5, 3, 0), (5, 5, 3, 1), (1, 1, 4, 1), (3, 6, 0, 0), (1, 6, 0, 1)],
)
def test_multi_head_attention(mask, unidirectional, queries, new, earlier):
    keys = new + earlier
    inputs = [normal(2, queries, 12), normal(2, new, 12, seed=1), normal(2, new, 12, seed=2)]
    inputs += [normal(36), masks(queries, keys)[mask], normal(2, 1, queries, keys)]
    inputs += [normal(2, 3, earlier, 4, seed=seed) for seed in (1, 2)] if earlier else []
    check(contrib("MultiHeadAttention", inputs, 3, num_heads=3, unidirectional=unidirectional))


def test_multi_head_attention_with_wider_values():
    inputs = [normal(2, 5, 12), normal(2, 7, 12), normal(2, 7, 18), normal(42)]
    check(contrib("MultiHeadAttention", inputs, num_heads=3, scale=0.2))


def test_multi_head_attention_to_split_keys_with_its_scores():
    inputs = [normal(2, 5, 12), normal(2, 3, 7, 4), normal(2, 3, 7, 4, seed=1), normal(36)]
    inputs.append(flags(2, 7, dtype=np.int32))
    check(contrib("MultiHeadAttention", inputs, [1, 0, 0, 1], num_heads=3))


def test_multi_head_attention_refuses_packed_inputs_as_onnx_runtime_does():
    node = contrib("MultiHeadAttention", [normal(2, 5, 3, 3, 4)], num_heads=3)
    node.check_refused("packed inputs are not supported")
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        node.by_onnx_runtime()


# The new positions, the room in the past, and each item's length afterwards.
STEPS = {
    "prompt": (5, None, [5, 5]),
    "prompt after an empty past": (5, 0, [5, 5]),
    "prompt into room": (5, 12, [5, 5]),
    "token that grows the cache": (1, 6, [7, 4]),
    "token into room": (1, 12, [7, 4]),
    "second prompt": (3, 4, [7]),
}


def group_attention(step, packed=False, extras=(), outputs=3, **attributes):
    new, room, lengths = step
    batch = len(lengths)
    qkv = [normal(batch, new, heads * 32, seed=i) for i, heads in enumerate((4, 2, 2))]
    inputs = [np.concatenate(qkv, 2), None, None] if packed else qkv
    inputs += [None if room is None else normal(batch, 2, room, 32, seed=i) for i in (1, 2)]
    inputs += [ints(lengths) - 1, ints(max(lengths))] + [None] * 10
    for index, array in dict(extras).items():
        inputs[index] = array
    return contrib(
        "GroupQueryAttention", inputs, outputs, num_heads=4, kv_num_heads=2, **attributes
    )


def angles(pairs):
    return {7: normal(16, pairs), 8: normal(16, pairs, seed=1)}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
@pytest.mark.parametrize(
    "form",
    [
        {},
        {"packed": True, "scale": 0.1, "softcap": 1.5},
        {"local_window_size": 2},
        {"causal": 0},
        {"extras": angles(16), "do_rotary": 1},
        {"extras": angles(8), "do_rotary": 1, "rotary_interleaved": 1, "packed": True},
        {"smooth_softmax": 1},
        {"extras": {11: normal(4)}},
    ],
)
def test_group_query_attention(step, form):
    check(group_attention(step, **form))


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_group_query_attention_with_positions_and_a_bias(step):
    new, _, lengths = step
    positions = np.tile(np.arange(new) + 3, (len(lengths), 1))
    extras = {**angles(16), 9: positions, 10: normal(len(lengths), 1, new, max(lengths))}
    check(group_attention(step, extras=extras, do_rotary=1))


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
@pytest.mark.parametrize("stage", [1, 2])
def test_group_query_attention_with_its_scores(step, stage):
    check(group_attention(step, outputs=4, qk_output=stage))


@pytest.mark.parametrize(
    ("step", "counts", "extras"),
    [((5, 0, [5, 3]), [5, 3], {}), ((4, 12, [7, 3]), [4, 1], {16: ints([4, 1])})],
)
def test_group_query_attention_with_padded_queries(step, counts, extras):
    node = group_attention(step, extras={**angles(16), **extras}, do_rotary=1)
    actual, expected = node.run(), node.by_onnx_runtime()
    for item, (count, length) in enumerate(zip(counts, step[2], strict=True)):
        parts = [np.s_[item, :count], np.s_[item, :, :length], np.s_[item, :, :length]]
        for found, wanted, part in zip(actual, expected, parts, strict=True):
            np.testing.assert_allclose(found[part], wanted[part], atol=2e-5)


def test_group_query_attention_normalises_heads():
    def normalised(x, scale):
        heads = x.reshape(*x.shape[:2], -1, 32)
        return (heads / np.sqrt((heads**2).mean(3, keepdims=True) + 1e-6) * scale).reshape(x.shape)

    step, scales = STEPS["prompt"], [normal(32), normal(32, seed=1)]
    node = group_attention(step, extras={14: scales[0], 15: scales[1]})
    ready = {i: normalised(node.feeds[f"x{i}_"], scales[i]) for i in (0, 1)}
    node.check(group_attention(step, extras=ready).by_onnx_runtime())


@pytest.mark.parametrize(
    ("extras", "message"),
    [
        ({5: ints([7, 3])}, "from position 7, but the cache has 7"),
        ({5: ints([8, 3]), 6: ints(9)}, "8 earlier positions, but the past holds 6"),
        ({5: ints([6, -5])}, "-4 keys"),
        ({5: ints([6])}, "each item of the batch"),
        ({3: normal(2, 4, 6, 32)}, "has the shape"),
        ({12: normal(1), 13: normal(1)}, "quantised cache"),
    ],
)
def test_group_query_attention_refusals(extras, message):
    node = group_attention(STEPS["token that grows the cache"], extras=extras)
    node.check_refused(message, ("fixed", "free"))


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("positions", [[2], [[4, 0, 1], [2, 3, 8]]])
@pytest.mark.parametrize(
    ("shape", "pairs", "attributes"),
    [
        ((2, 4, 3, 8), 4, {}),
        ((2, 3, 32), 4, {}),
        ((2, 3, 32), 2, {"num_heads": 4, "rotary_embedding_dim": 4}),
    ],
)
def test_rotary_embedding(interleaved, positions, shape, pairs, attributes):
    inputs = [normal(*shape), ints(positions, np.int64), normal(9, pairs), normal(9, pairs, seed=1)]
    node = contrib("RotaryEmbedding", inputs, interleaved=interleaved, **attributes)
    check(node)
