"""The random operators: their distributions, and what a seed repeats."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import lanner
from tests import support
from tests.ops.tensors import FLOATS, model_of

COUNT = 200_000
FEEDS = {"x": np.full((4, 50), 0.5, np.float32)}
DRAWS = [
    "RandomNormal<shape = [4, 50]{}>()",
    "RandomUniform<shape = [4, 50]{}>()",
    "RandomNormalLike<mean = 0.0{}>(x)",
    "RandomUniformLike<low = 0.0{}>(x)",
    "Bernoulli<dtype = 9{}>(x)",
    "Multinomial<sample_size = 20{}>(x)",
]


def draw(node, **feeds):
    return support.session(model_of(f"y = {node}", feeds, opset=22)).run(None, feeds)[0]


def runs(node, count=2, provider=support.PROVIDERS[0], optimize="all"):
    session = support.session(model_of(f"y = {node}", FEEDS), provider, optimize)
    return [session.run(None, FEEDS)[0].tobytes() for _ in range(count)]


def assert_frequencies(counts, chances):
    """Require each count to be within five standard deviations of its expectation."""
    chances, total = np.asarray(chances), np.sum(counts)
    assert np.all(np.abs(counts - total * chances) <= 5 * np.sqrt(total * chances * (1 - chances)))


def number_of(dtype):
    return onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@pytest.mark.parametrize("node", DRAWS)
def test_a_seed_repeats_sessions_but_not_runs(node):
    seeded = node.format(", seed = 3.0")
    first = runs(seeded)
    assert first[0] != first[1]
    assert runs(seeded, 2, support.PROVIDERS[1], "none") == first
    assert not set(first) & set(runs(node.format(", seed = 3.5")))


@pytest.mark.parametrize("node", DRAWS)
def test_without_a_seed_sessions_differ(node):
    assert len({*runs(node.format("")), *runs(node.format(""))}) == 4


def test_threads_share_out_the_runs_of_one_stream():
    node = DRAWS[0].format(", seed = 1.0")
    session = support.session(model_of(f"y = {node}", {}))
    with ThreadPoolExecutor(4) as pool:
        drawn = set(pool.map(lambda _: session.run(None, {})[0].tobytes(), range(200)))
    assert drawn == set(runs(node, 200))


def test_draws_are_neither_folded_nor_merged():
    body = "a = RandomUniformLike(k) b = RandomUniformLike(k) y = Sub(a, b)"
    session = support.session(model_of(body, {}, k=np.zeros(4)))
    first, second = session.run(None, {})[0], session.run(None, {})[0]
    assert np.all(first != 0)
    assert np.all(first != second)


def test_a_draw_may_decide_a_shape():
    body = """r = RandomUniform<shape = [1], high = 50.0, seed = 1.0>()
              size = Cast<to = 7>(r) y = ConstantOfShape(size)"""
    session = support.session(model_of(body, {}, ["y", "size"]))
    results = [session.run(None, {}) for _ in range(8)]
    assert all(y.shape == tuple(size) for y, size in results)
    assert len({y.size for y, _ in results}) > 1


def test_normal_numbers_fill_the_bell_and_its_tails():
    y = draw(f"RandomNormal<shape = [{10 * COUNT}], mean = 2.0, scale = 3.0, seed = 0.0>()")
    edges = [-math.inf, *np.arange(-4.25, 4.3, 0.125), math.inf]
    chances = np.diff([math.erf(edge / math.sqrt(2)) / 2 for edge in edges])
    assert_frequencies(np.histogram((y - 2) / 3, edges)[0], chances)
    assert abs(np.corrcoef(y[1:], y[:-1])[0, 1]) < 5 / math.sqrt(y.size)


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_numbers_stop_short_of_the_upper_end(dtype):
    y = draw("RandomUniformLike<low = -1.0, high = 3.0, seed = 0.0>(x)", x=np.zeros(COUNT, dtype))
    assert y.dtype == dtype
    assert -1 <= y.min() < y.max() < 3
    assert_frequencies(np.histogram(y.astype(float), 4, (-1, 3))[0], [0.25] * 4)


def test_no_spread_gives_a_constant():
    x = np.zeros((2, 3), np.int8)
    assert np.all(draw("RandomNormalLike<dtype = 11, mean = 2.0, scale = 0.0>(x)", x=x) == 2)
    assert np.all(draw("RandomUniformLike<dtype = 10, low = 1.0, high = 1.0>(x)", x=x) == 1)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16])
def test_bernoulli_has_each_element_s_chance(dtype):
    chances = [0, 0.1, 0.75, 1]
    y = draw(f"Bernoulli<dtype = {number_of(dtype)}, seed = 0.0>(x)", x=np.tile(chances, (9999, 1)))
    assert y.dtype == dtype
    for column, chance in zip(y.T, chances, strict=True):
        assert_frequencies([np.sum(column == 1), np.sum(column == 0)], [chance, 1 - chance])


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_multinomial_follows_the_softmax_of_each_row(dtype):
    chances = np.array([[0, 0.2, 0, 0.8, 0], [0.1, 0.2, 0.3, 0.15, 0.25]])
    with np.errstate(divide="ignore"):
        logits = np.log(chances) + 1000
    node = f"Multinomial<dtype = {number_of(dtype)}, sample_size = 20000, seed = 0.0>(x)"
    y = draw(node, x=logits)
    assert (y.dtype, y.shape) == (dtype, (2, 20000))
    for row, wanted in zip(y, chances, strict=True):
        assert_frequencies(np.bincount(row, minlength=5), wanted)


@pytest.mark.parametrize(
    ("node", "shape", "message"),
    [
        ("RandomNormal<shape = [2, -1]>()", (), "shape holds -1 for axis 1"),
        ("RandomUniform<shape = [2], dtype = 7>()", (), "would be int64"),
        ("RandomNormalLike(x)", (2,), "would be int32"),
        ("Multinomial(f)", (2, 0), "at least one class"),
        ("Multinomial(f)", (2,), r"must be \[batch, classes\]"),
        ("Multinomial<sample_size = -1>(f)", (2, 2), "sample_size is -1"),
    ],
)
def test_nonsense_is_refused(node, shape, message):
    with pytest.raises(lanner.InvalidGraph, match=message):
        draw(node, x=np.zeros(shape, np.int32), f=np.zeros(shape))
