"""Between arrays and the protocol's tensors, whose elements are in a list or in raw bytes."""

import math
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    "BYTES": np.dtype(object),
    **{f"FP{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{
        f"{kind}{bits}": np.dtype(f"{kind.lower()}{bits}")
        for kind in ("INT", "UINT")
        for bits in (8, 16, 32, 64)
    },
}
DATATYPES = {dtype: name for name, dtype in DTYPES.items()}

_LENGTH = struct.Struct("<I")  # Before each string, in raw bytes.


class RefusalError(Exception):
    """A request that is not served, with an HTTP status."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


def decode(name: str, datatype: object, shape: object, elements: object) -> NDArray[Any]:
    """The elements are bytes or a memoryview if they are raw."""
    if not isinstance(datatype, str) or datatype not in DTYPES:
        raise RefusalError(f'input "{name}" is {datatype}, but must be one of {", ".join(DTYPES)}')
    if not isinstance(shape, list) or not all(type(size) is int and size >= 0 for size in shape):
        raise RefusalError(f'input "{name}" has the shape {shape}, but needs a list of sizes')
    try:
        is_raw = isinstance(elements, bytes | memoryview)
        array = (_from_raw if is_raw else _from_list)(elements, DTYPES[datatype])
        if array.size != math.prod(shape):
            raise ValueError(f"it has {array.size} elements, but the shape {shape}")
        return array.reshape(shape)
    except (ValueError, OverflowError, struct.error) as error:
        raise RefusalError(f'input "{name}" is no tensor of {datatype}: {error}') from None


def _from_list(elements: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    if not isinstance(elements, list):
        raise ValueError("it has no list of elements")
    found = np.array(elements, object if dtype.kind == "O" else None)
    # NumPy would take text for a number, and cut off a fraction.
    if found.size and found.dtype.kind not in {"f": "iuf", "O": "O", "b": "b"}.get(
        dtype.kind, "iu"
    ):
        raise ValueError(f"it holds {found.ravel()[0]!s:.40}, or others of another type")
    return np.array(elements, dtype) if dtype.kind in "iu" else found.astype(dtype)


def _from_raw(raw: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind != "O":
        return np.frombuffer(raw, np.uint8) != 0 if dtype.kind == "b" else np.frombuffer(raw, dtype)
    strings, end = [], 0
    while end < len(raw):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(raw, end)[0]
        if end > len(raw):
            raise ValueError("its last string is cut short")
        strings.append(bytes(raw[start:end]))
    return np.array(strings, object)


def to_raw(array: NDArray[Any]) -> bytes:
    if array.dtype.kind != "O":
        return array.tobytes()
    strings = (each.encode(errors="surrogateescape") for each in array.flat)
    return b"".join(_LENGTH.pack(len(each)) + each for each in strings)
