"""Which nodes a device gets, and the copies between it and the host."""

import random

import numpy as np
import pytest

import lanner
from tests import support
from tests.devices import toys
from tests.passes.rewriting import build, seeded_feeds
from tests.passes.test_random_graphs import random_model

SHORT = {"lanner.Upload": "up", "lanner.Download": "down"}


def check_values(model, session, sizes=(3, 3, 3, 5, 0, 70, 70, 70, 3)):
    """Hold a session to the reference on new data each time, as its shapes repeat and change."""
    plain = support.session(model, "ReferenceExecutionProvider", "none")
    for turn, size in enumerate(sizes):
        feeds = seeded_feeds(plain, {"n": size})
        feeds = {name: np.roll(array, turn) for name, array in feeds.items()}
        for actual, wanted in zip(session.run(None, feeds), plain.run(None, feeds), strict=True):
            support.assert_close(actual, wanted, tolerance=2e-5)
    return support.steps(session, feeds)


def placed(inputs, body, outputs="y", **arguments):
    """Check a graph's values on the toy, and name its steps: the host's are in brackets."""
    model = build(inputs, body, outputs)
    names = []
    for step in check_values(model, toys.session(model, **arguments)):
        name = step["operator"].removeprefix("lanner.")
        names.append(SHORT.get(step["operator"], f"[{name}]" if step["device"] == "cpu" else name))
    return " ".join(names)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Relu(x)", "up Relu down"),
        ("y = Sin(x)", "[Sin]"),
        ("y = Reshape(x, $[-1])", "[Reshape]"),
        ("r = Reshape(x, $[-1]) y = Relu(r)", "up Reshape Relu down"),
        ("r = Relu(x) y = Reshape(r, $[-1])", "up Relu Reshape down"),
        (
            "a = MatMul(x, $(8,8)) b = Sin(a) y = MatMul(b, $(8,8))",
            "up MatMul down [Sin] up MatMul down",
        ),
        # A value is copied once, however many read it.
        ("a = Relu(x) b = Add(x, a) y = Add(b, x)", "up Relu Add Add down"),
        (
            "a = MatMul(x, $(8,8)) b = Sin(a) c = Cos(a) y = Mul(b, c)",
            "up MatMul down [Sin] [Cos] [Mul]",
        ),
        # An island must save more than its copies cost.
        ("a = Sin(x) b = Relu(a) y = Cos(b)", "[Sin] [Relu] [Cos]"),
        ("a = Sin(x) b = Relu(a) c = Relu(b) y = Cos(c)", "[Sin] [Relu] [Relu] [Cos]"),
        ("a = Sin(x) b = MatMul(a, $(8,64)) y = Cos(b)", "[Sin] up MatMul down [Cos]"),
        (
            "a = Sin(x) b = Relu(a) c = Add(a, b) d = Add(c, b) y = Cos(d)",
            "[Sin] up Relu Add Add down [Cos]",
        ),
    ],
)
def test_nodes_go_where_they_pay(body, expected):
    assert placed("float[n,8] x", body) == expected


def test_a_result_that_the_host_reads_too_is_downloaded_once():
    steps = placed("float[n,8] x", "a = MatMul(x, $(8,8)) y = Sin(a)", "a, y, x")
    assert steps == "up MatMul down [Sin]"


def test_both_sides_can_read_one_large_weight():
    body = "a = MatMul(x, w) b = Sin(a) c = Mul(b, x) d = Add(w, w2) y = Gemm<transB=1>(c, d)"
    weights = np.random.default_rng(0).normal(0, 0.1, (64, 64)).astype(np.float32)
    model = build("float[n,64] x, float[64,64] w2", body, w=weights)
    check_values(model, toys.session(model))
    model = build("float[n,64] x", "a = MatMul(x, w) y = Gemm<transB=1>(a, w)", w=weights)
    assert {step["device"] for step in check_values(model, toys.session(model))} == {"toy:0", "cpu"}


@pytest.mark.parametrize(
    ("move", "kernel"),
    [
        ("m = Transpose(r)", "view"),
        ("m = Slice(r, $[4], $[8], $[1])", "view"),
        ("m = Slice(r, $[1], $[8], $[1])", "toy"),  # A view would not be aligned.
        ("m = Slice(r, $[4], $[0], $[1], $[-1])", "view"),
        ("unused, m = Split<axis=1>(r, $[3,5])", "toy"),
        ("unused, m = Split<axis=1>(r, $[0,8])", "view"),
    ],
)
def test_moves_are_views_where_readers_take_strides(move, kernel):
    model = build("float[n,8] x", f"r = Relu(x) {move} y = Add(m, m)")
    steps = check_values(model, toys.session(model, optimize="none", fallback=False))
    assert steps[2]["kernel"] == kernel


@pytest.mark.parametrize("optimize", ["none", "basic", "all"])
def test_shape_arithmetic_is_no_fallback(optimize):
    body = """
        r = Relu(x) s = Shape(r) n = Gather(s, $[0]) h = Mul(n, $[2]) t = Concat<axis=0>(h, $[4])
        f = Cast<to=1>(n) m = Reshape(r, t) y = Add(m, f)
    """
    assert "[" not in placed("float[n,8] x", body, optimize=optimize, fallback=False)


def test_a_shape_that_the_caller_gives_is_worked_on_by_the_host():
    model = build(
        "float[8] x, int64[1] k", "s = Concat<axis=0>(k, $[8]) e = Expand(x, s) y = Relu(e)"
    )
    session = toys.session(model, fallback=False)
    x = np.arange(8, dtype=np.float32) - 4
    for k in (2, 2, 2, 2, 3, 3, 3, 1):
        (y,) = session.run(None, {"x": x, "k": np.array([k])})
        support.assert_close(y, np.tile(np.maximum(x, 0), (k, 1)))


def test_a_layer_that_leads_to_a_shape_is_no_shape_arithmetic():
    body = "a = MatMul(x, $(512,8)) k = ArgMax<axis=1, keepdims=0>(a) y = Slice(x, k, $[99], $[1])"
    assert "MatMul down [ArgMax]" in placed("float[1,512] x", body)
    with pytest.raises(lanner.Fail, match=r"ArgMax.*forbidden"):
        toys.session(build("float[1,512] x", body), fallback=False)


def test_values_survive_the_arena_growing_between_segments():
    body = """
        a = MatMul(x, $(8,8)) r = Relu(a) kept = Add(r, a)
        found = NonZero(r) f = Cast<to=1>(found) t = Transpose(f)
        wide = MatMul(t, $(2,64)) w = Relu(wide) back = MatMul(w, $(64,8))
        sum = ReduceSum(back, $[0]) more = Add(kept, sum) y = MatMul(more, $(8,8))
    """
    assert placed("float[n,8] x", body, optimize="basic").count("MatMul") == 4


def test_subgraphs_use_the_device():
    body = """
        y = Loop(count, "", x) <body = step (int64 i, bool c, s) => (bool c, t) {
            a = MatMul(s, w) r = Relu(a) t = Add(r, x)
        }>
    """
    weights = np.random.default_rng(0).normal(0, 0.3, (8, 8)).astype(np.float32)
    model = build("float[n,8] x", body, count=np.int64(4), w=weights)
    steps = check_values(model, toys.session(model, optimize="basic", fallback=False))
    assert [step["operator"] for step in steps if step["device"] == "cpu"] == [
        "lanner.Download",
        "Loop",
    ]


@pytest.mark.parametrize(
    ("inputs", "body", "reason"),
    [
        ("float[4] x", "y = Sin(x)", "the device has no kernel for the operator"),
        ("double[4] x", "y = Relu(x)", "the toy has only float32"),
        ("float[4] x", "y = NonZero(x)", "its shapes depend on its data"),
    ],
)
def test_a_fallback_has_its_reason_and_can_be_forbidden(inputs, body, reason):
    model = build(inputs, body)
    (step,) = check_values(model, toys.session(model))
    assert (step["device"], step["reason"]) == ("cpu", reason)
    with pytest.raises(lanner.Fail, match=f'"y".*forbidden, but toy:0 cannot run it: {reason}'):
        toys.session(model, fallback=False)


def test_a_fallback_in_a_subgraph_can_be_forbidden():
    body = """y = If(c) <then_branch = a () => (float[4] p) { p = Relu(x) },
                         else_branch = b () => (float[4] q) { q = Sin(x) }>"""
    with pytest.raises(lanner.Fail, match=r"else_branch.*Sin.*forbidden"):
        toys.session(build("bool c, float[4] x", body), fallback=False)


@pytest.mark.parametrize("first_seed", range(0, 300, 100))
def test_random_graphs_keep_their_values_when_split(first_seed):
    devices = set()
    for seed in range(first_seed, first_seed + 100):
        model = random_model(seed)
        session = toys.session(model, optimize=random.Random(seed).choice(["none", "basic", "all"]))
        devices |= {step["device"] for step in check_values(model, session, [3, 3, 3])}
    assert devices == {"toy:0", "cpu"}


@pytest.mark.parametrize("first_seed", range(0, 100, 50))
def test_random_graphs_run_whole_on_the_gpu_kernels(first_seed):
    for seed in range(first_seed, first_seed + 50):
        model = random_model(seed)
        check_values(
            model, support.session(model, support.DEVICE_PROVIDER, fallback=False), [3, 3, 3]
        )
