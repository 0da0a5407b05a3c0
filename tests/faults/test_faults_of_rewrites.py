"""Graph rewrites that must not change results."""

import math

import numpy as np

from tests import support
from tests.faults.formulas import Sampler, batch_norm, conv2d, f32, pad2d, sigmoid, softmax, windows
from tests.ops.tensors import i64


def test_fused_intermediate_is_output(check):
    """Fusion drops an intermediate value that is also a graph output."""
    rng = Sampler()
    x, w, b = rng.normal(3, 4), rng.normal(4, 5), rng.normal(5)
    model = support.build(
        """
        (float[3,4] x) => (float[3,5] y, float[3,5] gate, float[3,5] product) {
            product = MatMul(x, w)
            linear = Add(product, b)
            scaled = Mul(linear, slope)
            gate = Sigmoid(scaled)
            y = Mul(linear, gate)
        }
        """,
        w=w,
        b=b,
        slope=f32(1.702),
    )
    linear = x @ w + b
    gate = f32(sigmoid(1.702 * linear))
    check(model, [({"x": x}, [linear * gate, gate, x @ w])])


def test_fused_intermediate_has_two_consumers(check):
    """Conv, Add and Relu are fused although a second node reads the value before the Relu."""
    rng = Sampler()
    x, w1, w2 = rng.normal(1, 8, 3, 3), rng.normal(8, 8, 1, 1), rng.normal(8, 8, 1, 1)
    model = support.build(
        """
        (float[1,8,3,3] x) => (float[1,8,3,3] y) {
            left = Conv(x, w1)
            right = Conv(x, w2)
            total = Add(left, right)
            active = Relu(total)
            negative_part = Sub(total, active)
            y = Add(negative_part, left)
        }
        """,
        w1=w1,
        w2=w2,
    )
    left, right = conv2d(x, w1), conv2d(x, w2)
    check(model, [({"x": x}, [np.minimum(left + right, 0) + left])])


def test_zero_pad_before_max_pool(check):
    """A zero Pad is folded into MaxPool, whose own padding never wins the maximum."""
    x = -Sampler().positive(1, 2, 5, 5)
    model = support.build(
        """
        (float[1,2,5,5] x) => (float[1,2,3,3] y) {
            padded = Pad(x, pads)
            y = MaxPool<kernel_shape=[3,3], strides=[2,2]>(padded)
        }
        """,
        opset=17,
        pads=i64([0, 0, 1, 1, 0, 0, 1, 1]),
    )
    check(model, [({"x": x}, [windows(pad2d(x, 1, 1), 3, stride=2).max(axis=(4, 5))])])


def test_batch_norm_after_grouped_conv_transpose(check):
    """A grouped ConvTranspose weight is read, or rescaled, along the wrong channel axis."""
    rng = Sampler()
    x, w = rng.normal(1, 4, 3, 3), rng.normal(4, 2, 3, 3)
    scale, bias, mean, var = rng.normal(4), rng.normal(4), rng.normal(4), rng.positive(4)
    model = support.build(
        """
        (float[1,4,3,3] x) => (float[1,4,6,6] y) {
            up = ConvTranspose<group=2, strides=[2,2], pads=[1,1,1,1], output_padding=[1,1]>(x, w)
            y = BatchNormalization(up, scale, bias, mean, var)
        }
        """,
        w=w,
        scale=scale,
        bias=bias,
        mean=mean,
        var=var,
    )
    uncropped = np.zeros((1, 4, 8, 8))
    for channel, row, col in np.ndindex(4, 3, 3):
        first, top, left = channel // 2 * 2, row * 2, col * 2
        stamp = x[0, channel, row, col] * w[channel]
        uncropped[0, first : first + 2, top : top + 3, left : left + 3] += stamp
    y = batch_norm(uncropped[:, :, 1:-1, 1:-1], scale, bias, mean, var)
    check(model, [({"x": x}, [y])])


def test_grouped_conv_plus_constant(check):
    """A constant added to a grouped Conv is lost, or mistaken for a per-channel bias."""
    rng = Sampler()
    x, w1, w2 = rng.normal(1, 4, 4, 4), rng.normal(4, 2, 1, 1), rng.normal(4, 2, 1, 1)
    per_element, per_column = rng.normal(1, 4, 4, 4), rng.normal(4)
    model = support.build(
        """
        (float[1,4,4,4] x) => (float[1,4,4,4] y1, float[1,4,4,4] y2) {
            conv1 = Conv<group=2>(x, w1, bias)
            y1 = Add(conv1, per_element)
            conv2 = Conv<group=2>(x, w2, bias)
            y2 = Add(conv2, per_column)
        }
        """,
        w1=w1,
        w2=w2,
        bias=f32([0.5] * 4),
        per_element=per_element,
        per_column=per_column,
    )
    y1 = conv2d(x, w1, group=2) + 0.5 + per_element
    y2 = conv2d(x, w2, group=2) + 0.5 + per_column
    check(model, [({"x": x}, [y1, y2])])


def test_transposes_merged_and_pushed(check):
    """Transposes are merged in the wrong order, or moved past nodes whose axes stay behind."""
    rng = Sampler()
    x, b = rng.normal(3, 3, 3), rng.normal(3)  # Equal sizes: a wrong axis changes no shape.
    model = support.build(
        """
        (float[3,3,3] x) => (float[3,3,3] y, float[3,3] means) {
            first = Transpose<perm=[0,2,1]>(x)
            second = Transpose<perm=[1,0,2]>(first)
            shifted = Add(second, b)
            weights = Softmax<axis=1>(shifted)
            y = Transpose<perm=[1,2,0]>(weights)
            means = ReduceMean<keepdims=0>(shifted, axes)
        }
        """,
        opset=18,
        b=b,
        axes=i64([1]),
    )
    shifted = x.transpose(0, 2, 1).transpose(1, 0, 2) + b
    y = softmax(shifted, axis=1).transpose(1, 2, 0)
    check(model, [({"x": x}, [y, shifted.mean(axis=1)])])


def test_relu_then_clip(check):
    """Relu and Clip are merged with the wrong bounds, or only for float32."""
    x = np.linspace(-3, 3, 13)
    model = support.build(
        """
        (float[13] x, double[13] wide) => (float[13] y1, float[13] y2, double[13] y3) {
            active1 = Relu(x)
            y1 = Clip(active1, low, high)
            negated = Neg(x)
            active2 = Relu(negated)
            y2 = Clip(active2, "", high)
            active3 = Relu(wide)
            y3 = Clip(active3, wide_low, wide_high)
        }
        """,
        opset=14,
        low=f32(-1.5),
        high=f32(2),
        wide_low=np.array(-1.5),
        wide_high=np.array(2.0),
    )
    y = np.clip(x, 0, 2)
    check(model, [({"x": f32(x), "wide": x}, [f32(y), f32(np.clip(-x, 0, 2)), y])])


def test_layer_norm_pattern_on_other_axis(check):
    """A spelled-out normalisation over the channel axis is fused as one over the last axis."""
    rng = Sampler()
    x, scale, bias = rng.normal(2, 4, 4), rng.normal(4), rng.normal(4)
    model = support.build(
        """
        (float[2,4,4] x) => (float[2,4,4] y) {
            mean = ReduceMean<axes=[1]>(x)
            centred = Sub(x, mean)
            squared = Pow(centred, two)
            variance = ReduceMean<axes=[1]>(squared)
            widened = Add(variance, epsilon)
            deviation = Sqrt(widened)
            normal = Div(centred, deviation)
            scaled = Mul(normal, scale)
            y = Add(scaled, bias)
        }
        """,
        opset=17,
        two=f32(2),
        epsilon=f32(0.1),
        scale=scale,
        bias=bias,
    )
    normal = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 0.1)
    check(model, [({"x": x}, [normal * scale + bias])])


def test_gelu_pattern_with_other_constants(check):
    """A pattern is fused into Gelu although one of its three constants differs."""
    x = Sampler().normal(2, 9)
    model = support.build(
        """
        (float[2,9] x, float[2,9] u, float[2,9] v) => (float[2,9] y) {
            x1 = Div(x, other)  x2 = Erf(x1)  x3 = Add(x2, one)    x4 = Mul(x, x3)
            u1 = Div(u, root2)  u2 = Erf(u1)  u3 = Add(u2, other)  u4 = Mul(u, u3)
            v1 = Div(v, root2)  v2 = Erf(v1)  v3 = Add(v2, one)    v4 = Mul(v, v3)
            x5 = Mul(x4, half)
            u5 = Mul(u4, half)
            v5 = Mul(v4, other)
            y = Sum(x5, u5, v5)
        }
        """,
        root2=f32(math.sqrt(2)),
        one=f32(1),
        half=f32(0.5),
        other=f32(1.25),
    )

    def pattern(divisor=2**0.5, offset=1, factor=0.5):
        return f32(x * (np.vectorize(math.erf)(x / divisor) + offset) * factor)

    y = pattern(divisor=1.25) + pattern(offset=1.25) + pattern(factor=1.25)
    check(model, [({"x": x, "u": x, "v": x}, [y])])


def test_overridable_initializer(check):
    """An initializer that is also a graph input is folded or packed as if it were constant."""
    rng = Sampler()
    x, default, override = rng.normal(2, 4), rng.normal(4, 3), rng.normal(4, 3)
    model = support.build(
        """
        (float[2,4] x, float[4,3] w, float gain) => (float[2,3] y) {
            product = MatMul(x, w)
            squared_gain = Mul(gain, gain)
            y = Mul(product, squared_gain)
        }
        """,
        w=default,
        gain=f32(1),
    )
    runs = [
        ({"x": x}, [x @ default]),
        ({"x": x, "w": override}, [x @ override]),
        ({"x": x, "gain": f32(3)}, [x @ default * 9]),
        ({"x": x}, [x @ default]),
    ]
    check(model, runs)


def test_reshape_chain_with_zeros(check):
    """Merged Reshapes forget whether a 0 means a size of zero or a copy of the input's size."""
    x, empty = Sampler().normal(2, 3, 4), np.zeros((0, 5, 6), np.float32)
    model = support.build(
        """
        (float[2,3,4] x, float[0,5,6] empty) => (float[6,2,2] copied, float[?,?,?] literal) {
            rows = Reshape(x, rows_shape)
            copied = Reshape(rows, copied_shape)
            flat = Reshape(empty, flat_shape)
            literal = Reshape<allowzero=1>(flat, literal_shape)
        }
        """,
        rows_shape=i64([6, 4]),
        copied_shape=i64([0, 2, -1]),
        flat_shape=i64([-1, 30]),
        literal_shape=i64([7, 0, 2]),
    )
    check(model, [({"x": x, "empty": empty}, [x.reshape(6, 2, 2), empty.reshape(7, 0, 2)])])
