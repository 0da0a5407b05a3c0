"""Sequences and optionals, beyond the backend tests."""

import numpy as np
import pytest

import lanner
from tests import support

X = np.arange(30, dtype=np.float32).reshape(2, 5, 3)


@pytest.mark.parametrize("level", ["none", "all"])
@pytest.mark.parametrize(
    ("operands", "keepdims", "parts"),
    [
        ("x", 1, np.split(X, 5, 1)),
        ("x", 0, list(X.swapaxes(0, 1))),
        ("x, one", 0, list(X.swapaxes(0, 1))),  # PyTorch's unbind.
        ("x, one", 1, np.split(X, 5, 1)),
        ("x, two", 0, np.split(X, [2, 4], 1)),
        ("x, sizes", 0, np.split(X, [4, 4], 1)),
    ],
)
def test_split_whole_and_by_item(operands, keepdims, parts, level):
    model = support.build(
        f"""(float[N, 5, 3] x, int64 i) => (seq(float[]) s, float[] last, float[] chosen) {{
            s = SplitToSequence<axis = -2, keepdims = {keepdims}>({operands})
            last = SequenceAt(s, minus_one)
            chosen = SequenceAt(s, i)
        }}""",
        one=1,
        two=2,
        sizes=[4, 0, 1],
        minus_one=-1,
    )
    session = support.session(model, optimize=level)
    whole, last, chosen = session.run(None, {"x": X, "i": np.array(1)})
    for actual, expected in zip([*whole, last, chosen], [*parts, parts[-1], parts[1]], strict=True):
        support.assert_close(actual, expected)


def test_a_tuple_leaves_no_sequence_behind():
    model = support.build(
        """(float[N, 5, 3] x) => (float[N, 2, 3] y) {
            s = SplitToSequence<axis = 1>(x, two)
            a = SequenceAt(s, zero)
            b = SequenceAt(s, one)
            pair = SequenceConstruct(a, b)
            c = SequenceAt(pair, one)
            y = Mul(a, c)
        }""",
        zero=0,
        one=1,
        two=2,
    )
    session = support.session(model)
    support.assert_close(session.run(None, {"x": X})[0], X[:, :2] * X[:, 2:4])
    assert not [step for step in support.steps(session, {"x": X}) if "Sequence" in step["operator"]]


def _concat(axis, new_axis):
    graph = f"""(seq(float[]) s) => (float[] y) {{
        y = ConcatFromSequence<axis = {axis}, new_axis = {new_axis}>(s)
    }}"""
    return support.session(support.build(graph))


@pytest.mark.parametrize("axis", range(-4, 4))
def test_stacking(axis):
    (y,) = _concat(axis, 1).run(None, {"s": [X, -X]})
    support.assert_close(y, np.stack([X, -X], axis))


def test_joining_parts_of_any_size():
    parts = [X, X[:, :0], X[:, :2]]
    support.assert_close(_concat(-2, 0).run(None, {"s": parts})[0], np.concatenate(parts, 1))


@pytest.mark.parametrize(
    ("axis", "new_axis", "items", "message"),
    [
        (0, 0, [], "the sequence is empty"),
        (0, 0, [X, X[:, :2]], r"item 1 has the shape \[2, 2, 3\]"),
        (0, 1, [X, X[:1]], r"item 1 has the shape \[1, 5, 3\]"),
        (2, 0, [X, X[0]], r"item 1 has the shape \[5, 3\]"),
        (3, 0, [X], "axis 3 is out of range"),
    ],
)
def test_items_that_cannot_be_joined(axis, new_axis, items, message):
    with pytest.raises(lanner.InvalidArgument, match=message):
        _concat(axis, new_axis).run(None, {"s": items})


@pytest.mark.parametrize(
    ("node", "valid"),
    [
        ("SequenceInsert(s, x, i)", range(-3, 4)),
        ("SequenceErase(s, i)", range(-3, 3)),
    ],
)
def test_positions(node, valid):
    graph = f"(seq(string) s, string x, int32 i) => (seq(string) y) {{ y = {node} }}"
    session = support.session(support.build(graph))
    for position in range(-5, 6):
        words = ["a", "bé", ""]
        feeds = {
            "s": [np.array(word, object) for word in words],
            "x": np.array("new", object),
            "i": np.array(position, np.int32),
        }
        if position not in valid:
            with pytest.raises(lanner.InvalidArgument, match=f"position {position} is out"):
                session.run(None, feeds)
            continue
        words.insert(position, "new") if "Insert" in node else words.pop(position)
        assert [item.item() for item in session.run(None, feeds)[0]] == words


@pytest.mark.parametrize(
    ("split", "message"),
    [(0, "must be positive"), ([2, 2], "add up to 4"), ([6, -1], "the size -1"), ([[5]], "rank 2")],
)
def test_bad_splits(split, message):
    graph = "(float[2, 5, 3] x) => (seq(float[]) y) { y = SplitToSequence<axis = 1>(x, split) }"
    with pytest.raises(lanner.InvalidGraph, match=message):
        support.session(support.build(graph, split=split))


def test_a_sequence_holds_one_type():
    graph = "(int64 x) => (seq(float) y) { s = SequenceEmpty() y = SequenceInsert(s, x) }"
    with pytest.raises(lanner.InvalidGraph, match="is int64, but the sequence holds float32"):
        support.session(support.build(graph))


def test_an_optional_input_with_a_fallback():
    model = support.build(
        """(optional(float[]) o, float[N, 5, 3] x) => (float[] y) {
            has = OptionalHasElement(o)
            y = If(has) <then_branch = a () => (float[] p) { p = OptionalGetElement(o) },
                         else_branch = b () => (float[] p) { p = Neg(x) }>
        }"""
    )
    session = support.session(model)
    for feeds, expected in [({"o": X[0]}, X[0]), ({"o": None}, -X), ({}, -X), ({"o": X}, X)]:
        support.assert_close(session.run(None, {"x": X, **feeds})[0], expected)


def test_an_empty_optional_has_no_element():
    graph = "(optional(float[2]) o) => (float[2] y) { y = OptionalGetElement(o) }"
    with pytest.raises(lanner.InvalidArgument, match="the optional is empty"):
        support.session(support.build(graph)).run(None, {"o": None})
