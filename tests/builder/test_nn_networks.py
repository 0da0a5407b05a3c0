"""A network costs the same in every layout."""

import pytest

import lanner
from lanner import nn
from tests import support
from tests.builder.definitions import lay_out, sample


def conv(x, inputs, outputs, layouts, seed, size=3, strides=1):
    w = lay_out(sample((outputs, inputs, size, size), seed=seed) / 8, layouts[1])
    options = {"data_layout": layouts[0], "kernel_layout": layouts[1]}
    return nn.conv2d(x, w, sample((outputs,), seed=seed), strides, size // 2, **options)


def resnet(x, layouts):
    def layer(x, inputs, outputs, seed, **window):
        parameters = [abs(sample((outputs,), seed=seed + i)) + 0.5 for i in range(4)]
        y = conv(x, inputs, outputs, layouts, seed, **window)
        return nn.batch_norm(y, *parameters, layouts[0].index("C"), scale=seed != 2)[0]

    x = nn.max_pool2d(nn.relu(layer(x, 3, 16, 1)), 3, 2, 1, layout=layouts[0])
    x = nn.relu(layer(nn.relu(layer(x, 16, 16, 2)), 16, 16, 3) + x)
    shortcut = layer(x, 16, 32, 4, size=1, strides=2)
    x = nn.relu(layer(nn.relu(layer(x, 16, 32, 5, strides=2)), 32, 32, 6) + shortcut)
    x = nn.reshape(nn.adaptive_avg_pool2d(x, 1, layout=layouts[0]), (-1, 32))
    return nn.linear(x, sample((10, 32)), sample((10,)))


def blocks(x, layouts):
    x = nn.relu(conv(x, 32, 32, layouts, 1))
    x = nn.max_pool2d(x, 2, 2, layout=layouts[0])
    x = nn.relu(conv(nn.silu(conv(x, 32, 32, layouts, 2)), 32, 32, layouts, 3) + x)
    return conv(x, 32, 48, layouts, 4)


def run(network, image, layouts, named):
    """Return the result, and the operator and kernel of each step that does any work."""
    graph, feeds = lanner.Graph(), {"x": lay_out(image, layouts[0])}
    shape = list(feeds["x"].shape)
    for letter in "NHW" if named else "":
        shape[layouts[0].index(letter)] = letter
    graph.output(network(graph.input("x", "float32", shape), layouts), "y")
    session = support.session(graph)
    steps = [(step["operator"], step["kernel"]) for step in support.steps(session, feeds)]
    working = [step for step in steps if step[1] != "view" and step[0] != "lanner.Dims"]
    return session.run(None, feeds)[0], working


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("kernel_layout", ["HWIO", "OHWI"])
def test_an_nhwc_resnet_pays_for_no_transposes(kernel_layout, named):
    image = sample((2, 3, 16, 16))
    expected, twin = run(resnet, image, ("NCHW", "OIHW"), named)
    result, steps = run(resnet, image, ("NHWC", kernel_layout), named)
    support.assert_close(result, expected)
    # Winograd's method cannot read the twin's image through strides, so that one may pay.
    assert steps == (twin[1:] if twin[0][0] == "Transpose" else twin)
    layers = ["lanner.Conv", "lanner.MaxPool", *["lanner.Conv"] * 5, "ReduceMean", "lanner.MatMul"]
    assert [operator for operator, _ in steps] == layers


@pytest.mark.parametrize("named", [False, True])
def test_a_blocked_network_converts_only_at_its_ends(named):
    image = sample((2, 32, 8, 8))
    expected, twin = run(blocks, image, ("NCHW", "OIHW"), named)
    result, steps = run(blocks, image, ("NCHW16c", "OIHW16i16o"), named)
    support.assert_close(result, lay_out(expected, "NCHW16c"))
    assert steps == twin
    layers = ["lanner.Conv", "lanner.MaxPool", *["lanner.Conv"] * 3]
    assert [operator for operator, _ in steps] == ["Transpose", *layers, "Transpose"]
