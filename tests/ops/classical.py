"""What the tests of ai.onnx.ml and the string operators share: models of one node."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from tests import support


def one_node(operator, *inputs, outputs=1, version=3, known_ranks=True, **attributes):
    """Make a model whose inputs have free sizes, and are named x0, x1 and so on."""
    declared = [_declare(f"x{index}", each, known_ranks) for index, each in enumerate(inputs)]
    names = [f"y{index}" for index in range(outputs)]
    domain = "" if onnx.defs.has(operator) else "ai.onnx.ml"
    node = helper.make_node(
        operator, [each.name for each in declared], names, domain=domain, **attributes
    )
    results = [helper.make_empty_tensor_value_info(name) for name in names]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", version)]
    graph = helper.make_graph([node], "main", declared, results)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def _declare(name, value, known_rank):
    if isinstance(value, dict):
        codes = {str: onnx.TensorProto.STRING, int: onnx.TensorProto.INT64}
        key, item = next(iter(value.items()))
        items = helper.make_tensor_type_proto(codes.get(type(item), onnx.TensorProto.FLOAT), [])
        return helper.make_value_info(name, helper.make_map_type_proto(codes[type(key)], items))
    shape = [None] * value.ndim if known_rank else None
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)


def feeds_of(inputs):
    return {f"x{index}": each for index, each in enumerate(inputs)}


def run(operator, *inputs, **attributes):
    return support.session(one_node(operator, *inputs, **attributes)).run(None, feeds_of(inputs))


def check(operator, inputs, expected, tolerance=1e-5, **attributes):
    """Require these outputs from both back ends, whether or not the inputs' ranks are declared."""
    for provider in support.PROVIDERS:
        for known, optimize in [(True, "all"), (False, "none")]:
            model = one_node(
                operator, *inputs, outputs=len(expected), known_ranks=known, **attributes
            )
            results = support.session(model, provider, optimize).run(None, feeds_of(inputs))
            for result, wanted in zip(results, expected, strict=True):
                if isinstance(wanted, list):
                    assert result == wanted
                elif wanted.dtype == object:
                    assert (result.shape, result.tolist()) == (wanted.shape, wanted.tolist())
                else:
                    support.assert_close(result, wanted, tolerance)


def check_with_onnxruntime(operator, *inputs, outputs=1, tolerance=1e-5, **attributes):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # With more, it sums trees in another order.
    options.log_severity_level = 3
    model = one_node(operator, *inputs, outputs=outputs, **attributes).SerializeToString()
    session = onnxruntime.InferenceSession(model, options, support.PROVIDERS[:1])
    check(operator, inputs, session.run(None, feeds_of(inputs)), tolerance, **attributes)


def strings(items):
    return np.array(items, object)
