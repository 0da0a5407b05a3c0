"""The calls that a plug-in gets as a model runs, and what becomes of their failures."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lanner
from tests import support
from tests.devices import toys
from tests.passes.rewriting import build

WEIGHTS = np.random.default_rng(0).normal(0, 0.1, (64, 64)).astype(np.float32)
MODEL = build(
    "float[n,64] x",
    "a = MatMul(x, w) r = Relu(a) s = Add(r, x) y = MatMul(s, w)",
    "y, r",
    w=WEIGHTS,
)


def sample(rows, seed=0):
    x = np.random.default_rng(seed).normal(0, 1, (rows, 64)).astype(np.float32)
    r = np.maximum(x @ WEIGHTS, 0)
    return x, [(r + x) @ WEIGHTS, r]


def run(session, rows, seed=0):
    x, expected = sample(rows, seed)
    for actual, wanted in zip(session.run(None, {"x": x}), expected, strict=True):
        support.assert_close(actual, wanted)


def load():
    return toys.session(MODEL, optimize="basic", fallback=False)


@pytest.fixture
def toy():
    """Give the plug-in's state, and require that the test leaves nothing alive on the device."""
    state = toys.state()
    load()  # The device's own stream lasts for good.
    gc.collect()
    lives = state.lives
    yield state
    state.countdown = state.capacity = 0
    gc.collect()
    assert state.lives <= lives


def test_repeated_shapes_are_recorded_and_then_replayed(toy):
    session = load()
    for rows in (8, 4):
        assert toys.calls(run, session, rows, 1).count("S") == 4
        assert toys.calls(run, session, rows, 2) == "UBKKKKRDDW"
        assert toys.calls(run, session, rows, 3) == "URDDW"


def test_changing_shapes_are_never_recorded_and_seldom_allocate(toy):
    session = load()
    calls = "".join(toys.calls(run, session, rows) for rows in range(1, 200))
    assert "B" not in calls
    assert calls.count("A") < 15
    assert calls.count("P") < 15
    assert calls.count("U") == 199


def test_a_profile_waits_for_each_step_and_leaves_the_recording(toy):
    session = load()
    for seed in range(3):
        run(session, 4, seed)
    assert toys.calls(support.steps, session, {"x": sample(4)[0]}) == "UWKWKWKWKWDWDW"
    assert toys.calls(run, session, 4) == "URDDW"


def test_the_arena_is_reused_along_a_chain(toy):
    body = " ".join(f"v{i + 1} = MatMul(v{i}, w)" for i in range(40))
    session = toys.session(build("float[256,64] v0", body, "v40", w=WEIGHTS))
    before = toy.held
    session.run(None, {"v0": sample(256)[0]})
    assert toy.held - before == 2 * 256 * 64 * 4


def test_an_idle_arena_is_given_back(toy):
    session = load()
    before = toy.held
    run(session, 8000)
    assert toy.held - before > 4 << 20
    for seed in range(20):
        run(session, 2, seed)
    assert toy.held - before < 1 << 16


def test_an_inputs_default_is_uploaded_once(toy):
    body = "y = MatMul(x, w) s = Sin(w)"
    session = toys.session(build("float[n,64] x, float[64,64] w", body, "y, s, w", w=WEIGHTS))
    x, other = sample(4)[0], sample(64)[0]
    for given in ({}, {"w": other}, {}):
        feeds, w = {"x": x} | given, given.get("w", WEIGHTS)
        assert toys.calls(session.run, None, feeds).count("U") == len(feeds)
        for actual, wanted in zip(session.run(None, feeds), [x @ w, np.sin(w), w], strict=True):
            support.assert_close(actual, wanted)


def test_tensors_on_the_device_never_visit_the_host():
    session = load()
    x, expected = sample(4)
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", lanner.OrtValue.ortvalue_from_numpy(x, "toy", 0))
    for _ in range(4):
        binding.bind_output("y", "toy")
        binding.bind_output("r", "toy")
        calls = toys.calls(session.run_with_iobinding, binding)
    assert calls == "CRCCW"
    for actual, wanted in zip(binding.get_outputs(), expected, strict=True):
        assert actual.device_name() == "toy"
        support.assert_close(actual.numpy(), wanted)


@pytest.mark.parametrize("provider", [toys.PROVIDER, "CPUExecutionProvider"])
@pytest.mark.parametrize("source", [("cpu", 0), ("toy", 0), ("toy", 1)])
@pytest.mark.parametrize("target", [("cpu", 0), ("toy", 0), ("toy", 1)])
def test_any_session_takes_and_gives_tensors_anywhere(provider, source, target):
    toys.state()
    body = "a = MatMul(x, w) b = Sin(a) c = Cos(x) d = MatMul(z, w)"
    session = support.session(
        build("float[n,64] x, float[n,64] z", body, "a, b, c, d, z", w=WEIGHTS), provider
    )
    for rows in (3, 3, 3, 0, 5):
        x, z = sample(rows)[0], sample(rows, 1)[0]
        binding = session.io_binding()
        for name, array in {"x": x, "z": z}.items():
            binding.bind_ortvalue_input(name, lanner.OrtValue.ortvalue_from_numpy(array, *source))
        for name in "abcdz":
            binding.bind_output(name, *target)
        session.run_with_iobinding(binding)
        expected = [x @ WEIGHTS, np.sin(x @ WEIGHTS), np.cos(x), z @ WEIGHTS, z]
        for actual, wanted in zip(binding.get_outputs(), expected, strict=True):
            assert actual.device_name() == target[0]
            support.assert_close(actual.numpy(), wanted)


def test_a_full_device_is_a_clear_error_that_passes(toy):
    toy.capacity = toy.held + 1000
    with pytest.raises(
        Exception, match=r"toy:0 cannot give \d+ bytes for weights: the toy is full"
    ):
        toys.session(build("float[n,512] x", "y = MatMul(x, $(512,512))"))
    toy.capacity = 0
    session = load()
    toy.capacity = toy.held + (1 << 20)
    with pytest.raises(Exception, match=r"cannot give \d+ bytes for these inputs' values"):
        run(session, 10000)
    run(session, 1000)
    run(session, 1300)  # There is no room for the usual headroom.


def test_every_call_can_fail_without_harm(toy):
    def use(session):
        for seed, rows in enumerate([2, 2, 2, 300, 300, 300]):
            run(session, rows, seed)

    failures = 0
    for countdown in range(1, len(toys.calls(lambda: use(load()))) + 1):
        session = None
        toy.countdown = countdown
        try:
            session = load()
            use(session)
        except Exception as error:
            failures += 1
            assert "the toy broke" in str(error)
        toy.countdown = 0
        use(session or load())
    assert failures > 40


def test_threads_share_a_session(toy):
    session = load()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: run(session, 1 + seed // 50, seed), range(400)))


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_forked_child_is_told_to_spawn(toy):
    session = load()
    run(session, 2)
    if (child := os.fork()) == 0:
        try:
            run(session, 2)
        except Exception as error:
            del session
            os._exit(0 if "forked" in str(error) else 1)
        os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
