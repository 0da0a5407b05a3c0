"""Operators that sample images at places that are data, or put patches back into them."""

import itertools

import numpy as np
import pytest

import lanner
from tests import support
from tests.ops.oracle import agree, expected_of
from tests.ops.tensors import FLOATS, check, i64, model_of, precision, results, sample

IMAGES = sample((2, 5, 6, 7))
PADDINGS = ["zeros", "border", "reflection"]


def grid_sample(mode="linear", padding="zeros", align=0):
    return f'y = GridSample<mode="{mode}", padding_mode="{padding}", align_corners={align}>(x, g)'


@pytest.mark.parametrize("align", [0, 1])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
def test_grid_sample(mode, padding, align):
    grid = sample((2, 23, 25, 2), seed=1) * 2
    grid[0, 0, :3, 0] = np.nan, np.inf, -np.inf
    agree(grid_sample(mode, padding, align), {"x": IMAGES, "g": grid}, tolerance=1e-5)
    if mode != "cubic":
        feeds = {"x": sample((1, 2, 3, 4, 5)), "g": sample((1, 2, 3, 9, 3), seed=1)}
        agree(grid_sample(mode, padding, align), feeds, tolerance=1e-5)


@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("sizes", [(5,), (2, 1, 3), (2, 3, 1, 2)])
def test_a_grid_of_the_pixels_gives_them_back(sizes, mode):
    x = sample((1, 2, *sizes))
    places = np.meshgrid(*(np.linspace(-1, 1, size) for size in sizes), indexing="ij")
    grid = np.stack(places[::-1], -1)[None]
    check(grid_sample(mode, "reflection", 1), {"x": x, "g": grid}, x, tolerance=1e-6)


@pytest.mark.parametrize(
    ("padding", "expected"), [("zeros", [0, 0]), ("border", [4, 1]), ("reflection", [1, 1])]
)
def test_points_far_outside(padding, expected):
    feeds = {"x": np.float32([[[1, 2, 3, 4]]]), "g": np.float32([[[2**100], [-(2**100)]]])}
    check(grid_sample("linear", padding), feeds, np.float32([[expected]]))


def test_padding_with_zeros_reads_no_pixel():
    feeds = {"x": np.float32([[[np.nan, 1, 2, 4]]]), "g": np.float32([[[-3], [1]]])}
    check(grid_sample(), feeds, np.float32([[[0, 2]]]))
    check(grid_sample(padding="border"), feeds | {"x": sample((1, 1, 0))}, np.float32([[[0, 0]]]))


def test_grid_sample_of_other_types():
    grid = np.float16([[[0], [0.5], [5]]])
    feeds = {"x": np.complex64([[[1j, 2]]]), "g": grid}
    for (y,) in results(grid_sample(), feeds):
        assert y.tolist() == [[[1 + 0.5j, 2, 0]]]
    for (y,) in results(grid_sample("nearest"), feeds | {"x": np.array([[["a", "b"]]], object)}):
        assert y.tolist() == [[["a", "b", ""]]]
    check(
        grid_sample("nearest"), feeds | {"x": i64([[[2**62 + 1, 3]]])}, i64([[[2**62 + 1, 3, 0]]])
    )


def test_the_older_names_of_the_modes():
    feeds = {"x": IMAGES, "g": sample((2, 3, 3, 2))}
    for mode in ("bilinear", "bicubic"):
        agree(grid_sample(mode), feeds, opset=16, tolerance=1e-5)


@pytest.mark.parametrize("align", [0, 1])
@pytest.mark.parametrize("size", [[2, 9, 1, 5], [3, 1, 2, 3, 4]])
def test_affine_grid(size, align):
    theta = sample((size[0], len(size) - 2, len(size) - 1))
    body = f"y = AffineGrid<align_corners={align}>(theta, size)"
    agree(body, {"theta": theta}, tolerance=1e-6, size=i64(size))


def regions(count):
    generator = np.random.default_rng(count)
    starts = generator.uniform(-6, 12, (count, 2))
    ends = starts + generator.uniform(-3, 20, (count, 2))
    return np.hstack([starts, ends]).astype(np.float32), generator.integers(2, size=count)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("ratio", [0, 1, 3])
@pytest.mark.parametrize("opset", [10, 16])
def test_roi_align(mode, ratio, opset):
    rois, images = regions(40)
    attributes = f'mode="{mode}", sampling_ratio={ratio}, output_height=2, output_width=3'
    body = f"y = RoiAlign<{attributes}, spatial_scale=0.6>(x, rois, images)"
    agree(body, {"x": IMAGES, "rois": rois, "images": images}, opset=opset, tolerance=1e-5)


@pytest.mark.parametrize("ratio", [0, 2])
def test_regions_that_are_vast_or_not_finite(ratio):
    rois = np.float32([[0, 0, 1e30, 1e30], [np.nan, 0, 1, 1], [-np.inf, 0, np.inf, 2]])
    feeds = {"x": IMAGES, "rois": rois, "images": i64([0, 1, 0])}
    body = f"y = RoiAlign<sampling_ratio={ratio}>(x, rois, images)"
    check(body, feeds, np.zeros((3, 5, 1, 1), np.float32))


def test_max_roi_pool():
    rois, images = regions(40)
    feeds = {"x": IMAGES, "rois": np.hstack([images[:, None], rois]).astype(np.float32)}
    agree("y = MaxRoiPool<pooled_shape=[3, 2], spatial_scale=0.6>(x, rois)", feeds)
    feeds["rois"] = np.float32([[0, np.nan, 0, 1, 1], [1, 1e30, 0, np.inf, 1]])
    check("y = MaxRoiPool<pooled_shape=[1, 1]>(x, rois)", feeds, np.zeros((2, 5, 1, 1), np.float32))


def deformed(offset_groups=1):
    return {
        "x": sample((2, 6, 5, 8)),
        "w": sample((4, 3, 2, 3), seed=1),
        "offset": sample((2, 12 * offset_groups, 4, 5), seed=2) * 2,
        "b": sample(4, seed=3),
        "mask": sample((2, 6 * offset_groups, 4, 5), seed=4),
    }


WINDOW = "group=2, strides=[1, 2], dilations=[2, 1], pads=[1, 2, 0, 1]"


@pytest.mark.parametrize("groups", [1, 3])
@pytest.mark.parametrize("optional", ["", ", b", ", , mask", ", b, mask"])
def test_deform_conv(groups, optional):
    constants = deformed(groups)
    feeds = {name: constants.pop(name) for name in ("x", "offset", "mask")}
    body = f"y = DeformConv<{WINDOW}, offset_group={groups}>(x, w, offset{optional})"
    agree(body, feeds, opset=22, tolerance=1e-5, **constants)


@pytest.mark.parametrize("axes", [1, 3])
def test_deform_conv_without_offsets_is_conv(axes):
    feeds = {"x": sample((1, 2, *[4] * axes)), "w": sample((3, 2, *[2] * axes), seed=1)}
    expected = expected_of("y = Conv(x, w)", feeds)
    offset = np.zeros((1, axes * 2**axes, *[3] * axes), np.float32)
    check("y = DeformConv(x, w, offset)", feeds, expected, tolerance=1e-5, offset=offset)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_every_float_type(dtype):
    rois, images = np.float32([[0.5, 1, 4, 5.25], [-2, 3, 3, 9]]), i64([1, 0])
    for body, given in [
        (f"y = DeformConv<{WINDOW}>(x, w, offset, b, mask)", deformed()),
        ("y = RoiAlign<output_width=2>(x, rois, images)", {"x": IMAGES, "rois": rois}),
        (grid_sample("cubic"), {"x": IMAGES, "g": sample((2, 3, 3, 2))}),
    ]:
        feeds = {name: array.astype(dtype) for name, array in given.items()}
        widened = {name: array.astype(np.float32) for name, array in feeds.items()}
        expected = expected_of(body, widened, images=images)["y"].astype(dtype)
        check(body, feeds, expected, 22, max(precision(dtype), 1e-5), images=images)


@pytest.mark.parametrize(
    ("attributes", "image", "block", "blocks"),
    [
        ("<strides=[2, 1], dilations=[1, 2], pads=[1, 0, 2, 1]>", [5, 6], [3, 2], 15),
        ("<strides=[3]>", [9], [2], 3),
        ("<strides=[1, 3], pads=[0, 4, 0, 2]>", [2, 4], [2, 2], 3),
        ("", [3, 4, 2], [2, 2, 1], 12),
    ],
)
def test_col2im(attributes, image, block, blocks):
    x = (sample((2, 3 * np.prod(block), blocks)) * 9).round()
    body = f"y = Col2Im{attributes}(x, image, block)"
    sizes = {"image": i64(image), "block": i64(block)}
    expected = expected_of(body, {"x": x}, **sizes)["y"]
    for dtype in (np.float32, np.int16):
        check(body, {"x": x.astype(dtype)}, expected.astype(dtype), **sizes)
    for (y,) in results(body, {"x": x * (1 + 2j)}, **sizes):
        np.testing.assert_array_equal(y, expected * (1 + 2j))


@pytest.mark.parametrize("shape", ["", ", shape"])
def test_max_unpool(shape):
    window = "<kernel_shape=[2, 3], strides=[2, 2], pads=[1, 0, 1, 0]>"
    body = f"p, at = MaxPool{window}(x)  y = MaxUnpool{window}(p, at{shape})"
    agree(body, {"x": IMAGES}, shape=i64(IMAGES.shape))


@pytest.mark.parametrize(
    ("body", "feeds"),
    [
        (grid_sample(), {"x": IMAGES, "g": sample((2, 3, 3, 2))}),
        (f"y = DeformConv<{WINDOW}>(x, w, offset, b, mask)", deformed()),
        ("y = AffineGrid(x, size)", {"x": sample((1, 2, 3)), "size": i64([1, 1, 2, 2])}),
        ("y = Col2Im(x, a, b)", {"x": sample((1, 4, 4)), "a": i64([3, 3]), "b": i64([2, 2])}),
        ("y = RoiAlign(x, r, at)", {"x": IMAGES, "r": regions(1)[0], "at": i64([1])}),
        (
            "y = MaxUnpool<kernel_shape=[2]>(x, at, size)",
            {"x": sample((1, 1, 2)), "at": i64([[[0, 2]]]), "size": i64([1, 1, 3])},
        ),
        ("y = CenterCropPad<axes=[-1]>(x, size)", {"x": IMAGES, "size": i64([4])}),
        ("y = Compress<axis=-1>(x, keep)", {"x": IMAGES, "keep": sample(7, bool)}),
        ("y = Unique<axis=-1>(x)", {"x": IMAGES}),
        ("y, at = TopK(x, k)", {"x": IMAGES, "k": i64([2])}),
    ],
    ids=lambda value: "" if isinstance(value, dict) else None,
)
def test_unknown_ranks(body, feeds):
    expected = expected_of(body, feeds)["y"]
    for unknown in itertools.chain(([name] for name in feeds), [feeds]):
        model = model_of(body, feeds, opset=22)
        for port in model.graph.input:
            if port.name in unknown:
                port.type.tensor_type.ClearField("shape")
        support.assert_close(support.session(model).run(None, feeds)[0], expected)


def test_threads_do_not_change_the_result():
    rois, images = regions(300)
    feeds = {"x": IMAGES, "g": sample((2, 70, 71, 2)), "rois": rois, "images": images}
    body = f"{grid_sample()}  z = RoiAlign<output_width=7>(x, rois, images)"
    model = model_of(body, feeds, ["y", "z"])
    one, several = (support.session(model, threads=n).run(None, feeds) for n in (1, 3))
    for a, b in zip(one, several, strict=True):
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("provider", support.PROVIDERS)
@pytest.mark.parametrize(
    ("body", "operands", "message"),
    [
        (grid_sample(), {"g": sample((2, 3, 3, 3))}, r"\[batch, r sizes, r\]"),
        ("y = AffineGrid(x, s)", {"s": i64([2, 1, 3, 3])}, r"must be \[., 2, 3\]"),
        ("y = RoiAlign(x, r, at)", {"r": sample((1, 4)), "at": i64([2])}, "is of image 2"),
        ("y = RoiAlign(x, r, at)", {"r": sample((1, 4)), "at": i64([0, 0])}, "for each region"),
        (
            "y = MaxRoiPool<pooled_shape=[1, 1]>(x, r)",
            {"r": np.float32([[np.nan, 0, 0, 1, 1]])},
            "is of image nan",
        ),
        ("y = MaxRoiPool<pooled_shape=[0, 1]>(x, r)", {"r": sample((1, 5))}, "0 by 1 bins"),
        ("y = DeformConv<group=2>(x, w, offset)", deformed(), "offset has the shape"),
        (f"y = DeformConv<{WINDOW}, offset_group=4>(x, w, offset)", deformed(), "must divide"),
        (
            "y = Col2Im(x, a, b)",
            {"x": sample((1, 4, 5)), "a": i64([3, 3]), "b": i64([2, 2])},
            r"must be \[batch, channels \* 4, 4\]",
        ),
        (
            "y = MaxUnpool<kernel_shape=[2]>(x, at)",
            {"x": sample((1, 1, 2)), "at": i64([[[0, 3]]])},
            "index 3 .* an output of 3 elements",
        ),
    ],
    ids=lambda value: "" if isinstance(value, dict) else None,
)
def test_refusal(body, operands, message, provider):
    feeds = {"x": IMAGES} | operands
    with pytest.raises((lanner.InvalidGraph, lanner.InvalidArgument), match=message):
        support.session(model_of(body, feeds), provider).run(None, feeds)
