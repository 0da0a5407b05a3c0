"""What the tensor operators say of bad models and bad data."""

import re

import numpy as np
import pytest

import lanner
from tests import support
from tests.ops.tensors import HIGHEST, LOWEST, i64, model_of, sample

FEEDS = {
    "x": sample((2, 3)),
    "v": sample(4),
    "empty": sample((2, 0)),
    "image": sample((1, 6, 3, 4)),
}

# A node, its integer operands `a`, `b` and so on, and part of the message.
MISTAKES = [
    ("Add(x, v)", [], "the shapes [2, 3] and [4] do not broadcast"),
    ("PRelu(x, v)", [], "slope has the shape [4], which does not broadcast to [2, 3]"),
    ("Clip(x, v)", [], "min has the shape [4], but must be a scalar"),
    ("ReduceSum(x, a)", [[2]], "axis 2 is out of range for rank 2"),
    ("ArgMax<axis=1>(empty)", [], "axis 1 must not be empty"),
    ("CumSum(x, a)", [-3], "axis -3 is out of range for rank 2"),
    ("ConstantOfShape(a)", [[2, -1]], "shape holds -1 for axis 1, but must not be negative"),
    ("ConstantOfShape(a)", [[HIGHEST, 2]], f"shape [{HIGHEST}, 2]"),
    ("Range(a, b, c)", [0, 5, 0], "delta is 0"),
    ("EyeLike(v)", [], "but must be a matrix"),
    ("Reshape(x, a)", [[4, 2]], "[2, 3], whose 6 elements cannot take the shape [4, 2]"),
    ("Reshape(x, a)", [[4, -1]], "cannot take the shape [4, -1]"),
    ("Reshape(x, a)", [[-1, -1]], "its only negative size may be a single -1"),
    ("Reshape(x, a)", [[6, 1, 0]], "has no such axis to copy"),
    ("Reshape(x, a)", [[2**62, 4, -1]], "cannot take the shape"),
    ("Reshape<allowzero=1>(empty, a)", [[0, -1]], "cannot take the shape [0, -1]"),
    ("Flatten<axis=3>(x)", [], "axis is 3, but must lie between -2 and 2"),
    ("Squeeze(x, a)", [[1]], "axis 1 has size 3, but only an axis of size 1 can be squeezed"),
    ("Unsqueeze(x, a)", [[0, -4]], "axis 0 is listed twice"),
    ("Transpose<perm=[0]>(x)", [], "perm lists 1 axes, but the input has the shape"),
    ("Transpose<perm=[1, 1]>(x)", [], "must list each of 0 to 1 once"),
    ("Slice(x, a, b)", [[0], [1, 1]], "ends has 2 elements, but starts has 1"),
    ("Slice(v, a, a)", [[0, 0]], "axis 1 is out of range for rank 1"),
    ("Slice(x, a, a, a, a)", [[0]], "the step on axis 0 is 0"),
    ("Expand(x, a)", [[4]], "do not broadcast"),
    ("Split(v, a)", [[3]], "split adds up to 3, but axis 0 has size 4"),
    ("Split(v, a)", [[2, 2]], "must list a size for each of 1 outputs"),
    ("Split<num_outputs=2>(v)", [], "num_outputs is 2, but there are 1 outputs"),
    ("GatherElements(x, a)", [[0]], "must have the rank of data"),
    ("GatherND(x, a)", [[0, 0, 0]], "each index has 3 coordinates, but data has only 2 axes"),
    ("ScatterND(x, a, v)", [[0]], "updates has the shape [4], but the indices address [3]"),
    ("Concat<axis=0>(x, empty)", [], "input 1 has the shape [2, 0] and input 0 has [2, 3]"),
    ("Pad(x, a)", [[1, 1]], "pads has 2 elements, but needs two for each of 2 axes"),
    ("Pad(v, a)", [[-3, -2]], "axis 0 has size 4, which cannot be padded by -3 and -2"),
    ("Pad(v, a)", [[HIGHEST, LOWEST]], "cannot be padded"),
    ('Pad<mode="edge">(empty, a)', [[0, 1, 0, 0]], "needs an element to repeat"),
    ("Tile(x, a)", [[2]], "repeats has 1 elements"),
    ("Trilu(v)", [], "needs at least two axes"),
    ("DepthToSpace<blocksize=2>(image)", [], "axis 1 has size 6, but must be a multiple of 4"),
    ("SpaceToDepth<blocksize=2>(image)", [], "axis 2 has size 3, but must be a multiple of 2"),
    ("SpaceToDepth<blocksize=0>(image)", [], "blocksize is 0"),
    ("Cast<to=-1>(x)", [], "-1 is not an element type"),
    ("Constant<value_int=1, value_float=1.0>()", [], "it has 2 attributes, but must have one"),
]

BAD_DATA = [
    ("Gather<axis=1>(x, a)", [[0, 3]], "index 3 (element 1 of indices) is out of range for axis 1"),
    ("Gather(x, a)", [LOWEST], f"index {LOWEST} "),
    ("Gather<axis=1>(empty, a)", [0], "which has size 0"),
    ("GatherElements(x, a)", [[[-3]]], "index -3 "),
    ("GatherND(x, a)", [[1, 3]], "out of range for axis 1, which has size 3"),
    ("ScatterElements(v, a, v)", [[0, 1, 2, 4]], "index 4 "),
    ('ScatterND<reduction="mean">(v, a, v)', [[[0], [1], [2], [4]]], "index 4 "),
    ("Div(a, b)", [[1, 2], [1, 0]], "integer division by zero: element 1 of B is 0"),
    ("Mod(a, b)", [1, 0], "integer division by zero"),
]


def named(operands):
    return {name: i64(value) for name, value in zip("abc", operands, strict=False)}


@pytest.mark.parametrize(("call", "operands", "message"), MISTAKES)
def test_mistake_is_refused_at_load(call, operands, message):
    with pytest.raises(lanner.InvalidGraph, match=re.escape(message)):
        support.session(model_of(f"y = {call}", FEEDS, **named(operands)))


@pytest.mark.parametrize(("call", "operands", "message"), MISTAKES)
def test_mistake_is_refused_once_sizes_are_known(call, operands, message):
    feeds = FEEDS | named(operands)
    with pytest.raises(lanner.Fail, match=re.escape(message)):
        support.session(model_of(f"y = {call}", feeds, symbolic=True)).run(None, feeds)


@pytest.mark.parametrize("provider", support.PROVIDERS)
@pytest.mark.parametrize(("call", "operands", "message"), BAD_DATA)
def test_bad_data_is_refused_by_the_run(call, operands, message, provider):
    session = support.session(model_of(f"y = {call}", FEEDS, **named(operands)), provider)
    with pytest.raises(lanner.InvalidArgument, match=re.escape(message)):
        session.run(None, FEEDS)


def test_dropout_drops_only_in_training_mode():
    x = np.linspace(1, 2, 10000, dtype=np.float32)
    graph = """(float[N] x, float ratio, bool training) => (float[N] y, bool[N] mask) {
        y, mask = Dropout<seed = 3>(x, ratio, training)
    }"""
    session = support.session(support.build(graph))
    feeds = {"x": x, "ratio": np.array(0.25, np.float32)}
    y, mask = session.run(None, feeds | {"training": np.array(True)})
    assert 0.73 < mask.mean() < 0.77
    support.assert_close(y, x * mask / np.float32(0.75))
    y, mask = session.run(None, feeds | {"training": np.array(False)})
    assert mask.all()
    support.assert_close(y, x, 0)
