"""Tensors of every element type, wherever a file keeps them; and types that are not tensors."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import lanner
from tests import support
from tests.ops.tensors import EVERY_DTYPE, assert_identical, labelled

every_dtype = pytest.mark.parametrize("dtype", EVERY_DTYPE.values(), ids=str)


def model_with(tensor):
    model = support.build("() => () { y = Identity(w) }", opset=28)
    model.graph.output.append(helper.make_tensor_value_info("y", tensor.data_type, tensor.dims))
    model.graph.initializer.add().CopyFrom(tensor)
    model.graph.initializer[0].name = "w"
    return model


def value_of(model):
    return support.session(model).run(None, {})[0]


@every_dtype
@pytest.mark.parametrize("count", [0, 1, 7, 20_001])
def test_reading_saving_and_printing(tmp_path, dtype, count):
    values = labelled(np.arange(count) % 101, dtype)
    model = model_with(numpy_helper.from_array(values))
    assert_identical(value_of(model), values)

    graph = lanner.Graph.load(model.SerializeToString())
    graph.save(tmp_path / "saved.onnx")
    saved = onnx.load(tmp_path / "saved.onnx")
    assert_identical(numpy_helper.to_array(saved.graph.initializer[0]), values)
    assert_identical(value_of(graph.to_text().encode()), values)


@every_dtype
def test_typed_fields(dtype):
    number = helper.np_dtype_to_tensor_dtype(dtype)
    tensor = helper.make_tensor("w", number, [7], labelled(np.arange(7), dtype))
    assert_identical(value_of(model_with(tensor)), numpy_helper.to_array(tensor))


@every_dtype
def test_external_data(tmp_path, dtype):
    values = labelled(np.arange(20_001) % 101, dtype)
    model = model_with(numpy_helper.from_array(values))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    assert_identical(value_of(tmp_path / "model.onnx"), values)

    lanner.Graph.load(tmp_path / "model.onnx").save(tmp_path / "saved.onnx")
    saved = onnx.load(tmp_path / "saved.onnx")
    assert_identical(numpy_helper.to_array(saved.graph.initializer[0]), values)


@pytest.mark.parametrize(
    ("dtype", "fields", "message"),
    [
        ("STRING", {"raw_data": b"\1" * 48}, "strings must be in string_data"),
        ("STRING", {"data_location": TensorProto.EXTERNAL}, "strings must be in string_data"),
        ("STRING", {"string_data": [b"a"]}, r"has 1 elements, but its shape \[3\] needs 3"),
        ("INT4", {"raw_data": bytes(3)}, r"has 3 bytes, but int4 \[3\] needs 2"),
        ("UINT2", {"int32_data": [1, 2, 3]}, "has 3 packed bytes, but .* needs 1"),
        ("COMPLEX64", {"float_data": [1, 2, 3]}, "has 3 real and imaginary parts, but .* needs 6"),
    ],
)
def test_elements_that_do_not_fit(dtype, fields, message):
    with pytest.raises(lanner.InvalidGraph, match=message):
        support.session(
            model_with(TensorProto(data_type=getattr(TensorProto, dtype), dims=[3], **fields))
        )


@pytest.mark.parametrize("number", [1021, 1022, 1023])
def test_no_number_in_a_file_makes_a_container(number):
    with pytest.raises((lanner.InvalidGraph, lanner.NotImplemented)):
        support.session(model_with(TensorProto(data_type=number, dims=[2], raw_data=b"\1" * 16)))


def test_sparse_strings():
    model = support.build("() => (string[4] y) { y = Identity(w) }")
    words = numpy_helper.from_array(np.array(["a", "bc"], object), "w")
    places = numpy_helper.from_array(np.array([1, 3]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(words, places, [4]))
    assert value_of(model).tolist() == ["", "a", "", "bc"]


@pytest.mark.parametrize(
    ("attribute", "expected"), [('value_string="é"', "é"), ('value_strings=["a", ""]', ["a", ""])]
)
def test_strings_in_a_constant(attribute, expected):
    model = support.build(f"() => (string[] y) {{ y = Constant<{attribute}>() }}")
    assert value_of(model).tolist() == expected


def graph_of(body, **constants):
    model = support.build(f"(float[2] x) => () {{ {body} }}", **constants)
    model.graph.output.append(helper.make_empty_tensor_value_info("y"))
    return lanner.Graph.load(model.SerializeToString())


def test_strings_are_compared_by_their_characters():
    def graphs(word):
        yield graph_of("y = Identity(w)", w=np.array([word], object))
        yield graph_of(f'y = Constant<value_strings=["{word}"]>()')

    for first, same, other in zip(graphs("ab"), graphs("ab"), graphs("ac"), strict=True):
        assert first.same_structure(same)
        assert not first.same_structure(other)


def test_equal_strings_are_merged_and_others_are_not():
    model = support.build(
        "(string[1] x) => (bool[3] y) "
        "{ p = Equal(x, a) q = Equal(x, b) r = Equal(x, c) y = Concat<axis=0>(p, q, r) }",
        **{name: np.array([word], object) for name, word in zip("abc", "sst", strict=True)},
    )
    session, feeds = support.session(model), {"x": np.array(["s"], object)}
    assert session.run(None, feeds)[0].tolist() == [True, True, False]
    assert [step["operator"] for step in support.steps(session, feeds)].count("Equal") == 2


def test_an_inferred_container_is_saved_as_one(tmp_path):
    graph = graph_of("list = SequenceConstruct(x) y = Optional(list)")
    graph.save(tmp_path / "saved.onnx")
    saved = onnx.load(tmp_path / "saved.onnx")
    sequence = helper.make_sequence_type_proto(helper.make_tensor_type_proto(1, None))
    assert saved.graph.value_info[0].type == sequence
    assert saved.graph.output[0].type == helper.make_optional_type_proto(sequence)
    assert "sequence of float32" in graph.to_dot()


def test_a_type_keeps_its_shape_in_text():
    text = graph_of("y = Optional<type: type_proto = seq(int64[3, n])>()").to_text()
    assert 'seq(int64[3, "n"])' in text
