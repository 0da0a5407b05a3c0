"""Tests operators whose shape rules and kernels are Python functions."""

import gc
import itertools
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import lanner
from tests import support

X = np.float32([[1, -2, 3], [-4, 5, 6]])
PLAIN = "(float[n,3] x) => (float[] y) { y = my.Op(x) }"


def same(x, **_):
    return x


def load(graph, rule=same, kernel=same, provider=None, name="my.Op", **keywords):
    options = lanner.SessionOptions()
    options.add_operator(name, rule, kernel, **keywords)
    model = support.build(graph) if isinstance(graph, str) else graph
    return lanner.InferenceSession(model.SerializeToString(), options, provider)


@pytest.mark.parametrize("provider", support.PROVIDERS)
def test_the_rule_sees_symbols_and_then_each_new_shape(provider):
    seen = []

    def rule(x, times):
        seen.append(str(x.shape))
        return x.dtype, [x.shape[0] * times, x.shape[1]]

    session = load(
        """(float[3,n] x) => (float[] y, int64[2] s)
           { t = Transpose(x) r = my.Op<times = 2>(t) y = Neg(r) s = Shape(r) }""",
        rule,
        lambda x, times: x.repeat(times, 0),
        provider,
    )
    assert session.get_outputs()[0].shape == [None, 3]
    for x in (X, X, X[:1]):
        y, shape = session.run(None, {"x": x.T})
        assert (y.tolist(), shape.tolist()) == ((-x.repeat(2, 0)).tolist(), [2 * len(x), 3])
    assert seen == ["(n, 3)", "(2, 3)", "(1, 3)"]


def test_every_kind_of_attribute_and_absent_operands():
    def kernel(absent, x, **attributes):
        assert absent is None
        assert attributes.pop("t").tolist() == [7]
        assert attributes == {"f": 0.5, "s": "é", "i": [1, 2], "r": [1.5], "w": ["a", "b"]}
        return x > 0, None, x.sum().astype(np.int8), "not wanted"

    session = load(
        """(float[n,3] x) => (bool[] a, int8[] c) {
           a, "", c = my.Op<f = 0.5, s = "é", i = [1, 2], r = [1.5], w = ["a", "b"],
                            t = int64[1] {7}>("", x) }""",
        lambda _, x, **attributes: [(bool, x.shape), x, ("int8", [])],
        kernel,
    )
    assert [each.tolist() for each in session.run(None, {"x": X})] == [(X > 0).tolist(), 9]


def test_an_output_may_be_sized_by_data_and_hold_strings():
    session = load(
        "(float[n,3] x) => (string[] y) { t = my.Op(x) y = Concat<axis = 0>(t, t) }",
        lambda x: (str, [None]),
        lambda x: np.array([f"{each:g}" for each in x[x > 0]], str),
        sized_by_data=True,
    )
    for x, expected in [(X, ["1", "3", "5", "6"]), (-X, ["2", "4"]), (X[:0], [])]:
        assert session.run(None, {"x": x})[0].tolist() == 2 * expected


def test_an_unknown_rank_is_none():
    shapes = []
    session = load(
        "(float[] x) => (float[] y) { y = my.Op(x) }", lambda x: shapes.append(x.shape) or x
    )
    assert session.run(None, {"x": X})[0].tolist() == X.tolist()
    assert shapes == [None, (2, 3)]


def test_nodes_are_neither_folded_nor_merged():
    counter = itertools.count()
    session = load(
        "() => (int64 a, int64 b) { a = my.Op() b = my.Op() }",
        lambda: (np.int64, []),
        lambda: np.int64(next(counter)),
    )
    assert session.run(None, {}) + session.run(None, {}) == [0, 1, 2, 3]


def test_a_node_in_a_subgraph():
    session = load(
        """(float[n,3] x, int64 count, bool go) => (float[] y) {
           y = Loop(count, "", x) <body = step (int64 i, bool c, float[] v) => (bool d, float[] w) {
               d = Identity(c)
               w = If(go) <then_branch = a () => (float[] t) { t = my.Op(v) },
                           else_branch = b () => (float[] e) { e = Identity(v) }> }> }""",
        kernel=lambda x: x * 2,
    )
    assert session.run(None, {"x": X, "count": 3, "go": True})[0].tolist() == (X * 8).tolist()


def test_a_node_in_a_function():
    model = onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["": 21, "local": 1]>
           main (float[n,3] x) => (float[] y) { y = local.Twice<by = 3>(x) }
           <domain: "local", opset_import: ["my": 1]>
           Twice <by> (a) => (c) { b = my.Op<k: int = @by>(a) c = my.Op<k = 2>(b) }"""
    )
    session = load(model, kernel=lambda x, k: x * k)
    assert session.run(None, {"x": X})[0].tolist() == (X * 6).tolist()


def test_sessions_differ_and_keep_their_operators():
    graph = lanner.Graph.load(support.build(PLAIN).SerializeToString())
    options = lanner.SessionOptions()
    options.add_operator("my.Op", same, np.negative)
    negating, passing = lanner.InferenceSession(graph, options), load(PLAIN)
    del options
    gc.collect()
    negating.set_providers(["ReferenceExecutionProvider"])
    assert negating.run(None, {"x": X})[0].tolist() == (-X).tolist()
    assert passing.run(None, {"x": X})[0].tolist() == X.tolist()
    with pytest.raises(lanner.NotImplemented, match=r"my\.Op"):
        lanner.InferenceSession(graph)


def test_a_cycle_through_a_kernel_is_collected():
    class Owner:
        def __init__(self):
            self.session = load(PLAIN, kernel=self.kernel)

        def kernel(self, x):
            return x

    owner = weakref.ref(Owner())
    gc.collect()
    assert owner() is None


def test_threads_are_in_a_kernel_at_once_and_each_gets_its_own_exception():
    meeting, inner = threading.Barrier(4, timeout=60), load(PLAIN, kernel=np.negative)

    def kernel(x):
        meeting.wait()
        if len(x) % 2:
            raise KeyError(len(x))
        return inner.run(None, {"x": x})[0]

    session = load(PLAIN, kernel=kernel)
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(session.run, None, {"x": np.ones((n, 3), "f")}) for n in (1, 2, 3, 4)]
    assert [run.exception().args for run in runs[::2]] == [(1,), (3,)]
    assert [run.result()[0].sum() for run in runs[1::2]] == [-6, -12]


def test_an_exception_comes_out_as_it_is_and_the_session_goes_on():
    def kernel(x):
        if x[0, 0] < 0:
            raise KeyboardInterrupt
        return x

    session = load(PLAIN, kernel=kernel)
    with pytest.raises(KeyboardInterrupt) as caught:
        session.run(None, {"x": -X})
    assert 'node "y" (my.Op)' in caught.value.__notes__[0]
    assert caught.traceback[-1].locals["x"].tolist() == (-X).tolist()
    assert session.run(None, {"x": X})[0].tolist() == X.tolist()


def test_a_size_that_outlives_its_rule_is_harmless():
    kept = []

    def rule(x):
        kept.append(x.shape[0] + 1)
        raise LookupError

    with pytest.raises(LookupError):
        load(PLAIN, rule)
    assert repr(kept) == "[?]"
    with pytest.raises(lanner.InvalidGraph, match="after the shape rule"):
        kept[0] * 2


def changing(first, later):
    answers = iter([first])
    return lambda x: next(answers, later)


@pytest.mark.parametrize(
    ("rule", "kernel", "error", "message"),
    [
        (lambda x: None, same, TypeError, r"must give \(dtype, shape\) pairs"),
        (lambda x: [], same, lanner.Fail, "gave output 0 no type"),
        (lambda x: (x.dtype, [1.5]), same, lanner.InvalidGraph, "an integer or a Dim"),
        (lambda x: (x.dtype, [None]), same, lanner.Fail, "must have known sizes"),
        (changing(("f", [2]), ("f", [3])), same, lanner.Fail, r"agree with the float32 \[2\]"),
        (changing(("f", [2]), ("b", [2])), same, lanner.Fail, r"output 0 is int8 \[2\]"),
        (same, lambda x: None, TypeError, "output 0 is a NoneType, not an array"),
        (same, lambda x: (), ValueError, "gave 0 of the node's 1 outputs"),
        (same, lambda x: x.astype(int), TypeError, "is int64, but the rule gave float32"),
        (same, lambda x: x.T, lanner.Fail, r"the shape \[3, 2\], but it must be \[2, 3\]"),
    ],
)
def test_a_broken_contract_is_explained(rule, kernel, error, message):
    with pytest.raises(error, match=message):
        load(PLAIN, rule, kernel).run(None, {"x": X})


def test_what_an_operator_cannot_be():
    with pytest.raises(lanner.InvalidArgument, match='"Relu" is built in'):
        load(PLAIN, name="Relu")
    with pytest.raises(TypeError, match="a name and two functions"):
        load(PLAIN, rule=None)
    with pytest.raises(lanner.NotImplemented, match='"g" is a graph'):
        load("(float x) => (float y) { y = my.Op<g = g () => (float z) { z = Neg(x) }>(x) }")
    with pytest.raises(lanner.InvalidGraph, match="is sequence"):
        load("(seq(float) x) => (float y) { y = my.Op(x) }")
