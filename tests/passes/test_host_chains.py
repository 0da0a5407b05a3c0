"""Element-wise nodes on the CPU become chains, which give the very bits that the nodes would."""

import numpy as np
import pytest

from tests import support
from tests.passes import rewriting

UNARY = ["Abs", "Neg", "Sqrt", "Reciprocal", "Exp", "Log", "Erf", "Sin", "Cos", "Atan", "Sign"]
UNARY += ["Selu", "Softsign", "Softplus", "Mish", "Round", "Floor", "Ceil", "Relu", "LeakyRelu"]
UNARY += ["Elu", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Gelu"]
BINARY = ["Add", "Sub", "Mul", "Div", "Max", "Min", "Sum", "Pow"]
COMPARISONS = ["Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"]


def kernels(inputs, body, outputs="y", threads=1, **sizes):
    """Hold the optimised graph to its separate nodes, and name the steps that do any work."""
    model = rewriting.build(inputs, body, outputs)
    plain = support.session(model, optimize="none", threads=1)
    feeds = rewriting.seeded_feeds(plain, sizes)
    fused = support.session(model, threads=threads)
    for actual, expected in zip(fused.run(None, feeds), plain.run(None, feeds), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)
    return " ".join(
        step["kernel"] if step["operator"] == "lanner.Chain" else step["operator"]
        for step in support.steps(fused, feeds)
        if step["kernel"] != "view"
    )


@pytest.mark.parametrize("name", UNARY)
def test_each_function_is_a_step(name):
    assert kernels("float[5,9] x", f"a = Sub(x, $0.5) y = {name}(a)") == f"Sub+{name}"


@pytest.mark.parametrize("name", BINARY)
def test_each_function_of_two_is_a_step(name):
    assert kernels("float[5,9] x", f"a = Sin(x) y = {name}($(9), a)") == f"Sin+{name}"


@pytest.mark.parametrize("name", COMPARISONS)
def test_comparisons_select_in_place(name):
    body = f"a = Softmax(x) m = {name}(a, $0.125) y0 = Where(m, a, $-1) y = Softmax(y0)"
    assert kernels("float[5,9] x", body) == f"Softmax {name}+Where Softmax"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a = Mul(x, $(9)) b = Add($(9), a) y = Clip(b, $-1, $2)", "Mul+Add+Clip"),
        ("a = Mul(x, $(9)) b = Add(a, x) c = Clip(b, , $2) y = Elu(c)", "Mul+Add+Clip+Elu"),
        ("a = Mul(x, $(9)) y = Add(a, a)", "Mul+Add"),
        ("a = Mul(x, $(9)) b = Add(a, x) c = Relu(b) y = Sub(c, b)", "Mul+Add+Relu+Sub"),
        ("a = Sin(x) b = Pow(a, $2) y = PRelu(b, $(9))", "Sin+Pow+PRelu"),
        ("a = Log(x) m = IsNaN(a) n = Not(m) y = Cast<to=1>(n)", "Log+IsNaN+Not+Cast"),
        ("m = Cast<to=9>(x) n = Less(x, $1) y = And(m, n)", "Cast+Less+And"),
        # What would be computed again for each row, and what has no instruction.
        ("a = Sigmoid(g) y = Mul(x, a)", "Sigmoid Mul"),
        ("a = Sin(x) y = Cosh(a)", "Sin Cosh"),
        ("a = Sin(x) y = Max(a, x, g)", "Sin Max"),
        ("a = Sin(x) y = Cast<to=7>(a)", "Sin Cast"),
    ],
)
def test_what_joins(body, expected):
    found = kernels("float[5,9] x, float[9] g", body)
    assert sorted(found.split("+")) == sorted(expected.split("+"))


def test_a_value_that_is_needed_elsewhere_ends_a_chain():
    body = "a = Sin(x) b = Abs(a) c = Exp(b) y = Sub(c, x)"
    assert kernels("float[5,9] x", body, "y, b") == "Sin+Abs Exp+Sub"


@pytest.mark.parametrize("seed", range(60))
def test_random_chains_over_views_and_broadcasts(seed):
    rng = np.random.default_rng(seed)
    rows, width = [(1, 1), (700, 3), (150, 24), (40, 100), (5, 513), (3, 2500)][seed % 6]
    inputs = "float[2,r,w] x, float[2,r,v] wide, float[w] row, float[2,r,1] column, float[2,w,r] t"
    body = [
        f"half = Slice(wide, $[1], $[{width + 1}], $[2]) turned = Transpose<perm=[0,2,1]>(t)",
        "size = Shape(x) spread = Expand(column, size) v0 = Softmax(x)",
    ]
    values = ["x", "half", "row", "column", "turned", "spread", "$0.3", "v0"]
    for step in range(1, count := int(rng.integers(3, 30))):
        last, (a, b) = f"v{step - 1}", rng.choice(values, 2)
        body.append(
            rng.choice(
                [
                    f"v{step} = {rng.choice(['Sin', 'Relu', 'Atan', 'Abs'])}({last})",
                    f"v{step} = {rng.choice(['Sub', 'Max', 'Min'])}({a}, {last})",
                    f"p{step} = Mul({last}, {a}) v{step} = Add({b}, p{step})",
                    f"p{step} = Cos({a}) v{step} = Sub({last}, p{step})",
                    f"m{step} = Less({last}, {a}) v{step} = Where(m{step}, {b}, {last})",
                ]
            )
        )
        values.append(f"v{step}")
    body.append(f"z = Sub(v{count - 1}, x) y = Concat<axis=2>(z, x)")
    text = " ".join(body).replace("Cos($0.3)", "Cos(x)")
    found = kernels(inputs, text, threads=1 + seed // 6 % 3, r=rows, w=width, v=width + 3)
    assert "+" in found
