"""Tests that spelled-out norms and activations are recognised, and that look-alikes are not."""

import numpy as np
import pytest

from tests import support
from tests.passes.rewriting import build, left

X = "float[n,4,4] x"

LAYER_NORM = """
    m = ReduceMean(x, $[-1])  c = Sub(x, m)  s = Pow(c, $2)  v = ReduceMean(s, $[2])
    e = Add(v, $0.1)  d = Sqrt(e)  y = Div(c, d)
"""
RMS_NORM = "s = Pow(x, $2)  v = ReduceMean(s, $[-1])  e = Add(v, $0.1)  d = Sqrt(e)  y = Div(x, d)"


def edited(body, *replacements):
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in body
        body = body.replace(old, new)
    return body


@pytest.mark.parametrize(
    "edits",
    [
        (),
        ("Pow(c, $2)", "Mul(c, c)"),
        ("Add(v, $0.1)", "Add($0.1, v)"),
        ("e = Add(v, $0.1)  d = Sqrt(e)", "d = Sqrt(v)"),
        ("y = Div(c, d)", "again = Sub(x, m) y = Div(again, d)"),
        ("y = Div(c, d)", "r = Reciprocal(d) y = Mul(r, c)"),
        ("y = Div(c, d)", "q = Div(c, d) g = Mul($(4), q) y = Add(g, $(1,1,4))"),
        (
            "$[-1]",
            "$[1,2]",
            "$[2]",
            "$[-1,-2]",
            "y = Div(c, d)",
            "q = Div(c, d) y = Mul(q, $(4,4))",
        ),
    ],
)
def test_layer_norm(edits):
    assert left(X, edited(LAYER_NORM, *edits)) == "LayerNormalization"


@pytest.mark.parametrize(
    "edits",
    [
        ("$[-1]", "$[1]", "$[2]", "$[1]"),
        ("$[-1]", "$[1]"),
        ("Sub(x, m)", "Sub(m, x)"),
        ("Pow(c, $2)", "Pow(c, $4)"),
        ("Pow(c, $2)", "Pow(x, $2)"),
        ("$0.1", "$+(4)"),
        ("Div(c, d)", "Div(d, c)"),
        ("v = ReduceMean", "v = ReduceMean<keepdims=0>"),
    ],
)
def test_not_layer_norm(edits):
    assert "LayerNormalization" not in left("float[4,4,4] x", edited(LAYER_NORM, *edits))


@pytest.mark.parametrize("read", ["m", "c", "s", "v", "e", "d"])
def test_a_layer_norm_whose_part_is_an_output_stays(read):
    assert "LayerNormalization" not in left(X, LAYER_NORM, f"y, {read}")


def test_a_scale_along_another_axis_stays_outside_the_norm():
    body = edited(LAYER_NORM, "y = Div(c, d)", "q = Div(c, d) y = Mul(q, $(4,1))")
    assert left(X, body) == "LayerNormalization Mul"


@pytest.mark.parametrize(
    "edits",
    [
        (),
        ("Pow(x, $2)", "Mul(x, x)"),
        ("y = Div(x, d)", "r = Reciprocal(d) q = Mul(x, r) y = Mul($(4), q)"),
        ("y = Div(x, d)", "r = Div($1, d) y = Mul(r, x)"),
        ("d = Sqrt(e)  y = Div(x, d)", "r = Pow(e, $-0.5) y = Mul(x, r)"),
    ],
)
def test_rms_norm(edits):
    assert left(X, edited(RMS_NORM, *edits)) == "RMSNormalization"


@pytest.mark.parametrize(
    ("inputs", "edits"),
    [
        (X, ("y = Div(x, d)", "r = Div($2, d) y = Mul(r, x)")),
        (X, ("y = Div(x, d)", "r = Div(wide_one, d) y = Mul(r, x)")),
        (X, ("ReduceMean", "ReduceSum")),
        (X, ("Div(x, d)", "Mul(x, d)")),
        ("float[2,width] x", ()),
    ],
)
def test_not_rms_norm(inputs, edits):
    wide_one = np.ones((1, 1, 1, 1), np.float32)
    assert "RMSNormalization" not in left(inputs, edited(RMS_NORM, *edits), wide_one=wide_one)


def test_a_bias_stays_outside_an_rms_norm():
    body = edited(RMS_NORM, "y = Div(x, d)", "q = Div(x, d) y = Add(q, $(4))")
    assert left(X, body) == "RMSNormalization Add"


GELU = "a = Div(x, $1.4142135)  g = Erf(a)  b = Add(g, $1)  c = Mul(x, b)  y = Mul(c, $0.5)"
GELU_TANH = """
    p = Pow(x, $3)  q = Mul(p, $0.044715)  s = Add(x, q)  a = Mul(s, $0.7978846)
    g = Tanh(a)  b = Add(g, $1)  h = Mul(x, $0.5)  y = Mul(h, b)
"""
FAST_GELU = """
    p = Mul(x, $0.044715)  q = Mul(p, x)  s = Add($1, q)  r = Mul(x, $0.7978846)  a = Mul(r, s)
    g = Tanh(a)  h = Mul(g, $0.5)  b = Add(h, $0.5)  y = Mul(b, x)
"""
SWISH = "a = Mul(x, $1.702)  g = Sigmoid(a)  y = Mul(g, x)"
HARD_SWISH = "g = HardSigmoid<alpha=0.16666667>(x)  y = Mul(x, g)"
RELU6_SWISH = "a = Add(x, $3)  g = Clip(a, $0, $6)  b = Mul(x, g)  y = Div(b, $6)"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (GELU, "Gelu"),
        (edited(GELU, "Div(x, $1.4142135)", "Mul($0.70710678, x)"), "Gelu"),
        (edited(GELU, "Mul(x, b)", "Div(b, $2)", "Mul(c, $0.5)", "Mul(c, x)"), "Gelu"),
        (GELU_TANH, "Gelu"),
        (edited(GELU_TANH, "p = Pow(x, $3)", "o = Mul(x, x) p = Mul(x, o)"), "Gelu"),
        (FAST_GELU, "Gelu"),
        (SWISH, "Swish"),
        ("g = Sigmoid(x) y = Mul(x, g)", "Swish"),
        ("u = Mul(x, x) g = Sigmoid(u) s = Mul(u, g) y = Mul(s, x)", "Mul Swish Mul"),
        (HARD_SWISH, "HardSwish"),
        (RELU6_SWISH, "HardSwish"),
    ],
)
def test_activation(body, expected):
    assert left(X, body) == expected


@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        (GELU, "$1.4142135", "$1.41"),
        (GELU, "$1)", "$1.25)"),
        (GELU, "$0.5", "$0.501"),
        (GELU, "$0.5", "wide_half"),
        (GELU, "Div(x, $1.4142135)", "Div($1.4142135, x)"),
        (GELU, "Mul(x, b)", "Mul(z, b)"),
        (GELU, "Erf", "Tanh"),
        (GELU_TANH, "$0.044715", "$0.045"),
        (GELU_TANH, "$3", "$2"),
        (GELU_TANH, "Add(x, q)", "Add(z, q)"),
        (SWISH, "Mul(x, $1.702)", "Add(x, $1.702)"),
        (SWISH, "$1.702", "$(4)"),
        (SWISH, "Mul(g, x)", "Mul(g, z)"),
        (HARD_SWISH, "<alpha=0.16666667>", ""),
        (RELU6_SWISH, "$0,", "$-1,"),
        (RELU6_SWISH, "$3", "$2"),
    ],
)
def test_not_an_activation(body, old, new):
    wide_half = np.full((1, 1, 1, 1), 0.5, np.float32)
    operators = left(f"{X}, float[n,4,4] z", edited(body, old, new), wide_half=wide_half)
    assert not {"Gelu", "Swish", "HardSwish"} & set(operators.split())


@pytest.mark.parametrize("read", ["a", "g", "b", "c"])
def test_an_activation_whose_part_is_an_output_stays(read):
    assert "Gelu" not in left(X, GELU, f"y, {read}")


def test_only_float32_is_recognised():
    assert left("double[4] x", "g = Sigmoid(x) y = Mul(x, g)") == "Sigmoid Mul"


SOFTMAX = (
    "m = ReduceMax(x, $[1])  d = Sub(x, m)  e = Exp(d)  s = ReduceSum(e, $[-2])  y = Div(e, s)"
)
LOG_SOFTMAX = edited(SOFTMAX, "y = Div(e, s)", "l = Log(s) y = Sub(d, l)")


@pytest.mark.parametrize("inputs", [X, "double[n,4,4] x"])
def test_softmax(inputs):
    assert left(inputs, SOFTMAX) == "Softmax"
    assert left(inputs, LOG_SOFTMAX) == "LogSoftmax"


def test_softmax_of_a_float16_input():
    session = support.session(build("float16[2,5,3] x", LOG_SOFTMAX))
    steps = support.steps(session, {"x": np.ones((2, 5, 3), np.float16)})
    assert [step["operator"] for step in steps] == ["Cast", "LogSoftmax", "Cast"]


@pytest.mark.parametrize("body", [SOFTMAX, LOG_SOFTMAX])
@pytest.mark.parametrize(
    ("edits", "outputs"),
    [
        (("$[-2]", "$[-1]"), "y"),
        (("$[1]", "$[1,2]"), "y"),
        (("ReduceSum(", "ReduceSum<keepdims=0>("), "y"),
        (("ReduceMax(x", "r = Relu(x) m = ReduceMax(r", "m = r =", "r ="), "y"),
        (("Sub(x, m)", "Sub(m, x)"), "y"),
        ((), "y, e"),
        ((), "y, d"),
        ((), "y, s"),
    ],
)
def test_not_softmax(body, edits, outputs):
    assert "Softmax" not in left(X, edited(body, *edits), outputs, sizes={"n": 4})
