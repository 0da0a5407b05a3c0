"""A model's own functions, which are inlined when it is to run."""

import numpy as np
import onnx.parser
import pytest

import lanner
from tests import support

X = np.float32([[-2, 1, 3], [0, -1, 4]])


def _model(body, *functions, inputs="float[2, 3] x"):
    header = '<domain: "own", opset_import: ["": 18, "own": 1]>'
    text = f"""<ir_version: 10, opset_import: ["": 18, "own": 1]>
        main ({inputs}) => (float[] y) {{ {body} }}"""
    listed = [each if each.startswith("<") else f"{header} {each}" for each in functions]
    return onnx.parser.parse_model("\n".join([text, *listed]))


def _check(model, expected, **feeds):
    held = lanner.Graph.load(model.SerializeToString())
    for session in (support.session(model), support.session(held, optimize="none")):
        support.assert_close(session.run(None, {"x": X, **feeds})[0], np.float32(expected))


LEAKY = "Leaky<slope: float = 0.5>(a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }"


@pytest.mark.parametrize(
    ("call", "slope"),
    [
        ("Leaky<slope = 2.0>", 2),
        ("Leaky", 0.5),
        ("Pass<s = 3.0>", 3),
        ("Pass", 0.5),
        ("Bare", 0.01),
    ],
)
def test_attributes_are_given_passed_on_or_defaulted(call, slope):
    model = _model(
        f"y = own.{call}(x)",
        "Pass<s>(a) => (b) { b = own.Leaky<slope: float = @s>(a) }",
        "Bare<s>(a) => (b) { b = LeakyRelu<alpha: float = @s>(a) }",
        LEAKY,
    )
    _check(model, np.where(X < 0, X * slope, X))


@pytest.mark.parametrize(
    ("operands", "expected"),
    [("x", X), ("x, , high", X.clip(None, 2)), ("x, high", X.clip(2, None))],
)
def test_inputs_and_outputs_may_be_left_out(operands, expected):
    model = _model(
        f"high = Constant<value_float = 2.0>() y = own.Bound({operands})",
        "Bound(a, low, high) => (b, unused) { b = Clip(a, low, high) unused = Neg(a) }",
    )
    _check(model, expected)


def test_a_function_has_its_own_opset_and_names():
    old = """<domain: "own", opset_import: ["": 11]>
        Lift(y) => (x) { x = Unsqueeze<axes = [0]>(y) }"""
    _check(_model("t = own.Lift(x) y = own.Lift(t)", old), X[None, None])


def test_overloads():
    text = '<domain: "own", overload: "OP", opset_import: ["": 18]> F(a) => (b) { b = OP(a) }'
    functions = [text.replace("OP", name) for name in ("Abs", "Neg")]
    _check(_model("t = own.F:Abs(x) y = own.F:Neg(t)", *functions), -abs(X))


@pytest.mark.parametrize("condition", [True, False])
def test_subgraphs_within_functions_and_as_their_arguments(condition):
    model = _model(
        """r = Relu(x)
           y = own.Either<other = g () => (float[] p) { t = own.Leaky(x) p = Add(t, r) }>(c, x)""",
        """Either<other>(c, a) => (b) {
            b = If(c) <then_branch = g () => (float[] p) { p = own.Leaky<slope = 4.0>(a) },
                       else_branch: graph = @other>
        }""",
        LEAKY,
        inputs="float[2, 3] x, bool c",
    )
    expected = np.where(X < 0, X * 4, X) if condition else np.where(X < 0, X / 2, X * 2)
    _check(model, expected, c=np.array(condition))


def test_a_fault_names_the_call():
    model = _model("[call] y = own.Square(x)", "Square(a) => (b) { [product] b = MatMul(a, a) }")
    with pytest.raises(lanner.InvalidGraph, match=r'node "call/product" \(MatMul\)'):
        support.session(model)


@pytest.mark.parametrize(
    ("body", "function", "message"),
    [
        ("y = own.F(x)", "F(a) => (b) { b = own.F(a) }", "functions call themselves"),
        ("y = own.F(x, x)", "F(a) => (b) { b = Neg(a) }", "2 inputs, but the function has 1"),
        ("y, z = own.F(x)", "F(a) => (b) { b = Neg(a) }", "2 outputs, but the function has 1"),
        ("y = own.F(x)", "F(a) => (b) { b = Neg(x) }", '"x" is not an input'),
        ("y = own.F(x)", "F(a, b) => (b) { c = Neg(a) }", "the call leaves out"),
    ],
)
def test_bad_calls(body, function, message):
    with pytest.raises(lanner.InvalidGraph, match=message):
        support.session(_model(body, function))


def test_functions_that_keep_doubling_are_refused():
    functions = [f"F{i}(a) => (c) {{ b = own.F{i + 1}(a) c = own.F{i + 1}(b) }}" for i in range(40)]
    model = _model("y = own.F0(x)", *functions, "F40(a) => (b) { b = Neg(a) }")
    with pytest.raises(lanner.NotImplemented, match=r"stand for more than \d+ nodes"):
        support.session(model)
