"""The activations, products and norms that ONNX Runtime fuses, against ONNX Runtime."""

import numpy as np
import pytest

from tests import support
from tests.ops.layers import normal
from tests.ops.oracles import Node, contrib, flags, ints

EVERY_DECLARATION = ("fixed", "constant", "free", "no rank")


def check(node, tolerance=1e-5):
    node.check(node.by_onnx_runtime(), tolerance, EVERY_DECLARATION)


@pytest.mark.parametrize(
    ("op", "biased", "attributes"),
    [
        ("Gelu", False, {}),
        ("FastGelu", False, {}),
        ("FastGelu", True, {}),
        ("BiasGelu", True, {}),
        ("QuickGelu", False, {}),
        ("QuickGelu", False, {"alpha": 1.0}),
    ],
)
def test_activations(op, biased, attributes):
    check(contrib(op, [3 * normal(2, 3, 9), normal(9)][: 1 + biased], **attributes))


def test_a_bias_of_the_wrong_length():
    contrib("BiasGelu", [normal(2, 9), normal(8)]).check_refused(r"must be \[9\]")


@pytest.mark.parametrize("flips", list(np.ndindex(2, 2, 2, 2)))
def test_fused_matmul(flips):
    def stored(x, swapped, rotated):
        x = x.swapaxes(2, 3) if swapped else x
        return np.ascontiguousarray(np.moveaxis(x, 2, 0) if rotated else x)

    inputs = [stored(normal(2, 3, 4, 5), *flips[:2]), stored(normal(2, 3, 5, 6), *flips[2:])]
    attributes = dict(zip(["transA", "transBatchA", "transB", "transBatchB"], flips, strict=True))
    node = contrib("FusedMatMul", inputs, alpha=0.5, **attributes)
    check(node)


def test_fused_matmul_of_a_vector():
    node = contrib("FusedMatMul", [normal(5), normal(2, 6, 5)], transA=1, transB=1)
    node.check(node.by_onnx_runtime())


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        (None, None),
        ("Relu", None),
        ("Tanh", None),
        ("Sigmoid", None),
        ("LeakyRelu", [0.3]),
        ("Clip", [-0.5, 2.0]),
        ("HardSigmoid", [0.1, 0.4]),
    ],
)
def test_fused_conv(residual, activation, parameters):
    inputs = [normal(2, 4, 7, 7), normal(6, 2, 3, 3), normal(6)]
    inputs += [normal(2, 6, 4, 7)] if residual else []
    window = {"group": 2, "strides": [2, 1], "pads": [1] * 4, "kernel_shape": [3, 3]}
    node = contrib(
        "FusedConv", inputs, activation=activation, activation_params=parameters, **window
    )
    check(node)
    if not residual:
        assert {step["operator"] for step in node.steps()} <= {"lanner.Conv", "Transpose"}


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        ("Relu", {}),
        ("Softplus", {}),
        ("LeakyRelu", {"activation_alpha": 0.3}),
        ("HardSigmoid", {"activation_alpha": 0.1, "activation_beta": 0.4}),
        ("Selu", {"activation_alpha": 1.5, "activation_gamma": 0.7}),
    ],
)
def test_fused_gemm(activation, parameters):
    inputs = [normal(3, 5), normal(4, 5), normal(4)]
    check(contrib("FusedGemm", inputs, transB=1, beta=0.5, activation=activation, **parameters))


@pytest.mark.parametrize("axis", [-1, 1])
@pytest.mark.parametrize("outputs", [1, 2])
def test_simplified_layer_normalization(axis, outputs):
    x = normal(2, 3, 8)
    inputs = [x, normal(*x.shape[axis:])]
    check(Node("SimplifiedLayerNormalization", inputs, outputs, opset=14, axis=axis, epsilon=0.1))


@pytest.mark.parametrize("skip", [(2, 3, 8), (1, 3, 8), (3, 8)])
@pytest.mark.parametrize("outputs", [1, [1, 0, 0, 1], 4])
@pytest.mark.parametrize(
    ("op", "vectors"),
    [("SkipLayerNormalization", count) for count in (1, 2, 3)]
    + [("SkipSimplifiedLayerNormalization", count) for count in (1, 2)],
)
def test_skip_normalization(skip, outputs, op, vectors):
    inputs = [normal(2, 3, 8), normal(*skip, seed=1)] + [normal(8, seed=i) for i in range(vectors)]
    check(contrib(op, inputs, outputs, epsilon=0.1))


def test_a_feed_forward_layer_is_fused_again():
    model = support.build(
        """(float[b, n, 8] x) => (float[b, n, 8] y) {
            up = MatMul (x, w1)
            active = com.microsoft.BiasGelu (up, b1)
            down = MatMul (active, w2)
            y, mean, inverse = com.microsoft.SkipLayerNormalization (down, x, b2, b2, b2)
        }""",
        w1=normal(8, 16),
        b1=normal(16),
        w2=normal(16, 8),
        b2=normal(8),
    )
    model.opset_import.add(domain="com.microsoft", version=1)
    steps = support.steps(support.session(model), {"x": normal(2, 3, 8)})
    assert [step["kernel"] for step in steps] == ["gemm", "gemm", "normalize"]


def embedding(segments=True, mask=None, positions=None, outputs=3):
    ids = ints([[1, 5, 0, 8], [3, 3, 2, 7]])
    inputs = [ids, ids % 2 if segments else None, normal(9, 8), normal(6, 8)]
    inputs += [normal(2, 8) if segments else None, normal(8), normal(8, seed=1), mask, positions]
    return contrib("EmbedLayerNormalization", inputs, outputs)


@pytest.mark.parametrize("segments", [False, True])
@pytest.mark.parametrize("mask", [None, flags(2, 4, dtype=np.int32)])
@pytest.mark.parametrize("positions", [None, ints([[2, 3, 4, 5]]), ints([[2, 3, 4, 5], [0] * 4])])
def test_embed_layer_normalization(segments, mask, positions):
    check(embedding(segments, mask, positions))


def test_a_position_beyond_the_table():
    embedding(positions=ints([[3, 4, 5, 6]])).check_refused("6", ("fixed", "constant"))
