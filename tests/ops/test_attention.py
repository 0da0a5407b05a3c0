"""The standard Attention and FlexAttention, and the kernels behind all attention."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanner
from tests import support
from tests.ops.layers import TOLERANCES, normal
from tests.ops.oracles import Node, flags, ints

EVERY_DECLARATION = ("fixed", "constant", "free", "no rank")


def operands(batch=2, heads=4, key_heads=2, queries=5, keys=7, depth=8, value_depth=6):
    return [
        normal(batch, heads, queries, depth),
        normal(batch, key_heads, keys, depth, seed=1),
        normal(batch, key_heads, keys, value_depth, seed=2),
    ]


def merged(x):
    batch, heads, length, depth = x.shape
    return x.transpose(0, 2, 1, 3).reshape(batch, length, heads * depth)


@st.composite
def attentions(draw):
    def one_of(*choices):
        return draw(st.sampled_from(choices))

    batch, key_heads, group = one_of(1, 2), one_of(1, 2), one_of(1, 1, 2, 5)
    queries, keys = one_of(1, 2, 4, 5, 13, 50), one_of(1, 7, 16, 33, 270)
    depth, value_depth = one_of(1, 5, 32), one_of(1, 7, 16, 24, 80)
    inputs = operands(batch, key_heads * group, key_heads, queries, keys, depth, value_depth)
    attributes = {
        "is_causal": one_of(0, 1),
        "left_window_size": one_of(-1, -1, 0, 20),
        "right_window_size": one_of(-1, -1, 3),
        "softcap": one_of(0.0, 0.0, 1.5),
        "scale": one_of(None, 0.3),
    }
    if one_of(False, True):
        inputs = [merged(x) for x in inputs]
        attributes.update(q_num_heads=key_heads * group, kv_num_heads=key_heads)
    cache, rest = one_of("none", "past", "outside"), [None] * 3
    if cache == "past":
        earlier = one_of(0, 3, 40)
        rest[:2] = [
            normal(batch, key_heads, earlier, size, seed=3) for size in (depth, value_depth)
        ]
        keys += earlier
    elif cache == "outside":
        rest[2] = ints([draw(st.integers(0, keys)) for _ in range(batch)], np.int64)
    shape = (one_of(1, batch), one_of(1, key_heads * group), queries, one_of(keys, keys // 2 + 1))
    shape = shape[one_of(0, 1, 2) :]
    hiding = np.where(flags(*shape), normal(*shape), np.float32(-np.inf))
    mask = one_of(None, flags(*shape), normal(*shape), hiding)
    return Node("Attention", [*inputs, mask, *rest], 3, **attributes)


@settings(max_examples=80)
@given(attentions(), st.sampled_from(EVERY_DECLARATION))
def test_every_form(node, declared):
    node.check(node.by_evaluator(), declarations=[declared])


@pytest.mark.parametrize("mode", range(4))
def test_scores_at_each_stage(mode):
    q, k, v = operands(key_heads=4)
    mask = flags(5, 7)
    product = q @ k.swapaxes(2, 3) / np.float32(np.sqrt(8))
    capped = 2 * np.tanh(product / 2)
    masked = np.where(mask, capped, -np.inf)
    weights = np.exp(masked) / np.exp(masked).sum(3, keepdims=True)
    node = Node("Attention", [q, k, v, mask], [1, 0, 0, 1], softcap=2.0, qk_matmul_output_mode=mode)
    node.check([weights @ v, (product, capped, masked, weights)[mode]])


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_other_types(dtype):
    inputs = [x.astype(dtype) for x in (*operands(), normal(5, 7))]
    (exact,) = Node("Attention", [x.astype(np.float64) for x in inputs]).by_evaluator()
    Node("Attention", inputs).check([exact.astype(dtype)], TOLERANCES[dtype])


def test_values_and_mask_of_types_of_their_own():
    q, k, v = operands()
    v, mask = v.astype(np.float16), flags(5, 7, dtype=np.int8)
    widened = Node("Attention", [q, k, v.astype(np.float32), mask.astype(np.float32)])
    Node("Attention", [q, k, v, mask]).check(widened.by_evaluator())


@pytest.mark.parametrize("size", ["batch", "queries", "keys", "value_depth"])
def test_empty_sizes(size):
    q, k, v = operands(**{size: 0})
    zeros = np.zeros((*q.shape[:3], v.shape[3]), np.float32)
    Node("Attention", [q, k, v], is_causal=1).check([zeros])
    inputs = [merged(x) for x in (q, k, v)]
    Node("Attention", inputs, q_num_heads=4, kv_num_heads=2).check([merged(zeros)])


def test_a_mask_of_one_column_broadcasts_only_before_opset_24():
    q, k, v = operands()
    mask = normal(5, 1)
    Node("Attention", [q, k, v, mask], opset=23).check(Node("Attention", [q, k, v]).by_evaluator())
    with_past = Node("Attention", [q, k, v, None, k, v]).by_evaluator()
    Node("Attention", [q, k, v, mask, k, v], opset=23).check(with_past)
    first_values = np.broadcast_to(v.repeat(2, 1)[:, :, :1], (2, 4, 5, 6))
    Node("Attention", [q, k, v, mask], opset=24).check([first_values])


@pytest.mark.parametrize("queries", [1, 20])
def test_what_lies_beyond_the_count_is_never_read(queries):
    q, k, v = operands(queries=queries, keys=40, value_depth=16)
    rest = [None, None, None, ints([3, 21], np.int64)]
    expected = Node("Attention", [q, k, v, *rest]).by_evaluator()
    for item, count in enumerate(rest[3]):
        k[item, :, count:] = v[item, :, count:] = np.nan
    Node("Attention", [q, k, v, *rest]).check(expected)


def test_a_nan_spoils_only_its_query():
    q, k, v = operands(queries=20)
    q[1, 2, 3, 4] = np.nan
    node = Node("Attention", [q, k, v])
    (expected,) = node.by_evaluator()
    assert np.isnan(expected).sum() == 6
    node.check([expected])


def test_huge_scores_and_windows():
    q, k, v = operands()
    expected = Node("Attention", [q, k, v], scale=1e4).by_evaluator()
    limits = {"left_window_size": 2**63 - 1, "right_window_size": 2**63 - 1}
    Node("Attention", [q, k, v], scale=1e4, **limits).check(expected)


def test_threads_do_not_change_the_result():
    node = Node("Attention", operands(queries=130, keys=300, depth=32), is_causal=1)
    np.testing.assert_array_equal(node.run(threads=1)[0], node.run(threads=3)[0])


def test_heads_are_split_and_merged_without_copies():
    inputs = [merged(x) for x in operands()]
    model, feeds = Node("Attention", inputs, q_num_heads=4, kv_num_heads=2).model("free batch")
    model.graph.node.append(onnx.helper.make_node("Neg", ["y0"], ["negated"]))
    model.graph.output[0].name = "negated"
    steps = support.steps(support.session(model), feeds)
    assert [step["kernel"] for step in steps if step["kernel"] != "view"] == ["attention", "unary"]


@pytest.mark.parametrize(
    ("index", "array", "message"),
    [
        (1, normal(2, 2, 7, 9), "one head size"),
        (1, normal(3, 2, 7, 8), "one batch size"),
        (2, normal(2, 2, 6, 6), "same heads and length"),
        (0, normal(2, 3, 5, 8), "multiple of K's"),
        (3, normal(5, 8), "does not broadcast"),
        (4, normal(2, 2, 1, 8), "both or neither"),
        (6, ints([1, 8], np.int64), "8 keys, but can have from 0 to 7"),
        (6, ints([1, -1], np.int64), "-1 keys"),
        (6, ints([1], np.int64), "each item of the batch"),
    ],
)
def test_refusals(index, array, message):
    inputs = operands() + [None] * 4
    inputs[index] = array
    Node("Attention", inputs).check_refused(message, ("fixed", "free", "no rank"))


def test_refused_attributes():
    inputs = [merged(x) for x in operands()]
    Node("Attention", inputs).check_refused('"q_num_heads" is missing')
    Node("Attention", inputs, q_num_heads=0, kv_num_heads=2).check_refused("q_num_heads is 0")
    Node("Attention", inputs, q_num_heads=5, kv_num_heads=1).check_refused("5 heads do not divide")
    Node("Attention", operands(), left_window_size=-2).check_refused("at least -1")
    Node("Attention", operands(), qk_matmul_output_mode=4).check_refused("at most 3")


@pytest.mark.parametrize(
    ("mask", "attributes", "opset"),
    [(None, {}, 23), (normal(5, 3), {}, 24), (None, {"left_window_size": 1}, 25)],
)
def test_a_simplified_model_has_the_opset_that_it_needs(mask, attributes, opset, tmp_path):
    model, _ = Node("Attention", [*operands(), mask], **attributes).model()
    lanner.Graph.load(model.SerializeToString()).simplify().save(tmp_path / "simple.onnx")
    assert onnx.load(tmp_path / "simple.onnx").opset_import[0].version == opset


def flex(modifiers, shape="[b, h, n, d]", **initializers):
    model = support.build(
        f"""(float{shape} q, float[?, ?, ?, ?] k, float[?, ?, ?, ?] v, float[5, 7] bias)
            => (float[?, ?, ?, ?] y) {{
            y = ai.onnx.preview.FlexAttention <{modifiers}> (q, k, v)
        }}""",
        opset=26,
        **initializers,
    )
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.preview", 1))
    return model


@pytest.mark.parametrize("shape", ["[2, 4, 5, 8]", "[b, h, n, d]", "[]"])
@pytest.mark.parametrize("optimize", ["all", "none"])
def test_flex_modifiers_capture_outer_values(shape, optimize):
    q, k, v = operands()
    bias = normal(5, 7)
    model = flex(
        """prob_mod = halve (float[] p) => (float[] r) { r = Mul (p, half) },
           score_mod = shift (float[] s) => (float[] t) { t = Add (s, bias) }""",
        shape,
        half=np.float32(0.5),
    )
    (expected,) = Node("Attention", [q, k, v, bias]).by_evaluator()
    feeds = {"q": q, "k": k, "v": v, "bias": bias}
    (y,) = support.session(model, optimize=optimize).run(None, feeds)
    support.assert_close(y, expected / 2)


def test_flex_refuses_a_modifier_with_two_inputs():
    model = flex("score_mod = both (float[] s, float[] r) => (float[] t) { t = Add (s, r) }")
    with pytest.raises(lanner.InvalidGraph, match="score_mod has 2 inputs"):
        support.session(model)
