"""Loading a model and saving it loses nothing, whether or not Lanner can run it."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import lanner
from tests import support
from tests.format import wire
from tests.format.protos import LATER_TYPE, assert_same
from tests.ops import backend_cases

WEIGHTS = np.arange(3000, dtype=np.float32)


@pytest.fixture
def resave(tmp_path):
    def through_lanner(model):
        lanner.Graph.load(model.SerializeToString()).save(tmp_path / "saved.onnx")
        return onnx.load(tmp_path / "saved.onnx")

    return through_lanner


def describe(message, label):
    """Give a doc string and metadata to the message and to all inside it that can have them."""
    for field, value in message.ListFields():
        if field.message_type:
            for i, inner in enumerate([value] if hasattr(value, "ListFields") else value):
                describe(inner, f"{label}/{field.name}{i}")
    if hasattr(message, "doc_string"):
        message.doc_string = f"about {label}\n\0é"
    if hasattr(message, "metadata_props"):
        message.metadata_props.add(key="second", value=label)
        message.metadata_props.add(key="first", value="")
    if hasattr(message, "denotation"):
        message.denotation = label


def described_model():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["local": 1, "": 21, "other.domain": 3], domain: "org.net",
         producer_name: "maker", producer_version: "7", model_version: 12>
        net (float[n, 2] x, bool c, float[2] scale) => (float[n, 2] y, float[n, 2] z)
            <float[1] spare = {3}, float[2] scale = {1, 2}, float[2] w = {4, 5},
             float[n, 2] a, float[n, 2] b, float[2] k, float[2] w> {
            k = Constant <value = float[2] inner {6, 7}> ()
            [first] a = LeakyRelu <alpha = 0.5> (x)
            [second] b = local.Twice(a)
            y = If(c) <
                then_branch = yes () => (float[n, 2] t) <float[n, 2] u, float[1] idle = {1}> {
                    u = Mul(b, w)
                    t = Add(u, k)
                },
                else_branch = no () => (float[n, 2] e) { e = Mul(scale, a) }
            >
            z = Neg(a)
        }
        <domain: "local", opset_import: ["": 21]> Twice (p) => (q) { q = Add(p, p) }
    """)
    by_name = {info.name: info for info in model.graph.value_info}
    ordered = [by_name[name] for name in ("w", "k", "a", "b")]
    del model.graph.value_info[:]
    model.graph.value_info.extend(ordered)
    model.graph.quantization_annotation.add(tensor_name="a")
    describe(model, "model")
    return model


@pytest.mark.parametrize("kind", backend_cases.KINDS)
def test_every_backend_model_comes_back(resave, kind):
    faults = []
    for case in backend_cases.cases(kind):
        try:
            assert_same(resave(case.model), case.model)
        except Exception as error:
            faults.append(f"{case.name}: {str(error)[:300]}")
    assert faults == []


def test_names_metadata_and_doc_strings_stay_at_every_level(resave):
    model = described_model()
    saved = resave(model)
    assert_same(saved, model, keep_value_info=True)
    onnx.checker.check_model(saved, full_check=True)


def test_a_second_round_changes_no_byte(resave):
    once = resave(described_model())
    assert resave(once).SerializeToString() == once.SerializeToString()


def test_a_loaded_graph_does_not_need_its_file(tmp_path):
    model = described_model()
    model.graph.initializer.append(numpy_helper.from_array(WEIGHTS.astype(np.complex64), "large"))
    path = tmp_path / "model.onnx"
    onnx.save(model, path)
    graph = lanner.Graph.load(path)
    path.write_bytes(bytes(path.stat().st_size))
    graph.save(path)
    assert_same(onnx.load(path), model)


def test_a_part_keeps_what_was_said_of_it(tmp_path):
    model = described_model()
    lanner.Graph.load(model.SerializeToString()).extract(["x"], ["z"]).save(tmp_path / "part.onnx")
    part = onnx.load(tmp_path / "part.onnx")
    assert list(part.graph.node) == [model.graph.node[1], model.graph.node[4]]
    assert part.graph.input[0] == model.graph.input[0]
    assert part.metadata_props == model.metadata_props
    assert not part.graph.initializer


def test_attributes_of_every_kind(resave):
    tensor = numpy_helper.from_array(WEIGHTS[:2], "t")
    sparse = helper.make_sparse_tensor(tensor, numpy_helper.from_array(np.array([1, 3])), [5])
    graph = support.build("(float[1] p) => (float[1] q) { q = Neg(p) }").graph
    kind = helper.make_sequence_type_proto(helper.make_tensor_type_proto(TensorProto.INT4, [2]))
    values = [-0.0, -(2**63), b"a\0b\xff", tensor, sparse, graph, kind]
    model = support.build("(float[1] x) => (float[1] y) { y = my.domain.Thing(x) }")
    attributes = model.graph.node[0].attribute
    for i, value in enumerate(values):
        attributes.append(helper.make_attribute(f"one{i}", value))
        attributes.append(helper.make_attribute(f"many{i}", [value, value]))
    attributes.append(helper.make_attribute("none", [], attr_type=onnx.AttributeProto.INTS))
    attributes.append(helper.make_attribute("empty", ""))
    assert_same(resave(model), model)


def test_strings_complex_numbers_narrow_types_and_later_ones(resave):
    model = support.build("(float[1] x) => (float[1] y) { y = Neg(x) }")
    model.graph.initializer.extend(
        [
            helper.make_tensor("words", TensorProto.STRING, [2], [b"one", b""]),
            helper.make_tensor("listed", TensorProto.UINT4, [3], [1, 2, 15]),
            helper.make_tensor("pairs", TensorProto.COMPLEX128, [1], [1 + 2j]),
            numpy_helper.from_array((np.arange(9001) % 8).astype(ml_dtypes.int4), "packed"),
            numpy_helper.from_array(WEIGHTS[:5].astype(ml_dtypes.float8_e5m2), "narrow"),
            numpy_helper.from_array(np.zeros(0, np.complex64), "nothing"),
            TensorProto(name="later", data_type=LATER_TYPE, dims=[3], raw_data=bytes(range(5))),
            TensorProto(name="later_listed", data_type=LATER_TYPE, dims=[3], int32_data=[7]),
        ]
    )
    assert_same(resave(model), model)


def test_a_sparse_initializer_stays_sparse(resave):
    model = support.build("(float[900] x) => (float[900] y) { y = Add(x, w) }")
    values, places = numpy_helper.from_array(WEIGHTS[1:3], "w"), np.array([1, 800])
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(places), [900])
    model.graph.sparse_initializer.append(sparse)
    assert_same(resave(model), model)


def test_external_data_is_carried_to_another_folder(tmp_path):
    model = described_model()
    model.graph.initializer.append(numpy_helper.from_array(WEIGHTS.astype(np.complex64), "odd"))
    constant = helper.make_node("Constant", [], ["r"], value=numpy_helper.from_array(WEIGHTS, "r"))
    model.functions[0].node.append(constant)
    (tmp_path / "from").mkdir()
    external = {"save_as_external_data": True, "convert_attribute": True, "location": "weights"}
    copy = onnx.load_from_string(model.SerializeToString())
    onnx.save(copy, tmp_path / "from/model.onnx", **external)
    assert copy.functions[0].node[1].attribute[0].t.external_data
    lanner.Graph.load(tmp_path / "from/model.onnx").save(tmp_path / "model.onnx")
    assert_same(onnx.load(tmp_path / "model.onnx"), model)


def test_fields_of_a_later_format(resave):
    model = support.build("(float[1] x) => (float[1] y) { y = Add(x, w) }", w=WEIGHTS[:1])
    graph = model.graph
    for message in (model, graph, graph.node[0], graph.input[0], graph.initializer[0]):
        message.MergeFromString(wire.number(31, 5) + wire.delimited(1000, b"later"))
    assert_same(resave(model), model)


def test_sizes_that_are_declared_oddly(resave):
    model = support.build("(float[1, ?, n] x) => (float[?, ?, other] y) { y = Neg(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = -1
    assert_same(resave(model), model)


def test_initializers_are_inputs_again_before_ir_4(resave):
    graph = "(float[2] b, float[2] x, float[2] a) => (float[2] y) { y = Sum(x, a, b) }"
    model = support.build(graph, opset=8, a=WEIGHTS[:2], b=WEIGHTS[2:4])
    model.ir_version = 3
    assert_same(resave(model), model, keep_value_info=True)


def test_an_unused_initializer_keeps_its_name_to_itself():
    model = support.build("(float[1] x) => (float[1] y) { y = Neg(x) }", spare=WEIGHTS[:2])
    graph = lanner.Graph.load(model.SerializeToString())
    np.testing.assert_array_equal(graph.value("spare").numpy(), WEIGHTS[:2])
    with pytest.raises(lanner.InvalidGraph, match='named "spare" already'):
        graph.input("spare", "float32", [1])
