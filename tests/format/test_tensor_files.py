"""`.npy` files and TensorProtos, through the command and back."""

import io

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests import support

DTYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "?"]


def sample(dtype, shape=(2, 3, 4)):
    return np.random.default_rng(0).integers(0, 100, shape).astype(dtype)


def identity(shell, values):
    model = support.build("(float x) => (float y) { y = Identity(x) }")
    number = helper.np_dtype_to_tensor_dtype(values.dtype)
    for port in (model.graph.input[0], model.graph.output[0]):
        port.CopyFrom(helper.make_tensor_value_info(port.name, number, values.shape))
    return shell.save(model)


def echo(shell, values, content, suffix="npy"):
    """Feed a file that holds `values`, and return the bytes of the file that comes back."""
    (shell.folder / "input").write_bytes(content)
    shell.text("run", identity(shell, values), "input", "--output", "out", "--format", suffix)
    return (shell.folder / "out" / f"y.{suffix}").read_bytes()


def npy(values, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, values, version)
    return file.getvalue()


def check_npy(shell, values, content):
    support.assert_close(np.load(io.BytesIO(echo(shell, values, content))), values, 0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_npy_of_every_type(shell, dtype):
    check_npy(shell, sample(dtype), npy(sample(dtype)))


@pytest.mark.parametrize("dtype", [*DTYPES, ml_dtypes.bfloat16])
def test_pb_of_every_type(shell, dtype):
    values = sample(dtype)
    written = echo(shell, values, numpy_helper.from_array(values, "x").SerializeToString(), "pb")
    support.assert_close(numpy_helper.to_array(onnx.load_tensor_from_string(written)), values, 0)


@pytest.mark.parametrize("shape", [(), (0,), (5,), (3, 0, 2), (1, 2) * 5, (300, 200)])
def test_shapes_from_one_format_to_the_other(shell, shape):
    values = sample("f4", shape)
    check_npy(shell, values, echo(shell, values, npy(values), "pb"))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_versions(shell, version):
    check_npy(shell, sample("f4"), npy(sample("f4"), version))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("stored", [">i2", ">f4", ">f8", "<f4", "u1"])
def test_byte_order_and_element_order(shell, stored, order):
    values = sample(stored.lstrip("<>"))
    check_npy(shell, values, npy(values.astype(stored, order=order)))


def test_bfloat16_as_ml_dtypes_saves_it(shell):
    values = sample(ml_dtypes.bfloat16)
    assert echo(shell, values, npy(values), "pb").endswith(values.tobytes())


def test_npy_bools_become_zero_or_one(shell):
    values = np.array([False, True, True])
    assert echo(shell, values, npy(values)[:-2] + b"\2\xff").endswith(b"\0\1\1")


def test_pb_with_typed_fields(shell):
    values = np.array([-(2**63), 2**63 - 1])
    tensor = helper.make_tensor("x", onnx.TensorProto.INT64, [2], values)
    check_npy(shell, values, tensor.SerializeToString())


WORDS = np.array([["", "ä€😀"], ["a\0b", "plain"], ["x", "y"]])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("stored", ["<U5", ">U7", "<c8", ">c8", ">c16"])
def test_npy_of_strings_and_complex_numbers(shell, stored, order):
    values = WORDS if "U" in stored else (sample("f4") + 0.5j).astype(stored[1:])
    content = npy(values.astype(stored, order=order))
    for given in (content, echo(shell, values, content, "pb")):
        result = np.load(io.BytesIO(echo(shell, values, given)))
        np.testing.assert_array_equal(result, values, strict=True)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.float6_e2m3fn, ml_dtypes.float8_e5m2])
def test_only_a_pb_holds_narrow_types(shell, dtype):
    values = sample(dtype, (7,))
    content = numpy_helper.from_array(values).SerializeToString()
    assert echo(shell, values, content, "pb") == content
    arguments = identity(shell, values), "input", "--output", "out", "--format", "npy"
    assert f"cannot hold {values.dtype}" in shell.error(1, "run", *arguments)


GOOD = sample("f4")
WRONG = [
    (b"", "is empty"),
    (npy(GOOD)[:40], "truncated inside its .npy header"),
    (npy(GOOD)[:-1], "has 95 bytes of data, but float32 [2, 3, 4] needs 96"),
    (npy(GOOD).replace(b"(2, 3, 4)", b"(2,-3, 4)"), "malformed"),
    (npy(GOOD).replace(b"4), }" + b" " * 20, b"9" * 21 + b"), }"), "too large"),
    (npy(sample("M8[s]")), '"<M8[s]"'),
    (npy(np.array(["ab"]))[:-1], "has 7 bytes of data, but string [1] needs 8"),
    (npy(np.array(["ab"]))[:-1] + b"\1", "not a character"),
    (npy(np.array([None])), '"|O"'),
    (npy(np.zeros(2, "f4,i4")), "records"),
    (npy(np.zeros((1,) * 11)), "more than 10 axes"),
    (numpy_helper.from_array(GOOD).SerializeToString()[:-1], "truncated"),
    (
        onnx.TensorProto(data_type=8, dims=[1], raw_data=bytes(16)).SerializeToString(),
        "string_data",
    ),
    (support.build("(float x) => (float y) { y = Neg(x) }").SerializeToString(), "is a model"),
    (b"PK\3\4" + bytes(30), "zip"),
    (b"1, 2, 3\n", "expected a .npy file or a TensorProto"),
]


@pytest.mark.parametrize(("content", "message"), WRONG, ids=[message for _, message in WRONG])
def test_wrong_files(shell, content, message):
    (shell.folder / "wrong.bin").write_bytes(content)
    error = shell.error(1, "run", identity(shell, GOOD), "wrong.bin")
    assert "wrong.bin" in error
    assert message in error
