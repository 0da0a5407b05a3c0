"""Narrows models with ONNX Runtime's own tools, so that no file is made to suit Lanner."""

from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import onnx

from bench import inputs
from bench.engines import Tensors

_CALIBRATION_IMAGES = 8


def to_float16(source: Path, path: Path) -> None:
    """A decoder's cache and logits become float16 too, as in the files on the hub."""
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = onnx.load(source)
    is_decoder = any(port.name.startswith("past_") for port in model.graph.input)
    halved = OnnxModel(convert_float_to_float16(model, keep_io_types=not is_decoder))
    halved.topological_sort()
    onnx.save(halved.model, path)


def to_int4(source: Path, path: Path, accuracy_level: int | None = None) -> None:
    """In symmetric blocks of 32, as llama.cpp's Q4_0 is, and with the table of embeddings."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    # The tool raises the opset to 21 itself, but leaves the nodes as they were.
    model = onnx.version_converter.convert_version(onnx.load(source), 21)
    quantizer = MatMulNBitsQuantizer(
        _with_plain_weights(model),
        block_size=32,
        is_symmetric=True,
        accuracy_level=accuracy_level,
        op_types_to_quantize=("MatMul", "Gather"),
    )
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def _with_plain_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Gives a product its own copy of tied weights, or the tool would leave them in float32."""
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    for node in list(graph.node):
        if node.op_type == "Transpose" and node.input[0] in weights:
            tied = onnx.numpy_helper.to_array(weights[node.input[0]])
            graph.initializer.append(onnx.numpy_helper.from_array(tied.T, node.output[0]))
            graph.node.remove(node)
    return model


def to_static_int8(source: Path, path: Path, reduce_range: bool) -> None:
    """For an image classifier: QDQ, with unsigned activations and a scale for each channel."""
    from onnxruntime.quantization import QuantType, quantize_static
    from onnxruntime.quantization.shape_inference import quant_pre_process

    prepared = path.with_name("prepared.onnx")
    quant_pre_process(source, prepared, skip_symbolic_shape=True)
    feeds = images(0, _CALIBRATION_IMAGES)
    quantize_static(
        prepared,
        path,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        per_channel=True,
        reduce_range=reduce_range,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QInt8,
    )


def images(first: int, end: int) -> Iterator[Tensors]:
    """Feeds of one picture each. The first is the one that the race uses."""
    for image in inputs.picture(end, 224, 224)["input"][first:]:
        yield {"input": image[None]}
