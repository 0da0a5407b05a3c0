"""If, Loop, Scan and SequenceMap: outer values, shapes that change, and what is refused."""

import concurrent.futures
import resource

import numpy as np
import onnxruntime
import pytest

import lanner
from tests import support

LEVELS = ("none", "basic", "all")
RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def agree(model, *runs):
    """Hold every provider and level to ONNX Runtime, over runs on one session."""
    peer = onnxruntime.InferenceSession(model.SerializeToString(), None, ["CPUExecutionProvider"])
    expected = [peer.run(None, feeds) for feeds in runs]
    for provider in support.PROVIDERS:
        for level in LEVELS:
            session = support.session(model, provider, level)
            results = [session.run(None, feeds) for feeds in runs]
            for outputs, wanted in zip(results, expected, strict=True):
                for actual, one in zip(outputs, wanted, strict=True):
                    support.assert_close(actual, one)


def operators(session, feeds):
    return [step["operator"] for step in support.steps(session, feeds)]


# If


def test_branches_of_other_shapes_and_ranks():
    model = support.build(
        """(bool c, float[N, 4] x) => (float[] y, float[] same) {
            r = Relu(x)
            z, same = If(c) <
                then_branch = a () => (float[] p, float[] q) { p = MatMul(r, w) q = Identity(x) },
                else_branch = b () => (float[] p, float[] q) { p = Reshape(r, flat) q = Neg(w) }>
            y = Add(z, z)
        }""",
        w=floats(4, 600),
        flat=[-1],
    )
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    choices = [(True, 3), (False, 3), (False, 5), (True, 0), (True, 3)]
    agree(model, *({"c": np.array(c), "x": floats(n, 4)} for c, n in choices))


def test_captured_weights_are_fused_and_packed_in_a_branch():
    model = support.build(
        """(bool c, float[1, 8, 6, 6] x) => (float[1, 32, 4, 4] y, float[1, 32, 4, 4] outer) {
            outer = Conv(x, w)
            y = If(c) <
                then_branch = a () => (float[1, 32, 4, 4] p) { t = Conv(x, w) p = Relu(t) },
                else_branch = b () => (float[1, 32, 4, 4] p) { t = Conv(x, v) p = Tanh(t) }>
        }""",
        w=floats(32, 8, 3, 3),
        v=floats(32, 8, 3, 3),
    )
    runs = [{"c": np.array(c), "x": floats(1, 8, 6, 6)} for c in (True, False)]
    agree(model, *runs)
    ran = operators(support.session(model), runs[0])
    assert ran.count("lanner.Conv") == 2
    assert "Relu" not in ran


SQUEEZE_IF_ONE = """(float[2, SIZE] x) => (float[] y) {
    shape = Shape<start = 1>(x)
    c = Equal(shape, one)
    y = If(c) <
        then_branch = a () => (float[] p) { p = Squeeze(x, one) },
        else_branch = b () => (float[] p) { p = Identity(x) }>
}"""


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("size", [1, 3])
def test_a_known_condition_leaves_only_its_branch(size, level):
    model = support.build(SQUEEZE_IF_ONE.replace("SIZE", str(size)), one=[1])
    session, x = support.session(model, optimize=level), floats(2, size)
    support.assert_close(session.run(None, {"x": x})[0], x.squeeze())
    assert "If" not in operators(session, {"x": x})


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("operand", ["x", "w"])
def test_a_branch_that_is_wrong_for_its_shapes_fails_only_when_taken(operand, level):
    model = support.build(
        f"""(bool c, float[2, 3] x) => (float[] y) {{
            y = If(c) <
                then_branch = a () => (float[] p) {{ p = Squeeze({operand}, one) }},
                else_branch = b () => (float[] p) {{ p = Neg(x) }}>
        }}""",
        one=[1],
        w=floats(2, 3),
    )
    session, x = support.session(model, optimize=level), floats(2, 3)
    with pytest.raises(lanner.InvalidArgument, match=r'\(If\): node "p" \(Squeeze\)'):
        session.run(None, {"c": np.array(True), "x": x})
    support.assert_close(session.run(None, {"c": np.array(False), "x": x})[0], -x)


def test_deep_nesting_loads_quickly_and_captures_through_every_level():
    inner = "y0 = Add(x, w)"
    for depth in range(1, 25):
        inner = f"""y{depth} = If(c) <
            then_branch = a () => (float[N] y{depth - 1}) {{ {inner} }},
            else_branch = b () => (float[N] n{depth}) {{ n{depth} = Neg(x) }}>"""
    model = support.build(f"(bool c, float[N] x) => (float[N] y24) {{ {inner} }}", w=floats(1))
    agree(model, *({"c": np.array(c), "x": floats(5)} for c in (True, False)))


def test_missing_operators_in_subgraphs_are_named_with_the_rest():
    model = support.build(
        """(bool c, float[1] x) => (float[1] y) {
            t = Outer(x)
            y = If(c) <then_branch = a () => (float[1] p) { p = Inner(t) },
                       else_branch = b () => (float[1] p) { p = Inner(x) }>
        }"""
    )
    with pytest.raises(lanner.NotImplemented, match=r"Outer \(1 node.*Inner \(2 nodes"):
        support.session(model)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("() => (int64[1] p) { p = Shape(x) }", "may be float32 or int64"),
        ("() => (float[1] p, float[1] q) { p = Neg(x) q = Abs(x) }", "must have 0 and 1"),
        ("(float[1] z) => (float[1] p) { p = Neg(z) }", "must have 0 and 1"),
    ],
)
def test_branches_that_do_not_fit_are_refused(other, message):
    model = support.build(
        f"""(bool c, float[1] x) => (float[1] y) {{
            y = If(c) <then_branch = a () => (float[1] p) {{ p = Abs(x) }}, else_branch = b {other}>
        }}"""
    )
    with pytest.raises(lanner.InvalidGraph, match=message):
        support.session(model)


# Loop


def test_states_that_grow_swap_and_stay():
    model = support.build(
        """(int64 n, float[1, 2] x, float[2] a, float[2] b)
            => (float[M, 2] grown, float[2] c, float[2] d, float[K] sums) {
            grown, c, d, sums = Loop(n, , x, a, b) <body = step
                (int64 i, bool go, float[M, 2] rows, float[2] p, float[2] q)
                => (bool on, float[L, 2] more, float[2] q2, float[2] p2, float sum) {
                on = Identity(go)
                q2 = Identity(q)
                p2 = Identity(p)
                row = Mul(x, p)
                more = Concat<axis = 0>(rows, row)
                count = Size(rows)
                sum = Cast<to = 1>(count)
            }>
        }"""
    )
    feeds = {"x": floats(1, 2), "a": floats(2), "b": floats(2)}
    agree(model, *({"n": np.array(n), **feeds} for n in (3, 0, 1, 40, -2)))


def test_states_that_are_the_bodys_own_inputs():
    model = support.build(
        """(int64 n, bool first, float[N] x, int64 k, bool b)
            => (float[N] same, int64 last, bool was, float[K, N] seen) {
            same, last, was, seen = Loop(n, first, x, k, b) <body = step
                (int64 i, bool go, float[N] s, int64 j, bool c)
                => (bool c, float[N] s, int64 i, bool go, float[N] s) {}>
        }"""
    )
    session, x = support.session(model), floats(3)
    for count, b, turns in [(4, True, 4), (4, False, 1), (1, True, 1)]:
        feeds = {"n": count, "first": True, "x": x, "k": 9, "b": b}
        same, last, was, seen = session.run(None, {k: np.array(v) for k, v in feeds.items()})
        support.assert_close(same, x)
        support.assert_close(seen, np.stack([x] * turns))
        assert (last, was) == (turns - 1, True)


def test_a_loop_that_never_runs_gives_results_of_the_declared_shape():
    model = support.build(
        """(int64 n, seq(float[2, 3]) s) => (float[K, 2, 3] y) {
            items = Loop(n, "") <body = step (int64 i, bool go) => (bool on, float[2, 3] item) {
                on = Identity(go)
                item = SequenceAt(s, i)
            }>
            y = Concat<axis = 0>(items, more)
        }""",
        more=floats(1, 2, 3),
    )
    agree(model, *({"n": np.array(n), "s": [floats(2, 3)] * 2} for n in (0, 2, 0)))


def test_a_state_that_changes_its_rank():
    model = support.build(
        """(int64 n, float[2] x) => (float[] y) {
            y = Loop(n, , x) <body = step (int64 i, bool go, float[] s) => (bool on, float[] t) {
                on = Identity(go)
                t = Unsqueeze(s, zero)
            }>
        }""",
        zero=[0],
    )
    session, x = support.session(model), floats(2)
    for count in (0, 3, 1):
        (y,) = session.run(None, {"n": np.array(count), "x": x})
        support.assert_close(y, x.reshape((1,) * count + (2,)))


COLLATZ = """(int64 start, bool go) => (int64 last, int64[K] path) {
    last, path = Loop("", go, start) <body = step (int64 i, bool c, int64 n)
        => (bool on, int64 m, int64 seen) {
        rest = Mod(n, two)
        odd = Equal(rest, one)
        m = If(odd) <then_branch = a () => (int64 p) { t = Mul(n, three) p = Add(t, one) },
                     else_branch = b () => (int64 p) { p = Div(n, two) }>
        on = Greater(m, one)
        seen = Identity(m)
    }>
}"""


def test_a_while_loop_with_a_branch_inside():
    model = support.build(COLLATZ, one=1, two=2, three=3)
    agree(model, *({"start": np.array(n), "go": np.array(n > 1)} for n in (27, 1, 6)))


def test_many_threads_share_one_loop():
    session = support.session(support.build(COLLATZ, one=1, two=2, three=3))

    def length(start):
        return len(session.run(None, {"start": np.array(start), "go": np.array(True)})[1])

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(length, [27, 6, 97, 7] * 20)) == [111, 8, 118, 16] * 20


def test_a_profile_lists_each_step_of_a_body_once():
    session = support.session(support.build(COLLATZ, one=1, two=2, three=3))
    ran = operators(session, {"start": np.array(27), "go": np.array(True)})
    assert [ran.count(name) for name in ("Mod", "Mul", "Div", "If", "Loop")] == [1] * 5


def test_results_of_other_shapes_name_their_iteration():
    model = support.build(
        """(int64 n) => (int64[K, M] y) {
            y = Loop(n, "") <body = step (int64 i, bool go) => (bool on, int64[M] r) {
                on = Identity(go)
                r = Range(zero, i, one)
            }>
        }""",
        zero=0,
        one=1,
    )
    session = support.session(model)
    with pytest.raises(lanner.InvalidArgument, match=r"\[1\] in iteration 1, but had \[0\]"):
        session.run(None, {"n": np.array(3)})
    assert session.run(None, {"n": np.array(1)})[0].shape == (1, 0)


def test_a_long_loop_frees_the_items_that_it_replaces():
    model = support.build(
        """(int64 n, float[N] x) => (float[N] y) {
            first = SequenceConstruct(x, x)
            last = Loop(n, , first) <body = step (int64 i, bool go, seq(float[N]) s)
                => (bool on, seq(float[N]) t) {
                on = Identity(go)
                item = SequenceAt(s, zero)
                next = Add(item, one)
                rest = SequenceErase(s, zero)
                t = SequenceInsert(rest, next)
            }>
            y = SequenceAt(last, zero)
        }""",
        zero=0,
        one=np.float32(1),
    )
    session, x = support.session(model, threads=1), np.zeros(1 << 16, np.float32)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    (y,) = session.run(None, {"n": np.array(8000), "x": x})
    support.assert_close(y, x + 4000)
    # All the items would take 2,000 MiB. A sanitizer holds some freed ones back.
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 700 << 10


# Scan


@pytest.mark.parametrize(
    "settings",
    [
        "scan_input_axes = [0, 1]",
        "scan_input_axes = [-3, 1], scan_input_directions = [1, 0], scan_output_axes = [-1]",
        "scan_input_axes = [0, -2], scan_output_directions = [1], scan_output_axes = [1]",
    ],
)
def test_scan_axes_and_directions(settings):
    model = support.build(
        f"""(float[2, 3] s, float[T, 2, 3] a, float[2, T, 3] b)
            => (float[2, 3] t, float[P, Q, R] y) {{
            t, y = Scan(s, a, b) <num_scan_inputs = 2, {settings},
                body = step (float[2, 3] h, float[2, 3] p, float[2, 3] q)
                    => (float[2, 3] k, float[2, 3] out) {{
                    m = MatMul(h, w)
                    n = Add(m, p)
                    k = Tanh(n)
                    out = Mul(k, q)
                }}>
        }}""",
        w=floats(3, 3),
    )
    runs = [{"s": floats(2, 3), "a": floats(n, 2, 3), "b": floats(2, n, 3)} for n in (4, 1, 7)]
    agree(model, *runs)
    session = support.session(model)
    t, y = session.run(None, {"s": runs[0]["s"], "a": floats(0, 2, 3), "b": floats(2, 0, 3)})
    support.assert_close(t, runs[0]["s"])
    assert sorted(y.shape) == [0, 2, 3]
    with pytest.raises(lanner.InvalidArgument, match="input 2 has the length 5"):
        session.run(None, {**runs[0], "b": floats(2, 5, 3)})


def test_the_batched_scan_of_opset_8():
    model = support.build(
        """(int64[B] n, float[B, 2] s, float[B, 4, 2] x) => (float[B, 2] t, float[B, 4, 2] y) {
            t, y = Scan(n, s, x) <num_scan_inputs = 1, directions = [1],
                body = step (float[2] h, float[2] p) => (float[2] k, float[2] out) {
                    k = Add(h, p)
                    out = Neg(k)
                }>
        }""",
        opset=8,
    )
    feeds = {"n": np.array([4, 2, 3]), "s": floats(3, 2), "x": floats(3, 4, 2)}
    agree(model, feeds)
    with pytest.raises(lanner.InvalidArgument, match="holds 5, but must be from 0 to 4"):
        support.session(model).run(None, {**feeds, "n": np.array([1, 5, 1])})


# SequenceMap


def test_a_map_over_sequences_and_tensors():
    model = support.build(
        """(seq(float[N]) a, seq(float[N]) b, float[1] c, float[1] d) => (seq(float[N]) y) {
            y = SequenceMap(a, b, c) <body = each (float[N] p, float[N] q, float[1] r)
                => (float[N] out) { m = Mul(p, q) out = Sum(m, r, d) }>
        }"""
    )
    session = support.session(model)
    a, b = [floats(n) for n in (3, 0, 5)], [floats(n) for n in (3, 0, 5)]
    feeds = {"a": a, "b": b, "c": floats(1), "d": floats(1)}
    for actual, p, q in zip(session.run(None, feeds)[0], a, b, strict=True):
        support.assert_close(actual, p * q + feeds["c"] + feeds["d"])
    assert session.run(None, {**feeds, "a": [], "b": []}) == [[]]
    with pytest.raises(lanner.InvalidArgument, match="input 1 has the length 2"):
        session.run(None, {**feeds, "b": b[:2]})
