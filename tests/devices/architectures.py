"""Small, seeded versions of well-known networks, spelt out as PyTorch's exporter writes them."""

import math

import numpy as np

import lanner
from lanner import nn

VOCABULARY, WIDTH, HEADS, LONGEST = 50, 64, 4, 32
HEAD_SIZE = WIDTH // HEADS


class Network:
    """A graph under construction, and the source of its weights."""

    def __init__(self, dtype):
        self.graph, self.dtype = lanner.Graph(), np.dtype(dtype)
        self.op, self.random = self.graph.op, np.random.default_rng(0)

    def weights(self, *shape, scale=1.0, mean=0.0):
        return self.random.normal(mean, scale, shape).astype(self.dtype)

    def conv(self, x, channels, size=1, stride=1, groups=1):
        shape = (channels, x.shape[1] // groups, size, size)
        w = self.weights(*shape, scale=math.sqrt(2 / math.prod(shape[1:])))
        bias = self.weights(channels, scale=0.1)
        return nn.conv2d(x, w, bias, strides=stride, padding=size // 2, groups=groups)

    def dense(self, x, columns, bias=True):
        product = x @ self.weights(x.shape[-1], columns, scale=x.shape[-1] ** -0.5)
        return product + self.weights(columns, scale=0.1) if bias else product

    def embed(self, indices, rows):
        return self.op("Gather", self.weights(rows, WIDTH), indices)

    def size(self, x, axis):
        return self.op("Gather", self.op("Shape", x), axis)

    def shape(self, *sizes):
        listed = [[s] if isinstance(s, int) else self.op("Unsqueeze", s, [0]) for s in sizes]
        return self.op("Concat", *listed, axis=0)


# Images -------------------------------------------------------------------------------------------


def _image(net):
    return net.graph.input("input", net.dtype, ["batch", 3, "height", "width"])


def _classify(net, x):
    features = net.op("Flatten", net.op("GlobalAveragePool", x))
    w = net.weights(10, x.shape[1], scale=0.2)
    net.graph.output(net.op("Gemm", features, w, net.weights(10), transB=1), "logits")
    return net.graph


def resnet(dtype):
    net = Network(dtype)
    x = nn.max_pool2d(nn.relu(net.conv(_image(net), 16, 7, 2)), 3, 2, 1)
    for channels, stride in ((16, 1), (32, 2), (32, 1)):
        y = net.conv(nn.relu(net.conv(x, channels, 3, stride)), channels, 3)
        x = nn.relu(y + (x if stride == 1 else net.conv(x, channels, 1, stride)))
    return _classify(net, x)


def _inverted_residuals(net, activate, sizes, gate):
    x = activate(net.conv(_image(net), 16, 3, 2))
    for (channels, stride), size in zip(((16, 1), (24, 2), (24, 1)), sizes, strict=True):
        wide = 3 * x.shape[1]
        y = activate(net.conv(activate(net.conv(x, wide)), wide, size, stride, groups=wide))
        y = net.conv(gate(y), channels)
        x = x + y if stride == 1 else y
    return _classify(net, activate(net.conv(x, 64)))


def mobilenet(dtype):
    net = Network(dtype)
    return _inverted_residuals(net, lambda x: net.op("Clip", x, 0.0, 6.0), (3, 3, 3), lambda x: x)


def efficientnet(dtype):
    net = Network(dtype)

    def swish(x):
        return x * net.op("Sigmoid", x)

    def squeeze_and_excite(x):
        squeezed = swish(net.conv(net.op("GlobalAveragePool", x), 6))
        return net.op("Sigmoid", net.conv(squeezed, x.shape[1])) * x

    return _inverted_residuals(net, swish, (3, 5, 5), squeeze_and_excite)


# Text ---------------------------------------------------------------------------------------------


def _tokens(net, *names):
    return [net.graph.input(name, "int64", ["batch", None]) for name in names]


def _layer_norm(net, x):
    centred = x - net.op("ReduceMean", x, [-1])
    spread = net.op("Sqrt", net.op("ReduceMean", net.op("Pow", centred, 2.0), [-1]) + 1e-5)
    return centred / spread * net.weights(WIDTH, scale=0.1, mean=1) + net.weights(WIDTH, scale=0.1)


def _rms_norm(net, x):
    wide = net.op("Cast", x, to="float32")
    spread = net.op("Sqrt", net.op("ReduceMean", net.op("Pow", wide, 2.0), [-1]) + 1e-5)
    normal = net.op("Cast", wide * (1.0 / spread), to=net.dtype)
    return normal * net.weights(WIDTH, scale=0.1, mean=1)


def _split_heads(net, x):
    shape = net.shape(net.size(x, 0), net.size(x, 1), x.shape[-1] // HEAD_SIZE, HEAD_SIZE)
    return nn.transpose(net.op("Reshape", x, shape), [0, 2, 1, 3])


def _attend(net, query, keys, values, bias):
    scores = query @ nn.transpose(keys, [0, 1, 3, 2]) / math.sqrt(HEAD_SIZE) + bias
    mixed = nn.transpose(nn.softmax(scores) @ values, [0, 2, 1, 3])
    joined = net.op("Reshape", mixed, net.shape(net.size(mixed, 0), net.size(mixed, 1), WIDTH))
    return net.dense(joined, WIDTH)


def bert(dtype):
    net = Network(dtype)
    tokens, mask, segments = _tokens(net, "input_ids", "attention_mask", "token_type_ids")
    length = net.shape(net.size(tokens, 1))
    positions = net.op("Slice", np.arange(LONGEST)[np.newaxis], [0], length, [1])
    x = net.embed(tokens, VOCABULARY) + net.embed(segments, 2) + net.embed(positions, LONGEST)
    x = _layer_norm(net, x)
    bias = (1.0 - net.op("Cast", net.op("Unsqueeze", mask, [1, 2]), to=net.dtype)) * -10000.0
    for _ in range(2):
        heads = [_split_heads(net, net.dense(x, WIDTH)) for _ in range(3)]
        x = _layer_norm(net, _attend(net, *heads, bias) + x)
        y = net.dense(x, 2 * WIDTH)
        y = y * (net.op("Erf", y / math.sqrt(2)) + 1.0) * 0.5
        x = _layer_norm(net, net.dense(y, WIDTH) + x)
    net.graph.output(x, "last_hidden_state")
    return net.graph


def _causal_bias(net, tokens, mask):
    total = net.size(mask, 1)
    rows = net.op("Unsqueeze", net.op("Range", total - net.size(tokens, 1), total, 1), [1])
    earlier = net.op("LessOrEqual", net.op("Range", 0, total, 1), rows)
    present = net.op("Cast", net.op("Unsqueeze", mask, [1, 2]), to="bool")
    zero, least = net.dtype.type(0), np.finfo(net.dtype).min
    return net.op("Where", net.op("And", earlier, present), zero, least)


def _remember(net, slot, new):
    shape = ["batch", new.shape[1], "past", HEAD_SIZE]
    whole = nn.concat([net.graph.input(f"past_key_values.{slot}", net.dtype, shape), new], axis=2)
    net.graph.output(whole, f"present.{slot}")
    return whole


def gpt2(dtype):
    net = Network(dtype)
    tokens, mask, positions = _tokens(net, "input_ids", "attention_mask", "position_ids")
    x = net.embed(tokens, VOCABULARY) + net.embed(positions, LONGEST)
    bias = _causal_bias(net, tokens, mask)
    for layer in range(2):
        parts = net.op("Split", net.dense(_layer_norm(net, x), 3 * WIDTH), [WIDTH] * 3, axis=2)
        query, keys, values = (_split_heads(net, part) for part in parts)
        keys, values = (
            _remember(net, f"{layer}.key", keys),
            _remember(net, f"{layer}.value", values),
        )
        x = x + _attend(net, query, keys, values, bias)
        y = net.dense(_layer_norm(net, x), 2 * WIDTH)
        inner = (y + net.op("Pow", y, 3.0) * 0.044715) * math.sqrt(2 / math.pi)
        x = x + net.dense(y * 0.5 * (net.op("Tanh", inner) + 1.0), WIDTH)
    net.graph.output(net.dense(_layer_norm(net, x), VOCABULARY, bias=False), "logits")
    return net.graph


def _rotation(net, positions):
    rates = np.float32(10000 ** -np.linspace(0, 1, HEAD_SIZE // 2, endpoint=False))
    angles = net.op("Cast", net.op("Unsqueeze", positions, [1, 3]), to="float32") * rates
    both = nn.concat([angles, angles], axis=-1)
    cos, sin = (net.op("Cast", net.op(name, both), to=net.dtype) for name in ("Cos", "Sin"))

    def rotate(x):
        half = HEAD_SIZE // 2
        first, second = (net.op("Slice", x, [at], [at + half], [3]) for at in (0, half))
        return x * cos + nn.concat([-second, first], axis=-1) * sin

    return rotate


def _share_heads(net, x):
    batch, length = net.size(x, 0), net.size(x, 2)
    shape = net.shape(batch, x.shape[1], HEADS // x.shape[1], length, HEAD_SIZE)
    repeated = net.op("Expand", net.op("Unsqueeze", x, [2]), shape)
    return net.op("Reshape", repeated, net.shape(batch, HEADS, length, HEAD_SIZE))


def llama(dtype):
    net = Network(dtype)
    tokens, mask, positions = _tokens(net, "input_ids", "attention_mask", "position_ids")
    x = net.embed(tokens, VOCABULARY)
    bias, rotate = _causal_bias(net, tokens, mask), _rotation(net, positions)
    for layer in range(2):
        y = _rms_norm(net, x)
        widths = (WIDTH, WIDTH // 2, WIDTH // 2)
        query, keys, values = (_split_heads(net, net.dense(y, n, bias=False)) for n in widths)
        keys = _share_heads(net, _remember(net, f"{layer}.key", rotate(keys)))
        values = _share_heads(net, _remember(net, f"{layer}.value", values))
        x = x + _attend(net, rotate(query), keys, values, bias)
        y = _rms_norm(net, x)
        gate, up = (net.dense(y, 2 * WIDTH, bias=False) for _ in range(2))
        x = x + net.dense(gate * net.op("Sigmoid", gate) * up, WIDTH, bias=False)
    net.graph.output(net.dense(_rms_norm(net, x), VOCABULARY, bias=False), "logits")
    return net.graph
