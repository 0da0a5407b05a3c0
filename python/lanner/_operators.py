"""Users' own operators: calls their shape rules and kernels on behalf of the extension."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lanner import _native
from lanner._attributes import Kind, decode_type
from lanner._dim import Dim, RuleCall, from_raw, to_raw
from lanner._dtypes import NUMPY_DTYPES, dtype_number
from lanner._plain import encode_text, to_tensor

if TYPE_CHECKING:
    from lanner._native import RawDim, RawOperator, TensorHandle

_RawType: TypeAlias = "tuple[int, list[RawDim] | None]"


class TensorType(NamedTuple):
    """What a shape rule is told of an input. The shape is None if not even the rank is known."""

    dtype: np.dtype[Any]
    shape: tuple[int | Dim, ...] | None


@dataclasses.dataclass(frozen=True)
class UserOperator:
    """The arguments of `SessionOptions.add_operator`. A node is passed as its address."""

    name: str
    rule: Callable[..., Any]
    kernel: Callable[..., Any]
    sized_by_data: bool

    def raw(self) -> RawOperator:
        """Return the form that `_native.Session` takes."""
        return encode_text(self.name), self.sized_by_data, self

    def infer(self, node: int, inputs: list[_RawType | None]) -> list[_RawType]:
        """Call the rule."""
        with RuleCall() as call:
            types = [_decode_type(call, raw) if raw else None for raw in inputs]
            given = self.rule(*types, **_attributes(node))
            is_one = not isinstance(given, list | tuple) or _is_type(given)
            return [_encode_type(call, each) for each in ([given] if is_one else given)]

    def compute(self, node: int, inputs: list[NDArray[Any] | None]) -> list[TensorHandle | None]:
        """Call the kernel, and return a tensor for each output that the node has."""
        given = self.kernel(*inputs, **_attributes(node))
        arrays = given if isinstance(given, list | tuple) else [given]
        outputs = _native.node_outputs(node)
        if any(outputs[len(arrays) :]):
            raise ValueError(f"the kernel gave {len(arrays)} of the node's {len(outputs)} outputs")
        return [
            _encode_output(index, array, _native.value_dtype(output)) if output else None
            for index, (array, output) in enumerate(zip(arrays, outputs, strict=False))
        ]


def _attributes(node: int) -> dict[str, Any]:
    return {
        name: decode_type(value) if kind == Kind.TYPE else value
        for name, kind, value in _native.node_attributes(node)
    }


def _decode_type(call: RuleCall, raw: _RawType) -> TensorType:
    dtype, sizes = raw
    shape = None if sizes is None else tuple(from_raw(call, size) for size in sizes)
    return TensorType(NUMPY_DTYPES[dtype], shape)


def _is_type(given: object) -> bool:
    is_pair = isinstance(given, list | tuple) and len(given) == 2
    return is_pair and not isinstance(given[0], list | tuple | None)  # type: ignore[index]


def _encode_type(call: RuleCall, given: Any) -> _RawType:
    if not _is_type(given):
        raise TypeError(f"the shape rule gave {given!r}, but must give (dtype, shape) pairs")
    dtype, shape = given
    if shape is None:
        return dtype_number(dtype), None
    return dtype_number(dtype), [to_raw(call, -1 if size is None else size) for size in shape]


def _encode_output(index: int, given: object, declared: tuple[int, str]) -> TensorHandle:
    number, name = declared
    if not isinstance(given, np.ndarray | np.generic):
        raise TypeError(f"the kernel's output {index} is a {type(given).__name__}, not an array")
    if dtype_number(given.dtype) != number:
        raise TypeError(f"the kernel's output {index} is {given.dtype}, but the rule gave {name}")
    return to_tensor(given)
