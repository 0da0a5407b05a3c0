"""The GPU's element-wise kernels against the reference: edge values, and seeded random chains."""

import itertools

import ml_dtypes
import numpy as np
import onnx
import pytest

from tests import support

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float", "float16", "bfloat16"]
TYPES = [*FLOATS, *INTEGERS, "bool"]
COMPARISONS = ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]
SHIFTS = ['BitShift<direction = "LEFT">', 'BitShift<direction = "RIGHT">']
DIVISIONS = ["Div", "Mod", "Mod<fmod = 1>"]


def number_of(name):
    return onnx.TensorProto.DataType.Value(name.upper())


def dtype_of(name):
    return onnx.helper.tensor_dtype_to_np_dtype(number_of(name))


def name_of(array):
    return onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(array.dtype)).lower()


def edges(name):
    """List the values of a type at which something is likely to go wrong."""
    if name == "bool":
        return np.array([False, True])
    if name in FLOATS:
        limits = ml_dtypes.finfo(dtype_of(name))
        sizes = [0, 0.5, 1, 1.5, 2, 2.5, 3, 255.9, 256, 2049, 65520, 2**31, 2**32, 2**63, 2**64]
        sizes += [1 + 2**-8, 1 + 2**-11, 1 + 3 * 2**-11, 2**-24, float(limits.max), np.inf, np.nan]
        with np.errstate(over="ignore"):
            return np.array([sizes, np.negative(sizes)], np.float32).ravel().astype(dtype_of(name))
    limits = np.iinfo(name)
    sizes = [0, 1, 2, 3, 5, 6, 7, 8, 31, 32, 63, 64, 257, 2**24 + 1, 2**30 + 2**22 + 1, 2**53 + 1]
    values = {*sizes, *(-size for size in sizes), limits.min, limits.max, limits.max // 2 + 1}
    return np.array(sorted(v for v in values if limits.min <= v <= limits.max), name)


def build(nodes, feeds):
    inputs = ", ".join(f"{name_of(x)}{list(x.shape) or ''} {name}" for name, x in feeds.items())
    return support.build(f"({inputs}) => (y) {{ {nodes} }}", opset=29)


def on_device(nodes, feeds, optimize="none", **settings):
    return support.session(
        build(nodes, feeds), support.DEVICE_PROVIDER, optimize, fallback=False, settings=settings
    )


def on_reference(nodes, feeds, optimize="none"):
    session = support.session(build(nodes, feeds), "ReferenceExecutionProvider", optimize)
    return session.run(None, feeds)[0]


def assert_same(actual, expected, context, tolerance=0.0):
    """Hold each element to its own magnitude, and zeros to their signs."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected, context)
        return
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_allclose(actual, expected, tolerance, tolerance * 1e-30, err_msg=context)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]), context)


def check(nodes, tolerance=0.0, **feeds):
    (actual,) = on_device(nodes, feeds).run(None, feeds)
    assert_same(actual, on_reference(nodes, feeds), nodes, tolerance)


# Edge values --------------------------------------------------------------------------------------


@pytest.mark.parametrize("name", TYPES)
def test_casts(name):
    for target in TYPES:
        check(f"y = Cast<to = {number_of(target)}>(x)", x=edges(name))


@pytest.mark.parametrize("name", FLOATS)
def test_exact_operators_on_floats(name):
    x = edges(name)
    for op in ["Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Relu", "ThresholdedRelu", "Shrink"]:
        check(f"y = {op}(x)", x=x)
    for op in ["Add", "Sub", "Mul", "Min", "Max", "Mod", "Mod<fmod = 1>", *COMPARISONS]:
        check(f"y = {op}(a, b)", a=x[:, None], b=x)
    for low, high in itertools.product(np.array([-0.0, 1, np.nan]).astype(x.dtype), repeat=2):
        check("y = Clip(x, low, high)", x=x, low=np.array(low), high=np.array(high))


def test_functions_of_floats():
    x = edges("float")
    functions = (
        "Sqrt Exp Log Expm1 Log1p Erf Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh"
        " Sigmoid HardSigmoid HardSwish Softplus Softsign Mish LeakyRelu Elu Celu Swish Gelu"
    )
    for op in functions.split():
        check(f"y = {op}(x)", 1e-5, x=x)
    check("y = Pow(a, b)", 1e-5, a=x[:, None], b=x)
    for name in ["int32", "uint8"]:
        check("y = Pow(a, b)", 1e-5, a=x[:, None], b=edges(name))


@pytest.mark.parametrize("name", INTEGERS)
def test_operators_on_integers(name):
    x = edges(name)
    for op in ["Abs", "Sign", "Erf", "BitwiseNot", "Shrink<bias = 7.0, lambd = -2.5>"]:
        check(f"y = {op}(x)", x=x)
    for op in ["Add", "Sub", "Mul", "Min", "Max", *COMPARISONS, *SHIFTS]:
        check(f"y = {op}(a, b)", a=x[:, None], b=x)
    for op in DIVISIONS:
        check(f"y = {op}(a, b)", a=x[:, None], b=x[x != 0])
    for base in ["int32", "int64"]:
        check("y = Pow(a, b)", a=edges(base)[:, None], b=x)


def test_bit_cast_keeps_a_nan():
    feeds = {"x": np.array([0x7C01, 0xFFFF, 0x8000], np.uint16)}
    (y,) = on_device("y = BitCast<to = 10>(x)", feeds).run(None, feeds)
    np.testing.assert_array_equal(y.view(np.uint16), feeds["x"])


@pytest.mark.parametrize("algorithm", ["interpreted", "compiled"])
def test_division_by_zero_fails_only_its_own_run(algorithm):
    feeds = {"a": np.arange(4099), "b": np.full(4099, 2)}
    session = on_device("c = Sub(b, a) y = Div(a, c)", feeds, "all", algorithm=algorithm)
    with pytest.raises(Exception, match="divided by zero"):
        session.run(None, feeds)
    (y,) = session.run(None, {"a": feeds["a"], "b": feeds["a"] + 3})
    np.testing.assert_array_equal(y, feeds["a"] // 3)


@pytest.mark.parametrize(
    ("nodes", "name", "reason"),
    [
        ("y = Add(x, x)", "float64", "it has only float32"),
        ("y = Cast<to = 17>(x)", "float32", "it has only float32"),
        ("e = Cast<to = 1>(x) y = Pow(x, e)", "int64", "would need float64"),
    ],
)
def test_refusals(nodes, name, reason):
    with pytest.raises(Exception, match=reason):
        on_device(nodes, {"x": np.ones(99, name)})


def test_halves_are_rounded_only_where_their_type_ends():
    feeds = {"x": np.linspace(200, 400, 77).astype(np.float16)}
    for nodes in [
        "s = Mul(x, x) y = Div(s, x)",
        "s = Mul(x, x) y = IsInf(s)",
        "s = Mul(x, x) y = Cast<to = 1>(s)",
    ]:
        (actual,) = on_device(nodes, feeds, "all").run(None, feeds)
        assert_same(actual, on_reference(nodes, feeds, "all"), nodes)


# Random chains ------------------------------------------------------------------------------------


def pick(rng, items):
    return items[rng.integers(len(items))]


def random_input(rng, name, shape, dtype):
    """Give an array, and the nodes that make `name` a view of it which broadcasts to `shape`."""
    own = [size if rng.random() < 0.75 else 1 for size in shape[rng.integers(len(shape)) :]]
    own = shape if name == "v0" else own
    order = rng.permutation(len(own)) if rng.random() < 0.3 else np.arange(len(own))
    array = rng.integers(-5, 6, [own[axis] for axis in order]).astype(dtype)
    return array, f"{name} = Transpose<perm = {np.argsort(order).tolist()}>(x{name})"


def random_step(rng, types):
    """Give an exact operation on the newest value and any others, and its type."""
    a, name = list(types.items())[-1]
    b, c = (pick(rng, [v for v in types if types[v] == name]) for _ in range(2))
    conditions = [v for v in types if types[v] == "bool"]
    target = pick(rng, [*types.values(), "float", "int32", "uint8"])
    steps = [(f"Cast<to = {number_of(target)}>({a})", target), (f"Equal({a}, {b})", "bool")]
    if conditions:
        steps += [(f"Where({pick(rng, conditions)}, {a}, {b})", name)] * 2
    if name == "bool":
        steps += [(f"{op}({a}, {b})", name) for op in ["And", "Or", "Xor"]]
        return pick(rng, steps + steps[:1] * 4)
    binary = ["Add", "Sub", "Min", "Max"]
    binary += ["Mul", "BitwiseXor", *SHIFTS] if name in INTEGERS else ["Mean"]
    steps += [(f"{op}({b}, {a})", name) for op in binary]
    steps += [(f"Max({b}, {a}, {c})", name), (f"Abs({a})", name), (f"Less({b}, {a})", "bool")]
    return pick(rng, steps)


def check_random_chain(seed, shape, **settings):
    rng = np.random.default_rng(seed)
    feeds, types, nodes = {}, {}, []
    choices = [pick(rng, ["float", "float", "float16", *INTEGERS]) for _ in range(2)]
    for i in reversed(range(rng.integers(1, 11))):
        types[f"v{i}"] = pick(rng, choices)
        feeds[f"xv{i}"], view = random_input(rng, f"v{i}", shape, dtype_of(types[f"v{i}"]))
        nodes.append(view)
    for name in [f"s{i}" for i in range(rng.integers(1, 40))] + ["y"]:
        operation, types[name] = random_step(rng, dict(types))
        nodes.append(f"{name} = {operation}")
    text = " ".join(nodes)
    session = on_device(text, feeds, "all", **settings)
    np.testing.assert_array_equal(
        session.run(None, feeds)[0], on_reference(text, feeds, "all"), text, strict=True
    )
    return support.steps(session, feeds)


def test_random_chains_interpreted():
    chains = 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        shape = [pick(rng, [1, 2, 3, 4, 7, 8]) for _ in range(rng.integers(1, 5))]
        chains += str(check_random_chain(seed, shape)).count("lanner.Chain")
    assert chains > 100


@pytest.mark.parametrize(("seed", "shape"), [(1, [3, 35, 40]), (2, [5, 2, 13, 33])])
def test_random_chains_compiled(seed, shape):
    assert "compiled" in str(check_random_chain(seed, shape, algorithm="compiled"))
