"""TopK, NonMaxSuppression, NonZero, Unique, Compress and OneHot."""

import numpy as np
import pytest

import lanner
from tests import support
from tests.ops.oracle import agree
from tests.ops.tensors import DTYPES, NUMBERS, check, i64, model_of, results, sample

SPECIAL = np.float32([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1e-45, -1e-45, 1, -1])
WORDS = np.array(["b", "", "ab", "é", "b", "a", ""], object)


def check_top_k(x, k, axis=-1, largest=1):
    ranks = np.unique(x if x.dtype.kind in "iu" else x.astype(float), return_inverse=True)[1]
    ranks = ranks.reshape(x.shape)
    at = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(k), axis)
    body = f"y, at = TopK<axis={axis}, largest={largest}>(x, k)"
    check(body, {"x": x}, {"y": np.take_along_axis(x, at, axis), "at": at}, 24, k=i64([k]))


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_top_k_of_every_type(dtype):
    check_top_k(sample((2, 90), dtype), 50)
    check_top_k(sample((70, 3), dtype), 2, axis=0, largest=0)


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("k", [0, 1, 7, 300, 2999, 3001])
def test_top_k_of_long_lines(k, largest):
    noise = sample(3001)
    special = np.random.default_rng(0).choice(SPECIAL, 3001)
    lines = [noise, np.sort(noise), -np.sort(noise), noise.round(), noise * 0, special]
    check_top_k(np.stack([*lines, np.where(noise > 2.5, np.nan, noise)]), k, largest=largest)


def test_top_k_along_a_middle_axis_and_of_nothing():
    check_top_k(sample((3, 100, 5)).round(1), 9, axis=1)
    check_top_k(sample((0, 4)), 2)


def test_top_k_orders_nan_as_onnx_runtime_does():
    x = np.float32([1, np.nan, 3, np.inf, np.nan, 0])
    agree("y, at = TopK<k=4>(x)", {"x": x}, ("y", "at"), 9)


@pytest.mark.parametrize("provider", support.PROVIDERS)
def test_top_k_with_one_output_in_use(provider):
    x = np.float32([1, 3, 2])
    for name, expected in {"y": np.float32([3, 2]), "at": i64([1, 2])}.items():
        model = model_of("y, at = TopK(x, k)", {"x": x}, [name], k=i64([2]))
        support.assert_close(support.session(model, provider).run(None, {"x": x})[0], expected)


def scattered_boxes(images, count, groups, centered):
    generator = np.random.default_rng(count)
    shift = generator.integers(groups, size=(images, count, 1)) * 150 - 500
    centres = generator.uniform(0, 100, (images, count, 2)) + shift
    sizes = generator.uniform(-5, 40, (images, count, 2))
    halves = [centres, sizes] if centered else [centres - sizes / 2, centres + sizes / 2]
    return np.concatenate(halves, -1).astype(np.float32)


def suppression(limit, iou, score=-np.inf):
    return {"limit": i64([limit]), "iou": np.float32([iou]), "score": np.float32([score])}


@pytest.mark.parametrize("centered", [0, 1])
@pytest.mark.parametrize(
    ("count", "groups", "operands"),
    [
        (1, 1, suppression(5, 0.5)),
        (0, 1, suppression(5, 0.5)),
        (50, 1, suppression(0, 0.5)),
        (200, 1, suppression(9, 0.3, 0.5)),
        (200, 1, suppression(999, 1)),
        (700, 1, suppression(2**63 - 1, 0)),
        (900, 7, suppression(2**63 - 1, 0.2)),
        (900, 400, suppression(300, 0.1, -1)),
    ],
)
def test_suppression(count, groups, operands, centered):
    feeds = {
        "boxes": scattered_boxes(2, count, groups, centered),
        "scores": sample((2, 2, count)).round(1),
    }
    body = f"y = NonMaxSuppression<center_point_box={centered}>(boxes, scores, limit, iou, score)"
    agree(body, feeds, **operands)


def test_suppression_without_its_optional_inputs():
    feeds = {"boxes": scattered_boxes(1, 30, 1, False), "scores": sample((1, 1, 30))}
    agree("y = NonMaxSuppression(boxes, scores)", feeds, opset=10)
    agree("y = NonMaxSuppression(boxes, scores, limit)", feeds, limit=i64([20]))


def test_boxes_that_are_not_finite_overlap_nothing():
    boxes = np.tile(np.float32([0, 0, 1, 1]), (1, 400, 1))
    boxes[0, 1:5] = [[np.nan, 0, 1, 1], [0, 0, np.inf, 1], [-3e38, 0, 3e38, 1], [2e38, 0, 3e38, 1]]
    feeds = {"boxes": boxes, "scores": np.ones((1, 1, 400), np.float32)}
    body = "y = NonMaxSuppression(boxes, scores, limit, iou, score)"
    check(body, feeds, i64([[0, 0, box] for box in range(5)]), **suppression(999, 0.5))


@pytest.mark.parametrize("dtype", [*DTYPES, np.dtype("complex64")], ids=str)
def test_non_zero_of_every_type(dtype):
    x = np.where(sample((3, 1, 4, 5), bool), sample((3, 1, 4, 5), dtype, 1), np.zeros((), dtype))
    check("y = NonZero(x)", {"x": x}, i64(np.nonzero(x)))


@pytest.mark.parametrize(
    "x", [SPECIAL, WORDS, np.complex128([0, 1j, 1]), np.zeros((2, 3)), np.ones((2, 0, 3))]
)
def test_non_zero_of_odd_inputs(x):
    check("y = NonZero(x)", {"x": x}, i64(np.nonzero(x)))


@pytest.mark.parametrize("value", [0, 1])
def test_non_zero_of_a_scalar_has_no_rows(value):
    check("y = NonZero(x)", {"x": np.float32(value)}, np.zeros((0, value), np.int64))


UNIQUE_OUTPUTS = ("y", "first", "inverse", "counts")


def check_unique(x, axis=None):
    attributes = "" if axis is None else f", axis={axis}"
    y, first, inverse, counts = np.unique(x, True, True, True, axis)
    for is_sorted, order in enumerate([np.argsort(first), np.arange(len(first))]):
        inverted = np.argsort(order)[inverse.ravel()]
        expected = y.take(order, axis or 0), first[order], inverted, counts[order]
        body = f"y, first, inverse, counts = Unique<sorted={is_sorted}{attributes}>(x)"
        for values in results(body, {"x": x}, UNIQUE_OUTPUTS):
            for value, wanted in zip(values, expected, strict=True):
                np.testing.assert_array_equal(value, wanted, strict=True)


@pytest.mark.parametrize("dtype", ["int8", "uint64", "int64", "float16", "float64", "bool"])
def test_unique_elements(dtype):
    check_unique(np.random.default_rng(0).choice(sample(60, dtype), (10, 20)))


@pytest.mark.parametrize(
    "x", [SPECIAL, WORDS, np.complex64([1j, 1, 1j, 0]), np.zeros(0), np.array(3.0)]
)
def test_unique_of_odd_inputs(x):
    check_unique(x)


@pytest.mark.parametrize(("shape", "axis"), [((90, 3), 0), ((2, 70, 2), 1), ((4, 50), -1)])
def test_unique_slices(shape, axis):
    check_unique(sample(shape).round().astype(np.int32), axis)


def test_unique_slices_that_are_empty():
    expected = {"y": np.zeros((1, 0)), "counts": i64([3])}
    check("y, , , counts = Unique<axis=0>(x)", {"x": np.zeros((3, 0))}, expected)


@pytest.mark.parametrize("attributes", ["", "<axis=0>", "<axis=-2>"])
@pytest.mark.parametrize("length", [0, 2, 4, 99])
def test_compress(attributes, length):
    feeds = {"x": sample((3, 4, 2)), "keep": sample(length, bool, 3)}
    agree(f"y = Compress{attributes}(x, keep)", feeds)


def test_compress_strings_and_nothing():
    keep = np.array([True, False, True])
    for (y,) in results("y = Compress(x, keep)", {"x": WORDS}, keep=keep):
        assert y.tolist() == ["b", "ab"]
    check("y = Compress(x, keep)", {"x": sample((2, 0))}, sample(0), keep=keep)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_one_hot(axis, dtype):
    x = np.array([[0, 3, 4], [-1, -4, -5]], dtype)
    operands = {"depth": np.array(4, dtype), "values": np.float32([-1, 2])}
    agree(f"y = OneHot<axis={axis}>(x, depth, values)", {"x": x}, **operands)


def test_one_hot_of_strings_at_a_vast_index():
    x, operands = np.uint64([1, 2**64 - 1]), {"depth": np.float16([2.5]), "values": WORDS[:2]}
    for (y,) in results("y = OneHot(x, depth, values)", {"x": x}, **operands):
        assert y.tolist() == [["b", ""], ["b", "b"]]


@pytest.mark.parametrize(
    ("body", "operands", "message"),
    [
        ("y, at = TopK(x, k)", {"k": i64([5])}, "K is 5, but axis 2 has only 4"),
        ("y, at = TopK(x, k)", {"k": i64([-1])}, "K is -1, but must not be negative"),
        ("y, at = TopK(x, k)", {"k": i64([1, 1])}, "must be a scalar"),
        ("y = NonMaxSuppression(x, x)", {}, r"must be \[batch, boxes, 4\]"),
        (
            "y = NonMaxSuppression(x, scores, limit, iou, score)",
            {"scores": sample((1, 1, 3))} | suppression(1, 1.5),
            "iou_threshold is 1.5",
        ),
        ("y = Unique<axis=3>(x)", {}, "axis 3 is out of range"),
        ("y = Compress(x, keep)", {"keep": np.ones((1, 1), bool)}, "condition has the shape"),
        ("y = OneHot(x, depth, x)", {"depth": i64(2)}, "an off value and an on value"),
        ("y = OneHot(x, depth, v)", {"depth": i64(-2), "v": i64([0, 1])}, "depth is -2"),
    ],
)
def test_refusal(body, operands, message):
    feeds = {"x": sample((1, 3, 4))} | operands
    with pytest.raises((lanner.InvalidGraph, lanner.InvalidArgument), match=message):
        support.session(model_of(body, feeds)).run(None, feeds)
