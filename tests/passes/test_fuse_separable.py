"""A depthwise convolution is joined to the pointwise ones around it, and may run in bands."""

import numpy as np
import pytest

from tests import support
from tests.passes.rewriting import build, left, seeded_feeds, steps_of

IMAGE = "float[n,8,h,w] x"
EXPAND = "a = Conv(x, $(40,8,1,1), $(40))  e = HardSwish(a)  "
FILTER = "b = Conv<group=40, pads=[1,1,1,1]>(e, $(40,1,3,3), $(40))  d = Relu(b)  "
PROJECT = "y = Conv(d, $(8,40,1,1), $(8))"


def layers(body, outputs="y", inputs=IMAGE):
    names = left(inputs, body, outputs, sizes={"h": 6, "w": 5}).split()
    return " ".join(name.removeprefix("lanner.") for name in names if name != "Transpose")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (EXPAND + FILTER + PROJECT, "SeparableConv"),
        (EXPAND + FILTER.replace("d =", "y ="), "SeparableConv"),
        ("e = Concat<axis=1>(x, x, x, x, x)  " + FILTER + PROJECT, "Concat SeparableConv"),
        (EXPAND + FILTER + PROJECT.replace("y =", "p =") + " y = Add(p, x)", "SeparableConv"),
        (EXPAND + FILTER + PROJECT.replace("Conv", "Conv<strides=[2,2]>"), "SeparableConv Conv"),
        (EXPAND.replace("Conv", "Conv<pads=[1,0,0,0]>") + FILTER + PROJECT, "Conv SeparableConv"),
        (EXPAND + FILTER.replace("40,1,", "40,2,").replace("=40", "=20") + PROJECT, "Conv " * 3),
    ],
)
def test_what_is_joined(body, expected):
    assert layers(body) == expected.strip()


@pytest.mark.parametrize(
    ("read", "expected"), [("e", "Conv SeparableConv"), ("d", "SeparableConv Conv")]
)
def test_a_tensor_that_is_read_elsewhere_is_kept(read, expected):
    assert layers(EXPAND + FILTER + PROJECT, f"y, {read}") == expected


@pytest.mark.parametrize(
    ("kernel", "stride", "pads"),
    [(3, 1, "1,1,1,1"), (3, 2, "0,0,1,1"), (5, 2, "2,2,2,2"), (2, 3, "0,1,0,0"), (3, 1, "4,0,4,0")],
)
@pytest.mark.parametrize("parts", ["ef", "fp", "efp"])
def test_bands_give_the_same_bits_on_any_thread_count(kernel, stride, pads, parts):
    window = f"group=40, strides=[{stride},{stride}], pads=[{pads}]"
    body = EXPAND if "e" in parts else "e = Concat<axis=1>(x, x, x, x, x)  "
    body += f"b = Conv<{window}>(e, $(40,1,{kernel},{kernel}), $(40))  d = Relu(b)  "
    model = build(IMAGE, body + (PROJECT if "p" in parts else "y = Neg(d)"))
    sessions = [support.session(model, threads=threads) for threads in (1, 2, 5)]
    feeds = seeded_feeds(sessions[0], {"n": 2, "h": 241, "w": 230})
    assert "conv separable bands" in [step["kernel"] for step in steps_of(model, feeds=feeds)]
    alone, *shared = (session.run(None, feeds)[0] for session in sessions)
    for result in shared:
        np.testing.assert_array_equal(result, alone)
