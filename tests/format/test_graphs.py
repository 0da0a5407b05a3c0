"""Names, ports, node order and subgraphs, as a file gives them."""

import numpy as np
import pytest
from onnx import TensorProto, helper

import lanner
from tests import support
from tests.format.protos import LATER_TYPE

X = np.array([-1, 2], np.float32)


def vector_model(nodes, **initializers):
    return support.build(f"(float[2] x) => (float[2] y) {{ {nodes} }}", **initializers)


def test_a_long_chain_in_reverse_order(shell):
    count = 100_000
    model = vector_model(f"y = Neg(v{count}) v0 = Relu(x)")
    model.graph.node.extend(
        helper.make_node("Neg", [f"v{i - 1}"], [f"v{i}"]) for i in range(count, 0, -1)
    )
    operators = shell.json("inspect", shell.save(model))["operators"]
    assert operators[0] == {"operator": "Neg", "count": count + 1, "first_node": "v1"}


def test_absent_inputs_and_outputs():
    model = vector_model('a = Clip(x, "", one) y = Dropout(a)', one=np.float32(1))
    model.graph.node[1].output.append("")
    assert support.session(model).run(None, {"x": X})[0].tolist() == [-1, 1]


def test_the_standard_domain_by_its_name():
    model = vector_model("y = Relu(x)")
    model.opset_import[0].domain = model.graph.node[0].domain = "ai.onnx"
    assert support.session(model).run(None, {"x": X})[0].tolist() == [0, 2]


def test_attributes_without_a_type():
    model = vector_model("a = LeakyRelu<alpha=0.5>(x) y = Transpose<perm=[0]>(a)")
    for node in model.graph.node:
        node.attribute[0].ClearField("type")
    assert support.session(model).run(None, {"x": X})[0].tolist() == [-0.5, 2]


def test_outputs_that_no_node_computes():
    model = support.build("(float[2] x) => (float[2] x, float[2] w) {}", w=X * 3)
    assert [y.tolist() for y in support.session(model).run(None, {"x": X})] == [[-1, 2], [-3, 6]]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Relu(z)", r'node "y" \(Relu\): "z" is not an input'),
        ("z = Relu(x)", r'outputs: "y" is not an input'),
        ("y = Relu(x) y = Neg(x)", r'\(Neg\): "y" is defined twice'),
        ("x = Relu(w) y = Neg(x)", '"x" is defined twice'),
        ("w = Relu(x) y = Neg(w)", '"w" is defined twice'),
        ("a = Add(x, y) y = Neg(a)", "cycle"),
        ("y = LeakyRelu<alpha=1.0, alpha=2.0>(x)", '"alpha" is given twice'),
        ("y = lanner.Conv(x)", "reserved"),
    ],
)
def test_broken_graphs(nodes, message):
    with pytest.raises(lanner.InvalidGraph, match=message):
        support.session(vector_model(nodes, w=X))


@pytest.mark.parametrize("field", ["input", "initializer"])
def test_a_name_that_is_listed_twice(field):
    model = vector_model("y = Add(x, w)", w=X)
    getattr(model.graph, field).append(getattr(model.graph, field)[0])
    with pytest.raises(lanner.InvalidGraph, match="defined twice"):
        support.session(model)


def test_the_engines_domain_inside_an_operators_name():
    model = vector_model("y = Relu(x)")
    model.graph.node[0].op_type = "lanner.Conv"
    with pytest.raises(lanner.InvalidGraph, match="reserved"):
        support.session(model)


def test_free_sizes(shell):
    model = vector_model("y = Relu(x)")
    model.graph.input[0].CopyFrom(
        helper.make_tensor_value_info("x", TensorProto.FLOAT, [-1, "n", None, 0, 3])
    )
    model.graph.output[0].type.tensor_type.ClearField("shape")
    model.opset_import[0].domain = "another"
    report = shell.json("inspect", shell.save(model))
    assert report["inputs"][0]["shape"] == [None, "n", None, 0, 3]
    assert report["outputs"][0]["shape"] is None
    assert report["opset"] == 0


def test_weights_are_counted_as_a_file_holds_them(shell):
    model = support.build(
        "(string[2] text, seq(float[2]) list) => (string[2] y, float[7] z) "
        '{ y = Identity(words) z = Cast<to=1>(narrow) c = Constant<value_strings=["a"]>() }',
        words=np.array(["a", "bc"], object),
    )
    model.graph.initializer.append(
        helper.make_tensor("narrow", TensorProto.INT4, [7], bytes(4), raw=True)
    )
    report = shell.json("inspect", shell.save(model))
    assert (report["node_count"], report["weight_count"], report["weight_bytes"]) == (3, 9, 7)


@pytest.mark.parametrize("as_input", [False, True])
@pytest.mark.parametrize("node", ["y = Cast<to=1>(w)", "y = Identity(w)", "y = Shape(w)", ""])
def test_a_constant_without_elements_is_never_run(node, as_input):
    model = support.build(f"() => (float {'y' if node else 'w'}) {{ {node} }}")
    model.graph.output[0].ClearField("type")
    model.graph.initializer.append(
        TensorProto(name="w", data_type=LATER_TYPE, dims=[4], raw_data=bytes(4))
    )
    if as_input:
        model.graph.input.append(helper.make_tensor_value_info("w", LATER_TYPE, [4]))
    with pytest.raises(lanner.NotImplemented):
        support.session(model)


def nest(depth, innermost):
    """An If that gives `y`, with `depth` levels of subgraphs."""
    if depth == 0:
        return innermost
    return f"y = If(x) <then_branch = g () => (float[2] y) {{ {nest(depth - 1, innermost)} }}>"


def test_a_subgraph_runs_after_what_it_reads(shell):
    model = vector_model(nest(3, "y = Neg(late)") + " late = Neg(x)")
    report = shell.json("inspect", shell.save(model))
    first = {each["operator"]: each["first_node"] for each in report["operators"]}
    assert (report["node_count"], first["Neg"]) == (5, "late")


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (nest(2, "y = Neg(late)") + " late = Neg(y)", "cycle"),
        (nest(2, "y = Neg(nothing)"), 'attribute "then_branch": node "y" (Neg): "nothing" is not'),
        (nest(1, "inner = Neg(x) y = Neg(inner)") + " z = Neg(inner)", '"inner" is not'),
    ],
    ids=["cycle", "undefined", "out of scope"],
)
def test_broken_subgraphs(shell, nodes, message):
    assert message in shell.error(1, "inspect", shell.save(vector_model(nodes)))
