"""Winograd's convolutions against float64, in each way that a layer can be cut up."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import support
from tests.ops.layers import Axis, declarations, normal, one_node
from tests.ops.test_conv import conv


def layer(sizes, kernel, dilations, pads, inputs, outputs, declared, batch=1):
    """Give a model, its feeds and the right result."""
    begins, ends = pads[: len(sizes)], pads[len(sizes) :]
    axes = [
        Axis(size, taps, 1, dilation, begin, end)
        for size, taps, dilation, begin, end in zip(
            sizes, kernel, dilations, begins, ends, strict=True
        )
    ]
    x, w, bias = normal(batch, inputs, *sizes), normal(outputs, inputs, *kernel), normal(outputs)
    model, feeds = one_node("Conv", [x, w, bias], declared=declared, dilations=dilations, pads=pads)
    return model, feeds, conv(x, w, bias, axes)


def kernel_that_agrees(model, feeds, expected):
    alone, shared = (support.session(model, threads=n) for n in (1, 3))
    (actual,) = alone.run(None, feeds)
    support.assert_close(actual, expected)
    np.testing.assert_array_equal(shared.run(None, feeds)[0], actual)
    (name,) = [s["kernel"] for s in support.steps(alone, feeds) if s["kernel"].startswith("conv")]
    return name


@pytest.mark.parametrize("declared", ["fixed", "free"])
@pytest.mark.parametrize(
    ("sizes", "kernel", "dilation", "tile"),
    [
        ([601], [3], 1, "4"),
        ([601], [5], 3, "4"),
        ([601], [7], 5, "5"),
        ([601], [11], 1, "5"),
        ([201, 3], [5, 1], 1, "4"),
        ([30, 31], [3, 3], 2, "4x4"),
        ([24, 24], [5, 5], 1, "4"),
        ([24, 24], [7, 7], 1, "3x3"),
        ([3, 16, 16], [3, 3, 3], 1, "4x4"),
    ],
)
def test_the_tile_suits_the_filter(sizes, kernel, dilation, tile, declared):
    pads = 2 * [taps // 2 * dilation for taps in kernel]
    case = layer(sizes, kernel, [dilation] * len(sizes), pads, 67, 83, declared)
    assert kernel_that_agrees(*case) == f"conv winograd {tile}"


@settings(max_examples=60)
@given(st.sampled_from([1, 2, 3]), declarations, st.data())
def test_any_window(rank, declared, data):
    def each(values, count=rank):
        return [data.draw(st.sampled_from(values)) for _ in range(count)]

    kernel = each([range(3, 14), [3, 1, 2, 4, 5, 7], [3, 1, 4]][rank - 1])
    dilations, pads = each([1, 1, 2, 3]), each([1, 0, 2, 5][: 5 - rank], 2 * rank)
    extras = each([range(200, 230), range(12, 22), range(1, 6)][rank - 1])
    sizes = [(k - 1) * d + extra for k, d, extra in zip(kernel, dilations, extras, strict=True)]
    (inputs,), (outputs,), (batch,) = (
        each(range(17, 35), 1),
        each(range(50, 70), 1),
        each([1, 2], 1),
    )
    kernel_that_agrees(*layer(sizes, kernel, dilations, pads, inputs, outputs, declared, batch))


def test_a_signal_of_free_length_is_taken_directly_while_it_is_short():
    w, axis = normal(64, 64, 5), {"kernel": 5, "dilation": 2, "begin": 4, "end": 4}
    text = """(float[1,64,n] x) => (y) {
        c = Conv<dilations=[2], pads=[4,4]>(x, w)  s = Add(c, x)  y = LeakyRelu<alpha=0.5>(s) }"""
    session = support.session(support.build(text, w=w))
    for length, kernel in [(500, "conv winograd 4"), (3, "conv direct"), (301, "conv winograd 4")]:
        x = normal(1, 64, length)
        sums = conv(x, w, None, [Axis(length, **axis)]) + x
        support.assert_close(session.run(None, {"x": x})[0], np.maximum(sums, sums / 2))
        assert kernel in [step["kernel"] for step in support.steps(session, {"x": x})]
