"""Tests `lanner.backend`, by itself and under the onnx package's own runner."""

import unittest

import numpy as np
import onnx
import onnx.backend.test
import pytest
from onnx.backend.test.case import test_case

import lanner
from lanner import backend
from tests import support
from tests.ops import backend_cases

SAMPLE = {
    "test_add_bcast",
    "test_split_equal_parts_2d",
    "test_identity_sequence",
    "test_equal_string",
}
X = np.float32([[1, -2], [3, 4]])


def difference():
    return support.build(
        "(float[2,2] a, float[2,2] b) => (float[2,2] d, float[2,2] n) { d = Sub(a, b) n = Neg(d) }"
    )


@pytest.mark.parametrize("interface", [backend, backend.Backend])
def test_the_standard_runner_passes(interface, monkeypatch):
    sample = [
        test_case.TestCase(
            *(case.name, case.name, None, None, case.model, backend_cases.data_sets(case)),
            *("node", case.rtol, case.atol),
        )
        for case in backend_cases.cases("node")
        if case.name in SAMPLE
    ]
    # The runner would otherwise spend seconds on making every case anew.
    monkeypatch.setattr(
        "onnx.backend.test.runner.load_model_tests", lambda kind: sample if kind == "node" else []
    )
    result = onnx.backend.test.BackendTest(interface, __name__).test_suite.run(
        unittest.TestResult()
    )
    assert result.errors + result.failures == []
    assert result.testsRun == 2 * len(SAMPLE)
    assert [test.id().rpartition("_")[2] for test, _ in result.skipped] == ["cuda"] * len(SAMPLE)


@pytest.mark.parametrize("inputs", [[X, X.T], (X, X.T), {"b": X.T, "a": X}])
def test_inputs_go_by_position_or_name_and_so_do_outputs(inputs):
    outputs = backend.prepare(difference()).run(inputs)
    assert outputs[0].tolist() == outputs["d"].tolist() == (X - X.T).tolist()
    assert outputs.n.tolist() == (X.T - X).tolist()


def test_one_array_is_the_only_input_and_keywords_reach_the_session():
    model = support.build("(float[2,2] x) => (float[2,2] y) { y = Relu(x) }")
    with pytest.warns(UserWarning, match="Absent"):
        (y,) = backend.run_model(model.SerializeToString(), X, providers=["Absent"])
    assert y.tolist() == [[1, 0], [3, 4]]


def test_a_node_runs_in_the_opset_that_is_asked_for():
    clip = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"])
    assert backend.run_node(clip, [X, np.float32(2)]).y.tolist() == [[1, -2], [2, 2]]
    clip = onnx.helper.make_node("Clip", ["x"], ["y"], min=0.0)
    assert backend.run_node(clip, [X], opset_version=9).y.tolist() == [[1, 0], [3, 4]]


def test_a_node_may_read_one_value_twice_or_a_sequence():
    square = onnx.helper.make_node("Mul", ["x", "x"], ["y"])
    assert backend.run_node(square, [X, X]).y.tolist() == (X * X).tolist()
    identity = onnx.helper.make_node("Identity", ["x"], ["y"])
    items = backend.run_node(identity, [[X, X[0]]]).y
    assert [item.tolist() for item in items] == [X.tolist(), X[0].tolist()]


def test_what_cannot_run_is_refused():
    unknown = support.build("(float x) => (float y) { y = com.example.Unknown(x) }")
    assert backend.is_compatible(difference())
    assert not backend.is_compatible(unknown)
    assert not backend.is_compatible(difference(), "CUDA")
    assert backend.supports_device("CPU:0")
    with pytest.raises(lanner.InvalidArgument, match='the device is "CUDA:1", but must be "CPU"'):
        backend.prepare(difference(), "CUDA:1")
    with pytest.raises(lanner.InvalidArgument, match="got 1 inputs, but the model takes 2"):
        backend.run_model(difference(), [X])
