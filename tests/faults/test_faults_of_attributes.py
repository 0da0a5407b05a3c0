"""Attributes of operators that are easily misread."""

import math
from fractions import Fraction

import numpy as np

from tests import support
from tests.faults.formulas import Sampler, conv2d, f32, pad2d, sigmoid, softmax, windows
from tests.ops.tensors import i64


def test_resize_nearest_ties(check):
    """Nearest Resize breaks a tie between two pixels against its nearest_mode."""
    model = support.build(
        """
        (float[1,1,1,W] x, int64[4] sizes) => (float[1,1,1,V] down, float[1,1,1,V] up) {
            down = Resize<nearest_mode="round_prefer_floor">(x, "", "", sizes)
            up = Resize<nearest_mode="round_prefer_ceil">(x, "", "", sizes)
        }
        """
    )
    half = Fraction(1, 2)
    runs = []
    for old, new in [(8, 4), (10, 3), (20, 6)]:  # Only the first ratio is exact in binary.
        sources = [(index + half) * Fraction(old, new) - half for index in range(new)]
        down = f32([[[[math.ceil(source - half) for source in sources]]]])
        up = f32([[[[math.floor(source + half) for source in sources]]]])
        runs.append(({"x": f32([[[range(old)]]]), "sizes": i64([1, 1, 1, new])}, [down, up]))
    check(model, runs)


def test_resize_linear_channels_last(check):
    """Linear Resize refuses an NHWC image or confuses its coordinate modes."""
    x = Sampler().normal(1, 3, 4, 2)
    model = support.build(
        """
        (float[1,3,4,2] x) => (float[1,5,7,2] corners, float[1,1,7,2] one_row) {
            corners = Resize<
                mode="linear", coordinate_transformation_mode="align_corners"
            >(x, "", "", corners_size)
            one_row = Resize<
                mode="linear", coordinate_transformation_mode="pytorch_half_pixel"
            >(x, "", "", one_row_size)
        }
        """,
        corners_size=i64([1, 5, 7, 2]),
        one_row_size=i64([1, 1, 7, 2]),
    )

    def sample(rows, cols):
        tall = np.apply_along_axis(lambda line: np.interp(rows, np.arange(3), line), 1, x)
        return f32(np.apply_along_axis(lambda line: np.interp(cols, np.arange(4), line), 2, tall))

    corners = sample(np.linspace(0, 2, 5), np.linspace(0, 3, 7))
    one_row = sample(np.zeros(1), (np.arange(7) + 0.5) * 4 / 7 - 0.5)
    check(model, [({"x": x}, [corners, one_row])])


def test_average_pool_ceil_mode_overhang(check):
    """With ceil_mode and count_include_pad, cells beyond the padding are counted in the mean."""
    x = Sampler().positive(1, 2, 6, 6)
    model = support.build(
        """
        (float[1,2,6,6] x) => (float[1,2,4,4] y) {
            y = AveragePool<
                kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1, count_include_pad=1
            >(x)
        }
        """,
        opset=17,
    )
    overhung = pad2d(pad2d(x, 1, 1), 0, 1, np.nan)
    check(model, [({"x": x}, [np.nanmean(windows(overhung, 3, stride=2), axis=(4, 5))])])


def test_average_pool_auto_pad_counted(check):
    """Automatic padding lands on the wrong side, or count_include_pad skips its far end."""
    x = Sampler().positive(1, 2, 5, 5)
    model = support.build(
        """
        (float[1,2,5,5] x) => (float[1,2,5,5] upper, float[1,2,5,5] lower) {
            upper = AveragePool<kernel_shape=[4,4], auto_pad="SAME_UPPER", count_include_pad=1>(x)
            lower = AveragePool<kernel_shape=[4,4], auto_pad="SAME_LOWER", count_include_pad=1>(x)
        }
        """,
        opset=19,
    )
    upper = windows(pad2d(x, 1, 2), 4).mean(axis=(4, 5))
    lower = windows(pad2d(x, 2, 1), 4).mean(axis=(4, 5))
    check(model, [({"x": x}, [upper, lower])])


def test_dilated_conv_with_auto_pad(check):
    """Automatic padding of a dilated Conv is refused, or sized for the undilated kernel."""
    rng = Sampler()
    x, w = rng.normal(1, 2, 6, 6), rng.normal(3, 2, 2, 2)
    model = support.build(
        """
        (float[1,2,6,6] x) => (float[1,3,6,6] upper, float[1,3,6,6] lower) {
            upper = Conv<auto_pad="SAME_UPPER", dilations=[3,3]>(x, w)
            lower = Conv<auto_pad="SAME_LOWER", dilations=[3,3]>(x, w)
        }
        """,
        w=w,
    )
    upper, lower = conv2d(pad2d(x, 1, 2), w, dilation=3), conv2d(pad2d(x, 2, 1), w, dilation=3)
    check(model, [({"x": x}, [upper, lower])])


def test_softmax_before_opset_13(check):
    """Old Softmax is run on one axis instead of on all axes from `axis` (default 1) onwards."""
    x = Sampler().normal(2, 3, 2, 4)
    model = support.build(
        """
        (float[2,3,2,4] x) => (float[2,3,2,4] default, float[2,3,2,4] logarithm) {
            default = Softmax(x)
            logarithm = LogSoftmax<axis=2>(x)
        }
        """,
        opset=11,
    )
    check(model, [({"x": x}, [softmax(x, (1, 2, 3)), np.log(softmax(x, (2, 3)))])])


def test_slice_with_extreme_bounds(check):
    """Slice overflows on int64 sentinels, or is off by one when it steps backwards."""
    x = Sampler().normal(2, 7)
    lowest, highest = np.iinfo(np.int64).min, np.iinfo(np.int64).max
    model = support.build(
        """
        (float[2,7] x, int64[1] start, int64[1] end, int64[1] step) => (float[2,N] y) {
            y = Slice(x, start, end, axes, step)
        }
        """,
        axes=i64([-1]),
    )
    bounds = [
        (-1, lowest, -1),
        (-1, lowest + 1, -2),
        (highest, lowest, -3),
        (5, 0, -2),
        (1, 4, -1),
        (lowest, highest, 2),
        (2, 2**32 + 3, 1),
    ]
    runs = []
    for start, end, step in bounds:
        feeds = {"x": x, "start": i64([start]), "end": i64([end]), "step": i64([step])}
        runs.append((feeds, [x[:, start:end:step]]))
    check(model, runs)


def test_bidirectional_lstm_with_sequence_lens(check):
    """LSTM runs over the padding of short sequences, or starts its reverse pass there."""
    rng = Sampler()
    steps, batch, hidden = 5, 3, 2
    x, b = rng.normal(steps, batch, 3), rng.normal(2, 8 * hidden)
    w, r = rng.normal(2, 4 * hidden, 3), rng.normal(2, 4 * hidden, hidden)
    # The specification leaves Y open past a sequence's end, so the model masks those steps.
    model = support.build(
        """
        (float[5,3,3] x, int32[3] lengths, bool[5,1,3,1] in_sequence)
            => (float[5,2,3,2] y, float[2,3,2] y_h, float[2,3,2] y_c) {
            unmasked, y_h, y_c = LSTM<direction="bidirectional", hidden_size=2>(x, w, r, b, lengths)
            y = Where(in_sequence, unmasked, zero)
        }
        """,
        w=w,
        r=r,
        b=b,
        zero=f32(0),
    )
    runs = []
    for lengths in np.array([[5, 1, 3], [2, 4, 3]], np.int32):
        y = np.zeros((steps, 2, batch, hidden))
        y_h, y_c = np.zeros((2, batch, hidden)), np.zeros((2, batch, hidden))
        for direction, item in np.ndindex(2, batch):
            h, c = np.zeros(hidden), np.zeros(hidden)
            bias = b[direction].reshape(2, -1).sum(axis=0)
            times = range(lengths[item])
            for time in reversed(times) if direction else times:
                i, o, f, g = np.split(w[direction] @ x[time, item] + r[direction] @ h + bias, 4)
                c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
                h = sigmoid(o) * np.tanh(c)
                y[time, direction, item] = h
            y_h[direction, item], y_c[direction, item] = h, c
        in_sequence = (np.arange(steps)[:, None] < lengths).reshape(steps, 1, batch, 1)
        feeds = {"x": x, "lengths": lengths, "in_sequence": in_sequence}
        runs.append((feeds, [f32(y), f32(y_h), f32(y_c)]))
    check(model, runs)
