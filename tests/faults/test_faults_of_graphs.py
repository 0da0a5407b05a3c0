"""Subgraphs, repeated runs, and files that break a rule of ONNX but whose meaning is clear."""

import numpy as np

from tests import support
from tests.faults.formulas import Sampler, conv2d, pad2d, softmax
from tests.ops.tensors import i64


def test_if_reads_outer_scope(check):
    """Outer values that only a nested branch reads are optimised away or freed too early."""
    rng = Sampler()
    x, offset = rng.normal(2, 3), rng.normal(3)
    # The Cast is from float32 to float32, so an optimiser will want to remove it.
    model = support.build(
        """
        (float[2,3] x, bool outer, bool inner) => (float[2,3] y) {
            same = Cast<to=1>(x)
            negated = Neg(x)
            active = Relu(negated)
            chosen = If(outer) <
                then_branch = nested () => (float[2,3] result) {
                    result = If(inner) <
                        then_branch = add () => (float[2,3] value) { value = Add(same, offset) },
                        else_branch = mul () => (float[2,3] value) { value = Mul(negated, offset) }
                    >
                },
                else_branch = plain () => (float[2,3] result) { result = Identity(negated) }
            >
            y = Add(chosen, active)
        }
        """,
        offset=offset,
    )
    choices = [(True, True, x + offset), (False, True, -x), (True, False, -x * offset)]
    runs = [
        ({"x": x, "outer": np.array(outer), "inner": np.array(inner)}, [y + np.maximum(-x, 0)])
        for outer, inner, y in choices
    ]
    check(model, runs)


def test_shapes_change_between_runs(check):
    """Shapes, or values computed from them, are kept from an earlier run."""
    rng = Sampler()
    w = rng.normal(2, 2, 3, 3)
    # The output renames its dimensions, as exporters often do.
    model = support.build(
        """
        (float[N,2,H,W] x) => (float[out0,2,out2,out3] y) {
            shape = Shape(x)
            padded = Conv<pads=[1,1,1,1]>(x, w)
            flat = Reshape(padded, flat_shape)
            weights = Softmax(flat)
            y = Reshape(weights, shape)
        }
        """,
        w=w,
        flat_shape=i64([0, 0, -1]),
    )
    sizes = [(1, 4, 6), (1, 6, 4), (2, 3, 4), (3, 9, 7), (1, 1, 1), (1, 4, 6)]
    images = [rng.normal(batch, 2, height, width) for batch, height, width in sizes]
    check(model, [({"x": x}, [softmax(conv2d(pad2d(x, 1, 1), w), (2, 3))]) for x in images])


def test_unsorted_nodes(check):
    """Nodes are run in file order although a consumer is listed before its producer."""
    x = Sampler().normal(2, 3)
    model = support.build(
        """
        (float[2,3] x) => (float[2,3] y) {
            y = Sub(scaled, active)
            scaled = Mul(active, three)
            active = Relu(x)
            three = Constant<value_float=3.0>()
        }
        """
    )
    check(model, [({"x": x}, [2 * np.maximum(x, 0)])])


def test_stale_value_info(check):
    """A value_info left over from a fixed batch size is trusted over the real shape."""
    rng = Sampler()
    model = support.build(
        """
        (float[N,4] x) => (float[N,4] y, int64[2] shape) <float[1,4] active> {
            active = Relu(x)
            shape = Shape(active)
            y = Neg(active)
        }
        """
    )
    batches = [rng.normal(1, 4), rng.normal(3, 4)]
    check(model, [({"x": x}, [-np.maximum(x, 0), i64(x.shape)]) for x in batches])


def test_one_dim_param_for_two_sizes(check):
    """Two dimensions with the same name are assumed equal, and share a buffer or a shape."""
    rng = Sampler()
    model = support.build(
        """
        (float[length,2] a, float[length,2] b) => (float[length,2] y) {
            a_active = Relu(a)
            a_total = ReduceSum(a_active, axes)
            b_shifted = Add(b, a_total)
            b_active = Abs(b_shifted)
            y = Concat<axis=0>(a, b_active)
        }
        """,
        axes=i64([0]),
    )
    runs = []
    for a_length, b_length in [(3, 3), (2, 9), (9, 2)]:
        a, b = rng.normal(a_length, 2), rng.normal(b_length, 2)
        y = np.concatenate([a, np.abs(b + np.maximum(a, 0).sum(axis=0))])
        runs.append(({"a": a, "b": b}, [y]))
    check(model, runs)
