"""Tests what is refused on import, what ports learn from it, and the dump of each pass."""

import numpy as np
import onnx
import pytest

import lanner
from tests import support
from tests.passes.rewriting import build, left


def test_all_unsupported_operators_are_listed_with_counts_and_a_node():
    model = build("float[2] x", "[one] a = Odd(x) [two] b = Odd(a) [three] y = my.Rare(b)")
    with pytest.raises(lanner.NotImplemented) as raised:
        support.session(model)
    assert (
        '2 unsupported operators: Odd (2 nodes, such as "one"), my.Rare (1 node, "three")'
        in str(raised.value)
    )


@pytest.mark.parametrize("opset", [-1, 1000])
def test_an_opset_out_of_range_is_refused(opset):
    with pytest.raises(lanner.NotImplemented, match=f"opset {opset}, but Lanner reads opsets 1 to"):
        support.session(build("float[2] x", "y = Relu(x)", opset=opset))


def test_an_operator_newer_than_the_opset_is_refused():
    with pytest.raises(lanner.InvalidGraph, match=r"Gelu.*needs opset 20.*has opset 17"):
        support.session(build("float[2] x", "y = Gelu(x)", opset=17))


def test_layer_normalization_is_taken_before_its_opset():
    assert left("float[2,4] x", "y = LayerNormalization(x, $(4))", opset=11) == "LayerNormalization"


def test_types_of_a_later_onnx_are_refused():
    model = build("float[2] x", "y = Identity(x)")
    model.graph.input[0].type.tensor_type.elem_type = 50
    with pytest.raises(lanner.NotImplemented, match=r'input "x".*number 50'):
        support.session(model)
    model = build("float[2] x", "y = Identity(c)", c=np.ones(2, np.uint8))
    model.graph.initializer[0].data_type = 50
    with pytest.raises(lanner.NotImplemented, match=r'"c".*number 50'):
        support.session(model)


@pytest.mark.parametrize("optimize", ["none", "all"])
def test_an_output_of_another_type_than_declared_is_refused(optimize):
    model = build("float[2] x", "y = Relu(x)", "int64[2] y")
    with pytest.raises(lanner.InvalidGraph, match=r'"y" is declared as int64.*as float32'):
        support.session(model, optimize=optimize)


def test_declared_output_sizes_are_only_hints():
    assert left("float[2,3] x", "y = Relu(x)", "float[7] y") == "Relu"


def test_output_ports_are_completed():
    model = build(
        "float[n,3] x", "y = Concat<axis=1>(x, x) z = Concat<axis=0>(x, x)", "y, float[m,?] z"
    )
    ports = [(port.type, port.shape) for port in support.session(model).get_outputs()]
    assert ports == [("tensor(float)", ["n", 6]), ("tensor(float)", ["m", 3])]


def test_an_input_of_unknown_rank_passes_through_every_rewrite():
    body = """
        t = Transpose(x) u = Transpose(t) m = Mul(u, $0.5) p = MatMul(m, $(3,4))
        s = Sigmoid(p) g = Mul(p, s) y = Add(g, $(4))
    """
    feeds = {"x": np.arange(6, dtype=np.float32).reshape(2, 3)}
    assert "MatMul" in left("float[] x", body, feeds=feeds).split()


def test_each_pass_is_dumped_on_request(tmp_path, monkeypatch):
    monkeypatch.setenv("LANNER_DUMP_PASSES", str(tmp_path))
    support.session(build("float[n,3] x", "p = MatMul(x, $(3,4)) y = Relu(p)"))
    first, *_, last = sorted(tmp_path.iterdir())
    assert first.name == "00-import.txt"
    assert "= Relu(" in first.read_text()
    assert 'activation="Clip"' in last.read_text()
    assert "-> float32[n, 4]" in last.read_text()

    monkeypatch.setenv("LANNER_DUMP_PASSES", str(tmp_path / "absent"))
    with pytest.raises(Exception, match=r"LANNER_DUMP_PASSES.*absent"):
        support.session(build("float[2] x", "y = Relu(x)"))


@pytest.mark.parametrize(
    ("op_type", "read", "steps"),
    [("Neg", "v100000", 100_000), ("Neg", "v1", 1)],
    ids=["live", "dead"],
)
def test_a_long_chain_loads(op_type, read, steps):
    model = build("float[2] v0", f"y = Abs({read})")
    model.graph.node.extend(
        onnx.NodeProto(op_type=op_type, input=[f"v{i}"], output=[f"v{i + 1}"])
        for i in range(100_000)
    )
    session, feeds = support.session(model), {"v0": np.float32([1, -2])}
    assert session.run(None, feeds)[0].tolist() == [1, 2]
    assert sum(1 + step["kernel"].count("+") for step in support.steps(session, feeds)) == steps + 1
