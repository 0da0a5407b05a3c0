"""Holds the device's kernels that move elements to the reference, on seeded random geometries."""

import ml_dtypes
import numpy as np
import pytest

import lanner
from tests import support

DTYPES = (np.uint8, ml_dtypes.bfloat16, np.float32, np.int64, np.complex128)
SIZES = (1, 1, 2, 3, 4, 5, 8, 16, 33)


class Draft:
    """A graph of random inputs, and their values."""

    def __init__(self, seed):
        self.random, self.graph, self.feeds = np.random.default_rng(seed), lanner.Graph(), {}
        self.op, self.dtype = self.graph.op, self.pick(*DTYPES)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def shape(self, least_rank=1):
        while True:
            shape = [self.pick(*SIZES) for _ in range(self.random.integers(least_rank, 6))]
            if np.prod(shape) < 5000:
                return shape

    def axis(self, shape):
        return int(self.random.integers(len(shape)))

    def feed(self, array):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = array = np.asarray(array)
        return self.graph.input(name, array.dtype, array.shape)

    def data(self, shape):
        real, imaginary = self.random.integers(200, size=(2, *shape))
        whole = real + 1j * imaginary if self.dtype == np.complex128 else real
        return self.feed(np.asarray(whole).astype(self.dtype))

    def indices(self, sizes, shape):
        sizes = np.int64(sizes)
        return self.feed(self.random.integers(-sizes, sizes, shape, self.pick(np.int32, np.int64)))

    def view(self, shape):
        """Return a tensor of this shape that is cut and turned out of a larger one."""
        order = self.random.permutation(len(shape)) if self.pick(0, 1) else np.arange(len(shape))
        steps = np.int64([self.pick(1, 1, 1, 1, 2, -1) for _ in shape])
        margins = np.int64([self.pick(0, 0, 1, 4) for _ in shape])
        whole = np.int64(shape) * abs(steps) + margins
        x = self.op("Transpose", self.data(whole[np.argsort(order)]), perm=order.tolist())
        starts = np.where(steps > 0, margins, np.int64(shape) - 1)
        ends = np.where(steps > 0, whole, -whole - 1)
        return self.op("Slice", x, starts, ends, np.arange(len(shape)), steps)


def copy(draft):
    shape = draft.shape()
    return draft.op("Expand", draft.view([draft.pick(1, size, size) for size in shape]), shape)


def concat(draft):
    shape = draft.shape()
    axis = draft.axis(shape)
    lengths = [draft.pick(*SIZES[:-1]) for _ in range(draft.pick(2, 3, 11))]
    parts = [[*shape[:axis], length, *shape[axis + 1 :]] for length in lengths]
    return draft.op("Concat", *(draft.pick(draft.data, draft.view)(p) for p in parts), axis=axis)


def gather(draft):
    shape = draft.shape()
    axis = draft.axis(shape)
    indices = draft.indices(shape[axis], draft.pick((), (7,), (2, 3)))
    return draft.op("Gather", draft.data(shape), indices, axis=axis)


def elements(draft):
    shape = draft.shape()
    axis, part = draft.axis(shape), draft.random.integers(1, np.add(shape, 1)).tolist()
    x, indices = draft.data(shape), draft.indices(shape[axis], part)
    if draft.pick(0, 1):
        return draft.op("GatherElements", x, indices, axis=axis)
    return draft.op("ScatterElements", x, indices, draft.data(part), axis=axis)


def slices(draft):
    shape = draft.shape()
    last = draft.axis(shape) + 1
    if draft.pick(0, 1):
        batch = draft.axis(shape[:last])
        indices = draft.indices(shape[batch:last], (*shape[:batch], 3, last - batch))
        return draft.op("GatherND", draft.data(shape), indices, batch_dims=batch)
    indices = draft.indices(shape[:last], (2, 3, last))
    return draft.op("ScatterND", draft.data(shape), indices, draft.data([2, 3, *shape[last:]]))


def pad(draft):
    shape = draft.shape()
    pads = [draft.pick(0, 0, 0, 1, 4, -((size - 1) // 2)) for size in shape * 2]
    mode = draft.pick("constant", "reflect", "edge", "wrap")
    return draft.op("Pad", draft.data(shape), pads, draft.pick(None, draft.data([])), mode=mode)


def tile(draft):
    shape = draft.shape()
    return draft.op("Tile", draft.data(shape), [draft.pick(1, 1, 2, 3) for _ in shape])


def resize(draft):
    shape, mode = draft.shape(), draft.pick("nearest", "linear", "cubic")
    how = draft.pick(
        *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"),
        *("align_corners", "asymmetric", "tf_crop_and_resize"),
    )
    if mode != "nearest" or how == "tf_crop_and_resize":
        draft.dtype = np.float32
    sizes = np.int64([draft.pick(size, size, 1, 3, 10, 2 * size) for size in shape])
    ends = [[draft.pick(end, end, end - 0.3, end + 0.2) for _ in shape] for end in (0.0, 1.0)]
    return draft.op(
        "Resize",
        draft.data(shape),
        np.float32(ends).ravel(),
        *draft.pick((None, sizes), (np.float32(sizes / shape * draft.pick(1.01, 1.3)),)),
        mode=mode,
        coordinate_transformation_mode=how,
        nearest_mode=draft.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        antialias=int(mode != "nearest" and draft.pick(0, 1)),
        exclude_outside=draft.pick(0, 1),
        extrapolation_value=7.0,
    )


@pytest.mark.parametrize("make", [copy, concat, gather, elements, slices, pad, tile, resize])
def test_random_geometries(make):
    for seed in range(150):
        draft = Draft(seed)
        draft.graph.output(make(draft), "y")
        device = support.session(draft.graph, support.DEVICE_PROVIDER, fallback=False)
        reference = support.session(draft.graph, "ReferenceExecutionProvider")
        (actual,), (expected,) = device.run(None, draft.feeds), reference.run(None, draft.feeds)
        if make is resize and draft.dtype == np.float32:
            support.assert_close(actual, expected)
        else:
            np.testing.assert_array_equal(actual, expected, str(draft.graph), strict=True)
