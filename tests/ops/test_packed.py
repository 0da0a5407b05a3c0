"""Pack, Unpack and DequantizePacked, against the onnx package's evaluator."""

import re

import numpy as np
import onnx.defs
import pytest
from onnx.reference import ReferenceEvaluator

import lanner
from tests import support
from tests.ops import tensors
from tests.ops.tensors import i64

# The name, the elements and the bytes of each format, from the table in the specification.
FORMATS = re.findall(
    r"(gguf:\w+) \| \w+ \| (\d+) \| (\d+)", onnx.defs.get_schema("DequantizePacked").doc
)
WITH_CODEBOOKS = "gguf:iq1", "gguf:iq2", "gguf:iq3"


def evaluate(body, feeds, **constants):
    model = tensors.model_of(body, feeds, opset=29, **constants)
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feeds)[0]


@pytest.mark.parametrize("word", [onnx.TensorProto.UINT8, onnx.TensorProto.UINT32])
@pytest.mark.parametrize(
    ("shape", "axis"), [((67,), 0), ((2, 13, 3), 1), ((2, 0), -1), ((0, 5), 1)]
)
@pytest.mark.parametrize(("radix", "size"), [(2, 1), (8, 1), (256, 1), (3, 5), (3, 39), (255, 7)])
def test_there_and_back(radix, size, shape, axis, word):
    x = np.random.default_rng(0).integers(0, radix, shape, np.uint8)
    how = f"bits={radix.bit_length() - 1}" if size == 1 else f"radix={radix}, group_size={size}"
    body = f"y = Pack<{how}, axis={axis}, output_type={word}>(x)"
    expected = {"y": evaluate(body, {"x": x}), "back": x}
    body += f" back = Unpack<{how}, axis={axis}>(y, count)"
    tensors.check(body, {"x": x}, expected, 29, count=i64(shape[axis]))


@pytest.mark.parametrize(("name", "elements", "size"), FORMATS)
def test_formats(name, elements, size):
    x = tensors.sample(60 * int(size), np.uint8)
    x[:2] = 0x7F, 0xFF
    body = f'y = DequantizePacked<format="{name}", shape=[30, {2 * int(elements)}]>(x)'
    if name.startswith(WITH_CODEBOOKS):
        with pytest.raises(lanner.NotImplemented, match="codebooks"):
            support.session(tensors.model_of(body, {"x": x}, opset=29))
    else:
        tensors.check(body, {"x": x}, evaluate(body, {"x": x}), 29)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("Pack(x)", 'either "bits", or both'),
        ("Pack<bits=2, radix=4, group_size=1>(x)", 'either "bits", or both'),
        ("Pack<bits=9>(x)", "bits is 9"),
        ("Pack<radix=2, group_size=63>(x)", "group_size is 63"),
        ("Pack<bits=4, output_type=1>(x)", "would be float32"),
        ("Pack<bits=4>(x)", "holds the code 17, but each must be below 16"),
        ("Unpack<bits=4>(x, n)", "has 18 words along the axis, but 37 codes take 19"),
        ('DequantizePacked<format="q4_0", shape=[32]>(x)', "not one of ONNX's formats"),
        ('DequantizePacked<format="gguf:q4_0", shape=[2, 16]>(x)', "whole blocks of 32"),
        ('DequantizePacked<format="gguf:q4_0", shape=[-1, -32]>(x)', "whole blocks of 32"),
        ('DequantizePacked<format="gguf:q4_0", shape=[64]>(x)', r"must be \[36\]"),
    ],
)
def test_wrong_operands(body, message):
    feeds = {"x": np.full(18, 17, np.uint8), "n": i64(37)}
    for symbolic in (False, True):
        model = tensors.model_of(f"y = {body}", feeds, opset=29, symbolic=symbolic)
        with pytest.raises((lanner.InvalidGraph, lanner.InvalidArgument), match=message):
            support.session(model).run(None, feeds)
