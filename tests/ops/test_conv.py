"""Conv, ConvTranspose and ConvInteger against their definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import support
from tests.ops.layers import TOLERANCES, Axis, check, declarations, normal, quantized, taps, windows

# Groups, and the input and output channels in each.
channels = st.one_of(
    st.tuples(st.just(1), st.integers(1, 70), st.integers(1, 70)),
    st.tuples(st.integers(2, 70), st.just(1), st.just(1)),
    st.tuples(st.integers(2, 20), st.just(1), st.integers(2, 3)),
    st.tuples(st.integers(2, 4), st.integers(2, 19), st.integers(1, 19)),
)


def add_bias(y, bias):
    return y if bias is None else y + bias.astype(np.float64).reshape(-1, *[1] * (y.ndim - 2))


def conv(x, w, bias, axes, group=1):
    read = taps(x.astype(np.float64), axes, 0)
    grouped = read.reshape(*read.shape[:2], group, w.shape[1], *read.shape[3:])
    weights = w.astype(np.float64).reshape(group, len(w) // group, w.shape[1], len(read))
    y = np.einsum("tngi...,goit->ngo...", grouped, weights, optimize=True)
    return add_bias(y.reshape(len(x), len(w), *read.shape[3:]), bias).astype(x.dtype)


def conv_transpose(x, w, bias, axes, sizes, group=1):
    """Stamp the kernel at each input position, and keep `sizes` from each axis's `begin`."""
    room = [a.size * a.stride + a.reach + a.begin + n for a, n in zip(axes, sizes, strict=True)]
    y = np.zeros((len(x), group, w.shape[1], *room))
    grouped = x.astype(np.float64).reshape(len(x), group, -1, *x.shape[2:])
    weights = w.astype(np.float64).reshape(group, -1, *w.shape[1:])
    for tap in np.ndindex(w.shape[2:]):
        at = [np.arange(a.size) * a.stride + k * a.dilation for a, k in zip(axes, tap, strict=True)]
        y[(..., *np.ix_(*at))] += np.einsum("ngi...,gio->ngo...", grouped, weights[(..., *tap)])
    kept = y[(..., *(slice(a.begin, a.begin + n) for a, n in zip(axes, sizes, strict=True)))]
    return add_bias(kept.reshape(len(x), -1, *sizes), bias).astype(x.dtype)


@settings(max_examples=200)
@given(windows(), channels, st.integers(1, 3), st.booleans(), st.integers(1, 3), declarations)
def test_conv(window, channels, batch, biased, fed, declared):
    (axes, attributes), (group, inputs, outputs) = window, channels
    x = normal(batch, group * inputs, *(axis.size for axis in axes))
    w = normal(group * outputs, inputs, *(axis.kernel for axis in axes), seed=1)
    bias = normal(len(w)) if biased else None
    y = conv(x, w, bias, axes, group)
    check("Conv", [x, w, bias], y, fed=fed, declared=declared, group=group, **attributes)


@settings(max_examples=60)
@given(
    st.sampled_from([(3, 1), (3, 1), (3, 2), (1, 1), (1, 2)]),
    st.tuples(st.integers(1, 2), st.integers(8, 80), st.integers(3, 30), st.integers(3, 30)),
    st.integers(8, 80),
    st.booleans(),
    st.booleans(),
    declarations,
)
def test_the_usual_layers_of_a_cnn(window, shape, outputs, depthwise, padded, declared):
    kernel, stride = window
    pad, group = kernel // 2 * padded, shape[1] if depthwise else 1
    x = normal(*shape)
    w = normal(group if depthwise else outputs, shape[1] // group, kernel, kernel, seed=1)
    bias = normal(len(w))
    y = conv(x, w, bias, [Axis(size, kernel, stride, 1, pad, pad) for size in shape[2:]], group)
    attributes = {"group": group, "strides": [stride] * 2, "pads": [pad] * 4}
    check("Conv", [x, w, bias], y, declared=declared, **attributes)


@pytest.mark.parametrize("provider", support.PROVIDERS)
@pytest.mark.parametrize("group", [1, 2, 18])
def test_conv_with_a_residual_and_an_activation(provider, group):
    w, bias = normal(18, 18 // group, 3, 3), normal(18)
    text = f"""(float[n,18,h,w] x) => (float[n,18,h,w] y) {{
        mixed = Conv<pads=[1,1,1,1], group={group}>(x, weights, bias)
        total = Add(mixed, x)
        y = LeakyRelu<alpha=0.25>(total)
    }}"""
    session = support.session(support.build(text, weights=w, bias=bias), provider)
    for x in (normal(2, 18, 9, 7), normal(1, 18, 1, 20)):
        total = conv(x, w, bias, [Axis(size, 3, 1, 1, 1, 1) for size in x.shape[2:]], group) + x
        support.assert_close(session.run(None, {"x": x})[0], np.maximum(total, total / 4))


@settings(max_examples=80)
@given(windows(), channels, st.integers(1, 2), st.integers(1, 3), declarations, st.data())
def test_conv_transpose(window, channels, batch, fed, declared, data):
    (axes, attributes), (group, inputs, outputs) = window, channels
    extra = [data.draw(st.integers(0, axis.stride - 1)) for axis in axes]
    told = data.draw(st.booleans())
    sizes = []
    for axis, more in zip(axes, extra, strict=True):
        axis.size = min(axis.size, 4) + axis.begin + axis.end
        full = (axis.size - 1) * axis.stride + axis.reach + more
        sizes.append(full - axis.begin - axis.end)
        if "SAME" in attributes["auto_pad"] and not told:
            sizes[-1] = axis.size * axis.stride
        if "SAME" in attributes["auto_pad"] or told:
            total = max(0, full - sizes[-1])
            axis.begin = (total + (attributes["auto_pad"] != "SAME_UPPER")) // 2
    attributes |= {"output_padding": extra, "output_shape": sizes if told else None, "group": group}
    x = normal(batch, group * inputs, *(axis.size for axis in axes))
    w = normal(group * inputs, outputs, *(axis.kernel for axis in axes), seed=1)
    bias = normal(group * outputs) if data.draw(st.booleans()) else None
    y = conv_transpose(x, w, bias, axes, sizes, group)
    check("ConvTranspose", [x, w, bias], y, fed=fed, declared=declared, **attributes)


@pytest.mark.parametrize("provider", support.PROVIDERS)
@pytest.mark.parametrize("group", [1, 3, 18])
@pytest.mark.parametrize("sizes", [(1500,), (9, 14), (3, 4, 5)])
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_a_whole_layer_is_one_step_at_any_rank(op, sizes, group, provider):
    rank, axes = len(sizes), [Axis(size, 3, 2, 1, 1, 1) for size in sizes]
    x, w = normal(2, 18, *sizes), normal(18, 18 // group, *[3] * rank)
    if op == "Conv":
        y = conv(x, w, None, axes, group)
    else:
        y = conv_transpose(x, w, None, axes, [2 * size - 1 for size in sizes], group)
    scale, shift = (normal(18, *[1] * rank, seed=seed) for seed in (1, 2))
    residual = normal(*y.shape)
    text = f"""(float{list(x.shape)} x, float{list(y.shape)} r) => (y) {{
        mixed = {op}<pads={[1] * 2 * rank}, strides={[2] * rank}, group={group}>(x, w)
        scaled = Mul(mixed, scale)  shifted = Add(scaled, shift)  total = Add(shifted, r)
        y = Relu(total)
    }}"""
    model, feeds = support.build(text, w=w, scale=scale, shift=shift), {"x": x, "r": residual}
    session = support.session(model, provider, threads=3)
    (result,) = session.run(None, feeds)
    support.assert_close(result, np.maximum(y * scale + shift + residual, 0))
    assert {step["operator"] for step in support.steps(session, feeds)} == {
        "Transpose",
        f"lanner.{op}",
    }
    alone = support.session(model, provider, threads=1).run(None, feeds)[0]
    np.testing.assert_array_equal(result, alone)


@pytest.mark.parametrize(("dtype", "tolerance"), TOLERANCES.items())
def test_every_type(dtype, tolerance):
    x, w, bias = (normal(*shape, dtype=dtype) for shape in [(2, 3, 5, 4), (3, 3, 2, 3), (3,)])
    axes = [Axis(5, 2), Axis(4, 3)]
    check("Conv", [x, w, bias], conv(x, w, bias, axes), tolerance=tolerance)
    y = conv_transpose(x, w, bias, axes, [6, 6])
    check("ConvTranspose", [x, w, bias], y, tolerance=tolerance)


@pytest.mark.parametrize("declared", ["fixed", "free"])
@pytest.mark.parametrize("shape", [(0, 3, 4, 4), (2, 0, 4, 4), (1, 3, 0, 4)])
def test_an_empty_input_leaves_the_bias(shape, declared):
    bias = normal(5)
    y = add_bias(np.zeros((shape[0], 5, *shape[2:])), bias).astype(np.float32)
    options = {"declared": declared, "pads": [1] * 4}
    check("Conv", [normal(*shape), normal(5, shape[1], 3, 3), bias], y, **options)
    check("ConvTranspose", [normal(*shape), normal(shape[1], 5, 3, 3), bias], y, **options)


def test_an_empty_auto_pad_is_the_default():
    x, w = normal(1, 2, 5), normal(3, 2, 2)
    check("Conv", [x, w], conv(x, w, None, [Axis(5, 2, end=1)]), opset=7, auto_pad="", pads=[0, 1])


@settings(max_examples=40)
@given(windows(), channels, st.integers(1, 4), declarations, st.data())
def test_conv_integer(window, channels, fed, declared, data):
    (axes, attributes), (group, inputs, outputs) = window, channels
    x_type, w_type = (data.draw(st.sampled_from([np.int8, np.uint8])) for _ in "xw")
    x = quantized(2, group * inputs, *(axis.size for axis in axes), dtype=x_type)
    w = quantized(group * outputs, inputs, *(axis.kernel for axis in axes), dtype=w_type)
    x_zero = data.draw(st.sampled_from([None, quantized(dtype=x_type)]))
    shapes = [(), (1,), (len(w),)]
    w_zero = data.draw(st.sampled_from([None, *(quantized(*s, dtype=w_type) for s in shapes)]))
    centred_x = x.astype(np.int32) - (0 if x_zero is None else x_zero)
    centred_w = (w.astype(np.int32).T - (0 if w_zero is None else w_zero)).T
    y = conv(centred_x, centred_w, None, axes, group)
    options = {"fed": fed, "declared": declared, "group": group, **attributes}
    check("ConvInteger", [x, w, x_zero, w_zero], y, **options)
