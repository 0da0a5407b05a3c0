"""The losses of classification against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanner
from tests import support
from tests.ops.layers import TOLERANCES, check, declarations, normal, one_node
from tests.ops.tensors import i64

LIKELIHOOD, CROSS_ENTROPY = "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"


def loss_of(scores, labels, weights, reduction, ignored):
    counted = labels != ignored
    labels = np.where(counted, labels, 0)
    weights = counted * (1 if weights is None else weights.astype(float)[labels])
    losses = -weights * np.take_along_axis(scores, labels[:, None], 1)[:, 0]
    with np.errstate(invalid="ignore"):
        means = losses.sum() / weights.sum()
    return {"none": losses, "sum": losses.sum(), "mean": means}[reduction]


@given(st.data(), declarations, st.sampled_from(["mean", "sum", "none"]), st.booleans())
def test_losses(data, declared, reduction, weighted):
    dtype = data.draw(st.sampled_from(list(TOLERANCES)))
    batch, *places = data.draw(st.lists(st.sampled_from([3, 1, 4, 0]), min_size=1, max_size=3))
    ignored = data.draw(st.sampled_from([None, -100, 2]))
    scores = -np.abs(normal(batch, 5, *places, dtype=dtype))
    choices = np.array([0, 1, 4, ignored or 3], data.draw(st.sampled_from([np.int32, np.int64])))
    labels = np.random.default_rng(0).choice(choices, (batch, *places))
    weights = np.abs(normal(5, dtype=dtype)) if weighted else None

    wide = scores.astype(float)
    logarithms = wide - np.log(np.exp(wide).sum(1, keepdims=True))
    options = {"reduction": reduction, "ignore_index": ignored, "declared": declared, "fed": 2}
    for op, read in [(LIKELIHOOD, wide), (CROSS_ENTROPY, logarithms)]:
        expected = [loss_of(read, labels, weights, reduction, ignored).astype(dtype)]
        expected += [logarithms.astype(dtype)] if op == CROSS_ENTROPY else []
        check(op, [scores, labels, weights], *expected, tolerance=TOLERANCES[dtype], **options)


@pytest.mark.parametrize("op", [LIKELIHOOD, CROSS_ENTROPY])
@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([normal(2, 3), i64([0, 3])], "label 3 is out of range for 3 classes"),
        ([normal(2, 3), i64([-4, 0])], "label -4 is out of range"),
        ([normal(2, 3), i64([0])], r"has the shape \[1\], but must be \[2\]"),
        ([normal(2, 3), i64([0, 1]), normal(2)], "an element for each class"),
    ],
)
def test_wrong_operands_are_refused(op, inputs, message):
    model, feeds = one_node(op, inputs, fed=3, declared="free")
    session = support.session(model)
    with pytest.raises(lanner.InvalidArgument, match=message):
        session.run(None, feeds)
