"""What the tests of the tensor operators share: operands, and running a graph in every way."""

import ml_dtypes
import numpy as np
import onnx
from hypothesis import strategies as st

from tests import support

CPU, REFERENCE = support.PROVIDERS

FLOATS = [np.dtype(each) for each in ("float16", ml_dtypes.bfloat16, "float32", "float64")]
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = FLOATS + INTEGERS
DTYPES = [*NUMBERS, np.dtype(bool)]

# Every element type of ONNX, by its number.
EVERY_DTYPE = {
    number: np.dtype(onnx.helper.tensor_dtype_to_np_dtype(number))
    for number in sorted(onnx.helper.get_all_tensor_dtypes())
}

LOWEST, HIGHEST = -(2**63), 2**63 - 1

SIZES = st.sampled_from([2, 3, 1, 5, 4, 17, 0])


def shapes(min_rank=0, max_rank=4):
    return st.lists(SIZES, min_size=min_rank, max_size=max_rank).map(tuple)


def axes_of(rank):
    return st.integers(-rank, rank - 1)


def i64(values):
    return np.array(values, np.int64)


def sample(shape, dtype=np.float32, seed=0):
    """Make normally distributed floats, or integers from the whole of their type."""
    generator, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype in INTEGERS:
        return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
    values = generator.normal(size=shape)
    return np.asarray(values > 0) if dtype == np.bool_ else values.astype(dtype)


def labelled(integers, dtype):
    """Map small integers to elements of any type, with different bits as far as the type allows."""
    integers, dtype = np.asarray(integers), np.dtype(dtype)
    if dtype.kind == "O":
        return np.vectorize(lambda each: "é" * (each % 3) + str(each), "O")(integers)
    if dtype.kind == "c":
        return np.asarray(integers - 2j * integers, dtype)
    if dtype.itemsize > 1 or dtype.kind in "biu":
        return np.asarray(integers % 2 if dtype.kind == "b" else integers).astype(dtype)
    bits = (ml_dtypes.iinfo if "int" in dtype.name else ml_dtypes.finfo)(dtype).bits
    return np.asarray(integers % 2**bits, np.uint8).view(dtype)


def assert_identical(actual, expected):
    """Require the same type, shape and bits, or characters."""
    __tracebackhide__ = True
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "O":
        assert actual.tolist() == expected.tolist()
    else:
        assert actual.tobytes() == expected.tobytes()


def precision(dtype):
    """The error allowed in a result of this type, relative to its largest element."""
    return 8 * float(ml_dtypes.finfo(dtype).eps) if dtype in FLOATS else 0


def model_of(body, feeds, outputs=("y",), opset=21, symbolic=False, **constants):
    """Make a model from nodes in ONNX's text syntax, with an input like each of `feeds`."""
    model = support.build(f"() => () {{ {body} }}", opset=opset, **constants)
    for name, array in feeds.items():
        shape = [f"{name}{axis}" for axis in range(array.ndim)] if symbolic else array.shape
        element_type = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, element_type, shape))
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, outputs))
    return model


def results(body, feeds, names=("y",), opset=21, **constants):
    """Yield the named values from each back end, with fixed and with symbolic sizes.

    The graph also takes each value's Shape. That is folded from what inference found, so it shows
    whether inference agrees with the run.
    """
    body += "".join(f" {name}_shape = Shape({name})" for name in names)
    outputs = [*names, *(f"{name}_shape" for name in names)]
    for provider, optimize, symbolic, fed in [
        (CPU, "all", False, {}),
        (CPU, "all", True, {}),
        (REFERENCE, "basic", True, {}),
        (REFERENCE, "none", False, constants),  # Operands that only a run reveals.
    ]:
        arrays = {name: np.asarray(value) for name, value in (feeds | fed).items()}
        kept = {} if fed else constants
        model = model_of(body, arrays, outputs, opset, symbolic, **kept)
        values = support.session(model, provider, optimize).run(None, arrays)
        for value, shape in zip(values[: len(names)], values[len(names) :], strict=True):
            assert value.shape == tuple(shape)
        yield values[: len(names)]


def check(body, feeds, expected, opset=21, tolerance=0, **constants):
    """Require `y`, or each value in a dictionary, to be as expected however the graph is run."""
    __tracebackhide__ = True
    expected = expected if isinstance(expected, dict) else {"y": expected}
    for values in results(body, feeds, tuple(expected), opset, **constants):
        for value, wanted in zip(values, expected.values(), strict=True):
            support.assert_close(value, wanted, tolerance)
