"""Holds one node, of any domain, to ONNX Runtime or to the onnx package's evaluator."""

import itertools

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import lanner
from tests import support
from tests.ops.layers import declare

MICROSOFT = "com.microsoft"


class Node:
    """An operator with its inputs, of which None is absent. `outputs` is a count, or flags."""

    def __init__(self, op, inputs, outputs=1, domain="", opset=29, **attributes):
        self.feeds = {f"x{i}_": array for i, array in enumerate(inputs) if array is not None}
        wanted = [True] * outputs if isinstance(outputs, int) else outputs
        self.node = helper.make_node(
            op,
            ["" if array is None else f"x{i}_" for i, array in enumerate(inputs)],
            [f"y{i}" if present else "" for i, present in enumerate(wanted)],
            name="layer",
            domain=domain,
            **attributes,
        )
        self.opsets = [helper.make_opsetid("", opset)]
        self.opsets += [helper.make_opsetid(domain, 1)] if domain else []

    def set(self, **attributes):
        """Add attributes, also with names that the constructor takes for itself."""
        self.node.attribute.extend(itertools.starmap(helper.make_attribute, attributes.items()))

    def model(self, declared="fixed"):
        """Give a model and its feeds. If `declared` is "constant", only the first input is fed."""
        items = list(self.feeds.items())
        fed = 1 if declared == "constant" else len(items)
        graph = helper.make_graph(
            [self.node],
            "main",
            [declare(name, array, declared) for name, array in items[:fed]],
            [helper.make_empty_tensor_value_info(name) for name in self.node.output if name],
            [numpy_helper.from_array(array, name) for name, array in items[fed:]],
        )
        return helper.make_model(graph, ir_version=10, opset_imports=self.opsets), dict(items[:fed])

    def run(self, declared="fixed", **options):
        model, feeds = self.model(declared)
        return support.session(model, **options).run(None, feeds)

    def steps(self):
        """List the steps that do any work, where only the first input is fed."""
        model, feeds = self.model("constant")
        steps = support.steps(support.session(model), feeds)
        return [step for step in steps if step["kernel"] != "view"]

    def by_onnx_runtime(self, declared="fixed"):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        model, feeds = self.model(declared)
        if model.graph.output[-1].name == "y3":  # It cannot infer the type of attention's scores.
            model.graph.output[-1].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
        source = model.SerializeToString()
        return onnxruntime.InferenceSession(source, options, [support.PROVIDERS[0]]).run(
            None, feeds
        )

    def by_evaluator(self):
        model, feeds = self.model()
        return ReferenceEvaluator(model).run(None, feeds)

    def check(self, expected, tolerance=1e-5, declarations=("fixed", "constant", "free")):
        """Require the outputs of every provider, however much the model declares."""
        runs = [self.run(declared) for declared in declarations]
        runs.append(self.run(provider=support.PROVIDERS[1], optimize="none"))
        for actual in runs:
            for found, wanted in zip(actual, expected, strict=True):
                support.assert_close(found, wanted, tolerance)

    def check_refused(self, message, declarations=("fixed",)):
        """Require an error that names the node, at load or in the run."""
        errors = (lanner.InvalidGraph, lanner.InvalidArgument, lanner.NotImplemented)
        for declared in declarations:
            with pytest.raises(errors, match=f'node "layer".*{message}'):
                self.run(declared)


def contrib(op, inputs, outputs=1, **attributes):
    return Node(op, inputs, outputs, MICROSOFT, 17, **attributes)


def ints(values, dtype=np.int32):
    return np.array(values, dtype)


def flags(*shape, dtype=bool):
    """About three in four are set."""
    return (np.random.default_rng(shape).random(shape) < 0.75).astype(dtype)
