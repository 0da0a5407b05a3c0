"""Tests what fuses into a convolution: padding, constants, a residual and an activation."""

import numpy as np
import pytest

from tests.passes.rewriting import left

X = "float[n,4,4,4] x"  # Equal sizes, so that a wrong axis changes no shape.
CONV = "c = Conv<pads=[1,1,1,1], group=2>(x, $(4,2,3,3), $(4))"
BATCH_NORM = "BatchNormalization(c, $(4), $(4), $(4), $+(4))"


def kernels(inputs, body, outputs="y", **arguments):
    """The operators that are left, other than the changes of layout at the graph's ends."""
    operators = left(inputs, body, outputs, **arguments).split()
    return " ".join(name for name in operators if name != "Transpose")


@pytest.mark.parametrize(
    "tail",
    [
        BATCH_NORM,
        "Mul(c, $(4,1,1))",
        "Mul($2, c)",
        "Div(c, $+(1,4,1,1))",
        "Add($(4,1,1), c)",
        "Sub(c, $3)",
        "Add(c, x)",
        "Sum(x, c)",
        "Relu(c)",
        "Clip(c, $-1, $2)",
        'Clip(c, "", $2)',
        "LeakyRelu<alpha=0.2>(c)",
        "Elu(c)",
        "Sigmoid(c)",
        "HardSigmoid<alpha=0.3>(c)",
        "HardSwish(c)",
        "Tanh(c)",
        "Gelu(c)",
    ],
)
def test_one_step_fuses_unless_its_input_is_needed(tail):
    assert kernels(X, f"{CONV} y = {tail}") == "lanner.Conv"
    assert kernels(X, f"{CONV} y = {tail}", "y, c") != "lanner.Conv"


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        ("y = Add(c, $(4))", "Add"),
        ("y = Mul(c, $(4,1))", "Mul"),
        ("y = Mul(c, $(1,1,4,1,1))", "Mul"),
        ("y = Mul(c, $inf)", "Mul"),
        ("y = Div($+(4,1,1), c)", "Div"),
        ("y = Sub($(4,1,1), c)", "Sub"),
        ("y = Add(c, c)", "Add"),
        ("y = Sub(c, x)", "Sub"),
        ("y = Add(c, z)", "Add"),  # Its batch may be 1, whatever it is called.
        ("y = Clip(c, low)", "Clip"),
        ("r = Relu(c) y = Add(r, x)", "Add"),
        ("r = Relu(c) y = Mul(r, $(4,1,1))", "Mul"),
        ("r = Relu(c) y = Tanh(r)", "Tanh"),
        ("r = Add(c, x) y = Mul(r, $(4,1,1))", "Mul"),
        ("r = Add(c, x) y = Add(r, x)", "Add"),
    ],
)
def test_what_does_not_fuse(tail, expected):
    inputs = f"{X}, float[n,4,4,4] z, float low"
    assert kernels(inputs, f"{CONV} {tail}") == f"lanner.Conv {expected}"


def test_a_whole_block_fuses_after_its_residual_is_ready():
    body = f"{CONV} b = {BATCH_NORM} other = Abs(x) s = Add(b, other) y = Relu(s)"
    assert kernels(X, body) == "Abs lanner.Conv"


def test_shared_weights_are_not_changed():
    body = f"c = Conv(x, w) y = {BATCH_NORM} z = Conv<strides=[2,2]>(x, w)"
    w = np.arange(16, dtype=np.float32).reshape(4, 4, 1, 1)
    assert kernels(X, body, "y, z", w=w) == "lanner.Conv lanner.Conv"


def test_weights_that_are_fed_take_a_bias_but_no_factor():
    inputs = f"{X}, float[4,4,1,1] w"
    assert kernels(inputs, "c = Conv(x, w) y = Add(c, $(4,1,1))") == "lanner.Conv"
    assert kernels(inputs, "c = Conv(x, w) y = Mul(c, $(4,1,1))") == "lanner.Conv Mul"


@pytest.mark.parametrize(
    ("inputs", "layer", "expected"),
    [
        (X, "ConvTranspose<group=2, strides=[2,2]>(x, $(4,2,3,3))", "lanner.ConvTranspose"),
        ("float[1,6,3] x", "ConvTranspose(x, $(6,4,2), $(4))", "lanner.ConvTranspose"),
        ("float[1,2,3,3,3] x", "Conv(x, $(4,2,2,2,2))", "lanner.Conv"),
        ("float[1,2,3,3,3,3] x", "Conv(x, $(4,2,2,2,2,2))", "Conv"),
        ("float[1,2,5] x", "Conv(x, $(4,2,2))", "lanner.Conv"),
        ("float[3,5] x", "Gemm<transB=1>(x, $(4,5), $(4))", "lanner.MatMul"),
        ("float[3,4,5] x", "MatMul(x, $(5,4))", "lanner.MatMul Mul Add"),
        (X, "Abs(x)", "Abs Mul Add"),
    ],
)
def test_batch_norm(inputs, layer, expected):
    assert kernels(inputs, f"c = {layer} y = {BATCH_NORM}") == expected


def test_batch_norm_with_a_fed_parameter_stays():
    body = f"{CONV} y = BatchNormalization(c, scale, $(4), $(4), $+(4))"
    assert kernels(f"{X}, float[4] scale", body) == "lanner.Conv BatchNormalization"


@pytest.mark.parametrize(
    ("pad", "attributes", "fuses"),
    [
        ("Pad(x, $[0,0,1,2,0,0,3,0])", "<pads=[1,0,0,1], strides=[2,1]>", True),
        ("Pad(x, $[1,2], $0, $[-1])", '<auto_pad="VALID">', True),
        ("Pad(x, $[0,0,1,1,0,0,1,1])", '<auto_pad="SAME_UPPER", strides=[2,2]>', False),
        ("Pad(x, $[0,0,1,1,0,0,1,1], $2)", "", False),
        ('Pad<mode="reflect">(x, $[0,0,1,1,0,0,1,1])', "", False),
        ("Pad(x, $[1,0,1,1,0,0,1,1])", "", False),
        ("Pad(x, $[0,0,-1,1,0,0,1,1])", "<pads=[1,1,1,1]>", False),
    ],
)
def test_pad(pad, attributes, fuses):
    operators = kernels(X, f"p = {pad} y = Conv{attributes}(p, $(4,4,3,3))")
    assert operators == ("lanner.Conv" if fuses else "Pad lanner.Conv")


def test_pad_fuses_through_a_change_of_layout():
    body = "p = Pad(x, $[0,1,2,0,0,0,1,0]) t = Transpose<perm=[0,3,1,2]>(p) y = Conv(t, $(4,4,3,3))"
    assert kernels(X, body) == "lanner.Conv"


def test_pad_stays_before_a_pool():
    body = "p = Pad(x, $[0,0,1,1,0,0,1,1]) y = MaxPool<kernel_shape=[2,2]>(p)"
    assert kernels(X, body) == "Pad lanner.MaxPool"
