"""Tests the Python package on a device: its provider, and tensors that stay there."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import lanner
from tests import support

CPU = "CPUExecutionProvider"
MODEL = support.build("""
    (float[n] past, float[1] x) => (float[m] present, seq(float[1]) s) {
        present = Concat<axis = 0>(past, x)  s = SequenceConstruct(x)
    }""").SerializeToString()


def on_device(array):
    return lanner.OrtValue.ortvalue_from_numpy(array, *support.device_place())


def test_the_first_provider_with_a_device_runs_the_model():
    providers = [
        "AbsentExecutionProvider",
        (support.DEVICE_PROVIDER, {"device_id": support.device_place()[1], "use_tf32": False}),
        "ReferenceExecutionProvider",
    ]
    with pytest.warns(UserWarning, match="'AbsentExecutionProvider' is not .* no such provider"):
        session = lanner.InferenceSession(MODEL, providers=providers)
    assert session.get_provider_options() == {
        support.DEVICE_PROVIDER: {"device_id": str(support.device_place()[1]), "use_tf32": "False"},
        CPU: {},
    }
    assert session._engine.property("device") == "{}:{}".format(*support.device_place())
    session.set_providers([CPU])
    assert (session.get_providers(), session._engine.property("device")) == ([CPU], "cpu")


def test_a_missing_device_gives_its_reason():
    providers = [(support.DEVICE_PROVIDER, {"device_id": 99})]
    with pytest.warns(UserWarning, match="not in available provider names.*The reason: .*99"):
        assert lanner.InferenceSession(MODEL, providers=providers).get_providers() == [CPU]
    with pytest.raises(lanner.Fail, match=r"fallback .* is missing: .*99"):
        support.session(MODEL, support.DEVICE_PROVIDER, fallback=False, settings={"device_id": 99})


def test_onnx_runtimes_other_options_do_no_harm_and_a_wrong_switch_is_refused():
    theirs = {"cudnn_conv_algo_search": "HEURISTIC", "gpu_mem_limit": 2**30, "enable_cuda_graph": 1}
    session = support.session(MODEL, support.DEVICE_PROVIDER, settings=theirs)
    assert session.run(["present"], {"past": [1], "x": [2]})[0].tolist() == [1, 2]
    with pytest.raises(lanner.InvalidArgument, match='"tune" is "often"'):
        support.session(MODEL, support.DEVICE_PROVIDER, settings={"tune": "often"})


def test_a_session_on_the_cpu_opens_no_driver():
    script = (
        "import sys, lanner; lanner.get_all_providers();"
        "lanner.InferenceSession(sys.stdin.buffer.read(), providers=sys.argv[1:]);"
        "print(open('/proc/self/maps').read())"
    )
    command = [sys.executable, "-c", script, CPU, *lanner.get_all_providers()[:3]]
    mapped = subprocess.check_output(command, input=MODEL).decode()
    assert "_native" in mapped
    assert not [name for name in ("libOpenCL", "libcuda", "libmusa") if name in mapped]


@pytest.mark.parametrize("dtype", [np.bool_, ml_dtypes.bfloat16, np.int64, np.complex128])
@pytest.mark.parametrize("shape", [(), (0, 3), (3, 5)])
def test_a_tensor_goes_to_the_device_and_back(dtype, shape):
    array = np.random.default_rng(0).integers(0, 3, shape).astype(dtype).T
    value = on_device(array)
    assert (value.device_name(), value.shape()) == (support.device_place()[0], list(array.shape))
    other = lanner.OrtValue.ortvalue_from_shape_and_type(
        array.shape, dtype, *support.device_place()
    )
    assert not other.numpy().any()
    other.update_inplace(value)
    value.update_inplace(np.zeros(array.size, dtype))
    np.testing.assert_array_equal(other.numpy(), array, strict=True)
    assert not value.numpy().any()


@pytest.mark.parametrize("provider", [CPU, support.DEVICE_PROVIDER])
def test_a_result_stays_on_the_device_for_the_next_run(provider):
    session = support.session(MODEL, provider)
    binding = session.io_binding()
    binding.bind_output("present", *support.device_place())
    binding.bind_output("s", *support.device_place())
    past = on_device(np.float32([]))
    for step in range(4):
        binding.bind_ortvalue_input("past", past)
        binding.bind_cpu_input("x", np.float32([step]))
        session.run_with_iobinding(binding)
        past, sequence = binding.get_outputs()
        assert past.device_name() == support.device_place()[0]
        assert sequence.is_tensor_sequence()
    assert binding.copy_outputs_to_cpu()[0].tolist() == [0, 1, 2, 3]
    assert session.run(["present"], {"past": past, "x": [9]})[0].tolist() == [0, 1, 2, 3, 9]
    with pytest.raises(lanner.InvalidArgument, match="int32"):
        session.run(None, {"past": on_device(np.int32([1])), "x": [9]})


def test_a_state_is_updated_in_place():
    model = support.build(
        "(float[4] x) => (float[4] y) { y = Gather(x, turn) }", turn=np.int64([1, 2, 3, 0])
    )
    session = support.session(model, support.DEVICE_PROVIDER, fallback=False)
    state = on_device(np.float32([0, 1, 2, 3]))
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", state)
    binding.bind_ortvalue_output("y", state)
    for _ in range(3):
        session.run_with_iobinding(binding)
    assert state.numpy().tolist() == [3, 0, 1, 2]
    (step,) = [s for s in support.steps(session, {"x": state}) if s["operator"] == "Gather"]
    assert step["device"] == "{}:{}".format(*support.device_place())
