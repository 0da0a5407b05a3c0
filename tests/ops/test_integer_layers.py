"""Products and convolutions of codes equal the reference exactly, on every instruction set."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import support
from tests.ops.layers import one_node, windows
from tests.ops.tensors import sample

CODES = st.sampled_from([np.uint8, np.int8])


def weights(draw, shape):
    """Of 7 bits and bell-shaped, most steps are mild in pairs, some alone, and of 8 bits none."""
    dtype, spread = draw(CODES), draw(st.sampled_from([None, 12, 24]))
    if spread is None:
        return sample(shape, dtype, 1)
    codes = np.clip(np.rint(spread * sample(shape, seed=1)), -64, 64)
    return (codes + (128 if dtype == np.uint8 else 0)).astype(dtype)


def zero_points(draw, x, w, channels):
    for_w = draw(st.sampled_from([None, (), (channels,)]))
    return sample((), x.dtype, 2), None if for_w is None else sample(for_w, w.dtype, 3)


def check(op, inputs, fed, kernel, **attributes):
    model, feeds = one_node(op, inputs, fed=fed, **attributes)
    (expected,) = support.session(model, support.PROVIDERS[1], "none").run(None, feeds)
    for index, session in enumerate(support.on_each_set(model, threads=3)):
        support.assert_close(session.run(None, feeds)[0], expected)
        assert index or any(kernel in step["kernel"] for step in support.steps(session, feeds))


@settings(max_examples=150)
@given(st.data())
def test_products(data):
    draw = data.draw
    depth = draw(st.sampled_from([8, 1, 3, 30, 64, 200, 1100]))
    rows, columns = (draw(st.sampled_from([1, 5, 16, 67, 130])) for _ in range(2))
    a_batch, b_batch = draw(st.sampled_from([((), ()), ((2,), ()), ((2, 1), (3,))]))
    a, b = sample((*a_batch, rows, depth), draw(CODES)), weights(draw, (*b_batch, depth, columns))
    inputs = [a, b, *zero_points(draw, a, b, columns)]
    check("MatMulInteger", inputs, draw(st.sampled_from([1, 4])), "int8 gemm")


@settings(max_examples=200)
@given(windows(), st.data())
def test_convolutions(window, data):
    draw, (axes, attributes) = data.draw, window
    group, inputs, outputs = draw(
        st.sampled_from([(1, 8, 20), (1, 3, 5), (1, 32, 70), (2, 8, 3), (5, 1, 1), (70, 1, 1)])
    )
    x = sample(
        (draw(st.integers(1, 2)), group * inputs, *(axis.size for axis in axes)), draw(CODES)
    )
    w = weights(draw, (group * outputs, inputs, *(axis.kernel for axis in axes)))
    fed = draw(st.sampled_from([1, 1, 4]))
    kernel = "depthwise" if inputs == 1 and fed == 1 else "int8 conv"
    operands = [x, w, *zero_points(draw, x, w, len(w))]
    check("ConvInteger", operands, fed, kernel, group=group, **attributes)


@pytest.mark.parametrize("weight", [-128, 127, 64, -64, 33, 32, -32])
def test_the_largest_sums_do_not_saturate(weight):
    a, b = np.full((5, 256), 255, np.uint8), np.full((256, 40), weight, np.int8)
    model, feeds = one_node("MatMulInteger", [a, b])
    for session in support.on_each_set(model):
        support.assert_close(session.run(None, feeds)[0], np.full((5, 40), 65280 * weight, "i4"))
