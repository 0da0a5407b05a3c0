"""Tests how Python's arguments become a graph's inputs, constants, nodes and outputs."""

import operator

import ml_dtypes
import numpy as np
import pytest

import lanner
from lanner import nn
from tests import support

X = np.arange(1, 7, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def g():
    return lanner.Graph()


def compute(graph, value, **feeds):
    graph.output(value, "result")
    return lanner.InferenceSession(graph).run(None, feeds)[0]


def test_what_an_input_knows(g):
    (n,) = g.dims("n")
    full = g.input("full", np.float16, [n, "n", np.int32(3), None, 2 * n])
    assert (full.name, full.dtype, full.rank) == ("full", "float16", 5)
    assert full.shape == (n, n, 3, None, 2 * n)
    assert repr(full) == "<Value full: float16[n, n, 3, ?, 2*n]>"
    assert g.input("ranked", "int8", rank=2).shape == (None, None)
    assert g.input("scalar", bool, []).shape == ()
    bare = g.input("bare")
    assert (bare.dtype, bare.rank, bare.shape) == (None, None, None)
    assert repr(bare) == "<Value bare: ?[...]>"
    assert [value.name for value in g.inputs] == ["full", "ranked", "scalar", "bare"]


@pytest.mark.parametrize("dtype", ["bfloat16", ml_dtypes.bfloat16, np.dtype(ml_dtypes.bfloat16)])
def test_bfloat16(g, dtype):
    x = g.input("x", dtype, [2, 3])
    assert x.dtype == "bfloat16"
    narrow = X.astype(ml_dtypes.bfloat16)
    support.assert_close(compute(g, x * 2 + narrow, x=narrow), (3 * X).astype(narrow.dtype))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dtype": "float33"}, "float33"),
        ({"dtype": "datetime64"}, "datetime64"),
        ({"shape": [-1]}, "negative"),
        ({"shape": [1.5]}, "1.5"),
        ({"shape": "nchw"}, "list of sizes"),
        ({"shape": 4}, "list of sizes"),
        ({"shape": [1, 2], "rank": 3}, "rank is 3.*2 sizes"),
        ({"rank": -1}, "rank is -1"),
        ({"rank": 1000}, "rank is 1000"),
    ],
)
def test_a_bad_input(g, arguments, message):
    with pytest.raises(lanner.InvalidGraph, match=f'input "x".*{message}'):
        g.input("x", **arguments)
    assert g.input("x") == g.inputs[0]


@pytest.mark.parametrize(
    "array",
    [
        X.T,
        X[::-1, ::2],
        X.astype(">f8"),
        np.broadcast_to(np.int16(3), (2, 2)),
        np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1),
        np.zeros((0, 3), np.uint8),
        np.float64(0.1),
        np.True_,
    ],
)
def test_a_constant_has_the_type_and_the_elements_of_its_array(g, array):
    expected = np.asarray(array).astype(array.dtype.newbyteorder("="))
    constant = g.constant(array)
    np.testing.assert_array_equal(constant.numpy(), expected, strict=True)
    np.testing.assert_array_equal(compute(g, constant), expected, strict=True)


def test_a_constant_is_a_copy(g):
    array = X.copy()
    constant = g.constant(array, "w")
    array[:] = 0
    constant.numpy()[:] = 0
    np.testing.assert_array_equal(g.value("w").numpy(), X)
    unnamed = g.constant(array)
    assert g.value(unnamed.name) == unnamed


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
@pytest.mark.parametrize("other", [2, 0.1, np.float32(3), X[0], [0.5, 1.5, 2]], ids=repr)
@pytest.mark.parametrize("reflected", [False, True])
def test_arithmetic(g, operation, other, reflected):
    x, step = g.input("x", "float32", [2, 3]), -1 if reflected else 1
    expected = operation(*[X, np.float32(other)][::step])
    support.assert_close(compute(g, operation(*[x, other][::step]), x=X), expected)


def test_products_and_negation(g):
    x = g.input("x", "float32", [2, 3])
    support.assert_close(compute(g, -(X.T @ (x @ X.T)), x=X), -(X.T @ (X @ X.T)))


@pytest.mark.parametrize(
    ("dtype", "number"),
    [
        ("float64", 0.1),
        ("float16", 3),
        ("float32", 10**30),
        ("int8", -128),
        ("int32", 2.0),
        ("int64", 2**63 - 1),
        ("uint64", 2**64 - 1),
    ],
)
def test_a_number_takes_the_type_beside_it(g, dtype, number):
    constant = (g.input("x", dtype, [2]) + number).producer.inputs[1]
    np.testing.assert_array_equal(constant.numpy(), np.array(number, dtype), strict=True)


@pytest.mark.parametrize("number", [0.5, 256, -1, float("nan"), float("inf"), 2**70])
def test_a_number_that_an_integer_type_cannot_hold(g, number):
    with pytest.raises(lanner.InvalidGraph, match="Mul: the right operand: uint8 cannot hold"):
        g.input("x", "uint8", [2]) * number


def test_a_number_beside_an_unknown_type_is_cast_like_it(g):
    x = g.input("x", shape=[2])
    cast = (x * 0.1).producer.inputs[1].producer
    assert (cast.op_type, cast.inputs[0].numpy(), cast.inputs[1]) == ("CastLike", 0.1, x)
    assert g.op("Gather", x, 0).producer.inputs[1].dtype == "int64"


@pytest.mark.parametrize(
    ("name", "operands", "dtypes"),
    [
        ("Clip", (None, 6), [None, "float16"]),
        ("Clip", (0.5, 6), ["float16", "float16"]),
        ("Gather", (1,), ["int64"]),
        ("CumSum", (0,), ["int64"]),
        ("Pow", (2,), ["float16"]),
        ("Pad", ([0, 1, 0, 1], 2), ["int64", "float16"]),
        ("PRelu", ([0.5, 1, 2],), ["float16"]),
        ("Resize", (None, [1, 2.0]), [None, "float32"]),
    ],
)
def test_numbers_and_lists_get_the_types_that_an_operator_needs(g, name, operands, dtypes):
    y = g.op(name, g.input("x", "float16", [2, 3]), *operands)
    assert [value and value.dtype.name for value in y.producer.inputs[1:]] == dtypes


def test_numbers_without_the_first_input_beside_them(g):
    chosen = g.op("Where", g.input("c", "bool", [2]), 0, g.input("x", "float64", [2]))
    assert chosen.dtype == "float64"
    assert g.op("Range", 0, 1, 0.25).dtype == "float32"
    assert g.op("Range", 0, 4, 1).dtype == "int64"


def test_a_list_may_hold_sizes(g):
    (n,) = g.dims("n")
    y = g.op("Reshape", g.input("x", "float32", [n, 2, 3]), [n, -1])
    assert y.shape == (n, 6)
    support.assert_close(compute(g, y, x=np.stack([X] * 4)), np.stack([X.ravel()] * 4))


def test_attributes(g):
    x = g.input("x", "float32", [2, 3])

    def given(name, *operands, **attributes):
        return g.op(name, *operands, **attributes).producer.attributes

    assert given("LeakyRelu", x, alpha=2) == {"alpha": 2.0}
    assert given("LeakyRelu", x, alpha=np.float16(0.5)) == {"alpha": 0.5}
    assert given("ArgMax", x, keepdims=False, axis=None) == {"keepdims": 0}
    assert given("Gelu", x, approximate="tanh") == {"approximate": "tanh"}
    for perm in ((1, 0), np.array([1, 0]), range(1, -1, -1)):
        assert given("Transpose", x, perm=perm) == {"perm": [1, 0]}
    for to in ("int8", np.int8, np.dtype("int8"), 3):
        assert given("Cast", x, to=to) == {"to": 3}
    assert given("Constant", value_floats=[1, 0.5]) == {"value_floats": [1.0, 0.5]}
    fill = np.array([7], np.int16)
    np.testing.assert_array_equal(
        given("ConstantOfShape", [2], value=fill)["value"], fill, strict=True
    )


def test_the_number_of_outputs(g):
    x = g.input("x", "float32", [6])
    assert [part.shape for part in g.op("Split", x, num_outputs=3)] == [(2,)] * 3
    for split in ([1, 5], np.array([1, 5]), g.constant([1, 5])):
        assert [part.shape for part in g.op("Split", x, split)] == [(1,), (5,)]
    assert [value.dtype for value in g.op("Dropout", x, outputs=2)] == ["float32", "bool"]
    assert isinstance(g.op("Dropout", x), lanner.Value)


def test_the_functions_give_as_many_values_as_they_promise(g):
    x, ones = g.input("x", "float32", [2, 3]), np.ones(3, np.float32)
    assert [y.shape for y in nn.batch_norm(x, *[ones] * 4, axis=1)] == [(2, 3), (3,), (3,)]
    assert [y.shape for y in nn.dropout(x)] == [(2, 3)] * 2
    assert nn.layer_norm(x, None, None, -1).shape == (2, 3)
    assert len(nn.layer_norm(x, ones, None, [1], return_stats=True)) == 3
    assert nn.concat(value for value in (X, x)).shape == (4, 3)
    assert nn.log(x).producer.op_type == "Log"


def foreign():
    return lanner.Graph().input("stranger", "float32", [2, 3])


REFUSALS = {
    "Add: the right operand.*another graph": lambda g, x, n: x + foreign(),
    "Add: the right operand.*dict": lambda g, x, n: x + {},
    "Mul: the left operand.*Dim n": lambda g, x, n: n * x,
    "Add.*float32.*float64|Add.*float64.*float32": lambda g, x, n: x + np.float64(1),
    "Add.*3.*4": lambda g, x, n: x + np.ones(4, np.float32),
    "Add: the right operand.*m8": lambda g, x, n: x + np.ones(3, "m8[s]"),
    "Add: input 1.*rows": lambda g, x, n: g.op("Add", x, [[1.0], [1.0, 2.0]]),
    "Relu: input 0.*tuple": lambda g, x, n: g.op("Relu", (x, x)),
    "nn.relu: x.*tuple": lambda g, x, n: nn.relu((x, x)),
    "nn.relu: x.*Dim": lambda g, x, n: nn.relu(n),
    "nn.relu: x must be a value": lambda g, x, n: nn.relu(X),
    "nn.linear: w.*another graph": lambda g, x, n: nn.linear(x, foreign()),
    "nn.concat: values.*Value": lambda g, x, n: nn.concat(x),
    "nn.concat: an input must be a value": lambda g, x, n: nn.concat([]),
    "nn.softmax: axis.*1.5": lambda g, x, n: nn.softmax(x, 1.5),
    "nn.leaky_relu: alpha.*str": lambda g, x, n: nn.leaky_relu(x, "0.1"),
    "nn.max_pool2d: layout.*int": lambda g, x, n: nn.max_pool2d(x, layout=4),
    "nn.reshape: shape.*None": lambda g, x, n: nn.reshape(x, [None, 3]),
    "Rleu": lambda g, x, n: g.op("Rleu", x),
    "LeakyRelu.*alhpa": lambda g, x, n: g.op("LeakyRelu", x, alhpa=0.1),
    "Cast: to.*float33": lambda g, x, n: g.op("Cast", x, to="float33"),
    "Softmax: axis.*64 bits": lambda g, x, n: g.op("Softmax", x, axis=2**64),
    "Relu: outputs": lambda g, x, n: g.op("Relu", x, outputs=0),
    "Reshape": lambda g, x, n: g.op("Reshape", x, [n + 1, -1, -1]),
    "Add.*3.*2": lambda g, x, n: g.value("untyped") + [1.0, 2.0],  # noqa: RUF005
    "output.*another graph": lambda g, x, n: g.output(foreign()),
    "output.*ndarray": lambda g, x, n: g.output(X),
    '"x"': lambda g, x, n: g.input("x"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_says_why_and_leaves_no_trace(message):
    def build(refused):
        g = lanner.Graph()
        (n,) = g.dims("n")
        x = g.input("x", "float32", [n, 3])
        g.input("untyped", shape=[3])
        if refused:
            with pytest.raises(lanner.InvalidGraph, match=message):
                REFUSALS[message](g, x, n)
        g.output(g.op("Reshape", x + 1, [3, n]))
        return g.to_text()

    assert build(refused=True) == build(refused=False)


def test_outputs_and_their_names(g):
    x = g.input("x", "float32", [2, 3])
    y, z = x + 1, x * 2
    g.output(y, "y")
    g.output(z)
    g.output(x, "same")
    assert [value.name for value in g.outputs] == ["y", z.name, "same"]
    assert g.outputs[:2] == [y, z]
    results = lanner.InferenceSession(g).run(None, {"x": X})
    np.testing.assert_array_equal(results, [X + 1, X * 2, X])
