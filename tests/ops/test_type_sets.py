"""Every operator takes every element type that its newest schema allows."""

import contextlib
import functools

import numpy as np
import onnx
import onnx.defs
import pytest
from onnx import TensorProto

import lanner
from tests import support
from tests.ops import backend_cases, tensors
from tests.ops.tensors import EVERY_DTYPE, i64, labelled

NUMBERS = {f"tensor({TensorProto.DataType.Name(each).lower()})": each for each in EVERY_DTYPE}

# What ties one type to another, or to an attribute. The operators' own tests go through them.
TIED = {"BitCast", "LabelEncoder", "CategoryMapper", "TfIdfVectorizer"}

# Their schemas allow strings, which only a case that takes the nearest element does not add up.
ADDING = {"Resize", "GridSample", "Col2Im"}


def schema_of(node):
    return onnx.defs.get_schema(node.op_type, node.domain)


@functools.cache
def templates():
    """For each operator, the backend case with the most tensors, in a nearest mode if any."""
    best = {}
    for case in backend_cases.cases("node"):
        graph = case.model.graph
        node = graph.node[0]
        plain = len(graph.node) == 1 and not graph.initializer and not backend_cases.left_out(case)
        plain = plain and all(port.type.HasField("tensor_type") for port in graph.input)
        plain = plain and not any(attribute.HasField("g") for attribute in node.attribute)
        if plain and node.op_type not in TIED:
            best.setdefault(node.op_type, []).append(case)
    return {
        name: max(cases, key=lambda case: ("nearest" in case.name, len(case.model.graph.input)))
        for name, cases in best.items()
    }


def retyped(case, names, number):
    """The case's model in the newest opset, and its feeds, with some inputs of another type."""
    model = onnx.load_from_string(case.model_bytes)
    inputs = backend_cases.data_sets(case)[0][0]
    feeds = dict(zip((port.name for port in model.graph.input), inputs, strict=True))
    for port in model.graph.input:
        if port.name in names:
            port.type.tensor_type.elem_type = number
            given = np.asarray(feeds[port.name])
            reals = np.ones(given.shape) if given.dtype.kind == "O" else given.astype(np.float64)
            wanted = reals.astype(str) if number == TensorProto.STRING else reals
            feeds[port.name] = wanted.astype(EVERY_DTYPE[number])
    for port in model.graph.output:
        port.ClearField("type")
    node = model.graph.node[0]
    for opset in model.opset_import:
        if opset.domain == node.domain and not schema_of(node).deprecated:
            opset.version = max(opset.version, schema_of(node).since_version)
    return model, feeds


def is_legal(model):
    try:
        onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError:
        return False
    return True


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:Casting complex")
@pytest.mark.parametrize("operator", sorted(templates()))
def test_every_legal_type_is_taken(operator):
    case = templates()[operator]
    node = case.model.graph.node[0]
    support.session(case.model_bytes)
    schema, faults = schema_of(node), []
    formals = [schema.inputs[min(i, len(schema.inputs) - 1)] for i in range(len(node.input))]
    for constraint in schema.type_constraints:
        pairs = zip(node.input, formals, strict=True)
        names = {
            name for name, formal in pairs if name and formal.type_str == constraint.type_param_str
        }
        for allowed in constraint.allowed_type_strs if names else ():
            adds = operator in ADDING and "nearest" not in case.name
            if allowed not in NUMBERS or (adds and allowed == "tensor(string)"):
                continue
            model, feeds = retyped(case, names, NUMBERS[allowed])
            try:
                session = support.session(model)
            except (lanner.InvalidGraph, lanner.NotImplemented) as error:
                faults += [f"{allowed}: {error}"] if is_legal(model) else []
                continue
            # The case's values may mean nothing in the new type, as when a divisor becomes 0.
            with contextlib.suppress(lanner.InvalidArgument):
                session.run(None, feeds)
    assert faults == []


X = np.arange(1, 25).reshape(1, 4, 2, 3)

MOVES = [
    ("y = Transpose<perm=[0, 3, 1, 2]>(x)", {}),
    ("y = Concat<axis=2>(x, x)", {}),
    ("y = Slice(x, a, b, a, a)", {"a": i64([-1]), "b": i64([-9])}),
    ("y = Expand(x, s)", {"s": i64([2, 4, 2, 3])}),
    ("y = Tile(x, s)", {"s": i64([2, 1, 1, 2])}),
    ("y = Gather<axis=3>(x, i)", {"i": i64([2, 0])}),
    ("y = GatherElements<axis=1>(x, i)", {"i": X % 4}),
    ("y = ScatterElements<axis=1>(x, i, x)", {"i": 3 - (X - 1) // 6}),
    ("r = Transpose<perm=[0, 1, 3, 2]>(x) u = Reshape(r, s) y = ScatterND(x, i, u)",
     {"s": i64(X.shape), "i": i64([[0]])}),
    ("r = Transpose(x) t = Reshape(r, s) y = Where(c, x, t)", {"s": i64(X.shape), "c": X % 3 == 0}),
    ("y = Pad(x, p)", {"p": i64([0, 0, 1, 2, 0, 0, 0, 1])}),
    ('y = Pad<mode="reflect">(x, p)', {"p": i64([0, 0, 1, 2, 0, 0, 0, 1])}),
    ("y = Trilu(x)", {}),
    ("y = DepthToSpace<blocksize=2>(x)", {}),
    ('y = Resize(x, "", "", s)', {"s": i64([1, 4, 3, 7])}),
    ('y = Resize<coordinate_transformation_mode="tf_crop_and_resize">(x, r, "", s)',
     {"r": np.float32([0, 0, 0, 0, 1, 1, 1, 2]), "s": i64([1, 4, 2, 5])}),
]  # fmt: skip


@pytest.mark.parametrize(("body", "constants"), MOVES, ids=[body for body, _ in MOVES])
def test_what_only_moves_keeps_every_bit(body, constants):
    (places,) = next(tensors.results(body, {"x": X}, opset=25, **constants))
    for dtype in EVERY_DTYPE.values():
        expected = labelled(places, dtype)
        if dtype.kind == "O":
            expected[places == 0] = ""
        for (y,) in tensors.results(body, {"x": labelled(X, dtype)}, opset=25, **constants):
            tensors.assert_identical(y, expected)


@pytest.mark.parametrize("dtype", EVERY_DTYPE.values(), ids=str)
def test_constant_of_shape(dtype):
    model = tensors.model_of("y = ConstantOfShape(s)", {"s": i64([2, 3])}, opset=25)
    value = onnx.numpy_helper.from_array(labelled([3], dtype))
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("value", value))
    (y,) = support.session(model).run(None, {"s": i64([2, 3])})
    tensors.assert_identical(y, labelled(np.full((2, 3), 3), dtype))


@pytest.mark.parametrize("dtype", [each for each in EVERY_DTYPE.values() if "float8" in each.name])
def test_questions_of_8_bit_floats(dtype):
    x = labelled(np.arange(256), dtype)
    wide = x.astype(np.float32)
    tensors.check("y = IsNaN(x) z = IsInf(x)", {"x": x}, {"y": np.isnan(wide), "z": np.isinf(wide)})


def test_equal_strings():
    a, b = np.array([["", "a"], ["ab", "a\0"]], object), np.array(["", "a"], object)
    tensors.check("y = Equal(a, b)", {"a": a}, a == b, b=b)


@pytest.mark.parametrize("dtype", [object, np.complex64])
@pytest.mark.parametrize(
    "body",
    [
        'y = ScatterElements<reduction="add">(x, i, x)',
        'y = Resize<mode="linear">(x, "", "", i)',
        "y = Add(x, x)",
        "y = ReduceMax(x)",
    ],
)
def test_arithmetic_needs_real_numbers(body, dtype):
    model = tensors.model_of(body, {"x": labelled([1], dtype)}, i=i64([0]))
    with pytest.raises((lanner.InvalidGraph, lanner.NotImplemented), match=r"is (string|complex)"):
        support.session(model)
