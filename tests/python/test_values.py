"""Tests feeds and results that are not arrays of NumPy's own numbers."""

import gc
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import lanner
from tests import support

WORDS = [["", "naïve"], ["two words", "日本"]]
ITEMS = [np.float32([[1, 2]]), np.array(3, np.float32), np.zeros(0, np.float32)]


def model(graph):
    built = support.build(graph)
    built.opset_import.add(domain="ai.onnx.ml", version=3)
    return built.SerializeToString()


def identity(kind):
    return model(f"({kind} x) => ({kind} y) {{ y = Identity(x) }}")


def passing(kind):
    """Load a model whose output is its input, which even a map can be."""
    return lanner.InferenceSession(model(f"({kind} x) => ({kind} x) {{}}"))


@pytest.mark.parametrize(
    "feed", [WORDS, np.array(WORDS), np.array(WORDS, object), np.array(WORDS, object).T.copy().T]
)
def test_strings_come_back_as_objects(engine, feed):
    session = engine.InferenceSession(identity("string[n,2]"))
    (y,) = session.run(None, {"x": feed})
    assert (y.dtype, y.tolist()) == (object, WORDS)
    assert session.get_inputs()[0].type == "tensor(string)"


@pytest.mark.parametrize(
    ("feed", "expected"),
    [
        (np.array([b"a", b"bc"]), ["a", "bc"]),
        (np.array([b"\xff", "\udcfe", "a\0b"], object), ["\udcff", "\udcfe", "a\0b"]),
        (np.array(["a"], np.dtypes.StringDType()), ["a"]),
        ("alone", "alone"),
        ([], []),
    ],
)
def test_other_forms_of_strings(feed, expected):
    assert passing("string[]").run(None, {"x": feed})[0].tolist() == expected


@pytest.mark.parametrize(
    ("kind", "feed", "message"),
    [
        ("string[]", np.array(["a", 1], object), "has an element of type int, but must hold str"),
        ("string[]", np.zeros(2), "has an element of type float, but must hold strings"),
        ("string[]", ["\ud800"], "cannot be written as UTF-8"),
        ("seq(float[])", ITEMS[0], r"takes seq\(tensor\(float\)\): pass a list"),
        ("seq(float[])", [ITEMS[0], np.zeros(1)], 'item 1 of input "x" is float64, but the model'),
        ("map(int64, float)", [1], r"takes map\(int64,tensor\(float\)\): pass a dict"),
        ("map(string, float)", {1: 2.0}, 'keys of input "x" has an element of type int'),
        ("map(int64, float)", {1: [2.0]}, 'values of input "x" holds arrays'),
        ("optional(int4[])", np.int8([1]), r"convert it with .astype\(ml_dtypes.int4\)"),
    ],
)
def test_a_wrong_value_is_explained(kind, feed, message):
    with pytest.raises(lanner.InvalidArgument, match=message):
        passing(kind).run(None, {"x": feed})


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("float8e4m3fn", "float8_e4m3fn"),
        ("float8e5m2fnuz", "float8_e5m2fnuz"),
        ("float8e8m0", "float8_e8m0fnu"),
        ("float4e2m1", "float4_e2m1fn"),
        ("float6e2m3", "float6_e2m3fn"),
        ("int4", "int4"),
        ("uint2", "uint2"),
        ("complex64", "complex64"),
        ("complex128", "complex128"),
    ],
)
def test_narrow_and_complex_types(kind, name):
    x = np.array([1, 2, 2, 1]).astype(getattr(ml_dtypes, name, name))
    session = passing(f"{kind}[n]")
    assert session.get_outputs()[0].type == f"tensor({kind})"
    for feed in (x, x[::-1], [1, 2, 2, 1]):
        (y,) = session.run(None, {"x": feed})
        assert (y.dtype, y.tobytes()) == (x.dtype, x.tobytes())


def test_strings_do_not_need_ml_dtypes():
    script = (
        f"import sys, lanner; lanner.InferenceSession({identity('string[1]')!r})"
        ".run(None, {'x': ['a']}); assert 'ml_dtypes' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_sequence_is_a_list_whose_items_outlive_it(engine):
    session = engine.InferenceSession(identity("seq(float[])"))
    port = session.get_inputs()[0]
    assert (port.type, port.shape) == ("seq(tensor(float))", [])
    (y,) = session.run(None, {"x": ITEMS})
    assert [(item.dtype, item.tolist()) for item in y] == [(x.dtype, x.tolist()) for x in ITEMS]
    first = y[0]
    del y, session
    gc.collect()
    first += 1
    assert (first.tolist(), ITEMS[0].tolist()) == ([[2, 3]], [[1, 2]])


def test_other_forms_of_sequences():
    assert passing("seq(float[])").run(None, {"x": []}) == [[]]
    (y,) = passing("seq(string[])").run(None, {"x": (["a"], "b")})
    assert [item.tolist() for item in y] == [["a"], "b"]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("map(int64, double)", {2**62 + 1: 0.1, -1: 2.0}),
        ("map(string, int64)", {"b": 1, "a": 2**62 + 1}),
        ("map(int32, string)", {1: "one"}),
        ("map(string, float)", {}),
        ("seq(map(string, float))", [{"a": 0.5}, {"a": 1.0}, {"b": 2.0}, {"b": 1.0, "c": 0.0}]),
        ("seq(map(int64, float))", [{1: 0.5}, {1: 1.0}, {2: 2.0}, {}]),
    ],
)
def test_a_map_is_a_dict(kind, value):
    assert repr(passing(kind).run(None, {"x": value})) == repr([value])


def test_a_classifier_gives_a_list_of_dicts(engine):
    session = engine.InferenceSession(
        model("""(float[n,2] x) => (seq(map(string, float)) y)
                 { y = ai.onnx.ml.ZipMap<classlabels_strings = ["no", "yes"]>(x) }""")
    )
    port = session.get_outputs()[0]
    assert (port.type, port.shape) == ("seq(map(string,tensor(float)))", [])
    x = np.float32([[0.25, 0.75], [1, 0]])
    assert session.run(None, {"x": x}) == [[{"no": 0.25, "yes": 0.75}, {"no": 1, "yes": 0}]]


def test_an_optional_is_none_or_its_value(engine):
    session = engine.InferenceSession(identity("optional(float[1,2])"))
    port = session.get_inputs()[0]
    assert (port.type, port.shape) == ("optional(tensor(float))", [1, 2])
    assert session.run(None, {"x": None}) == [None]
    assert session.run(None, {"x": ITEMS[0]})[0].tolist() == [[1, 2]]


def test_an_optional_may_be_left_out_and_differs_from_an_empty_sequence():
    session = passing("optional(seq(float[]))")
    assert session.run(None, {}) == session.run(None, {"other": None}) == [None]
    assert session.run(None, {"x": []}) == [[]]


def test_feeds_are_let_go_after_a_run():
    word, item = "".join(["fresh", "ly made"]), np.empty(1, object)
    item[0] = word
    session = passing("seq(string[])")
    counts = sys.getrefcount(word), sys.getrefcount(item)
    session.run(None, {"x": [item, item]})
    with pytest.raises(lanner.InvalidArgument):
        session.run(None, {"x": [item, np.zeros(1)]})
    gc.collect()
    assert (sys.getrefcount(word), sys.getrefcount(item)) == counts


# Graphs -------------------------------------------------------------------------------------------


def test_a_graph_takes_strings_as_constants_and_attributes():
    graph = lanner.Graph()
    x = graph.input("x", str, ["n"])
    table = {"keys_strings": ["a", b"b"], "values_int64s": [1, 2]}
    codes = graph.op("ai.onnx.ml.LabelEncoder", x, **table, default_tensor=np.int64([7]))
    graph.output(codes)
    graph.output(graph.op("StringConcat", x, "!"))
    assert x.dtype == object
    assert graph.constant([["é"], ["a\0b"]]).numpy().tolist() == [["é"], ["a\0b"]]
    assert codes.producer.attributes["keys_strings"] == ["a", "b"]
    results = lanner.InferenceSession(graph).run(None, {"x": ["b", "c"]})
    assert [result.tolist() for result in results] == [[2, 7], ["b!", "c!"]]


def test_a_graph_takes_types_as_attributes():
    graph = lanner.Graph()
    empty = graph.op("Optional", type=["sequence", np.int8])
    graph.output(empty)
    graph.output(graph.op("Cast", graph.constant([1.5, -2]), to="float8_e5m2"))
    assert (empty.dtype, repr(empty)) == (None, f"<Value {empty.name}: optional>")
    assert empty.producer.attributes == {"type": ["sequence", np.dtype("int8")]}
    nothing, narrow = lanner.InferenceSession(graph).run(None, {})
    assert (nothing, narrow.dtype, narrow.tolist()) == (None, ml_dtypes.float8_e5m2, [1.5, -2])


def test_a_list_of_strings_holds_nothing_else():
    graph = lanner.Graph()
    with pytest.raises(lanner.InvalidGraph, match="has an element of type int"):
        graph.constant(["a", 1])
    with pytest.raises(lanner.InvalidGraph, match="value_strings: got the int 1, but need a str"):
        graph.op("Constant", value_strings=["a", 1])
