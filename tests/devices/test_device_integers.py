"""A device takes products of codes in float32, in parts that keep them exact."""

import numpy as np
import pytest

from tests import support
from tests.ops.tensors import model_of


@pytest.mark.parametrize(
    ("call", "a_shape", "b_shape"),
    [
        ("MatMulInteger", (3, 1100), (1100, 5)),
        ("ConvInteger<pads=[1, 1, 1, 1]>", (1, 64, 12, 12), (32, 64, 3, 3)),
    ],
)
def test_sums_past_the_precision_of_floats_are_exact(call, a_shape, b_shape):
    generator = np.random.default_rng(0)
    feeds = {"a": generator.integers(240, 256, a_shape, np.uint8)}
    b = generator.integers(90, 128, b_shape, np.int8)
    model = model_of(f"y = {call}(a, b, p, q)", feeds, b=b, p=np.uint8(1), q=np.int8(-128))
    session = support.session(model, support.DEVICE_PROVIDER, settings={"testing": "on"})
    (expected,) = support.session(model, support.PROVIDERS[1], "none").run(None, feeds)
    support.assert_close(session.run(None, feeds)[0], expected)
    products = [s for s in support.steps(session, feeds) if s["operator"].endswith(("Mul", "Conv"))]
    assert len(products) > 1
    assert "cpu" not in {step["device"] for step in products}
