"""The onnx package's backend tests, with less and less declared of their inputs."""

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
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    names = [value.name for value in backend_cases.inputs_of(model)]
    fed = 1 if constants else len(names)
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, arrays[fed:], names[fed:]))
    feeds, sizes = dict(zip(names[:fed], arrays[:fed], strict=True)), {}
    del model.graph.input[:]
    for index, (name, array) in enumerate(feeds.items()):
        shape = {f"size_{index}_{axis}": size for axis, size in enumerate(array.shape)}
        sizes.update(shape)
        dtype = 0 if unknown == "types" else onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        port = onnx.helper.make_tensor_value_info(
            name, dtype, None if unknown == "ranks" else shape
        )
        model.graph.input.append(port)
    return model, feeds, sizes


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
                assert agrees(value, actual[value.name], sizes), (unknown, constants, value)
            if unknown != "types":
                outputs = support.session(model).run(None, feeds)
                for value, array in zip(graph.outputs, outputs, strict=True):
                    assert array.shape == actual[value.name].shape
