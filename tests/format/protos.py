"""Compares models as protobuf messages, apart from what saving is free to spell another way."""

import onnx
from onnx import TensorProto, numpy_helper

# Lanner saves tensors of these types as raw data, in whichever field they came.
HELD_TYPES = set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, TensorProto.STRING}

# A number that no ONNX has given to an element type yet.
LATER_TYPE = 50


def normalized(model, keep_value_info=False):
    """Copy a model with its tensors as raw data, and without empty names or its `value_info`."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    _normalize(copy)
    if not keep_value_info:
        copy.graph.ClearField("value_info")
    return copy


def _normalize(message):
    if isinstance(message, TensorProto):
        if message.data_type in HELD_TYPES:
            message.raw_data = numpy_helper.from_array(numpy_helper.to_array(message)).raw_data
            for kind in ("float", "double", "int32", "int64", "uint64"):
                message.ClearField(f"{kind}_data")
        message.ClearField("data_location")
    if isinstance(message, onnx.NodeProto) and not message.name:
        message.ClearField("name")
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                _normalize(inner)


def assert_same(actual, expected, keep_value_info=False):
    __tracebackhide__ = True
    actual, expected = normalized(actual, keep_value_info), normalized(expected, keep_value_info)
    # Bytes, because a NaN is not equal to itself.
    if actual.SerializeToString() != expected.SerializeToString():
        assert str(actual) == str(expected)
        raise AssertionError("the models differ in bits that do not print")
