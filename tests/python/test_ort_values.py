"""Tests OrtValue and IOBinding on the host, where ONNX Runtime shows how they behave."""

import numpy as np
import pytest

import lanner
from tests import support

MODEL = support.build("""
    (float[n] x) => (float[n] y, float[n] z, seq(float[n]) s) {
        y = Neg(x)  z = Abs(x)  s = SequenceConstruct(x)
    }""").SerializeToString()


@pytest.fixture
def session(engine):
    return engine.InferenceSession(MODEL)


def test_a_value_describes_the_array_that_it_shares(engine):
    array = np.float32([[1, 2, 3]])
    value = engine.OrtValue.ortvalue_from_numpy(array)
    assert (value.shape(), value.data_type(), value.element_type()) == ([1, 3], "tensor(float)", 1)
    assert (value.device_name(), value.tensor_size_in_bytes()) == ("cpu", 12)
    assert (value.has_value(), value.is_tensor(), value.is_tensor_sequence()) == (True, True, False)
    view = value.numpy()
    value.update_inplace(np.float32([4, 5, 6]))
    assert array.tolist() == view.tolist() == np.asarray(value).tolist() == [[4, 5, 6]]


@pytest.mark.parametrize("element_type", [np.int64, 7])
def test_a_value_from_a_shape_takes_another(engine, element_type):
    value = engine.OrtValue.ortvalue_from_shape_and_type([3], element_type)
    view = value.numpy()
    value.update_inplace(engine.OrtValue.ortvalue_from_numpy(np.arange(6)[::2]))
    assert view.tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    "make",
    [
        lambda values: values.ortvalue_from_numpy([1, 2]),
        lambda values: values.ortvalue_from_numpy(np.array(["a"])),
        lambda values: values.ortvalue_from_numpy(np.zeros(2), "cuda", 99),
        lambda values: values.ortvalue_from_shape_and_type([-2], np.float32),
        lambda values: values.ortvalue_from_shape_and_type([2], 99),
    ],
)
def test_a_wrong_value_is_refused(engine, make):
    with pytest.raises(RuntimeError):
        make(engine.OrtValue)


def test_a_wrong_update_is_refused(engine):
    value = engine.OrtValue.ortvalue_from_numpy(np.float32([1, 2]))
    with pytest.raises(RuntimeError, match="size"):
        value.update_inplace(np.float32([1, 2, 3]))
    with pytest.raises(RuntimeError):
        value.update_inplace(engine.OrtValue.ortvalue_from_numpy(np.int32([1, 2])))
    with pytest.raises(TypeError):
        value.update_inplace([3, 4])
    assert value.numpy().tolist() == [1, 2]


def test_values_are_feeds_and_results(engine, errors, session):
    feeds = {"x": engine.OrtValue.ortvalue_from_numpy(np.float32([1, -2]))}
    assert session.run(["y"], feeds)[0].tolist() == [-1, 2]
    y, z, s = session.run_with_ort_values(None, feeds)
    assert (y.numpy().tolist(), z.numpy().tolist()) == ([-1, 2], [1, 2])
    assert (s.data_type(), s.element_type()) == ("seq(tensor(float))", 1)
    assert (s.is_tensor(), s.is_tensor_sequence()) == (False, True)
    with pytest.raises(RuntimeError):
        s.numpy()
    with pytest.raises(errors.InvalidArgument):
        session.run(None, {"x": engine.OrtValue.ortvalue_from_numpy(np.int32([1]))})
    with pytest.raises(ValueError, match="x"):
        session.run_with_ort_values(None, {})


def test_a_binding_keeps_its_order_and_reads_its_inputs_afresh(engine, session):
    x = np.float32([1, -2])
    binding = engine.IOBinding(session)
    binding.bind_cpu_input("x", x)
    for name in ("z", "y", "z"):
        binding.bind_output(name)
    assert [value.has_value() for value in binding.get_outputs()] == [False, False]
    session.run_with_iobinding(binding)
    first = binding.copy_outputs_to_cpu()
    x *= 2
    binding.synchronize_inputs()
    session.run_with_iobinding(binding)
    binding.synchronize_outputs()
    assert [array.tolist() for array in first] == [[1, 2], [-1, 2]]
    assert [value.numpy().tolist() for value in binding.get_outputs()] == [[2, 4], [-2, 4]]


def test_a_result_is_written_to_a_bound_value_even_if_that_is_an_input(engine, session):
    x, z = np.float32([1, -2]), np.zeros(2, np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_ortvalue_output("y", engine.OrtValue.ortvalue_from_numpy(x))
    binding.bind_ortvalue_output("z", engine.OrtValue.ortvalue_from_numpy(z))
    session.run_with_iobinding(binding)
    assert (x.tolist(), z.tolist()) == ([-1, 2], [1, 2])


def test_a_wrong_binding_is_refused(engine, session):
    def refused(words):
        with pytest.raises(RuntimeError, match=f"Error in execution: .*{words}"):
            session.run_with_iobinding(binding)

    binding = session.io_binding()
    with pytest.raises(RuntimeError, match="absent"):
        binding.bind_cpu_input("absent", np.float32([1]))
    binding.bind_cpu_input("x", np.float32([1]))
    refused("output")
    binding.bind_output("absent")
    refused("absent")
    binding.clear_binding_outputs()
    binding.bind_ortvalue_output("y", engine.OrtValue.ortvalue_from_shape_and_type([5], np.float32))
    refused("5")
    binding.bind_output("y")
    binding.clear_binding_inputs()
    refused("x")
    with pytest.raises(ValueError, match="session"):
        engine.InferenceSession(MODEL).run_with_iobinding(binding)


def test_outputs_that_overlap_do_not_spoil_the_others():
    model = support.build("(float[2] x) => (a, b, c) { a = Neg(x)  b = Abs(x)  c = Mul(a, b) }")
    session, array = support.session(model), np.zeros(3, np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("x", np.float32([2, 3]))
    binding.bind_ortvalue_output("a", lanner.OrtValue.ortvalue_from_numpy(array[:2]))
    binding.bind_ortvalue_output("b", lanner.OrtValue.ortvalue_from_numpy(array[1:]))
    binding.bind_output("c")
    session.run_with_iobinding(binding)
    assert binding.copy_outputs_to_cpu()[2].tolist() == [-4, -9]


def test_a_read_only_array_is_never_written():
    array = np.frombuffer(bytes(8), np.float32)
    value = lanner.OrtValue.ortvalue_from_numpy(array)
    session = lanner.InferenceSession(MODEL)
    binding = session.io_binding()
    binding.bind_cpu_input("x", np.float32([1, 2]))
    binding.bind_ortvalue_output("y", value)
    with pytest.raises(RuntimeError, match="read-only"):
        session.run_with_iobinding(binding)
    with pytest.raises(RuntimeError, match="read-only"):
        value.update_inplace(np.float32([1, 2]))
    assert array.tolist() == [0, 0]
