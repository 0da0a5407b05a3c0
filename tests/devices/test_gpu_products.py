"""Seeded matrix products and convolutions on a device, against the reference back end.

The inputs are small whole numbers, so every sum is exact in any order, and results must be equal.
"""

import numpy as np
import pytest

from tests import support

TYPES = {"float": np.float32, "float16": np.float16}
TILES = ["tile128x128", "tile64x64", "tile64x32"]
ALGORITHMS = [name + split for name in ["blocks", "few_rows", *TILES] for split in ["", "_split"]]


def declare(type_name, name, shape):
    return f"{type_name}[{', '.join(map(str, shape))}] {name}" if shape else f"{type_name} {name}"


def check(random, body, shapes, constants=(), algorithm=None):
    """Run nodes that compute y from inputs of these shapes, and list the steps."""
    type_name = random.choice(list(TYPES))
    values = {
        name: random.integers(-2, 3, shape).astype(TYPES[type_name])
        for name, shape in shapes.items()
    }
    feeds = {name: value for name, value in values.items() if name not in constants}
    inputs = ", ".join(declare(type_name, name, shapes[name]) for name in feeds)
    graph = f"({inputs}) => (y) {{ {body} }}"
    model = support.build(graph, **{name: values[name] for name in constants})
    settings = {"algorithm": algorithm or random.choice(ALGORITHMS)}
    optimize = random.choice(["all", "all", "none"])
    session = support.session(
        model, support.DEVICE_PROVIDER, optimize, fallback=False, settings=settings
    )
    (expected,) = support.session(model, "ReferenceExecutionProvider", "none").run(None, feeds)
    (actual,) = session.run(None, feeds)
    np.testing.assert_array_equal(actual, expected, f"{graph} {settings} {optimize}", strict=True)
    return support.steps(session, feeds)


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def size(random, most):
    """A size that is as likely as not to be a multiple of 4."""
    return int(
        random.integers(1, most + 1)
        if random.integers(2)
        else 4 * random.integers(1, most // 4 + 1)
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_runs_when_it_is_asked_for(algorithm):
    shapes = {"a": (3, 210), "b": (210, 9)}
    steps = check(np.random.default_rng(0), "y = MatMul(a, b)", shapes, algorithm=algorithm)
    assert algorithm in [step["kernel"] for step in steps]


@pytest.mark.parametrize("algorithm", ["blocks", "few_rows", "tile64x64", "tile64x32"])
def test_a_long_depth_keeps_its_digits(algorithm):
    """One running sum would be 7e-7 off."""
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape, np.float32) for shape in [(8, 1536), (1536, 64)])
    model = support.build("(float[8, 1536] a) => (y) { y = MatMul(a, b) }", b=b)
    settings = {"algorithm": algorithm}
    session = support.session(model, support.DEVICE_PROVIDER, fallback=False, settings=settings)
    (y,), exact = session.run(None, {"a": a}), np.float64(a) @ b
    assert np.linalg.norm(y - exact) < 3e-7 * np.linalg.norm(exact)


def permuted(random, name, shape):
    """A Transpose that gives `name` the shape, and the shape of its input."""
    order = random.permutation(len(shape)).tolist()
    stored = [shape[order.index(axis)] for axis in range(len(shape))]
    return f"{name} = Transpose<perm = {order}>(stored_{name})", stored


@pytest.mark.parametrize("seed", range(60))
def test_products_of_views_in_broadcast_batches(seed):
    random = np.random.default_rng(seed)
    rows, depth, columns = (size(random, pick(random, 8, 40, 300)) for _ in range(3))
    batch = random.integers(1, 4, random.integers(4)).tolist()
    a, b = (
        [pick(random, 1, each, each) for each in batch[random.integers(len(batch) + 1) :]] + matrix
        for matrix in ([rows, depth], [depth, columns])
    )
    (a_node, a), (b_node, b) = (
        permuted(random, name, pick(random, shape, shape, shape, [depth]))
        for name, shape in (("a", a), ("b", b))
    )
    check(random, f"{a_node} {b_node} y = MatMul(a, b)", {"stored_a": a, "stored_b": b})


@pytest.mark.parametrize("seed", range(40))
def test_gemm_with_an_epilogue(seed):
    random = np.random.default_rng(seed)
    m, k, n = (size(random, pick(random, 8, 150)) for _ in range(3))
    trans_a, trans_b = random.integers(2, size=2)
    shapes = {
        "a": (k, m) if trans_a else (m, k),
        "b": (n, k) if trans_b else (k, n),
        "c": pick(random, (), (n,), (n,), (m, 1), (m, n)),
        "r": (m, n),
    }
    attributes = f"transA = {trans_a}, transB = {trans_b}, alpha = 2.0, beta = -3.0"
    body = f"p = Gemm<{attributes}>(a, b, c) s = Add(p, r) y = Relu(s)"
    check(random, body, shapes, pick(random, (), ("b", "c")))


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("seed", range(60))
def test_convolutions(operator, seed):
    random = np.random.default_rng(seed)
    rank, groups = pick(random, 1, 2, 2, 3), pick(random, 1, 1, 2, 3, 8)
    inputs, outputs = (pick(random, 1, size(random, 8), size(random, 40)) for _ in range(2))
    kernel, strides, dilations = random.integers(1, [[4], [4], [3]], (3, rank))
    pads = random.integers(0, 3, 2 * rank)
    x = np.maximum(random.integers(1, 2 + 24 // rank, rank), 1 + (kernel - 1) * dilations)
    reach, padding = (kernel - 1) * dilations + 1, pads[:rank] + pads[rank:]
    if operator == "Conv":
        w, y = (groups * outputs, inputs), (x + padding - reach) // strides + 1
    else:
        x += padding
        w, y = (groups * inputs, outputs), (x - 1) * strides + reach - padding
    images = pick(random, 1, 2)
    shapes = {
        "x": (images, groups * inputs, *x),
        "w": (*w, *kernel),
        "b": (groups * outputs,),
        "r": (images, groups * outputs, *y),
    }
    window = f"strides = {strides.tolist()}, dilations = {dilations.tolist()}"
    layer = f"c = {operator}<group = {groups}, {window}, pads = {pads.tolist()}>(x, w, b)"
    body = f"{layer} s = Add(c, r) y = Relu(s)"
    check(random, body, shapes, pick(random, (), ("w", "b"), ("w", "b")))


@pytest.mark.parametrize(
    ("node", "x", "w"),
    [
        ("Conv", (1, 0, 3, 3), (2, 0, 2, 2)),
        ("Conv<group = 2>", (1, 0, 3), (4, 0, 2)),
        ("Conv<pads = [2, 2]>", (1, 4, 0), (2, 4, 3)),
        ("ConvTranspose", (1, 0, 3), (0, 2, 2)),
    ],
)
@pytest.mark.parametrize("constants", [(), ("w",)])
def test_a_convolution_of_nothing_gives_its_bias(node, x, w, constants):
    shapes = {"x": x, "w": w, "b": (w[node == "ConvTranspose"],)}
    check(np.random.default_rng(0), f"y = {node}(x, w, b)", shapes, constants)


def test_transposes_before_a_product_are_not_copied():
    body = """a = Transpose<perm = [1, 0, 2]>(q) b = Transpose<perm = [1, 2, 0]>(k)
              y = MatMul(a, b)"""
    steps = check(np.random.default_rng(0), body, {"q": (5, 3, 8), "k": (7, 3, 8)})
    assert {step["kernel"] for step in steps if step["operator"] == "Transpose"} == {"view"}
