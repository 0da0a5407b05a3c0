"""Einsum against NumPy. The operands are small integers, so that every type compares exactly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanner
from tests import support
from tests.ops.layers import check, declarations, one_node
from tests.ops.tensors import NUMBERS


def operands(*shapes, dtype=np.float32):
    generator = np.random.default_rng(0)
    return [generator.integers(-3, 4, shape).astype(dtype) for shape in shapes]


def check_equation(equation, inputs, **options):
    wide = np.einsum(equation.replace(" ", ""), *(each.astype(np.int64) for each in inputs))
    expected = np.asarray(wide).astype(inputs[0].dtype)
    check("Einsum", inputs, expected, equation=equation, tolerance=0, **options)


@st.composite
def equations(draw):
    """An equation, and the shapes of its operands."""
    sizes = {label: draw(st.sampled_from([2, 3, 4, 1, 5, 0])) for label in "abcXY"}
    batch = draw(st.sampled_from([None, (), (2,), (3, 2)]))
    terms, shapes = [], []
    for _ in range(draw(st.integers(1, 4))):
        own = {label: draw(st.sampled_from([size, size, size, 1])) for label, size in sizes.items()}
        term = draw(st.lists(st.sampled_from(list(sizes)), max_size=4))
        shape = [own[label] for label in term]
        if batch is not None and draw(st.booleans()):
            place = draw(st.integers(0, len(term)))
            term.insert(place, "...")
            kept = batch[draw(st.integers(0, len(batch))) :]
            shape[place:place] = [draw(st.sampled_from([size, 1])) for size in kept]
        terms.append(term)
        shapes.append(shape)
    equation = ",".join("".join(term) for term in terms)
    if draw(st.booleans()):
        labels = sorted({label for term in terms for label in term})
        output = [label for label in labels if label == "..." or draw(st.booleans())]
        equation += "->" + "".join(draw(st.permutations(output)))
    return equation, shapes


@given(equations(), declarations, st.integers(1, 4))
def test_any_equation(case, declared, fed):
    equation, shapes = case
    check_equation(equation, operands(*shapes), declared=declared, fed=fed)


@pytest.mark.parametrize("declared", ["fixed", "no rank"])
@pytest.mark.parametrize("dtype", NUMBERS)
def test_every_type(dtype, declared):
    inputs = operands((2, 9, 9), (9, 40), (40, 3), dtype=dtype)
    check_equation(" ...i i, ij ,jk - > k...", inputs, declared=declared, fed=3, opset=28)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("abcdefghij,abcdefghij->abcdefghi", [(2,) * 10] * 2),
        ("abcdef,ghijkl,abcghi->defjkl", [(2,) * 6] * 3),
    ],
)
def test_products_of_too_many_axes_still_run(equation, shapes):
    check_equation(equation, operands(*shapes), fed=3)


@pytest.mark.parametrize("declared", ["fixed", "free", "no rank"])
@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bqhd,bkhd->bhqk", [(2, 5, 3, 4), (2, 6, 3, 4)]),
        ("bqhd,hdo->bqo", [(2, 5, 3, 4), (3, 4, 7)]),
        ("bqc,bchw->bqhw", [(2, 5, 3), (2, 3, 4, 6)]),
    ],
)
def test_a_contraction_is_one_tuned_product(equation, shapes, declared):
    model, feeds = one_node(
        "Einsum", operands(*shapes), fed=2, declared=declared, equation=equation
    )
    kernels = [step["kernel"] for step in support.steps(support.session(model), feeds)]
    assert kernels.count("gemm") == 1
    assert "reference" not in kernels


@pytest.mark.parametrize(
    ("equation", "shapes", "message"),
    [
        ("ij,jk", [(2, 3), (4, 5)], "input 1 has the size 4 for 'j', but an earlier one has 3"),
        ("...,...", [(2,), (3,)], "for an axis of the ellipsis"),
        ("ii", [(1, 3)], "its axes for 'i' must be of one size"),
        ("ij", [(2,)], "input 0 has rank 1, but its term"),
        ("i", [(2, 2)], "input 0 has rank 2, but its term"),
        ("i->J", [(2,)], "has 'J', which no input has"),
        ("i->ii", [(2,)], "has 'i' twice"),
        ("i", [(2,), (2,)], "ends where it needs a comma"),
        ("i,i", [(2,)], "the node has no more inputs"),
        ("i.j", [(2, 2)], 'has ".j" where it needs a letter'),
        ("......", [(2,)], 'has "..." where it needs a letter'),
    ],
)
def test_a_wrong_equation_is_refused(equation, shapes, message):
    with pytest.raises(lanner.InvalidGraph, match=message):
        support.session(one_node("Einsum", operands(*shapes), equation=equation)[0])


@pytest.mark.parametrize("declared", ["free", "no rank"])
@pytest.mark.parametrize(
    ("equation", "shapes"),
    [("ij,jk", [(2, 3), (4, 5)]), ("ii", [(2, 3)]), ("ijk,jk", [(2, 3, 4), (4, 3)])],
)
def test_wrong_free_sizes_are_refused_by_the_run(equation, shapes, declared):
    model, feeds = one_node(
        "Einsum", operands(*shapes), fed=2, declared=declared, equation=equation
    )
    session = support.session(model)
    with pytest.raises(lanner.InvalidArgument, match='node "layer"'):
        session.run(None, feeds)


@pytest.mark.parametrize("equation", ["ij->ij", "ij->i", "ij,jk"])
def test_a_wrong_rank_is_refused_by_the_run(equation):
    inputs = operands(*[(2, 2, 2)] * (1 + equation.count(",")))
    model, feeds = one_node("Einsum", inputs, fed=2, declared="no rank", equation=equation)
    session = support.session(model)
    with pytest.raises(lanner.InvalidArgument, match='node "layer"'):
        session.run(None, feeds)
