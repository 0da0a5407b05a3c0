"""Arithmetic on shapes: it is worked out at load, and comes to what a run would compute."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import support
from tests.ops.tensors import CPU, HIGHEST, LOWEST, REFERENCE, check, i64, model_of, sample

CONSTANTS = {
    "zero": i64([0]),
    "one": i64([1]),
    "two": i64([2]),
    "minus_one": i64([-1]),
    "minus_three": i64([-3]),
    "huge": i64([2**40]),
    "lowest": i64([LOWEST]),
    "highest": i64([HIGHEST]),
}
SIZES = "shape = Shape(x)  m, n = Split<num_outputs=2>(shape)\n"

# Each makes a one-element list {y} from up to three others.
STEPS = [
    *(f"{{y}} = {op}({{a}}, {{b}})" for op in ("Add", "Sub", "Mul", "Min", "Max")),
    *(
        f"{{y}}_by = {limit}  {{y}} = {op}({{a}}, {{y}}_by)"
        for op in ("Div", "Mod", "Mod<fmod=1>")
        for limit in ("Max({b}, two)", "Min({b}, minus_three)")
    ),
    *(
        f"{{y}}_if = {op}({{a}}, {{b}})  {{y}}_not = Not({{y}}_if)"
        "  {y} = Where({y}_not, {c}, {a})"
        for op in ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
    ),
    *(f"{{y}}_as = Cast<to={to}>({{a}})  {{y}} = Cast<to=7>({{y}}_as)" for to in (2, 6, 9)),
    "{y} = Neg({a})",
    "{y}_all = Concat<axis=0>({a}, {b}, {c})  {y} = ReduceProd({y}_all)",
    "{y}_all = Concat<axis=0>({a}, {b}, {c})  {y} = Gather({y}_all, minus_one)",
    "{y}_cut = Slice(x, {a}, {b}, one)  {y} = Shape<start=1>({y}_cut)",
    "{y}_cut = Slice(x, {a}, {b}, zero, minus_three)  {y} = Shape<end=1>({y}_cut)",
]


@st.composite
def programs(draw):
    names, lines = ["m", "n"], []
    for i in range(draw(st.integers(1, 5))):
        operands = st.sampled_from(names[::-1]) | st.sampled_from(list(CONSTANTS))
        a, b, c = draw(st.sampled_from(names[::-1])), draw(operands), draw(operands)
        a, b = draw(st.permutations([a, b]))
        lines.append(draw(st.sampled_from(STEPS)).format(y=f"v{i}", a=a, b=b, c=c))
        names.append(f"v{i}")
    return SIZES + "\n".join(lines), names


def symbolic_model(body, outputs=("y",)):
    return model_of(body, {"x": sample((1, 1))}, outputs, symbolic=True, **CONSTANTS)


@settings(max_examples=300)
@given(programs())
def test_folded_arithmetic_equals_computed_arithmetic(program):
    model = symbolic_model(*program)
    folded, computed = support.session(model), support.session(model, REFERENCE, "none")
    for shape in itertools.product([0, 1, 2, 7, 300], repeat=2):
        feeds = {"x": np.zeros(shape, np.float32)}
        np.testing.assert_array_equal(folded.run(None, feeds), computed.run(None, feeds))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Size(x)", 24),
        ("y = ReduceProd(shape)", [24]),
        ("y = Slice(shape, minus_one, lowest, zero, minus_one)", [6, 4]),
        ("a = Add(n, one)  y = Div(a, two)", [3]),
        ("a = Neg(n)  y = Div(a, minus_three)", [2]),
        ("a = Sub(n, one)  y = Div(a, two)", [2]),
        ("a = Sub(one, n)  y = Div(a, two)", [-2]),
        ("a = Cast<to=6>(m)  b = Cast<to=7>(a)  y = Mod(b, two)", [0]),
        ("a = Squeeze(m)  y = Unsqueeze(a, zero)", [4]),
        ("y = Expand(n, two)", [6, 6]),
        ("a = Range(one, n, two)  y = Shape(a)", [3]),
        ("a = Reshape(x, minus_one)  y = Shape(a)", [24]),
        ("a = Concat<axis=0>(n, one, m)  b = Reshape(x, a)  y = Shape(b)", [6, 1, 4]),
        ("a = Slice(x, one, highest, one)  y = Shape(a)", [4, 5]),
        (
            """wanted = Concat<axis=0>(two, minus_one, n)  rank = Shape(wanted)
            ones = ConstantOfShape<value=int64[1] {1}>(rank)  kept = Equal(wanted, minus_one)
            sizes = Where(kept, ones, wanted)  a = Expand(x, sizes)  y = Shape(a)""",
            [2, 4, 6],
        ),
    ],
)
def test_no_arithmetic_is_left_to_run(body, expected):
    session, feeds = support.session(symbolic_model(SIZES + body), CPU), {"x": sample((4, 6))}
    support.assert_close(session.run(None, feeds)[0], i64(expected))
    assert {step["operator"] for step in support.steps(session, feeds)} <= {
        "lanner.Dims",
        "Identity",
    }


@pytest.mark.parametrize(("length", "shape"), [(0, (4, 6)), (1, (1, 24)), (3, (3, 8))])
def test_a_size_that_turns_out_zero_copies(length, shape):
    x = sample((4, 6))
    body = "n = Shape(v)  sizes = Concat<axis=0>(n, minus_one)  y = Reshape(x, sizes)"
    check(body, {"x": x, "v": sample(length)}, x.reshape(shape), **CONSTANTS)


@pytest.mark.parametrize("length", [0, 5])
def test_a_size_that_turns_out_minus_one_is_worked_out(length):
    x = sample((4, 6))
    body = "a = Shape(v)  n = Sub(a, one)  sizes = Concat<axis=0>(n, six)  y = Reshape(x, sizes)"
    check(body, {"x": x, "v": sample(length)}, x, one=i64([1]), six=i64([6]))


@pytest.mark.parametrize("shape", [(1, 3), (2, 3), (1, 1)])
def test_squeeze_without_axes_depends_on_the_sizes(shape):
    check("y = Squeeze(x)", {"x": sample(shape)}, sample(shape).squeeze())


@given(st.sampled_from(["int16", "int32", "int64", "float32"]), st.data())
def test_range(dtype, data):
    start, limit = (data.draw(st.integers(-40, 40)) for _ in range(2))
    delta = data.draw(st.sampled_from([1, -1, 3, -7]))
    a, b, c = (np.array(value, dtype) for value in (start, limit, delta))
    check("y = Range(a, b, c)", {}, np.arange(start, limit, delta, dtype), a=a, b=b, c=c)


def test_range_across_all_of_int64():
    bounds = {"a": i64(LOWEST), "b": i64(HIGHEST), "c": i64(2**62)}
    check("y = Range(a, b, c)", {}, i64(range(LOWEST, HIGHEST, 2**62)), **bounds)
