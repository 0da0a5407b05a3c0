"""Brings numbers, text and arrays into the forms that the graph functions of the extension take."""

from __future__ import annotations

import numbers
import operator
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lanner import _native
from lanner._arguments import conform_strings
from lanner._dtypes import NUMPY_DTYPES, STRING, dtype_number
from lanner._errors import InvalidArgument, InvalidGraph

if TYPE_CHECKING:
    from lanner._native import TensorHandle


@contextmanager
def blame(place: str) -> Iterator[None]:
    """Say where a refusal comes from, in front of its message."""
    try:
        yield
    except (InvalidGraph, InvalidArgument) as error:
        raise InvalidGraph(f"{place}: {error}") from None


def mismatch(found: object, expected: str) -> InvalidGraph:
    """Return the refusal of an argument of the wrong kind."""
    return InvalidGraph(
        f"got the {type(found).__name__} {reprlib.repr(found)}, but need {expected}"
    )


def encode_text(text: object) -> bytes:
    """Return a name or a string as C takes it. Names from files need not be valid UTF-8."""
    if not isinstance(text, str) or "\0" in text:
        raise mismatch(text, "a string without null characters")
    return text.encode(errors="surrogateescape")


def to_integer(number: Any, expected: str = "an integer") -> int:
    """Return a plain int that fits in 64 bits."""
    try:
        integer = int(number) if isinstance(number, np.bool_) else operator.index(number)
    except TypeError:
        raise mismatch(number, expected) from None
    if not -(2**63) <= integer < 2**63:
        raise mismatch(number, "an integer that fits in 64 bits")
    return integer


def to_real(number: Any) -> float:
    """Return a plain float."""
    if isinstance(number, np.ndarray | np.generic) and number.ndim == 0:
        number = number.item()
    if not isinstance(number, numbers.Real):
        raise mismatch(number, "a number")
    try:
        return float(number)
    except OverflowError:
        raise mismatch(number, "a number that a float can hold") from None


def to_tensor(array: NDArray[Any] | np.generic) -> TensorHandle:
    """Return a tensor of the array's own type, which shares its elements if it can."""
    number = dtype_number(array.dtype)
    if number == STRING:
        return _native.tensor_wrap(number, conform_strings("the array", array))
    dense = np.asarray(array, NUMPY_DTYPES[number], order="C")
    aligned = dense.flags.aligned and dense.dtype.alignment == dense.itemsize
    return _native.tensor_wrap(number, dense if aligned else dense.copy())
