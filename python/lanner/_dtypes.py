"""Translates ONNX's numbers for types into NumPy's dtypes and ONNX Runtime's names."""

import importlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lanner import _errors

# A type from the outside in. A sequence of maps is [SEQUENCE, MAP, keys' type, values' type].
ValueType: TypeAlias = Sequence[int]

STRING, SEQUENCE, MAP, OPTIONAL = 8, 1021, 1022, 1023
CONTAINERS = {"sequence": SEQUENCE, "map": MAP, "optional": OPTIONAL}

# NumPy's names, in the order of ONNX's numbers. Those from bfloat16 on are ml_dtypes'.
_NAMES = (
    *("undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "object"),
    *("bool", "float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "uint4", "int4"),
    *("float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2", "float6_e2m3fn", "float6_e3m2fn"),
)
_BFLOAT16 = _NAMES.index("bfloat16")
_NUMBERS = {"string" if name == "object" else name: at for at, name in enumerate(_NAMES) if at}

# Where ONNX's name is not NumPy's without its underscore.
_ONNX_NAMES = {
    "float32": "float",
    "float64": "double",
    "object": "string",
    "float4_e2m1fn": "float4e2m1",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
    "float8_e8m0fnu": "float8e8m0",
}


def _element_name(number: int) -> str:
    name = _NAMES[number if 0 <= number < len(_NAMES) else 0]
    return _ONNX_NAMES.get(name, name.replace("_", ""))


def type_name(levels: ValueType) -> str:
    """Return ONNX's name for a type, such as "tensor(float)" or "map(int64,tensor(float))"."""
    outer, *inner = levels or [0]
    if outer == MAP:
        return f"map({_element_name(inner[0] if inner else 0)},{type_name(inner[1:])})"
    if outer in (SEQUENCE, OPTIONAL):
        return f"{'seq' if outer == SEQUENCE else 'optional'}({type_name(inner)})"
    return f"tensor({_element_name(outer)})"


class _NumpyDtypes(dict[int, np.dtype[Any]]):
    """Imports ml_dtypes only when a model needs it."""

    def __missing__(self, number: int) -> np.dtype[Any]:
        if not _BFLOAT16 <= number < len(_NAMES):
            message = f"{type_name([number])} cannot be passed to or from Python"
            raise _errors.NotImplemented(message)
        name = _NAMES[number]
        try:
            self[number] = np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
        except (ImportError, AttributeError) as error:
            message = f"NumPy has no {name} of its own: run `pip install ml_dtypes`"
            if isinstance(error, AttributeError):
                message = f"ml_dtypes is too old to have {name}: run `pip install -U ml_dtypes`"
            raise _errors.NotImplemented(message) from error
        return self[number]


NUMPY_DTYPES = _NumpyDtypes((number, np.dtype(_NAMES[number])) for number in range(1, _BFLOAT16))


def dtype_number(dtype: Any) -> int:
    """Return ONNX's number for a NumPy dtype or its name, if tensors can hold that type."""
    try:
        # NumPy knows a name such as "bfloat16" only once ml_dtypes has been imported.
        if isinstance(dtype, str) and dtype in _NUMBERS:
            return _NUMBERS[dtype]
        return STRING if np.dtype(dtype).kind in "OSTU" else _NUMBERS[np.dtype(dtype).name]
    except (KeyError, TypeError, ValueError, SyntaxError):
        raise _errors.InvalidGraph(
            f"the type is {dtype!r}, but must be one of {', '.join(_NUMBERS)}"
        ) from None


def numpy_dtype(number: int) -> np.dtype[Any] | None:
    """Return the dtype for one of ONNX's numbers, or None if it is no type of element."""
    return NUMPY_DTYPES[number] if 0 < number < len(_NAMES) else None


def dense_array(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return `array` if the engine can use it in place, and otherwise a copy that it can."""
    # The engine aligns elements to their size, which on some machines is more than NumPy does.
    aligned = array.flags.aligned and dtype.alignment == dtype.itemsize
    if aligned and array.flags.c_contiguous and array.dtype == dtype:
        return np.asarray(array)
    return np.array(array, dtype, order="C")
