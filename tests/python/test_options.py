"""Tests session options and the choice of providers."""

import numpy as np
import onnxruntime
import pytest

import lanner
from tests import support

CPU, REFERENCE = support.PROVIDERS
MODEL = support.build("(float[2] x) => (float[2] y) { y = Neg(x) }").SerializeToString()


def attributes(options):
    values = {name: getattr(options, name) for name in dir(options) if not name.startswith("_")}
    return {name: value for name, value in values.items() if not callable(value)}


def test_the_options_and_their_defaults_are_onnx_runtimes():
    def plain(options):
        return {name: getattr(value, "name", value) for name, value in attributes(options).items()}

    assert plain(lanner.SessionOptions()) == plain(onnxruntime.SessionOptions())


@pytest.mark.parametrize("name", ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"])
def test_the_enumerations_are_onnx_runtimes(name):
    def members(module):
        return {key: int(value) for key, value in getattr(module, name).__members__.items()}

    assert members(lanner) == members(onnxruntime)


def test_a_session_keeps_the_options_that_it_was_loaded_with(engine):
    options = engine.SessionOptions()
    options.intra_op_num_threads = np.int64(2)
    options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = 0
    options.execution_order = engine.ExecutionOrder.PRIORITY_BASED
    options.add_session_config_entry("early", "1")
    session = engine.InferenceSession(MODEL, sess_options=options)
    expected = attributes(options)
    options.intra_op_num_threads = 1
    options.add_session_config_entry("late", "1")

    kept = session.get_session_options()
    assert attributes(kept) == expected
    assert kept.enable_cpu_mem_arena is False
    assert kept.get_session_config_entry("early") == "1"
    with pytest.raises(RuntimeError, match="late"):
        kept.get_session_config_entry("late")


@pytest.mark.parametrize(
    ("name", "value", "exception"),
    [
        ("intra_op_threads", 1, AttributeError),
        ("intra_op_num_threads", "1", TypeError),
        ("intra_op_num_threads", None, TypeError),
        ("graph_optimization_level", 1, TypeError),
        ("enable_mem_pattern", "no", TypeError),
        ("logid", 3, TypeError),
    ],
)
def test_a_wrong_option_is_refused_when_it_is_set(engine, name, value, exception):
    with pytest.raises(exception):
        setattr(engine.SessionOptions(), name, value)


def test_a_wrong_config_entry_is_refused(engine):
    with pytest.raises(TypeError):
        engine.SessionOptions().add_session_config_entry("key", 1)
    with pytest.raises(RuntimeError, match="empty"):
        engine.SessionOptions().add_session_config_entry("", "1")


def test_the_thread_count_reaches_the_engine():
    def threads(count):
        return support.session(MODEL, threads=count)._engine.property("threads")

    assert threads(1) == "1"
    assert threads(-1) == threads(0)


@pytest.mark.parametrize(
    ("level", "operators"),
    [
        ("ORT_DISABLE_ALL", ["Neg", "MatMul", "Relu"]),
        ("ORT_ENABLE_BASIC", ["MatMul", "Relu"]),
        ("ORT_ENABLE_EXTENDED", None),
        ("ORT_ENABLE_LAYOUT", None),
        ("ORT_ENABLE_ALL", None),
    ],
)
def test_the_optimisation_level_reaches_the_engine(level, operators):
    model = support.build(
        "(float[2,64] x) => (float[2,64] y) { v = Neg(w)  p = MatMul(x, v)  y = Relu(p) }",
        w=np.eye(64, dtype=np.float32),
    )
    options = lanner.SessionOptions()
    options.graph_optimization_level = lanner.GraphOptimizationLevel[level]
    session = lanner.InferenceSession(model.SerializeToString(), options)
    steps = support.steps(session, {"x": np.ones((2, 64), np.float32)})
    if operators:
        assert [step["operator"] for step in steps] == operators
    else:
        assert len(steps) == 1
    assert set(steps[0]) == {
        *("node", "operator", "kernel", "algorithms", "shape"),
        *("device", "reason", "start", "seconds", "flops", "threads", "phases", "tasks"),
    }


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"providers": []},
        {"providers": (CPU,)},
        {"providers": [(CPU, {"arena_extend_strategy": "kSameAsRequested"})]},
        {"providers": [CPU], "provider_options": [{"device_id": 0}]},
        {"disabled_optimizers": [], "unheard_of": 1},
    ],
)
def test_ways_to_ask_for_the_cpu(engine, arguments):
    session = engine.InferenceSession(MODEL, **arguments)
    assert session.get_providers() == [CPU]
    assert session.get_provider_options() == {CPU: {}}


@pytest.mark.parametrize(
    ("providers", "warning"),
    [
        (["ROCMExecutionProvider"], "'ROCMExecutionProvider' is not in available provider names"),
        ([("CUDAExecutionProvider", {"device_id": 99}), CPU], "'CUDAExecutionProvider' is not in"),
        ([CPU, CPU], "Duplicate provider 'CPUExecutionProvider'"),
    ],
)
def test_an_absent_or_repeated_provider_warns(engine, providers, warning):
    with pytest.warns(UserWarning, match=warning):
        assert engine.InferenceSession(MODEL, providers=providers).get_providers() == [CPU]


def test_a_warning_points_at_the_caller():
    with pytest.warns(UserWarning, match="Absent") as caught:
        lanner.InferenceSession(MODEL, providers="Absent")
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "arguments", [([CPU], [{}, {}]), ([3],), ([(CPU, {})], [{}]), ([CPU], [3]), ([(CPU, 3)],)]
)
def test_malformed_providers_are_refused(engine, arguments):
    with pytest.raises(ValueError, match="provider"):
        engine.InferenceSession(MODEL).set_providers(*arguments)


def test_the_first_provider_runs_the_model():
    session = lanner.InferenceSession(MODEL, providers=[CPU, REFERENCE])
    assert session.get_providers() == [CPU]
    assert session._engine.property("device") == "cpu"
    session.set_providers([REFERENCE])
    assert session.get_providers() == [REFERENCE, CPU]
    assert session._engine.property("device") == "reference"
    assert session.run(None, {"x": [1, 2]})[0].tolist() == [-1, -2]
    session.set_providers()
    assert session._engine.property("device") == "cpu"


def test_a_failed_change_of_providers_changes_nothing(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(MODEL)
    session = lanner.InferenceSession(path)
    path.unlink()
    with pytest.raises(lanner.NoSuchFile):
        session.set_providers([REFERENCE])
    assert session.get_providers() == [CPU]
    assert session.run(None, {"x": [1, 2]})[0].tolist() == [-1, -2]


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize(
    ("providers", "exception"),
    [
        (None, "Fail"),
        ([("CUDAExecutionProvider", {"device_id": 99})], "Fail"),
        ([CPU], "InvalidArgument"),
    ],
)
def test_the_cpu_cannot_run_a_model_that_forbids_fallback(engine, errors, providers, exception):
    options = engine.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    with pytest.raises(getattr(errors, exception), match="fallback"):
        engine.InferenceSession(MODEL, options, providers)


def test_a_missing_plug_in_is_named(engine, errors, tmp_path):
    with pytest.raises(errors.Fail, match=r"absent\.so"):
        engine.register_execution_provider_library("absent", str(tmp_path / "absent.so"))


@pytest.mark.parametrize(("entry", "kernel"), [("0", "conv winograd 4x4"), ("1", "conv direct")])
def test_winograd_can_be_turned_off(entry, kernel):
    weights = np.ones((32, 32, 3, 3), np.float32)
    model = support.build("(float[1,32,34,34] x) => (y) { y = Conv(x, w) }", w=weights)
    options = lanner.SessionOptions()
    options.add_session_config_entry("lanner.disable_winograd", entry)
    session = lanner.InferenceSession(model.SerializeToString(), options)
    x = np.ones((1, 32, 34, 34), np.float32)
    assert kernel in [step["kernel"] for step in support.steps(session, {"x": x})]
    support.assert_close(session.run(None, {"x": x})[0], np.full((1, 32, 32, 32), 288, np.float32))
