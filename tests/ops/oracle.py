"""Holds a few nodes to what ONNX Runtime makes of them."""

import onnxruntime

from tests.ops.tensors import check, model_of


def expected_of(body, feeds, names=("y",), opset=21, **constants):
    """Give the named values as ONNX Runtime computes them."""
    model = model_of(body, feeds, names, opset, **constants).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return dict(zip(names, session.run(None, feeds), strict=True))


def agree(body, feeds, names=("y",), opset=21, tolerance=0, **constants):
    """Require ONNX Runtime's values, however the graph is run."""
    __tracebackhide__ = True
    expected = expected_of(body, feeds, names, opset, **constants)
    check(body, feeds, expected, opset, tolerance, **constants)
