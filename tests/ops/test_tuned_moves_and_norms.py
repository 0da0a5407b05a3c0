"""The tuned kernels that join rows, shuffle channels, sum squares and pool."""

import numpy as np
import pytest

from tests import support


def run(body, threads=3, **feeds):
    inputs = ", ".join(f"float{list(x.shape)} {name}" for name, x in feeds.items())
    session = support.session(support.build(f"({inputs}) => (y) {{ {body} }}"), threads=threads)
    assert all(step["kernel"] != "reference" for step in support.steps(session, feeds))
    return session.run(None, feeds)[0]


def numbers(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("widths", [(8, 24, 9), (3000, 8, 8), (8, 1, 8), (8, 0, 8)])
def test_concat_of_many_rows(widths):
    a, b, c = (numbers(3, 71, width, 2) + i for i, width in enumerate(widths))
    y = run("y = Concat<axis=2>(a, b, c)", a=a, b=b, c=c)
    np.testing.assert_array_equal(y, np.concatenate([a, b, c], 2))


@pytest.mark.parametrize("block", [2, 3, 4, 5])
def test_depth_to_space_and_back(block):
    x = numbers(2, block * block * 3, 5, 37)
    parts = x.reshape(2, block, block, 3, 5, 37).transpose(0, 3, 4, 1, 5, 2)
    wide = parts.reshape(2, 3, 5 * block, 37 * block)
    np.testing.assert_array_equal(run(f"y = DepthToSpace<blocksize={block}>(x)", x=x), wide)
    np.testing.assert_array_equal(run(f"y = SpaceToDepth<blocksize={block}>(x)", x=wide), x)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(
    ("name", "power", "scale"),
    [("ReduceSumSquare", 1, 1), ("ReduceL2", 0.5, 1e30), ("ReduceL2", 0.5, 1e-30)],
)
def test_sums_of_squares(name, power, scale, axis):
    x = numbers(7, 300, 37) * np.float32(scale)
    y = run(f"axes = Constant<value_ints=[{axis}]>() y = {name}(x, axes)", x=x)
    expected = np.square(x, dtype=np.float64).sum(axis, keepdims=True) ** power
    support.assert_close(y, expected.astype(np.float32), tolerance=1e-6)


@pytest.mark.parametrize("channels", [5, 600])
@pytest.mark.parametrize("name", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize(
    "window",
    [
        "kernel_shape=[5,5], pads=[2,4,2,1]",
        "kernel_shape=[2,4], pads=[0,3,1,2], strides=[1,2], ceil_mode=1",
        "kernel_shape=[3,3], pads=[1,2,1,2], dilations=[2,2]",
    ],
)
def test_pools_whose_windows_share_columns(window, name, channels):
    x = numbers(2, channels, 6, 23)
    body = f"y = {name}<{window}>(x)"
    model = support.build(f"(float{list(x.shape)} x) => (y) {{ {body} }}")
    (expected,) = support.session(model, "ReferenceExecutionProvider", "none").run(None, {"x": x})
    y = run(body, x=x)
    support.assert_close(y, expected)
    np.testing.assert_array_equal(run(body, threads=1, x=x), y)
