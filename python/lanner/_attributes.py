"""Turns Python's values into the attributes of `lnr_build`."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from lanner._dim import to_raw
from lanner._dtypes import CONTAINERS, dtype_number, numpy_dtype
from lanner._operands import plain_array
from lanner._plain import encode_text, mismatch, to_integer, to_real, to_tensor

if TYPE_CHECKING:
    from lanner._graph import Graph
    from lanner._native import RawAttribute


class Kind(enum.IntEnum):
    """`lnr_attribute_kind`."""

    FLOAT = 1
    INT = 2
    STRING = 3
    TENSOR = 4
    GRAPH = 5
    FLOATS = 6
    INTS = 7
    STRINGS = 8
    TYPE = 13
    DIMS = 100


# The attributes, of any operator, that hold an element type.
_DTYPE_NAMES = frozenset(
    (
        "to",
        "dtype",
        "out_dtype",
        "output_dtype",
        "output_datatype",
        "stash_type",
        "precision",
        "softmax_precision",
    )
)


_TREE_TENSORS = (
    "leaf_weights",
    "membership_values",
    "nodes_hitrates",
    "nodes_modes",
    "nodes_splits",
)


def hidden_kind(operator: str, name: str) -> Kind | None:
    """Return the kind of an attribute that is a tensor or a type, which could pass for a list."""
    is_tree_tensor = operator == "ai.onnx.ml.TreeEnsemble" and name in _TREE_TENSORS
    if name == "value" or name.endswith("_tensor") or is_tree_tensor:
        return Kind.TENSOR
    return Kind.TYPE if name == "type" else None


def encode_attribute(graph: Graph, name: str, value: Any, kind: Kind | None) -> RawAttribute:
    """Encode an attribute as `kind`, or without one as the kind that its value looks like."""
    if name in _DTYPE_NAMES and not isinstance(value, int | np.integer):
        value = dtype_number(value)
    elif isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    kind = kind or _evident_kind(value)
    encoders: dict[Kind, Callable[[Any], object]] = {
        Kind.FLOAT: to_real,
        Kind.INT: to_integer,
        Kind.STRING: encode_text,
        Kind.TENSOR: lambda tensor: to_tensor(plain_array(tensor)),
        Kind.FLOATS: lambda items: [to_real(item) for item in _listed(items)],
        Kind.INTS: lambda items: [to_integer(item) for item in _listed(items)],
        Kind.STRINGS: lambda items: [_encode_string(item) for item in _listed(items)],
        Kind.TYPE: lambda levels: [_encode_level(level) for level in _listed(levels)],
        Kind.DIMS: lambda items: [to_raw(graph, item) for item in _listed(items)],
    }
    return encode_text(name), kind, encoders[kind](value)


def decode_type(levels: list[int]) -> list[str | np.dtype[Any] | None]:
    """Spell a type attribute as it is written: ["sequence", dtype("float32")]."""
    names = {number: name for name, number in CONTAINERS.items()}
    return [names.get(level) or numpy_dtype(level) for level in levels]


def _encode_level(level: object) -> int:
    is_container = isinstance(level, str) and level in CONTAINERS
    return CONTAINERS[str(level)] if is_container else dtype_number(level)


def _encode_string(item: object) -> bytes:
    if not isinstance(item, str | bytes):
        raise mismatch(item, "a string")
    return item.encode(errors="surrogateescape") if isinstance(item, str) else item


def _is_list(value: object) -> bool:
    return (
        value.ndim > 0 if isinstance(value, np.ndarray) else isinstance(value, list | tuple | range)
    )


def _listed(value: Any) -> list[Any]:
    return list(value) if _is_list(value) else [value]


def _evident_kind(value: object) -> Kind:
    if isinstance(value, str):
        return Kind.STRING
    if any(isinstance(item, str | bytes) for item in _listed(value)):
        return Kind.STRINGS
    whole = all(_is_whole(item) for item in _listed(value))
    if _is_list(value):
        return Kind.INTS if whole else Kind.FLOATS
    return Kind.INT if whole else Kind.FLOAT


def _is_whole(number: object) -> bool:
    if isinstance(number, np.ndarray | np.generic):
        return number.dtype.kind in "biu"
    return isinstance(number, int)
