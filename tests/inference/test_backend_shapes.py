"""The onnx package's backend tests, with less and less declared of their inputs."""

import numpy as np
import onnx
import pytest

import lanner
from bench.shapes import agrees, computed_values
from tests import support
from tests.ops import backend_cases

CASES = [
    case
    for case in backend_cases.cases("node") + backend_cases.cases("simple")
    if not backend_cases.left_out(case)
]


def declare(case, arrays, unknown, constants):
    """Give a model that leaves `unknown` open, its feeds, and the value of each named size."""
    model = onnx.load_from_string(case.model_bytes)
    feeds, sizes = {}, {}
    del model.graph.input[:]
    ports = backend_cases.inputs_of(case.model)
    for index, (port, array) in enumerate(zip(ports, arrays, strict=True)):
        if port.type.HasField("tensor_type"):  # A container stays as it was declared.
            if constants and index > 0:
                model.graph.initializer.append(onnx.numpy_helper.from_array(array, port.name))
                continue
            shape = {f"size_{index}_{axis}": size for axis, size in enumerate(array.shape)}
            sizes.update(shape)
            dtype = 0 if unknown == "types" else port.type.tensor_type.elem_type
            port = onnx.helper.make_tensor_value_info(
                port.name, dtype, None if unknown == "ranks" else shape
            )
        model.graph.input.append(port)
        feeds[port.name] = array
    return model, feeds, sizes


def shape_of(result):
    """An array's shape, those of a sequence's items, or None for an empty optional."""
    if isinstance(result, list):
        return list(map(shape_of, result))
    return None if result is None else result.shape


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_what_is_inferred_is_what_a_run_gives(case):
    arrays, _ = backend_cases.data_sets(case)[0]
    exact = lanner.Graph.load(case.model.SerializeToString())
    names = [value.name for value in computed_values(exact)]
    inputs = [value.name for value in backend_cases.inputs_of(case.model)]
    session = support.session(exact.extract(inputs, names), support.PROVIDERS[1], "none")
    results = session.run(None, dict(zip(inputs, arrays, strict=True)))
    actual = dict(zip(names, results, strict=True))

    for unknown in ("sizes", "ranks", "types"):
        for constants in (False, True):
            model, feeds, sizes = declare(case, arrays, unknown, constants)
            graph = lanner.Graph.load(model.SerializeToString())
            for value in computed_values(graph):
                if isinstance(actual[value.name], np.ndarray):
                    assert agrees(value, actual[value.name], sizes), (unknown, constants, value)
                else:
                    assert value.dtype is None, (unknown, constants, value)
            if unknown != "types":
                outputs = support.session(model).run(None, feeds)
                for value, array in zip(graph.outputs, outputs, strict=True):
                    assert shape_of(array) == shape_of(actual[value.name])
