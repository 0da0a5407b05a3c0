"""The pieces that graphs are made of: mostly what the rewrites match, and their near misses.

Each adds nodes after `x` and gives their result, or None if it does not suit that shape. All are
continuous, so no input lies near a tie or a jump.
"""

import math

import numpy as np

PIECES = []


def piece(weight):
    return lambda function: PIECES.extend([function] * weight) or function


def _axis(g, x):
    return g.random.randrange(len(x.shape))


def _with(shape, axis, size):
    return (*shape[:axis], size, *shape[axis + 1 :])


def _reshape(g, x, *shape):
    spelled = list(shape)
    if g.pick(True, False):
        spelled[g.random.randrange(len(shape))] = -1
    if shape[0] == x.shape[0] and spelled[0] > 0 and g.pick(True, False):
        spelled[0] = 0
    return g.op("Reshape", x, g.ints(*spelled), shape=shape)


def _permute(g, x, *order):
    return g.op("Transpose", x, perm=list(order), shape=[x.shape[axis] for axis in order])


def _reduce(g, operator, x, axes):
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    spelled = [axis - g.pick(0, len(shape)) for axis in axes]
    return g.op(operator, x, g.ints(*spelled), shape=shape)


def _either_way(g, operator, a, b):
    return g.op(operator, *g.pick((a, b), (b, a)))


def _near(g, number):
    return g.real(number * 1.1 if g.misses() else number)


def _operand_shape(g, x):
    """A scalar, one for each channel in either layout, or anything else that broadcasts."""
    rank = len(x.shape)
    channels = (x.shape[1], *[1] * (rank - 2)) if rank > 1 else ()
    any_shape = tuple(g.pick(1, size) for size in x.shape)
    return g.pick((), channels, channels, x.shape[-1:], x.shape[-1:], any_shape)


# Layers -------------------------------------------------------------------------------------------


def _window(g, sizes, kernel=None):
    kernel = kernel or [g.pick(1, 2, 3, 3, 3, 5)] * len(sizes)
    strides = [g.pick(1, 1, 1, 2)] * len(sizes)
    dilations = [g.pick(1, 2) if g.misses() else 1 for _ in sizes]
    pads = [g.random.randrange(k) if g.misses() else k // 2 for k in kernel * 2]
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)]
    rooms = [size + pads[i] + pads[i + len(sizes)] - spans[i] for i, size in enumerate(sizes)]
    outputs = [room // stride + 1 for room, stride in zip(rooms, strides, strict=True)]
    given = {"kernel_shape": kernel, "strides": strides, "dilations": dilations, "pads": pads}
    return given, (outputs if min(rooms) >= 0 else None)


def _matrix(g, *shape, fan):
    """Weights that may be stored as halves or as codes."""
    storage = g.pick(*["float"] * 6, "half", "codes")
    if storage == "half":
        halves = g.exact((g.draw(*shape) / fan**0.5).astype(np.float16))
        return g.op("Cast", halves, to="REAL")
    if storage == "codes":
        codes = g.exact(np.clip(g.draw(*shape) * 30, -127, 127).astype(np.int8))
        scale = g.exact(np.float32(1 / 32 / fan**0.5))
        return g.op("Cast", g.op("DequantizeLinear", codes, scale, real=False), to="REAL")
    return g.weights(*shape, fan=fan)


def _convolve(g, x, channels, group, kernel=None):
    attributes, sizes = _window(g, x.shape[2:], kernel)
    if not sizes:
        return None
    shape = (channels, x.shape[1] // group, *attributes["kernel_shape"])
    operands = [_matrix(g, *shape, fan=math.prod(shape[1:])), g.weights(channels)]
    shape = (x.shape[0], channels, *sizes)
    return g.op("Conv", x, *operands[: g.pick(1, 2)], group=group, shape=shape, **attributes)


@piece(8)
def conv(g, x):
    if not 3 <= len(x.shape) <= 5:
        return None
    group = g.pick(1, 1, 1, x.shape[1], math.gcd(x.shape[1], 2))
    channels = g.pick(x.shape[1], group * (g.pick(1, 2) if group > 2 else g.pick(1, 3, 8, 17)))
    return _convolve(g, x, channels, group)


@piece(2)
def inverted_residual(g, x):
    if len(x.shape) != 4:
        return None
    wide = g.pick(4, 16, 24)
    y = activation(g, g.leak(_convolve(g, x, wide, 1, [1, 1])))
    y = _convolve(g, y, wide, wide)
    y = y and _convolve(g, g.leak(activation(g, y)), x.shape[1], 1, [1, 1])
    return y and (_either_way(g, "Add", y, x) if y.shape == x.shape else y)


@piece(1)
def conv_transpose(g, x):
    if len(x.shape) not in (3, 4):
        return None
    rank, (kernel, stride, pad) = (
        len(x.shape) - 2,
        g.pick((2, 2, 0), (3, 1, 1), (4, 2, 1), (3, 2, 0)),
    )
    channels = g.pick(1, 4, x.shape[1])
    weights = g.weights(x.shape[1], channels, *[kernel] * rank, fan=x.shape[1])
    shape = (
        x.shape[0],
        channels,
        *((size - 1) * stride + kernel - 2 * pad for size in x.shape[2:]),
    )
    window = {"strides": [stride] * rank, "pads": [pad] * 2 * rank}
    return g.op("ConvTranspose", x, weights, g.weights(channels), shape=shape, **window)


@piece(2)
def pool(g, x):
    attributes, sizes = _window(g, x.shape[2:]) if 3 <= len(x.shape) <= 5 else (None, None)
    if not sizes or max(attributes["dilations"]) > 1:
        return None
    if g.pick(True, False, False):
        shape = (*x.shape[:2], *[1] * len(sizes))
        return g.op(g.pick("GlobalAveragePool", "GlobalMaxPool"), x, shape=shape)
    operator, more = g.pick(("MaxPool", {}), ("AveragePool", {"count_include_pad": g.pick(0, 1)}))
    return g.op(operator, x, shape=(*x.shape[:2], *sizes), **attributes, **more)


@piece(6)
def product(g, x):
    if len(x.shape) < 2:
        return None
    depth, width = x.shape[-1], g.pick(x.shape[-1], 1, 5, 16, 33)
    form = g.pick("plain", "plain", "transposed", "gemm")
    if form == "gemm":
        rows = _reshape(g, x, math.prod(x.shape[:-1]), depth)
        operands = (
            _matrix(g, width, depth, fan=depth),
            g.weights(*g.pick((width,), (1,), (1, width))),
        )
        factors = {"alpha": g.pick(1.0, 0.5), "beta": g.pick(1.0, -2.0)}
        y = g.op("Gemm", rows, *operands, transB=1, shape=(rows.shape[0], width), **factors)
        return _reshape(g, g.leak(y), *x.shape[:-1], width)
    if form == "transposed":
        weights = _permute(g, _matrix(g, width, depth, fan=depth), 1, 0)
    else:
        weights = _matrix(g, *(x.shape[:-2] if g.misses() else ()), depth, width, fan=depth)
    return g.op("MatMul", x, weights, shape=(*x.shape[:-1], width))


@piece(3)
def attention(g, x):
    rank = len(x.shape)
    if rank not in (3, 4):
        return None
    length, scale = x.shape[-2], g.real(x.shape[-1] ** -0.5)
    q, k, v = x, g.like(x), g.like(x)
    scales_first = g.pick(True, False)
    k = _permute(g, k, *range(rank - 2), rank - 1, rank - 2)
    q = _either_way(g, "Mul", q, scale) if scales_first else q
    scores = g.op("MatMul", q, k, shape=(*x.shape[:-1], length))
    scores = scores if scales_first else g.op("Mul", scores, scale)
    for _ in range(g.pick(0, 1, 1, 2)):
        visible = np.tri(length, dtype=bool)[
            g.pick(slice(None), slice(length // 2, length // 2 + 1))
        ]
        hidden = g.pick(-np.inf, -1e4, -1e30)
        if g.pick(True, False):
            scores = g.op("Where", g.exact(visible), scores, g.real(hidden))
        else:
            scores = _either_way(g, "Add", scores, g.real(np.where(visible, 0, hidden)))
    weights = g.leak(g.op("Softmax", scores, axis=-1))
    return g.op("MatMul", weights, v, shape=x.shape)


# Norms --------------------------------------------------------------------------------------------


@piece(3)
def batch_norm(g, x):
    if len(x.shape) < 2:
        return None
    count = x.shape[1]
    operands = (g.weights(count), g.weights(count), g.weights(count), g.positive(count))
    return g.op("BatchNormalization", x, *operands, shape=x.shape)


@piece(3)
def spelled_norm(g, x):
    axes = list(range(_axis(g, x), len(x.shape))) if g.pick(True, False) else [len(x.shape) - 1]
    other = [_axis(g, x)] if g.misses() else axes
    centred = g.leak(g.op("Sub", x, _reduce(g, "ReduceMean", x, other))) if g.pick(1, 1, 0) else x
    if g.pick(True, False):
        squares = g.op("Mul", centred, centred)
    else:
        squares = g.op("Pow", centred, g.real(4 if g.misses() else 2))
    spread = _either_way(
        g, "Add", _reduce(g, "ReduceMean", squares, axes), g.real(g.pick(1e-2, 0.5))
    )
    root = g.leak(g.op("Sqrt", spread))
    top = g.like(x) if g.misses() else centred
    if g.pick(True, False):
        return g.op("Div", top, root)
    return _either_way(g, "Mul", top, g.op("Reciprocal", root))


@piece(2)
def norm(g, x):
    axis = _axis(g, x)
    scale, bias = g.weights(*x.shape[axis:]), g.weights(*x.shape[axis:])
    operands = g.pick(("LayerNormalization", x, scale, bias), ("RMSNormalization", x, scale))
    return g.op(*operands, axis=axis, epsilon=0.01, stash_type="REAL")


@piece(1)
def group_norm(g, x):
    if len(x.shape) < 3:
        return None
    groups = g.pick(1, x.shape[1], math.gcd(x.shape[1], 4))
    y = _reshape(g, x, x.shape[0], groups, math.prod(x.shape[1:]) // groups)
    operands = (g.weights(groups), g.weights(groups))
    y = g.op("InstanceNormalization", y, *operands, epsilon=0.01, shape=y.shape)
    return _reshape(g, g.leak(y), *(x.shape[::-1] if g.misses() else x.shape))


@piece(2)
def softmax(g, x):
    axis = _axis(g, x)
    if g.pick(True, False):
        return g.op(g.pick("Softmax", "LogSoftmax"), x, axis=axis)
    shifted = g.op("Sub", x, _reduce(g, "ReduceMax", x, [axis]))
    powers = g.leak(g.op("Exp", shifted))
    total = _reduce(g, "ReduceSum", powers, sorted({axis, _axis(g, x)}) if g.misses() else [axis])
    return g.op("Div", powers, total) if g.pick(1, 0) else g.op("Sub", shifted, g.op("Log", total))


# Element-wise -------------------------------------------------------------------------------------


@piece(6)
def activation(g, x):
    plain = (
        "Relu",
        "Relu",
        "Sigmoid",
        "Tanh",
        "Gelu",
        "HardSwish",
        "Erf",
        "Abs",
        "Neg",
        "Softplus",
    )
    name = g.pick(*plain, "Elu", "LeakyRelu", "HardSigmoid", "Identity", "Clip", "PRelu")
    if name == "Clip":
        return g.op(name, x, g.real(g.pick(0, -1)), g.real(g.pick(6, 0.5)))
    return g.op(name, x, g.weights(*_operand_shape(g, x))) if name == "PRelu" else g.op(name, x)


@piece(3)
def gated(g, x):
    form = g.pick("erf", "tanh", "swish", "hard")
    if form == "swish":
        inside = g.pick(x, _either_way(g, "Mul", x, g.real(1.702)))
        gate = g.op(g.pick("Sigmoid", "HardSigmoid"), inside)
    elif form == "hard":
        clipped = g.op("Clip", g.op("Add", x, _near(g, 3)), g.real(0), _near(g, 6))
        gate = g.op("Div", clipped, _near(g, 6))
    else:
        if form == "erf":
            curve = g.op("Erf", g.op("Div", x, _near(g, 2**0.5)))
        else:
            cubic = _either_way(g, "Mul", g.op("Pow", x, g.real(3)), _near(g, 0.044715))
            curve = g.op("Tanh", g.op("Mul", g.op("Add", x, cubic), _near(g, (2 / math.pi) ** 0.5)))
        gate = g.op("Mul", _either_way(g, "Add", g.leak(curve), _near(g, 1)), _near(g, 0.5))
    return _either_way(g, "Mul", g.like(x) if g.misses() else x, g.leak(gate))


@piece(6)
def affine(g, x):
    shape, operator = _operand_shape(g, x), g.pick("Add", "Mul", "Sub", "Div")
    if operator == "Div":
        return g.op(operator, x, g.positive(*shape))
    operand = g.real(np.full(shape, g.pick(0, 1))) if g.misses() else g.weights(*shape)
    return _either_way(g, operator, x, operand)


@piece(5)
def combine(g, x):
    return _either_way(g, g.pick("Add", "Add", "Add", "Sub", "Mul", "Max", "Min"), x, g.like(x))


@piece(2)
def reduction(g, x):
    axes = sorted({_axis(g, x), _axis(g, x)})
    y = _reduce(g, g.pick("ReduceMean", "ReduceSum", "ReduceMax", "ReduceL2"), x, axes)
    return g.pick(y, g.op("Mul", x, g.op("Sigmoid", y)))


# Moves --------------------------------------------------------------------------------------------


@piece(6)
def transpose(g, x):
    axes = list(range(len(x.shape)))
    last, first = [*axes[:1], *axes[2:], *axes[1:2]], [*axes[:1], *axes[1:][-1:], *axes[1:-1]]
    return _permute(g, x, *g.pick(last, first, g.random.sample(axes, len(axes))))


@piece(4)
def reshape(g, x):
    axis, shape = _axis(g, x), x.shape
    part = math.gcd(shape[axis], g.pick(1, 2, 3, 4))
    if len(shape) < 5 and (axis + 1 == len(shape) or g.pick(True, False)):
        return _reshape(g, x, *shape[:axis], part, shape[axis] // part, *shape[axis + 1 :])
    return _reshape(g, x, *shape[:axis], math.prod(shape[axis : axis + 2]), *shape[axis + 2 :])


@piece(1)
def reshape_by_shape(g, x):
    """Turn the shape round, by arithmetic that the passes work out."""
    rank = len(x.shape)
    sizes = g.op("Shape", x, shape=[rank], real=False)
    order = g.random.sample(range(rank), rank)
    sizes = g.op("Gather", sizes, g.ints(*order), real=False)
    return g.op("Reshape", x, sizes, shape=[x.shape[axis] for axis in order])


@piece(2)
def pad(g, x):
    rank = len(x.shape)
    pads = [g.pick(0, 1, 2) if axis % rank >= 2 or g.misses() else 0 for axis in range(2 * rank)]
    shape = [size + pads[axis] + pads[rank + axis] for axis, size in enumerate(x.shape)]
    mode = "edge" if g.misses() else "constant"
    y = g.op("Pad", x, g.ints(*pads), g.real(g.misses()), mode=mode, shape=shape)
    return conv(g, g.leak(y)) or y


@piece(3)
def concat(g, x):
    axis, parts = _axis(g, x), [x, g.like(x), activation(g, x)]
    y = g.op("Concat", *parts[:2], axis=axis, shape=_with(x.shape, axis, 2 * x.shape[axis]))
    if g.pick(True, False):
        return y
    g.outputs.append(activation(g, y).name)
    return g.op("Concat", *parts, axis=axis, shape=_with(x.shape, axis, 3 * x.shape[axis]))


@piece(3)
def select(g, x):
    axis = _axis(g, x)
    start, step = g.random.randrange(x.shape[axis]), g.pick(1, 1, 2, -1)
    if len(x.shape) > 1 and g.pick(True, False):
        shape = x.shape[:axis] + x.shape[axis + 1 :]
        return g.op("Gather", x, g.exact(np.int64(start)), axis=axis, shape=shape)
    end = 1000 * step
    shape = _with(x.shape, axis, len(range(x.shape[axis])[start:end:step]))
    return g.op("Slice", x, *map(g.ints, (start, end, axis, step)), shape=shape)


@piece(1)
def enlarge(g, x):
    shape = [size * (2 if axis >= 2 else 1) for axis, size in enumerate(x.shape)]
    nothing = x._replace(name='""')
    mode = {"mode": g.pick("nearest", "linear")}
    return g.op("Resize", x, nothing, nothing, g.ints(*shape), shape=shape, **mode)
