"""Makes arrays of the Python numbers and lists that stand for tensors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanner._errors import InvalidGraph
from lanner._plain import mismatch, to_real

_TENSOR = "a tensor: a value, a NumPy array, a number, a string or a list of them"


def is_number(operand: object) -> bool:
    """Tell whether it is one of Python's own numbers, which alone have no fixed type."""
    return isinstance(operand, int | float) and not isinstance(operand, np.generic)


def is_integral(dtype: np.dtype[Any]) -> bool:
    """Tell whether it is bool or a type of integer, ml_dtypes' included."""
    return dtype.name.startswith(("bool", "int", "uint"))


def plain_array(operand: object) -> NDArray[Any]:
    """Return an array of the operand's own type: for Python's, bool, int64, float32 or str."""
    if isinstance(operand, np.ndarray | np.generic) and not isinstance(operand, str | bytes):
        return np.asarray(operand)
    array = wide_array(operand)
    return converted(operand, np.dtype("float32")) if array.dtype.kind == "f" else array


def wide_array(operand: object) -> NDArray[Any]:
    """Return a scalar or a list as bool, int64, float64 or objects, which lose nothing."""
    if not is_number(operand) and not isinstance(operand, str | list | tuple | range):
        raise mismatch(operand, _TENSOR)
    try:
        array = np.array(operand)
    except ValueError:
        raise mismatch(operand, "a list whose rows are of one length") from None
    if array.size == 0 or array.dtype.kind == "i":
        return array.astype(np.int64)
    if array.dtype.kind == "u" or (array.dtype.kind == "O" and is_number(operand)):
        return converted(operand, np.dtype("int64"))
    if array.dtype.kind == "U":
        return np.array(operand, object)  # NumPy would turn any number among them into text.
    if array.dtype.kind not in "bf":
        raise mismatch(operand, _TENSOR)
    return array.astype(np.float64) if array.dtype.kind == "f" else array


def converted(operand: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return a number or a list in a given type. Floats round, but integers must be exact."""
    if not is_integral(dtype):
        with np.errstate(over="ignore"):  # As in arithmetic, what is too large is infinite.
            return np.array(to_real(operand) if is_number(operand) else operand).astype(dtype)
    try:
        array = np.array(operand, dtype)
        if np.array_equal(array.astype(object), np.array(operand, object)):
            return array
    except (OverflowError, TypeError, ValueError):
        pass
    raise InvalidGraph(f"{dtype} cannot hold {operand!r} exactly")
